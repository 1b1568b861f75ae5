"""Which cells a sweep has: the product of its factors, each a table of settings that move together."""

import warnings
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from .options import MOST_CELLS
from .overrides import Each, Interval, read_value
from .request import SECTIONS, Request

Factor = Mapping[str, Sequence[Any]]
NAME_COLUMNS = ("condition", "name", "label")
"""Columns of a conditions table that only name the row."""
UNSET: Any = type("Unset", (), {})()
"""An empty cell of a conditions table: the setting keeps its default."""


def size(factor: Factor) -> int:
    return len(next(iter(factor.values())))


def factors(request: Request) -> list[Factor]:
    """In the order typed. The last varies fastest."""
    options = request.options
    swept = {key: value.values for key, value in request.typed.items() if isinstance(value, Each)}
    ranges = {key: value for key, value in request.typed.items() if isinstance(value, Interval)}
    found: list[Factor] = [_conditions(request)] if options.get("conditions") else []
    found += _paired(swept, options.get("paired") or [])
    replicates = options.get("replicates")
    cells = prod(map(size, found)) * (options.get("samples") or 1) * (replicates or 1)
    if cells > MOST_CELLS:
        raise InputError(
            f"This sweep has {cells:,} cells, and the limit is {MOST_CELLS:,}. Try design=sobol."
        )
    found += _sampled(ranges, options.get("design", "grid"), options.get("samples"), options["seed"])
    return found + ([{"replicate": range(1, replicates + 1)}] if replicates else [])


def _paired(swept: Mapping[str, Sequence[Any]], paired: list[Any]) -> list[Factor]:
    sets = paired if all(isinstance(keys, list) for keys in paired) else [paired]
    listed = [str(key) for keys in sets for key in keys]
    for key in listed:
        if key not in swept or listed.count(key) > 1:
            raise InputError(
                f"paired: {key} must be a swept key, named once. {suggest(key, swept) * bool(swept)}"
            )
    found: dict[str, Factor] = {}
    for key in swept:
        keys = next((keys for keys in sets if key in keys), [key])
        if len({len(swept[other]) for other in keys}) > 1:
            counts = ", ".join(f"{other} has {len(swept[other])}" for other in keys)
            raise InputError(f"paired keys need equally many values, but {counts}.")
        found[keys[0]] = {other: swept[other] for other in swept if other in keys}
    return list(found.values())


def _sampled(ranges: Mapping[str, Interval], design: str, samples: int | None, seed: int) -> list[Factor]:
    if design == "grid":
        if ranges or samples:
            key = next(iter(ranges), "samples")
            raise InputError(f"{key}: interval(...) and samples go with design=lhs or design=sobol.")
        return []
    if not (ranges and samples):
        raise InputError(
            f"design={design} needs samples=N and a range, such as ai.accuracy='interval(0.6,0.9)'."
        )
    from scipy.stats import qmc

    keys = sorted(ranges)
    sampler = (qmc.Sobol if design == "sobol" else qmc.LatinHypercube)(len(keys), rng=seed)
    with warnings.catch_warnings(action="ignore"):  # Sobol prefers a power of two, but works without
        points = dict(zip(keys, sampler.random(samples).T, strict=True))
    return [{key: spread_over(key, interval, points[key]).tolist() for key, interval in ranges.items()}]


def spread_over(key: str, interval: Interval, points: np.ndarray) -> np.ndarray:
    """Points in [0, 1], carried onto the interval."""
    low, high = interval.low, interval.high
    if not (np.isfinite([low, high]).all() and (0 if interval.log else -np.inf) < low < high):
        raise InputError(f"{key}: an interval runs from low to high, both finite, and positive if it is log.")
    values = low * (high / low) ** points if interval.log else low + (high - low) * points
    return np.rint(values).astype(int) if key == "people" or key.endswith(".trials") else values


def _conditions(request: Request) -> Factor:
    from ..files.sheets import read_sheet

    sweepable = {*SECTIONS, "experiment", *(key for key, option in request.declared.items() if option.sweeps)}
    headers = sweepable | set(NAME_COLUMNS)
    sheet = read_sheet(request.options["conditions"], lambda name: name.partition(".")[0] in headers)
    factor = {}
    for key in sheet.names:
        if key.partition(".")[0] not in headers:
            from .catalogue import known_keys

            raise sheet.error(None, key, f"is not a setting. {suggest(key, [*headers, *known_keys()])}")
        if key in request.typed and key not in ("seed", *request.defaulted):
            raise sheet.error(None, key, "is also typed as a setting. Remove one of them.")
        if key in NAME_COLUMNS:
            factor[key] = sheet.text(key)
            continue
        cells = sheet.value(key)
        texts = {
            text: read_value(key, text) if text else UNSET for text in set(cells) if isinstance(text, str)
        }
        factor[key] = [texts[cell] if isinstance(cell, str) else cell for cell in cells]
        if swept := [text for text, value in texts.items() if isinstance(value, Each | Interval)]:
            raise sheet.error(cells.index(swept[0]), key, f"{swept[0]} is several values; a cell takes one.")
    return factor
