"""How many people each contrast needs, and what to be wary of."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Distribution
from ....agents.model import PerCell, PerPerson, Shift
from ....scenarios.observations import Rating
from ...contrasts.empirical_people import EmpiricalRerun
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...notes import Detail, Finding
from ...reports import lazy_report
from ...reports.axes import describe_cell
from .contrasts import Contrast, ContrastPlan
from .measures import users_metrics
from .sizing import LARGEST_FOLLOW_UP, SIZES, is_clear
from .users_test import MEASURE

MOST_SENTENCES = 6
LARGER_OF_TWO = (
    "The study was also simulated with empirical people, who were fitted to real studies, and "
    "people_needed is the larger of the two sizes. cautious=false turns that off."
)


def largest_studies(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Keeps the rows of each design's largest swept number of people, whose curve covers the smaller ones."""
    if "people" not in table:
        return table
    return table.loc[table["people"] == table.groupby(keys, dropna=False)["people"].transform("max")]


def _without_spread(contrast: Contrast) -> Iterator[str]:
    """Yields contrasted parameters that are one number for everyone in a condition."""
    one, other = (contrast.arms[at].setup.human for at in (0, -1))
    for name in one.values.keys() & other.values.keys():
        values = [agent.values[name] for agent in (one, other)]
        if not any(isinstance(value, Distribution | PerPerson) for value in values):
            values += [agent.shifts.get(name, Shift(0.0)).by for agent in (one, other)]
            first, second, first_shift, second_shift = (
                value.values[0] if isinstance(value, PerCell) else value for value in values
            )
            if first != second or first_shift != second_shift:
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
        names = ", ".join(undefined)
        yield f"{names} is not tested in conditions where it is undefined or unidentified."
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
        if custom := [name for name in users_metrics(task) if name in measures]:
            yield f"{', '.join(custom)} is tested as your file defines it. Check that a study can record it."
    if "true_difference" in power:
        if not power["settled"].all():
            yield "A fit did not converge, so its power is rough. Raise pool=, or fix more parameters."
        spurious = (power["true_difference"].abs() < 1e-12) & is_clear(power)
        if names := power.loc[spurious, "measure"].unique().tolist():
            yield (
                f"The true {', '.join(names)} is the same in both conditions, but the estimates differ, "
                "because the conditions bias them differently. A detection there is a false positive."
            )


def _needed(result: Result, keys: list[str]) -> Any:
    needed = largest_studies(result["needed"], keys).loc[:, [*keys, *SIZES, "basis"]]
    return needed.astype(dict.fromkeys(SIZES, "Int64")).reset_index(drop=True)


def _larger(chosen: Any, empirical: Any, keys: list[str]) -> Any:
    """Takes each row from whichever people need more. An unclear effect needs more than any number."""
    empirical = chosen[keys].merge(empirical, on=keys, how="left")
    sizes = [table["people_needed"].astype(float).fillna(np.inf) for table in (chosen, empirical)]
    more, needed = sizes[1] > sizes[0], chosen.copy()
    for name in (*SIZES, "basis"):
        needed[name] = chosen[name].mask(more, empirical[name])
    return needed.assign(
        set_by=np.where(more, "empirical", "chosen"),
        needed_chosen=chosen["people_needed"],
        needed_empirical=empirical["people_needed"],
    )


def _opposite_signs(chosen: Any, empirical: Any, keys: list[str]) -> str:
    """Says so if an effect is clearly positive for one kind of people, and clearly negative for the other."""
    if "difference" not in chosen:
        return ""
    keys = list(dict.fromkeys([*keys, "people"]))
    empirical = chosen[keys].merge(empirical, on=keys, how="left")
    opposed = is_clear(chosen) & is_clear(empirical) & (chosen["difference"] * empirical["difference"] < 0)
    if not opposed.any():
        return ""
    first, rows = opposed.idxmax(), chosen[opposed]
    names = rows["measure"] + " (" + rows["effect"] + ")" if "effect" in chosen else rows["measure"]
    return (
        f"The two kinds of people disagree on the sign of the effect on {', '.join(names.unique())}: "
        f"{chosen['difference'][first]:+.3g} with the chosen people, and "
        f"{empirical['difference'][first]:+.3g} with empirical ones"
        f"{', in the first such row' if opposed.sum() > 1 else ''}. "
        "Do not count on its direction."
    )


def _effect_in_words(row: Mapping[str, Any]) -> str:
    measure = row["measure"]
    if "effect" not in row:
        return "an effect by your own test" if measure == MEASURE else f"the difference in {measure}"
    if ":" in row["effect"]:
        return f"the interaction of {row['effect'].replace(':', ' and ')} on {measure}"
    return f"the main effect of {row['effect']} on {measure}"


def _size(people: Any, missing: str) -> str:
    return missing if pd.isna(people) else f"{people:,}"


def _answer(row: Mapping[str, Any], varying: list[str], target: float) -> str:
    """Puts one row of the table `needed` into words. `varying` are the keys that tell it from the others."""
    design = describe_cell({key: row[key] for key in varying})
    effect = f"{_effect_in_words(row)} ({design})" if design else _effect_in_words(row)
    if pd.isna(row["people_needed"]):
        advice = f"No size can be advised for {effect}: {row['basis']}."
    else:
        low, high = _size(row["needed_lo"], "no lower limit"), _size(row["needed_hi"], "no upper limit")
        advice = (
            f"To find {effect} with a power of {target:.0%} takes about {row['people_needed']:,} people per "
            f"condition ({row['basis']}; 95% interval {low} to {high})."
        )
    if "set_by" not in row:
        return advice
    chosen, empirical = _size(row["needed_chosen"], "no size"), _size(row["needed_empirical"], "no size")
    return f"{advice} The chosen people give {chosen}, and people fitted to real studies give {empirical}."


def _answers(needed: Any, keys: list[str], target: float) -> list[str]:
    """Puts the first rows of the table `needed` into words."""
    designs = [key for key in keys if key not in ("effect", "measure")]
    varying = [key for key in designs if needed[key].nunique(dropna=False) > 1]
    answers = [_answer(row, varying, target) for row in needed.head(MOST_SENTENCES).to_dict("records")]
    if len(needed) > MOST_SENTENCES:
        answers.append(f"The table below has the other {len(needed) - MOST_SENTENCES:,}.")
    return answers


def _only_contrast(plan: ContrastPlan, condition: str, baseline: str) -> str:
    if condition == baseline:
        return ""
    if len(plan.batches[0].factors) > 1:
        return f"The contrast is 2 × 2, from {baseline} to {condition}. People are per condition."
    return f"The contrast is {condition} against {baseline}. People are per condition."


def conclude(plan: ContrastPlan, output: Output, rerun: EmpiricalRerun[Result]) -> None:
    """Saves the sizes that the contrasts need, which are the larger of the two if the `rerun` was made."""
    result, power, options = output.result, output.result["power"], output.request.options
    keys = [key for key in plan.labels if key != "people"]
    keys += [key for key in ("effect", "measure") if key in power]
    needed = _needed(result, keys)
    columns = [*keys, "difference", "cohens_d", "people", "power", *SIZES, "basis"]
    on_rerun = rerun.cautions
    if (empirical := rerun.work) is not None:
        needed = _larger(needed, _needed(empirical, keys), keys)
        output.save("empirical_power", empirical["power"])
        output.save("empirical_curves", empirical["curves"])
        on_rerun = [LARGER_OF_TWO, Finding(_opposite_signs(power, empirical["power"], keys))]
        designs = list(dict.fromkeys([*keys, "people"]))
        empirical_power = empirical["power"][designs].assign(power_empirical=empirical["power"]["power"])
        power = power.merge(empirical_power, on=designs, how="left")
        columns = [*keys, "difference", "people", "power", "power_empirical", *SIZES, "basis", "set_by"]
    output.save("needed", needed)

    # The terminal has the sizes in its table, so only the page puts them into words.
    notes: list[str] = [Detail(answer) for answer in _answers(needed, keys, options["target"])]
    headline = power.merge(needed, on=keys).filter(columns)
    # Long names that are the same on every row would push the answer off the screen.
    if len(contrasts := headline[["condition", "baseline"]].drop_duplicates()) == 1:
        notes.append(Finding(_only_contrast(plan, *contrasts.iloc[0])))
        headline = headline.drop(columns=["condition", "baseline"])
    output.conclude(
        "How many people a study needs",
        headline=headline,
        notes=[*notes, *_cautions(plan, power, needed), *on_rerun],
        fill_page=lazy_report(__package__, plan, result, keys, options),
    )
