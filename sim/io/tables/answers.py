"""Reads a classifier's answers: its outputs with the true labels, or just how each item went."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ....agents.ais.replay import CONFIDENCES
from ....agents.distributions import Array
from ...errors import InputError
from .grids import Grid
from .names import NUMBER, as_seen, letters, misspelling, natural_key, normalise, some
from .sheets import Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd

OUTPUT = re.compile(r"(p|prob|probability|logit)(?:_(.+)|(\d+))")
FEATURE = re.compile(r"feature(_.+|\d+)")
SUMMARY = re.compile(r"max|min|mean|avg|sum|std|var|norm|margin|gap|diff|entropy|top\d*|true|label|pred\w*")
LEVELS = ("difficulty", "human_accuracy")
REPORTED = ("confidence", *(f"{name}_confidence" for name in CONFIDENCES))
_NAMED = ("label", "item", "correct", *REPORTED, *LEVELS)
_SPELLINGS = {letters(name): name for name in _NAMED}
_NAMING = "To name them in order, set columns='[label,p_0,p_1]' or '[label,logit_*]' (ai.columns in a run)."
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
    def feature_names(self) -> list[str]:
        """The columns of `features`, in order."""
        return _feature_columns(self.sheet)

    @property
    def unused(self) -> list[str]:
        return [header for name, header in self.sheet.headers.items() if not _is_header(name)]


def _feature_columns(sheet: Sheet) -> list[str]:
    return sorted(filter(FEATURE.fullmatch, sheet.names), key=natural_key)


def _standard(name: str) -> str:
    """Respells a header such as HumanAccuracy, or the `# label` that `numpy.savetxt` writes."""
    name = name.removeprefix("#").lstrip("_") or name
    return _SPELLINGS.get(letters(name), name)


def _is_header(name: str) -> bool:
    name = _standard(name)
    return name in _NAMED or bool(OUTPUT.fullmatch(name) or FEATURE.fullmatch(name))


def _with_headers(grid: Grid, given: Sequence[str]) -> Grid:
    """Replaces the header, or supplies one. A name that ends in * numbers the remaining columns."""
    headers, remaining = [], range(len(grid.headers) - len(given) + 1)
    for name in map(str, given):
        headers += [f"{name[:-1]}{at}" for at in remaining] if name.endswith("*") else [name]
    if len(headers) != len(grid.headers):
        raise InputError(f"columns names {len(headers)} columns, but the table has {len(grid.headers)}.")
    has_number = any(re.fullmatch(NUMBER, header.replace(",", ".").strip()) for header in grid.headers)
    if has_number and grid.first_row > 1:  # What was taken for the header is an item.
        pairs = zip(grid.headers, grid.columns, strict=True)
        columns = [pa.chunked_array([[first], *cells.chunks], pa.string()) for first, cells in pairs]
        return Grid(headers, columns, grid.first_row - 1, grid.notes)
    return grid._replace(headers=headers)


def _name_columns(given: Sequence[str], grid: Grid) -> tuple[Grid, list[str]]:
    """Classes keep their case only if it tells them apart."""
    grid = _with_headers(grid, given) if given else grid
    names = list(map(normalise, grid.headers))
    names = [name if _standard(name) in names else _standard(name) for name in names]
    counts = Counter(names)
    for at, name in enumerate(names):
        if counts[name] > 1 and (match := OUTPUT.fullmatch(name)):
            names[at] = f"{match[1]}_{'_'.join(as_seen(grid.headers[at]).split()).partition('_')[2]}"
    return grid, names


def read_answers(data: "str | os.PathLike[str] | pd.DataFrame", columns: Sequence[str] = ()) -> Answers:
    return _answers(read_sheet(data, _is_header, partial(_name_columns, columns)))


def read_outcomes(path: str | os.PathLike[str], columns: Sequence[str] = ()) -> dict[str, Array]:
    """Returns each row's `correct`, each NAME_confidence, and how hard it is, if given."""
    return _outcomes(read_sheet(path, _is_header, partial(_name_columns, columns)))


def read_items(
    path: str | os.PathLike[str], columns: Sequence[str] = ()
) -> tuple[dict[str, Array], pa.Array | None]:
    """Returns the outcomes of each item, and the items' names if the file has any.

    Rows with the same name are one item, and must agree. A row with no name is an item of its own.
    """
    sheet = read_sheet(path, _is_header, partial(_name_columns, columns))
    outcomes = _outcomes(sheet)
    if "item" not in sheet:
        return outcomes, None
    names = [name or f"row {line}" for name, line in zip(sheet.text("item"), sheet.lines, strict=True)]
    coded = pa.array(names, pa.string()).dictionary_encode()
    item = coded.indices.to_numpy()
    first_rows = np.unique(item, return_index=True)[1]
    for name, values in outcomes.items():
        advice = (
            f"names an earlier row too, whose {name} differs. Give each item one row, or a name of its own."
        )
        sheet.refuse(values != values[first_rows][item], "item", advice)
    return {name: values[first_rows] for name, values in outcomes.items()}, coded.dictionary


def _outcomes(sheet: Sheet) -> dict[str, Array]:
    outcomes = {name: _proportions(sheet, name) for name in REPORTED if name in sheet}
    if "correct" in sheet and outcomes:
        outcomes["correct"] = sheet.flags("correct")
        sheet.refuse(np.isnan(outcomes["correct"]), "correct", "is not 0 or 1.")
    elif any(map(OUTPUT.fullmatch, sheet.names)):
        answers = _answers(sheet)
        outcomes = {
            "top_confidence": answers.probabilities.max(axis=1),
            "correct": answers.correct,
        } | outcomes
    else:
        wanted = "either correct and confidence, or label and p_CLASS or logit_CLASS for each class"
        message = f"the columns must be {wanted}. They are {some(sheet.names)}. {_NAMING}"
        raise sheet.error(None, None, message)
    if "confidence" in outcomes:
        if "top_confidence" in sheet:
            raise sheet.error(None, None, "confidence and top_confidence mean the same. Keep one.")
        outcomes["top_confidence"] = outcomes.pop("confidence")
    return outcomes | _difficulties(sheet)


def _answers(sheet: Sheet) -> Answers:
    columns, are_logits = _output_columns(sheet)
    names = list(columns.values())
    outputs = _matrix(sheet, names)
    label = _labels(sheet, list(columns))
    _refuse_summaries(sheet, columns, outputs, label)
    probabilities = _softmax(sheet, outputs) if are_logits else _probabilities(sheet, names, outputs)
    features = _matrix(sheet, _feature_columns(sheet))
    return Answers(sheet, list(columns), label, probabilities, features, _difficulties(sheet))


def _refuse_summaries(sheet: Sheet, columns: dict[str, str], outputs: Array, label: Array) -> None:
    """A column such as logit_max would pass for a class that no item has, and change every probability."""
    classes, used = list(columns), np.unique(label)
    numbered = all(classes[at].isdecimal() for at in used)
    for at in np.setdiff1d(range(len(classes)), used):
        if classes[at].isdecimal():
            continue
        copies = ((outputs == outputs[:, [at]]).sum(axis=1) > 1).all() and np.median(outputs[:, at]) != 0
        if numbered or SUMMARY.fullmatch(classes[at].partition("_")[0]) or copies:
            advice = "no item has this label, and it does not look like a class. Remove it, or rename it"
            raise sheet.error(None, columns[classes[at]], f"{advice} feature_{classes[at]}.")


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
        present = f"only {matches[0][0]}" if matches else f"none among {some(sheet.names)}"
        message = f"two or more classes need a column p_CLASS or logit_CLASS; found {present}. {_NAMING}"
        raise sheet.error(None, None, message)
    return {name: columns[name] for name in sorted(columns, key=natural_key)}, kinds == ["logit"]


def _class_name(text: str) -> str:
    """So that the labels 3, 03 and 3.0 all find p_3, as does the 3.000e+00 that `numpy.savetxt` writes."""
    if re.fullmatch(r"\d\.\d+e\+\d\d", text) and float(text).is_integer():
        return str(int(float(text)))
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", "_".join(text.split()))


def _labels(sheet: Sheet, classes: list[str]) -> Array:
    codes, texts = sheet.coded("label")
    position = {name: at for at, name in enumerate(classes)}
    positions = [position.get(_class_name(t), position.get(_class_name(normalise(t)), -1)) for t in texts]
    label = np.array(positions)[codes]
    sheet.refuse(label < 0, "label", f"is not one of the classes that have a column ({some(classes, 12)}).")
    if np.ptp(label) == 0:
        message = f"every item is of one class, {classes[label[0]]}. Give two or more."
        raise sheet.error(None, "label", message)
    return label


def _matrix(sheet: Sheet, names: list[str]) -> Array:
    matrix = np.empty((len(names), len(sheet)))
    for values, name in zip(matrix, names, strict=True):
        values[:] = sheet.numbers(name)
        sheet.refuse(np.isnan(values), name, "is not a number, and every item needs one.")
    return matrix.T


def _proportions(sheet: Sheet, name: str) -> Array:
    values = _matrix(sheet, [name])[:, 0]
    sheet.refuse((values < 0) | (values > 1), name, "is outside 0 to 1.")
    return values


def _difficulties(sheet: Sheet) -> dict[str, Array]:
    if all(name in sheet for name in LEVELS):
        raise sheet.error(None, None, "difficulty and human_accuracy each say how hard an item is. Keep one.")
    if not any(name in sheet for name in LEVELS):
        for name in LEVELS:
            if close := misspelling(name, sheet.names):
                raise sheet.error(None, close, f"is this {name}? If so, spell it so. If not, rename it.")
    return {name: _proportions(sheet, name) for name in LEVELS if name in sheet}


def _probabilities(sheet: Sheet, names: list[str], probabilities: Array) -> Array:
    for name, values in zip(names, probabilities.T, strict=True):
        advice = "is not a probability from 0 to 1. If these are logits, name the columns logit_CLASS."
        sheet.refuse((values < 0) | (values > 1 + 1e-6), name, advice)
    # A file rounded to a few decimals misses 1 by up to half a unit a class.
    units = (10.0**-d for d in (2, 3, 4) if np.allclose(probabilities.round(d), probabilities, 0, 1e-9))
    tolerance = np.clip(len(names) * next(units, 0) / 2, SUM_TOLERANCE, 0.1)
    sums = probabilities.sum(axis=1)
    if (off := np.abs(sums - 1) > tolerance + 1e-9).any():
        row = int(off.argmax())
        message = (
            f"the probabilities in {some(names, 12)} sum to {sums[row]:.4g}, not 1 "
            f"({off.sum():,} of {len(sheet):,} rows are off). Is a class missing, or a column no class?"
        )
        raise sheet.error(row, None, message)
    return probabilities.clip(0, 1)


def _softmax(sheet: Sheet, logits: Array) -> Array:
    from scipy.special import softmax

    if logits.min() >= 0 and np.allclose(logits.sum(axis=1), 1, 0, SUM_TOLERANCE):
        raise sheet.error(None, None, "the logit_ columns hold probabilities. Name them p_CLASS.")
    return softmax(logits, axis=1)
