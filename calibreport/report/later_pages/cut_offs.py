"""What the section on routing shows, where an event's cut-offs take the threshold's place."""

from collections.abc import Callable
from typing import NamedTuple

from calibreport.analysis.results import Results
from calibreport.analysis.routing.sides import Path, Sides
from calibreport.report.later_pages.slider import Slider
from calibreport.report.sentences.cut_offs import (
    flag_certification,
    flagging,
    pass_certification,
    passing,
)
from calibreport.wording import Wording

# The round cut-offs that teams choose between.
_USUAL_CUT_OFFS = (
    *(0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05),
    *(0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99),
)
# A table shows this many of them, which is as high as the chart beside it.
_CUT_OFF_ROWS = 6


class Side(NamedTuple):
    rows: list[Path]
    slider: Slider
    certification: str


def cut_off_sides(sides: Sides, results: Results, _: Wording) -> dict[str, Side]:
    """The template's variables."""
    # A side that was not given is shown around the cut-off of the other.
    given = sides.passed.cut_off or sides.flagged.cut_off or 0

    def rows_and_slider(
        options: list[Path],
        own: Path,
        certified: Path | None,
        describe: Callable[[Path, Results, Wording], str],
    ) -> tuple[list[Path], Slider]:
        if results.onset:
            own = next((path for path in options if path.cut_off == own.cut_off), own)
        near = given if own.cut_off is None else own.cut_off
        steps = _steps(options, own)
        cut_offs = [_cut_off(step) for step in steps]
        sentences = [describe(step, results, _) for step in steps]
        position = min(sum(cut_off < near for cut_off in cut_offs), len(steps) - 1)
        return _rows(options, own, certified, near), Slider.of(cut_offs, sentences, position, _)

    below = rows_and_slider(sides.passing, sides.passed, sides.certified_pass, passing)
    above = rows_and_slider(sides.flagging, sides.flagged, sides.certified_flag, flagging)
    return {
        "passing": Side(*below, pass_certification(sides, results, _)),
        "flagging": Side(*above, flag_certification(sides, results, _)),
    }


def _steps(options: list[Path], own: Path, certified: Path | None = None) -> list[Path]:
    """One cut-off for each set of cases that one of them takes, the lowest first."""
    # Of cut-offs that take the same cases, the last in this list is kept.
    usual = [path for path in options if path.cut_off in _USUAL_CUT_OFFS]
    wanted = [path for path in [*options, *usual] if path.total] + _marked(own, certified)
    return sorted({path.total: path for path in wanted}.values(), key=_cut_off)


def _rows(options: list[Path], own: Path, certified: Path | None, near: float) -> list[Path]:
    """The usual cut-offs around `near`, the certified one and the audit's own."""
    steps = _steps(options, own, certified)
    marked = _marked(own, certified)
    usual = [path for path in steps if path.cut_off in _USUAL_CUT_OFFS and path not in marked]
    lower = sum(_cut_off(path) < near for path in usual)
    first = max(min(lower - _CUT_OFF_ROWS // 2, len(usual) - _CUT_OFF_ROWS), 0)
    shown = usual[first : first + _CUT_OFF_ROWS] + marked
    return [path for path in steps if path in shown]


def _marked(own: Path, certified: Path | None) -> list[Path]:
    return [path for path in (certified, own) if path and path.cut_off is not None]


def _cut_off(path: Path) -> float:
    return path.cut_off or 0
