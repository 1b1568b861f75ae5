"""The analysis of a fitted parameter, with the hierarchical model of `fit`.

Fitting a thousand studies would take hours. A few are fitted instead, whose conditions have the same people
and the same luck. That luck cancels from the estimate of the effect, but not from its posterior SD, which
is what a real study's would be. Normal theory then gives the power at any size.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ....agents.distributions import Array
from ....scenarios.schedule import Scenario
from ...engine.rows import Rows
from ...errors import InputError
from ...inference.draws import Fit
from ...inference.effects import effects_table
from ...inference.options import FIT_EFFORT, Assumptions, assumptions, free_priors
from ...inference.parameters import on_prior_scale
from ...inference.posterior import fit_people
from ...io.tables.layout import Layout
from ...io.tables.trials import read_trials
from .contrasts import BLOCK, Contrast
from .effects import Effects, Measured, powers_of
from .recruiting import one_after_another, people_of, recording, recruited, sitting
from .studies import Analysis, Studies, Sums

CODES = ("first_factor", "second_factor")
ELSEWHERE = "other_block"
MOST_TRIALS = 10**7
PEOPLE_IN_A_FIT = 50
FEWEST_FITS, MOST_FITS = 4, 20
LEVEL = 0.9
"""The interval whose width measures the posterior SD. A wider one would rest on few draws."""


def _assumptions(contrast: Contrast, parameters: Sequence[str]) -> Assumptions:
    """An experimenter fits every condition in one way: here, with the baseline's model."""
    setup, options = contrast.arms[0].setup, contrast.options
    model, task = setup.human.model, setup.scenario.task
    for name in parameters:
        if name not in model.parameters or not task.reads_parameter(name, model):
            known = ", ".join(free_priors(model, {}, {}, task))
            raise InputError(f"parameter: {model.name} has no {name}. It fits {known}.")
    return assumptions([model], {**options, "free": [*(options["free"] or []), *parameters]})[0]


def _from_table_alone(scenario: Scenario) -> bool:
    """A fit takes neither a recorded scenario nor one with classes."""
    return bool(scenario.recorded or scenario.scored[0].classes)


def _coded(contrast: Contrast, at: int, trials: Any) -> Any:
    """Adds a column for each factor, coded as −½ or ½."""
    arm = contrast.arms[at]
    for column, factor, codes in zip(CODES, contrast.factors, contrast.codes, strict=False):
        trials[column] = codes[at]
        if factor == BLOCK:
            names = [arm.setup.scenario.blocks[contrast.arms[end].blocks[0]].name for end in (0, -1)]
            trials[column] = trials["block"].map({names[0]: -0.5, names[1]: 0.5}).fillna(0).astype(float)
            trials[ELSEWHERE] = (trials[column] == 0).astype(float)
    return trials


def _matched_trials(contrast: Contrast, people: range) -> Any:
    """Returns a study in which every group has these people, with the same luck.

    Within subjects each person has a copy for every sitting, and the copies take each sitting's luck in turn.
    """
    observation, parts = recording(contrast.options), []
    for group in contrast.sittings:
        for twin in range(len(group)):
            occasions = 1 + np.roll(range(len(group)), -twin)
            trials = one_after_another(
                [
                    _coded(contrast, at, sitting(contrast.arms[at], people, int(occasion), observation))
                    for at, occasion in zip(group, occasions, strict=True)
                ]
            )
            parts.append(trials.assign(person=trials["person"] + len(parts) * len(people)))
    trials: Any = pd.concat(parts, ignore_index=True)
    task = contrast.setup.scenario.task
    trials = trials[~task.table.unseen(trials)]
    options = max(block.options for arm in contrast.arms for block in arm.setup.scenario.blocks)
    layout = Layout(task=task, options=options)
    return read_trials(trials.drop(columns=list(contrast.arms[0].labels)), layout).frame


class FittedParameters(Analysis):
    effort = FIT_EFFORT
    counts_detections = False

    def __init__(self, contrasts: Sequence[Contrast], parameters: Sequence[Any]) -> None:
        self.measures = list(dict.fromkeys(map(str, parameters)))
        for contrast in contrasts:
            _assumptions(contrast, self.measures)
            if (trials := contrast.options["pool"] * contrast.trials) > MOST_TRIALS:
                raise InputError(
                    f"pool: the fits would have {trials:,} trials, and the limit is {MOST_TRIALS:,}."
                )

    def rates(self, options: Mapping[str, Any]) -> bool:
        return recording(options).ratings

    def in_words(self, contrast: Contrast) -> str:
        model, level = contrast.arms[0].setup.human.model.name, 1 - contrast.options["significance"]
        return (
            f"a hierarchical fit of the model {model} by trustsim, in which an effect counts if its "
            f"{100 * level:g}% interval leaves out 0"
        )

    def first_studies(self, contrast: Contrast) -> Studies:
        pool, copies = contrast.options["pool"], len(contrast.sittings[0])
        count = int(np.clip(pool // PEOPLE_IN_A_FIT, FEWEST_FITS, MOST_FITS))
        return Studies(contrast, max(2, pool // count // copies) * copies, count, np.empty(0, dtype=int))

    def _fit(self, contrast: Contrast, people: range) -> Fit:
        setup, trials = contrast.arms[0].setup, _matched_trials(contrast, people)
        formula = " * ".join(CODES[: len(contrast.factors)])
        if ELSEWHERE in trials and trials[ELSEWHERE].nunique() > 1:
            formula += f" + {ELSEWHERE}"
        fixed, priors = _assumptions(contrast, self.measures)
        return fit_people(
            trials,
            setup.human.model,
            fixed=fixed,
            priors=priors,
            effects=dict.fromkeys(self.measures, formula),
            sample=False,
            seed=people.start,
            scenario=None if _from_table_alone(setup.scenario) else setup.scenario,
        )

    def _truths(self, contrast: Contrast, people: range, fit: Fit) -> Array:
        """Returns the effects on these people's true parameters, on the scales of the fit's priors."""
        arms = [
            Rows(recruited(arm.setup, people, 1), people).human(
                block=arm.setup.scenario.blocks[arm.blocks[0]]
            )
            for arm in contrast.arms
        ]
        means = [
            [on_prior_scale(fit.parameters.priors[name], arm.get(name, np.nan)).mean() for arm in arms]
            for name in self.measures
        ]
        return (means @ contrast.weights.T).ravel()

    def analyse(self, studies: Studies, numbers: range) -> Sums:
        [(contrast, _)] = studies.each(numbers)
        people = people_of(0, studies.people // len(contrast.sittings[0]), numbers)
        fit, terms = self._fit(contrast, people), [*CODES, ":".join(CODES)][: len(contrast.effects)]
        rows = [(name, term) for name in self.measures for term in terms]
        table = effects_table(fit, LEVEL).set_index(["parameter", "term"]).loc[rows]
        sd = (table["hi"] - table["lo"]).to_numpy() / (2 * ndtri(0.5 + LEVEL / 2))
        return {
            "estimates": powers_of(table["estimate"].to_numpy()[None]),
            "variance": powers_of(sd[None] ** 2 * studies.people),
            "truths": powers_of(self._truths(contrast, people, fit)[None]),
            "converged": np.array([fit.converged]),
        }

    def effects(self, studies: Studies, sums: Sums) -> Effects:
        differences, variance, truths = (
            Measured.of(sums[name]) for name in ("estimates", "variance", "truths")
        )
        contrast = studies.contrast
        spread = np.sqrt(variance.mean / len(contrast.groups)) / np.tile(contrast.shares, len(self.measures))
        columns = {
            "difference": differences.mean,
            "difference_se": differences.error,
            "cohens_d": differences.mean / spread,
            "true_difference": truths.mean,
            "settled": np.full(len(spread), sums["converged"].sum() == studies.count),
        }
        return Effects(differences, variance, columns=columns)
