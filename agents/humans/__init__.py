"""Simulated people: one file per model of the belief that the AI is right."""
