"""The command line: flags in, an exit status out."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from calibreport.errors import PREFIX, InputError, RunError, did_you_mean
from calibreport.options.parameters import (
    AUDIT,
    COLUMNS,
    EXTRACT,
    FILES,
    LABELS,
    OPTIONS,
    OUTPUT,
    Parameters,
    flag,
)
from calibreport.version import __version__

_ALL = (COLUMNS, FILES, LABELS, EXTRACT, AUDIT, OUTPUT)
_EXIT_STATUS = "exit status: 0 done; 1 the --fail-on gate tripped; 2 bad input or usage; 3 the run itself failed"
_EXAMPLES = """examples:
  calibreport demo
  calibreport audit decisions.csv --month last --threshold 0.9 --by queue
  calibreport check games.csv --probability prob1 --outcome prob1_outcome
"""


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    # argparse takes no more positionals once a flag has interrupted them.
    if unknown and "log" in arguments and not any(word.startswith("-") for word in unknown):
        arguments.log, unknown = arguments.log + unknown, []
    if unknown:
        parser.error(
            f"unknown argument {unknown[0]}.{did_you_mean(unknown[0], map(flag, OPTIONS))}"
        )
    _prepare_process()
    from calibreport.cli import commands

    try:
        status: int = getattr(commands, arguments.command)(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(2, error)
    except RunError as error:
        return _fail(3, error)
    except KeyboardInterrupt:
        return _fail(128 + signal.SIGINT, "Interrupted.")
    except BrokenPipeError:  # As with `| head`. The flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
    except Exception as error:  # Uncaught, it would exit with 1, which means that the gate tripped.
        if os.environ.get("CALIBREPORT_DEBUG"):
            raise
        return _fail(
            3,
            f"The run failed: {type(error).__name__}: {error}. Set CALIBREPORT_DEBUG=1 to see where.",
        )
    finally:
        gc.freeze()  # Spares the exit a tenth of a second of collecting.
    return status


def _fail(status: int, message: object) -> int:
    print(f"{PREFIX}{message}", file=sys.stderr)
    return status


def _prepare_process() -> None:
    def stop(number: int, _frame: object) -> NoReturn:
        raise SystemExit(
            128 + number
        )  # Unwinds, so that the kernel and the temporary files go too.

    signal.signal(signal.SIGTERM, stop)
    gc.set_threshold(200_000)  # A short process, most of which is imports.
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # Our matrices are tiny, and idle BLAS threads spin.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    parser = argparse.ArgumentParser(
        prog="calibreport",
        description="Tells you whether the confidence your system reports can be trusted.",
        epilog=f"{_EXAMPLES}\n{_EXIT_STATUS}",
        **style,
    )
    parser.add_argument("--version", action="version", version=f"calibreport {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, usage: str, purpose: str, *, config: bool = True, json: bool = False
    ) -> argparse.ArgumentParser:
        usage = f"calibreport {name} {usage} [options]".replace("  ", " ")
        added = commands.add_parser(
            name, help=purpose, description=purpose, usage=usage, epilog=_EXIT_STATUS, **style
        )
        if config:
            added.add_argument(
                "--config", metavar="FILE", help="the settings file, in place of ./calibreport.toml"
            )
        if json:
            added.add_argument("--json", action="store_true", help="print the results as JSON")
        return added

    _add_options(
        command("audit", "LOG...", "Write an HTML and PDF audit to a new dated folder.", json=True),
        _ALL,
    )
    check = command(
        "check", "LOG...", "Show the same numbers in the terminal, and write nothing.", json=True
    )
    _add_options(check, _ALL[:-1], also=("name", "lang", "out"))

    rerun = command(
        "rerun", "FOLDER [LOG...]", "Repeat an earlier audit, with any overrides.", json=True
    )
    rerun.add_argument("folder", metavar="FOLDER", help="the earlier audit's folder")
    _add_options(rerun, _ALL)

    sample = command(
        "sample", "LOG... --size N --out FILE.csv", "Pick pending decisions for people to review."
    )
    sample.add_argument("--size", type=int, required=True, metavar="N", help="how many")
    sample.add_argument(
        "--out", dest="sheet", required=True, metavar="FILE.csv", help="the sheet to write"
    )
    _add_options(sample, (COLUMNS, FILES, LABELS, EXTRACT), also=("by", "threshold"))

    index = command("index", "[DIR]", "Rebuild index.html, the history of audits.")
    index.add_argument("folder", nargs="?", metavar="DIR", help="the reports folder")
    index.add_argument(
        "--export",
        metavar="SITE",
        help="also copy the index, HTML and PDF files, and no others, here",
    )
    _add_options(index, (), also=("lang",), takes_log=False)

    init = command("init", "[LOG...]", "Look at a log and write a commented calibreport.toml.")
    init.add_argument(
        "--own-report",
        action="store_true",
        help="also copy out the notebook and templates, to edit",
    )
    _add_options(init, _ALL)

    demo = command(
        "demo",
        "",
        "Audit a synthetic log, to see what a report looks like.",
        config=False,
        json=True,
    )
    demo.add_argument(
        "--write-log",
        metavar="FILE.csv",
        help="only write the synthetic log, to try other commands on",
    )
    _add_options(demo, (EXTRACT, AUDIT, OUTPUT), takes_log=False)
    return parser


def _add_options(
    command: argparse.ArgumentParser,
    groups: Collection[str],
    also: Collection[str] = (),
    *,
    takes_log: bool = True,
) -> None:
    if takes_log:
        command.add_argument(
            "log", nargs="*", metavar="LOG", default=[], help=OPTIONS["log"]["help"]
        )
    defaults, sections = (
        Parameters().to_dict(),
        {group: command.add_argument_group(group) for group in _ALL},
    )
    for name, option in OPTIONS.items():
        if option["group"] not in groups and name not in also:
            continue
        default = defaults[name]
        shown = ",".join(map(str, default)) if isinstance(default, list) else default
        remark = (
            " (repeatable)" if option.get("repeat") else f" (default: {shown})" if default else ""
        )
        manner: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if option["placeholder"]:
            manner = {
                "metavar": option["placeholder"],
                "action": "append" if option.get("repeat") else "store",
            }
        text = (option["help"] + remark).replace("%", "%%")
        sections[option["group"]].add_argument(
            flag(name), default=argparse.SUPPRESS, help=text, **manner
        )
