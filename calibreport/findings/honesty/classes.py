"""Findings on class probabilities. Those on the predicted classes are the segments'."""

from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.results import Results
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity
from calibreport.wording import Wording


@rule(rank=125)
def class_probability(results: Results, _: Wording) -> Observation | None:
    """Only a note: the threshold looks at the confidence, which has findings of its own."""
    flagged = [one for one in results.classes.own if one.flagged] if results.classes else []
    if not flagged:
        return None
    worst = flagged[0]
    name = _.segment_value(worst.name)
    if worst.leaning:
        real, stated = _.percents_apart(worst.real, worst.stated, worst.real_interval)
        text = _(
            "The class “{name}” is given a probability of {stated} on average, and is the true "
            "class in {real} of the cases.",
            name=name,
            stated=stated,
            real=real,
        )
    else:
        text = _(
            "The probability of the class “{name}” is off by {points} percentage points.",
            name=name,
            points=_.points(worst.ece, 0),
        )
    if len(flagged) > 1:
        text += " " + _.ngettext(
            "{n} more class is affected.", "{n} more classes are affected.", len(flagged) - 1
        )
    advice = _(
        "Correct these probabilities before using them to rank cases or to forecast volumes."
    )
    return Observation(Severity.INFO, text, Action("correct_classes", advice))


@rule(rank=36, placement=Placement.ALWAYS)
def probabilities_normalised(results: Results, _: Wording) -> Observation | None:
    normalised = results.origin.normalised
    if normalised is None:
        return None
    low, high = map(_.significant, (normalised.lowest_sum, normalised.highest_sum))
    text = _.ngettext(
        "The class probabilities of {n} decision summed to {sums}, so they were normalised.",
        "The class probabilities of {n} decisions summed to {sums}, so they were normalised.",
        normalised.n,
        sums=_.between(low, high),
    )
    advice = _("If the threshold applies to the raw value, log that and give it to --confidence.")
    return Observation(Severity.INFO, text, Action("check_normalising", advice))


@rule(rank=37, placement=Placement.ALWAYS)
def prediction_not_most_probable(results: Results, _: Wording) -> Observation | None:
    overruled = results.origin.overruled
    if overruled is None:
        return None
    text = _.ngettext(
        "This audit is of the most probable class. In {n} decision, {column} names another.",
        "This audit is of the most probable class. In {n} decisions, {column} names another.",
        overruled.n,
        column=overruled.column,
    )
    advice = _(
        "If that is what the system decided, run with --predicted {column}.",
        column=overruled.column,
    )
    return Observation(Severity.INFO, text, Action("name_prediction", advice))
