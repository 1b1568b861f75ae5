"""What a recorded table implies, where the person saw the AI's answer."""

from typing import Any

import numpy as np

from ....agents.ais import _adviser
from ....agents.distributions import Array
from ....agents.parameters import MANIPULATIONS
from ...explanations import doubt_about_explanations, explanation_notes
from ...statistics import Behaviour
from ...table import TrialArrays
from ...table_rules import Completions, Replaying
from .. import delegation
from ..delegation.table import shows_advice
from .stages import tally_advice

_COMMON, _FEW_TRIALS = 1.5, 50
"""An answer is common if it is right so many times as often as by chance, in more than a few trials."""


def _cautions_on_classes(frame: Any, options: int) -> list[str]:
    if "true_answer" not in frame:
        return [
            f"The data does not name the true answers, so each trial is taken to have had {options} options. "
            "If it had another number, set scenario.options."
        ]
    shares = frame["true_answer"].value_counts(normalize=True)
    if len(frame) <= _FEW_TRIALS or not shares.max() > _COMMON / options:
        return []
    return [
        f"The true answer is {shares.idxmax()} on {shares.max():.0%} of trials. The fit does not model a "
        "lean toward it, so σ_h and error_correlation take that up, and do not carry to other base rates."
    ]


class Table(delegation.Table):
    """There is a choice only where the two answers differ."""

    tallies = (*delegation.Table.tallies, tally_advice)

    def in_words(self, options: int) -> str:
        return f"the advice task with {options:,} options, where a choice is a trial without agreement"

    def recognises(self, table: TrialArrays) -> bool:
        return shows_advice(table)

    def options_shown(self, table: TrialArrays) -> int:
        """A choice between two wrong answers shows that there are over two options.

        They are then taken to be as many as would make two wrong answers agree that often by chance.
        """
        agreed = np.isnan(table["relied"][table["human_correct"] + table["ai_correct"] == 0])
        return 2 if agreed.all() else max(3, round(1 + len(agreed) / max(agreed.sum(), 1)))

    def responses(self, table: TrialArrays) -> Array:
        agreed = (table["agreed"] == 1) | (table["human_correct"] + table["ai_correct"] == 2)
        if table.options == 2:
            agreed |= table["human_correct"] == table["ai_correct"]
        followed = np.where(np.isnan(table["followed"]), table["relied"], table["followed"])
        # Without its first answer a trial may be an agreement, which is far easier to forecast than a choice.
        return np.where(agreed | self._lacks_first_answer(table), np.nan, followed)

    def _lacks_first_answer(self, table: TrialArrays) -> Array:
        return self._is_lost(table, table["agreed"]) & np.isnan(table["human_correct"])

    def _is_lost(self, table: TrialArrays, agreed: Array) -> Array:
        """Marks the trials whose first answer was asked for and is missing, in a table that has others."""
        return (self._advice_first(table) == 0) & ~(agreed >= 0) & (agreed >= 0).any()

    def _advice_first(self, table: TrialArrays) -> Array:
        return self.values_of(["advice_first"], table)["advice_first"]

    def real_behaviour(self, table: TrialArrays, with_ai: Array) -> Behaviour:
        """Where a first answer was asked for and lost, nobody can say that the person switched."""
        behaviour = super().real_behaviour(table, with_ai)
        is_lost = self._is_lost(table, behaviour["agreed"])
        return {**behaviour, "switched": np.where(is_lost, np.nan, behaviour["switched"])}

    def sequel(self, table: TrialArrays, ways: Completions) -> Array:
        """The probability that the final answer was as right or wrong as it was.

        Among more than two options, turning down a wrong AI shows a first answer that went unrecorded.
        """
        hidden = np.isnan(table["human_correct"]) & (table["ai_correct"] == 0)
        if table.options == 2 or not hidden.any():
            return super().sequel(table, ways)
        chance = 1 / (table.options - 1)
        ways.values["same_lure"][hidden[ways.trial] & (ways.values["human_correct"] == 0)] = np.nan
        copies, number = ways.split("same_lure", 2)
        ways.values["same_lure"][copies] = number
        ways.share[copies] *= np.where(number, chance, 1 - chance)
        # Someone who agreed at first, and yet did not follow, strayed to any other answer.
        right = np.where(ways.values["human_correct"] == 1, 1, ways.values["same_lure"] * chance)
        final = np.where(hidden & (table["followed"] == 0), table["team_correct"], np.nan)[ways.trial]
        return np.nan_to_num(final * right + (1 - final) * (1 - right), nan=1)

    def manipulations(self, table: TrialArrays) -> dict[str, set[float]]:
        flags, advised = self.values_of(MANIPULATIONS.values(), table), table["ai_correct"] >= 0
        return {flag: set(np.unique(values[advised & (values >= 0)])) for flag, values in flags.items()}

    def manipulation_notes(self, frame: Any, table: TrialArrays) -> list[str]:
        advised, notes = table["ai_correct"] >= 0, explanation_notes(frame)
        if (first := advised & (self._advice_first(table) == 1)).any():
            people = frame["person"]
            notes.append(
                f"{people[first].nunique():,} of {people.nunique():,} people have no first answer in a whole "
                f"condition or block, so the advice is taken to have come first there ({first.sum():,} of "
                f"{advised.sum():,} advised trials). If those answers were only lost, drop these people."
            )
        return notes

    def unclear_manipulations(self, frame: Any) -> dict[str, str]:
        return {"explained": doubt} if (doubt := doubt_about_explanations(frame)) else {}

    def assumed_shared_errors(self) -> float:
        """Without first answers, the correlation cannot be told from people's skill and discernment."""
        return _adviser.Me.error_correlation.default or 0.0

    def cautions(self, frame: Any, options: int) -> list[str]:
        table = TrialArrays.of(frame, frame["fresh"].to_numpy(), options)
        advised, notes = table["ai_correct"] >= 0, _cautions_on_classes(frame, options)
        if lost := (advised & self._lacks_first_answer(table)).sum():
            notes.append(
                f"The first answer is missing on {lost:,} of the {advised.sum():,} trials with advice. The "
                "fit allows for whatever it could have been, and the scores of choices leave those out."
            )
        return notes

    def replayed(self, study: Replaying) -> dict[str, Array]:
        supplied, table = super().replayed(study), study.table
        if (passed := table["ai_answer"] >= table.options).any():
            # Advice such as "unsure" is no option, so no wrong first answer agrees with it.
            supplied["same_lure"] = np.where(passed, 0, 1 if table.options == 2 else np.nan)
        return supplied

    @property
    def traced(self) -> tuple[str, ...]:
        return *super().traced, "agreed"

    def chooses_only_on_disagreeing(self, table: TrialArrays) -> bool:
        return True
