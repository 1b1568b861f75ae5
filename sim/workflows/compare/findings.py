"""Turns a comparison's finished cells into its tables."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.schedule import numbers
from ...config.design import NAME_COLUMNS
from ...experiments.comparing import ALONE, CONTRAST_KEYS, EXTRAS, OUTCOMES
from ...experiments.idleness import idleness
from ...io.folders.shards import Shards
from ...stats import margin
from .plan import AS_GIVEN, NEVER_ASKING, Comparison
from .repair import TrustCurves, repair_table
from .standings import GroupSums, Standings
from .variants import MOST_PEOPLE_IN_A_DRAW

KEYS = ["condition", *CONTRAST_KEYS]
UNPRICED = ("team_accuracy", "score")
"""The outcomes that leave out the owner's costs."""

RowsByCell = dict[tuple[str, str], Any]
"""Rows by variant and condition."""


def _interval(difference: Any, margin: Any) -> dict[str, Any]:
    return {"difference": difference, "lo": difference - margin, "hi": difference + margin}


class Findings:
    """A failed cell leaves out its condition, or the check or draw that it belongs to."""

    def __init__(self, study: Comparison, shards: Shards) -> None:
        self.study, self.shards = study, shards
        self._groups = self._by_cell("_groups")
        pairs = zip(study.names, study.never_asking, strict=True)
        self._silent = {name: silent for name, silent in pairs if self._finished(AS_GIVEN, [name, silent])}
        self.names, self.baseline = list(self._silent), study.names[study.baseline]
        self.checks = [check for check in study.checks if self._finished(check, self.names)]
        draws = [d for d in study.draws if self._finished(d, [*self.names, *self._silent.values()])]
        self.draws = draws if len(draws) > 1 else []
        self.setups = {name: study.conditions.cell(study.names.index(name)).setup for name in self.names}
        first = study.conditions.batches[0].setup
        self.people, self.seed = first.people, int(first.seed.values[0])
        costs = [numbers(cost) for s in self.setups.values() for cost in (s.ask_cost, s.override_cost)]
        self.has_classes = all(setup.scenario.task.includes("classes") for setup in self.setups.values())
        self.metrics = OUTCOMES if self.has_classes or any(map(np.any, costs)) else UNPRICED

    def _read(self, name: str) -> pd.DataFrame:
        return self.shards.read(name).to_pandas()

    def _by_cell(self, name: str) -> RowsByCell:
        return {(row["variant"], row["condition"]): row for row in self._read(name).to_dict("records")}

    def _finished(self, variant: str, names: Sequence[str]) -> bool:
        return all((variant, name) in self._groups for name in names)

    def _as_given(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows of the user's conditions as given, in the order typed."""
        given = frame.loc[frame["variant"] == AS_GIVEN].drop(columns="variant")
        return pd.DataFrame({"condition": self.names}).merge(given, on="condition")

    def levels(self, name: str) -> pd.DataFrame:
        """`summary` or `blocks`, with a column per swept key."""
        swept = {key: v for key, v in self.study.conditions.labels.items() if key not in NAME_COLUMNS}
        labels = pd.DataFrame({"condition": self.study.names, **swept})
        return labels.merge(self._as_given(self._read(name)), on="condition")

    @cached_property
    def idle(self) -> dict[str, str]:
        """For each condition whose policy never acts, what it never does."""
        rows = self.levels("summary").set_index("condition")
        found = {name: idleness(setup.scenario, rows.loc[name]) for name, setup in self.setups.items()}
        return {name: never for name, never in found.items() if never}

    @cached_property
    def paired(self) -> pd.DataFrame:
        """Every difference from the baseline, the baseline's own included."""
        every = self._read("_contrasts")
        own = self._as_given(every)
        if self.draws:
            drawn = every[every["variant"].isin(self.draws)].groupby(KEYS)["difference"].agg(["std", "count"])
            own = own.join(drawn, on=KEYS)
            own["monte_carlo_margin"], own["fit_margin"] = own["margin"], margin(own["std"], own["count"])
            own["margin"] = np.hypot(own["margin"], own["fit_margin"])
        return own.assign(baseline=self.baseline, **_interval(own["difference"], own["margin"]))

    def _contrast_table(self, rows: Any, keys: list[str], extras: list[str]) -> pd.DataFrame:
        rows = rows & ((self.paired["condition"] != self.baseline) | self.study.against_itself)
        parts = ["monte_carlo_margin", "fit_margin"] if self.draws else []
        columns = ["condition", "baseline", *keys, "difference", "lo", "hi", *extras, *parts]
        return self.paired.loc[rows, columns].reset_index(drop=True)

    @cached_property
    def _overall(self) -> Any:
        return (self.paired["block"] == "") & (self.paired["trait"] == "")

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return self._contrast_table(self._overall, ["metric"], EXTRAS)

    @cached_property
    def block_contrasts(self) -> pd.DataFrame:
        return self._contrast_table(self.paired["block"] != "", ["block", "metric"], EXTRAS)

    @cached_property
    def who(self) -> pd.DataFrame:
        rows = (self.paired["trait"] != "") & self.paired["metric"].isin(self.metrics)
        rows &= self.paired["difference"].notna()
        return self._contrast_table(rows, ["metric", "trait", "third"], [])

    def _stacked(self, table: RowsByCell, column: str, variants: list[str], names: list[str]) -> Array:
        """(variant, name, value)."""
        cells = [table[variant, name][column] for variant in variants for name in names]
        return np.stack(cells).reshape(len(variants), len(names), -1)

    def sums(self, metric: str, names: list[str], variant: str = AS_GIVEN, alone: str = "") -> GroupSums:
        """Under another assumption, a fit's uncertainty is taken to be what it is as given."""
        column, draws = f"{alone}_{metric}" if alone else metric, None
        if self.draws:
            sums = self._stacked(self._groups, column, self.draws, names)[..., 0]
            draws = sums.T / min(self.people, MOST_PEOPLE_IN_A_DRAW)
        sums, step, identity = (
            self._stacked(self._groups, name, [variant], names)[0]
            for name in (column, f"{metric}_step", "identity")
        )
        identity = np.full(len(names), np.nan) if alone else identity[:, 0]
        return GroupSums.of(sums, self.people, step[:, 0] / self.people, identity, draws)

    @cached_property
    def standings(self) -> dict[tuple[str, str], Standings]:
        """By variant and metric."""
        found = {
            (variant, metric): Standings(self.names, self.sums(metric, self.names, variant))
            for variant in (AS_GIVEN, *self.checks)
            for metric in self.metrics
        }
        for metric in self.metrics:
            rows = self.paired.loc[self._overall & (self.paired["metric"] == metric)]
            found[AS_GIVEN, metric].agree_with(rows, self.baseline)
        return found

    @cached_property
    def references(self) -> pd.DataFrame:
        """Each condition minus the person alone, the AI alone and never asking, in its own setting."""
        parts = []
        for metric in UNPRICED:
            own, standings = self.sums(metric, self.names), self.standings[AS_GIVEN, metric]
            others = {name: self.sums(metric, self.names, alone=who) for name, who in ALONE.items()}
            others[NEVER_ASKING] = self.sums(metric, list(self._silent.values()))
            for reference, other in others.items():
                difference, half = own.minus(other)
                for at, silent in enumerate(self._silent.values()):
                    if reference == NEVER_ASKING and silent in self.names:
                        pair = at, self.names.index(silent)
                        difference[at], half[at] = standings.difference[pair], standings.margin[pair]
                keys = {"condition": self.names, "reference": reference, "metric": metric}
                interval = _interval(difference, half)
                parts.append(pd.DataFrame({**keys, "reference_mean": other.mean, **interval}))
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    @cached_property
    def robustness(self) -> pd.DataFrame:
        rows = []
        for metric in self.metrics:
            claims = self.standings[AS_GIVEN, metric].beats
            for variant in (AS_GIVEN, *self.checks):
                own = self.standings[variant, metric]
                rows.append((metric, variant, own.survives(claims), own.ranking()))
        return pd.DataFrame(rows, columns=["metric", "assumption", "ranking_survives", "ranking"])

    @cached_property
    def robustness_contrasts(self) -> pd.DataFrame:
        at, parts = self.names.index(self.baseline), []
        for (variant, metric), own in self.standings.items():
            keys = {"assumption": variant, "condition": self.names, "baseline": self.baseline}
            interval = _interval(own.difference[:, at], own.margin[:, at])
            parts.append(pd.DataFrame({**keys, "metric": metric, "mean": own.mean, **interval}))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def trusts(self) -> dict[str, TrustCurves]:
        if "_trust" not in self.shards.names:
            return {}
        table, found = self._by_cell("_trust"), {}
        for name in (name for name in self.names if (AS_GIVEN, name) in table):
            scenario = self.setups[name].scenario
            sums = self._stacked(table, "trust", [AS_GIVEN], [name]).reshape(-1, scenario.trials)
            draws = self._stacked(table, "trust", self.draws, [name])[:, 0] if self.draws else sums[:0]
            found[name] = TrustCurves(scenario, sums, draws / min(self.people, MOST_PEOPLE_IN_A_DRAW))
        return found

    @cached_property
    def repair(self) -> pd.DataFrame:
        return repair_table(self.trusts, self.baseline, self.people, self.seed)
