"""The terms of a formula, which a fit and a simulation name and measure alike."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..errors import InputError, one_line, suggest
from ..io.tables.layout import LABELS

MOST_TERMS = 100
_LEVEL = re.compile(r"(?:C\()?`?(\w+)`?\)?\[(?:T\.)?(.*)\]")


class TermPart(NamedTuple):
    """A term is the product of its parts, as age:block[T.late] is of two."""

    name: str
    expression: str
    level: str | None = None
    """With it, the part is 1 where the column `expression` has this level, and else 0."""

    def variables(self, key: str) -> set[str]:
        if self.expression.isidentifier():
            return {self.expression}
        return _parsed(key, self.expression)[1]

    def values(self, key: str, rows: pd.DataFrame) -> Array:
        if self.level is not None:
            return as_levels(key, self.expression, rows) == self.level
        matrix = model_matrix(key, self.expression, rows)
        # The formula's parser respells an expression, as I(age**2) with spaces.
        if self.name not in matrix and (len(matrix.columns) > 1 or matrix.columns[0].endswith("]")):
            raise InputError(f"{key}: {self.name} is not a term. Name one of {', '.join(matrix)}.")
        return matrix[self.name if self.name in matrix else matrix.columns[0]].to_numpy(dtype=float)


def parts_of(term: str) -> list[TermPart]:
    names, depth = [""], 0
    for letter in term:
        depth += (letter in "([") - (letter in ")]")
        if letter == ":" and not depth:
            names.append("")
        else:
            names[-1] += letter
    return [
        TermPart(name, *found.groups())
        if (found := _LEVEL.fullmatch(name))
        else TermPart(name, _call_in(name))
        for name in map(str.strip, names)
    ]


def _call_in(name: str) -> str:
    """Of poly(age, 2)[1], the call that gives that column."""
    return re.sub(r"(?<=\))\[[^]]*\]$", "", name)


def _parsed(key: str, formula: str) -> tuple[Any, set[str]]:
    """With the columns that it reads."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    # formulaic's own list leaves out the argument of a transform that learns from the data.
    arguments = re.findall(r"\b(?:center|scale|standardize|poly|bs|cr)\(\s*(\w+)\s*[,)]", formula)
    try:
        parsed: Any = Formula.from_spec(formula)
        return parsed, {*map(str, parsed.required_variables), *arguments}
    except (FormulaicError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"{key}: {one_line(error)}") from None


def as_levels(key: str, name: str, rows: pd.DataFrame) -> Array:
    """A column as the names that terms give its values."""
    return _variable(key, name, rows).astype(str).to_numpy(dtype=str)


def model_matrix(key: str, formula: str, trials: pd.DataFrame) -> Any:
    """A column for each term but the intercept. Numbers are a covariate, and anything else a factor."""
    from formulaic.errors import FormulaicError

    parsed, variables = _parsed(key, str(formula))
    try:
        if "~" in str(formula) or "1" not in map(str, parsed):
            raise InputError(
                f"{key} takes only the terms, as in 'condition * block + age', with the intercept."
            )
        data = pd.DataFrame({name: _variable(key, name, trials) for name in variables})
        if (levels := data.select_dtypes("category").nunique()).gt(MOST_TERMS).any():
            raise InputError(
                f"{key}: {levels.idxmax()} has {levels.max():,} levels. Is it meant as a number?"
            )
        with np.errstate(all="ignore"):
            matrix = parsed.get_model_matrix(data.reindex(range(len(trials))), na_action="raise", context={})
    except InputError:
        raise
    except (FormulaicError, ValueError, TypeError) as error:
        raise InputError(f"{key}: {one_line(error)}") from None
    matrix = pd.DataFrame(matrix).drop(columns="Intercept")
    if matrix.empty or not np.isfinite(matrix.to_numpy(dtype=float)).all():
        raise InputError(f"{key}: {formula} gives no term that varies, or one that is not finite.")
    return matrix


def _variable(key: str, name: str, trials: pd.DataFrame) -> Any:
    if name not in trials:
        raise InputError(f"{key}: the data has no column {name}. {suggest(name, map(str, trials.columns))}")
    values: Any = trials[name].reset_index(drop=True)
    if values.isna().any():
        row = trials.iloc[int(values.isna().argmax())]
        raise InputError(
            f"{key}: {name} is empty for person {row['person']} at trial {row.get('trial')}. "
            f"Fill it in, or leave such rows out with drop.{name}=null."
        )
    numbers: Any = pd.to_numeric(values, errors="coerce")
    if name in LABELS or numbers.isna().all():
        return values.astype(str).astype("category")
    if numbers.notna().all():
        return numbers.astype(float)
    if numbers.notna().mean() > 0.5 and numbers.nunique() > 5:
        raise InputError(
            f"{key}: {name} holds numbers, and also {values[numbers.isna()].iloc[0]!r}. Mend it."
        )
    return values.astype(str).astype("category")
