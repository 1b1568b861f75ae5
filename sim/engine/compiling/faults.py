"""Brings a mistake in a user's model back from compiled code, which cannot raise.

A guard notes the number of its site in the lane. The stage passes the first such note to `report`, and
whoever called the kernel raises it.
"""

import ctypes
import re
import threading
import traceback
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from llvmlite import binding
from numba import types

from ...errors import InputError, ModelFault, suggest
from .scope import mistake

SETTER = "__set"
"""Ends the name by which a user's code assigns to a field."""
_sites: dict[int, tuple[str, int, str]] = {}
_lines: dict[str, list[str]] = {}
pending: dict[int, tuple[float, float]] = {}
"""By thread: the first site reported, and the value at fault."""


def site(path: str, line: int, message: str) -> float:
    """A number that float32 holds exactly, and that is the same in every process. `{}` takes the value."""
    number = 1 + crc32(f"{Path(path).name}:{line}:{message}".encode()) % (2**24 - 1)
    _sites[number] = path, line, message
    return float(number)


@ctypes.CFUNCTYPE(None, ctypes.c_float, ctypes.c_float)
def _receive(number: float, value: float) -> None:
    pending.setdefault(threading.get_ident(), (number, value))


@cache
def reporter() -> Any:
    """By symbol and not by address, so that code that calls it can be cached."""
    binding.add_symbol("trustsim_report", ctypes.cast(_receive, ctypes.c_void_p).value)
    return types.ExternalFunction("trustsim_report", types.void(types.float32, types.float32))


def raise_pending() -> None:
    if fault := pending.pop(threading.get_ident(), None):
        path, line, message = _sites[int(fault[0])]
        raise ModelFault(*mistake(path, line, message.replace("{}", f"{fault[1]:.6g}")).args)


def remember_file(path: str, text: str) -> None:
    _lines[path] = text.splitlines()


_REASONS = (
    (r"Unknown attribute '(\w+)'", "`.{0}` is not available in compiled code"),
    (
        r"Untyped global name",
        "it uses something other than numbers, tables of them, math, NumPy and plain functions",
    ),
    (r">>> .*\bnone\b|[oO]ptional\(|\(none\b", "a function returns nothing, on some path at least"),
    (r"imprecise type: list|No conversion from .* to float32|setattr", "a field holds one number"),
    (r"Cannot unify|Can't unify", "a variable or a result must hold one kind of value throughout"),
    (r">>> (\w+)\(", "{0} does not take such values in compiled code"),
    (r"(missing a required argument: '\w+'|too many (?:positional )?arguments|not enough arguments)", "{0}"),
)


def _places(error: Exception, text: str) -> Iterator[tuple[str, int]]:
    for matched in re.finditer(r'File "(.+?)", line (\d+)| at (\S.*?) \((\d+)\)', text):
        yield matched[1] or matched[3], int(matched[2] or matched[4])
    # An error from inside one of numba's own overloads names no place, but the compiler's frames know it.
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        place = getattr(frame.f_locals.get("self"), "loc", None)
        if place and isinstance(place.line, int):
            yield place.filename, place.line


def _wrong_field(text: str, code: str, views: Mapping[str, Collection[str]]) -> str | None:
    """What to say if numba missed a field of `me` or `trial` in this line of code."""
    matched = re.search(rf"^'(\w+?)({SETTER})?'$", text)
    if not matched:
        return None
    name = matched[1]
    owner = "me" if re.search(rf"\bme\.{name}\b", code) else "trial"
    if matched[2] and any(name in fields for fields in views.values()):
        return (
            f"{name} stays fixed: only the state of `me` can be set, and a stage's `trial`. Copy it to state."
        )
    return f"there is no {owner}.{name} here. {suggest(name, views[owner]) if views[owner] else ''}"


def uncompilable(error: Exception, fallback: str, views: Mapping[str, Collection[str]]) -> InputError:
    """Numba's many-page error, as the innermost line of the user's that it names.

    `views` has the fields that the user's code sees, of `me` and of `trial`.
    """
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    reasons = (
        advice.format(*matched.groups()) for sign, advice in _REASONS if (matched := re.search(sign, text))
    )
    reason = next(reasons, "it is not arithmetic on numbers")
    for name, line in _places(error, text):
        path = str(Path(name).resolve())
        if path in _lines and line <= len(_lines[path]):
            code = _lines[path][line - 1].strip()
            return mistake(
                path, line, _wrong_field(text, code, views) or f"`{code}` cannot be compiled: {reason}."
            )
    return mistake(fallback, None, f"the model cannot be compiled: {reason}.")
