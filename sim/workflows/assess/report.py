"""What `assess` saves and shows."""

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...io.folders.output import Output
from ...io.folders.result import Result
from ...io.tables.answers import Answers
from ...io.tables.names import some
from .scores import score_tables, verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ...reports.page import Page

TITLES = {"top": "top probability", "recalibrated": "recalibrated", "learned": "learned"}
SCORES = {
    "auroc": ("AUROC", "the chance that a right answer gets more confidence than a wrong one"),
    "ece": ("calibration error", "the mean gap between confidence and accuracy, over bins of confidence"),
    "brier": ("Brier score", "the mean squared gap between confidence and being right"),
}
FEWEST_IN_BIN = 10


def conclude(output: Output, answers: Answers, fitted: Mapping[str, Array]) -> None:
    sheet, classes, result = answers.sheet, np.array(answers.classes), output.result
    items = {
        "item": sheet.text("item") if "item" in sheet else np.arange(len(sheet)) + 1,
        "label": classes[answers.label],
        "predicted": classes[answers.predicted],
        "correct": answers.correct.astype(int),
        "top_confidence": answers.probabilities.max(axis=1),
        **fitted,
        **answers.levels,
    }
    confidences = {name: items[f"{name}_confidence"] for name in TITLES}
    for name, table in (score_tables(confidences, answers.correct) | {"items": pd.DataFrame(items)}).items():
        output.save(name, table)
    result.headline = result["scores"]
    result.notes += [verdict(result["gains"]), *sheet.notes]
    if answers.unused:
        result.notes.append(f"Not used: {some(answers.unused)}. A feature's header begins with feature_.")
    if answers.correct.mean() <= 1.2 / len(classes):
        result.notes.append("The classifier is near or below chance. Check that labels and columns agree.")
    output.report("Self-assessment of a classifier", lambda page: _fill(page, result, answers, confidences))
    if output.folder:
        result.notes.append(
            "To put it in front of simulated people:\n  trustsim run scenario=images ai=replay "
            f"ai.data={shlex.quote(str(output.folder))} ai.confidence=top,learned"
        )


def _fill(page: "Page", result: Result, answers: Answers, confidences: Mapping[str, Array]) -> None:
    page.finding(verdict(result["gains"]))
    for key, (name, meaning) in SCORES.items():
        page.glossary.define(key, meaning, name)
    page.text(
        f"{len(answers.label):,} items of {len(answers.classes):,} classes, with "
        f"{answers.features.shape[1]:,} features. The classifier gets {(~answers.correct).sum():,} wrong. "
        "Each item's learned and recalibrated confidence comes from a model that never saw its label."
    )
    page.table(result["scores"], "Higher AUROC is better, and lower calibration error and Brier score.")
    page.table(
        result["gains"], "What learning gains, with 95% intervals. Positive is better on both metrics."
    )
    page.figure(
        "confidence",
        lambda: _histograms(confidences, answers.correct),
        "Confidence on right and wrong answers, as in Warmsley's Fig. 1. The less they overlap, the better.",
        lead=True,
    )
    page.figure(
        "calibration",
        lambda: _reliability(result["calibration"]),
        f"Accuracy against confidence, in bins of {FEWEST_IN_BIN} items or more. The diagonal is ideal.",
    )


def _histograms(confidences: Mapping[str, Array], correct: Array) -> "Figure":
    from ...reports.style import COLOURS, panels

    figure, axes = panels(4, columns=2)
    kinds = (("right", correct, COLOURS[0]), ("wrong", ~correct, COLOURS[1]))
    cases = [(name, *kind) for name in ("top", "learned") for kind in kinds]
    for axis, letter, (name, kind, rows, colour) in zip(axes, "ABCD", cases, strict=True):
        axis.hist(confidences[name][rows], np.linspace(0, 1, 21), color=colour)
        axis.set(title=f"{letter}: {kind} answers", xlabel=f"confidence: {TITLES[name]}", ylabel="items")
    axes[2].sharey(axes[0])
    axes[3].sharey(axes[1])
    for axis in axes:
        axis.autoscale(axis="y")
    return figure


def _reliability(bins: pd.DataFrame) -> "Figure":
    from ...reports.style import add_legend, panels

    figure, (axis,) = panels(1, legend_rows=1, tall=1.5)
    for name in TITLES:
        own = bins.loc[(bins["confidence"] == name) & (bins["items"] >= FEWEST_IN_BIN)]
        axis.plot(own["mean_confidence"], own["accuracy"], "o-")
    add_legend(figure, list(axis.lines), list(TITLES.values()), len(TITLES))
    axis.plot([0, 1], [0, 1], ":", color="grey", zorder=0)
    axis.set(xlabel="confidence", ylabel="share right")
    return figure
