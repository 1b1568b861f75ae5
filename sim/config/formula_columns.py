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
from ..io.tables.odd_values import missing_value_code, odd_level, people_per_level
from .expressions import Expression
from .levels import as_factor

_NEARLY_A_NUMBER = re.compile(r"[-+−]?[$€£]?\s*\d[\d.,'’\s]*[%$€£]?")
_LED_BY_A_NUMBER = re.compile(r"[-+−<>~$€£\s]*\d")
_MANY_NUMBERS = 5
"""With so many different plain numbers, a column is a measure, and text in it is a fault."""
_MOST_NUMBERED_LEVELS = 12
"""More levels than this that begin with a number, as "34 years" does, are a measure too."""


class _Column(NamedTuple):
    """A column that a formula reads, with what a message about it must say."""

    key: str
    name: str
    values: Any
    people: Any
    """Each row's person. Both are pandas Series."""
    drop: str
    """The setting that leaves rows out."""
    ambiguity: str | None
    """The reader's reason why text such as 1.250 is not plainly a number."""
    is_factor: bool
    """Whether the formula says that it holds levels."""
    as_is: bool
    """Whether the formula says that its odd values are meant."""

    def cleaned(self) -> Any:
        """The column as floats or a Categorical."""
        values = self.values
        if (empty := values.isna() | (values == "")).any():
            raise self._error(empty, "empty", f"Fill it in, or {self._dropping('null')}.")
        if isinstance(values.dtype, pd.CategoricalDtype):
            return self._checked_levels(as_factor(values))
        if self.name in LABELS or (self.ambiguity and self.is_factor):
            return self._checked_levels(as_factor(values.astype(str)))
        if self.ambiguity:
            raise InputError(f"{self.key}: {self.ambiguity}")
        numbers = np.asarray(pd.to_numeric(values, errors="coerce"), dtype=float)
        if (is_text := ~np.isfinite(numbers)).any():
            factor = as_factor(values.astype(str))
            if not self.is_factor and self._is_a_measure(factor, numbers):
                advice = (
                    "That is not plainly a number, as the column seems to be. Mend it, leave such rows out "
                    f"with {self.drop}.{self.name}, or write C({self.name}) if its values are levels."
                )
                raise self._error(is_text, repr(factor[int(is_text.argmax())]), advice)
            return self._checked_levels(factor)
        if not self.as_is and (code := missing_value_code(numbers)) is not None:
            reason = "That looks like a code for a missing value."
            raise self._error(numbers == code, f"{code:.12g}", f"{reason} {self._ways_out(f'{code:.12g}')}")
        return numbers

    def _is_a_measure(self, factor: Any, numbers: Array) -> bool:
        """Whether a column with text in it was meant as numbers. Arms such as control, 70 and 90 were not."""
        levels = list(factor.categories)
        if len(np.unique(numbers[np.isfinite(numbers)])) >= _MANY_NUMBERS:
            return True
        if all(map(_NEARLY_A_NUMBER.fullmatch, levels)):
            return True
        if 2 * sum(bool(_LED_BY_A_NUMBER.match(level)) for level in levels) <= len(levels):
            return False
        lone_levels = (people_per_level(factor, self.people) == 1).sum()
        return len(levels) > _MOST_NUMBERED_LEVELS or lone_levels > 1

    def _checked_levels(self, factor: Any) -> Any:
        if self.name in ("person", "item"):
            return factor
        for pair in lookalikes(list(factor.categories), zeros_matter=True).items():
            rare, common = factor.categories[sorted(pair, key=np.bincount(factor.codes).item)]
            advice = f"That looks like {common!r}. Spell one level one way, or tell two clearly apart."
            raise self._error(factor == rare, repr(rare), advice)
        if not self.as_is and (odd := odd_level(factor, self.people)):
            ways_out = self._ways_out(f"'\"{odd.name}\"'")
            raise self._error(factor == odd.name, repr(odd.name), f"{odd.reason} {ways_out}")
        return factor

    def _error(self, rows: Any, value: str, advice: str) -> InputError:
        person = self.people.iloc[int(np.argmax(rows))]
        return InputError(f"{self.key}: {self.name} is {value} for person {person}. {advice}")

    def _dropping(self, value: str) -> str:
        return f"leave such rows out with {self.drop}.{self.name}={value}"

    def _ways_out(self, value: str) -> str:
        return (
            f"Mend it, or {self._dropping(value)}. If it is a real value, write as_is({self.name}) for "
            f"{self.name} in the formula."
        )


def read_column(
    key: str, name: str, trials: pd.DataFrame, is_factor: bool, as_is: bool, drop: str = "drop"
) -> Any:
    """The column `name` of `trials`, as floats or a Categorical. One that would be misread is refused.

    `is_factor` says that it holds levels, and `as_is` that its odd values are meant. Messages blame the
    setting `key`, and name `drop` as the setting that leaves rows out.
    """
    headers = [header for header in trials if normalise(header) == name]
    if not headers:
        raise InputError(f"{key}: the data has no column {name}. {suggest(name, map(str, trials))}")
    if len(headers) > 1:
        raise InputError(f"{key}: the columns {headers[0]} and {headers[1]} look alike. Rename one.")
    ambiguity = trials.attrs.get("ambiguous", {}).get(name)
    people = trials["person"] if "person" in trials else trials.index.to_series()
    return _Column(key, name, trials[headers[0]], people, drop, ambiguity, is_factor, as_is).cleaned()


def read_columns(key: str, expressions: Sequence[Expression], trials: pd.DataFrame) -> dict[str, Any]:
    """Each column that the expressions read."""
    columns = {}
    for name in sorted({name for expression in expressions for name in expression.variables}):
        readers = [expression for expression in expressions if name in expression.variables]
        is_factor = all(reader.factor and reader.is_variable for reader in readers)
        as_is = any(name in reader.as_is for reader in readers)
        columns[name] = read_column(key, name, trials, is_factor, as_is)
    for expression in expressions:
        expression.check_compared_levels(key, columns)
    return columns
