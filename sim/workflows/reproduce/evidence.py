"""What each kind of claim asks of the repeats, and whether they give it."""

from collections.abc import Mapping
from math import inf, nan
from typing import NamedTuple

import numpy as np

from ....agents.distributions import Array
from .repeating import batches
from .statistics import TAIL, Difference

LEVEL = 0.05
TOLERANCE = 0.2
"""How far our mean may miss a paper's number, as a share of its distance to the nearer end of its scale."""
STEADY = 0.95
"""The share of repeats in which a direction must hold."""
LENIENT, STRICT = 3, -3
"""Standard errors of the simulation, added in a claim's favour or against it."""


class Evidence(NamedTuple):
    """One statistic over the repeats. A criterion is an array over them, met if its mean is positive."""

    claim: str
    paper: float
    """NaN where the paper gives no number."""
    values: Array
    criteria: Mapping[str, Array]
    """Under the words for its not being met. Context has none."""
    sign: Array | None = None
    """For a test, the lesser criterion that the difference has the paper's sign."""
    agrees: Array | None = None
    """For a test, whether each repeat came out as the paper's did."""
    tuned: bool = False
    fits: int | None = None
    """Where runs of repeats share a fit or a training, how many such runs there are."""

    @property
    def independent(self) -> int:
        return self.fits or len(self.values)

    @property
    def centre(self) -> float:
        """The mean, or for a p value the median."""
        return float(np.mean(self.values) if self.agrees is None else np.median(self.values))

    def _meets(self, criterion: Array, errors: int) -> bool:
        """Says whether the criterion's mean is positive, once `errors` batch-means errors are added."""
        starts = [batch.start for batch in batches(len(criterion), self.independent)]
        means = np.add.reduceat(criterion, starts) / np.diff([*starts, len(criterion)])
        return bool(criterion.mean() + errors * means.std(ddof=1) / np.sqrt(len(means)) > 0)

    def unmet(self, errors: int) -> list[str]:
        return [words for words, criterion in self.criteria.items() if not self._meets(criterion, errors)]

    def holds(self, errors: int) -> bool:
        """Says whether the claim holds in full or, for a test, at least in its sign."""
        return not self.unmet(errors) or (self.sign is not None and self._meets(self.sign, errors))


def _steady(values: Array, sign: int) -> Array:
    return (values * sign > 0) - STEADY


def number(claim: str, paper: float, values: Array, top: float = inf, tuned: bool = False) -> Evidence:
    """Returns the evidence on a number that the paper gives.

    `top` is the largest size on the scale. The tolerance comes from `paper`, so no range widens it.
    """
    tolerance = TOLERANCE * min(abs(paper), top - abs(paper))
    criteria = {
        "ours is too low": values - (paper - tolerance),
        "ours is too high": paper + tolerance - values,
        "the paper's is above our range": (values >= paper) - TAIL,
        "the paper's is below our range": (values <= paper) - TAIL,
    }
    return Evidence(claim, paper, values, criteria, tuned=tuned)


def direction(claim: str, sign: int, values: Array, tuned: bool = False) -> Evidence:
    """Returns the evidence on an effect of which the paper's text gives only the sign."""
    return Evidence(claim, nan, values, {"too few repeats have its sign": _steady(values, sign)}, tuned=tuned)


def significant(claim: str, paper: float, difference: Difference, sign: int, tuned: bool = False) -> Evidence:
    """Returns the evidence on a difference that the paper found. `paper` is its p, or its bound on p."""
    agrees = (difference.p < LEVEL) & (difference.mean * sign > 0)
    criteria = {"too few repeats find it": agrees - 0.5}
    return Evidence(claim, paper, difference.p, criteria, _steady(difference.mean, sign), agrees, tuned)


def not_significant(claim: str, paper: float, difference: Difference) -> Evidence:
    """Returns the evidence on a difference that the paper looked for and did not find."""
    agrees = difference.p >= LEVEL
    return Evidence(
        claim, paper, difference.p, {"most repeats find a difference": agrees - 0.5}, agrees=agrees
    )


def context(finding: str, values: Array, agrees: Array | None = None) -> Evidence:
    """Returns a figure of our own, about which the paper claims nothing."""
    return Evidence(f"Context: {finding}", nan, values, {}, agrees=agrees)


def not_modelled(claim: str, paper: float = nan) -> Evidence:
    return Evidence(claim, paper, np.empty(0), {})
