"""How many options a trial had, from a table's answers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from .answer_sets import are_apart, by_company, by_item, refuse_scattered
from .cells import Floats, Mask
from .coding import FEW_ANSWERS, CodedAnswers, check_codings, listed
from .estimates import MANY_VALUES, refuse_estimates
from .labels import lookalikes
from .layout import Layout
from .sheets import Sheet
from .strays import find_outsiders, find_passes, refuse_large_sets, refuse_outsiders, refuse_strays

_ROWS_TO_SHOW_A_CODING = 30
"""In fewer rows than this, two columns that share a coding may well hold different answers."""


class Options(NamedTuple):
    names: tuple[str, ...]
    """A name for each option. Where items have their own answers, they are numbered from 1."""
    codes: dict[str, Floats]
    """For each column of answers, a position in `names`, a later one for a pass, or NaN where it is empty."""


def with_stated_options(sheet: Sheet, layout: Layout) -> Layout:
    """The layout, with the number of options that an `options` column gives on every row.

    A number that the user has typed wins. A column that varies, or holds anything else, states nothing.
    """
    if layout.options or "options" not in sheet:
        return layout
    numbers = np.unique(sheet.numbers_or_nan("options"))
    if len(numbers) > 1 or not (numbers[0] >= 2 and numbers[0] % 1 == 0):
        return layout
    sheet.notes.append(f"Each trial had {numbers[0]:,.0f} options, as the options column says.")
    return replace(layout, options=int(numbers[0]))


def find_options(sheet: Sheet, layout: Layout, answers: CodedAnswers) -> Options:
    """Refuses answers that are no choice among classes, or leave the number of classes in doubt."""
    _refuse_lookalikes(sheet, answers)
    stated, count = layout.options, len(answers.names)
    if stated and count <= stated and len(sheet) < _ROWS_TO_SHOW_A_CODING:
        return _one_set(sheet, answers, np.zeros(count, bool))
    try:
        check_codings(sheet, layout, answers, same_size_only=True)
    except InputError:
        # An adviser's estimates of a few items share no value with the truth either.
        if not stated and count >= MANY_VALUES:
            refuse_estimates(sheet, answers, one_set=False)
        raise
    if count <= (stated or 2):
        check_codings(sheet, layout, answers)
        return _one_set(sheet, answers, np.zeros(count, bool))

    outsiders = find_outsiders(sheet, answers)
    passes = find_passes(answers, outsiders)
    if stated and (~passes).sum() <= stated:
        check_codings(sheet, layout, answers)
        return _one_set(sheet, answers, passes)
    cells = answers.without(passes)
    groupings = [sets for sets in (by_item(sheet, cells), by_company(cells)) if sets]
    fitting = [sets for sets in groupings if stated and sets.sizes.max() <= stated]
    sets = next(iter(fitting or [sets for sets in groupings if are_apart(sheet, answers, sets)]), None)
    if not fitting:
        refuse_estimates(sheet, answers, one_set=sets is None)
        refuse_outsiders(sheet, answers, outsiders & ~passes)
    check_codings(sheet, layout, answers)
    if sets is None or len(sets.sizes) < FEW_ANSWERS:
        refuse_strays(sheet, answers, passes)
    if sets is None:
        if groupings and not stated:
            refuse_scattered(sheet, answers, groupings[-1])
        return _one_set(sheet, answers, passes)

    size = int(sets.sizes.max())
    if not fitting:
        refuse_large_sets(sheet, answers, sets)
    sheet.notes.append(
        f"The {count:,} answers fall into {len(sets.sizes):,} sets, such as one for each item, and the "
        f"largest has {size:,}. If a trial had more options than that, set scenario.options."
    )
    positions = np.where(answers.cells < 0, np.nan, np.where(cells < 0, size, sets.positions))
    return Options(tuple(map(str, range(1, size + 1))), dict(zip(answers.codes, positions.T, strict=True)))


def _refuse_lookalikes(sheet: Sheet, answers: CodedAnswers) -> None:
    """Refuses a row that holds both `dog` and `dog.`, since they would count as a disagreement."""
    for pair in lookalikes(answers.names, zeros_matter=True).items():
        rare, common = sorted(pair, key=lambda code: (answers.cells == code).sum())
        if answers.declared[rare] or not any(map(str.isalpha, answers.names[rare])):
            continue
        beside_common = (answers.cells == common).any(axis=1)
        message = (
            f"looks like {answers.names[common]!r}. Spell one answer one way, or tell two clearly apart."
        )
        for name, codes in answers.codes.items():
            sheet.refuse((codes == rare) & beside_common, name, message)


def _one_set(sheet: Sheet, answers: CodedAnswers, passes: Mask) -> Options:
    """The options of a table whose trials all offer the same answers."""
    advice = "If one stands for a missing answer, set scale.COLUMN='{ANSWER:null}'."
    if passes.any():
        names = listed(answers, passes)
        sheet.notes.append(f"These answers count as wrong, but not as options: {names}. {advice}")
    if (lures := ~answers.held_by("true_answer") & ~passes).any() and "true_answer" in answers.codes:
        sheet.notes.append(f"These answers are never right: {listed(answers, lures)}. {advice}")
    order = np.argsort(passes, kind="stable")
    position = np.append(np.argsort(order), np.nan)
    names = tuple(answers.names[code] for code in order if not passes[code])
    return Options(names, {name: position[codes] for name, codes in answers.codes.items()})
