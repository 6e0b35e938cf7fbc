"""Jev, TypeSafe's decision API, and services that answer in its shape."""
