"""The specialist's measures, for the appendix."""

from calibreport.analysis.budget import MOST_DOUBTFUL
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.curves import measures
from calibreport.statistics.curves.curve import Curve
from calibreport.statistics.curves.fits import logistic
from calibreport.statistics.rates import TAIL, rate, z_score

# Fits and ratios of small differences magnify the noise in the sums, so they keep fewer decimals.
FIT_DECIMALS = 7


@frozen
class Decomposition(Record):
    """Brier = miscalibration − discrimination + uncertainty."""

    miscalibration: float | None = None
    discrimination: float | None = None
    uncertainty: float | None = None


@frozen
class CurvePoint(Record):
    """A point of the reliability curve, and where a calibrated system's lies 95 times in 100."""

    confidence: float
    accuracy: float
    low: float
    high: float

    @property
    def is_outside(self) -> bool:
        return not self.low <= self.accuracy <= self.high


@frozen
class Measures(Record):
    brier: float | None
    decomposition: Decomposition
    equal_mass_ece: float | None
    smooth_ece: float | None
    log_loss: float | None
    auroc: float | None
    spiegelhalter_z: float | None
    slope: float | None
    slope_interval: Interval | None
    intercept: float | None
    reliability_curve: list[CurvePoint]


def audit_measures(by_stated: WeightedTable, bins: int) -> Measures:
    curve = by_stated.curve
    if not len(curve) or rate(by_stated.sums(), TAIL).doubtful > MOST_DOUBTFUL:
        return _without_labels()
    brier = _squared_error(by_stated) / curve.weight.sum()
    parts = measures.brier_parts(curve, brier)

    slope = slope_interval = intercept = None
    if fit := logistic(curve):
        margin = z_score(TAIL) * fit.slope_error
        slope = figure(round(fit.slope, FIT_DECIMALS))
        slope_interval = interval(
            round(fit.slope - margin, FIT_DECIMALS), round(fit.slope + margin, FIT_DECIMALS)
        )
        intercept = figure(round(fit.intercept, FIT_DECIMALS))

    return Measures(
        brier=rounded(brier),
        decomposition=Decomposition(
            miscalibration=rounded(parts.miscalibration),
            discrimination=rounded(parts.discrimination),
            uncertainty=rounded(parts.uncertainty),
        ),
        equal_mass_ece=rounded(measures.equal_mass_ece(curve, bins)),
        smooth_ece=rounded(measures.smooth_ece(curve)),
        log_loss=rounded(measures.log_loss(curve, curve.p)),
        auroc=figure(measures.auroc(curve)),
        spiegelhalter_z=figure(round(measures.spiegelhalter_z(curve), FIT_DECIMALS)),
        slope=slope,
        slope_interval=slope_interval,
        intercept=intercept,
        reliability_curve=_curve_points(curve),
    )


def _squared_error(table: WeightedTable) -> float:
    """Σ w·(p − y)², weighted up. It comes from the cells' sums, so it is exact on the grid too."""
    cells = table.cells
    is_hit = cells.outcome == 1
    by_cell = cells.stated_squared + is_hit * (cells.weight - 2 * cells.stated)
    return float((table.factors * by_cell).sum())


def _curve_points(curve: Curve) -> list[CurvePoint]:
    found = measures.reliability_curve(curve)
    points = zip(found.p, found.fitted, found.low, found.high, strict=True)
    return [CurvePoint(*map(rounded, point)) for point in points]


def _without_labels() -> Measures:
    return Measures(
        brier=None,
        decomposition=Decomposition(),
        equal_mass_ece=None,
        smooth_ece=None,
        log_loss=None,
        auroc=None,
        spiegelhalter_z=None,
        slope=None,
        slope_interval=None,
        intercept=None,
        reliability_curve=[],
    )
