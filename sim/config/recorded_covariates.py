"""The covariates that a replayed table gives its simulated people."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...scenarios.recording import Recorded
from ..io.tables.cells import MISSING
from ..io.tables.trials import ONE_BLOCK
from .formula_columns import read_column
from .terms import Part

_KEY = "scenario.data"


class RecordedCovariates:
    """A replay gives a person one set of parameters, so only a column with one value a person can act."""

    def __init__(self, recorded: Recorded, fitted_people: Mapping[str, Any]) -> None:
        """`fitted_people` is the `people` of the fit's record."""
        self._recorded, self._fitted = recorded, fitted_people

    def has(self, name: str) -> bool:
        """Whether the study recorded this column."""
        recorded = self._recorded
        if name not in recorded.labels.column_names:
            return bool(recorded.asked[name].any()) if name in recorded.asked else name in recorded.supplied
        values = set(self._column(name).dropna().unique())
        if name == "block" and ONE_BLOCK not in self._fitted["levels"].get(name, ()):
            return values != {ONE_BLOCK}  # The reader gives that to a table without blocks.
        return bool(values)

    def obstacle(self, name: str) -> str | None:
        """Sentences that say why a column that the study recorded cannot act, or None if it can."""
        varying = "It differs between a person's trials, and a replay holds each person's parameters fixed."
        if name not in self._recorded.labels.column_names:
            return varying
        codes, first = pd.factorize(self._column(name))[0], self._recorded.first_trial
        if (codes < 0).any():
            return (
                f"It is empty in some rows. Fill them in, or leave them out with scenario.drop.{name}=null."
            )
        if (codes != np.repeat(codes[first[:-1]], np.diff(first))).any():
            in_turn = f"You can replay one value at a time, with scenario.keep.{name}=VALUE."
            return varying if name == "trial" else f"{varying} {in_turn}"
        return None

    def values(self, name: str, readers: Sequence[Part]) -> Array:
        """Each recorded person's value in a column that has no obstacle, as these parts read it."""
        starts = self._recorded.first_trial[:-1]
        column = self._column(name).iloc[starts]
        if name in self._fitted["levels"]:  # Each is checked against the fit's levels when it is used.
            return np.asarray(column, dtype=str)
        people = pd.DataFrame({"person": self._column("source").iloc[starts], name: column})
        people.attrs["ambiguous"] = self._recorded.ambiguous
        is_factor = any(part.level(_KEY) is not None for part in readers)
        # A value that the fit took as real is no code for a missing one.
        numbers = np.asarray(pd.to_numeric(column, errors="coerce"), dtype=float)
        were_fitted = np.isin(numbers, self._fitted["covariates"].get(name, [])).all()
        as_is = bool(were_fitted) or any(name in part.read(_KEY).as_is for part in readers)
        values = read_column(_KEY, name, people, is_factor, as_is, drop="scenario.drop")
        return np.asarray(values, dtype=str) if isinstance(values, pd.Categorical) else values

    def _column(self, name: str) -> pd.Series:
        """Earlier releases fitted a marker such as NA as a level, which an empty cell then stands for."""
        column = self._recorded.labels[name].to_pandas()
        markers = [level for level in self._fitted["levels"].get(name, ()) if level.lower() in MISSING]
        emptied = [marker for marker in markers if not (column == marker).any() and marker.lower() != "none"]
        return column.fillna(emptied[0]) if len(emptied) == 1 else column
