"""An adviser's confidence: the posterior of its own answer (ours). It replaces `_self_assessment`'s rule.

On a share w of items the AI knows the answer. On the rest it guesses, and is right by chance, so

    accuracy = w + (1 − w)·chance

It has evidence e = ±d′/2 + z on whether it knows, and its confidence is what that evidence warrants:

    c = chance + (1 − chance)·logistic(d′e + logit w + bias)

So c is never under chance, and it is calibrated unless `bias` is set. A lucky guess feels like an unlucky
one, which caps how well c can tell right answers from wrong ones:

    AUROC = ½ + (w / accuracy)·(Φ(d′/√2) − ½)
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..distributions import Array
from ..maths import logistic
from ..parameters import Derived, Scratch
from ..views import Assessing
from ._self_assessment import SelfAssessing


class Me(SelfAssessing):
    auroc = replace(SelfAssessing.auroc, default=None)
    least_confidence = Derived("1 / options")
    known_share = Derived("w / accuracy: the share of its right answers that the AI knew")
    knew = Scratch("whether it knew this answer")


EDGE = 1e-9
"""Keeps shares off 0 and 1, where their log odds would be infinite."""


def accuracy_on_levels(values: Mapping[str, Array], levels: Sequence[Array], options: int) -> Array:
    """How often the AI is right on items of these difficulties, for a model that does not say."""
    return values["accuracy"]


def share_known(accuracy: Array, options: int) -> Array:
    """Returns w, the share of items whose answer the AI knows. One at chance or below knows none."""
    return np.clip((accuracy - 1 / options) / (1 - 1 / options), EDGE, 1 - EDGE)


def _share_of_right(known: Array, options: int) -> Array:
    return known / (known + (1 - known) / options)


def highest_auroc(accuracy: Array, options: int) -> Array:
    """Returns the AUROC of an AI that always knows when it guesses, which no calibrated AI can pass."""
    return 0.5 + 0.5 * _share_of_right(share_known(accuracy, options), options)


def usual_auroc(accuracy: Array, options: int) -> Array:
    """Returns the AUROC that goes with an accuracy, where none is given.

    With two options, it is that of an ideal observer in equal-variance signal detection. With more, the
    AI tells knowing from guessing as well as such an observer who knows as many answers.
    """
    from scipy.special import ndtr, ndtri

    known = share_known(accuracy, options)
    right = (1 + known) / 2
    of_two = (ndtr(np.sqrt(2) * ndtri(right)) - right**2) / (2 * right * (1 - right))
    return 0.5 + (of_two - 0.5) * _share_of_right(known, options) / _share_of_right(known, 2)


def calibrated_to(accuracy: Array, auroc: Array | None, options: int) -> dict[str, Array]:
    """The derived values of an AI that is right so often on the items that it meets."""
    from scipy.special import logit, ndtri

    auroc = usual_auroc(accuracy, options) if auroc is None else auroc
    known = share_known(accuracy, options)
    known_share = _share_of_right(known, options)
    tells_knowing = np.clip(0.5 + (auroc - 0.5) / known_share, 0.5, 1 - EDGE)
    return {
        "auroc": auroc,
        "highest_auroc": highest_auroc(accuracy, options),
        "accuracy_met": accuracy,
        "separation": np.sqrt(2) * ndtri(tells_knowing),
        "log_odds": logit(known),
        "known_share": known_share,
        "least_confidence": np.array(1 / options),
    }


def assess(me: Me, trial: Assessing) -> float:
    evidence = me.separation * (me.knew - 0.5) + trial.confidence_noise
    knows = logistic(me.separation * evidence + me.assumed_log_odds + me.bias)
    return me.least_confidence + (1.0 - me.least_confidence) * knows
