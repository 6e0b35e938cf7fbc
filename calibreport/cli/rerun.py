"""Works out the parameters of a re-run from its original's folder and the overrides."""

import glob
from collections.abc import Callable
from pathlib import Path
from typing import Any

from calibreport.archive.comparisons import is_comparison_folder
from calibreport.archive.folders import StoredAudit, is_report_folder, open_folder
from calibreport.archive.reruns import choose_original, series_of
from calibreport.errors import InputError
from calibreport.options.naming import is_pipe
from calibreport.options.parameters import Parameters


def rerun_parameters(folder: str, settings: dict[str, Any], flags: dict[str, Any]) -> Parameters:
    # The shell turns reports/NAME_run-* into several folders, and all but the first look like logs.
    words = flags.get("log", [])
    more_folders = [word for word in words if is_report_folder(Path(word))]
    # A pattern may also match the comparisons of the same log.
    logs = [word for word in words if word not in more_folders]
    logs = [word for word in logs if not is_comparison_folder(Path(word))]
    original = choose_original(_opened([*expanded(folder), *more_folders]))

    # A moved folder's re-run goes beside it, not to where the reports once were.
    place = {"out": str(original.folder.parent), "rerun_of": str(original.folder)}
    overrides = [settings, flags | {"log": logs}]
    inherited = original.parameters | place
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


def expanded(folder: str, is_wanted: Callable[[Path], bool] = is_report_folder) -> list[str]:
    """A pattern arrives as it was typed if it is quoted, or if the shell is that of Windows."""
    if Path(folder).exists():
        return [folder]
    # As in a log's path, only * and ? are wildcards.
    matches = glob.glob(folder.replace("[", "[[]"))  # noqa: PTH207
    return [match for match in matches if is_wanted(Path(match))] or [folder]


def _opened(folders: list[str]) -> list[StoredAudit]:
    return [open_folder(Path(folder).resolve()) for folder in folders]
