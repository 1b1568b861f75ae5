"""A slider's stops, from a parameter's declared bounds."""

from functools import cache

import numpy as np

from ....agents.distributions import Array
from ....agents.parameters import Parameter

STEPS = 200
FARTHEST = 1e9
"""Stands in for an infinite bound."""


@cache
def stops(parameter: Parameter) -> Array:
    """Round values across the bounds: even or, where those are wide, crowded near the default's size."""
    low, high = max(parameter.low, -FARTHEST), min(parameter.high, FARTHEST)
    size = max(abs(parameter.default or 1), 1 / FARTHEST)
    if high - low <= max(20 * size, 1) or (parameter.integer and high - low <= 1000):
        step = 10 ** np.floor(np.log10((high - low) / 50))
        values = np.round(np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step, 12)
    else:
        first, last = np.arcsinh(np.arcsinh(np.array([low, high]) / size))
        warped = np.linspace(first, last, STEPS)
        values = np.array([float(f"{value:.2g}") for value in size * np.sinh(np.sinh(warped))] + [0])
    values = np.append(values, [low, high, low if parameter.default is None else parameter.default])
    values = np.unique(np.rint(values) if parameter.integer else values) + 0.0
    return values[(values >= parameter.limits[0]) & (values <= parameter.limits[1])]


def nearest(parameter: Parameter, value: float) -> int:
    return int(np.abs(stops(parameter) - value).argmin())
