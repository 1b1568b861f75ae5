"""How often the 95% intervals hold the truth: python benchmarks/interval_coverage.py [FAMILY ...] [--rows]

The truth comes from a very large run. `--rows` prints every quantity, and not only each group's range.
"""

import sys

import numpy as np
import pandas as pd

from trustsim.scenarios.tasks.delegation import METRICS
from trustsim.sim import compare, optimize, run, sensitivity
from trustsim.sim.reports.axes import over_replicates
from trustsim.sim.stats import margin

SIZES = (20, 100, 1000)
VERY_MANY, TRUE_SEED = 1_000_000, 10**6
RARE = ("ai.accuracy=0.99", "scenario.trials=10")
RUNS = {
    "ordinary": ("scenario=mbm",),
    "images": ("scenario=images",),
    "rare errors": RARE,
    "rare asks": ("scenario=images", "policy=fixed", "policy.threshold=0.002"),
    "blocks": ("+experiment=trust_repair",),
}
COMPARISONS = {
    "ordinary": ("scenario=mbm", "ai.accuracy=0.7,0.8,0.9"),
    "images": ("scenario=images", "policy=fixed,dynamic,silent"),
    "rare errors": ("scenario.trials=10", "ai.accuracy=0.99,0.995,0.98"),
    "blocks": ("+experiment=trust_repair", "policy=fixed,dynamic,silent"),
}
CHECK = {"check_humans": ["rw"], "check_heed": [], "check_correlation": [], "cautious": False}
KEYS = ["assumption", "condition", "reference", "block", "trait", "third", "metric", "measure"]


def scored(estimates, halves, truth):
    """From (study, quantity) frames. Width is the median margin over 1.96 SDs of the estimates."""
    truth = truth.dropna()
    estimates, halves = estimates.reindex(columns=truth.index), halves.reindex(columns=truth.index)
    given = estimates.notna() & halves.notna()
    errors = (estimates - truth).abs()
    found = pd.DataFrame(
        {
            "studies": given.sum(),
            "coverage": 100 * (errors <= halves + 1e-9).sum() / given.sum(),
            "width": halves.median() / (1.96 * estimates.std()),
            "exact": errors.max() < 1e-9,
            "said_exact": halves.max() < 1e-9,
        }
    )
    return found[found.studies >= len(estimates) / 4].rename_axis("quantity").reset_index()


def wide(table, index, suffix=""):
    """(study, quantity), from a table with a column per metric."""
    rows = table.assign(block=table.get("block", ""))
    found = rows.pivot(index=index, columns="block", values=[name + suffix for name in METRICS])
    return found.set_axis([f"{name.removesuffix('_se')} {block}" for name, block in found], axis=1)


def of_run(studies=2000):
    """The explorer shows the same errors. The figures' bands are t intervals, over replicates too."""
    for case, settings in RUNS.items():
        name = "blocks" if case == "blocks" else "summary"
        large = getattr(run(*settings, people=VERY_MANY, seed=TRUE_SEED, by_trial=False), name)
        truth = wide(large.assign(replicate=1), "replicate").iloc[0]
        for people in SIZES:
            table = getattr(run(*settings, people=people, replicates=studies, seed=1, by_trial=False), name)
            found, errors = wide(table, "replicate"), wide(table, "replicate", "_se")
            yield "±1.96 SE", case, people, scored(found, 1.96 * errors, truth)
            yield "bands", case, people, scored(found, margin(errors, people), truth)
            threes = table.assign(study=table.replicate % (studies // 3))
            means = over_replicates(threes, ["study", *(["block"] if name == "blocks" else [])])
            halves = margin(wide(means, "study", "_se"), people)
            yield "bands, 3 replicates", case, people, scored(wide(means, "study"), halves, truth)


def differences(result):
    """By table, each quantity's difference and margin."""
    found = {}
    for name in ("contrasts", "block_contrasts", "references", "robustness_contrasts", "who"):
        if name in result:
            table = getattr(result, name)
            if name == "robustness_contrasts":
                table = table[(table.assumption != "as given") & (table.condition != table.baseline)]
            labels = list(map(" ".join, table[[key for key in KEYS if key in table]].to_numpy()))
            found[name] = table.assign(half=table.hi - table.difference).set_axis(labels)
    return found


def of_compare(studies=200):
    """`references` and `robustness_contrasts` hold the intervals that standings and verdicts rest on."""
    for case, settings in COMPARISONS.items():
        truth = differences(compare(*settings, CHECK, people=VERY_MANY, seed=TRUE_SEED))
        for people in SIZES:
            found = [differences(compare(*settings, CHECK, people=people, seed=k)) for k in range(studies)]
            for name, true in truth.items():
                tables = [own[name] for own in found if name in own]
                estimates, halves = (
                    pd.DataFrame([dict(t[c]) for t in tables]) for c in ("difference", "half")
                )
                yield name, case, people, scored(estimates, halves, true.difference)


def _scored_ends(tables, truth, quantities):
    """For skewed intervals, from a table for each study. They may be open, so they get no width."""
    rows = pd.concat(tables, keys=range(len(tables)), names=["study", "row"]).reset_index()
    rows["quantity"] = rows[quantities].agg(" ".join, axis=1)
    low, high = (
        rows.pivot(index="study", columns="quantity", values=end).clip(-1e6, 1e6) for end in ("lo", "hi")
    )
    true = truth.set_index(truth[quantities].agg(" ".join, axis=1)).difference
    return scored((low + high) / 2, (high - low) / 2, true).assign(width=np.nan)


def of_repair(studies=300):
    """`run`'s own measures, and `compare`'s differences in them."""
    settings = ("+experiment=trust_repair", "policy=silent,fixed,dynamic", "scenario.blocks.after.trials=100")

    def levels(**sizes):
        table = run(*settings, **sizes).repair
        return pd.concat(
            table.assign(measure=name, difference=table[name], lo=table[f"{name}_lo"], hi=table[f"{name}_hi"])
            for name in ("drop", "trials_to_recover", "regained")
        )

    def contrasts(**sizes):
        return compare(*settings, robustness=False, cautious=False, **sizes).repair.query(
            "condition != baseline"
        )

    for name, table_of, key in (("run", levels, "policy"), ("compare", contrasts, "condition")):
        truth = table_of(people=VERY_MANY, seed=TRUE_SEED)
        for people in SIZES:
            tables = [table_of(people=people, seed=seed) for seed in range(studies)]
            yield name, "trust_repair", people, _scored_ends(tables, truth, [key, "measure"])


def of_optimize(studies=100):
    """Each winner has a truth of its own, read from a fine grid of thresholds."""
    settings = ("scenario=images", "policy=fixed", "costs.ask=0.3")
    grid = np.linspace(0.2, 0.9, 29).round(3)
    swept = "policy.threshold=" + ",".join(map(str, grid))
    true = run(*settings, swept, people=VERY_MANY, seed=TRUE_SEED, by_trial=False).summary.value
    small = {"people": 100, "samples": 5, "rounds": 1, "cautious": False}
    for people in SIZES:
        searches = (
            optimize(*settings, "policy.threshold=interval(0.2,0.9)", small, fresh_people=people, seed=seed)
            for seed in range(studies)
        )
        best = pd.concat([result.best for result in searches], ignore_index=True)
        value = np.interp(best["policy.threshold"], grid, true)
        gain = value - np.interp(0.5, grid, true)
        errors = pd.DataFrame({"value": best.value - value, "gain": best.gain - gain})
        halves = pd.DataFrame({"value": margin(best.value_se, people), "gain": best.gain_hi - best.gain})
        yield "best", "images", people, scored(errors, halves, pd.Series(0.0, errors.columns))


def of_sensitivity(studies=100):
    settings = ("scenario=images", "policy=fixed", "scenario.trials=10")
    settings += ("ai.accuracy=interval(0.6,0.95)", "human.heed=interval(0,1)")

    def indices(**sizes):
        table = sensitivity(*settings, **sizes).indices
        table.index = table.metric + " " + table.parameter
        ends = ("", "_lo", "_hi")
        return [pd.concat(table[o + end].add_suffix(f" {o}") for o in ("first", "total")) for end in ends]

    truth = indices(samples=2048, people=4000, seed=TRUE_SEED)[0]
    for samples, people in ((16, 1000), (64, 100), (1024, 20)):
        found = [indices(samples=samples, people=people, seed=seed) for seed in range(studies)]
        _, low, high = (pd.DataFrame(list(each)) for each in zip(*found, strict=True))
        yield "indices", f"{samples} samples", people, scored((low + high) / 2, (high - low) / 2, truth)


def summarised(rows):
    """`error` is the Monte Carlo standard error of one quantity's coverage, were that 95%."""
    varying, exact = rows[~rows.exact], rows[rows.exact]
    return pd.Series(
        {
            "quantities": len(varying),
            "lowest": varying.coverage.min(),
            "median": varying.coverage.median(),
            "highest": varying.coverage.max(),
            "error": 100 * np.sqrt(0.95 * 0.05 / rows.studies.max()),
            "width": varying.width.median(),
            "exact": f"{exact.said_exact.sum()} of {len(exact)}",
            "lowest is": varying.quantity[varying.coverage.idxmin()],
        }
    )


FAMILIES = {
    "run": of_run,
    "compare": of_compare,
    "repair": of_repair,
    "optimize": of_optimize,
    "sensitivity": of_sensitivity,
}

if __name__ == "__main__":
    groups = ["command", "table", "case", "people"]
    parts = {
        (family, table, case, people): rows
        for family in [name for name in FAMILIES if name in sys.argv] or FAMILIES
        for table, case, people, rows in FAMILIES[family]()
    }
    if "--rows" in sys.argv:
        print(pd.concat(parts, names=groups).to_string(float_format="{:.2f}".format, sparsify=False))
    table = pd.DataFrame({key: summarised(rows) for key, rows in parts.items()}).T.rename_axis(groups)
    print(table.sort_index().to_string(float_format="{:.2f}".format))
