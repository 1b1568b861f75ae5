"""What a recovery study says once its fits are done."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ...inference.importance import WORST_SHAPE
from ...io.folders.output import Output
from ...notes import Detail, Finding, Routine
from ...reports import lazy_report
from ...reports.axes import describe_cell, over_replicates
from ...reports.formats import joined
from ...stats import Z_95
from .crossing import RecoveryPlan
from .scores import CONSTANT, NOT_RECOVERABLE, confusion, verdict

MOST_NAMED = 3
FEW_PEOPLE = 100
IDENTIFIED = 0.7
"""A model that wins for fewer of its own people than this is said to be confused with another."""
TRADE_OFF_R = 0.7
# Coverage is remarked on when it is further below 90% than this, and than chance would put it.
COVERAGE_SLACK, COVERAGE_P = 0.05, 1e-3
MOST_DOUBTFUL = 0.02
"""The share of people whose importance sampling may fail without remark."""
POOLED_ERROR = " Pooled people also share any error in the population, which replicates= would average out."


def _where(rows: Any, everywhere: Any, keys: list[str], all_of: str = "any") -> str:
    """Names the designs of these rows among those of `everywhere`, as in " with people=20"."""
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
    for (model, parameter), rows in recovery.groupby(["model", "parameter"], sort=False):
        name = f"{parameter} of {model}"
        if len(poor := rows[rows["verdict"] == NOT_RECOVERABLE]):
            yield Routine(
                f"{name} is not recoverable{_where(poor, rows, designs)}: r is {_span(poor['r'])}. People "
                f"differ by an SD of {_span(poor['true_sd'], '.2g')}, and estimates are out by "
                f"{_span(poor['rmse'], '.2g')} ({rows['scale'].iloc[0]} scale). "
                "Do not interpret one person's."
            )
        if (rows["verdict"] == CONSTANT).any():
            yield Routine(f"{name} is the same for everyone, so it has no r. Judge it by its bias and rmse.")
        slack = np.fmax(COVERAGE_SLACK, 3 * rows.get("coverage90_se", 0))
        chance = bdtr(np.rint(rows["coverage90"] * rows["everyone"]), rows["everyone"].astype(int), 0.9)
        if len(narrow := rows[(rows["coverage90"] < 0.9 - slack) & (chance < COVERAGE_P)]):
            where = _where(narrow, rows, designs, "every")
            yield (
                f"The 90% intervals of {name} hold the truth for only {_span(narrow['coverage90'], '.0%')} "
                f"of people{where}. A prior, or a value that the fit holds fixed, may not suit them."
                + (POOLED_ERROR if pooled else "")
            )


def _on_effects(effects: Any) -> Iterator[str]:
    for (model, meaning), rows in effects.groupby(["model", "meaning"], sort=False):
        name, known = f"Under {model}, the {meaning}", rows.dropna(subset="estimate")
        if known.empty:
            yield f"{name} cannot be estimated."
        else:
            yield (
                f"{name} is truly {_span(known['true'], '.3g')}, and was estimated at "
                f"{_span(known['estimate'], '.3g')}. Of {len(known)} fits, the 95% interval held the truth "
                f"in {known['coverage95'].sum():.0f} and excluded 0 in {known['detected'].sum():.0f}."
            )


def _on_trade_offs(tradeoffs: Any, designs: list[str]) -> Iterator[str]:
    for (model, one, other), rows in tradeoffs.groupby(["model", "parameter", "other"], sort=False):
        if len(correlated := rows[rows["error_r"].abs() > TRADE_OFF_R]):
            yield Routine(
                f"{one} and {other} of {model} trade off{_where(correlated, rows, designs, 'every')}: "
                f"their errors correlate at {_span(correlated['error_r'])}."
            )


def _on_models(table: Any, designs: list[str]) -> Iterator[str]:
    for model, rows in table.groupby("model", sort=False):
        right = rows[rows["fitted"] == model]
        if len(weak := right[right["share"] < IDENTIFIED]):
            rival = rows[rows["fitted"] != model].groupby("fitted")["share"].mean().idxmax()
            yield (
                f"One person's trials do not reliably identify {model}{_where(weak, right, designs)}: "
                f"it wins for {_span(weak['share'], '.0%')} of its own people, who are most often "
                f"taken for {rival}. Over the whole group, its protected exceedance probability is "
                f"{_span(weak['group_exceedance'])}."
            )


def _averaged(recovery: Any, designs: list[str]) -> Any:
    """Averages over replicates, if there are any. `everyone` counts the people of them all."""
    keys = [*designs, "model", "parameter", "scale"]
    table: Any = over_replicates(recovery, keys)
    by_design = recovery.groupby(keys, dropna=False, sort=False)
    verdicts = list(map(verdict, table["r"], table["true_sd"] > 0))
    return table.assign(everyone=by_design["people"].sum().to_numpy(), verdict=verdicts)


def _verdicts(recovery: Any, result: Any, designs: list[str]) -> Any:
    """Returns the verdict on every parameter, personal or shared, in each design."""
    tables = [recovery.assign(shared=False)]
    if "shared" in result:
        table: Any = over_replicates(result["shared"], [*designs, "model", "parameter"])
        tables.append(table.assign(verdict=[verdict(r, True) for r in table["r"]], shared=True))
    return pd.concat(tables, ignore_index=True)


def _finding(verdicts: Any) -> Iterator[str]:
    phrases = {
        "good": "can be recovered well",
        "rough": "can be recovered roughly",
        NOT_RECOVERABLE: "cannot be recovered",
        "": "can be recovered better in some designs than in others",
    }
    for (model, shared), rows in verdicts[verdicts["verdict"] != CONSTANT].groupby(
        ["model", "shared"], sort=False
    ):
        by_parameter = rows.groupby("parameter", sort=False)["verdict"]
        common = by_parameter.first().where(by_parameter.nunique() == 1, "")
        parts = [
            f"{joined(list(common.index[common == key]))} {phrase}"
            for key, phrase in phrases.items()
            if (common == key).any()
        ]
        whose = "the parameters that everyone shares" if shared else "each person's parameters"
        yield f"Of {whose} under {model}, {'; '.join(parts)}."


def _size(plan: RecoveryPlan) -> Detail:
    sizes = np.array([(batch.setup.people, batch.setup.scenario.trials) for batch in plan.batches]).T
    people, trials = (
        " to ".join(f"{n:,}" for n in np.unique([counts.min(), counts.max()])) for counts in sizes
    )
    rated = f" Ratings recorded: {' or '.join(dict.fromkeys(batch.ratings for batch in plan.batches))}."
    return Detail(
        f"Each fit had {people} simulated people, with {trials} trials each.{rated} Nobody real was measured."
    )


def _on_held(plan: RecoveryPlan) -> list[str]:
    """Names the parameters that have a prior, and were held although the user did not fix them."""
    held = {
        name
        for batch in plan.batches
        for name in batch.true_model.fixed
        if name not in (batch.options["fix"] or ()) and batch.true_model.model.parameters[name].prior
    }
    note = "The fits knew the true {}, which the population's fit held or a prior cannot reach. See free=."
    return [note.format(", ".join(sorted(held)))] if held else []


def conclude(plan: RecoveryPlan, output: Output) -> None:
    """Saves the confusion matrix, and states which parameters and models were recovered."""
    result, notes = output.result, []
    cell_keys = [key for key in plan.labels if key not in ("model", "fitted")]
    designs = [key for key in cell_keys if key != "replicate"]
    # Parameters are recovered only where the fitted model is the simulated one.
    for name in {"recovery", "shared", "effects", "tradeoffs"} & set(result.tables):
        output.save(name, result[name].drop(columns="fitted"))
    if "recovery" not in result:
        return
    recovery = _averaged(result["recovery"], designs)
    headline = recovery.loc[
        :, [*designs, "model", "parameter", "scale", "r", "bias", "rmse", "coverage90", "verdict"]
    ]
    if (fewest := recovery["everyone"].min()) < FEW_PEOPLE:
        margin = Z_95 * (1 - 0.5**2) / np.sqrt(fewest)  # The standard error of r is (1 − r²)/√n.
        notes.append(
            f"With {fewest} people, an r near 0.5 can be out by {margin:.2f}, so a "
            "verdict may be luck. Raise people=, or repeat a small study with replicates=."
        )
    pooled = any(batch.options["pooling"] == "partial" for batch in plan.batches)
    notes.extend(_on_held(plan))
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
    if (doubtful := (result["evidence"]["pareto_k"].to_numpy() > WORST_SHAPE).mean()) > MOST_DOUBTFUL:
        notes.append(f"{doubtful:.0%} of the fits failed their diagnostic: pareto_k is above {WORST_SHAPE}.")
    verdicts = _verdicts(recovery, result, designs)
    findings = [*(_on_effects(result["effects"]) if "effects" in result else ()), *_finding(verdicts)]
    if (share := (~result["evidence"]["settled"].to_numpy()).mean()) > 0:
        findings.insert(0, f"WARNING: {share:.0%} of people are in fits that did not converge. See evidence.")
    output.conclude(
        "What an experiment can recover",
        headline=headline,
        notes=[*map(Finding, findings), _size(plan), *notes],
        fill_page=lazy_report(__package__, plan, result, verdicts, cell_keys),
    )
