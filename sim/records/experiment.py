"""From simulated trials to what an experiment would record: no latent values, and ratings on their scales."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ...agents.humans._study import scale_parameters
from ...scenarios.items import ITEM
from ...scenarios.observations import Given, Label, Rating
from ...scenarios.recording import Recorded
from ...scenarios.schedule import Block, Scenario
from ...scenarios.table import cuts_between
from ...scenarios.task import Task, built_in_tasks
from ..engine.rows import Rows, standard_normals
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..engine.streams import subkey
from ..errors import InputError
from ..io.tables.cells import pc
from .recording import Recording
from .trials import KEYS, person_numbers, traced_fields, trials_table


class Scale(NamedTuple):
    """How people report a belief: bias + ½ + gain·(belief − ½) + noise·z. Each is a number, or one a row."""

    bias: Any = 0.0
    gain: Any = 1.0
    noise: Any = 0.0
    levels: Array | None = None
    """A real study's, to which reports are rounded in place of the rating's own."""

    def ratings(self, rating: Rating, belief: Array, draws: Array) -> Array:
        """The ratings given for these beliefs. `draws` are standard normal, and NaN stays NaN."""
        noise = self.bias + (self.gain - 1) * (belief - 0.5) + self.noise * draws
        if self.levels is None:
            return rating.draw(belief, noise)
        nearest = self.levels[np.searchsorted(cuts_between(self.levels), belief + noise)]
        return np.where(np.isnan(belief), np.nan, nearest)

    def report(self, rating: Rating, belief: Array, draws: Array) -> pa.Array:
        """The `ratings` as a column of a table, in which NaN is an empty cell."""
        reported = pa.array(self.ratings(rating, belief, draws), from_pandas=True)
        return reported if rating.probability or self.levels is not None else reported.cast(pa.int8())


def _uniform(keys: Array, purpose: str) -> Array:
    return (subkey(keys, purpose) >> np.uint64(11)) * 2.0**-53


def _counted(person: Array) -> Array:
    """Numbers each person's rows from 1."""
    first = np.flatnonzero(np.diff(person, prepend=person[:1] - 1))
    return np.arange(1, len(person) + 1) - np.repeat(first, np.diff(first, append=len(person)))


def _task_of(table: pa.Table) -> Task:
    """The built-in task that observes the most, among those whose observations the table has."""
    fitting = [
        task for task in built_in_tasks().values() if task.observations.keys() <= set(table.column_names)
    ]
    if not fitting:
        raise InputError("These are not the trials of a built-in task, as run(record='trials') gives them.")
    return max(fitting, key=lambda task: len(task.observations))


def _refuse_several_cells(table: pa.Table) -> None:
    """The cells of a run have the same people, whose trials would be taken for one long session."""
    keys = [name for name in ("person", "block", "trial") if name in table.column_names]
    # A recorded study's own labels may repeat a trial's number.
    if "source" not in table.column_names and len(table.group_by(keys).aggregate([])) < len(table):
        raise InputError("These trials come from several cells of a run. Observe one cell at a time.")


def observe(
    trials: Any, observation: Recording, seed: Any, task: Task | None = None, scales: Mapping[str, Scale] = {}
) -> pa.Table:
    """What an experiment would record of simulated trials.

    On a missed trial the person's responses are lost, but they still see the outcome, so that a fit of what
    remains is not biased.

    Parameters
    ----------
    trials
        One cell of `run`'s trials table, as a frame or an Arrow table, with whole people in it.
    observation
        What is asked and what is lost.
    seed
        With the person and the trial, it fixes each draw.
    task
        By default, the built-in one whose columns the table has.
    scales
        How people report each rating. By default they add `observation.rating_noise`.

    Returns
    -------
    pyarrow.Table
        The rows in their order, without those that follow a person's dropping out.
    """
    table = pa.table(trials)
    if task is None:
        task = _task_of(table)
        _refuse_several_cells(table)
    person = table["person"].to_numpy()
    # A recorded study, which names each person's source, may number its trials anew in each block.
    trial = _counted(person) if "source" in table.column_names else table["trial"].to_numpy()
    people = subkey(seed, "observing", person)
    keys = subkey(people, trial)
    described = [name for name in (*KEYS, ITEM) if name in table.column_names]
    columns = {name: table[name] for name in described}
    for name, recorded in task.observations.items():
        if not isinstance(recorded, Rating):
            columns |= {name: table[name]} if observation.ratings or name not in task.rated_numbers else {}
        elif observation.ratings:
            asked = recorded.before_choice | (trial % observation.rating_every == 0)
            belief = np.where(asked, table[name].to_numpy(), np.nan)
            scale = scales.get(name, Scale(noise=observation.rating_noise))
            columns[name] = scale.report(recorded, belief, standard_normals(keys, name))
    for name, unrecorded in task.table.unrecorded(table).items():
        if name in columns:
            columns[name] = pc.if_else(unrecorded, None, columns[name])
    if observation.missed:
        missed = _uniform(keys, "missed") < observation.missed
        design = [
            name for name, kind in task.observed(Given | Label).items() if not getattr(kind, "response", 0)
        ]
        for name in columns.keys() - {*described, *design}:
            columns[name] = pc.if_else(missed, None, columns[name])
    columns |= {name: table[name] for name in table.column_names if name in observation.carried}
    if not observation.dropout:
        return pa.table(columns)
    # Recorded people differ in their numbers of trials.
    _, whose, counts = np.unique(person, return_inverse=True, return_counts=True)
    last = 1 + np.floor(_uniform(people, "last trial") * (counts[whose] - 1))
    return pa.table(columns).filter((_uniform(people, "leaves") >= observation.dropout) | (trial <= last))


def person_places(rows: Rows, trials: pa.Table) -> Array:
    """For each trial, its person's place among the `rows`, which hold the people's parameters."""
    return np.searchsorted(person_numbers(rows), trials["person"].to_numpy())


def rating_scales(
    rows: Rows, person: Array, is_in: Callable[[Block], Array], observation: Recording
) -> dict[str, Scale]:
    """How each rating is reported on some trials: as the population says, or else as `observation` does.

    `person` has each trial's place among the rows, and `is_in` marks a block's trials. The two broadcast.
    """
    setup, recorded = rows.setup, rows.setup.scenario.recorded
    parameters = {name: rows.flat(values)[person] for name, values in rows.ratings().items()}
    if any(effect.by_block for effect in setup.structure.effects):
        for block in setup.scenario.blocks:
            inside = is_in(block)
            for name, values in rows.ratings(block).items():
                parameters[name] = np.where(inside, rows.flat(values)[person], parameters[name])
    scales, reported = {}, setup.human.model.declared("REPORTS", ())
    for name in setup.scenario.task.observed(Rating):
        scale = Scale(noise=0 if name in reported else observation.rating_noise)
        parts = {part: parameters[key] for part, key in scale_parameters(name).items() if key in parameters}
        scales[name] = scale._replace(levels=recorded.scales.get(name) if recorded else None, **parts)
    return scales


def _as_asked(table: pa.Table, recorded: Recorded, people: range) -> pa.Table:
    """Empties the cells that are empty in the real study."""
    met = recorded.rows(people)
    for name, asked in recorded.asked.items():
        blanked = pc.if_else(asked[met[met >= 0]], table[name], None)
        table = table.set_column(table.column_names.index(name), name, blanked)
    return table


def run_experiment(
    setup: Setup, people: range, observation: Recording, offsets: Any = 0
) -> tuple[pa.Table, Rows]:
    """The recorded trials of some people, numbered from 1, and their true parameters.

    Several cells need rising `offsets`, which give each its own people.
    """
    scenario, simulation = setup.scenario, simulate(setup, people, False, traced_fields(setup), offsets)
    simulation.refuse_undefined()
    table = trials_table(simulation)
    if scenario.recorded:
        table = _as_asked(table, scenario.recorded, people)
        observation = observation._replace(carried=tuple(scenario.recorded.labels.column_names))
    person, names = person_places(simulation.rows, table), table["block"].cast(pa.string())
    scales = rating_scales(
        simulation.rows, person, lambda block: pc.equal(names, block.name).to_numpy(), observation
    )
    table = observe(table, observation, setup.noise_keys[person // len(people)], scenario.task, scales)
    person = person_places(simulation.rows, table)  # Those who dropped out now have fewer trials.
    for name, values in simulation.rows.covariates().items():
        if name not in table.column_names:
            table = table.append_column(name, pa.array(simulation.rows.flat(values)).take(person))
    if scenario.has("explained") and "explanation" not in table.column_names:
        table = table.append_column("explanation", pa.repeat(1, len(table)))
    return _without(table, _unasked(scenario)), simulation.rows


def _without(table: pa.Table, names: Collection[str]) -> pa.Table:
    return table.drop_columns([name for name in table.column_names if name in names])


def _unasked(scenario: Scenario) -> set[str]:
    """The columns of the first answer, where the person gives none."""
    task = scenario.task
    if scenario.first_answer or "first_answer" not in task.settings:
        return set()
    labels = task.observed(Label).items()
    return {
        *task.first_answer,
        *(name for name, label in labels if set(label.implies) & set(task.first_answer)),
    }


def as_published(table: pa.Table, scenario: Scenario) -> pa.Table:
    """The table without empty columns, the outcomes that its answers imply, or answers never asked for."""
    task, recorded, labels = scenario.task, scenario.recorded, scenario.task.observed(Label)
    if recorded and not scenario.answers:
        dropped = [name for name in labels if name != task.counterpart]
        dropped += [name for name, rating in task.observed(Rating).items() if rating.asked_with]
        table = _as_outcomes(table, task)
    else:
        dropped = [implied for label in labels.values() for implied in label.implies]
    if not (scenario.advisers or (recorded and task.counterpart in recorded.labels.column_names)):
        dropped.append(task.counterpart or "")
    if recorded:
        dropped += [name for name, asked in recorded.asked.items() if not asked.any()]
    if (labels or recorded) and not scenario.signals:
        dropped.append(task.table.signal_column or "")
    if task.names_answers and scenario.options > 2 and "options" not in table.column_names:
        # The answers of a small study need not show all the options.
        table = table.append_column("options", pa.repeat(scenario.options, len(table)))
    return _without(table, dropped)


def _as_outcomes(table: pa.Table, task: Task) -> pa.Table:
    """Empties the outcomes that answers leave unknown where they agree, as the reader of tables does."""
    for name, derivation in task.derivations.items():
        if derivation.unless_same and set(derivation.unless_same) <= set(table.column_names):
            agreed = pc.equal(*(table[answer] for answer in derivation.unless_same))
            table = table.set_column(
                table.column_names.index(name), name, pc.if_else(agreed, None, table[name])
            )
    return table
