"""Puts a formula's terms into words, with both groups named and the parameter spelled out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ...agents.distributions import LogitNormal, LogNormal
from ..config.formulas import as_levels, parts_of
from ..inference.posterior import Fit
from ..reports.glossary import in_words

_CODED = re.compile(r"(?P<factor>.+?)\[(?P<contrast>T\.)?(?P<level>.*)\]", re.DOTALL)
_SCALES = {LogNormal: "the log of ", LogitNormal: "the log odds of "}


class Wording(NamedTuple):
    subject: str
    """As in "difference in the learning rate between b and a"."""
    quantity: str
    """What the estimate is a change of, as in "the log odds of alpha"."""
    step: str
    """As in "from a to b"."""


class _Part(NamedTuple):
    column: str
    level: str | None = None
    baseline: str | None = None
    """With a level but no baseline, the part only picks out that level's rows."""

    @property
    def step(self) -> str:
        if self.level is None or self.baseline is None:
            return f"for each unit of {self.column}"
        return f"from {_group(self.column, self.baseline)} to {_group(self.column, self.level)}"


def _group(column: str, level: str) -> str:
    """A bare number or a yes would not say what it is of."""
    speaks = re.match(r"[^\W\d]", level) and level.casefold() not in ("true", "false", "yes", "no")
    return level if speaks else f"{column} {level.removesuffix('.0')}"


def between_groups(parameter: str, quantity: str, column: str, level: str, baseline: str) -> Wording:
    """`parameter` is in words."""
    groups = f"{_group(column, level)} and {_group(column, baseline)}"
    return Wording(
        f"difference in {parameter} between {groups}", quantity, _Part(column, level, baseline).step
    )


def _parts(term: str, terms: Sequence[str], trials: pd.DataFrame) -> list[_Part]:
    """A factor's baseline is the one level that none of the parameter's `terms` sets against it."""
    names, parts = {part.name for other in terms for part in parts_of(other)}, []
    for part in parts_of(term):
        coded, columns = _CODED.fullmatch(part.name), sorted(part.variables("effects"))
        levels = set(as_levels("effects", columns[0], trials)) if coded and len(columns) == 1 else set()
        baselines = [level for level in levels if coded and f"{coded['factor']}[T.{level}]" not in names]
        if coded and coded["level"] in levels and not coded["contrast"]:
            parts.append(_Part(columns[0], coded["level"]))
        elif coded and coded["level"] in levels and len(baselines) == 1:
            parts.append(_Part(columns[0], coded["level"], str(baselines[0])))
        else:
            parts.append(_Part(part.name))
    return parts


def _wording(parameter: str, quantity: str, parts: list[_Part], others: list[list[_Part]]) -> Wording:
    """A term that is also part of an interaction holds only where the rest of that interaction is 0."""
    held = {part.column: part.level for part in parts if part.level is not None and part.baseline is None}
    moving = [part for part in parts if part.column not in held] or parts
    for other in others:
        if set(parts) < set(other):
            held |= {part.column: part.baseline or "0" for part in other if part not in parts}
    conditions = " and ".join(
        f"{column} is {str(level).removesuffix('.0')}" for column, level in held.items()
    )
    where, (*inner, last) = f" where {conditions}" if conditions else "", moving
    if inner:
        subject = f"interaction of {' and '.join(part.column for part in moving)} in {parameter}"
        for part in inner:
            quantity = f"the change in {quantity} {part.step}"
    elif last.level is not None and last.baseline is not None:
        subject = between_groups(parameter, quantity, last.column, last.level, last.baseline).subject
    else:
        subject = f"change in {parameter} with {last.column}"
    return Wording(subject + where, quantity, last.step)


def effect_wordings(fit: Fit) -> list[Wording]:
    """For each row of the fit's `effects_table`."""
    likelihood, wordings = fit.likelihood, {}
    terms, trials = likelihood.design.terms, likelihood.steps.frame
    for at, (name, prior) in enumerate(likelihood.priors.items()):
        names = [term.name for term in terms if term.parameter == at]
        parts = {term: _parts(term, names, trials) for term in names}
        parameter, quantity = in_words(likelihood.model, name), _SCALES.get(type(prior), "") + name
        for term in names:
            wordings[at, term] = _wording(parameter, quantity, parts[term], list(parts.values()))
    return [wordings[term.parameter, term.name] for term in terms]
