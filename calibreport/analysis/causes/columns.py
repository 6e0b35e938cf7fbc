"""Tells, by their content, which sampled columns were known when the decision was made."""

import numpy as np

from calibreport.statistics.arrays import Mask
from calibreport.tally import Sample, SampledColumn

_NEARLY_ALL = 0.95
_FEWEST_PENDING = 20


def usable_columns(sample: Sample) -> list[SampledColumn]:
    """Those that a cause, or a threshold by group, may rest on."""
    return [one for one in sample.columns if not _is_filled_at_review(one, sample)]


def _is_filled_at_review(column: SampledColumn, sample: Sample) -> bool:
    is_labelled = sample.cells.labelled
    if (~is_labelled).sum() < _FEWEST_PENDING or not is_labelled.any():
        return False
    is_blank = _is_blank(column)
    return bool(is_blank[~is_labelled].mean() > _NEARLY_ALL > 2 * is_blank[is_labelled].mean())


def _is_blank(column: SampledColumn) -> Mask:
    if column.numbers is not None:
        return np.isnan(column.numbers)
    return np.isin(column.code, [at for at, value in enumerate(column.values) if not value])
