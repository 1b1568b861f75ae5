"""What a fit says about each trial: latent paths, log likelihoods and Ding's thresholds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...scenarios.payoffs import STANDARD_STAKES
from ..threads import in_threads
from .draws import Fit
from .filtering import WITH_AI
from .likelihood import Likelihood, item_shifts

PATH_DRAWS = 64
_MIN_PROBABILITY = 1e-6


def likelihood_of(fit: Fit) -> Likelihood:
    return Likelihood(fit.steps, fit.parameters, fit.design)


def points_of(fit: Fit, people: Array, z: Array, coefficients: Array | None = None) -> Sequence[Array]:
    """Joins the varying coordinates `z`, as (person, draw, coordinate), with the population's for the others.

    `coefficients` has a row for each draw, or one for all. The default is their posterior mean.
    """
    if fit.population is None:
        return list(np.moveaxis(z, -1, 0))
    beta = fit.population.coefficients.mean(axis=0, keepdims=True) if coefficients is None else coefficients
    hierarchy = fit.approximation.hierarchy
    points = hierarchy.means(np.pad(beta, [(0, 0), (0, hierarchy.effects)]), people)
    for at, coordinate in enumerate(fit.varying):
        points[coordinate] = z[..., at]
    return points


def in_frame_order(fit: Fit, parts: list[Array]) -> Array:
    values = np.concatenate(parts)
    ordered = np.empty_like(values)
    ordered[fit.steps.rows] = values
    return ordered


def choices(fit: Fit) -> Array:
    """Returns the task's response on each row of the fitted frame, or NaN where there was none."""
    return in_frame_order(fit, [fit.steps.choices])


def with_ai(fit: Fit) -> Array:
    """Returns whether each row of the fitted frame had an AI."""
    steps = fit.steps
    return in_frame_order(fit, [steps.table[steps.first_step[:-1], WITH_AI] > 0])


def unit_of_rows(fit: Fit) -> Array:
    """Returns each fitted row's index into `fit.people`."""
    counts = np.diff(fit.steps.first_trial)
    return in_frame_order(fit, [np.repeat(np.arange(len(counts)), counts)])


def paths(fit: Fit, workers: int = 1) -> pd.DataFrame:
    """Returns posterior means for each row of the fitted frame, in its order.

    They use parameters fitted to all of the person's trials. The columns are, in order:

    - `p_answer`, if the task has a judgement: the probability of the one that was recorded;
    - the task's `paths`, which also use this trial's response, and among them its `forecast_column`, which
      uses only what came before;
    - the model's states, as they were after the trial;
    - any other field that the task has people rate.
    """
    likelihood, task = likelihood_of(fit), fit.steps.task
    judged = ["p_answer"] if fit.steps.scoring.judged else []
    shown = [*judged, *task.table.paths, task.forecast_column, *fit.model.shown_state, *task.scored_ratings]
    names = list(dict.fromkeys(shown))
    traced = [{"p_answer": "p_judgement", task.forecast_column: "forecast"}.get(name, name) for name in names]
    everyone = np.arange(len(fit.people))

    def follow(part: slice) -> Array:
        points = points_of(fit, everyone[part], fit.z[part, :PATH_DRAWS])
        return likelihood.run(everyone[part], points, traced)[1].mean(axis=2).T

    parts = likelihood.chunks(everyone, PATH_DRAWS * len(traced), workers)
    table = pd.DataFrame(in_frame_order(fit, in_threads(follow, parts, workers)).astype(float), columns=names)
    for name in names[len(judged) :]:
        field = task.fields.get(str(task.response) if name == task.forecast_column else name)
        if field and field.kind == "points":
            table[name] *= fit.steps.stakes[unit_of_rows(fit)] / STANDARD_STAKES
        if not (field and field.solo):
            table.loc[~with_ai(fit), name] = np.nan
    return table


def pointwise(fit: Fit, starts: Array, workers: int = 1) -> Array:
    """Returns the log likelihood of runs of trials, given the person's earlier ones, as (run, draw).

    The runs lie within people, and begin at these positions of `fit.trials`.
    """
    likelihood, shifts, first_trial = likelihood_of(fit), None, fit.steps.first_trial
    coefficients = fit.population.coefficients if fit.population else None
    if fit.items:
        shifts = item_shifts(fit.items.scales[:, None], np.stack(list(fit.items.effects.values()), axis=1))
    logs = np.empty((len(starts), fit.z.shape[1]), dtype=np.float32)

    def work(people: Array) -> None:
        points = points_of(fit, people, fit.z[people], coefficients)
        trace = likelihood.run(people, points, ["log_trial"], shifts=shifts)[1][0]
        runs = slice(*np.searchsorted(starts, first_trial[[people[0], people[-1] + 1]]))
        logs[runs] = np.add.reduceat(trace, starts[runs] - first_trial[people[0]])

    in_threads(work, likelihood.everyone_in_chunks(fit.z.shape[1], workers), workers)
    return logs


def losses(fit: Fit, responses: Array, forecast: Array) -> Array:
    """Returns each forecast's log loss for a choice, or its squared error for a number."""
    if fit.steps.task.forecasts_choice:
        return choice_scores(responses, forecast)[0]
    return (responses - forecast) ** 2


def choice_scores(chose: Array, forecast: Array) -> tuple[Array, Array]:
    """Returns each choice's log loss and whether it was the likelier one, or NaN if there was none."""
    chance = np.clip(chose * forecast + (1 - chose) * (1 - forecast), _MIN_PROBABILITY, 1)
    return -np.log(chance), 0.5 + 0.5 * np.sign(chance - 0.5)


def best_threshold(probability: Array, chose: Array) -> tuple[float, float]:
    """The threshold on a probability that best reproduces these choices, and its accuracy (Ding eqs. 16-17).

    Of equally good thresholds, it is the one nearest to a half.
    """
    levels, level = np.unique(probability, return_inverse=True)
    right = chose.sum() + np.concatenate([[0], np.cumsum(np.bincount(level, 1 - 2 * chose))])
    cuts = np.concatenate([[0], (levels[1:] + levels[:-1]) / 2, [1]])
    best = cuts[right == right.max()]
    return float(best[np.abs(best - 0.5).argmin()]), float(right.max() / len(chose))


def thresholds(fit: Fit, chose: Array, probability: Array, forecast: Array | None = None) -> pd.DataFrame:
    """Returns each person's threshold, as Ding tunes it on `probability`, with its in-sample accuracy.

    Beside that are the accuracies of always guessing their usual choice and of the held-out `forecast`.
    """
    steps, rows = fit.steps, []
    for person, chosen in zip(fit.people, np.split(steps.rows, steps.first_trial[1:-1]), strict=True):
        chosen = chosen[~np.isnan(chose[chosen])]
        if not len(chosen):
            rows.append((person, 0, *[np.nan] * 4))
            continue
        rate = chose[chosen].mean()
        ahead = np.nan if forecast is None else choice_scores(chose[chosen], forecast[chosen])[1].mean()
        rows.append(
            (
                person,
                len(chosen),
                *best_threshold(probability[chosen], chose[chosen]),
                max(rate, 1 - rate),
                ahead,
            )
        )
    names = ["choices", "threshold", "tuned_accuracy", "usual_choice_accuracy", "held_out_accuracy"]
    return pd.DataFrame(rows, columns=["person", *names])
