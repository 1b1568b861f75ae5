"""Simulated studies, and what any analysis of them must provide.

A study has people and noise of its own, and a set of items of its own where there are items. Its population
is one of the draws of `predictive/new_studies.py`, if there are any.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ....agents.model import PerCell
from ...engine.setup import Setup
from .contrasts import STUDIES_PER_DRAW, Arm, Contrast
from .effects import Effects

SIZE_STEP = 1.03
HALVINGS, SMALLEST_HALVED = 5, 5
FEWEST_STUDIES = 200
"""However large they are, a follow-up has so many, unless the user asked for fewer."""

Sums = dict[str, Array]
"""What an analysis keeps of its studies. Each array has a row for each study, or adds those up by draw.

`detections` is (study, sign of the estimate, row, size), with the positive sign first. Rows run over the
measures, and within each over the contrast's effects.
"""


def sizes_up_to(people: int) -> Array:
    """Returns every small size, then steps of 3%, which is about the error of a size from 1,000 studies."""
    steps = np.rint(2 * SIZE_STEP ** np.arange(np.log(people / 2) / np.log(SIZE_STEP)))
    return np.unique([*steps, people]).astype(int)


def halved_sizes(people: int) -> Array:
    """Returns the few sizes at which to run an analysis that is slow."""
    halved = np.rint(people / 2 ** np.arange(HALVINGS + 1)).astype(int)
    return np.unique(halved[halved >= min(SMALLEST_HALVED, people)])


def by_sign(is_detected: Array, estimates: Array) -> Array:
    """Splits detections, as (study, row, size), by the sign of their estimates."""
    return np.stack([is_detected & (estimates > 0), is_detected & (estimates < 0)], axis=1)


def item_set_of(study: Any) -> Any:
    """Returns the number of a study's set of items. They count from 1, as in the draws of other commands."""
    return study + 1


def with_items(setup: Setup, count: int) -> Setup:
    """Returns the setup with this many items. Sessions get shorter if they must, and never longer."""
    scenario, blocks = setup.scenario, []
    for block in scenario.blocks:
        assert block.items
        share = min(1, count / min(block.items.count, scenario.trials))
        stock = count if block.ai.item_outcomes is None else block.items.stock
        items = replace(block.items, count=count, stock=stock)
        blocks.append(replace(block, items=items, trials=ceil(block.trials * share)))
    return replace(setup, scenario=replace(scenario, blocks=tuple(blocks)))


@dataclass(frozen=True, eq=False)
class Studies:
    """Some simulated studies of one contrast, all of one size."""

    contrast: Contrast
    people: int
    """In each condition."""
    count: int
    sizes: Array
    """Each study is analysed with its first so many people."""
    items: int | None = None
    """A number of items to have in place of the contrast's."""
    like: int | None = None
    """An arm that all the arms are to be like, so that there is no effect. Such studies have other people."""

    @property
    def draws(self) -> int:
        """How many of the contrast's draws these studies are spread over."""
        return min(self.contrast.draws, self.count // STUDIES_PER_DRAW)

    def draw_of(self, numbers: range) -> Array:
        return np.array(numbers) * self.draws // self.count

    def each(self, numbers: range) -> Iterator[tuple[Contrast, int]]:
        """Yields each of these studies, as the contrast with that study's population and items."""
        for contrast, alike in self.by_draw(numbers):
            for number in alike:
                arms = contrast.arms
                if contrast.has_open_items:
                    arms = [arm._replace(setup=arm.setup.with_item_set(item_set_of(number))) for arm in arms]
                yield replace(contrast, arms=arms), number

    def by_draw(self, numbers: range) -> Iterator[tuple[Contrast, range]]:
        """Yields runs of these studies that have one population, each as the contrast with that one."""
        draws, firsts = np.unique(self.draw_of(numbers), return_index=True)
        for draw, first, stop in zip(draws, firsts, [*firsts[1:], len(numbers)], strict=True):
            arms = [self._in_draw(arm, draw) for arm in self.contrast.arms]
            if self.like is not None:
                model = arms[self.like]
                setup = replace(model.setup, replicate=PerCell(np.array([1 + self.like], dtype=np.uint64)))
                arms = [
                    model._replace(setup=setup, group=arm.group, occasion=at + 1)
                    for at, arm in enumerate(arms)
                ]
            yield replace(self.contrast, arms=arms), numbers[first:stop]

    def _in_draw(self, arm: Arm, draw: int) -> Arm:
        setup = arm.drawn.setup(draw) if arm.drawn.setups else arm.setup
        return arm._replace(setup=with_items(setup, self.items) if self.items else setup)


class Analysis:
    """How each simulated study is analysed."""

    measures: Sequence[str]
    effort: float = 1
    """Roughly how many trials can be simulated in the time that analysing one takes."""
    largest = 5000
    """People per condition. A larger study is simulated only if `people` asks for it."""
    counts_detections = True
    """Otherwise its studies only measure the effect, and theory gives the power."""

    def rates(self, options: Mapping[str, Any]) -> bool:
        """Whether it reads any rating."""
        raise NotImplementedError

    def in_words(self, contrast: Contrast) -> str:
        """Names the analysis, to follow "with"."""
        raise NotImplementedError

    def first_studies(self, contrast: Contrast) -> Studies:
        """Returns the studies that the user asked for."""
        people = contrast.setup.people
        return Studies(contrast, people, contrast.options["studies"], self.tested_sizes(people))

    def tested_sizes(self, people: int) -> Array:
        return halved_sizes(people)

    def affordable(self, contrast: Contrast, people: int) -> int:
        """Returns how many studies of this size a follow-up can run in some seconds."""
        raise NotImplementedError

    def studies_per_piece(self, studies: Studies) -> int:
        return 1

    def prepare(self, contrast: Contrast) -> None:
        """Compiles, so that a fault is reported before anything is written."""

    def analyse(self, studies: Studies, numbers: range) -> Sums:
        """Simulates and analyses the studies with these numbers."""
        raise NotImplementedError

    def calibrated(self, first: Studies, simulate: Callable[[Studies], Sums]) -> "Analysis":
        """Returns the analysis as it is to be used for this contrast, if its test needs checking."""
        return self

    def detections(self, sums: Sums) -> Array:
        """Returns the detections, from the studies' sums by draw."""
        return sums["detections"]

    def effects(self, studies: Studies, sums: Sums) -> Effects:
        """Returns the effects, from all the studies' sums by draw."""
        raise NotImplementedError
