# pyright: reportCallIssue=false, reportArgumentType=false
"""The checks that are compiled into a user's model. None branches, so the loop over people still vectorises.

`fault` is the lane's note, and `site` the number of the line that is checked: see `faults`.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from ....agents.maths import clip
from ....agents.signals import OVERRULE, SILENT, WITHHOLD
from .translate import JIT_OPTIONS, translate_callee

ROUNDING = 1e-5
"""How far single precision may carry a probability past 0 or 1."""
_SCALARS = (types.Number, types.Boolean)
_INLINED = {"forceinline": True, **JIT_OPTIONS}


@intrinsic
def _is_flag(typing: Any, value: Any) -> Any:
    flag = isinstance(value, types.Boolean)
    return types.boolean(value), lambda context, *_: context.get_constant(types.boolean, flag)


@intrinsic
def _number(typing: Any, value: Any) -> Any:
    """A scalar as it is, and 1 for an array, which the guards let pass."""
    if isinstance(value, _SCALARS):
        return value(value), lambda context, builder, _, args: args[0]
    return types.float32(value), lambda context, *_: context.get_constant(types.float32, 1)


def note(fault: Any, faulty: bool, site: float, value: Any) -> None:
    first = faulty & (fault.site == 0.0)
    fault.site = site if first else fault.site
    fault.value = np.float32(value) if first else fault.value


def probability(fault: Any, value: Any, site: float) -> float:
    p = np.float32(value)
    note(fault, not ((p >= -ROUNDING) & (p <= 1.0 + ROUNDING)), site, p)
    return clip(p, 0.0, 1.0)


def claim(fault: Any, value: Any, site: float) -> float:
    silent = np.float32(value) == SILENT
    share = probability(fault, 0.0 if silent else np.float32(value), site)
    return SILENT if silent else share


def response(fault: Any, value: Any, site: float) -> Any:
    given = np.float32(value)
    unadvised = (given == WITHHOLD) | (given == OVERRULE)
    checked = claim(fault, SILENT if unadvised else given, site)
    return given if unadvised else checked


def not_flag(fault: Any, value: Any, site: float) -> Any:
    note(fault, _is_flag(value), site, 0.0)
    return value


def verdict(fault: Any, value: Any, site: float) -> bool:
    right = np.float32(value)
    note(fault, (right != 0.0) & (right != 1.0), site, right)
    return right == 1.0


def nonzero(fault: Any, value: Any, site: float) -> Any:
    note(fault, _number(value) == 0.0, site, 0.0)
    return value


def finite(fault: Any, value: Any, site: float) -> Any:
    note(fault, not abs(_number(value)) < math.inf, site, _number(value))
    return value


def stored(fault: Any, value: Any, site: float) -> None:
    note(fault, value != value, site, value)


def holds(fault: Any, value: Any, condition: Any, site: float) -> Any:
    note(fault, not condition, site, 0.0)
    return value


def whole(fault: Any, value: Any, site: float) -> int:
    """Every field is a float, also where it is declared an integer."""
    fine = (np.floor(np.float32(value)) == np.float32(value)) & (abs(np.float32(value)) < 1e18)
    note(fault, not fine, site, value)
    return int(value) if fine else 0


def _within(fault: Any, length: int, index: Any, site: float) -> int:
    at = whole(fault, index, site)
    fine = (at >= -length) & (at < length)
    note(fault, not fine, site, index)
    return at if fine else 0


def position(fault: Any, items: Any, index: Any, site: float) -> Any:
    """An index that is checked against `items`, where they have a length."""


@overload(position, jit_options=_INLINED, strict=False)
def _position(fault: Any, items: Any, index: Any, site: Any) -> Any:
    within, as_whole = translate_callee(_within).function, translate_callee(whole).function
    if isinstance(index, _SCALARS) and isinstance(items, types.Array | types.BaseTuple | types.List):
        return lambda fault, items, index, site: within(fault, len(items), index, site)
    if isinstance(index, types.Float) and isinstance(items, types.CPointer):
        return lambda fault, items, index, site: as_whole(fault, index, site)
    return lambda fault, items, index, site: index


def any_of(items: Any) -> bool:
    return len([item for item in items if item]) > 0


def all_of(items: Any) -> bool:
    return len([item for item in items if not item]) == 0


def pick(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen if condition else otherwise


@cache
def by_type(on_scalars: Any, on_arrays: Any, single: bool) -> Any:
    """One function that vectorises on scalars, and is NumPy's own on arrays."""
    scalar = translate_callee(on_scalars, single).function

    def either(*arguments: Any) -> Any: ...

    @overload(either, jit_options=_INLINED, strict=False)
    def _(*arguments: Any) -> Any:
        given = (
            arguments[0]
            if isinstance(arguments[0], types.StarArgTuple | types.StarArgUniTuple)
            else arguments
        )
        chosen = scalar if all(isinstance(kind, _SCALARS) for kind in given) else on_arrays
        return lambda *arguments: chosen(*arguments)

    either.__name__ = on_arrays.__name__
    return either
