"""Every result that Ding et al. report."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import nan

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios import ding_results as paper
from ....scenarios.ding_participants import PARAMETERS
from ..claims import Claim, direction, effect, level, not_significant, significant
from ..statistics import Comparison, pearson, spearman, t_test
from .experiment import Curves, Observed, correlation
from .pipeline import FITTED, Analysis

BEST, MIDDLE, WORST = range(3)
SYMBOLS = {"sigma_h": "σ_h", "alpha": "α", "beta0": "β₀", "beta1": "β₁"}
ACCURACIES = {
    "tuned_accuracy": "in sample, thresholds tuned",
    "usual_choice_accuracy": "guessing the usual choice",
    "held_out_accuracy": "held out, one trial ahead",
}


def fitted_curves(analyses: Sequence[Analysis]) -> Curves:
    return Curves(*np.stack([each.curves for each in analyses], 1))


def column(analyses: Sequence[Analysis], name: str) -> Array:
    """As (repeat, person)."""
    return np.array([each.people[name] for each in analyses])


def _between(values: Array, first: int, second: int) -> Comparison:
    """A paired t test of two blocks, on each person's mean."""
    return t_test(values[:, first].mean(-1), values[:, second].mean(-1))


def _with_difficulty(curves: Curves, values: Array) -> Array:
    return spearman(*(each.reshape(len(values), -1) for each in (curves.difficulty, values)))


def _no_difference(figure: str, key: str, found: Comparison, how: str = "") -> Claim:
    what, _, pair = key.partition(", ")
    return not_significant(f"{figure}: {what} is alike at {pair}{how} (p)", paper.P_VALUES[key], found)


def _curve_claims(figure: str, kind: str, curves: Curves) -> Iterator[Claim]:
    _, own, in_ai = curves
    yield direction(
        f"{figure}a: {kind} self-confidence falls with difficulty (ρ)", -1, _with_difficulty(curves, own)
    )
    yield _no_difference(f"{figure}a", f"{kind} self-confidence, 90% and 60%", _between(own, BEST, WORST))
    name = f"{figure}b: {kind} confidence in the AI"
    yield direction(f"{name} falls with difficulty (ρ)", -1, _with_difficulty(curves, in_ai))
    yield significant(f"{name} is lower at 60% than 90% (p)", paper.P_BOUND, _between(in_ai, WORST, BEST), -1)


def rating_claims(observed: Observed) -> Iterator[Claim]:
    r, (_, own, in_ai) = paper.CORRELATIONS, observed.ratings
    name = "rated self-confidence"
    yield effect(f"Fig. 7a: {name} and difficulty (ρ)", r["difficulty"], correlation(observed.by_difficulty))
    yield Claim(f"Fig. 7b: {name} and response time (ρ)", r["response_time"])
    yield effect(f"Fig. 7c: {name} and accuracy (ρ)", r["accuracy"], correlation(observed.by_rating))
    yield from _curve_claims("Fig. 8", "rated", observed.ratings)
    yield _no_difference("Fig. 8a", "rated self-confidence, 90% and 80%", _between(own, BEST, MIDDLE))
    key = "rated confidence in the AI, 90% and 80%"
    yield _no_difference("Fig. 8b", key, _between(in_ai, BEST, MIDDLE))
    # The paper does not say what its tests compare, and here the other reading gives another answer.
    plotted = t_test(in_ai[:, BEST].mean(1), in_ai[:, MIDDLE].mean(1), paired=False)
    yield _no_difference("Fig. 8b", key, plotted, ", by bin")
    yield Claim("Fig. 9: confidence in the AI is alike for men and women", nan)


def _order_margin(sigma_ai: Array) -> Array:
    """The smaller step from 90% to 80% to 60%: positive where the order is the paper's."""
    return np.diff(sigma_ai, axis=1).min(1)


def fitted_claims(analyses: Sequence[Analysis], rules: Mapping[str, Array]) -> Iterator[Claim]:
    yield from _curve_claims("Fig. 10", "fitted", fitted_curves(analyses))
    last = np.array([each.sigma_ai[..., -1:] for each in analyses])
    claim = "Fig. 10c: fitted σ_AI ends higher at 60% than 90% (p)"
    yield significant(claim, paper.P_BOUND, _between(last, WORST, BEST), 1)
    claim = "Fig. 10c: {} is ordered by ability (least gap)"
    yield direction(claim.format("fitted σ_AI"), 1, _order_margin(np.median(last[..., 0], -1)))
    yield direction(claim.format("with eq. 9 as printed, σ_AI"), 1, _order_margin(rules["printed"][..., -1]))
    by_utility = np.array([each.by_utility for each in analyses])
    yield direction("Fig. 11a: fitted P(rely) rises with ΔEU (ρ)", 1, correlation(by_utility))


def table_claims(analyses: Sequence[Analysis], given_thresholds: bool) -> Iterator[Claim]:
    # Table 4's people are the input, so finding them again is no evidence.
    for name in FITTED:
        theirs, ours = np.array(PARAMETERS[name]), column(analyses, name)
        yield level(f"Table 4: mean over people of {SYMBOLS[name]}", theirs.mean(), ours.mean(1), tuned=True)
        yield level(
            f"Table 4: SD between people of {SYMBOLS[name]}",
            theirs.std(ddof=1),
            ours.std(1, ddof=1),
            tuned=True,
        )
    accuracy, threshold = column(analyses, "tuned_accuracy"), column(analyses, "threshold")
    judged, printed = partial(level, tuned=given_thresholds), np.array(PARAMETERS["threshold"])
    yield judged("Table 5: lowest accuracy in sample", min(paper.ACCURACIES), accuracy.min(1))
    yield judged("§4.3: people above 97% (Table 5 itself has 15)", paper.PEOPLE, (accuracy > 0.97).sum(1))
    # We chose how to break ties between thresholds with Table 5 in view, so a match is no evidence.
    cut = partial(level, tuned=True)
    yield cut("Table 5: mean threshold over people", printed.mean(), threshold.mean(1))
    yield cut("Fig. 11b: SD of thresholds between people", printed.std(ddof=1), threshold.std(1, ddof=1))
    who, at = f"person {paper.EXAMPLE_PERSON}'s", paper.EXAMPLE_PERSON - 1
    yield cut(f"Fig. 11c: {who} tuned threshold", printed[at], threshold[:, at])
    yield judged(f"Fig. 11d: {who} accuracy in sample", paper.ACCURACIES[at], accuracy[:, at])


def claims(
    observed: Observed, analyses: Sequence[Analysis], rules: Mapping[str, Array], given_thresholds: bool
) -> Iterator[Claim]:
    """Table 5's thresholds were tuned for its accuracies, so people who are given them are calibrated."""
    for name, words in ACCURACIES.items():
        yield level(
            f"Table 5: mean accuracy, {words}",
            paper.MEAN_ACCURACY,
            column(analyses, name).mean(1),
            given_thresholds,
        )
    yield from rating_claims(observed)
    yield from fitted_claims(analyses, rules)
    yield direction("Fig. 11a: reliance rises with the true ΔEU (ρ)", 1, correlation(observed.by_utility))
    yield from table_claims(analyses, given_thresholds)


def table4(analysis: Analysis) -> pd.DataFrame:
    columns = {"person": analysis.people["person"]}
    for name in FITTED:
        columns |= {f"{name}_paper": np.array(PARAMETERS[name]), name: analysis.people[name]}
    return pd.DataFrame(columns)


def table5(analysis: Analysis) -> pd.DataFrame:
    table = analysis.people.assign(threshold_paper=PARAMETERS["threshold"], accuracy_paper=paper.ACCURACIES)
    return table.loc[:, ["person", "threshold_paper", "threshold", "accuracy_paper", *ACCURACIES]]


def recovery(analyses: Sequence[Analysis]) -> pd.DataFrame:
    """How well the pipeline finds Table 4's values again, as means over the repeats."""
    rows = []
    for name in FITTED:
        truth, found = np.array(PARAMETERS[name]), column(analyses, name)
        error = found - truth
        rows.append((name, pearson(truth, found).mean(), error.mean(), np.sqrt(np.mean(error**2))))
    return pd.DataFrame(rows, columns=["parameter", "r", "bias", "rmse"])
