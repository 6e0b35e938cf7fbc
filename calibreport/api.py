"""The Python interface."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibreport import signatures
from calibreport.analysis.results import Results
from calibreport.archive.history import earlier_months
from calibreport.assessment import results_of
from calibreport.dates import today
from calibreport.errors import InputError
from calibreport.log.reading import read_log
from calibreport.options.config import read_config
from calibreport.options.declaration import Group
from calibreport.options.keywords import with_signature
from calibreport.options.parameters import OPTIONS, Parameters
from calibreport.origin import Role
from calibreport.tally import Tally

if TYPE_CHECKING:
    from calibreport.pipeline.run import SavedReport


@dataclass(frozen=True, repr=False)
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
        for name in options:
            if OPTIONS[name].group is not Group.OUTPUT:
                raise InputError(
                    f"{name} changes the audit itself. Pass it to calibreport.audit()."
                )
        return run_audit(parameters, self.tally).files

    def _repr_html_(self) -> str:
        from calibreport.report.sections import Report

        report = Report(self)
        first_page = (report.style, report.masthead, report.summary, report.calibration)
        return "".join(section().html for section in first_page)


@with_signature(signatures.audit)
def audit(data: Any = None, truth: Any = None, /, **options: Any) -> Audit:
    """Audit a log, and return its figures and findings. Nothing is written until `Audit.save`.

    `data` is a path, a list of paths, a dict of columns, or a pandas, Polars or Spark dataframe:

        audit("decisions.csv", threshold=0.9, by="queue")

    Or it is an array of confidences, and `truth` an array that says which decisions were right.
    The options whose type includes `Array` then take the values in place of a column's name:

        audit(confidences, correct, by={"queue": queues})

    The options are the command's flags, with underscores. They override those in the settings
    file `config`, and `None` means not given. Bad input raises `InputError`.
    """
    config = options.pop("config", None)
    configured = read_config(Path(config)) if config else {}
    if truth is not None:
        data, options = _from_arrays(data, truth, options)
    elif _names_files(data):
        data, options = None, options | {"log": data}
    if data is not None:
        configured.pop("log", None)
    parameters = Parameters.of(configured, options)
    return assess(read_log(parameters, data), parameters)


def assess(tally: Tally, parameters: Parameters) -> Audit:
    """The statistics and findings of a Tally that `read_log` made with the same parameters."""
    history = earlier_months(parameters, tally.origin)
    results = results_of(tally, parameters, history, today(parameters.timezone))
    return Audit(**vars(results), tally=tally)


def _names_files(data: Any) -> bool:
    items = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def _from_arrays(
    stated: Any, truth: Any, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Gather the arrays into a table. Returns it, and the options with its columns' names."""
    if options.get("top_label"):
        columns = {Role.PROBABILITY.value: stated, Role.OUTCOME.value: truth}
    else:
        columns = {Role.CONFIDENCE.value: stated, Role.CORRECT.value: truth}
    # The table has no other columns, so segments named in a settings file cannot apply.
    named: dict[str, Any] = {"by": []} | {role: role for role in columns}
    for name, option in OPTIONS.items():
        given = options.get(name)
        if given is None or not option.may_be_array:
            continue
        if option.is_repeatable and isinstance(given, Mapping):
            arrays = {str(column): array for column, array in given.items()}
        else:
            arrays = {"segment" if name == "by" else name: given}
        _add_columns(columns, arrays)
        named[name] = list(arrays) if option.is_repeatable else name
    return columns, options | named


def _add_columns(columns: dict[str, Any], arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        # As text, two missing values are equal.
        if name in columns and [*map(str, columns[name])] != [*map(str, array)]:
            raise InputError(f"Two different arrays are both named {name!r}. Rename one of them.")
        columns[name] = array
