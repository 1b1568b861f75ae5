# pyright: reportCallIssue=false
"""The random numbers of a trial. `keys` holds each lane's stream, already moved to this trial."""

from typing import Any

import numpy as np

from ....agents.maths import sqrt
from ..compiling.fastmath import half_turn, positive_log
from ..compiling.intrinsics import bits_of, float_with_bits
from ..streams import draw_bits

_HALF_WORD = np.uint64(32)


def split_bits(keys: Any, counter: Any, first: Any, second: Any, count: int) -> None:
    """Apart from the conversions below, because 64-bit work would halve their vector width."""
    for lane in range(count):
        bits = draw_bits(keys[lane], counter)
        first[lane] = float_with_bits(np.int32(bits >> _HALF_WORD))
        second[lane] = float_with_bits(np.int32(bits))


def _uniform(word: Any) -> Any:
    return np.float32(np.int32(bits_of(word) & 0x7FFFFF)) * 1.1920928955078125e-07 + 5.9604644775390625e-08


def to_uniforms(first: Any, second: Any, count: int) -> None:
    """Strictly between 0 and 1, in steps of 2^-23."""
    for lane in range(count):
        first[lane] = _uniform(first[lane])
        second[lane] = _uniform(second[lane])


def to_normals(first: Any, second: Any, count: int) -> None:
    """Box-Muller, on half a turn and a random sign. The largest possible draw is 6.7."""
    for lane in range(count):
        word = bits_of(first[lane])
        uniform = (np.float32(np.int32(word & 0x7FFFFFFF)) + 0.5) * 4.656612873077393e-10
        radius = sqrt(abs(-2.0 * positive_log(uniform)))
        sine, cosine = half_turn(np.float32(bits_of(second[lane])) * 2.3283064365386963e-10)
        first[lane] = radius * sine
        second[lane] = (-radius if word < 0 else radius) * cosine


def draw_normals(keys: Any, counter: Any, first: Any, second: Any) -> None:
    split_bits(keys, counter, first, second, len(keys))
    to_normals(first, second, len(keys))
