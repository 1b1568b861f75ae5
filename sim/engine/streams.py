"""Random streams: SplitMix64 (Steele, Lea and Flood 2014), used as a counter-based generator.

A draw is a function of (seed, person, block, trial, purpose) alone, so it cannot depend on threads, on
chunks, or on which other cells are run.
"""

from hashlib import blake2b
from typing import Any

import numpy as np

from ...agents.distributions import Array

GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = (np.uint64(30), np.uint64(27), np.uint64(31))


def draw_bits(key: Any, counter: Any) -> Any:
    """Output number `counter` of the generator seeded with `key`. Takes uint64 scalars or arrays."""
    z = key + counter * GAMMA
    z = (z ^ (z >> _SHIFTS[0])) * _FIRST
    z = (z ^ (z >> _SHIFTS[1])) * _SECOND
    return z ^ (z >> _SHIFTS[2])


def name_bits(name: str) -> np.uint64:
    return np.uint64(int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little"))


def subkey(key: Any, *branches: Any) -> Array:
    """The key of an independent stream. Branches are names, or integers that broadcast."""
    key = np.atleast_1d(np.asarray(key, dtype=np.uint64))
    for branch in branches:
        counter = name_bits(branch) if isinstance(branch, str) else branch
        key = draw_bits(key, np.atleast_1d(np.asarray(counter, dtype=np.uint64)) + np.uint64(1))
    return key
