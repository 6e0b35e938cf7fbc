"""Pure functions of a Tally: numpy and scipy, no files, no wording. The formulas are in docs/methods.md."""
