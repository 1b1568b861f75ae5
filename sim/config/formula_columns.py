"""The checks on a table's column when a formula reads it, and whether it is numbers or a factor."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..errors import InputError, suggest
from ..io.tables.labels import lookalikes
from ..io.tables.layout import LABELS
from ..io.tables.names import normalise
from .expressions import Expression
from .levels import as_factor

_NEARLY_A_NUMBER = re.compile(r"[-+−]?[$€£]?\s*\d[\d.,'’\s]*[%$€£]?")
_CODE = re.compile(r"-[19]|-?(9{2,}(\.9+)?|9+[78]|7{2,}|8{2,})")
_FAR = 3
"""A code lies this many times further beyond the other values than their end lies from their median."""


def missing_value_code(numbers: Array) -> float | None:
    """A value such as 999 or -99 that stands apart from the rest of the column. The rule is ours."""
    values = np.unique(numbers)
    is_code = np.array([bool(_CODE.fullmatch(f"{value:.12g}")) for value in values])
    if len(rest := values[~is_code]) < 2:
        return None
    low, middle, high, step = rest[0], np.median(rest), rest[-1], np.median(np.diff(rest))
    for code in values[is_code]:
        if 0 < code < 99 and high > 10:
            continue  # 77 and 88 are codes only on a short scale.
        far = code - high > _FAR * (high - middle) or low - code > _FAR * (middle - low)
        alone_below_zero = code < 0 <= low and (code < -9 or (len(rest) >= 5 and low - code > 5 * step))
        if far or alone_below_zero:
            return float(code)
    return None


class _Column(NamedTuple):
    key: str
    name: str
    values: Any
    people: Any
    drop: str
    ambiguity: str | None
    """The reader's reason why text such as 1.250 is not plainly a number."""

    def refuse(self, rows: Any, problem: str, advice: str) -> InputError:
        person = "" if self.people is None else f" for person {self.people.iloc[int(np.argmax(rows))]}"
        return InputError(f"{self.key}: {self.name} is {problem}{person}. {advice}")

    def dropping(self, value: str) -> str:
        return f"leave such rows out with {self.drop}.{self.name}={value}"

    def factor(self, values: Any) -> Any:
        factor = as_factor(values)
        if self.name not in ("person", "item"):
            for pair in lookalikes(list(factor.categories), zeros_matter=True).items():
                rare, common = factor.categories[sorted(pair, key=np.bincount(factor.codes).item)]
                advice = f"That looks like {common!r}. Spell one level one way, or tell two clearly apart."
                raise self.refuse(factor == rare, repr(rare), advice)
        return factor

    def cleaned(self, is_factor: bool, as_is: bool) -> Any:
        values = self.values
        if (empty := values.isna() | (values == "")).any():
            raise self.refuse(empty, "empty", f"Fill it in, or {self.dropping('null')}.")
        if isinstance(values.dtype, pd.CategoricalDtype):
            return self.factor(values)
        if self.name in LABELS or (self.ambiguity and is_factor):
            return self.factor(values.astype(str))
        if self.ambiguity:
            raise InputError(f"{self.key}: {self.ambiguity}")
        numbers = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=float)
        if (is_text := ~np.isfinite(numbers)).any():
            factor = self.factor(values.astype(str))
            if not is_factor and (
                not is_text.all() or all(map(_NEARLY_A_NUMBER.fullmatch, factor.categories))
            ):
                advice = (
                    "That is not plainly a number, as the column seems to be. Mend it, leave such rows out "
                    f"with {self.drop}.{self.name}, or write C({self.name}) if its values are levels."
                )
                raise self.refuse(is_text, repr(factor[int(is_text.argmax())]), advice)
            return factor
        # A code that is one level among others harms nothing, unless it sorts first and is the baseline.
        if not as_is and (code := missing_value_code(numbers)) is not None and (code < 0 or not is_factor):
            advice = (
                f"That looks like a code for a missing value. Mend it, or {self.dropping(f'{code:.12g}')}. "
                f"If it is a real value, write as_is({self.name}) in the formula."
            )
            raise self.refuse(numbers == code, f"{code:.12g}", advice)
        return numbers


def read_column(
    key: str, name: str, trials: pd.DataFrame, is_factor: bool, as_is: bool, drop: str = "drop"
) -> Any:
    """As floats or a Categorical. `is_factor` says that it holds levels, and `drop` leaves rows out."""
    headers = [header for header in trials if normalise(header) == name]
    if not headers:
        raise InputError(f"{key}: the data has no column {name}. {suggest(name, map(str, trials))}")
    if len(headers) > 1:
        raise InputError(f"{key}: the columns {headers[0]} and {headers[1]} look alike. Rename one.")
    ambiguity = trials.attrs.get("ambiguous", {}).get(name)
    return _Column(key, name, trials[headers[0]], trials.get("person"), drop, ambiguity).cleaned(
        is_factor, as_is
    )


def read_columns(key: str, expressions: Sequence[Expression], trials: pd.DataFrame) -> dict[str, Any]:
    """Each column that the expressions read."""
    columns = {}
    for name in sorted({name for expression in expressions for name in expression.variables}):
        readers = [expression for expression in expressions if name in expression.variables]
        is_factor = all(reader.factor and reader.is_variable for reader in readers)
        columns[name] = read_column(key, name, trials, is_factor, any(name in each.as_is for each in readers))
    return columns
