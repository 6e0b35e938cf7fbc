"""Findings on where the confidence fails: in which groups, and since when."""
