"""The one recommendation in words. Every finding that calls for another threshold uses these."""

from dataclasses import replace

from calibreport.analysis.advice import Advice, Goal
from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.honesty.remedy import Corrected
from calibreport.analysis.results import Results
from calibreport.errors import quoted
from calibreport.findings.by_group.group_changes import find_the_change, group_name
from calibreport.findings.events import give_cut_offs, move_cut_offs, of_all_events
from calibreport.findings.rule import Observation, rule, supposition
from calibreport.grades import Severity
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.origin import Role
from calibreport.privacy import Policy
from calibreport.wording import WITHHELD, Wording

FOLLOW_ADVICE = "follow_advice"
_VALUES_SHOWN = 10
# A smaller cost is shown with decimals.
_WHOLE_AMOUNTS = 10


@rule(rank=34, placement=Placement.ALWAYS)
def group_not_in_log(results: Results, _: Wording) -> Observation | None:
    """No error, because a group may well have no decisions in one period."""
    absent = results.absent_groups
    if not absent:
        return None
    groups = "; ".join(_.segment(group.column, group.value) for group in absent)
    text = _.ngettext(
        "{n} group that has its own threshold has no decision in this period: {groups}.",
        "{n} groups that have their own thresholds have no decision in this period: {groups}.",
        len(absent),
        groups=groups,
    )
    values = [one.value for one in results.segments if one.column == absent[0].column]
    details = _("Its column holds values such as {values}.", values=quoted(values, _VALUES_SHOWN))
    action = Action("check_group", _("Check the spelling of --threshold-for against the log."))
    return Observation(Severity.WARNING, text, action, details=details if values else "")


@rule(rank=210)
def cheaper_threshold(results: Results, _: Wording) -> Observation | None:
    advice = results.advice
    if advice is None or advice.saving is None:
        return None
    text = _(
        "Another threshold would have saved about {saving} in this period.",
        saving=cost_text(advice.saving, results, _),
    )
    condition = None if results.parameters.is_routing_given else supposition(results, _)
    return Observation(Severity.INFO, text, follow_advice(results, _), condition)


@rule(rank=220)
def needless_reviews(results: Results, _: Wording) -> Observation | None:
    advice = results.advice
    if advice is None or advice.goal is Goal.COSTS or not _is_looser(advice, results):
        return None
    text = _.ngettext(
        "{n} decision more than necessary goes to review.",
        "{n} decisions more than necessary go to review.",
        -advice.more_reviews,
    )
    return Observation(Severity.INFO, text, follow_advice(results, _))


def is_advised_for_gain(results: Results) -> bool:
    """Whether the advice saves money or reviews, so that one of the two rules above gives it."""
    advice = results.advice
    if advice is None:
        return False
    return advice.saving is not None if advice.goal is Goal.COSTS else _is_looser(advice, results)


def follow_advice(results: Results, _: Wording) -> Action:
    """What to do about the decisions that go through."""
    advice = results.advice
    if results.is_forecast:
        return give_cut_offs(_)
    if advice:
        step, *rest = _advice_parts(advice, results, _)
        support = " ".join(_support(advice, results, _)) if rest else ""
        return Action(FOLLOW_ADVICE, " ".join([step, *rest]), headline=step, support=support)
    if results.routing.sides:
        text = _(
            "Decide whether the missed events and false alarms are acceptable; "
            "if they are not, send more cases to review."
        )
        if results.parameters.target_error is not None:
            text = _("No cut-off is known to fix this. Send these cases to review.")
        return Action("judge_cut_offs", text)
    text = _(
        "No higher threshold is known to fix this. "
        "Have people review these decisions until it is corrected."
    )
    headline = _("Have people review what goes through; no higher threshold is known to fix it.")
    return Action("review_approved", text, headline=headline)


def correct_groups(name: str, _: Wording) -> Action:
    text = _("Correct the confidence of these groups separately.")
    headline = _("Correct the confidence separately for {group}.", group=name)
    return Action("correct_groups", text, headline=headline)


def act_on_groups(column: str, name: str, results: Results, _: Wording) -> Action:
    """What to do about groups of this column that let too many errors through, such as `name`."""
    if results.is_forecast:
        return correct_groups(name, _)
    if results.advice and any(group.column == column for group in results.advice.threshold_for):
        return follow_advice(results, _)
    if results.advice:
        return _look_into(name, results, _)
    text = _("Have people review these decisions until that is fixed.")
    headline = _("Review every decision for {group}.", group=name)
    return Action("review_groups", text, headline=headline)


def _look_into(name: str, results: Results, _: Wording) -> Action:
    """The advice alone says what is reviewed, so a group that it does not set apart is studied."""
    action = Action("study_group", _("Find out why {group} does worse.", group=name))
    change = results.group_change
    if change and change.is_worse and name == group_name(change.groups[0], _):
        action = find_the_change(results, _)
    caveat = _("The advised threshold does not cure this group.")
    return replace(action, text=f"{action.text} {caveat}", headline=action.text, support=caveat)


def after_correction(results: Results, _: Wording) -> str:
    """The threshold that goes with the map, without which it would change what goes through."""
    after = results.remedy.after
    if after is None and (results.advice or results.parameters.is_routing_given):
        return _("Keep applying the threshold to the uncorrected values.")
    if after is None:
        return _("Choose a threshold only after that.")
    policy = _policy_text(after, _)
    if results.routing.sides:
        return _("On corrected values, the cut-offs must then be: {policy}.", policy=policy)
    return _("On corrected values, the threshold must then be: {policy}.", policy=policy)


def advice_sentence(advice: Advice, results: Results, _: Wording) -> str:
    """What to set, why, and at what price."""
    return " ".join(_advice_parts(advice, results, _))


def _advice_parts(advice: Advice, results: Results, _: Wording) -> list[str]:
    if results.routing.sides and advice.is_change:
        return [move_cut_offs(results.routing.sides, advice, _)]
    parts = [_step(advice, results, _), _reason(advice, results, _)]
    if advice.is_change and advice.approved_total:
        parts.append(_price(advice, results, _))
    if advice.goal is Goal.EXAMPLE_TARGET:
        parts.insert(2, _("That target is an example; none was given."))
    parts += _conditions(advice, results, _) + _about_flags(advice, results, _)
    is_proof = advice.is_proven and advice.goal in (Goal.TARGET, Goal.EXAMPLE_TARGET)
    if results.counting.mode.states_event and advice.approved_total and not is_proof:
        parts.append(_("That lets {events} through as “no”.", events=of_all_events(advice, _)))
    if advice.goal is Goal.PROMISE and advice.target_error is not None:
        keep_goal = _(
            "Also set a target of {target}, or the next audit may take the new threshold for a "
            "new promise.",
            target=_.stated_percent(advice.target_error),
        )
        parts.append(keep_goal)
    return parts


def _support(advice: Advice, results: Results, _: Wording) -> list[str]:
    """The reason and the price, for under a picture that has the other figures."""
    parts = [_reason(advice, results, _)] if advice.approved_total else []
    more = advice.more_reviews if results.parameters.is_routing_given else 0
    if more > 0:
        parts.append(_.ngettext("It costs {n} more review.", "It costs {n} more reviews.", more))
    elif more < 0:
        parts.append(_.ngettext("It saves {n} review.", "It saves {n} reviews.", -more))
    return parts + _conditions(advice, results, _)


def _conditions(advice: Advice, results: Results, _: Wording) -> list[str]:
    """What the advice rests on, where the user did not give it."""
    parts = []
    if advice.goal_from:
        day = _.day(advice.goal_from)
        parts.append(_("That goal is the one behind the advice of {day}.", day=day))
    classes = results.classes.column if results.classes else None
    known = {classes, results.origin.columns.get(Role.PREDICTED)}
    for column in dict.fromkeys(group.column for group in advice.threshold_for):
        if column not in known and not Policy(results).names(column):
            parts.append(_("It needs {column} to be known at decision time.", column=column))
    return parts


def _about_flags(advice: Advice, results: Results, _: Wording) -> list[str]:
    """The tables judge a group by its own gap, and the advice against the rest."""
    unflagged = {(one.column, one.value) for one in results.segments if not one.flagged}
    new = set(advice.threshold_for) - set(results.counting.threshold_for)
    if not any((group.column, group.value) in unflagged for group in new):
        return []
    text = _(
        "These groups differ from the rest at the same confidence, even where that is too little "
        "for the tables to flag them."
    )
    return [text]


def _policy_text(policy: Advice | Corrected, _: Wording) -> str:
    """A phrase such as "0.97 for queue = refunds, and 0.85 for the rest"."""
    sides = []
    if policy.pass_below is not None:
        sides.append(_("pass under {cut_off}", cut_off=_.threshold(policy.pass_below)))
    if policy.flag_above is not None:
        sides.append(_("flag from {cut_off}", cut_off=_.threshold(policy.flag_above)))
    if sides:
        return ", ".join(sides)
    general = _("review") if policy.threshold is None else _.threshold(policy.threshold)
    if not policy.threshold_for:
        return general
    groups = "; ".join(_group_text(group, _) for group in policy.threshold_for)
    first, *others = policy.threshold_for
    # A list of values that may not be named would only repeat itself.
    if others and all(
        one.value is WITHHELD and one.column == first.column for one in (first, *others)
    ):
        values = _("{n} values of {column}", n=_.count(1 + len(others)), column=first.column)
        groups = _("separate rules for {values}", values=values)
    return _("{groups}; and {threshold} for the rest", groups=groups, threshold=general)


def cost_text(amount: float, results: Results, _: Wording) -> str:
    """In the user's unit or, without one, also as so many reviews."""
    options = results.parameters
    number = _.rough_count(amount) if abs(amount) >= _WHOLE_AMOUNTS else _.decimal(amount, 2)
    if options.cost_unit:
        return f"{number} {options.cost_unit}"
    if not options.review_cost:
        return number
    reviews = _.rough_count(amount / options.review_cost)
    return _("{amount} (the cost of {n} reviews)", amount=number, n=reviews)


def why_unnamed(results: Results, _: Wording) -> str:
    """For the terminal, where the report cannot name the groups of the advice."""
    policy = Policy(results)
    groups = results.advice.threshold_for if results.advice else []
    return policy.explain(_, *map(policy.cell_of_group, groups))


def _is_looser(advice: Advice, results: Results) -> bool:
    return results.parameters.is_routing_given and advice.is_change and advice.more_reviews < 0


def _group_text(group: GroupThreshold, _: Wording) -> str:
    segment = _.segment(group.column, group.value)
    if group.threshold is None:
        return _("review all for {segment}", segment=segment)
    return _("{threshold} for {segment}", threshold=_.threshold(group.threshold), segment=segment)


def _step(advice: Advice, results: Results, _: Wording) -> str:
    threshold, present = _policy_text(advice, _), results.parameters.threshold
    if not advice.is_change:
        if results.routing.sides:
            return _("Keep the cut-offs as they are.")
        if advice.threshold_for:
            return _("Keep the thresholds as they are.")
        return _("Keep the threshold at {threshold}.", threshold=threshold)
    if advice.threshold_for:
        return _("Set thresholds by group: {thresholds}.", thresholds=threshold)
    if advice.threshold is None:
        return _("Have people review every decision.")
    if present is None or results.routing.threshold_for:
        return _("Use a threshold of {threshold} for all decisions.", threshold=threshold)
    if advice.threshold > present:
        return _("Raise the threshold to {threshold}.", threshold=threshold)
    return _("Lower the threshold to {threshold}.", threshold=threshold)


def _reason(advice: Advice, results: Results, _: Wording) -> str:
    if advice.goal is Goal.COSTS:
        if advice.is_change:
            return _("At your costs, that is cheapest.")
        return _("At your costs, no other is clearly cheaper.")
    if advice.goal is Goal.PROMISE:
        promise = _.stated_percent(results.routing.threshold)
        if advice.is_proven:
            return _(
                "That way, even the least sure decisions that pass are right at least {promise} "
                "of the time.",
                promise=promise,
            )
        return _(
            "That way, the least sure decisions that pass are not shown to be right less than "
            "{promise} of the time.",
            promise=promise,
        )
    target = _.stated_percent(advice.target_error)
    if advice.is_proven and results.counting.mode.states_event:
        return _(
            "That is proven to keep errors at or under {target}, "
            "and lets {events} through as “no”.",
            target=target,
            events=of_all_events(advice, _),
        )
    if advice.is_proven:
        return _("That is proven to keep errors at or under {target}.", target=target)
    return _(
        "That is not shown to miss the {target} target, but neither is it proven to meet it.",
        target=target,
    )


def _price(advice: Advice, results: Results, _: Wording) -> str:
    share = _.percent(advice.approved_total / results.routing.total)
    if not results.parameters.is_routing_given or not advice.more_reviews:
        return _("Of all decisions, {share} would go through.", share=share)
    if advice.more_reviews < 0:
        return _.ngettext(
            "{n} decision fewer would go to review, and {share} would go through.",
            "{n} decisions fewer would go to review, and {share} would go through.",
            -advice.more_reviews,
            share=share,
        )
    return _.ngettext(
        "{n} more decision would go to review, and {share} would still go through.",
        "{n} more decisions would go to review, and {share} would still go through.",
        advice.more_reviews,
        share=share,
    )
