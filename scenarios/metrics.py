"""What a run measures. A metric follows from a person's running sums, by plain NumPy.

A formula takes `n`, which holds one block's sums, its `trials`, its settings in the user's own points, and
the owner's `ask_cost` and `override_cost`. Its results are added up over blocks.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from ..agents.distributions import Array

Formula = Callable[[Any], Any]


@dataclass(frozen=True)
class Metric:
    meaning: str
    _: KW_ONLY
    label: str = ""
    """Its plain name on a page, where the name with spaces would not do."""
    solo: bool = False
    """Whether it has a value without an AI."""
    lower_is_better: bool = False

    # The rest tell the standard errors what a small sample may have missed. See docs/intervals.md.
    bounds: tuple[float, float] | Formula = (0, 1)
    """The least and the most that one trial can give. A `continuous` metric's may be infinite."""
    continuous: bool = False
    """It moves a little on every trial, where others count events that may be rare."""
    priced: bool = False
    """It changes with payoffs or costs, even where nobody behaves differently."""
    rests_on: Literal["human", "ai"] | None = None
    """The one agent whose settings can change it."""
    by_design: Callable[[Mapping[str, Any]], Any] | None = None
    """Says, from the means of the metrics' parts, where no luck could move it."""

    @property
    def formulas(self) -> dict[str, Formula]:
        """Its parts, by what follows the metric's name in theirs."""
        raise NotImplementedError

    def value(self, *parts: Any) -> Any:
        """The metric, from the means of its parts in the order of `formulas`."""
        return parts[0]

    def gradient(self, *parts: Any) -> Array:
        """The gradient of `value`, with a row for each part, for standard errors by the delta method."""
        return np.ones_like(parts)


@dataclass(frozen=True)
class Mean(Metric):
    """A total, over the trials. Each person counts alike."""

    total: Formula

    @property
    def formulas(self) -> dict[str, Formula]:
        return {"": self.total}


@dataclass(frozen=True)
class Ratio(Metric):
    """How often something happens among some of the trials, pooled over people."""

    top: Formula
    base: Formula
    _: KW_ONLY
    by_person: bool = False
    """Instead of pooling, takes the mean over those people who had any such trial."""

    @property
    def formulas(self) -> dict[str, Formula]:
        return {"_top": self.top, "_base": self.base}

    def value(self, *parts: Any) -> Any:
        return np.divide(*parts)

    def gradient(self, *parts: Any) -> Array:
        return _ratio_gradient(*parts)


@dataclass(frozen=True)
class Contrast(Metric):
    """One pooled rate less another. Each is a pair of formulas, as a `Ratio`'s top and base."""

    first: tuple[Formula, Formula]
    second: tuple[Formula, Formula]

    @property
    def formulas(self) -> dict[str, Formula]:
        ends = ("_first_top", "_first_base", "_second_top", "_second_base")
        return dict(zip(ends, (*self.first, *self.second), strict=True))

    def value(self, *parts: Any) -> Any:
        return parts[0] / parts[1] - parts[2] / parts[3]

    def gradient(self, *parts: Any) -> Array:
        return np.concatenate([_ratio_gradient(*parts[:2]), -_ratio_gradient(*parts[2:])])


@dataclass(frozen=True)
class Least(Metric):
    """The smaller of two means."""

    first: Formula
    second: Formula

    @property
    def formulas(self) -> dict[str, Formula]:
        return {"_first": self.first, "_second": self.second}

    def value(self, *parts: Any) -> Any:
        return np.minimum(*parts)

    def gradient(self, *parts: Any) -> Array:
        first, second = parts
        return np.stack([first < second, first >= second]).astype(float)


def _ratio_gradient(top: Any, base: Any) -> Array:
    inverse = 1 / np.where(base, base, np.inf)
    return np.stack([inverse, -top * inverse**2])
