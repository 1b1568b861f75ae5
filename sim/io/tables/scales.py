"""Columns that end up on 0-1: difficulty, signals, ratings and yes-or-no columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...notes import Routine
from .cells import Floats, mask, pc
from .filters import matching
from .layout import Cell, Layout, Scale, Span
from .sheets import Sheet

_ROUNDING = 1e-9
_SEVEN_POINTS = Span(1, 7)


def read_scaled(sheet: Sheet, name: str, scale: Scale | None, flag: bool = False) -> Floats:
    """The column on 0-1, with NaN where it is empty. A `flag` may only be 0 or 1."""
    if scale is None:
        if flag:
            return sheet.flags(name)
        hint = f" If it has another scale, set scale.{name}='[low,high]'."
        return _within(sheet, name, sheet.numbers(name), f"is outside 0 to 1.{hint}")
    if not isinstance(scale, Span):
        sheet.notes.append(Routine(f"{name} was mapped from the labels in its scale."))
        return _from_labels(sheet, name, scale)
    start, stop = scale
    values = sheet.numbers(name)
    if (top := max(start, stop)) > 1:
        sheet.refuse(mask(pc.ends_with(sheet.strings(name), "%")), name, "is a share, and needs no scale.")
    if top >= 100 and (values % 1 > 0).any() and np.nanmax(np.abs(values)) <= 1:
        raise sheet.error(None, name, f"on 0-1 already, but its scale is given as {start:g} to {stop:g}.")
    values = _within(sheet, name, (values - start) / (stop - start), f"is outside {start:g} to {stop:g}.")
    if flag:
        sheet.refuse(values % 1 > 0, name, f"is neither {start:g} nor {stop:g}.")
    sheet.notes.append(Routine(f"{name} was mapped from {start:g}-{stop:g} to 0-1."))
    return values


def _within(sheet: Sheet, name: str, values: Floats, message: str) -> Floats:
    sheet.refuse((values < -_ROUNDING) | (values > 1 + _ROUNDING), name, message)
    return values.clip(0, 1) + 0.0  # A reversed scale gives -0.


def _from_labels(sheet: Sheet, name: str, labels: Mapping[Cell, Any]) -> Floats:
    values = np.full(len(sheet), np.nan)
    read = matching(sheet, name, None)
    for label, value in labels.items():
        rows = matching(sheet, name, label)
        values[rows] = np.nan if value is None else value
        read |= rows
    sheet.refuse(~read, name, f"is not among the labels of its scale ({', '.join(map(str, labels))}).")
    return values


def read_ratings(sheet: Sheet, layout: Layout) -> dict[str, Floats]:
    """Ratings on 0-1. With no scale given, a column is on 0-1 or in whole points from 1 to 7."""
    rated = [name for name in layout.recorded("rating") if name in sheet]
    scales = {name: layout.scale.get(name, layout.scale.get("ratings")) for name in rated}
    unscaled = {name: sheet.numbers(name) for name, scale in scales.items() if scale is None}
    given = {name: values[~np.isnan(values)] for name, values in unscaled.items()}
    # Judged by most cells, so that a stray value gets the blame and does not change the scale.
    in_points = {name for name, v in given.items() if (v > 1 + _ROUNDING).sum() > (v < 1).sum()}
    for name, values in unscaled.items():
        only_ones = given[name].size > 0 and (given[name] == 1).all()
        if name in in_points or (only_ones and in_points):
            message = f"is not a whole rating from 1 to 7. Give the scale, as in scale.{name}='[0,100]'."
            sheet.refuse((values < 1) | (values > 7) | (values % 1 > 0), name, message)
            scales[name] = _SEVEN_POINTS
            if given[name].max() < 7:
                sheet.notes.append(
                    f"{name} was taken for a 7-point rating, but never exceeds {given[name].max():g}. "
                    f"If its scale is shorter, set scale.{name}."
                )
        elif only_ones:
            note = f"{name} is always 1, which was taken as the top of 0-1. If not, set scale.{name}."
            sheet.notes.append(note)
    return {name: read_scaled(sheet, name, scale) for name, scale in scales.items()}
