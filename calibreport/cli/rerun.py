"""Finds the run that `rerun` is to repeat, and works out the parameters of an audit's re-run."""

import glob
from pathlib import Path
from typing import Any, NamedTuple

from calibreport.archive.comparisons import is_comparison_folder
from calibreport.archive.folders import StoredRun, is_report_folder, open_folder
from calibreport.archive.reruns import choose_original, series_of
from calibreport.errors import InputError
from calibreport.options.naming import is_pipe
from calibreport.options.parameters import Parameters


class Named(NamedTuple):
    """The words after `rerun`, by what they name. A pattern may match both kinds of folder."""

    audits: list[Path]
    comparisons: list[Path]
    logs: list[str]

    @classmethod
    def of(cls, folder: str, logs: list[str]) -> "Named":
        """The shell expands reports/NAME_run-*, and all but the first folder look like logs."""
        first, *others = _expanded(folder)
        named = cls([], [], [])
        # A first word that names no run is opened as an audit all the same, which says so.
        (named.comparisons if is_comparison_folder(first) else named.audits).append(first.resolve())
        for word in (*map(str, others), *logs):
            if is_report_folder(Path(word)):
                named.audits.append(Path(word).resolve())
            elif is_comparison_folder(Path(word)):
                named.comparisons.append(Path(word).resolve())
            else:
                named.logs.append(word)
        return named


def beside(original: StoredRun) -> dict[str, str]:
    """A moved folder's re-run goes beside it, and not to where the reports once were."""
    return {"out": str(original.folder.parent), "rerun_of": str(original.folder)}


def rerun_parameters(folder: str, settings: dict[str, Any], flags: dict[str, Any]) -> Parameters:
    audits, _, logs = Named.of(folder, flags.get("log", []))
    original = choose_original([*map(open_folder, audits)])
    overrides = [settings, flags | {"log": logs}]
    inherited = original.parameters | beside(original)
    parameters = Parameters.of(inherited, *overrides)
    series = series_of(original)
    own = parameters.series
    if series and not (own and own.name == series.name and own.matches(series)):
        # A re-run on another log is still filed with its original, unless it is given a name.
        parameters = Parameters.of(inherited | {"name": series.name}, *overrides)

    is_log_gone = not parameters.log or any(is_pipe(path) for path in parameters.log)
    if is_log_gone and not logs and not parameters.synthetic:
        raise InputError(
            "That audit's data came from a pipe or a program. "
            f"Name a log: calibreport rerun {original.folder} LOG"
        )
    return parameters


def _expanded(folder: str) -> list[Path]:
    """A pattern arrives as it was typed if it is quoted, or if the shell is that of Windows."""
    if Path(folder).exists():
        return [Path(folder)]
    # As in a log's path, only * and ? are wildcards.
    matches = map(Path, glob.glob(folder.replace("[", "[[]")))  # noqa: PTH207
    runs = [one for one in matches if is_report_folder(one) or is_comparison_folder(one)]
    return runs or [Path(folder)]
