"""Tells a command's findings and cautions from its routine notes, which only the page shows."""

import re


class Routine(str):
    """A note on how things were done, which asks nothing of the reader."""


# What the reading of any ordinary table reports. A note that is not known to be routine counts as a caution.
_OF_ANY_TABLE = re.compile(
    "|".join(
        (
            "No blocks are given",
            "Carried along",
            "Files that match",
            "The column .* was read as",
            r"\w+ was (derived|mapped) from",
            "Read from the file",
            "relied is empty where person and AI agreed",
            "Each person's trials were numbered",
            "Blocks follow block_order",
            "Trial numbers restart in each block. All start afresh",
            r"(keep|drop)\..* left out",
            r"Not in the data, so unobserved on every trial: difficulty\.",
            "An unknown difficulty is averaged",
        )
    )
)


def is_routine(note: str) -> bool:
    return isinstance(note, Routine) or bool(_OF_ANY_TABLE.match(note))
