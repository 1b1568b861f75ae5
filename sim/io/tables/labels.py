"""The names of people, blocks and advisers, and spellings of them that look alike."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Array
from ...errors import InputError
from .cells import Ints
from .covariates import read_covariate
from .names import natural_key, some
from .odd_values import OddLevel, missing_value_code, odd_level
from .sheets import Sheet

NOT_A_TRIAL = "If this row is not a trial, leave it out with drop.COLUMN=VALUE (null for an empty cell)."
_EMPTY_MARKERS = ("NA", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")


class Labels(NamedTuple):
    """A text column as indices into its names, which are in natural order."""

    codes: Ints
    names: list[str]

    def at(self, row: int) -> str:
        return self.names[self.codes[row]]


def read_labels(sheet: Sheet, name: str) -> Labels:
    codes, texts = sheet.coded(name)
    if "" in texts:
        sheet.refuse(codes == texts.index(""), name, f"names no {name}. {NOT_A_TRIAL}")
    _note_odd_names(sheet, name, texts)
    return _labels(sheet, name)


def _note_odd_names(sheet: Sheet, name: str, texts: Sequence[str]) -> None:
    """Such a name may be real, but often it stands for several, which would count as one."""
    if markers := [text for text in texts if text in _EMPTY_MARKERS]:
        sheet.notes.append(f"The {name} {markers[0]} was taken for a name, and not for an empty cell.")
    if rounded := list(filter(_ROUNDED_ID.fullmatch, texts)):
        sheet.notes.append(
            f"The {name} {rounded[0]} looks like a long number that a spreadsheet has rounded. "
            "Any that were rounded alike now count as one."
        )


def _labels(sheet: Sheet, name: str) -> Labels:
    codes, texts = sheet.coded(name)
    position = {text: at for at, text in enumerate(sorted(texts, key=natural_key))}
    return Labels(np.array([position[text] for text in texts])[codes], list(position))


def lookalikes(names: Sequence[str], zeros_matter: bool = False) -> dict[int, int]:
    """For each name that looks like an earlier one, that one. Both are given by their positions."""
    first: dict[str, int] = {}
    alike = {}
    for code, name in enumerate(names):
        look = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        look = re.sub(r"^(\d+)\.0+$", r"\1", look)
        if (earlier := first.setdefault(look if zeros_matter else look.lstrip("0"), code)) != code:
            alike[code] = earlier
    return alike


def check_groups(trials: Any, name: str) -> None:
    """Refuses a column of groups in which a slip or a code for a missing value would make one more group."""
    if name in ("person", "adviser"):  # The reader has checked these.
        return
    grouped = trials.loc[trials[name].notna(), ["person", name]]
    cells = grouped[name].astype(str)
    counts = cells.value_counts()
    names = list(counts.index)
    for rare, common in lookalikes(names, zeros_matter=name == "item").items():
        person = grouped["person"][cells == counts.index[rare]].iloc[0]
        raise InputError(
            f"by: {name} is {counts.index[rare]!r} for person {person}, which looks like "
            f"{counts.index[common]!r}. Spell one group one way, or tell two clearly apart."
        )
    if name not in ("item", "block") and (odd := _odd_group(grouped[name], grouped["person"])):
        person = grouped["person"][cells == odd.name].iloc[0]
        raise InputError(
            f"by: {name} is {odd.name!r} for person {person}. {odd.reason} Mend it, or leave such rows out "
            f"with drop.{name}. If it is a real group, give the column as an ordered Categorical."
        )


def _odd_group(groups: Any, people: Any) -> OddLevel | None:
    import pandas as pd

    if groups.empty or getattr(groups.dtype, "ordered", False):
        return None
    cells = groups.astype(str)
    numbers = np.asarray(pd.to_numeric(cells, errors="coerce"), dtype=float)
    if np.isfinite(numbers).all() and (code := missing_value_code(numbers)) is not None:
        return OddLevel(cells[numbers == code].iloc[0], "That looks like a code for a missing value.")
    return odd_level(pd.Categorical(cells), people)


def _refuse_lookalike(sheet: Sheet, name: str, labels: Labels, pair: tuple[int, int]) -> None:
    rare, common = sorted(pair, key=lambda code: (labels.codes == code).sum())
    message = f"looks like {labels.names[common]!r}. Spell one {name} one way, or tell two clearly apart."
    sheet.refuse(labels.codes == rare, name, message)


def read_advisers(sheet: Sheet, advised: Array) -> Labels:
    """`advised` marks the trials with an AI. Elsewhere, or where there is only one, a cell may be empty."""
    adviser = _labels(sheet, "adviser")
    _note_odd_names(sheet, "adviser", [adviser.names[code] for code in np.unique(adviser.codes[advised])])
    for pair in lookalikes(adviser.names, zeros_matter=True).items():
        _refuse_lookalike(sheet, "adviser", adviser, pair)
    if "" in adviser.names and len(adviser.names) > 2:
        unnamed = advised & (adviser.codes == adviser.names.index(""))
        sheet.refuse(unnamed, "adviser", "names no adviser, and the table has several. Fill it in.")
    return adviser


def check_spellings(sheet: Sheet, person: Labels, block: Labels, trial: Ints | None) -> None:
    """A slip of the shift key would reset beliefs, or split a person in two."""
    for pair in lookalikes(block.names, zeros_matter=False).items():
        _refuse_lookalike(sheet, "block", block, pair)
    if trial is not None:
        for pair in lookalikes(person.names, zeros_matter=True).items():
            one, other = (person.codes == code for code in pair)
            met = set(zip(block.codes[one], trial[one], strict=True))
            if met.isdisjoint(zip(block.codes[other], trial[other], strict=True)):
                _refuse_lookalike(sheet, "person", person, pair)  # Two people would share some trial number.
    if alike := lookalikes(person.names, zeros_matter=False):
        pairs = [f"{person.names[one]!r} and {person.names[other]!r}" for other, one in alike.items()]
        sheet.notes.append(f"These ids look alike, and were kept apart: {some(pairs, 3)}.")


def check_items(sheet: Sheet, person: Labels) -> None:
    """Refuses an item that is spelt in two ways, since it would count as two.

    Labels that look alike are two items if someone met both, or if their true answers differ. A replay that
    `generate` wrote has the labels of its source, and they are kept as they are.
    """
    codes, names = read_covariate(sheet, "item").factorize()
    item, kept_apart = Labels(codes, list(map(str, names))), []
    alike = lookalikes(item.names, zeros_matter=True)
    is_replay = "source" in sheet and "pay_takeover" in sheet
    truth = sheet.coded("true_answer")[0] if alike and "true_answer" in sheet else np.zeros(len(sheet))
    for pair in alike.items():
        one, other = (codes == code for code in pair)
        met_both = np.isin(person.codes[one], person.codes[other]).any()
        if not (is_replay or met_both) and np.isin(truth[one], truth[other]).any():
            _refuse_lookalike(sheet, "item", item, pair)
        kept_apart.append(" and ".join(repr(item.names[code]) for code in sorted(pair)))
    if kept_apart:
        sheet.notes.append(f"These items look alike, and were kept apart: {some(kept_apart, 3)}.")
