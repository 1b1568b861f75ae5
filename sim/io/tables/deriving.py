"""Columns worked out from others: outcomes from the answers, and difficulty from the items."""

from collections.abc import Mapping

import numpy as np

from ....scenarios.observations import same
from ...notes import Routine
from .cells import Floats, Ints, Mask
from .coding import CodedAnswers, code_answers
from .columns import missing
from .filters import matching
from .layout import Layout
from .names import some
from .sheets import Sheet

TYPICAL_SIGMA_H = 0.4  # The median of Ding's people.
_PRIOR_TRIALS = 2  # How far a rarely seen item is drawn toward the overall accuracy.


def derive_columns(
    sheet: Sheet, layout: Layout, values: Mapping[str, Floats]
) -> tuple[dict[str, Floats], CodedAnswers | None]:
    """Works out the columns that the sheet lacks, by the task's DERIVATIONS.

    Args:
        sheet: The table, whose notes say what was derived.
        layout: How it is read.
        values: The numeric columns that have been read.

    Returns:
        The derived columns, and the answers as codes if the table is one of answers.
    """
    derivations, rules = layout.task.derivations, layout.task.table
    derivable = layout.derivable(sheet)
    if present := [name for name in derivable if name in sheet]:
        sheet.notes.append(Routine(f"Read from the file, and not derived from the answers: {some(present)}."))
    wanted = [name for name in derivable if name not in sheet]
    needs_answers = any(source in rules.answers for name in wanted for source in derivations[name].sources)
    is_compared = rules.compared_answers and all(name in sheet for name in rules.compared_answers)
    answers = code_answers(sheet, layout) if needs_answers or is_compared else None

    def read(name: str) -> Floats:
        if answers and name in answers.codes:
            return np.where(answers.codes[name] < 0, np.nan, answers.codes[name])
        return values[name] if name in values else sheet.numbers(name)

    derived = {}
    for name in wanted:
        how = derivations[name]
        derived[name] = np.array(how.formula(*map(read, how.sources)), dtype=float)
        sheet.notes.append(Routine(f"{name} was derived from {some(how.sources)}."))
        if how.unless_same and all(answer in sheet for answer in how.unless_same):
            agreed = same(*map(read, how.unless_same))
            derived[name][agreed != 0] = np.nan
            if count := (agreed == 1).sum():
                sheet.notes.append(Routine(f"{name} is empty where person and AI agreed (rows: {count:,})."))
    if answers:
        sheet.notes.extend(rules.remarks(derived, answers.same))
    return derived, answers


def derive_difficulty(sheet: Sheet, person: Ints, correct: Floats | None) -> Floats:
    """The difficulty at which a typical person is as accurate as the others were: d = 1 − σ Φ⁻¹(accuracy).

    A person's own answers are left out, or difficulty would give away the outcomes that it is to predict.
    """
    from scipy.special import ndtri

    if "item" not in sheet or correct is None:
        lacking = {"item": "item" not in sheet, "human_correct": correct is None}
        raise missing(sheet, {name: ", which difficulty=items needs" for name in lacking if lacking[name]})
    item, items = sheet.coded("item")
    pair = np.unique(person * len(items) + item, return_inverse=True)[1]
    answered = ~np.isnan(correct) & ~matching(sheet, "item", None)

    def by_others(values: Mask, group: Ints, of_person: Ints) -> Floats:
        return (np.bincount(group, values)[group] - np.bincount(of_person, values)[of_person]).astype(float)

    right, everyone = answered & (correct == 1), np.zeros_like(person)
    overall = (by_others(right, everyone, person) + 1) / (by_others(answered, everyone, person) + 2)
    seen = by_others(answered, item, pair)
    if not seen.any():
        raise sheet.error(None, "item", "no item was answered by two people, so none has a difficulty.")
    accuracy = (by_others(right, item, pair) + _PRIOR_TRIALS * overall) / (seen + _PRIOR_TRIALS)
    sheet.notes.append(
        Routine(
            f"difficulty was derived from other people's accuracy on each item (median answers: "
            f"{np.median(seen[seen > 0]):g}). This sets a typical person's sigma_h near {TYPICAL_SIGMA_H}."
        )
    )
    return np.where(seen > 0, (1 - TYPICAL_SIGMA_H * ndtri(accuracy)).clip(0, 1), np.nan)
