"""From simulated trials to what an experiment would record: no latent values, and ratings on their scales."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ...scenarios.observations import Given, Label, Rating
from ...scenarios.recording import Recorded
from ...scenarios.schedule import Scenario
from ...scenarios.table import cuts_between
from ...scenarios.task import ADVICE, DELEGATION, Task
from ..engine.rows import Rows, standard_normals
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..engine.streams import subkey
from ..io.tables.sheets import pc
from .recording import Recording
from .trials import KEYS, person_numbers, traced_fields, trials_table

FIRST_ANSWER = ("initial_answer", "human_correct", "self_confidence")


class Scale(NamedTuple):
    """How people report a belief: bias + ½ + gain·(belief − ½) + noise·z. Each is a number, or one a row."""

    bias: Any = 0.0
    gain: Any = 1.0
    noise: Any = 0.0
    levels: Array | None = None
    """A real study's, to which reports are rounded in place of the rating's own."""

    def report(self, rating: Rating, belief: Array, draws: Array) -> pa.Array:
        noise = self.bias + (self.gain - 1) * (belief - 0.5) + self.noise * draws
        if self.levels is not None:
            nearest = self.levels[np.searchsorted(cuts_between(self.levels), belief + noise)]
            return pa.array(nearest, mask=np.isnan(belief))
        reported = pa.array(rating.draw(belief, noise), from_pandas=True)
        return reported if rating.probability else reported.cast(pa.int8())


def _uniform(keys: Array, purpose: str) -> Array:
    return (subkey(keys, purpose) >> np.uint64(11)) * 2.0**-53


def _counted(person: Array) -> Array:
    """Each person's rows, from 1."""
    first = np.flatnonzero(np.diff(person, prepend=person[:1] - 1))
    return np.arange(1, len(person) + 1) - np.repeat(first, np.diff(first, append=len(person)))


def observe(
    trials: Any, observation: Recording, seed: Any, task: Task | None = None, scales: Mapping[str, Scale] = {}
) -> pa.Table:
    """Takes one condition of `run`'s trials table, as a frame or an Arrow table, with whole people in it.

    A draw depends on the seed, person and trial alone. On a missed trial the person's responses are lost,
    but they still see the outcome, so that a fit of what remains is not biased.
    """
    table = pa.table(trials)
    task = task or (ADVICE if "final_answer" in table.column_names else DELEGATION)
    person = table["person"].to_numpy()
    trial = _counted(person) if task.includes("recorded") else table["trial"].to_numpy()
    people = subkey(seed, "observing", person)
    keys = subkey(people, trial)
    columns = {name: table[name] for name in KEYS}
    for name, recorded in task.observations.items():
        if not isinstance(recorded, Rating):
            columns[name] = table[name]
        elif observation.ratings:
            asked = recorded.before_choice | (trial % observation.rating_every == 0)
            belief = np.where(asked, table[name].to_numpy(), np.nan)
            scale = scales.get(name, Scale(noise=observation.rating_noise))
            columns[name] = scale.report(recorded, belief, standard_normals(keys, name))
    if observation.missed:
        missed = _uniform(keys, "missed") < observation.missed
        design = [
            name for name, own in task.observed(Given | Label).items() if not getattr(own, "response", 0)
        ]
        for name in columns.keys() - {*KEYS, *design}:
            columns[name] = pc.if_else(missed, None, columns[name])
    columns |= {name: table[name] for name in table.column_names if name in observation.carried}
    if not observation.dropout:
        return pa.table(columns)
    # Recorded people differ in their numbers of trials.
    _, whose, counts = np.unique(person, return_inverse=True, return_counts=True)
    last = 1 + np.floor(_uniform(people, "last trial") * (counts[whose] - 1))
    return pa.table(columns).filter((_uniform(people, "leaves") >= observation.dropout) | (trial <= last))


def rows_of(rows: Rows, trials: pa.Table) -> Array:
    """For each trial, its person's place among the rows."""
    return np.searchsorted(person_numbers(rows), trials["person"].to_numpy())


def rating_scales(rows: Rows, trials: pa.Table, observation: Recording) -> dict[str, Scale]:
    """A population may have its own."""
    setup, scales, person = rows.setup, {}, rows_of(rows, trials)
    recorded, own = (
        setup.scenario.recorded,
        {n: rows.flat(each)[person] for n, each in rows.ratings().items()},
    )
    if any(effect.by_block for effect in setup.structure.effects):
        for block in setup.scenario.blocks:
            inside = pc.equal(trials["block"].cast(pa.string()), block.name).to_numpy()
            own = {
                n: np.where(inside, rows.flat(each)[person], own[n])
                for n, each in rows.ratings(block).items()
            }
    for name in setup.scenario.task.observed(Rating):
        scale = Scale(
            noise=0 if name in setup.human.model.declared("REPORTS", ()) else observation.rating_noise
        )
        parts = {part: own[key] for part in Scale._fields if (key := f"{name}_rating_{part}") in own}
        scales[name] = scale._replace(levels=recorded.scales.get(name) if recorded else None, **parts)
    return scales


def _as_asked(table: pa.Table, recorded: Recorded, people: range) -> pa.Table:
    """With the cells empty that the real study left so."""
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
    scales = rating_scales(simulation.rows, table, observation)
    seeds = setup.noise_keys[rows_of(simulation.rows, table) // len(people)]
    table = observe(table, observation, seeds, scenario.task, scales)
    person = rows_of(simulation.rows, table)
    for name, own in simulation.rows.covariates().items():
        if name not in table.column_names:
            table = table.append_column(name, pa.array(simulation.rows.flat(own)).take(person))
    unasked = () if scenario.first_answer or not scenario.task.includes("advice") else FIRST_ANSWER
    return table.drop_columns([name for name in unasked if name in table.column_names]), simulation.rows


def as_published(table: pa.Table, scenario: Scenario) -> pa.Table:
    """Without empty columns, the outcomes that its answers imply, or answers that a study never had."""
    labels = scenario.task.observed(Label)
    if scenario.recorded and not scenario.answers:
        dropped = [*(name for name in labels if name != scenario.task.counterpart), "final_confidence"]
        if labels and scenario.first_answer:
            agreed = pc.equal(table["initial_answer"], table["ai_answer"])
            relied = pc.if_else(agreed, None, table["relied"])
            table = table.set_column(table.column_names.index("relied"), "relied", relied)
    else:
        dropped = [implied for label in labels.values() for implied in label.implies]
    if not (scenario.advisers or (scenario.recorded and "adviser" in scenario.recorded.labels.column_names)):
        dropped.append("adviser")
    if scenario.recorded:
        dropped += [name for name, asked in scenario.recorded.asked.items() if not asked.any()]
    if (labels or scenario.recorded) and not scenario.signals:
        dropped.append("signal")
    return table.drop_columns([name for name in dropped if name in table.column_names])
