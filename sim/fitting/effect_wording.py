"""Puts a formula's terms into words, with both groups named and the parameter spelled out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...agents.distributions import LogitNormal, LogNormal
from ..config.terms import Part
from ..inference.design import Term
from ..inference.draws import Fit
from ..reports.formats import joined
from ..reports.glossary import in_words

PER_UNIT = "for each unit of"
_SCALES = {LogNormal: "the log of ", LogitNormal: "the log odds of "}


class Wording(NamedTuple):
    subject: str
    """As in "difference in the learning rate between b and a"."""
    quantity: str
    """What the estimate is a change of, as in "the log odds of alpha"."""
    step: str
    """As in "from a to b"."""
    where: str = ""
    """The end of the subject that says where the effect holds, as in " where age is 0"."""


class _Part(NamedTuple):
    expression: str
    column: str
    level: str | None = None
    baseline: str | None = None
    """With a level but no baseline, the part only picks out that level's rows."""

    @property
    def picks_rows(self) -> bool:
        return self.level is not None and self.baseline is None

    @property
    def step(self) -> str:
        if self.level is None or self.baseline is None:
            return f"{PER_UNIT} {self.column}"
        return f"from {_group(self.column, self.baseline)} to {_group(self.column, self.level)}"


def _group(column: str, level: str) -> str:
    """A bare number or a yes would not say what it is of."""
    speaks = re.match(r"[^\W\d]", level) and level.casefold() not in ("true", "false", "yes", "no")
    return level if speaks else f"{column} {level.removesuffix('.0')}"


def between_groups(parameter: str, quantity: str, column: str, level: str, baseline: str) -> Wording:
    """Words a change in `quantity` from `baseline` to `level`. `parameter` is already in words."""
    groups = f"{_group(column, level)} and {_group(column, baseline)}"
    step = _Part(column, column, level, baseline).step
    return Wording(f"difference in {parameter} between {groups}", quantity, step)


def _plain(part: Part, others: Sequence[Part]) -> _Part:
    """A factor's baseline is the one level that none of the parameter's parts, `others`, sets against it."""
    level, columns = part.level("effects"), part.read("effects").variables
    if level is None or not part.coding:
        return _Part(part.expression, part.name)
    column = next(iter(columns)) if len(columns) == 1 else part.expression
    if part.label in part.coding:
        return _Part(part.expression, column, part.label)
    labels = {other.label for other in others if other.expression == part.expression}
    baseline = next(name for name in part.coding if f"T.{name}" not in labels)
    return _Part(part.expression, column, level, baseline)


def _wording(
    parameter: str, quantity: str, parts: list[_Part], others: list[list[_Part]], alongside: Sequence[str]
) -> Wording:
    """A term that is also part of an interaction holds only where the rest of that interaction is 0.

    The interaction may code the term's factors in another way, as that of cue + cue:arm does. The terms
    `alongside` it read the same column in another way, as a square does.
    """
    held = {part.column: part.level for part in parts if part.picks_rows}
    moving = [part for part in parts if part.column not in held] or parts
    expressions = {part.expression for part in parts}
    for other in others:
        if expressions < {part.expression for part in other}:
            rest = [part for part in other if part.expression not in expressions and not part.picks_rows]
            held |= {part.column: part.baseline or "0" for part in rest}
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
    given = f", beyond what {joined(alongside)} adds" if alongside else ""
    return Wording(subject + where + given, quantity, last.step, where)


def _alongside(term: Term, terms: Sequence[Term]) -> list[str]:
    """Returns the other expressions through which the columns of a `term` move its parameter."""
    expressions = {part.expression for part in term.parts}
    columns = {name for part in term.parts for name in part.read("effects").variables}
    parts = [part for other in terms if other.parameter == term.parameter for part in other.parts]
    sharing = [part.expression for part in parts if columns & set(part.read("effects").variables)]
    return [expression for expression in dict.fromkeys(sharing) if expression not in expressions]


def shared_column_cautions(fit: Fit) -> list[str]:
    """Cautions where one column moves a parameter through several terms, as in age + I(age**2)."""
    terms, names, cautions = fit.design.terms, list(fit.parameters.priors), {}
    for term in terms:
        if others := _alongside(term, terms):
            cautions.setdefault(
                term.parameter,
                f"In effects.{names[term.parameter]}, {term.name} cannot change without {joined(others)}, so "
                "read their effects together. Beside its square, a column's effect is the slope where that "
                "column is 0. Centre it, as in I(age - 40) + I((age - 40)**2), to get one that you can read.",
            )
    return list(cautions.values())


def effect_wordings(fit: Fit) -> list[Wording]:
    """Returns the wording of each row of the fit's `effects_table`."""
    wordings = []
    for term in fit.design.terms:
        name, prior = list(fit.parameters.priors.items())[term.parameter]
        siblings = [other.parts for other in fit.design.terms if other.parameter == term.parameter]
        every_part = [part for theirs in siblings for part in theirs]
        plain, *others = ([_plain(part, every_part) for part in each] for each in (term.parts, *siblings))
        quantity = _SCALES.get(type(prior), "") + name
        alongside = _alongside(term, fit.design.terms)
        wordings.append(_wording(in_words(fit.model, name), quantity, plain, others, alongside))
    return wordings
