"""Tells numeric estimates, such as prices or years, from classes that are coded as numbers.

The rules and their thresholds are ours. Each looks for something that classes do not do.
"""

import re
from itertools import combinations

import numpy as np

from ....scenarios.task import Task, built_in_tasks
from ...errors import InputError
from .amounts import magnitudes
from .cells import Floats
from .coding import FEW_ANSWERS, FEW_ROWS, CodedAnswers
from .sheets import Sheet

_CLOCK = re.compile(r"\d+(:[0-5]\d){1,2}(\.\d+)?")
_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)( 00:00:00)?")
_DIGITS = re.compile(r"[0-9][0-9,'’]*(\.[0-9]+)?")
_SURE = 3
"""The standard errors by which a sign must exceed what classes give by chance."""
_COMPROMISES = 0.1
"""The least share of disagreements that end between the two answers."""
_SELDOM = 1 / 3
"""Among classes, some two columns agree more often than this."""
_NEAR = 0.36
"""The mean percentile of a miss among chance ones. Classes give 0.5, and misses by one on 1 to 4 give 0.3."""
_SPIKE = 3
"""Classes that resemble their neighbours are still hit this many times as often as they are missed by one."""
MANY_VALUES = 20
"""Ordered grades, which may be classes, have fewer values than this."""


class EstimatesAsClasses(InputError):
    """A table was read as a choice among classes, and can only be one of numeric estimates."""


def task_for_estimates() -> Task:
    """The built-in task whose response is a number."""
    return next(task for task in built_in_tasks().values() if not task.forecasts_choice)


def refuse_estimates(sheet: Sheet, answers: CodedAnswers, one_set: bool) -> None:
    """`one_set` says that all trials share their answers. Otherwise, close numbers may mean only one item."""
    numbers = _magnitudes(answers)
    levels, ranks = _ranked(answers, numbers)
    if len(levels) < 3 or np.isnan(numbers[answers.cells[answers.cells >= 0]]).mean() > 0.5:
        _refuse_numbers_in_text(sheet, answers)
        return
    many = len(levels) > FEW_ANSWERS
    if compromises := _compromises(ranks, len(levels)):
        sign = "final answers often lie between the first answer and the AI's"
    elif many and _seldom_agree(answers):
        sign = f"they take {len(levels):,} values, and seldom match exactly"
    elif many and one_set and (levels % 1 != 0).any():
        sign = f"they take {len(levels):,} values, and not all are whole"
    elif one_set and _near_misses(ranks, len(levels)):
        sign = "wrong answers lie close to the true one"
    else:
        return
    message = (
        f"the answers look like numeric estimates, since {sign}. As a choice among classes, a near miss "
        "would count as wrong and a move toward the AI as no reliance. If they are estimates, set "
        f"scenario.task={task_for_estimates().name}. If the numbers do name classes, say how many there are "
        "with scenario.options."
    )
    error = sheet.error(None, None, message)
    # Near misses alone could come from classes that are numbered from 0 in one column and from 1 in another.
    is_clear = len(levels) >= MANY_VALUES and (compromises or (levels % 1 != 0).any())
    raise EstimatesAsClasses(*error.args) if is_clear else error


def _ranked(answers: CodedAnswers, numbers: Floats) -> tuple[Floats, dict[str, Floats]]:
    """Returns the different `numbers` of the answers in order, and each column's positions among those."""
    levels = np.unique(numbers[~np.isnan(numbers)])
    rank = np.where(np.isnan(numbers), np.nan, np.searchsorted(levels, numbers))
    rank = np.append(rank, np.nan)  # An empty cell's code is −1.
    return levels, {name: rank[codes] for name, codes in answers.codes.items()}


def _refuse_numbers_in_text(sheet: Sheet, answers: CodedAnswers) -> None:
    """Refuses estimates that are written with words or signs which are not known as units."""
    found = (_DIGITS.search(name) for name in answers.names)
    numbers = np.array([float(re.sub(r"[,'’]", "", digits[0])) if digits else np.nan for digits in found])
    levels, ranks = _ranked(answers, numbers)
    if len(levels) >= MANY_VALUES and _compromises(ranks, len(levels)):
        example = answers.names[int(np.nanargmax(numbers))]
        message = (
            f"answers such as {example!r} look like numeric estimates, since final answers often lie between "
            "the first answer and the AI's. Write them as plain numbers, all in one unit. If they do name "
            "classes, say how many there are with scenario.options."
        )
        raise sheet.error(None, None, message)


def _magnitudes(answers: CodedAnswers) -> Floats:
    """Each answer's number, also where all are written with one unit, as in $120 or 5 kg, or as 0:35.

    Dates get numbers that keep only their order.
    """
    if any(dates := [_DATE.fullmatch(name) for name in answers.names]):
        return np.array([float("".join(date.groups()[:3])) if date else np.nan for date in dates])
    if any(map(_CLOCK.fullmatch, answers.names)):
        times = [_seconds(name) if _CLOCK.fullmatch(name) else np.nan for name in answers.names]
        return np.where(np.isnan(answers.numbers), times, answers.numbers)
    return np.where(np.isnan(answers.numbers), magnitudes(answers.names), answers.numbers)


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def _compromises(ranks: dict[str, Floats], levels: int) -> bool:
    """Whether people who give a third answer choose one between their first and the AI's."""
    if not ranks.keys() >= {"initial_answer", "ai_answer", "final_answer"}:
        return False
    first, advice, final = ranks["initial_answer"], ranks["ai_answer"], ranks["final_answer"]
    room = np.abs(first - advice) - 1
    could = (room > 0) & ~np.isnan(final)
    third = could & (final != first) & (final != advice)
    between, chance = ((final - first) * (final - advice) < 0).sum(), room[third] / (levels - 2)
    error = np.sqrt((chance * (1 - chance)).sum())
    return bool(between >= max(_COMPROMISES * could.sum(), 5) and between > chance.sum() + _SURE * error)


def _seldom_agree(answers: CodedAnswers) -> bool:
    matches = [answers.same(*pair) for pair in combinations(answers.codes, 2)]
    shares = [np.nanmean(same) for same in matches if (same >= 0).sum() >= FEW_ROWS]
    # Two columns alone may be a poor adviser and the truth.
    return float(max(shares, default=1)) < (_SELDOM if len(shares) > 1 else _SELDOM / 3)


def _near_misses(ranks: dict[str, Floats], levels: int) -> bool:
    """Whether wrong answers are nearer the truth than other trials' wrong answers are."""
    truth, *others = ranks.values()
    # A final answer mostly repeats one of the others, so it is not further evidence.
    given = np.concatenate(others[:2])
    truth = np.tile(truth, len(others[:2]))
    known = ~np.isnan(given + truth)
    truth, given = truth[known].astype(int), given[known].astype(int)
    miss = np.abs(given - truth)
    hits = (miss == 0).sum()
    mostly_wrong = hits < len(miss) / 2 - np.sqrt(len(miss))  # By two standard errors.
    if (miss > 0).sum() < FEW_ROWS or not (mostly_wrong or hits <= _SPIKE * (miss == 1).sum()):
        return False
    truth, given, miss = truth[miss > 0], given[miss > 0], miss[miss > 0]
    below = np.append(0, np.cumsum(np.bincount(given, minlength=levels)))

    def within(distance: np.ndarray | int) -> Floats:
        return below[np.minimum(truth + distance + 1, levels)] - below[np.maximum(truth - distance, 0)]

    percentile = ((within(miss) + within(miss - 1)) / 2 - within(0)) / (len(miss) - within(0))
    return percentile.mean() < min(_NEAR, 0.5 - _SURE / np.sqrt(12 * len(miss)))
