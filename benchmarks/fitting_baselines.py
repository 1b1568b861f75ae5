"""Forecasts of each reliance choice that use no model of the person, for `fitting_real.py`."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

LEARNERS = {
    "logistic regression": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "gradient boosting": lambda: HistGradientBoostingClassifier(
        max_depth=3, learning_rate=0.05, max_iter=120, early_stopping=False
    ),
}


def history(values, within):
    """The last observed value and the running rate, before each trial."""
    seen = values.notna().astype(float)
    before = values.fillna(0).groupby(within).cumsum() - values.fillna(0)
    rate = (before + 1) / (seen.groupby(within).cumsum() - seen + 2)
    return values.groupby(within).shift().groupby(within).ffill().fillna(0.5), rate


def features(trials):
    """Choices are remembered throughout, and an AI's outcomes within its block."""
    known = ["difficulty", "pay_rely_right", "pay_self_right", "signal", "trial", "human_correct"]
    table = trials[known].fillna(0.5)
    table["last_choice"], table["choice_rate"] = history(trials["relied"], trials["person"])
    table["last_outcome"], table["outcome_rate"] = history(trials["ai_correct"], trials["fresh"].cumsum())
    return table


def forecasts(trials, fold):
    """By learner, P(rely) for each row, from the other folds' choices."""
    inputs, relied = features(trials).to_numpy(), trials["relied"].to_numpy()
    chosen = ~np.isnan(relied)
    found = pd.DataFrame(np.nan, trials.index, list(LEARNERS))
    for name, learner in LEARNERS.items():
        for left_out in np.unique(fold):
            train, test = chosen & (fold != left_out), chosen & (fold == left_out)
            found.loc[test, name] = (
                learner().fit(inputs[train], relied[train]).predict_proba(inputs[test])[:, 1]
            )
    return found
