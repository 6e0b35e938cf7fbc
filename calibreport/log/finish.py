"""Turns the last pass's totals and evidence into the Tally, unless they raise a question."""

from collections import Counter
from dataclasses import replace
from typing import TypeVar

from calibreport.dates import day_of
from calibreport.errors import InputError, shortened
from calibreport.log.checks.classes import check_classes, check_levels
from calibreport.log.checks.labels import LabelAccount, check_labels
from calibreport.log.checks.probabilities import (
    check_own_prediction,
    check_true_classes,
    class_without_probability,
)
from calibreport.log.checks.rows import (
    check_outcomes,
    check_rows,
    check_times,
    check_yes_or_no_labels,
)
from calibreport.log.checks.stated import check_not_an_event, check_not_verdicts, check_scale
from calibreport.log.columns.layout import Detail
from calibreport.log.counting.account import Account
from calibreport.log.counting.aggregation import PLACEABLE_FAULTS
from calibreport.log.counting.group_thresholds import absent_groups
from calibreport.log.counting.totals import Totals
from calibreport.log.decisions.probabilities.choice import class_keys
from calibreport.log.decisions.repeats.overlap import overlapping_tables
from calibreport.log.decisions.schema import LINES_PER_TABLE, Status
from calibreport.log.decisions.screening import GARBLED
from calibreport.log.decisions.times import date_question
from calibreport.log.evidence import PLACES_SHOWN, AnswerShape, Evidence
from calibreport.log.plan import Plan
from calibreport.log.responses.protocol import Form, ResponseFormat, is_alias
from calibreport.origin import Fault, LeftOut, Mode, Origin, Question, Role, Rows, Service
from calibreport.tally import (
    BY_DAY,
    BY_STATED,
    NO_CLUSTER,
    Sample,
    SampledColumn,
    Segmentation,
    Tally,
    Unplaced,
)

Named = TypeVar("Named", Segmentation, SampledColumn)


def finish(plan: Plan, totals: Totals, evidence: Evidence) -> Tally:
    parameters, layout, account = plan.parameters, plan.layout, evidence.account
    if not account.total() + account.total("copies"):
        raise InputError(f"{plan.log_name} has no decisions in it. Check the export.")

    # A question on how to read the log comes before a complaint about its rows, which may be
    # no more than the symptom.
    dates_ambiguous = _check_dates(plan, evidence)
    labels = None
    if plan.labels:
        must_match = not plan.opened.has_recorded_labels
        labels = check_labels(plan.labels, evidence.join, layout, parameters, must_match=must_match)
    check_levels(evidence.cells.level_labels, plan.reading.classes.level_names)
    spellings = evidence.cells.classes.by_key() if layout.classes else {}
    if layout.classes:
        check_true_classes(layout.classes, spellings, evidence.classes, plan.log_name)
        check_classes(evidence.classes)
        if not parameters.probabilities:
            check_own_prediction(totals.by_class.overruled(), layout.classes, plan.log_name)
        # The probabilities show which classes there are, even those that are never the likeliest.
        unpredicted_class = class_without_probability(spellings, evidence.classes)
    else:
        unpredicted_class = check_classes(evidence.classes)
        check_scale(account, layout, parameters.scale)
    if layout.mode is not Mode.CONFIDENCE and not parameters.probability:
        check_not_verdicts(evidence.cells.outcome_words, layout)
    if plan.format and plan.compares_classes:
        check_yes_or_no_labels(account, plan.log_name)
    by_file = _outcomes_by_file(plan, evidence)
    check_outcomes(account, by_file, plan.log_name, parameters.positive)
    places = _places(evidence)
    named = {
        fault: [(plan.tables[at].header.file, line) for at, line in own]
        for fault, own in places.items()
    }
    check_rows(account, named, evidence.filter_values, layout, parameters, plan.log_name)
    check_times(account, layout, parameters, plan.log_name)
    if layout.mode is Mode.CONFIDENCE and not plan.format and not layout.classes:
        check_not_an_event(evidence.classes, layout)
    _check_overlap(plan, evidence)

    tables = totals.tables()
    if not tables[BY_STATED].weight.sum():
        raise InputError(f"Every decision in {plan.log_name} has a weight of 0. Check --weight.")
    if dates_ambiguous:
        tables[BY_DAY] = tables[BY_DAY][:0]
    rows = _rows(account)
    clusters = totals.by_cluster.clusters()
    for named_cluster in (one for one in clusters if one.is_named):
        if (named_cluster.cluster == NO_CLUSTER).all():
            raise InputError(
                f"--cluster {named_cluster.column} is blank for every decision in "
                f"{plan.log_name}. Name another column, or leave the option out."
            )
    segmentations = totals.segmentations(rows.in_extract)
    classes = totals.by_class.tables(spellings, segmentations)
    segmentations = [_respelt(one, spellings) for one in segmentations]
    until = plan.settled_until
    origin = Origin(
        mode=plan.format.name if plan.format else layout.mode.value,
        columns={role: shortened(column) for role, column in layout.roles.items()},
        inputs=[source.fingerprint(role) for source, role in plan.opened.sources.items()],
        left_out=_left_out(account, places, plan),
        labels=labels.join if labels else None,
        questions=_questions(evidence.answers),
        sharing_ids=evidence.sharing_ids,
        unpredicted_class=unpredicted_class,
        undated=round(account.of(Status.USED).total("undated")) if layout.has(Role.TIME) else 0,
        dates_ambiguous=dates_ambiguous,
        files_left_out=list(plan.opened.left_out),
        unsearched_columns=[shortened(name) for name in plan.unsearched],
        settled_until=None if until is None else day_of(until).isoformat(),
        near_misses=labels.near_misses if labels else None,
        normalised=totals.by_class.normalised(),
        overruled=totals.by_class.overruled(),
    )
    service = _service(plan.format, evidence.answers, segmentations, plan) if plan.format else None
    return Tally(
        plan.counting,
        tables,
        segmentations,
        clusters,
        _unplaced(account, labels),
        rows,
        origin,
        evidence.delays,
        service,
        classes,
        _respelt_sample(
            totals.sampled.sample(rows, file_has_commas=totals.has_decimal_commas), spellings
        ),
        absent_groups=absent_groups(plan.counting.threshold_for, segmentations, layout),
    )


def _respelt(segmentation: Named, spellings: dict[str, str]) -> Named:
    """Predicted classes are counted in lower case, and shown as their probabilities spell them."""
    if not (segmentation.is_of_classes and spellings):
        return segmentation
    pairs = zip(class_keys(segmentation.values), segmentation.values, strict=True)
    values = [spellings.get(key, value) for key, value in pairs]
    return replace(segmentation, values=values) if len(set(values)) == len(values) else segmentation


def _respelt_sample(sample: Sample | None, spellings: dict[str, str]) -> Sample | None:
    if sample is None:
        return None
    return replace(sample, columns=[_respelt(column, spellings) for column in sample.columns])


def _check_dates(plan: Plan, evidence: Evidence) -> bool:
    """Ask for the order of dates where it would move a figure. Returns whether it stays open."""
    date = plan.reading.clock.ambiguous_date(evidence.cells.dates)
    given = plan.parameters
    if date and (given.first_day or given.last_day or given.settled_after):
        raise date_question(plan.log_name, date)
    label_date = plan.reading.label_clock.ambiguous_date(evidence.cells.label_dates)
    if label_date and (plan.labels or evidence.account.total("copies")):
        raise date_question(plan.log_name, label_date)
    return date is not None


def _check_overlap(plan: Plan, evidence: Evidence) -> None:
    if not evidence.fingerprints:
        return
    # Two documents of one sender have many items in common, and yet neither holds the other.
    are_documents = all(log.items and log.items.is_one_record for log in plan.opened.logs)
    pair = _identical_files(plan)
    if pair is None and not are_documents:
        pair = overlapping_tables(evidence.fingerprints)
    if pair:
        first, second = (plan.tables[at].header.file for at in pair)
        raise InputError(
            f"{first} and {second} have rows in common, but no ids that show them to be copies. "
            "If they overlap, leave one out, or name the columns that identify a decision with "
            "--id and spell them alike in both. If the ids are the same but the partitions "
            "differ, give --repeats merge. If all the rows are different decisions, give "
            "--repeats keep."
        )


def _identical_files(plan: Plan) -> tuple[int, int] | None:
    seen: dict[object, int] = {}
    for at, (log, planned) in enumerate(zip(plan.opened.logs, plan.tables, strict=True)):
        is_empty = log.items is not None and not log.items.has_items
        if log.source and not planned.layout.has(Role.ID) and not is_empty:
            content = (log.source.fingerprint("log").sha256, *log.keys.items())
            first = seen.setdefault(content, at)
            if plan.opened.logs[first].source is not log.source:
                return first, at
    return None


def _outcomes_by_file(plan: Plan, evidence: Evidence) -> dict[str, list[int | str]]:
    by_file: dict[str, list[int | str]] = {}
    for table, value in evidence.table_outcomes:
        by_file.setdefault(plan.tables[table].header.file, []).append(value)
    return by_file


def _places(evidence: Evidence) -> dict[Fault, list[tuple[int, int]]]:
    """For each fault, the table and the line of the first rows that have it."""
    places: dict[Fault, list[tuple[int, int]]] = {}
    for fault, place in sorted(set(evidence.places)):
        own = places.setdefault(fault, [])
        if len(own) < PLACES_SHOWN:
            own.append(divmod(place, LINES_PER_TABLE))
    return places


def _left_out(
    account: Account, places: dict[Fault, list[tuple[int, int]]], plan: Plan
) -> list[LeftOut]:
    def file_name(table: int) -> str:
        source = plan.opened.logs[table].source
        return source.file_name if source else plan.tables[table].header.file

    return [
        LeftOut(
            reason=fault.name.lower(),
            n=n,
            places=[(file_name(table), line) for table, line in places.get(fault, [])],
            example=next(iter(account.quoted(fault)), None),
        )
        for fault, n in account.fault_counts().items()
    ]


def _rows(account: Account) -> Rows:
    used = account.of(Status.USED)
    elsewhere = account.of(Status.HISTORY, Status.OUTSIDE)
    faults = account.fault_counts()
    labelled = round(used.total("ones") + used.total("zeros"))
    return Rows(
        read=round(account.total() + account.total("copies")),
        labelled=labelled,
        pending=round(used.total()) - labelled,
        rejected=sum(n for fault, n in faults.items() if fault.is_rejected),
        duplicate=round(account.of(Status.USED, Status.LEFT_OUT).total("copies")),
        outside=round(elsewhere.total() + elsewhere.total("copies")),
        skipped=sum(n for fault, n in faults.items() if not fault.is_rejected),
    )


def _unplaced(account: Account, labels: LabelAccount | None) -> Unplaced:
    # A failed or refused call, or an answer that is neither right nor wrong, is no lost decision.
    ignored = [*PLACEABLE_FAULTS, *GARBLED, Fault.FAILED_CALL, Fault.REFUSAL, Fault.NO_VERDICT]
    ignored.append(Fault.NO_ITEMS)
    rows = account.left_out(*(fault for fault in Fault if fault not in ignored))
    ones, zeros, unreadable = (rows.total(amount) for amount in ("ones", "zeros", "unreadable"))
    garbled = account.left_out(*map(Fault, GARBLED)).total()
    # Garbled rows and lost labels may belong to any part of the log, so the extract gets its share.
    share = account.of(Status.USED).total() / (account.total() - garbled)
    if labels:
        ones += share * labels.lost.ones
        zeros += share * labels.lost.zeros
        unreadable += share * labels.lost.unknown
    return Unplaced(ones, zeros, unreadable, share * garbled)


def _by_question(answers: Counter[AnswerShape]) -> dict[str, list[AnswerShape]]:
    shapes: dict[str, list[AnswerShape]] = {}
    for shape in sorted(answers):
        shapes.setdefault(shape.question, []).append(shape)
    return shapes


def _questions(answers: Counter[AnswerShape]) -> dict[str, Question]:
    questions = {}
    for name, shapes in _by_question(answers).items():
        options = {shape.options for shape in shapes}
        questions[name] = Question(shapes[0].kind, options.pop() if len(options) == 1 else None)
    return questions


def _service(
    format: ResponseFormat,
    answers: Counter[AnswerShape],
    segmentations: list[Segmentation],
    plan: Plan,
) -> Service:
    questions, groups = _questions(answers), plan.counting.threshold_for
    own = {group.value: group.threshold for group in groups if group.column == Detail.QUESTION}
    probabilities: dict[str, float | None] = {}
    for name, shapes in _by_question(answers).items():
        are_routed = [shape.is_routed for shape in shapes]
        threshold = own.get(name, plan.counting.threshold)
        varies = len(own) < len(groups) or any(are_routed) != all(are_routed)
        if threshold is None or plan.parameters.route_on or varies:
            probabilities[name] = None
        elif all(are_routed):
            probabilities[name] = format.threshold_probability(threshold, questions[name])
        else:  # Without the field, the threshold applies to the probability itself.
            probabilities[name] = (
                max(threshold, 0.5) if shapes[0].form == Form.YES_OR_NO else threshold
            )
    by_model = [one for one in segmentations if plan.layout.segments[one.column] == "model"]
    has_alias = any(is_alias(model) for one in by_model for model in one.values)
    is_field_used = any(shape.is_routed for shape in answers) and not plan.parameters.route_on
    return Service(
        format.title, format.routing_field if is_field_used else None, probabilities, has_alias
    )
