"""The measures that studies of advice report."""

from typing import Any

import numpy as np

from ...metrics import Mean, Ratio


def _choices(n: Any) -> tuple[Any, Any]:
    """The disagreements with a right AI, and with a wrong one."""
    with_right = n.n_ai - n.n_agreed_right
    return with_right, n.trials - n.n_agreed - with_right


def _excess_switches(n: Any) -> Any:
    """Switches to a right AI, beyond its share of the person's switches."""
    right, wrong = _choices(n)
    return n.n_relied_ai - n.n_relied_both - n.n_switched * right / np.maximum(right + wrong, 1)


def _contrast_weight(n: Any) -> Any:
    right, wrong = _choices(n)
    return right * wrong / np.maximum(right + wrong, 1)


METRICS = {
    "agreement": Mean(
        "the person's first answer is the AI's", lambda n: n.n_agreed, label="agreement before advice"
    ),
    "switch_rate": Ratio(
        "took the AI's answer, given that they disagreed",
        lambda n: n.n_switched,
        lambda n: n.trials - n.n_agreed,
        label="switches when they disagree",
    ),
    # The Mantel-Haenszel difference, which compares each person with themselves.
    "discernment": Ratio(
        "the switch rate when the AI is right, less that when it is wrong",
        _excess_switches,
        _contrast_weight,
        label="extra switching to a right AI",
        bounds=(-1, 1),
    ),
    "confidence_auroc": Ratio(
        "how often a person is surer of a right answer than of a wrong one",
        lambda n: n.n_ordered,
        lambda n: n.n_pairs,
        label="AUROC of own confidence",
        solo=True,
        rests_on="human",
    ),
    "team_gain": Mean(
        "the final answer is right, less the first is",
        lambda n: n.n_team - n.n_human,
        label="accuracy gained by advice",
        bounds=(-1, 1),
    ),
}
