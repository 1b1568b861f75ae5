"""The sizes to advise, from the job's tables. Where empirical people were run too, the larger stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...io.folders.result import Result
from .contrasts import ITEM_COUNT, ContrastPlan
from .effects import OUTLOOKS
from .planned import TEST_KEYS, PlannedStudy, best_of, designs_of, priced, to_recruit
from .sizing import SIZES

BY_ITEMS = (ITEM_COUNT, "scenario.trials")
"""The swept keys that the figure of people and items runs over."""


def largest_studies(table: pd.DataFrame, keys: list[str]) -> Any:
    """Keeps the rows of each design's largest swept number of people, whose curve covers the smaller ones."""
    if "people" not in table:
        return table
    is_largest = table["people"] == table.groupby(keys, dropna=False)["people"].transform("max")
    return table.loc[is_largest].drop(columns="people").reset_index(drop=True)


def rows_like(table: Any, values: Mapping[str, Any]) -> Any:
    """Returns the rows that have these values. One that is absent matches only another."""
    matches = [table[key].isna() if pd.isna(value) else table[key] == value for key, value in values.items()]
    return table[np.all([np.ones(len(table), dtype=bool), *matches], axis=0)]


def _worse(chosen: Any, empirical: Any, keys: list[str], by: str, sign: int = 1) -> tuple[Any, Any, Any]:
    """Takes each row from whichever people have the larger `sign` × `by`. No value is larger than any.

    It returns those rows, the empirical people's rows in the same order, and which of those were taken.
    """
    empirical = chosen[keys].merge(empirical, on=keys, how="left")
    values = [(sign * table[by].astype(float)).fillna(np.inf) for table in (chosen, empirical)]
    is_worse = values[1] > values[0]
    taken = {name: chosen[name].mask(is_worse, empirical[name]) for name in chosen if name not in keys}
    return chosen.assign(**taken), empirical, is_worse


def _whole(table: Any) -> Any:
    return table.astype({name: "Int64" for name in table if name in (*SIZES, *OUTLOOKS)})


@dataclass(frozen=True, eq=False)
class Advice:
    plan: ContrastPlan
    chosen: Result
    """The job's tables for the people who were asked for."""
    empirical: Result | None
    options: Mapping[str, Any]

    @cached_property
    def keys(self) -> list[str]:
        """The columns that tell the rows of the table `needed` apart."""
        keys = [key for key in self.plan.labels if key != "people"]
        return keys + [key for key in ("effect", "measure") if key in self.chosen["power"]]

    def _tables(self, name: str) -> list[Any]:
        results = [self.chosen] if self.empirical is None else [self.chosen, self.empirical]
        return [largest_studies(result[name], self.keys) for result in results]

    def _cautious(self, name: str, further_keys: list[str], by: str, sign: int = 1) -> Any:
        chosen, *empirical = self._tables(name)
        return _worse(chosen, empirical[0], self.keys + further_keys, by, sign)[0] if empirical else chosen

    @cached_property
    def _sizes(self) -> Any:
        chosen, *rerun = map(_whole, self._tables("needed"))
        if not rerun:
            return chosen
        larger, empirical, is_empirical = _worse(chosen, rerun[0], self.keys, "people_needed")
        return larger.assign(
            **{name: empirical[name] for name in OUTLOOKS},
            set_by=np.where(is_empirical, "empirical", "chosen"),
            needed_chosen=chosen["people_needed"],
            needed_empirical=empirical["people_needed"],
        )

    @cached_property
    def designs(self) -> list[PlannedStudy]:
        return designs_of(self.plan, self._sizes, self.keys, self.options["attrition"])

    @cached_property
    def study(self) -> PlannedStudy:
        return best_of(self.designs)

    @cached_property
    def needed(self) -> Any:
        totals = pd.concat([to_recruit(study.tests["people_needed"], study) for study in self.designs])
        needed = self._sizes.copy()
        needed.insert(needed.columns.get_loc("basis"), "to_recruit", totals)
        return needed

    def simulated(self, test: Mapping[str, Any], column: str) -> float:
        """Returns a column of `power` for one row of `needed` and the people who set its size, or NaN."""
        table = self._tables("power")[test.get("set_by") == "empirical"]
        if column not in table:
            return np.nan
        return float(rows_like(table, {key: test[key] for key in self.keys})[column].iloc[0])

    def least_power(self, test: Mapping[str, Any]) -> float:
        """Returns the power at the typed size for one row of `needed`, with whichever people have less."""
        labels = {key: test[key] for key in self.keys}
        powers = [power for table in self._tables("power") for power in rows_like(table, labels)["power"]]
        return float(np.fmin.reduce(powers))

    def may_reach_target(self, test: Mapping[str, Any]) -> bool:
        """Whether, in one row of `needed`, the largest study's power is within its error of the target."""
        table = self._tables("curves")[test.get("set_by") == "empirical"]
        curve = rows_like(table, {key: test[key] for key in self.keys})
        return bool(curve["power_lo"].iloc[-1] < self.options["target"] <= curve["power_hi"].iloc[-1])

    @cached_property
    def detectable(self) -> Any:
        """None for a user's test, whose effect has no units."""
        if "detectable" not in self.chosen:
            return None
        return self._cautious("detectable", ["first_people"], "smallest")

    def smallest_detected(self, test: Mapping[str, Any], people: int) -> float:
        """Returns the smallest effect that so many people detect, in one row of `needed`."""
        if self.detectable is None:
            return np.nan
        rows = rows_like(self.detectable, {key: test[key] for key in self.keys})
        with np.errstate(divide="ignore"):
            logs = np.log(rows["first_people"]), np.log(rows["smallest"])
        return float(np.exp(np.interp(np.log(people), *logs, left=np.nan, right=np.nan)))

    @property
    def has_items(self) -> bool:
        return "item_designs" in self.chosen and self.study.contrasts[0].shares_items

    def _at_any_items(self, table: Any) -> Any:
        """Returns the rows of the planned study's design, but for its items and trials."""
        return rows_like(
            table, {key: value for key, value in self.study.design.items() if key not in BY_ITEMS}
        )

    @cached_property
    def item_curves(self) -> Any:
        by_size = ["items", "trials", "first_people"]
        curves = self._at_any_items(self._cautious("item_curves", by_size, "power", sign=-1))
        tests = [key for key in TEST_KEYS if key in curves]
        return curves.drop_duplicates(tests + by_size).sort_values(by_size, kind="stable", ignore_index=True)

    @cached_property
    def item_designs(self) -> Any:
        rows = _whole(self._cautious("item_designs", ["items", "trials"], "people_needed"))
        return priced(self._at_any_items(rows), self.study, self.options)
