"""Where each quantity lies in the lanes array, and which of them each agent may see.

Column c of lane i is at c·LANES + i. The constant stride is what lets LLVM vectorise across people.
"""

from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.payoffs import Payoffs

LANES = 128
VECTOR = 16
"""Lane counts are padded to this, so that no person's result depends on their place in the array."""

PAYOFFS = tuple(f"pay_{name}" for name in Payoffs._fields)
# Each pair comes from one 64-bit draw. A pair's position is its purpose, so the order fixes seeded results.
UNIFORM_PAIRS = (("difficulty_draw", "choice_draw"), ("policy_draw", "ai_draw"))
NORMAL_PAIRS = (
    ("percept_noise", "own_noise"),
    ("meta_noise", "confidence_noise"),
    ("noise_2", "noise_3"),
    ("noise_4", "noise_5"),
)
PAIRS = UNIFORM_PAIRS + NORMAL_PAIRS

# The first seven are the moments of (own answer right, AI right, relied), which fix every rate among them.
TALLIES = (
    *("n_human", "n_ai", "n_relied", "n_both", "n_relied_human", "n_relied_ai", "n_relied_both"),
    *("sum_self_confidence", "sum_confidence_in_ai", "sum_trust"),
    *("n_signalled", "n_asked", "n_told", "n_complied"),
)
CURVES = ("trust", "self_confidence", "confidence_in_ai", "reliance", "team_accuracy")
TRIAL = (
    *(name for pair in PAIRS for name in pair),
    *TALLIES,
    *("trust", "self_confidence", "confidence_in_ai", "relied", "team_correct"),  # in the order of CURVES
    *PAYOFFS,
    *("easiest", "level_step", "level_count"),
    *("feedback_always", "difficulty", "noise", "ai_correct", "ai_confidence"),
    *("signal", "percept", "human_correct", "belief", "delta_eu", "p_rely", "feedback", "outcome"),
    *(f"weight_{level}" for level in (*range(1, 11), "total")),
)
COLUMN = {name: column for column, name in enumerate(TRIAL)}
REGIONS = {"human": range(80, 144), "ai": range(144, 208), "policy": range(208, 464)}
WIDTH = REGIONS["policy"].stop

_DECIDING = (
    *("difficulty", "self_confidence", "belief", "confidence_in_ai", "trust", "signal", "delta_eu"),
    *PAYOFFS,
)
_ANSWERING = ("difficulty", "noise", "noise_2", "noise_3", "noise_4", "noise_5", "ai_draw")
# What each hook gets as `trial`. Reading anything else fails to compile.
VISIBLE = {
    "deciding": _DECIDING,
    "learning": (*_DECIDING, "percept", "human_correct", "relied", "feedback", "outcome"),
    "answering": _ANSWERING,
    "assessing": (*_ANSWERING, "ai_correct", "confidence_noise"),
    "signalling": ("ai_confidence", "policy_draw"),
    "foreseeing": ("ai_confidence", "policy_draw", "ai_correct"),
    "observing": ("ai_confidence", "signal", "relied", "feedback", "outcome"),
}


@cache
def own_columns(model: Model) -> dict[str, int]:
    """The columns of a model's parameters, derived values, state and scratch values."""
    # State comes first, so that `update_all` finds each of its rows by the order declared.
    names = dict.fromkeys([*model.state, *model.scratch, *model.parameters, *model.derived])
    region = REGIONS[model.kind]
    if len(names) > len(region):
        raise ValueError(f"{model.name} has {len(names)} parameters and states; the limit is {len(region)}")
    return dict(zip(names, region, strict=False))


def record(columns: Mapping[str, int]) -> np.dtype[np.void]:
    offsets = [4 * LANES * column for column in columns.values()]
    return np.dtype(
        {"names": list(columns), "formats": ["f4"] * len(columns), "offsets": offsets}, align=True
    )


def trial_record(names: Iterable[str]) -> np.dtype[np.void]:
    return record({name: COLUMN[name] for name in names})


@cache
def views(model: Model | None) -> dict[str, np.dtype[np.void]]:
    """The arguments that a stage may ask for."""
    shared = {name: trial_record(fields) for name, fields in {"trial": TRIAL, **VISIBLE}.items()}
    return shared | ({"me": record(own_columns(model))} if model else {})


def new_lanes() -> Array:
    """Zeroed, and aligned to a cache line."""
    spare = np.zeros(WIDTH * LANES + VECTOR, dtype=np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + WIDTH * LANES]
