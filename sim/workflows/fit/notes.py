"""What a fit assumed and found, in sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ....agents.model import Model
from ...fitting.effect_wording import between_groups
from ...io.tables.names import some
from ...notes import Routine
from ...reports.formats import listed
from ...reports.glossary import in_words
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
            Routine(
                f"Under {best}, a person's own trials do not pin down {', '.join(loose)}. Those estimates "
                "lean on the prior or the population. The table flags says whose, under every model."
            )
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


def _medians(rows: Any) -> str:
    parts = zip(rows["parameter"], rows["median"], rows["lo"], rows["hi"], strict=True)
    return ", ".join(f"{name} {middle:.3g} ({lo:.3g} to {hi:.3g})" for name, middle, lo, hi in parts)


def _contrast(row: Any) -> str:
    verdict = "There is a clear" if row.lo * row.hi > 0 else "No clear"
    return (
        f"{verdict} {row.subject}. Under {row.model}, {row.quantity} changes by {row.estimate:+.3g} "
        f"{row.step} (95% interval {row.lo:+.3g} to {row.hi:+.3g})."
    )


def _contrasts(rows: Any, kind: str) -> list[str]:
    """A few in full. Of many, those whose intervals exclude 0, and how many would by chance."""
    known, clear = rows["estimate"].notna(), rows["lo"] * rows["hi"] > 0
    is_few = known.sum() <= MOST_LISTED
    shown = known if is_few else clear & (clear.cumsum() <= MOST_LISTED)
    sentences = [_contrast(row) for row in rows[shown].itertuples()]
    if not is_few:
        sentences.append(
            f"Of {known.sum()} {kind}, the 95% interval excludes 0 for {clear.sum() or 'none'}. Where "
            "nothing differs, up to 1 in 20 does so by chance."
        )
    if not known.all():
        subjects = [f"the {subject}" for subject in rows["subject"][~known]]
        sentences.append(f"These trials cannot estimate {listed(subjects)}.")
    return sentences


def _between_groups(groups: Any, by: str, model: Model) -> list[str]:
    """`groups` has that model's rows."""
    wordings = [
        between_groups(in_words(model, row.parameter), row.parameter, by, row.group, row.baseline)
        for row in groups.itertuples()
    ]
    rows = (
        groups.reset_index(drop=True).rename(columns={"difference": "estimate"}).join(pd.DataFrame(wordings))
    )
    return _contrasts(
        rows, f"differences between {listed(list(dict.fromkeys([*rows.baseline, *rows.group])))}"
    )


def _forecast(best: Any) -> list[str]:
    if np.isnan(best["log_loss"]):
        return []
    return [
        f"For people left out of the fit, {best['model']} forecasts {best['accuracy']:.0%} of choices, with "
        f"a log loss of {best['log_loss']:.3f}. One constant rate gets {best['base_accuracy']:.0%} and "
        f"{best['base_log_loss']:.3f}."
    ]


def findings(tables: Mapping[str, Any], model: Model, by: str | None) -> list[str]:
    """Any warning, then what was asked, and then the models. `model` is the best, and effects are worded."""
    best = model.name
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
            first = best if (asked["model"] == best).any() else asked["model"].iloc[0]
            found += _contrasts(asked[asked["model"] == first], "effects")
    if by:
        found += _between_groups(tables["groups"].query("model == @best"), by, model)
    found += [*winner(models), *_forecast(models[models["model"] == best].iloc[0])]
    if not by:
        personal = ~population["shared"] & ~population["parameter"].str.contains("_rating_")
        rows = population[personal].dropna(subset="lo")
        medians = [f"Under {best}, the median person (90% interval): {_medians(rows)}."]
        if len(unknown := population["parameter"][population["median"].isna()]):
            medians.append(f"The trials do not bear on {', '.join(unknown)}, so no median is given.")
        found += map(Routine, medians) if "effects" in tables else medians
    return found
