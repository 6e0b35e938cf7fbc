"""Estimators on the curve of outcomes by stated probability."""
