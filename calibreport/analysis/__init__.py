"""The audit's questions, each answered from a Tally."""
