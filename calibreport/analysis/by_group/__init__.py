"""Segments from month to month: which of them carry a change, and how they got there."""
