"""Estimators: arrays in, arrays out. They know no options, no Tally and no wording.

In the formulas, p is a decision's stated probability, y its outcome (0 or 1) and w its weight. A
hit is a decision with y = 1. In shapes, `...` stands for any number of axes of groups, which are
all estimated at once. A `tail` is the chance that the truth lies beyond one end of an interval.
"""
