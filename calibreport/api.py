"""The Python interface."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibreport.analysis.results import Results
from calibreport.archive.history import earlier_months
from calibreport.assessment import results_of
from calibreport.dates import today
from calibreport.errors import InputError
from calibreport.log.reading import read_log
from calibreport.options.config import read_config
from calibreport.options.parameters import OPTIONS, OUTPUT, Parameters
from calibreport.tally import Tally

if TYPE_CHECKING:
    from calibreport.pipeline.run import SavedReport

_MAY_BE_ARRAYS = ("time", "id", "weight", "count", "route_on")


@dataclass(frozen=True, repr=False)
class Audit(Results):
    """An audit's results. Its attributes are named as in audit.json."""

    tally: Tally

    def save(self, out: str | os.PathLike[str] | None = None, **options: Any) -> "SavedReport":
        """Write the full report to a new folder under `out`. Takes the output options, such as `title` and `lang`."""
        from calibreport.pipeline.run import run_audit

        parameters = Parameters.of(self.parameters.chosen(), {"out": out, **options})
        if others := [name for name in options if OPTIONS[name]["group"] != OUTPUT]:
            raise InputError(
                f"{others[0]} changes the audit itself. Pass it to calibreport.audit()."
            )
        return run_audit(parameters, self.tally).files

    def _repr_html_(self) -> str:
        from calibreport.report.sections import Sections

        report = Sections(self)
        return "".join(
            section().html
            for section in (report.style, report.masthead, report.summary, report.calibration)
        )


def audit(data: Any = None, correct: Any = None, /, **options: Any) -> Audit:
    """Audit a log: a path or several, a pandas, Polars or Spark dataframe, or two arrays (confidences, correct).

    The options are the command's flags, with underscores. With two arrays, `time`, `id`, `weight`, `count` and
    `route_on` are arrays too, and `by` is an array or a dict of arrays. Raises `InputError` on bad input.
    """
    config = options.pop("config", None)
    if correct is not None:
        data, options = _from_arrays(data, correct, options)
    elif isinstance(data, str | os.PathLike) or (
        isinstance(data, list | tuple) and all(isinstance(item, str | os.PathLike) for item in data)
    ):
        data, options = None, {**options, "log": data}
    configured = read_config(Path(config)) if config else {}
    if data is not None:
        configured.pop("log", None)
    parameters = Parameters.of(configured, options)
    return assess(read_log(parameters, data), parameters)


def assess(tally: Tally, parameters: Parameters) -> Audit:
    """The statistics and findings of a Tally that `read_log` made with the same parameters."""
    history = earlier_months(parameters, tally.origin)
    results = results_of(tally, parameters, history, today(parameters.timezone))
    return Audit(**vars(results), tally=tally)


def _from_arrays(
    stated: Any, correct: Any, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    roles = ("probability", "outcome") if options.get("top_label") else ("confidence", "correct")
    arrays = dict(zip(roles, (stated, correct), strict=True))
    arrays |= {role: options[role] for role in _MAY_BE_ARRAYS if options.get(role) is not None}
    by = options.get("by")
    segments = {} if by is None else by if isinstance(by, dict) else {"segment": by}
    return {**segments, **arrays}, options | {role: role for role in arrays} | {
        "by": list(segments)
    }
