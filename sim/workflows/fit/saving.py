"""The files of a fit that are not tables: the population, for simulating, and the draws, for ArviZ."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....scenarios.payoffs import STANDARD_STAKES
from ...atomic import atomically
from ...config.plugins import Plugin
from ...config.populations import FITTED_FILE, FITTED_VERSION
from ...config.values import describe
from ...inference.pooling import PopulationDraws
from ...inference.posterior import Fit
from ...io.folders.journal import recorded
from .flags import MAX_SD_RATIO, sd_ratios


def population_record(fit: Fit, population: PopulationDraws, choice: str | None) -> dict[str, Any]:
    """Centres and spreads are scores of each parameter's prior, with a row for each posterior draw."""
    likelihood, steps = fit.likelihood, fit.likelihood.steps
    model = likelihood.model
    not_pinned_down = (sd_ratios(fit) > MAX_SD_RATIO).mean(axis=0)
    return {
        "human": {"model": model.name} | ({"choice": choice} if choice else {}),
        "groups": dict(zip(steps.group_names, np.bincount(steps.groups).tolist(), strict=True)),
        "assumed": {name: float(values[0]) for name, values in likelihood.fixed.items()},
        "stakes": {
            name: float(steps.stakes.mean()) if name in likelihood.given else STANDARD_STAKES
            for name, parameter in model.parameters.items()
            if parameter.per_point
        },
        "fitted": {
            name: {
                "prior": describe(prior),
                "share_not_pinned_down": float(not_pinned_down[at]),
                "centres": population.centres[..., at].round(5).tolist(),
                "spreads": population.spreads[:, at].round(5).tolist(),
            }
            for at, (name, prior) in enumerate(fit.priors.items())
        },
    }


def keep_plugin(folder: Path, name: str, plugin: Plugin) -> str:
    """Copies a user's model and the files that it imports, so that the population outlives later edits."""
    home = Path(plugin.name).parent
    for path, text in plugin.files.items():
        inside = f"{name}.py" if path == plugin.name else Path(path).relative_to(home)
        with atomically(recorded(folder, f"models/{name}/{inside}")) as draft:
            draft.write_text(text, encoding="utf-8")
    return f"models/{name}/{name}.py"


def write_populations(folder: Path, records: Mapping[str, Any], best: str) -> None:
    with atomically(recorded(folder, FITTED_FILE)) as draft:
        draft.write_text(json.dumps({"format_version": FITTED_VERSION, "best": best, "models": records}))


def write_posterior(folder: Path, fit: Fit) -> None:
    """posterior_MODEL.nc, which `arviz.from_netcdf` opens. It has one chain."""
    import h5netcdf
    import h5py

    steps = fit.likelihood.steps
    labels = fit.people
    if len(set(labels)) < len(labels):
        groups = [steps.group_names[group] for group in steps.groups]
        labels = [f"{person}/{group}" for person, group in zip(labels, groups, strict=True)]
    # HDF5 crashes the process when a write to disk fails, so it writes to memory.
    with h5netcdf.File(content := io.BytesIO(), "w") as file:
        posterior: Any = file.create_group("posterior")
        posterior.dimensions = {"chain": 1, "draw": fit.draws.shape[1], "person": len(labels)}
        posterior.attrs["inference_library"] = "trustsim"
        posterior.create_variable("chain", ("chain",), data=np.arange(1))
        posterior.create_variable("draw", ("draw",), data=np.arange(fit.draws.shape[1]))
        posterior.create_variable("person", ("person",), dtype=h5py.string_dtype())[:] = labels
        for name, draws in zip(fit.names, fit.draws.T, strict=True):
            posterior.create_variable(name, ("chain", "draw", "person"), data=draws[None])
    with atomically(recorded(folder, f"posterior_{fit.likelihood.model.name}.nc")) as draft:
        draft.write_bytes(content.getbuffer())
