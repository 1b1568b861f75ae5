"""The kinds of thing that a command can say. A note's kind decides where it is shown.

| kind                      | terminal            | `result.notes` | report.html   |
|---------------------------|---------------------|----------------|---------------|
| `Finding`                 | yes                 | yes            | at the top    |
| `Detail`                  | no                  | no             | at the top    |
| a caution (a plain `str`) | yes                 | yes            | highlighted   |
| `Routine`                 | if there is no page | yes            | under "Notes" |
| `NextStep`                | yes                 | yes            | no            |

Each is a `str` of whole sentences. Mark a note where it is made, as in `Routine(f"...")`, since joining or
formatting it afterwards gives a plain `str`. A command hands all of its notes to `Output.conclude`, once, in
the order in which they are to be read.
"""


class Finding(str):
    """An answer to the question that the command was asked."""


class Detail(str):
    """A paragraph that supports a finding, and that only the page has room for."""


class Routine(str):
    """A note on how things were done, which asks nothing of the reader."""


class NextStep(str):
    """How to use the result in another command. It names a folder, so a page that is passed on omits it."""
