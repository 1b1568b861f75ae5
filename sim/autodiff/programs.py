"""Differentiates a sum that builds up over a long sequence of steps, of a few kinds.

The state lies in numbered slots. A step of some kind reads slots and its row of data, changes some slots, and
adds to the sum. Each kind is compiled twice. Going forward, it only changes the state, and notes on a tape
what it overwrote. Going backward, it restores that, computes its term, and passes the adjoints back.

A lane whose datum `ACTIVE` is 0 sits the step out.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from .adjoints import gradient, smooth_operands
from .graph import Node, inputs_of, symbol, where
from .machine_code import Function, Place, compile_stores

SLOT, ADJOINT, DATUM = "slot", "adjoint", "datum"
"""A symbol's name is one of these and a key."""
ACTIVE, TERM = "active", "term"
_WORK, _TAPE, _DATA = range(3)


def slot(key: Any) -> Node:
    return symbol((SLOT, key))


def datum(key: Any) -> Node:
    return symbol((DATUM, key))


class Step(NamedTuple):
    changes: Mapping[Any, Any]
    """The new value of each slot that it changes."""
    term: Any = 0.0


class Programs(NamedTuple):
    """Each function takes the work array, its place on the tape and its row of data.

    The work array has a vector for each of the `slots`, and then one for each adjoint. The first slot holds
    the latest term, and the next are the sources.
    """

    forward: list[Function]
    backward: list[Function]
    taped: list[int]
    """The vectors that each kind puts on the tape."""
    slots: list[Any]
    data: list[Any]
    """The keys of the data that a row must have."""


def _keys(role: str, results: Sequence[Any], **options: Any) -> list[Any]:
    return [key for kind, key in inputs_of(results, **options) if kind == role]


def _without_dead_slots(steps: Sequence[Step]) -> list[Step]:
    """Drops the changes on which no term will ever depend."""
    live, count = set(), -1
    while len(live) > count:
        count = len(live)
        changed = [value for step in steps for key, value in step.changes.items() if key in live]
        live.update(_keys(SLOT, [*(step.term for step in steps), *changed]))
    return [Step({key: new for key, new in step.changes.items() if key in live}, step.term) for step in steps]


def _varying(steps: Sequence[Step], sources: Collection[Any]) -> set[Any]:
    """Returns the slots that may have a slope in a source."""
    needs = [
        (key, set(_keys(SLOT, [new], operands=smooth_operands)))
        for step in steps
        for key, new in step.changes.items()
    ]
    varying = set(sources)
    while further := {key for key, needed in needs if needed & varying} - varying:
        varying |= further
    return varying


def _adjoints_before(step: Step, varying: set[Any]) -> dict[Any, Any]:
    """Returns the adjoints that a step changes, in terms of those after it."""
    changed = {key: new for key, new in step.changes.items() if key in varying}
    seeds = [(step.term, 1.0), *((new, symbol((ADJOINT, key))) for key, new in changed.items())]
    adjoints = dict.fromkeys(changed, 0.0)
    for (_, key), passed in gradient(seeds, {(SLOT, key) for key in varying}).items():
        adjoints[key] = passed if key in changed else symbol((ADJOINT, key)) + passed
    return adjoints


def compile_steps(steps: Sequence[Step], sources: Sequence[Any], copies: int) -> Programs:
    """Compiles each kind of step, for the gradient in the slots that are named in `sources`.

    One datum serves so many neighbouring lanes as `copies`.
    """
    steps = _without_dead_slots(steps)
    results = [value for step in steps for value in (step.term, *step.changes.values())]
    slots = list(dict.fromkeys([TERM, *sources, *_keys(SLOT, results)]))
    data, varying = [ACTIVE, *_keys(DATUM, results)], _varying(steps, sources)
    places = {(DATUM, key): Place(_DATA, at, copies) for at, key in enumerate(data)}
    for at, key in enumerate(slots):
        places[SLOT, key], places[ADJOINT, key] = Place(_WORK, at), Place(_WORK, len(slots) + at)

    def if_active(role: str, values: Mapping[Any, Any]) -> list[tuple[Place, Any]]:
        return [
            (places[role, key], where(datum(ACTIVE), new, symbol((role, key)))) for key, new in values.items()
        ]

    forward, backward = [], []
    for step in steps:
        tape = {(SLOT, key): Place(_TAPE, at) for at, key in enumerate(step.changes)}
        saved = [(place, symbol(name)) for name, place in tape.items()]
        forward.append(compile_stores([*saved, *if_active(SLOT, step.changes)], places.__getitem__))
        stores = [
            (places[SLOT, TERM], where(datum(ACTIVE), step.term, 0.0)),
            *if_active(ADJOINT, _adjoints_before(step, varying)),
            *((places[name], symbol(name)) for name in tape),
        ]
        backward.append(compile_stores(stores, (places | tape).__getitem__))
    return Programs(forward, backward, [len(step.changes) for step in steps], slots, data)
