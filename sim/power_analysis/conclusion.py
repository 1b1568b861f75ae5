"""How many people each contrast needs, and what to be wary of."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Distribution
from ...agents.model import PerCell, PerPerson
from ..config.plan import Plan
from ..storage.output import Output
from .contrasts import Contrast
from .t_tests import normal_people

CLEAR = 4
SMALLEST_EFFECT = 1e-3
SIZES = ("people_needed", "needed_lo", "needed_hi")


def _is_clear(rows: Any) -> Any:
    """Whether a difference stands out from its error, and from rounding, enough to size a study for."""
    return (abs(rows["difference"]) > CLEAR * rows["difference_se"]) & (
        abs(rows["cohens_d"]) > SMALLEST_EFFECT
    )


def largest_studies(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows of each design's largest swept number of people, whose curve covers the smaller ones."""
    if "people" not in table:
        return table
    return table.loc[table["people"] == table.groupby(keys, dropna=False)["people"].transform("max")]


def _simulated(curve: Any, column: str, target: float) -> float:
    """The smallest study from which the power stays at the target or above. NaN if there is none."""
    short = np.flatnonzero(curve[column].to_numpy() < target)
    return [*curve["first_people"], np.nan][short[-1] + 1 if len(short) else 0]


def _needed(row: Any, curve: Any, level: float, target: float) -> tuple[Any, ...]:
    """The people, the ends of their 95% interval, and the basis."""
    if np.isnan(row["difference"]):
        return np.nan, np.nan, np.nan, "not defined"
    sizes = np.array([_simulated(curve, column, target) for column in ("power", "power_hi", "power_lo")])
    basis = "extrapolated" if np.isnan(sizes[0]) else "simulated"
    if basis == "extrapolated" and not _is_clear(row):
        return np.nan, np.nan, np.nan, "no clear effect"
    if not _is_clear(row):
        return *sizes, basis
    effects = row["cohens_d"] * (
        1 + np.array([0, 1.96, -1.96]) * row["difference_se"] / abs(row["difference"])
    )
    people = normal_people(effects, row["subjects"] == "within", level, target) / row["usable"]
    return *np.where(np.isnan(sizes), np.maximum(np.ceil(people), row["people"] + 1), sizes), basis


def people_needed(
    power: pd.DataFrame, curves: pd.DataFrame, keys: list[str], level: float, target: float
) -> pd.DataFrame:
    power, curves = largest_studies(power, keys), largest_studies(curves, keys)
    each = zip(power.iterrows(), curves.groupby((curves["first_people"] == 2).cumsum()), strict=True)
    found = [_needed(row, curve, level, target) for (_, row), (_, curve) in each]
    table = pd.DataFrame(found, columns=[*SIZES, "basis"]).astype(dict.fromkeys(SIZES, "Int64"))
    return power.loc[:, keys].reset_index(drop=True).join(table)


def _without_spread(contrast: Contrast) -> Iterator[str]:
    """Contrasted parameters that are one number for everyone in a condition."""
    one, other = (arm.setup.human for arm in (contrast.baseline, contrast.condition))
    for name in one.values.keys() & other.values.keys():
        values = [agent.values[name] for agent in (one, other)]
        if not any(isinstance(value, Distribution | PerPerson) for value in values):
            first, second = (value.values[0] if isinstance(value, PerCell) else value for value in values)
            if first != second:
                yield f"human.{name}"


def _cautions(plan: Plan, power: Any, needed: Any) -> Iterator[str]:
    if (power["condition"] == power["baseline"]).all():
        yield (
            "The two conditions are the same, so the power shown is the rate of false positives. To test an "
            "effect, sweep a setting, as in policy=silent,dynamic."
        )
    elif (needed["basis"] == "no clear effect").any():
        yield "Where the basis is `no clear effect`, the conditions differ by too little to size a study for."
    if (needed["basis"] == "extrapolated").any():
        yield (
            "Where the basis is `extrapolated`, the simulated studies fell short of the target, and "
            "the number comes from the effect size. Raise people= to simulate it."
        )
    if undefined := needed.loc[needed["basis"] == "not defined", "measure"].unique().tolist():
        yield f"{', '.join(undefined)} has no value for anyone in some condition, and is not tested there."
    contrasts: Any = plan.batches
    if flat := sorted({name for contrast in contrasts for name in _without_spread(contrast)}):
        yield (
            f"Everyone in a condition has the same {', '.join(flat)}. Real people differ, so this overstates "
            "the power. To allow for that, sweep two distributions."
        )
    if "true_difference" in power:
        spurious = (power["true_difference"].abs() < 1e-12) & _is_clear(power)
        if names := power.loc[spurious, "measure"].unique().tolist():
            yield (
                f"The true {', '.join(names)} is the same in both conditions, but the estimates differ, "
                "because the conditions bias them differently. A detection there is a false positive."
            )


def conclude(plan: Plan, output: Output) -> None:
    result, options = output.result, output.request.options
    keys = [*(key for key in plan.labels if key != "people"), "measure"]
    needed = people_needed(result.power, result.curves, keys, options["significance"], options["target"])
    output.save("needed", needed)
    result.notes.extend(_cautions(plan, result.power, needed))
    shown = [*keys, "difference", "cohens_d", "people", "power", *SIZES, "basis"]
    headline = result.power.merge(needed, on=keys).loc[:, shown]
    # Long names that are the same on every row would push the answer off the screen.
    if len(contrasts := headline[["condition", "baseline"]].drop_duplicates()) == 1:
        condition, baseline = contrasts.iloc[0]
        if condition != baseline:
            result.notes.insert(
                0, f"The contrast is {condition} against {baseline}. People are per condition."
            )
        headline = headline.drop(columns=["condition", "baseline"])
    result.headline = headline

    def fill(page: Any) -> None:
        from .report import fill_report

        fill_report(page, plan, result, headline, keys, options)

    output.report("How many people a study needs", fill)
