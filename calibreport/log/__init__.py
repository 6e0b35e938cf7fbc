"""Reads logs and labels, however they were saved, and reduces them to a Tally."""
