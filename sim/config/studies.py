"""A model's fits to real studies, as commands ask for them."""

from collections.abc import Collection
from typing import Any

from yaml import YAMLError

from ...agents.model import Model, Source
from ...scenarios import empirical
from ...scenarios.empirical import DEFAULT_HUMAN, Experience, Studies
from ..errors import InputError, one_line
from .options import choice


def studies_of(model: Model) -> Studies:
    """The real studies behind the model's prior. Most models have none."""
    try:
        return empirical.studies_of(model)
    except (ValueError, YAMLError) as error:
        raise InputError(one_line(error)) from None


def left_out(studies: Studies, trials: Any, named: Collection[str] = ()) -> set[str]:
    """The studies that the user named, and the one that these trials are."""
    known = list(studies.fits)
    return {*(choice("leave_out", name, known) for name in named if known), *studies.matching(trials)}


def experience_for(model: Model, trials: Any, named: Collection[str] = ()) -> dict[str, Experience]:
    """By parameter, the model's prior for these trials, from the real studies that are not left out."""
    studies = studies_of(model)
    return studies.experience(left_out(studies, trials, named))


def shift_sd_for(model: Model, trials: Any, named: Collection[str] = ()) -> float:
    """The SD of unexplained differences in bias between conditions, from the studies that are not left out.

    A model whose studies do not say takes that of the default human's.
    """
    studies = studies_of(model)
    if not studies.shift_sd():
        studies, named = studies_of(Model("human", DEFAULT_HUMAN, (Source(f"humans.{DEFAULT_HUMAN}"),))), ()
    return studies.shift_sd(left_out(studies, trials, named))
