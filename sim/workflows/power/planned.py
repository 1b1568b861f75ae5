"""The study to run: all the conditions of one design, with the people that its hardest test needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import pandas as pd

from .contrasts import BLOCK, Arm, Contrast, ContrastPlan

TEST_KEYS = ("condition", "baseline", "effect", "measure")
"""The keys that tell one test of a study from another. Other keys tell designs apart."""


def groups_of(contrasts: Sequence[Contrast]) -> list[dict[str, Arm]]:
    """Returns each group of people in a study that makes all these contrasts, as its sittings by name."""
    groups: dict[str, dict[str, Arm]] = {}
    for contrast in contrasts:
        arms = {at: contrast.arms[at] for group in contrast.sittings for at in group}
        names = {at: str(arm.labels["condition"]) for at, arm in arms.items()}
        if len(set(names.values())) < len(names):
            for at, arm in arms.items():
                block = arm.setup.scenario.blocks[arm.blocks[0]].name
                names[at] += f" {block if BLOCK in contrast.factors else at + 1}"
        for group in contrast.sittings:
            groups.setdefault(names[group[0]], {}).update({names[at]: arms[at] for at in group})
    return list(groups.values())


def recruits(people: int, attrition: float) -> int:
    """Returns how many to recruit to a group, so that `people` can be expected to remain."""
    return ceil(people / (1 - attrition) - 1e-9)


@dataclass(frozen=True, eq=False)
class PlannedStudy:
    contrasts: Sequence[Contrast]
    design: Mapping[str, Any]
    """Its value of each swept key that is not contrasted."""
    tests: Any
    """Its rows of the table `needed`."""
    attrition: float

    @property
    def groups(self) -> list[dict[str, Arm]]:
        return groups_of(self.contrasts)

    @property
    def sized(self) -> Any:
        """The tests for which a size is advised."""
        return self.tests.dropna(subset="people_needed")

    @property
    def hardest(self) -> dict[str, Any]:
        """The test that needs the most people, or nothing if no size is advised."""
        return self.sized.loc[self.sized["people_needed"].idxmax()].to_dict() if len(self.sized) else {}

    @property
    def unsized(self) -> list[dict[str, Any]]:
        return self.tests.drop(self.sized.index).to_dict("records")

    @property
    def people(self) -> int:
        """In each condition. Where no size is advised, it is the one that was typed."""
        if self.hardest:
            return int(self.hardest["people_needed"])
        return max(contrast.setup.people for contrast in self.contrasts)

    @property
    def to_recruit(self) -> int:
        return len(self.groups) * recruits(self.people, self.attrition)


def designs_of(
    plan: ContrastPlan, needed: pd.DataFrame, keys: list[str], attrition: float
) -> list[PlannedStudy]:
    """Returns a study for each design in the table `needed`, whose rows the `keys` tell apart."""
    designs = [key for key in keys if key not in TEST_KEYS]
    cells: Any = pd.DataFrame(dict(plan.labels)).assign(cell=range(len(plan)))
    studies = []
    for _, tests in needed.groupby(designs or (lambda _: 0), dropna=False, sort=False):
        rows = cells.merge(tests[[key for key in keys if key in cells]].drop_duplicates())
        design = tests[designs].iloc[0].to_dict()
        studies.append(PlannedStudy([plan.batches[cell] for cell in rows["cell"]], design, tests, attrition))
    return studies


def best_of(studies: Sequence[PlannedStudy]) -> PlannedStudy:
    """Returns the design that can make the most of its tests, and of those the one with the fewest people."""
    return min(studies, key=lambda study: (-len(study.sized), study.to_recruit))


def priced(item_designs: Any, study: PlannedStudy, options: Mapping[str, Any]) -> Any:
    """Returns a row for each number of items that the study might have, with its people and any cost.

    `item_designs` has the rows of the study's design. The cheapest must make every test that any can make.
    """
    tests = [key for key in TEST_KEYS if key in item_designs]
    is_possible = item_designs.groupby(tests)["people_needed"].transform("count") > 0
    rows = item_designs[is_possible] if is_possible.any() else item_designs
    hardest = rows.sort_values("people_needed", na_position="last").groupby(["items", "trials"]).tail(1)
    table = hardest.sort_values(["items", "trials"]).loc[:, "items":"needed_hi"].reset_index(drop=True)
    table["to_recruit"] = to_recruit(table["people_needed"], study)
    if options["person_cost"] is None:
        return table
    people = table["to_recruit"].astype(float)
    table["cost"] = options["person_cost"] * people + options["item_cost"] * table["items"]
    return table.assign(cheapest=table["cost"] == table["cost"].min())


def to_recruit(people: Any, study: PlannedStudy) -> Any:
    """Returns the total over all the study's groups, for each of these sizes of a condition."""
    groups = len(study.groups)
    totals = [pd.NA if pd.isna(size) else groups * recruits(size, study.attrition) for size in people]
    return pd.Series(totals, people.index, dtype="Int64")
