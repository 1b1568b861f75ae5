"""Turns an accuracy over the standard mix into the ability that gives it."""

from collections.abc import Callable

import numpy as np

from ..distributions import Array

STANDARD_MIX = tuple(level / 10 for level in range(10))


class AbilityCurve:
    """Mean accuracy against ability, tabulated once so that a million people can each have their own."""

    def __init__(self, error_rate: Callable[[Array], Array], low: float, high: float) -> None:
        """`error_rate` is monotone in ability, and on a scale where guessing is 1."""

        def log_odds(ability: Array) -> Array:
            errors = error_rate(ability)
            return np.log1p(-errors) - np.log(errors)

        abilities = np.linspace(low, high, 16385)
        # A smooth interpolant makes the fine table cheap.
        table = np.polynomial.Chebyshev.interpolate(log_odds, 95, (low, high))(abilities)
        order = np.argsort(table)
        self._abilities, self._log_odds = abilities[order], table[order]

    def ability(self, accuracy: Array, chance: float) -> Array:
        """Returns the ability that gives this accuracy, held within the ends of the table."""
        with np.errstate(divide="ignore"):
            log_odds = np.log(np.maximum(accuracy - chance, 0) / (1 - np.asarray(accuracy)))
        return np.interp(log_odds, self._log_odds, self._abilities)

    def accuracy(self, ability: Array, chance: float) -> Array:
        """Returns the accuracy over the standard mix at this ability."""
        order = np.argsort(self._abilities)
        log_odds = np.interp(ability, self._abilities[order], self._log_odds[order])
        return chance + (1 - chance) / (1 + np.exp(-log_odds))
