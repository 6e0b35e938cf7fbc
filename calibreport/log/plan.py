"""The plan of a reading: all that a pass needs to know, fixed before it starts."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from datetime import date
from itertools import takewhile

import polars as pl

from calibreport.dates import day_number
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.checks.probabilities import better_affixes
from calibreport.log.columns.agreement import refuse_renamed_columns, require_truth
from calibreport.log.columns.classes import ClassColumns
from calibreport.log.columns.clusters import (
    ClusterColumn,
    cluster_columns,
    record_clusters,
    with_id,
)
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.columns.names import ITEM_KEY, normalised
from calibreport.log.columns.quantities import Naming, possible_quantities
from calibreport.log.columns.roles import MOST_PROBABLE_CLASS, find_layout
from calibreport.log.columns.searched import SearchedColumn, past_the_limit, searched_columns
from calibreport.log.counting.group_thresholds import as_counted
from calibreport.log.counting.ranges import Cuts
from calibreport.log.decisions.conversion import Reading, time_part
from calibreport.log.decisions.labels.columns import LogSide
from calibreport.log.decisions.labels.files import Labels, read_labels
from calibreport.log.decisions.outcomes import PENDING_CLASSES, ClassRules
from calibreport.log.decisions.probabilities.finding import find_classes
from calibreport.log.decisions.repeats.hashes import Hashes, repeated_hashes
from calibreport.log.decisions.repeats.identity import Identity, partition_of
from calibreport.log.decisions.repeats.merging import Merger
from calibreport.log.decisions.schema import MICROSECONDS_PER_DAY
from calibreport.log.decisions.times import Clock
from calibreport.log.decisions.values import spellings_of
from calibreport.log.decisions.vocabulary import first_guess, vocabulary_of
from calibreport.log.evidence import Evidence
from calibreport.log.opening import LogTable, Opened
from calibreport.log.responses.finding import refuse_flattened_responses
from calibreport.log.responses.protocol import ResponseFormat
from calibreport.options.parameters import Parameters, Repeats
from calibreport.origin import Role
from calibreport.tally import Counting

# Each column that may tell look-alikes apart must be read in the second pass.
_MOST_REST_COLUMNS = 200


@frozen
class TablePlan:
    header: Header
    layout: Layout
    partition: str | None
    rest: Sequence[str]  # Its columns that might tell look-alikes apart.


@frozen
class Plan:
    parameters: Parameters
    opened: Opened
    tables: Sequence[TablePlan]  # One for each of `opened.logs`, or for a Spark dataframe.
    layout: Layout  # That of the whole log: it has every role that any table has.
    identity: Identity
    reading: Reading
    format: ResponseFormat | None
    clusters: Sequence[ClusterColumn]
    searched: Sequence[SearchedColumn]
    unsearched: Sequence[str]  # The columns of a very wide log that neither of those has.
    labels: Labels | None = None
    # With --settled-after, the last day that is old enough. It may take a pass to find it.
    settled_until: int | None = None
    # The hashes of the rows that may be repeats. None until a pass has looked for them.
    repeated: Hashes | None = None
    # By position, where to cut each segment column of quantities. A pass must find them first.
    cuts: Mapping[int, Cuts] = field(default_factory=dict)
    carried: Sequence[str] = ()  # Columns whose cells stay with each decision. No audit has any.

    @property
    def uncut_segments(self) -> dict[int, Naming]:
        """Those that this pass may show to need cuts."""
        return {} if self.cuts else possible_quantities(self.layout, self.parameters)

    @property
    def log_name(self) -> str:
        """For messages."""
        others = len(self.tables) - 1
        return self.tables[0].header.file + (f" and {others} more" if others else "")

    @property
    def counting(self) -> Counting:
        given = self.parameters
        return Counting(
            mode=self.layout.mode,
            bins=given.bins,
            threshold=given.applied_threshold,
            pass_below=given.pass_below,
            flag_above=given.flag_above,
            options=given.reading_options(),
            threshold_for=as_counted(given.threshold_for, self.layout),
        )

    @property
    def common_rest(self) -> frozenset[str]:
        """The normalised names that are in every table's `rest`."""
        return frozenset.intersection(
            *(frozenset(map(normalised, table.rest)) for table in self.tables)
        )

    @property
    def merger(self) -> Merger:
        return Merger(
            self.identity, self.layout, self.parameters.repeats, self.log_name, self.tables[0].rest
        )

    @property
    def has_questions(self) -> bool:
        return self.format is not None and self.format.has_questions

    @property
    def compares_classes(self) -> bool:
        return self.layout.has(Role.ACTUAL) or bool(self.labels and self.labels.has_classes)


def plan_for_tables(opened: Opened, parameters: Parameters) -> Plan:
    headers = [log.table.header for log in opened.logs]
    layouts: list[Layout] = []
    for at, (log, header) in enumerate(zip(opened.logs, headers, strict=True)):
        is_like_the_last = at > 0 and header.columns == headers[at - 1].columns
        if is_like_the_last:
            layouts.append(layouts[-1])
            continue
        if not log.responses and not parameters.names_stated:
            refuse_flattened_responses(header)
        if log.responses:
            layouts.append(log.responses.layout(header, parameters))
        else:
            classes = _classes_of(opened.logs[at:], parameters)
            layouts.append(find_layout(header, parameters, {}, classes))
    formats = [log.responses and log.responses.format for log in opened.logs]
    for header, layout, format in zip(headers, layouts, formats, strict=True):
        has_same_form = bool(layout.classes) == bool(layouts[0].classes)
        if layout.mode is not layouts[0].mode or not has_same_form or format is not formats[0]:
            raise InputError(
                f"{headers[0].file} and {header.file} are different kinds of log. Audit them one "
                "at a time."
            )

    layouts = _with_class_segment(layouts)
    partitions = [partition_of(log.keys) for log in opened.logs]
    has_partitions = len(set(partitions)) > 1 and parameters.repeats is not Repeats.MERGE
    identity = Identity.of(layouts, has_partitions=has_partitions)
    regular = [
        header.only(log.table.regular_columns)
        for log, header in zip(opened.logs, headers, strict=True)
    ]
    if not parameters.labels_only:
        refuse_renamed_columns(regular, layouts)
    tables = [
        TablePlan(
            header, layout, partition, identity.rest(own.columns, layout)[:_MOST_REST_COLUMNS]
        )
        for header, own, layout, partition in zip(
            headers, regular, layouts, partitions, strict=True
        )
    ]
    columns = [column for header in regular for column in (*header.columns, *header.outer_columns)]
    plan = _with_labels(
        _first_plan(parameters, opened, tables, identity, formats[0] or None, columns)
    )
    _check_positive_is_used(plan)
    return plan


def plan_for_engine(header: Header, parameters: Parameters, classes: ClassColumns | None) -> Plan:
    """The plan for a dataframe that another engine holds, and of which only the header is here."""
    (layout,) = _with_class_segment([find_layout(header, parameters, {}, classes)])
    identity = Identity.of([layout], has_partitions=False)
    table = TablePlan(header, layout, None, identity.rest(header.columns, layout))
    plan = _first_plan(
        parameters, Opened([], [], False, {}, []), [table], identity, None, header.columns
    )
    plan = replace(plan, clusters=with_id(plan.clusters, layout))  # Its ids may repeat.
    _check_positive_is_used(plan)
    return plan


def revised(plan: Plan, evidence: Evidence) -> Plan | None:
    """The plan for one more pass, if the evidence shows that the last one misread the log.

    That is so when the dates or the outcomes mean something other than was supposed, or when rows
    repeat. Otherwise one pass is enough.
    """
    reading = _revised_reading(plan, evidence)
    if reading != plan.reading:
        better = replace(plan, reading=reading)
        has_time_in_id = time_part(plan.layout) is not None
        if has_time_in_id or plan.labels:
            # The hashes depend on the reading, so they must be gathered again.
            return _with_labels(better) if has_time_in_id else better
        return _with_repeats(better, evidence) or better
    settled = _with_settled_day(plan, evidence)
    return _with_repeats(settled or plan, evidence) or settled


def _classes_of(logs: Sequence[LogTable], parameters: Parameters) -> ClassColumns | None:
    """The class probabilities of the first table. If it has no rows, one that is like it serves."""
    table = logs[0].table

    def first_rows(columns: Sequence[str]) -> list[pl.Series]:
        for log in takewhile(lambda log: log.table.columns == table.columns, logs):
            cells = log.table.first_rows(columns)
            if len(cells[0]):
                break
        return cells

    header = table.header.only([*dict.fromkeys([*table.columns, *table.nested_columns])])
    return find_classes(header, parameters, first_rows)


def _first_plan(
    parameters: Parameters,
    opened: Opened,
    tables: list[TablePlan],
    identity: Identity,
    format: ResponseFormat | None,
    regular_columns: Sequence[str],
) -> Plan:
    layouts = [table.layout for table in tables]
    if not (parameters.has_labels or parameters.labels_only or format):
        require_truth(tables[0].header, layouts)
    if format and parameters.outcome:
        raise InputError(
            f"With {format.title} responses, --outcome could mean two things. If "
            f"{parameters.outcome!r} holds the true answer, give it to --actual. If it says "
            "whether the answer was right, give it to --correct."
        )
    layout = _whole_layout(layouts)
    if parameters.repeats is Repeats.MERGE and not layout.has(Role.ID):
        raise tables[0].header.lacks("id to merge the rows by", "Name it with --id.")

    clock = Clock.of(parameters.timezone, parameters.date_format)
    accepted: dict[str, list[str]] = {}
    for name, value in parameters.where:
        accepted.setdefault(name, []).extend(spellings_of(value))
    class_columns = [
        (log.table, own.roles.get(role))
        for log, own in zip(opened.logs, layouts, strict=False)  # Spark's log is not among them.
        for role in (Role.PREDICTED, Role.ACTUAL)
    ]
    reading = Reading(
        scale=parameters.scale,
        clock=clock,
        label_clock=clock.for_labels(),
        vocabulary=first_guess(parameters.positive),
        classes=ClassRules(
            level_names={name: names.split(",") for name, names in parameters.levels}
        ).for_columns(class_columns, layout),
        accepted=accepted,
        has_answers=format is not None,
    )
    headers = [table.header for table in tables]
    unsearched = past_the_limit(regular_columns, layout, parameters)
    left_out = set(unsearched)
    regular_columns = [name for name in regular_columns if name not in left_out]
    clusters = cluster_columns(
        headers, regular_columns, layout, parameters, has_answers=format is not None
    )
    if opened.logs and (items := opened.logs[0].items) and not parameters.cluster:
        clusters += record_clusters(items.survey.outer_levels.values())
    searched = searched_columns(regular_columns, layout, parameters)
    plan = Plan(
        parameters,
        opened,
        tables,
        layout,
        identity,
        reading,
        format,
        clusters,
        searched,
        unsearched,
    )
    if parameters.as_of and parameters.settled_after:
        as_of = day_number(date.fromisoformat(parameters.as_of))
        return replace(plan, settled_until=as_of - parameters.settled_after)
    return plan


def _with_class_segment(layouts: list[Layout]) -> list[Layout]:
    """Teams often check one predicted class more than another, so it is always a segment."""
    name = layouts[0].roles.get(Role.PREDICTED)
    if name is None and layouts[0].classes:
        name = (
            MOST_PROBABLE_CLASS if Role.PREDICTED in layouts[0].segments else Role.PREDICTED.value
        )
    is_asked_for = name in layouts[0].segments or name in layouts[0].segments.values()
    if name is None or is_asked_for or not all(layout.has(Role.PREDICTED) for layout in layouts):
        return layouts
    return [
        replace(
            layout,
            segments={**layout.segments, name: layout.roles.get(Role.PREDICTED, name)},
            class_segment=len(layout.segments),
        )
        for layout in layouts
    ]


def _whole_layout(layouts: Sequence[Layout]) -> Layout:
    fullest = max(layouts, key=lambda layout: len(layout.roles))
    roles, details = dict(fullest.roles), dict(fullest.details)
    for layout in layouts:
        roles |= {role: column for role, column in layout.roles.items() if role not in roles}
        details |= {part: column for part, column in layout.details.items() if part not in details}
    id_columns = next(
        (layout.id_columns for layout in (fullest, *layouts) if layout.id_columns), ()
    )
    return replace(fullest, roles=roles, details=details, id_columns=id_columns)


def _with_labels(plan: Plan) -> Plan:
    if not plan.opened.labels:
        return plan
    header = plan.tables[0].header
    if not plan.layout.has(Role.ID):
        raise header.lacks("id to join the labels by", "Name it with --id.")
    questions = [
        name for log in plan.opened.logs if log.responses for name in log.responses.questions
    ]
    items = plan.opened.logs[0].items
    if items and plan.layout.details.get(Detail.QUESTION) == ITEM_KEY:
        log = LogSide(header, plan.layout, list(items.survey.entry_names))
    elif plan.has_questions:
        log = LogSide(header, plan.layout, list(dict.fromkeys(questions)))
    else:
        log = LogSide(header, plan.layout, [], field=next(iter(questions), None))
    labels = read_labels(plan.opened.labels, log, plan.reading, plan.parameters)
    return replace(plan, labels=labels, reading=replace(plan.reading, classes=labels.class_rules))


def _check_positive_is_used(plan: Plan) -> None:
    has_verdicts = plan.layout.has(Role.CORRECT) or plan.layout.has(Role.OUTCOME)
    has_verdicts = has_verdicts or bool(plan.labels and plan.labels.has_verdicts)
    if plan.parameters.positive is not None and plan.compares_classes and not has_verdicts:
        raise InputError(
            "--positive says which outcome means yes, but this log compares predicted and true "
            "classes. Leave it out, or audit an event with --probability and --outcome."
        )


def _revised_reading(plan: Plan, evidence: Evidence) -> Reading:
    reading, seen = plan.reading, evidence.cells
    vocabulary = vocabulary_of(seen.outcome_words, plan.parameters, plan.log_name)
    if vocabulary.agrees_with(reading.vocabulary, seen.outcome_words):
        vocabulary = reading.vocabulary
    # A word for a missing value is a class if the system can also answer it.
    pending = reading.classes.pending - evidence.classes.pending_words_predicted(PENDING_CLASSES)
    if seen.classes.names:
        stated = seen.classes.by_key().keys() - {""}
        pending -= {name for name in evidence.classes.true_names() if name.lower() in stated}
    # Each batch has read its dates in the order that they prove. Those that prove none need the
    # whole log's order, and so do the labels' dates that are part of an id.
    clock, label_clock = reading.clock, reading.label_clock
    if seen.dates.was_guessed or time_part(plan.layout) is not None:
        clock = clock.having_seen(seen.dates)
    if seen.label_dates.was_guessed:
        label_clock = label_clock.having_seen(seen.label_dates)
    return replace(
        reading,
        clock=clock,
        label_clock=label_clock,
        vocabulary=vocabulary,
        classes=replace(reading.classes, pending=pending),
        class_affixes=reading.class_affixes
        or better_affixes(plan.layout, evidence.classes, evidence.account),
    )


def _with_settled_day(plan: Plan, evidence: Evidence) -> Plan | None:
    """Without --as-of, the labels are taken to be complete on the latest date in the inputs."""
    if not plan.parameters.settled_after or plan.settled_until is not None:
        return None
    span = evidence.account.span("first_day", "last_day")
    days = [int(span[1])] if span else []
    label_times = [
        *evidence.cells.last_label_times,
        *(plan.labels.last_times if plan.labels else ()),
    ]
    days += [time // MICROSECONDS_PER_DAY for time in label_times]
    return replace(plan, settled_until=max(days) - plan.parameters.settled_after) if days else None


def _with_repeats(plan: Plan, evidence: Evidence) -> Plan | None:
    if plan.repeated is not None:
        return None
    repeated = repeated_hashes(evidence.hashes)
    if not len(repeated):
        return None
    return replace(plan, repeated=repeated, clusters=with_id(plan.clusters, plan.layout))
