"""What each command does. Each loads only what it needs, and returns the exit status."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from calibreport.errors import InputError
from calibreport.options.config import CONFIG_FILE, read_config
from calibreport.options.parameters import (
    DEMO,
    GATE_LEVELS,
    NO_LOG,
    OPTIONS,
    STANDARD_INPUT,
    Parameters,
)


def audit(arguments: Namespace) -> int:
    return _report(_configured(arguments), arguments)


def check(arguments: Namespace) -> int:
    parameters = _configured(arguments)
    from calibreport.api import assess
    from calibreport.log.reading import read_log
    from calibreport.report.terminal import terminal_summary

    results = assess(read_log(parameters), parameters)
    return _conclude(results.to_dict(), terminal_summary(results), parameters, arguments)


def rerun(arguments: Namespace) -> int:
    from calibreport.archive.folders import open_folder

    folder = Path(arguments.folder).resolve()
    original = open_folder(folder)
    # The name ties the re-run to its series, even on another log; and a moved folder's re-run goes beside it.
    pinned = original.parameters | {"out": str(folder.parent), "rerun_of": str(folder)}
    pinned |= {"name": original.name} if "log" in _given(arguments) else {}
    parameters = Parameters.of(
        pinned, read_config(Path(arguments.config)) if arguments.config else {}, _given(arguments)
    )
    if (
        not parameters.synthetic
        and "log" not in _given(arguments)
        and parameters.log in ((), (STANDARD_INPUT,))
    ):
        raise InputError(
            f"That audit's data came from a pipe or a program. Name a log: calibreport rerun {folder} LOG"
        )
    return _report(parameters, arguments)


def demo(arguments: Namespace) -> int:
    if arguments.write_log:
        from calibreport.log.synthetic import write_demo_log

        write_demo_log(Path(arguments.write_log))
        print(f"Wrote a synthetic log to {arguments.write_log}")
        return 0
    return _report(Parameters.of(DEMO, _given(arguments)), arguments)


def sample(arguments: Namespace) -> int:
    parameters = _configured(arguments)
    from calibreport.cli.sample import write_sample

    count = write_sample(parameters, arguments.size, Path(arguments.destination))
    print(
        f"Wrote {count:,} decisions to {arguments.destination}. Fill its empty column with yes or no,"
    )
    print(
        f"then audit again with --labels {arguments.destination}"
        + " --labels-only" * parameters.labels_only
    )
    return 0


def index(arguments: Namespace) -> int:
    from calibreport.report.index import rebuild_index

    reports = Path(arguments.folder or _configured(arguments).out)
    lang = OPTIONS["lang"].parse(arguments.lang) if "lang" in arguments else None
    print(rebuild_index(reports, lang, Path(arguments.export) if arguments.export else None))
    return 0


def init(arguments: Namespace) -> int:
    from calibreport.cli.init import start_project

    config = Path(arguments.config or CONFIG_FILE)
    print(*start_project(config, _given(arguments), own_report=arguments.own_report), sep="\n")
    return 0


def _given(arguments: Namespace) -> dict[str, Any]:
    return {
        name: value for name, value in vars(arguments).items() if name in OPTIONS and value != []
    }


def _configured(arguments: Namespace) -> Parameters:
    config = Path(arguments.config or CONFIG_FILE)
    return Parameters.of(
        read_config(config) if arguments.config or config.exists() else {}, _given(arguments)
    )


def _report(parameters: Parameters, arguments: Namespace) -> int:
    from calibreport.pipeline.run import run_audit

    if not parameters.log and not parameters.synthetic:
        raise InputError(NO_LOG)
    tally = None
    # A pipe belongs to this process, so the kernel cannot read it.
    paths = (*parameters.log, *parameters.labels)
    if any(path == STANDARD_INPUT or path.startswith(("/dev/", "/proc/")) for path in paths):
        from calibreport.log.reading import read_log

        tally = read_log(parameters)
    run = run_audit(parameters, tally)
    files = {kind: path and str(path) for kind, path in vars(run.files).items()}
    summary = "\n".join([run.summary, "", *filter(None, (files["html"], files["pdf"]))])
    return _conclude({**run.audit, "files": files}, summary, parameters, arguments)


def _conclude(
    results: dict[str, Any], summary: str, parameters: Parameters, arguments: Namespace
) -> int:
    if arguments.json:
        from calibreport.archive.folders import as_json

        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        sys.stdout.write(as_json(results).decode())
    else:
        print(summary)
    if parameters.fail_on is None:
        return 0
    is_critical = any(finding["severity"] == "critical" for finding in results["findings"])
    is_bad_verdict = results["verdict"] in GATE_LEVELS[: GATE_LEVELS.index(parameters.fail_on) + 1]
    if is_bad_verdict or is_critical:
        cause = (
            f"the verdict is {results['verdict']}"
            if is_bad_verdict
            else "there is a critical finding"
        )
        print(f"calibreport: --fail-on {parameters.fail_on} tripped: {cause}.", file=sys.stderr)
    return int(is_bad_verdict or is_critical)
