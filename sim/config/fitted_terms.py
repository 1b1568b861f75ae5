"""A fit's terms as population.json holds them, and as format 2 held them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..errors import InputError, one_line
from .expressions import as_numbers
from .formula_columns import read_column
from .levels import as_columns
from .terms import Part, end_of_factor, learn_parts, named_part, part_name, split_term

KEY = "population: a fitted effect"
_REACH = {"spline": 0.1, "polynomial": 0.25, "plain": 10}
"""How far beyond the fitted values a term of each shape serves, in widths of their range. These are ours."""
_LINEAR = re.compile(r"(center|scale|standardize)\(\w+\)")
_NAME = re.compile(r"(?<![\w.'\"])[^\W\d]\w*\b(?![(.=])")


class FittedPart(NamedTuple):
    name: str
    variables: set[str]
    means: Array
    """Each fitted person's, over their trials."""
    part: Part | None
    """None where format 2 kept too little to compute it for other people."""
    rescaled: tuple[float, float] = (1.0, 0.0)
    """For format 2, the slope and offset that make up for what it did not keep."""


def stored_terms(
    terms: Sequence[Sequence[Part]], trials: pd.DataFrame, first_trial: Array
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Each term's entry, and the record's `people`.

    That has the parts, each person's means of them, the people's covariates, the factors' levels, and
    the range of each column of numbers.
    """
    starts, lengths = first_trial[:-1], np.diff(first_trial)

    def varies(values: Array) -> bool:
        return bool((values != np.repeat(values[starts], lengths)).any())

    def means(values: Array) -> Array:
        return np.add.reduceat(values, starts) / lengths

    def within_share(values: Array) -> float:
        within = means((values - means(values).repeat(lengths)) ** 2).mean()
        return float(within / (within + means(values).var())) if varies(values) else 0.0

    parts = {part.name: part for term in terms for part in term}
    values, covariates, levels, ranges = {}, {}, {}, {}
    for part in parts.values():
        # The fit has checked these columns, with all of each formula in view.
        columns = {
            name: read_column(KEY, name, trials, is_factor=True, as_is=True)
            for name in part.read(KEY).variables
        }
        values[part.name] = part.values(KEY, columns)
        for name, column in sorted(columns.items()):
            if isinstance(column, pd.Categorical):
                levels[name] = list(column.categories)
            else:
                ranges[name] = [float(column.min()), float(column.max())]
            if not varies(column := np.asarray(column)):
                covariates[name] = column[starts].tolist()
    entries: list[dict[str, Any]] = [{"parts": [part.name for part in term]} for term in terms]
    for entry in entries:
        if within := [name for name in entry["parts"] if varies(values[name])]:
            entry["within"], values[":".join(within)] = within, prod(values[name] for name in within)
            entry["within_share"] = within_share(values[":".join(within)])
    return entries, {
        "parts": {name: part.record() for name, part in parts.items()},
        "means": {name: means(column).tolist() for name, column in values.items()},
        "covariates": covariates,
        "levels": levels,
        "ranges": ranges,
    }


def check_reach(fitted: FittedPart, people: Mapping[str, Any], columns: Mapping[str, Any]) -> None:
    """Refuses values in `columns` that lie too far beyond those of the record's `people` for this part."""
    if not fitted.part or fitted.part.coding:
        return
    reach = _REACH[fitted.part.read(KEY).shape]
    for name in sorted(fitted.variables - people["levels"].keys()):
        # Earlier releases saved no ranges, but did save each person's value.
        if not (met := people.get("ranges", {}).get(name) or people["covariates"].get(name)):
            continue
        low, high, values = min(met), max(met), as_numbers(columns[name])
        beyond = np.maximum(low - values, values - high)
        if beyond.max() > reach * (high - low) > 0:
            advice = (
                "A share is typed as 20% or 0.2."
                if low >= 0 and high <= 1
                else "Stay near that range, and give a distribution a low and a high."
            )
            raise InputError(
                f"{KEY}, {fitted.name}, was fitted where {name} is {low:.4g} to {high:.4g}, and says nothing "
                f"of {values[beyond.argmax()]:.4g}. {advice}"
            )


def part_names(term: str, effect: Mapping[str, Any]) -> list[str]:
    """The names of a fitted term's parts. Format 2 did not list them, so they are read from its name."""
    return effect.get("parts") or [part_name(*piece) for piece in split_term(term)]


def fitted_parts(record: Mapping[str, Any]) -> dict[str, FittedPart]:
    """The parts of one model's record, by name."""
    try:
        return _parts(record)
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{KEY} is damaged in population.json ({one_line(error)}). Fit it again.") from None


def _parts(record: Mapping[str, Any]) -> dict[str, FittedPart]:
    people = record.get("people", {})
    if "parts" not in people:
        terms = [term for entry in record["fitted"].values() for term in entry.get("effects", {})]
        pieces = dict.fromkeys(piece for term in terms for piece in split_term(term))
        return {part_name(*piece): _migrated(*piece, people) for piece in pieces}
    parts = [Part(name, **entry) for name, entry in people["parts"].items()]
    return {
        part.name: FittedPart(part.name, part.read(KEY).variables, np.array(people["means"][part.name]), part)
        for part in parts
    }


def _migrated(factor: str, label: str | None, people: Mapping[str, Any]) -> FittedPart:
    """Format 2 kept only a part's name and means, with the people's covariates and the factors' levels."""
    name = part_name(factor, label)
    means = np.array(people["means"][name])
    try:
        part = named_part(KEY, factor, label)
        expression = part.read(KEY)
    except InputError:  # It calls something that is not listed, so only its means can serve.
        return FittedPart(name, set(_NAME.findall(factor)), means, None)
    variables, level = expression.variables, part.level(KEY)
    unknown = FittedPart(name, variables, means, None)
    covariates = {key: values for key, values in people["covariates"].items() if key in variables}
    columns = as_columns(covariates) if covariates.keys() == variables else None

    if level is not None and expression.is_variable:
        coding = {other: float(other == level) for other in people["levels"][min(variables)]}
        return unknown._replace(part=replace(part, coding=coding))
    if end_of_factor(factor, 0) < len(factor) or factor.startswith("("):
        # Its means are of the wrong column: {age - 40} was read as age.
        if columns is None or expression.learns:
            raise InputError(f"{KEY}, {name}, was saved wrongly by an earlier release. Fit it again.")
        return unknown._replace(part=part, means=part.values(KEY, columns))
    if label is None and not expression.learns:
        return unknown._replace(part=part)
    with suppress(InputError):
        # It learnt from the trials. Learning from the people gives the same, up to a line, or it is no use.
        for relearnt in learn_parts(KEY, factor, part.expression, columns) if columns else ():
            values = relearnt.values(KEY, columns or {})
            if relearnt.label == label and len(set(values)) > (1 if _LINEAR.fullmatch(factor) else 2):
                slope, offset = np.polyfit(values, means, 1)
                if np.abs(slope * values + offset - means).max() < 1e-8 * np.ptp(means):
                    return unknown._replace(part=relearnt, rescaled=(slope, offset))
    return unknown
