"""The Python interface."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibreport.analysis.results import Results
from calibreport.api import signatures
from calibreport.api.inputs import Inputs, sort_inputs
from calibreport.archive.goals import earlier_goal
from calibreport.archive.history import EarlierAudits, earlier_months
from calibreport.assessment import results_of
from calibreport.dates import today
from calibreport.frozen import frozen
from calibreport.log.reading import read_log
from calibreport.options.config import read_config
from calibreport.options.keywords import with_signature
from calibreport.options.parameters import Parameters, require_output_options
from calibreport.tally import Tally

if TYPE_CHECKING:
    import polars as pl

    from calibreport.pipeline.run import SavedReport


@frozen
class Audit(Results):
    """An audit's results. Its attributes are named as in audit.json."""

    tally: Tally

    @with_signature(signatures.save)
    def save(self, out: str | os.PathLike[str] | None = None, **options: Any) -> "SavedReport":
        """Write the full report to a new folder under `out`.

        An option that is not given keeps the value that the audit was made with. The result has
        the paths `folder`, `html`, `pdf` and `notebook`.
        """
        from calibreport.pipeline.run import run_audit

        parameters = Parameters.of(self.parameters.chosen(), {"out": out, **options})
        require_output_options(options, "audit", "audit")
        return run_audit(parameters, self.tally).files

    def _repr_html_(self) -> str:
        from calibreport.report.sections import Report

        report = Report(self)
        first_page = (report.style, report.masthead, report.summary, report.calibration)
        return "".join(section().html for section in first_page)


@with_signature(signatures.audit)
def audit(data: Any = None, truth: Any = None, /, **options: Any) -> Audit:
    """Audit a log, and return its figures and findings. Nothing is written until `Audit.save`.

    `data` is a path, a list of paths, a pandas, Polars or Spark dataframe, an Arrow table or
    stream, a DuckDB relation, a dict of columns or a list of records. So is `labels`, Spark apart:

        audit("decisions.csv", threshold=0.9, by="queue")

    The options whose type includes `Array` take the values in place of a column's name, beside a
    dataframe or without one. Two arrays by position are the confidences, and which were right:

        audit(probability=p, outcome=y)
        audit(confidences, correct, by={"queue": queues})

    The options are the command's flags, with underscores. They override those in the settings
    file `config`, and `None` means not given. Bad input raises `InputError`.
    """
    parameters, inputs = _configured(data, truth, options)
    return assess(read_log(parameters, inputs.log, inputs.labels), parameters)


@with_signature(signatures.mistakes)
def mistakes(data: Any = None, truth: Any = None, /, **options: Any) -> "pl.DataFrame":
    """The wrong decisions that went through, surest first, as a Polars dataframe.

    It takes what `audit` does, Spark apart, and has a row for each error that the audit counts:

        mistakes("decisions.csv", labels="reviews.csv", threshold=0.9)

    The log's own columns come first. Those of a text file are text, as it has them.
    """
    from calibreport.log.mistakes import read_mistakes

    parameters, inputs = _configured(data, truth, options)
    return read_mistakes(parameters, inputs.log, inputs.labels).table


def _configured(data: Any, truth: Any, options: dict[str, Any]) -> tuple[Parameters, Inputs]:
    config = options.pop("config", None)
    configured = read_config(Path(config)) if config else {}
    inputs = sort_inputs(data, truth, options)
    if inputs.log is not None:
        configured.pop("log", None)
        configured.pop("query", None)
    return Parameters.of(configured, inputs.options), inputs


def assess(tally: Tally, parameters: Parameters) -> Audit:
    """The statistics and findings of a Tally that `read_log` made with the same parameters."""
    columns = [one.column for one in tally.segmentations if one.has_months]
    earlier = EarlierAudits(parameters)
    months, parts, former = earlier_months(earlier, tally.origin, columns)
    goal = earlier_goal(earlier)
    results = results_of(tally, parameters, months, today(parameters.timezone), parts, goal, former)
    return Audit(**vars(results), tally=tally)
