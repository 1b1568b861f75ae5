"""Samples the posterior of a specification. `fit_people` does that for a table, and touches no file."""

from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Distribution
from ...agents.model import Model
from ...scenarios.empirical import Experience
from ...scenarios.observations import Number
from ...scenarios.schedule import Scenario
from ..config.options import choice
from ..config.recorded import refuse_unclear_manipulations
from ..config.studies import experience_for
from ..errors import InputError
from ..threads import one_blas_thread
from .draws import Fit
from .individuals import each_alone
from .likelihood import Likelihood
from .options import POOLINGS, TARGET_ESS
from .parameters import choose_parameters
from .pooling import Pooled
from .specification import Specification, specify_pooled, specify_unpooled
from .steps import make_steps

UNPOOLED_ESS = 300


def fit_people(
    trials: pd.DataFrame,
    model: Model,
    *,
    fixed: Mapping[str, Any] = {},
    priors: Mapping[str, Distribution] = {},
    pooling: str = "partial",
    effects: Mapping[str, str] = {},
    shared: Collection[str] = (),
    vary: Collection[str] = (),
    correlated: Collection[str] = (),
    experience: Mapping[str, Experience] | None = None,
    sample: bool = True,
    ess: int | None = None,
    seed: int = 0,
    scenario: Scenario | None = None,
    by: str | None = None,
    workers: int = 1,
    advance: Callable[[float], None] = lambda people: None,
) -> Fit:
    """Fits a human model to the people of a trial table.

    A parameter is free if it has a prior, is not fixed, and is read by the model or the task. Where the
    trials have signals, `heed` is free too.

    Args:
        trials: A frame from `read_trials`, or any frame with a trial table's columns, clean values, and each
            person's rows in the order in which they were met.
        model: The human model, from `find_model`.
        fixed: Parameters to hold, each at a number or at a mapping from person to number. A per-point value
            is per point of the table's payoffs.
        priors: Priors that replace the model's, or that free a parameter which has none.
        pooling: "partial" fits the people together with their population, and "none" fits each alone.
        effects: A formula for each parameter that conditions or covariates may move.
        shared: Parameters that are the same for everyone, although the model lets them vary.
        vary: Parameters that vary between people, although the model shares them.
        correlated: Varying parameters whose correlations are estimated.
        experience: What other studies say of each parameter. The default is the model's real studies, and
            an empty mapping leaves only its priors.
        sample: Whether a pooled fit runs Markov chains. If not, it stops at the quick Gaussian approximation.
        ess: The effective sample size to aim at. The default is 400 for the population, or 300 for a person
            who is fitted alone.
        seed: The seed of the draws.
        scenario: Supplies missing payoffs, and the mix behind a missing difficulty. The default is Ding's,
            or the advice task for a table of that task.
        by: A column whose groups may differ in every parameter. Without pooling, a person is fitted apart
            in each of their groups.
        workers: The number of threads, which does not change the result.
        advance: Is called with the progress made, counted in people.

    Returns:
        The `Fit`, whose `table()` has a row for each person.
    """
    pooled = choice("pooling", pooling, POOLINGS) == "partial"
    if not pooled and (effects or shared or correlated):
        raise InputError(
            "effects, shared and correlated describe a population, so they need pooling=partial."
        )
    steps = make_steps(trials, model, scenario, None if pooled else by, pooled)
    refuse_unclear_manipulations(steps.task.table.unclear_manipulations(trials), model, fixed)
    parameters = choose_parameters(steps, fixed, priors, pooled)
    if pooled:
        experience = experience_for(model, trials) if experience is None else experience
        specification = specify_pooled(
            steps,
            parameters,
            experience,
            effects=effects,
            shared=shared,
            vary=vary,
            correlated=correlated,
            by=by,
        )
    else:
        specification = specify_unpooled(steps, parameters, by)
    with one_blas_thread():
        return sample_posterior(specification, seed, workers, advance, ess, sample)


def sample_posterior(
    specification: Specification,
    seed: int,
    workers: int = 1,
    advance: Callable[[float], None] = lambda people: None,
    ess: int | None = None,
    sample: bool = True,
) -> Fit:
    """Returns the `Fit` of a specification. The other arguments are those of `fit_people`."""
    if specification.hyperprior is None:
        return _unpooled(specification, seed, workers, advance, ess or UNPOOLED_ESS)
    pooled, count = Pooled(specification, seed, workers), len(specification.people)
    with _explaining_breakdowns(specification):
        if not sample:
            return pooled.approximate_fit(pooled.approximate(lambda share: advance(share * count)))
        return pooled.sampled_fit(
            pooled.approximate(lambda share: None), ess or TARGET_ESS, lambda share: advance(share * count)
        )


def sample_from(fit: Fit, workers: int, advance: Callable[[float], None], ess: int = TARGET_ESS) -> Fit:
    """Runs Markov chains from an approximate `fit`, and returns what `sample_posterior` would have."""
    with _explaining_breakdowns(fit):
        pooled = Pooled.of(fit, workers)
        return pooled.sampled_fit(fit.approximation, ess, lambda share: advance(share * len(fit.people)))


def _unpooled(
    specification: Specification, seed: int, workers: int, advance: Callable[[float], None], ess: int
) -> Fit:
    likelihood = Likelihood(specification.steps, specification.parameters, specification.design)
    informative = likelihood.informative_trials(workers)
    people = each_alone(likelihood, informative, ess, seed, workers, advance)
    return Fit(
        **vars(specification),
        **people._asdict(),
        seed=seed,
        informative=informative,
        sd_ratios=people.z.std(axis=1),
        total_log_evidence=float(people.log_evidence.sum()),
    )


@contextmanager
def _explaining_breakdowns(specification: Specification) -> Generator[None]:
    try:
        yield
    except np.linalg.LinAlgError:
        numbers = " or ".join(specification.steps.task.observed(Number))
        advice = f" Check that {numbers} is in the unit that the priors assume." if numbers else ""
        raise InputError(
            f"The fit of {specification.model.name} broke down, because the data lie far from anything that "
            f"its priors allow.{advice}"
        ) from None
