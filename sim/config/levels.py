"""A factor's levels: their names, and when two names mean the same level."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..io.tables.labels import lookalikes
from ..io.tables.names import TRUTH, tidied
from ..io.tables.thousands import DOUBTFUL


def meaning(level: Any) -> float | str:
    """What a level's name stands for, so that 10 is 10.0, TRUE is 1, 20% is 0.2 and 2,5 is 2.5.

    The reader respells a column in these ways, while a user or a stored fit may spell it as the file does.
    Unlike an answer in `answer_key`, a word keeps its case, so that `find_level` can refuse a slip in it.
    """
    text = tidied(level)
    if text.lower() in TRUTH:
        return TRUTH[text.lower()]
    if not re.match(DOUBTFUL.format(","), text):
        with suppress(ValueError):
            return float(re.sub(" ?%$", "e-2", text).replace(",", ".").replace("−", "-"))
    return text


def as_factor(values: Any) -> Any:
    """A Categorical with text for its levels. They are sorted, unless the values had an order."""
    factor: Any = pd.Categorical(values).remove_unused_categories()
    return factor.rename_categories([str(level) for level in factor.categories])


def as_columns(covariates: Mapping[str, Any]) -> dict[str, Any]:
    """As an expression reads them: text is a factor."""
    arrays = {name: np.ravel(values) for name, values in covariates.items()}
    return {name: as_factor(array) if array.dtype.kind == "U" else array for name, array in arrays.items()}


def find_level(key: str, level: Any, levels: Sequence[str]) -> str | None:
    """The one of `levels` that is meant, if any. One that differs only in its spelling is refused."""
    if str(level) in levels:
        return str(level)
    if len(same := [other for other in levels if meaning(other) == meaning(level)]) == 1:
        return same[0]
    if (alike := lookalikes([*levels, str(level)], zeros_matter=True).get(len(levels))) is not None:
        raise InputError(f"{key}: {str(level)!r} looks like the level {levels[alike]!r}. Spell it one way.")
    return None
