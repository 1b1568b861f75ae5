"""A term's parts, as data. A fit and a simulation compute their columns from the same ones."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..errors import InputError, suggest
from .expressions import QUOTED, Expression, as_numbers, quoted, read_expression
from .levels import as_factor, find_level, meaning
from .transforms import contrast_codings

MOST_TERMS = 100


@dataclass(frozen=True)
class Part:
    """A term is the product of its parts, as age:block[T.late] is of two."""

    name: str
    expression: str
    label: str | None = None
    """Which of the expression's columns it is, as T.late is of block."""
    learnt: dict[str, Any] = field(default_factory=dict)
    """For each transform in the expression, its centre, scale, coefficients or knots."""
    coding: dict[str, float] | None = None
    """Of a factor, the value that each level gives this column."""

    def record(self) -> dict[str, Any]:
        """The part as population.json holds it, under its name."""
        return {key: value for key, value in asdict(self).items() if value and key != "name"}

    def read(self, key: str) -> Expression:
        return read_expression(key, self.expression)

    def level(self, key: str) -> str | None:
        """The level at which the part is 1, if it is 0 at every other."""
        expression = self.read(key)
        has_contrasts = expression.factor and expression.factor.contrast != "Treatment"
        if self.label is None or expression.is_basis or has_contrasts:
            return None
        return self.label.removeprefix("T.")

    def named_levels(self, key: str, variable: str) -> list[str]:
        """The levels of a variable that the part singles out, as arm[T.plain] and I(arm == 'plain') do."""
        expression, level = self.read(key), self.level(key)
        if expression.is_variable and level is not None:
            return [level]
        return sorted(level for name, level in expression.compared if name == variable)

    def learns(self, key: str) -> bool:
        """Whether a person's value depends on who else there is."""
        return self.read(key).learns or (self.label is not None and self.level(key) is None)

    def cannot_learn(self, key: str, reason: str) -> InputError:
        return InputError(
            f"{key}: {self.name} takes its centre, scale or levels from the people, so {reason}. "
            "Write out the numbers or the level, as in I(age-40) or role[T.surgeon]."
        )

    def identity(self, key: str) -> tuple[str, Any]:
        """The same for C(dose)[T.10.0] and dose[T.10]."""
        level = self.level(key)
        return self.read(key).identity, self.label if level is None else meaning(level)

    def values(self, key: str, columns: Mapping[str, Any]) -> Array:
        """NaN at a level that the coding lacks."""
        value = self.read(key).evaluate(key, columns, self.learnt, learning=False)
        if self.coding:
            factor = as_factor(value)
            levels = [find_level(key, level, list(self.coding)) for level in factor.categories]
            return np.array([np.nan if level is None else self.coding[level] for level in levels])[
                factor.codes
            ]
        try:
            numbers = as_numbers(value[self.label] if self.read(key).is_basis else value)
        except (ValueError, KeyError) as error:
            raise InputError(f"{key}: {self.name} needs numbers, and {error}.") from None
        if not np.isfinite(numbers).all():
            row, names = int(np.isfinite(numbers).argmin()), sorted(self.read(key).variables)
            where = " and ".join(f"{name} is {columns[name][row]}" for name in names)
            raise InputError(f"{key}: {self.name} is not a finite number where {where}.")
        return numbers


def learn_parts(
    key: str, name: str, text: str, columns: Mapping[str, Any], reduced: bool = True
) -> list[Part]:
    """A part for each column that the expression gives. A `reduced` factor has none for its baseline."""
    expression, part = read_expression(key, text), Part(name, text)
    value = expression.evaluate(key, columns, part.learnt, learning=True)
    if isinstance(value, dict):
        return [replace(part, name=f"{name}[{label}]", label=label) for label in value]
    if not isinstance(value, pd.Categorical):
        return [part]
    levels = list(value.categories)
    if len(levels) > MOST_TERMS:
        raise InputError(f"{key}: {name} has {len(levels):,} levels. Is it meant as a number?")

    def known(level: Any) -> str:
        if (match := find_level(key, level, levels)) is None:
            raise InputError(f"{key}: {name} names {level}, which no row has. {suggest(str(level), levels)}")
        return match

    contrast, baseline, order = expression.factor or ("Treatment", None, None)
    if order is not None:
        order = list(dict.fromkeys(map(known, order)))
        if unlisted := [level for level in levels if level not in order]:
            raise InputError(
                f"{key}: {name} leaves out the level {unlisted[0]}. List it, or leave its rows out with "
                f"drop.{min(expression.variables)}={unlisted[0]}."
            )
    codings = contrast_codings(
        contrast, None if baseline is None else known(baseline), order or levels, reduced
    )
    return [
        replace(part, name=f"{name}[{label}]", label=label, coding=coding)
        for label, coding in codings.items()
    ]


def end_of_factor(text: str, start: int) -> int:
    """Where the name, `name`, call(...) or {expression} that begins at `start` ends."""
    name = re.compile(r"`[^`]*`|[\w.]*").match(text, start)
    assert name
    if not text.startswith(("(", "{"), name.end()):
        return name.end()
    depth = 0
    for token in re.compile(rf"{QUOTED}|[(){{}}]").finditer(text, name.end()):
        depth += (token[0] in "({") - (token[0] in ")}")
        if not depth:
            return token.end()
    return len(text)


def spelt(key: str, factor: str) -> tuple[str, str]:
    """A formula's factor as it is named in terms, and as an expression."""
    if re.fullmatch(r"`[^`]*`|[\w.]+", factor):
        return factor.strip("`"), quoted(factor.strip("`"))
    text = read_expression(key, factor[1:-1] if factor[0] + factor[-1] == "{}" else factor).text
    return text, text


def split_term(term: str) -> list[tuple[str, str | None]]:
    """Each part's factor and label."""
    pieces, start, position = [], 0, 0
    while position <= len(term):
        label = re.compile(r"\[(.*?)\]\s*(?=:|$)").match(term, position)
        if label or position == len(term) or term[position] == ":":
            pieces.append((term[start:position].strip(), label and label[1]))
            start = position = (label.end() if label else position) + 1
        else:
            position = max(end_of_factor(term, position), position + 1)
    return pieces


def part_name(factor: str, label: str | None) -> str:
    return factor if label is None else f"{factor}[{label}]"


def named_part(key: str, factor: str, label: str | None) -> Part:
    """A part that is known only by its name, and so has learnt nothing."""
    if not factor:
        raise InputError(f"{key}: a term's name is empty, or has a stray colon.")
    return Part(part_name(factor, label), spelt(key, factor)[1], label)


def parts_of(key: str, term: str) -> list[Part]:
    return [named_part(key, *piece) for piece in split_term(term)]
