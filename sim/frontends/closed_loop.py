"""A policy beside a real person: the caller supplies what the simulated AI and person would have done."""

import json
from os import PathLike
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from ...agents import Parameter
from ...agents.signals import LEAST_SURE, SILENT, SUREST, UNSEEN
from ...scenarios.observations import Decision, Label, Rating
from ..atomic import atomically
from ..config.catalogue import require_standard_agents
from ..config.options import choice
from ..config.stored_code import PLUGIN_FLAG, Stored
from ..config.values import field_value, number
from ..engine.stepping import Stepper
from ..engine.streams import name_bits
from ..errors import InputError, one_line
from ..io.tables.names import answer_key
from ..records.trials import KEYS, positions, trial_order
from .condition import one_condition
from .saved_session import FORMAT_VERSION, goes_on_from, read_session, session_path

_EVERY_COLUMN = slice(None)
_SHARE = Parameter("", None, 0, 1)
_RESPONDING = ("respond", "respond_to_all")
"""The stages that may run a policy's `respond`."""
_ANSWERS = ("initial_answer", "ai_answer")


class Step(NamedTuple):
    """What the policy does on the present trial."""

    action: Literal["decide", "listen", "withhold", "overrule", "advise"]
    """The AI `decide`s alone, or will `listen` to the person's answer first. It may then `withhold` its
    advice, `overrule` that answer, or `advise`."""
    signal: float | None


class ClosedLoop:
    """One person's session with a policy. On each trial, call `signal` and then `record`.

    Between the two, give `respond` the person's first answer, if the policy reads that. `step` says what the
    policy does.

    It takes the settings of `run` for one condition. The scenario's blocks apply in turn, and the last goes
    on for as long as the person does. A numbered `person` gets that simulated person's random numbers.
    """

    def __init__(self, *overrides: Any, person: int | str = 1, **settings: Any) -> None:
        if not (isinstance(person, str) or (type(person) is int and 0 < person < 2**40)):
            raise InputError(f"person must be a name or a number from 1, not {one_line(repr(person)):.60}.")
        self.person = person
        self._request, setup = one_condition(*overrides, settings, real_ai=True)
        self._scenario, self._task = setup.scenario, setup.scenario.task
        require_standard_agents(self._task, "A ClosedLoop")
        if self._scenario.recorded:
            raise InputError("A ClosedLoop takes its trials from you, so it cannot use scenario=recorded.")
        if self._scenario.advisers:
            raise InputError("A ClosedLoop runs one AI's policy. For several advisers, make one for each.")
        index = person - 1 if isinstance(person, int) else int(name_bits(person)) % 2**40
        self._stepper = Stepper(setup, people=range(index, index + 1))
        order = trial_order(self._stepper.rows)
        self._schedule = np.column_stack(positions(self._scenario))[
            slice(None) if order is None else order[0, 0]
        ]
        stages = self._task.stages
        choosing = [stage.name for stage in stages].index(
            self._task.observed(Decision)[str(self._task.response)].stage
        )
        self._before = [
            s.name for s in stages[:choosing] if s.agent == "policy" and s.name not in _RESPONDING
        ]
        self._after = [stages[choosing].name, *(s.name for s in stages[choosing:] if s.agent == "policy")]
        self._rows: list[dict[str, Any]] = []
        self._open: dict[str, Any] | None = None
        self._entered = -1

    def signal(
        self,
        ai_confidence: float | None = None,
        *,
        ai_correct: bool | None = None,
        ai_answer: str | int | None = None,
    ) -> float | None:
        """Begins a trial. Returns what to tell the person: 0 to ask for help, 1 to decline it, a confidence
        in between, or None for nothing.

        A solo trial needs no confidence. Only a policy that sees the outcome needs `ai_correct`, and only one
        that treats the classes apart needs `ai_answer`.
        """
        if self._open is not None:
            raise InputError(f"Trial {len(self._rows) + 1} has had its signal. Call record first.")
        given = {"ai_confidence": ai_confidence, "ai_correct": ai_correct, "ai_answer": ai_answer}
        return self._begin(self._checked(given))

    def respond(
        self,
        initial_answer: str | int | None = None,
        self_confidence: float | None = None,
        *,
        agreed: bool | None = None,
    ) -> Step:
        """Tells the policy the person's first answer, and their confidence in it from 0 to 1.

        If `signal` was not given `ai_answer`, say whether the two `agreed`. Returns what the policy does.
        """
        given = {"initial_answer": initial_answer, "self_confidence": self_confidence, "agreed": agreed}
        row = self._with(self._checked(given))
        if self.step.action == "decide":
            raise InputError("The AI decided this trial alone, so nobody answers it. Call record.")
        self._open = self._respond(row) if self.step.action == "listen" else row
        return self.step

    @property
    def step(self) -> Step:
        """What the policy does on the trial that has begun."""
        row = self._with({})
        if row.get("handed_over") == 0:
            action = "decide"
        elif "handed_over" in row and "advice_shown" not in row:
            action = "listen"
        elif row.get("advice_shown") == 0 or "signal" not in row:
            action = "overrule" if row.get("relied") else "withhold"
        else:
            action = "advise"
        return Step(action, row.get("signal"))

    def record(self, relied: bool | None = None, ai_correct: bool | None = None, **more: Any) -> None:
        """Ends the trial with the person's choice and, if it is known, whether the AI was right.

        Without advice there is no choice, so leave `relied` out. `feedback` says whether the outcome was
        shown; by default the scenario does. A policy may learn from `human_correct` or `true_answer`, and
        `true_answer` stands in for `ai_correct` if `signal` was given `ai_answer`. Anything else, such as
        `difficulty`, a rating or a response time, only goes into the table.
        """
        row = self._with(self._checked({"relied": relied, "ai_correct": ai_correct, **more}))
        if "ai_answer" in self._with({}) and "true_answer" in row:
            row.setdefault("ai_correct", float(_is_same(row["ai_answer"], row["true_answer"])))
        self._end(row)

    @property
    def trials(self) -> pd.DataFrame:
        """The finished trials, as a trial table that `fit` and `train` read."""
        table = pd.DataFrame(self._rows, columns=None if self._rows else list(KEYS))
        return table.loc[
            :, list(dict.fromkeys([*KEYS, *(n for n in self._task.observations if n in table), *table]))
        ]

    @property
    def pending(self) -> dict[str, Any] | None:
        """The row so far of a trial that has had its signal and awaits `record`."""
        return None if self._open is None else dict(self._open)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the settings and trials to one JSON file. It replaces only an earlier save of itself."""
        path = session_path(path)
        # Only whoever restores it can say which files may run.
        settings = [argument for argument in self._request.arguments if not argument.startswith(PLUGIN_FLAG)]
        saved = {"format_version": FORMAT_VERSION, "person": self.person, "settings": settings}
        try:
            if path.exists():
                earlier = read_session(path)
                same = all(earlier[key] == saved[key] for key in saved)
                if not same or not goes_on_from(earlier["trials"], self._rows):
                    raise InputError(
                        f"{path} holds another session, or more of this one. Choose another file."
                    )
            with atomically(path) as draft:
                draft.write_text(json.dumps(saved | {"trials": self._rows, "pending": self._open}), "utf-8")
        except OSError as error:
            raise InputError(f"Cannot write to {path} ({error.strerror}).") from None

    @classmethod
    def restore(cls, path: str | PathLike[str], *flags: str) -> Self:
        """The session as it was saved. The policy regains its state by going through the trials again.

        A saved file runs no code, so name each Python file that it needs, as in "--plugin=mine.py".
        """
        if not all(isinstance(flag, str) and flag.startswith(f"{PLUGIN_FLAG}=") for flag in flags):
            raise InputError(f"After the path, restore takes only {PLUGIN_FLAG}=FILE.")
        saved = read_session(path := session_path(path))
        loop = cls(Stored(path, saved["settings"]), *flags, person=saved["person"])
        try:
            for row in saved["trials"]:
                loop._resume(row)
                loop._end(loop._open or {})
            if saved["pending"]:
                loop._resume(saved["pending"])
        except InputError as error:
            raise InputError(f"{path} is damaged at trial {len(loop._rows) + 1}: {error}") from None
        return loop

    def _resume(self, row: dict[str, Any]) -> None:
        """Begins a saved trial, checked as it was when it was first given."""
        derived = {name for name, field in self._task.fields.items() if field.setting or field.formula}
        checked = self._checked({name: row[name] for name in row.keys() - derived - set(KEYS)})
        # A signal of None is silence, and any other None was never given.
        self._begin({k: checked.get(k, v) for k, v in row.items() if v is not None or k == "signal"})

    def _with(self, given: dict[str, Any]) -> dict[str, Any]:
        """The open trial's row with these values, which may not contradict it."""
        if self._open is None:
            raise InputError("No trial has begun. Call signal first.")
        for name in given.keys() & {*KEYS, "signal", *self._open}:
            if given[name] != self._open.get(name):
                advice = " The person had no advice to rely on, so leave it out." if name == "relied" else ""
                raise InputError(f"This trial already has its {name}.{advice}")
        return self._open | given

    def _place(self) -> tuple[int, int]:
        """The present trial's block, and its number in it from 0."""
        done, last = len(self._rows), len(self._schedule) - 1
        block, within = self._schedule[min(done, last)].tolist()
        return block, within - 1 + max(done - last, 0)

    def _checked(self, given: dict[str, Any]) -> dict[str, Any]:
        """As plain values. A rating keeps the scale that it was given on, and an answer its name."""
        checked = {}
        for name, value in given.items():
            if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
                value = value.item()
            if pd.isna(value) is True:
                continue
            if not isinstance(value, bool | int | float | str):
                raise InputError(f"{name} must be a number or text, not {type(value).__name__}.")
            if name in self._task.fields and not isinstance(
                self._task.observations.get(name), Rating | Label
            ):
                value = field_value(self._task, name, value)
            checked[name] = value
        return checked

    def _read(self, field: str) -> float:
        return float(self._stepper.values[0, self._stepper.columns[field]])

    def _signal(self) -> float | None:
        return None if self._read("signal") == SILENT else self._read("signal")

    def _supplied(self, row: dict[str, Any], needed: list[str], call: str) -> dict[str, Any]:
        """The needed values of a row, as stages see them. `call` is the method that should have had them."""
        if missing := [name for name in needed if name not in row]:
            raise InputError(f"Trial {len(self._rows) + 1} has an AI, so {call} needs {missing[0]}.")
        names = list(self._scenario.answers or map(str, range(1, self._scenario.options + 1)))
        return {
            name: names.index(choice(name, str(row[name]), names))
            if name in _ANSWERS
            else number(name, row[name], _SHARE)
            for name in needed
        }

    def _begin(self, given: dict[str, Any]) -> float | None:
        """Opens a trial, and returns its signal. If `given` is a saved row, the policy acts as it records."""
        at, trial = self._place()
        block, policy = self._scenario.blocks[at], self._scenario.blocks[at].policy
        needed = ["ai_confidence", *(["ai_correct"] if policy.model.declared("SEES_OUTCOME") else [])]
        by_class = any(policy.model.parameters[name].needs == "classes" for name in policy.values)
        if by_class or "ai_answer" in policy.model.reads_of_answers:
            needed.append("ai_answer")
        supplied = {} if block.solo else self._supplied(given, needed, "signal")
        if self._entered != at:
            self._stepper.enter(at, [0], _EVERY_COLUMN)
            self._entered = at
        row: dict[str, Any] = dict(
            zip(KEYS, (self.person, block.name, len(self._rows) + 1, int(block.carry_on)), strict=True)
        )
        if block.solo:
            self._open = row | given
            return None
        supplied["ai_confidence"] = min(max(given["ai_confidence"], LEAST_SURE), SUREST)
        self._stepper.run(at, [0], [0], supplied | _as_saved(given), trial=trial, only=self._before)
        row["signal"] = self._signal()
        for name, field in self._task.fields.items():
            if field.setting and field.column and not field.varies:
                row[name] = float(np.ravel(field.setting(block))[0])
        if "handed_over" in self._task.fields:
            row["handed_over"] = self._read("handed_over")
            if not (row["handed_over"] and policy.model.defines("respond")):
                row["advice_shown"] = row["handed_over"]
            elif "advice_shown" in given or not policy.model.reads_of_answers:
                row = self._respond(row | given)
        self._open = row | given
        return row["signal"]

    def _respond(self, row: dict[str, Any]) -> dict[str, Any]:
        """Runs the policy's `respond`, and returns the row with what it did."""
        at = self._place()[0]
        if all(name in row for name in _ANSWERS):
            row = {**row, "agreed": row.get("agreed", float(_is_same(*(row[name] for name in _ANSWERS))))}
        needed = self._scenario.blocks[at].policy.model.reads_of_answers
        if "agreed" in needed and "agreed" not in row:
            raise InputError("respond needs agreed, or else initial_answer once signal has had ai_answer.")
        saved = _as_saved(row) if "advice_shown" in row else {}
        self._stepper.run(at, [0], [0], self._supplied(row, needed, "respond") | saved, only=_RESPONDING)
        row = row | {"signal": self._signal(), "advice_shown": self._read("advice_shown")}
        return row if row["advice_shown"] else row | {"relied": row.get("relied", self._read("imposed"))}

    def _first_answer_right(self, row: dict[str, Any]) -> float | None:
        """Whether the person's first answer was right, as far as the row settles that."""
        if "human_correct" in row:
            return row["human_correct"]
        if row.keys() >= {"initial_answer", "true_answer"}:
            return float(_is_same(row["initial_answer"], row["true_answer"]))
        if not row.keys() >= {"agreed", "ai_correct"}:
            return None
        if row["agreed"]:
            return row["ai_correct"]
        return 1 - row["ai_correct"] if row["ai_correct"] or self._scenario.options == 2 else None

    def _end(self, row: dict[str, Any]) -> None:
        at = self._place()[0]
        if not self._scenario.blocks[at].solo:
            if self.step.action == "listen":
                raise InputError(
                    f"The policy waits for the answer to trial {row['trial']}. Call respond first."
                )
            if self.step.action == "decide":
                row = row | {"relied": row.get("relied", 1.0)}
            if "relied" not in row:
                raise InputError(f"Trial {row['trial']} has an AI, so record needs relied.")
            if row.get("feedback") and "ai_correct" not in row:
                raise InputError("With feedback, record needs ai_correct.")
            supplied = {name: row[name] for name in ("relied", "ai_correct", "feedback") if name in row}
            if "ai_correct" not in row:
                supplied["feedback"] = 0
            if "first_outcome" in self._task.fields:
                right = self._first_answer_right(row)
                supplied |= {"first_outcome": UNSEEN} if right is None else {"human_correct": right}
            self._stepper.run(at, [0], [0], supplied, only=self._after)
            row = row | {"feedback": self._read("feedback")}
        self._rows.append(row)
        self._open = None


def _is_same(answer: Any, other: Any) -> bool:
    """Whether two answers are the same, as they would be in a trial table."""
    return answer_key(answer) == answer_key(other)


def _as_saved(row: dict[str, Any]) -> dict[str, float]:
    """What a row says that the policy did, as stages see it."""
    did = {name: row[name] for name in ("signal", "handed_over", "advice_shown") if name in row}
    return {name: SILENT if value is None else value for name, value in did.items()}
