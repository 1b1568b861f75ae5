"""Reads a classifier's answers: its outputs with the true labels, or just how each item went."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...agents.ais.replay import CONFIDENCES
from ...agents.distributions import Array
from .names import natural_key, normalise, some
from .sheets import Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd

OUTPUT = re.compile(r"(p|prob|probability|logit)(?:_(.+)|(\d+))")
FEATURE = re.compile(r"feature(_.+|\d+)")
LEVELS = ("difficulty", "human_accuracy")
REPORTED = ("confidence", *(f"{name}_confidence" for name in CONFIDENCES))
SUM_TOLERANCE = 0.01
"""Half-precision outputs miss 1 by up to 0.004."""


@dataclass(frozen=True, eq=False)
class Answers:
    sheet: Sheet
    classes: list[str]
    label: Array
    """An index into `classes`."""
    probabilities: Array
    features: Array
    levels: dict[str, Array]
    """How hard each item is for people, under the name of its scale, if given."""

    @property
    def predicted(self) -> Array:
        return self.probabilities.argmax(axis=1)

    @property
    def correct(self) -> Array:
        return self.predicted == self.label

    @property
    def unused(self) -> list[str]:
        return [header for name, header in self.sheet.headers.items() if not _is_header(name)]


def _is_header(name: str) -> bool:
    known = name in ("label", "item", "correct", *REPORTED, *LEVELS)
    return known or bool(OUTPUT.fullmatch(name) or FEATURE.fullmatch(name))


def read_answers(data: "str | os.PathLike[str] | pd.DataFrame") -> Answers:
    return _answers(read_sheet(data, _is_header))


def read_outcomes(path: str | os.PathLike[str]) -> dict[str, Array]:
    """What `ai=replay` needs: `correct`, each NAME_confidence, and how hard each item is, if given."""
    sheet = read_sheet(path, _is_header)
    found = {name: _shares(sheet, name) for name in REPORTED if name in sheet}
    if "correct" in sheet and found:
        found["correct"] = sheet.flags("correct")
        sheet.refuse(np.isnan(found["correct"]), "correct", "is not 0 or 1.")
    elif any(map(OUTPUT.fullmatch, sheet.names)):
        answers = _answers(sheet)
        found = {"top_confidence": answers.probabilities.max(axis=1), "correct": answers.correct} | found
    else:
        wanted = "either correct and confidence, or label and p_CLASS or logit_CLASS for each class"
        raise sheet.error(None, None, f"the columns must be {wanted}. They are {some(sheet.names)}.")
    if "confidence" in found:
        if "top_confidence" in sheet:
            raise sheet.error(None, None, "confidence and top_confidence mean the same. Keep one.")
        found["top_confidence"] = found.pop("confidence")
    return found | _levels(sheet)


def _answers(sheet: Sheet) -> Answers:
    columns, are_logits = _output_columns(sheet)
    names = list(columns.values())
    outputs = _matrix(sheet, names)
    probabilities = _from_logits(sheet, outputs) if are_logits else _checked(sheet, names, outputs)
    features = _matrix(sheet, sorted(filter(FEATURE.fullmatch, sheet.names), key=natural_key))
    return Answers(
        sheet, list(columns), _labels(sheet, list(columns)), probabilities, features, _levels(sheet)
    )


def _output_columns(sheet: Sheet) -> tuple[dict[str, str], bool]:
    """Each class's column, in an order that does not depend on the file's, and whether they are logits."""
    matches = [match for name in sheet.names if (match := OUTPUT.fullmatch(name))]
    kinds = sorted({match[1] for match in matches})
    if len(kinds) > 1:
        raise sheet.error(None, None, f"there are both {kinds[0]}_ and {kinds[1]}_ columns. Keep one kind.")
    columns = {_class_name(match[2] or match[3]): match[0] for match in matches}
    if len(columns) < len(matches):
        twin = next(match[0] for match in matches if match[0] not in columns.values())
        raise sheet.error(None, twin, "another column is for the same class. Rename or remove one.")
    if len(columns) < 2:
        found = f"only {matches[0][0]}" if matches else f"none among {some(sheet.names)}"
        raise sheet.error(
            None, None, f"each of two or more classes needs a column p_CLASS or logit_CLASS; found {found}."
        )
    return {name: columns[name] for name in sorted(columns, key=natural_key)}, kinds == ["logit"]


def _class_name(text: str) -> str:
    """So that the labels 3, 03 and 3.0 all find p_3."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", normalise(text))


def _labels(sheet: Sheet, classes: list[str]) -> Array:
    codes, texts = sheet.coded("label")
    position = {name: at for at, name in enumerate(classes)}
    label = np.array([position.get(_class_name(text), -1) for text in texts])[codes]
    sheet.refuse(label < 0, "label", f"is not one of the classes that have a column ({some(classes, 12)}).")
    if np.ptp(label) == 0:
        raise sheet.error(
            None, "label", f"every item is of one class, {classes[label[0]]}. Give two or more."
        )
    return label


def _matrix(sheet: Sheet, names: list[str]) -> Array:
    matrix = np.empty((len(names), len(sheet)))
    for values, name in zip(matrix, names, strict=True):
        values[:] = sheet.numbers(name)
        sheet.refuse(np.isnan(values), name, "is not a number, and every item needs one.")
    return matrix.T


def _shares(sheet: Sheet, name: str) -> Array:
    values = _matrix(sheet, [name])[:, 0]
    sheet.refuse((values < 0) | (values > 1), name, "is outside 0 to 1.")
    return values


def _levels(sheet: Sheet) -> dict[str, Array]:
    if all(name in sheet for name in LEVELS):
        raise sheet.error(None, None, "difficulty and human_accuracy each say how hard an item is. Keep one.")
    return {name: _shares(sheet, name) for name in LEVELS if name in sheet}


def _checked(sheet: Sheet, names: list[str], probabilities: Array) -> Array:
    for name, values in zip(names, probabilities.T, strict=True):
        advice = "is not a probability from 0 to 1. If these are logits, name the columns logit_CLASS."
        sheet.refuse((values < 0) | (values > 1 + 1e-6), name, advice)
    # A file rounded to a few decimals misses 1 by up to half a unit a class.
    unit = next(
        (10.0**-d for d in (2, 3, 4) if np.allclose(probabilities.round(d), probabilities, 0, 1e-9)), 0
    )
    sums = probabilities.sum(axis=1)
    off = np.abs(sums - 1) > np.clip(len(names) * unit / 2, SUM_TOLERANCE, 0.1) + 1e-9
    if off.any():
        row = int(off.argmax())
        raise sheet.error(
            row,
            None,
            f"the probabilities in {some(names, 12)} sum to {sums[row]:.4g}, not 1 "
            f"({off.sum():,} of {len(sheet):,} rows are off). Is a class missing?",
        )
    return probabilities.clip(0, 1)


def _from_logits(sheet: Sheet, logits: Array) -> Array:
    from scipy.special import softmax

    if logits.min() >= 0 and np.allclose(logits.sum(axis=1), 1, 0, SUM_TOLERANCE):
        raise sheet.error(None, None, "the logit_ columns hold probabilities. Name them p_CLASS.")
    return softmax(logits, axis=1)
