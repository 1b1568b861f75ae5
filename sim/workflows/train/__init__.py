"""Trains the networks of `policy=learned`."""
