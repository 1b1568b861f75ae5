"""Everything that fixes the results of a batch of cells."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.model import OPTIONAL, Agent, Model, PerCell, PerPerson, Shift, Value
from ...scenarios.items import Items
from ...scenarios.payoffs import Payoffs
from ...scenarios.schedule import Block, Mix, Scenario
from .streams import name_bits, subkey
from .structure import Structure


@dataclass(frozen=True, eq=False)
class Setup:
    """Cells that differ only in numbers share one setup, whose swept values are `PerCell`.

    That keeps the cost of a cell in NumPy and the compiled loop, with no Python object for each.
    """

    scenario: Scenario
    human: Agent
    stakes_of: Mapping[str, float]
    """For each per-point parameter that was not typed, the stakes that its value belongs to."""
    people: int
    ask_cost: float | PerCell
    override_cost: float | PerCell
    seed: PerCell
    replicate: PerCell
    """0 shares trial noise between conditions. Replicate r > 0 has its own people, and fresh trial noise
    in every condition."""
    occasion: int = 0
    """Another value gives the same people fresh trial noise, even under identical conditions."""
    ratings: Mapping[str, Value] = field(default_factory=dict)
    """How the people use each rating's scale, as in `trust_rating_bias`."""
    structure: Structure = field(default_factory=Structure)

    @property
    def cells(self) -> int:
        return len(self.seed.values)

    @property
    def models(self) -> set[Model]:
        blocks = self.scenario.blocks
        return {self.human.model, *(agent.model for b in blocks for agent in (b.ai, b.policy))}

    @property
    def changing(self) -> set[str]:
        """The person's parameters that differ between blocks."""
        moved = {effect.parameter for effect in self.structure.effects if effect.by_block}
        return {name for block in self.scenario.blocks for name in block.human} | (
            moved - self.ratings.keys()
        )

    def take(self, cells: Any) -> "Setup":
        """The setup with only some of the cells, picked by a slice or an index array."""
        return _map_per_cell(self, lambda swept: PerCell(swept.values[cells]))

    def with_item_set(self, number: int | PerCell) -> "Setup":
        """The setup as under `scenario.item_set`, where it has items, and otherwise unchanged."""
        if not self.scenario.has_items:
            return self
        item_set = PerCell(number.values.astype(float)) if isinstance(number, PerCell) else float(number)
        return replace(self, scenario=replace(self.scenario, item_set=item_set))

    @cached_property
    def fingerprints(self) -> Array:
        """A 64-bit identity for each cell. It depends on the values, not on how they were typed or swept."""
        return subkey(self._conditions, self.people, self.seed.values, self.replicate.values)

    @cached_property
    def _conditions(self) -> Array:
        """For each cell, a digest of everything but its size and its seed."""
        scenario = {"blocks": self.scenario.blocks, "options": self.scenario.options}
        if "advisers" in self.scenario.task.settings:
            scenario |= {"advisers": self.scenario.advisers, "first_answer": self.scenario.first_answer}
        if self.scenario.recorded:
            scenario["recorded"] = self.scenario.recorded.digest
        if self.scenario.has_items:
            scenario["item_set"] = self.scenario.item_set
        parts = (scenario, self.human, self.stakes_of, self.ask_cost, self.override_cost)
        if self.ratings or self.structure.digest:
            parts += (self.ratings, self.structure.digest)
        paths, numbers, total = [], [], np.zeros(self.cells, dtype=np.uint64)
        for path, leaf in _leaves(parts, ""):
            if isinstance(leaf, PerCell):
                total += subkey(name_bits(path), (leaf.values + 0.0).view(np.uint64))
            elif isinstance(leaf, float):
                paths.append(name_bits(path))
                numbers.append(leaf + 0.0)
            else:
                total += name_bits(f"{path}={leaf}")
        stakes = np.full(self.cells, self.scenario.stakes, dtype=float)
        unusual = ~np.isclose(stakes, self.scenario.mean_stakes, rtol=1e-12, atol=0)
        total += unusual * subkey(name_bits("stakes"), stakes.view(np.uint64))
        return total + subkey(paths, np.array(numbers).view(np.uint64)).sum()

    @cached_property
    def people_keys(self) -> Array:
        """For each cell, the stream behind its people's parameters."""
        return subkey(self.seed.values, "people", self.replicate.values)

    @cached_property
    def noise_keys(self) -> Array:
        """For each cell, the stream behind its trials."""
        keys = subkey(self.seed.values, "trials", self.replicate.values)
        keys = subkey(keys, self.occasion) if self.occasion else keys
        fresh = self.replicate.values > 0
        return np.where(fresh, subkey(keys, self._conditions), keys) if fresh.any() else keys


_PLAIN = (float, int, str, Distribution)
"""Most of a setup's values, which hold nothing that is swept."""


def _map_per_cell(node: Any, change: Callable[[PerCell], PerCell]) -> Any:
    if node is None or isinstance(node, _PLAIN):
        return node
    if isinstance(node, PerCell):
        return change(node)
    if isinstance(node, Setup | Scenario | Block | Items | Agent | Shift):
        return replace(node, **{f.name: _map_per_cell(getattr(node, f.name), change) for f in fields(node)})
    if isinstance(node, dict):
        return {key: _map_per_cell(value, change) for key, value in node.items()}
    if isinstance(node, Payoffs):
        return Payoffs(*(_map_per_cell(item, change) for item in node))
    if isinstance(node, tuple) and node and isinstance(node[0], Block | Agent):
        return tuple(_map_per_cell(item, change) for item in node)
    return node


def _leaves(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, Block | Items | Agent | Mix | PerPerson | Shift):
        identifying = [
            f for f in fields(node) if f.metadata != OPTIONAL or getattr(node, f.name) != f.default
        ]
        node = {f.name: getattr(node, f.name) for f in identifying}
    if isinstance(node, dict | tuple):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _leaves(child, f"{path}.{key}")
    elif isinstance(node, Model):
        yield path, [source.name if source.text is None else Path(source.name).stem for source in node.layers]
    elif isinstance(node, np.ndarray):
        yield path, sha256(node.tobytes()).hexdigest()
    else:
        yield path, node
