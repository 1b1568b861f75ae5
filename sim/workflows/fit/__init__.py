"""Fits human models to a trial table."""
