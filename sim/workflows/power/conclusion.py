"""How many people each contrast needs, and what to be wary of."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ....agents.distributions import Distribution
from ....agents.model import PerCell, PerPerson
from ...io.folders.output import Output
from ...reports import lazy_report
from .contrasts import Contrast, ContrastPlan
from .sizing import LARGEST_FOLLOW_UP, SIZES, is_clear


def largest_studies(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows of each design's largest swept number of people, whose curve covers the smaller ones."""
    if "people" not in table:
        return table
    return table.loc[table["people"] == table.groupby(keys, dropna=False)["people"].transform("max")]


def _without_spread(contrast: Contrast) -> Iterator[str]:
    """Contrasted parameters that are one number for everyone in a condition."""
    one, other = (arm.setup.human for arm in contrast.arms)
    for name in one.values.keys() & other.values.keys():
        values = [agent.values[name] for agent in (one, other)]
        if not any(isinstance(value, Distribution | PerPerson) for value in values):
            first, second = (value.values[0] if isinstance(value, PerCell) else value for value in values)
            if first != second:
                yield f"human.{name}"


def _cautions(plan: ContrastPlan, power: Any, needed: Any) -> Iterator[str]:
    if (power["condition"] == power["baseline"]).all():
        yield (
            "The two conditions are the same, so the power shown is the rate of false positives. To test an "
            "effect, sweep a setting, as in policy=silent,dynamic."
        )
    elif (needed["basis"] == "no clear effect").any():
        yield "Where the basis is `no clear effect`, the conditions differ by too little to size a study for."
    if (needed["basis"] == "extrapolated").any():
        yield (
            f"Where the basis is `extrapolated`, over {LARGEST_FOLLOW_UP:,} people are needed, and the "
            "number comes from the effect size. Raise people= to simulate it."
        )
    if undefined := needed.loc[needed["basis"] == "not defined", "measure"].unique().tolist():
        yield f"{', '.join(undefined)} has no value for anyone in some condition, and is not tested there."
    if flat := sorted({name for contrast in plan.batches for name in _without_spread(contrast)}):
        yield (
            f"Everyone in a condition has the same {', '.join(flat)}. Real people differ, so this overstates "
            "the power. To allow for that, sweep two distributions."
        )
    if "true_difference" in power:
        spurious = (power["true_difference"].abs() < 1e-12) & is_clear(power)
        if names := power.loc[spurious, "measure"].unique().tolist():
            yield (
                f"The true {', '.join(names)} is the same in both conditions, but the estimates differ, "
                "because the conditions bias them differently. A detection there is a false positive."
            )


def conclude(plan: ContrastPlan, output: Output) -> None:
    result = output.result
    keys = [*(key for key in plan.labels if key != "people"), "measure"]
    needed = largest_studies(result["needed"], keys).loc[:, [*keys, *SIZES, "basis"]]
    needed = needed.astype(dict.fromkeys(SIZES, "Int64")).reset_index(drop=True)
    output.save("needed", needed)
    result.notes.extend(_cautions(plan, result["power"], needed))
    shown = [*keys, "difference", "cohens_d", "people", "power", *SIZES, "basis"]
    headline = result["power"].merge(needed, on=keys).loc[:, shown]
    # Long names that are the same on every row would push the answer off the screen.
    if len(contrasts := headline[["condition", "baseline"]].drop_duplicates()) == 1:
        condition, baseline = contrasts.iloc[0]
        if condition != baseline:
            note = f"The contrast is {condition} against {baseline}. People are per condition."
            result.notes.insert(0, note)
        headline = headline.drop(columns=["condition", "baseline"])
    result.headline = headline
    fill = lazy_report(__package__, plan, result, keys, output.request.options)
    output.report("How many people a study needs", fill)
