"""Tables in which each item, or each task, has its own answers. The rules and their thresholds are ours."""

from typing import NamedTuple

import numpy as np

from .cells import Ints
from .coding import FEW_ANSWERS, FEW_ROWS, CodedAnswers
from .sheets import Sheet

_UNSHARED = 0.8
"""Where sets are real, the different answers number at least this share of the sets' sizes, summed."""
_LARGEST_SET = 2 / 3
"""No real set holds more than this share of all the answers."""
_FULL_SETS = 0.25
"""At least this share of real sets show all their answers."""


class AnswerSets(NamedTuple):
    """Rows that offer the same answers form a set."""

    of_row: Ints
    """For each row, the number of its set."""
    sizes: Ints
    """For each set, how many answers it has."""
    positions: Ints
    """For each cell, its answer's place in its set, or −1."""

    @classmethod
    def of(cls, group: Ints, cells: Ints) -> "AnswerSets":
        """The sets that arise when the rows of `cells`, which holds answers' codes, are grouped so."""
        given, width = cells >= 0, cells.max() + 1
        pairs, pair = np.unique((group[:, None] * width + cells)[given], return_inverse=True)
        groups, first, sizes = np.unique(pairs // width, return_index=True, return_counts=True)
        positions = np.full(cells.shape, -1)
        positions[given] = pair - np.repeat(first, sizes)[pair]
        return cls(np.searchsorted(groups, group).clip(max=len(groups) - 1), sizes, positions)

    @property
    def usual_size(self) -> int:
        """The size of most sets. Easy items do not show all their answers, so it is a high quantile."""
        return int(np.quantile(self.sizes, 0.9, method="lower"))


def by_item(sheet: Sheet, cells: Ints) -> AnswerSets | None:
    """A set for each item, or None if the table does not name its items."""
    return AnswerSets.of(sheet.coded("item")[0], cells) if "item" in sheet else None


def by_company(cells: Ints) -> AnswerSets | None:
    """Answers that ever share a row are in one set. None if that joins them all."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    anchor, given, count = cells.max(axis=1), cells >= 0, cells.max() + 1
    ends = np.broadcast_to(anchor[:, None], cells.shape)[given], cells[given]
    company = connected_components(coo_array((given[given], ends), shape=(count, count)), directed=False)[1]
    return AnswerSets.of(company[anchor], cells) if np.ptp(company[cells[given]]) else None


def are_apart(sheet: Sheet, answers: CodedAnswers, sets: AnswerSets) -> bool:
    """Whether these sets are real, and not just those of many classes that happened to be confused."""
    sizes, count = sets.sizes, len(answers.names)
    shared = count < _UNSHARED * sizes.sum()
    recurring = answers.disputed.sum() >= max(2 * (sizes - 1).sum(), FEW_ROWS) or _are_named_alike(
        answers, sets
    )
    if shared or not recurring or (sizes > 1).sum() < 2 or sizes.max() > _LARGEST_SET * count:
        return False
    if np.isnan(answers.numbers).any():
        return True
    # Numbered classes may be confused only within families, but a person meets a family again and again.
    meetings = len(np.unique(sheet.coded("person")[0] * len(sizes) + sets.of_row))
    return (sizes == sets.usual_size).mean() >= _FULL_SETS and len(sheet) <= 2 * meetings


def _are_named_alike(answers: CodedAnswers, sets: AnswerSets) -> bool:
    """Whether each set's answers differ only in their last letter, as q1_a and q1_b do."""
    endings = {name[-1].casefold() for name in answers.names}
    if not np.isnan(answers.numbers).all() or len(endings) != sets.sizes.max():
        return False
    stem = np.append(np.unique([name[:-1].casefold() for name in answers.names], return_inverse=True)[1], -1)
    stems = AnswerSets.of(sets.of_row, stem[np.where(sets.positions < 0, -1, answers.cells)])
    return stem.max() > 0 and (sets.sizes > 1).sum() >= 3 and stems.sizes.max() == 1


def refuse_scattered(sheet: Sheet, answers: CodedAnswers, sets: AnswerSets) -> None:
    """With few rows for each answer, answers that belong to an item look like many classes."""
    count = len(answers.names)
    is_text = np.isnan(answers.numbers).any()
    if is_text and (sets.sizes > 1).sum() >= FEW_ANSWERS and sets.sizes.max() <= count / 4:
        message = (
            f"there are {count:,} different answers, and each is met beside only a few others. Did every "
            "trial offer them all, or each item its own? Say how many a trial had with scenario.options."
        )
        raise sheet.error(None, None, message)
