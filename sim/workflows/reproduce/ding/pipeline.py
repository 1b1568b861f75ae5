"""The paper's analysis of one experiment: σ_h from Experiment 1, the rest from Experiment 2, thresholds."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from .....agents.distributions import Array
from .....scenarios.ding_results import EXAMPLE_PERSON, PEOPLE, TRIALS
from ....engine.setup import Setup
from ....inference.cross_validation import cross_validate
from ....inference.posterior import fit_people
from ....inference.prediction import paths, thresholds
from ....records.experiment import run_experiment
from ....records.recording import Recording
from ..statistics import FEWEST
from .experiment import BLOCKS, Latent, people_of

FITTED = ("sigma_h", "alpha", "beta0", "beta1")
ROUGH_ESS, ROUGH_FORECASTS = 50, 96


class Analysis(NamedTuple):
    people: pd.DataFrame
    """A row a person: posterior means, the threshold, the accuracies and the share of agreements."""
    latent: Latent
    """As fitted, for this one repeat."""
    sigma_ai: Array
    """As (block, person, trial)."""
    example: Array
    """(P(rely), relied) on each trial of the paper's example person."""


def analyse(setup: Setup, assumed: Setup, repeat: int, seed: int) -> Analysis:
    """Simulates one repeat of `setup`, and analyses it as the paper did.

    Each person is fitted alone, under the wide priors, from choices and outcomes but no ratings.

    The model and task of the fit are those of `assumed`. The paper's take no notice of whether the two
    answers agreed, so every trial counts as a choice.
    """
    model = assumed.human.model
    fit = partial(fit_people, model=model, scenario=assumed.scenario, pooling="none", seed=seed)
    # Only the first repeat's people are shown. The others are averaged, which removes sampling noise too.
    fit = partial(fit, ess=ROUGH_ESS) if repeat else fit
    recorded, _ = run_experiment(setup, people_of(range(repeat, repeat + 1)), Recording(ratings=False))
    frame = recorded.to_pandas()
    alone, together = frame.query("block == 'solo'"), frame.query("block != 'solo'").reset_index(drop=True)

    # Solo trials say nothing of the other parameters, so any values will do.
    idle = {name: model.parameters[name].default for name in FITTED[1:]}
    first = fit(alone, fixed=idle)
    sigma_h = first.mean[:, first.names.index("sigma_h")]
    known = {"sigma_h": dict(zip(first.people, sigma_h, strict=True))}
    second = fit(together, fixed=known)

    latent, relied = paths(second), together["relied"].to_numpy(float)
    p_rely, differ = latent["p_rely"].to_numpy(), together["initial_answer"] != together["ai_answer"]
    # Forecasts cost as much as the fit and decide no verdict, so there are just enough for a range.
    people = thresholds(
        second,
        relied,
        p_rely,
        cross_validate(second, draws=ROUGH_FORECASTS).forecast if repeat < FEWEST else None,
    )
    contested = thresholds(second, np.where(differ, relied, np.nan), p_rely)
    people["agreement"] = 1 - contested["choices"] / people["choices"]
    people["contested_tuned"] = contested["tuned_accuracy"]
    people["contested_usual"] = contested["usual_choice_accuracy"]
    people = people.merge(second.table()[["person", *FITTED[1:]]])
    people = people.sort_values("person", key=lambda ids: ids.astype(int), ignore_index=True)
    # Where always predicting reliance is best, any cut below the lowest P(rely) will do. Take the highest.
    lowest = p_rely.reshape(PEOPLE, -1).min(1)
    people["threshold"] = np.maximum(people["threshold"], np.nextafter(lowest, 0))
    people["sigma_h"] = [known["sigma_h"][person] for person in people["person"]]
    people["person"] = (people["person"].astype(int) - 1) % PEOPLE + 1

    rows = np.reshape([np.flatnonzero(together["block"] == name) for name in BLOCKS], (1, -1, PEOPLE, TRIALS))
    recorded_columns = {"difficulty": together["difficulty"].to_numpy(), "relied": relied}
    trace = {str(name): values.to_numpy()[rows] for name, values in latent.assign(**recorded_columns).items()}
    example = np.array([trace[name][0, :, EXAMPLE_PERSON - 1].ravel() for name in ("p_rely", "relied")])
    return Analysis(people, Latent.of(trace), trace["sigma_ai"][0], example)
