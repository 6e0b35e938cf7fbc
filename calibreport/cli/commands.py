"""What each command does. Each loads only what it needs, and returns the exit status."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from calibreport.errors import PREFIX, ExitStatus, InputError
from calibreport.grades import Severity, Verdict
from calibreport.options.config import CONFIG_FILE, read_config
from calibreport.options.matchup import Matchup, Side
from calibreport.options.naming import is_pipe
from calibreport.options.parameters import DEMO, GATE_LEVELS, NO_LOG, OPTIONS, Parameters
from calibreport.options.pasting import with_whole_commands

if TYPE_CHECKING:
    from calibreport.pipeline.run import Run

_PAPERMILLS_EXTRAS = ("azure", "black", "boto3", "gcsfs", "github", "pyarrow")


def audit(arguments: Namespace) -> ExitStatus:
    return _report(_configured(arguments), arguments)


def check(arguments: Namespace) -> ExitStatus:
    parameters = _configured(arguments)
    from calibreport.api.auditing import assess
    from calibreport.log.reading import read_log
    from calibreport.report.terminal import terminal_summary

    results = assess(read_log(parameters), parameters)
    figures = results.to_dict()
    _show(figures, terminal_summary(results), arguments)
    return _gate(figures, parameters.fail_on)


def compare(arguments: Namespace) -> ExitStatus:
    from calibreport.cli.compare import new_matchup

    matchup = new_matchup(_settings(arguments, has_sides=True), _given(arguments))
    return _report_comparison(matchup, arguments)


def rerun(arguments: Namespace) -> ExitStatus:
    from calibreport.cli.compare import rerun_matchup
    from calibreport.cli.rerun import Named, rerun_parameters

    flags, named = _given(arguments), Named.of(arguments.folder, arguments.log)
    has_sides = bool(flags.keys() & set(Side))
    if has_sides and not named.comparisons:
        raise InputError(
            f"--current and --candidate are for a comparison, and {arguments.folder} holds "
            "none. Make one with calibreport compare."
        )
    is_comparison = has_sides or not named.audits
    # The settings file of the working folder has no say in a re-run.
    settings = _settings(arguments, has_sides=is_comparison) if arguments.config else {}
    if is_comparison:
        return _report_comparison(rerun_matchup(named, settings, flags), arguments)
    return _report(rerun_parameters(arguments.folder, settings, flags), arguments)


def demo(arguments: Namespace) -> ExitStatus:
    if not arguments.write_log:
        return _report(Parameters.of(DEMO, _given(arguments)), arguments)
    from calibreport.log.synthetic import write_demo_log

    write_demo_log(Path(arguments.write_log))
    print(f"Wrote a synthetic log to {arguments.write_log}")
    return ExitStatus.DONE


def sample(arguments: Namespace) -> ExitStatus:
    parameters = _configured(arguments)
    from calibreport.cli.sample import write_sample

    sheet = arguments.destination
    count = write_sample(parameters, arguments.size, Path(sheet))
    labels_only = " --labels-only" if parameters.labels_only else ""
    decisions = "decision" if count == 1 else "decisions"
    print(f"Wrote {count:,} {decisions} to {sheet}. Fill its empty column with yes or no,")
    print(f"then audit again with --labels {sheet}{labels_only}")
    return ExitStatus.DONE


def mistakes(arguments: Namespace) -> ExitStatus:
    parameters = _configured(arguments)
    from calibreport.cli.mistakes import write_mistakes

    file = arguments.destination
    found = write_mistakes(parameters, Path(file))
    print(f"Wrong decisions that went through: {found.decisions:,}. Wrote them to {file}.")
    if found.decisions != len(found.table):
        print(f"They are in {len(found.table):,} rows, each with its count.")
    if not parameters.is_routing_given:
        print(f"That supposes a threshold of {parameters.applied_threshold}; see --threshold.")
    if found.rows.pending:
        print(f"Decisions without an outcome, which may hide more: {found.rows.pending:,}.")
    if found.rows.rejected:
        print(f"Rejected rows, which calibreport check explains: {found.rows.rejected:,}.")
    return ExitStatus.DONE


def index(arguments: Namespace) -> ExitStatus:
    from calibreport.report.index import rebuild_index

    reports = Path(arguments.folder or _configured(arguments).out)
    lang = OPTIONS["lang"].parse(arguments.lang) if "lang" in arguments else None
    site = Path(arguments.export) if arguments.export else None
    print(rebuild_index(reports, lang or _index_lang(arguments), site))
    return ExitStatus.DONE


def init(arguments: Namespace) -> ExitStatus:
    from calibreport.cli.init import start_project

    config = Path(arguments.config or CONFIG_FILE)
    done = start_project(config, _given(arguments), own_report=arguments.own_report)
    print("\n".join(done))
    return ExitStatus.DONE


def _given(arguments: Namespace) -> dict[str, Any]:
    """The options on the command line, with those of a comparison's sides."""
    names = {*OPTIONS, *Side}
    given = {name: value for name, value in vars(arguments).items() if name in names}
    return {name: value for name, value in given.items() if value not in (None, [])}


def _settings(arguments: Namespace, *, has_sides: bool = False) -> dict[str, Any]:
    """The options of the file that --config names, or else of the usual one, if it is there."""
    named = vars(arguments).get("config")
    config = Path(named or CONFIG_FILE)
    return read_config(config, has_sides=has_sides) if named or config.exists() else {}


def _configured(arguments: Namespace) -> Parameters:
    """The settings file's options, overridden by the flags."""
    return Parameters.of(_settings(arguments), _given(arguments))


def _index_lang(arguments: Namespace) -> str | None:
    """That of the settings. A command that needs no settings does not fail for lack of them."""
    with suppress(InputError):
        lang = _settings(arguments).get("lang")
        return None if lang is None else str(OPTIONS["lang"].parse(lang))
    return None


def _report(parameters: Parameters, arguments: Namespace) -> ExitStatus:
    from calibreport.pipeline.run import run_audit

    if not parameters.log and not parameters.synthetic:
        raise InputError(NO_LOG)
    tally = None
    # A pipe belongs to this process, so the kernel cannot read it.
    if any(is_pipe(path) for path in (*parameters.log, *parameters.labels)):
        from calibreport.log.reading import read_log

        tally = read_log(parameters)
    with _jupyter_to_ourselves():
        run = run_audit(parameters, tally, _index_lang(arguments), arguments.launch)
    files = {kind: str(path) if path else None for kind, path in vars(run.files).items()}
    _show(run.audit | {"files": files}, _with_documents(run), arguments)
    return _gate(run.audit, parameters.fail_on)


def _report_comparison(matchup: Matchup, arguments: Namespace) -> ExitStatus:
    from calibreport.pipeline.run import run_comparison

    matchup.require_two_sides()
    counts = None
    if matchup.pipes:
        from calibreport.comparison.counting import read_sides

        counts = read_sides(matchup)
    with _jupyter_to_ourselves():
        run = run_comparison(matchup, counts, _index_lang(arguments))
    _show(run.audit, _with_documents(run), arguments)
    return ExitStatus.DONE


@contextmanager
def _jupyter_to_ourselves() -> Iterator[None]:
    """Only a command may do this. A user's own program may go on to run other notebooks."""
    import logging

    # An interrupted cell's task outlives it, and would be reported with a traceback.
    logging.getLogger("asyncio").disabled = True
    # Papermill loads each of these that is installed, though our run needs none of them.
    hidden = [name for name in _PAPERMILLS_EXTRAS if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    # This one serves only notebooks on the web, but papermill will not load without it.
    if "requests" not in sys.modules:
        hidden.append("requests")
        sys.modules["requests"] = ModuleType("requests")
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _with_documents(run: "Run") -> str:
    documents = [str(path) for path in (run.files.html, run.files.pdf) if path]
    return "\n".join([run.summary, "", *documents])


def _show(figures: dict[str, Any], summary: str, arguments: Namespace) -> None:
    if not arguments.json:
        print(with_whole_commands(summary, arguments.argv))
        return
    from calibreport.archive.folders import as_json

    # JSON is UTF-8, whatever the terminal's encoding.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    sys.stdout.write(as_json(figures).decode())


def _gate(figures: dict[str, Any], level: Verdict | None) -> ExitStatus:
    if level is None:
        return ExitStatus.DONE
    failing_verdicts = GATE_LEVELS[: GATE_LEVELS.index(level) + 1]
    is_critical = any(finding["severity"] == Severity.CRITICAL for finding in figures["findings"])
    # The worse cause is named, so that the message is never milder than the report's answer.
    if is_critical and figures["verdict"] != Verdict.MISLEADING:
        cause = "there is at least one critical finding"
    elif figures["verdict"] in failing_verdicts:
        cause = f"the verdict is {figures['verdict']}"
    else:
        return ExitStatus.DONE
    print(f"{PREFIX}--fail-on {level} tripped: {cause}.", file=sys.stderr)
    return ExitStatus.GATE_TRIPPED
