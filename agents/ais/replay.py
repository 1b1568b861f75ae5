"""Replays a real classifier: each trial is one of its items, dealt without replacement."""

from collections.abc import Mapping

import numpy as np

from ..distributions import Array
from ..parameters import Choice, DataFile
from ..views import Answering, Assessing
from ._common import AI

CONFIDENCES = ("top", "learned", "recalibrated")
SCALES = (None, "difficulty", "human_accuracy")
MOST_ITEMS = 4_000_000
"""A trial's draw has 23 bits, and has to reach every item."""
SUREST_PEOPLE = 0.9999
# The data is a header, and then a row for each item.
COUNT, SCALE, HEADER = range(3)
CORRECT, CONFIDENCE, LEVEL, WIDTH = range(4)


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
    rows = np.stack([correct, columns[name], levels], axis=1)
    return np.concatenate([[len(correct), SCALES.index(scale)], rows.ravel()])


DATA = DataFile(
    "data",
    "a classifier's answers: a result of `trustsim assess`, its input, or columns correct and confidence",
    pack,
    classifier=True,
    dealt=True,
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


def item_outcomes(data: Array) -> Array:
    return data[HEADER + CORRECT :: WIDTH]


def item_levels(data: Array) -> Array:
    return data[HEADER + LEVEL :: WIDTH]


def _row(trial: Answering, data: Array) -> int:
    """Returns where this trial's item starts in the data. The task points the draw at the item it dealt."""
    return HEADER + WIDTH * int(trial.ai_draw * data[COUNT])


def answer(me: AI, trial: Answering, data: Array) -> bool:
    return data[_row(trial, data) + CORRECT] > 0.0


def assess(me: AI, trial: Assessing, data: Array) -> float:
    return data[_row(trial, data) + CONFIDENCE]


def item_level(me: AI, trial: Assessing, data: Array) -> float:
    return data[_row(trial, data) + LEVEL]
