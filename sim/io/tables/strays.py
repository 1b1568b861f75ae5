"""Answers that were not among a trial's options. The thresholds are ours.

A stray is a typing error or a code for a missing answer, and is refused. So is an outsider, which is a word
such as "timeout" in a table whose items have answers of their own. A pass, such as "unsure", counts as wrong.
"""

import numpy as np

from .answer_sets import AnswerSets, are_apart, by_company
from .cells import Ints, Mask
from .coding import FEW_ANSWERS, FEW_ROWS, CodedAnswers, listed
from .sheets import Sheet

_RARE = 8
"""A stray answer is this many times rarer than a usual one."""
_RECURRING = 3
"""The same word, so many times over, is no slip of the finger."""
_STRAY_DISPUTES = 0.2
"""Strays together account for no more than this share of the rows that hold a disagreement."""
_REGULAR = 0.6
"""Where this share of the items have the same number of answers, all of them should."""
_DOZENS = 24
"""Among so many classes, it is usual for a real one to be neither the truth nor the advice on any trial."""
_MOST_WORDS = 2
"""A study has at most so many words for no answer, such as "timeout" and "skip"."""


def _truths_met(answers: CodedAnswers) -> Ints:
    """For each answer, the number of different true answers that it shares a row with."""
    truth, count = answers.column("true_answer")[:, None], len(answers.names)
    given = (answers.cells >= 0) & (truth >= 0)
    return answers.counts(np.unique((truth * count + answers.cells)[given]) % count)


def find_outsiders(sheet: Sheet, answers: CodedAnswers) -> Mask:
    """Where each item has answers of its own, the few that belong to no item, such as "timeout".

    They are never right and turn up under several items, so they would join those items into one.
    """
    truths_met = np.where(answers.held_by("true_answer"), 0, _truths_met(answers))
    suspects = np.zeros(len(answers.names), bool)
    suspects[np.argsort(-truths_met)[:FEW_ANSWERS]] = True
    suspects &= truths_met > 1
    sets = by_company(answers.without(suspects)) if suspects.any() else None
    if sets is None or not are_apart(sheet, answers, sets):
        return np.zeros_like(suspects)
    for code in np.flatnonzero(suspects):
        suspects[code] = np.ptp(sets.of_row[(answers.cells == code).any(axis=1)]) > 0
    return suspects


def find_passes(answers: CodedAnswers, outsiders: Mask) -> Mask:
    """Words such as "unsure" or "none of these", which count as wrong but are no option.

    They recur whatever the truth, are never right, and are only ever advice or only ever a final answer.
    """
    right = answers.held_by("true_answer")
    one_sided = answers.held_by("ai_answer") ^ answers.held_by("final_answer")
    passes = one_sided & ~right & ~answers.held_by("initial_answer") & np.isnan(answers.numbers)
    if not (2 <= right.sum() <= FEW_ANSWERS and (~right).sum() <= _MOST_WORDS):
        passes &= outsiders | (_truths_met(answers) > max(right.sum() / 2, 2))
    return passes & (answers.counts(answers.cells) >= _RECURRING)


def refuse_outsiders(sheet: Sheet, answers: CodedAnswers, outsiders: Mask) -> None:
    """Refuses the first cell that holds one of these answers, which belong to no item."""
    if outsiders.any():
        row, column = np.argwhere(np.append(outsiders, False)[answers.cells])[0]
        problem = "is never right and is given for several items, while the other answers each belong to one"
        _refuse_cell(sheet, answers, row, column, problem, "the number that an item had")


def refuse_strays(sheet: Sheet, answers: CodedAnswers, passes: Mask) -> None:
    """A mistyped answer, or a code for a missing one, would pass for one more option."""
    truth, cells = answers.column("true_answer"), answers.cells
    confirmed = answers.counts(truth[(cells == truth[:, None]).sum(axis=1) > 1]) > 0
    if confirmed.sum() < 2:
        return
    # One of many classes may never be right, and so be met only in disagreements.
    few = confirmed.sum() <= FEW_ANSWERS
    rows = answers.rows_with() if few else answers.rows_with(answers.disputed)
    doubtful = ~confirmed & ~answers.declared & ~passes
    strays = doubtful & (rows * _RARE <= np.median(rows[confirmed]))
    # Real lures come in every frequency, and together they account for many of the disagreements.
    lures = rows[doubtful & ~strays]
    stand_apart = not lures.size or rows[strays].max(initial=0) * _RARE <= lures.min()
    if not stand_apart or (
        strays.sum() > 1 and rows[strays].sum() > _STRAY_DISPUTES * answers.disputed.sum()
    ):
        strays[:] = False
    if not np.isnan(answers.numbers[confirmed]).any():
        strays |= doubtful & np.isnan(answers.numbers)  # A word among numbers.
    if not strays.any() and confirmed.sum() < _DOZENS:
        # A code such as "timeout" can be common, but it is never the truth or the advice.
        from_people = doubtful & ~answers.held_by("true_answer", "ai_answer")
        is_word = np.isnan(answers.numbers)
        words = is_word & (from_people.sum() <= _MOST_WORDS) & (rows >= _RECURRING)
        numbers = ~is_word & few & (from_people.sum() == 1) & (rows >= FEW_ROWS)
        strays = from_people & (words | numbers)
    if strays.any():
        row, column = np.argwhere(np.append(strays, False)[cells])[0]
        problem = f"is never rightly given, unlike the usual answers ({listed(answers, confirmed)})"
        _refuse_cell(sheet, answers, row, column, problem, f"{len(answers.names)}")


def refuse_large_sets(sheet: Sheet, answers: CodedAnswers, sets: AnswerSets) -> None:
    """Where most items have the same number of answers, one with more holds a slip."""
    usual = sets.usual_size
    rows = np.flatnonzero(sets.of_row == sets.sizes.argmax())
    if sets.sizes.max() == usual or (sets.sizes == usual).mean() < _REGULAR:
        return
    # A slip is seldom met beside the other answers in its row, and is usually the rarer of the two.
    cells = answers.cells[rows]
    pairs = cells[:, :, None] * len(answers.names) + cells[:, None, :]
    _, pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    differ = (cells[:, :, None] != cells[:, None, :]) & (cells[:, :, None] >= 0) & (cells[:, None, :] >= 0)
    company = np.where(differ, counts[pair].reshape(pairs.shape), np.inf).min(axis=2)
    in_its_row = (cells[:, :, None] == cells[:, None, :]).sum(axis=2)
    recurs = (answers.rows_with(sets.of_row == sets.sizes.argmax())[cells] > 1) | (cells < 0)
    rarest = np.lexsort((in_its_row.ravel(), company.ravel(), recurs.ravel()))[0]
    row, column = np.unravel_index(rarest, cells.shape)
    problem = f"gives its item {sets.sizes.max():,} answers, where the other items have {usual:,}"
    _refuse_cell(sheet, answers, int(rows[row]), int(column), problem, f"{sets.sizes.max()}")


def _refuse_cell(
    sheet: Sheet, answers: CodedAnswers, row: int, column: int, problem: str, options: str
) -> None:
    """`options` is what the user would state if the cell's answer were a real option."""
    name, code = list(answers.codes)[column], answers.cells[row, column]
    cell = sheet.strings(name)[row].as_py()
    emptying = [
        f"scale.{holder}='{{{cell}:null}}'" for holder, codes in answers.codes.items() if code in codes
    ]
    message = (
        f"{problem}. If it is a slip, mend it. If it stands for no answer, set {' '.join(emptying)}. "
        f"If it is a real option, set scenario.options to {options}."
    )
    sheet.refuse(np.arange(len(sheet)) == row, name, message)
