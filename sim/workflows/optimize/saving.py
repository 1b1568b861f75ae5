"""Saves each winner's policy as a file, which `policy=` takes in every command and in a `ClosedLoop`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...atomic import atomically
from ...config.catalogue import model_in
from ...config.conditions import describe
from ...config.saved_policies import BEST_POLICY, policy_text
from ...config.setups import interpolated
from ...config.stored_code import PLUGIN_FLAG
from ...io.folders.journal import recorded
from ...notes import NextStep
from .goals import Goal
from .scoring import Winner, contenders, in_order

FOLDER = "policies"
LONGEST_NAME = 60


def _settings(winner: Winner) -> dict[str, Any]:
    """Returns all of the policy's settings, so that the file means the same if a default changes."""
    request = winner.request
    tree = interpolated(request, request.tree(request.typed))
    model = model_in(tree, "policy", request.groups.folder)
    defaults = {name: each.default for name, each in model.parameters.items() if each.default is not None}
    settings = {"model": model.name, **defaults, **tree["policy"]}
    if model.sources[-1].text is not None:
        settings["model"] = model.sources[-1].name
    if (file := model.data_file) and settings.get(file.key) not in (None, *file.shipped):
        settings[file.key] = str(Path(str(settings[file.key])).expanduser().absolute())
    return settings


def _file_names(winners: Sequence[Winner]) -> list[str]:
    """Names a file after each condition. Conditions that would share one are numbered."""
    stems = [re.sub(r"\W+", "_", winner.name.replace("policy=", "")).strip("_").lower() for winner in winners]
    stems = [stem[-LONGEST_NAME:] for stem in stems]
    if len(set(stems)) < len(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return [f"{FOLDER}/{stem}.yaml" for stem in stems]


def _write(folder: Path, name: str, winner: Winner, goal: Goal) -> None:
    limits = "".join(f", with {limit}" for limit in goal.constraints)
    missed = " It did not keep the constraints." if winner.constraints == "missed" else ""
    remark = f"From trustsim optimize: {winner.name}, tuned for {goal.metric}{limits}.{missed}"
    with atomically(recorded(folder, name)) as draft:
        draft.write_text(policy_text(_settings(winner), remark), "utf-8")


def save_policies(folder: Path, winners: Sequence[Winner], goal: Goal) -> Iterator[str]:
    """Writes a file for each winner, and the best of those that can be chosen again as `BEST_POLICY`.

    Yields a note on how to use that one.
    """
    for name, winner in zip(_file_names(winners), winners, strict=True):
        _write(folder, name, winner, goal)
    if not (eligible := contenders(list(winners))):
        return
    best = in_order(eligible, goal)[0]
    _write(folder, BEST_POLICY, best, goal)
    words = [f"policy={folder / BEST_POLICY}"]
    words += describe({key: v for key, v in best.settings.items() if not key.startswith("policy.")}).split()
    if (model := _settings(best)["model"]).endswith(".py"):
        words.append(f"{PLUGIN_FLAG}={model}")
    others = f" ({FOLDER}/ has the others)" if len(winners) > 1 else ""
    yield NextStep(
        f"To use the tuned {best.name} in any command or a ClosedLoop{others}:\n  {shlex.join(words)}"
    )
