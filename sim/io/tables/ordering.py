"""The order in which each person met their trials, and where their beliefs start afresh.

A session is one person's trials in one block.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...notes import Routine
from .cells import Floats, Ints, Mask
from .labels import Labels
from .layout import COLUMNS
from .names import some
from .sheets import Sheet

_CHANCE_TRIALS = 8  # So few restarted numbers may all fall in another block's gaps by chance.
_MOST_KINDS = 30  # A column with more values does not name kinds of row.


def _starts(*columns: np.ndarray) -> Mask:
    """Where any of the columns differs from the row before."""
    return np.append(True, np.any([column[1:] != column[:-1] for column in columns], axis=0))


def _sort(major: Ints, minor: Ints) -> Ints:
    """Stable, by two non-negative keys below 2³¹. One packed key sorts faster than `lexsort`."""
    return np.argsort(major << 31 | minor, kind="stable")


def _any_in(groups: Ints, marked: Mask) -> Mask:
    """For each group, whether any of its rows is marked."""
    return np.bincount(groups, marked) > 0


@dataclass
class Ordering:
    """Sorts a sheet's rows by person, and then into the order in which the trials were met."""

    sheet: Sheet
    person: Labels
    block: Labels
    carry_on: Floats  # 0, 1 or NaN for each row.
    is_design: bool = False

    @cached_property
    def _session(self) -> Ints:
        return np.unique(self.person.codes * len(self.block.names) + self.block.codes, return_inverse=True)[1]

    def by_file(self) -> tuple[Ints, Ints]:
        """The order of the rows, and each row's trial number, counted from 1 per person."""
        order = np.argsort(self.person.codes, kind="stable")
        if (continues := ~self._resets(order) & _starts(self.sheet.files[order])).any():
            at = int(continues.argmax())
            message = (
                "continues from another file, and numbering=file cannot tell which came first. "
                f"{self._if_two_people(order[at - 1], order[at])} If one person starts "
                "afresh in each file, put {block} in the pattern. If they carry on, join the files."
            )
            raise self._error(order[at], None, message)
        person, trial = self.person.codes[order], np.empty_like(order)
        trial[order] = np.arange(len(order)) - np.searchsorted(person, person) + 1
        self.sheet.notes.append(Routine("Each person's trials were numbered in file order."))
        return order, trial

    def by_trial(self, trial: Ints, block_order: tuple[str, ...]) -> Ints:
        """The order of the rows, whether trial numbers run across blocks or restart in each."""
        person = self.person.codes
        order = _sort(person, trial)
        repeats = ~_starts(person[order], trial[order])
        if not repeats.any() and not block_order:
            return order
        session = self._session
        by_session = _sort(session, trial)
        self._refuse_repeats(by_session, ~_starts(session[by_session], trial[by_session]), trial)
        first_rows = by_session[_starts(session[by_session])]

        # Numbers that interleave a person's blocks without repeating say that they run across blocks.
        restarting = _any_in(person[order], repeats)
        interleaved = self._revisits_a_block(order) & ~restarting
        longest_session = np.zeros(len(restarting), np.int64)
        np.maximum.at(longest_session, person[first_rows], np.bincount(session))
        beyond_chance = interleaved & (np.bincount(person) - longest_session > _CHANCE_TRIALS)
        if interleaved.sum() >= restarting.sum() or beyond_chance.any():
            self._refuse_repeats(order, repeats, trial)

        rank = self._given_rank(block_order) if block_order else self._inferred_rank(by_session, first_rows)
        ranked = by_session[_sort(person[by_session], rank[by_session])]
        if not repeats.any() and (differs := ranked != order).any():
            raise self._error(order[differs][0], "trial", "has numbers that contradict block_order.")
        return ranked

    def _revisits_a_block(self, order: Ints) -> Mask:
        """For each person, whether their rows in this order leave a block and come back to it."""
        person, session = self.person.codes[order], self._session[order]
        visits = np.bincount(session, _starts(session))
        return _any_in(person, visits[session] > 1)

    def _given_rank(self, block_order: tuple[str, ...]) -> Ints:
        """For each row, its block's place in `block_order`."""
        if "block" not in self.sheet:
            raise self.sheet.error(None, "block", "missing, though block_order is set.")
        position = {name: at for at, name in enumerate(block_order)}
        rank = np.array([position.get(name, -1) for name in self.block.names])[self.block.codes]
        self.sheet.refuse(rank < 0, "block", "is not in block_order.")
        self.sheet.notes.append(Routine(f"Blocks follow block_order: {some(block_order)}."))
        return rank

    def _inferred_rank(self, by_session: Ints, first_rows: Ints) -> Ints:
        """For each row, a key that sorts a person's blocks. Only carry_on or a design needs an order."""
        person, session, notes = self.person.codes, self._session, self.sheet.notes
        if self.is_design:
            notes.append(Routine("Trial numbers restart in each block, so blocks follow the file's order."))
            return np.unique(session, return_index=True)[1][session]
        carries, owner = _any_in(session, self.carry_on == 1), person[first_rows]
        if not carries.any():
            notes.append(
                Routine("Trial numbers restart in each block. All start afresh, so they go by name.")
            )
        blocks, carrying = np.bincount(owner), np.bincount(owner, carries)
        rank = np.where(carrying[person] > 0, carries[session], self.block.codes)
        # Of two blocks, the one that carries on came second.
        ambiguous = (carrying > 0) & (blocks > 1) & ~((blocks == 2) & (carrying == 1))
        if not ambiguous.any():
            return rank

        # Only rows that lie just as they were recorded can vouch for the order of the blocks.
        in_file = np.argsort(person, kind="stable")
        first = _starts(person[in_file])
        backward = ~_starts(session[by_session]) & (np.diff(by_session, prepend=0) < 0)
        shuffled = self._revisits_a_block(in_file) | _any_in(person[by_session], backward)
        begins_by_carrying = carries[session[in_file[first]]]
        in_several_files = _any_in(person[in_file], _starts(self.sheet.files[in_file]) & ~first)
        unknown = (ambiguous & (shuffled | begins_by_carrying | in_several_files))[owner] & carries
        if unknown.any():
            message = (
                "carries on, but from which block? Trial numbers restart, and the rows are not in order. "
                "Set block_order='[first,second,…]', or number the trials across blocks."
            )
            raise self._error(first_rows[unknown][0], "carry_on", message)
        notes.append("Trial numbers restart in each block, so blocks that carry on follow the file's order.")
        return np.where(ambiguous[person], first_rows[session], rank)

    def _refuse_repeats(self, order: Ints, repeats: Mask, trial: Ints) -> None:
        if repeats.any():
            earlier, row = order[repeats.argmax() - 1], order[repeats.argmax()]
            key = self._session * (trial.max() + 1) + trial  # One for each person, block and trial.
            advice = (
                self._if_events(earlier, row, key)
                or self._if_phases(earlier, row, key)
                or (
                    f"{self._if_two_people(earlier, row)} If one person's numbers restart, name the "
                    "column that tells the runs apart with columns.block, or set numbering=file."
                )
            )
            message = f"has trial {trial[row]} twice; the other is at {self.sheet.place(earlier)}. {advice}"
            raise self._error(row, "trial", message)

    def _if_events(self, one: int, other: int, key: Ints) -> str | None:
        """Some programs write a row for each screen of a trial, and numbering=file would count them all."""
        sheet = self.sheet
        if (key[one:other] != key[other]).any() or sheet.files[one] != sheet.files[other]:
            return None
        choices = []
        for name in (name for name in sheet.names if name not in COLUMNS):
            codes, texts = sheet.coded(name)
            if codes[one] == codes[other] or len(texts) > _MOST_KINDS:
                continue
            keys = {text: key[codes == code] for code, text in enumerate(texts) if text}
            if once := {text: len(met) for text, met in keys.items() if len(np.unique(met)) == len(met)}:
                choices.append((max(once.values()), name, sorted(once, key=once.__getitem__, reverse=True)))
        if not choices:
            return None
        _, name, values = max(choices, key=lambda choice: choice[0])
        return (
            f"The two rows differ in {sheet.headers[name]}. If a trial has a row for each event, keep the "
            f"one with the response: set keep.{name} to one of {some(values)}. If that column tells runs "
            f"apart, set columns.block={name}. {self._if_two_people(one, other)}"
        )

    def _if_phases(self, one: int, other: int, key: Ints) -> str | None:
        """Numbers often restart after practice, and numbering=file would fit the practice too."""
        sheet = self.sheet
        for name in (name for name in sheet.names if name not in COLUMNS):
            codes, texts = sheet.coded(name)
            if len(texts) <= _MOST_KINDS and len(np.unique(key * len(texts) + codes)) == len(key):
                first = texts[codes[one]] or "null"
                return (
                    f"The two rows differ in {sheet.headers[name]}. If the first is practice, leave it out "
                    f"with drop.{name}={first}. If both count, set columns.block={name} or "
                    f"numbering=file. {self._if_two_people(one, other)}"
                )
        return None

    def _if_two_people(self, one: int, other: int) -> str:
        """Ids often restart in each condition, and calling that a block would merge strangers."""
        cells = {name: self.sheet.strings(name) for name in ("condition", "group") if name in self.sheet}
        apart = next((name for name, texts in cells.items() if texts[one] != texts[other]), "COLUMN")
        headers = ",".join(self.sheet.headers.get(name, name) for name in (apart, "person"))
        return f"If these are two people with one id, set columns.person='[{headers}]'."

    def _error(self, row: int, name: str | None, message: str) -> InputError:
        block = f" in block {self.block.at(row)!r}" if "block" in self.sheet else ""
        return self.sheet.error(row, name, f"person {self.person.at(row)!r}{block} {message}")

    def _resets(self, order: Ints) -> Mask:
        """For the sorted rows, the first of each person and of each block that does not carry on."""
        first = _starts(self.person.codes[order])
        new_block = first | _starts(self.block.codes[order])
        visit, carry_on = np.cumsum(new_block) - 1, self.carry_on[order]
        carries = _any_in(visit, carry_on == 1)[visit]
        if (mixed := carries & (carry_on == 0)).any():
            raise self._error(order[mixed][0], "carry_on", "has both 0 and 1. Give a block one value.")
        return first | (new_block & ~carries)

    def fresh(self, order: Ints) -> Mask:
        """For the sorted rows, where beliefs reset. Surprising resets get a note."""
        person, block, notes = self.person.codes[order], self.block.codes[order], self.sheet.notes
        if people := (_starts(person) & (self.carry_on[order] == 1)).sum():
            notes.append(
                f"A first block has nothing to carry on from, and starts afresh (people: {people:,})."
            )
        fresh = self._resets(order)
        if times := fresh.sum() - len(set(zip(person[fresh], block[fresh], strict=True))):
            notes.append(f"People return to a block that they had left, and start afresh (times: {times:,}).")
        return fresh
