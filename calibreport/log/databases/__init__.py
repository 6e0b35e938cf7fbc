"""Databases: a query is run once, and its rows are kept on disk for every pass to read."""
