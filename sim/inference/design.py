"""Effects: how conditions and covariates move each parameter, on the scale of its prior.

A person's z-value of a parameter is intercept + Σ coefficient·term + their deviation. The part of a term
that differs between people moves the person's mean. The part that varies within a person is a further
coordinate of their likelihood, which all people share.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..config.formulas import term_columns
from ..config.terms import MOST_TERMS, Part
from ..errors import InputError, suggest

_SAME = 1e-9


class Term(NamedTuple):
    parameter: int
    """Its position among the free parameters."""
    name: str
    centre: float
    scale: float
    """The model's column is (the formula's − centre) / scale, so that one prior suits every term."""


class Variants(NamedTuple):
    """A variant is one person under one set of conditions, and so has one value of each parameter."""

    of_trial: Array
    """Each trial's variant, counted within its person."""
    first: Array
    """The position of each person's first variant, followed by the number of variants."""
    offsets: Array
    """(variant, `within` term): how far the term lies from the person's mean."""


@dataclass(frozen=True, eq=False)
class Design:
    """Coefficients run over the parameters' intercepts, and then the terms. Coordinates run over the
    parameters, and then the terms that vary within people."""

    parameters: int
    terms: Sequence[Term]
    columns: Array
    """(trial, term), with each person's trials together."""
    first_trial: Array
    parts: Sequence[tuple[Part, ...]] = ()
    """For each term, what gives its column for other people."""

    @cached_property
    def person(self) -> Array:
        return np.repeat(np.arange(len(self.first_trial) - 1), np.diff(self.first_trial))

    @cached_property
    def means(self) -> Array:
        """The mean of each term over each person's trials, as (person, term)."""
        return np.add.reduceat(self.columns, self.first_trial[:-1]) / np.diff(self.first_trial)[:, None]

    @cached_property
    def within(self) -> Array:
        """The positions of the terms that vary within someone."""
        return np.flatnonzero((np.abs(self.columns - self.means[self.person]) > _SAME).any(axis=0))

    @property
    def coordinates(self) -> int:
        return self.parameters + len(self.within)

    @cached_property
    def matrices(self) -> Array:
        """The matrices X that give each person's mean coordinates Xβ, as (person, coordinate, coefficient).

        Where they are all the same, one stands for everyone.
        """
        means = self.means if np.ptp(self.means, axis=0).max(initial=0) > _SAME else self.means[:1]
        matrices = np.tile(np.eye(self.coordinates, self.parameters + len(self.terms)), (len(means), 1, 1))
        matrices[:, self.parameters :] = 0
        matrices[:, self.parameters + np.arange(len(self.within)), self.parameters + self.within] = 1
        for at, term in enumerate(self.terms):
            matrices[:, term.parameter, self.parameters + at] = means[:, at]
        return matrices

    @cached_property
    def variants(self) -> Variants:
        offsets = (self.columns - self.means[self.person])[:, self.within]
        rows, variant = np.unique(np.column_stack([self.person, offsets]), axis=0, return_inverse=True)
        first = np.searchsorted(rows[:, 0], np.arange(len(self.first_trial)))
        return Variants(variant - first[self.person], first, rows[:, 1:])

    def terms_of(self, parameter: int) -> list[int]:
        """Returns the positions of the terms that move the free parameter at this position."""
        return [at for at, term in enumerate(self.terms) if term.parameter == parameter]

    def estimable(self, informative: Array) -> Array:
        """Returns whether each term is estimable: not collinear with its parameter's other terms.

        Only the trials that are `informative` about the parameter count. That array is (trial, parameter).
        """
        estimable = np.zeros(len(self.terms), dtype=bool)
        for parameter in {term.parameter for term in self.terms}:
            terms = self.terms_of(parameter)
            rows = self.columns[informative[:, parameter]][:, terms]
            rows = np.column_stack([np.ones(len(rows)), rows])
            crossed = rows.T @ rows
            estimable[terms] = (
                np.diag(np.linalg.pinv(crossed, 1e-10, hermitian=True) @ crossed)[1:] > 1 - 1e-6
            )
        return estimable


def make_design(
    trials: pd.DataFrame, first_trial: Array, names: Sequence[str], effects: Mapping[str, str]
) -> Design:
    """Builds the columns of the `effects`, which are formulas for some of the free parameters in `names`.

    `trials` lie person by person, and `first_trial` says where each person starts and the last one ends.
    """
    terms, parts, columns, made = [], [], [np.empty((len(trials), 0))], {}
    for name, formula in effects.items():
        if name not in names:
            raise InputError(f"effects.{name}: {name} is not a free parameter. {suggest(name, names)}")
        if formula not in made:
            made[formula] = term_columns(f"effects.{name}", formula, trials)
        for label, factors, values in made[formula]:
            parts.append(factors)
            scale = float(np.ptp(values) if len(np.unique(values)) <= 2 else 2 * values.std()) or 1.0
            terms.append(Term(names.index(name), label, float(values.mean()), scale))
            columns.append((values[:, None] - values.mean()) / scale)
    if len(terms) > MOST_TERMS:
        raise InputError(f"effects: the formulas have {len(terms):,} terms, and the limit is {MOST_TERMS}.")
    return Design(len(names), terms, np.hstack(columns), first_trial, parts)
