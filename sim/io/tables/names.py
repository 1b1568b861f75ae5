"""How headers and answers are compared, and names sorted and listed."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
TRUTH = {"false": 0.0, "true": 1.0}
LONGEST_NUMBER = 15
"""An answer with more characters than this is compared as text, since a float would lose digits."""
_LIKELY_MISSPELLING = 0.88
"""By difflib's ratio, this allows one wrong letter in nine."""


def as_seen(text: str) -> str:
    """Drops the invisible marks that pasting leaves, and composes accents, which macOS stores apart."""
    return unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", text))


def tidied(value: object) -> str:
    """A value's text as it is seen, with single spaces between its words."""
    return " ".join(as_seen(str(value)).split())


def normalise(header: object) -> str:
    """A header as it is looked up: lower case, trimmed, with underscores for spaces."""
    return tidied(header).lower().replace(" ", "_")


def letters(name: str) -> str:
    """A normalised header without its punctuation, so that ai.correct and AiCorrect are ai_correct."""
    return re.sub(r"[\W_]", "", name)


def misspelling(name: str, headers: Iterable[str]) -> str | None:
    """The header that is likely to be meant as this name, if any is."""
    header_of = {letters(header).replace("advisor", "adviser"): header for header in headers}
    close = get_close_matches(letters(name), header_of, n=1, cutoff=_LIKELY_MISSPELLING)
    return header_of[close[0]] if close else None


def answer_key(answer: object) -> str | float:
    """An answer as it is compared with others: "Spam " is "spam", and "2", "2.0" and 2 are one number."""
    if isinstance(answer, float):
        return float(answer)
    text = "" if answer is None else tidied(answer).casefold()
    if len(text) <= LONGEST_NUMBER and re.fullmatch(NUMBER, text) and math.isfinite(float(text)):
        return float(text)
    return TRUTH.get(text, text)


def natural_key(name: str) -> tuple[str, str]:
    """Sorts p2 before p10, and never ties two different names."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(24), name), name


def some(names: Sequence[str], most: int = 6) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
