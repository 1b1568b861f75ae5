"""The page of Warmsley's reproduction."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from .....scenarios.warmsley_results import ROUND_ONE
from ....config.catalogue import find_model
from ....config.plan import make_plan
from ....config.request import Request
from ....reports.page import Page
from ..repeating import Effort
from ..report import add_claims
from . import figures
from .experiment import Experiment

CITATION = "Warmsley, Choudhary, Rego, Viani and Pilly. Self-Awareness in Machines Boosts Human Trust."


def fill_report(
    page: Page,
    tables: Mapping[str, pd.DataFrame],
    effort: Effort,
    asked: Mapping[str, Request],
    experiment: Experiment,
) -> None:
    page.explain(
        batch.setup for request in asked.values() for batch in make_plan(request, strict=False).batches
    )
    for policy in ("dynamic", "learned", *experiment.controls):
        page.glossary.add_model(find_model("policy", {"model": policy}))
    add_claims(page, tables["claims"], CITATION)
    page.figure(
        "trust_gain",
        partial(figures.gain_figure, experiment),
        "The people were tuned to round one. Round two differs from it only in when the AI asks. The "
        "ranges take in the luck of the image sets, which the two rounds of one study share.",
    )
    page.heading("What was run")
    page.text(
        "Eight simulated people each classify 50 images with the aware classifier and 50 with the unaware "
        "one (scenario=warmsley), and see its confidence after each trial. There are two image sets, each "
        "with exactly 40 right labels, and half of the people meet each classifier on each. Every repeat of "
        "round one has two new sets, which round two then shares. "
        "Round one uses policy=dynamic. Round two has eight new people and policy=learned, with each "
        "classifier's networks trained on round one's sessions with it (seven people to learn from and "
        f"one to stop by), and scored on eight others. Each round is repeated {effort.repeats:,} times, "
        f"and the networks are trained afresh on {effort.fits:,} of the repeats of round one."
    )
    page.text(
        "The paper has no model of the person, so the people, the payoffs (1 for a right label, −1 for a "
        "wrong one, and a further −2 for overriding a right classifier) and both classifiers' confidence are "
        "ours, and were tuned to round one. Trust is a session's mean. Cohen's d uses the pooled SD: the "
        "paper's d = 1.93 and p = 0.0002 cannot both come from the SD of the differences. We assume that "
        "the confidence that is shown counts toward trust as much as the request for help does."
    )
    page.text(
        "Round two tests the learned policy, so its controls are the same people under policy=dynamic (the "
        "control column) and policy=fixed. The LSTM's control is to guess the mean rating. The reasoning "
        "network's is to guess that people assist whenever confidence is below a half."
    )
    page.heading("The two rounds")
    one, two = experiment.rounds
    caption = "Fig. 4. Round one, to which the people were tuned."
    page.figure("fig4_round_one", partial(figures.round_figure, one, ROUND_ONE), caption)
    caption = "Fig. 6. Round two. The paper's text gives no means."
    page.figure("fig6_round_two", partial(figures.round_figure, two, {}), caption)
    page.table(
        tables["tests"],
        "tests.csv: paired t tests of aware minus unaware. p is the median over repeats, and significant is "
        "the share with p < 0.05.",
    )
    page.table(tables["controls"], "controls.csv: the same for round two's people, without the networks.")
    page.table(tables["people"], "people.csv: the first repeat, person by person.", folded=True)
    page.heading("Self-assessment and trust prediction")
    page.figure(
        "fig1_confidence",
        partial(figures.confidence_figure, experiment),
        "Fig. 1. Each classifier's confidence. The paper calls its unaware classifier overconfident; ours "
        "leans low, because that is what gives round one's takeovers.",
    )
    page.figure(
        "fig2_trust_prediction",
        partial(figures.prediction_figure, experiment),
        "Fig. 2. The first person of round two, from trial 8. The LSTM sees seven trials and no ratings, so "
        "it cannot know how hard this person takes a letdown. MSE is on the 0-100 scale of the ratings.",
    )
