"""What real studies say of `judge`'s parameters: a random-effects meta-analysis of each study's own fit.

Everything is in scores of the parameters' priors. `scripts/rebuild_empirical.py` writes the figures.
"""

from collections.abc import Collection, Mapping
from functools import cache
from math import exp, log
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..agents.distributions import Distribution, LogNormal, Normal

FIGURES = Path(__file__).with_name("empirical.yaml")
MODEL = "judge"
OF_THE_ITEMS = ("handicap", "bend", "error_correlation")
"""They describe a study's items and its AI, and so do not carry over to another."""

# Before any study, half of a centre's variance is taken to lie between studies, and half of a log spread's.
_CENTRE, _LOG_SPREAD = Normal(0, 1), Normal(log(0.75), 0.7)
_BETWEEN = np.linspace(0.01, 4, 200)


class Experience(NamedTuple):
    """What to expect of a parameter in a new study."""

    centre: Normal
    spread: Distribution | None = None
    """Of the SD between its people, unless they share it."""


@cache
def studies() -> dict[str, Any]:
    """By name, each one's credit and estimates. Do not change the result: it is shared."""
    import yaml

    return yaml.load(FIGURES.read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def size_of(trials: Any) -> dict[str, int]:
    """Enough of a trial table to know it again."""
    right = trials["ai_correct"] if "ai_correct" in trials else np.empty(0)
    return {
        "people": int(trials["person"].nunique()),
        "advised": int((right >= 0).sum()),
        "ai_right": int((right == 1).sum()),
    }


def studies_in(trials: Any) -> list[str]:
    """The study that this table is, if it is one of them. A prior for it must leave it out."""
    size = size_of(trials)
    return [name for name, study in studies().items() if study["size"] == size]


def predictive(estimates: list[list[float]], prior: Normal) -> Normal:
    """A new study's value, from (estimate, standard error) in some others. Their SD is half-normal."""
    values, errors = np.reshape(estimates, (-1, 2)).T
    half, between = prior.sd**2 / 2, _BETWEEN**2 * prior.sd**2 / 2
    weights = 1 / (errors**2 + between[:, None])
    precision = 1 / half + weights.sum(axis=1)
    means = (weights @ (values - prior.mean)) / precision
    misfit = weights @ (values - prior.mean) ** 2 - precision * means**2 + _BETWEEN**2
    log_posterior = (np.log(weights).sum(axis=1) - np.log(precision) - misfit) / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    mean = posterior @ means
    return Normal(
        float(prior.mean + mean), float(np.sqrt(posterior @ (between + 1 / precision + (means - mean) ** 2)))
    )


def experience(
    without: Collection[str] = (), figures: Mapping[str, Any] | None = None
) -> dict[str, Experience]:
    """By parameter, from all the studies but those named."""
    kept = [own for name, own in (figures or studies()).items() if name not in without]
    found = {}
    for name in dict.fromkeys(name for own in kept for name in own["centres"] if name not in OF_THE_ITEMS):
        centres, spreads = (
            [own[part][name] for own in kept if name in own[part]] for part in ("centres", "log_spreads")
        )
        spread = predictive(spreads, _LOG_SPREAD) if spreads else None
        found[name] = Experience(
            predictive(centres, _CENTRE), spread and LogNormal(exp(spread.mean), spread.sd)
        )
    return found


def shift_sd(without: Collection[str] = ()) -> float:
    """How far two conditions of a study differ in log odds of switching, beyond what `judge` explains.

    It is the root mean square of the studies' own SDs. With none left, it is that of them all.
    """
    kept = [own for name, own in studies().items() if name not in without] or studies().values()
    return float(np.sqrt(np.mean([own["shift_sd"] ** 2 for own in kept])))
