"""Runs each paper's experiment on simulated people, and judges its claims."""
