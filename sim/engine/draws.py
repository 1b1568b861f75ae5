# pyright: reportCallIssue=false
"""Random numbers in pairs: one 64-bit draw from each lane's stream fills a place in two columns."""

from typing import Any

import numpy as np

from ...agents.maths import sqrt
from .compiling.fastmath import half_turn, positive_log
from .compiling.intrinsics import bits_of, float_with_bits, sixteen_at_a_time
from .streams import draw_bits

DRAW_SIGNATURE = "u8[::1], u8, f4[::1], f4[::1], i8"
_HALF_WORD = np.uint64(32)
_STEP_23, _STEP_24, _STEP_31, _STEP_32 = 2.0**-23, 2.0**-24, 2.0**-31, 2.0**-32


def _draw_words(keys: Any, counter: Any, first: Any, second: Any, count: int) -> None:
    """A loop of its own, because two short loops keep the processor busier than one long one."""
    lane = 0
    while lane < count:
        bits = draw_bits(keys[lane], counter)
        first[lane] = float_with_bits(np.int32(bits >> _HALF_WORD))
        second[lane] = float_with_bits(np.int32(bits))
        lane += 1
    sixteen_at_a_time()


def _uniform(word: Any) -> Any:
    return np.float32(np.int32(bits_of(word) & 0x7FFFFF)) * _STEP_23 + _STEP_24


def draw_uniforms(keys: Any, counter: Any, first: Any, second: Any, count: int) -> None:
    """Fills both columns with uniform numbers strictly between 0 and 1."""
    _draw_words(keys, counter, first, second, count)
    lane = 0
    while lane < count:
        first[lane], second[lane] = _uniform(first[lane]), _uniform(second[lane])
        lane += 1
    sixteen_at_a_time()


def draw_normals(keys: Any, counter: Any, first: Any, second: Any, count: int) -> None:
    """Fills both columns with standard normal numbers, by Box-Muller. The largest possible is 6.7."""
    _draw_words(keys, counter, first, second, count)
    lane = 0
    while lane < count:
        word = bits_of(first[lane])
        radius = sqrt(-2.0 * positive_log(np.float32(np.int32(word & 0x7FFFFFFF)) * _STEP_31 + _STEP_32))
        sine, cosine = half_turn(np.float32(bits_of(second[lane])) * _STEP_32)
        first[lane], second[lane] = radius * sine, (-radius if word < 0 else radius) * cosine
        lane += 1
    sixteen_at_a_time()
