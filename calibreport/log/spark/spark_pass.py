"""One pass inside Spark. Only the typing of columns is Spark's own; the rules and sums are shared.

Text is not interpreted in Spark. Its few different values are collected, read by the code that
reads a file's, and joined back.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import narwhals as nw
import polars as pl
from pyspark.sql import functions as sql

from calibreport.errors import InputError
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import (
    OWN_PREDICTION_CELL,
    Detail,
    cell_of,
    cluster_cell,
    filter_cell,
    id_cell,
    segment_cell,
)
from calibreport.log.columns.names import normalised
from calibreport.log.columns.quantities import possible_quantities
from calibreport.log.columns.roles import log_names
from calibreport.log.counting.ranges import MAX_SEGMENT_VALUES, coarse, with_number
from calibreport.log.counting.totals import Totals
from calibreport.log.decisions.clusters import BLANKS, FRACTION, HASH_RANGE, LOOKED_AT
from calibreport.log.decisions.conversion import (
    AMOUNTS,
    ID_SEPARATOR,
    CellEvidence,
    refuse_objects_for_events,
)
from calibreport.log.decisions.outcomes import comparable, judge_classes, judge_words
from calibreport.log.decisions.probabilities.finding import find_classes
from calibreport.log.decisions.repeats.rule import Chance, count_values
from calibreport.log.decisions.schema import (
    MICROSECONDS_PER_DAY,
    NAMING_FIELDS,
    Field,
    Frame,
    Status,
    cluster_field,
    completed,
    searched_field,
    segment_field,
)
from calibreport.log.decisions.screening import screened
from calibreport.log.decisions.searched import LONGEST_VALUE
from calibreport.log.decisions.times import EARLIEST, LATEST, Clock, DateEvidence
from calibreport.log.decisions.values import (
    NO_ID,
    as_amount,
    as_class,
    as_key,
    as_number_class,
    as_shares,
)
from calibreport.log.decisions.vocabulary import Words, as_words
from calibreport.log.decisions.zones import offsets
from calibreport.log.evidence import FILTER_VALUES_SHOWN, Evidence
from calibreport.log.plan import Plan, plan_for_engine
from calibreport.log.spark.probabilities import column_of, decide, first_rows
from calibreport.log.tallying import count_decisions, count_sharing_ids, empty_totals
from calibreport.options.parameters import Parameters
from calibreport.origin import Fault, Role
from calibreport.tally import SMALL_NUMBERS

_NAME = "the Spark dataframe"
_MAX_DISTINCT = 1_000_000
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]|$)"
_WITH_ZONE = r":\d\d(\.\d+)? ?(Z|UTC|[-+][\d:]+)$"


def plan_for(frame: Any, parameters: Parameters) -> Plan:
    if parameters.query:
        raise InputError("With Spark, run the query in Spark; the query option is for databases.")
    if parameters.has_labels:
        raise InputError("With Spark, join the labels in Spark; the labels option is for files.")
    if parameters.each:
        raise InputError(
            "With Spark, make a row of each item with explode(), and name the record's id with "
            "the cluster option; the each option is for files and local dataframes."
        )
    header = Header(_NAME, frame.columns)
    for name in log_names(parameters):
        root = name.partition(".")[0]
        if not header.matching({normalised(name)}) and header.matching({normalised(root)}):
            raise InputError(
                f"With Spark, a column's name cannot be a path into {root!r}. Select {name!r} as "
                "a column of its own, with col(), element_at() or get_json_object()."
            )
    classes = find_classes(header, parameters, lambda columns: first_rows(frame, columns))
    return plan_for_engine(header, parameters, classes)


def sample(frame: Any) -> dict[str, pl.Series]:
    return dict(zip(frame.columns, first_rows(frame, frame.columns), strict=True))


def run_pass(frame: Any, plan: Plan) -> tuple[Totals, Evidence]:
    with ExitStack() as cleanup:

        def keep(rows: Frame) -> Frame:
            kept = rows.to_native().persist()
            cleanup.callback(kept.unpersist)
            return nw.from_native(kept)  # type: ignore[no-any-return]

        conversion = _Conversion(frame, plan)
        decisions = keep(
            screened(conversion.decisions(), plan.layout, plan.parameters, plan.settled_until)
        )
        evidence = conversion.evidence
        if plan.layout.has(Role.ID):
            decisions, sharing_ids = _without_copies(decisions, plan, keep)
            evidence += Evidence(sharing_ids=sharing_ids)
        for position in conversion.crowded & plan.uncut_segments.keys():
            decisions = _with_coarse_numbers(decisions, segment_field(position))
        counted, from_counting = count_decisions(decisions, plan)
        totals = empty_totals(plan)
        totals.add(counted)
    return totals, evidence + from_counting


def _with_coarse_numbers(decisions: Frame, field: str) -> Frame:
    """Round a column of very many numbers as `ValueCounts` would, so that few leave Spark."""
    numbers = with_number(decisions, field)
    extract = numbers.filter(nw.col(Field.STATUS) == int(Status.USED))
    if not _has_many_values(extract.to_native(), "number"):
        return decisions
    rounded = coarse(nw.col("number")).cast(nw.String)
    return numbers.with_columns(nw.coalesce(rounded, field).alias(field)).drop("number")


def _has_many_values(rows: Any, column: str) -> bool:
    values = rows.select(column).dropna().distinct().limit(MAX_SEGMENT_VALUES + 1)
    return bool(values.count() > MAX_SEGMENT_VALUES)


def _without_copies(
    decisions: Frame, plan: Plan, keep: Callable[[Frame], Frame]
) -> tuple[Frame, int]:
    rows, key = decisions.to_native(), sql.col(Field.KEY)
    repeated = rows.filter(key.isNotNull()).groupBy(key).count().filter("count > 1").select(key)
    repeated = keep(nw.from_native(repeated)).to_native()
    if repeated.isEmpty():
        return decisions, 0
    suspects = keep(nw.from_native(rows.join(repeated, Field.KEY.value, "left_semi")))
    settled = plan.merger.settle(suspects, Chance.of([count_values(decisions)]), keep)
    settled = keep(screened(settled, plan.layout, plan.parameters, plan.settled_until))
    others = rows.join(repeated, Field.KEY.value, "left_anti")
    return keep(nw.from_native(others.unionByName(settled.to_native()))), count_sharing_ids(settled)


class _Conversion:
    """Builds the query that does in Spark what `decisions.conversion` does for a batch."""

    def __init__(self, frame: Any, plan: Plan) -> None:
        self._plan, self._layout, self._reading = plan, plan.layout, plan.reading
        self._rest = [f"rest_{at}" for at in range(len(plan.tables[0].rest))]
        selection = plan.layout.selection | dict(zip(self._rest, plan.tables[0].rest, strict=True))
        for at, cluster in enumerate(plan.clusters):
            selection |= {cluster_cell(at, part): name for part, name in enumerate(cluster.columns)}
        self._searched = {
            searched_field(at): one.column for at, one in enumerate(plan.searched) if one.column
        }
        selection |= self._searched
        self._source = frame.select(
            *(column_of(frame, column).alias(cell) for cell, column in selection.items())
        )
        self._types = dict(self._source.dtypes)
        self._rows = self._source  # It gains the columns that look-ups join to it.
        self.evidence = Evidence()
        # The segment columns that may get ranges, and have too many values to be looked up.
        self.crowded = {
            at
            for at in possible_quantities(plan.layout, plan.parameters)
            if _has_many_values(self._source, segment_cell(at))
        }

    def decisions(self) -> Frame:
        fields = self._probabilities() if self._layout.classes else self._stated()
        fields |= self._numbers() | self._names(fields.get(Field.PREDICTED))
        fields |= self._times() | self._truth(fields.get(Field.PREDICTED)) | self._clusters()
        fields |= {field: self._searched_cell(field) for field in self._searched}
        fields[Field.PLACE] = sql.monotonically_increasing_id() % 2**40
        rows = self._rows.select(
            *(value.alias(str(name)) for name, value in fields.items()), *self._rest
        )
        rows = completed(nw.from_native(rows)).to_native()
        if self._layout.has(Role.ID):
            key = sql.xxhash64(*(_text(part) for part in self._plan.identity.key))
            rest = sql.xxhash64(*(_text(name) for name in (Field.TIME, *self._rest)))
            rows = rows.withColumn(Field.KEY.value, sql.when(sql.col(Field.ID).isNotNull(), key))
            rows = rows.withColumn(Field.OWN_REST.value, rest)
        if self._plan.searched:
            content = (Field.KEY, Field.STATED, Field.TIME, Field.PREDICTED, *self._searched)
            rows = rows.withColumn(Field.DRAW.value, sql.xxhash64(*map(_text, content)))
        return nw.from_native(rows.drop(*self._rest))  # type: ignore[no-any-return]

    def _probabilities(self) -> dict[str, Any]:
        def key_of(cell: str) -> Any:
            return self._converted(cell, lambda names: comparable(as_class(names)))

        classes, named, own = self._layout.classes, None, None
        assert classes is not None
        if Role.PREDICTED in self._layout.roles:
            named = key_of(cell_of(Role.PREDICTED))
        if classes.own_prediction:
            own = key_of(OWN_PREDICTION_CELL)
        self._rows, fields, spellings = decide(self._rows, classes, self._reading, named, own)
        self.evidence += Evidence(cells=CellEvidence(classes=spellings))
        if named is not None:
            fields[Field.PREDICTED] = self._converted(cell_of(Role.PREDICTED), as_class)
        else:  # Look-ups by the predicted class start from the source.
            self._source = self._rows
        return fields

    def _stated(self) -> dict[str, Any]:
        cell = cell_of(self._layout.stated_role)
        stated, fault = self._shares(cell)
        fields: dict[str, Any] = {
            Field.STATED: stated,
            Field.READ_FAULT: fault,
            Field.WRITTEN_STATED: sql.col(cell),
        }
        if self._layout.has(Role.PREDICTED):
            fields[Field.PREDICTED] = self._converted(cell_of(Role.PREDICTED), self._as_class())
        return fields

    def _as_class(self) -> Callable[[pl.Series], pl.Series]:
        types = dict(self._source.dtypes)
        own = [types.get(cell_of(role), "") for role in (Role.PREDICTED, Role.ACTUAL)]
        has_numbers = any(name.startswith(("decimal", "double", "float")) for name in own)
        return as_number_class if has_numbers and not self._layout.classes else as_class

    def _numbers(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if self._layout.has(Role.ROUTE_ON):
            fields[Field.ROUTE], _ = self._shares(cell_of(Role.ROUTE_ON))
            fields[Field.WRITTEN_ROUTE] = sql.col(cell_of(Role.ROUTE_ON))
        for role, (amount, written) in AMOUNTS.items():
            if self._layout.has(role):
                fields[amount] = self._amount(cell_of(role))
                fields[written] = sql.col(cell_of(role))
        return fields

    def _shares(self, cell: str) -> tuple[Any, Any]:
        def convert(odd: pl.DataFrame) -> list[pl.Series]:
            shares = as_shares(odd.to_series(), scale)
            refuse_objects_for_events(shares, self._layout)
            values, has_bad_sum = shares
            faults = [
                Fault.BAD_SUM if bad else None
                for bad in ([None] * len(odd) if has_bad_sum is None else has_bad_sum)
            ]
            return [values, pl.Series(faults, dtype=pl.Int8)]

        scale, number = self._reading.scale, _number(cell)
        value = sql.exp(number) if scale == "log" else number / scale
        if self._types[cell] != "string":
            return value, sql.lit(None).cast("tinyint")
        odd_value, fault = self._look_up([sql.when(number.isNull(), sql.col(cell))], convert)
        return sql.coalesce(value, odd_value), fault

    def _amount(self, cell: str) -> Any:
        if self._types[cell] != "string":
            return _number(cell)
        odd = sql.when(_number(cell).isNull(), sql.col(cell))
        (value,) = self._look_up(
            [odd], lambda odd: [as_amount(odd.to_series(), decimal_comma=False)]
        )
        return sql.coalesce(_number(cell), value)

    def _names(self, predicted: Any) -> dict[str, Any]:
        layout, fields = self._layout, dict[str, Any]()
        if layout.has(Role.ID):
            fields[Field.ID] = self._id()
        for detail, name in NAMING_FIELDS.items():
            if layout.has(detail):
                fields[name] = self._converted(cell_of(detail), as_key)
        for at in range(len(layout.segments)):
            if at == layout.class_segment:
                fields[segment_field(at)] = predicted
            elif at in self.crowded:
                fields[segment_field(at)] = _text(segment_cell(at))
            else:
                fields[segment_field(at)] = self._converted(segment_cell(at), as_key)
        wanted = sql.lit(True)
        for at, column in enumerate(layout.filters):
            wanted &= self._filter_key(at, column).isin(list(self._reading.accepted[column]))
        return fields | {Field.WANTED: wanted}

    def _id(self) -> Any:
        parts = []
        for cell in map(id_cell, range(len(self._layout.id_columns))):
            is_binary = self._types[cell] == "binary"
            parts.append(sql.lower(sql.hex(cell)) if is_binary else sql.trim(_text(cell)))
        is_missing = sql.lit(True)
        for part in parts:
            is_missing &= part.isNull() | sql.lower(part).isin(NO_ID)
        return sql.when(~is_missing, sql.concat_ws(ID_SEPARATOR, *parts))

    def _clusters(self) -> dict[str, Any]:
        """As `decisions.clusters` numbers them, although with another hash."""
        fields = {}
        for at, cluster in enumerate(self._plan.clusters):
            cells = [cluster_cell(at, part) for part in range(len(cluster.columns))]
            texts = [sql.regexp_replace(sql.trim(_text(cell)), r"\.0$", "") for cell in cells]
            is_absent = sql.lit(True)
            for text in texts:
                is_absent &= text.isin(BLANKS)
            number = sql.pmod(sql.xxhash64(*texts), sql.lit(HASH_RANGE)) + 2 * SMALL_NUMBERS
            if len(texts) == 1:
                value = texts[0].try_cast("long")
                is_small = value.between(1 - SMALL_NUMBERS, SMALL_NUMBERS - 1)
                number = sql.when(is_small, value + SMALL_NUMBERS).otherwise(number)
            if not cluster.is_named and self._has_fractions(cells[0]):
                is_absent = sql.lit(True)
            fields[cluster_field(at)] = sql.when(~is_absent, number)
        return fields

    def _searched_cell(self, cell: str) -> Any:
        """Spark spells fractions in its own way, so they become text only once collected."""
        if self._types[cell] in ("double", "float"):
            return sql.col(cell)
        return sql.substring(sql.col(cell).cast("string"), 1, LONGEST_VALUE + 1)

    def _has_fractions(self, cell: str) -> bool:
        some = self._source.select(cell).dropna().limit(LOOKED_AT)
        return not some.filter(_text(cell).rlike(FRACTION)).isEmpty()

    def _filter_key(self, position: int, name: str) -> Any:
        def convert(cells: pl.Series) -> pl.Series:
            some = as_key(cells).sort().head(FILTER_VALUES_SHOWN)
            self.evidence += Evidence(filter_values=Counter((name, value) for value in some))
            return as_key(cells)

        return self._converted(filter_cell(position), convert)

    def _times(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        dates = label_dates = DateEvidence()
        if self._layout.has(Role.TIME):
            time, dates = self._clock_time(cell_of(Role.TIME), self._reading.clock)
            fields[Field.TIME] = time
            fields[Field.DAY] = _day(time)
            fields[Field.WRITTEN_TIME] = sql.col(cell_of(Role.TIME)).cast("string")
        if self._layout.has(Detail.LABEL_TIME):
            time, label_dates = self._clock_time(
                cell_of(Detail.LABEL_TIME), self._reading.label_clock
            )
            fields[Field.LABEL_TIME] = time
            if self._plan.parameters.settled_after:
                last = self._rows.select(sql.max(time).alias("last")).dropna().collect()
                self.evidence += Evidence(
                    cells=CellEvidence(last_label_times=tuple(row[0] for row in last))
                )
        self.evidence += Evidence(cells=CellEvidence(dates, label_dates))
        return fields

    def _clock_time(self, cell: str, clock: Clock) -> tuple[Any, DateEvidence]:
        """As for files: an instant moves into the zone, and a time without one is there already."""
        column, dtype = sql.col(cell), self._types[cell]
        if dtype in ("date", "timestamp_ntz"):
            return _microseconds(column), DateEvidence()
        if dtype == "timestamp":
            return self._on_clock(sql.unix_micros(column), clock.timezone), DateEvidence()

        quick = sql.lit(None).cast("long")
        if dtype == "string" and not clock.pattern:
            has_zone = column.rlike(_WITH_ZONE)
            instant = sql.when(has_zone, sql.unix_micros(column.try_cast("timestamp")))
            local = sql.when(has_zone, self._on_clock(instant, clock.timezone)).otherwise(
                _microseconds(column)
            )
            quick = sql.when(column.rlike(_ISO_DATE), local)
        seen = []

        def convert(odd: pl.DataFrame) -> list[pl.Series]:
            times = clock.read(odd.to_series())
            seen.append(times.evidence)
            return [times.values]

        (odd,) = self._look_up([sql.when(quick.isNull(), column)], convert)
        return sql.coalesce(quick, odd), seen[0]

    def _on_clock(self, instant: Any, timezone: str) -> Any:
        instant = sql.when(instant.between(EARLIEST, LATEST), instant)
        if timezone == "UTC":
            return instant
        days = self._source.select(_day(instant).alias("day")).dropna().distinct().collect()
        ahead = sql.lit(0)
        for offset in offsets(timezone, [day for (day,) in days]):
            ahead = sql.when(instant >= offset.start, offset.ahead).otherwise(ahead)
        return instant + ahead

    def _truth(self, predicted: Any) -> dict[str, Any]:
        def by_classes(pairs: pl.DataFrame) -> list[pl.Series]:
            predicted, actual = map(self._as_class(), (pairs.to_series(0), pairs.to_series(1)))
            judged = judge_classes(predicted, actual, self._reading.classes.pending)
            return [judged.outcome, judged.fault, actual]

        def by_words(values: pl.DataFrame) -> list[pl.Series]:
            words: Words = Counter()
            for word, count in zip(as_words(values.to_series()), values["count"], strict=True):
                words[word] += count
            self.evidence += Evidence(cells=CellEvidence(outcome_words=words))
            judged = judge_words(values.to_series(), self._reading.vocabulary)
            return [judged.outcome, judged.fault]

        role = self._layout.truth_role
        if role is None:
            return {}
        truth = sql.col(cell_of(role))
        if role is Role.ACTUAL:
            is_written = Role.PREDICTED in self._layout.roles
            said = sql.col(cell_of(Role.PREDICTED)) if is_written else predicted
            found = self._look_up([said, truth], by_classes)
        else:
            found = self._look_up([truth], by_words)
        names = (Field.OUTCOME, Field.OUTCOME_FAULT, Field.ACTUAL)
        return {Field.WRITTEN_TRUTH: truth, **dict(zip(names, found, strict=False))}

    def _converted(self, cell: str, convert: Callable[[pl.Series], pl.Series]) -> Any:
        return self._look_up([sql.col(cell)], lambda values: [convert(values.to_series())])[0]

    def _look_up(
        self, values: list[Any], convert: Callable[[pl.DataFrame], list[pl.Series]]
    ) -> list[Any]:
        """What `convert` makes of the different `values`, which it gets with their `count`."""
        start = len(self._rows.columns)
        keys = [f"key_{start}_{at}" for at in range(len(values))]
        named = [value.alias(key) for value, key in zip(values, keys, strict=True)]
        counts = self._source.select(*named).groupBy(*keys).count()
        distinct = pl.DataFrame(counts.limit(_MAX_DISTINCT + 1).toArrow())
        if len(distinct) > _MAX_DISTINCT:
            raise InputError(
                f"A column of {_NAME} has over {_MAX_DISTINCT:,} values that must be read as "
                "text. Give numbers and times their own types in Spark, and use coarser classes "
                "and segments."
            )
        results = {f"found_{start}_{at}": one for at, one in enumerate(convert(distinct))}
        table = (
            distinct.select(keys)
            .with_columns(**results)
            .to_arrow(compat_level=pl.CompatLevel.oldest())
        )
        found = sql.broadcast(self._source.sparkSession.createDataFrame(table))
        same = [value.eqNullSafe(found[key]) for value, key in zip(values, keys, strict=True)]
        self._rows = self._rows.join(found, same, "left").drop(*keys)
        return [sql.col(name) for name in results]


def _text(name: str) -> Any:
    return sql.coalesce(sql.col(str(name)).cast("string"), sql.lit(""))


def _number(cell: str) -> Any:
    return sql.nanvl(sql.col(cell).try_cast("double"), sql.lit(None).cast("double"))


def _microseconds(time: Any) -> Any:
    """Since 1970, of a time without a zone."""
    epoch = sql.lit("1970-01-01").cast("timestamp_ntz")
    since = sql.timestamp_diff("MICROSECOND", epoch, time.try_cast("timestamp_ntz"))
    return sql.when(since.between(EARLIEST, LATEST), since)


def _day(microseconds: Any) -> Any:
    whole_days = microseconds - sql.pmod(microseconds, sql.lit(MICROSECONDS_PER_DAY))
    return sql.round(whole_days / MICROSECONDS_PER_DAY).cast("int")
