"""The statistical model of a fit, complete and checked, before anything is sampled.

With partial pooling, person i has the z-values

    zᵢ = Xᵢβ + uᵢ,    uᵢ ~ Normal(0, Σ),

where β holds each parameter's intercept and the coefficients of its effects, and Xᵢ comes from the design.
Only the varying parameters have a deviation u. Without pooling, zᵢ ~ Normal(0, I) for each person apart.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array, Distribution, Normal
from ...agents.model import Model
from ...scenarios.empirical import Experience
from ..config.formulas import variables_of
from ..errors import InputError, suggest
from ..io.tables.names import normalise
from .design import Design, make_design
from .parameters import Parameters
from .steps import Steps

EFFECT_SD = 2.0
"""The prior SD of a term's effect over its whole range, in SDs of its parameter's prior."""
SPREAD_PRIOR = Normal(0, 1, low=0)
"""The prior of the SD between people's z-values, where no real study gives one."""
HELD_MEDIAN = Normal(0, 0.01)
CORRELATION_SD = 0.6
"""The prior SD of each entry of the correlations' Cholesky factor, before its rows are scaled to length 1."""
_LEAST_SPREAD = 1e-4


class Hyperprior(NamedTuple):
    """The prior of β and Σ.

    Σ is a function of τ, a standard normal vector with an entry for each spread and then each correlation.
    """

    means: Array
    sds: Array
    """The means and SDs of the coefficients, which are independent and normal."""
    spreads: Sequence[Distribution]
    """The prior of each varying parameter's SD between people."""
    correlated: Sequence[tuple[int, int]] = ()
    """The pairs of varying parameters that may correlate, by position, with the later one first."""

    @property
    def size(self) -> int:
        return len(self.spreads) + len(self.correlated)

    def factor(self, tau: Array) -> Array:
        """Returns the Cholesky factor of Σ. Any leading axes of τ are kept."""
        sds = np.stack([spread.from_normal(tau[..., at]) for at, spread in enumerate(self.spreads)], axis=-1)
        factor = np.tile(np.eye(len(self.spreads)), (*tau.shape[:-1], 1, 1))
        for at, (row, column) in enumerate(self.correlated, len(self.spreads)):
            factor[..., row, column] = CORRELATION_SD * tau[..., at]
        return factor * (np.maximum(sds, _LEAST_SPREAD) / np.linalg.norm(factor, axis=-1))[..., None]


@dataclass(frozen=True, eq=False)
class Specification:
    """One model on one table."""

    steps: Steps
    """The table, prepared for the model."""
    parameters: Parameters
    design: Design
    names: list[str]
    """The free parameters that vary between people."""
    hyperprior: Hyperprior | None
    """The prior of the population. It is None without pooling."""
    by: str | None
    """The column whose groups are compared."""

    @property
    def model(self) -> Model:
        return self.parameters.model

    @property
    def trials(self) -> pd.DataFrame:
        """The table's rows, person by person."""
        return self.steps.frame

    @property
    def people(self) -> list[str]:
        return self.steps.people

    @property
    def pooling(self) -> str:
        return "partial" if self.hyperprior else "none"

    @property
    def priors(self) -> dict[str, Distribution]:
        """The priors of the varying parameters. A declared per-point prior belongs to stakes of 80."""
        return {name: self.parameters.priors[name] for name in self.names}

    @property
    def varying(self) -> Array:
        """The positions of the varying parameters among the free ones."""
        return np.array([self.parameters.position(name) for name in self.names])


def specify_unpooled(steps: Steps, parameters: Parameters, by: str | None = None) -> Specification:
    """Specifies a fit of each person alone. `steps` must have been made unpooled, with the same `by`."""
    names = list(parameters.priors)
    return Specification(
        steps, parameters, make_design(steps.frame, steps.first_trial, names, {}), names, None, by
    )


def specify_pooled(
    steps: Steps,
    parameters: Parameters,
    experience: Mapping[str, Experience],
    *,
    effects: Mapping[str, str] = {},
    shared: Collection[str] = (),
    vary: Collection[str] = (),
    correlated: Collection[str] = (),
    by: str | None = None,
) -> Specification:
    """Specifies a fit with partial pooling. `fit_people` describes the settings."""
    free = list(parameters.priors)
    varying = _varying(parameters.model, free, shared, vary, correlated)
    design = make_design(steps.frame, steps.first_trial, free, _with_groups(by, free, effects))
    hyperprior = _hyperprior(parameters, design, varying, correlated, experience)
    return Specification(steps, parameters, design, varying, hyperprior, by)


def _hyperprior(
    parameters: Parameters,
    design: Design,
    varying: list[str],
    correlated: Collection[str],
    experience: Mapping[str, Experience],
) -> Hyperprior:
    # Other studies speak in z-values of the model's priors, so they do not apply under another prior.
    known = {name: figures for name, figures in experience.items() if name not in parameters.custom_priors}
    coefficients = [known[name].centre if name in known else Normal(0, 1) for name in parameters.priors]
    for name in parameters.held_medians:
        coefficients[parameters.position(name)] = HELD_MEDIAN
    coefficients += [Normal(0, EFFECT_SD)] * len(design.terms)
    means, sds = np.array([(prior.mean, prior.sd) for prior in coefficients], dtype=float).T
    spreads = [(name in known and known[name].spread) or SPREAD_PRIOR for name in varying]
    together = [at for at, name in enumerate(varying) if name in correlated]
    return Hyperprior(means, sds, spreads, [(later, earlier) for earlier, later in combinations(together, 2)])


def _varying(
    model: Model, free: Sequence[str], shared: Collection[str], vary: Collection[str], correlated: Any
) -> list[str]:
    """Checks the three settings, and returns the free parameters that vary between people."""
    varying = [name for name in free if name in vary or not (name in shared or model.parameters[name].shared)]
    for key, names, known in (
        ("shared", shared, free),
        ("vary", vary, model.parameters),
        ("correlated", correlated, varying),
    ):
        if unknown := set(names) - set(known):
            name, kind = min(unknown), "varying" if known is varying else "free"
            raise InputError(
                f"{key}: {name} is not a {kind} parameter of {model.name}. {suggest(name, known)}"
            )
    if both := set(shared) & set(vary):
        raise InputError(f"{min(both)} is named by both shared and vary. Remove one.")
    if not varying:
        raise InputError("shared: at least one parameter must vary between people.")
    return varying


def _with_groups(by: str | None, free: Collection[str], effects: Mapping[str, str]) -> Mapping[str, str]:
    """Returns the formulas with the groups of `by` as the first term of every parameter."""
    if not by:
        return effects
    for name, formula in effects.items():
        if normalise(by) in variables_of(f"effects.{name}", formula):
            raise InputError(f"effects.{name} names {by}, and so does by. Remove one of the two.")
    return {
        name: f"C(`{by}`)" + (f" + {effects[name]}" if name in effects else "") for name in (*free, *effects)
    }
