"""The statistical model of a fit, complete and checked, before anything is sampled.

With partial pooling, person i has the z-values

    zᵢ = Xᵢβ + uᵢ,    uᵢ ~ Normal(0, Σ),

where β holds each parameter's intercept and the coefficients of its effects, and Xᵢ comes from the design.
Only the varying coordinates have a deviation u. They are the parameters that differ between people, and then
the slopes of within-person terms. Without pooling, zᵢ ~ Normal(0, I) for each person apart.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array, Distribution, Normal
from ...agents.model import Model
from ...scenarios.empirical import Experience
from ..config.formula_columns import read_column
from ..config.formulas import variables_of
from ..config.random_parts import MixedFormula, RandomPart, split_formula
from ..errors import InputError, suggest
from ..io.tables.names import normalise, some
from .basis import SEVERAL_PEOPLE
from .design import Design, make_design
from .parameters import Parameters
from .steps import Steps

EFFECT_SD = 2.0
"""The prior SD of a column's effect over two of its SDs, in SDs of its parameter's prior."""
SPREAD_PRIOR = Normal(0, 1, low=0)
"""The prior of the SD between people's z-values, where no real study gives one."""
SLOPE_SPREAD_PRIOR = Normal(0, 3, low=0)
"""The prior of the SD between people's slopes. Too narrow a one would make the mean slope look too sure."""
ITEM_SPREAD_PRIOR = Normal(0, 1, low=0)
"""The prior of the SD of each item effect, in probits."""
HELD_MEDIAN = Normal(0, 0.01)
CORRELATION_SD = 0.6
"""The prior SD of each entry of the correlations' Cholesky factor, before its rows are scaled to length 1."""
_LEAST_SPREAD = 1e-4
_MANY_PEOPLE = 6
_NO_SLOPES = RandomPart(intercept=False, slopes="", correlated=False)


class Hyperprior(NamedTuple):
    """The prior of β and Σ.

    Σ is a function of τ, a standard normal vector with an entry for each spread and then each correlation.
    """

    means: Array
    sds: Array
    """The means and SDs of the coefficients, which are independent and normal."""
    spreads: Sequence[Distribution]
    """The prior of each varying coordinate's SD between people."""
    correlated: Sequence[tuple[int, int]] = ()
    """The pairs of varying coordinates that may correlate, by position, with the later one first."""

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
    cautions: Sequence[str] = field(default=(), kw_only=True)
    """What in the table or the settings may make an effect look surer than it is."""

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
        """The positions of the varying coordinates in the design: those of `names`, and then the slopes."""
        slopes = self.design.parameters + np.searchsorted(self.design.within, self.design.slopes)
        return np.array([*map(self.parameters.position, self.names), *slopes])

    @property
    def coefficient_names(self) -> list[str]:
        """A name for each intercept and then each term, as in beta0 and beta0_slope_age."""
        free = list(self.parameters.priors)
        return [*free, *(f"{free[term.parameter]}_slope_{term.name}" for term in self.design.terms)]

    @property
    def varying_names(self) -> list[str]:
        """A name for each varying coordinate, and so for each spread."""
        of_terms = self.coefficient_names[self.design.parameters :]
        return [*self.names, *(of_terms[at] for at in self.design.slopes)]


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
    formulas = _formulas(steps.frame, free, effects, by, shared)
    # With no deviation to absorb them, chance differences between people would pass for effects.
    moved = [name for name in formulas if name in free and name not in shared]
    varying = _varying(parameters.model, free, shared, [*vary, *moved], correlated)
    design = make_design(steps.frame, steps.first_trial, free, formulas)
    pairs = _correlated_pairs(free, varying, correlated, design, formulas)
    hyperprior = _hyperprior(parameters, design, varying, pairs, experience)
    cautions = [*_rare_changes(steps, design), *_cautions(free, shared, design)]
    return Specification(steps, parameters, design, varying, hyperprior, by, cautions=cautions)


def _correlated_pairs(
    free: Sequence[str],
    varying: Sequence[str],
    correlated: Collection[str],
    design: Design,
    formulas: Mapping[str, MixedFormula],
) -> list[tuple[int, int]]:
    """Returns the pairs among the `correlated` parameters, and within each random part with a single bar."""
    by_part: dict[tuple[str, int], list[int]] = {}
    for at, term in enumerate((term for term in design.terms if term.has_slopes), len(varying)):
        if term.correlated_in is not None:
            name = free[term.parameter]
            intercept = [varying.index(name)] * formulas[name].by_person[term.correlated_in].intercept
            by_part.setdefault((name, term.correlated_in), intercept).append(at)
    groups = [[at for at, name in enumerate(varying) if name in correlated], *by_part.values()]
    return [(later, earlier) for group in groups for earlier, later in combinations(group, 2)]


def _rare_changes(steps: Steps, design: Design) -> list[str]:
    """Names each column of the formulas that changes within only one or two people of many, and them."""
    parts = [part for term in design.terms for part in term.parts]
    cautions, count = [], len(steps.people)
    for name in sorted({name for part in parts for name in part.read("effects").variables}):
        column = read_column("effects", name, steps.frame, is_factor=True, as_is=True)
        values_met = pd.Series(column).groupby(design.person).nunique().to_numpy()
        changing = [steps.people[at] for at in np.flatnonzero(values_met > 1)]
        if 0 < len(changing) < SEVERAL_PEOPLE and count >= _MANY_PEOPLE:
            cautions.append(
                f"{name} changes within only {len(changing)} of {count:,} people ({some(changing)}). If that "
                "is a slip, mend it. If it is real, they are too few to show how people differ in its effect."
            )
    return cautions


def _cautions(free: Sequence[str], shared: Collection[str], design: Design) -> list[str]:
    """Names the effects whose intervals leave out how people differ, because the user said so."""
    cautions = []
    for at, name in enumerate(free):
        if name in shared and design.terms_of(at):
            cautions.append(
                f"shared= holds {name} the same for everyone. If people differ in it, the intervals of its "
                "effects are too narrow, and chance differences will look clear."
            )
        elif terms := design.lacking_slopes(at):
            cautions.append(
                f"effects.{name} gives everyone the same effect of {', '.join(terms)}. If people differ in "
                "it, its interval is too narrow. Without the random part, each person has a slope."
            )
    return cautions


def _hyperprior(
    parameters: Parameters,
    design: Design,
    varying: list[str],
    correlated: Sequence[tuple[int, int]],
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
    return Hyperprior(means, sds, spreads + [SLOPE_SPREAD_PRIOR] * len(design.slopes), correlated)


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


def _formulas(
    trials: pd.DataFrame,
    free: Collection[str],
    effects: Mapping[str, str],
    by: str | None,
    shared: Collection[str],
) -> dict[str, MixedFormula]:
    """Reads the formulas. The groups of `by` come first in each, and `shared` parameters get no slopes."""
    columns = list(trials.dropna(axis=1, how="all")) if effects else []
    formulas = {name: MixedFormula("", []) for name in free if by}
    formulas |= {name: split_formula(f"effects.{name}", text, columns) for name, text in effects.items()}
    for name, (fixed, by_person) in formulas.items():
        if by and normalise(by) in variables_of(f"effects.{name}", fixed):
            raise InputError(f"effects.{name} names {by}, and so does by. Remove one of the two.")
        if by_person and name in shared:
            raise InputError(f"effects.{name} lets {name} differ by person, and shared names it. Remove one.")
        if by:
            fixed = f"C(`{by}`) + {fixed}" if fixed else f"C(`{by}`)"
        formulas[name] = MixedFormula(fixed, [_NO_SLOPES] if name in shared else by_person)
    return formulas
