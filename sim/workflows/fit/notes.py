"""What a fit assumed and found, in sentences."""

from collections.abc import Mapping
from typing import Any

from ....scenarios.schedule import Scenario
from ...io.tables.layout import PAYOFFS
from ...io.tables.names import some
from .flags import MEANINGS

CLEAR_LEAD = 3.0
"""In nats: a Bayes factor of 20."""


def assumption_notes(trials: Any, scenario: Scenario) -> list[str]:
    notes, absent = [], [name for name in PAYOFFS if name not in trials and name != "pay_takeover"]
    points: dict[str, Any] = dict(zip(PAYOFFS, scenario.scored[0].points, strict=True))
    if "pay_takeover" not in trials and points["pay_takeover"]:
        absent.append("pay_takeover")
    if absent and trials["relied"].notna().any():
        used = ", ".join(f"{name[4:]} {points[name]:g}" for name in absent)
        notes.append(f"Payoffs that the data leaves out are the scenario's: {used}. See scenario.payoffs.")
    if trials["difficulty"].isna().any():
        notes.append(
            "An unknown difficulty is averaged over the scenario's mix, so σ_h is relative to that mix."
        )
    return notes


def flag_notes(flags: Any, people: int, models: int, best: str) -> list[str]:
    """A sentence for each kind of flag, said once for all the models that share it."""
    shared: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    loose = []
    for (model, flag, name), rows in flags.fillna("").groupby(["model", "flag", "parameter"], sort=False):
        who = tuple(dict.fromkeys(rows["person"]))
        if flag != "not_pinned_down":
            shared.setdefault((flag, name, who), []).append(model)
        elif model == best:
            loose.append(f"{name} ({'everyone' if len(who) == people else f'{len(who):,} of {people:,}'})")
    notes = []
    for (flag, name, who), under in shared.items():
        which_models = ", ".join(under) if len(under) < models else ""
        about = f"{which_models} {name}".strip()
        named = "everyone" if len(who) == people > 3 else some(who, 3)
        sentence = f"{len(who):,} of {people:,} people {MEANINGS[flag]} ({named})."
        notes.append(f"{about}: {sentence}" if about else sentence)
    if loose:
        notes.append(
            f"Under {best}, a person's own trials do not pin down {', '.join(loose)}. Those estimates lean "
            "on the prior or the population. The table flags says whose, under every model."
        )
    return notes


def winner(models: Any) -> list[str]:
    if len(models) == 1:
        return []
    first, second = models.nlargest(2, "log_evidence").itertuples()
    lead = first.log_evidence - second.log_evidence
    caveat = ", which is too little to tell them apart" if lead < CLEAR_LEAD else ""
    return [
        f"{first.model} has the most evidence, {lead:,.1f} nats above {second.model}{caveat}. It is the "
        "model that population= takes from this fit."
    ]


def findings(tables: Mapping[str, Any], best: str, by: str | None) -> list[str]:
    def listed(table: Any, value: str) -> str:
        rows = table[["parameter", value, "lo", "hi"]].dropna().itertuples(index=False)
        return ", ".join(f"{name} {middle:.3g} ({lo:.3g} to {hi:.3g})" for name, middle, lo, hi in rows)

    population = tables["population"][tables["population"]["model"] == best]
    unknown = population[population["median"].isna()]
    gaps = [
        f"The trials{f' of {by} {group}' if by else ''} do not bear on {', '.join(rows['parameter'])}, "
        f"so no {'median or difference' if by else 'median'} is given."
        for group, rows in unknown.groupby("group", sort=False)
    ]
    if not by:
        return [f"{best}, the median person (90% interval): {listed(population, 'median')}.", *gaps]
    groups = tables["groups"][tables["groups"]["model"] == best]
    pairs = list(groups.dropna().groupby(["group", "baseline"], sort=False))[:3]
    differences = [
        f"{best}, {by} {group} less {baseline} (95% interval): {listed(rows, 'difference')}."
        for (group, baseline), rows in pairs
    ]
    return differences + gaps
