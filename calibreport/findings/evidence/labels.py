"""Findings on whether there are enough labels, and in the right places."""

from calibreport.analysis.causes.cause import Within
from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.results import Results
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity
from calibreport.origin import Role
from calibreport.wording import Wording

# A smaller share of traffic without labels would not show in a whole percentage.
_NOTABLE_UNKNOWN = 0.01
# A named cluster with a smaller effect hardly changes a range.
_NOTABLE_DESIGN_EFFECT = 1.1


@rule(rank=40)
def too_few_labels(results: Results, _: Wording) -> Observation | None:
    least = results.parameters.min_labelled
    share = results.rows.labelled / results.rows.in_extract
    if least is None or share >= least:
        return None
    text = _(
        "Only {share} of decisions have a label; at least {least} should.",
        share=_.percent(share),
        least=_.stated_percent(least),
    )
    return Observation(Severity.CRITICAL, text, check_label_feed(_))


@rule(rank=50)
def no_labels(results: Results, _: Wording) -> Observation | None:
    if results.rows.labelled:
        return None
    hint = ""
    if not results.origin.labels and not results.origin.has_truth:
        hint = _("If outcomes exist, point to them with --correct or --labels.")
    text = _("No decision has been checked against its outcome yet.")
    return Observation(Severity.INFO, text, _get_labels(results, _, hint))


@rule(rank=60)
def unlabelled_traffic(results: Results, _: Wording) -> Observation | None:
    if not results.rows.labelled or not has_unknown_traffic(results):
        return None
    share = _.percent(results.unknown_share)
    unchecked_ranges = [
        _.between(_.threshold(stratum.low), _.threshold(stratum.high))
        for stratum in results.strata
        if not stratum.n
    ]
    if unchecked_ranges:
        text = _(
            "Nothing is known about {share} of decisions: none stated at {range} has been checked.",
            share=share,
            range=", ".join(unchecked_ranges),
        )
    else:
        text = _(
            "Nothing is known about {share} of decisions: none of their kind has been checked.",
            share=share,
        )
    if results.labels_needed:
        return Observation(Severity.INFO, text, _get_labels(results, _))
    return Observation(Severity.INFO, text, Action("get_labels", _("Have some of them reviewed.")))


@rule(rank=70)
def inconclusive(results: Results, _: Wording) -> Observation | None:
    """Too few labels overall, where neither of the two rules above has a better reason."""
    if not results.rows.labelled or has_unknown_traffic(results) or not results.labels_needed:
        return None
    text = _.ngettext(
        "{n} known outcome is too few for a verdict.",
        "{n} known outcomes are too few for a verdict.",
        results.rows.labelled,
    )
    if results.dependence:
        text = _("The checks are too alike for a verdict.")
    caution = _("Until then, treat the confidence as unverified.")
    if results.parameters.is_routing_given and results.advice is None:
        caution = _("Until then, what goes through is unverified: review it if errors are costly.")
    return Observation(Severity.INFO, text, _get_labels(results, _, caution))


@rule(rank=75, placement=Placement.ALWAYS)
def dependent_decisions(results: Results, _: Wording) -> Observation | None:
    dependence = results.dependence
    if dependence is None or dependence.event_design_effect < _NOTABLE_DESIGN_EFFECT:
        return None
    conditions = [one for cause in results.causes for one in cause.conditions]
    if any(isinstance(one, Within) and one.column == dependence.column for one in conditions):
        return None  # The cause says better why errors go together by that number.
    labelled = results.rows.labelled
    fields = {
        "n": _.count(labelled),
        "worth": _.rough_count(max(labelled / dependence.design_effect, 1), of=labelled),
    }
    if (
        dependence.column == results.origin.columns.get(Role.TIME)
        and not results.parameters.cluster
    ):
        text = _(
            "{n} decisions were checked, but errors go together by day, "
            "so they count as about {worth}.",
            **fields,
        )
    else:
        text = _(
            "{n} decisions were checked, but errors go together by {column}, "
            "so they count as about {worth}.",
            column=dependence.column,
            **fields,
        )
    advice = _("Every range here allows for that. Checks that are spread more widely narrow them.")
    headline = _("Spread future checks more widely.")
    action = Action("spread_over_clusters", advice, headline=headline)
    return Observation(Severity.INFO, text, action)


@rule(rank=230)
def uneven_labels(results: Results, _: Wording) -> Observation | None:
    if not results.strata_split_by:
        return None
    text = _(
        "How often decisions were checked depends on {column}, "
        "so the main figures correct for that.",
        column=results.strata_split_by,
    )
    advice = _("Spread the checks more evenly; the figures will be sharper.")
    return Observation(Severity.INFO, text, Action("spread_labels", advice))


def has_unknown_traffic(results: Results) -> bool:
    """Whether the reader must be told that some kinds of decision have no labels at all."""
    return results.unknown_share >= _NOTABLE_UNKNOWN


def check_label_feed(_: Wording) -> Action:
    text = _("Check that labels still come in, and audit again when they have.")
    return Action("check_label_feed", text)


def _get_labels(results: Results, _: Wording, afterword: str = "") -> Action:
    needed = results.labels_needed or 0
    n = _.count(needed)
    if needed <= results.rows.pending:
        headline = _("Find out the outcome of about {n} more decisions, picked at random.", n=n)
        text = _(
            "Have about {n} more decisions checked, picked at random "
            "(calibreport sample picks them).",
            n=n,
        )
    else:
        text = _("About {n} more checked decisions would settle it. Audit a longer period.", n=n)
        headline = text
    return Action("get_labels", f"{text} {afterword}".strip(), headline=headline, support=afterword)
