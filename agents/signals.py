"""What a policy's hooks return, besides a confidence between 0 and 1."""

ASK = 0.0
"""'I need assistance.'"""
CONFIDENT = 1.0
"""'I do not need assistance.'"""
SILENT = -1.0
"""The AI gives its advice, and says nothing of how sure it is."""
WITHHOLD = -2.0
"""From `respond`: the person sees no advice, and their answer stands."""
OVERRULE = -3.0
"""From `respond`: the person sees no advice, and the AI's answer takes the place of theirs."""
UNSEEN = -1.0
"""A trial's outcome, where there was no feedback."""
# A confidence stops short of 0 and 1, which as signals mean "help me" and "leave it to me".
LEAST_SURE, SUREST = 2.0**-24, 1 - 2.0**-24


def ask_if(asking: bool) -> float:
    return ASK if asking else CONFIDENT
