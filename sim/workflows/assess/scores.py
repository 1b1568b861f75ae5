"""How well a confidence tells right from wrong, and whether its numbers mean what they say."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ....agents.distributions import Array
from ...stats import Estimate, mean_of, placements

BINS = 10


def auroc(right: Array, wrong: Array) -> Estimate:
    """Returns the AUROC with DeLong's error, from placements or from two confidences' differences in them."""
    return Estimate(right.mean(), np.hypot(mean_of(right).se, mean_of(wrong).se))


def auroc_interval(area: Estimate) -> tuple[float, float]:
    """Returns a 95% interval made on the log odds, since near 1 the error shrinks as the estimate rises."""
    if not 0 < area.value < 1:
        return np.nan, np.nan
    low, high = expit(Estimate(logit(area.value), area.se / (area.value * (1 - area.value))).interval)
    return low, high


def calibration(confidence: Array, correct: Array) -> pd.DataFrame:
    """Ten bins of equal width, less the empty ones."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    items, confident, right = (np.bincount(bins, weights, BINS) for weights in (None, confidence, correct))
    used = items > 0
    return pd.DataFrame(
        {
            "bin_low": np.flatnonzero(used) / BINS,
            "items": items[used],
            "mean_confidence": confident[used] / items[used],
            "accuracy": right[used] / items[used],
        }
    )


def score_tables(confidences: Mapping[str, Array], correct: Array) -> dict[str, pd.DataFrame]:
    """scores and calibration for each confidence, and gains: what `learned` adds to each of the others."""
    placed = {name: placements(values, correct) for name, values in confidences.items()}
    squares = {name: (values - correct) ** 2 for name, values in confidences.items()}
    bins = {name: calibration(values, correct) for name, values in confidences.items()}
    scores, gains = [], []
    for name, values in confidences.items():
        area, binned = auroc(*placed[name]), bins[name]
        ece = np.average(abs(binned["accuracy"] - binned["mean_confidence"]), weights=binned["items"])
        brier = mean_of(squares[name])
        scores.append((name, *area, *auroc_interval(area), ece, *brier, values.mean(), correct.mean()))
        if name != "learned":
            ranking = auroc(*map(np.subtract, placed["learned"], placed[name]))
            for metric, gain in (("auroc", ranking), ("brier", mean_of(squares[name] - squares["learned"]))):
                gains.append((name, metric, gain.value, *gain.interval))
    measures = ["auroc", "auroc_se", "auroc_lo", "auroc_hi", "ece", "brier", "brier_se"]
    return {
        "scores": pd.DataFrame(scores, columns=["confidence", *measures, "mean_confidence", "accuracy"]),
        "gains": pd.DataFrame(gains, columns=["over", "metric", "gain", "lo", "hi"]),
        "calibration": pd.concat(bins, names=["confidence"]).reset_index(0).reset_index(drop=True),
    }
