"""Where people's parameters come from, before `human.NAME=` overrides any."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...agents.model import Model, PerPerson
from ...scenarios import ding_participants
from ...scenarios.payoffs import STANDARD_STAKES
from .options import Option, choice

_STAKES = Option("the stakes that per-point values belong to", STANDARD_STAKES, float, low=1e-12, high=1e13)


class Population(NamedTuple):
    values: dict[str, Any]
    """Unchecked, and perhaps for parameters that the model lacks."""
    stakes_of: dict[str, float]
    """The stakes that each value belongs to, should it be per point."""


def population(node: Mapping[str, Any], model: Model) -> Population:
    stakes = float(_STAKES.checked("population.stakes", node.get("stakes", STANDARD_STAKES)))
    source = node.get("source") and choice("population.source", node["source"], ("priors", "table4"))
    listed: dict[str, Any] = {}
    if source == "priors":
        listed = {name: parameter.prior for name, parameter in model.parameters.items() if parameter.prior}
    elif source == "table4":
        listed = {name: PerPerson(np.array(values)) for name, values in ding_participants.PARAMETERS.items()}
    values = listed | {name: value for name, value in node.items() if name not in ("stakes", "source")}
    return Population(values, dict.fromkeys(values, stakes))
