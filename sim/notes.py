"""The kinds of thing that a command can say. A note's kind decides where it is shown.

| kind                      | terminal            | `result.notes` | report.html   |
|---------------------------|---------------------|----------------|---------------|
| `Finding`                 | yes                 | yes            | at the top    |
| `Detail`                  | no                  | no             | at the top    |
| a caution (a plain `str`) | yes                 | yes            | highlighted   |
| `Routine`                 | if there is no page | yes            | under "Notes" |

Each is a `str` of whole sentences. Mark a note where it is made, as in `Routine(f"...")`, since joining or
formatting it afterwards gives a plain `str`. A command hands all of its notes to `Output.conclude`, once, in
the order in which they are to be read.
"""

import re


class Finding(str):
    """An answer to the question that the command was asked."""


class Detail(str):
    """A paragraph that supports a finding, and that only the page has room for."""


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
