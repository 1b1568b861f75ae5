"""A table's answers as codes: one for each answer, however the columns spell it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .amounts import without_thousands
from .cells import MISSING, Floats, Ints, Mask
from .filters import matching
from .layout import ANSWERS, Layout
from .names import LONGEST_NUMBER, answer_key, some
from .sheets import Sheet

Answer = str | float
FEW_ANSWERS = 5
FEW_ROWS = 10
"""A pattern in fewer rows than this is put down to chance."""
_MAYBE_ANSWERS = {"none", "-", "."}  # No answer, unless the true answers use them.


@dataclass(frozen=True, eq=False)
class CodedAnswers:
    """The table's columns of answers, in one coding."""

    codes: dict[str, Ints]
    """For each column of answers that the table has, a position in `names`, or −1 where it is empty."""
    names: tuple[str, ...]
    numbers: Floats
    """Each answer as a number, or NaN if it is text."""
    declared: Mask
    """The answers that a `scale` setting names, which are therefore no slips."""

    def column(self, name: str) -> Ints:
        """A column's codes, which are all −1 if the table lacks it."""
        return self.codes[name] if name in self.codes else np.full(len(self.cells), -1)

    @cached_property
    def cells(self) -> Ints:
        """The codes, as (row, column)."""
        return np.column_stack(list(self.codes.values()))

    @cached_property
    def disputed(self) -> Mask:
        """The rows that hold more than one answer."""
        return ((self.cells >= 0) & (self.cells != self.cells.max(axis=1, keepdims=True))).any(axis=1)

    def counts(self, codes: Ints) -> Ints:
        """How often each answer is among these codes."""
        return np.bincount(codes[codes >= 0], minlength=len(self.names))

    def rows_with(self, rows: Mask | slice = slice(None)) -> Ints:
        """For each answer, how many of these rows hold it."""
        in_order = np.sort(self.cells[rows], axis=1)
        return self.counts(np.where(np.diff(in_order, axis=1, prepend=-1) > 0, in_order, -1))

    def without(self, left_out: Mask) -> Ints:
        """The cells, with these answers emptied."""
        return np.where(np.append(left_out, True)[self.cells], -1, self.cells)

    def held_by(self, *columns: str) -> Mask:
        """The answers that occur in any of these columns."""
        return np.any([self.counts(self.column(name)) > 0 for name in columns], axis=0)

    def same(self, one: str, other: str) -> Floats:
        """1 where two columns hold the same answer, 0 where they differ, and NaN where either is empty."""
        first, second = self.column(one), self.column(other)
        return np.where((first < 0) | (second < 0), np.nan, first == second)


def code_answers(sheet: Sheet, layout: Layout) -> CodedAnswers:
    """One code per answer across the columns, ignoring case and number format."""
    code_of: dict[Answer, int] = {}
    columns: dict[str, Ints] = {}
    spelt: dict[Answer, str] = {}
    ungrouped = without_thousands(sheet, ANSWERS)
    for name in ANSWERS:
        if name not in sheet:
            continue
        codes, texts = sheet.coded(name)
        numbers = np.empty(len(texts))
        numbers[codes] = ungrouped.numbers_or_nan(name)
        numbers[[len(text) > LONGEST_NUMBER for text in texts]] = np.nan
        keys = [answer_key(text if np.isnan(n) else n) for text, n in zip(texts, numbers, strict=True)]
        spelt = dict(zip(keys, texts, strict=True)) | spelt
        for label, answer in layout.renamed_answers(name).items():
            for code in np.unique(codes[matching(sheet, name, label)]):
                keys[code] = answer_key(answer)
        blank = set(MISSING) - (_MAYBE_ANSWERS if name == "true_answer" else code_of.keys())
        table = np.array([-1 if key in blank else code_of.setdefault(key, len(code_of)) for key in keys])
        columns[name] = table[codes]
    declared = {answer_key(answer) for name in columns for answer in layout.renamed_answers(name).values()}
    return CodedAnswers(
        columns,
        tuple(spelt.get(key) or (f"{key:.15g}" if isinstance(key, float) else str(key)) for key in code_of),
        np.array([key if isinstance(key, float) else np.nan for key in code_of]),
        np.array([key in declared for key in code_of], dtype=bool),
    )


def check_codings(sheet: Sheet, layout: Layout, answers: CodedAnswers, same_size_only: bool = False) -> None:
    """Refuses a column that codes the answers differently from the first column, as 0/1 beside -1/1.

    With `same_size_only`, only a column with as many answers as the first is examined.
    """
    first, *others = answers.codes
    right, numbers, mends = answers.held_by(first), answers.numbers, {}
    for name in others:
        given = answers.held_by(name)
        same_size = given.sum() == right.sum()
        differs = (given & ~right & ~answers.declared).any() and (right & ~given).any()
        if not differs or (same_size_only and not same_size):
            continue
        # Among many possible answers, it is usual for some to be never right and others never given.
        shifted = any(np.isin(numbers[right] + step, numbers[given]).all() for step in (-1, 1))
        if right.sum() <= FEW_ANSWERS or shifted or (not (given & right).any() and len(sheet) >= FEW_ROWS):
            pairs = "THEIRS:RIGHT,…"
            if same_size and not layout.renamed_answers(name) and not np.isnan(numbers[given | right]).any():
                in_order = zip(np.sort(numbers[given]), np.sort(numbers[right]), strict=True)
                pairs = ",".join(f"{theirs:g}:{answer:g}" for theirs, answer in in_order)
            mends[name] = f"scale.{name}='{{{pairs}}}'"
    if mends:
        holdings = " and ".join(f"{name} holds ({listed(answers, answers.held_by(name))})" for name in mends)
        message = (
            f"the answers are coded in different ways: {first} holds ({listed(answers, right)}), but "
            f"{holdings}. Say which answer each code stands for, as in {' '.join(mends.values())}. "
            "Map a code to null if it is no answer, and to itself if it is a wrong one."
        )
        raise sheet.error(None, None, message)


def listed(answers: CodedAnswers, chosen: Mask) -> str:
    """Some of the answers, for a message."""
    return some(sorted(answers.names[code] for code in np.flatnonzero(chosen)))
