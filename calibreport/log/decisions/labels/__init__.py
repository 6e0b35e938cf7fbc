"""Ground truth that came later, from labels files or the recorder, joined to decisions by id."""
