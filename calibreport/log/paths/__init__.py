"""Columns that lie inside other columns, and a row for each item of a record."""
