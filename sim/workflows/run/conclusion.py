"""What a run says once its cells are done: the short table, the cautions, the finding and the report."""

from ...config.overrides import Interval
from ...config.plan import Plan
from ...io.folders.output import Output
from ...metrics.belief_floor import below_floor
from ...metrics.estimates import added_metrics
from ...reports import lazy_report
from ...reports.axes import over_replicates
from .findings import find

HEADLINE = ("human_accuracy", "ai_accuracy", "team_accuracy", "synergy", "reliance", "trust", "score")


def conclude(plan: Plan, output: Output) -> None:
    if output.folder:
        _conclude(plan, output)
    else:
        # It would add half again to a small run, and callers make those by the thousand.
        output.result.defer(lambda: _conclude(plan, output))


def _conclude(plan: Plan, output: Output) -> None:
    result, keys = output.result, list(plan.labels)
    shown = over_replicates(result["summary"], keys)
    result.headline = shown.loc[:, [*(key for key in keys if key in shown), *HEADLINE, *added_metrics(plan)]]
    result.notes += plan.notes
    unbelievable = below_floor(plan, result)
    if len(unbelievable):
        cells = len(unbelievable[keys].drop_duplicates())
        where = f"{cells:,} of {len(plan):,} cells" if keys else "this run"
        result.notes.append(
            f"In {where} the AI is right less often than the simulated people are able to believe (see "
            "human.floor), so they over-rely on it by construction. The report lists where."
        )
    findings = find(plan, result, [key for key, v in output.request.typed.items() if isinstance(v, Interval)])
    fill = lazy_report(__package__, plan, result, findings, unbelievable)
    output.report("Simulated people working with an AI", fill)
    result.notes += [*findings.on_repair, findings.paragraphs[0]]
