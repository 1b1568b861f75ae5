"""The profiles that people draw from, and the value of a formula's terms for each profile and block."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...agents.distributions import Array
from ...scenarios.schedule import Scenario
from ..engine.streams import name_bits
from ..errors import InputError, suggest
from ..io.tables.layout import LABELS
from ..io.tables.names import normalise
from .fitted_terms import KEY, FittedPart, fitted_parts, part_names
from .formula_columns import read_column
from .levels import TRUTH, as_columns, as_factor, find_level
from .options import is_number
from .terms import Part, learn_parts, parts_of
from .values import distribution

PROFILES = 4096
_NO_FIT = {"means": {}, "covariates": {}, "levels": {}}


def _shuffled(name: str, count: int) -> Array:
    """Evenly spaced shares, in an order that belongs to the name."""
    return (np.random.default_rng(int(name_bits(name))).permutation(count) + 0.5) / count


def _typed(name: str, value: Any, count: int) -> Array:
    key, places = f"population.covariates.{name}", _shuffled(name, count)
    if isinstance(value, Mapping) and "dist" in value:
        return distribution(key, dict(value)).from_normal(ndtri(places))
    levels = list(value) if isinstance(value, Mapping | list) else [value]
    levels = [str(level).lower() if isinstance(level, bool) else level for level in levels]
    shares = list(value.values()) if isinstance(value, Mapping) else [1] * len(levels)
    plain = all(np.isfinite(own) if is_number(own) else isinstance(own, str) and own for own in levels)
    positive = all(is_number(share) and share > 0 for share in shares)
    if not (levels and plain and positive and (isinstance(value, list) or abs(sum(shares) - 1) < 0.011)):
        raise InputError(
            f"{key} takes one value, a distribution such as {{dist:normal,mean:0,sd:1}}, a [list] of "
            "equally likely levels, or levels with shares that add up to 1, as in {novice:0.7,expert:0.3}."
        )
    column = np.array(levels, dtype=float if all(map(is_number, levels)) and name not in LABELS else str)
    return column[np.searchsorted(np.cumsum(shares) / sum(shares), places)]


def _of_the_table(scenario: Scenario, name: str, readers: Sequence[Part], is_factor: bool) -> Array | None:
    """Each recorded person's value in this column, if every one of them has just one."""
    assert scenario.recorded
    key, labels, first = "scenario.data", scenario.recorded.labels, scenario.recorded.first_trial
    column = labels[name].to_pandas()
    codes = pd.factorize(column)[0]
    if (codes < 0).any() or (codes != np.repeat(codes[first[:-1]], np.diff(first))).any():
        return None
    people = pd.DataFrame({"person": labels["source"].to_pandas(), name: column}).iloc[first[:-1]]
    people.attrs["ambiguous"] = scenario.recorded.ambiguous
    is_factor = is_factor or any(part.level(key) is not None for part in readers)
    as_is = any(name in part.read(key).as_is for part in readers)
    values = read_column(key, name, people, is_factor, as_is, drop="scenario.drop")
    return np.asarray(values, dtype=str) if isinstance(values, pd.Categorical) else values


class Profiles:
    """A variable comes from what was typed, the scenario's blocks or table, or else the fit's own people."""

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
        self.recorded, in_table = bool(recorded), recorded.labels.column_names if recorded else []
        fitted_people = max(map(len, self.fitted["means"].values()), default=1)
        self.sources = len(recorded.lengths) if recorded else 1
        self.count = self.sources * -(-max(PROFILES, fitted_people) // self.sources)
        self._who = (_shuffled("fitted people", self.count) * fitted_people).astype(int)

        given, parts = {}, [*typed_parts, *filter(None, (self.parts[name].part for name in fitted_names))]
        for name in sorted(set(in_table) - set(reserved)):
            if readers := [part for part in parts if name in part.read(KEY).variables]:
                values = _of_the_table(scenario, name, readers, name in self.fitted["levels"])
                given |= {} if values is None else {name: np.resize(values, self.count)}
        for name, value in self.typed.items():
            is_name = name.isidentifier() or name in self.fitted["covariates"]
            if name in (*reserved, *in_table) or name.startswith("_") or not is_name:
                raise InputError(
                    f"population.covariates.{name}: choose a name of letters and digits that is not already "
                    "a parameter, or a column of the trials."
                )
            given[name] = _typed(name, value, self.count)
        self.covariates = {
            name: np.array(values)[self._who]
            for name, values in self.fitted["covariates"].items()
            if name not in (*reserved, *in_table)
        } | given
        self._columns = {name: values[None] for name, values in self.covariates.items()}
        if not recorded:
            self._columns["block"] = np.array([[block.name] for block in scenario.blocks])
        self._given = {*given, *(() if recorded else ("block",))}

    def _over(self, names: Collection[str], measure: Callable[[dict[str, Any]], Array]) -> Array:
        """`measure` of these variables' columns, as (block, profile). A constant axis has size 1."""
        grids = np.broadcast_arrays(*(self._columns[name] for name in names))
        return np.reshape(measure(as_columns(dict(zip(names, grids, strict=True)))), grids[0].shape)

    def typed_term(self, key: str, term: str) -> Array:
        return np.asarray(prod(self._typed_part(key, part) for part in parts_of(key, term)))

    def _typed_part(self, key: str, part: Part) -> Array:
        if part.learns(key):
            for fitted in self.parts.values():
                if fitted.part and fitted.part.identity(key) == part.identity(key):
                    return self._fitted_part(fitted)[0]
        names = part.read(key).variables
        if unknown := names - self._columns.keys():
            name = min(unknown)
            also = "a column that is the same on all of a person's trials" if self.recorded else "block"
            raise InputError(
                f"{key}: {name} is not in population.covariates, nor {also}. {suggest(name, self._columns)}"
            )
        if part.learns(key) and all(len(np.unique(self._columns[name])) == 1 for name in names):
            raise part.cannot_learn(key, "it cannot serve where they all have one value")
        return self._over(names, lambda columns: self._measure(key, part, columns))

    def _measure(self, key: str, part: Part, columns: dict[str, Any]) -> Array:
        expression = part.read(key)
        value = expression.evaluate(key, columns, {}, learning=True)
        if (level := part.level(key)) is not None:
            levels = list((factor := as_factor(value)).categories)
            match = find_level(key, level, levels)
            # A sweep may give everyone one level after another.
            values = [self.typed.get(name, []) for name in expression.variables]
            if match is None and any(isinstance(each, Mapping | list) for each in values):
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

    def fitted_term(self, term: str, effect: Mapping[str, Any]) -> Array:
        """Its distance from where the fit's centres hold."""
        parts = {name: self._fitted_part(self.parts[name]) for name in part_names(term, effect)}
        column = prod(values for name, (values, _) in parts.items() if name not in effect.get("within", ()))
        if within := effect.get("within"):
            # The mean of a product is not the product of the means.
            together = np.array(self.fitted["means"][":".join(within)])[self._who]
            any_known = sum(parts[name][1] for name in within)
            column = column * np.where(any_known, prod(parts[name][0] for name in within), together)
        return column - effect["at"]

    def _fitted_part(self, fitted: FittedPart) -> tuple[Array, Array]:
        """With where the scenario gives it. Elsewhere it is a fitted person's mean over trials."""
        names, means = fitted.variables, fitted.means[self._who]
        values, known = means, np.array(False)
        if not names & self._given:
            known = np.array(names <= self.covariates.keys() and not self.recorded)
        elif fitted.part and names <= self._columns.keys():
            values = self._over(names, lambda columns: self._recomputed(fitted, columns))
            known = ~np.isnan(values)
        if not known.all():
            if typed := names & self.typed.keys():
                raise InputError(
                    f"population.covariates.{min(typed)}: the fit's {fitted.name} cannot take it. "
                    + self._advice(fitted, min(typed))
                )
            whole = "person" if self.recorded else "person or block"
            self.notes.append(
                f"The fit has an effect of {' and '.join(sorted(names))}. Where this scenario gives a "
                f"{whole} no one value that the fit knows, a fitted person's mean over trials stands in."
            )
        return np.atleast_2d(np.where(known, values, means)), known

    def _recomputed(self, fitted: FittedPart, columns: dict[str, Any]) -> Array:
        """NaN at a level that the fit never met."""
        assert fitted.part
        values = np.polyval(fitted.rescaled, fitted.part.values(KEY, columns))
        for name in columns.keys() & self.fitted["levels"].keys():
            factor, levels = as_factor(columns[name]), self.fitted["levels"][name]
            is_new = np.array([find_level(KEY, level, levels) is None for level in factor.categories])
            values[is_new[factor.codes]] = np.nan
        return values

    def _advice(self, fitted: FittedPart, name: str) -> str:
        if not fitted.part:
            return "An earlier release saved too little of that term. Fit it again."
        if lacking := fitted.variables - self._columns.keys():
            return f"It also reads {min(lacking)}, which has no one value here."
        return f"Its levels are {', '.join(fitted.part.coding or self.fitted['levels'].get(name, []))}."
