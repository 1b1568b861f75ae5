"""Expands a request into validated cells, grouped into batches that run together."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import PerCell
from ..engine.setup import Setup
from ..engine.streams import subkey
from ..errors import InputError
from .design import NAME_COLUMNS, UNSET, Factor, blame_bad_cell, factors, size
from .dotted_keys import assign, references
from .groups import Tree
from .items import item_notes
from .manipulations import manipulation_notes, refuse_as_condition
from .options import is_number
from .overrides import Each, Interval, as_text
from .plugins import plugins_of
from .request import Request, checked_options
from .setups import build_setup, interpolated
from .usage import SettingUsage, refuse_ineffective, refuse_unknown_keys

MOST_BATCHES = 100_000
_RECORD_AS_A_LAB = ("generate", "recover", "power")
"""The commands whose results depend on what an experiment would record."""
# A column is a swept key whose numbers can differ within a batch. Any other swept key splits batches.
_COLUMN = re.compile(
    r"(costs|(scenario\.blocks\.[^.]+\.)?(human|ai|policy)|scenario(\.blocks\.[^.]+)?\.payoffs)\.\w+"
    r"|(scenario\.blocks\.[^.]+\.)?human\.\w+\.shift"
    r"|scenario\.advisers\.[^.]+\.\w+"
    r"|scenario(\.blocks\.[^.]+)?\.difficulty|scenario\.item_\w+|seed|replicate"
)


@dataclass(frozen=True, eq=False)
class Batch:
    """Cells that differ only in numbers, so that one compiled loop runs them together."""

    setup: Setup
    cells: Array
    """The cells' row numbers in the plan."""
    options: Mapping[str, Any]
    """The command's options that can change results, with swept ones at this batch's values."""
    choices: Mapping[str, str]
    """What was chosen in each group."""
    tree: Tree = field(default_factory=dict, kw_only=True)
    """The settings that the setup was built from, with a stand-in for each of the `columns`."""
    columns: Mapping[str, Array] = field(default_factory=dict, kw_only=True)
    """For each setting that differs between the cells, its value in each."""

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Any) -> "Batch":
        """Returns a batch of only these rows."""
        columns = {key: values[rows] for key, values in self.columns.items()}
        return replace(self, setup=self.setup.take(rows), cells=self.cells[rows], columns=columns)


@dataclass(frozen=True, eq=False)
class Plan:
    """Every cell of a command, checked and ready to simulate. A cell is one combination of settings."""

    batches: Sequence[Batch]
    labels: Mapping[str, Array]
    """Each swept key's value in each cell: numbers or text, and NaN or None where it does not apply."""
    ids: Array
    """For each cell, an identity that does not depend on what else is swept."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def input_notes(self) -> list[str]:
        return notes_on_inputs(batch.setup for batch in self.batches)

    @property
    def notes(self) -> list[str]:
        """The notes on the inputs, and on what a plain simulation of them leaves out."""
        notes, everyone = self.input_notes, max(batch.setup.people for batch in self.batches)
        for recorded in filter(None, (batch.setup.scenario.recorded for batch in self.batches)):
            if everyone < (count := len(recorded.lengths)):
                notes.append(
                    f"A condition meets only {everyone:,} of the {count:,} recorded people. Raise people."
                )
        notes += [note for batch in self.batches for note in item_notes(batch.setup.scenario)]
        notes += manipulation_notes(self.batches)
        return list(dict.fromkeys(notes))

    def cell(self, number: int) -> Batch:
        """Returns a batch of this one cell."""
        batch = next(batch for batch in self.batches if number in batch.cells)
        return batch.take(np.flatnonzero(batch.cells == number))


def notes_on_inputs(setups: Iterable[Setup]) -> list[str]:
    """Says how a recorded study's table was read, and what the people of a stored fit lack."""
    notes = []
    for setup in setups:
        notes += [*(setup.scenario.recorded.notes if setup.scenario.recorded else ()), *setup.structure.notes]
    return list(dict.fromkeys(notes))


class _Grid:
    """Every combination of the factors' levels."""

    def __init__(self, design: Sequence[Factor], referred: set[str]) -> None:
        self.values = {key: values for factor in design for key, values in factor.items()}
        """For each swept key, its value at each level of its factor."""
        shape = [size(factor) for factor in design] or [1]
        self.count = int(np.prod(shape))
        levels = np.unravel_index(np.arange(self.count), shape)
        self.level = {key: levels[position] for position, factor in enumerate(design) for key in factor}
        """For each swept key, its level in each cell."""
        self.numbers = {
            key: np.array(values) for key, values in self.values.items() if all(map(is_number, values))
        }
        # What an interpolation reads must be resolved value by value.
        read = {key for key in self.values for other in referred if other.lstrip(".") in key or key in other}
        self.columns = [key for key in self.numbers if _COLUMN.fullmatch(key) and key not in read]
        self.structural = [key for key in self.values if key not in (*self.columns, *NAME_COLUMNS)]
        """The keys that split the cells into batches."""

    def labels(self, key: str) -> Array:
        """Returns the key's value in each cell: as numbers if they all are, and else as text."""
        values = self.values[key]
        if key in self.numbers:
            levels = self.numbers[key]
        elif all(is_number(value) or value is UNSET for value in values):
            levels = np.array([np.nan if value is UNSET else value for value in values], dtype=float)
        else:
            levels = np.array([None if value is UNSET else as_text(value) for value in values], dtype=object)
        return levels[self.level[key]]

    def batches(self) -> Iterator[tuple[Array, dict[str, Any]]]:
        """Yields the cells of each batch, with the values of the structural keys that they share."""
        batch_of = np.zeros(self.count, dtype=np.int64)
        for key in self.structural:
            _, levels = np.unique([as_text(value) for value in self.values[key]], return_inverse=True)
            _, batch_of = np.unique(batch_of * len(levels) + levels[self.level[key]], return_inverse=True)
        if batch_of.max() >= MOST_BATCHES:
            keys = ", ".join(self.structural)
            raise InputError(
                f"{keys} make {batch_of.max() + 1:,} combinations, and the limit is {MOST_BATCHES:,}."
            )
        order = np.argsort(batch_of, kind="stable")
        for cells in sorted(
            np.split(order, np.flatnonzero(np.diff(batch_of[order])) + 1), key=lambda members: members[0]
        ):
            shared = {key: self.values[key][int(self.level[key][cells[0]])] for key in self.structural}
            yield cells, {key: value for key, value in shared.items() if value is not UNSET}


def make_plan(request: Request, records_confidence: bool = False, strict: bool = True) -> Plan:
    """Returns the request's cells, and refuses the request if any of them is invalid.

    `records_confidence` says that the AI's confidence is an output, whatever the policy. Without
    `strict`, a setting may have no effect, which suits conditions that a command adds of its own accord.
    """
    try:
        return _expand(request, records_confidence, strict)
    except InputError as error:
        blame_bad_cell(request, str(error))
        raise


def _expand(request: Request, records_confidence: bool, strict: bool) -> Plan:
    """Builds each batch of the design, and then refuses the settings that no batch used."""
    fixed = {key: value for key, value in request.typed.items() if not isinstance(value, Each | Interval)}
    design = factors(request)
    grid = _Grid(design, _referred(request, fixed, design))
    labels = {key: grid.labels(key) for key in grid.values}
    ids = np.zeros(grid.count, dtype=np.uint64)
    batches, usages, typed = [], [], []
    for cells, shared in grid.batches():
        tree = interpolated(request, request.tree(fixed | shared))
        columns = {key: labels[key][cells] for key in grid.columns}
        batch, usage = _batch(request, tree, cells, columns, records_confidence)
        ids[cells] = _cell_ids(batch, shared)
        for key in labels:
            if usage.status(_with_block_name(key, tree)) in ("absent", "unknown"):
                # The key does not apply here. Among floats, None is stored as NaN.
                labels[key] = labels[key] if labels[key].dtype == object else labels[key].astype(float)
                labels[key][cells] = None
        batches.append(batch)
        usages.append(usage)
        typed.append(_by_name((*fixed, *shared, *columns), tree))
    _refuse_unlike_tasks(batches)
    refuse_unknown_keys(usages)
    if request.command not in _RECORD_AS_A_LAB:
        refuse_as_condition(labels, batches)
    if strict:
        refuse_ineffective(usages, typed)
    # Rows that the user named differently stay separate cells, even with the same settings.
    for key in labels.keys() & NAME_COLUMNS:
        ids += np.concatenate([subkey(0, f"{key}={name}") for name in labels[key]])
    return _without_repeats(Plan(batches, labels, ids))


def _cell_ids(batch: Batch, shared: Mapping[str, Any]) -> Array:
    """Returns a hash for each cell of its setup, its groups, its swept options and the files that it runs."""
    swept_options = {key: value for key, value in shared.items() if key in batch.options}
    files = {plugin.name: "file" for plugin in plugins_of(batch.setup)}
    # This setting changes only the draws, so the setup does not show it.
    of_draws = {key: value for key, value in batch.tree["population"].items() if key == "discernment_sd"}
    identity = repr(sorted({**batch.choices, **swept_options, **files, **of_draws}.items()))
    return subkey(batch.setup.fingerprints, identity)


def _refuse_unlike_tasks(batches: Sequence[Batch]) -> None:
    """Tasks can share a table if they have the standard metrics, or else all the same ones."""
    tasks = {batch.setup.scenario.task for batch in batches}
    if len({None if task.standard_agents else tuple(task.metrics) for task in tasks}) > 1:
        raise InputError("scenario.task: these tasks have different metrics. Run each apart.")


def _referred(request: Request, fixed: Mapping[str, Any], design: Sequence[Factor]) -> set[str]:
    """Returns the keys that `${...}` refers to in any cell."""
    swept = {key: values for factor in design for key, values in factor.items()}
    groups = swept.keys() & request.groups.names
    choices = [{key: name} for key in groups for name in set(swept[key]) - {UNSET}]
    trees = [request.tree(dict(fixed) | chosen) for chosen in choices or [{}]]
    return references(
        [*trees, *(value for values in swept.values() for value in values if not is_number(value))]
    )


def _batch(
    request: Request, tree: Tree, cells: Array, columns: dict[str, Array], records_confidence: bool
) -> tuple[Batch, SettingUsage]:
    """Builds one batch from its tree and its columns, and returns it with the usage of its settings."""
    options = checked_options(request.declared, tree)
    seeds = columns.pop("seed", None)
    if seeds is not None:
        for seed in set(seeds.tolist()):
            request.declared["seed"].checked("seed", seed)
    sizes = {
        "people": options.pop("people"),
        "seed": PerCell(np.full(len(cells), options["seed"] if seeds is None else seeds).astype(np.uint64)),
        "replicate": PerCell(np.full(len(cells), columns.pop("replicate", 0)).astype(np.uint64)),
    }
    columns = {key: values.astype(float) for key, values in columns.items()}
    for key in columns:
        assign(tree, key, 0.0)
    setup, usage = build_setup(request, _with_columns(tree, columns), sizes, records_confidence)
    not_per_batch = {"seed", *(key for key, option in request.declared.items() if option.operational)}
    kept = {key: value for key, value in options.items() if key not in not_per_batch}
    # A batch travels to workers, which an executor cannot.
    settings = {key: value for key, value in tree.items() if key not in not_per_batch}
    return Batch(setup, cells, kept, tree["choices"], tree=settings, columns=columns), usage


def _copied(node: Any) -> Any:
    """Copies the dicts and lists of a tree, and shares its leaves, which may be whole tables."""
    if isinstance(node, dict):
        return {key: _copied(child) for key, child in node.items()}
    return [_copied(child) for child in node] if isinstance(node, list) else node


def _with_columns(tree: Tree, columns: Mapping[str, Array]) -> Tree:
    """Returns the settings with each column's values in place, and leaves `tree` as it was."""
    tree = _copied(tree) if columns else tree
    for key, values in columns.items():
        assign(tree, key, PerCell(values))
    return tree


def with_population_draw(request: Request, batch: Batch, draw: int) -> Setup:
    """Returns the batch's setup as it would be with `population.draw` set to `draw`."""
    tree, setup = _with_columns(batch.tree, batch.columns), batch.setup
    sizes = {"people": setup.people, "seed": setup.seed, "replicate": setup.replicate}
    tree = tree | {"population": tree["population"] | {"draw": draw}}
    return build_setup(request, tree, sizes, False, recorded=setup.scenario.recorded)[0]


def _with_block_name(key: str, tree: Tree) -> str:
    """Returns the key with a block's name in place of its position."""
    match key.split(".", 3):
        case ["scenario", "blocks", position, rest] if position.isdecimal():
            blocks = tree["scenario"]["blocks"]
            if position not in [str(block.get("name", at)) for at, block in enumerate(blocks)]:
                return f"scenario.blocks.{blocks[int(position)].get('name', position)}.{rest}"
    return key


def _by_name(keys: Sequence[str], tree: Tree) -> dict[str, str]:
    """Maps each key, with its block by name, to the key as typed. Two spellings of one are refused."""
    named: dict[str, str] = {}
    for key in keys:
        if (other := named.setdefault(_with_block_name(key, tree), key)) != key:
            raise InputError(f"{other} and {key} are the same setting. Remove one.")
    return named


def _without_repeats(plan: Plan) -> Plan:
    """Drops repeated cells, which arise where a swept key does not apply to some of the choices."""
    kept = np.zeros(len(plan), dtype=bool)
    kept[np.unique(plan.ids, return_index=True)[1]] = True
    if kept.all():
        return plan
    renumbered = np.cumsum(kept) - 1
    batches = [batch.take(kept[batch.cells]) for batch in plan.batches if kept[batch.cells].any()]
    return Plan(
        [replace(batch, cells=renumbered[batch.cells]) for batch in batches],
        {key: values[kept] for key, values in plan.labels.items()},
        plan.ids[kept],
    )
