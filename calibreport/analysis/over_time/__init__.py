"""Months and weeks, and what changed between them or within them."""
