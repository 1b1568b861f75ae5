"""Turns plain Python functions into cached, vectorised machine code."""
