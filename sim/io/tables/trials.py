"""Reading a trial table, as `generate` writes it or as a lab exports it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ....agents.distributions import Array
from ....scenarios.table import TrialArrays
from ...errors import InputError
from ...notes import Routine
from .coding import CodedAnswers, code_answers
from .columns import WITH_AI, missing, read_columns
from .covariates import ambiguity, read_covariate
from .deriving import SOURCES, derive_difficulty, derive_outcomes
from .filters import apply_filters
from .labels import NOT_A_TRIAL, Labels, check_spellings, read_advisers, read_labels
from .layout import ANSWERS, OUTCOMES, PAYOFFS, Layout
from .names import some
from .options import Options, find_options
from .ordering import Ordering
from .scales import read_ratings, read_scaled
from .sheets import Floats, Ints, Sheet, null_if_empty, pc, sheet_of

if TYPE_CHECKING:
    import pandas as pd

ALWAYS = ("difficulty", *OUTCOMES, "signal", "ai_confidence", "feedback")
DERIVED = {
    "agreed": ("initial_answer", "ai_answer"),
    "followed": ("final_answer", "ai_answer"),
    "team_correct": ("final_answer", "true_answer"),
}
"""Each is 1 where its two answers are the same."""
ONE_BLOCK = "1"
MAX_TRIAL = 2**31 - 1


@dataclass(frozen=True, eq=False)
class TrialTable:
    """Trials, grouped by person and in the order met, with what was filtered, derived or defaulted.

    `frame` has `person` and `block` (text), `trial` (as numbered in the file), `fresh` (beliefs reset
    before this trial) and the columns in `ALWAYS` (floats, NaN where not observed). Payoffs, ratings
    (on 0-1) and `carry_on` are there only if the data has them. A table of answers gains the
    columns in `DERIVED`. Any other column is clean text, or a Categorical if it came as one.
    `frame.attrs["ambiguous"]` says, by column, why text such as 1.250 must not be taken for a number.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]
    answers: tuple[str, ...] = ()
    """The names of the options that a table of answers shows."""
    codes: Mapping[str, Floats] = field(default_factory=dict)
    """For each of its columns of answers, their positions among those."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> TrialTable:
        """From a frame that is clean already, such as some rows of another table's."""
        if not {"ai_answer", "final_answer"} <= set(frame):
            return cls(frame, ())
        sheet = sheet_of(frame.filter(["person", "item", *ANSWERS]))
        layout = Layout(options=frame.attrs.get("options"))
        return cls(frame, (), *find_options(sheet, layout, code_answers(sheet, layout)))

    @property
    def _outcomes(self) -> Floats:
        return self.frame.reindex(columns=list(OUTCOMES)).to_numpy(dtype=float, na_value=np.nan).T

    @property
    def task(self) -> str:
        """`advice` where the person saw the AI's answer: a table of answers, or one whose `relied` is empty
        just where the two outcomes are the same."""
        human, ai, relied = self._outcomes
        choices = ~np.isnan(human + ai + relied)
        lacks_agreements = (
            choices.any() and (~choices & (human == ai)).any() and not (choices & (human + ai == 2)).any()
        )
        return (
            "advice"
            if self.codes.keys() >= {"ai_answer", "final_answer"} or lacks_agreements
            else "delegation"
        )

    @property
    def options(self) -> int:
        """How many answers a trial offered: as the user stated, or else as the table shows."""
        # The frame carries a stated number, since it is often passed on alone.
        return self.frame.attrs.get("options") or self._options_shown

    def check_options(self, options: int) -> None:
        """Refuse a number of options that the table contradicts."""
        # Without the answers, their number is only a guess.
        least = self._options_shown if self.answers else min(self._options_shown, 3)
        if options < least:
            listed = f" ({some(self.answers)})" if self.answers else ""
            raise InputError(
                f"The scenario has {options} options, and the data at least {least} answers{listed}. "
                "If each item has its own answers, name the items with columns.item."
            )

    @property
    def _options_shown(self) -> int:
        """Where the answers are not recorded, a choice between two wrong ones shows that there are over two.
        They are then taken to be as many as would make two wrong answers agree that often by chance."""
        if self.answers or self.task != "advice":
            return max(len(self.answers), 2)
        human, ai, relied = self._outcomes
        agreed = np.isnan(relied[human + ai == 0])
        return 2 if agreed.all() else max(3, round(1 + len(agreed) / max(agreed.sum(), 1)))

    @property
    def carries_on(self) -> Array:
        """1 in each block that beliefs carry on into."""
        frame = self.frame
        starts = np.diff(frame["block"].factorize()[0], prepend=-1) != 0
        starts |= frame["fresh"].to_numpy()
        return (~frame["fresh"].to_numpy()[starts])[np.cumsum(starts) - 1].astype(np.int8)

    def table(self) -> TrialArrays:
        return TrialArrays.of(self.frame, self.frame["fresh"].to_numpy(), self.options, self.codes)


def read_trials(data: str | os.PathLike[str] | pd.DataFrame, layout: Layout | None = None) -> TrialTable:
    """Read a file, a DataFrame, or the files that match a pattern such as `lab/{person}_{condition}.csv`."""
    layout = layout or Layout()
    sheet = apply_filters(read_columns(data, layout), layout)
    _check_columns(sheet, layout)

    person = read_labels(sheet, "person")
    numbered = _trial_numbers(sheet) if layout.numbering == "column" else None
    if "block" in sheet and pc.any(pc.not_equal(sheet.strings("block"), "")).as_py():
        block = read_labels(sheet, "block")
    else:
        block = Labels(np.zeros(len(sheet), np.int64), [ONE_BLOCK])
        sheet.notes.append(Routine("No blocks are given, so each person's trials are one block."))
    check_spellings(sheet, person, block, numbered)
    values, answers = _values(sheet, layout, person)
    options = find_options(sheet, layout, answers) if answers else Options((), {})
    with_ai = ~(np.isnan(values["ai_correct"]) & np.isnan(values["relied"]))
    if totals := [
        code for code, name in enumerate(person.names) if name.casefold() in ("total", "totals", "sum")
    ]:
        lone = np.isin(person.codes, totals) & (np.bincount(person.codes)[person.codes] == 1)
        sheet.refuse(lone, "person", f"does not look like a person. {NOT_A_TRIAL}")

    ordering = Ordering(sheet, person, block, values.get("carry_on", np.zeros(len(sheet))))
    if numbered is None:
        order, trial = ordering.by_file()
    else:
        order, trial = ordering.by_trial(numbered, layout.block_order), numbered
    columns: dict[str, Any] = {
        "person": pa.array(person.names).take(person.codes[order]).to_pandas(),
        "block": pa.array(block.names).take(block.codes[order]).to_pandas(),
        "trial": trial[order],
        "fresh": ordering.fresh(order),
    }
    for name in (*ALWAYS, *layout.task.observations, "carry_on"):
        if name in values:
            columns[name] = values.pop(name)[order]
    if "adviser" in sheet:
        adviser = read_advisers(sheet, with_ai)
        columns["adviser"] = null_if_empty(pa.array(adviser.names).take(adviser.codes[order])).to_pandas()
    derived = {}
    if answers and answers.codes.keys() >= {"true_answer", "ai_answer", "final_answer"}:
        derived = {name: answers.same(*pair)[order] for name, pair in DERIVED.items()}
    for name in sheet.names:
        if answers and name in answers.codes:
            codes = answers.codes[name][order]
            names = pa.array(answers.names, pa.string())
            columns[name] = names.take(pa.array(codes, mask=codes < 0)).to_pandas()
        elif name not in columns:
            taken = name in derived or name == "followed"
            cells = read_covariate(sheet, name).iloc[order].reset_index(drop=True)
            columns[f"{name}_original" if taken else name] = cells
    if others := [name for name in sheet.names if name not in layout.names]:
        sheet.notes.append(Routine(f"Carried along: {some(others, 12)}."))

    import pandas as pd

    frame = pd.DataFrame(columns | derived, copy=False)
    if ambiguous := {name: reason for name in others if (reason := ambiguity(sheet, name))}:
        frame.attrs["ambiguous"] = ambiguous
    positions = {name: codes[order] for name, codes in options.codes.items()}
    table = TrialTable(frame, tuple(sheet.notes), options.names, positions)
    if layout.options:
        frame.attrs["options"] = layout.options
        if table.task == "advice":
            table.check_options(layout.options)
    return table


def _check_columns(sheet: Sheet, layout: Layout) -> None:
    first = "responseid" if "responseid" in sheet else sheet.names[0]
    *above, cell = sheet.strings(first)[:2].to_pylist()
    if cell.startswith('{"ImportId"'):
        hint = f"drop.{first}='[{','.join([*above, '*ImportId*'])}]'"
        raise sheet.error(0, None, f"Qualtrics's extra header rows are not trials. Leave them out: {hint}")
    if "person" not in sheet:
        raise missing(sheet, "person", ", or take it from file names, as in data='lab/{person}.csv'")
    if "trial" not in sheet and layout.numbering == "column":
        raise missing(sheet, "trial", ", or set numbering=file to number the rows in file order")
    have = {name for name in OUTCOMES if name in sheet or all(source in sheet for source in SOURCES[name])}
    needed = set()
    if not have & {"human_correct", "relied"}:
        needed.add("relied" if have else "human_correct")
    if any(name in sheet for name in WITH_AI):
        needed |= {name for name in ("ai_correct", "relied") if layout.header(name) is not None}
    if needed - have:
        name = min(needed - have)
        raise missing(sheet, name, f", or name the answers that give it ({some(SOURCES[name])})")
    for name in layout.scale:
        scaled = layout.recorded("rating") if name == "ratings" else [name]
        if not any(column in sheet for column in scaled):
            raise missing(sheet, scaled[0], f", or remove scale.{name}")


def _trial_numbers(sheet: Sheet) -> Ints:
    trial = sheet.numbers_or_nan("trial")
    whole = (trial >= 0) & (trial <= MAX_TRIAL) & (trial == np.floor(trial))
    sheet.refuse(~whole, "trial", f"is not a whole number from 0 to {MAX_TRIAL:,}. {NOT_A_TRIAL}")
    return trial.astype(np.int64)


def _values(sheet: Sheet, layout: Layout, person: Labels) -> tuple[dict[str, Floats], CodedAnswers | None]:
    """Every numeric column, and the answers, in the sheet's order."""
    scaled = [name for name in (*layout.recorded("share", "flag"), "carry_on") if name in sheet]
    values = {name: read_scaled(sheet, name, layout.scale.get(name), layout.is_flag(name)) for name in scaled}
    sheet.refuse_thousands(layout.recorded("points"))
    values |= {name: sheet.numbers(name) for name in layout.recorded("points", "number") if name in sheet}
    values |= read_ratings(sheet, layout)
    outcomes, answers = derive_outcomes(sheet, layout)
    values |= outcomes
    if layout.difficulty == "items":
        values["difficulty"] = derive_difficulty(sheet, person.codes, values.get("human_correct"))
    _note_gaps(sheet, values)
    return {name: np.full(len(sheet), np.nan) for name in ALWAYS if name not in values} | values, answers


def _note_gaps(sheet: Sheet, values: dict[str, Floats]) -> None:
    """Says what stands in for each column that is absent or partly empty."""
    notes, empty = sheet.notes, {name: np.isnan(column) for name, column in values.items()}
    if all(empty[name].all() for name in OUTCOMES if name in values):
        raise sheet.error(None, None, f"{some(OUTCOMES)} are empty in every row.")
    if absent := [name for name in ("difficulty", *OUTCOMES) if name not in values]:
        unobserved = f"Not in the data, so unobserved on every trial: {some(absent)}."
        notes.append(Routine(unobserved) if absent == ["difficulty"] else unobserved)
    if "difficulty" in values and (unknown := empty["difficulty"].sum()):
        notes.append(f"difficulty is unknown in {unknown:,} of {len(sheet):,} rows.")
    with_ai = ~np.all([empty[name] for name in ("ai_correct", "relied") if name in values], axis=0)
    if with_ai.any() and "feedback" not in values:
        notes.append("There is no feedback column, so feedback is the scenario's: by default, always.")
    defaults = {"ai_correct": "unobserved"} | dict.fromkeys(("feedback", *PAYOFFS), "the scenario's")
    for name, default in defaults.items():
        if name in values and (count := (empty[name] & with_ai).sum()):
            notes.append(f"{name} is empty on {count:,} of the trials with an AI, and is {default} there.")
