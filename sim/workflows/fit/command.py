"""Fit human models to a trial table: each person's posterior, the evidence, and held-out predictions.

Tables: people, models, population, flags, thresholds, trials and draws, and with `by`, groups.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, Option
from ...config.request import Request
from ...errors import InputError
from ...inference.options import FITTING
from ...io.tables.layout import SETTINGS, Layout
from .candidates import candidates, scenario_of

if TYPE_CHECKING:
    from ...io.folders.result import Result

OPTIONS = {
    "data": Option("a trial table, or a pattern such as 'lab/{person}_{condition}.csv'", None, Path),
    "human": Option(
        "the models to fit, as bayes,rw or mine.py; human.NAME= is fix.NAME= or prior.NAME=",
        None,
        sweeps=True,
    ),
    **FITTING,
    "by": Option("a column whose groups are compared", None, str),
    "held_out": Option("score one-step-ahead forecasts for people left out, in 5 folds", True, bool),
    "scenario": Option("supplies the payoffs, difficulties and feedback that the table leaves out", None),
    **{key: Option(setting.meaning, None, type(setting.default)) for key, setting in SETTINGS.items()},
    **EVERY_COMMAND,
    "seed": replace(EVERY_COMMAND["seed"], sweeps=False),
}
EXAMPLES = (
    "data=study/trials.csv human=bayes,rw out=pilot",
    "data='lab/{person}.csv' numbering=file columns.relied=UsedAI drop.phase=practice",
)


def execute(request: Request) -> "Result":
    if request.options["data"] is None:
        raise InputError("fit needs a trial table, as in data=trials.csv.")
    models, scenario = candidates(request), scenario_of(request)
    layout = Layout.from_settings({key: request.options[key] for key in SETTINGS}, scenario.task)

    from ...io.tables.trials import read_trials
    from .conclusion import fit_and_conclude

    return fit_and_conclude(request, read_trials(request.options["data"], layout), models, scenario)
