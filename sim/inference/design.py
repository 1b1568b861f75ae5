"""Effects: how conditions and covariates move each parameter, on the scale of its prior.

A person's z-value of a parameter is intercept + Σ coefficient·column + their deviation. The part of a column
that differs between people moves the person's mean. The part that varies within a person is a further
coordinate of their likelihood, in which they may have a slope that differs from other people's.

The columns are an orthogonal basis of each parameter's terms, all of one length. Independent priors of one
width on their coefficients are then Zellner's g-prior, under which a fit does not depend on a covariate's
origin or unit, or on a factor's baseline. `Design.basis` leads back to the formula's terms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ...agents.distributions import Array
from ..config.formulas import TermColumn, term_columns
from ..config.random_parts import MixedFormula
from ..config.terms import MOST_TERMS, Part
from ..errors import InputError, suggest
from .basis import (
    NEGLIGIBLE,
    identified,
    independent_within_people,
    orthogonal_basis,
    person_means,
    varying_within_people,
    within_people,
)


class Term(NamedTuple):
    parameter: int
    """Its position among the free parameters."""
    name: str
    centre: float
    """Its mean over the fitted trials, at which the parameter's intercept holds."""
    parts: tuple[Part, ...]
    """What gives its values for other people."""
    has_slopes: bool = False
    """Whether each person has a slope."""
    correlated_in: int | None = None
    """The position of the random part with a single bar that its slopes come from, if they do."""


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
    values: Array
    """(trial, term): the formulas' terms as they are, with each person's trials together."""
    first_trial: Array
    basis: Array
    """(term, column): the weight of each centred term in each column."""

    @cached_property
    def columns(self) -> Array:
        """(trial, term): the basis that the coefficients multiply."""
        centred = self.values - [term.centre for term in self.terms]
        columns = np.zeros(centred.shape, order="F")
        # A matrix product may round equal rows differently, which would part trials of one condition.
        for term, column in zip(*np.nonzero(self.basis), strict=True):
            columns[:, column] += self.basis[term, column] * centred[:, term]
        return columns

    @cached_property
    def person(self) -> Array:
        return np.repeat(np.arange(len(self.first_trial) - 1), np.diff(self.first_trial))

    @cached_property
    def means(self) -> Array:
        """The mean of each column over each person's trials, as (person, term)."""
        return person_means(self.columns, self.first_trial)

    @cached_property
    def within(self) -> Array:
        """The positions of the terms that vary within someone."""
        return np.flatnonzero(
            (np.abs(within_people(self.columns, self.first_trial)) > NEGLIGIBLE).any(axis=0)
        )

    @property
    def slopes(self) -> Array:
        """The positions of the terms in which each person has a slope."""
        return np.flatnonzero([term.has_slopes for term in self.terms])

    @property
    def coordinates(self) -> int:
        return self.parameters + len(self.within)

    @cached_property
    def matrices(self) -> Array:
        """The matrices X that give each person's mean coordinates Xβ, as (person, coordinate, coefficient).

        Where they are all the same, one stands for everyone.
        """
        means = self.means if np.ptp(self.means, axis=0).max(initial=0) > NEGLIGIBLE else self.means[:1]
        matrices = np.tile(np.eye(self.coordinates, self.parameters + len(self.terms)), (len(means), 1, 1))
        matrices[:, self.parameters :] = 0
        matrices[:, self.parameters + np.arange(len(self.within)), self.parameters + self.within] = 1
        for at, term in enumerate(self.terms):
            matrices[:, term.parameter, self.parameters + at] = means[:, at]
        return matrices

    @cached_property
    def variants(self) -> Variants:
        offsets = within_people(self.columns[:, self.within], self.first_trial)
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
            estimable[terms] = identified(self.values[:, terms][informative[:, parameter]])
        return estimable

    def lacking_slopes(self, parameter: int) -> list[str]:
        """Names this parameter's terms that call for a slope for each person, and have none."""
        terms = self.terms_of(parameter)
        usual = _default_slopes(self.values, self.first_trial, terms)
        sloped = [at for at in terms if self.terms[at].has_slopes]
        lacking = [at for at in usual if at not in sloped]
        beyond = independent_within_people(self.values, self.first_trial, [*sloped, *lacking])
        return [self.terms[at].name for at in lacking if at in beyond]

    def per_unit(self, coefficients: Array) -> Array:
        """Returns the effect of one unit of each of the formulas' terms. Leading axes of β are kept."""
        return coefficients[..., self.parameters :] @ self.basis.T

    @property
    def scales(self) -> Array:
        """For each term, the change over which its effect has the prior of one column's coefficient."""
        return 1 / np.linalg.norm(self.basis, axis=1)

    def person_slopes(self, coordinates: Array, coefficients: Array) -> Array:
        """Returns each person's effect of one unit of each term in `slopes`, as (person, draw, slope).

        `coordinates` are the people's coordinates of those terms, and `coefficients` the same draws of β.
        A person's slope of cue includes what cue:age adds at their age.
        """
        slopes, offsets = self.slopes, within_people(self.values, self.first_trial)
        deviations = coordinates - coefficients[:, self.parameters + slopes]
        effects = self.per_unit(coefficients)
        totals = effects[:, slopes] + deviations @ self.basis[np.ix_(slopes, slopes)].T
        for parameter in {self.terms[at].parameter for at in slopes}:
            theirs = np.isin(slopes, self.terms_of(parameter))
            sloped = list(slopes[theirs])
            nested = _nested(self.values, self.first_trial, sloped, self.terms_of(parameter))
            if not nested:
                continue
            # Someone whose trials do not show how the terms are related takes everyone's relation.
            usual = np.linalg.lstsq(offsets[:, sloped], offsets[:, nested])[0]
            for person, rows in enumerate(np.split(offsets, self.first_trial[1:-1])):
                rest = np.linalg.lstsq(rows[:, sloped], rows[:, nested] - rows[:, sloped] @ usual)[0]
                totals[person][:, theirs] += effects[:, nested] @ (usual + rest).T
        return totals


def _nested(values: Array, first_trial: Array, sloped: Sequence[int], among: Sequence[int]) -> list[int]:
    """Returns the terms `among` these that vary within people, but only as the `sloped` ones do."""

    def adds_to(earlier: Sequence[int], at: int) -> bool:
        return at in varying_within_people(values, first_trial, [*earlier, at])

    return [at for at in among if at not in sloped and adds_to([], at) and not adds_to(sloped, at)]


def _default_slopes(values: Array, first_trial: Array, among: Sequence[int]) -> list[int]:
    """Returns the terms `among` these that have slopes where a formula has no random part."""
    between_first = sorted(among, key=lambda at: within_people(values[:, [at]], first_trial).any())
    return varying_within_people(values, first_trial, between_first)


def _factors(key: str, term: TermColumn) -> frozenset[str]:
    """Identifies the product that a column comes from, whatever its levels and contrasts."""
    return frozenset(part.read(key).identity for part in term.parts)


def _asked_slopes(
    key: str, formula: MixedFormula, terms: Sequence[TermColumn], within: Sequence[int], trials: pd.DataFrame
) -> dict[int, int | None]:
    """Returns the terms that the formula's random parts give slopes, with their `correlated_in`."""
    asked, factors = {}, [_factors(key, term) for term in terms]
    for position, part in enumerate(formula.by_person):
        for slope in term_columns(key, part.slopes, trials) if part.slopes else ():
            name = ":".join(factor.expression for factor in slope.parts)
            matches = [at for at in range(len(terms)) if factors[at] == _factors(key, slope)]
            if not matches:
                raise InputError(f"{key}: {name} has a slope for each person, so add it as a term too.")
            if not set(matches) & set(within):
                raise InputError(
                    f"{key}: {name} never changes within a person, so nobody can have a slope of it. "
                    "Take it out of the random part."
                )
            asked |= dict.fromkeys(matches, position if part.correlated else None)
    return asked


def make_design(
    trials: pd.DataFrame, first_trial: Array, names: Sequence[str], effects: Mapping[str, MixedFormula]
) -> Design:
    """Builds the design of the `effects`, which are formulas for some of the free parameters in `names`.

    `trials` lie person by person, and `first_trial` says where each person starts and the last one ends.
    As in a maximal mixed model, a term has a slope for each person if it really varies within people, and not
    only as earlier terms do. A formula's random parts replace that default.
    """
    terms, values, bases, made = [], [np.empty((len(trials), 0))], [np.empty((0, 0))], {"": []}
    for name, formula in effects.items():
        key = f"effects.{name}"
        if name not in names:
            raise InputError(f"{key}: {name} is not a free parameter. {suggest(name, names)}")
        if formula.fixed not in made:
            made[formula.fixed] = term_columns(key, formula.fixed, trials)
        columns: list[TermColumn] = made[formula.fixed]
        if (count := len(terms) + len(columns)) > MOST_TERMS:
            raise InputError(
                f"effects: the formulas have at least {count:,} terms, and the limit is {MOST_TERMS}."
            )
        raw = np.array([column.values for column in columns], dtype=float).reshape(-1, len(trials)).T
        within = np.flatnonzero(within_people(raw, first_trial).any(axis=0)).tolist()
        asked = _asked_slopes(key, formula, columns, within, trials)
        if formula.by_person:
            sloped = independent_within_people(raw, first_trial, sorted(asked))
        else:
            sloped = _default_slopes(raw, first_trial, range(len(columns)))
        # In this order, no between-person column comes to vary within people, and no slope reaches a term
        # that is to have none.
        order = sorted(range(len(columns)), key=lambda at: (at in within, at not in sloped))
        bases.append(orthogonal_basis(raw, order))
        values.append(raw)
        terms += [
            Term(names.index(name), label, float(column.mean()), parts, at in sloped, asked.get(at))
            for at, (label, parts, column) in enumerate(columns)
        ]
    return Design(len(names), terms, np.hstack(values), first_trial, np.asarray(block_diag(*bases)))
