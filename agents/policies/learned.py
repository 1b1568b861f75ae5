"""Asks when two trained networks expect the person to assist (Warmsley, round two).

An LSTM predicts trust from the last seven trials, and a three-layer network maps that and the AI's
confidence to P(assist). The sizes, the coding of the inputs and the cut are ours.
"""

from collections.abc import Mapping
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..distributions import Array
from ..maths import clip, logistic
from ..parameters import DataFile, Parameter, Scratch, State
from ..signals import SILENT, UNSEEN, ask_if
from ..views import Observing, Signalling
from ._common import Policy

FORMAT_VERSION = 1
WINDOW, INPUTS, UNITS, WIDTH = 7, 3, 8, 8
GATES = 4 * UNITS
SHAPES = {
    "lstm_input": (GATES, INPUTS),  # rows are the gates: input, forget, candidate, output
    "lstm_hidden": (GATES, UNITS),
    "lstm_bias": (GATES,),
    "trust_weight": (UNITS,),
    "trust_bias": (),
    "first_trust": (),
    "layer1_weight": (WIDTH, 2),
    "layer1_bias": (WIDTH,),
    "layer2_weight": (WIDTH, WIDTH),
    "layer2_bias": (WIDTH,),
    "layer3_weight": (WIDTH,),
    "layer3_bias": (),
}
# Where each array starts in the packed data.
(
    LSTM_INPUT, LSTM_HIDDEN, LSTM_BIAS, TRUST_WEIGHT, TRUST_BIAS, FIRST_TRUST,
    WEIGHT_1, BIAS_1, WEIGHT_2, BIAS_2, WEIGHT_3, BIAS_3,
) = np.cumsum([0, *map(prod, SHAPES.values())])[:-1].tolist()  # fmt: skip


class _Named(Policy):
    cut = Parameter("P(assist) above which the AI asks", 0.5, 0, 1)
    predicted_trust = State("the LSTM's estimate of trust after the last trial")
    p_assist = Scratch("P(assist) on this trial")
    was_right = Scratch("the last trial's first input")
    was_confident = Scratch("its second")
    complied = Scratch("its third")


# Slot k holds the LSTM after the last k trials. Each trial moves every slot up one, so no window is kept.
_NUMBERED = {
    **{
        f"{part}_{slot}_{unit}": f"the LSTM's {part} state"
        for slot in range(WINDOW + 1)
        for part in ("hidden", "cell")
        for unit in range(UNITS)
    },
    **{f"drive_{gate}": "a gate's sum over the inputs, which every slot shares" for gate in range(GATES)},
    **{f"gate_{gate}": "a gate's whole sum" for gate in range(GATES)},
}
if TYPE_CHECKING:
    Me = _Named
else:
    Me = type("Me", (_Named,), {name: Scratch(meaning) for name, meaning in _NUMBERED.items()})
# Rows of the `state` that `update_all` gets, which follow the order of the declarations above.
TRUST_ROW, INPUT_ROW, SLOT_ROW, SLOT_ROWS = 0, 2, 2 + INPUTS, 2 * UNITS
DRIVE_ROW = SLOT_ROW + SLOT_ROWS * (WINDOW + 1)
GATE_ROW = DRIVE_ROW + GATES
TANH_SCALE = 27.74939297
"""The leading coefficient of the ratio of polynomials that stands in for tanh."""


def pack(arrays: Mapping[str, Array]) -> Array:
    """Checks the arrays of a file of weights, and returns them end to end in the order of `SHAPES`."""
    if "format_version" not in arrays:
        raise ValueError("these are not weights from `trustsim train`: there is no format_version.")
    if (version := arrays["format_version"].tolist()) != FORMAT_VERSION:
        raise ValueError(f"the weights have format {version}, and this trustsim reads {FORMAT_VERSION}.")
    for name, shape in SHAPES.items():
        if name not in arrays:
            raise ValueError(f"the array {name} is missing.")
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, and the network needs {shape}.")
        if arrays[name].dtype.kind not in "fiu" or not (np.abs(arrays[name]) < 1e30).all():
            raise ValueError(f"{name} holds values that are not finite numbers.")
    return np.concatenate([arrays[name].ravel() for name in SHAPES])


DATA = DataFile(
    "weights",
    "aware, unaware, or a result of `trustsim train`; by default unaware for ai=unaware, and else aware",
    pack,
    shipped=("aware", "unaware"),
    in_folder="weights.npz",
)


def centred(share: Any) -> Any:
    return 2.0 * share - 1.0


def lstm_inputs(outcome: Any, confidence: Any, signal: Any, relied: Any) -> tuple[Any, Any, Any]:
    """(AI right, confidence, complied), each from −1 to 1, and 0 where unknown. Takes numbers or arrays."""
    return (
        (outcome != UNSEEN) * centred(outcome),
        centred(confidence),
        (signal != SILENT) * centred(signal) * centred(relied),
    )


def _ratio(x: float, stretch: float) -> float:
    """tanh(x / stretch) / (stretch · TANH_SCALE), as a minimax ratio of polynomials."""
    x = clip(x, -6.4 * stretch, 6.4 * stretch)
    s, k = x * x, stretch * stretch
    above = (s + 78.63744485 * k) * s + 691.8713333 * k * k
    return x * above / (((s + 329.9373187 * k) * s + 8579.550783 * k * k) * s + 19199.83895 * k * k * k)


def _tanh(x: float) -> float:
    """Within 2e-5, and a third quicker than through `exp`. These are half of the policy's time."""
    return TANH_SCALE * _ratio(x, 1.0)


def _sigmoid(x: float) -> float:
    return 0.5 + TANH_SCALE * _ratio(x, 2.0)


def _eight(data: Any, at: int) -> tuple[float, ...]:
    """Returns the eight weights that start at `at`: one for each unit."""
    return tuple(data[at + k] for k in range(UNITS))


def _dot(total: float, weights: tuple[float, ...], values: tuple[float, ...]) -> float:
    for k in range(UNITS):
        total += weights[k] * values[k]
    return total


def start(me: Me, data: Any) -> None:
    me.predicted_trust = data[FIRST_TRUST]


def signal(me: Me, trial: Signalling, data: Any) -> float:
    trust, confidence = centred(me.predicted_trust), centred(trial.ai_confidence)
    first = tuple(
        _tanh(data[BIAS_1 + j] + data[WEIGHT_1 + 2 * j] * trust + data[WEIGHT_1 + 2 * j + 1] * confidence)
        for j in range(WIDTH)
    )
    second = tuple(
        _tanh(_dot(data[BIAS_2 + j], _eight(data, WEIGHT_2 + WIDTH * j), first)) for j in range(WIDTH)
    )
    me.p_assist = logistic(_dot(data[BIAS_3], _eight(data, WEIGHT_3), second))
    return ask_if(me.p_assist > me.cut)


def observe(me: Me, trial: Observing) -> None:
    me.was_right, me.was_confident, me.complied = lstm_inputs(
        trial.outcome, trial.ai_confidence, trial.signal, trial.relied
    )


def update_all(state: Any, people: int, data: Any) -> None:
    """Steps the LSTM. `state[row, person]` has a row for each State and Scratch of `Me`."""
    _weigh_inputs(state, people, data)
    for step in _rolled(WINDOW):
        slot = WINDOW - 1 - step  # read before it is replaced
        old = state[SLOT_ROW + SLOT_ROWS * slot :]
        if slot:
            _add_hidden(state, old, people, data)
        _advance(state[GATE_ROW if slot else DRIVE_ROW :], old, people)
    bias, head = data[TRUST_BIAS], _eight(data, TRUST_WEIGHT)
    for person in range(people):
        hidden = tuple(state[SLOT_ROW + SLOT_ROWS * WINDOW + k, person] for k in range(UNITS))
        state[TRUST_ROW, person] = logistic(_dot(bias, head, hidden))


def _rolled(count: int) -> range:
    """A range that the compiler does not unroll."""
    return range(count)


def _weigh_inputs(state: Any, people: int, data: Any) -> None:
    for gate in _rolled(GATES):
        bias = data[LSTM_BIAS + gate]
        weights = tuple(data[LSTM_INPUT + INPUTS * gate + k] for k in range(INPUTS))
        for person in range(people):
            drive = bias
            for k in range(INPUTS):
                drive += weights[k] * state[INPUT_ROW + k, person]
            state[DRIVE_ROW + gate, person] = drive


def _add_hidden(state: Any, old: Any, people: int, data: Any) -> None:
    """Two gates at a time, which is as many weights as stay in registers."""
    for pair in _rolled(GATES // 2):
        weights = tuple(_eight(data, LSTM_HIDDEN + UNITS * (2 * pair + k)) for k in range(2))
        for person in range(people):
            hidden = tuple(old[k, person] for k in range(UNITS))
            gates = tuple(_dot(state[DRIVE_ROW + 2 * pair + k, person], weights[k], hidden) for k in range(2))
            for k in range(2):
                state[GATE_ROW + 2 * pair + k, person] = gates[k]


def _advance(gates: Any, old: Any, people: int) -> None:
    """Fills the slot after `old`: cells, then hidden states. Two short loops run faster than one."""
    for unit in _rolled(UNITS):
        gate, slots = gates[unit:], old[unit:]
        for person in range(people):
            cell = _sigmoid(gate[UNITS, person]) * slots[UNITS, person]
            cell += _sigmoid(gate[0, person]) * _tanh(gate[2 * UNITS, person])
            slots[SLOT_ROWS + UNITS, person] = cell
        for person in range(people):
            cell = slots[SLOT_ROWS + UNITS, person]
            slots[SLOT_ROWS, person] = _sigmoid(gate[3 * UNITS, person]) * _tanh(cell)
