"""Findings on what the audit rests on: the labels, and how the log was read."""
