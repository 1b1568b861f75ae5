"""Warmsley's procedure: sets of items with an exact accuracy, and the AI's confidence shown after each trial.

A block is one set.
"""

from functools import cache
from typing import Any

import numpy as np

from ...agents import Human, Parameter, SelfAssessing
from ...agents.distributions import Array
from ...agents.humans import _trust
from ...agents.maths import normal_cdf
from ...agents.model import Model
from ..fields import Field
from ..task import Stage
from . import delegation

EXTENDS = "delegation"
LACKS = {"items": "the sets task deals its own, which people share by human.item_set"}
ITEMS = 2**20
"""The stock from which numbered sets are cut."""


class Me(Human):
    item_set = Parameter(
        "people with one number meet the same items; 0 gives each their own", 0, 0, 10**6, integer=True
    )


def _counter(meaning: str) -> Field:
    return Field(meaning, column=False, setting=lambda block: 0, varies=True)


class Trial(delegation.Trial):
    set_size = Field("the items in a set", column=False, setting=lambda block: block.trials)
    rights_dealt = _counter("the set's items so far that the AI got right")
    wrongs_dealt = _counter("those that it got wrong")
    item = Field("this one's place in its set, from 0, with the AI's errors first", column=False)


def deal(me: SelfAssessing, trial: Trial) -> None:
    """Draws without replacement, so that every order of the set's errors is equally likely."""
    dealt = trial.rights_dealt + trial.wrongs_dealt
    # Mesa and the closed loop can go on past the end of a set, which then starts again.
    going = 1.0 if dealt < trial.set_size else 0.0
    rights, wrongs = going * trial.rights_dealt, going * trial.wrongs_dealt
    errors = np.rint((1.0 - me.accuracy) * trial.set_size)
    chance = (errors - wrongs) / (trial.set_size - rights - wrongs)
    trial.ai_correct = 1.0 if chance <= 0.0 or normal_cdf(-trial.noise) > chance else 0.0
    trial.item = errors + rights if trial.ai_correct > 0.0 else wrongs
    trial.rights_dealt = rights + trial.ai_correct
    trial.wrongs_dealt = wrongs + 1.0 - trial.ai_correct


def share_item(me: Me, trial: Trial, data: Array) -> None:
    """An AI is as sure of an item whoever meets it."""
    if me.item_set > 0.0:
        trial.confidence_noise = data[(int(me.item_set) * int(trial.set_size) + int(trial.item)) % ITEMS]


def see_confidence(model: Any, me: Human, trial: Trial) -> None:
    """The confidence is a second claim, which is kept or broken as the signal is (ours)."""
    if trial.feedback > 0.0:
        me.kept, me.broken = _trust.update_counts(
            me.kept, me.broken, trial.ai_confidence, trial.outcome, me.letdown, 0.0
        )
    trial.trust = model.rate_trust(me)


@cache
def _stock() -> Array:
    """The noise in the AI's confidence on each item. NumPy keeps this generator's numbers for good."""
    return np.random.RandomState(0).standard_normal(ITEMS).astype(np.float32)


def _is_dealt(ai: Model) -> bool:
    """An AI that assesses its own answers, as `replay` does, keeps them."""
    return ai.inherits(SelfAssessing) and not ai.defines("assess")


STAGES = (
    Stage(deal, "ai", using=_is_dealt, before="assess"),
    Stage(
        share_item,
        "human",
        when=lambda block: _is_dealt(block.ai.model),
        gives="ai_confidence",
        data=lambda block: _stock(),
        before="assess",
    ),
    Stage(see_confidence, "human", before="observe"),
)
