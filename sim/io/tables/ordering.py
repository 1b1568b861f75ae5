"""The order in which each person met their trials, and where their beliefs start afresh."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from .labels import Ints, Labels
from .layout import Layout
from .names import some
from .sheets import Sheet

Mask = NDArray[np.bool_]
_CHANCE_TRIALS = 8  # So few restarted numbers may all fall in another block's gaps by chance.


def _starts(*columns: Ints) -> Mask:
    """Where any of the columns differs from the row before."""
    starts = np.zeros(len(columns[0]), bool)
    starts[0] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def _sort(major: Ints, minor: Ints) -> Ints:
    """Stable, by two non-negative keys below 2³¹. One packed key sorts faster than `lexsort`."""
    return np.argsort(major << 31 | minor, kind="stable")


class Ordering:
    """Sorts a sheet's rows. `carry_on` is 0, 1 or NaN for each row."""

    def __init__(
        self, sheet: Sheet, person: Labels, block: Labels, carry_on: NDArray[np.float64], notes: list[str]
    ) -> None:
        self.sheet, self.person, self.block, self.carry_on, self.notes = sheet, person, block, carry_on, notes

    def by_file(self) -> tuple[Ints, Ints]:
        """The order of the rows, and each row's trial number, counted from 1 per person."""
        order = np.argsort(self.person.codes, kind="stable")
        first = _starts(self.person.codes[order])
        if (files := self.sheet.file_of_row) is not None:
            continues = ~self._fresh(order, first) & _starts(files[order])
            if continues.any():
                raise self._error(
                    order[continues.argmax()],
                    None,
                    "continues from another file, and numbering=file cannot tell which came first. "
                    f"{self._if_two_people(*order[continues.argmax() - 1 :][:2])} If one person starts "
                    "afresh in each file, put {block} in the pattern. If they carry on, join the files.",
                )
        position = np.arange(len(order))
        trial = np.empty_like(order)
        trial[order] = position - np.maximum.accumulate(position * first) + 1
        self.notes.append("Each person's trials were numbered in file order.")
        return order, trial

    def by_trial(self, trial: Ints, layout: Layout) -> Ints:
        """The order of the rows, whether trial numbers run across blocks or restart in each."""
        person, block = self.person.codes, self.block.codes
        order = _sort(person, trial)
        repeats = ~_starts(person[order], trial[order])
        if not repeats.any() and not layout.block_order:
            return order
        # A stint is one person's time in one block.
        stint = np.unique(person * len(self.block.names) + block, return_inverse=True)[1]
        by_stint = _sort(stint, trial)
        self._refuse_repeats(by_stint, ~_starts(stint[by_stint], trial[by_stint]), trial)
        rows = by_stint[_starts(stint[by_stint])]  # Each stint's first.
        # Numbers that weave between blocks without repeating say that they run across blocks.
        restarting = np.bincount(person[order], repeats) > 0
        weaving = np.bincount(person[order], _starts(stint[order])) > np.bincount(person[rows])
        weaving &= ~restarting
        sizes, longest = np.bincount(stint), np.zeros(len(weaving), np.int64)
        np.maximum.at(longest, person[rows], sizes)
        beyond_chance = weaving & (np.bincount(person) - longest > _CHANCE_TRIALS)
        if weaving.sum() >= restarting.sum() or beyond_chance.any():
            self._refuse_repeats(order, repeats, trial)
        rank = self._rank_stints(stint, by_stint, rows, layout.block_order)
        ranked = by_stint[_sort(person[by_stint], rank[stint[by_stint]])]
        if not repeats.any() and (differs := ranked != order).any():
            raise self._error(order[differs.argmax()], "trial", "has numbers that contradict block_order.")
        return ranked

    def _rank_stints(self, stint: Ints, by_stint: Ints, rows: Ints, block_order: tuple[str, ...]) -> Ints:
        owner, block = self.person.codes[rows], self.block.codes[rows]
        if block_order:
            position = {name: at for at, name in enumerate(block_order)}
            rank = np.array([position.get(name, -1) for name in self.block.names])
            if "block" not in self.sheet:
                raise self.sheet.error(None, "block", "missing, though block_order is set.")
            self.sheet.refuse(rank[self.block.codes] < 0, "block", "is not in block_order.")
            self.notes.append(f"Blocks follow block_order: {some(block_order)}.")
            return rank[block]
        carries = np.bincount(stint, self.carry_on == 1) > 0
        stints, carried = np.bincount(owner), np.bincount(owner, carries)
        open_question = (carried > 0) & (stints > 1) & ~((stints == 2) & (carried == 1))
        if not carries.any():
            self.notes.append("Trial numbers restart in each block. All start afresh, so they go by name.")
        rank = np.where(carried[owner] > 0, carries, block)
        if not open_question.any():
            return rank
        # Only rows that lie just as they were recorded can vouch for the order of the blocks.
        person = self.person.codes
        in_file = np.argsort(person, kind="stable")
        untidy = np.bincount(person[in_file], _starts(stint[in_file])) > stints
        backward = ~_starts(stint[by_stint]) & (np.diff(by_stint, prepend=0) < 0)
        untidy |= np.bincount(person[by_stint], backward) > 0
        untidy |= carries[stint[in_file[_starts(person[in_file])]]]
        if (files := self.sheet.file_of_row) is not None:
            untidy |= np.bincount(person[in_file], _starts(person[in_file], files[in_file])) > 1
        if (unknown := (open_question & untidy)[owner] & carries).any():
            raise self._error(
                rows[unknown.argmax()],
                "carry_on",
                "carries on, but from which block? Trial numbers restart, and the rows are not in order. "
                "Set block_order='[first,second,…]', or number the trials across blocks.",
            )
        self.notes.append(
            "Trial numbers restart in each block, so blocks that carry on follow the file's order."
        )
        return np.where(open_question[owner], rows, rank)

    def _refuse_repeats(self, order: Ints, repeats: Mask, trial: Ints) -> None:
        if repeats.any():
            at = int(repeats.argmax())
            raise self._error(
                order[at],
                "trial",
                f"has trial {trial[order[at]]} twice; the other is at {self.sheet.place(order[at - 1])}. "
                f"{self._if_two_people(order[at - 1], order[at])} If one person's numbers restart, name the "
                "column that tells the runs apart with columns.block, or set numbering=file.",
            )

    def _if_two_people(self, one: int, other: int) -> str:
        """Ids often restart in each condition, and calling that a block would merge strangers."""
        cells = {name: self.sheet.strings(name) for name in ("condition", "group") if name in self.sheet}
        apart = next((name for name, texts in cells.items() if texts[one] != texts[other]), "COLUMN")
        headers = ",".join(self.sheet.headers.get(name, name) for name in (apart, "person"))
        return f"If these are two people with one id, set columns.person='[{headers}]'."

    def _error(self, row: Any, name: str | None, message: str) -> InputError:
        block = f" in block {self.block.at(row)!r}" if "block" in self.sheet else ""
        return self.sheet.error(row, name, f"person {self.person.at(row)!r}{block} {message}")

    def _fresh(self, order: Ints, first: Mask) -> Mask:
        starts = first | _starts(self.block.codes[order])
        run, carry_on = np.cumsum(starts) - 1, self.carry_on[order]
        carries = (np.bincount(run, carry_on == 1) > 0)[run]
        if (mixed := carries & (carry_on == 0)).any():
            raise self._error(order[mixed.argmax()], "carry_on", "has both 0 and 1. Give a block one value.")
        return first | (starts & ~carries)

    def fresh(self, order: Ints) -> Mask:
        """For the sorted rows, where beliefs reset."""
        person, block = self.person.codes[order], self.block.codes[order]
        first = _starts(person)
        if orphans := (first & (self.carry_on[order] == 1)).sum():
            self.notes.append(
                f"A first block has nothing to carry on from, and starts afresh (people: {orphans:,})."
            )
        fresh = self._fresh(order, first)
        stints = (person * len(self.block.names) + block)[fresh]
        if returns := len(stints) - len(np.unique(stints)):
            self.notes.append(
                f"People return to a block that they had left, and start afresh (times: {returns:,})."
            )
        return fresh
