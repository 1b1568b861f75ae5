"""A trial table as the networks see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...agents.policies.learned import WINDOW, lstm_inputs
from ...agents.signals import SILENT, UNSEEN
from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Examples:
    """A row for each trial with an AI, in the order met. What was not observed is NaN."""

    labels: pd.DataFrame
    """The columns person, block and trial, and any swept settings."""
    inputs: Array
    """The LSTM's three inputs, as `lstm_inputs` codes them."""
    history: Array
    """How many trials there have been since the last fresh start, this one included."""
    confidence: Array
    trust: Array
    """The rating after the trial."""
    assisted: Array
    """1 where the person overrode the AI, and 0 where they relied on it."""

    @classmethod
    def of(cls, trials: pd.DataFrame, labels: tuple[str, ...] = ()) -> "Examples":
        """Returns the examples in a table that is in order and has `fresh`, as `read_trials` gives it.

        `labels` names further columns to keep beside person, block and trial.
        """
        sessions = trials["fresh"].to_numpy().cumsum()
        with_ai = trials[["ai_correct", "relied"]].notna().to_numpy().any(axis=1)
        if not with_ai.any():
            raise InputError("There is no trial with an AI to train on.")
        trials, sessions = trials.loc[with_ai], sessions[with_ai]

        def column(name: str) -> Array:
            return trials.reindex(columns=[name]).to_numpy(np.float32, na_value=np.nan)[:, 0]

        confidence, relied = column("ai_confidence"), column("relied")
        outcome = np.where(column("feedback") == 0, UNSEEN, np.nan_to_num(column("ai_correct"), nan=UNSEEN))
        inputs = lstm_inputs(outcome, confidence, np.nan_to_num(column("signal"), nan=SILENT), relied)
        return cls(
            trials.loc[:, [*labels, "person", "block", "trial"]].reset_index(drop=True),
            np.nan_to_num(np.stack(inputs, axis=1)).astype(np.float32),
            np.arange(len(sessions)) - np.searchsorted(sessions, sessions) + 1,
            confidence,
            column("trust"),
            1 - relied,
        )

    def __len__(self) -> int:
        return len(self.history)

    @property
    def rated(self) -> Array:
        """Marks the rows that the trust network can learn from."""
        return ~np.isnan(self.trust)

    @property
    def chose(self) -> Array:
        """Marks the rows that the reasoning network can learn from."""
        return ~np.isnan(self.assisted + self.confidence)

    @property
    def session(self) -> Array:
        """For each row, the number of fresh starts so far."""
        return np.cumsum(self.history == 1)

    @cached_property
    def person(self) -> Array:
        return pd.factorize(self.labels["person"])[0]

    @property
    def complete_people(self) -> Array:
        """The numbers of the people who have examples for both networks."""
        return np.intersect1d(self.person[self.rated], self.person[self.chose])

    def windows(self, rows: Array) -> tuple[Array, Array]:
        """Returns the inputs of the trials up to each row, oldest first, and which of them took place."""
        back = np.arange(WINDOW)[::-1]
        inputs = self.inputs.take(rows[..., None] - back, axis=0, mode="clip")
        return inputs, back < self.history[rows][..., None]

    def before(self, values: Array, at_start: float) -> Array:
        """Returns each row's value from the trial before it, or `at_start` after a fresh start."""
        return np.where(self.history > 1, np.roll(values, 1), at_start).astype(np.float32)
