"""Metrics: how often the person changes from relying to overriding or back, and whether a letdown causes it.

trustsim run scenario=images scenario.metrics=examples/switching_metric.py policy=silent,fixed
"""

from trustsim.scenarios import Field, Mean, Ratio, Stage, Sum
from trustsim.scenarios.tasks import delegation


class Trial(delegation.Trial):
    # A field lasts until the next trial, and is 0 at a fresh block.
    last_choice = Field("1 after relying, and −1 after overriding", column=False)
    let_down = Field("the person last relied, and saw that the AI was wrong", column=False)
    n_changed = Sum("choices unlike the one before")
    n_let_down = Sum("trials after a letdown")
    n_left = Sum("overrides after a letdown")


def tally_changes(trial: Trial):
    choice = 2 * trial.relied - 1
    trial.n_changed += choice == -trial.last_choice
    trial.n_let_down += trial.let_down
    trial.n_left += trial.let_down * (1 - trial.relied)
    trial.last_choice = choice
    trial.let_down = trial.relied * (trial.outcome == 0)


STAGES = [Stage(tally_changes)]
METRICS = {
    "change_rate": Mean("the choice was unlike the one before", lambda n: n.n_changed),
    "lose_shift": Ratio("overrode, given a letdown just before", lambda n: n.n_left, lambda n: n.n_let_down),
}
