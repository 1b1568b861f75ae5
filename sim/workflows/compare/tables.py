"""Turns a comparison's finished cells into its tables."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.schedule import numbers
from ...config.design import NAME_COLUMNS
from ...contrasts.attainable import effort, share_of_gain
from ...contrasts.group_sums import GroupSums
from ...contrasts.idle_policies import idleness
from ...contrasts.job import ALONE, CEILING, EXTRAS
from ...contrasts.keywords import gain_metric
from ...contrasts.levels import CONTRAST_KEYS, drawn_differences
from ...io.folders.shards import Shards
from ...metrics.faults import faults
from ...predictive.new_studies import CENTRE, draws_margin
from .plan import AS_GIVEN, NEVER_ASKING, Comparison
from .repair import Shortfall, Shortfalls, recoveries, repair_table
from .standings import Standings

KEYS = ["condition", *CONTRAST_KEYS]
UNPRICED = ("team_accuracy", "score")
"""The outcomes that leave out the owner's costs."""

RowsByCell = dict[tuple[str, str], Any]
"""Rows by variant and condition."""


def _interval(difference: Any, margin: Any) -> dict[str, Any]:
    return {"difference": difference, "lo": difference - margin, "hi": difference + margin}


class ComparisonTables:
    """The tables of one population's comparison, each computed when it is first read.

    A failed cell leaves out its condition, or the check or draw that it belongs to.
    """

    def __init__(self, study: Comparison, shards: Shards) -> None:
        self.study, self.shards = study, shards
        self._groups = self._by_cell("_groups")
        pairs = zip(study.names, study.never_asking, strict=True)
        self._silent = {name: silent for name, silent in pairs if self._finished(AS_GIVEN, [name, silent])}
        self.names, self.baseline = list(self._silent), study.names[study.baseline]
        self.checks = [check for check in study.checks if self._finished(check, self.names)]
        draws = [d for d in study.drawn if self._finished(d, [*self.names, *self._silent.values()])]
        self.draws = draws if len(draws) > 2 and CENTRE in draws else []
        """The draws that finished, with the centre first."""
        self.setups = {name: study.conditions.cell(study.names.index(name)).setup for name in self.names}
        self.people = study.conditions.batches[0].setup.people
        costs = [
            numbers(cost) for setup in self.setups.values() for cost in (setup.ask_cost, setup.override_cost)
        ]
        self.has_classes = all(setup.scenario.scored[0].classes for setup in self.setups.values())
        ranked, has_references = study.task.display.ranked, study.task.standard_agents
        is_priced = self.has_classes or any(map(np.any, costs))
        self.metrics = ranked if is_priced or not has_references else UNPRICED
        self.main_metric = "value" if self.has_classes else ranked[0]
        self.referenced = () if not has_references else ranked if self.has_classes else UNPRICED
        """The metrics on which the conditions are set against the references."""

    @cached_property
    def empirical(self) -> "ComparisonTables | None":
        """The same tables for empirical people, if they finished the same conditions."""
        if self.study.rerun.work is None:
            return None
        tables = ComparisonTables(self.study.rerun.work, self.shards)
        return tables if tables.names == self.names else None

    def _read(self, name: str) -> pd.DataFrame:
        table, prefix = self.shards.read(name).to_pandas(), self.study.prefix
        rows = table.loc[table["variant"].str.startswith(prefix)]
        return rows.assign(variant=rows["variant"].str.removeprefix(prefix))

    def _by_cell(self, name: str) -> RowsByCell:
        return {(row["variant"], row["condition"]): row for row in self._read(name).to_dict("records")}

    def _finished(self, variant: str, names: Sequence[str]) -> bool:
        return all((variant, name) in self._groups for name in names)

    def _as_given(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Returns the rows of the user's conditions as given, in the order typed."""
        given = frame.loc[frame["variant"] == AS_GIVEN].drop(columns="variant")
        return pd.DataFrame({"condition": self.names}).merge(given, on="condition")

    def levels(self, name: str) -> pd.DataFrame:
        """Returns the table `summary` or `blocks`, with a column for each swept key."""
        swept = {key: v for key, v in self.study.conditions.labels.items() if key not in NAME_COLUMNS}
        labels = pd.DataFrame({"condition": self.study.names, **swept})
        return labels.merge(self._as_given(self._read(name)), on="condition")

    @cached_property
    def idle(self) -> dict[str, str]:
        """For each condition whose policy never acts, what it never does."""
        rows = self.levels("summary").set_index("condition")
        omissions = {name: idleness(setup.scenario, rows.loc[name]) for name, setup in self.setups.items()}
        return {name: never for name, never in omissions.items() if never}

    @cached_property
    def paired(self) -> pd.DataFrame:
        """Every difference from the baseline, the baseline's own included."""
        contrasts = self._as_given(self._read("_contrasts"))
        if self.draws:
            drawn = drawn_differences(self._read("_levels"), self.baseline, self.draws)
            contrasts["monte_carlo_margin"] = contrasts["margin"]
            fit_margin = pd.DataFrame({"fit_margin": draws_margin(drawn.to_numpy())}, drawn.index)
            contrasts = contrasts.join(fit_margin, on=KEYS)
            contrasts["margin"] = np.hypot(contrasts["margin"], contrasts["fit_margin"])
        return contrasts.assign(
            baseline=self.baseline, **_interval(contrasts["difference"], contrasts["margin"])
        )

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
        """The contrasts within thirds of the people, by each trait that varies."""
        rows = (self.paired["trait"] != "") & self.paired["metric"].isin(self.metrics)
        rows &= self.paired["difference"].notna()
        return self._contrast_table(rows, ["metric", "trait", "third"], [])

    def _stacked(self, table: RowsByCell, column: str, variants: list[str], names: list[str]) -> Array:
        """Returns one column of a table as an array of (variant, name, value)."""
        cells = [table[variant, name][column] for variant in variants for name in names]
        return np.stack(cells).reshape(len(variants), len(names), -1)

    def sums(self, metric: str, names: list[str], variant: str = AS_GIVEN, alone: str = "") -> GroupSums:
        """Returns a metric's sums over groups of people, for the team or for the member that is `alone`.

        Under another assumption, a fit's uncertainty is taken to be what it is as given.
        """
        column, draws = f"{alone}_{metric}" if alone else metric, None
        if self.draws:
            sums = self._stacked(self._groups, column, self.draws, names)[..., 0]
            draws = sums.T / self.study.draws.people
        sums, step, identity = (
            self._stacked(self._groups, name, [variant], names)[0]
            for name in (column, f"{metric}_step", "identity")
        )
        identity = np.full(len(names), np.nan) if alone else identity[:, 0]
        return GroupSums.of(sums, self.people, step[:, 0] / self.people, identity, draws)

    @cached_property
    def standings(self) -> dict[tuple[str, str], Standings]:
        """How each pair of conditions stands, by variant and metric."""
        standings = {
            (variant, metric): Standings(
                self.names,
                self.sums(metric, self.names, variant),
                self.study.task.metrics[metric].lower_is_better,
            )
            for variant in (AS_GIVEN, *self.checks)
            for metric in self.metrics
        }
        for metric in self.metrics:
            rows = self.paired.loc[self._overall & (self.paired["metric"] == metric)]
            standings[AS_GIVEN, metric].agree_with(rows, self.baseline)
        return standings

    @cached_property
    def references(self) -> pd.DataFrame:
        """Each condition minus the person alone, the AI alone and never asking, in its own setting."""
        if not self.referenced:
            return pd.DataFrame(
                columns=["condition", "reference", "metric", "reference_mean", *_interval(0, 0)]
            )
        parts = []
        for metric in self.referenced:
            team, standings = self.sums(metric, self.names), self.standings[AS_GIVEN, metric]
            others = {name: self.sums(metric, self.names, alone=who) for name, who in ALONE.items()}
            others[NEVER_ASKING] = self.sums(metric, list(self._silent.values()))
            for reference, other in others.items():
                difference, margin = team.minus(other)
                for at, silent in enumerate(self._silent.values()):
                    if reference == NEVER_ASKING and silent in self.names:
                        pair = at, self.names.index(silent)
                        difference[at], margin[at] = standings.difference[pair], standings.margin[pair]
                keys = {"condition": self.names, "reference": reference, "metric": metric}
                interval = _interval(difference, margin)
                parts.append(pd.DataFrame({**keys, "reference_mean": other.mean, **interval}))
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)

    @cached_property
    def attainable(self) -> pd.DataFrame:
        """Each condition's workload, and its share of what the ceiling gains over the better member."""
        if not self.referenced:
            return pd.DataFrame()
        metric, summary = gain_metric(self.has_classes), self.levels("summary").set_index("condition")
        sums = [self.sums(metric, self.names, alone=who) for who in ("", *ALONE.values(), CEILING)]
        efforts = [effort(summary.loc[name].dropna(), setup.scenario) for name, setup in self.setups.items()]
        means = dict(zip((metric, "person_alone", "ai_alone"), (each.mean for each in sums), strict=False))
        return pd.DataFrame({"condition": self.names, "effort": efforts, **means, **share_of_gain(*sums)})

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """The ranking under each assumption, and whether the ranking as given survives it."""
        rows = []
        for metric in self.metrics:
            claims = self.standings[AS_GIVEN, metric].beats
            for variant in (AS_GIVEN, *self.checks):
                standings = self.standings[variant, metric]
                rows.append((metric, variant, standings.survives(claims), standings.ranking()))
        return pd.DataFrame(rows, columns=["metric", "assumption", "ranking_survives", "ranking"])

    @cached_property
    def robustness_contrasts(self) -> pd.DataFrame:
        at, parts = self.names.index(self.baseline), []
        for (variant, metric), standings in self.standings.items():
            keys = {"assumption": variant, "condition": self.names, "baseline": self.baseline}
            interval = _interval(standings.difference[:, at], standings.margin[:, at])
            parts.append(pd.DataFrame({**keys, "metric": metric, "mean": standings.mean, **interval}))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def populations(self) -> pd.DataFrame:
        """Each condition's mean and contrast, with the people as given and with empirical people."""
        if self.empirical is None:
            return pd.DataFrame()
        parts = []
        for tables in (self, self.empirical):
            means = tables.levels("summary").melt(
                "condition", list(tables.contrasts["metric"].unique()), "metric", "mean"
            )
            rows = tables.paired.loc[tables._overall].merge(means, on=["condition", "metric"])
            parts.append(rows.assign(population=tables.study.population))
        columns = ["population", "condition", "baseline", "metric", "mean", "difference", "lo", "hi"]
        return pd.concat(parts, ignore_index=True).loc[:, columns]

    def share_of_draws(self, metric: str, leader: int, rivals: list[int]) -> float:
        """Returns the share of the population's draws in which the leader is ahead of every rival."""
        sums = self._stacked(self._groups, metric, self.draws[1:], self.names)[..., 0]
        sums = self.standings[AS_GIVEN, metric].sign * sums
        return float(np.mean(sums[:, leader] > sums[:, rivals].max(axis=1)))

    def hangs_on(self, metric: str, one: int, other: int) -> list[str]:
        """Names the assumed parameters that move two conditions' difference more than luck does."""
        if not self.draws:
            return []
        names, draws = [self.names[one], self.names[other]], self.draws[1:]
        spread = np.subtract(*self.sums(metric, names).fit_deviations)
        if np.linalg.norm(spread) ** 2 < self.standings[AS_GIVEN, metric].margin[one, other] ** 2 / 2:
            return []
        cell = self.study.names.index(names[0])
        return self.study.draws.hangs_on([self.study.drawn[d].cell(cell).setup for d in draws], spread)

    @cached_property
    def shortfalls(self) -> Shortfalls:
        """How far trust stays below its course without each fault, by condition and block."""
        if "_shortfall" not in self.shards.names:
            return {}
        sums = self._read("_shortfall").set_index(["variant", "condition", "block"])["sums"].to_dict()
        shortfalls = {}
        for name, setup in self.setups.items():
            for fault in faults(setup):
                scenario, block = setup.scenario, fault.name(setup.scenario)
                drawn = np.array([sums[draw, name, block] for draw in self.draws]) / self.study.draws.people
                groups = sums[AS_GIVEN, name, block].reshape(-1, scenario.trials)
                shortfalls[name, block] = Shortfall(
                    fault.trials(scenario), groups, drawn if self.draws else None
                )
        return shortfalls

    @cached_property
    def mean_trust(self) -> dict[str, Array]:
        """Mean trust after each trial, for the conditions that have a fault."""
        table = self._as_given(self._read("_trust"))
        return dict(zip(table["condition"], table["trust"] / self.people, strict=True))

    @cached_property
    def recoveries(self) -> pd.DataFrame:
        return recoveries(self.shortfalls, self.people)

    @cached_property
    def repair(self) -> pd.DataFrame:
        return repair_table(self.recoveries, self.shortfalls, self.baseline, self.people)
