"""Every result that Ding et al. report."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from .....agents.distributions import Array
from .....scenarios import ding_results as paper
from .....scenarios.ding_participants import PARAMETERS
from ..claims import BY_CONSTRUCTION, NO_EVIDENCE, Control, claims_table
from ..evidence import LEVEL, Evidence, context, direction, not_modelled, not_significant, number, significant
from ..statistics import Difference, spearman, t_test
from . import experiment
from .experiment import BinnedTrials, Latent, Observed, correlation
from .pipeline import FITTED, Analysis

BEST, MIDDLE, WORST = range(3)
SYMBOLS = {"sigma_h": "σ_h", "alpha": "α", "beta0": "β₀", "beta1": "β₁"}
ACCURACIES = {
    "tuned_accuracy": "in sample, thresholds tuned",
    "usual_choice_accuracy": "guessing the usual choice",
    "held_out_accuracy": "held out, one trial ahead",
}
CONTEXT = {
    "usual_choice_accuracy": "mean accuracy, guessing the usual choice",
    "held_out_accuracy": "mean accuracy, held out, one trial ahead",
    "agreement": "share of trials on which the two answers agree",
    "contested_tuned": "on disagreements alone, accuracy with thresholds tuned to them",
    "contested_usual": "on disagreements alone, accuracy of guessing the usual choice",
}


def column(analyses: Sequence[Analysis], name: str) -> Array:
    """Returns one of the people's columns as (repeat, person), over the repeats that have it."""
    values = np.array([analysis.people[name] for analysis in analyses])
    return values[~np.isnan(values).all(1)]


def _between(values: Array, first: int, second: int) -> Difference:
    """Runs a paired t test of two blocks, on each person's mean."""
    return t_test(values[:, first].mean(-1), values[:, second].mean(-1))


def _with_difficulty(curves: BinnedTrials, values: Array) -> Array:
    return spearman(*(each.reshape(len(values), -1) for each in (curves.difficulty, values)))


def _no_difference(figure: str, key: str, difference: Difference) -> Evidence:
    what, _, pair = key.partition(", ")
    return not_significant(f"{figure}: {what} is alike at {pair} (p)", paper.P_VALUES[key], difference)


def _curve_claims(figure: str, kind: str, curves: BinnedTrials) -> Iterator[Evidence]:
    _, in_self, in_ai = curves
    name = f"{figure}a: {kind} self-confidence"
    yield direction(f"{name} falls with difficulty (ρ)", -1, _with_difficulty(curves, in_self))
    yield _no_difference(f"{figure}a", f"{kind} self-confidence, 90% and 60%", _between(in_self, BEST, WORST))
    name = f"{figure}b: {kind} confidence in the AI"
    yield direction(f"{name} falls with difficulty (ρ)", -1, _with_difficulty(curves, in_ai))
    yield significant(f"{name} is lower at 60% than 90% (p)", paper.P_BOUND, _between(in_ai, WORST, BEST), -1)


def observed_claims(observed: Observed) -> Iterator[Evidence]:
    """Yields the evidence on Figs. 7 to 9 and 11a, which need no fit."""
    r, (_, in_self, in_ai) = paper.CORRELATIONS, observed.ratings
    name, rho = "rated self-confidence", partial(number, top=1)
    yield rho(f"Fig. 7a: {name} and difficulty (ρ)", r["difficulty"], correlation(observed.by_difficulty))
    yield not_modelled(f"Fig. 7b: {name} and response time (ρ)", r["response_time"])
    yield rho(f"Fig. 7c: {name} and accuracy (ρ)", r["accuracy"], correlation(observed.by_rating))
    yield from _curve_claims("Fig. 8", "rated", observed.ratings)
    yield _no_difference("Fig. 8a", "rated self-confidence, 90% and 80%", _between(in_self, BEST, MIDDLE))
    yield _no_difference("Fig. 8b", "rated confidence in the AI, 90% and 80%", _between(in_ai, BEST, MIDDLE))
    # The paper does not say what its tests compare. Its figure plots ten means for each AI.
    p = t_test(in_ai[:, BEST].mean(1), in_ai[:, MIDDLE].mean(1), paired=False).p
    yield context("the same, by Welch's test on the ten plotted means (p)", p, p >= LEVEL)
    yield not_modelled("Fig. 9: confidence in the AI is alike for men and women")
    yield direction("Fig. 11a: reliance rises with the true ΔEU (ρ)", 1, correlation(observed.by_utility))


def _ordered(what: str, sigma_ai: Array) -> Evidence:
    """Tests the smaller step in σ_AI from 90% to 80% to 60%, given the median person's as (repeat, block)."""
    return direction(f"Fig. 10c: {what} is ordered by ability (least gap)", 1, np.diff(sigma_ai).min(1))


def latent_claims(latent: Latent, printed: Array) -> Iterator[Evidence]:
    """Yields the evidence on Figs. 10 and 11a.

    `printed` is the median person's last σ_AI under the learning rule as printed.
    """
    yield from _curve_claims("Fig. 10", "fitted", latent.curves)
    higher = t_test(latent.sigma_ai[:, WORST], latent.sigma_ai[:, BEST])
    yield significant("Fig. 10c: fitted σ_AI ends higher at 60% than 90% (p)", paper.P_BOUND, higher, 1)
    yield _ordered("fitted σ_AI", np.median(latent.sigma_ai, -1))
    yield _ordered("with eq. 9 as printed, σ_AI", printed)
    yield direction("Fig. 11a: fitted P(rely) rises with ΔEU (ρ)", 1, correlation(latent.by_utility))


def parameter_claims(analyses: Sequence[Analysis]) -> Iterator[Evidence]:
    """Yields the evidence on the fitted parameters and thresholds, all of which counts as calibrated.

    Table 4's people are the input, and we broke ties between thresholds with Table 5 in view.
    """
    calibrated = partial(number, tuned=True)
    for name in FITTED:
        theirs, ours = np.array(PARAMETERS[name]), column(analyses, name)
        symbol = SYMBOLS[name]
        yield calibrated(f"Table 4: mean over people of {symbol}", theirs.mean(), ours.mean(1))
        yield calibrated(f"Table 4: SD between people of {symbol}", theirs.std(ddof=1), ours.std(1, ddof=1))
    theirs, ours = np.array(PARAMETERS["threshold"]), column(analyses, "threshold")
    yield calibrated("Table 5: mean threshold over people", theirs.mean(), ours.mean(1), top=1)
    yield calibrated("Fig. 11b: SD of thresholds between people", theirs.std(ddof=1), ours.std(1, ddof=1))
    at = paper.EXAMPLE_PERSON - 1
    yield calibrated(f"Fig. 11c: person {at + 1}'s tuned threshold", theirs[at], ours[:, at], top=1)


def accuracy_claims(accuracy: Array, given_thresholds: bool) -> Iterator[Evidence]:
    """Yields the evidence on how well choices are predicted, from accuracies as (repeat, person).

    Table 5's thresholds were tuned for its accuracies, so people who are given them are calibrated.
    """
    share, at = partial(number, top=1, tuned=given_thresholds), paper.EXAMPLE_PERSON - 1
    yield share("Table 5: mean accuracy in sample", paper.MEAN_ACCURACY, accuracy.mean(1))
    yield share("Table 5: lowest accuracy in sample", min(paper.ACCURACIES), accuracy.min(1))
    claim = f"Fig. 11d: person {paper.EXAMPLE_PERSON}'s accuracy in sample"
    yield share(claim, paper.ACCURACIES[at], accuracy[:, at])
    claim = "§4.3: people above 97% (Table 5 itself has 15)"
    yield number(claim, paper.PEOPLE, (accuracy > 0.97).sum(1), tuned=given_thresholds)


def arbitrary_people(seed: int) -> Control:
    """Returns the control of people who never learn, and who are not Table 4's.

    Their own parameters stand in for a fit's: what holds of them would hold whatever a fit returned.
    """
    people, repeats = experiment.CONTROL_PEOPLE, experiment.CONTROL_REPEATS
    observed = experiment.observe(experiment.design(seed, people), repeats, seed)
    latent = experiment.true_latent(experiment.design(seed, people | experiment.AS_FITTED), repeats)
    evidence = chain(observed_claims(observed), latent_claims(latent, np.median(latent.sigma_ai, -1)))
    return Control.of("arbitrary people who never learn", BY_CONSTRUCTION, evidence)


def claims(
    observed: Observed, analyses: Sequence[Analysis], printed: Array, given_thresholds: bool, seed: int
) -> pd.DataFrame:
    """Returns the table of claims, with a verdict on each."""
    tuned, usual = column(analyses, "tuned_accuracy"), column(analyses, "usual_choice_accuracy")
    baselines = [context(words, column(analyses, name).mean(1)) for name, words in CONTEXT.items()]
    evidence = chain(
        accuracy_claims(tuned, given_thresholds),
        baselines,
        observed_claims(observed),
        latent_claims(experiment.concatenated([analysis.latent for analysis in analyses]), printed),
        parameter_claims(analyses),
    )
    guessed = accuracy_claims(usual, given_thresholds)
    guessing = Control.of("a guess of the usual choice", NO_EVIDENCE, guessed)
    return claims_table(evidence, [arbitrary_people(seed), guessing])


def table4(analysis: Analysis) -> pd.DataFrame:
    columns = {"person": analysis.people["person"]}
    for name in FITTED:
        columns |= {f"{name}_paper": np.array(PARAMETERS[name]), name: analysis.people[name]}
    return pd.DataFrame(columns)


def table5(analysis: Analysis) -> pd.DataFrame:
    table = analysis.people.assign(threshold_paper=PARAMETERS["threshold"], accuracy_paper=paper.ACCURACIES)
    return table.loc[:, ["person", "threshold_paper", "threshold", "accuracy_paper", *ACCURACIES]]


def recovery(analyses: Sequence[Analysis]) -> pd.DataFrame:
    """Says how well the pipeline finds Table 4's values again, as means over the repeats."""
    rows = []
    for name in FITTED:
        truth, estimates = np.array(PARAMETERS[name]), column(analyses, name)
        error = estimates - truth
        correlated: Any = pearsonr(truth, estimates, axis=-1)
        rows.append((name, correlated.statistic.mean(), error.mean(), np.sqrt(np.mean(error**2))))
    return pd.DataFrame(rows, columns=["parameter", "r", "bias", "rmse"])
