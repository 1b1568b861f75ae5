"""What items add to a trial: an ease and a pull, which everyone who meets the item shares (ours).

Where a model gives the probability p, a person meets an item with Φ(√(1 + s²)·Φ⁻¹(p) + effect), and the
effect is normal with SD s. The mean over items is p again (Heagerty 1999). That is the same as giving the
item the share s² / (1 + s²) of the variance of the person's noise, which is how the stages do it.

Each of the person's stages here `gives` an observed field, so a fit does not run it.
"""

from typing import Any

from ....agents.maths import normal_cdf, normal_quantile, sqrt
from ...fields import Field, ItemDraw
from ...schedule import numbers
from ...task import Stage
from .. import delegation

HIGHEST_DRAW = 1.0 - 2.0**-24
"""The last single-precision number under 1, so that a choice of probability 1 is still always made."""


def _share(sd: Any) -> Any:
    return numbers(sd) ** 2 / (1 + numbers(sd) ** 2)


class Trial(delegation.Trial):
    item_ease = ItemDraw("how much more often than expected people get the item right, in SDs", "normal")
    item_pull = ItemDraw("how much more often than expected they follow the AI on it, in SDs", "normal")

    ease_share = Field(
        "the item's share of the person's noise", column=False, setting=lambda b: _share(b.items.ease_sd)
    )
    pull_share = Field(
        "its share of the noise in their choice", column=False, setting=lambda b: _share(b.items.pull_sd)
    )


def blend(of_item: float, of_person: float, share: float) -> float:
    """Returns a standard normal from two, of whose variance the item's makes up this share."""
    return sqrt(share) * of_item + sqrt(1.0 - share) * of_person


def feel_pull(trial: Trial) -> None:
    """A low draw makes the person rely."""
    score = blend(-trial.item_pull, normal_quantile(trial.choice_draw), trial.pull_share)
    trial.choice_draw = min(normal_cdf(score), HIGHEST_DRAW)


STAGES = (Stage(feel_pull, "human", gives="relied", before="act"),)
