"""Adds up the parts of a log into one Tally, and refuses an extract that cannot be audited."""

from dataclasses import replace

import narwhals as nw
import polars as pl

from calibreport.dates import day_of
from calibreport.errors import InputError, quoted
from calibreport.log.columns.layout import SEGMENT_PREFIX, Layout, segment_alias
from calibreport.log.counting.aggregation import (
    MAX_EXACT_CONFIDENCES,
    Aggregates,
    aggregate,
    as_cells,
    distinct_confidences,
    grid_step,
    merged,
)
from calibreport.log.decisions.schema import Status
from calibreport.log.decisions.screening import Frame
from calibreport.log.decisions.values import as_key, by_distinct
from calibreport.options.parameters import Parameters
from calibreport.origin import LeftOut, Mode, Origin, Question, Rows, Service
from calibreport.tally import BY_DAY, BY_SEGMENT, BY_STATED, Counting, Key, Segmentation, Tally

MAX_SEGMENT_VALUES = 100_000
PLACES_SHOWN = 5
_ALWAYS_TOLERATED = 3
_NEARLY_UNIQUE = 0.8
_EMPTY = pl.DataFrame(
    schema={"key": pl.Int32, "slot": pl.Int32, "n": pl.Float64, "wp": pl.Float64, "wp2": pl.Float64}
)
_REMEDIES = {
    Status.FAILED_CALL: "the call has no answers",
    Status.NO_VERDICT: "the answer is of a type that is neither right nor wrong",
    Status.NO_PROBABILITY: "the answer has no probabilities",
    Status.BAD_LINE: "the line is not a JSON record",
    Status.EXTRA_FIELDS: "the row has more fields than the header (quote values that hold the separator)",
    Status.BAD_TIME: "the time is missing or unreadable (see --time and --date-format)",
    Status.BAD_CONFIDENCE: "the confidence is missing or not a number (see --confidence)",
    Status.OUT_OF_RANGE: "the confidence is not between 0 and 1",
    Status.BAD_ROUTE: "the --route-on value is not a number on the same scale as the confidence",
    Status.BAD_WEIGHT: "the weight is missing, negative or not a number",
    Status.BAD_COUNT: "the count is not a whole number of 0 or more",
    Status.BAD_OUTCOME: "the outcome is not 1/0, true/false or yes/no (for classes, use --predicted and --actual)",
    Status.NO_PREDICTION: "the predicted class is missing",
    Status.UNKNOWN_LEVEL: "the label names a score's level (give their order, as in --levels urgency=low,normal,high)",
    Status.CONTRADICTION: "its outcomes contradict each other (with a --label-time column, the latest wins)",
    Status.SHARED_LABEL: "one label fits several decisions (add their question or model column to the labels)",
}


class Ledger:
    def __init__(self, layout: Layout, parameters: Parameters) -> None:
        self._layout, self._parameters = layout, parameters
        self._accounts: list[pl.DataFrame] = []
        self._tables: dict[str, list[pl.DataFrame]] = {}
        self._is_exact = True
        self._places: dict[Status, list[tuple[str, int]]] = {}
        self.filter_values: dict[str, set[str]] = {name: set() for name in layout.filters}

    def reduce(self, decisions: Frame, usable: Frame) -> Aggregates:
        """Aggregate one part. Safe to call from several threads."""
        is_exact = self._is_exact and len(distinct_confidences(usable)) <= MAX_EXACT_CONFIDENCES
        return aggregate(decisions, usable, is_exact=is_exact)

    def add(self, part: Aggregates) -> None:
        self._accounts.append(part.account)
        self._is_exact &= part.is_exact
        for name, table in {
            "exact" if part.is_exact else "grid": part.fine,
            **part.by_column,
        }.items():
            tables = self._tables.setdefault(name, [])
            tables.append(table)
            # Merging whenever the newcomers outgrow what is merged keeps both time and memory linear.
            if sum(map(len, tables[1:])) > max(len(tables[0]), 500_000):
                tables[:] = [table := merged(tables)]
            if name.startswith(SEGMENT_PREFIX) and table["key"].n_unique() > MAX_SEGMENT_VALUES:
                raise self._too_many_values(name)

    def note_place(self, status: Status, file: str, line: int) -> None:
        places = self._places.setdefault(status, [])
        if len(places) < PLACES_SHOWN:
            places.append((file, line))

    def close(self, origin: Origin, where: str) -> Tally:
        """The finished Tally. `where` names the log in messages."""
        account = pl.concat(self._accounts, how="vertical_relaxed") if self._accounts else None
        if account is None or not account["n"].sum():
            raise InputError(f"{where} has no decisions in it. Check the export.")
        counts = {
            Status(code): int(n)
            for code, n in account.group_by("status").agg(pl.sum("n")).sort("status").rows()
        }
        left_out = [
            LeftOut(status.name.lower(), n, self._places.get(status, []))
            for status, n in counts.items()
            if status.is_rejected or status.is_skipped
        ]
        used, rejected = (
            counts.get(Status.USED, 0),
            sum(n for status, n in counts.items() if status.is_rejected),
        )
        if not used and not left_out:
            raise self._empty_extract(account, where)
        is_too_many = rejected > max(
            _ALWAYS_TOLERATED, self._parameters.max_rejected * (used + rejected)
        )
        if not used or is_too_many:
            raise self._unusable(account, left_out, used, where)

        fine, days = (
            as_cells(self._fine_table(), Key.STATED),
            as_cells(merged(self._tables.get("day", [_EMPTY])), Key.DAY),
        )
        if not fine.weight.sum():
            raise InputError(f"Every decision in {where} has a weight of 0. Check --weight.")
        read = int((account["n"] + account["repeats"]).sum())
        duplicate = int(
            account.filter(~pl.col("status").is_in([int(Status.HISTORY), int(Status.OUTSIDE)]))[
                "repeats"
            ].sum()
        )
        skipped = sum(n for status, n in counts.items() if status.is_skipped)
        labelled = int(fine.count[fine.labelled].sum())
        outside = read - used - rejected - duplicate - skipped
        rows = Rows(read, labelled, used - labelled, rejected, duplicate, outside, skipped)
        undated = (
            used + counts.get(Status.HISTORY, 0) - int(days.count.sum())
            if "time" in origin.columns
            else 0
        )
        segmentations = [
            self._segmentation(at, name, used) for at, name in enumerate(self._layout.segments)
        ]
        days = days[:0] if origin.dates_ambiguous else days
        mode = Mode.CONFIDENCE if origin.mode == "jev" else Mode(origin.mode)
        threshold = self._parameters.applied_threshold
        service = None
        if origin.mode == "jev":
            meanings = {
                name: _as_probability(threshold, one) for name, one in origin.questions.items()
            }
            alias = any(
                v.endswith("latest")
                for one in segmentations
                if one.column == "model"
                for v in one.values
            )
            service = Service("Jev", "confidence", meanings, alias)
        counting = Counting(mode, self._parameters.bins, threshold)
        origin = replace(origin, left_out=left_out, undated=undated)
        return Tally(
            counting, {BY_STATED: fine, BY_DAY: days}, segmentations, rows, origin, service
        )

    def _fine_table(self) -> pl.DataFrame:
        """Exact or on the grid by the whole extract's confidences, however they were spread over its parts."""
        tables = self._tables.get("grid", [])
        if "exact" in self._tables:
            exact = merged(self._tables["exact"])
            if self._is_exact and exact["key"].n_unique() <= MAX_EXACT_CONFIDENCES:
                return exact
            tables = [
                *tables,
                nw.from_native(exact).with_columns(key=grid_step(nw.col("key"))).to_native(),
            ]
        return merged(tables)

    def _segmentation(self, position: int, name: str, decisions: int) -> Segmentation:
        table = merged(self._tables[segment_alias(position)])
        if not (keys := by_distinct(table["key"], as_key)).equals(table["key"]):
            table = merged([table.with_columns(key=keys)])
        values = table["key"].unique().sort()
        if len(values) > MAX_SEGMENT_VALUES:
            raise self._too_many_values(segment_alias(position))
        if len(values) > max(10, _NEARLY_UNIQUE * decisions):
            raise InputError(
                f"--by {name} has {len(values):,} different values in {decisions:,} decisions. It would put single "
                "rows in a report that gets passed around. Choose a coarser column."
            )
        numbered = table.with_columns(
            pl.col("key").cast(pl.Enum(values)).to_physical().cast(pl.Int64)
        )
        return Segmentation(name, values.to_list(), {BY_SEGMENT: as_cells(numbered, Key.SEGMENT)})

    def _too_many_values(self, alias: str) -> InputError:
        name = next(
            name for at, name in enumerate(self._layout.segments) if segment_alias(at) == alias
        )
        return InputError(
            f"--by {name} has more than {MAX_SEGMENT_VALUES:,} values, the limit. Choose a coarser column."
        )

    def _empty_extract(self, account: pl.DataFrame, where: str) -> InputError:
        first, last = account.select(pl.min("first_day"), pl.max("last_day")).row(0)
        facts = [] if first is None else [f"The log covers {day_of(first)} to {day_of(last)}."]
        facts += [
            f"{name} has values such as {quoted(sorted(seen), 8)}."
            for name, seen in self.filter_values.items()
            if seen
        ]
        chosen = self._parameters.chosen()
        asked = [
            f"--{name} {chosen[name]}" for name in ("month", "since", "until") if name in chosen
        ]
        asked += [f"--where {pair}" for pair in chosen.get("where", [])]
        return InputError(
            " ".join(
                [
                    f"No decision in {where} fits {' '.join(asked)}.",
                    *facts,
                    "Choose another extract.",
                ]
            )
        )

    def _unusable(
        self, account: pl.DataFrame, left_out: list[LeftOut], used: int, where: str
    ) -> InputError:
        reasons = [
            entry for entry in left_out if not used or Status[entry.reason.upper()].is_rejected
        ]
        unusable = sum(entry.n for entry in reasons)
        lines = [f"{unusable:,} of {unusable + used:,} rows in {where} cannot be used:"]
        for entry in reasons:
            places = "; ".join(f"{file} line {line}" for file, line in entry.places)
            lines.append(
                f"  {entry.n:,}: {_REMEDIES[Status[entry.reason.upper()]]}"
                + (f". First: {places}" if places else "")
            )
        highest = (
            account.filter(pl.col("status") == int(Status.OUT_OF_RANGE))
            .select(pl.max("highest"))
            .item()
        )
        top = (highest or 0) * float(self._parameters.scale)
        if scale := next(
            (scale for scale in (10, 100, 1000) if float(self._parameters.scale) < top <= scale),
            None,
        ):
            lines.append(
                f"The values reach {top:g}. If they run from 0 to {scale}, add --scale {scale}."
            )
        else:
            lines.append(
                "Correct these rows"
                + (", or audit the rest with a higher --max-rejected." if used else ".")
            )
        return InputError("\n".join(lines))


def _as_probability(threshold: float, question: Question) -> float | None:
    """Invert confidence = (p − 1/K) / (1 − 1/K). A yes-or-no answer is routed on its probability itself."""
    if question.kind == "noul":
        return max(threshold, 0.5)
    if question.kind == "choice" and question.options:
        return threshold + (1 - threshold) / question.options
    return None
