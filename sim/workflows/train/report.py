"""What `train` saves and shows."""

import shlex
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from ...io.folders.journal import recorded
from ...io.folders.output import Output
from ...networks.descent import on_every_row
from ...networks.examples import Examples
from ...networks.fitting import Training

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ...reports.page import Page

SHOWN_PEOPLE = 3


def conclude(output: Output, training: Training, examples: Examples) -> None:
    result, scores = output.result, training.scores
    output.save("scores", scores)
    output.save("predictions", training.predictions, parquet=True)
    if len(scores):
        # Squared errors on a 0-1 scale would vanish at the three decimals that suit accuracy.
        as_text = {name: scores[name].map("{:.3g}".format) for name in ("value", "lo", "hi")}
        result.headline = scores.drop(columns="se").assign(**as_text)
        result.notes += _verdicts(dict(zip(scores["predictor"], scores["value"], strict=True)))
    else:
        result.notes.append("Nobody was held out, so there are no scores.")
    if output.folder:
        training.networks.save(recorded(output.folder, "weights.npz"))
        result.notes.append(
            f"Use the networks with:\n  policy=learned policy.weights={shlex.quote(str(output.folder))}"
        )
    output.report("Trust predictor and reasoning network", partial(_fill, output, training, examples))


def _verdicts(value: dict[str, float]) -> list[str]:
    notes = []
    if value["LSTM"] >= value["mean rating"]:
        notes.append("On held-out people, the LSTM predicts trust no better than the mean rating does.")
    elif value["LSTM"] >= value["last value"]:
        notes.append(
            "Repeating the last rating beats the LSTM, but needs ratings, which the LSTM never sees."
        )
    rival = max("majority class", "confidence below 0.5", key=value.__getitem__)
    if value["reasoning network"] <= value[rival]:
        notes.append(f"On held-out people, the reasoning network is no more accurate than '{rival}'.")
    return notes


def _against(scores: pd.DataFrame, network: str, rival: str, sign: int) -> str:
    """A lead is stated only where the two intervals do not overlap."""
    own, other = (scores.set_index("predictor").loc[name] for name in (network, rival))
    lead = sign * (int(own["lo"] > other["hi"]) - int(own["hi"] < other["lo"]))
    words = {1: "better than", -1: "worse than", 0: "within the error of"}[lead]
    return f"{own['value']:.3g}, which is {words} the {other['value']:.3g} of '{rival}'"


def _findings(scores: pd.DataFrame) -> list[str]:
    if scores.empty:
        return ["The networks were trained, but nobody was held out to test them on."]
    value = dict(zip(scores["predictor"], scores["value"], strict=True))
    rival = max("majority class", "confidence below 0.5", key=value.__getitem__)
    return [
        "On held-out people, the trust predictor (an LSTM) has a mean squared error of "
        f"{_against(scores, 'LSTM', 'mean rating', -1)}.",
        "The reasoning network predicts whether they assist with an accuracy of "
        f"{_against(scores, 'reasoning network', rival, 1)}.",
    ]


def _fill(output: Output, training: Training, examples: Examples, page: "Page") -> None:
    predictions = training.predictions.assign(session=examples.session)
    page.finding(*_findings(training.scores))
    page.glossary.names["mse"] = "mean squared error"
    whose = "training"
    if output.result.headline is not None:
        page.table(
            output.result.headline.rename(columns={"value": "estimate"}),
            "On held-out people. Trust is on 0-1; 95% intervals are across people.",
        )
        predictions, whose = predictions.loc[predictions["held_out"]], "held-out"
    caption = f"Rated and predicted trust for the first {whose} people, as in Warmsley's Fig. 2."
    page.figure("trust", lambda: _trust_figure(predictions), caption, lead=True)
    caption = "What the reasoning network expects. The policy asks on the red side of the line."
    page.figure("assist", lambda: _assist_figure(training), caption)


def _trust_figure(predictions: pd.DataFrame) -> "Figure":
    from ...reports.style import add_legend, panels

    sessions = predictions.dropna(subset="trust").drop_duplicates("person")["session"].head(SHOWN_PEOPLE)
    figure, axes = panels(len(sessions), legend_rows=1)
    for axis, session in zip(axes, sessions, strict=True):
        own = predictions.loc[predictions["session"] == session]
        axis.plot(own["trial"], own["trust"], ".", own["trial"], own["predicted_trust"], "-")
        axis.set(title=f"person {own['person'].iloc[0]}", xlabel="trial", ylabel="trust", ylim=(0, 1.02))
    add_legend(figure, list(axes[0].lines), ["rated", "predicted"], 2)
    return figure


def _assist_figure(training: Training) -> "Figure":
    from ...reports.style import DIVERGING, panels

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
