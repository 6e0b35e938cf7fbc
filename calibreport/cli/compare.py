"""Works out the options of a comparison, or of its re-run, from the command line."""

from typing import Any

from calibreport.archive.comparisons import open_comparison
from calibreport.archive.reruns import choose_original
from calibreport.cli.rerun import Named, beside
from calibreport.errors import InputError
from calibreport.options.matchup import Matchup, Side, refuse_audit_options, with_logs


def new_matchup(settings: dict[str, Any], flags: dict[str, Any]) -> Matchup:
    if flags.get("log"):  # The command's logs take the place of any in the settings.
        for side in Side:
            settings.get(side, {}).pop("log", None)
    return Matchup.of(settings, *_layers(flags, flags.get("log", [])))


def rerun_matchup(named: Named, settings: dict[str, Any], flags: dict[str, Any]) -> Matchup:
    original, logs = choose_original([*map(open_comparison, named.comparisons)]), named.logs
    inherited = original.parameters | beside(original)
    if logs:  # On other logs, it is still filed under its original's name.
        inherited["name"] = original.name
    matchup = Matchup.of(inherited, settings, *_layers(flags, logs))
    if not logs and (matchup.pipes or not all(matchup.parameters(side).log for side in Side)):
        raise InputError(
            "That comparison's data came from a pipe or a program. "
            f"Name its logs: calibreport rerun {original.folder} LOG [LOG2]"
        )
    if len(logs) == 1 and all("log" in own for own in matchup.own.values()):
        raise InputError(
            "That comparison had a log for each side. Name two, or replace one with "
            f"--current log={logs[0]} or --candidate log={logs[0]}."
        )
    return matchup


def _layers(flags: dict[str, Any], logs: list[str]) -> list[dict[str, Any]]:
    refuse_audit_options(flags)
    return with_logs({name: value for name, value in flags.items() if name != "log"}, logs)
