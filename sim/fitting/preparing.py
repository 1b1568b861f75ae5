"""From a command's settings and its table to the arguments of `fit_people`, with notes on what is assumed."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.humans._study import RATINGS
from ...agents.model import Model
from ...scenarios.schedule import Scenario
from ..config.request import Request
from ..config.studies import experience_for, studies_of
from ..errors import InputError
from ..execution.executors import worker_count
from ..inference.posterior import structures
from ..inference.steps import decided_alone, groups_of, make_steps
from ..io.tables.layout import PAYOFFS
from ..io.tables.names import normalise, some
from ..io.tables.trials import TrialTable
from .naming import Candidate

MOST_GROUPS = 12


def rows_of(data: TrialTable, kept: Array) -> TrialTable:
    """Beliefs carry on across the gaps, unless a fresh start fell in one."""
    stretch = np.cumsum(data.frame["fresh"].to_numpy())[kept]
    frame = data.frame.loc[kept].assign(fresh=np.diff(stretch, prepend=0) != 0).reset_index(drop=True)
    return replace(data, frame=frame, codes={name: own[kept] for name, own in data.codes.items()})


def seen(data: TrialTable, models: int, notes: list[str]) -> TrialTable:
    """The trials that people met, and only what every model can be scored on."""
    if (alone := decided_alone(data.frame)).any():
        data = rows_of(data, ~alone)
        notes.append(
            f"{alone.sum():,} trials that the AI decided alone are left out, since nobody saw them. The "
            "estimates, error_correlation above all, describe the cases that were handed over."
        )
    if "p_rely" in data.frame and models > 1:
        notes.append(
            "A simulation's exact beliefs are not ratings, so they are left out. generate gives ratings."
        )
        return replace(data, frame=data.frame.drop(columns=list(RATINGS), errors="ignore"))
    return data


def _check(request: Request, trials: Any, scenario: Scenario, by: str | None) -> None:
    if by and not 2 <= len(names := groups_of(trials, by)[1]) <= MOST_GROUPS:
        raise InputError(f"by: {by} must have 2 to {MOST_GROUPS} values to compare, and has {some(names)}.")
    with_ai = trials["ai_correct"].notna() | trials["relied"].notna()
    for key in request.typed:
        name = key.replace("scenario.payoffs.", "pay_").replace("scenario.", "")
        is_column = (
            key.startswith("scenario.") and name in trials and name in (*PAYOFFS, "difficulty", "feedback")
        )
        if is_column and trials[name][with_ai | (name == "difficulty")].notna().all():
            raise InputError(f"{key} would have no effect: the data gives {name} on every trial.")


def fit_settings(
    request: Request, trials: Any, candidates: Sequence[Candidate], scenario: Scenario
) -> list[dict[str, Any]]:
    """For each model's pooled fit. What cannot be fitted is refused here, before a folder is made."""
    options = request.options
    by = options["by"] and normalise(options["by"])
    _check(request, trials, scenario, by)
    if options["pooling"] == "none":
        make_steps(trials, candidates[0].model, scenario, by, False)
    studies = [(make_steps(trials, model, scenario), asked) for model, asked, _ in candidates]
    common = {"seed": options["seed"], "scenario": scenario, "by": by, "workers": worker_count(options)}
    found = [
        common
        | own
        | asked._asdict()
        | {"experience": experience_for(model, trials, options["leave_out"] or ())}
        for (model, asked, _), own in zip(candidates, structures(studies, {**options, "by": by}), strict=True)
    ]
    if options["leave_out"] and not any(experience_for(model, trials) for model, *_ in candidates):
        raise InputError("leave_out would have no effect: no model here has a prior from real studies.")
    return found


def assumption_notes(trials: Any, scenario: Scenario) -> list[str]:
    notes, absent = [], [name for name in PAYOFFS if name not in trials and name != "pay_takeover"]
    points: dict[str, Any] = dict(zip(PAYOFFS, scenario.scored[0].points, strict=True))
    if "pay_takeover" not in trials and points["pay_takeover"]:
        absent.append("pay_takeover")
    if absent and trials["relied"].notna().any():
        used = ", ".join(f"{name[4:]} {points[name]:g}" for name in absent)
        notes.append(f"Payoffs that the data leaves out are the scenario's: {used}. See scenario.payoffs.")
    if trials["difficulty"].isna().any():
        notes.append(
            "An unknown difficulty is averaged over the scenario's mix, so σ_h is relative to that mix."
        )
    if not scenario.task.includes("advice"):
        return notes
    if "true_answer" not in trials:
        notes.append(f"The data has no answers, so {scenario.options} are assumed. See scenario.options.")
    else:
        shares = trials["true_answer"].value_counts(normalize=True)
        if shares.max() > 1.5 / scenario.options and len(trials) > 50:
            notes.append(
                f"The true answer is {shares.idxmax()} on {shares.max():.0%} of trials. The fit does not "
                "model a lean toward it, so σ_h and error_correlation take that up, and do not carry to "
                "other base rates."
            )
    return notes


def prior_note(model: Model, trials: Any, left_out: Collection[str]) -> str:
    studies = studies_of(model)
    itself = studies.matching(trials)
    used = [name for name in studies.fits if name not in (*itself, *left_out)]
    note = f"{model.name}'s prior comes from real studies: {', '.join(used)}."
    return f"{note} This table is {itself[0]}, so that study is left out of it." if itself else note
