"""The metrics, from the running sums in `Trial`."""

from typing import Any

import numpy as np

from ....agents.choices._utility import payoffs_of
from ...display import Display
from ...metrics import Least, Mean, Ratio
from ...payoffs import score


def _overrides(n: Any) -> Any:
    """Someone who answered unaided, which only some policies let happen, overrode nothing."""
    return n.trials - n.n_relied - getattr(n, "n_unaided", 0)


def _overrides_of_right_ai(n: Any) -> Any:
    return n.n_ai - n.n_relied_ai - getattr(n, "n_unaided_ai", 0)


def points(n: Any) -> Any:
    kept_right = n.n_team - n.n_relied_ai
    return score(payoffs_of(n), n.trials, n.n_relied, n.n_relied_ai, kept_right, _overrides_of_right_ai(n))


def point_bounds(n: Any) -> tuple[Any, Any]:
    keeping = [kept - cost for kept in (n.pay_self_right, n.pay_self_wrong) for cost in (0, n.pay_takeover)]
    paid = np.broadcast_arrays(n.pay_rely_right, n.pay_rely_wrong, *keeping)
    return np.min(paid, axis=0), np.max(paid, axis=0)


METRICS = {
    "human_accuracy": Mean(
        "the person's own answer is right",
        lambda n: n.n_human,
        label="accuracy of the person alone",
        solo=True,
        rests_on="human",
    ),
    "ai_accuracy": Mean(
        "the AI's answer is right", lambda n: n.n_ai, label="accuracy of the AI alone", rests_on="ai"
    ),
    "team_accuracy": Mean("the final answer is right", lambda n: n.n_team),
    "reliance": Mean("relied on the AI", lambda n: n.n_relied),
    "over_reliance": Mean("relied on a wrong AI", lambda n: n.n_relied - n.n_relied_ai, lower_is_better=True),
    "under_reliance": Mean("overrode a right AI", _overrides_of_right_ai, lower_is_better=True),
    "rair": Ratio(
        "relied, given own answer wrong and AI right",
        lambda n: n.n_relied_ai - n.n_relied_both,
        lambda n: n.n_ai - n.n_both,
        label="relied when only the AI was right",
    ),
    "rsr": Ratio(
        "overrode, given own answer right and AI wrong",
        lambda n: n.n_human - n.n_both - n.n_relied_human + n.n_relied_both,
        lambda n: n.n_human - n.n_both,
        label="overrode when only the person was right",
    ),
    "self_confidence": Mean(
        "C, belief that one's own answer is right",
        lambda n: n.sum_self_confidence,
        solo=True,
        continuous=True,
        rests_on="human",
    ),
    "confidence_in_ai": Mean(
        "P, belief that the AI is right", lambda n: n.sum_confidence_in_ai, continuous=True
    ),
    "trust": Mean("T, how far the AI's word has held", lambda n: n.sum_trust, continuous=True),
    # Whether to signal, and in what form, is the policy's design and no matter of luck.
    "ask_rate": Mean(
        "the AI asked for help",
        lambda n: n.n_asked,
        lower_is_better=True,
        by_design=lambda means: means["compliance_base"] == 0,
    ),
    "signal_rate": Mean("the AI gave any signal", lambda n: n.n_signalled, by_design=lambda means: True),
    "compliance": Ratio(
        "did as told, given a 0-or-1 signal", lambda n: n.n_complied, lambda n: n.n_told, by_person=True
    ),
    "score": Mean("the person's points per trial", points, bounds=point_bounds, priced=True),
    "synergy": Least(
        "team accuracy minus the better of the two alone",
        lambda n: n.n_team - n.n_human,
        lambda n: n.n_team - n.n_ai,
        label="gain over the better member",
    ),
    "value": Mean(
        "team accuracy, less the owner's costs of asks and overrides",
        lambda n: n.n_team - n.ask_cost * n.n_asked - n.override_cost * _overrides(n),
        bounds=lambda n: (-n.ask_cost - n.override_cost, 1),
        priced=True,
    ),
}
CURVES = {
    "trust": "trust",
    "self_confidence": "self_confidence",
    "confidence_in_ai": "confidence_in_ai",
    "reliance": "relied",
    "team_accuracy": "team_correct",
}
DISPLAY = Display(
    ranked=("team_accuracy", "score", "value"),
    main=("team_accuracy", "score", "reliance"),
    headline=("human_accuracy", "ai_accuracy", "team_accuracy", "synergy", "reliance", "trust", "score"),
    drawn=("team_accuracy", "synergy", "reliance", "trust", "confidence_in_ai", "score"),
    drawn_solo=("human_accuracy", "self_confidence"),
    over_people=("team_accuracy", "reliance", "trust"),
    over_trials=("trust", "confidence_in_ai", "reliance"),
    recorded_means={"human_accuracy": "human_correct", "ai_accuracy": "ai_correct", "reliance": "relied"},
)
