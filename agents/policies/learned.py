"""Asks when two trained networks expect the person to assist (Warmsley, round two).

An LSTM predicts trust from the last seven trials, and a three-layer network maps that and the AI's
confidence to P(assist). The sizes, the coding of the inputs and the cut are ours.
"""

from collections.abc import Mapping
from math import prod, tanh
from typing import Any

import numpy as np

from ..distributions import Array
from ..maths import logistic
from ..parameters import DataFile, Parameter
from ..signals import SILENT, UNSEEN, ask_if

FORMAT_VERSION = 1
WINDOW, INPUTS, UNITS, WIDTH = 7, 3, 8, 8
SHAPES = {
    "lstm_input": (4 * UNITS, INPUTS),  # rows are the gates: input, forget, candidate, output
    "lstm_hidden": (4 * UNITS, UNITS),
    "lstm_bias": (4 * UNITS,),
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

PARAMETERS = {"cut": Parameter("P(assist) above which the AI asks", 0.5, 0, 1)}
STATE = {"predicted_trust": "the LSTM's estimate of trust after the last trial"}
# Slot k holds the LSTM after the last k trials. Each trial moves every slot up one, so no window is kept.
SCRATCH = {
    "was_right": "the last trial's first input",
    "was_confident": "its second",
    "complied": "its third",
    **{
        f"{part}_{slot}_{unit}": f"the LSTM's {part} state"
        for slot in range(WINDOW + 1)
        for part in ("hidden", "cell")
        for unit in range(UNITS)
    },
    "p_assist": "P(assist) on this trial",
}
TRUST_ROW, INPUT_ROW, SLOT_ROW, SLOT_ROWS = 0, 1, 1 + INPUTS, 2 * UNITS


def pack(arrays: Mapping[str, Array]) -> Array:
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


def start(me: Any, data: Any) -> None:
    me.predicted_trust = data[FIRST_TRUST]


def signal(me: Any, trial: Any, data: Any) -> float:
    trust, confidence = centred(me.predicted_trust), centred(trial.ai_confidence)
    first = tuple(
        tanh(data[BIAS_1 + j] + data[WEIGHT_1 + 2 * j] * trust + data[WEIGHT_1 + 2 * j + 1] * confidence)
        for j in range(WIDTH)
    )
    log_odds = data[BIAS_3]
    for j in range(WIDTH):
        log_odds += data[WEIGHT_3 + j] * tanh(
            _dot(data[BIAS_2 + j], _eight(data, WEIGHT_2 + WIDTH * j), first)
        )
    me.p_assist = logistic(log_odds)
    return ask_if(me.p_assist > me.cut)


def observe(me: Any, trial: Any) -> None:
    me.was_right, me.was_confident, me.complied = lstm_inputs(
        trial.outcome, trial.ai_confidence, trial.signal, trial.relied
    )


def _eight(data: Any, at: int) -> tuple[float, ...]:
    return tuple(data[at + k] for k in range(UNITS))


def _dot(total: float, weights: tuple[float, ...], values: tuple[float, ...]) -> float:
    for k in range(UNITS):
        total += weights[k] * values[k]
    return total


def _gate_weights(data: Any, row: int) -> Any:
    inputs = tuple(data[LSTM_INPUT + INPUTS * row + k] for k in range(INPUTS))
    return data[LSTM_BIAS + row], inputs, _eight(data, LSTM_HIDDEN + UNITS * row)


def _gate(weights: Any, inputs: tuple[float, ...], hidden: tuple[float, ...]) -> float:
    total = weights[0]
    for k in range(INPUTS):
        total += weights[1][k] * inputs[k]
    return _dot(total, weights[2], hidden)


def update_all(state: Any, people: int, data: Any) -> None:
    """Steps the LSTM. `state[row, person]` has a row for each name in STATE and SCRATCH."""
    for step in range(WINDOW * UNITS):
        old, unit = SLOT_ROW + SLOT_ROWS * (WINDOW - 1 - step // UNITS), step % UNITS
        weights = tuple(_gate_weights(data, UNITS * gate + unit) for gate in range(4))
        for person in range(people):
            inputs = tuple(state[INPUT_ROW + k, person] for k in range(INPUTS))
            hidden = tuple(state[old + k, person] for k in range(UNITS))
            gates = tuple(_gate(weights[gate], inputs, hidden) for gate in range(4))
            cell = logistic(gates[1]) * state[old + UNITS + unit, person] + logistic(gates[0]) * tanh(
                gates[2]
            )
            state[old + SLOT_ROWS + UNITS + unit, person] = cell
            state[old + SLOT_ROWS + unit, person] = logistic(gates[3]) * tanh(cell)
    bias, head = data[TRUST_BIAS], _eight(data, TRUST_WEIGHT)
    for person in range(people):
        hidden = tuple(state[SLOT_ROW + SLOT_ROWS * WINDOW + k, person] for k in range(UNITS))
        state[TRUST_ROW, person] = logistic(_dot(bias, head, hidden))
