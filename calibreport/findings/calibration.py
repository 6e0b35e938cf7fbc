"""Findings on whether the stated confidence is honest."""

from collections.abc import Iterator

from calibreport.analysis.headline import Bucket
from calibreport.analysis.results import Finding, Results
from calibreport.analysis.verdict import grade
from calibreport.findings.evidence import NOTABLE_UNKNOWN
from calibreport.findings.routing import bad_bands
from calibreport.wording import Wording

_SMALLEST_SHARE = 0.01


def bucket_sentence(bucket: Bucket, results: Results, _: Wording) -> str:
    stated, real = _.percent(bucket.confidence), _.percent(bucket.accuracy)
    if results.is_event:
        return _(
            "When it says {stated}, the event happens {real} of the time.", stated=stated, real=real
        )
    return _("When it says {stated}, it is right {real} of the time.", stated=stated, real=real)


def verdict(results: Results, _: Wording) -> Iterator[Finding]:
    if results.verdict not in ("needs_attention", "misleading"):
        return
    points = _.decimal((results.ece or 0) * 100, 1)
    overconfident = [
        bucket for bucket in results.buckets if bucket.is_overconfident(results.is_event)
    ]
    over = sum(bucket.part_of_ece for bucket in overconfident) / (results.ece or 1)
    if over > 0.75:
        text = _(
            "The system is overconfident, by {points} percentage points on average.", points=points
        )
    elif over < 0.25:
        text = _(
            "The system is underconfident, by {points} percentage points on average.", points=points
        )
    else:
        text = _(
            "The stated confidence is off by {points} percentage points on average, in both directions.",
            points=points,
        )
    if results.unknown_share >= NOTABLE_UNKNOWN:
        known = _.percent(1 - results.unknown_share)
        text += " " + _(
            "That describes only the {share} of decisions for which there is evidence.", share=known
        )
    severity = "critical" if results.verdict == "misleading" else "warning"
    yield Finding("miscalibrated", severity, text, _recalibration_advice(results, _))


def worst_bucket(results: Results, _: Wording) -> Iterator[Finding]:
    """A bad range that neither the verdict nor a finding on the threshold has told of."""
    if results.verdict in ("needs_attention", "misleading"):
        return
    told = [
        band.confidence or 0
        for band in bad_bands(results).values()
        if results.parameters.threshold is not None
    ]
    candidates = [
        bucket
        for bucket in results.buckets
        if bucket.is_off_diagonal
        and bucket.share >= _SMALLEST_SHARE
        and not any(bucket.low < stated <= bucket.high for stated in told)
    ]
    if bucket := max(candidates, key=lambda one: one.part_of_ece, default=None):
        parts = [
            bucket_sentence(bucket, results, _),
            _(
                "Such decisions are {share} of all.",
                share=_.percent(bucket.share * (1 - results.unknown_share)),
            ),
        ]
        if not bucket.is_overconfident(results.is_event):
            parts.append(_("Erring this way is safe, but causes extra reviews."))
        yield Finding("bucket_gap", "warning", " ".join(parts), _recalibration_advice(results, _))


def choice_of_buckets(results: Results, _: Wording) -> Iterator[Finding]:
    others = [ece for ece in (results.equal_mass_ece, results.smooth_ece) if ece is not None]
    differing = [
        ece for ece in others if grade(ece, results.parameters.ece_limits) != results.verdict
    ]
    if differing and results.verdict != "inconclusive" and not results.strata_split_by:
        yield Finding(
            "bucket_choice",
            "info",
            _(
                "The verdict hinges on how decisions are grouped: "
                "another grouping gives an error of {other}, not {ece}.",
                other=_.decimal(differing[0]),
                ece=_.decimal(results.ece),
            ),
            _("Treat the verdict as borderline."),
        )


def _recalibration_advice(results: Results, _: Wording) -> str:
    if results.remedy.map:
        return _("Have engineering apply the correction in recalibration.json, then audit again.")
    return _(
        "Do not take the stated figure at face value there; go by the measured one in this report."
    )
