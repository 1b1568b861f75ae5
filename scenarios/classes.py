"""Answers that differ in how common they are, and in what it costs to mistake them."""

from math import log
from typing import NamedTuple


class Classes(NamedTuple):
    names: tuple[str, ...]
    rates: tuple[float, ...]
    costs: tuple[tuple[float, ...], ...]
    """The cost of each error, by the true class and then by the answer given."""
    negative: int = 0
    """The class that specificity is about. The others are positive."""

    @property
    def log_odds(self) -> float:
        """The log odds of a positive case."""
        return log((1 - self.rates[self.negative]) / self.rates[self.negative])

    @property
    def log_beta(self) -> float:
        """With two classes, the log likelihood ratio above which "positive" is the cheaper answer."""
        negative, positive = self.negative, 1 - self.negative
        false_alarm, miss = self.costs[negative][positive], self.costs[positive][negative]
        # An error that is free would put it at infinity.
        least = 1e-9 * (false_alarm + miss)
        return log(max(false_alarm, least) / max(miss, least)) - self.log_odds
