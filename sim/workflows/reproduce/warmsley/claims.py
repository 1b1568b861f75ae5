"""Every result that Warmsley et al. report."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from .....scenarios import warmsley_results as paper
from ..claims import NO_EVIDENCE, Control, claims_table
from ..evidence import LEVEL, Evidence, direction, not_modelled, number, significant
from ..statistics import central_range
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


def _hypotheses(sessions: Round, which: str) -> Iterator[Evidence]:
    """Yields the evidence on H1 to H3 in one round.

    The paper gives one p value, and says of the other tests that they were significant.
    """
    tuned = which == "one"
    for measure, (name, words, sign) in HYPOTHESES.items():
        p = paper.ROUND_ONE_TRUST_P if (which, measure) == ("one", "trust") else LEVEL
        claim, test = f"{name}, round {which}: {words} with aware", compared(sessions, measure)
        yield direction(f"{claim} (difference)", sign, test.mean, tuned)
        yield significant(f"{claim} (p)", p, test, sign, tuned)


def round_one_claims(sessions: Round) -> Iterator[Evidence]:
    yield from _hypotheses(sessions, "one")
    ours, theirs = reported(sessions), paper.ROUND_ONE
    for key, words in (("trust_gain", "gain in trust (%)"), ("trust_d", "Cohen's d for trust")):
        yield number(f"Fig. 4: {words}, round one", theirs[key], ours[key], tuned=True)
    for measure in ("takeovers", "unaided_errors", "team_accuracy"):
        _, top = MEASURES[measure]
        for name in CLASSIFIERS:
            key = f"{measure}_{name}"
            yield number(f"Fig. 4: {LABELS[measure]} with {name}", theirs[key], ours[key], top, tuned=True)


def round_two_claims(sessions: Round) -> Iterator[Evidence]:
    yield from _hypotheses(sessions, "two")
    gain = reported(sessions)["trust_gain"]
    yield number("Fig. 6: gain in trust (%), round two", paper.ROUND_TWO_TRUST_GAIN, gain)


def _abstract_claims(rounds: tuple[Round, Round]) -> Iterator[Evidence]:
    """These take in round one, so a match would be partly of our making."""
    both = [reported(sessions) for sessions in rounds]
    trust = np.mean([figures["trust_gain"] for figures in both], 0)
    accuracy = np.mean(
        [figures["team_accuracy_aware"] - figures["team_accuracy_unaware"] for figures in both], 0
    )
    yield number("Abstract: gain in trust (%), both rounds", paper.OVERALL_TRUST_GAIN, trust, tuned=True)
    claim = "Abstract: gain in team accuracy (points)"
    yield number(claim, paper.OVERALL_ACCURACY_GAIN, accuracy, tuned=True)


def _network_claims(scores: Mapping[str, pd.DataFrame]) -> Iterator[Evidence]:
    """`scores` has, for each classifier, a row for each training."""
    for key, words in (("validation", "held out of round one"), ("round_two", "in round two")):
        error = np.mean([table[key] for table in scores.values()], 0)
        yield number(f"Fig. 2, §3.2: the LSTM's MSE {words}", paper.TRUST_MSE[key], error)
    for name, table in scores.items():
        claim = f"§3.3: held-out accuracy on assisting (%), {name}"
        yield number(claim, paper.ASSIST_ACCURACY[name], table["assist_accuracy"].to_numpy(), top=100)


def policy_controls(rounds: Mapping[str, Round], fits: int | None = None) -> list[Control]:
    """Returns a control for each policy that round two's people also met.

    `fits` counts the runs of repeats that share their image sets.
    """
    return [
        Control.of(
            f"policy={name}", NO_EVIDENCE, (claim._replace(fits=fits) for claim in round_two_claims(sessions))
        )
        for name, sessions in rounds.items()
    ]


def claims(experiment: Experiment) -> pd.DataFrame:
    """Returns the table of claims, with a verdict on each."""
    one, two = experiment.rounds
    trained = experiment.trained
    scores = {
        name: pd.DataFrame([training.scores for training in trainings]) for name, trainings in trained.items()
    }
    baselines = {
        name: pd.DataFrame([training.baselines for training in trainings])
        for name, trainings in trained.items()
    }
    aware, unaware = (auroc(*experiment.answers[name]) for name in CLASSIFIERS)
    on_round_two = (*round_two_claims(two), *_abstract_claims(experiment.rounds))
    evidence = [
        *round_one_claims(one),
        *(claim._replace(fits=len(trained["aware"])) for claim in on_round_two),
        direction("Fig. 1: aware tells right from wrong better (AUROC gap)", 1, aware - unaware, tuned=True),
        *_network_claims(scores),
        not_modelled("Fig. 5: the survey favours the aware classifier"),
    ]
    guessing = Control.of("a guess that needs no network", NO_EVIDENCE, _network_claims(baselines))
    return claims_table(evidence, [*policy_controls(experiment.controls, len(trained["aware"])), guessing])


def tests_table(key: str, rounds: Mapping[str, Round]) -> pd.DataFrame:
    """Returns the paired t tests of Figs. 4 and 6, over the repeats. The column `key` names each round."""
    rows = []
    for label, sessions in rounds.items():
        for measure in MEASURES:
            test = compared(sessions, measure)
            rows.append(
                {key: label, "measure": measure}
                | {name: sessions[name][measure].mean() for name in CLASSIFIERS}
                | {"difference": test.mean.mean()}
                | dict(zip(("lo", "hi"), central_range(test.mean), strict=True))
                | {"cohens_d": test.d.mean(), "p": np.median(test.p), "significant": np.mean(test.p < LEVEL)}
            )
    return pd.DataFrame(rows)


def people_table(experiment: Experiment) -> pd.DataFrame:
    """Returns the first repeat, person by person."""
    frames = [
        pd.DataFrame(
            {"round": which, "classifier": name, "person": np.arange(paper.PEOPLE) + 1}
            | {measure: values[0] for measure, values in sessions[name].items()}
        )
        for which, sessions in zip(ROUNDS, experiment.rounds, strict=True)
        for name in CLASSIFIERS
    ]
    return pd.concat(frames, ignore_index=True)
