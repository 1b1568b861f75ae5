"""What `train` found: how its networks do on held-out people, beside simpler predictors."""

import shlex
from collections.abc import Iterator, Sequence

import pandas as pd

from ...io.folders.journal import recorded
from ...io.folders.output import Output
from ...networks.examples import Examples
from ...networks.fitting import Training
from ...notes import Finding, NextStep
from ...reports import lazy_report

GUESSES = {
    "mean rating": "guessing the mean rating",
    "majority class": "guessing the commoner choice",
    "confidence below 0.5": "guessing that they do when the AI's confidence is below 0.5",
}
"""The rival predictors in `scores`, as a sentence names them."""


def _against(scores: pd.DataFrame, network: str, rival: str, sign: int) -> str:
    """Sets a network's score against a rival's. A lead is stated only where the intervals do not overlap."""
    score, rivals = (scores.set_index("predictor").loc[name] for name in (network, rival))
    lead = sign * (int(score["lo"] > rivals["hi"]) - int(score["hi"] < rivals["lo"]))
    verdict = {1: "It is clearly better.", -1: "It is clearly worse.", 0: "Their 95% intervals overlap."}
    return f"{score['value']:.3g}, against {rivals['value']:.3g} for {GUESSES[rival]}. {verdict[lead]}"


def _on_scores(scores: pd.DataFrame, people: str) -> Iterator[str]:
    """Yields the scores in words, then a caution for each network that a simpler predictor matches."""
    value = dict(zip(scores["predictor"], scores["value"], strict=True))
    rival = max("majority class", "confidence below 0.5", key=value.__getitem__)
    yield Finding(
        f"On held-out {people}, the trust predictor (an LSTM) has a mean squared error of "
        + _against(scores, "LSTM", "mean rating", sign=-1)
    )
    yield Finding(
        "The reasoning network predicts whether they assist, that is, override the AI. Its accuracy is "
        + _against(scores, "reasoning network", rival, sign=1)
    )
    if value["LSTM"] >= value["mean rating"]:
        yield "The LSTM predicts trust no better than the mean rating does."
    elif value["LSTM"] >= value["last value"]:
        yield "Repeating the last rating beats the LSTM, but needs ratings, which the LSTM never sees."
    if value["reasoning network"] <= value[rival]:
        yield "The reasoning network is no more accurate than a plain guess."


def conclude(output: Output, training: Training, examples: Examples, data_notes: Sequence[str]) -> None:
    """Saves the scores and the networks. `data_notes` come from reading or simulating the examples."""
    scores, headline, notes = training.scores, None, list(data_notes)
    simulated = output.request.options["data"] is None
    output.save("scores", scores)
    output.save("predictions", training.predictions, parquet=True)
    if scores.empty:
        notes.append(Finding("The networks were trained, but nobody was held out, so there are no scores."))
    else:
        # Squared errors on a 0-1 scale would vanish at the three decimals that suit accuracy.
        as_text = {name: scores[name].map("{:.3g}".format) for name in ("value", "lo", "hi")}
        headline = scores.drop(columns="se").assign(**as_text)
        notes += _on_scores(scores, "simulated people" if simulated else "people")
    if output.folder:
        training.networks.save(recorded(output.folder, "weights.npz"))
        folder = shlex.quote(str(output.folder))
        notes.append(NextStep(f"Use the networks with:\n  policy=learned policy.weights={folder}"))
    output.conclude(
        "Trust predictor and reasoning network",
        headline=headline,
        notes=notes,
        fill_page=lazy_report(__package__, training, examples, headline, simulated),
    )
