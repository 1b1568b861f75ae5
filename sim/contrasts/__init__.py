"""Differences between conditions on the same people, and how far they depend on who the people are."""
