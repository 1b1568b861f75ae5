"""Trains the two networks of `policy=learned`."""
