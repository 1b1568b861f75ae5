# pyright: reportCallIssue=false
"""The exact gradient of the log likelihood, by one sweep forward through everyone's trials and one back.

A vector holds a group of people, each under every chain. A row is one kind of step, which those of the group
take whose turn it is. So people with the same design fill every row, and others sit some out.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..autodiff.machine_code import WIDTH
from ..autodiff.programs import ACTIVE, Step, compile_steps, datum
from ..engine.compiling.cache import compile_kernel
from ..engine.compiling.intrinsics import borrowed, call_with_pointers
from . import filtering
from .filtering import row_of
from .likelihood import Likelihood
from .options import CHAINS
from .slopes import Slopes
from .traced_filter import COORDINATE, FACING, FIXED, OFFSET, SCALE, STAKES, Data, TracedFilter

GROUP = WIDTH // CHAINS
_LEAST_ROWS = 1000
"""Fewer rows take less time than it takes to hand them to a thread."""
_CACHE_LINE = 64
"""In bytes."""
_LOAD, _START, _TURN, _STEP = range(4)
"""What a person may have to do at a step, in order."""


class _Kind(NamedTuple):
    phase: int
    steps: Array
    """The steps of the table at which it is taken."""
    graph: Step


def _data_of_steps(likelihood: Likelihood, person: Array, scales: Array) -> dict[Any, Array]:
    """Returns every datum that a graph may read, at each step of the table."""
    steps, table, design = likelihood.steps, likelihood.table, likelihood.design
    data: dict[Any, Array] = dict(enumerate(table.T)) | {STAKES: steps.stakes[person]}
    for name, held in likelihood.parameters.fixed.items():
        data[FIXED, name] = held[person] if len(held) > 1 else np.broadcast_to(held, len(table))
    for at, scale in enumerate(scales):
        data[SCALE, at] = np.where(table[:, filtering.ITEM] < len(steps.items), scale, 1)
    for at in range(len(design.within)):
        variant = design.variants.first[person] + table[:, filtering.VARIANT].astype(int)
        data[OFFSET, at] = design.variants.offsets[variant, at]
    # Before each step, a person faces the counterpart of their last step with an AI, and at first the first.
    is_first, with_ai = np.diff(person, prepend=-1) > 0, table[:, filtering.WITH_AI] > 0
    latest = np.maximum.accumulate(np.where(is_first | with_ai, np.arange(len(table)), 0))
    data[FACING] = np.where(is_first, 0, np.roll((table[:, filtering.COUNTERPART] * with_ai)[latest], 1))
    return data


def _kinds(likelihood: Likelihood, person: Array, data: Mapping[Any, Array]) -> Iterator[_Kind]:
    """Sorts what `filtering.filter_trials` does into kinds, and traces each."""

    def data_at(chosen: Array) -> Data:
        return lambda key: datum(key) if np.ptp(values := data[key][chosen]) != 0 else np.float64(values[0])

    def kinds(phase: int, chosen: Array, trace: Callable[..., Step], *flags: Array) -> Iterator[_Kind]:
        code = sum((flag << at for at, flag in enumerate(flags)), np.zeros(len(chosen), int))
        for each in np.unique(code[chosen]):
            steps = np.flatnonzero(chosen & (code == each))
            yield _Kind(phase, steps, trace(data_at(steps), *(bool(flag[steps[0]]) for flag in flags)))

    fresh, with_ai, pinned, last, rated = (
        data[at] > 0
        for at in (filtering.FRESH, filtering.WITH_AI, filtering.PINNED, filtering.LAST, filtering.RATED)
    )
    is_first, every = np.diff(person, prepend=-1) > 0, np.ones(len(person), bool)
    traced, learns = (
        TracedFilter(likelihood, data_at(is_first)),
        with_ai | rated | likelihood.steps.task.extended,
    )
    yield from kinds(_LOAD, is_first, lambda _: traced.load)
    yield from kinds(
        _LOAD, ~is_first & (np.diff(data[filtering.VARIANT], prepend=0) != 0), lambda _: traced.reload
    )
    yield from kinds(_START, fresh, traced.start, with_ai)
    yield from kinds(_TURN, with_ai & (data[filtering.COUNTERPART] != data[FACING]), traced.turn)
    yield from kinds(_STEP, every, traced.step, with_ai, pinned, np.roll(last, 1), last, learns)


class Sweep:
    """Gives the `Slopes` of a likelihood, with its items' `scales` held.

    Raises:
        Untraceable: If the model or the task does something that a graph cannot hold.
    """

    def __init__(self, likelihood: Likelihood, scales: Array, threads: Executor, workers: int) -> None:
        steps, self.threads = likelihood.steps, threads
        trials, ways = np.diff(steps.first_trial), np.diff(steps.first_step)
        trial = np.repeat(np.arange(len(ways)), ways)
        person = np.repeat(np.arange(len(trials)), trials)[trial]
        data = _data_of_steps(likelihood, person, scales)
        with np.errstate(all="ignore"):
            kinds = list(_kinds(likelihood, person, data))
        effects = [likelihood.columns[name] for name in steps.scoring.shifted[len(scales) :]]
        sources = [*((COORDINATE, at) for at in range(likelihood.design.coordinates)), *effects]
        self.programs = programs = compile_steps([kind.graph for kind in kinds], sources, CHAINS)
        self.functions = np.array(
            [
                (forward.address, backward.address, taped)
                for forward, backward, taped in zip(*programs[:3], strict=True)
            ]
        )

        # People with as many trials as each other share a group.
        order = np.argsort(-trials, kind="stable")
        group, seat = np.divmod(np.argsort(order), GROUP)
        self.groups = np.pad(order, (0, -len(order) % GROUP), constant_values=len(order)).reshape(-1, GROUP)
        step = np.concatenate([kind.steps for kind in kinds])
        kind = np.repeat(np.arange(len(kinds)), [len(kind.steps) for kind in kinds])
        when = (
            group[person[step]],
            trial[step] - steps.first_trial[person[step]],
            step - steps.first_step[trial[step]],
            np.array([kind.phase for kind in kinds])[kind],
            kind,
        )
        sizes = [int(part.max()) + 1 for part in when]
        _, first, row = np.unique(np.ravel_multi_index(when, sizes), return_index=True, return_inverse=True)
        self.kinds, self.first_row = (
            kind[first],
            np.searchsorted(when[0][first], np.arange(len(self.groups) + 1)),
        )
        seats = row, seat[person[step]]

        self.data = np.zeros((len(first), len(programs.data), GROUP), np.float32)
        for at, key in enumerate(programs.data):
            self.data[:, at][seats] = 1 if key == ACTIVE else data[key][step]
        # A seat that scores no trial in a row has the one after the last.
        self.trials, self.trial_count = np.full((len(first), GROUP), len(ways)), len(ways)
        self.trials[seats] = np.where(when[3] == _STEP, trial[step], len(ways))
        self.items = np.append(steps.item, len(steps.items))[self.trials]

        parts = max(1, min(workers, len(first) // _LEAST_ROWS))
        ends = np.searchsorted(self.first_row, np.linspace(0, len(first), parts + 1))
        longest = np.add.reduceat(self.functions[self.kinds, 2], self.first_row[:-1]).max()
        self.parts = [
            (start, stop, _vectors(2 * len(programs.slots)), _vectors(longest + 1), np.zeros(WIDTH))
            for start, stop in pairwise(ends)
        ]

    def __call__(self, coordinates: Array, effects: Array) -> Slopes:
        of_trials = np.zeros((*effects.shape[:2], self.trial_count), np.float32)
        slopes = Slopes(np.zeros((CHAINS, coordinates.shape[2])), np.zeros_like(coordinates), of_trials)
        schedule = self.functions, self.groups, self.first_row, self.kinds, self.data, self.trials, self.items
        sweep = partial(compile_kernel(_sweep, _SIGNATURE), *schedule, coordinates, effects, *slopes)
        others = [self.threads.submit(sweep, *part) for part in self.parts[1:]]
        sweep(*self.parts[0])
        for other in others:
            other.result()
        return slopes


def _vectors(count: int) -> Array:
    """Returns room for so many vectors, aligned to a cache line."""
    spare = np.zeros(count * WIDTH + _CACHE_LINE, np.float32)
    first = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[first : first + count * WIDTH].reshape(count, WIDTH)


def _put(source: Any, units: Any, row: int, work: Any, first: int) -> None:
    """Copies a row's units of `source`, which is (chain, vector, unit), into the vectors from the `first`."""
    for at in range(source.shape[1]):
        for seat in range(GROUP):
            unit = np.uint64(units[row, seat])
            for chain in range(CHAINS):
                work[first + at, seat * CHAINS + chain] = (
                    source[chain, at, unit] if unit < source.shape[2] else 0.0
                )


def _collect(target: Any, units: Any, row: int, work: Any, first: int) -> None:
    """Adds the vectors from the `first` to a row's units of `target`, and clears them."""
    for at in range(target.shape[1]):
        for seat in range(GROUP):
            unit = np.uint64(units[row, seat])
            if unit < target.shape[2]:
                for chain in range(CHAINS):
                    target[chain, at, unit] += work[first + at, seat * CHAINS + chain]
        for lane in range(WIDTH):
            work[first + at, lane] = 0.0


_SIGNATURE = (
    "i8[:,::1], i8[:,::1], i8[::1], i8[::1], f4[:,:,::1], i8[:,::1], i8[:,::1], f4[:,:,::1], f4[:,:,::1], "
    "f8[:,::1], f4[:,:,::1], f4[:,:,::1], i8, i8, f4[:,::1], f4[:,::1], f8[::1]"
)


def _sweep(
    functions: Any,
    groups: Any,
    first_row: Any,
    kinds: Any,
    data: Any,
    trials: Any,
    items: Any,
    coordinates: Any,
    effects: Any,
    log_likelihoods: Any,
    of_people: Any,
    of_trials: Any,
    start: int,
    stop: int,
    work: Any,
    tape: Any,
    totals: Any,
) -> None:
    """Sweeps the groups from `start` to `stop`. `work` is laid out as in `Programs`."""
    work, effects, items = borrowed(work), borrowed(effects), borrowed(items)
    trials, of_trials = borrowed(trials), borrowed(of_trials)
    adjoints, first_effect, taped = len(work) // 2, 1 + coordinates.shape[1], 0
    for group in range(start, stop):
        for at in range(len(work)):
            for lane in range(WIDTH):
                work[at, lane] = totals[lane] = 0.0
        _put(coordinates, groups, group, work, 1)
        for row in range(first_row[group], first_row[group + 1]):
            _put(effects, items, row, work, first_effect)
            call_with_pointers(
                functions[kinds[row], 0], row_of(work, 0), row_of(tape, taped), row_of(data, row)
            )
            taped += functions[kinds[row], 2]
        for row in range(first_row[group + 1] - 1, first_row[group] - 1, -1):
            taped -= functions[kinds[row], 2]
            _put(effects, items, row, work, first_effect)
            call_with_pointers(
                functions[kinds[row], 1], row_of(work, 0), row_of(tape, taped), row_of(data, row)
            )
            _collect(of_trials, trials, row, work, adjoints + first_effect)
            for lane in range(WIDTH):
                totals[lane] += work[0, lane]
        _collect(of_people, groups, group, work, adjoints + 1)
        for lane in range(WIDTH):
            if groups[group, lane // CHAINS] < log_likelihoods.shape[1]:
                log_likelihoods[lane % CHAINS, groups[group, lane // CHAINS]] = totals[lane]
