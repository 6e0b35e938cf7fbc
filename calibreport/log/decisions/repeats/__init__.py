"""Rows that share an id: whether they are copies of one decision, and counting those once."""
