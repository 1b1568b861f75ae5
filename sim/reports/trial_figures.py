"""Curves over the trials, each under the markers of its own blocks."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...scenarios.schedule import Scenario
from .style import COLOURS, add_legend, line_style, mark_blocks, panels

MOST_POINTS = 400
MOST_BLOCKS = 6
WITHOUT_FAULT = "trust_without_fault"
"""A column that is drawn pale beside trust."""


class Curves(NamedTuple):
    scenario: Scenario
    means: pd.DataFrame
    """A row for each trial, and a column for each measure."""


def over_trials(conditions: Mapping[str, Curves], measures: Sequence[str]) -> Figure:
    """Draws each measure against the trial. Conditions share panels only if their blocks start together."""
    schedules = {
        name: tuple((block.name, block.trials) for block in blocks) if 1 < len(blocks) <= MOST_BLOCKS else ()
        for name, blocks in ((name, curves.scenario.blocks) for name, curves in conditions.items())
    }
    distinct, count = list(dict.fromkeys(schedules.values())), len(measures)
    legend = list(conditions) if len(conditions) > 1 else []
    figure, axes = panels(len(distinct) * count, count if count > 1 else 3, legend=legend)
    handles, marked = {}, set()
    for line, (name, (scenario, means)) in enumerate(conditions.items()):
        numbered = means.assign(trial=np.arange(len(means)) + 1)
        binned: Any = numbered.groupby(np.arange(len(means)) // ceil(len(means) / MOST_POINTS)).mean()
        row = distinct.index(schedules[name])
        for at, (axis, measure) in enumerate(zip(axes[row * count :], measures, strict=False)):
            (handles[name],) = axis.plot(binned["trial"], binned[measure], linewidth=1.3, **line_style(line))
            if measure == "trust" and WITHOUT_FAULT in binned:
                axis.plot(
                    binned["trial"], binned[WITHOUT_FAULT], color=COLOURS[line], alpha=0.3, linewidth=2.5
                )
            axis.set(xlabel="trial", ylabel=measure)
            if schedules[name] and axis not in marked:
                mark_blocks(axis, scenario.blocks)
                marked.add(axis)
            axis.sharey(axes[at])
            axis.autoscale(axis="y")
    add_legend(figure, handles.values(), legend)
    return figure
