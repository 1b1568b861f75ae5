"""Finds the policies that never act. Whatever such a one scores is no credit to its rule."""

from typing import Any

import numpy as np

from ...scenarios.schedule import Scenario

RARELY = 0.001
"""A policy that acts on a smaller share of the trials is as good as idle."""


def idleness(scenario: Scenario, metrics: Any) -> str:
    """Says what a policy never does, from its row of a summary. It is empty if it acts or is silent."""
    if not scenario.signals or scenario.scored[0].solo:
        return ""
    if all(block.hands_over for block in scenario.scored):
        handed = metrics["handover_rate"]
        decided = 1 - handed + metrics.get("overrule_rate", 0)
        rates = {"hands a case over": handed, "lets the AI decide alone": decided}
    elif all(block.routes for block in scenario.scored):
        rates = {"advises or overrules": metrics["advice_rate"] + metrics.get("overrule_rate", 0)}
    else:
        rates = {"signals": metrics["signal_rate"]}
        # Compliance is undefined under a policy that only shows a confidence, and so has no asking to do.
        if not np.isnan(metrics["compliance"]):
            rates["asks for help"] = metrics["ask_rate"]
    for act, rate in rates.items():
        if rate < RARELY:
            return f"{'almost never' if rate > 0 else 'never'} {act}"
    return ""
