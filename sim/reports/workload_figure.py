"""Accuracy or cost against the person's workload, beside each member alone and the ceiling."""

from typing import Any

import pandas as pd

REFERENCES = {"person alone": ("s", "--"), "AI alone": ("D", "-."), "ceiling": ("", "-")}
"""Each one's marker, and its line where it has no place on the horizontal axis."""


def draw_references(
    axis: Any, references: pd.DataFrame, across: str, up: str, colours: dict[str, str]
) -> dict[str, Any]:
    """Marks each member alone and the ceiling, in black unless the conditions differ in it.

    `references` has a row for each `member` and `condition`. Returns the legend's handles.
    """
    handles, rows = {}, references.reindex(columns=["member", "condition", across, up]).dropna(subset=up)
    for member, (marker, dashes) in REFERENCES.items():
        places = rows.loc[rows["member"] == member]
        places = places.loc[~places[[across, up]].round(9).duplicated()]
        for _, condition, x, y in places.itertuples(index=False):
            colour = colours[condition] if len(places) > 1 else "black"
            if pd.isna(x):
                handle = axis.axhline(y, color=colour, linestyle=dashes, linewidth=1)
            else:
                (handle,) = axis.plot(x, y, marker, color=colour, markersize=6, zorder=4)
            handles.setdefault(member, handle)
    return handles
