# pyright: reportCallIssue=false
"""Random numbers in pairs: one 64-bit draw from each lane's stream fills a place in two columns."""

from typing import Any

import numpy as np

from ....agents.maths import sqrt
from ..compiling.fastmath import half_turn, positive_log
from ..compiling.intrinsics import pointer_to, sixteen_at_a_time
from ..streams import draw_bits

_STEP_23, _STEP_24, _STEP_31, _STEP_32 = 2.0**-23, 2.0**-24, 2.0**-31, 2.0**-32


def _draw_words(keys: Any, counter: Any, scratch: Any, count: int) -> Any:
    """Two 32-bit words a lane. Reading them back from memory is quicker than splitting them in registers."""
    bits, lane = pointer_to(scratch, np.uint64), 0
    while lane < count:
        bits[lane] = draw_bits(keys[lane], counter)
        lane += 1
    sixteen_at_a_time()
    return pointer_to(scratch, np.int32)


def _uniform(word: Any) -> Any:
    return np.float32(np.int32(word & 0x7FFFFF)) * _STEP_23 + _STEP_24


def draw_uniforms(keys: Any, counter: Any, first: Any, second: Any, scratch: Any, count: int) -> None:
    """Strictly between 0 and 1. `scratch` has room for two floats a lane."""
    words, lane = _draw_words(keys, counter, scratch, count), 0
    while lane < count:
        low, high = words[2 * lane], words[2 * lane + 1]
        first[lane], second[lane] = _uniform(high), _uniform(low)
        lane += 1
    sixteen_at_a_time()


def draw_normals(keys: Any, counter: Any, first: Any, second: Any, scratch: Any, count: int) -> None:
    """Box-Muller, on half a turn and a random sign. The largest possible draw is 6.7."""
    words, lane = _draw_words(keys, counter, scratch, count), 0
    while lane < count:
        low, high = words[2 * lane], words[2 * lane + 1]
        radius = sqrt(-2.0 * positive_log(np.float32(np.int32(high & 0x7FFFFFFF)) * _STEP_31 + _STEP_32))
        sine, cosine = half_turn(np.float32(low) * _STEP_32)
        first[lane], second[lane] = radius * sine, (-radius if high < 0 else radius) * cosine
        lane += 1
    sixteen_at_a_time()
