"""Findings on whether the stated confidence is honest."""

from collections.abc import Iterator

from calibreport.findings.routing import threshold_advice
from calibreport.results import Finding, Results
from calibreport.statistics.calibration import grade
from calibreport.statistics.headline import Bucket
from calibreport.wording import Wording

# A smaller bucket is worth a finding only if its decisions go through unreviewed.
_SMALLEST_SHARE = 0.01


def bucket_sentence(bucket: Bucket, results: Results, _: Wording) -> str:
    stated, real = _.percent(bucket.confidence), _.percent(bucket.accuracy)
    if results.is_event:
        return _("When it says {stated}, the event happens {real} of the time.", stated=stated, real=real)
    return _("When it says {stated}, it is right {real} of the time.", stated=stated, real=real)


def verdict(results: Results, _: Wording) -> Iterator[Finding]:
    if results.verdict not in ("needs_attention", "misleading"):
        return
    points = _.decimal((results.ece or 0) * 100, 1)
    overconfident = [bucket for bucket in results.buckets if bucket.is_overconfident(results.is_event)]
    over = sum(bucket.part_of_ece for bucket in overconfident) / (results.ece or 1)
    if over > 0.75:
        text = _("The system is overconfident, by {points} percentage points on average.", points=points)
    elif over < 0.25:
        text = _("The system is underconfident, by {points} percentage points on average.", points=points)
    else:
        text = _(
            "The stated confidence is off by {points} percentage points on average, in both directions.", points=points
        )
    severity = "critical" if results.verdict == "misleading" else "warning"
    yield Finding("miscalibrated", severity, text, _recalibration_advice(results, _))


def worst_bucket(results: Results, _: Wording) -> Iterator[Finding]:
    """A bad range that neither the verdict nor the finding at the threshold has told of."""
    band, is_set = results.routing.at_threshold, results.parameters.threshold is not None
    covered = band.confidence if is_set and band.shortfall and band.shortfall.is_material else None
    is_adverse = results.verdict in ("needs_attention", "misleading")
    candidates = []
    for bucket in results.buckets:
        gap = bucket.gap
        if gap is None or not gap.is_material or (covered is not None and bucket.low < covered <= bucket.high):
            continue
        is_unsafe = is_set and bucket.approved_share > 0.5 and bucket.is_overconfident(results.is_event)
        if (is_unsafe and gap.is_critical and covered is None) or (bucket.share >= _SMALLEST_SHARE and not is_adverse):
            candidates.append((is_unsafe and gap.is_critical, bucket.part_of_ece, bucket))
    if candidates:
        is_critical, _weight, bucket = max(candidates, key=lambda candidate: candidate[:2])
        extent = _("This concerns {share} of all decisions.", share=_.percent(bucket.share))
        yield Finding(
            "bucket_gap",
            "critical" if is_critical else "warning",
            f"{bucket_sentence(bucket, results, _)} {extent}",
            threshold_advice(results, _) if is_critical else _recalibration_advice(results, _),
        )


def choice_of_buckets(results: Results, _: Wording) -> Iterator[Finding]:
    others = [ece for ece in (results.equal_mass_ece, results.smooth_ece) if ece is not None]
    differing = [ece for ece in others if grade(ece, results.parameters.ece_limits) != results.verdict]
    if differing and results.verdict != "inconclusive":
        yield Finding(
            "bucket_choice",
            "info",
            _(
                "The verdict hinges on how decisions are grouped: another grouping gives an error of {other}, not {ece}.",
                other=_.decimal(differing[0]),
                ece=_.decimal(results.ece),
            ),
            _("Treat the verdict as borderline."),
        )


def _recalibration_advice(results: Results, _: Wording) -> str:
    if results.remedy.map:
        return _("Have engineering apply the correction saved with this report, then audit again.")
    return _("Do not take the stated figure at face value there; go by the measured one in this report.")
