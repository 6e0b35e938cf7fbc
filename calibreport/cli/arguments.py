"""The grammar of the command line. The flags for the options come from their one definition."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from calibreport.errors import InputError, did_you_mean
from calibreport.options.addresses import refuse_secrets, without_secrets
from calibreport.options.declaration import FLAG_GROUPS, Group, Option
from calibreport.options.matchup import AUDIT_ONLY, Side, refuse_audit_options
from calibreport.options.parameters import OPTIONS
from calibreport.version import __version__

_EXIT_STATUS = (
    "exit status: 0 done; 1 the --fail-on gate tripped; 2 bad input or usage; "
    "3 the run itself failed"
)
_EXAMPLES = """examples:
  calibreport demo
  calibreport audit decisions.csv --month last --threshold 0.9 --by queue
  calibreport check games.csv --probability prob1 --outcome prob1_outcome
"""
_READING = (Group.LOG, Group.COLUMNS, Group.FILES, Group.LABELS, Group.EXTRACT)
_EVERYTHING = (Group.LOG, *FLAG_GROUPS)


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """The result has an attribute for an option only if it was given, or if it is the log."""
    # argparse repeats a word that it cannot place.
    refuse_secrets(list(argv), "The command", is_path=False)
    parser = build_parser()
    arguments, unknown = parser.parse_known_args(argv)
    for word in unknown:
        # argparse takes no more positional arguments once a flag has interrupted them.
        if "log" in arguments and not word.startswith("-"):
            arguments.log = [*arguments.log, word]
        else:
            flags = [option.flag for option in OPTIONS.values() if option.group in FLAG_GROUPS]
            if arguments.command == "compare":
                refuse_audit_options([word.partition("=")[0].lstrip("-").replace("-", "_")])
            parser.error(f"unknown argument {word}.{did_you_mean(word, flags)}")
    arguments.argv = argv
    return arguments


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="calibreport",
        description="Tells you whether the confidence your system reports can be trusted.",
        epilog=f"{_EXAMPLES}\n{_EXIT_STATUS}",
    )
    parser.add_argument("--version", action="version", version=f"calibreport {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(usage: str, purpose: str) -> _Parser:
        return commands.add_parser(
            usage.split()[0],
            help=purpose,
            description=purpose,
            usage=f"calibreport {usage} [options]",
            epilog=_EXIT_STATUS,
        )

    audit = command("audit LOG...", "Write an HTML and PDF audit to a new dated folder.")
    audit.add_config()
    audit.add_json()
    audit.add_options(*_EVERYTHING)

    check = command("check LOG...", "Show the same numbers in the terminal, and write nothing.")
    check.add_config()
    check.add_json()
    check.add_options(*_READING, Group.AUDIT, also=("name", "lang", "out"))

    compare = command("compare LOG [LOG2]", "Say whether to switch from one model to another.")
    compare.add_config()
    compare.add_json()
    compare.add_sides()
    compare.add_options(*_EVERYTHING, without=AUDIT_ONLY)

    rerun = command("rerun FOLDER [LOG...]", "Repeat an earlier audit, with any overrides.")
    rerun.add_argument("folder", metavar="FOLDER", help="the earlier audit's folder")
    rerun.add_config()
    rerun.add_json()
    rerun.add_sides()
    rerun.add_options(*_EVERYTHING)

    sample = command(
        "sample LOG... --size N --out FILE.csv", "Pick pending decisions for people to review."
    )
    sample.add_config()
    sample.add_value("--size", "N", "how many", type=int, required=True)
    sample.add_value("--out", "FILE.csv", "the sheet to write", dest="destination", required=True)
    sample.add_options(
        *_READING, also=("by", "threshold", "threshold_for", "pass_below", "flag_above")
    )

    mistakes = command(
        "mistakes LOG... --out FILE.csv", "List the wrong decisions that went through."
    )
    mistakes.add_config()
    mistakes.add_value("--out", "FILE.csv", "the file to write", dest="destination", required=True)
    mistakes.add_options(*_READING, Group.AUDIT)

    index = command("index [DIR]", "Rebuild index.html, the history of audits.")
    index.add_argument("folder", nargs="?", metavar="DIR", help="the reports folder")
    index.add_config()
    index.add_value(
        "--export", "SITE", "also copy the index, HTML and PDF files, and no others, here"
    )
    index.add_options(also=("lang",))

    init = command("init [LOG...]", "Look at a log and write a commented calibreport.toml.")
    init.add_config()
    init.add_switch("--own-report", "also copy out the notebook and templates, to edit")
    init.add_options(*_EVERYTHING)

    demo = command("demo", "Audit a synthetic log, to see what a report looks like.")
    demo.add_json()
    demo.add_value(
        "--write-log", "FILE.csv", "only write the synthetic log, to try other commands on"
    )
    demo.add_options(Group.EXTRACT, Group.AUDIT, Group.OUTPUT)
    return parser


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))

    def add_value(self, flag: str, placeholder: str, help: str, **settings: Any) -> None:
        self.add_argument(flag, metavar=placeholder, help=help, action=_OneValue, **settings)

    def add_switch(self, flag: str, help: str) -> None:
        self.add_argument(flag, help=help, action="store_true")

    def add_config(self) -> None:
        self.add_value("--config", "FILE", "the settings file, in place of ./calibreport.toml")

    def add_json(self) -> None:
        self.add_switch("--json", "print the results as JSON")

    def add_sides(self) -> None:
        for side in Side:
            self.add_argument(
                f"--{side}",
                metavar="NAME=VALUE",
                action="append",
                help=f"in a comparison, an option for the {side} side only, such as where=llm=o3 "
                "or probability=p_new (repeatable)",
            )

    def add_options(
        self, *groups: Group, also: tuple[str, ...] = (), without: tuple[str, ...] = ()
    ) -> None:
        """Add the options of these groups, and those that `also` names."""
        sections = {group: self.add_argument_group(group) for group in FLAG_GROUPS}
        for option in OPTIONS.values():
            is_wanted = option.group in groups or option.name in also
            if not is_wanted or option.name in without:
                continue
            if option.group is Group.LOG:
                self.add_argument(
                    option.name, nargs="*", metavar=option.placeholder, default=[], help=option.help
                )
            else:
                sections[option.group].add_argument(option.flag, **_flag_settings(option))


def _flag_settings(option: Option) -> dict[str, Any]:
    help = option.help
    if option.is_repeatable:
        help += " (repeatable)"
    elif option.shown_default:
        help += f" (default: {option.shown_default})"
    settings = {"default": argparse.SUPPRESS, "help": help.replace("%", "%%")}
    if not option.placeholder:
        return settings | {"action": _OneSetting}
    action = "append" if option.is_repeatable else _OneValue
    return settings | {"action": action, "metavar": option.placeholder}


class _OneValue(argparse.Action):
    """Stores a flag's value. Given two different ones, argparse would silently keep the last."""

    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier is not None and self._meaning(earlier) != self._meaning(values):
            raise InputError(
                f"{option_string} takes one value, but was given two. "
                f"Keep either {option_string} {earlier!r} or {option_string} {values!r}."
            )
        setattr(namespace, self.dest, values)

    def _meaning(self, value: Any) -> Any:
        """What the value stands for: 90% and 0.9 are the same threshold."""
        return OPTIONS[self.dest].parse(value) if self.dest in OPTIONS else value


class _OneSetting(argparse.Action):
    """A switch that may be turned on or off, but not both.

    From Python 3.14, argparse's BooleanOptionalAction refuses a name such as --no-search.
    """

    def __init__(self, option_strings: list[str], dest: str, **settings: Any) -> None:
        name = option_strings[0].removeprefix("--")
        opposite = name.removeprefix("no-") if name.startswith("no-") else f"no-{name}"
        super().__init__([f"--{name}", f"--{opposite}"], dest, nargs=0, **settings)

    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, option_string == self.option_strings[0])
        if earlier not in (None, getattr(namespace, self.dest)):
            raise InputError(
                f"{' and '.join(self.option_strings)} contradict each other. Keep one."
            )
