"""Gives a scenario its items: so many simulated ones, those of an AI's file, or those of a recorded table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...agents.ais.replay import MOST_ITEMS
from ...agents.model import Model, PerCell
from ...agents.parameters import Parameter
from ...scenarios.items import EACH_PERSON, ITEM, USUAL_SDS, Items, ItemSet, sds_after_fit
from ...scenarios.schedule import Block, Scenario
from ...scenarios.task import Task
from ..errors import InputError
from .fitted_populations import Fitted
from .groups import Tree
from .options import whole_number
from .request import Request
from .task_checks import check_task
from .usage import SettingUsage
from .values import number

ItemSds = Mapping[str, float | PerCell]
"""`item_ease_sd` and `item_pull_sd`."""

_SD = Parameter("probits", None, 0, 10)
_SET = Parameter("", None, 0, 10**9, integer=True)
_SETTINGS = ("item_set", *USUAL_SDS)
_ONE_SET = (
    "Everyone meets one set of items. Another scenario.item_set would give other results, which a standard "
    "error across people does not allow for."
)
_RUN_ONE_STUDY = ("generate", "recover")
"""The commands whose people share one set of a file's or a table's items. The others average over sets."""
_GENERALISE = ("optimize", "train", "sensitivity")
"""These average over sets of simulated items too, since what they found on one would not hold on another."""


def with_items(
    scenario: Scenario, request: Request, tree: Tree, human: Model, usage: SettingUsage
) -> Scenario:
    """Returns the scenario with the items that its settings, its AI or its table call for, if any."""
    node, task = tree["scenario"], scenario.task
    count = node.get("items")
    if count is not None:
        count = whole_number("scenario.items", count, 1, MOST_ITEMS)
        _refuse_unsuited(scenario, request)
    if scenario.recorded:
        is_given = ITEM in scenario.recorded.labels.column_names
    else:
        is_given = not request.real_ai and any(_file_size(block) for block in scenario.blocks)
    if not (count or (is_given and task.takes_items)):
        reason = "there are no items, as scenario.items, ai=replay or a recorded table's `item` would give"
        usage.absent |= {f"scenario.{key}": reason for key in _SETTINGS}
        return scenario
    sds = dict(_usual_sds(tree["population"], human))
    if node["difficulty"] == "items":  # The difficulty then follows from the ease.
        sds["item_ease_sd"] = 0.0
    sds |= {key: number(f"scenario.{key}", node[key], _SD) for key in sds if node.get(key) is not None}
    is_one_set = request.command not in _GENERALISE if count else request.command in _RUN_ONE_STUDY
    item_set: ItemSet = 0.0 if is_one_set else EACH_PERSON
    if node.get("item_set") is not None:
        item_set = number("scenario.item_set", node["item_set"], _SET)
    if all(_says_ease(block) for block in scenario.blocks):
        usage.inert["scenario.item_ease_sd"] = "ai.data says how often people get each item right"
    if scenario.recorded:
        return with_recorded_items(scenario, sds, item_set)
    return _with_dealt_items(scenario, count, sds, item_set)


def _refuse_unsuited(scenario: Scenario, request: Request) -> None:
    """Refuses `scenario.items` where nothing could be dealt."""
    task = scenario.task
    if scenario.recorded:
        raise InputError("scenario.items would have no effect: the table in scenario.data settles it.")
    if request.real_ai:
        raise InputError("scenario.items would have no effect: these trials come from you.")
    if not task.takes_items:
        raise InputError(
            f"scenario.items needs a built-in task or one that extends it, and this is {task.name}."
        )
    if reason := task.lacks.get("items"):
        raise InputError(f"scenario.items cannot be used here: {reason}.")


def _usual_sds(population: Mapping[str, Any], human: Model) -> ItemSds:
    """Those that were fitted with the population, or else those of real studies."""
    fitted = Fitted.of(population, human)
    if not fitted:
        return USUAL_SDS
    draws = fitted.record.get("items", {})
    return sds_after_fit({key: float(fitted.selected_draws(sds).mean()) for key, sds in draws.items()})


def _file_size(block: Block) -> int:
    """How many items the block's AI brings."""
    return 0 if block.solo or block.ai.item_outcomes is None else len(block.ai.item_outcomes)


def _says_ease(block: Block) -> bool:
    return not block.solo and block.ai.item_scale == "human_accuracy"


def _under(task: Task, occasion: str) -> Task:
    """The task with its layers for items. A user's file must leave their fields and stages alone."""
    layered = task.under(occasion)
    added = [layer.module for layer in layered.sources if layer not in task.sources]
    names = {name for module in added for name in vars(module.Trial)} & {*layered.fields, *layered.item_draws}
    stages = {stage.name for module in added for stage in module.STAGES}
    for file in (*task.extensions, *task.measures):
        taken = names & vars(getattr(file.module, "Trial", object)).keys()
        taken |= stages & {stage.name for stage in getattr(file.module, "STAGES", ())}
        if taken:
            raise InputError(
                f"{file.name} declares {min(taken)}, and so does a scenario with items. Rename it."
            )
    check_task(layered)
    return layered


def with_recorded_items(scenario: Scenario, sds: ItemSds, item_set: ItemSet) -> Scenario:
    """Returns a recorded scenario in which the table's items, if it names any, have an ease and a pull."""
    recorded = scenario.recorded
    if not (recorded and ITEM in recorded.labels.column_names and scenario.task.takes_items):
        return scenario
    count = int(recorded.item_codes.max()) + 1
    items = Items(0, count, count, sds["item_ease_sd"], sds["item_pull_sd"])
    return replace(
        scenario,
        task=_under(scenario.task, "recorded_items"),
        blocks=tuple(replace(block, items=items) for block in scenario.blocks),
        recorded=recorded.supplying(ITEM, recorded.item_codes),
        item_set=item_set,
    )


def _with_dealt_items(scenario: Scenario, count: int | None, sds: ItemSds, item_set: ItemSet) -> Scenario:
    """Blocks deal from one deck, unless their AIs bring other items. A solo block takes none from a file."""
    decks: list[list[Block]] = []
    for block in sorted(scenario.blocks, key=lambda block: not _file_size(block)):
        if deck := next((deck for deck in decks if _have_same_items(deck[0], block)), None):
            deck.append(block)
        else:
            decks.append([block])
    items_of, stocks = {}, []
    for deck in decks:
        stock = _file_size(deck[0]) or count or sum(block.trials for block in deck)
        if count and count > stock:
            raise InputError(f"scenario.items={count}, but ai.data has only {stock:,}. Leave it out.")
        for block in deck:
            ease_sd = 0.0 if _says_ease(block) else sds["item_ease_sd"]
            items_of[block] = Items(sum(stocks), stock, count or stock, ease_sd, sds["item_pull_sd"])
        stocks.append(stock)
    return replace(
        scenario,
        task=_under(scenario.task, "items"),
        blocks=tuple(replace(block, items=items_of[block]) for block in scenario.blocks),
        item_set=item_set,
        item_names=_names([deck[0] for deck in decks], stocks),
    )


def _file_names(block: Block) -> Any:
    return block.ai.item_names if _file_size(block) else None


def _have_same_items(one: Block, other: Block) -> bool:
    return _file_size(one) == _file_size(other) and _file_names(one) == _file_names(other)


def _names(blocks: list[Block], stocks: list[int]) -> Any:
    """Every item's name, from a block of each deck. Where no file names its items, they go by number."""
    named = [_file_names(block) for block in blocks]
    if all(names is None for names in named):
        return ()
    import pyarrow as pa

    return pa.concat_arrays(
        [
            pa.array([f"{block.name} {k + 1}" for k in range(stock)]) if names is None else names
            for block, stock, names in zip(blocks, stocks, named, strict=True)
        ]
    )


def item_notes(scenario: Scenario) -> list[str]:
    """Says where results rest on one set of items, and where people meet an item more than once."""
    notes = [_ONE_SET] if scenario.shares_items else []
    if scenario.recorded:
        return notes
    for first, items in {block.items.first: block.items for block in scenario.blocks if block.items}.items():
        trials = sum(block.trials for block in scenario.blocks if block.items and block.items.first == first)
        if trials > items.count:
            notes.append(
                f"There are {trials:,} trials and {items.count:,} items, so people meet items again, and do "
                "not recognise them. Set scenario.trials for fewer."
            )
    return notes
