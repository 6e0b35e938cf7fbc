"""What is declared of each option. The options themselves are the fields of `Parameters`."""

from dataclasses import field
from enum import StrEnum
from typing import Any

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.options.addresses import refuse_secrets
from calibreport.options.parsers import Parser, as_text


class Group(StrEnum):
    """What an option is about. The values are the headings in `--help` and in the notebook."""

    LOG = "log"
    COLUMNS = "columns"
    FILES = "file formats"
    LABELS = "labels"
    EXTRACT = "extract"
    AUDIT = "audit"
    OUTPUT = "output"
    INTERNAL = "set by calibreport itself"


# The log is a positional argument, and the internal options have no flag.
FLAG_GROUPS: tuple[Group, ...] = tuple(
    group for group in Group if group not in (Group.LOG, Group.INTERNAL)
)


@frozen
class Option:
    name: str
    group: Group
    placeholder: str  # Stands for the value in `--help`. A switch has none.
    help: str
    parser: Parser
    default: Any
    is_repeatable: bool  # Its flag may be given several times.
    is_path: bool  # It names files, so it is made absolute, and a report shows only their names.
    is_limit: bool  # It can stop a run or trip the gate, but it moves no figure.
    may_be_array: bool  # Python may pass the column's values in its place.

    @property
    def flag(self) -> str:
        return flag(self.name)

    @property
    def shown_default(self) -> str:
        """The default as it would be typed after the flag; empty where there is none."""
        if isinstance(self.default, tuple):
            return ",".join(str(item) for item in self.default)
        return str(self.default or "")

    def parse(self, value: Any) -> Any:
        refuse_secrets(
            value, "The log" if self.group is Group.LOG else self.flag, is_path=self.is_path
        )
        try:
            return self.parser(value)
        except ValueError as expected:
            raise InputError(f"{self.flag} must be {expected}; got {quoted([value])}.") from None


def option(
    group: Group,
    placeholder: str,
    help: str,
    parser: Parser = as_text,
    default: Any = None,
    *,
    is_repeatable: bool = False,
    is_path: bool = False,
    is_limit: bool = False,
    may_be_array: bool = False,
) -> Any:
    """A field of `Parameters`, whose metadata is its `Option`, all but the name."""
    declared = {
        "group": group,
        "placeholder": placeholder,
        "help": help,
        "parser": parser,
        "default": default,
        "is_repeatable": is_repeatable,
        "is_path": is_path,
        "is_limit": is_limit,
        "may_be_array": may_be_array,
    }
    return field(default_factory=lambda: default, metadata=declared)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
