"""The audit's questions, each answered from a Tally.

A module takes tables from the `weighting`, hands their sums to the estimators in `statistics`, and
returns frozen records. Its tests spend a share of the `budget`. `results` gathers the records.
"""
