"""The linear algebra of a design. Columns are (trial, term), with each person's trials together."""

from collections.abc import Sequence

import numpy as np

from ...agents.distributions import Array

COLUMN_SD = 0.5
"""The SD of each column of the basis, so that a coefficient is the difference between two equal groups."""
NEGLIGIBLE = 1e-9
"""What is left of a column counts as rounding if it is under this share of the column's SD."""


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


def independent_within_people(columns: Array, first_trial: Array, among: Sequence[int]) -> list[int]:
    """Returns those of `among` that, within someone, are no combination of 1 and the earlier ones."""
    offsets = within_people(standardised(columns[:, list(among)])[0], first_trial)
    counts = np.diff(first_trial)

    def mean(values: Array) -> Array:
        return np.repeat(np.add.reduceat(values, first_trial[:-1]) / counts, counts)

    directions: dict[int, Array] = {}
    for at, residual in zip(among, offsets.T, strict=True):
        for direction in directions.values():
            residual = residual - direction * mean(direction * residual)
        if (is_left := (left := np.sqrt(mean(residual**2))) > NEGLIGIBLE).any():
            directions[at] = residual / np.where(is_left, left, np.inf)
    return list(directions)


def identified(columns: Array) -> Array:
    """Returns whether each column is no combination of a constant and the others."""
    if not len(columns):
        return np.zeros(columns.shape[1], dtype=bool)
    _, sizes, axes = np.linalg.svd(standardised(columns)[0], full_matrices=False)
    return (axes[sizes > NEGLIGIBLE * np.sqrt(len(columns))] ** 2).sum(axis=0) > 1 - 1e-6
