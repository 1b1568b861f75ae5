"""The values that a policy's signal takes, besides a confidence between 0 and 1."""

ASK = 0.0
"""'I need assistance.'"""
CONFIDENT = 1.0
"""'I do not need assistance.'"""
SILENT = -1.0
UNSEEN = -1.0
"""A trial's outcome, where there was no feedback."""


def ask_if(asking: bool) -> float:
    return ASK if asking else CONFIDENT
