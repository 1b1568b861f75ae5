"""The random parts of a formula, such as (1 + x | person), in the notation of lme4 and brms."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..errors import InputError
from ..io.tables.names import normalise
from .terms import end_of_factor

_EXAMPLE = "as in 'cue + age + (1 + cue | person)'"
_NO_INTERCEPT = re.compile(r"^\s*0\s*(\+|$)|\+\s*0\s*(?=\+|$)|-\s*1\s*(?=\+|$)")


class RandomPart(NamedTuple):
    """What one pair of brackets lets differ between people."""

    intercept: bool
    slopes: str
    """The formula of the terms that have a slope for each person. It is empty if there are none."""
    correlated: bool
    """Whether it has a single bar."""


class MixedFormula(NamedTuple):
    fixed: str
    """The formula without its random parts. It is empty if only the intercept is left."""
    by_person: list[RandomPart]


def _pieces(text: str) -> Iterator[str]:
    """Cuts text into names, calls, bracketed groups and single characters."""
    start = 0
    while start < len(text):
        end = max(end_of_factor(text, start), start + 1)
        yield text[start:end]
        start = end


def _summands(formula: str) -> list[str]:
    summands = [""]
    for piece in _pieces(formula):
        if piece == "+":
            summands.append("")
        else:
            summands[-1] += piece
    return [summand.strip() for summand in summands]


def _without_intercept(formula: str) -> str:
    return " + ".join(summand for summand in _summands(formula) if summand not in ("", "1"))


def _random_part(key: str, summand: str) -> tuple[RandomPart, str] | None:
    """Returns the part and the column that it groups by, or None for an ordinary term."""
    pieces = list(_pieces(summand))
    groups = [list(_pieces(piece[1:-1])) for piece in pieces if piece.startswith("(")]
    if "|" not in pieces and not any("|" in group for group in groups):
        return None
    if len(pieces) > 1 or not summand.endswith(")"):
        raise InputError(f"{key}: a random part stands in brackets and is added with +, {_EXAMPLE}.")
    bar = groups[0].index("|")
    terms, grouping = "".join(groups[0][:bar]), "".join(groups[0][bar + 1 :])
    slopes, removals = _NO_INTERCEPT.subn("", terms)
    part = RandomPart(not removals, _without_intercept(slopes), not grouping.startswith("|"))
    return part, grouping.removeprefix("|").strip()


def split_formula(key: str, formula: str, columns: Collection[str]) -> MixedFormula:
    """Separates a formula's random parts from its terms. `columns` are those of the table.

    (1 | item) is checked and then left out, since items have their random effects whatever a formula says.
    """
    summands, fixed, by_person = _summands(formula), [], []
    for summand in summands:
        if not (random := _random_part(key, summand)):
            fixed.append(summand)
            continue
        part, grouping = random
        column = normalise(grouping) if re.fullmatch(r"\w+|`\w+`", grouping) else None
        if column == "person":
            by_person.append(part)
        elif column != "item":
            raise InputError(
                f"{key}: {summand} cannot be fitted, since only person and item have random effects. Name "
                "their columns with columns.person= and columns.item=, and give any other grouping a term."
            )
        elif "item" not in columns:
            raise InputError(f"{key}: {summand} needs the column item. Name it with columns.item=.")
        elif part.slopes or not part.intercept:
            raise InputError(f"{key}: {summand} cannot be fitted. Items have no slopes, so write (1 | item).")
    if by_person and not any(part.intercept for part in by_person):
        raise InputError(
            f"{key}: people who differ in a slope also differ in the intercept. Add (1 | person)."
        )
    terms = _without_intercept(" + ".join(fixed)) if len(fixed) < len(summands) else formula.strip()
    if not terms and len(fixed) == len(summands):
        raise InputError(f"{key} gives no term that varies.")
    return MixedFormula(terms, by_person)
