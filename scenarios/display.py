"""Which of a task's metrics the commands put first."""

from collections.abc import Mapping
from typing import NamedTuple

from .metrics import Mean, Metric

MOST_PANELS = 3


class Display(NamedTuple):
    """What each command shows first. A field holds names of metrics, unless it says otherwise."""

    ranked: tuple[str, ...]
    """`compare` ranks conditions on these, which are `Mean`s."""
    main: tuple[str, ...]
    """`sensitivity` explains these, and `power` tests the first."""
    headline: tuple[str, ...]
    """The short table of a run has these."""
    drawn: tuple[str, ...]
    """A run's page draws these against the swept settings."""
    drawn_solo: tuple[str, ...]
    """It draws these instead, where there is no AI."""
    over_people: tuple[str, ...]
    """It draws these by block, and their spread over people."""
    over_trials: tuple[str, ...]
    """It draws these curves."""
    recorded_means: Mapping[str, str]
    """`generate` reports the mean of each of these observations, under the name of its key."""

    @classmethod
    def of(cls, metrics: Mapping[str, Metric], curves: list[str], responses: list[str]) -> "Display":
        """The display of a task that declares none, which goes by the order of its declarations."""
        names, means = tuple(metrics), [name for name, metric in metrics.items() if isinstance(metric, Mean)]
        return cls(
            ranked=tuple(means[:1]),
            main=names[:MOST_PANELS],
            headline=names,
            drawn=names,
            drawn_solo=tuple(name for name, metric in metrics.items() if metric.solo),
            over_people=names[:MOST_PANELS],
            over_trials=tuple(curves[:MOST_PANELS]),
            recorded_means={f"mean_{name}": name for name in responses},
        )
