"""Builds a population's covariates, effects and correlations: a fit's, and what is typed over them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.humans._study import SHARED_ERRORS
from ...agents.model import Agent, Model, Value
from ...agents.parameters import Parameter
from ...scenarios.schedule import Scenario
from ..engine.structure import Effect, Structure
from ..errors import InputError, suggest
from ..io.tables.layout import Layout
from .dotted_keys import refuse_dotted
from .fitted_populations import Fitted, parameters_of
from .populations import STRUCTURE
from .values import number

_SLOPE = Parameter("", None, -1e6, 1e6)
_CORRELATION = Parameter("", None, -1, 1, open_low=True, open_high=True)
_EXAMPLES = {"covariates": "group=[a,b]", "effects": "alpha.age=0.02", "correlations": "beta0:sigma_h=0.4"}


def build_structure(
    node: Mapping[str, Any],
    human: Agent,
    ratings: Mapping[str, Value],
    scenario: Scenario,
    typed: Collection[str],
) -> Structure:
    """The structure that the population's settings, `node`, give these people in this scenario.

    `ratings` has the parameters of their rating scales. `typed` names the parameters whose values replace
    the population's, and so its fitted effects.
    """
    covariates, effects, correlations = (_section(node, key) for key in STRUCTURE)
    fitted, values = Fitted.of(node, human.model), {**human.values, **ratings}
    record = fitted.record if fitted else {"fitted": {}}
    fitted_effects = {
        name: entry["effects"] for name, entry in record["fitted"].items() if entry.get("effects")
    }
    pairs = {
        pair: fitted.selected_draws(draws).mean()
        for pair, draws in record.get("correlations", {}).items()
        if fitted
    }
    notes = []
    if SHARED_ERRORS in fitted_effects or any(SHARED_ERRORS in pair.split(":") for pair in pairs):
        notes.append(f"{SHARED_ERRORS} is simulated without its fitted effects and correlations.")
    fitted_effects = {
        name: terms for name, terms in fitted_effects.items() if name in values and name not in typed
    }
    person_slopes = {name: record["fitted"][name].get("person_slopes", {}) for name in fitted_effects}
    mixing = _mixing(
        pairs, correlations, values, [slope for each in person_slopes.values() for slope in each]
    )
    if not (covariates or effects or fitted_effects):
        return Structure(mixing=mixing, notes=tuple(notes))

    # These need pandas, which a plain population does without.
    from .covariates import Profiles
    from .fitted_terms import KEY, part_names
    from .terms import parts_of

    slopes = {name: dict(_slopes(name, terms, values)) for name, terms in effects.items()}
    typed_parts = {
        term: parts_of(f"population.effects.{name}", term) for name, terms in slopes.items() for term in terms
    }
    in_use = {
        name for terms in fitted_effects.values() for term in terms for name in part_names(term, terms[term])
    }
    parameters, task = parameters_of(human.model), scenario.task
    reserved = {
        *parameters,
        *human.model.state,
        *task.fields,
        *task.metrics,
        *Layout(task=task).names,
        "source",
        "cell",
    }
    every_part = [part for parts in typed_parts.values() for part in parts]
    profiles = Profiles(covariates, record, scenario, every_part, in_use, reserved - {"condition", "group"})

    def identity(term: str, effect: Mapping[str, Any]) -> frozenset[Any]:
        parts = [profiles.parts[name] for name in part_names(term, effect)]
        return frozenset(stored.part.identity(KEY) if stored.part else stored.name for stored in parts)

    moves, no_shift = [], np.zeros((1, profiles.count))
    for name in dict.fromkeys([*fitted_effects, *slopes]):
        key, fitted_terms = f"population.effects.{name}", fitted_effects.get(name, {})
        kept = {identity(term, effect): term for term, effect in fitted_terms.items()}
        fitted_shift = typed_shift = no_shift
        acting = set(fitted_terms)
        for term, slope in slopes.get(name, {}).items():
            replaced = kept.pop(frozenset(part.identity(key) for part in typed_parts[term]), None)
            if not replaced:
                typed_shift = typed_shift + slope * profiles.typed_term(key, term)
            elif not slope:  # This takes a fitted term out, even one that this scenario cannot serve.
                acting.remove(replaced)
            else:
                typed_shift = typed_shift + slope * profiles.fitted_term(
                    key, replaced, fitted_terms[replaced]
                )
        if fitted and kept:
            for term in kept.values():
                slope = fitted.selected_draws(fitted_terms[term]["slopes"]).mean()
                fitted_shift = fitted_shift + slope * profiles.fitted_term(key, term, fitted_terms[term])
            prior = fitted.prior(name, record["fitted"][name])
            moves.append(_effect(name, prior, fitted_shift, scenario, in_scores=True))
        for label, entry in person_slopes.get(name, {}).items():
            assert fitted
            # The slope is that of the last term. The earlier ones only make its column orthogonal.
            share = fitted_terms[list(entry["terms"])[-1]].get("within_share", 1.0)
            offsets = no_shift + sum(
                weight * profiles.fitted_offset(key, term, fitted_terms[term], share)
                for term, weight in entry["terms"].items()
                if term in acting
            )
            if offsets.any():
                spread = np.sqrt(np.mean(fitted.selected_draws(entry["spreads"]) ** 2))
                prior = fitted.prior(name, record["fitted"][name])
                effect = _effect(name, prior, spread * offsets, scenario, in_scores=True)
                moves.append(replace(effect, slope=label))
        if slopes.get(name):
            scale = _scale(name, parameters[name], human.model, values, fitted)
            moves.append(_effect(name, scale, typed_shift, scenario, in_scores=False))
    notes += dict.fromkeys(profiles.notes)
    return Structure(
        profiles.covariates, tuple(moves), profiles.count, profiles.sources, mixing, tuple(notes)
    )


def _section(node: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(section := node.get(key, {}), Mapping):
        raise InputError(f"population.{key} takes named entries, as in population.{key}.{_EXAMPLES[key]}.")
    return section


def _check_parameter(key: str, name: str, values: Mapping[str, Value]) -> None:
    if name == SHARED_ERRORS:
        raise InputError(f"{key}: {name} is a setting of the AI, so it takes no effects or correlations.")
    if name not in values:
        raise InputError(f"{key}: these people have no value of {name}. {suggest(str(name), values)}")


def typed_terms(node: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A typed key is cut at each dot, as block[T.late] is, so the pieces are joined again."""
    for piece, child in node.items():
        if isinstance(child, Mapping):
            yield from typed_terms(child, f"{prefix}{piece}.")
        else:
            yield f"{prefix}{piece}", child


def _slopes(name: str, node: Any, values: Mapping[str, Value]) -> Iterator[tuple[str, float]]:
    refuse_dotted(name, "population.effects")
    _check_parameter(key := f"population.effects.{name}", name, values)
    if not isinstance(node, Mapping):
        raise InputError(f"{key} takes a number for each term, as in {key}.age=0.02.")
    # A key that was typed comes after the same one from a file, and wins.
    for term, slope in typed_terms(node):
        checked: Any = number(f"{key}.{term}", slope, _SLOPE)
        yield term, checked


def _scale(
    name: str, parameter: Parameter, model: Model, values: Mapping[str, Value], fitted: Fitted | None
) -> Distribution:
    """The prior that a fit of these people would take."""
    if fitted and name in fitted.record["fitted"]:
        return fitted.prior(name, fitted.record["fitted"][name])
    if not isinstance(
        scale := parameter.prior or model.task_study.priors.get(name) or values[name], Distribution
    ):
        raise InputError(
            f"population.effects.{name}: {name} has no prior to give its effects a scale. Give it a "
            f"distribution, as in population.{name}='{{dist:lognormal,median:1,sd:0.2}}'."
        )
    return scale.within(*parameter.limits)


def _effect(name: str, scale: Distribution, shifts: Array, scenario: Scenario, in_scores: bool) -> Effect:
    """The effect whose `shifts`, as (block, profile), move the parameter `name`."""
    if not np.ptp(shifts, axis=0).any():
        return Effect(name, scale, in_scores, shifts[0], {})
    usual = np.average(shifts, axis=0, weights=[block.trials for block in scenario.blocks])
    by_block = {block.name: shift for block, shift in zip(scenario.blocks, shifts, strict=True)}
    return Effect(name, scale, in_scores, usual, by_block)


def _mixing(
    fitted: Mapping[str, float],
    typed: Mapping[str, Any],
    values: Mapping[str, Value],
    slopes: Collection[str],
) -> dict[str, dict[str, float]]:
    """The Cholesky factor's row for each parameter or slope. A typed pair replaces a fitted one."""
    varying = [*(name for name, value in values.items() if isinstance(value, Distribution)), *slopes]
    pairs: dict[frozenset[str], Any] = {
        frozenset(pair.split(":")): correlation for pair, correlation in fitted.items()
    }
    pairs = {pair: correlation for pair, correlation in pairs.items() if pair <= set(varying)}
    for text, value in typed.items():
        key, pair = f"population.correlations.{text}", frozenset(str(text).split(":"))
        if len(pair) != 2:
            raise InputError(f"{key}: name two parameters, as in population.correlations.beta0:sigma_h=0.4.")
        if fixed := pair - set(varying):
            name = min(fixed)
            _check_parameter(key, name, values)
            raise InputError(f"{key}: {name} is not drawn from a distribution. Give population.{name} one.")
        pairs[pair] = number(key, value, _CORRELATION)
    names = [name for name in varying if any(name in pair for pair in pairs)]
    if not names:
        return {}
    matrix = [[pairs.get(frozenset((row, column)), row == column) for column in names] for row in names]
    try:
        factor = np.linalg.cholesky(np.array(matrix, dtype=float))
    except np.linalg.LinAlgError:
        raise InputError(
            f"population.correlations: those of {', '.join(names)} cannot all hold at once. A pair that is "
            "not named has 0."
        ) from None
    return {
        name: {other: weight for other, weight in zip(names, row, strict=True) if weight}
        for name, row in zip(names, factor.tolist(), strict=True)
    }
