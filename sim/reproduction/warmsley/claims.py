"""Every result that Warmsley et al. report."""

from collections.abc import Iterator
from math import nan

import numpy as np
import pandas as pd

from ....scenarios import warmsley_results as paper
from ..claims import LEVEL, RANGE, Claim, direction, effect, level, significant
from .classifiers import CLASSIFIERS
from .experiment import Experiment, auroc
from .sessions import MEASURES, Round, compared, reported

HYPOTHESES = {
    "trust": ("H1", "more trust", 1),
    "takeovers": ("H2", "fewer takeovers", -1),
    "unaided_errors": ("H2", "fewer unaided errors", -1),
    "team_accuracy": ("H3", "a more accurate team", 1),
}
LABELS = {
    "trust": "trust (0-100)",
    "takeovers": "takeovers of a right AI",
    "unaided_errors": "unaided errors",
    "team_accuracy": "team accuracy (%)",
}
ROUNDS = ("one", "two")


def hypotheses(found: Round, number: str) -> Iterator[Claim]:
    """The paper gives one p value, and says of the other tests that they were significant."""
    for measure, (name, words, sign) in HYPOTHESES.items():
        p = paper.ROUND_ONE_TRUST_P if (number, measure) == ("one", "trust") else LEVEL
        claim, test, tuned = (
            f"{name}, round {number}: {words} with aware",
            compared(found, measure),
            number == "one",
        )
        yield direction(f"{claim} (difference)", sign, test.difference, tuned)
        yield significant(f"{claim} (p)", p, test, sign, tuned)


def round_one_claims(found: Round) -> Iterator[Claim]:
    yield from hypotheses(found, "one")
    ours, theirs = reported(found), paper.ROUND_ONE
    for key, words in (("trust_gain", "gain in trust (%)"), ("trust_d", "Cohen's d for trust")):
        yield effect(f"Fig. 4: {words}, round one", theirs[key], ours[key], tuned=True)
    for measure in ("takeovers", "unaided_errors", "team_accuracy"):
        for name in CLASSIFIERS:
            key = f"{measure}_{name}"
            yield level(f"Fig. 4: {LABELS[measure]} with {name}", theirs[key], ours[key], tuned=True)


def claims(experiment: Experiment) -> Iterator[Claim]:
    one, two = map(reported, experiment.rounds)
    yield from round_one_claims(experiment.rounds[0])
    yield from hypotheses(experiment.rounds[1], "two")
    yield effect("Fig. 6: gain in trust (%), round two", paper.ROUND_TWO_TRUST_GAIN, two["trust_gain"])

    # The abstract's figures take in round one, so a match would be partly of our making.
    trust = (one["trust_gain"] + two["trust_gain"]) / 2
    accuracy = np.mean(
        [each["team_accuracy_aware"] - each["team_accuracy_unaware"] for each in (one, two)], 0
    )
    yield effect("Abstract: gain in trust (%), both rounds", paper.OVERALL_TRUST_GAIN, trust, tuned=True)
    yield effect(
        "Abstract: gain in team accuracy (points)", paper.OVERALL_ACCURACY_GAIN, accuracy, tuned=True
    )

    aware, unaware = (auroc(*experiment.answers[name]) for name in CLASSIFIERS)
    yield direction("Fig. 1: aware tells right from wrong better (AUROC gap)", 1, aware - unaware, tuned=True)
    for key, words in (("validation", "held out of round one"), ("round_two", "in round two")):
        error = np.mean([scores[key] for scores in experiment.scores.values()], 0)
        yield level(f"Fig. 2, §3.2: the LSTM's MSE {words}", paper.TRUST_MSE[key], error)
    for name, scores in experiment.scores.items():
        claim = f"§3.3: held-out accuracy on assisting (%), {name}"
        yield level(claim, paper.ASSIST_ACCURACY[name], scores["assist_accuracy"].to_numpy())
    yield Claim("Fig. 5: the survey favours the aware classifier", nan)


def tests_table(experiment: Experiment) -> pd.DataFrame:
    """The paired t tests of Figs. 4 and 6, over the repeats."""
    rows = []
    for number, found in zip(ROUNDS, experiment.rounds, strict=True):
        for measure in MEASURES:
            test = compared(found, measure)
            rows.append(
                {"round": number, "measure": measure}
                | {name: found[name][measure].mean() for name in CLASSIFIERS}
                | {"difference": test.difference.mean()}
                | dict(zip(("lo", "hi"), np.quantile(test.difference, RANGE), strict=True))
                | {"cohens_d": test.d.mean(), "p": np.median(test.p), "significant": np.mean(test.p < LEVEL)}
            )
    return pd.DataFrame(rows)


def people_table(experiment: Experiment) -> pd.DataFrame:
    """The first repeat, person by person."""
    frames = [
        pd.DataFrame(
            {"round": number, "classifier": name, "person": np.arange(paper.PEOPLE) + 1}
            | {measure: values[0] for measure, values in found[name].items()}
        )
        for number, found in zip(ROUNDS, experiment.rounds, strict=True)
        for name in CLASSIFIERS
    ]
    return pd.concat(frames, ignore_index=True)
