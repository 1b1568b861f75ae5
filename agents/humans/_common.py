"""What every simulated person has. A model's own file adds to it, and overrides the hooks."""

from ..distributions import LogitNormal, LogNormal, Normal
from ..parameters import Fields, Parameter, State
from ..views import Deciding, Hearing, Learning
from . import _trust


class Human(Fields):
    """The `me` of every human model. Subclass it as `Me` to add fields.

    A subclass may set `STUDIES` to the path of a file of its fits to real studies. That gives its prior, and
    its people in `population=empirical`.
    """

    sigma_h = Parameter("sensory noise σ_h", 0.4, 0.001, 100, prior=LogNormal(0.4, 0.45))
    sigma_m = Parameter("further noise σ_m on confidence", 0, 0, 100)
    handicap = Parameter("shift of the percept; positive makes every trial harder", 0, -2, 2)
    beta0 = Parameter(
        "bias β₀ toward relying, in log odds", 0.6, -100, 100, prior=Normal(0.6, 0.8), is_bias=True
    )
    beta1 = Parameter(
        "weight β₁ on expected utility, per point", 0.18, 0, 1e9, prior=LogNormal(0.18, 0.5), per_point=True
    )
    heed = Parameter("how far a fully trusted signal replaces the person's belief", 1, 0, 1, needs="signal")
    letdown = Parameter("how much more a broken claim counts than a kept one", 2, 0, 1000)
    forgetting = Parameter("share of the trust counts forgotten at each feedback", 0, 0, 1)
    kept = State("claims that held")
    broken = State("claims that failed, weighted by letdown")


Me = Human


LEARNING_RATE = Parameter("learning rate α", 0.034, 0, 1, prior=LogitNormal(0.05, 0.8))


def start(me: Human) -> None:
    """At a fresh block."""


def weigh_signal(me: Human, trial: Hearing) -> float:
    """P, the belief that the AI is right once any signal is heard."""
    return _trust.heed_signal(trial.belief, trial.signal, me.heed, trial.trust)


def stray(me: Human, trial: Deciding) -> float:
    """The probability of leaving an answer that the AI gave too."""
    return 0.0


def rate_trust(me: Human) -> float:
    return _trust.credibility(me.kept, me.broken)


def learn(me: Human, trial: Learning) -> None:
    """After a trial with feedback."""


def remember(me: Human, trial: Learning) -> None:
    """After every trial with an AI, with or without feedback."""
