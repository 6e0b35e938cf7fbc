"""From cells to decisions, in the one declared schema."""
