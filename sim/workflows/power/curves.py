"""Power against the number of people, with 95% intervals for the simulation's error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ....agents.distributions import Array
from ...stats import Z_95
from .effects import Theory
from .studies import Studies, sizes_up_to

LEAST_SHARE = 5e-4
"""Keeps a power of 0 or 1 finite on the probit scale."""


def wilson_interval(share: Array, count: Array | float) -> tuple[Array, Array]:
    """Returns Wilson's 95% interval for a share of `count` studies."""
    weight = Z_95**2 / count
    centre, margin = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return np.maximum((centre - margin) / (1 + weight), 0), np.minimum((centre + margin) / (1 + weight), 1)


class Curves(NamedTuple):
    """All but `sizes` are (row, size)."""

    sizes: Array
    power: Array
    power_lo: Array
    power_hi: Array

    @classmethod
    def counted(cls, studies: Studies, detections: Array, direction: Array) -> "Curves":
        """Returns the share of studies that detect each effect in its `direction`, or in either if it is 0.

        `detections` is summed by draw. Studies of one draw go together, so the interval is for their
        effective number (Korn and Graubard 1998).
        """
        counts = np.einsum("dsrn,sr->drn", detections, [direction >= 0, direction <= 0])
        power, effective = counts.sum(axis=0) / studies.count, studies.count
        if studies.draws > 1:
            shares = counts / np.bincount(studies.draw_of(range(studies.count)))[:, None, None]
            variance = shares.var(axis=0, ddof=1) / studies.draws
            effective = (power * (1 - power) / variance.clip(1e-12)).clip(studies.draws, studies.count)
        return cls(studies.sizes, power, *wilson_interval(power, effective))

    @classmethod
    def of_theory(cls, theory: Theory, sizes: Array) -> "Curves":
        return cls(sizes, *(each.power(sizes[None]) for each in (theory, *theory.ends)))

    @classmethod
    def joined(cls, parts: "Sequence[Curves]") -> "Curves":
        """Joins curves whose sizes follow each other, and fills in the sizes that were not tested.

        Between the tested sizes, Φ⁻¹ of the power is taken as linear in √n, as it is for a z test.
        """
        tested, *shares = (np.concatenate(field, axis=-1) for field in zip(*parts, strict=True))
        sizes = np.union1d(tested, sizes_up_to(tested[-1]))
        probits = ndtri(np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE))
        filled = ndtr([[np.interp(sizes**0.5, tested**0.5, row, left=np.nan) for row in p] for p in probits])
        filled[..., sizes.searchsorted(tested)] = shares
        return cls(sizes, *filled)

    @property
    def columns(self) -> dict[str, Array]:
        return {"power": self.power, "power_lo": self.power_lo, "power_hi": self.power_hi}

    def people_needed(self, target: float) -> Array:
        """Returns the smallest size from which the power stays at the target, or else NaN.

        The result is (the estimate or its lower or upper end, row).
        """
        enough = np.array([self.power, self.power_hi, self.power_lo]) >= target
        stays = np.logical_and.accumulate(enough[..., ::-1], axis=-1).sum(axis=-1)
        return np.append(self.sizes, np.nan)[len(self.sizes) - stays]
