"""The page of `train`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from ...networks.descent import on_every_row
from ...networks.examples import Examples
from ...networks.fitting import Training
from ...reports.page import Page
from ...reports.style import DIVERGING, add_legend, panels

SHOWN_PEOPLE = 3


def fill_report(
    page: Page, training: Training, examples: Examples, scores: pd.DataFrame | None, simulated: bool
) -> None:
    predictions = training.predictions.assign(session=examples.session)
    page.glossary.names["mse"] = "mean squared error"
    if simulated:
        page.text(
            "The people are simulated, and their ratings are the model's trust with no noise. Real ratings "
            "would be harder to predict."
        )
    else:  # The default scenario and its models played no part.
        page.glossary.models.clear()
        page.glossary.define("trust", "the person's rating of their trust, from 0 to 1")
        page.settings = {key: text for key, text in page.settings.items() if key in page.glossary.typed}
    whose = "training"
    if scores is not None:
        page.table(
            scores.rename(columns={"value": "estimate"}),
            "Scores on held-out people, with 95% intervals across people. Trust runs from 0 to 1. Last value "
            "repeats the person's last rating, and majority class guesses the commoner choice.",
        )
        predictions, whose = predictions.loc[predictions["held_out"]], "held-out"
    caption = f"Rated and predicted trust for the first {whose} people, as in Warmsley's Fig. 2."
    page.figure("trust", lambda: _trust_figure(predictions), caption, lead=True)
    caption = (
        "The reasoning network's probability that the person assists, by overriding the AI. By default the "
        "policy asks for help where that is over a half, on the red side of the line."
    )
    page.figure("assist", lambda: _assist_figure(training), caption)


def _trust_figure(predictions: pd.DataFrame) -> Figure:
    sessions = predictions.dropna(subset="trust").drop_duplicates("person")["session"].head(SHOWN_PEOPLE)
    figure, axes = panels(len(sessions), legend_rows=1)
    for axis, session in zip(axes, sessions, strict=True):
        trials = predictions.loc[predictions["session"] == session]
        axis.plot(trials["trial"], trials["trust"], ".", trials["trial"], trials["predicted_trust"], "-")
        axis.set(title=f"person {trials['person'].iloc[0]}", xlabel="trial", ylabel="trust", ylim=(0, 1.02))
    add_legend(figure, list(axes[0].lines), ["rated", "predicted"], 2)
    return figure


def _assist_figure(training: Training) -> Figure:
    predicted = training.predictions["predicted_trust"]
    ranges = np.linspace(0, 1, 64), np.linspace(predicted.min() - 0.01, predicted.max() + 0.01, 64)
    confidence, trust = (grid.ravel().astype(np.float32) for grid in np.meshgrid(*ranges))
    log_odds = on_every_row(training.networks.reasoner, lambda r: (trust[r], confidence[r]), trust.size)
    p_assist = expit(log_odds).reshape(64, 64)
    figure, (axis,) = panels(1)
    shading = axis.contourf(*ranges, p_assist, np.linspace(0, 1, 11), cmap=f"{DIVERGING}_r")
    if p_assist.min() < 0.5 < p_assist.max():
        axis.contour(*ranges, p_assist, [0.5], colors="black")
    axis.set(xlabel="the AI's confidence", ylabel="predicted trust")
    figure.colorbar(shading, ax=axis, label="P(assist)")
    return figure
