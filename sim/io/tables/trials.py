"""Reading a trial table, as `generate` writes it or as a lab exports it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ....agents.distributions import Array
from ....scenarios.observations import Given
from ....scenarios.table import TrialArrays
from ....scenarios.task import DELEGATION, Task, built_in_tasks
from ...errors import InputError
from ...notes import Routine
from .amounts import as_plain_numbers
from .cells import Floats, Ints, null_if_empty
from .coding import CodedAnswers, code_answers
from .columns import missing, read_columns
from .covariates import ambiguity, read_covariate
from .deriving import derive_columns, derive_difficulty
from .designs import as_unanswered, is_design
from .estimates import EstimatesAsClasses, task_for_estimates
from .filters import apply_filters
from .labels import NOT_A_TRIAL, Labels, check_items, check_spellings, read_advisers, read_labels
from .layout import Layout, column_names
from .names import some
from .odd_values import missing_value_code
from .options import Options, find_options, with_stated_options
from .ordering import Ordering
from .scales import read_ratings, read_scaled
from .sheets import Sheet, sheet_of

if TYPE_CHECKING:
    import pandas as pd

ONE_BLOCK = "1"
SMALLEST_RESPONSE_CODE = 99
"""Among a task's numbers, a smaller value such as -1 may well be real."""
MAX_TRIAL = 2**31 - 1


@dataclass(frozen=True, eq=False)
class TrialTable:
    """Trials, grouped by person and in the order met, with what was filtered, derived or defaulted.

    `frame` has `person` and `block` (text), `trial` (as numbered in the file), `fresh` (beliefs reset
    before this trial) and the columns that the task always has (floats, NaN where not observed). Its other
    columns, with ratings on 0-1, and `carry_on` are there only if the data has them. A table of answers
    gains the task's comparisons. Any other column is clean text, or a Categorical if it came as one.
    `frame.attrs["ambiguous"]` says, by column, why text such as 1.250 must not be taken for a number.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]
    answers: tuple[str, ...] = ()
    """The names of the options that a table of answers shows."""
    codes: Mapping[str, Floats] = field(default_factory=dict)
    """For each of its columns of answers, their positions among those."""
    read_for: Task = DELEGATION
    """The task whose columns were looked for."""
    is_design: bool = False
    """Whether nobody has responded to its trials yet."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> TrialTable:
        """Wraps a standard frame that is clean already, such as some rows of another table's."""
        layout = Layout(options=frame.attrs.get("options"))
        if not set(layout.task.derivations[str(layout.task.response)].sources) <= set(frame):
            return cls(frame, ())
        sheet = sheet_of(frame.filter(["person", "item", *layout.answers]))
        return cls(frame, (), *find_options(sheet, layout, code_answers(sheet, layout)))

    @cached_property
    def _columns(self) -> TrialArrays:
        """The columns by which a task recognises its tables. The number of options is not known yet."""
        numbers = self.frame.select_dtypes(["number", "bool"])
        numbers = numbers.drop(columns=list(self.read_for.table.answers), errors="ignore")
        return TrialArrays(numbers.assign(**self.codes), np.zeros(len(numbers), dtype=bool), options=0)

    @cached_property
    def _task(self) -> Task:
        """The last built-in task that recognises the table, among those that read the same columns."""
        kin = [task for task in built_in_tasks().values() if task.sources[0] == self.read_for.sources[0]]
        # A task that inherits its rules cannot be told from the one that it extends.
        distinct = [task for task in kin if hasattr(task.sources[-1].module, "Table")]
        return next(
            (task for task in reversed(distinct) if task.table.recognises(self._columns)), self.read_for
        )

    @property
    def task(self) -> str:
        """The name of the task that the table shows."""
        return self._task.name

    @property
    def options(self) -> int:
        """How many answers a trial offered: as the user stated, or else as the table shows."""
        # The frame carries a stated number, since it is often passed on alone.
        return self.frame.attrs.get("options") or self._options_shown

    @property
    def scenario_settings(self) -> dict[str, Any]:
        """The settings that pick the scenario of the table's task, where that is not the default one."""
        if self._task.names_answers:
            return {"scenario": self.task, "scenario.options": self.options}
        return {} if self._task in (DELEGATION, self.read_for) else {"scenario": self.task}

    def check_options(self, options: int) -> None:
        """Refuses a number of options that the table contradicts."""
        # Without the answers, their number is only a guess.
        least = self._options_shown if self.answers else min(self._options_shown, 3)
        if options < least:
            listed = f" ({some(self.answers)})" if self.answers else ""
            raise InputError(
                f"The scenario has {options} options, and the data at least {least} answers{listed}. "
                "If each item has its own answers, name the items with columns.item."
            )

    @cached_property
    def _options_shown(self) -> int:
        return max(len(self.answers), 2) if self.answers else self._task.table.options_shown(self._columns)

    @property
    def carries_on(self) -> Array:
        """1 in each block that beliefs carry on into."""
        frame = self.frame
        starts = np.diff(frame["block"].factorize()[0], prepend=-1) != 0
        starts |= frame["fresh"].to_numpy()
        return (~frame["fresh"].to_numpy()[starts])[np.cumsum(starts) - 1].astype(np.int8)

    def table(self) -> TrialArrays:
        """Its numbers, with the answers as codes."""
        return TrialArrays.of(self.frame, self.frame["fresh"].to_numpy(), self.options, self.codes)


def read_trials(data: str | os.PathLike[str] | pd.DataFrame, layout: Layout | None = None) -> TrialTable:
    """Read a file, a DataFrame, or the files that match a pattern such as `lab/{person}_{condition}.csv`."""
    layout = layout or Layout()
    sheet = apply_filters(read_columns(data, layout), layout)
    if unanswered := is_design(sheet, layout):
        sheet, layout = as_unanswered(sheet, layout)
    _refuse_qualtrics_headers(sheet)
    _refuse_missing_columns(sheet, layout)
    layout = with_stated_options(sheet, layout)
    sheet = as_plain_numbers(sheet, layout.task.table.in_one_unit)

    person = read_labels(sheet, "person")
    numbered = _trial_numbers(sheet) if layout.numbering == "column" else None
    if sheet.has_values("block"):
        block = read_labels(sheet, "block")
    else:
        block = Labels(np.zeros(len(sheet), np.int64), [ONE_BLOCK])
        sheet.notes.append(Routine("No blocks are given, so each person's trials are one block."))
    check_spellings(sheet, person, block, numbered)
    if "item" in sheet:
        check_items(sheet, person)
    values, answers = _values(sheet, layout, person, unanswered)
    options = find_options(sheet, layout, answers) if answers else Options((), {})
    rules = layout.task.table
    with_ai = rules.with_ai(values)
    if totals := [
        code for code, name in enumerate(person.names) if name.casefold() in ("total", "totals", "sum")
    ]:
        lone = np.isin(person.codes, totals) & (np.bincount(person.codes)[person.codes] == 1)
        sheet.refuse(lone, "person", f"does not look like a person. {NOT_A_TRIAL}")

    ordering = Ordering(sheet, person, block, values.get("carry_on", np.zeros(len(sheet))), unanswered)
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
    for name in (*rules.always, *layout.task.observations, "carry_on"):
        if name in values:
            columns[name] = values.pop(name)[order]
    if "adviser" in sheet:
        adviser = read_advisers(sheet, with_ai)
        columns["adviser"] = null_if_empty(pa.array(adviser.names).take(adviser.codes[order])).to_pandas()
    derived = {}
    if answers and answers.codes.keys() >= rules.compared_answers:
        derived = {name: answers.same(*pair)[order] for name, pair in rules.comparisons.items()}
    for name in sheet.names:
        if answers and name in answers.codes:
            codes = answers.codes[name][order]
            names = pa.array(answers.names, pa.string())
            columns[name] = names.take(pa.array(codes, mask=codes < 0)).to_pandas()
        elif name not in columns:
            taken = name in derived or (name in rules.comparisons and name not in layout.task.fields)
            cells = read_covariate(sheet, name).iloc[order].reset_index(drop=True)
            columns[f"{name}_original" if taken else name] = cells
    for name in layout.scale.keys() & layout.manipulations:
        flags = read_scaled(sheet, name, layout.scale[name], flag=True)[order]
        columns[f"{name}_original"] = columns[name]
        columns[name] = pa.array(flags, from_pandas=True).cast(pa.string()).to_pandas()
    if others := [name for name in sheet.names if name not in layout.sought]:
        sheet.notes.append(Routine(f"Carried along: {some(others, 12)}."))

    import pandas as pd

    frame, unmet = rules.as_met(pd.DataFrame(columns | derived, copy=False))
    sheet.notes.extend([*unmet, *rules.oddities(frame)])
    if ambiguous := {name: reason for name in others if (reason := ambiguity(sheet, name))}:
        frame.attrs["ambiguous"] = ambiguous
    positions = {name: codes[order] for name, codes in options.codes.items()}
    if unmet:
        positions = {name: np.where(frame[name].isna(), np.nan, at) for name, at in positions.items()}
    table = TrialTable(frame, tuple(sheet.notes), options.names, positions, layout.task, unanswered)
    if layout.options:
        frame.attrs["options"] = layout.options
        if table._task.names_answers:
            table.check_options(layout.options)
    return table


def read_classes_or_estimates(data: Any, layout: Layout) -> TrialTable:
    """As `read_trials`, for a user who named no task: answers that can only be estimates are read as such."""
    try:
        return read_trials(data, layout)
    except EstimatesAsClasses:
        if layout.options:
            raise
    task = task_for_estimates()
    if foreign := sorted({*layout.columns, *layout.scale} - {*column_names(task), "ratings"}):
        raise InputError(
            f"The answers are numeric estimates, and the {task.name} task has no {foreign[0]}. Leave out the "
            "setting that names it or, if the numbers name classes, say how many with scenario.options."
        )
    table = read_trials(data, replace(layout, task=task))
    note = Routine(f"The answers are numeric estimates, so the task is {task.name}.")
    return replace(table, notes=(note, *table.notes))


def _refuse_qualtrics_headers(sheet: Sheet) -> None:
    first = "responseid" if "responseid" in sheet else sheet.names[0]
    *above, cell = sheet.strings(first)[:2].to_pylist()
    if cell.startswith('{"ImportId"'):
        hint = f"drop.{first}='[{','.join([*above, '*ImportId*'])}]'"
        raise sheet.error(0, None, f"Qualtrics's extra header rows are not trials. Leave them out: {hint}")


def _refuse_missing_columns(sheet: Sheet, layout: Layout) -> None:
    """Names them all at once, so that one more command can mend them."""
    alternatives: dict[str, str] = {}
    if "person" not in sheet:
        alternatives["person"] = ", or take it from file names, as in data='lab/{person}.csv'"
    if "trial" not in sheet and layout.numbering == "column":
        alternatives["trial"] = ", or set numbering=file to number the rows in file order"
    derivations, mentioned = layout.task.derivations, set(sheet.names)
    present = {*sheet.names, *layout.derivable(sheet)}
    ignored = [name for name in layout.columns if not layout.header(name)]
    needed = sorted(layout.task.table.needed(present, ignored) - present)
    for name in needed:
        sources = derivations[name].sources if name in derivations else ()
        alternatives[name] = f", or name the answers that give it ({some(sources)})" if sources else ""
        mentioned.update([name, *sources])
    for name in layout.scale:
        scaled = layout.recorded("rating") if name == "ratings" else [name]
        if not any(column in sheet for column in scaled):
            alternatives.setdefault(scaled[0], f", or remove scale.{name}")
    if alternatives:
        # With only the person's own answers named, the table would be read as one of solo trials.
        others = [name for name in layout.answers if name not in mentioned] if needed else []
        remark = f"If the table has them, name these answers too: {some(others)}." if others else ""
        raise missing(sheet, alternatives, remark)


def _trial_numbers(sheet: Sheet) -> Ints:
    trial = sheet.numbers_or_nan("trial")
    whole = (trial >= 0) & (trial <= MAX_TRIAL) & (trial == np.floor(trial))
    sheet.refuse(~whole, "trial", f"is not a whole number from 0 to {MAX_TRIAL:,}. {NOT_A_TRIAL}")
    return trial.astype(np.int64)


def _values(
    sheet: Sheet, layout: Layout, person: Labels, unanswered: bool
) -> tuple[dict[str, Floats], CodedAnswers | None]:
    """Every numeric column, and the answers, in the sheet's order."""
    scaled = [name for name in (*layout.recorded("share", "flag"), "carry_on") if name in sheet]
    values = {name: read_scaled(sheet, name, layout.scale.get(name), layout.is_flag(name)) for name in scaled}
    sheet.refuse_thousands(layout.recorded("points"))
    sheet.refuse_thousands(layout.task.table.in_one_unit)
    values |= {name: sheet.numbers(name) for name in layout.recorded("points", "number") if name in sheet}
    for name in layout.recorded("number"):
        if name in values:
            _refuse_missing_value_code(sheet, name, values[name])
    values |= read_ratings(sheet, layout)
    derived, answers = derive_columns(sheet, layout, values)
    values |= derived
    if layout.difficulty == "items":
        values["difficulty"] = derive_difficulty(
            sheet, person.codes, values.get(chance.column) if (chance := layout.task.chance) else None
        )
    outcomes = layout.task.table.outcomes
    if not unanswered and all(np.isnan(values[name]).all() for name in outcomes if name in values):
        raise sheet.error(None, None, f"{some(outcomes)} are empty in every row.")
    _note_gaps(sheet, layout.task, values)
    absent = [name for name in layout.task.table.always if name not in values]
    return {name: np.full(len(sheet), np.nan) for name in absent} | values, answers


def _refuse_missing_value_code(sheet: Sheet, name: str, responses: Floats) -> None:
    code = missing_value_code(responses[~np.isnan(responses)])
    if code is not None and abs(code) >= SMALLEST_RESPONSE_CODE:
        advice = f"looks like a code for a missing value. Empty it or, if it is real, write {code:g}.01."
        sheet.refuse(responses == code, name, advice)


def _note_gaps(sheet: Sheet, task: Task, values: dict[str, Floats]) -> None:
    """Says what stands in for each column that is absent or partly empty."""
    notes, rules, givens = sheet.notes, task.table, task.observed(Given)
    empty = {name: np.isnan(column) for name, column in values.items()}
    levelled = [name for name, given in givens.items() if given.levels]
    if absent := [name for name in (*levelled, *rules.outcomes) if name not in values]:
        unobserved = f"Not in the data, so unobserved on every trial: {some(absent)}."
        notes.append(Routine(unobserved) if set(absent) <= set(levelled) else unobserved)
    for name in levelled:
        if name in values and (unknown := empty[name].sum()):
            notes.append(f"{name} is unknown in {unknown:,} of {len(sheet):,} rows.")
    with_ai = rules.with_ai(values)
    if with_ai.any():
        notes += [note for name, note in rules.absence_notes.items() if name not in values]
    for name, given in givens.items():
        is_set = given.otherwise or (task.fields[name].setting and task.fields[name].empty is None)
        if (is_set or given.shown_by) and name in values and (count := (empty[name] & with_ai).sum()):
            default = "the scenario's" if is_set else "unobserved"
            notes.append(f"{name} is empty on {count:,} of the trials with an AI, and is {default} there.")
