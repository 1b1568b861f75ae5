"""The covariates of simulated people, and the value that they give a formula's terms in each block.

A profile is one combination of the covariates' values. There are a few thousand, and each person draws one.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...agents.distributions import Array
from ...scenarios.schedule import Scenario
from ..engine.streams import name_bits
from ..errors import InputError, suggest
from ..io.tables.layout import LABELS
from ..io.tables.names import TRUTH, normalise
from .fitted_terms import KEY, FittedPart, check_reach, fitted_parts, part_names
from .levels import as_columns, as_factor, find_level
from .options import is_number
from .recorded_covariates import RecordedCovariates
from .terms import Part, learn_parts, parts_of
from .values import distribution

PROFILES = 4096
_NO_FIT = {"means": {}, "covariates": {}, "levels": {}}


class _PartValues(NamedTuple):
    values: Array
    known: Array
    """Where the scenario gives the value. Elsewhere it is a fitted person's mean over trials."""


def _shuffled(name: str, count: int) -> Array:
    """Evenly spaced shares, in an order that belongs to the name."""
    return (np.random.default_rng(int(name_bits(name))).permutation(count) + 0.5) / count


def _typed(name: str, value: Any, count: int) -> Array:
    """The values of `count` profiles, from a covariate's setting."""
    key, places = f"population.covariates.{name}", _shuffled(name, count)
    if isinstance(value, Mapping) and "dist" in value:
        return distribution(key, dict(value)).from_normal(ndtri(places))
    levels = list(value) if isinstance(value, Mapping | list) else [value]
    levels = [str(level).lower() if isinstance(level, bool) else level for level in levels]
    shares = list(value.values()) if isinstance(value, Mapping) else [1] * len(levels)
    plain = all(
        np.isfinite(level) if is_number(level) else isinstance(level, str) and level for level in levels
    )
    positive = all(is_number(share) and share > 0 for share in shares)
    if not (levels and plain and positive and (isinstance(value, list) or abs(sum(shares) - 1) < 0.011)):
        raise InputError(
            f"{key} takes one value, a distribution such as {{dist:normal,mean:0,sd:1}}, a [list] of "
            "equally likely levels, or levels with shares that add up to 1, as in {novice:0.7,expert:0.3}."
        )
    column = np.array(levels, dtype=float if all(map(is_number, levels)) and name not in LABELS else str)
    return column[np.searchsorted(np.cumsum(shares) / sum(shares), places)]


class Profiles:
    """A population's profiles.

    Each variable comes from what was typed, from the scenario's blocks or table, or else from the fit's own
    people.
    """

    def __init__(
        self,
        typed: Mapping[str, Any],
        record: Mapping[str, Any],
        scenario: Scenario,
        typed_parts: Sequence[Part],
        fitted_names: Collection[str],
        reserved: Collection[str],
    ) -> None:
        """`record` is the fit's, of whose parts those named are in use. `reserved` names other columns."""
        self.fitted, recorded = record.get("people") or _NO_FIT, scenario.recorded
        self.parts, self.typed = fitted_parts(record), {normalise(name): typed[name] for name in typed}
        self.notes: list[str] = []
        self._table = RecordedCovariates(recorded, self.fitted) if recorded else None
        in_table = recorded.labels.column_names if recorded else []
        fitted_people = max(map(len, self.fitted["means"].values()), default=1)
        self.sources = len(recorded.lengths) if recorded else 1
        self.count = self.sources * ceil(max(PROFILES, fitted_people) / self.sources)
        self._fitted_person = (_shuffled("fitted people", self.count) * fitted_people).astype(int)

        given = self._from_table(
            [*typed_parts, *filter(None, (self.parts[name].part for name in fitted_names))]
        )
        for name, value in self.typed.items():
            is_free = name.isidentifier() and not name.startswith("_") and name not in reserved
            was_fitted = name in self.fitted["covariates"] and name != "block"
            if name in in_table or not (is_free or was_fitted):
                raise InputError(
                    f"population.covariates.{name}: choose a name of letters and digits that is not already "
                    "a parameter, or a column of the trials."
                )
            given[name] = _typed(name, value, self.count)
        variables = {
            name: np.array(values)[self._fitted_person]
            for name, values in self.fitted["covariates"].items()
            if name not in in_table
        } | given
        # A variable with a reserved name acts, but the results have no room for its column.
        self.covariates = {name: values for name, values in variables.items() if name not in reserved}
        self._columns = {name: values[None] for name, values in variables.items()}
        if not recorded:
            self._columns["block"] = np.array([[block.name] for block in scenario.blocks])
        self._given = {*given, *(() if recorded else ("block",))}

    def _from_table(self, parts: Sequence[Part]) -> dict[str, Array]:
        """Each profile's value of the variables that these parts read and a replayed table can give."""
        table, columns = self._table, {}
        for name in sorted({name for part in parts for name in part.read(KEY).variables}):
            if table and table.has(name) and not table.obstacle(name):
                readers = [part for part in parts if name in part.read(KEY).variables]
                columns[name] = np.resize(table.values(name, readers), self.count)
        return columns

    def _over(self, names: Collection[str], measure: Callable[[dict[str, Any]], Array]) -> Array:
        """`measure` of these variables' columns, as (block, profile). A constant axis has size 1."""
        grids = np.broadcast_arrays(*(self._columns[name] for name in names))
        return np.reshape(measure(as_columns(dict(zip(names, grids, strict=True)))), grids[0].shape)

    def typed_term(self, key: str, term: str) -> Array:
        """The value of a term that the user typed under the setting `key`, as (block, profile)."""
        return np.asarray(prod(self._typed_part(key, part) for part in parts_of(key, term)))

    def _typed_part(self, key: str, part: Part) -> Array:
        if part.learns(key):
            for fitted in self.parts.values():
                if fitted.part and fitted.part.identity(key) == part.identity(key):
                    return self._fitted_part(fitted, f"{key}.{part.name}").values
        names = part.read(key).variables
        if unknown := names - self._columns.keys():
            name = min(unknown)
            also = "a column that is the same on all of a person's trials" if self._table else "block"
            raise InputError(
                f"{key}: {name} is not in population.covariates, nor {also}. {suggest(name, self._columns)}"
            )
        if part.learns(key) and all(len(np.unique(self._columns[name])) == 1 for name in names):
            raise part.cannot_learn(key, "it cannot serve where they all have one value")
        return self._over(names, lambda columns: self._measure(key, part, columns))

    def _measure(self, key: str, part: Part, columns: dict[str, Any]) -> Array:
        expression = part.read(key)
        # A sweep may give everyone one level after another, so a single typed value need not be the level.
        mixed = {
            name: columns[name] for name in columns if isinstance(self.typed.get(name, []), Mapping | list)
        }
        expression.check_compared_levels(key, mixed)
        value = expression.evaluate(key, columns, {}, learning=True)
        if (level := part.level(key)) is not None:
            levels = list((factor := as_factor(value)).categories)
            match = find_level(key, level, levels)
            if match is None and mixed:
                raise InputError(f"{key}: {part.expression} has no level {level}. {suggest(level, levels)}")
            return np.asarray(factor == match, dtype=float)
        if part.label is None and isinstance(value, pd.Categorical) and set(value.categories) <= TRUTH.keys():
            return part.values(key, columns)
        learnt = learn_parts(key, part.expression, part.expression, columns)
        for candidate in learnt:
            if candidate.label == part.label:
                return candidate.values(key, columns)
        names = [candidate.name for candidate in learnt] or [f"{part.expression}[T.LEVEL]"]
        raise InputError(f"{key}: {part.name} is not a term. Name one of {', '.join(names)}.")

    def fitted_term(self, key: str, term: str, effect: Mapping[str, Any]) -> Array:
        """A fitted term's distance from where the fit's centres hold, as (block, profile).

        `effect` is its entry in the record, and `key` the setting that holds its parameter's effects.
        """
        between, within, *_ = self._factors(key, term, effect)
        return between * within - effect["at"]

    def fitted_offset(self, key: str, term: str, effect: Mapping[str, Any], share: float) -> Array:
        """A fitted term's distance from the person's mean, which is what their slope multiplies.

        The `share` w of the term's variance lay within the fitted people, whose means m average m̄. Someone
        who is met at a high value x tends to have a high mean, so theirs is drawn given x, as

            m̄ + (1 − w)(x − m̄) + √w (m − m̄).

        Over the fitted values of x, people then lie as far from their means as the fitted ones did.
        """
        between, within, usual, known = self._factors(key, term, effect)
        met = np.atleast_2d(within).mean(axis=0)
        centre = np.mean(usual)
        mean = centre + (1 - share) * (met - centre) + np.sqrt(share) * (usual - centre)
        return between * np.where(known, within - mean, 0)

    def _factors(self, key: str, term: str, effect: Mapping[str, Any]) -> tuple[Any, Any, Any, Any]:
        """The products of a term's between-person and within-person parts, the second's usual value, and
        where the scenario gives the second."""
        parts = {
            name: self._fitted_part(self.parts[name], f"{key}.{term}") for name in part_names(term, effect)
        }
        within = effect.get("within", ())
        between = prod(part.values for name, part in parts.items() if name not in within)
        if not within:
            return between, 1, 1, False
        # The mean of a product is not the product of the means.
        usual = np.array(self.fitted["means"][":".join(within)])[self._fitted_person]
        known = sum(parts[name].known for name in within)
        return between, np.where(known, prod(parts[name].values for name in within), usual), usual, known

    def _fitted_part(self, fitted: FittedPart, setting: str) -> _PartValues:
        """`setting` is the one that would replace the slope of the part's term."""
        names, means = fitted.variables, fitted.means[self._fitted_person]
        values, known = means, np.array(False)
        if not names & self._given:
            known = np.array(names <= self._columns.keys() and not self._table)
        elif fitted.part and names <= self._columns.keys():
            values = self._over(names, lambda columns: self._recomputed(fitted, columns))
            known = ~np.isnan(values)
        if not known.all():
            self._refuse_unused_values(fitted, setting)
            self.notes.append(
                f"The fit has an effect of {' and '.join(sorted(names))}. Where this scenario gives no one "
                "value that the fit knows, a fitted person's mean over trials stands in."
            )
        return _PartValues(np.atleast_2d(np.where(known, values, means)), known)

    def _refuse_unused_values(self, fitted: FittedPart, setting: str) -> None:
        """A mean may stand in for a variable that nothing gives, but not for a typed or replayed one."""
        if typed := sorted(fitted.variables & self.typed.keys()):
            raise InputError(
                f"population.covariates.{typed[0]}: the fit's {fitted.name} cannot take it. "
                + self._advice(fitted, typed[0])
            )
        if (table := self._table) and (replayed := sorted(filter(table.has, fitted.variables))):
            name = next(filter(table.obstacle, replayed), replayed[0])
            raise InputError(
                f"scenario.data: the fit's effect of {name} cannot follow this table's column. "
                f"{table.obstacle(name) or self._advice(fitted, name)} To replay without the effect, set "
                f'"{setting}=0".'
            )

    def _recomputed(self, fitted: FittedPart, columns: dict[str, Any]) -> Array:
        """The part's values for these columns, with NaN at a level that the fit never met."""
        assert fitted.part
        values = np.polyval(fitted.rescaled, fitted.part.values(KEY, columns))
        check_reach(fitted, self.fitted, columns)
        for name in columns.keys() & self.fitted["levels"].keys():
            factor, levels = as_factor(columns[name]), self.fitted["levels"][name]
            is_new = np.array([find_level(KEY, level, levels) is None for level in factor.categories])
            values[is_new[factor.codes]] = np.nan
        return values

    def _advice(self, fitted: FittedPart, name: str) -> str:
        """Says why the part cannot be computed from the values given for this variable."""
        if not fitted.part:
            return "An earlier release saved too little of that term. Fit it again."
        if lacking := fitted.variables - self._columns.keys():
            return f"It also reads {min(lacking)}, which has no one value here."
        return (
            f"The fitted levels are {', '.join(fitted.part.coding or self.fitted['levels'].get(name, []))}."
        )
