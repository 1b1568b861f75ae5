"""What a fit assumed and found, in sentences."""

from collections.abc import Mapping
from typing import Any

from ...scenarios.protocol import Scenario
from ..files.layout import PAYOFFS


def assumption_notes(trials: Any, scenario: Scenario) -> list[str]:
    notes, absent = [], [name for name in PAYOFFS if name not in trials and name != "pay_takeover"]
    points: dict[str, Any] = dict(zip(PAYOFFS, scenario.scored[0].points, strict=True))
    absent += ["pay_takeover"] * bool("pay_takeover" not in trials and points["pay_takeover"])
    if absent and trials["relied"].notna().any():
        used = ", ".join(f"{name[4:]} {points[name]:g}" for name in absent)
        notes.append(f"Payoffs that the data leaves out are the scenario's: {used}. See scenario.payoffs.")
    if trials["difficulty"].isna().any():
        notes.append(
            "An unknown difficulty is averaged over the scenario's mix, so σ_h is relative to that mix."
        )
    return notes


def findings(tables: Mapping[str, Any], best: str, by: str | None) -> list[str]:
    def listed(table: Any, value: str) -> str:
        rows = table[["parameter", value, "lo", "hi"]].itertuples(index=False)
        return ", ".join(f"{name} {middle:.3g} ({lo:.3g} to {hi:.3g})" for name, middle, lo, hi in rows)

    own = {
        name: table[table["model"] == best]
        for name, table in tables.items()
        if name in ("population", "groups")
    }
    if not by:
        return [f"{best}, the median person (90% interval): {listed(own['population'], 'median')}."]
    pairs = list(own["groups"].groupby(["group", "baseline"], sort=False))[:3]
    return [
        f"{best}, {by} {pair[0]} less {pair[1]} (95% interval): {listed(rows, 'difference')}."
        for pair, rows in pairs
    ]
