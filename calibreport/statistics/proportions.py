"""Whether two groups have the same rate. It needs no SciPy, so the reader can afford it."""

import math

# The likelihood-ratio statistic that equal rates exceed once in a hundred times.
_CHI_SQUARED_AT_ONE_PERCENT = 6.635


def differ(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two groups, each given as its counts of ones and zeros, differ beyond chance.

    G = 2 Σ observed · ln(observed / expected) over the 2 × 2 table, which for equal rates follows
    χ² with one degree of freedom (Wilks, 1938). The test is at the 1% level.
    """
    total = sum(first) + sum(second)
    statistic = 0.0
    for group in (first, second):
        for outcome, observed in enumerate(group):
            if observed > 0:
                expected = sum(group) * (first[outcome] + second[outcome]) / total
                statistic += 2 * observed * math.log(observed / expected)
    return bool(statistic > _CHI_SQUARED_AT_ONE_PERCENT)
