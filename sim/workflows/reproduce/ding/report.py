"""The page of Ding's reproduction."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from .....agents.distributions import Array
from ....engine.setup import Setup
from ....reports.page import Page
from ..repeating import Effort
from ..report import add_claims
from . import figures, stimulus
from .experiment import Observed
from .pipeline import Analysis

CITATION = (
    "Ding, Pan, Hu and Liu (2025). A new model for calculating human trust behavior during human-AI "
    "collaboration in multiple decision-making tasks: A Bayesian approach. doi:10.1016/j.cie.2025.110872"
)


def fill_report(
    page: Page,
    setup: Setup,
    effort: Effort,
    tables: Mapping[str, pd.DataFrame],
    observed: Observed,
    analyses: Sequence[Analysis],
    rules: Mapping[str, Array],
) -> None:
    page.explain([setup])
    add_claims(page, tables["claims"], CITATION)
    _method(page, effort)
    _confidence(page, observed, analyses, rules)
    _choices(page, tables, observed, analyses)


def _method(page: Page, effort: Effort) -> None:
    page.heading("What was run")
    page.text(
        "Table 4's 21 people, simulated, do 100 trials alone and then 100 with each of three silent AIs that "
        "are right 90%, 80% and 60% of the time (scenario=ding2025 scenario.task=advice). They pick "
        "one of five balls, see the AI's pick, and choose. Relying wins or loses 30 points, and "
        "keeping one's own answer 10. Ratings are noisy 7-point read-outs "
        f"of the two confidences. This is repeated {effort.repeats:,} times with fresh trial noise, and "
        f"{effort.fits:,} of the repeats go through the paper's analysis: σ_h from Experiment 1, the other "
        "parameters from Experiment 2, posterior predictions, and a threshold for each person."
    )
    page.text(
        "The paper's people chose on every trial, even when both had picked the same ball, and its model and "
        "accuracies count all 300 alike. So does this analysis. We assume that people always rely when they "
        "agree, which pays more and is what the paper hoped for. That raises the fitted β₀ above Table 4's."
    )
    page.text(
        "The data come from the model, so a reproduced claim shows that the model implies what the paper "
        "saw, not that real people work this way. The paper does not say what its t tests compare; ours are "
        "paired over the 21 people's block means. "
        "Table 4's β₁ of 1.1774 and 1.1831, for people 7 and 21, are read as 0.1774 and 0.1831."
    )
    page.text(
        "The control for Figs. 7, 8, 10 and 11a is the same experiment on people who never learn, and whose "
        "σ_h, β₀ and β₁ are drawn evenly from ranges of our choosing. What holds of them too follows from "
        "the form of the equations. The control for the accuracies is to guess each person's usual choice."
    )
    trials = stimulus.example_trials(effort.seed)
    stimulus.write_animation(trials, page.folder / "figures" / "ball_motion.gif")
    page.animation(
        "ball_motion",
        stimulus.WIDTH,
        "Three trials in real time. Balls move at constant speed and arrive 1 − difficulty seconds apart. "
        "People see the first 3 s.",
    )
    page.figure(
        "fig4_task",
        partial(stimulus.last_frame, trials),
        "Fig. 4. The last frame that people see, with the paths so far.",
    )


def _confidence(
    page: Page, observed: Observed, analyses: Sequence[Analysis], rules: Mapping[str, Array]
) -> None:
    page.heading("Confidence")
    page.figure(
        "fig7_alone",
        partial(figures.solo_figure, observed),
        "Fig. 7. Experiment 1 in the first repeat. A point is a tenth of one person's trials, and the band "
        "is the 95% prediction interval. A simulated person doubts their answer exactly when it is wrong, so "
        "(c) is nearer to a step than real people's would be, and too far from a line to have a band.",
    )
    page.figure(
        "fig8_ratings",
        partial(figures.confidence_figure, observed.ratings, "rating (1-7)"),
        "Fig. 8. Ratings in Experiment 2 in the first repeat: mean and SD over people, in ten bins.",
    )
    page.figure(
        "fig10_fitted",
        partial(figures.confidence_figure, analyses[0].latent.curves, "fitted", analyses[0].sigma_ai),
        "Fig. 10. The same from the fitted model, which saw no ratings. (c) has the median and quartiles.",
    )
    page.figure(
        "learning_rules",
        partial(figures.rules_figure, rules),
        "The median person's σ_AI, with the 95% range of repeats. Under eqs. 8, 9 and 13 as printed, the "
        "best AI seems the noisiest. The corrected rule, used everywhere else, gives the order of the "
        "paper's Fig. 10c.",
    )


def _choices(
    page: Page, tables: Mapping[str, pd.DataFrame], observed: Observed, analyses: Sequence[Analysis]
) -> None:
    page.heading("Predicting choices")
    page.text(
        "The paper's 97.6% is in sample, after tuning a threshold for each person. These people rely on most "
        "trials, so the figure to beat is that of always guessing a person's usual choice. The "
        "held-out figure predicts each choice from the person's earlier trials alone. Nothing was tuned "
        "toward 97.6%."
    )
    page.figure(
        "accuracy",
        partial(figures.accuracy_figure, analyses),
        "Mean accuracy over the 21 people, with the 95% range of repeats.",
    )
    page.figure(
        "fig11_choices",
        partial(figures.choice_figure, analyses[0], observed),
        "Fig. 11. The first repeat. Where always predicting reliance is best, the threshold "
        "is the person's lowest P(rely).",
    )
    page.table(
        tables["recovery"],
        "recovery.csv: Table 4's values against those fitted to their simulated trials, over the repeats. "
        "α and β₁ differ too little between its people for this design to tell them apart.",
    )
    page.table(tables["table4"], "table4.csv: the paper's values and the first repeat's.", folded=True)
    page.table(tables["table5"], "table5.csv: likewise.", folded=True)
