"""Refuses a sweep of a covariate that a typed term would hide. No single cell can show that."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .fitted_populations import is_fitted, read_fitted
from .overrides import Each, Interval, as_text
from .structures import typed_terms

_PREFIX = "population.covariates."


def check_covariate_sweeps(typed: Mapping[str, Any], population: Mapping[str, Any]) -> None:
    """`typed` has the user's settings, with their sweeps, and `population` is that part of the config."""
    swept = {
        setting: sweep
        for setting, sweep in typed.items()
        if setting.startswith(_PREFIX) and isinstance(sweep, Each | Interval)
    }
    if not (swept and isinstance(effects := population.get("effects"), Mapping)):
        return
    # These need pandas, which a plain population does without.
    from ..io.tables.names import normalise
    from .fitted_terms import fitted_parts
    from .levels import find_level
    from .terms import parts_of

    key = "population.effects"
    terms = [term for node in effects.values() if isinstance(node, Mapping) for term, _ in typed_terms(node)]
    records = read_fitted(population["source"])["models"].values() if is_fitted(population) else ()
    fitted = [stored for record in records for stored in fitted_parts(record).values()]
    learnt = {stored.part.identity(key) for stored in fitted if stored.part}
    for setting, sweep in swept.items():
        name = normalise(setting.removeprefix(_PREFIX).partition(".")[0])
        parts = [part for term in terms for part in parts_of(key, term) if name in part.read(key).variables]
        for part in parts:
            if part.learns(key) and part.identity(key) not in learnt:
                raise part.cannot_learn(setting, "each cell would be measured against itself")
        levels = [part.named_levels(key, name) for part in parts]
        values = sweep.values if isinstance(sweep, Each) else (sweep.low, sweep.high)
        if setting.count(".") > 2 or any(isinstance(value, Mapping | list) for value in values):
            continue
        if parts and all(levels) and not any(name in stored.variables for stored in fitted):
            named = [level for of_part in levels for level in of_part]
            if len(values) > 1 and not any(find_level(setting, value, named) for value in values):
                raise InputError(
                    f"{setting}={as_text(sweep)} would have no effect: the effects name only the level "
                    f"{' and '.join(dict.fromkeys(named))}."
                )
