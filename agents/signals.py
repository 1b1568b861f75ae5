"""The values that a policy's signal takes, besides a confidence between 0 and 1."""

ASK = 0.0
"""'I need assistance.'"""
CONFIDENT = 1.0
"""'I do not need assistance.'"""
SILENT = -1.0
UNSEEN = -1.0
"""A trial's outcome, where there was no feedback."""
# A confidence stops short of 0 and 1, which as signals mean "help me" and "leave it to me".
LEAST_SURE, SUREST = 2.0**-24, 1 - 2.0**-24


def ask_if(asking: bool) -> float:
    return ASK if asking else CONFIDENT
