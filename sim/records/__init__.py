"""Simulated trials as tables: in full, or as an experiment would record them."""
