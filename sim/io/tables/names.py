"""How headers are compared, and names sorted and listed."""

import re
from collections.abc import Sequence


def normalise(header: object) -> str:
    """A header as it is looked up: lower case, trimmed, with underscores for spaces."""
    return "_".join(re.sub("[\ufeff\u200b]", "", str(header)).lower().split())


def natural_key(name: str) -> tuple[str, str]:
    """Sorts p2 before p10, and never ties two different names."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(24), name), name


def some(names: Sequence[str], most: int = 6) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
