"""Checks that a column called `label` holds the truth, and not the system's answer."""

from collections.abc import Callable, Mapping

import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Layout
from calibreport.log.columns.names import (
    EITHER_SIDE_NAMES,
    FURTHER_NAMES,
    PREDICTED_WORDS,
    TRUE_CLASS_NAMES,
    leaf_name,
)
from calibreport.log.decisions.outcomes import comparable
from calibreport.log.decisions.vocabulary import as_words
from calibreport.log.missing import PENDING_WORDS
from calibreport.options.declaration import flag
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode, Role
from calibreport.tally import BY_STATED, Tally

# Among fewer rows, a good model may make no mistake, and no likeness can be proven.
_FEW_ROWS = 100
_STANDARD_ERRORS = 3
_NEARLY_ALL = 0.9


def check_label_is_truth(
    header: Header,
    layout: Layout,
    parameters: Parameters,
    tally: Tally,
    sample: Callable[[], Mapping[str, pl.Series]],
) -> None:
    """`sample` gives some rows of the plain columns. It is called only where there is a doubt."""
    role = layout.truth_role
    if role not in (Role.ACTUAL, Role.OUTCOME) or getattr(parameters, role):
        return
    label = layout.roles[role]
    if leaf_name(label) not in EITHER_SIDE_NAMES or Role.PREDICTED in layout.roles:
        return
    spare = header.without(set(layout.selection.values()))
    rivals = spare.matching(TRUE_CLASS_NAMES | FURTHER_NAMES[Role.ACTUAL])
    is_flawless = _is_flawless(tally, layout)
    if is_flawless:
        rivals += [name for name in spare.columns if not PREDICTED_WORDS.search(leaf_name(name))]
    cells = sample() if rivals else {}
    rivals = [name for name in rivals if {name, label} <= cells.keys()]
    rival = next((name for name in rivals if _are_two_sides(cells[label], cells[name])), None)
    if rival is None:
        return

    stated = layout.roles[layout.stated_role]
    why = f"{label!r} follows from {stated!r} without one mistake, and " if is_flawless else ""
    flags = f"{flag(role)} {rival}"
    if not layout.classes and not is_flawless:
        flags += (
            f"; or, if {stated!r} is the confidence in that answer, --confidence {stated} "
            f"--predicted {label} --actual {rival}"
        )
    raise InputError(
        f"{header.file}: {why}{rival!r} has the same classes as {label!r}, but differs in some "
        f"rows. If {label!r} is the system's own answer, give {flags}. If it is the truth, give "
        f"{flag(role)} {label}."
    )


def _is_flawless(tally: Tally, layout: Layout) -> bool:
    """Whether the truth is always the top class, or a mere cut of an event's probability."""
    if tally.rows.labelled < _FEW_ROWS:
        return False
    cells = tally.tables[BY_STATED]
    yes, no = (cells[(cells.outcome == value) & (cells.weight > 0)] for value in (1, 0))
    if not len(no):
        return layout.classes is not None or layout.mode is Mode.TOP_LABEL
    is_cut = len(yes) and (yes.stated / yes.weight).min() > (no.stated / no.weight).max()
    return bool(is_cut) and not layout.classes


def _are_two_sides(first: pl.Series, second: pl.Series) -> bool:
    """Whether two columns have the same classes, and agree as a prediction and its truth do."""
    words = pl.DataFrame({"one": as_words(first), "other": as_words(second)})
    known = words.filter(~pl.any_horizontal(pl.all().is_in(PENDING_WORDS))).drop_nulls()
    one, other = map(comparable, known.get_columns())
    rows, agreeing = len(known), (one == other).sum()
    if agreeing in (0, rows):
        return False
    if rows < _FEW_ROWS:
        return other.is_in(one.implode()).sum() >= _NEARLY_ALL * rows
    counts = dict(one.value_counts().iter_rows())
    by_chance = sum(counts.get(name, 0) * n for name, n in other.value_counts().iter_rows()) / rows
    spread = (by_chance * (1 - by_chance / rows)) ** 0.5
    return bool(agreeing > by_chance + _STANDARD_ERRORS * spread)
