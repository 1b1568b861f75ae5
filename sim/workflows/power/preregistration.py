"""A paragraph that states the planned study's size, its analysis, and where the size came from."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...config.manifest import command_line
from ...reports.formats import joined, sentences
from .advice import Advice
from .contrasts import BLOCK
from .job import item_count
from .planned import PlannedStudy
from .studies import Analysis
from .users_test import MEASURE

ASSIGNMENTS = {
    "between": "Each will be assigned at random to one of the conditions {conditions}.",
    "within": "Each will meet all of the conditions {conditions}{order}.",
    "mixed": (
        "The conditions are {conditions}. Each person will be assigned at random to one level of {first}, "
        "and will meet every level of {second}{order}."
    ),
}


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def effect_in_words(test: Mapping[str, Any]) -> str:
    """Names what one row of the table `needed` tests."""
    measure = test["measure"]
    if "effect" not in test:
        return "the effect" if measure == MEASURE else f"the difference in {measure}"
    if ":" in test["effect"]:
        return f"the interaction of {test['effect'].replace(':', ' and ')} on {measure}"
    return f"the main effect of {test['effect']} on {measure}"


def test_in_words(test: Mapping[str, Any], study: PlannedStudy) -> str:
    is_only = study.tests["condition"].nunique() == 1 and BLOCK not in study.contrasts[0].factors
    return effect_in_words(test) + ("" if is_only else f" ({test['condition']} against {test['baseline']})")


def _trials(study: PlannedStudy) -> str:
    """Says how many trials each person does, by condition if the conditions differ in that."""
    counts = {name: arm.setup.scenario.trials for group in study.groups for name, arm in group.items()}
    if len(set(counts.values())) > 1:
        return joined([f"{count:,} trials in {name}" for name, count in counts.items()])
    return f"{max(counts.values()):,} trials{' in each condition' if len(study.groups[0]) > 1 else ''}"


def _sample(study: PlannedStudy) -> str:
    contrast, groups = study.contrasts[0], study.groups
    names = [name for group in groups for name in group]
    lost = f", so that {study.people:,} remain in each condition if {percent(study.attrition)} are lost"
    per_condition = f", which is {study.people:,} in each condition" if len(groups) > 1 else ""
    assignment = ASSIGNMENTS[contrast.options["subjects"]].format(
        conditions=joined(names),
        first=contrast.factors[0],
        second=contrast.factors[-1],
        order=", in a counterbalanced order" if len(groups[0]) > 1 else "",
    )
    items = f", on items from one set of {item_count(contrast):,}" if contrast.shares_items else ""
    return sentences(
        f"We will recruit {study.to_recruit:,} people{lost if study.attrition else per_condition}.",
        assignment if len(names) > 1 else "",
        f"They will do {_trials(study)}{items}.",
    )


def _analysis(study: PlannedStudy, analysis: Analysis) -> str:
    contrast, tests = study.contrasts[0], study.tests.to_dict("records")
    level, is_custom = contrast.options["significance"], MEASURE in analysis.measures
    stricter = [
        f"{test['level']:.3g} for {test_in_words(test, study)}" for test in tests if test["level"] < level
    ]
    return sentences(
        f"We will test {joined([test_in_words(test, study) for test in tests])} with "
        f"{analysis.in_words(contrast)}.",
        f"The level is {level:g}." if is_custom else f"Tests are two-sided, at a level of {level:g}.",
        f"In simulation the model's p-values were too small, so to keep that rate of false positives we will "
        f"require a p under {joined(stricter)}."
        if stricter
        else "",
        "Each comparison uses only its own conditions." if study.tests["condition"].nunique() > 1 else "",
        "We will not correct for making several tests." if len(tests) > 1 else "",
    )


def _power_at_typed_size(advice: Advice) -> str:
    study = advice.study
    powers = [
        f"{power:.0%} power for {test_in_words(test, study)}"
        for test in study.unsized
        if not np.isnan(power := advice.least_power(test))
    ]
    return f"This size gives {joined(powers)}." if powers else ""


def _justification(advice: Advice, draws: int) -> str:
    study, smallest = advice.study, advice.options["smallest_effect"]
    target = percent(advice.options["target"])
    detectable = advice.smallest_detected(study.tests.iloc[0], study.people)
    sensitivity = f"The smallest effect that this size detects with {target} power is {detectable:.2g}."
    sensitivity = "" if len(study.tests) > 1 or np.isnan(detectable) else sensitivity
    if not study.hardest:
        effect = f"an effect of {smallest:g}" if smallest else "the simulated effect"
        unreached = f"We found no size that reliably gives {target} power for {effect}."
        return sentences(unreached, _power_at_typed_size(advice), sensitivity)
    claim = f"This size gives {target} power for {test_in_words(study.hardest, study)}"
    if smallest:
        claim, sensitivity = f"{claim}, if that is {smallest:g}, the smallest effect of interest.", ""
    elif np.isnan(difference := advice.simulated(study.hardest, "difference")):
        claim += "."
    else:
        log_odds = advice.simulated(study.hardest, "log_odds")
        tested = "" if np.isnan(log_odds) else f", and {log_odds:+.2g} in the log odds that are tested"
        claim += f", in the expected direction. We expect it to be {difference:+.2g}{tested}."
    unsized = [test_in_words(test, study) for test in study.unsized]
    return sentences(
        claim,
        f"The power is the mean over up to {draws:,} draws of what the population may be like (assurance)."
        if draws > 1
        else "The power is for one assumed population.",
        sensitivity,
        f"The study is not powered for {joined(unsized)}." if unsized else "",
    )


def _without_local_folders(command: str) -> str:
    """The text is for publishing, so it names files as from here, and not by their place on this machine."""
    for folder, short in ((Path.cwd(), ""), (Path.home(), "~/")):
        command = re.sub("(?<=[ =',])" + re.escape(f"{folder}{os.sep}"), short, command)
    return command


def paragraph(advice: Advice, analysis: Analysis, draws: int) -> str:
    """Returns the text for a preregistration. `draws` counts the populations behind the study's size."""
    config = advice.chosen.config
    command = _without_local_folders(command_line(config))
    command += "" if " seed=" in command else f" seed={config['seed']}"
    return sentences(
        _sample(advice.study),
        _analysis(advice.study, analysis),
        _justification(advice, draws),
        f"These figures come from simulated people, in trustsim {config['versions']['trustsim']}: {command}",
    )
