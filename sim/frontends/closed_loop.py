"""A policy beside a real person: the caller supplies what the simulated AI and person would have done."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...agents.signals import LEAST_SURE, SILENT, SUREST
from ...scenarios.observations import Decision, Label, Rating
from ..atomic import atomically
from ..config.catalogue import require_standard_agents
from ..config.stored_code import PLUGIN_FLAG, Stored
from ..config.values import field_value
from ..engine.stepping import Stepper
from ..engine.streams import name_bits
from ..errors import InputError, one_line
from ..records.trials import KEYS, positions, trial_order
from .condition import one_condition

FORMAT_VERSION = 1
_EVERY_COLUMN = slice(None)


class ClosedLoop:
    """One person's session with a policy. On each trial, call `signal` and then `record`.

    It takes the settings of `run` for one condition. The scenario's blocks apply in turn, and the last goes
    on for as long as the person does. A numbered `person` has the luck of that simulated person.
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
        for policy in (block.policy for block in self._scenario.scored):
            for name in policy.values:
                if policy.model.parameters[name].needs == "classes":
                    raise InputError(
                        f"A ClosedLoop is not told the AI's answer, so it cannot use policy.{name}."
                    )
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
        self._before = [stage.name for stage in stages[:choosing] if stage.agent == "policy"]
        self._after = [stages[choosing].name, *(s.name for s in stages[choosing:] if s.agent == "policy")]
        self._rows: list[dict[str, Any]] = []
        self._open: dict[str, Any] | None = None
        self._entered = -1

    def signal(self, ai_confidence: float | None = None, *, ai_correct: bool | None = None) -> float | None:
        """Begins a trial. Returns what to tell the person: 0 to ask for help, 1 to decline it, a confidence
        in between, or None for nothing.

        A solo trial needs no confidence, and only a policy that sees the outcome needs `ai_correct`.
        """
        if self._open is not None:
            raise InputError(f"Trial {len(self._rows) + 1} has had its signal. Call record first.")
        return self._begin(self._checked({"ai_confidence": ai_confidence, "ai_correct": ai_correct}))

    def record(self, relied: bool | None = None, ai_correct: bool | None = None, **more: Any) -> None:
        """Ends the trial with the person's choice and, if it is known, whether the AI was right.

        `feedback` says whether that outcome was shown; by default the scenario does. Anything else, such as
        `human_correct`, `difficulty`, a rating or a response time, only goes into the table.
        """
        if self._open is None:
            raise InputError("No trial has begun. Call signal first.")
        given = self._checked({"relied": relied, "ai_correct": ai_correct, **more})
        for name in given.keys() & {*KEYS, "signal", *self._open}:
            if given[name] != self._open.get(name):
                raise InputError(f"This trial already has its {name}.")
        self._end(self._open | given)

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
        path = _path(path)
        # Only whoever restores it can say which files may run.
        settings = [argument for argument in self._request.arguments if not argument.startswith(PLUGIN_FLAG)]
        saved = {"format_version": FORMAT_VERSION, "person": self.person, "settings": settings}
        try:
            if path.exists():
                earlier = _read(path)
                same = all(earlier[key] == saved[key] for key in saved)
                if not same or earlier["trials"] != self._rows[: len(earlier["trials"])]:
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
        saved = _read(path := _path(path))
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

    def _begin(self, given: dict[str, Any]) -> float | None:
        at, trial = self._place()
        block = self._scenario.blocks[at]
        needed = (
            ["ai_confidence", "ai_correct"]
            if block.policy.model.declared("SEES_OUTCOME")
            else ["ai_confidence"]
        )
        missing = [name for name in needed if name not in given]
        if missing and not block.solo:
            raise InputError(f"Trial {len(self._rows) + 1} has an AI, so signal needs {missing[0]}.")
        if self._entered != at:
            self._stepper.enter(at, [0], _EVERY_COLUMN)
            self._entered = at
        row: dict[str, Any] = dict(
            zip(KEYS, (self.person, block.name, len(self._rows) + 1, int(block.carry_on)), strict=True)
        )
        if not block.solo:
            supplied = {name: given[name] for name in (*needed, "signal") if name in given}
            supplied["ai_confidence"] = min(max(given["ai_confidence"], LEAST_SURE), SUREST)
            if "signal" in supplied and supplied["signal"] is None:
                supplied["signal"] = SILENT
            self._stepper.run(at, [0], [0], supplied, trial=trial, only=self._before)
            row["signal"] = None if self._read("signal") == SILENT else self._read("signal")
            for name, field in self._task.fields.items():
                if field.setting and field.column and not field.varies:
                    row[name] = float(np.ravel(field.setting(block))[0])
        self._open = row | given
        return row.get("signal")

    def _end(self, row: dict[str, Any]) -> None:
        at = self._place()[0]
        if not self._scenario.blocks[at].solo:
            if "relied" not in row:
                raise InputError(f"Trial {row['trial']} has an AI, so record needs relied.")
            if row.get("feedback") and "ai_correct" not in row:
                raise InputError("With feedback, record needs ai_correct.")
            supplied = {name: row[name] for name in ("relied", "ai_correct", "feedback") if name in row}
            if "ai_correct" not in row:
                supplied["feedback"] = 0
            self._stepper.run(at, [0], [0], supplied, only=self._after)
            row = row | {"feedback": self._read("feedback")}
        self._rows.append(row)
        self._open = None


def _path(path: Any) -> Path:
    if not isinstance(path, str | PathLike):
        raise InputError(f"path must name a file, not {type(path).__name__}.")
    return Path(path).expanduser()


def _is_list_of(kind: type, items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _read(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
        version, _ = (
            saved["format_version"],
            [saved[key] for key in ("person", "settings", "trials", "pending")],
        )
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a saved ClosedLoop: {one_line(error)}") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this trustsim reads {FORMAT_VERSION}. Upgrade."
        )
    for key, is_sound, wanted in (
        ("settings", _is_list_of(str, saved["settings"]), "a list of settings"),
        ("trials", _is_list_of(dict, saved["trials"]), "a list of rows"),
        ("pending", isinstance(saved["pending"], dict | None), "a row or null"),
    ):
        if not is_sound:
            raise InputError(f"{path} is not a saved ClosedLoop: its {key} must be {wanted}.")
    return saved
