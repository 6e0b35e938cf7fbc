"""How to spread a number of new reviews over the strata."""

import numpy as np

from calibreport.statistics.arrays import Integers
from calibreport.statistics.rates import Sums, ratio
from calibreport.tally import Cells

# Until labels say otherwise, a stratum is taken to be wrong this often: its own claim is what is being checked.
_PRIOR_ERROR_RATE, _PRIOR_LABELS = 0.25, 10


def allocate(cells: Cells, strata: Integers, size: int) -> Integers:
    """Neyman's allocation: each stratum's labels, old and new, in proportion to its traffic times its spread."""
    sums = Sums.of(cells.folded(), strata[cells.position])
    pending = sums.total - sums.n
    if size >= pending.sum():
        return pending.astype(np.int64)
    error_rate = (sums.n - sums.hits + _PRIOR_ERROR_RATE * _PRIOR_LABELS) / (sums.n + _PRIOR_LABELS)
    need = (ratio(sums.mass, sums.mass.sum()) + 1e-12) * np.sqrt(error_rate * (1 - error_rate))
    low, high = 0.0, float((sums.total / need).max())
    for _ in range(200):  # Raise the level until the new labels add up to the size.
        level = (low + high) / 2
        shares = (level * need - sums.n).clip(0, pending)
        low, high = (level, high) if shares.sum() < size else (low, level)
    quotas: Integers = np.floor(shares + 1e-9).astype(np.int64)
    quotas[np.argsort(quotas - shares, kind="stable")[: size - quotas.sum()]] += 1
    return quotas
