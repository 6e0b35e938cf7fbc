"""Findings on whether the stated values are honest overall."""
