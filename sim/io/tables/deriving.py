"""Columns worked out from others: outcomes from the answers, and difficulty from the items."""

import numpy as np

from ...notes import Routine
from .coding import CodedAnswers, code_answers
from .columns import missing
from .filters import matching
from .layout import Layout
from .names import some
from .sheets import Floats, Ints, Mask, Sheet

SOURCES = {
    "human_correct": ("initial_answer", "true_answer"),
    "ai_correct": ("ai_answer", "true_answer"),
    "relied": ("ai_answer", "final_answer"),
}
TYPICAL_SIGMA_H = 0.4  # The median of Ding's people.
_PRIOR_TRIALS = 2  # How far a rarely seen item is drawn toward the overall accuracy.


def derive_outcomes(sheet: Sheet, layout: Layout) -> tuple[dict[str, Floats], CodedAnswers | None]:
    """Those of the three 0/1 columns that the sheet lacks and its answers give; and the answers."""
    derivable = [name for name, sources in SOURCES.items() if all(source in sheet for source in sources)]
    if present := [name for name in derivable if name in sheet]:
        sheet.notes.append(Routine(f"Read from the file, and not derived from the answers: {some(present)}."))
    wanted = [name for name in derivable if name not in sheet]
    if not (wanted or {"ai_correct", "relied"} <= set(derivable)):
        return {}, None
    answers, derived = code_answers(sheet, layout), {}
    for name in wanted:
        derived[name] = answers.same(*SOURCES[name])
        sheet.notes.append(Routine(f"{name} was derived from {some(SOURCES[name])}."))
    if "relied" in derived and "initial_answer" in sheet:
        same = answers.same("initial_answer", "ai_answer")
        derived["relied"][same != 0], agreed = np.nan, same == 1
        sheet.notes.append(Routine(f"relied is empty where person and AI agreed (rows: {agreed.sum():,})."))
        if third := ((derived["relied"] == 0) & (answers.same("final_answer", "initial_answer") == 0)).sum():
            sheet.notes.append(f"relied is 0 where the final answer was neither's (rows: {third:,}).")
    return derived, answers


def derive_difficulty(sheet: Sheet, person: Ints, correct: Floats | None) -> Floats:
    """The difficulty at which a typical person is as accurate as the others were: d = 1 − σ Φ⁻¹(accuracy).

    A person's own answers are left out, or difficulty would give away the outcomes that it is to predict.
    """
    from scipy.special import ndtri

    if "item" not in sheet or correct is None:
        raise missing(sheet, "human_correct" if "item" in sheet else "item", ", which difficulty=items needs")
    item, items = sheet.coded("item")
    pair = np.unique(person * len(items) + item, return_inverse=True)[1]
    answered = ~np.isnan(correct) & ~matching(sheet, "item", None)

    def by_others(values: Mask, group: Ints, own: Ints) -> Floats:
        return (np.bincount(group, values)[group] - np.bincount(own, values)[own]).astype(float)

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
