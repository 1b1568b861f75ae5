"""Items that are dealt to each person. The difficulty and the AI's luck belong to the item."""

from typing import Any

from ....agents import AI, views
from ....agents.distributions import Array
from ....agents.maths import clip, normal_cdf, normal_quantile, sqrt
from ...fields import Field, ItemDraw
from ...task import Stage
from .. import items

OUTCOME_SHARE = 0.5
"""The share of the variance of an AI's noise that its outcome shows: 0.58 at an accuracy of 0.7, and 0.34
at 0.9. One value serves all, so that the people's answers do not change with the AI's accuracy."""
RAREST = 1e-7
"""Keeps a probability off 0 and 1, where its normal score would be infinite."""


def _file_accuracy(block: Any) -> float:
    return 0.0 if block.ai.item_outcomes is None else block.ai.item_outcomes.mean(dtype=float)


class Trial(items.Trial):
    difficulty_draw = ItemDraw("picks the difficulty", "uniform")
    ai_draw = ItemDraw("for the AI's own use", "uniform")
    own_noise = ItemDraw("the AI's noise", "normal")
    confidence_noise = ItemDraw("noise on the AI's self-assessment", "normal")
    noise_2 = ItemDraw("for an AI that weighs several options", "normal")
    noise_3 = ItemDraw("the same", "normal")
    noise_4 = ItemDraw("the same", "normal")
    noise_5 = ItemDraw("the same", "normal")

    item = Field("the item met", "label", solo=True, labels=lambda scenario: scenario.item_names)
    first_item = Field("the number of the block's first item", column=False, setting=lambda b: b.items.first)
    item_stock = Field("how many items the block has", column=False, setting=lambda block: block.items.stock)
    file_accuracy = Field("the accuracy of an AI that brings its items", column=False, setting=_file_accuracy)
    noise_correlation = Field(
        "the AI's error_correlation, or 0 without an AI", column=False, setting=lambda block: 0, varies=True
    )


def point_to_row(trial: Trial) -> None:
    """An AI that brings its items picks one by its draw."""
    trial.ai_draw = (trial.item - trial.first_item + 0.5) / trial.item_stock


def ai_answer(model: Any, me: AI, trial: Trial, view: views.Answering, data: Array) -> None:
    """The AI has its luck first, so that it answers an item alike whoever meets it."""
    trial.noise = trial.own_noise
    trial.noise_correlation = me.error_correlation
    trial.ai_correct = 1.0 if model.answer(me, view, data) else 0.0


def infer_noise(trial: Trial) -> None:
    """Draws the noise behind a file's outcome, so that error_correlation acts as it does on other AIs."""
    within, accuracy = normal_cdf(trial.own_noise), trial.file_accuracy
    quantile = within * accuracy if trial.ai_correct > 0.0 else accuracy + within * (1.0 - accuracy)
    trial.noise = normal_quantile(clip(quantile, RAREST, 1.0 - RAREST))


def feel_ease(trial: Trial) -> None:
    """The person's noise is part the AI's, part the item's ease, and part their own.

    A fit sees the AI's outcome and not its noise, and takes the rest of that noise for ease. So the item's
    whole share is what the outcome shows, and then `ease_share` of the remainder.
    """
    with_ai = trial.noise_correlation * trial.noise_correlation
    shown = OUTCOME_SHARE * with_ai
    of_item = max(shown + trial.ease_share * (1.0 - shown), with_ai)
    trial.percept_noise = (
        trial.noise_correlation * trial.noise
        - sqrt(max(of_item - with_ai, 0.0)) * trial.item_ease
        + sqrt(max(1.0 - of_item, 0.0)) * trial.percept_noise
    )


def _from_file(block: Any) -> bool:
    return block.ai.item_outcomes is not None


STAGES = (
    Stage(point_to_row, when=_from_file, before="ai_answer"),
    Stage(ai_answer, "ai"),
    Stage(infer_noise, when=_from_file, before="assess"),
    Stage(feel_ease, "human", solo=True, gives="human_correct", before="assess"),
)
