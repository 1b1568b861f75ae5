"""Lets `scenario.data` name a fit's folder, which stands for that fit's table, read as the fit read it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...scenarios.task import built_in_tasks
from ..errors import InputError
from ..io.tables.layout import SETTINGS
from ..notes import Routine
from .manifest import read_manifest
from .overrides import as_argument

FROM_FIT = "from_fit"
"""Among a scenario's settings, the folder that `data` named before the fit's table took its place."""


def _fit_in(folder: Any) -> dict[str, Any] | None:
    """Returns the contents of config.yaml, if this is a fit's folder."""
    if not isinstance(folder, str | int):
        return None
    try:
        manifest = read_manifest(Path(str(folder)).expanduser())
    except (OSError, RuntimeError):  # It is no path. The reader of tables will say what is wrong with it.
        return None
    return manifest if manifest and manifest["command"] == "fit" else None


def conditions_of_fit(folder: Any) -> dict[str, Any]:
    """Returns the feedback and payoffs that a fit used on every trial, by the names of their columns."""
    scenario = (_fit_in(folder) or {}).get("scenario", {})
    used = {f"pay_{name}": points for name, points in scenario.get("payoffs", {}).items()}
    used["feedback"] = scenario.get("feedback")
    return {
        name: value
        for name, value in used.items()
        if value not in (None, "recorded") and not isinstance(value, list)
    }


def is_fit_of(folder: Any, data: Any) -> bool:
    """Whether the folder holds a fit of the file, or the files, that `data` names."""
    fit = _fit_in(folder)
    return bool(
        fit and isinstance(data, str) and Path(fit["data"]).resolve() == Path(data).expanduser().resolve()
    )


def with_table_of_fit(node: Mapping[str, Any], data: Any) -> dict[str, Any] | None:
    """Returns the scenario's settings with a fit's table and its way of reading, if `data` is its folder.

    What `node` already says of the reading is kept.
    """
    if not (fit := _fit_in(data)):
        return None
    if fit["data"] == "<DataFrame>":
        raise InputError(
            f"scenario.data: the fit in {data} read a DataFrame, which it did not keep. Give scenario.data "
            "that table, and scenario.columns and the rest what the fit was given."
        )
    settings = {**node, "data": fit["data"], FROM_FIT: str(data)}
    for key in (key for key in SETTINGS if key != "difficulty"):
        of_fit, of_node = fit.get(key), node.get(key)
        if isinstance(of_fit, dict) and isinstance(of_node, dict):
            settings[key] = of_fit | of_node
        elif of_fit and of_node is None:
            settings[key] = of_fit
    if fit.get("difficulty") == "items":
        settings["difficulty"] = "items"
    if options := fit["overrides"].get("scenario.options"):
        settings["options"] = options
    # A table tells the standard tasks apart, but may not show whether its numbers are estimates.
    fitted_task = fit["scenario"].get("task")
    task = built_in_tasks().get(fitted_task)
    if task and not task.standard_agents and node.get("task") == "auto":
        settings["task"] = task.name
    return settings


def notes_on_fit(folder: Any) -> list[str]:
    """Says which table the folder stood for, and what the fit was told that a replay does not take."""
    if not (fit := _fit_in(folder)):
        return []
    notes: list[str] = [Routine(f"The table is {fit['data']}, read as the fit in {folder} read it.")]
    task, taken = fit["scenario"].get("task"), conditions_of_fit(folder)
    others = [
        as_argument(key, value, ())
        for key, value in fit["overrides"].items()
        if key.partition(".")[0] == "scenario"
        and key != "scenario.options"
        and key.removeprefix("scenario.").replace("payoffs.", "pay_") not in taken
        and not (value == task and task in built_in_tasks())
    ]
    if others:
        notes.append(
            f"The fit in {folder} was also given {' '.join(others)}. A replay does not take that from "
            "a fit, so state here too whatever describes the study."
        )
    return notes
