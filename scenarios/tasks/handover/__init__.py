"""What changes in either task when the AI may decide alone: the person meets only the other cases."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from ....agents import Human, views
from ....agents.humans import _trust
from ....agents.signals import CONFIDENT, UNSEEN
from ...fields import Field, Sum
from ...metrics import Contrast, Formula, Mean, Metric, Ratio
from ...observations import Given
from ...task import Stage
from .. import delegation


def hands_over(block: Any) -> bool:
    return block.hands_over


class Trial(delegation.Trial):
    handed_over = Field("the person saw the case", "flag")
    may_decide = Field("whether this block's policy lets the AI decide", column=False, setting=hands_over)

    n_alone = Sum("the AI decided alone")
    n_alone_ai = Sum("it did, and was right")
    n_alone_human = Sum("it did, and the person would have been right")
    n_alone_both = Sum("it did, and both")
    n_alone_choices = Sum("it did, and the person would have had a choice")


def decide_alone(trial: Trial) -> None:
    trial.handed_over = 1.0 - trial.may_decide if trial.signal == CONFIDENT else 1.0
    trial.p_rely = trial.p_rely if trial.handed_over > 0.0 else 1.0


def hide_outcome(trial: Trial) -> None:
    trial.feedback = trial.feedback * trial.handed_over
    trial.outcome = trial.outcome if trial.handed_over > 0.0 else UNSEEN


def learn(model: Any, me: Human, trial: Trial, view: views.Learning) -> None:
    """As in `delegation`, on the cases that the person saw. One stage cannot call another that has hooks."""
    if trial.handed_over > 0.0:
        if trial.feedback > 0.0:
            model.learn(me, view)
            me.kept, me.broken = _trust.update_counts(
                me.kept, me.broken, trial.signal, trial.outcome, me.letdown, me.forgetting
            )
        model.remember(me, view)
        trial.trust = model.rate_trust(me)


def tally_alone(trial: Trial) -> None:
    alone = 1.0 - trial.handed_over
    trial.n_alone += alone
    trial.n_alone_ai += alone * trial.ai_correct
    trial.n_alone_human += alone * trial.human_correct
    trial.n_alone_both += alone * trial.ai_correct * trial.human_correct
    trial.n_alone_choices += 0.0 if trial.agreed > 0.0 else alone


def _seen(n: Any) -> SimpleNamespace:
    """The counts without the cases decided alone, each of which was tallied as relying."""
    unseen = {
        **dict.fromkeys(("trials", "n_relied"), n.n_alone),
        **dict.fromkeys(("n_ai", "n_relied_ai"), n.n_alone_ai),
        **dict.fromkeys(("n_human", "n_relied_human"), n.n_alone_human),
        **dict.fromkeys(("n_both", "n_relied_both", "n_agreed_right"), n.n_alone_both),
        **dict.fromkeys(("n_told", "n_complied", "n_switched"), n.n_alone_choices),
        "n_agreed": n.n_alone - n.n_alone_choices,
    }
    return SimpleNamespace(**{k: v - unseen[k] if k in unseen else v for k, v in vars(n).items()})


def among_seen(metrics: dict[str, Any], *names: str) -> dict[str, Metric]:
    """These rates, which describe the person's choices, over the cases that the person saw."""

    def seen(formula: Formula) -> Formula:
        return lambda n: formula(_seen(n))

    def restricted(metric: Ratio | Contrast) -> Metric:
        if isinstance(metric, Ratio):
            return replace(metric, top=seen(metric.top), base=seen(metric.base))
        return replace(metric, first=tuple(map(seen, metric.first)), second=tuple(map(seen, metric.second)))

    return {name: restricted(metrics[name]) for name in names}


STAGES = (
    Stage(decide_alone, "policy", before="act"),
    Stage(hide_outcome, "policy", when=hands_over, before="learn"),
    Stage(learn, "human"),
    Stage(tally_alone, when=hands_over),
)
OBSERVATIONS = {"handed_over": Given()}
METRICS = {
    **among_seen(delegation.METRICS, "rair", "rsr", "compliance"),
    "handover_rate": Mean(
        "the person saw the case",
        lambda n: n.trials - n.n_alone,
        label="cases handed to the person",
        lower_is_better=True,
    ),
}
