"""What a task makes of a recorded trial table: how it is read, fitted and replayed."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from ..agents.distributions import Array
from ..agents.model import Model
from .observations import Decision, Given, Judgement, Number
from .statistics import Behaviour
from .table import TrialArrays

if TYPE_CHECKING:
    from .schedule import Block
    from .task import Task

NO_FEEDBACK_COLUMN = (
    "There is no feedback column, so scenario.feedback applies. Unless you set it, it is always."
)

Same = Callable[[str, str], Array]
"""Says, for two columns of answers, where they hold the same one. It gives NaN where either is empty."""


class Replaying(NamedTuple):
    """A recorded study that simulated people are about to go through."""

    table: TrialArrays
    condition: Array
    """Numbers each trial's combination of block, condition and group."""
    human: Model
    block: "Block"
    """It gives what the table lacks."""
    kept: Collection[str]
    """The table's columns that the user lets stand, and `first_answers` if those do."""


class Baseline(NamedTuple):
    """A forecast that uses no model: `start` + `reach` times the mean of a measure over other trials."""

    name: str
    """Of the measure."""
    measure: Array
    start: Array | float = 0.0
    reach: Array | float = 1.0


class Completions(Protocol):
    """The ways of filling in a table's empty cells, which a fit sums over. Arrays have a row for each."""

    values: dict[str, Array]
    trial: Array
    """The row of the table that each way completes."""
    share: Array
    """The probability of each way."""

    def split(self, name: str, ways: Any) -> tuple[Array, Array]:
        """Repeats the rows where the field is NaN. Returns which are copies, and each copy's number."""
        ...


class TableRules:
    """These rules follow from a task's OBSERVATIONS. A task that knows more subclasses them as `Table`."""

    answers: ClassVar[tuple[str, ...]] = ()
    """Columns that name one of several classes, the true one first. They are read as codes."""
    comparisons: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """Columns that a table of answers gains, each of which is 1 where two of its answers are the same."""
    compared_answers: ClassVar[frozenset[str]] = frozenset()
    """The answers that a table needs to gain them."""
    always: ClassVar[tuple[str, ...]] = ()
    """Columns that every table has once it is read, if only as NaN."""
    absence_notes: ClassVar[Mapping[str, str]] = {}
    """What to tell the user of a table that has trials with an AI and lacks the column."""
    optional: ClassVar[tuple[str, ...]] = ()
    """Columns besides ratings that a simulated repeat of a study records only where the study did."""
    signal_column: ClassVar[str | None] = None
    """The column for what the AI says of itself."""
    in_one_unit: ClassVar[tuple[str, ...]] = ()
    """Columns of numbers that share a unit. A cell may show it, and marks for thousands, as in $1,200."""
    settled: ClassVar[tuple[str, ...]] = ()
    """The task's own settings that have no effect in a replay, since the table takes their place."""
    paths: ClassVar[tuple[str, ...]] = ()
    """The fields whose posterior means a fit reports for each trial. The forecast and ratings always are."""
    drawn_paths: ClassVar[Mapping[str, str]] = {}
    """The shares among those that a fit's page draws, with their labels."""

    def __init__(self, task: "Task") -> None:
        self.task = task

    def in_words(self, options: int) -> str:
        """The task, as a note names it."""
        return f"the {self.task.name} task"

    # Reading.

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The columns that say what happened. A table in which they are all empty says nothing."""
        return tuple(self.task.observed(Judgement | Decision | Number))

    @property
    def response_columns(self) -> tuple[str, ...]:
        """The columns of what people did, with the answers that give only those. A design has none."""
        responses, derivations = self.task.observed(Judgement | Decision | Number), self.task.derivations
        given = {
            source for name, how in derivations.items() if name not in responses for source in how.sources
        }
        answers = [
            source for name in responses if name in derivations for source in derivations[name].sources
        ]
        return tuple(dict.fromkeys([*responses, *(name for name in answers if name not in given)]))

    @property
    def ai_columns(self) -> tuple[str, ...]:
        """The columns of which any shows that a trial had an AI."""
        fields, observed = self.task.fields, self.task.observed(Given | Decision | Number)
        return tuple(name for name in observed if not (fields[name].solo or fields[name].setting))

    def with_ai(self, values: Mapping[str, Array]) -> Array:
        """Marks the trials that had an AI, from a table's columns."""
        shown = [~np.isnan(values[name]) for name in self.ai_columns if name in values]
        return np.any([np.zeros(len(next(iter(values.values()))), dtype=bool), *shown], axis=0)

    def needed(self, present: Collection[str], ignored: Collection[str]) -> set[str]:
        """The columns that a table must have, given those that it has and those that it is to do without."""
        fields, given = self.task.fields, self.task.observed(Given)
        stands_in = {
            name for name, how in given.items() if how.levels or how.otherwise or fields[name].setting
        }
        return {*filter(None, [self.task.response]), *(given.keys() - stands_in)}

    def remarks(self, derived: Mapping[str, Array], same: Same) -> list[str]:
        """What the user should know of the columns that were derived from a table's answers."""
        return []

    def as_met(self, frame: Any) -> tuple[Any, list[str]]:
        """Returns a DataFrame with the cells empty that its people never met, and notes that say so."""
        return frame, []

    def recognises(self, table: TrialArrays) -> bool:
        """Whether a table that names no task is of this one. The last built-in task to say so has it."""
        return False

    def options_shown(self, table: TrialArrays) -> int:
        """How many options a trial had, as far as a table without answers shows."""
        return 2

    def scenario_shown(self, table: TrialArrays, stated: Mapping[str, Any]) -> dict[str, Any]:
        """The values of the task's SCENARIO for this table, given those that the user has `stated`.

        Raises ValueError, with a message for the user, if the table cannot have any.
        """
        return dict(stated)

    # Fitting.

    def refusal(self) -> str | None:
        """Why no table can be fitted under this task, if none can."""
        return None if self.task.response else "This task has no Decision and no Number for a fit to score."

    def unseen(self, frame: Any) -> Array:
        """Marks the rows of a DataFrame whose trials the person never met."""
        return np.zeros(len(frame), dtype=bool)

    def responses(self, table: TrialArrays) -> Array:
        """The response that a fit forecasts. It is NaN where none was recorded, or there was none to make."""
        return table[str(self.task.response)]

    def baseline(self, table: TrialArrays) -> Baseline:
        """What the plain forecasts average, with which a model's are compared."""
        return Baseline("", self.responses(table))

    def stakes(self, values: Mapping[str, Array]) -> Array | None:
        """The points at stake on each trial, from the values of its fields; None if there are no points."""
        return None

    def sequel(self, table: TrialArrays, ways: Completions) -> Array:
        """For each way, the probability of whatever else the response showed. It may add ways."""
        return np.ones(len(ways.trial))

    def unmet_needs(self, table: TrialArrays) -> set[str]:
        """The values of `Parameter.needs` that the table does not meet."""
        return set()

    def manipulations(self, table: TrialArrays) -> dict[str, set[float]]:
        """For the flag of each manipulation that the task has, which of 0 and 1 the advised trials show."""
        return {}

    def manipulation_notes(self, frame: Any, table: TrialArrays) -> list[str]:
        """Says which trials of a DataFrame, whose numbers are `table`, are taken to have had each one."""
        return []

    def unclear_manipulations(self, frame: Any) -> dict[str, str]:
        """By flag, why a DataFrame does not settle which trials had the manipulation."""
        return {}

    def shows_shared_errors(self, table: TrialArrays) -> bool:
        """Whether the table bears on how far the person's errors go with the AI's."""
        return False

    def assumed_shared_errors(self) -> float:
        """The correlation that a pooled fit takes where the table does not bear on it."""
        return 0.0

    def oddities(self, frame: Any) -> list[str]:
        """What may be a mistake in this DataFrame. Every command that reads the table tells the user."""
        return []

    def cautions(self, frame: Any, options: int) -> list[str]:
        """What a fit of this DataFrame takes for granted, and should tell the user."""
        return []

    # Recording.

    def unrecorded(self, trials: Any) -> dict[str, Array]:
        """By column, marks the simulated trials of an Arrow table on which no experiment could record it."""
        return {}

    # Replaying.

    def replayed(self, study: Replaying) -> dict[str, Array]:
        """By field, what simulated people are given of the study. A NaN is left to the simulation."""
        task = self.task
        names = [*task.observed(Given), *(task.first_answer if "first_answers" in study.kept else ())]
        supplied = self.values_of(names, study.table)
        return supplied | (
            {task.counterpart: study.table.counterpart.astype(float)} if task.counterpart else {}
        )

    def values_of(self, names: Collection[str], table: TrialArrays) -> dict[str, Array]:
        """The values that the table gives to those of these fields that the task has."""
        fields = {name: self.task.fields[name] for name in names if name in self.task.fields}
        return {
            name: field.from_table(table) if field.from_table else table[name]
            for name, field in fields.items()
        }

    @property
    def traced(self) -> tuple[str, ...]:
        """The fields of a simulated repeat that `simulated_behaviour` needs."""
        return tuple(name for name in self.task.observations if name != self.task.counterpart)

    def real_behaviour(self, table: TrialArrays, with_ai: Array) -> Behaviour:
        """The columns that the task's STATISTICS read, for the real people."""
        return {name: table[name][None] for name in self.traced}

    def real_sums(self, table: TrialArrays, real: Behaviour) -> dict[str, Array]:
        """What each real trial adds to the task's running sums. It is NaN where the table does not say."""
        return {}

    def simulated_behaviour(
        self, table: TrialArrays, real: Behaviour, trace: Mapping[str, Array]
    ) -> Behaviour:
        """The same from the `traced` fields of simulated repeats, with only what the study recorded."""
        return {name: np.where(np.isnan(real[name]), np.nan, trace[name]) for name in real}
