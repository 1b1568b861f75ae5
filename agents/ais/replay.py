"""Replays a real classifier: each trial is one of its items, drawn with replacement."""

from collections.abc import Mapping

import numpy as np

from ..distributions import Array
from ..maths import normal_cdf
from ..parameters import Choice, DataFile
from ..views import Answering, Assessing
from ._common import AI

CONFIDENCES = ("top", "learned", "recalibrated")
SCALES = (None, "difficulty", "human_accuracy")
MOST_ITEMS = 4_000_000
"""A trial's draw has 23 bits, and has to reach every item."""
SUREST_PEOPLE = 0.9999
# The data is a header, then a (confidence, level) pair an item, with the wrong answers first.
WRONG, RIGHT, SCALE, ITEMS = range(4)


def pack(columns: Mapping[str, Array], confidence: str) -> Array:
    """Returns the flat data for a classifier's items, with the kind of `confidence` that was chosen."""
    from scipy.special import ndtri

    correct = columns["correct"]
    if len(correct) > MOST_ITEMS:
        raise ValueError(f"there are {len(correct):,} items, and the limit is {MOST_ITEMS:,}.")
    if (name := f"{confidence}_confidence") not in columns:
        raise ValueError(f"there is no column {name}. `trustsim assess` writes a file that has one.")
    scale = next((scale for scale in SCALES if scale in columns), None)
    levels = columns[scale] if scale else np.zeros(len(correct))
    if scale == "human_accuracy":
        levels = ndtri(levels.clip(1 - SUREST_PEOPLE, SUREST_PEOPLE))
    items = np.stack([columns[name], levels], axis=1)[np.argsort(correct, kind="stable")]
    return np.concatenate([[len(correct) - correct.sum(), correct.sum(), SCALES.index(scale)], items.ravel()])


DATA = DataFile(
    "data",
    "a classifier's answers: a result of `trustsim assess`, its input, or columns correct and confidence",
    pack,
    classifier=True,
    choices=(
        Choice(
            "confidence",
            "what the AI reports: top (its top probability), learned or recalibrated",
            CONFIDENCES,
            needs="confidence",
        ),
    ),
    in_folder="items.csv",
)


def item_scale(data: Array) -> str | None:
    return SCALES[int(data[SCALE])]


def item_levels(data: Array) -> Array:
    return data[ITEMS + 1 :: 2]


def answer(me: AI, trial: Answering, data: Array) -> bool:
    """The outcome is drawn before the item, so that `error_correlation` acts as it does on other AIs."""
    return normal_cdf(-trial.noise) > data[WRONG] / (data[WRONG] + data[RIGHT])


def _item(trial: Assessing, data: Array) -> int:
    """Returns where this trial's item starts in the data. It is drawn among those with its outcome."""
    first = data[WRONG] * trial.ai_correct
    count = data[WRONG] + trial.ai_correct * (data[RIGHT] - data[WRONG])
    return ITEMS + 2 * (int(first) + int(trial.ai_draw * count))


def assess(me: AI, trial: Assessing, data: Array) -> float:
    return data[_item(trial, data)]


def item_level(me: AI, trial: Assessing, data: Array) -> float:
    return data[_item(trial, data) + 1]
