"""The options of a comparison: those that its two sides share, and each side's own."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.frozen import frozen
from calibreport.options.addresses import refuse_secrets
from calibreport.options.declaration import Group, flag
from calibreport.options.naming import is_pipe
from calibreport.options.parameters import NO_LOG, OPTIONS, Parameters, anchored, displaced_by
from calibreport.options.parsers import as_pairs

# A settings file has these for its audits. They would mean nothing to a comparison.
AUDIT_ONLY = (
    "error_cost",
    "review_cost",
    "cost_unit",
    "fail_on",
    "min_labelled",
    "notebook",
    "extra",
    "synthetic",
)
_SWITCH_WORDS = {"true": True, "false": False}


class Side(StrEnum):
    """Each value is also the option that holds that side's own options."""

    CURRENT = "current"
    CANDIDATE = "candidate"


@frozen
class Matchup:
    """Validated options. Build one with `Matchup.of(...)`."""

    shared: Parameters
    own: Mapping[Side, Mapping[str, Any]]  # As plain JSON values.

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> Self:
        """As `Parameters.of`, where a layer may also have `current` and `candidate`."""
        shared = []
        own: dict[Side, dict[str, Any]] = {side: {} for side in Side}
        for layer in layers:
            left_out = (*Side, *AUDIT_ONLY)
            shared.append({name: value for name, value in layer.items() if name not in left_out})
            for side in Side:
                given = side_options(side, layer.get(side))
                own[side] = _overridden(own[side], _plain(given))
        matchup = cls(Parameters.of(*shared), own)
        for side in Side:
            matchup.parameters(side)
        return matchup

    @classmethod
    def from_notebook(cls, variables: Mapping[str, Any]) -> Self:
        return cls.of({name: variables.get(name) for name in (*OPTIONS, *Side)})

    def parameters(self, side: Side) -> Parameters:
        """A side's own filter replaces a shared one on the same column, and leaves the others."""
        own = dict(self.own[side])
        if "where" in own:
            columns = {column.casefold() for column, _ in as_pairs(own["where"])}
            kept = [pair for pair in self.shared.where if pair[0].casefold() not in columns]
            own["where"] = [*map("=".join, kept), *own["where"]]
        return Parameters.of(self.shared.chosen(), own)

    def chosen(self) -> dict[str, Any]:
        """What differs from the defaults, as plain JSON values that `of` takes back."""
        return self.shared.chosen() | {side.value: dict(self.own[side]) for side in Side}

    def anchored(self, folder: Path) -> Self:
        sides = {side.value: anchored(self.own[side], folder) for side in Side}
        return self.of(anchored(self.shared.to_dict(), folder) | sides)

    @property
    def pipes(self) -> list[str]:
        """One entry for each time that a pipe would be read."""
        sides = map(self.parameters, Side)
        return [path for one in sides for path in (*one.log, *one.labels) if is_pipe(path)]

    def require_two_sides(self, *, has_data: bool = False) -> None:
        """Refuse, before any reading, what cannot be compared. Python may bring its own data."""
        current, candidate = map(self.parameters, Side)
        if not has_data and not (current.log and candidate.log):
            raise InputError(NO_LOG)
        if not has_data and not any(self.own.values()):
            raise InputError(
                "There is only one side to compare. Name two logs, or say what differs, as in "
                "--current where=model=old --candidate where=model=new, or in "
                "--current probability=p_old --candidate probability=p_new."
            )
        if len(set(self.pipes)) < len(self.pipes):
            raise InputError(
                "Each side reads its input, but a pipe can be read only once. Save it to a file."
            )
        for name in ("pass_below", "flag_above"):
            if (getattr(current, name) is None) != (getattr(candidate, name) is None):
                raise InputError(f"Only one side has {flag(name)}. Give it to both, or to neither.")


def with_logs(options: Mapping[str, Any], logs: Sequence[str]) -> list[dict[str, Any]]:
    """The layers for a command that names these logs: one for both sides, or one for each."""
    if len(logs) > len(Side):
        raise InputError(
            f"A comparison takes one log or two, and was given {len(logs)}. For a side with "
            "several files, name their folder, or a pattern in quotes such as 'old-*.csv'."
        )
    if len(logs) == len(Side):
        by_side = {side.value: {"log": log} for side, log in zip(Side, logs, strict=True)}
        return [by_side, dict(options)]
    return [{**options, "log": logs}]


def side_options(side: Side, given: Any) -> dict[str, Any]:
    """A side's own options by name, from a table or from a list of NAME=VALUE."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {_option_name(side, str(name)): value for name, value in given.items()}
    refuse_secrets(given, flag(side), is_path=False)
    try:
        pairs = as_pairs(given)
    except ValueError:
        raise InputError(
            f"{flag(side)} must be NAME=VALUE, such as where=model=new, probability=p_new or "
            f"log=new.csv; got {quoted([given] if isinstance(given, str) else given)}."
        ) from None
    options: dict[str, Any] = {}
    for written, text in pairs:
        name = _option_name(side, written)
        option = OPTIONS[name]
        value = text if option.placeholder else _SWITCH_WORDS.get(text.lower(), text)
        if option.is_repeatable or option.group is Group.LOG:
            options.setdefault(name, []).append(value)
        elif options.setdefault(name, value) != value:
            raise InputError(f"{flag(side)} gives {name} two values. Keep one.")
    return options


def refuse_audit_options(given: Iterable[str]) -> None:
    for name in given:
        if name in AUDIT_ONLY:
            raise InputError(f"{flag(name)} is for an audit, and not a comparison. Leave it out.")


def _option_name(side: Side, written: str) -> str:
    name = written.removeprefix("--").replace("-", "_")
    if name not in OPTIONS or OPTIONS[name].group is Group.INTERNAL:
        raise InputError(
            f"{flag(side)}: there is no option {written!r}.{did_you_mean(name, OPTIONS)} To pick "
            f"rows by a column of that name, write where={written}=VALUE."
        )
    refuse_audit_options([name])
    if OPTIONS[name].group is Group.OUTPUT and name != "name":
        raise InputError(f"{flag(side)} {written}: both sides share one report. Use {flag(name)}.")
    return name


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """Checked one by one, since the option that one needs beside it may be a shared one."""
    given = {name: value for name, value in options.items() if value is not None}
    parsed = Parameters(**{name: OPTIONS[name].parse(value) for name, value in given.items()})
    return {name: value for name, value in parsed.to_dict().items() if name in given}


def _overridden(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    displaced = displaced_by(set(later))
    return {name: value for name, value in earlier.items() if name not in displaced} | dict(later)
