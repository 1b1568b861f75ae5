# pyright: reportCallIssue=false
"""Deals items to people without replacement, and gives each set of items its random stream."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.items import EACH_REPEAT, ITEM, Items
from ...scenarios.schedule import numbers
from .compiling.cache import compile_kernel
from .layout import LANES, padded, task_columns
from .program import BlockProgram, stream_table
from .rows import Rows, per_cell
from .streams import draw_bits, subkey

_HALF_WORD = np.uint64(32)


def _shuffle(keys: Any, deck: Any, hands: Any) -> None:
    """Fisher and Yates's shuffle, taken only as far as each hand needs. `deck` is in order between hands."""
    size = len(deck)
    for row in range(len(keys)):
        hand, top = hands[row], 0
        for turn in range(len(hand)):
            word = draw_bits(keys[row], np.uint64(turn + 1)) >> _HALF_WORD
            picked = top + np.int64(word * np.uint64(size - top) >> _HALF_WORD)
            hand[turn] = deck[picked]
            deck[picked] = deck[top]
            deck[top] = hand[turn]
            top = top + 1 if top + 1 < size else 0
        for turn in range(min(len(hand), size)):
            deck[turn] = turn
            deck[hand[turn]] = hand[turn]


def deal(keys: Array, size: int, turns: int) -> Array:
    """Deals a hand of so many `turns` for each stream in `keys`, along a new last axis.

    The deck holds the numbers under `size`, and is shuffled anew whenever it runs out.
    """
    hands = np.empty((keys.size, turns), dtype=np.int32)
    kernel = compile_kernel(_shuffle, "u8[::1], i4[::1], i4[:,::1]")
    kernel(keys.ravel(), np.arange(size, dtype=np.int32), hands)
    return hands.reshape(*keys.shape, turns)


def set_keys(rows: Rows) -> Array:
    """The stream behind each person's set of items. No condition but `item_set` changes it."""
    setup, scenario = rows.setup, rows.setup.scenario
    keys = per_cell(subkey(setup.seed.values, "items", setup.replicate.values))
    if not isinstance(scenario.item_set, str):
        return subkey(keys, per_cell(numbers(scenario.item_set)))
    sharing = len(scenario.recorded.lengths) if scenario.recorded and scenario.item_set == EACH_REPEAT else 1
    return subkey(keys, scenario.item_set, rows.numbers // sharing)


class ItemDraws(NamedTuple):
    """What a loop needs to make the items' draws."""

    set_keys: Array
    """One for each row, padded to whole vectors. It is empty where there are no items."""
    item_keys: Array
    """Scratch space."""
    streams: Array
    column: int

    @classmethod
    def of(cls, rows: Rows, program: Sequence[BlockProgram]) -> "ItemDraws":
        scenario = rows.setup.scenario
        keys = rows.flat(set_keys(rows)) if scenario.has_items else np.empty(0, np.uint64)
        return cls(
            np.resize(keys, padded(len(keys))),
            np.empty(LANES, np.uint64),
            stream_table([block.item_streams for block in program]),
            task_columns(scenario.task).get(ITEM, 0),
        )


def _hands(rows: Rows, items: Items, turns: int) -> Array:
    """(cell, person, turn): the numbers of the items that come from one deck."""
    count = items.count
    if count < items.stock and not rows.setup.scenario.shares_items:
        count = min(count, turns)  # Nobody else meets the rest of this person's sample.
    hands = deal(subkey(rows.noise_keys, "deal", items.first), count, turns)
    if count < items.stock:
        keys = subkey(set_keys(rows), "sample")
        distinct, sample = np.unique(keys, return_inverse=True)
        hands = deal(distinct, items.stock, count)[sample.reshape(*keys.shape, 1), hands]
    return hands + np.int32(items.first)


def item_order(rows: Rows) -> Array:
    """(row, trial): the item that each person meets on each trial, with the blocks in the listed order."""
    if not rows.setup.scenario.has_items:
        return np.empty((0, 0), dtype=np.int32)
    blocks = rows.setup.scenario.blocks
    decks = {block.items.first: block.items for block in blocks if block.items}
    deck_of_trial = np.repeat([b.items.first for b in blocks if b.items], [b.trials for b in blocks])
    order = np.empty((*rows.shape, len(deck_of_trial)), dtype=np.int32)
    for first, items in decks.items():
        trials = np.flatnonzero(deck_of_trial == first)
        order[..., trials if len(decks) > 1 else slice(None)] = _hands(rows, items, len(trials))
    return order.reshape(-1, len(deck_of_trial))
