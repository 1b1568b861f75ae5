"""The profiles that people draw from, and the value of a formula's terms for each profile and block."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...agents.distributions import Array
from ...scenarios.schedule import Scenario
from ..engine.streams import name_bits
from ..errors import InputError, suggest
from ..io.tables.layout import LABELS
from .formulas import TermPart, as_levels
from .options import is_number
from .values import distribution

PROFILES = 4096
_POINTWISE = {"I", "abs", "exp", "log", "log1p", "log2", "log10", "sqrt"}
_LINEAR = re.compile(r"(center|scale|standardize)\(\w+\)")
_NO_FIT = {"means": {}, "covariates": {}, "levels": {}}


def _shuffled(name: str, count: int) -> Array:
    """Evenly spaced shares, in an order that belongs to the name."""
    return (np.random.default_rng(int(name_bits(name))).permutation(count) + 0.5) / count


def _typed(name: str, value: Any, count: int) -> Array:
    key, places = f"population.covariates.{name}", _shuffled(name, count)
    if isinstance(value, Mapping) and "dist" in value:
        return distribution(key, dict(value)).from_normal(ndtri(places))
    levels = list(value) if isinstance(value, Mapping | list) else [value]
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


def _of_the_table(scenario: Scenario, name: str) -> Array | None:
    """Each recorded person's value in this column, if every one of them has just one."""
    assert scenario.recorded
    column, first = scenario.recorded.labels[name], scenario.recorded.first_trial
    if column.null_count:
        return None
    values = as_levels("scenario.data", name, pd.DataFrame({name: column.to_pandas()}))
    if (values != np.repeat(own := values[first[:-1]], np.diff(first))).any():
        return None
    numbers: Any = pd.to_numeric(own, errors="coerce")
    return own if name in LABELS or np.isnan(numbers).any() else numbers.astype(float)


class Profiles:
    """A variable comes from what was typed, the scenario's blocks or table, or else the fit's own people."""

    def __init__(
        self,
        typed: Mapping[str, Any],
        fitted: Mapping[str, Any] | None,
        scenario: Scenario,
        wanted: Collection[str],
        reserved: Collection[str],
    ) -> None:
        """`wanted` are the variables that effects read, and `reserved` the names of other columns."""
        self.fitted, self.typed, recorded = fitted or _NO_FIT, typed, scenario.recorded
        self.notes: list[str] = []
        self.recorded, in_table = bool(recorded), recorded.labels.column_names if recorded else []
        fitted_people = max(map(len, self.fitted["means"].values()), default=1)
        self.sources = len(recorded.lengths) if recorded else 1
        self.count = self.sources * -(-max(PROFILES, fitted_people) // self.sources)
        self._who = (_shuffled("fitted people", self.count) * fitted_people).astype(int)

        given = {}
        for name in sorted(set(in_table) & set(wanted) - set(reserved)):
            if (own := _of_the_table(scenario, name)) is not None:
                given[name] = np.resize(own, self.count)
        for name, value in typed.items():
            if name in (*reserved, *in_table) or not re.fullmatch(r"[a-z][a-z0-9_]*", str(name)):
                raise InputError(
                    f"population.covariates.{name}: choose a name in lower case that is not already a "
                    "parameter, or a column of the trials."
                )
            given[name] = _typed(name, value, self.count)
        self.covariates = {
            name: np.array(own)[self._who]
            for name, own in self.fitted["covariates"].items()
            if name not in (*reserved, *in_table)
        } | given
        self._columns = {name: own[None] for name, own in self.covariates.items()}
        if not recorded:
            self._columns["block"] = np.array([[block.name] for block in scenario.blocks])
        self._given = {*given, *(() if recorded else ("block",))}

    def _over(self, key: str, names: Collection[str], measure: Any) -> Array:
        """`measure` of a table of these variables, as (block, profile). A constant axis has size 1."""
        grids = np.broadcast_arrays(*(self._columns[name] for name in names))
        rows = pd.DataFrame({name: own.ravel() for name, own in zip(names, grids, strict=True)})
        return np.reshape(measure(key, rows), grids[0].shape)

    def _levels(self, key: str, name: str) -> Array:
        return self._over(key, [name], lambda key, rows: as_levels(key, name, rows))

    def values(self, key: str, part: TermPart) -> Array:
        """Of a part of a typed term."""
        names = part.variables(key)
        if not names or names - self._columns.keys():
            name = min(names - self._columns.keys(), default=part.name)
            also = "a column that is the same on all of a person's trials" if self.recorded else "block"
            raise InputError(
                f"{key}: {name} is not in population.covariates, nor {also}. {suggest(name, self._columns)}"
            )
        # A sweep may give everyone one level after another.
        if part.level is not None and isinstance(self.typed.get(part.expression, []), Mapping | list):
            levels = np.unique(self._levels(key, part.expression)).tolist()
            if part.level not in levels:
                raise InputError(
                    f"{key}: {part.expression} has no level {part.level}. {suggest(part.level, levels)}"
                )
        return self._over(key, names, part.values)

    def fitted_values(self, part: TermPart) -> Array:
        """Of a part of a fitted term. Where the scenario cannot give it, it is a fitted person's own mean."""
        key, means = (
            f"population: the fitted effect of {part.name}",
            np.array(self.fitted["means"][part.name]),
        )
        names, values, known = part.variables(key), 0, np.array(False)
        if not names & self._given:
            values, known = means[self._who], np.array(names <= self.covariates.keys() and not self.recorded)
        elif _LINEAR.fullmatch(part.name) and (ours := self.fitted["covariates"].get(min(names))):
            values, known = np.polyval(np.polyfit(ours, means, 1), self._numbers(key, min(names))), ~known
        elif names <= self._columns.keys() and set(re.findall(r"(\w+)\(", part.expression)) <= _POINTWISE:
            values, known = self._over(key, names, part.values), ~known
            for name in names & self.fitted["levels"].keys():
                known = known & np.isin(self._levels(key, name), self.fitted["levels"][name])
        if not known.all():
            if typed := names & self.typed.keys():
                name = min(typed)
                levels = self.fitted["levels"].get(name) if part.level is not None else None
                advice = f"Its levels are {', '.join(levels)}." if levels else f"Fit a plain term of {name}."
                raise InputError(
                    f"population.covariates.{name}: the fit's {part.name} cannot take it. {advice}"
                )
            whole = "person" if self.recorded else "person or block"
            self.notes.append(
                f"The fit has an effect of {' and '.join(sorted(names))}. Where this scenario gives a "
                f"{whole} no one value that the fit knows, a fitted person's mean over trials stands in."
            )
        return np.atleast_2d(np.where(known, values, means[self._who]))

    def _numbers(self, key: str, name: str) -> Array:
        return self._over(key, [name], TermPart(name, name).values)
