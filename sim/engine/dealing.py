# pyright: reportCallIssue=false
"""Deals items to people without replacement, and gives each set of items its random stream."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.items import EACH_REPEAT, ITEM, Items
from ...scenarios.schedule import numbers
from .compiling.cache import compile_kernel
from .compiling.intrinsics import borrowed
from .draws import DRAW_SIGNATURE, draw_normals, draw_uniforms
from .layout import LANES, padded, task_columns
from .program import BlockProgram, stream_table
from .rows import Rows, per_cell
from .streams import draw_bits, subkey

_HALF_WORD = np.uint64(32)
MEETINGS_FOR_TABLE = 8
"""An item's draws are tabulated where it is met at least so often, on average."""


def _shuffle(keys: Any, deck: Any, tops: Any, hands: Any) -> None:
    """Fisher and Yates's shuffle, taken only as far as each hand needs. `deck` is in order between hands.

    `tops` has the first undealt place on each turn. Unsigned positions spare numba's test for negative ones.
    """
    size, hands = np.uint32(len(deck)), borrowed(hands)
    for row in range(len(keys)):
        key, hand = keys[row], hands[row]
        for turn in range(len(hand)):  # The places to pick come first, in a loop that vectorises.
            word = draw_bits(key, np.uint64(turn + 1)) >> _HALF_WORD
            hand[turn] = tops[turn] + (word * np.uint32(size - tops[turn]) >> _HALF_WORD)
        for turn in range(len(hand)):
            top, picked = tops[turn], np.uint32(hand[turn])
            card = deck[picked]
            deck[picked] = deck[top]
            deck[top] = hand[turn] = card
        for turn in range(min(len(hand), len(deck))):
            deck[turn] = turn
        if len(hand) < len(deck):
            for card in hand:
                deck[np.uint32(card)] = card


def deal(keys: Array, size: int, turns: int) -> Array:
    """Deals a hand of so many `turns` for each stream in `keys`, along a new last axis.

    The deck holds the numbers under `size`, and is shuffled anew whenever it runs out.
    """
    hands = np.empty((keys.size, turns), dtype=np.int32)
    kernel = compile_kernel(_shuffle, "u8[::1], i4[::1], u4[::1], i4[:,::1]")
    tops = np.arange(turns, dtype=np.uint32) % np.uint32(size)
    kernel(keys.ravel(), np.arange(size, dtype=np.int32), tops, hands)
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
    item_streams: Array
    item_column: int
    """The column that holds the item's number."""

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


class ItemTable(NamedTuple):
    """The items' draws, made once for all who share a set. It is empty where that would save no work."""

    columns: Array
    draws: Array
    """(column, set and item)."""
    starts: Array
    """For each row, where its set begins in `draws`. It is padded to whole vectors."""

    @classmethod
    def of(cls, rows: Rows, program: Sequence[BlockProgram]) -> "ItemTable":
        scenario, count = rows.setup.scenario, rows.shape[0] * rows.shape[1]
        empty = cls(np.empty(0, np.int64), np.empty((0, 0), np.float32), np.empty(0, np.uint32))
        if not scenario.shares_items:
            return empty
        sets, set_of_cell = np.unique(set_keys(rows), return_inverse=True)
        stock = max(block.items.first + block.items.stock for block in scenario.blocks if block.items)
        if len(sets) * stock > count * scenario.trials // MEETINGS_FOR_TABLE:
            return empty
        keys = np.resize(subkey(sets[:, None], np.arange(stock)), padded(len(sets) * stock))
        streams = sorted({stream for block in program for stream in block.item_streams})
        draws, spare = np.empty((len(streams), len(keys)), np.float32), np.empty(len(keys), np.float32)
        for (number, is_normal, *_), of_column in zip(streams, draws, strict=True):
            kernel = compile_kernel(draw_normals if is_normal else draw_uniforms, DRAW_SIGNATURE)
            kernel(keys, number, of_column, spare, len(keys))
        starts = rows.flat(per_cell(set_of_cell * stock).astype(np.uint32))
        columns = np.array([column for _, _, column, _ in streams], np.int64)
        return cls(columns, draws, np.resize(starts, padded(count)))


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
    return hands + np.int32(items.first) if items.first else hands


def item_order(rows: Rows) -> Array:
    """(row, trial): the item that each person meets on each trial, with the blocks in the listed order."""
    if not rows.setup.scenario.has_items:
        return np.empty((0, 0), dtype=np.int32)
    blocks = rows.setup.scenario.blocks
    decks = {block.items.first: block.items for block in blocks if block.items}
    deck_of_trial = np.repeat([b.items.first for b in blocks if b.items], [b.trials for b in blocks])
    if len(decks) == 1:
        order = _hands(rows, *decks.values(), len(deck_of_trial))
        order = order if len(order) == rows.setup.cells else order.repeat(rows.setup.cells, axis=0)
    else:
        order = np.empty((*rows.shape, len(deck_of_trial)), dtype=np.int32)
        for first, items in decks.items():
            trials = np.flatnonzero(deck_of_trial == first)
            order[..., trials] = _hands(rows, items, len(trials))
    return np.ascontiguousarray(order.reshape(-1, len(deck_of_trial)))
