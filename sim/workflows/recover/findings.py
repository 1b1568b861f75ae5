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
from ...reports.formats import joined, listed, sentences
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
POOLED_ERROR = "Pooled people also share any error in the population, which replicates= would average out."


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


def _too_narrow(recovery: Any) -> Any:
    """Returns the rows whose 90% intervals hold the truth for clearly too few people."""
    coverage, people = recovery["coverage90"], recovery["everyone"]
    slack = np.fmax(COVERAGE_SLACK, 3 * recovery.get("coverage90_se", 0))
    chance = bdtr(np.rint(coverage * people), people.astype(int), 0.9)
    return recovery[(coverage < 0.9 - slack) & (chance < COVERAGE_P)]


def _on_coverage(recovery: Any, designs: list[str], has_pooled_error: bool) -> str:
    """Returns one caution for all the parameters whose intervals are too narrow."""
    if (narrow := _too_narrow(recovery)).empty:
        return ""
    names = (narrow["parameter"] + " of " + narrow["model"]).unique().tolist()
    worst, only = narrow.nsmallest(1, "coverage90"), "as few as" if len(narrow) > 1 else "only"
    return sentences(
        f"The 90% intervals of {listed(names)} hold the truth for {only} "
        f"{worst['coverage90'].item():.0%} of people{_where(worst, recovery, designs, 'the')}.",
        "A prior, or a value that the fit holds fixed, may not suit them.",
        POOLED_ERROR if has_pooled_error else "",
    )


def _on_parameters(recovery: Any, designs: list[str]) -> Iterator[str]:
    for (model, parameter), rows in recovery.groupby(["model", "parameter"], sort=False):
        name = f"{parameter} of {model}"
        if len(poor := rows[rows["verdict"] == NOT_RECOVERABLE]):
            yield Routine(
                f"{name} is not recoverable{_where(poor, rows, designs)}: r is {_span(poor['r'])}. People "
                f"differ by an SD of {_span(poor['true_sd'], '.2g')}, and estimates are out by "
                f"{_span(poor['rmse'], '.2g')} ({rows['scale'].iloc[0]} scale). "
                "Do not interpret one person's estimate of it."
            )
        if (rows["verdict"] == CONSTANT).any():
            yield Routine(f"{name} is the same for everyone, so it has no r. Judge it by its bias and rmse.")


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
    """Yields whether the models can be told apart, and then the detail on each that cannot."""
    diagonal = table[table["fitted"] == table["model"]]
    shares = [
        f"{_span(rows['share'], '.0%')} of {model}'s" for model, rows in diagonal.groupby("model", sort=False)
    ]
    answer = "usually tell the models apart"
    if len(confused := diagonal[diagonal["share"] < IDENTIFIED]):
        answer = f"do not reliably tell the models apart{_where(confused, diagonal, designs)}"
    yield Finding(f"One person's trials {answer}: the true model wins for {joined(shares)} people.")
    for model, rows in table.groupby("model", sort=False):
        right = rows[rows["fitted"] == model]
        if len(weak := right[right["share"] < IDENTIFIED]):
            rival = rows[rows["fitted"] != model].groupby("fitted")["share"].mean().idxmax()
            yield Detail(
                f"Where {model} loses on its own people, it is most often to {rival}. Over their whole "
                "group, its protected exceedance probability is "
                f"{_span(weak['group_exceedance'])}{_where(weak, right, designs, 'every')}."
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
    """Yields what can be recovered. Models that fare alike share a sentence."""
    phrases = {
        "good": "can be recovered well",
        "rough": "can be recovered roughly",
        NOT_RECOVERABLE: "cannot be recovered",
        "": "can be recovered better in some designs than in others",
    }
    alike: dict[tuple[str, str], list[str]] = {}
    varying = verdicts[verdicts["verdict"] != CONSTANT]
    for (model, shared), rows in varying.groupby(["model", "shared"], sort=False):
        by_parameter = rows.groupby("parameter", sort=False)["verdict"]
        common = by_parameter.first().where(by_parameter.nunique() == 1, "")
        parts = [
            f"{joined(list(common.index[common == key]))} {phrase}"
            for key, phrase in phrases.items()
            if (common == key).any()
        ]
        whose = "the parameters that everyone shares" if shared else "each person's parameters"
        alike.setdefault((whose, "; ".join(parts)), []).append(model)
    for (whose, outcome), models in alike.items():
        yield f"Of {whose} under {joined(models)}, {outcome}."


def _headline(recovery: Any, matrix: Any, designs: list[str]) -> Any:
    """Returns a row for each parameter or, with a confusion `matrix`, for each model."""
    keys = [*designs, "model"]
    if matrix.empty:
        return recovery.loc[:, [*keys, "parameter", "scale", "r", "bias", "rmse", "coverage90", "verdict"]]
    headline = recovery[keys].drop_duplicates()
    for parameter, rows in recovery.groupby("parameter", sort=False):
        headline = headline.merge(rows[keys].assign(**{f"r_{parameter}": rows["r"]}), how="left")
    right = matrix.query("model == fitted")
    return headline.merge(right[keys].assign(model_found=right["share"]), how="left")


def _size(plan: RecoveryPlan) -> Detail:
    sizes = np.array([(batch.setup.people, batch.setup.scenario.trials) for batch in plan.batches]).T
    people, trials = (
        " to ".join(f"{n:,}" for n in np.unique([counts.min(), counts.max()])) for counts in sizes
    )
    rated = f" Ratings recorded: {' or '.join(dict.fromkeys(batch.ratings for batch in plan.batches))}."
    return Detail(
        f"Each fit had {people} simulated people, with {trials} trials each.{rated} Nobody real was measured."
    )


def _on_held(plan: RecoveryPlan) -> str:
    """Names the parameters that have a prior, and were held although the user did not fix them."""
    held = {
        name
        for batch in plan.batches
        for name in batch.true_model.fixed
        if name not in (batch.options["fix"] or ()) and batch.true_model.model.parameters[name].prior
    }
    if not held:
        return ""
    return (
        f"The fits were given the true {joined(sorted(held))}, which a fit of real people would have to "
        "assume. To estimate such a parameter, name it in free=."
    )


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
    if (fewest := recovery["everyone"].min()) < FEW_PEOPLE:
        margin = Z_95 * (1 - 0.5**2) / np.sqrt(fewest)  # The standard error of r is (1 − r²)/√n.
        notes.append(
            f"With {fewest} people, an r near 0.5 can be out by {margin:.2f}, so a "
            "verdict may be luck. Raise people=, or repeat a small study with replicates=."
        )
    pooled = any(batch.options["pooling"] == "partial" for batch in plan.batches)
    notes += [_on_held(plan), _on_coverage(recovery, designs, pooled and designs == cell_keys)]
    notes.extend(_on_parameters(recovery, designs))
    if "tradeoffs" in result:
        pairs = over_replicates(result["tradeoffs"], [*designs, "model", "parameter", "other"])
        notes.extend(_on_trade_offs(pairs, designs))
    if len(matrix := confusion(result["evidence"], cell_keys)):
        output.save("confusion", matrix)
        matrix = over_replicates(matrix, [*designs, "model", "fitted"])
    on_models = list(_on_models(matrix, designs)) if len(matrix) else []
    if (doubtful := (result["evidence"]["pareto_k"].to_numpy() > WORST_SHAPE).mean()) > MOST_DOUBTFUL:
        notes.append(
            f"{doubtful:.0%} of people's fits are unreliable: their pareto_k, in the table evidence, is "
            f"above {WORST_SHAPE}."
        )
    verdicts = _verdicts(recovery, result, designs)
    findings = [*(_on_effects(result["effects"]) if "effects" in result else ()), *_finding(verdicts)]
    if (share := (~result["evidence"]["settled"].to_numpy()).mean()) > 0:
        warning = f"WARNING: {share:.0%} of people are in fits that did not converge."
        findings.insert(0, f"{warning} In the table evidence, their `settled` is false.")
    output.conclude(
        "What an experiment can recover",
        headline=_headline(recovery, matrix, designs),
        notes=[*map(Finding, findings), *on_models, _size(plan), *notes, *plan.input_notes],
        fill_page=lazy_report(__package__, plan, result, verdicts, cell_keys),
    )
