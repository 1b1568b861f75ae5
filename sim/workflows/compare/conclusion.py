"""What a comparison says once its cells are done: its tables, cautions and verdict."""

from typing import Any

import numpy as np
import pandas as pd

from ...config.plan import Plan
from ...contrasts.empirical_people import not_run
from ...contrasts.job import ALONE
from ...io.folders.output import Output
from ...metrics.belief_floor import typical_floor
from ...metrics.trust_repair import repair_findings
from ...notes import Routine
from ...reports import lazy_report
from ...reports.formats import format_interval, listed
from .findings import Findings
from .plan import AS_GIVEN, Comparison
from .verdict import verdict

MOST_ROWS_PER_REFERENCE = 3
OPTIONAL_TABLES = ("block_contrasts", "who", "repair", "populations")
TABLES = ("contrasts", "references", "robustness", "robustness_contrasts", *OPTIONAL_TABLES)


def headline(found: Findings, summary: pd.DataFrame) -> pd.DataFrame:
    """The references first, so that a long list of conditions cannot push them out of sight."""
    means = found.references.pivot_table("reference_mean", ["reference", "condition"], "metric", sort=False)
    if found.has_classes:
        costs = summary.set_index("condition")
        means["expected_cost"] = [
            costs.at[name, f"{ALONE[reference]}_expected_cost"] if reference in ALONE else np.nan
            for reference, name in means.index
        ]
    rows: list[dict[str, Any]] = []
    for reference, own in means.groupby(level="reference", sort=False):
        distinct = own.droplevel("reference").drop_duplicates()
        few = len(distinct) <= MOST_ROWS_PER_REFERENCE
        for name, values in (distinct if few else own.loc[reference].loc[[found.baseline]]).iterrows():
            rows.append({"condition": f"{reference} ({name})" if len(distinct) > 1 else reference, **values})
    at, columns = found.names.index(found.baseline), ["condition"]
    table = summary.copy()
    for metric in found.metrics:
        own = found.standings[AS_GIVEN, metric]
        changes = list(map(format_interval, own.difference[:, at], own.margin[:, at]))
        if not found.study.against_itself:
            changes[at] = "baseline"
        table[f"Δ {metric}"] = changes
        columns += [metric, f"Δ {metric}"]
    if found.has_classes:
        columns.append("expected_cost")
    table["condition"] = [
        f"{name} (never acts)" if name in found.idle else name for name in table["condition"]
    ]
    return pd.concat([pd.DataFrame(rows), table], ignore_index=True).loc[:, [*columns, "ask_rate"]]


def cautions(found: Findings, blocks: pd.DataFrame) -> list[str]:
    notes = []
    floors = {name: np.max(typical_floor(setup.human)) for name, setup in found.setups.items()}
    low = blocks[blocks["ai_accuracy"] < blocks["condition"].map(floors.get) - 2 * blocks["ai_accuracy_se"]]
    if len(low):
        notes.append(
            f"With {listed(list(dict.fromkeys(low['condition'])))}, the AI is right less often than the "
            "simulated people are able to believe (see human.floor), so they over-rely on it by construction."
        )
    payoffs = {
        frozenset(tuple(np.hstack(block.points)) for block in setup.scenario.scored)
        for setup in found.setups.values()
    }
    if len(payoffs) > 1:
        notes.append("The conditions pay differently, so a difference in score is partly one of payoffs.")
    if found.empirical is None:
        reason = found.study.empirical
        notes += not_run(reason if isinstance(reason, str) else "some of their cells failed")
    return notes


def _unchecked(found: Findings) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for check, reason in found.study.skipped.items():
        by_reason.setdefault(reason, []).append(check)
    return [f"Not checked under {listed(checks)}: {reason}." for reason, checks in by_reason.items()]


def conclude(study: Comparison, plan: Plan, output: Output) -> None:
    result = output.result
    assert result.shards is not None
    found = Findings(study, result.shards)
    if found.baseline not in found.names:
        result.notes.append("The baseline failed, so nothing can be compared.")
        return
    summary = found.levels("summary")
    output.save("summary", summary.assign(never_acts=summary["condition"].isin(list(found.idle))))
    output.save("blocks", found.levels("blocks"))
    for name in TABLES:
        table = getattr(found, name)
        if len(table) or name not in OPTIONAL_TABLES:
            output.save(name, table)
    paragraphs, best = verdict(found)
    columns = {"about": [*found.metrics, "all"], "verdict": paragraphs, "best": [*best, None]}
    output.save("verdict", pd.DataFrame(columns))
    result.headline = headline(found, result["summary"])
    result.notes += cautions(found, result["blocks"])
    # That a default check does not suit the conditions is no news.
    result.notes += _unchecked(found) if study.asked_for_checks else map(Routine, _unchecked(found))
    repair = repair_findings(found.recoveries, len(found.names))
    fill = lazy_report(__package__, found, plan, result, paragraphs, repair)
    output.report("Conditions compared on the same simulated people", fill)
    result.notes += [*repair, paragraphs[found.metrics.index(found.main_metric)], paragraphs[-1]]
