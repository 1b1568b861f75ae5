"""Sensitivity, specificity and expected cost: of the team, of the person alone and of the AI alone."""

from operator import attrgetter
from typing import Any

from ...metrics import Mean, Metric, Ratio
from ..delegation.metrics import METRICS as DELEGATION

_VALUE: Any = DELEGATION["value"]


def _of(who: str, prefix: str, answer: str, **settings: Any) -> dict[str, Metric]:
    whose = {"team": "the team", "human": "the person alone", "ai": "the AI alone"}[who]
    return {
        f"{prefix}sensitivity": Ratio(
            f"{answer} is positive, given a positive case",
            attrgetter(f"n_{who}_hits"),
            lambda n: n.n_positive,
            label=f"sensitivity of {whose}",
            **settings,
        ),
        f"{prefix}specificity": Ratio(
            f"{answer} is negative, given a negative case",
            attrgetter(f"n_{who}_rejections"),
            lambda n: n.trials - n.n_positive,
            label=f"specificity of {whose}",
            **settings,
        ),
        f"{prefix}expected_cost": Mean(
            f"the cost of errors in {answer}, per case",
            attrgetter(f"sum_{who}_cost"),
            label=f"expected cost of {whose}",
            lower_is_better=True,
            bounds=lambda n: (0, n.worst_cost),
            priced=True,
            **settings,
        ),
    }


METRICS = {
    **_of("team", "", "the final answer"),
    **_of("human", "human_", "the person's own answer", solo=True, rests_on="human"),
    **_of("ai", "ai_", "the AI's answer", rests_on="ai"),
    # Where every error costs 1, this is the usual value.
    "value": Mean(
        "1 − expected cost, less the owner's costs of asks and overrides",
        lambda n: _VALUE.total(n) - n.n_team + n.trials - n.sum_team_cost,
        bounds=lambda n: (1 - n.worst_cost - n.ask_cost - n.override_cost, 1),
        priced=True,
    ),
}
