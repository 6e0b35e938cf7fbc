"""The sentence under the answer, which gives its reason."""

from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.results import Results
from calibreport.findings.evidence.labels import has_unknown_traffic
from calibreport.findings.evidence.missing_labels import selection_sentence, silence_sentence
from calibreport.findings.evidence.reading import left_out_sentence
from calibreport.findings.honesty.calibration import bucket_sentence, least_gap_sentence
from calibreport.grades import Verdict
from calibreport.wording import Wording


def lead_sentence(results: Results, _: Wording) -> str:
    """The reason for the answer, in numbers."""
    if reason := results.answer.reason:
        return reason.text
    if results.missing_labels.selection and results.ece is None:
        return _lead_in_doubt(results, _)
    measured = [bucket for bucket in results.buckets if bucket.accuracy is not None]
    if not measured:
        return _(
            "It states {stated} on average, but no outcome is known yet.",
            stated=_.percent(results.stated_rate),
        )
    if results.verdict is Verdict.INCONCLUSIVE:
        return _why_inconclusive(results, _)
    if results.verdict is Verdict.WELL_CALIBRATED:
        return _what_calibrated_means(max(measured, key=lambda bucket: bucket.share), results, _)
    return bucket_sentence(max(measured, key=lambda bucket: bucket.part_of_ece), results, _)


def _what_calibrated_means(fullest: Bucket, results: Results, _: Wording) -> str:
    example = bucket_sentence(fullest, results, _)
    if results.is_event and results.risks.is_crowded:  # The diagram has no point for that bucket.
        example = _(
            "It expects the event in {stated} of cases, and it happens in {real}.",
            stated=_.percent(results.stated_rate, results.real_interval),
            real=_.percent(results.real_rate, results.real_interval),
        )
    parts = [_("That is, its percentages mean what they say."), example]
    if results.routing.sides:
        parts.append(_("Whether the cut-offs suit you is another question."))
    return " ".join(parts)


def _lead_in_doubt(results: Results, _: Wording) -> str:
    if results.verdict.is_adverse:
        return least_gap_sentence(results, _)
    accuracy = _(
        "It states {stated} on average, and is right {range} of the time.",
        stated=_.percent(results.mean_confidence),
        range=_.percent_range(results.accuracy_interval),
    )
    return f"{selection_sentence(results, _)} {accuracy}"


def _why_inconclusive(results: Results, _: Wording) -> str:
    check = results.left_out_check
    if check and check.withholds_verdict:
        return left_out_sentence(check, _)
    if results.silence:
        return silence_sentence(results.silence, _)
    if has_unknown_traffic(results):
        return _(
            "No outcome is known for {share} of decisions, and the rest cannot speak for them.",
            share=_.percent(results.unknown_share),
        )
    low, high = results.ece_interval
    return _(
        "The gap between what it says and what happens could be anywhere from {range} "
        "percentage points.",
        range=_.decimal_range((low * 100, high * 100), 0),
    )
