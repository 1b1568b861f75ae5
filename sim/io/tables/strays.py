"""Answers that are no option: slips, codes for a missing answer, and passes. The thresholds are ours."""

import numpy as np

from .answer_sets import AnswerSets
from .coding import FEW_ANSWERS, FEW_ROWS, CodedAnswers, listed
from .sheets import Mask, Sheet

_RARE = 8
"""A stray answer is this many times rarer than a usual one."""
_RECURRING = 3
"""The same word, so many times over, is no slip of the finger."""


def find_passes(answers: CodedAnswers) -> Mask:
    """Words such as "unsure" or "none of these", which are no option.

    They recur whatever the truth, are never right, and are only ever advice or only ever a final answer.
    """
    truth, count = answers.column("true_answer"), len(answers.names)
    right = answers.held_by("true_answer")
    one_sided = answers.held_by("ai_answer") ^ answers.held_by("final_answer")
    passes = one_sided & ~right & ~answers.held_by("initial_answer") & np.isnan(answers.numbers)
    if not (2 <= right.sum() <= FEW_ANSWERS and (~right).sum() <= 2):
        given = (answers.cells >= 0) & (truth[:, None] >= 0)
        truths_met = answers.counts(np.unique((truth[:, None] * count + answers.cells)[given]) % count)
        passes &= truths_met > max(right.sum() / 2, 2)
    return passes & (answers.counts(answers.cells) >= _RECURRING)


def refuse_strays(sheet: Sheet, answers: CodedAnswers, passes: Mask) -> None:
    """A mistyped answer, or a code for a missing one, would pass for one more option."""
    truth, cells = answers.column("true_answer"), answers.cells
    confirmed = answers.counts(truth[(cells == truth[:, None]).sum(axis=1) > 1]) > 0
    if confirmed.sum() < 2:
        return
    in_order = np.sort(cells, axis=1)
    once_a_row = np.where(np.diff(in_order, axis=1, prepend=-1) > 0, in_order, -1)
    # One of many classes may never be right, and so be met only in disagreements.
    few = confirmed.sum() <= FEW_ANSWERS
    rows = answers.counts(once_a_row if few else once_a_row[answers.disputed])
    doubtful = ~confirmed & ~answers.declared & ~passes
    strays = doubtful & (rows * _RARE <= np.median(rows[confirmed]))
    # Real lures come in every frequency, and together they account for many of the disagreements.
    lures = rows[doubtful & ~strays]
    stand_apart = not lures.size or rows[strays].max(initial=0) * _RARE <= lures.min()
    if not stand_apart or (strays.sum() > 1 and rows[strays].sum() > answers.disputed.sum() / 5):
        strays[:] = False
    if not np.isnan(answers.numbers[confirmed]).any():
        strays |= doubtful & np.isnan(answers.numbers)  # A word among numbers.
    if not strays.any() and few:
        # A code such as "timeout" can be common, but it is never the truth or the advice.
        from_people = doubtful & ~answers.held_by("true_answer", "ai_answer")
        strays = from_people & (from_people.sum() == 1) & (rows >= FEW_ROWS)
    if strays.any():
        row, column = np.argwhere(np.append(strays, False)[cells])[0]
        problem = f"is never rightly given, unlike the usual answers ({listed(answers, confirmed)})"
        _refuse_cell(sheet, answers, row, column, problem, len(answers.names))


def refuse_large_sets(sheet: Sheet, answers: CodedAnswers, sets: AnswerSets) -> None:
    """Where most items have the same number of answers, one with more holds a slip."""
    usual = sets.usual_size
    rows = np.flatnonzero(sets.of_row == sets.sizes.argmax())
    if sets.sizes.max() == usual or (sets.sizes == usual).mean() < 0.6:
        return
    # A slip is seldom met beside the other answers in its row, and is usually the rarer of the two.
    cells = answers.cells[rows]
    pairs = cells[:, :, None] * len(answers.names) + cells[:, None, :]
    _, pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    differ = (cells[:, :, None] != cells[:, None, :]) & (cells[:, :, None] >= 0) & (cells[:, None, :] >= 0)
    company = np.where(differ, counts[pair].reshape(pairs.shape), np.inf).min(axis=2)
    in_its_row = (cells[:, :, None] == cells[:, None, :]).sum(axis=2)
    rarest = np.lexsort((in_its_row.ravel(), company.ravel(), answers.counts(cells)[cells].ravel() > 1))[0]
    row, column = np.unravel_index(rarest, cells.shape)
    problem = f"gives its item {sets.sizes.max():,} answers, where the other items have {usual:,}"
    _refuse_cell(sheet, answers, int(rows[row]), int(column), problem, int(sets.sizes.max()))


def _refuse_cell(
    sheet: Sheet, answers: CodedAnswers, row: int, column: int, problem: str, count: int
) -> None:
    name = list(answers.codes)[column]
    message = (
        f"{problem}. If it is a slip, mend it. If it stands for no answer, set "
        f"scale.{name}='{{{sheet.strings(name)[row].as_py()}:null}}'. If it is a real option, set "
        f"scenario.options={count}."
    )
    sheet.refuse(np.arange(len(sheet)) == row, name, message)
