"""The linear algebra of a design. Columns are (trial, term), with each person's trials together."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...agents.distributions import Array

COLUMN_SD = 0.5
"""The SD of each column of the basis, so that a coefficient is the difference between two equal groups."""
NEGLIGIBLE = 1e-9
"""What is left of a column counts as rounding if it is under this share of the column's SD."""
SEVERAL_PEOPLE = 3
"""A change within fewer people than this may well be a slip."""
_SLIGHT_SQUARES, _AMPLE_SQUARES = 0.1, 1.0
"""Sums of squares within a person, in variances of the column: the least that counts, and an ample mean."""
_LARGE_SHARE = 0.25
"""With this share of a column's variance within people, its effect rests on them, however few they are."""


def person_means(columns: Array, first_trial: Array) -> Array:
    """Returns the mean of each column over each person's trials, as (person, term)."""
    return np.add.reduceat(columns, first_trial[:-1]) / np.diff(first_trial)[:, None]


def within_people(columns: Array, first_trial: Array) -> Array:
    """Returns the columns less each person's mean."""
    # Taking off the person's first trial leaves an exact 0 where nothing varies, however large the numbers.
    counts = np.diff(first_trial)
    changes = columns - np.repeat(columns[first_trial[:-1]], counts, axis=0)
    return changes - np.repeat(person_means(changes, first_trial), counts, axis=0)


def standardised(columns: Array) -> tuple[Array, Array]:
    """Returns the columns with mean 0 and SD 1, and their SDs. A constant one is 0, with an SD of 1."""
    changes = columns - columns[0]
    sds = np.where(changes.any(axis=0), changes.std(axis=0), 1)
    return (changes - changes.mean(axis=0)) / sds, sds


def orthogonal_basis(columns: Array, order: Sequence[int]) -> Array:
    """Returns the matrix B for which the centred columns times B are uncorrelated, with SD `COLUMN_SD`.

    It is Gram-Schmidt: each column is residualised on those before it in `order`. A column of which nothing
    would be left is only scaled, so that the prior still shows that its effect is not identified.
    """
    residuals, sds = standardised(columns)
    weights, earlier = np.eye(len(sds)), []
    for at in order:
        for other in earlier:
            overlap = residuals[:, at] @ residuals[:, other] / len(residuals)
            residuals[:, at] -= overlap * residuals[:, other]
            weights[:, at] -= overlap * weights[:, other]
        if (left := residuals[:, at].std()) > NEGLIGIBLE:
            residuals[:, at] /= left
            weights[:, at] /= left
            earlier.append(at)
        else:
            weights[:, at] = np.arange(len(sds)) == at
    return COLUMN_SD * weights / sds[:, None]


def _new_within_people(
    columns: Array, first_trial: Array, is_enough: Callable[[Array], bool]
) -> Iterator[int]:
    """Yields each column that adds enough variation within people to the columns yielded before it.

    `is_enough` is given each person's sum of squares, about their regression on those earlier columns.
    """
    counts, directions = np.diff(first_trial), []

    def total(values: Array) -> Array:
        return np.add.reduceat(values, first_trial[:-1])

    for at, residual in enumerate(within_people(columns, first_trial).T):
        for direction in directions:
            residual = residual - direction * total(direction * residual).repeat(counts)
        squares = total(residual**2)
        squares[squares <= counts * NEGLIGIBLE**2] = 0
        if is_enough(squares):
            directions.append(residual / np.sqrt(np.where(squares, squares, np.inf)).repeat(counts))
            yield at


def independent_within_people(columns: Array, first_trial: Array, among: Sequence[int]) -> list[int]:
    """Returns those of `among` that, within someone, are no combination of 1 and the earlier ones."""
    scaled = standardised(columns[:, list(among)])[0]
    return [among[at] for at in _new_within_people(scaled, first_trial, lambda sums: bool(sums.any()))]


def varying_within_people(columns: Array, first_trial: Array, among: Sequence[int]) -> list[int]:
    """Returns those of `among` that vary enough within people, beyond the earlier ones, to call for slopes.

    A birthday or a mistyped cell does not. Slopes would then have only their prior, and leaving them out
    costs no accuracy, since the effect is estimated between people. What a person's trials say of their
    slope grows with the column's sum of squares within them, which is measured here in variances of the
    column's orthogonal part, so that no origin or unit matters. The thresholds are ours.
    """

    def is_enough(squares: Array) -> bool:
        people = (squares >= _SLIGHT_SQUARES).sum()
        in_most = 2 * people > len(squares)
        much_in_several = people >= SEVERAL_PEOPLE and squares.mean() >= _AMPLE_SQUARES
        return bool(in_most or much_in_several or squares.sum() >= _LARGE_SHARE * len(columns))

    scaled = standardised(columns[:, list(among)])[0]
    orthogonal = scaled @ orthogonal_basis(scaled, range(len(among))) / COLUMN_SD
    return [among[at] for at in _new_within_people(orthogonal, first_trial, is_enough)]


def identified(columns: Array) -> Array:
    """Returns whether each column is no combination of a constant and the others."""
    if not len(columns):
        return np.zeros(columns.shape[1], dtype=bool)
    _, sizes, axes = np.linalg.svd(standardised(columns)[0], full_matrices=False)
    return (axes[sizes > NEGLIGIBLE * np.sqrt(len(columns))] ** 2).sum(axis=0) > 1 - 1e-6
