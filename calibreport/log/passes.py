"""Runs a log's tables through every step, batch by batch and on all cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import narwhals as nw
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.layout import Layout, find_layout, require_truth
from calibreport.log.columns.names import ROW_NUMBER_NAMES, Header, normalised
from calibreport.log.counting.aggregation import Aggregates, collected, placed
from calibreport.log.counting.totals import PLACES_SHOWN, Ledger
from calibreport.log.decisions import repeats
from calibreport.log.decisions.conversion import OTHER_PREFIX, typed_decisions
from calibreport.log.decisions.labels import Labels
from calibreport.log.decisions.outcomes import Judge
from calibreport.log.decisions.schema import Status
from calibreport.log.decisions.screening import screened
from calibreport.log.decisions.times import Clock
from calibreport.log.decisions.values import as_key
from calibreport.log.formats.json_records import JsonTable
from calibreport.log.formats.table import BATCH_ROWS, Table
from calibreport.log.progress import Progress
from calibreport.log.responses.jev import JevTable
from calibreport.log.sources.opening import Source
from calibreport.options.parameters import Parameters
from calibreport.origin import Origin
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME
from calibreport.tally import Tally

Result = TypeVar("Result")
# A row's place is its table's number times this, plus its line.
_LINES_PER_TABLE = 2**40
_WORKERS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class _Part:
    aggregates: Aggregates
    hashes: repeats.Hashes
    places: list[tuple[int, int]]  # Status and place of the first rows left out.


class LogReader:
    def __init__(
        self,
        tables: Sequence[Table],
        label_tables: Sequence[Table],
        sources: dict[Source, str],
        parameters: Parameters,
    ) -> None:
        """`sources` gives the role of each file behind the tables."""
        recorded = [
            JsonTable(table.records) if isinstance(table, JevTable) else table
            for table in tables
            if KIND_FIELD in table.columns and not parameters.labels_only
        ]
        # A recorder's file may hold nothing but the outcomes of decisions in an earlier one.
        tables = [
            table for table in tables if KIND_FIELD not in table.columns or "ts" in table.columns
        ] or tables
        self._tables, self._sources, self._parameters = tables, sources, parameters
        self._where = tables[0].name + (f" and {len(tables) - 1} more" if len(tables) > 1 else "")
        self._layouts = _agreeing_layouts(tables, parameters)
        self.layout, self.columns = (
            max(self._layouts, key=lambda layout: len(layout.roles)),
            tables[0].columns,
        )
        self._partial = [
            name
            for name in ("question", "model", "predicted")
            if not all(name in layout.selection for layout in self._layouts)
        ]
        self._jev = [table for table in tables if isinstance(table, JevTable)]
        self._labels = None
        if recorded or parameters.labels:
            if "id" not in self.layout.roles:
                raise Header(tables[0].name, tables[0].columns).lacks(
                    "id to join the labels by", "Name it with --id."
                )
            questions = [question for table in self._jev for question in table.questions]
            self._labels = Labels([*recorded, *label_tables], self.layout, questions, parameters)
        self._has_label_files = bool(label_tables) and not recorded
        self._judge = Judge(self._labels)
        self._clock = Clock(parameters.timezone, parameters.date_format)
        self._repeated: repeats.Hashes | None = None
        self._some_ids: list[str] = []
        self._sharing_ids = 0
        self._filter_values: dict[str, set[str]] = {name: set() for name in self.layout.filters}
        self._progress = Progress()

    def tally(self) -> Tally:
        # One pass is enough unless it shows that the dates were read the wrong way round, or that rows repeat.
        ledger, hashes = self._count()
        self._repeated = found if len(found := repeats.repeated_hashes(hashes)) else None
        del hashes
        if self._clock.learn_order() or self._repeated is not None:
            ledger, _ = self._count()
        if self._clock.ambiguous_example and (
            self._parameters.first_day or self._parameters.last_day
        ):
            raise self._clock.ask(self._where)
        origin = Origin(
            mode=self.layout.mode,
            columns=self.layout.roles,
            inputs=[source.fingerprint(role) for source, role in self._sources.items()],
            labels=self._labels.account(self._some_ids, must_match=self._has_label_files)
            if self._labels
            else None,
            questions={
                name: question
                for table in self._jev
                for name, question in sorted(table.questions.items())
            },
            sharing_ids=self._sharing_ids,
            unpredicted_class=self._judge.check_classes(),
            dates_ambiguous=self._clock.ambiguous_example is not None,
        )
        ledger.filter_values = self._filter_values
        return ledger.close(origin, self._where)

    def each_batch(self, use: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        """Call `use` on every batch of screened decisions. After `tally`, each decision comes once."""
        suspects: list[pl.DataFrame] = []

        def screen(decisions: pl.DataFrame) -> Result:
            return use(collected(screened(nw.from_native(decisions.lazy()), self._parameters)))

        def process(batch: pl.DataFrame) -> Result:
            decisions = self._decisions(batch)
            if self._repeated is not None:
                is_suspect = repeats.are_suspect(decisions, self._repeated)
                suspects.append(decisions.filter(is_suspect))
                decisions = decisions.filter(~is_suspect)
            return screen(decisions)

        with ThreadPoolExecutor(_WORKERS) as pool:
            running: deque[Future[Result]] = deque()
            for batch in self._batches():
                running.append(pool.submit(process, batch))
                if len(running) > _WORKERS:
                    yield running.popleft().result()
            yield from (future.result() for future in running)
        if suspects:
            together = nw.from_native(pl.concat(suspects, how="diagonal_relaxed").lazy())
            once = collected(repeats.settled(together, file=nw.col("place") // _LINES_PER_TABLE))
            self._sharing_ids = int(repeats.share_an_id(once).sum())
            yield screen(once)

    def _count(self) -> tuple[Ledger, list[repeats.Hashes]]:
        ledger = Ledger(self.layout, self._parameters)
        self._judge = Judge(
            self._labels
        )  # It counts classes, and must not count those of an earlier pass again.

        def reduce(decisions: pl.DataFrame) -> _Part:
            frame = nw.from_native(decisions.lazy())
            usable = nw.from_native(
                collected(placed(frame, self.layout.mode, self._parameters)).lazy()
            )
            left_out = decisions.select("status", "place").filter(
                pl.col("status") > int(Status.OUTSIDE)
            )
            places = (
                left_out.sort("place")
                .group_by("status", maintain_order=True)
                .head(PLACES_SHOWN)
                .rows()
            )
            hashes = repeats.sorted_hashes(decisions if self._repeated is None else pl.DataFrame())
            return _Part(ledger.reduce(frame, usable), hashes, places)

        hashes = []
        for part in self.each_batch(reduce):
            ledger.add(part.aggregates)
            hashes.append(part.hashes)
            for status, place in part.places:
                table, line = divmod(place, _LINES_PER_TABLE)
                ledger.note_place(Status(status), self._tables[table].name, line)
        return ledger, hashes

    def _decisions(self, batch: pl.DataFrame) -> pl.DataFrame:
        decisions = typed_decisions(batch, self.layout, self._parameters, self._clock)
        if "id" in decisions.columns and not self._some_ids:
            self._some_ids = decisions["id"].drop_nulls().head(3).to_list()
        for name, seen in self._filter_values.items():
            if not seen:
                seen.update(as_key(batch[f"where:{name}"].unique(maintain_order=True).head(20)))
        levels = {
            question: dict(names)
            for table in self._jev
            for question, names in table.level_names.copy().items()
        }
        for question, names in self._parameters.levels:
            levels[question] = {name: str(level) for level, name in enumerate(names.split(","))}
        decisions = self._judge.outcomes(decisions, batch, self.layout, levels)
        # A column that only some of the files have cannot be required to agree.
        partial = [name for name in self._partial if name in decisions.columns]
        return decisions.with_columns(pl.col(partial).hash().name.prefix(OTHER_PREFIX)).drop(
            partial
        )

    def _batches(self) -> Iterator[pl.DataFrame]:
        """Batches large enough to be worth their overhead, and to keep a join with the labels linear."""
        enough = max(BATCH_ROWS * 3 // 4, self._labels.size if self._labels else 0)
        waiting: list[pl.DataFrame] = []
        rows = 0
        shape: object = None
        for number, (table, layout) in enumerate(zip(self._tables, self._layouts, strict=True)):
            for cells in table.batches(self._selection(table, layout)):
                batch = _with_places(cells, table, number)
                if waiting and (
                    sum(map(len, waiting)) >= enough or shape != (table.dialect, batch.schema)
                ):
                    yield pl.concat(waiting)
                    waiting = []
                waiting.append(batch)
                rows, shape = rows + len(batch), (table.dialect, batch.schema)
                self._progress.update(f"{rows:,} rows read")
        if waiting:
            yield pl.concat(waiting)

    def _selection(self, table: Table, layout: Layout) -> dict[str, str]:
        selection = layout.selection | (
            {KIND_FIELD: KIND_FIELD} if KIND_FIELD in table.columns else {}
        )
        if self._repeated is None:
            return selection
        parents = {column.rpartition(".")[0] for column in table.columns}
        others = [
            column
            for column in table.columns
            if column not in parents and column not in selection.values()
        ]
        selection |= {
            f"{OTHER_PREFIX}{normalised(name).encode().hex()}": name
            for name in others
            if normalised(name) not in ROW_NUMBER_NAMES
        }
        return selection | (
            {f"{OTHER_PREFIX}time": layout.roles["time"]} if "time" in layout.roles else {}
        )


def _with_places(batch: pl.DataFrame, table: Table, number: int) -> pl.DataFrame:
    """Give rows their place, and set aside the recorder's outcomes, which are read as labels."""
    if KIND_FIELD in batch.columns:
        if unknown := set(batch[KIND_FIELD].drop_nulls().unique()) - {DECISION, OUTCOME}:
            raise InputError(
                f"{table.name} has records of the kind {unknown.pop()!r}. Upgrade calibreport to read them."
            )
        batch = batch.filter(pl.col(KIND_FIELD).ne_missing(OUTCOME))
    return batch.with_columns(place=pl.col("line") + number * _LINES_PER_TABLE)


def _agreeing_layouts(tables: Sequence[Table], parameters: Parameters) -> list[Layout]:
    headers = [Header(table.name, table.columns) for table in tables]
    layouts = [
        find_layout(
            header,
            parameters,
            is_jev=isinstance(table, JevTable),
            labels_elsewhere=bool(parameters.labels),
        )
        for table, header in zip(tables, headers, strict=True)
    ]
    for table, layout in zip(tables, layouts, strict=True):
        if layout.mode != layouts[0].mode:
            raise InputError(
                f"{tables[0].name} and {table.name} are different kinds of log. Audit them one at a time."
            )
    if not parameters.labels and not parameters.labels_only:
        require_truth(headers[0], layouts)
    return layouts
