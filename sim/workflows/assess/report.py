"""The page of `assess`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....agents.distributions import Array
from ...io.folders.result import Result
from ...io.tables.answers import Answers
from ...reports.page import Page
from ...reports.style import COLOURS, add_legend, panels

TITLES = {"top": "top probability", "recalibrated": "recalibrated", "learned": "learned"}
SCORES = {
    "auroc": ("AUROC", "the chance that a right answer gets more confidence than a wrong one"),
    "ece": ("calibration error", "the mean gap between confidence and accuracy, over bins of confidence"),
    "brier": ("Brier score", "the mean squared gap between confidence and being right"),
}
FEWEST_IN_BIN = 10


def fill_report(page: Page, result: Result, answers: Answers, confidences: Mapping[str, Array]) -> None:
    for key, (name, meaning) in SCORES.items():
        page.glossary.define(key, meaning, name)
    page.text(
        f"There are {len(answers.label):,} items of {len(answers.classes):,} classes, with "
        f"{answers.features.shape[1] or 'no'} further features. The classifier gets "
        f"{(~answers.correct).sum():,} wrong, and so is {answers.correct.mean():.1%} right. "
        "Each item's learned and recalibrated confidence comes from a model that never saw its label."
    )
    page.table(
        result["scores"].drop(columns="accuracy"),
        "Higher AUROC is better, and lower calibration error and Brier score.",
    )
    page.table(
        result["gains"], "What learning gains, with 95% intervals. Positive is better on both metrics."
    )
    page.figure(
        "confidence",
        lambda: _histograms(confidences, answers.correct),
        "Confidence on right and wrong answers, as in Warmsley's Fig. 1. Recalibration alone can move the "
        "histograms apart without ranking any answer better, so judge that by the AUROC.",
        lead=True,
    )
    page.figure(
        "calibration",
        lambda: _reliability(result["calibration"]),
        f"Accuracy against confidence, in bins of {FEWEST_IN_BIN} items or more. The diagonal is ideal.",
    )


def _histograms(confidences: Mapping[str, Array], correct: Array) -> Figure:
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


def _reliability(bins: pd.DataFrame) -> Figure:
    figure, (axis,) = panels(1, legend_rows=1, tall=1.5)
    for name in TITLES:
        filled = bins.loc[(bins["confidence"] == name) & (bins["items"] >= FEWEST_IN_BIN)]
        axis.plot(filled["mean_confidence"], filled["accuracy"], "o-")
    add_legend(figure, list(axis.lines), list(TITLES.values()), len(TITLES))
    axis.plot([0, 1], [0, 1], ":", color="grey", zorder=0)
    axis.set(xlabel="confidence", ylabel="share right")
    return figure
