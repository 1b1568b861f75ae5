"""Lays out the cells of a sensitivity analysis."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...config.derived_plans import Range, check_ranges, is_whole, plan_of_points, values_at
from ...config.options import MOST_CELLS
from ...config.overrides import Interval
from ...config.plan import Plan
from ...config.request import Request
from ...engine.streams import subkey
from ...errors import InputError
from .sobol import saltelli_points


def varied(request: Request) -> dict[str, Range]:
    """Returns the ranges to vary. They are sorted, so that the order of typing does not change the design."""
    ranges = {key: span for key, span in sorted(request.typed.items()) if isinstance(span, Range)}
    if not ranges:
        raise InputError(
            "sensitivity needs settings to vary, as in ai.accuracy='interval(0.6,0.9)' human=bayes,rw."
        )
    samples = request.options["samples"]
    if samples & (samples - 1):
        raise InputError(
            f"samples must be a power of two, such as {2 ** samples.bit_length()}, not {samples}."
        )
    if (cells := samples * (len(ranges) + 2)) > MOST_CELLS:
        raise InputError(f"samples: this design has {cells:,} cells, and the limit is {MOST_CELLS:,}.")
    check_ranges(request)
    return ranges


def plan_sensitivity(request: Request, ranges: Mapping[str, Range]) -> Plan:
    """Returns the cells of a Saltelli design over these ranges.

    The cells of one sample share their people and noise, and each sample has its own.

    So the luck of the draw averages out over the samples, and the intervals see what is left of it.
    """
    samples, seed = request.options["samples"], request.options["seed"]
    unit = saltelli_points(len(ranges), samples, seed).reshape(-1, len(ranges))
    points = {
        key: values_at(key, span, unit[:, at], isinstance(span, Interval) and is_whole(request, key))
        for at, (key, span) in enumerate(ranges.items())
    }
    matrices = ["A", "B", *(f"A with B's {key}" for key in ranges)]
    sample, matrix = np.repeat(np.arange(samples), len(matrices)), matrices * samples
    seeds = (subkey(seed, "sensitivity", sample) >> np.uint64(11)).tolist()
    plan = plan_of_points(request, points | {"seed": seeds}, matrix)
    labels = {"sample": sample + 1, "matrix": np.array(matrix, dtype=object)}
    return replace(plan, labels=labels | {key: plan.labels[key] for key in (*ranges, "seed")})
