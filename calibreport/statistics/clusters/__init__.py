"""Estimators for decisions that come in groups, such as days or customers."""
