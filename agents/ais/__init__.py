"""Simulated AIs: one file per way of answering."""
