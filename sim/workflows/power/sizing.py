"""The people that a contrast needs, found by simulating studies until they are large enough."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ....agents.distributions import Array
from ...execution.job import CellRows, by_cell
from ...stats import Z_95
from .contrasts import Contrast
from .t_tests import normal_people, sizes_up_to, wilson_interval

CLEAR = 4
"""An effect is clear if it is this many standard errors from 0."""
SMALLEST_EFFECT = 1e-3
"""A smaller Cohen's d is taken for rounding."""
OVERSHOOT = 1.3
"""A follow-up is this much larger than theory asks for, so that one is usually enough."""
SIZES = ("people_needed", "needed_lo", "needed_hi")
LARGEST_FOLLOW_UP = 5000
"""People per condition. A larger study is simulated only if `people` asks for it."""
MOST_RECRUITS = 1000 * LARGEST_FOLLOW_UP
"""Per condition, over all the studies of one follow-up."""

Curves = dict[str, Array]
"""`power`, `power_lo` and `power_hi`, as (measure, size)."""


def counted_power(detections: Array, studies: int) -> Curves:
    """Returns the share of the studies that detect the effect, with Wilson's 95% interval."""
    power = detections / studies
    low, high = wilson_interval(power, studies)
    return {"power": power, "power_lo": low, "power_hi": high}


def is_clear(effects: Any) -> Any:
    """Says whether a difference stands out from its error, and from rounding, enough to size a study for."""
    beyond_error = abs(effects["difference"]) > CLEAR * effects["difference_se"]
    return beyond_error & (abs(effects["cohens_d"]) > SMALLEST_EFFECT)


def by_theory(contrast: Contrast, effects: Mapping[str, Array], signal: Array) -> Array:
    """Returns the people that normal data would need, as (estimate or low or high, measure).

    It is NaN where the effect is not clear. `signal` is as for `normal_people`.
    """
    options = contrast.options
    with np.errstate(invalid="ignore", divide="ignore"):
        margin = Z_95 * effects["difference_se"] / abs(effects["difference"])
        signals = signal * (1 + np.outer([0, 1, -1], margin))
        people = normal_people(signals, len(contrast.groups), options["significance"], options["target"])
    return np.where(is_clear(effects), np.ceil(people), np.nan)


def _followed_up(
    contrast: Contrast, curves: Curves, theory: Array, simulate: Callable[[int, int], Curves]
) -> tuple[Array, Curves]:
    """Returns the sizes and the curves, carried on until the power is surely at the target.

    Theory only says where to look: it is far out for a metric that is skewed, or that few people have.
    """
    sizes, options = sizes_up_to(contrast.setup.people), contrast.options
    while sizes[-1] < LARGEST_FOLLOW_UP:
        short = (curves["power_lo"][:, -1] < options["target"]) & (curves["power"][:, -1] < 1)
        guesses = theory[0, short & (theory[1] <= LARGEST_FOLLOW_UP)]
        if not len(guesses):
            break
        people = int(min(max(OVERSHOOT * guesses.max(), 2 * sizes[-1]), LARGEST_FOLLOW_UP))
        further = simulate(people, min(options["studies"], MOST_RECRUITS // people))
        new = sizes_up_to(people) > sizes[-1]
        sizes = np.append(sizes, sizes_up_to(people)[new])
        curves = {name: np.hstack([values, further[name][:, new]]) for name, values in curves.items()}
    return sizes, curves


def _first_enough(sizes: Array, power: Array, target: float) -> Array:
    """Returns each measure's smallest study from which the power stays at the target, or else NaN."""
    stays = np.logical_and.accumulate(power[:, ::-1] >= target, axis=1).sum(axis=1)
    return np.append(sizes, np.nan)[len(sizes) - stays]


def _needed(sizes: Array, curves: Curves, theory: Array, defined: Array, target: float) -> dict[str, Array]:
    ends = curves["power"], curves["power_hi"], curves["power_lo"]
    simulated = np.array([_first_enough(sizes, power, target) for power in ends])
    basis = np.select(
        [~defined, ~np.isnan(simulated[0]), ~np.isnan(theory[0])],
        ["not defined", "simulated", "extrapolated"],
        "no clear effect",
    )
    people = np.where(np.isnan(simulated), np.maximum(theory, sizes[-1] + 1), simulated)
    people[:, np.isnan(people[0])] = np.nan
    return {**dict(zip(SIZES, people, strict=True)), "basis": basis}


def power_tables(
    contrast: Contrast,
    measures: Sequence[str],
    effects: Mapping[str, Array],
    theory: Array,
    curves: Curves,
    simulate: Callable[[int, int], Curves],
) -> dict[str, CellRows]:
    """Returns the contrast's rows of the tables `power`, `needed` and `curves`.

    `curves` has the power up to the contrast's own size, and `theory` the sizes that `by_theory` gives. If
    the power falls short of the target, `simulate(people, studies)` is called for further curves.

    Arrays run over the `measures`, and within each over the contrast's effects. A user's test has no
    `effects`.
    """
    names = {"measure": np.array(measures)}
    if effects and len(contrast.effects) > 1:
        names = {
            "effect": np.tile(contrast.effects, len(measures)),
            "measure": np.repeat(measures, len(contrast.effects)),
        }
    people, count, target = contrast.setup.people, len(names["measure"]), contrast.options["target"]
    defined = ~np.isnan(effects["difference"]) if effects else np.ones(count, dtype=bool)
    sizes, curves = _followed_up(contrast, curves, theory, simulate)
    curves = {name: np.where(defined[:, None], values, np.nan) for name, values in curves.items()}
    tables = {
        "power": {
            **names,
            "subjects": [contrast.options["subjects"]] * count,
            "people": np.full(count, people),
            **{name: values[:, sizes.searchsorted(people)] for name, values in curves.items()},
            **effects,
        },
        "needed": {**names, **_needed(sizes, curves, theory, defined, target)},
        "curves": {
            **{key: np.repeat(labels, len(sizes)) for key, labels in names.items()},
            "first_people": np.tile(sizes, count),
            **{name: values.ravel() for name, values in curves.items()},
        },
    }
    return by_cell(contrast, {name: pa.table(columns) for name, columns in tables.items()})
