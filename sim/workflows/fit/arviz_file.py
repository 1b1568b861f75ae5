"""Writes a fit's draws as a file that `arviz.from_netcdf` opens."""

import io
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Array
from ...atomic import atomically
from ...inference.draws import Fit
from ...inference.prediction import pointwise
from ...io.folders.journal import recorded

MOST_LOG_LIKELIHOODS = 25_000_000
"""If trials × draws is more than this, neighbouring trials of a person count as one observation."""


class _Variable(NamedTuple):
    dimension: str
    draws: Array
    """(entry of the dimension, draw), with one chain after another."""


def _people(fit: Fit) -> list[str]:
    """Without pooling, a person who is in several groups has a label for each."""
    if len(set(fit.people)) == len(fit.people):
        return fit.people
    groups = [fit.steps.group_names[group] for group in fit.steps.groups]
    return [f"{person}/{group}" for person, group in zip(fit.people, groups, strict=True)]


def _posterior(fit: Fit) -> tuple[dict[str, Sequence[str]], dict[str, _Variable]]:
    """Returns the labels of each dimension, and the variables."""
    labels: dict[str, Sequence[str]] = {"person": _people(fit)}
    variables = {name: _Variable("person", fit.draws[..., at]) for at, name in enumerate(fit.names)}
    if fit.population:
        labels |= {"coefficient": fit.coefficient_names, "varying": fit.varying_names}
        variables["population_mean"] = _Variable("coefficient", fit.in_terms.coefficients.T)
        variables["population_sd"] = _Variable("varying", fit.in_terms.spreads.T)
    if correlations := fit.correlations:
        labels["pair"] = [" with ".join(pair) for pair in correlations]
        variables["population_correlation"] = _Variable("pair", np.array(list(correlations.values())))
    if fit.items:
        labels |= {"item": fit.items.names, "item_effect": list(fit.items.effects)}
        variables["item_sd"] = _Variable("item_effect", np.array(list(fit.items.spreads.values())))
        variables |= {f"item_{name}": _Variable("item", draws) for name, draws in fit.items.effects.items()}
    return labels, variables


def _log_likelihood(fit: Fit, workers: int) -> tuple[dict[str, Any], dict[str, _Variable]]:
    """An observation is labelled by the row of the table `trials` at which it starts, counted from 0."""
    first, count = fit.steps.first_trial, len(fit.trials)
    length = ceil(count * fit.z.shape[1] / MOST_LOG_LIKELIHOODS)
    starts = np.flatnonzero((np.arange(count) - first[:-1].repeat(np.diff(first))) % length == 0)
    return {"row": fit.steps.rows[starts]}, {"responses": _Variable("row", pointwise(fit, starts, workers))}


def _add_group(
    group: Any, chains: int, labels: Mapping[str, Any], variables: Mapping[str, _Variable]
) -> None:
    import h5py

    count = next(iter(variables.values())).draws.shape[1] // chains
    labels = {"chain": np.arange(chains), "draw": np.arange(count), **labels}
    group.dimensions = {name: len(entries) for name, entries in labels.items()}
    group.attrs["inference_library"] = "trustsim"
    for name, entries in labels.items():
        kind = entries.dtype if isinstance(entries, np.ndarray) else h5py.string_dtype()
        group.create_variable(name, (name,), dtype=kind)[:] = entries
    for name, (dimension, draws) in variables.items():
        variable = group.create_variable(name, ("chain", "draw", dimension), dtype=draws.dtype)
        for chain, its_draws in enumerate(np.split(draws, chains, axis=1)):
            variable[chain] = its_draws.T


def write_posterior(folder: Path, name: str, fit: Fit, workers: int) -> None:
    """Draws that came from no Markov chain are written as one. An approximation's have no likelihoods."""
    import h5netcdf

    # HDF5 crashes the process when a write to disk fails, so it writes to memory.
    with h5netcdf.File(content := io.BytesIO(), "w") as file:
        posterior = file.create_group("posterior")
        # Computing the likelihoods takes the most memory, so it is done while the file is still empty.
        if fit.chains or not fit.population:
            _add_group(file.create_group("log_likelihood"), fit.chains or 1, *_log_likelihood(fit, workers))
        _add_group(posterior, fit.chains or 1, *_posterior(fit))
    with atomically(recorded(folder, name)) as draft:
        draft.write_bytes(content.getbuffer())
