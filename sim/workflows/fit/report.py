"""report.html of a fit."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...config.overrides import as_text
from ...reports.page import Page
from .figures import MOST_PEOPLE, estimates, latent_paths, predictive


def _thresholds(thresholds: pd.DataFrame) -> pd.DataFrame:
    names = ["tuned_accuracy", "usual_choice_accuracy", "held_out_accuracy"]
    means: Any = thresholds.groupby("model", sort=False)[names].mean()
    return means.reset_index()


def _assumptions(record: Mapping[str, Any]) -> pd.DataFrame:
    rows = [(name, "fitted", as_text(entry["prior"])) for name, entry in record["fitted"].items()]
    rows += [(name, "assumed", f"{value:g}") for name, value in record["assumed"].items()]
    return pd.DataFrame(rows, columns=["parameter", "status", "prior or value"])


def fill_report(
    page: Page, tables: Mapping[str, pd.DataFrame], records: Mapping[str, Any], best: str
) -> None:
    def own(name: str, model: str) -> Any:
        rows = tables[name][tables[name]["model"] == model]
        return rows.drop(columns="model").dropna(axis=1, how="all")

    models, trials = tables["models"].dropna(axis=1, how="all"), tables["trials"]
    chose = bool(trials["relied"].notna().any())
    page.heading("Models")
    evidence = ["model", "parameters", "log_evidence", "frequency", "protected_exceedance"]
    caption = "Log evidence is of the own answers and the choices; higher is better."
    if len(models) > 1:
        caption += (
            " Frequency is the share of people who follow each model, and protected exceedance the "
            "probability that it is the commonest."
        )
    page.table(models.filter(evidence), caption)
    if "log_loss" in models:
        page.table(
            models.filter(regex="model|log_loss|accuracy"),
            "Each choice is forecast one step ahead, for people left out of the population. Lower log "
            "loss is better. The base forecast is the other people's rate of relying, and own rate is the "
            "person's so far.",
        )
    page.figure(
        "predictive",
        lambda: predictive(trials, best),
        f"Observed rates against the posterior predictions. Bands are where 90% of {best}'s replicated rates "
        "would fall, given the earlier trials. A calibrated held-out forecast follows the dotted line.",
    )
    if len(tables["ratings"]):
        page.table(
            tables["ratings"], "Within-person correlation of ratings with the model. The fit never saw them."
        )
    if "groups" in tables:
        page.heading("Groups")
        page.table(
            tables["groups"], "The median person in each group less that in the baseline, with 95% intervals."
        )

    for model, record in records.items():
        page.heading(f"Parameters of {model}")
        people, population = own("people", model), own("population", model)
        page.table(
            population, "The median person, with a 90% interval, and the range that holds 90% of people."
        )
        sample = f" {MOST_PEOPLE} people are shown, evenly by rank." * (len(people) > MOST_PEOPLE)
        page.figure(
            f"estimates_{model}",
            lambda people=people, population=population: estimates(people, population),
            f"Posterior means and 90% intervals. Dashes mark the population's median.{sample}",
        )
        page.table(people, "Each person's posterior.", folded=True)
        page.table(_assumptions(record), "What was fitted, and what assumed.", folded=True)

    if chose:
        page.heading("Trial by trial")
        rows = own("trials", best)
        after = list(rows.columns[list(rows).index("trust") + 1 :])
        states = [name for name in after if not name.startswith("p_") and not name.endswith("_rating")]
        page.figure(
            "paths",
            lambda: latent_paths(rows, states),
            f"Posterior means under {best}. Grey lines part the blocks. trials.parquet has everyone.",
        )
        page.heading("Ding's thresholds")
        page.table(
            _thresholds(tables["thresholds"]),
            "Means over people. Tuned accuracy (Ding eq. 17) picks each person's threshold on the very "
            "choices that it scores, so it flatters: compare it with always guessing their usual choice, and "
            "with the held-out forecast.",
        )
    if len(tables["flags"]):
        page.heading("Flags")
        page.table(tables["flags"], "People and parameters to treat with care.", folded=True)
