"""What a table leaves out, the scenario supplies."""

import pandas as pd
import pytest

from trustsim.sim import InputError, fit, generate, run

COLUMNS = ["person", "block", "trial", "difficulty", "human_correct", "ai_correct", "relied"]
BLOCKS = [{"name": "a", "feedback": "relied"}, {"name": "b", "carry_on": True}]


@pytest.fixture(scope="module")
def trials():
    settings = {"scenario.blocks": BLOCKS, "scenario.trials": 15, "human.beta0": -1}
    return run(settings, people=2, seed=1, record="trials").trials


def fitted(table, *overrides):
    return fit(
        "human=bayes", *overrides, data=table, seed=1, pooling="none", held_out=False, sample=False
    ).people


def test_feedback_and_carrying_on(trials):
    whole = fitted(trials[[*COLUMNS, "feedback", "carry_on"]])
    pd.testing.assert_frame_equal(fitted(trials[COLUMNS], {"scenario.blocks": BLOCKS}), whole)
    for kept in ("feedback", "carry_on"):
        assert not fitted(trials[[*COLUMNS, kept]]).equals(whole)


def test_feedback_that_follows_an_unseen_choice_is_averaged_over(trials):
    lost = trials[COLUMNS].assign(relied=trials.relied.where(trials.trial != 2))
    unsure = fitted(lost, "scenario.feedback=relied").log_evidence
    sure = [
        fitted(lost.assign(feedback=lost.relied.fillna(shown))).log_evidence.to_numpy() for shown in (0, 1)
    ]
    assert (abs(unsure - (sure[0] + sure[1]) / 2) <= abs(sure[0] - sure[1]) / 2 + 0.1).all()


def test_blocks_met_in_another_order_are_refused(trials):
    blocks = [BLOCKS[0], {"name": "between"}, BLOCKS[1]]
    with pytest.raises(InputError, match="b carries on from between"):
        fitted(trials[COLUMNS], {"scenario.blocks": blocks})


def test_naming_the_task_that_a_table_shows_changes_nothing(tmp_path):
    (tmp_path / "empty.py").write_text("STAGES = []\n")
    (tmp_path / "stated.py").write_text("EXTENDS = 'advice'\n")
    trials = generate("scenario=advice", "scenario.trials=30", people=6, ratings=False, seed=1).trials
    settings = {"data": trials, "human": "rw", "sample": False, "held_out": False, "seed": 1}
    usual = fit(**settings).models.log_evidence[0]
    for task in ("advice", tmp_path / "empty.py", tmp_path / "stated.py"):
        assert fit({"scenario.task": task}, **settings).models.log_evidence[0] == pytest.approx(
            usual, abs=0.5
        )
    with pytest.raises(InputError, match="5 answers"):
        fit("scenario=mbm", **settings)
