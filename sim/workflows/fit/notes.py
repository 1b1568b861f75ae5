"""What a fit assumed and found, in sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...io.tables.names import some
from .flags import MEANINGS

CLEAR_LEAD = 3.0
"""In nats: a Bayes factor of 20."""
MOST_LISTED = 6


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
    models = models[models["settled"]]
    if len(models) < 2:
        return []
    first, second = models.nlargest(2, "log_evidence").itertuples()
    lead = first.log_evidence - second.log_evidence
    caveat = ", which is too little to tell them apart" if lead < CLEAR_LEAD else ""
    return [
        f"{first.model} has the most evidence, {lead:,.1f} nats above {second.model}{caveat}. It is the "
        "model that population= takes from this fit."
    ]


def _listed(names: Any, rows: Any, value: str) -> str:
    parts = zip(names, rows[value], rows["lo"], rows["hi"], strict=True)
    return ", ".join(f"{name} {middle:.3g} ({lo:.3g} to {hi:.3g})" for name, middle, lo, hi in parts)


def _contrasts(lead: str, names: Any, rows: Any, value: str) -> list[str]:
    """A few in full. Of many, those whose intervals exclude 0, and how many would by chance."""
    known = rows[value].notna()
    clear, sentences = rows["lo"] * rows["hi"] > 0, []
    shown = known if known.sum() <= MOST_LISTED else clear & (clear.cumsum() <= MOST_LISTED)
    if known.any():
        listed = f": {_listed(names[shown], rows[shown], value)}" if shown.any() else ""
        chance = (
            " Where nothing differs, up to 1 in 20 does so by chance." if known.sum() > MOST_LISTED else ""
        )
        sentences.append(f"{lead}{listed}. Intervals that exclude 0: {clear.sum()} of {known.sum()}.{chance}")
    if not known.all():
        sentences.append(
            f"Not estimable from these trials, so given no figure: {some(list(names[~known]), 6)}."
        )
    return sentences


def _forecast(best: Any) -> list[str]:
    if np.isnan(best["log_loss"]):
        return []
    return [
        f"For people left out of the fit, {best['model']} forecasts {best['accuracy']:.0%} of choices, with "
        f"a log loss of {best['log_loss']:.3f}. One constant rate gets {best['base_accuracy']:.0%} and "
        f"{best['base_log_loss']:.3f}."
    ]


def findings(tables: Mapping[str, Any], best: str, by: str | None) -> list[str]:
    """Any warning, then what was asked, and then the models."""
    models, population = tables["models"], tables["population"].query("model == @best")
    found = [
        f"WARNING: the fit of {name} did not settle, so do not report its estimates or its evidence. "
        "Let fewer parameters differ between people, with shared=, or try fewer effects or another seed."
        for name in models["model"][~models["settled"]]
    ]
    if "effects" in tables:
        asked = tables["effects"]
        asked = asked[~asked["term"].str.replace("`", "").str.startswith(f"C({by})[")]
        if len(asked):
            model = best if (asked["model"] == best).any() else asked["model"].iloc[0]
            rows, lead = (
                asked[asked["model"] == model],
                f"Under {model}, effects on the priors' scales (95% interval)",
            )
            found += _contrasts(lead, rows["term"] + " on " + rows["parameter"], rows, "estimate")
    if by:
        pairs = tables["groups"].query("model == @best").groupby(["group", "baseline"], sort=False)
        for (group, baseline), rows in list(pairs)[:3]:
            lead = f"Under {best}, {by} {group} less {baseline} (95% interval)"
            found += _contrasts(lead, rows["parameter"], rows, "difference")
    found += [*winner(models), *_forecast(models[models["model"] == best].iloc[0])]
    if not by:
        personal = ~population["shared"] & ~population["parameter"].str.contains("_rating_")
        rows = population[personal].dropna(subset="lo")
        found.append(
            f"Under {best}, the median person (90% interval): {_listed(rows['parameter'], rows, 'median')}."
        )
        if len(unknown := population["parameter"][population["median"].isna()]):
            found.append(f"The trials do not bear on {', '.join(unknown)}, so no median is given.")
    return found
