"""The Tally's clusters, days and segments in the one form that tests of dependence take."""

from dataclasses import fields

import numpy as np

from calibreport.statistics.arrays import Floats, Integers, ratio, sums_by
from calibreport.statistics.clusters.residuals import Outcomes
from calibreport.tally import BAND_STARTS, LADDER, NO_CLUSTER, PENDING_BAND, Cells, Clusters

_BAND_START = np.tile(BAND_STARTS, 2)
_IS_BELOW_HALF = np.arange(PENDING_BAND) >= len(BAND_STARTS)
ALL_BANDS = np.ones(PENDING_BAND)
# Each of these picks the bands from some sureness up, as a threshold does.
TAILS = [(start <= _BAND_START).astype(float) for start in BAND_STARTS]
# More events than stated make some decisions wrong and others right. These signs add the two up.
AS_EVENTS = np.where(_IS_BELOW_HALF, -1.0, 1.0)


def orientations(outcomes: Outcomes) -> list[Floats]:
    """The signs under which a common cause may show. They differ only for events on both sides."""
    weight = outcomes.weight.sum(0)
    has_both_sides = weight[_IS_BELOW_HALF].any() and weight[~_IS_BELOW_HALF].any()
    return [ALL_BANDS, AS_EVENTS] if has_both_sides else [ALL_BANDS]


def outcomes_by_key(cells: Cells) -> tuple[Integers, Outcomes]:
    """The keys that have labels, in order, and the outcomes of each."""
    cells = cells[cells.labelled & (cells.weight > 0)].folded()
    hits = cells.weight * cells.outcome
    squares = hits - 2 * cells.outcome * cells.stated + cells.stated_squared
    sums = vars(cells) | {
        "hits": hits,
        "residual_squared": squares * ratio(cells.weight_squared, cells.weight),
    }
    return _gridded(cells.key, _bands_of(cells), sums)


def pending_by_key(cells: Cells, keys: Integers) -> Floats:
    """The weight of the pending decisions of these sorted keys, in the shape (keys, bands)."""
    cells = cells[~cells.labelled & np.isin(cells.key, keys)]
    row = np.searchsorted(keys, cells.key)
    weight: Floats = _grids(row, _bands_of(cells), [cells.weight], len(keys))[0]
    return weight


def outcomes_by_cluster(clusters: Clusters) -> tuple[Integers, Outcomes]:
    """The clusters that have labels, in order, and the outcomes of each."""
    is_used = (clusters.band != PENDING_BAND) & (clusters.cluster != NO_CLUSTER)
    own = clusters[is_used & (clusters.weight > 0)]
    fold = _IS_BELOW_HALF[own.band]
    complement_squared = own.weight - 2 * own.stated + own.stated_squared
    sums = vars(own) | {
        "hits": np.where(fold, own.weight - own.hits, own.hits),
        "stated": np.where(fold, own.weight - own.stated, own.stated),
        "stated_squared": np.where(fold, complement_squared, own.stated_squared),
    }
    return _gridded(own.cluster, own.band, sums)


def _gridded(key: Integers, band: Integers, sums: dict[str, Floats]) -> tuple[Integers, Outcomes]:
    keys, row = np.unique(key, return_inverse=True)
    amounts = [sums[field.name] for field in fields(Outcomes)]
    return keys, Outcomes(*_grids(row, band, amounts, len(keys)))


def _grids(row: Integers, band: Integers, amounts: list[Floats], rows: int) -> Floats:
    flat = sums_by(row * PENDING_BAND + band, amounts, rows * PENDING_BAND)
    return flat.reshape(len(amounts), rows, PENDING_BAND)


def _bands_of(cells: Cells) -> Integers:
    band_of_step = np.searchsorted(BAND_STARTS, LADDER, side="right") - 1
    return band_of_step[cells.step] + len(BAND_STARTS) * cells.below_half
