"""What to be wary of in the sizes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ....agents.distributions import Distribution
from ....agents.model import PerCell, PerPerson, Shift
from ....scenarios.observations import Rating
from ...notes import Routine
from ...reports.formats import listed
from .contrasts import Contrast, ContrastPlan
from .effects import CLEAR
from .job import item_count
from .measures import users_metrics
from .planned import PlannedStudy
from .trial_lists import MOST_LISTS, decided_live, name_in_lists
from .users_test import MEASURE

FEW_ITEMS = 20
"""With fewer, Wald's z gives too many false positives where the effect differs between items."""
LEAST_SHOWN = 0.5
"""The share of a difference that the log odds must show, if a test of them is to stand for a test of it."""
ROUGH = 1.5
"""A size is rough if its interval reaches so many times as far."""
MOSTLY_INSURANCE = 4
"""A size that is so many times the typical study's is set by the few studies whose effect is small."""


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


def has_no_contrast(table: Any) -> bool:
    """Whether every row sets a condition against itself."""
    return bool((table["condition"] == table["baseline"]).all())


def _on_sizes(power: Any, needed: Any, significance: float) -> Iterator[str]:
    if (needed["basis"] == "no clear effect").any() and not has_no_contrast(needed):
        yield (
            "Where the basis is `no clear effect`, the conditions differ by too little to size a study for. "
            f"To measure a smaller difference, raise {'pool' if 'settled' in power else 'studies'}=."
        )
    if (level := needed["level"].min()) < significance:
        yield (
            f"At a level of {significance:g}, the mixed model gives too many false positives here. So the "
            f"power is for a stricter level, down to {level:.3g}, which the preregistration states."
        )
    if (needed["basis"] == "extrapolated").any():
        yield "Where the basis is `extrapolated`, the size is too large to simulate, and comes from theory."
    if MEASURE in set(power["measure"]):
        if (undefined := 1 - power["usable"].min()) > 0:
            yield f"Your test gave NaN on {undefined:.0%} of the studies, which count as finding nothing."
    elif names := needed.loc[needed["basis"] == "not defined", "measure"].unique().tolist():
        yield f"{', '.join(names)} is not tested in conditions where it is undefined or unidentified."


def _on_metrics(plan: ContrastPlan, power: Any) -> Iterator[str]:
    scenario, measures = plan.batches[0].setup.scenario, power["measure"].unique()
    for name, rating in scenario.task.observed(Rating).items():
        if name in measures:
            scale = "from 0 to 1" if rating.probability else "from 1 to 7"
            scale = "on the study's scale, from 0 to 1" if scenario.recorded else scale
            yield f"{name} is each person's mean rating, {scale}, and not the belief behind it."
    if custom := [name for name in users_metrics(scenario.task) if name in measures]:
        yield f"{', '.join(custom)} is tested as your file defines it. Check that a study can record it."


def _on_items(plan: ContrastPlan, power: Any) -> Iterator[str]:
    is_hidden = _differs(power) & (power["log_odds"] / power["even_log_odds"] < LEAST_SHOWN)
    if names := power.loc[is_hidden, "measure"].unique().tolist():
        yield (
            f"The model's log odds hide or reverse the difference in {listed(names)}, because the conditions "
            "spread the items differently. The power is for the log odds, so this regression is a poor test "
            "of the difference. Try another metric, or your own test=."
        )
    with_items = [contrast for contrast in plan.batches if contrast.shares_items]
    if power["log_odds"].notna().any() and min(map(item_count, with_items)) < FEW_ITEMS:
        yield f"With fewer than {FEW_ITEMS} items, this model's test can give too many false positives."
    if any(item_count(contrast) < contrast.setup.scenario.trials for contrast in with_items):
        yield "With more trials than items, people meet an item again. Simulated people do not notice."


def _on_fits(power: Any) -> Iterator[str]:
    if not power["settled"].all():
        yield "A fit did not converge, so the power is rough. Raise pool=, or fix more parameters."
    is_spurious = (power["true_difference"].abs() < 1e-12) & _is_clear(power)
    if names := power.loc[is_spurious, "measure"].unique().tolist():
        yield (
            f"The true {', '.join(names)} is the same in both conditions, but the estimates differ, "
            "because the conditions bias them differently. A detection there is a false positive."
        )


def _differs(power: Any) -> Any:
    return power["difference"].abs() > CLEAR * power["difference_se"]


def _is_clear(power: Any) -> Any:
    return (power["direction"] != 0) & _differs(power)


def cautions(plan: ContrastPlan, power: Any, needed: Any) -> Iterator[str]:
    yield from _on_sizes(power, needed, plan.batches[0].options["significance"])
    if flat := sorted({name for contrast in plan.batches for name in _without_spread(contrast)}):
        yield (
            f"Everyone in a condition has the same {', '.join(flat)}. Real people differ, so this overstates "
            "the power. To allow for that, sweep two distributions."
        )
    if "baseline_mean" in power:
        yield from _on_metrics(plan, power)
    if "log_odds" in power:
        yield from _on_items(plan, power)
    if "true_difference" in power:
        yield from _on_fits(power)


def settings_to_raise(study: PlannedStudy, draws: int) -> str:
    """Names the settings that shrink the simulation's own error, where it has so many `draws`."""
    simulated = "pool=" if study.contrasts[0].options["parameter"] else "studies="
    return f"{simulated} and draws=" if draws > 1 else simulated


def rough_size(study: PlannedStudy, draws: int) -> str:
    """Says so if the simulation's own error leaves the advised size in doubt. `draws` are those behind it."""
    test = study.hardest
    if not test or (pd.notna(test["needed_hi"]) and test["needed_hi"] <= ROUGH * test["people_needed"]):
        return ""
    upper = "upward" if pd.isna(test["needed_hi"]) else f"to {test['needed_hi']:,}"
    return (
        f"This size is rough: its 95% interval runs from {test['needed_lo']:,} people per condition {upper}. "
        f"Before you commit to it, raise {settings_to_raise(study, draws)} to narrow that."
    )


def mostly_insurance(study: PlannedStudy) -> str:
    """Says so if the advised size lies far out on a flat power curve."""
    test, options = study.hardest, study.contrasts[0].options
    if not test or options["smallest_effect"] or pd.isna(test["typical"]):
        return ""
    # Where empirical people were run too, the typical size is theirs.
    if test.get("set_by") == "chosen" or test["people_needed"] < MOSTLY_INSURANCE * test["typical"]:
        return ""
    return (
        f"A typical study would need only {test['typical']:,} people per condition. The rest are for the "
        "plausible populations in which the effect is small, and each adds little power. To plan for an "
        "effect that would matter instead, type it as smallest_effect=."
    )


def on_lists(study: PlannedStudy) -> Iterator[str]:
    for name in (name for group in study.groups for name in group if name_in_lists(name) != name):
        yield f"The trial lists call {name} {name_in_lists(name)!r}, since {name} is read as an empty cell."
    arms = [arm for group in study.groups for arm in group.values()]
    if live := sorted({name for arm in arms for name in decided_live(arm)}):
        yield Routine(
            f"The trial lists leave {listed(live)} empty where that follows from what the person does. The "
            "experiment must work it out, and record it."
        )
    if len(study.groups[0]) > 1 and study.contrasts[0].shares_items:
        yield Routine(
            "Each condition deals the items anew, so a person may meet an item in several. To have one deck "
            "run through them all, make the conditions blocks, and use contrast=block."
        )
    if study.to_recruit > MOST_LISTS * len(study.groups):
        yield Routine(
            f"There are only {MOST_LISTS:,} trial lists for each group. Reuse them under new names."
        )


def opposite_signs(chosen: Any, empirical: Any, keys: list[str]) -> str:
    """Says so if an effect is clearly positive for one kind of people, and clearly negative for the other."""
    if "difference" not in chosen:
        return ""
    keys = list(dict.fromkeys([*keys, "people"]))
    empirical = chosen[keys].merge(empirical, on=keys, how="left")
    opposed = _is_clear(chosen) & _is_clear(empirical) & (chosen["difference"] * empirical["difference"] < 0)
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
