"""JSON as the rows of a table, with every value as it was written."""

import json
import re
from collections.abc import Callable
from typing import Any

from .names import normalise

_NOT_SPACE = re.compile(r"\S")


def json_rows(text: str, is_header: Callable[[str], bool]) -> list[Any]:
    """Each row as an object, or else as a list. Raises ValueError if the text is no table.

    The text may hold one value, or several in a row, as JSON Lines does.
    """
    values, decoder, end = [], json.JSONDecoder(), 0
    text = text.strip()
    while end < len(text):
        value, end = decoder.raw_decode(text, end)
        values.append(value)
        end = following.start() if (following := _NOT_SPACE.search(text, end)) else len(text)
    if not values or not all(isinstance(value, dict | list) for value in values):
        raise ValueError("it holds no list or object")
    if len(values) == 1 and _are_columns(values[0]) and not _nested(values[0], is_header):
        return _from_columns(values[0])
    rows = [row for value in values for row in (value if _are_objects(value) else [value])]
    if all(isinstance(row, dict) for row in rows):
        return [trial for row in rows for trial in _unnested(row, is_header)]
    if len(values) == 1 and all(isinstance(row, list) for row in values[0]):
        return values[0]
    if all(isinstance(value, list) for value in values) and len(values) > 1:
        return values
    raise ValueError("not all of its rows are objects")


def _are_columns(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(column, dict | list) for column in value.values())


def _from_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """A column is a list or, as pandas writes it, an object with a key for each row."""
    if len({len(column) for column in columns.values() if isinstance(column, list)}) > 1:
        raise ValueError("its columns differ in length")
    rows: dict[str, dict[str, Any]] = {}
    for name, column in columns.items():
        for key, cell in column.items() if isinstance(column, dict) else enumerate(column):
            rows.setdefault(str(key), {})[name] = cell
    return list(rows.values())


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _nested(row: dict[str, Any], is_header: Callable[[str], bool]) -> str | None:
    """The key under which the table's rows lie, as in {"person": "s1", "trials": [...]}, if any."""

    def known(*objects: dict[str, Any]) -> int:
        return sum(is_header(normalise(key)) for key in set().union(*objects))

    lists = {key: known(*value) for key, value in row.items() if _are_objects(value)}
    best = [key for key, count in lists.items() if count == max(lists.values())]
    if not best or lists[best[0]] < known(row):
        return None
    if len(best) > 1 and lists[best[0]]:
        raise ValueError(f"{best[0]} and {best[1]} both look like the table, so keep one")
    return best[0] if len(best) == 1 else None


def _unnested(row: dict[str, Any], is_header: Callable[[str], bool]) -> list[dict[str, Any]]:
    """The plain values beside a list of rows hold for each of them."""
    if (key := _nested(row, is_header)) is None:
        return [row]
    shared = {name: value for name, value in row.items() if not isinstance(value, dict | list)}
    return [shared | trial for inner in row[key] for trial in _unnested(inner, is_header)]
