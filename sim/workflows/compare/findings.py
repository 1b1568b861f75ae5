"""What a comparison says once its cells are done: its tables, cautions and verdict."""

from typing import Any

import numpy as np
import pandas as pd

from ...config.plan import Plan
from ...contrasts.attainable import SHARE, unpriced_work
from ...contrasts.empirical_people import EmpiricalRerun
from ...contrasts.job import ALONE
from ...io.folders.output import Output
from ...metrics.belief_floor import typical_floor
from ...metrics.trust_repair import repair_findings
from ...notes import Detail, Finding, Routine
from ...reports import lazy_report
from ...reports.formats import format_interval, listed
from .plan import AS_GIVEN, NEVER_ASKING, Comparison
from .tables import ComparisonTables
from .verdict import reach_verdict

MOST_ROWS_PER_REFERENCE = 3
OPTIONAL_TABLES = ("attainable", "block_contrasts", "who", "repair", "populations")
TABLES = ("contrasts", "references", "robustness", "robustness_contrasts", *OPTIONAL_TABLES)


def _reference_rows(tables: ComparisonTables, summary: pd.DataFrame) -> pd.DataFrame:
    """Returns the means of the person alone, the AI alone and never asking."""
    means = tables.references.pivot_table("reference_mean", ["reference", "condition"], "metric", sort=False)
    if tables.has_classes:
        costs = summary.set_index("condition")
        means["expected_cost"] = [
            costs.at[name, f"{ALONE[reference]}_expected_cost"] if reference in ALONE else np.nan
            for reference, name in means.index
        ]
    rows: list[dict[str, Any]] = []
    for reference, group in means.groupby(level="reference", sort=False):
        by_condition = group.droplevel("reference")
        distinct = by_condition.drop_duplicates()
        words = f"silent AI, {reference}" if reference == NEVER_ASKING else reference
        shown = distinct if len(distinct) <= MOST_ROWS_PER_REFERENCE else by_condition.loc[[tables.baseline]]
        for name, values in shown.iterrows():
            rows.append({"condition": f"{words} ({name})" if len(distinct) > 1 else words, **values})
    return pd.DataFrame(rows)


def _means(tables: ComparisonTables, summary: pd.DataFrame) -> pd.DataFrame:
    """The references come first, so that a long list of conditions cannot push them out of sight."""
    baseline, columns = tables.names.index(tables.baseline), ["condition"]
    conditions = summary.copy()
    for metric in tables.metrics:
        standings = tables.standings[AS_GIVEN, metric]
        changes = list(map(format_interval, standings.difference[:, baseline], standings.margin[:, baseline]))
        if not tables.study.against_itself:
            changes[baseline] = "baseline"
        conditions[f"Δ {metric}"] = changes
        columns += [metric, f"Δ {metric}"]
    if tables.has_classes:
        columns.append("expected_cost")
    conditions["condition"] = [
        f"{name} (never acts)" if name in tables.idle else name for name in conditions["condition"]
    ]
    if not tables.referenced:
        return conditions.loc[:, list(dict.fromkeys([*columns, *tables.study.task.display.headline]))]
    conditions[[SHARE, "effort"]] = tables.attainable[[SHARE, "effort"]]
    rows = pd.concat([_reference_rows(tables, summary), conditions], ignore_index=True)
    # What the main metric comes to goes first, where a narrow terminal has room for it.
    return rows.loc[:, [*columns[:3], SHARE, "effort", *columns[3:], "ask_rate"]]


def _cautions(tables: ComparisonTables, blocks: pd.DataFrame) -> list[str]:
    if not tables.study.task.standard_agents:
        return []
    notes = []
    floors = {name: np.max(typical_floor(setup.human)) for name, setup in tables.setups.items()}
    low = blocks[blocks["ai_accuracy"] < blocks["condition"].map(floors.get) - 2 * blocks["ai_accuracy_se"]]
    if len(low):
        notes.append(
            f"With {listed(list(dict.fromkeys(low['condition'])))}, the AI is right less often than the "
            "simulated people are able to believe (see human.floor), so they over-rely on it by construction."
        )
    payoffs = {
        frozenset(tuple(np.hstack(block.points)) for block in setup.scenario.scored)
        for setup in tables.setups.values()
    }
    if len(payoffs) > 1:
        notes.append("The conditions pay differently, so a difference in score is partly one of payoffs.")
    rerun = tables.study.rerun
    if rerun.work and tables.empirical is None:
        rerun = EmpiricalRerun(obstacle="some of their cells failed")
    return notes + unpriced_work(tables.setups) + rerun.cautions


def _unchecked(tables: ComparisonTables) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for check, reason in tables.study.skipped.items():
        by_reason.setdefault(reason, []).append(check)
    notes = [f"Not checked under {listed(checks)}: {reason}." for reason, checks in by_reason.items()]
    # That a default check does not suit the conditions is no news.
    return notes if tables.study.asked_for_checks else [Routine(note) for note in notes]


def conclude(study: Comparison, plan: Plan, output: Output) -> None:
    """Saves the tables of a comparison whose cells are done, and states its verdict."""
    result = output.result
    assert result.shards is not None
    tables = ComparisonTables(study, result.shards)
    if tables.baseline not in tables.names:
        output.note("The baseline failed, so nothing can be compared.")
        return
    summary = tables.levels("summary")
    output.save("summary", summary.assign(never_acts=summary["condition"].isin(list(tables.idle))))
    output.save("blocks", tables.levels("blocks"))
    for name in TABLES:
        table = getattr(tables, name)
        if len(table) or name not in OPTIONAL_TABLES:
            output.save(name, table)
    verdict = reach_verdict(tables)
    rows = [(metric, verdict.paragraphs[metric], verdict.best[metric]) for metric in tables.metrics]
    rows.append(("all", verdict.conclusion, None))
    output.save("verdict", pd.DataFrame(rows, columns=["about", "verdict", "best"]))
    findings = [
        *map(Finding, repair_findings(tables.recoveries, len(tables.names))),
        Finding(verdict.ranking),
        Finding(verdict.reservations),
        Detail(verdict.paragraphs[tables.main_metric]),
        Finding(verdict.attained),
        Finding(verdict.scope),
    ]
    means = _means(tables, result["summary"])
    output.conclude(
        "Conditions compared on the same simulated people",
        headline=means.drop(columns=SHARE, errors="ignore"),
        notes=[*plan.input_notes, *_cautions(tables, result["blocks"]), *_unchecked(tables), *findings],
        fill_page=lazy_report(__package__, tables, plan, result, verdict, means),
    )
