"""What a recovery study says once its fits are done."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ...config.plan import Plan
from ...inference.importance import WORST_SHAPE
from ...io.folders.output import Output
from ...notes import Routine
from ...reports import lazy_report
from ...reports.axes import describe_cell, over_replicates
from .scores import CONSTANT, NOT_RECOVERABLE, confusion, verdict

MOST_NAMED = 3
FEW_PEOPLE = 100
IDENTIFIED = 0.7
"""A model that wins for fewer of its own people than this is said to be confused with another."""
TRADE_OFF_R = 0.7
# Coverage is remarked on when it is further below 90% than this, and than chance would put it.
COVERAGE_SLACK = 0.05
POOLED_ERROR = " Pooled people also share any error in the population, which replicates= would average out."


def _where(rows: Any, everywhere: Any, keys: list[str], all_of: str = "any") -> str:
    if not keys:
        return ""
    cells = [describe_cell(row) for _, row in rows[keys].drop_duplicates().iterrows()]
    if len(cells) == len(everywhere[keys].drop_duplicates()):
        return f" in {all_of} design"
    more = f"; and {len(cells) - MOST_NAMED:,} more" if len(cells) > MOST_NAMED else ""
    return f" with {'; '.join(cells[:MOST_NAMED])}{more}"


def _span(values: Any, form: str = ".2f") -> str:
    low, high = (format(value, f"z{form}") for value in (values.min(), values.max()))
    return low if low == high else f"{low} to {high}"


def _on_parameters(recovery: Any, designs: list[str], pooled: bool) -> Iterator[str]:
    for (model, parameter), own in recovery.groupby(["model", "parameter"], sort=False):
        name = f"{parameter} of {model}"
        if len(poor := own[own["verdict"] == NOT_RECOVERABLE]):
            yield Routine(
                f"{name} is not recoverable{_where(poor, own, designs)}: r is {_span(poor['r'])}. People "
                f"differ by an SD of {_span(poor['true_sd'], '.2g')}, and estimates are out by "
                f"{_span(poor['rmse'], '.2g')} ({own['scale'].iloc[0]} scale). Do not interpret one person's."
            )
        if (own["verdict"] == CONSTANT).any():
            yield Routine(f"{name} is the same for everyone, so it has no r. Judge it by its bias and rmse.")
        slack = np.fmax(COVERAGE_SLACK, 3 * own.get("coverage90_se", 0))
        chance = bdtr(np.rint(own["coverage90"] * own["everyone"]), own["everyone"].astype(int), 0.9)
        if len(narrow := own[(own["coverage90"] < 0.9 - slack) & (chance < 1e-3)]):
            where = _where(narrow, own, designs, "every")
            yield (
                f"The 90% intervals of {name} hold the truth for only {_span(narrow['coverage90'], '.0%')} "
                f"of people{where}. A prior, or a value that the fit holds fixed, may not suit them."
                + (POOLED_ERROR if pooled else "")
            )


def _on_effects(effects: Any) -> Iterator[str]:
    for (model, meaning), own in effects.groupby(["model", "meaning"], sort=False):
        name, known = f"Under {model}, the {meaning}", own.dropna(subset="estimate")
        if known.empty:
            yield f"{name} cannot be estimated."
        else:
            yield (
                f"{name} is truly {_span(known['true'], '.3g')}, and was estimated at "
                f"{_span(known['estimate'], '.3g')}. Of {len(known)} fits, the 95% interval held the truth "
                f"in {known['coverage95'].sum():.0f} and excluded 0 in {known['detected'].sum():.0f}."
            )


def _on_trade_offs(tradeoffs: Any, designs: list[str]) -> Iterator[str]:
    for (model, one, other), own in tradeoffs.groupby(["model", "parameter", "other"], sort=False):
        if len(correlated := own[own["error_r"].abs() > TRADE_OFF_R]):
            yield Routine(
                f"{one} and {other} of {model} trade off{_where(correlated, own, designs, 'every')}: "
                f"their errors correlate at {_span(correlated['error_r'])}."
            )


def _on_models(table: Any, designs: list[str]) -> Iterator[str]:
    for model, own in table.groupby("model", sort=False):
        right = own[own["fitted"] == model]
        if len(weak := right[right["share"] < IDENTIFIED]):
            rival = own[own["fitted"] != model].groupby("fitted")["share"].mean().idxmax()
            yield (
                f"One person's trials do not reliably identify {model}{_where(weak, right, designs)}: "
                f"it wins for {_span(weak['share'], '.0%')} of its own people, who are most often "
                f"taken for {rival}. Over the whole group, its protected exceedance probability is "
                f"{_span(weak['group_exceedance'])}."
            )


def _averaged(recovery: Any, designs: list[str]) -> Any:
    """Over replicates, if there are any. `everyone` counts the people of them all."""
    keys = [*designs, "model", "parameter", "scale"]
    table: Any = over_replicates(recovery, keys)
    each = recovery.groupby(keys, dropna=False, sort=False)
    verdicts = list(map(verdict, table["r"], table["true_sd"] > 0))
    return table.assign(everyone=each["people"].sum().to_numpy(), verdict=verdicts)


def _verdicts(recovery: Any, result: Any, designs: list[str]) -> Any:
    """Of every parameter, in each design."""
    tables = [recovery.assign(shared=False)]
    if "shared" in result:
        table: Any = over_replicates(result["shared"], [*designs, "model", "parameter"])
        tables.append(table.assign(verdict=[verdict(r, True) for r in table["r"]], shared=True))
    return pd.concat(tables, ignore_index=True)


def _finding(verdicts: Any) -> Iterator[str]:
    phrases = {
        "good": "recovered well",
        "rough": "recovered roughly",
        NOT_RECOVERABLE: "not recoverable",
        "": "depends on the design",
    }
    for (model, shared), own in verdicts[verdicts["verdict"] != CONSTANT].groupby(
        ["model", "shared"], sort=False
    ):
        each = own.groupby("parameter", sort=False)["verdict"]
        common = each.first().where(each.nunique() == 1, "")
        parts = [
            f"{phrase}: {', '.join(common.index[common == key])}"
            for key, phrase in phrases.items()
            if (common == key).any()
        ]
        whose = "values that everyone shares" if shared else "each person's own values"
        yield f"Under {model}, {whose}. " + " ".join(f"{part[0].upper()}{part[1:]}." for part in parts)


def conclude(plan: Plan, output: Output) -> None:
    result, notes = output.result, output.result.notes
    cell_keys = [key for key in plan.labels if key not in ("model", "fitted")]
    designs = [key for key in cell_keys if key != "replicate"]
    # Parameters are recovered only where the fitted model is the simulated one.
    for name in {"recovery", "shared", "effects", "tradeoffs"} & set(result.tables):
        output.save(name, result[name].drop(columns="fitted"))
    if "recovery" not in result:
        return
    recovery = _averaged(result["recovery"], designs)
    headline = recovery.loc[:, [*designs, "model", "parameter", "r", "bias", "rmse", "coverage90", "verdict"]]
    if (fewest := recovery["everyone"].min()) < FEW_PEOPLE:
        notes.append(
            f"With {fewest} people, an r near 0.5 can be out by {1.96 * 0.75 / np.sqrt(fewest):.2f}, so a "
            "verdict may be luck. Raise people=, or repeat a small study with replicates=."
        )
    pooled = any(batch.options["pooling"] == "partial" for batch in plan.batches)
    notes.extend(_on_parameters(recovery, designs, pooled and designs == cell_keys))
    if "tradeoffs" in result:
        pairs = over_replicates(result["tradeoffs"], [*designs, "model", "parameter", "other"])
        notes.extend(_on_trade_offs(pairs, designs))
    if len(matrix := confusion(result["evidence"], cell_keys)):
        output.save("confusion", matrix)
        matrix = over_replicates(matrix, [*designs, "model", "fitted"])
        notes.extend(_on_models(matrix, designs))
        right = matrix.query("model == fitted").rename(columns={"share": "model_found"})
        headline = headline.merge(right[[*designs, "model", "model_found"]], how="left")
    if (doubtful := (result["evidence"]["pareto_k"].to_numpy() > WORST_SHAPE).mean()) > 0.02:
        notes.append(f"{doubtful:.0%} of the fits failed their diagnostic: pareto_k is above {WORST_SHAPE}.")
    verdicts = _verdicts(recovery, result, designs)
    found = [*(_on_effects(result["effects"]) if "effects" in result else ()), *_finding(verdicts)]
    if (unsettled := (~result["evidence"]["settled"].to_numpy()).mean()) > 0:
        found.insert(0, f"WARNING: {unsettled:.0%} of people are in fits that did not settle. See evidence.")
    notes[:0] = found
    result.headline = headline
    fill = lazy_report(__package__, plan, result, verdicts, cell_keys, found)
    output.report("What an experiment can recover", fill)
