"""A boosted-tree combiner, which learns one world from a million of its trials."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

FIELDS = ("ai_confidence", "self_confidence", "agreed", "ai_correct", "human_correct")


def _mean_so_far(values):
    """Each person's mean over their earlier trials, which is NaN on the first."""
    earlier = np.cumsum(values, axis=1, dtype=float) - values
    with np.errstate(invalid="ignore"):
        return earlier / np.arange(values.shape[1])


def features(trace):
    """Both confidences and each member's record so far, as (person, trial, feature)."""
    confidence, ai, human = trace["self_confidence"], trace["ai_correct"], trace["human_correct"]
    usual = _mean_so_far(confidence)
    spread = np.sqrt(np.maximum(_mean_so_far(confidence**2) - usual**2, 0)) + 0.02
    columns = [
        trace["ai_confidence"],
        confidence,
        usual,
        spread,
        (confidence - usual) / spread,
        *map(_mean_so_far, (ai, human, ai - human, ai - trace["ai_confidence"])),
        np.broadcast_to(np.arange(ai.shape[1]), ai.shape),
    ]
    return np.stack(columns, axis=-1)


def train(traces):
    """Fits the trees to traces of `FIELDS`. Only trials with just one right answer bear on the choice."""
    inputs, targets = [], []
    for trace in traces:
        decisive = trace["ai_correct"] != trace["human_correct"]
        inputs.append(features(trace)[decisive])
        targets.append(trace["ai_correct"][decisive])
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
    return trees.fit(np.concatenate(inputs), np.concatenate(targets))


def right(trees, trace):
    """Whether the answer that the trees pick is right, as (person, trial)."""
    picked, differ = trace["human_correct"].astype(float), trace["agreed"] == 0
    takes_ai = trees.predict(features(trace)[differ])
    picked[differ] = np.where(takes_ai, trace["ai_correct"][differ], picked[differ])
    return picked
