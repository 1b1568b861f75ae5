"""What `validate` checks of people who may rely on an AI. The columns are those of `Table.real_behaviour`."""

import numpy as np

from ....agents.distributions import Array
from ...statistics import Sample, Statistic

_CONFIDENCE_STEPS = 10_000
"""Confidences that differ by less than one such step are tied."""


def _trials(sample: Sample) -> int:
    return len(sample.person_of_row)


def _choices(sample: Sample) -> int:
    return int((sample.switched >= 0).sum())


def _choosers(sample: Sample) -> int:
    return int((sample.by_person(sample.switched >= 0) > 0).sum())


def _extra_switching(sample: Sample, flags: Array, value: int) -> Array:
    """The switch rate where the flag has this value, less that where it has the other."""
    return sample.share(sample.switched, flags == value) - sample.share(sample.switched, flags == 1 - value)


def _never_switch(sample: Sample) -> Array:
    chose, switched = sample.by_person(sample.switched >= 0) > 0, sample.by_person(sample.switched == 1) > 0
    return sample.over_people(chose & ~switched) / sample.over_people(chose)


def _confidence_auroc(sample: Sample) -> Array:
    """How often a right answer has a higher confidence than a wrong one. Ties count a half."""
    from scipy.sparse import coo_array

    repeat, row = np.nonzero(~np.isnan(sample.self_confidence + sample.human_correct))
    steps = np.rint(_CONFIDENCE_STEPS * sample.self_confidence[repeat, row]).astype(int)
    level = np.cumsum(np.bincount(steps, minlength=1) > 0)
    cell = 2 * level[steps] + sample.human_correct[repeat, row].astype(int)
    weights = sample.weights
    if weights is None:
        group, groups = repeat, len(sample.human_correct)
    else:
        group, groups = sample.person_of_row[row], weights.shape[1]
    table = coo_array((np.ones(len(cell)), (group, cell)), (groups, 2 * level[-1] + 2))
    counts = table.toarray() if weights is None else weights @ table.tocsr()
    wrong, right = counts[:, ::2], counts[:, 1::2]
    ordered = (right * (np.cumsum(wrong, axis=1) - wrong / 2)).sum(axis=1)
    return ordered / (right.sum(axis=1) * wrong.sum(axis=1))


STATISTICS = {
    "own_accuracy": Statistic(
        "how often the first answer is right",
        lambda s: s.share(s.human_correct),
        of_first_answers=True,
        cases=_trials,
    ),
    "confidence_auroc": Statistic(
        "how well confidence tells right first answers from wrong ones",
        _confidence_auroc,
        label="confidence AUROC",
        of_first_answers=True,
        cases=_trials,
    ),
    "disagreement": Statistic(
        "how often the first answer is not the AI's",
        lambda s: 1 - s.share(s.agreed),
        of_first_answers=True,
        cases=_trials,
    ),
    "switch_rate": Statistic(
        "how often people take the AI's answer, given a choice",
        lambda s: s.share(s.switched),
        leads=True,
        cases=_choices,
    ),
    "discernment": Statistic(
        "the switch rate when the AI is right, less that when it is wrong",
        lambda s: _extra_switching(s, s.ai_correct, 1),
        cases=_choices,
    ),
    "team_gain": Statistic(
        "how much more often the final answer is right than the first",
        lambda s: s.share(s.team_correct) - s.share(s.human_correct),
        cases=_trials,
    ),
    "switch_sd": Statistic(
        "the SD of people's own switch rates",
        lambda s: s.sd_between_people(s.switched),
        label="SD of switch rates",
        cases=_choices,
    ),
    "never_switch": Statistic(
        "the share of people who never take the AI's answer",
        _never_switch,
        label="share who never switch",
        cases=_choosers,
    ),
    "after_error": Statistic(
        "the switch rate just after the AI is seen to err, less that after it is seen to succeed",
        lambda s: _extra_switching(s, s.last_outcome, 0),
        label="switching after an error",
        cases=_choices,
    ),
}
