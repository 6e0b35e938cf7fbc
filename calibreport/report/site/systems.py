"""The index's entries, by system: its current answer, its periods, and what belongs under each."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from calibreport.frozen import frozen
from calibreport.grades import AnswerCode, Verdict
from calibreport.options.naming import Series
from calibreport.report.site.entries import Entry

# More than two years of points would crowd the chart on a phone.
_TREND_MONTHS = 24
_WORST_FIRST = (
    Verdict.MISLEADING,
    Verdict.NEEDS_ATTENTION,
    Verdict.INCONCLUSIVE,
    Verdict.WELL_CALIBRATED,
)


@frozen
class Row:
    entry: Entry
    is_replaced: bool  # A later run tells of the same decisions.
    is_under_another: bool


@frozen
class System:
    """The audits of one series."""

    entries: list[Entry]  # The newest run first.
    what_ifs: dict[Path, list[Entry]]  # By the folder of the entry that they vary.

    @property
    def name(self) -> str:
        return self.entries[0].name

    @property
    def partition_columns(self) -> list[str]:
        return [key.partition("=")[0] for key in _series(self.entries[0]).partition]

    @cached_property
    def histories(self) -> list[list[Entry]]:
        """For each set of filters, the broadest first: the audits that count, the oldest first."""
        by_filters: dict[frozenset[str], dict[str, Entry]] = defaultdict(dict)
        for entry in self.entries:
            if entry.tells_what_happened:
                by_filters[entry.filters].setdefault(entry.period, entry)
        # Of two periods that end on the same day, the one audited later comes later.
        return [
            sorted(by_filters[filters].values(), key=lambda one: (one.last_day, one.created))
            for filters in sorted(by_filters, key=len)
        ]

    @property
    def current(self) -> list[Entry]:
        """The broadest extract's last audit, and that of any other which is as recent."""
        latest = [history[-1] for history in self.histories]
        return [entry for entry in latest if entry.last_day >= latest[0].last_day]

    @property
    def trend(self) -> list[Entry]:
        """The broadest extract's months. Unnamed data may be of any system, and has none."""
        for history in self.histories:
            months = [entry for entry in history if entry.series and _is_month(entry)]
            if months:
                return [month for month in months if month.ece is not None][-_TREND_MONTHS:]
        return []

    @property
    def rows(self) -> list[Row]:
        """The latest period first. Under an audit come its what-ifs, then the runs it replaced."""
        counting = {entry.folder for history in self.histories for entry in history}
        by_extract: dict[tuple[str, frozenset[str]], list[Entry]] = defaultdict(list)
        for entry in sorted(self.entries, key=lambda entry: entry.folder not in counting):
            by_extract[entry.period, entry.filters].append(entry)
        extracts = sorted(by_extract.values(), key=_latest_and_broadest, reverse=True)

        rows = []
        for runs in extracts:
            for run in runs:
                is_replaced = run.standing.enters_history and run.folder not in counting
                rows.append(Row(run, is_replaced, is_under_another=run is not runs[0]))
                for what_if in self.what_ifs.get(run.folder.resolve(), []):
                    rows.append(Row(what_if, is_replaced=False, is_under_another=True))
        return rows

    def beside(self, entry: Entry) -> tuple[Entry | None, Entry | None]:
        """The readable audits before and after an entry's period, of the same kind of extract."""
        alike = [
            other
            for history in self.histories
            for other in history
            if other.filters == entry.filters and other.link
        ]
        earlier = [other for other in alike if other.last_day < entry.last_day]
        later = [other for other in alike if other.last_day > entry.last_day]
        return earlier[-1] if earlier else None, later[0] if later else None


def systems_of(entries: list[Entry]) -> list[System]:
    """The one with the worst current answer first. `entries` come newest first."""
    listed = {entry.folder.resolve() for entry in entries}
    what_ifs: dict[Path, list[Entry]] = defaultdict(list)
    # Two series may each match a third and not each other, so a group keeps all of its own.
    groups: list[tuple[set[Series], list[Entry]]] = []
    for entry in entries:
        if entry.varies and entry.varies in listed:
            what_ifs[entry.varies].append(entry)
            continue
        series = _series(entry)
        for members, group in groups:
            if all(map(series.matches, members)):
                members.add(series)
                group.append(entry)
                break
        else:
            groups.append(({series}, [entry]))
    return sorted((System(group, what_ifs) for _, group in groups), key=_worst_current)


def current_answers(systems: list[System]) -> list[tuple[System, Entry]]:
    """The worst first."""
    answers = [(system, entry) for system in systems for entry in system.current]
    return sorted(answers, key=lambda answer: _badness(answer[1]))


def _series(entry: Entry) -> Series:
    return entry.series or Series(entry.name)


def _is_month(entry: Entry) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d", entry.period))


def _latest_and_broadest(runs: list[Entry]) -> tuple[str, int]:
    return runs[0].last_day, -len(runs[0].filters)


def _badness(entry: Entry) -> tuple[int, ...]:
    """The worst is the least."""
    answer = entry.answer
    is_no = answer.reply is not None and answer.reply.code is AnswerCode.NO
    return _WORST_FIRST.index(answer.tone), not is_no, -answer.critical, -answer.warnings


def _worst_current(system: System) -> tuple[tuple[int, ...], str]:
    after_all = (len(_WORST_FIRST),)
    worst = min(map(_badness, system.current), default=after_all)
    return worst, _series(system.entries[0]).key
