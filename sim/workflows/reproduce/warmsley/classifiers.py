"""The two conditions of Warmsley's experiment. Light to import, so that a bad setting is refused quickly."""

from collections.abc import Mapping
from typing import Any

from .....agents import SelfAssessing
from ....config.agents import refuse_unknown
from ....config.request import Request
from ....config.values import parameter_value
from ..conditions import run_request

CLASSIFIERS = ("aware", "unaware")
CHANGEABLE = ("auroc", "bias")


def requests(
    seed: int, changes: Mapping[str, Mapping[str, Any]] = {}, scenario: str = "warmsley"
) -> dict[str, Request]:
    """Returns each classifier's request. `changes` gives either of them another self-assessment."""
    asked = {}
    for name in CLASSIFIERS:
        settings = {"scenario": scenario, "ai": name, "seed": seed}
        refuse_unknown(name, changes.get(name, {}), CHANGEABLE)
        for key, value in changes.get(name, {}).items():
            parameter_value(f"{name}.{key}", value, getattr(SelfAssessing, key))
            settings[f"ai.{key}"] = value
        asked[name] = run_request(settings)
    return asked
