"""Withholds a verdict or a certificate that the rows left out could overturn."""

from dataclasses import replace

from calibreport.analysis.honesty.headline import Headline, verdict_of
from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.records import Record
from calibreport.analysis.routing import Routing, most_cautious
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting import Weighting
from calibreport.frozen import frozen
from calibreport.grades import Verdict
from calibreport.statistics.certification import Certificate, Obstacle, certify
from calibreport.tally import LADDER

# Rows that provably differ overturn a certificate if the safe one lets this much less through.
_MATERIAL_COVERAGE = 0.05


@frozen
class LeftOutCheck(Record):
    """What the rows left out could change, if they were put back at their worst or their best."""

    n: int
    differ: bool  # Whether they provably differ from the rows kept.
    withholds_verdict: bool
    withholds_certificate: bool
    safe_threshold: float | None  # The lowest one that is certified however they fall.

    def headline(self, headline: Headline) -> Headline:
        if not self.withholds_verdict:
            return headline
        return replace(headline, verdict=Verdict.INCONCLUSIVE)

    def routing(self, routing: Routing) -> Routing:
        if self.withholds_certificate:
            return routing.unproven(Obstacle.ROWS_LEFT_OUT)
        return replace(routing, certified_threshold=self.safe_threshold)

    def month(self, month: Period) -> Period:
        """A month of the extract must not claim, nor hand to the next, more than the extract."""
        certified = None
        if month.certified_threshold is not None and self.safe_threshold is not None:
            certified = max(month.certified_threshold, self.safe_threshold)
        verdict = Verdict.INCONCLUSIVE if self.withholds_verdict else month.verdict
        return replace(month, verdict=verdict, certified_threshold=certified)


def check_left_out(
    weighting: Weighting, headline: Headline, routing: Routing, bins: int, limits: Limits
) -> LeftOutCheck | None:
    rows = weighting.left_out
    if rows is None:
        return None
    tables = weighting.with_left_out
    # The rows come with the plain strata, so it is the verdict under those that they can change.
    plain = verdict_of(weighting.by_stated, bins, limits)
    verdicts = [verdict_of(table, bins, limits) for table in tables]
    # An adverse verdict that could only get worse still stands.
    verdict_changes = any(
        one is not plain and not (one.is_adverse and plain.is_adverse) for one in verdicts
    )

    certified = routing.certified_threshold
    safe = None
    certificate_changes = False
    if certified is not None:
        others = [certify(LADDER, table.at_or_above(), routing.target_error) for table in tables]
        safe = most_cautious([Certificate(certified, None), *others]).threshold
        lost_coverage = routing.at(certified).coverage - (
            0 if safe is None else routing.at(safe).coverage
        )
        certificate_changes = safe is None or (rows.differ and lost_coverage > _MATERIAL_COVERAGE)

    has_verdict = headline.verdict is not Verdict.INCONCLUSIVE
    is_overturned = verdict_changes or (
        rows.differ and certificate_changes and not headline.verdict.is_adverse
    )
    withholds_verdict = has_verdict and is_overturned
    withholds_certificate = certified is not None and (certificate_changes or withholds_verdict)
    return LeftOutCheck(
        n=max(round(rows.n), 1),
        differ=rows.differ,
        withholds_verdict=withholds_verdict,
        withholds_certificate=withholds_certificate,
        safe_threshold=None if withholds_certificate else safe,
    )
