"""From a formula and a table of trials to its terms' columns."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..errors import InputError
from .expressions import read_expression
from .formula_columns import read_columns
from .terms import MOST_TERMS, Part, end_of_factor, learn_parts, spelt

_ADVICE = "takes only the terms, as in 'condition * block + age', with the intercept"


class TermColumn(NamedTuple):
    name: str
    parts: tuple[Part, ...]
    values: Array


def _with_stand_ins(key: str, formula: str) -> tuple[str, dict[str, tuple[str, str]]]:
    """The formula with f0, f1, ... for its factors, and the name and expression of each.

    formulaic would run a factor as Python, so it sees only these.
    """
    pieces, aliases, position = [], {}, 0
    while position < len(formula):
        if operator := re.compile(r"[-+*/:^()\s]|%in%|\d(?![\w.])").match(formula, position):
            pieces.append(operator[0])
            position = operator.end()
            continue
        if (end := end_of_factor(formula, position)) == position:
            raise InputError(f"{key} {_ADVICE}. Put arithmetic in I(...), and an odd name in `backticks`.")
        pieces.append(f" {aliases.setdefault(spelt(key, formula[position:end]), f'f{len(aliases)}')} ")
        position = end
    return "".join(pieces), {alias: factor for factor, alias in aliases.items()}


def variables_of(key: str, formula: str) -> set[str]:
    """The columns that a formula reads. A message about it blames the setting `key`."""
    factors = _with_stand_ins(key, formula)[1].values()
    return {name for _, text in factors for name in read_expression(key, text).variables}


def _codings(key: str, formula: str, is_factor: Mapping[str, bool]) -> Iterator[list[tuple[str, bool]]]:
    """For each product in the expanded formula, its factors, and whether each goes without its baseline."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    data = pd.DataFrame(
        {alias: pd.Categorical(["a", "b"]) if is_factor[alias] else [0, 1] for alias in is_factor}
    )
    try:
        parsed: Any = Formula.from_spec(formula)
        if len(parsed) > MOST_TERMS + 1:
            raise InputError(f"{key} has {len(parsed) - 1:,} terms, and the limit is {MOST_TERMS}.")
        if "1" not in map(str, parsed) or re.search(
            r"\d", re.sub(r"f\d+|^1", "", " ".join(map(str, parsed)))
        ):
            raise InputError(f"{key} {_ADVICE}.")
        structure = parsed.get_model_matrix(data, context={}).model_spec.structure
    except InputError:
        raise
    except (FormulaicError, ValueError, TypeError, RecursionError):
        raise InputError(f"{key} cannot be read. It {_ADVICE}.") from None
    for term in structure:
        for scoped in term.scoped_terms:
            if scoped.factors:
                yield [(coded.factor.expr, coded.reduced) for coded in scoped.factors]


def term_columns(key: str, formula: str, trials: pd.DataFrame) -> list[TermColumn]:
    """One for each term but the intercept. Numbers are a covariate, and text or a Categorical a factor."""
    formula, factors = _with_stand_ins(key, formula)
    columns = read_columns(key, [read_expression(key, text) for _, text in factors.values()], trials)
    unreduced = {
        alias: learn_parts(key, *factor, columns, reduced=False) for alias, factor in factors.items()
    }
    terms = []
    for coding in _codings(
        key, formula, {alias: bool(parts[0].coding) for alias, parts in unreduced.items()}
    ):
        choices = [
            learn_parts(key, *factors[alias], columns) if reduced else unreduced[alias]
            for alias, reduced in coding
        ]
        if (count := len(terms) + prod(map(len, choices))) > MOST_TERMS:
            raise InputError(f"{key} has at least {count:,} terms, and the limit is {MOST_TERMS}.")
        # The first factor's levels change fastest.
        terms += [parts[::-1] for parts in product(*choices[::-1])]
    if not terms:
        raise InputError(f"{key} gives no term that varies.")
    distinct = {part.name: part for parts in terms for part in parts}
    values = {name: part.values(key, columns) for name, part in distinct.items()}
    return [
        TermColumn(
            ":".join(part.name for part in parts),
            parts,
            np.prod([values[part.name] for part in parts], axis=0),
        )
        for parts in terms
    ]
