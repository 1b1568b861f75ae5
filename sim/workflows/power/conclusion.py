"""How many people each contrast needs, and what to be wary of."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Distribution
from ....agents.model import PerCell, PerPerson
from ....scenarios.observations import Rating
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...reports import lazy_report
from .contrasts import Contrast, ContrastPlan
from .measures import users_metrics
from .sizing import LARGEST_FOLLOW_UP, SIZES, is_clear


def largest_studies(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows of each design's largest swept number of people, whose curve covers the smaller ones."""
    if "people" not in table:
        return table
    return table.loc[table["people"] == table.groupby(keys, dropna=False)["people"].transform("max")]


def _without_spread(contrast: Contrast) -> Iterator[str]:
    """Contrasted parameters that are one number for everyone in a condition."""
    one, other = (contrast.arms[at].setup.human for at in (0, -1))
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
        yield (
            "Where the basis is `no clear effect`, the conditions differ by too little to size a study for. "
            f"A larger {'pool' if 'settled' in power else 'people'}= would show a smaller effect."
        )
    if (needed["basis"] == "extrapolated").any():
        yield (
            f"Where the basis is `extrapolated`, over {LARGEST_FOLLOW_UP:,} people are needed, and the "
            "number comes from the effect size. Raise people= to simulate it."
        )
    if undefined := needed.loc[needed["basis"] == "not defined", "measure"].unique().tolist():
        yield f"{', '.join(undefined)} has no value or bearing in some condition, and is not tested there."
    if flat := sorted({name for contrast in plan.batches for name in _without_spread(contrast)}):
        yield (
            f"Everyone in a condition has the same {', '.join(flat)}. Real people differ, so this overstates "
            "the power. To allow for that, sweep two distributions."
        )
    task, measures = plan.batches[0].setup.scenario.task, power["measure"].unique()
    if "usable" in power:
        for name, rating in task.observed(Rating).items():
            if name in measures:
                scale = "from 0 to 1" if rating.probability else "from 1 to 7"
                scale = (
                    "on the study's scale, from 0 to 1" if plan.batches[0].setup.scenario.recorded else scale
                )
                yield f"{name} is each person's mean rating, {scale}, and not the belief behind it."
        if own := [name for name in users_metrics(task) if name in measures]:
            yield f"{', '.join(own)} is tested as your file defines it. Check that a study can record it."
    if "true_difference" in power:
        if not power["settled"].all():
            yield "A fit did not settle, so its power is rough. Raise pool=, or fix more parameters."
        spurious = (power["true_difference"].abs() < 1e-12) & is_clear(power)
        if names := power.loc[spurious, "measure"].unique().tolist():
            yield (
                f"The true {', '.join(names)} is the same in both conditions, but the estimates differ, "
                "because the conditions bias them differently. A detection there is a false positive."
            )


def _needed(result: Result, keys: list[str]) -> Any:
    needed = largest_studies(result["needed"], keys).loc[:, [*keys, *SIZES, "basis"]]
    return needed.astype(dict.fromkeys(SIZES, "Int64")).reset_index(drop=True)


def _larger(own: Any, empirical: Any, keys: list[str]) -> Any:
    """The row of whichever people need more. An effect that is not clear needs more than any number."""
    empirical = own[keys].merge(empirical, on=keys, how="left")
    sizes = [table["people_needed"].astype(float).fillna(np.inf) for table in (own, empirical)]
    more, needed = sizes[1] > sizes[0], own.copy()
    for name in (*SIZES, "basis"):
        needed[name] = own[name].mask(more, empirical[name])
    return needed.assign(
        set_by=np.where(more, "empirical", "chosen"),
        needed_chosen=own["people_needed"],
        needed_empirical=empirical["people_needed"],
    )


def _disagreements(own: Any, empirical: Any, keys: list[str]) -> Iterator[str]:
    yield (
        "The study was also simulated with empirical people, who were fitted to real studies, and "
        "people_needed is the larger of the two sizes. cautious=false turns that off."
    )
    if "difference" not in own:
        return
    keys = list(dict.fromkeys([*keys, "people"]))
    empirical = own[keys].merge(empirical, on=keys, how="left")
    opposed = is_clear(own) & is_clear(empirical) & (own["difference"] * empirical["difference"] < 0)
    if opposed.any():
        at = opposed.idxmax()
        rows = own[opposed]
        names = (
            rows["measure"] + " (" + rows["effect"] + ")" if "effect" in own else rows["measure"]
        ).unique()
        yield (
            f"The two kinds of people disagree on the sign of the effect on {', '.join(names)}: "
            f"{own['difference'][at]:+.3g} with the chosen people, and {empirical['difference'][at]:+.3g} "
            f"with empirical ones{', in the first such row' if opposed.sum() > 1 else ''}. "
            "Do not count on its direction."
        )


def conclude(plan: ContrastPlan, output: Output, empirical: Result | None) -> None:
    result, power = output.result, output.result["power"]
    keys = [key for key in plan.labels if key != "people"]
    keys += [key for key in ("effect", "measure") if key in power]
    needed, shown = (
        _needed(result, keys),
        [*keys, "difference", "cohens_d", "people", "power", *SIZES, "basis"],
    )
    if empirical is not None:
        needed = _larger(needed, _needed(empirical, keys), keys)
        output.save("empirical_power", empirical["power"])
        output.save("empirical_curves", empirical["curves"])
        result.notes.extend(_disagreements(power, empirical["power"], keys))
        both = list(dict.fromkeys([*keys, "people"]))
        theirs = empirical["power"][both].assign(power_empirical=empirical["power"]["power"])
        power = power.merge(theirs, on=both, how="left")
        shown = [*keys, "difference", "people", "power", "power_empirical", *SIZES, "basis", "set_by"]
    output.save("needed", needed)
    result.notes[:0] = _cautions(plan, power, needed)
    headline = power.merge(needed, on=keys).filter(shown)
    # Long names that are the same on every row would push the answer off the screen.
    if len(contrasts := headline[["condition", "baseline"]].drop_duplicates()) == 1:
        condition, baseline = contrasts.iloc[0]
        if condition != baseline:
            note = f"The contrast is {condition} against {baseline}. People are per condition."
            if len(plan.batches[0].factors) > 1:
                note = f"The contrast is 2 × 2, from {baseline} to {condition}. People are per condition."
            result.notes.insert(0, note)
        headline = headline.drop(columns=["condition", "baseline"])
    result.headline = headline
    fill = lazy_report(__package__, plan, result, keys, output.request.options)
    output.report("How many people a study needs", fill)
