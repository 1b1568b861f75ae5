"""Columns worked out from others: outcomes from the answers, and difficulty from the items."""

from typing import NamedTuple

import numpy as np

from .columns import missing
from .filters import matching
from .layout import ANSWERS, Layout
from .names import some
from .sheets import MISSING, Floats, Ints, Mask, Sheet

Answer = str | float
SOURCES = {
    "human_correct": ("initial_answer", "true_answer"),
    "ai_correct": ("ai_answer", "true_answer"),
    "relied": ("ai_answer", "final_answer"),
}
TYPICAL_SIGMA_H = 0.4  # The median of Ding's people.
_PRIOR_TRIALS = 2  # How far a rarely seen item is drawn toward the overall accuracy.
_MAYBE_ANSWERS = {"none", "-", "."}  # No answer, unless the true answers use them.
_FEW_ROWS = 10
_FEW_ANSWERS = 5


class CodedAnswers(NamedTuple):
    codes: dict[str, Floats]
    """For each column of answers, a position in `names`, or NaN."""
    names: tuple[str, ...]

    def same(self, one: str, other: str) -> Floats:
        """NaN where either is empty or absent."""
        first = next(iter(self.codes.values()))
        gap = self.codes.get(one, first * np.nan) - self.codes.get(other, np.nan)
        return np.where(np.isnan(gap), np.nan, gap == 0)


def derive_outcomes(sheet: Sheet, layout: Layout) -> tuple[dict[str, Floats], CodedAnswers]:
    """Those of the three 0/1 columns that the sheet lacks and its answers give; and the answers."""
    derivable = [name for name, sources in SOURCES.items() if all(source in sheet for source in sources)]
    if present := [name for name in derivable if name in sheet]:
        sheet.notes.append(f"Read from the file, and not derived from the answers: {some(present)}.")
    wanted = [name for name in derivable if name not in sheet]
    if not (wanted or {"ai_correct", "relied"} <= set(derivable)):
        return {}, CodedAnswers({}, ())
    answers, derived = _code_answers(sheet, layout), {}
    for name in wanted:
        derived[name] = answers.same(*SOURCES[name])
        sheet.notes.append(f"{name} was derived from {some(SOURCES[name])}.")
    if "relied" in derived and "initial_answer" in sheet:
        same = answers.same("initial_answer", "ai_answer")
        derived["relied"][same != 0], agreed = np.nan, same == 1
        sheet.notes.append(f"relied is empty where person and AI agreed (rows: {agreed.sum():,}).")
        if third := ((derived["relied"] == 0) & (answers.same("final_answer", "initial_answer") == 0)).sum():
            sheet.notes.append(f"relied is 0 where the final answer was neither's (rows: {third:,}).")
    return derived, answers


def _code_answers(sheet: Sheet, layout: Layout) -> CodedAnswers:
    """One code per answer across the columns, ignoring case and number format."""
    code_of: dict[Answer, int] = {}
    answers: dict[str, Floats] = {}
    spelt: dict[Answer, str] = {}
    given: dict[str, set[Answer]] = {}
    for name in ANSWERS:
        if name not in sheet:
            continue
        codes, texts = sheet.coded(name)
        numbers = np.empty(len(texts))
        numbers[codes] = sheet.numbers_or_nan(name)
        numbers[[len(text) > 15 for text in texts]] = np.nan  # A float would lose digits.
        keys = [_canonical(text if np.isnan(n) else n) for text, n in zip(texts, numbers, strict=True)]
        spelt = dict(zip(keys, texts, strict=True)) | spelt
        for label, answer in layout.renamed_answers(name).items():
            for code in np.unique(codes[matching(sheet, name, label)]):
                keys[code] = _canonical(answer)
        blank = set(MISSING) - (_MAYBE_ANSWERS if name == "true_answer" else code_of.keys())
        known = len(code_of)
        table = np.array([-1 if key in blank else code_of.setdefault(key, len(code_of)) for key in keys])
        answers[name] = np.where(table < 0, np.nan, table)[codes]
        given[name] = set(keys) - blank
        if known and (new := [text for text, code in zip(texts, table, strict=True) if code >= known]):
            sheet.notes.append(
                f"{name} holds answers that are never right: {some(sorted(new))}. If one stands for no "
                f"answer, set scale.{name}='{{ANSWER:null}}'."
            )
    _check_codes(sheet, layout, given)
    return CodedAnswers(answers, tuple(spelt.get(key) or _listed({key})[1:-1] for key in code_of))


def _check_codes(sheet: Sheet, layout: Layout, given: dict[str, set[Answer]]) -> None:
    """Refuse columns that code the same answers otherwise than the first does, as 0/1 beside -1/1."""
    (first, right), *others = given.items()
    mends = {}
    for name, own in others:
        labels = layout.renamed_answers(name)
        never_right, never_given = own - right - set(map(_canonical, labels.values())), right - own
        if not (never_right and never_given):
            continue
        # Among many possible answers, it is usual for some to be never right and others never given.
        shifted = any({isinstance(key, float) and key + step for key in right} <= own for step in (-1, 1))
        if len(right) <= _FEW_ANSWERS or shifted or (own.isdisjoint(right) and len(sheet) >= _FEW_ROWS):
            pairs = "THEIRS:RIGHT,…"
            if len(own) == len(right) and not labels and all(isinstance(key, float) for key in own | right):
                pairs = ",".join(f"{a:g}:{b:g}" for a, b in zip(sorted(own), sorted(right), strict=True))
            mends[name] = f"scale.{name}='{{{pairs}}}'"
    if mends:
        holdings = " and ".join(f"{name} holds {_listed(given[name])}" for name in mends)
        message = (
            f"the answers are coded in different ways: {first} holds {_listed(right)}, but {holdings}. "
            f"Say which answer each code stands for, as in {' '.join(mends.values())}. "
            "Map a code to null if it is no answer, and to itself if it is a wrong one."
        )
        raise sheet.error(None, None, message)


def _listed(keys: set[Answer]) -> str:
    return f"({some(sorted(f'{key:g}' if isinstance(key, float) else str(key) for key in keys))})"


def _canonical(answer: object) -> Answer:
    if isinstance(answer, int | float):
        return float(answer)
    text = "" if answer is None else str(answer).casefold()
    return {"true": 1.0, "false": 0.0}.get(text, text)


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
        f"difficulty was derived from other people's accuracy on each item (median answers: "
        f"{np.median(seen[seen > 0]):g}). This sets a typical person's sigma_h near {TYPICAL_SIGMA_H}."
    )
    return np.where(seen > 0, (1 - TYPICAL_SIGMA_H * ndtri(accuracy)).clip(0, 1), np.nan)
