"""Findings on whether the stated confidence is honest."""

from calibreport.analysis.budget import SMALLEST_SHARE
from calibreport.analysis.finding import Action, Doubt
from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.results import Results
from calibreport.analysis.verdict import grade
from calibreport.findings.advice import after_correction
from calibreport.findings.evidence.labels import has_unknown_traffic
from calibreport.findings.over_time import find_the_onset
from calibreport.findings.routing import bad_band_above_threshold, bad_band_at_threshold
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity, Verdict
from calibreport.wording import Wording

# The system is said to err one way if that way makes up more than this share of the ECE.
_ONE_SIDED = 0.75
APPLY_CORRECTION = "apply_correction"
USE_MEASURED_FIGURE = "use_measured_figure"


@rule(rank=30)
def miscalibrated(results: Results, _: Wording) -> Observation | None:
    if not results.verdict.is_adverse:
        return None
    severity = Severity.CRITICAL if results.verdict is Verdict.MISLEADING else Severity.WARNING
    if not results.ece:
        advice = _("Do not take the stated figure at face value.")
        return Observation(severity, least_gap_sentence(results, _), Action("distrust", advice))
    overconfident = [one for one in results.buckets if one.is_overconfident(results.is_event)]
    overconfident_share = sum(one.part_of_ece for one in overconfident) / results.ece
    points = _.points(results.ece)
    if overconfident_share > _ONE_SIDED:
        text = _(
            "The system is overconfident, by {points} percentage points on average.", points=points
        )
    elif overconfident_share < 1 - _ONE_SIDED:
        text = _(
            "The system is underconfident, by {points} percentage points on average.", points=points
        )
    else:
        text = _(
            "The stated confidence is off by {points} percentage points on average, "
            "in both directions.",
            points=points,
        )
    if has_unknown_traffic(results):
        text += " " + _(
            "That describes only the {share} of decisions for which there is evidence.",
            share=_.percent(1 - results.unknown_share),
        )
    return Observation(severity, text, correct_confidence(results, _))


@rule(rank=170, doubt=Doubt.SOME_DECISIONS)
def bucket_gap(results: Results, _: Wording) -> Observation | None:
    """A bad range that neither the verdict nor a finding on the threshold has told of."""
    if results.verdict.is_adverse:
        return None
    candidates = [
        bucket
        for bucket in results.buckets
        if bucket.is_off_diagonal
        and bucket.accuracy is not None
        and bucket.share >= SMALLEST_SHARE
        and not _holds_reported_band(bucket, results)
    ]
    if not candidates:
        return None
    worst = max(candidates, key=lambda bucket: bucket.part_of_ece)
    side = worst.is_overconfident(results.is_event)
    alike = [one for one in candidates if one.is_overconfident(results.is_event) == side]
    share_of_all = sum(one.share for one in alike) * (1 - results.unknown_share)
    size = _(
        "The ranges with such a gap hold {share} of all decisions.", share=_.percent(share_of_all)
    )
    if results.is_forecast:
        size = _(
            "The ranges with such a gap hold {share} of all forecasts.",
            share=_.percent(share_of_all),
        )
    sentences = [bucket_sentence(worst, results, _), size]
    if not worst.is_overconfident(results.is_event) and not results.is_forecast:
        sentences.append(_("Erring this way is safe, but causes extra reviews."))
    return Observation(Severity.WARNING, " ".join(sentences), correct_confidence(results, _))


@rule(rank=310)
def bucket_choice(results: Results, _: Wording) -> Observation | None:
    # The other measures do not correct for uneven labels, so there they are expected to differ.
    if results.verdict is Verdict.INCONCLUSIVE or results.strata_split_by:
        return None
    limits = results.parameters.ece_limits
    others = [ece for ece in (results.equal_mass_ece, results.smooth_ece) if ece is not None]
    differing = [ece for ece in others if grade(ece, limits) is not results.verdict]
    if not differing:
        return None
    text = _(
        "The verdict hinges on how decisions are grouped: "
        "another grouping gives an error of {other}, not {ece}.",
        other=_.decimal(differing[0]),
        ece=_.decimal(results.ece),
    )
    action = Action("treat_as_borderline", _("Treat the verdict as borderline."))
    return Observation(Severity.INFO, text, action)


def least_gap_sentence(results: Results, _: Wording) -> str:
    """For an adverse verdict whose ECE has only a range, because labels are selective."""
    return _(
        "However the unchecked decisions turn out, the stated confidence is off by at least "
        "{points} percentage points on average.",
        points=_.points(results.ece_interval[0]),
    )


def bucket_sentence(bucket: Bucket, results: Results, _: Wording) -> str:
    # Near the ends, whole points would make 99.4% and 98.6% the same.
    bounds = bucket.interval if results.risks.is_crowded else None
    stated = _.percent(bucket.confidence, bounds)
    real = _.percent(bucket.accuracy, bounds)
    if results.is_event:
        return _(
            "When it says {stated}, the event happens {real} of the time.", stated=stated, real=real
        )
    return _("When it says {stated}, it is right {real} of the time.", stated=stated, real=real)


def _holds_reported_band(bucket: Bucket, results: Results) -> bool:
    """Under a supposed threshold the bands are only notes, which replace no warning."""
    if results.parameters.threshold is None:
        return False
    bands = (bad_band_at_threshold(results), bad_band_above_threshold(results))
    return any(bucket.low < (band.confidence or 0) <= bucket.high for band in bands if band)


def correct_confidence(results: Results, _: Wording) -> Action:
    if results.onset and results.onset.is_worse:
        return find_the_onset(_)  # The figures of the whole period no longer hold.
    if results.remedy.map:
        text = _("Engineering can apply the correction in recalibration.json.")
        if not results.is_forecast:
            text += " " + after_correction(results, _)
        headline = _("Have engineering apply the correction in recalibration.json.")
        support = _(
            "That file, in this report's folder, makes each stated figure fit the outcomes."
        )
        if results.parameters.is_routing_given and results.remedy.after:
            # A second threshold beside the advised one would read as a contradiction.
            support = _("It needs settings of its own, which follow later.")
        elif results.parameters.is_routing_given:
            support = after_correction(results, _)
        return Action(APPLY_CORRECTION, text, headline=headline, support=support)
    text = _(
        "Do not take the stated figure at face value there; go by the measured one in this report."
    )
    headline = _("Where it is off, go by what was measured, not by what it states.")
    return Action(USE_MEASURED_FIGURE, text, headline=headline)
