"""People's ids and blocks' names, and spellings of them that look alike."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .names import natural_key, some
from .sheets import Sheet

Ints = NDArray[np.int64]
NOT_A_TRIAL = "If this row is not a trial, leave it out with drop.COLUMN=VALUE (null for an empty cell)."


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
    texts = [unicodedata.normalize("NFC", text) for text in texts]  # macOS spells é in two characters.
    position = {text: at for at, text in enumerate(sorted(dict.fromkeys(texts), key=natural_key))}
    return Labels(np.array([position[text] for text in texts])[codes], list(position))


def _twins(labels: Labels, zeros_matter: bool) -> dict[int, int]:
    """For each name that looks like an earlier one, that one."""
    first: dict[str, int] = {}
    twins = {}
    for code, name in enumerate(labels.names):
        look = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if (twin := first.setdefault(look if zeros_matter else look.lstrip("0"), code)) != code:
            twins[code] = twin
    return twins


def _refuse_twins(sheet: Sheet, name: str, labels: Labels, pair: tuple[int, int]) -> None:
    rare, common = sorted(pair, key=lambda code: (labels.codes == code).sum())
    message = f"looks like {labels.names[common]!r}. Spell one {name} one way, or tell two clearly apart."
    sheet.refuse(labels.codes == rare, name, message)


def check_spellings(
    sheet: Sheet, person: Labels, block: Labels, trial: Ints | None, notes: list[str]
) -> None:
    """A slip of the shift key would reset beliefs, or split a person in two."""
    for pair in _twins(block, zeros_matter=False).items():
        _refuse_twins(sheet, "block", block, pair)
    if not (alike := _twins(person, zeros_matter=False)):
        return
    if trial is not None and (twins := _twins(person, zeros_matter=True)):
        met: dict[int, set[tuple[int, int]]] = {code: set() for pair in twins.items() for code in pair}
        for row in np.flatnonzero(np.isin(person.codes, list(met))):
            met[person.codes[row]].add((block.codes[row], trial[row]))
        for one, other in twins.items():
            if met[one].isdisjoint(met[other]):  # Two people would share some trial number.
                _refuse_twins(sheet, "person", person, (one, other))
    pairs = [f"{person.names[one]!r} and {person.names[other]!r}" for other, one in alike.items()]
    notes.append(f"These ids look alike, and were kept apart: {some(pairs, 3)}.")
