"""Simulated people and AIs as Mesa agents, stepped a trial at a time through the engine's own stages."""
