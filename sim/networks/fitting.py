"""Fits both networks, and scores them on people they never saw."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from ...agents.distributions import Array
from ..errors import InputError
from ..io.tables.trials import read_trials
from ..stats import Z_95, mean_over_people
from . import require_libraries
from .examples import Examples

if TYPE_CHECKING:
    from .networks import Networks

VALIDATION_SHARE = 0.15
"""Of the training people, those who only decide when to stop."""
FEWEST_EXAMPLES = 20
LEARNING_RATE = 0.02


class Training(NamedTuple):
    """The trained networks, what they predict, and how well."""

    networks: "Networks"
    predictions: pd.DataFrame
    """`Networks.predict` for every trial, with `held_out`."""
    scores: pd.DataFrame
    """Each network's score on the held-out people, beside those of two baselines."""


def examples_from(trials: pd.DataFrame) -> Examples:
    """Prepares a trial table for `train_networks`.

    Parameters
    ----------
    trials
        Any table that `read_trials` accepts, such as one cell of `run(..., record="trials").trials`.

    Returns
    -------
    Examples
        The networks' inputs and targets, with a row for each trial that had an AI.
    """
    return Examples.of(read_trials(trials).frame)


def train_networks(examples: Examples, seed: int, holdout: float = 0.2, patience: int = 60) -> Training:
    """Trains the two networks of `policy=learned`: one predicts trust, and one whether a person assists.

    Parameters
    ----------
    examples
        The trials to learn from, as `examples_from` gives them.
    seed
        Fixes the split of people, the first weights and the batches.
    holdout
        The share of people who are kept out of training, to be scored on.
    patience
        Training stops after this many checks in a row without a gain in validation loss. The default
        never stops it early.

    Returns
    -------
    Training
        Its `networks` has a method `save(path)` that writes a file for `policy.weights`. Its
        `predictions` has a row for each trial, and its `scores` compares each network with two baselines.
    """
    check_examples(examples, holdout)
    from . import networks
    from .descent import Arrays, Loss, Network, Schedule, descend, on_every_row

    rng = np.random.default_rng(seed)
    training, validation, held_out = _split(examples, holdout, rng)

    def fit(network: Network, loss: Loss, arrays: Arrays, usable: Array) -> Network:
        rows = np.flatnonzero(usable & training), np.flatnonzero(usable & validation)
        return descend(network, loss, arrays, rows, rng, Schedule(LEARNING_RATE, patience))

    def trust_examples(rows: Array) -> tuple[Array, ...]:
        return *examples.windows(rows), examples.trust[rows]

    def assist_examples(rows: Array) -> tuple[Array, ...]:
        return before[rows], examples.confidence[rows], examples.assisted[rows]

    predictor, reasoner = networks.untrained(rng)
    predictor = fit(predictor, networks.trust_loss, trust_examples, examples.rated)
    after = on_every_row(predictor, examples.windows, len(examples))
    first_trust = float(after[(examples.history == 1) & ~held_out].mean())
    # Predicted trust, not the rating, because that is what the network will get in use.
    before = examples.before(after, first_trust)
    reasoner = fit(reasoner, networks.assist_loss, assist_examples, examples.chose)
    fitted = networks.Networks(predictor, reasoner, first_trust)
    predictions = fitted.predict(examples).assign(held_out=held_out)
    return Training(fitted, predictions, _scores(examples, predictions))


def check_examples(examples: Examples, holdout: float) -> None:
    """Refuses examples that are too few or too uniform to train on."""
    for name, values, what in (
        ("trust", examples.trust[examples.rated], "a trust rating"),
        ("relied", examples.assisted[examples.chose], "both ai_confidence and relied"),
    ):
        if len(values) < FEWEST_EXAMPLES:
            raise InputError(
                f"Training needs at least {FEWEST_EXAMPLES} trials with {what}, and there are {len(values)}. "
                "If your table has other headers, name them, as in columns.trust=Rating."
            )
        if np.ptp(values) == 0:
            raise InputError(f"{name} is the same on every trial, so there is nothing to predict.")
    fewest, people = (4 if holdout >= 0.5 else 3 if holdout else 2), len(examples.complete_people)
    if people < fewest:
        raise InputError(f"Training needs at least {fewest} people with ratings and choices, not {people}.")
    require_libraries()


def _split(examples: Examples, holdout: float, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Marks the rows to learn from, to stop by and to score on. No person is in two of them."""
    people = rng.permutation(examples.complete_people)
    scored = max(1, round(holdout * len(people))) if holdout else 0
    stopping = max(1, round(VALIDATION_SHARE * (len(people) - scored)))
    held_out = np.isin(examples.person, people[:scored])
    validation = np.isin(examples.person, people[scored : scored + stopping])
    return ~held_out & ~validation, validation, held_out


def held_out_score(values: Array, person: Array, held_out: Array) -> dict[str, float]:
    """Returns the held-out mean of trials' scores on 0-1, its error across people and a 95% interval.

    A few held-out people seldom include the rare one who is predicted badly, so the error is at least
    what everyone's scores imply. The interval is Korn and Graubard's: Clopper and Pearson's, at the
    number of independent trials that would give this error.
    """
    value, held_out_error = mean_over_people(values[held_out], person[held_out])
    trials, people, everyone = int(held_out.sum()), len(np.unique(person[held_out])), len(np.unique(person))
    error = np.fmax(held_out_error, mean_over_people(values, person).se * np.sqrt(everyone / people))
    effective_trials = value * (1 - value) / error**2 if 0 < value < 1 and error else trials
    effective_trials *= (Z_95 / stdtrit(everyone - 1, 0.975)) ** 2
    hits, misses = effective_trials * value, effective_trials * (1 - value)
    low, high = betaincinv([hits + 1e-12, hits + 1], [misses + 1, misses + 1e-12], [0.025, 0.975])
    return {"value": value, "se": error, "lo": low, "hi": high, "trials": trials, "people": people}


def _scores(examples: Examples, predictions: pd.DataFrame) -> pd.DataFrame:
    """Returns each network's score beside those of two baselines, on the held-out people."""
    columns = ["target", "predictor", "metric", "value", "se", "lo", "hi", "trials", "people"]
    held_out, p_assist = predictions["held_out"].to_numpy(), predictions["p_assist"].to_numpy()
    if not held_out.any():
        return pd.DataFrame([], columns=columns)
    trust, assisted = examples.trust.astype(float), examples.assisted
    mean = np.nanmean(trust[~held_out])
    last = pd.Series(examples.before(trust, np.nan), dtype=float).groupby(examples.session).ffill()
    chose, person = examples.chose, examples.person
    guesses = {
        ("trust", "mse", "LSTM"): predictions["predicted_trust"].to_numpy(),
        ("trust", "mse", "last value"): last.fillna(mean).to_numpy(),
        ("trust", "mse", "mean rating"): mean,
        ("assist", "accuracy", "reasoning network"): p_assist > 0.5,
        ("assist", "accuracy", "majority class"): assisted[chose & ~held_out].mean() > 0.5,
        ("assist", "accuracy", "confidence below 0.5"): examples.confidence < 0.5,
    }
    rows = []
    for (target, metric, predictor), guess in guesses.items():
        values = (guess - trust) ** 2 if target == "trust" else np.where(chose, guess == assisted, np.nan)
        kept = ~np.isnan(values)
        score = held_out_score(values[kept], person[kept], held_out[kept])
        rows.append({"target": target, "predictor": predictor, "metric": metric, **score})
    return pd.DataFrame(rows, columns=columns)
