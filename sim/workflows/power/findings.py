"""How many people each contrast needs, and the study to run."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import ceil
from typing import Any

import pandas as pd

from ...atomic import atomically
from ...contrasts.empirical_people import EmpiricalRerun
from ...io.folders.journal import recorded
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...notes import Detail, Finding, NextStep, Routine
from ...reports import lazy_report
from ...reports.axes import describe_cell
from ...reports.formats import listed, sentences
from .advice import Advice
from .cautions import (
    cautions,
    has_no_contrast,
    mostly_insurance,
    on_lists,
    opposite_signs,
    rough_size,
    settings_to_raise,
)
from .contrasts import ITEM_COUNT, ContrastPlan
from .effects import OUTLOOKS
from .job import PowerJob, item_count
from .planned import PlannedStudy
from .preregistration import effect_in_words, paragraph, percent, test_in_words
from .sizing import SIZES
from .trial_lists import trial_lists

MOST_SENTENCES = 6
QUOTED_SIZES = (200, 1000)
LARGER_OF_TWO = (
    "The study was also simulated with empirical people, who were fitted to real studies, and "
    "people_needed is the larger of the two sizes. cautious=false turns that off."
)
PREREGISTRATION = "preregistration.txt"


def _size(people: Any, missing: str) -> str:
    return missing if pd.isna(people) else f"{people:,}"


def _outlooks(test: Mapping[str, Any], study: PlannedStudy) -> str:
    if len({_size(test[name], "") for name in OUTLOOKS}) == 1:
        return ""
    sizes = [f"{test[name]:,} in the {name} case" for name in OUTLOOKS if pd.notna(test[name])]
    hopeless = " or ".join(name for name in OUTLOOKS if pd.isna(test[name]))
    who = " with empirical people" if "set_by" in test else ""
    return sentences(
        f"For {test_in_words(test, study)}{who}, the people needed per condition are {listed(sizes)}.",
        f"In the {hopeless} case, no size would do." if hopeless else "",
    )


def _answer(test: Mapping[str, Any], varying: list[str], target: float) -> str:
    """Puts one row of the table `needed` into words. `varying` are the keys that tell it from the others."""
    design = describe_cell({key: test[key] for key in varying})
    effect = f"{effect_in_words(test)} ({design})" if design else effect_in_words(test)
    if pd.isna(test["people_needed"]):
        answer = f"No size can be advised for {effect}: {test['basis']}."
    else:
        low, high = _size(test["needed_lo"], "no lower limit"), _size(test["needed_hi"], "no upper limit")
        answer = (
            f"To find {effect} with a power of {percent(target)} takes about {test['people_needed']:,} "
            f"people per condition (95% interval {low} to {high})."
        )
    if "set_by" not in test:
        return answer
    chosen, empirical = _size(test["needed_chosen"], "no size"), _size(test["needed_empirical"], "no size")
    return f"{answer} The chosen people give {chosen}, and people fitted to real studies give {empirical}."


def _answers(advice: Advice) -> list[str]:
    """Puts the first rows of the table `needed` into words."""
    needed, designs = advice.needed, [key for key in advice.keys if key not in ("effect", "measure")]
    varying = [key for key in designs if needed[key].nunique(dropna=False) > 1]
    if len(needed) == 1 and needed["basis"][0] in ("out of reach", "no clear effect"):
        return []  # The finding has said it all.
    tests = needed.head(MOST_SENTENCES).to_dict("records")
    answers = [_answer(test, varying, advice.options["target"]) for test in tests]
    if len(needed) > MOST_SENTENCES:
        answers.append(f"The table below has the other {len(needed) - MOST_SENTENCES:,}.")
    return answers


def _set_by_empirical_people(advice: Advice, test: Mapping[str, Any]) -> str:
    """The headline has the chosen people's difference, so this gives the one that the size is for."""
    if test.get("set_by") != "empirical":
        return ""
    difference = advice.simulated(test, "difference")
    is_tested = pd.notna(difference) and not advice.options["smallest_effect"]
    shown = f"they show a difference of {difference:+.2g}, and " if is_tested else ""
    return (
        f"Empirical people, who were fitted to real studies, set this size: {shown}the people in your "
        f"settings would need {test['needed_chosen']:,}."
    )


def _recommendation(advice: Advice, draws: int) -> str:
    """`draws` counts the populations behind the size."""
    study, smallest = advice.study, advice.options["smallest_effect"]
    if not (test := study.hardest):
        return ""
    effect = test_in_words(test, study) + (f", if it is {smallest:g}" if smallest else "")
    people = "on average over the studies that might be run" if draws > 1 else "in one assumed population"
    per_condition = (
        f" in all, to have {study.people:,} per condition" if study.to_recruit > study.people else ""
    )
    unsized = [test_in_words(each, study) for each in study.unsized]
    return sentences(
        f"The design that needs the fewest people has {describe_cell(study.design)}."
        if len(advice.designs) > 1
        else "",
        f"Recruit {study.to_recruit:,} people{per_condition}.",
        f"That gives {percent(advice.options['target'])} power for {effect}, {people}.",
        _set_by_empirical_people(advice, test),
        f"It is not enough for {listed(unsized)}." if unsized else "",
    )


def _only_for_empirical_people(test: Mapping[str, Any]) -> str:
    """Says so if a test that gets no size would get one with the chosen people alone."""
    if "needed_chosen" not in test or pd.isna(test["needed_chosen"]):
        return ""
    return (
        "That is for empirical people, who were fitted to real studies: the people in your settings would "
        f"need {test['needed_chosen']:,}."
    )


def _no_clear_effect(advice: Advice) -> str:
    """Returns the finding where no test of the study has an effect to size it for."""
    unclear = [test for test in advice.study.unsized if test["basis"] == "no clear effect"]
    if not unclear:
        return ""
    if has_no_contrast(advice.needed):
        return (
            "The two conditions are the same, so the power shown is the rate of false positives. To test an "
            "effect, sweep a setting, as in policy=silent,dynamic."
        )
    return sentences(
        "No size can be advised, since the simulation shows no clear effect.",
        _only_for_empirical_people(unclear[0]) if len(unclear) == 1 else "",
    )


def _out_of_reach(advice: Advice, test: Mapping[str, Any], largest: int, draws: int) -> str:
    """Says what can be had of a test that no size up to `largest` is enough for."""
    target, smallest = advice.options["target"], advice.options["smallest_effect"]
    effect = test_in_words(test, advice.study) + (f", if it is {smallest:g}" if smallest else "")
    # Rounded to the nearest, a power just short of the target would seem to reach it.
    best = min(round(100 * test["best_power"]), ceil(100 * target - 1e-9) - 1)
    sizes = sorted({advice.study.contrasts[0].setup.people, *QUOTED_SIZES})
    detected = listed([f"{advice.smallest_detected(test, size):.2g} with {size:,}" for size in sizes])
    return sentences(
        f"No size up to {largest:,} people per condition reaches {percent(target)} power for {effect}. "
        f"That many give about {best}%.",
        "The simulation's own error could hide a power that is enough, so raise "
        f"{settings_to_raise(advice.study, draws)} to be sure."
        if advice.may_reach_target(test)
        else "",
        _only_for_empirical_people(test),
        f"The smallest detectable effect is {detected} people per condition."
        if advice.detectable is not None
        else "",
        "To plan for one, type it as smallest_effect=."
        if advice.detectable is not None and not smallest
        else "",
    )


def _on_items(advice: Advice) -> str:
    """Names the cheapest design, or without costs the fewest items that are enough if the study's are not."""
    designs, typed = advice.item_designs.dropna(subset="people_needed"), item_count(advice.study.contrasts[0])
    if designs.empty or not ("cost" in designs or advice.study.sized.empty):
        return ""
    best = (designs[designs["cheapest"]] if "cost" in designs else designs).to_dict("records")[0]
    design = f"{best['items']:,} items and {best['to_recruit']:,} people in all"
    return sentences(
        f"The cheapest design tried has {design}, at a cost of {best['cost']:,.0f}."
        if "cost" in best
        else f"More items would do: {design}.",
        f"To plan that study, use {ITEM_COUNT}={best['items']} scenario.trials={best['trials']}."
        if best["items"] != typed
        else "",
    )


def _only_contrast(plan: ContrastPlan, condition: str, baseline: str) -> str:
    if condition == baseline:
        return ""
    if len(plan.batches[0].factors) > 1:
        return f"The contrast is 2 × 2, from {baseline} to {condition}."
    return f"The contrast is {condition} against {baseline}."


def _headline(advice: Advice) -> Any:
    power, keys = advice.chosen["power"], advice.keys
    effect = "difference"
    # The power is then for the typed effect, so the simulated one beside it would mislead.
    if smallest := advice.options["smallest_effect"]:
        effect, power = "smallest_effect", power.assign(smallest_effect=smallest)
    columns = [*keys, effect, "people", "power", "power_empirical", *SIZES, "to_recruit", "basis"]
    if advice.empirical is not None:
        designs, empirical = list(dict.fromkeys([*keys, "people"])), advice.empirical["power"]
        power = power.merge(empirical[designs].assign(power_empirical=empirical["power"]), how="left")
    if advice.needed["basis"].isin(["simulated", "theory"]).all():  # It then warns of nothing.
        columns.remove("basis")
    return power.merge(advice.needed, on=keys).filter([*columns, "set_by"])


def _save_tables(advice: Advice, output: Output) -> None:
    tables = {"needed": advice.needed}
    if advice.detectable is not None:
        tables["detectable"] = advice.detectable
    if advice.has_items:
        tables |= {"item_designs": advice.item_designs, "item_curves": advice.item_curves}
    if advice.empirical is not None:
        tables |= {f"empirical_{name}": advice.empirical[name] for name in ("power", "curves")}
    for name, table in tables.items():
        output.save(name, table)


def _save_study(advice: Advice, output: Output, text: str) -> Iterator[str]:
    """Saves the trial lists and the paragraph, and yields what to say of them."""
    study = advice.study
    summary = {"people": study.people, "groups": len(study.groups), "to_recruit": study.to_recruit}
    output.save("study", pd.DataFrame([{**study.design, **summary, "preregistration": text}]))
    if not output.folder:
        output.result["trial_lists"] = partial(trial_lists, study)
        return
    output.save("trial_lists", trial_lists(study))
    with atomically(recorded(output.folder, PREREGISTRATION)) as draft:
        draft.write_text(f"{text}\n", encoding="utf-8")
    yield from on_lists(study)
    if len(study.sized):
        yield NextStep(f"The study is written out in trial_lists.csv and {PREREGISTRATION}.")


def conclude(
    plan: ContrastPlan, job: PowerJob, output: Output, rerun: EmpiricalRerun[Result], rerun_plan: Any
) -> None:
    """Saves the sizes and the planned study, and says what they are.

    `rerun` has the same tables for empirical people, if they were run, and `rerun_plan` their contrasts.
    """
    advice = Advice(plan, output.result, rerun.work, output.request.options)
    study, power = advice.study, output.result["power"]
    analysis = job.analysis(contrast := study.contrasts[0])
    plans = {"chosen": plan} if rerun.work is None else {"chosen": plan, "empirical": rerun_plan}
    draws = {people: analysis.first_studies(each.batches[0]).draws for people, each in plans.items()}
    draws_behind_size = draws[study.hardest.get("set_by", "chosen")]
    text = paragraph(advice, analysis, draws_behind_size)
    _save_tables(advice, output)

    headline, contrasted = _headline(advice), ""
    # Long names that are the same on every row would push the answer off the screen.
    if len(contrasts := headline[["condition", "baseline"]].drop_duplicates()) == 1:
        contrasted = _only_contrast(plan, *contrasts.iloc[0])
        headline = headline.drop(columns=["condition", "baseline"])
    largest = max(analysis.largest, contrast.setup.people)
    unreached = [test for test in study.unsized if test["basis"] == "out of reach"][:1]
    sizes = [
        _recommendation(advice, draws_behind_size),
        *(_out_of_reach(advice, test, largest, draws[test.get("set_by", "chosen")]) for test in unreached),
    ]
    first, *others = [text for text in sizes if text] or [_no_clear_effect(advice)]
    notes: list[str] = [
        Finding(sentences(first, contrasted)),
        *map(Finding, others),
        Finding(_on_items(advice) if advice.has_items else ""),
        # The terminal has the sizes in its table, so only the page puts them into words.
        *map(Detail, _answers(advice)),
        *(Detail(_outlooks(test, study)) for test in (study.hardest, *unreached) if test),
        mostly_insurance(study),
        rough_size(study, draws_behind_size),
        *cautions(plan, power, advice.needed),
        *rerun.cautions,
        *plan.input_notes,
    ]
    if rerun.work is not None:
        notes += [Routine(LARGER_OF_TWO), opposite_signs(power, rerun.work["power"], advice.keys)]
    output.conclude(
        "How many people a study needs",
        headline=headline,
        notes=[*notes, *_save_study(advice, output, text)],
        fill_page=lazy_report(__package__, advice, analysis, max(draws.values())),
    )
