"""Power for an effect on a fitted parameter, under the hierarchical model that `fit` uses.

Fitting every study would take hours. One large study is fitted instead, which leaves each person's likelihood
of the coefficients as a Gaussian. Their mean information I, mean shift h and the variance V of the gradients
give a study of n: its posterior has precision A = nI + prior, and a mean that varies by A⁻¹ nV A⁻¹.
"""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.schedule import Scenario
from ...engine.rows import Rows
from ...errors import InputError
from ...execution.job import CellRows, Job, Part
from ...inference.curvature import coefficient_likelihood, curvatures
from ...inference.draws import Fit
from ...inference.options import FIT_EFFORT, Assumptions, assumptions, free_priors
from ...inference.parameters import on_prior_scale
from ...inference.posterior import fit_people
from ...io.tables.layout import Layout
from ...io.tables.trials import read_trials
from ...stats import Z_95
from .contrasts import BLOCK, Contrast, ContrastPlan
from .recruiting import one_after_another, recording, recruited, sitting
from .sizing import Curves, by_theory, power_tables
from .t_tests import sizes_up_to, t_power

CODES = ("first_factor", "second_factor")
ELSEWHERE = "other_block"
MOST_TRIALS = 10**7
MOST_STEADINESS = 3
"""The measured curvature may correct the information by at most this factor."""
TYPICAL_STUDY = 30
"""People per condition. The curvature is measured over one posterior SD of such a study."""


def analysis(contrast: Contrast, options: Mapping[str, Any]) -> Assumptions:
    """An experimenter fits every condition in one way: here, with the baseline's model."""
    setup, tested = contrast.arms[0].setup, list(map(str, options["parameter"]))
    model, task = setup.human.model, setup.scenario.task
    for name in tested:
        if name not in model.parameters or not task.reads_parameter(name, model):
            known = ", ".join(free_priors(model, {}, {}, task))
            raise InputError(f"parameter: {model.name} has no {name}. It fits {known}.")
    return assumptions([model], {**options, "free": [*(options["free"] or []), *tested]})[0]


def _from_table_alone(scenario: Scenario) -> bool:
    """A fit takes neither a recorded scenario nor one with classes."""
    return bool(scenario.recorded or scenario.scored[0].classes)


def _distinct(contrast: Contrast) -> int:
    return contrast.options["pool"] // len(contrast.sittings[0])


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


def pool_trials(contrast: Contrast) -> Any:
    """Persons are named by group, copy and number, and come in that order.

    Every group has the same people and the same luck. Within subjects each has a copy for every sitting, and
    the copies take each sitting's luck in turn. Luck then cancels from the effect, though not from its error.
    """
    people, observation, parts = range(_distinct(contrast)), recording(contrast.options), []
    for group in contrast.sittings:
        for twin in range(len(group)):
            sittings = [
                _coded(
                    contrast,
                    at,
                    sitting(contrast.arms[at], people, 1 + (turn + twin) % len(group), observation),
                )
                for turn, at in enumerate(group)
            ]
            trials = one_after_another(sittings)
            parts.append(trials.assign(person=trials["person"] + len(parts) * len(people)))
    trials: Any = pd.concat(parts, ignore_index=True)
    task = contrast.setup.scenario.task
    trials = trials[~task.table.unseen(trials)]
    options = max(block.options for arm in contrast.arms for block in arm.setup.scenario.blocks)
    layout = Layout(task=task, options=options)
    return read_trials(trials.drop(columns=list(contrast.arms[0].labels)), layout).frame


class PredictedStudy(NamedTuple):
    """What a study would find of each tested coefficient. Arrays are (coefficient, size of study)."""

    mean: Array
    """The posterior mean to expect."""
    sd: Array
    """The posterior SD."""
    spread: Array
    """The SD of the posterior mean over studies."""
    error: Array
    """The standard error of `mean`, since the pool is finite."""


class PoolFit(NamedTuple):
    """The likelihood of the fit's coefficients, scaled to one person in each condition."""

    information: Array
    shift: Array
    variance: Array
    error: Array
    """The covariance of `shift` itself, since the pool is finite."""
    prior_precision: Array
    prior_shift: Array

    @classmethod
    def of(cls, fit: Fit, groups: int, copies: int, distinct: int) -> "PoolFit":
        assert fit.hyperprior
        likelihood, prior, count = coefficient_likelihood(fit), fit.hyperprior, copies * distinct
        gains, axes = np.linalg.eigh(likelihood.information / count)
        information = (axes * gains.clip(0)) @ axes.T
        gradients = np.zeros((groups * count, len(likelihood.mode)))
        gradients[np.array(fit.people, dtype=int)] = likelihood.gradients
        gradients = gradients.reshape(groups, copies, distinct, -1)
        variance = sum(np.cov(group.reshape(count, -1).T) for group in gradients)
        error = np.cov(gradients.mean(axis=1).sum(axis=0).T) / distinct
        shift = information @ likelihood.mode + likelihood.gradients.sum(axis=0) / count
        return cls(
            information, shift, np.array(variance), error, np.diag(prior.sds**-2), prior.means / prior.sds**2
        )

    def steadiness(self, fit: Fit, tested: Array, count: int, workers: int) -> Array:
        """For each `tested` contrast of β, the true curvature over `information`, with `count` people."""
        covariance = np.linalg.inv(TYPICAL_STUDY * self.information + self.prior_precision)
        steps = [row @ covariance / np.sqrt(row @ covariance @ row) for row in tested]
        expected = np.array([count * step @ self.information @ step + 1e-9 for step in steps])
        return np.clip(curvatures(fit, steps, workers) / expected, 1 / MOST_STEADINESS, MOST_STEADINESS)

    def study(self, sizes: Array, tested: Array) -> PredictedStudy:
        """Predicts the `tested` contrasts of β in studies with these numbers of people per condition."""
        n = sizes[:, None, None].astype(float)
        rows = tested @ np.linalg.inv(n * self.information + self.prior_precision)

        def propagated(covariance: Array) -> Array:
            return np.sqrt(((rows @ covariance) * rows).sum(axis=-1)).T

        return PredictedStudy(
            mean=np.einsum("sij,sj->is", rows, n[:, 0] * self.shift + self.prior_shift),
            sd=np.sqrt((rows * tested).sum(axis=-1)).T,
            spread=propagated(n * self.variance),
            error=propagated(n**2 * self.error),
        )


def _with_pool_error(study: PredictedStudy, freedom: Array, level: float, distinct: int) -> Curves:
    """Returns the power, with an interval that joins the pool's errors in the mean and in its spread."""
    mean, spread, relative = abs(study.mean), np.maximum(study.spread, 1e-12), Z_95 / np.sqrt(2 * distinct)

    def power(mean: Array, spread: Array) -> Array:
        return t_power(mean / spread, freedom, level, study.sd / spread)

    middle, margin = power(mean, spread), np.hypot(Z_95 * study.error, relative * mean)
    moves = [power(end, spread) - middle for end in ((mean - margin).clip(0), mean + margin)]
    moves += [power(mean, spread * np.exp(change)) - middle for change in (-relative, relative)]
    down, up = (np.linalg.norm(np.maximum(side * np.array(moves), 0), axis=0) for side in (-1, 1))
    return {"power": middle, "power_lo": (middle - down).clip(0), "power_hi": (middle + up).clip(max=1)}


class PoolJob(Job):
    def __init__(self, plan: ContrastPlan, options: Mapping[str, Any], workers: int) -> None:
        self.parameters, self.workers = list(dict.fromkeys(map(str, options["parameter"]))), workers
        for contrast in plan.batches:
            analysis(contrast, options)
            if (trials := self.trials(contrast)) > MOST_TRIALS:
                raise InputError(
                    f"pool: one fit would have {trials:,} trials, and the limit is {MOST_TRIALS:,}."
                )

    def rates(self, options: Mapping[str, Any]) -> bool:
        return recording(options).ratings

    def cost(self, batch: Contrast) -> float:
        return FIT_EFFORT * self.trials(batch)

    def trials(self, batch: Contrast) -> int:
        arms = [batch.arms[at] for group in batch.sittings for at in group]
        return batch.options["pool"] * sum(arm.setup.scenario.trials for arm in arms)

    def fit(self, contrast: Contrast) -> Fit:
        setup, trials = contrast.arms[0].setup, pool_trials(contrast)
        formula = " * ".join(CODES[: len(contrast.factors)])
        if ELSEWHERE in trials and trials[ELSEWHERE].nunique() > 1:
            formula += f" + {ELSEWHERE}"
        fixed, priors = analysis(contrast, contrast.options)
        return fit_people(
            trials,
            setup.human.model,
            fixed=fixed,
            priors=priors,
            effects=dict.fromkeys(self.parameters, formula),
            sample=False,
            seed=int(setup.noise_keys[0]),
            scenario=None if _from_table_alone(setup.scenario) else setup.scenario,
            workers=self.workers,
        )

    def compute(self, batch: Contrast, piece: None) -> Part:
        return Part(self.tables(batch, self.fit(batch)))

    def effects(self, contrast: Contrast, fit: Fit) -> tuple[list[int], Array, Array]:
        """Returns each row's term, its factor to a difference on the prior's scale, and the truth."""
        parameters, people = fit.parameters, range(_distinct(contrast))
        design, tested, units, truths = fit.design, [], [], []
        mode = coefficient_likelihood(fit).mode
        wanted = [*CODES, ":".join(CODES)][: len(contrast.effects)]
        drawn = [
            Rows(recruited(arm.setup, people, 1), people).human(
                block=arm.setup.scenario.blocks[arm.blocks[0]]
            )
            for arm in contrast.arms
        ]
        for name in self.parameters:
            prior, position = parameters.priors[name], parameters.position(name)
            terms = {term.name: at for at, term in enumerate(design.terms) if term.parameter == position}
            z = mode[position] + np.array([-0.5, 0.5])
            slope = np.ptp(on_prior_scale(prior, parameters.value(name, z) * parameters.unit(name).mean()))
            tested += [terms[term] for term in wanted]
            units += [slope] * len(wanted)
            truths += list(
                contrast.weights
                @ [on_prior_scale(prior, values.get(name, np.nan)).mean() for values in drawn]
            )
        return tested, np.array(units), np.array(truths)

    def tables(self, contrast: Contrast, fit: Fit) -> dict[str, CellRows]:
        groups, copies, distinct = len(contrast.groups), len(contrast.sittings[0]), _distinct(contrast)
        pool, (terms, units, truths) = PoolFit.of(fit, groups, copies, distinct), self.effects(contrast, fit)
        design = fit.design
        estimable = design.estimable(fit.informative)[terms]
        tested = design.per_unit(np.eye(len(pool.shift))).T[terms]

        steadiness = pool.steadiness(fit, tested, copies * distinct, self.workers)[:, None]

        def curves(people: int, studies: int) -> Curves:
            sizes = sizes_up_to(people)
            # A study must also estimate how much people differ, which costs what it costs a t test.
            freedom, level = groups * (sizes - 1), contrast.options["significance"]
            study = pool.study(sizes, tested)
            study = study._replace(spread=study.spread / steadiness, error=study.error / steadiness)
            return _with_pool_error(study, freedom, level, distinct)

        whole = pool.study(np.array([copies * distinct]), tested)
        mean, sd, error = np.where(estimable, whole.mean[:, 0], np.nan), whole.sd[:, 0], whole.error[:, 0]
        signal = mean / sd / np.sqrt(copies * distinct)
        effects = {
            "difference": mean * units,
            "difference_se": error * units / steadiness[:, 0],
            "cohens_d": signal * np.sqrt(groups) * np.tile(contrast.shares, len(self.parameters)),
            "true_difference": truths,
            "settled": np.full(len(tested), fit.converged),
        }
        theory, asked = by_theory(contrast, effects, signal), curves(contrast.setup.people, 0)
        return power_tables(contrast, self.parameters, effects, theory, asked, curves)
