"""A task: simulated people lose skill as they rely on the AI, and regain it by answering for themselves.

trustsim run scenario.task=examples/deskilling_task.py human.decay=0,0.01,0.03
"""

from trustsim.agents import Human, Parameter, State
from trustsim.agents.distributions import LogitNormal
from trustsim.scenarios import Mean, Stage, Sum
from trustsim.scenarios.tasks import delegation


class Me(Human):
    """What the task adds to every human model."""

    decay = Parameter("share of the remaining skill lost by relying", 0.01, 0, 1, prior=LogitNormal(0.01, 1))
    practice = Parameter("share of the lost skill regained by answering", 0.05, 0, 1)
    rust = State("skill lost, from 0 to 1; it makes every trial seem that much harder")


class Trial(delegation.Trial):
    sum_rust = Sum("of the skill lost")


def bring_skill(me: Me, trial: Trial):
    trial.impairment = me.rust
    trial.sum_rust += me.rust


def keep_in_practice(me: Me, trial: Trial):
    lost, regained = me.decay * (1 - me.rust), me.practice * me.rust
    me.rust += lost if trial.relied else -regained


STAGES = [
    Stage(bring_skill, "human", before="answer", solo=True),
    Stage(keep_in_practice, "human"),
]
METRICS = {"skill_lost": Mean("the skill that the person has lost", lambda n: n.sum_rust, solo=True)}
