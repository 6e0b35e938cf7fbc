"""Whether a slice of the decisions fares differently from the others that stated the same."""
