"""What a recorded table implies, where a person may rely on an AI."""

from collections.abc import Callable, Collection, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from ....agents.distributions import Array
from ....agents.model import names_used
from ....agents.parameters import MANIPULATIONS
from ....agents.signals import LEAST_SURE, SILENT, SUREST
from ...observations import Decision, Derivation, Given, Number, same
from ...payoffs import Payoffs
from ...statistics import Behaviour
from ...table import WITHHELD_OUTCOME, TrialArrays, scale_of
from ...table_rules import NO_FEEDBACK_COLUMN, Replaying, Same, TableRules
from .stages import tally

DERIVATIONS = {
    "human_correct": Derivation(("initial_answer", "true_answer"), same),
    "ai_correct": Derivation(("ai_answer", "true_answer"), same),
    "relied": Derivation(("ai_answer", "final_answer"), same, unless_same=("initial_answer", "ai_answer")),
}
_OF_THE_ITEM = ("difficulty", "ai_correct", "ai_luck", "luck_share", "ai_rate", "true_answer", "ai_lure")
_OF_THE_CASE = ("human_correct", "initial_answer", "self_confidence")
_RATINGS_OF_ADVICE = ("confidence_in_ai", "trust", "final_confidence")
_WITH_ADVICE = (
    "ai_correct", "ai_answer", "ai_confidence", "signal", "relied", "final_answer", "feedback",
    *_RATINGS_OF_ADVICE,
)  # fmt: skip
"""The columns that a solo trial leaves empty."""


def _is_off(frame: Any, flag: str) -> Array:
    """Marks the rows of a DataFrame in which a flag that it may lack, or hold as text, is 0."""
    if flag not in frame:
        return np.zeros(len(frame), dtype=bool)
    return frame[flag].astype(str).str.casefold().isin(["0", "0.0", "false", "no"]).to_numpy()


def shows_advice(table: TrialArrays) -> bool:
    """Whether the person saw the AI's answer.

    They did in a table of answers, and in one whose `relied` is empty just where the two outcomes agree.
    """
    human, ai, relied = table["human_correct"], table["ai_correct"], table["relied"]
    chose = ~np.isnan(human + ai + relied)
    lacks_agreements = (
        chose.any() and (~chose & (human == ai)).any() and not (chose & (human + ai == 2)).any()
    )
    return bool(lacks_agreements) or ("ai_answer" in table and "final_answer" in table)


class Table(TableRules):
    """A table holds the three outcomes, or the answers from which they follow."""

    answers = ("true_answer", "initial_answer", "ai_answer", "final_answer")
    comparisons: ClassVar = {
        "agreed": ("initial_answer", "ai_answer"),
        "followed": ("final_answer", "ai_answer"),
        "team_correct": ("final_answer", "true_answer"),
    }
    compared_answers = frozenset({"true_answer", "ai_answer", "final_answer"})
    always = ("difficulty", "human_correct", "ai_correct", "relied", "signal", "ai_confidence", "feedback")
    absence_notes: ClassVar = {"feedback": NO_FEEDBACK_COLUMN}
    optional = ("difficulty", "ai_confidence")
    signal_column = "signal"
    paths = ("self_confidence", "p_rely", "confidence_in_ai", "delta_eu", "trust")
    drawn_paths: ClassVar = {
        "self_confidence": "self-confidence C",
        "confidence_in_ai": "confidence in the AI, P",
    }
    tallies: ClassVar[tuple[Callable[[Any], None], ...]] = (tally,)
    """The stages that count outcomes. They are plain arithmetic, so they take whole columns too."""

    @property
    def outcomes(self) -> tuple[str, ...]:
        return "human_correct", "ai_correct", "relied"

    @property
    def ai_columns(self) -> tuple[str, ...]:
        responses = self.task.observed(Decision | Number)
        return "ai_correct", *(name for name in responses if not self.task.fields[name].solo)

    def needed(self, present: Collection[str], ignored: Collection[str]) -> set[str]:
        needed = set()
        if not {"human_correct", "relied"} & set(present):
            needed.add("relied" if "ai_correct" in present else "human_correct")
        if {"ai_correct", "relied", "ai_answer", "final_answer"} & set(present):
            needed |= {"ai_correct", "relied"} - set(ignored)
        return needed

    def remarks(self, derived: Mapping[str, Array], same: Same) -> list[str]:
        if "relied" not in derived:
            return []
        neither = ((derived["relied"] == 0) & (same("final_answer", "initial_answer") == 0)).sum()
        return [f"relied is 0 where the final answer was neither's (rows: {neither:,})."] if neither else []

    def oddities(self, frame: Any) -> list[str]:
        if not {"ai_answer", "final_answer"} <= set(frame):
            return []
        advised = frame["final_answer"][frame["ai_answer"].notna() & ~self.unseen(frame)]
        if not 0 < (empty := advised.isna().sum()) < len(advised):
            return []
        return [f"final_answer is empty on {empty:,} of the {len(advised):,} trials with advice."]

    def recognises(self, table: TrialArrays) -> bool:
        return True

    def unseen(self, frame: Any) -> Array:
        """The AI decided these alone."""
        return _is_off(frame, "handed_over")

    def as_met(self, frame: Any) -> tuple[Any, list[str]]:
        """To someone who answered unaided, the trial was a solo one.

        A policy picks such trials by what the AI made of them, so a fit would be biased without its outcome.
        """
        unaided = _is_off(frame, "advice_shown") & ~self.unseen(frame)
        if not unaided.any():
            return frame, []
        earlier = frame[WITHHELD_OUTCOME].astype(float) if WITHHELD_OUTCOME in frame else np.nan
        withheld = np.fmax(frame["ai_correct"].where(unaided), earlier)
        emptied = {
            name: frame[name].mask(unaided) for name in (*_WITH_ADVICE, *self.comparisons) if name in frame
        }
        note = (
            f"{unaided.sum():,} trials on which the person saw no advice count as solo trials. They show how "
            "well people answer, and not how they take advice. So a fit's measures cover only the advised "
            "trials, and its accuracies are not those of the whole session."
        )
        return frame.assign(**emptied, **{WITHHELD_OUTCOME: withheld}), [note]

    def unrecorded(self, trials: Any) -> dict[str, Array]:
        """Nobody answers a case that they never see, or rates advice that they were not offered."""
        if "advice_shown" not in trials.column_names:
            return {}
        unseen, unadvised = (trials[flag].to_numpy() == 0 for flag in ("handed_over", "advice_shown"))
        masks = ((_OF_THE_CASE, unseen), (_RATINGS_OF_ADVICE, unadvised))
        return {name: mask for names, mask in masks for name in names}

    def stakes(self, values: Mapping[str, Array]) -> Array:
        return Payoffs(*(values[f"pay_{name}"] for name in Payoffs._fields)).stakes

    def unmet_needs(self, table: TrialArrays) -> set[str]:
        met = {
            "signal": not np.isnan(table["signal"]).all(),
            "difficulty": len(scale_of(table["difficulty"])) > 1,
            "rated_confidence": not np.isnan(table["self_confidence"]).all(),
            "feedback": bool((table["feedback"][table["ai_correct"] >= 0] != 0).any()),
        }
        # A manipulation that every trial had cannot be told from the person's bias.
        shown = self.manipulations(table)
        met |= {flag: shown.get(flag) == {0, 1} for flag in MANIPULATIONS.values()}
        return {need for need, is_met in met.items() if not is_met}

    def shows_shared_errors(self, table: TrialArrays) -> bool:
        return bool((table["human_correct"] + table.ai_outcome >= 0).any())

    def replayed(self, study: Replaying) -> dict[str, Array]:
        """The items and the advice, and on request the first answers. None follows from a final answer."""
        task, table = self.task, study.table
        # Who got the recorded advice may have turned on their answers, so those must be kept with it.
        was_routed = WITHHELD_OUTCOME in table and "signal" in study.kept
        first_answer = task.first_answer if "first_answers" in study.kept or was_routed else ()
        supplied = self.values_of([*_OF_THE_ITEM, *self.manipulations(table), *first_answer], table)
        supplied["ai_confidence"] = _ai_confidence(table).clip(LEAST_SURE, SUREST)
        if task.counterpart:
            supplied[task.counterpart] = table.counterpart.astype(float)
        stages = [stage for stage in task.stages if stage.agent == "human" and stage.serves(study.human)]
        for name, given in task.observed(Given).items():
            if given.spread and given.levels and any(given.spread in names_used(s.function) for s in stages):
                levels, unknown = given.levels(study.block), np.isnan(supplied[name])
                supplied[name] = np.where(unknown, levels.mean(), supplied[name])
                supplied[given.spread] = unknown * levels.std()
        if "signal" in study.kept:
            supplied["signal"] = np.nan_to_num(table["signal"], nan=SILENT)
        if "feedback" in study.kept:
            earned = _shown_only_if_relied(table, study.condition)
            supplied["feedback"] = np.where(earned, np.nan, table["feedback"])
            if earned.any():
                supplied["feedback_always"] = 1.0 - earned
        return supplied

    @property
    def traced(self) -> tuple[str, ...]:
        return "human_correct", "self_confidence", "relied", "team_correct", "ai_correct", "feedback"

    def chooses_only_on_disagreeing(self, table: TrialArrays) -> bool:
        """Whether there is a choice only where the two answers differ."""
        return shows_advice(table)

    def real_behaviour(self, table: TrialArrays, with_ai: Array) -> Behaviour:
        """Only trials with an AI and a final answer count. `switched` is NaN where there was no choice."""
        switched, agreed = self.responses(table), table["agreed"]
        human, ai = table["human_correct"].copy(), table["ai_correct"].copy()
        last_outcome = _last_outcome(table, table["ai_correct"][None], table["feedback"][None], with_ai)
        team = np.where((switched == 1) | (human == ai), ai, np.where(switched == 0, human, np.nan))
        answered = switched >= 0
        if "followed" in table:
            team, answered = table["team_correct"], table["followed"] >= 0
            switched = np.where(agreed == 1, np.nan, table["followed"])
        elif self.chooses_only_on_disagreeing(table):
            agreed = np.where(np.isnan(human + ai), np.nan, (human == ai) & np.isnan(switched))
            answered |= agreed == 1
        # An outcome that was recorded after only one of the choices would be a selected sample.
        for outcome in (human, ai):
            if any(rows.any() and np.isnan(outcome[rows]).all() for rows in (switched == 0, switched == 1)):
                outcome[:], team = np.nan, team if "followed" in table else team * np.nan
        columns = {"human_correct": human, "self_confidence": table["self_confidence"], "agreed": agreed}
        columns |= {"switched": switched, "team_correct": team, "ai_correct": ai}
        counted = {name: np.where(answered & with_ai, cells, np.nan)[None] for name, cells in columns.items()}
        return counted | {"last_outcome": last_outcome, "with_ai": with_ai[None]}

    def real_sums(self, table: TrialArrays, real: Behaviour) -> dict[str, Array]:
        """The task's tallies count them, as they do in a run. Beliefs stay unknown, even if rated."""
        shown = {name: real[name][0] for name in ("human_correct", "ai_correct", "team_correct", "agreed")}
        after_agreeing = np.nan_to_num(table["followed"], nan=1)
        # A final answer shows reliance even where a lost first one hides whether it was a switch.
        has_final = (shown["team_correct"] >= 0) & (table["followed"] >= 0)
        otherwise = np.where(has_final, table["followed"], real["switched"][0])
        shown["relied"] = np.where(shown["agreed"] == 1, after_agreeing, otherwise)
        blank = dict.fromkeys(self.task.fields, np.nan) | dict.fromkeys(self.task.sums, 0.0)
        trials: Any = SimpleNamespace(**blank | shown)
        for count in self.tallies:
            count(trials)
        return {name: added for name in self.task.sums if np.ndim(added := getattr(trials, name))}

    def simulated_behaviour(
        self, table: TrialArrays, real: Behaviour, trace: Mapping[str, Array]
    ) -> Behaviour:
        trace = {"agreed": trace["human_correct"] == trace["ai_correct"], **trace}
        columns = {name: np.where(np.isnan(real[name]), np.nan, trace[name]) for name in real.keys() & trace}
        answered = (real["switched"] >= 0) | (real["agreed"] == 1)
        return columns | {
            "switched": np.where(answered & (columns["agreed"] != 1), trace["relied"], np.nan),
            "last_outcome": _last_outcome(table, trace["ai_correct"], trace["feedback"], real["with_ai"][0]),
        }


def _ai_confidence(table: TrialArrays) -> Array:
    """Where the signals are confidences, and not only requests for help, they stand in for a missing one."""
    confidence, signal = table["ai_confidence"], table["signal"]
    is_graded = ((signal > 0) & (signal < 1)).any()
    return np.where(np.isnan(confidence), signal, confidence) if is_graded else confidence


def _shown_only_if_relied(table: TrialArrays, condition: Array) -> Array:
    """Marks the conditions where feedback was the person's doing, so that a simulated one must earn it."""
    total = table["feedback"] + table["relied"]
    neither, only_one, both = (np.bincount(condition, total == count) > 0 for count in range(3))
    return (both & neither & ~only_one)[condition]


def _last_outcome(table: TrialArrays, ai_correct: Array, feedback: Array, with_ai: Array) -> Array:
    """As (repeat, trial): whether the same adviser was right on their trial before, if that was shown."""
    rows = np.flatnonzero(with_ai)
    rows = rows[np.argsort(table.pairing[rows], kind="stable")]
    before, follows = np.full(len(with_ai), -1), np.diff(table.pairing[rows]) == 0
    before[rows[1:][follows]] = rows[:-1][follows]
    shown = np.where(feedback == 0, np.nan, ai_correct)
    return np.where(before < 0, np.nan, shown[:, before])
