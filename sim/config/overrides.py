"""Reads `key=value` arguments, in Hydra's override grammar."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from math import ceil, isfinite
from pathlib import Path
from typing import Any

import numpy as np
from hydra.core.override_parser import types as grammar
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from ..errors import InputError, one_line
from .options import MOST_CELLS, Each, Option

GROUPS = ("scenario", "human", "population", "ai", "policy")
SECTIONS = (*GROUPS, "costs")
DELETE: Any = "~"
"""The value of a key that was typed as `~key`, to remove it."""
_COUNTS = ("people", "trials", "replicates", "samples", "repeats", "studies", "draws")
_PATH = re.compile(r"^[^\[{$]*(\.(py|npz|csv|tsv|xlsx|parquet|ya?ml)(,|$)|[/\\])", re.IGNORECASE)


@dataclass(frozen=True)
class Interval:
    """A range for a design to sample."""

    low: float
    high: float
    log: bool = False


def each(values: Iterable[Any]) -> Each:
    """Sweeps a setting, as in `run(ai={"accuracy": each([0.6, 0.8])})`.

    Parameters
    ----------
    values
        The values to try, each in a cell of its own: numbers, names, paths or distributions.

    Returns
    -------
    Each
        A sweep, to pass wherever the setting takes one value.
    """
    return Each(tuple(map(_plain, values)))


def read_overrides(arguments: Iterable[Any], options: Mapping[str, Option]) -> dict[str, Any]:
    """Returns the typed settings, by dotted key.

    Arguments are `key=value` strings or dicts, or lists of them. A key may not get two different values,
    except that a dict may replace an earlier argument's single one.
    """
    typed: dict[str, Any] = {}
    for argument in flattened(arguments):
        replaceable = set(typed) if isinstance(argument, Mapping) else ()
        for key, value in _settings(argument, options):
            earlier = typed.get(key, value)
            replaces = key in replaceable and not isinstance(earlier, Each | Interval)
            if not (replaces or earlier is value or as_text(earlier) == as_text(value)):
                values = " and to ".join(one_line(as_text(rival))[:60] for rival in (earlier, value))
                raise InputError(f"{key} is set twice, to {values}. Remove one, or sweep a single list.")
            typed[key] = value
    return typed


def flattened(arguments: Iterable[Any]) -> Iterator[Any]:
    """Yields the arguments, with any nested lists unpacked."""
    for argument in arguments:
        yield from flattened(argument) if isinstance(argument, list | tuple) else [argument]


def _settings(argument: Any, options: Mapping[str, Option]) -> Iterator[tuple[str, Any]]:
    """Yields the dotted keys of one argument, with their values."""
    if isinstance(argument, str) and argument.startswith("~"):
        yield argument[1:].partition("=")[0], DELETE
        return
    if isinstance(argument, str) and "=" in argument:
        argument = dict([argument.split("=", 1)])
    if not isinstance(argument, Mapping):
        raise InputError(f"{argument!r} is not a setting. Write key=value, with no spaces around the =.")
    for key, value in argument.items():
        key = str(key).strip().lstrip("+")
        option = options.get(key.partition(".")[0])
        for dotted, part in _dotted(key, value) if key in SECTIONS else [(key, value)]:
            yield dotted, read_value(dotted, part, option) if isinstance(part, str) else _plain(part)


def _dotted(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yields the entries of a nested dict under dotted keys. A group's `name` chooses its member."""
    if not isinstance(value, Mapping):
        yield key, value
    elif "dist" in value and key not in SECTIONS:
        # A distribution replaces the old one whole, and then any of its arguments may be swept.
        swept = {name: part for name, part in value.items() if isinstance(part, Each)}
        yield key, {name: part for name, part in value.items() if name not in swept}
        yield from ((f"{key}.{name}", part) for name, part in swept.items())
    else:
        for name, part in value.items():
            yield from _dotted(key if key in GROUPS and name == "name" else f"{key}.{name}", part)


def stays_text(key: str, text: str) -> bool:
    """Whether reading it as a number could change what was meant: a name 1.10, or 2.000 people."""
    last = key.rpartition(".")[2]
    return last == "name" or (last in _COUNTS and bool(re.fullmatch(r"[1-9]\d{0,2}\.000", text)))


def _quote_texts(key: str, text: str) -> str:
    """Quotes each number that `stays_text`, at the top level or within {...}."""

    def quoted(match: re.Match[str]) -> str:
        if not stays_text(match["key"] or key, match["value"]):
            return match[0]
        return f"{match[0].removesuffix(match['value'])}'{match['value']}'"

    place = r"(?P<key>\w+):\s*" if "{" in text else r"(?P<key>)(?<![^,])"
    return re.sub(place + r"(?P<value>\d[\w.]*|true|false)(?=\s*([,}]|$))", quoted, text)


def _plain(value: Any) -> Any:
    """Returns the value in Python's plain types, in place of NumPy's, Hydra's and paths."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, grammar.QuotedString):
        return value.text
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def read_value(key: str, text: str, option: Option | None = None) -> Any:
    """Returns what the text after `key=` stands for: a value, an `Each` or an `Interval`."""
    # Hydra's grammar rejects accents, spaces and brackets, so paths bypass it.
    if option and option.kind is Path:
        return None if text == "null" else _unquoted(text)
    if not option and _PATH.match(text):
        whole = _unquoted(text)
        items = [whole] if Path(whole).expanduser().exists() else list(map(_unquoted, text.split(",")))
        return items[0] if len(items) == 1 else Each(tuple(items))
    try:
        parsed = _parser().parse_override(f"key={_quote_texts(key, text)}").value()
    except HydraException:
        if option and option.kind in (str, dict, object):
            return text
        raise InputError(
            f"{key}={text} cannot be read. Write, with no spaces, a value, a list such as 0.6,0.8, "
            "range(0,1,0.1), or a distribution such as {dist:normal,mean:0,sd:1}."
        ) from None
    match parsed:
        case grammar.RangeSweep():
            return Each(_range(key, parsed.start, parsed.stop, parsed.step))
        case grammar.ChoiceSweep():
            return each(parsed.list)
        case grammar.IntervalSweep():
            return Interval(parsed.start or 0.0, parsed.end or 0.0, "log" in parsed.tags)
    return _plain(parsed)


def _range(key: str, *ends: Any) -> tuple[Any, ...]:
    """Returns the values of range(start, stop, step), which never include the stop.

    The arithmetic is decimal, so that three steps of 0.1 give 0.3.
    """
    if not all(map(isfinite, ends)) or ends[2] == 0:
        raise InputError(f"{key}: a range needs finite ends and a step other than 0.")
    kind = int if all(isinstance(end, int) for end in ends) else float
    start, stop, step = (Decimal(end if kind is int else f"{end:.15g}") for end in ends)
    count = ceil((stop - start) / step)
    if count < 1:
        raise InputError(f"{key}: range({start},{stop},{step}) is empty.")
    if count > MOST_CELLS:
        raise InputError(f"{key}: the range has {count:,} values, and the limit is {MOST_CELLS:,} cells.")
    return tuple(kind(start + index * step) for index in range(count))


def as_argument(key: str, value: Any, groups: Iterable[str]) -> str:
    """Returns a setting as it would be typed. Hydra wants a + before a group that has no default."""
    if isinstance(value, str) and value == DELETE:
        return f"~{key}"
    return f"{'+' if key in groups and key not in GROUPS else ''}{key}={as_text(value)}"


def as_text(value: Any, inside: bool = False) -> str:
    """Returns a value as it would be typed. `inside` a list or dict, text may need quotes."""
    match value:
        case Each(values):
            listed = ",".join(as_text(item, True) for item in values)
            return listed if len(values) > 1 else f"choice({listed})"
        case Interval(low, high, log):
            return f"tag(log,interval({low},{high}))" if log else f"interval({low},{high})"
        case list():
            return f"[{','.join(as_text(item, True) for item in value)}]"
        case dict():
            return "{" + ",".join(f"{key}:{as_text(item, True)}" for key, item in value.items()) + "}"
        case None | bool():
            return {None: "null", True: "true", False: "false"}[value]
        case str() if inside and not re.fullmatch(r"[A-Za-z_][\w.\-]*", value, re.ASCII):
            return grammar.QuotedString(value, grammar.Quote.single).with_quotes()
    return "<DataFrame>" if hasattr(value, "columns") else str(value)
