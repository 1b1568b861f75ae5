"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

_LIKELY_MISSPELLING = 0.7
"""A known word this similar, by difflib's ratio, is offered as what was meant."""
_MOST_LISTED = 30


class InputError(ValueError):
    """A setting or file that cannot be used.

    Its one argument is a message that names the cause. The command line prints that and exits with code
    2.
    """


class ModelFault(InputError):
    """A user's model went wrong on some trial. In a sweep, that fails only the cell."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the closest known word, or else all of them."""
    known = sorted(set(known))
    if close := get_close_matches(word, known, n=1, cutoff=_LIKELY_MISSPELLING):
        return f"Did you mean {close[0]}?"
    return f"Choose from {', '.join(known)}." if len(known) <= _MOST_LISTED else "See --help for the choices."


def one_line(message: object) -> str:
    """Returns the message with each run of white space as one space."""
    return " ".join(str(message).split())


def require_extra(extra: str, feature: str, *libraries: str) -> None:
    """Refuses a feature whose optional libraries are missing, without importing them."""
    if missing := [library for library in libraries if find_spec(library) is None]:
        raise InputError(
            f"{feature} needs {missing[0]}. Install the {extra} extra: pip install '.[{extra}]' in a clone."
        )
