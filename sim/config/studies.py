"""The prior that a model brings from real studies, with some of those studies left out.

A table must not inform its own prior, so a study is left out when the trials being fitted are that study.
"""

from collections.abc import Collection
from typing import Any

from yaml import YAMLError

from ...agents.model import Model, Source
from ...scenarios import empirical
from ...scenarios.empirical import DEFAULT_HUMAN, Experience, Studies
from ..errors import InputError, one_line
from .options import choice


def studies_of(model: Model) -> Studies:
    """Returns the real studies behind the model's prior. Most models have none."""
    try:
        return empirical.studies_of(model)
    except (ValueError, YAMLError) as error:
        raise InputError(one_line(error)) from None


def left_out(studies: Studies, trials: Any, named: Collection[str] = ()) -> set[str]:
    """Returns the names of the studies to leave out: those `named`, and any that the `trials` are."""
    known = list(studies.fits)
    matching = () if trials is None else studies.matching(trials)
    return {*(choice("leave_out", name, known) for name in named if known), *matching}


def experience_for(model: Model, trials: Any, named: Collection[str] = ()) -> dict[str, Experience]:
    """Returns the prior of each parameter for these trials, from the studies that are not left out."""
    studies = studies_of(model)
    return studies.experience(left_out(studies, trials, named))


def shift_sd_for(model: Model, trials: Any, named: Collection[str] = ()) -> float:
    """Returns the SD of unexplained differences in bias between conditions.

    It comes from the studies that are not left out. A model whose studies do not say takes the default
    human's.
    """
    studies = studies_of(model)
    if not studies.shift_sd():
        studies, named = studies_of(Model("human", DEFAULT_HUMAN, (Source(f"humans.{DEFAULT_HUMAN}"),))), ()
    return studies.shift_sd(left_out(studies, trials, named))
