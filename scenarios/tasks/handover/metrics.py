"""How the trials were routed. Rates that describe the person's choices cover only those with advice."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from ...metrics import Contrast, Formula, Mean, Metric, Ratio
from .. import delegation


def _with_advice(n: Any) -> SimpleNamespace:
    """The counts over the advised trials. What the AI decided was tallied as relying, and the rest as not."""
    both, choices = n.n_alone_both + n.n_unaided_both, n.n_alone_choices + n.n_unaided_choices
    unadvised = {
        "trials": n.n_alone + n.n_unaided,
        "n_ai": n.n_alone_ai + n.n_unaided_ai,
        "n_human": n.n_alone_human + n.n_unaided_human,
        "n_both": both,
        "n_agreed_right": both,
        "n_agreed": n.n_alone + n.n_unaided - choices,
        "n_relied": n.n_alone,
        "n_relied_ai": n.n_alone_ai,
        "n_relied_human": n.n_alone_human,
        "n_relied_both": n.n_alone_both,
        "n_switched": n.n_alone_choices,
    }
    return SimpleNamespace(**{k: v - unadvised[k] if k in unadvised else v for k, v in vars(n).items()})


def among_advised(metrics: dict[str, Any], *names: str) -> dict[str, Metric]:
    """These rates, over the trials on which the person was advised."""

    def advised(formula: Formula) -> Formula:
        return lambda n: formula(_with_advice(n))

    def restricted(metric: Ratio | Contrast) -> Metric:
        if isinstance(metric, Ratio):
            return replace(metric, top=advised(metric.top), base=advised(metric.base))
        first, second = (tuple(map(advised, rate)) for rate in (metric.first, metric.second))
        return replace(metric, first=first, second=second)

    return {name: restricted(metrics[name]) for name in names}


METRICS = {
    **among_advised(delegation.METRICS, "rair", "rsr"),
    "reliance": replace(
        delegation.METRICS["reliance"],
        meaning="the AI decided, or its advice was taken; an unaided answer never counts, even if it agrees",
    ),
    # A policy may ask for help and show no advice, which leaves nothing to comply with.
    "ask_rate": replace(
        delegation.METRICS["ask_rate"],
        by_design=lambda means: (means["compliance_base"] == 0) & (means["ask_rate"] == 0),
    ),
    "handover_rate": Mean(
        "the person saw the case",
        lambda n: n.trials - n.n_alone + n.n_overruled,
        label="cases handed to the person",
        lower_is_better=True,
    ),
    "advice_rate": Mean(
        "the person was offered the AI's answer",
        lambda n: n.trials - n.n_alone - n.n_unaided,
        label="cases with advice",
    ),
}
