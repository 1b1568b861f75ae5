"""What `assess` found: whether a learned confidence beats the classifier's top probability."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ...config.data_files import ASSESSOR_FILE
from ...io.folders.journal import recorded
from ...io.folders.output import Output
from ...io.tables.answers import Answers
from ...io.tables.names import some
from ...networks.self_assessment import SelfAssessment
from ...notes import Finding, NextStep
from ...reports import lazy_report
from .scores import score_tables

SLIGHT = 0.01
NEAR_CHANCE = 1.2
"""An accuracy of up to this many times chance suggests that the labels and the columns do not match."""


def _verdict(gains: pd.DataFrame) -> str:
    """Claims only what the 95% intervals show."""
    gain: Any = gains.set_index(["over", "metric"])
    value, low, high = gain.loc[("top", "auroc"), ["gain", "lo", "hi"]]
    figures = f"AUROC {value:+.4f} against the top probability (95% interval {low:+.4f} to {high:+.4f})"
    if low > 0:
        ranking = f"{'helps only slightly' if value < SLIGHT else 'helps'} to tell right from wrong"
    elif high < 0:
        ranking = "does not help, and tells right from wrong less well"
    else:
        ranking = "does not measurably help to tell right from wrong"
    if gain["lo"]["top", "brier"] <= 0:
        brier = "are not measurably better than the top probability, by Brier score"
    elif gain["lo"]["recalibrated", "brier"] <= 0:
        brier = "beat the top probability on Brier score, but do not measurably beat simply recalibrating it"
    else:
        brier = "beat the top probability on Brier score, even once that is recalibrated"
    return f"Learning {ranking}: {figures}. The learned confidences {brier}."


def _cautions(answers: Answers) -> Iterator[str]:
    if answers.unused:
        yield f"Not used: {some(answers.unused)}. A feature's header begins with feature_."
    if answers.correct.mean() <= NEAR_CHANCE / len(answers.classes):
        yield "The classifier is near or below chance. Check that labels and columns agree."


def conclude(output: Output, answers: Answers, fitted: Mapping[str, Array], network: SelfAssessment) -> None:
    """Scores the confidences, and saves the tables and the network. `cross_fit` gives the last two."""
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
    confidences = {name: items[f"{name}_confidence"] for name in ("top", "recalibrated", "learned")}
    for name, table in (score_tables(confidences, answers.correct) | {"items": pd.DataFrame(items)}).items():
        output.save(name, table)
    notes = [Finding(_verdict(result["gains"])), *sheet.notes, *_cautions(answers)]
    if output.folder:
        network.save(recorded(output.folder, ASSESSOR_FILE))
        notes.append(
            NextStep(
                "To put it in front of simulated people, or to give it new items in Python:\n"
                "  trustsim run scenario=images ai=replay "
                f"ai.data={shlex.quote(str(output.folder))} ai.confidence=top,learned\n"
                f"  SelfAssessment.load({str(output.folder)!r}).confidence(probabilities)"
            )
        )
    output.conclude(
        "Self-assessment of a classifier",
        headline=result["scores"]
        .drop(columns=["auroc_se", "brier_se"])
        .rename(columns={"ece": "calibration_error"}),
        notes=notes,
        fill_page=lazy_report(__package__, result, answers, confidences),
    )
