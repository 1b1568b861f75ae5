"""Statistics of what people did, computed alike for a real study and for simulated repeats of it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from ...agents.distributions import Array

STATISTICS = {
    "own_accuracy": "how often the first answer is right",
    "confidence_auroc": "how well confidence tells right first answers from wrong ones",
    "disagreement": "how often the first answer is not the AI's",
    "switch_rate": "how often people take the AI's answer, given a choice",
    "discernment": "the switch rate when the AI is right, less that when it is wrong",
    "team_gain": "how much more often the final answer is right than the first",
    "switch_sd": "the SD of people's own switch rates",
    "never_switch": "the share of people who never take the AI's answer",
    "after_error": "the switch rate just after the AI is seen to err, less that after it is seen to succeed",
}
OF_FIRST_ANSWERS = ("own_accuracy", "confidence_auroc", "disagreement")
RESAMPLES = 1000
_CONFIDENCE_STEPS = 10_000


class Behaviour(NamedTuple):
    """Each is (repeat, trial), with NaN where it was not recorded. A real study is one repeat."""

    human_correct: Array
    self_confidence: Array
    agreed: Array
    switched: Array
    """NaN too where there was no choice."""
    team_correct: Array
    ai_correct: Array
    last_outcome: Array
    """Whether the same adviser was right on their trial before, if that was shown."""

    @classmethod
    def of(cls, columns: Mapping[str, Array], before: Array) -> "Behaviour":
        """`columns` has `shown` for `last_outcome`. `before` is the same adviser's last row, or −1."""
        own = {name: np.atleast_2d(values) for name, values in columns.items()}
        shown = own.pop("shown")
        return cls(**own, last_outcome=np.where(before < 0, np.nan, shown[:, before]))


def statistics(
    behaviour: Behaviour, person: Array, rows: Array, weights: Array | None = None
) -> dict[str, Array]:
    """By name, the value in each repeat over these rows, which lie person by person. NaN where it has none.

    `weights`, as (sample, person), say how often each person counts in samples of a single repeat.
    """
    own = Behaviour(*(values[:, rows] for values in behaviour))
    first = np.diff(person[rows], prepend=-1) != 0

    def each(flags: Array) -> Array:
        return np.add.reduceat(flags, np.flatnonzero(first), axis=1, dtype=np.int32)

    def total(by_person: Array) -> Array:
        return by_person.sum(axis=1) if weights is None else weights @ by_person[0]

    def share(flags: Array, among: Array | bool = True) -> Array:
        return total(each((flags == 1) & among)) / total(each((flags >= 0) & among))

    def contrast(flags: Array, value: int) -> Array:
        return share(own.switched, flags == value) - share(own.switched, flags == 1 - value)

    with np.errstate(invalid="ignore", divide="ignore"):
        switches, choices = each(own.switched == 1), each(own.switched >= 0)
        rates, people = switches / np.maximum(choices, 1), total(choices > 0)
        squares = np.maximum(total(rates**2) - total(rates) ** 2 / people, 0)
        return {
            "own_accuracy": share(own.human_correct),
            "confidence_auroc": _auroc(own, np.cumsum(first) - 1, weights),
            "disagreement": 1 - share(own.agreed),
            "switch_rate": share(own.switched),
            "discernment": contrast(own.ai_correct, 1),
            "team_gain": share(own.team_correct) - share(own.human_correct),
            "switch_sd": np.where(people > 1, np.sqrt(squares / (people - 1)), np.nan),
            "never_switch": total((choices > 0) & (switches == 0)) / people,
            "after_error": contrast(own.last_outcome, 0),
        }


def standard_errors(
    real: Behaviour, person: Array, rows: Array, rng: np.random.Generator
) -> dict[str, float]:
    """By resampling people.

    That gives 0 for what nobody did, so an error is at least the step that one more case would make.
    """
    count = len(np.unique(person[rows]))
    weights = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)
    chose = rows[real.switched[0, rows] >= 0]
    cases: dict[str, int] = dict.fromkeys((*OF_FIRST_ANSWERS, "team_gain"), len(rows))
    cases["never_switch"] = len(np.unique(person[chose]))
    errors = {}
    for name, values in statistics(real, person, rows, weights).items():
        known = values[np.isfinite(values)]
        errors[name] = max(known.std(), 1 / cases.get(name, len(chose))) if len(known) else np.nan
    return errors


def _auroc(own: Behaviour, person: Array, weights: Array | None) -> Array:
    """Ties count a half."""
    repeat, row = np.nonzero(~np.isnan(own.self_confidence + own.human_correct))
    steps = np.rint(_CONFIDENCE_STEPS * own.self_confidence[repeat, row]).astype(int)
    level = np.cumsum(np.bincount(steps, minlength=1) > 0)
    cell = 2 * level[steps] + own.human_correct[repeat, row].astype(int)
    group, groups = (repeat, len(own.agreed)) if weights is None else (person[row], weights.shape[1])
    table = coo_array((np.ones(len(cell)), (group, cell)), (groups, 2 * level[-1] + 2))
    counts = table.toarray() if weights is None else weights @ table.tocsr()
    wrong, right = counts[:, ::2], counts[:, 1::2]
    ordered = (right * (np.cumsum(wrong, axis=1) - wrong / 2)).sum(axis=1)
    return ordered / (right.sum(axis=1) * wrong.sum(axis=1))
