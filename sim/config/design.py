"""The design of a sweep: its factors, whose every combination is a cell.

A factor comes from a swept key, a set of paired keys, a conditions table, sampled ranges or replicates.
"""

import re
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, suggest
from .catalogue import known_keys
from .options import MOST_CELLS
from .overrides import SECTIONS, Each, Interval, read_value
from .request import Request

if TYPE_CHECKING:
    from ..io.tables.sheets import Sheet

Factor = Mapping[str, Sequence[Any]]
"""Settings that move together: for each key, its value at each of the factor's levels."""
REMARKS = "remarks"
NAME_COLUMNS = ("condition", "name", "label", REMARKS)
"""Columns of a conditions table that only name or describe the row."""
_LIKELY_MISSPELLING = 0.75
"""A header this similar to a setting's name, by difflib's ratio, is taken for a slip and not a remark."""
_REMARK = re.compile(r"(remark|note|comment|description|column)s?(_\d+)?|id")
UNSET: Any = type("Unset", (), {})()
"""An empty cell of a conditions table: the setting keeps its default."""


def size(factor: Factor) -> int:
    """Returns the number of the factor's levels."""
    return len(next(iter(factor.values())))


def factors(request: Request) -> list[Factor]:
    """Returns the request's factors, in the order typed. The last varies fastest."""
    options = request.options
    swept = {key: value.values for key, value in request.typed.items() if isinstance(value, Each)}
    ranges = {key: value for key, value in request.typed.items() if isinstance(value, Interval)}
    design: list[Factor] = [_conditions(request)] if options.get("conditions") else []
    design += _paired(swept, options.get("paired") or [])
    replicates = options.get("replicates")
    cells = prod(map(size, design)) * (options.get("samples") or 1) * (replicates or 1)
    if cells > MOST_CELLS:
        raise InputError(
            f"This sweep has {cells:,} cells, and the limit is {MOST_CELLS:,}. Try design=sobol."
        )
    design += _sampled(ranges, options.get("design", "grid"), options.get("samples"), options["seed"])
    return design + ([{"replicate": range(1, replicates + 1)}] if replicates else [])


def _paired(swept: Mapping[str, Sequence[Any]], paired: list[Any]) -> list[Factor]:
    """Returns a factor for each swept key, or for each set of keys that `paired` moves together."""
    pairings = paired if all(isinstance(keys, list) for keys in paired) else [paired]
    listed = [str(key) for keys in pairings for key in keys]
    for key in listed:
        if key not in swept or listed.count(key) > 1:
            advice = suggest(key, swept) if swept else ""
            raise InputError(f"paired: {key} must be a swept key, named once. {advice}")
    by_first_key: dict[str, Factor] = {}
    for key in swept:
        keys = next((keys for keys in pairings if key in keys), [key])
        if len({len(swept[other]) for other in keys}) > 1:
            counts = ", ".join(f"{other} has {len(swept[other])}" for other in keys)
            raise InputError(f"paired keys need equally many values, but {counts}.")
        by_first_key[keys[0]] = {other: swept[other] for other in swept if other in keys}
    return list(by_first_key.values())


def _sampled(ranges: Mapping[str, Interval], design: str, samples: int | None, seed: int) -> list[Factor]:
    """Returns the one factor of a Latin hypercube or Sobol design over the ranges. A grid has none."""
    if design == "grid":
        if ranges or samples:
            key = next(iter(ranges), "samples")
            raise InputError(f"{key}: interval(...) and samples go with design=lhs or design=sobol.")
        return []
    if not (ranges and samples):
        raise InputError(
            f"design={design} needs samples=N and a range, such as ai.accuracy='interval(0.6,0.9)'."
        )
    from scipy.stats import qmc

    keys = sorted(ranges)
    sampler = (qmc.Sobol if design == "sobol" else qmc.LatinHypercube)(len(keys), rng=seed)
    with warnings.catch_warnings(action="ignore"):  # Sobol prefers a power of two, but works without
        points = dict(zip(keys, sampler.random(samples).T, strict=True))
    return [{key: spread_over(key, interval, points[key]).tolist() for key, interval in ranges.items()}]


def spread_over(key: str, interval: Interval, points: np.ndarray) -> np.ndarray:
    """Maps points in [0, 1] onto the interval, rounding them if the key counts people or trials."""
    low, high = interval.low, interval.high
    if not (np.isfinite([low, high]).all() and (0 if interval.log else -np.inf) < low < high):
        raise InputError(f"{key}: an interval runs from low to high, both finite, and positive if it is log.")
    values = low * (high / low) ** points if interval.log else low + (high - low) * points
    return np.rint(values).astype(int) if key == "people" or key.endswith(".trials") else values


def _header_roots(request: Request) -> set[str]:
    """Returns the words that can begin the header of a setting or a name in a conditions table."""
    sweepable = (key for key, option in request.declared.items() if option.sweeps)
    return {*SECTIONS, "experiment", *sweepable, *NAME_COLUMNS} - {REMARKS}


def _read_conditions(request: Request) -> "Sheet":
    from ..io.tables.sheets import read_sheet

    roots = _header_roots(request)
    return read_sheet(request.options["conditions"], lambda name: name.partition(".")[0] in roots)


def _conditions(request: Request) -> Factor:
    """Returns the conditions table as one factor, with a level for each row."""
    sheet, roots = _read_conditions(request), _header_roots(request)
    factor, remarks = {}, []
    for key in sheet.names:
        if key.partition(".")[0] not in roots:
            _check_remark(request, sheet, key)
            remarks.append(sheet.text(key))
            continue
        if key in request.typed and key not in ("seed", *request.defaulted):
            raise sheet.error(None, key, "is also typed as a setting. Remove one of them.")
        factor[key] = sheet.text(key) if key in NAME_COLUMNS else _setting_column(request, sheet, key)
    if not factor:
        raise sheet.error(None, None, "no column is a setting. The header holds keys, such as ai.accuracy.")
    _refuse_footer(sheet, factor)
    sheet.refuse_thousands([key for key in factor if ".payoffs." in key])
    if remarks:
        factor[REMARKS] = ["; ".join(filter(None, texts)) for texts in zip(*remarks, strict=True)]
    return factor


def _setting_column(request: Request, sheet: "Sheet", key: str) -> list[Any]:
    """Returns a column's values, each read as if it had been typed after `key=`."""
    if key.endswith(".trials") or (key in request.declared and request.declared[key].kind is int):
        sheet.refuse_thousands([key], counts=True)
    cells = sheet.value(key)
    read = {text: read_value(key, text) if text else UNSET for text in set(cells) if isinstance(text, str)}
    if swept := [text for text, value in read.items() if isinstance(value, Each | Interval)]:
        raise sheet.error(cells.index(swept[0]), key, f"{swept[0]} is several values; a cell takes one.")
    return [read[cell] if isinstance(cell, str) else cell for cell in cells]


def _refuse_footer(sheet: "Sheet", factor: Factor) -> None:
    """Refuses a total or a note under the table, which would otherwise run as a condition."""
    text = sheet.text(sheet.names[0])[-1]
    is_apart = len(sheet) > 1 and sheet.lines[-1] > sheet.lines[-2] + 1
    sets_nothing = all(values[-1] is UNSET for key, values in factor.items() if key not in NAME_COLUMNS)
    if re.fullmatch("(?i)totals?|sum", text) or (sets_nothing and (is_apart or re.match(r"#|\w+: ", text))):
        raise sheet.error(len(sheet) - 1, None, f"{text!r} does not look like a condition. Remove the row.")


def _check_remark(request: Request, sheet: "Sheet", name: str) -> None:
    """Refuses a column that may be meant as a setting, to judge by its header or its cells."""
    if _REMARK.fullmatch(name):
        return
    keys = [*known_keys(), *request.declared, *_header_roots(request)]
    spellings = {key.rpartition(".")[2]: key for key in keys} | {key: key for key in keys}
    close = get_close_matches(name, spellings, n=1, cutoff=_LIKELY_MISSPELLING)
    choices = {choice for group in request.groups.names for choice in request.groups.choices(group)}
    cells = [cell for cell in sheet.value(name) if cell != ""]
    values = [cell for cell in cells if not isinstance(cell, str) or cell in choices]
    if close or re.search(r"\w\.\w", name) or len(values) > len(cells) / 2:
        advice = f"Did you mean {spellings[close[0]]}?" if close else suggest(name, keys)
        raise sheet.error(None, name, f"is not a setting. {advice} If it is a remark, head it {REMARKS}.")


def blame_bad_cell(request: Request, message: str) -> None:
    """Raises the error again with its file and row, if it quotes a cell of the conditions table."""
    table = request.options.get("conditions")
    if not table or message.startswith(table):
        return
    from ..io.tables.cells import MISSING

    sheet = _read_conditions(request)
    for key in sheet.names:
        if not re.search(rf"(?<![\w.]){re.escape(key)}(?!\.?\w)", message):
            continue
        for row, cell in enumerate(sheet.value(key)):
            spellings = [cell] if isinstance(cell, str) else [str(cell), str(float(cell)), f"{cell:g}"]
            shown = "|".join(map(re.escape, spellings))
            if shown and re.search(rf"(=|: |not |be )'?({shown})(?!\.?\w)", message):
                if str(cell).lower() in MISSING:
                    message = f"{cell} is not a value. For the setting's default, leave the cell empty."
                raise sheet.error(row, key, message) from None
