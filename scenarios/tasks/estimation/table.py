"""What a recorded table of estimates implies."""

from collections.abc import Collection, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from ....agents.distributions import Array
from ...statistics import Behaviour
from ...table import TrialArrays
from ...table_rules import NO_FEEDBACK_COLUMN, Baseline, Replaying, TableRules
from .fields import first_answers
from .metrics import near, weights
from .scale import shown_by

_ANSWERS = ("true_answer", "initial_answer", "ai_answer", "final_answer")
_WILD = 10
"""An answer is wild if it is so many times further from the middle of the usual values than their range.
Those are the true values, the advice, and the middle half of the answers."""
_OTHER_UNIT = 30
"""Columns whose sizes differ by this factor may be in different units."""
_ECHO, _FEW_TRIALS = 0.5, 30
"""Advice echoes the person if it is under this share as far from them as from the truth, over some trials."""


def _echoes(table: TrialArrays) -> Array:
    """Marks the trials of any adviser whose estimates seem to have been made from the person's."""
    advice, adviser = table["ai_answer"], np.nan_to_num(table["adviser"], nan=-1)
    distance, miss = np.abs(advice - table["initial_answer"]), np.abs(advice - table["true_answer"])
    echoes, known = np.zeros(len(advice), dtype=bool), np.isfinite(distance + miss)
    for number in np.unique(adviser[known]):
        rows = known & (adviser == number)
        echoes[rows] = rows.sum() >= _FEW_TRIALS and np.median(distance[rows]) < _ECHO * np.median(miss[rows])
    return echoes


def _other_units(frame: Any) -> list[str]:
    """Cautions against a column whose numbers are of quite another size than the advice."""
    sizes = frame.filter(_ANSWERS).abs().quantile(0.9)
    ratios = sizes / sizes["ai_answer"]
    odd = ratios[(ratios > _OTHER_UNIT) | ((ratios > 0) & (ratios < 1 / _OTHER_UNIT))]
    return [
        f"{name} runs to about {sizes[name]:,.6g}, and ai_answer to about {sizes['ai_answer']:,.6g}. If they "
        "are in different units, such as percentages and proportions, these results are wrong."
        for name in odd.index[:1]
    ]


def _wild_answers(frame: Any) -> list[str]:
    """Names the first of any answers that look like typing errors."""
    answers = frame.filter(["initial_answer", "final_answer"])
    usual = np.append(frame[["true_answer", "ai_answer"]], answers.quantile([0.25, 0.75]))
    least, most = np.nanmin(usual), np.nanmax(usual)
    is_wild = (answers - (least + most) / 2).abs() > _WILD * (most - least)
    if least == most or not is_wild.any(axis=None):
        return []
    row, column = np.argwhere(is_wild.to_numpy())[0]
    return [
        f"Some answers lie far beyond every true value ({is_wild.to_numpy().sum():,} in all), as "
        f"{answers.iloc[row, column]:.12g} does for person {frame['person'].iloc[row]} at trial "
        f"{frame['trial'].iloc[row]}. They can swamp a mean error, so empty any that are typing errors."
    ]


def _negative_codes(frame: Any) -> list[str]:
    """Names an answer such as −1, if it is the only number in the table that lies below 0."""
    cells = frame.filter(_ANSWERS).to_numpy(float)
    answers = frame.filter(["initial_answer", "final_answer"]).to_numpy(float)
    negatives = cells[cells < 0]
    if len(set(negatives)) != 1 or negatives[0] not in range(-9, 0) or (answers < 0).sum() < len(negatives):
        return []
    return [
        f"Some answers are {negatives[0]:g} ({len(negatives):,} in all), and no other number is below 0. "
        "They count as estimates, so empty them if that is a code for a missing answer."
    ]


def _lost_first_answers(frame: Any) -> list[str]:
    """Says how a table is read in which only some of the final answers follow a first one."""
    advised = frame.dropna(subset=["ai_answer", "final_answer"])
    is_empty = advised.reindex(columns=["initial_answer"])["initial_answer"].isna()
    if is_empty.all() or not is_empty.any():
        return []
    return [
        f"initial_answer is empty on {is_empty.sum():,} of the {len(advised):,} trials with advice and a "
        "final answer. The advice is taken to have come first there, and they have no weight on advice."
    ]


class Table(TableRules):
    """It has the columns of a table of answers, with numbers in them."""

    absence_notes: ClassVar = {"feedback": NO_FEEDBACK_COLUMN}
    in_one_unit = (*_ANSWERS, "ai_width", "ai_low", "ai_high")
    optional = ("self_confidence",)
    settled = tuple(
        f"ai.{name}" for name in ("bias", "relative_bias", "relative_noise", "unevenness", "coverage")
    )
    paths = ("expected_weight", "p_keep", "p_adopt")
    drawn_paths: ClassVar = {"expected_weight": "expected weight on advice", "p_keep": "chance of keeping"}

    @property
    def outcomes(self) -> tuple[str, ...]:
        return "initial_answer", "final_answer"

    @property
    def ai_columns(self) -> tuple[str, ...]:
        return ("ai_answer",)

    def needed(self, present: Collection[str], ignored: Collection[str]) -> set[str]:
        return {"true_answer", "ai_answer", "final_answer"}

    def scenario_shown(self, table: TrialArrays, stated: Mapping[str, Any]) -> dict[str, Any]:
        if np.isnan(table["true_answer"]).any():
            raise ValueError(
                "true_answer is empty on some trials, and errors are measured from it. Leave those trials "
                "out with drop.true_answer=null."
            )
        if (table["ai_width"] < 0).any():
            raise ValueError("The AI's interval has a width under 0 on some trials. Are its ends swapped?")
        answers = np.stack([first_answers(table), table["final_answer"]])
        return shown_by(table["true_answer"], table["ai_answer"], answers, stated)

    def responses(self, table: TrialArrays) -> Array:
        return np.where(np.isnan(table["ai_answer"]), np.nan, table["final_answer"])

    def baseline(self, table: TrialArrays) -> Baseline:
        """People's mean weight on advice or, with no first answers, their mean step from the advice."""
        trials = SimpleNamespace(**{name: table[name] for name in _ANSWERS})
        first, advice = trials.initial_answer, trials.ai_answer
        if np.isnan(first + advice).all():
            return Baseline("step from the advice", self.responses(table) - advice, advice, 1.0)
        start = np.where(np.isnan(first), advice, first)
        return Baseline("weight on advice", weights(trials).clip(0, 1), start, advice - start)

    def unmet_needs(self, table: TrialArrays) -> set[str]:
        met = {
            "rated_confidence": np.isfinite(table["self_confidence"]).any(),
            "feedback": (table["feedback"][np.isfinite(table["ai_answer"])] != 0).any(),
            "first_estimate": self.shows_shared_errors(table),
            "interval": (table["ai_width"] > 0).any(),
        }
        return {need for need, is_met in met.items() if not is_met}

    def shows_shared_errors(self, table: TrialArrays) -> bool:
        return bool(np.isfinite(table["initial_answer"] + table["ai_answer"]).any())

    def oddities(self, frame: Any) -> list[str]:
        checks = _other_units, _wild_answers, _negative_codes, _lost_first_answers
        return [note for check in checks for note in check(frame)]

    def manipulation_notes(self, frame: Any, table: TrialArrays) -> list[str]:
        if not (echoes := _echoes(table)).any():
            return []
        names = frame["adviser"][echoes].dropna().unique() if "adviser" in frame else []
        whose = f" of {', '.join(map(str, names))}" if len(names) else ""
        return [
            f"The advice{whose} lies much nearer the first estimates than the truth, as if it was made from "
            f"them. So simulated people are given the real first estimates on those {echoes.sum():,} trials."
        ]

    def replayed(self, study: Replaying) -> dict[str, Array]:
        """The items and the advice, and on request the first answers. People rate where real ones did."""
        table, names = study.table, ["true_answer", "ai_answer", "ai_luck", "advice_first", "unrated"]
        supplied = self.values_of(names, table) | {"adviser": table.counterpart.astype(float)}
        is_kept = _echoes(table) | ("first_answers" in study.kept)
        for name, values in self.values_of(self.task.first_answer, table).items():
            supplied[name] = np.where(is_kept, values, np.nan)
        supplied["ai_width"] = np.nan_to_num(table["ai_width"])
        if "feedback" in study.kept:
            supplied["feedback"] = np.nan_to_num(table["feedback"], nan=study.block.feedback_always)
        return supplied

    @property
    def traced(self) -> tuple[str, ...]:
        return _ANSWERS

    def real_behaviour(self, table: TrialArrays, with_ai: Array) -> Behaviour:
        """Only trials with an AI and a final answer count."""
        counts = with_ai & np.isfinite(table["final_answer"])
        return {name: np.where(counts, table[name], np.nan)[None] for name in _ANSWERS}

    def real_sums(self, table: TrialArrays, real: Behaviour) -> dict[str, Array]:
        trials = SimpleNamespace(**{name: values[0] for name, values in real.items()})
        weight = weights(trials)
        return {
            "sum_human_error": np.abs(trials.initial_answer - trials.true_answer),
            "sum_ai_error": np.abs(trials.ai_answer - trials.true_answer),
            "sum_team_error": np.abs(trials.final_answer - trials.true_answer),
            "n_human_differs": np.where(np.isnan(weight), np.nan, 1.0),
            "sum_weight": weight.clip(0, 1),
            "n_kept": near(weight, 0),
            "n_adopted": near(weight, 1),
        }

    def simulated_behaviour(
        self, table: TrialArrays, real: Behaviour, trace: Mapping[str, Array]
    ) -> Behaviour:
        """An answer that is the table's but for single precision becomes the table's, so that it can tie."""
        behaviour = {name: real[name] for name in ("true_answer", "ai_answer")}
        advice, simulated = real["ai_answer"], super().simulated_behaviour(table, real, trace)
        for name in self.outcomes:
            is_advice = np.abs(simulated[name] - advice) <= 4 * np.spacing(np.abs(advice, dtype=np.float32))
            behaviour[name] = np.where(is_advice, advice, simulated[name])
        return behaviour
