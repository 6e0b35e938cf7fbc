"""The command `compare`, and the re-run of a comparison."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibreport.archive.comparisons import is_comparison_folder, open_comparison
from calibreport.archive.folders import is_report_folder
from calibreport.archive.reruns import choose_original
from calibreport.cli.rerun import expanded
from calibreport.errors import InputError
from calibreport.options.config import CONFIG_FILE, read_config
from calibreport.options.matchup import Matchup, Side, refuse_audit_options, with_logs

if TYPE_CHECKING:
    from calibreport.pipeline.run import Run


def new_comparison(arguments: Namespace, given: dict[str, Any], index_lang: str | None) -> "Run":
    config = Path(arguments.config or CONFIG_FILE)
    settings = read_config(config, has_sides=True) if arguments.config or config.exists() else {}
    if given.get("log"):  # The command's logs take the place of any in the settings.
        for side in Side:
            settings.get(side, {}).pop("log", None)
    return _run(Matchup.of(settings, *_layers(arguments, given)), index_lang)


def repeated_comparison(
    arguments: Namespace, given: dict[str, Any], index_lang: str | None
) -> "Run | None":
    """None if the folder is no comparison's."""
    folders = expanded(arguments.folder, is_comparison_folder)
    if not is_comparison_folder(Path(folders[0])) or is_report_folder(
        Path(expanded(arguments.folder)[0])
    ):
        if arguments.current or arguments.candidate:
            raise InputError(
                f"--current and --candidate are for a comparison, and {arguments.folder} holds "
                "none. Make one with calibreport compare."
            )
        return None
    # As with audits, the shell makes all but the first of them look like logs.
    words = given.get("log", [])
    folders += [word for word in words if is_comparison_folder(Path(word))]
    given = given | {"log": [word for word in words if word not in folders]}
    original = choose_original([open_comparison(Path(folder).resolve()) for folder in folders])
    place = {"out": str(original.folder.parent), "rerun_of": str(original.folder)}
    if given["log"]:  # On other logs, it is still filed under its original's name.
        place["name"] = original.name
    settings = read_config(Path(arguments.config), has_sides=True) if arguments.config else {}
    matchup = Matchup.of(original.parameters | place, settings, *_layers(arguments, given))
    sides = [matchup.parameters(side) for side in Side]
    if not given.get("log") and (matchup.pipes or not all(side.log for side in sides)):
        raise InputError(
            "That comparison's data came from a pipe or a program. "
            f"Name its logs: calibreport rerun {original.folder} LOG [LOG2]"
        )
    logs = given.get("log", [])
    if len(logs) == 1 and all("log" in own for own in matchup.own.values()):
        raise InputError(
            "That comparison had a log for each side. Name two, or replace one with "
            f"--current log={logs[0]} or --candidate log={logs[0]}."
        )
    return _run(matchup, index_lang)


def _layers(arguments: Namespace, given: dict[str, Any]) -> list[dict[str, Any]]:
    refuse_audit_options(given)
    options = {name: value for name, value in given.items() if name != "log"}
    options |= {side.value: getattr(arguments, side) for side in Side}
    return with_logs(options, given.get("log", []))


def _run(matchup: Matchup, index_lang: str | None) -> "Run":
    from calibreport.pipeline.run import run_comparison

    matchup.require_two_sides()
    counts = None
    # A pipe belongs to this process, so the kernel cannot read it.
    if matchup.pipes:
        from calibreport.comparison.counting import read_sides

        counts = read_sides(matchup)
    return run_comparison(matchup, counts, index_lang)
