"""How often the intervals of power, fit, recover, train and assess hold the truth, in simulated studies.

python benchmarks/coverage_fits.py [REPEATS] [power|fit|recover|train|assess|models ...]

Each design is fitted REPEATS times (default 20) at 20 people, 3/4 as often at 100 and 1/10 at 1,000. power is
repeated twice as often, and the others 25 or 50 times as often. A figure is a percentage ± its Monte Carlo
error. The sizes of assess are numbers of items, and its smallest is 50, in the column for 20.

fit stops at the approximation, and models fits REPEATS studies of each design and model.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from trustsim.sim import generate, power, recover, run
from trustsim.sim.config.catalogue import find_model
from trustsim.sim.inference.parameters import on_prior_scale
from trustsim.sim.inference.posterior import fit_people
from trustsim.sim.io.tables.trials import read_trials
from trustsim.sim.networks.fitting import examples_from, held_out_score, train_networks
from trustsim.sim.stats import Z_95
from trustsim.sim.workflows.assess.scores import score_tables
from trustsim.sim.workflows.fit.groups import group_differences, population_table
from trustsim.sim.workflows.fit.tables import tables_of
from trustsim.sim.workflows.recover.scores import correlation

SIZES = (20, 100, 1000)
BAYES = find_model("human", {"model": "bayes"})
Row = tuple[str, str, int, int, float]
"""The case, the quantity, the percentage aimed at, the size, and the share that held in one repeat."""

CONTRASTS = {
    "between": "ai.accuracy=0.8,0.86",
    "within, skewed": "ai.accuracy=0.97,0.99 metric=ai_accuracy subjects=within",
    "rarely defined": "ai.accuracy=0.99 human.beta0=0.6,-6 metric=rsr",
}
TWO_BLOCKS = """
trials: 40
blocks:
  - {name: hidden, shuffle: true, policy: {name: silent}}
  - {name: shown, shuffle: true, policy: {name: transparent}}
"""
# Each with the settings, the column to compare, and the mean of β₀.
DESIGNS = {
    "two blocks": (["scenario=two_blocks"], "block", 0.6),
    "24 trials": (["scenario.trials=24"], None, 0.6),
    "rare overrides": (["scenario.trials=24", "ai.accuracy=0.95"], None, 1.4),
}


def holds(low: Any, truth: Any, high: Any) -> float:
    return float(np.mean((low <= truth) & (truth <= high)))


def near(value: Any, error: Any, truth: Any) -> float:
    return holds(value - Z_95 * error, truth, value + Z_95 * error)


def _power_rows(case: str, people: int, found: Any, truth: Any, difference: float) -> Iterator[Row]:
    """`truth` is a far more precise result."""
    curve, row, needed = truth.curves, found.power.iloc[0], found.needed.iloc[0]
    at_size, advised = np.interp([people, needed.people_needed], curve.first_people, curve.power)
    yield case, "power", 95, people, holds(row.power_lo - 1e-9, at_size, row.power_hi + 1e-9)
    yield case, "difference ± 1.96 SE", 95, people, near(row.difference, row.difference_se, difference)
    yield (
        case,
        "people_needed",
        95,
        people,
        holds(needed.needed_lo, truth.needed.people_needed[0], needed.needed_hi),
    )
    yield case, "true power at people_needed", 80, people, advised


def power_coverage(repeats: int) -> Iterator[Row]:
    for case, contrast in CONTRASTS.items():
        settings = (*contrast.split(), "scenario.trials=10", "workers=1", "cautious=false")
        truth = power(*settings, people=1000, studies=5000, seed=0)
        for people in SIZES:
            for seed in range(1, 2 * repeats + 1):
                found = power(*settings, people=people, studies=200, seed=seed)
                yield from _power_rows(case, people, found, truth, truth.power.difference[0])
    settings = (
        *("parameter=sigma_h", "fix.alpha=0.034", "fix.beta0=0.6", "fix.beta1=0.18", "scenario.trials=10"),
        *("human.sigma_h={dist:lognormal,median:0.4,sd:0.4}", "human.sigma_h.median=0.4,0.55", "workers=1"),
    )
    truth = power(*settings, people=1000, pool=5000, seed=0)
    for seed in range(1, repeats + 1):
        found = power(*settings, people=100, pool=200, seed=seed)
        yield from _power_rows("parameter=", 100, found, truth, truth.power.difference[0])


def _fit_rows(case: str, people: int, seed: int, folder: str) -> Iterator[Row]:
    settings, by, beta0 = DESIGNS[case]
    biases = {"human.beta0": {"dist": "normal", "mean": beta0, "sd": 0.8}}
    made = generate(
        "--config-dir", folder, "population=wide", *settings, biases, people=people, seed=seed, ratings=False
    )
    trials = read_trials(made.trials).frame
    fit: Any = fit_people(trials, BAYES, fixed={"error_correlation": 0}, by=by, sample=False, seed=seed)
    truth = made.truth.set_index("person").loc[fit.people]
    population = population_table(fit).set_index("parameter")
    differences = group_differences(fit).set_index("parameter")
    for at, (name, prior) in enumerate(fit.priors.items()):
        if name == "heed":  # Everyone's is 1, the end of its range, which no central interval holds.
            continue
        everyone = prior.from_normal(np.random.default_rng(0).normal(size=10_000))
        shift = beta0 - 0.6 if name == "beta0" else 0
        own = population.loc[[name]]
        yield case, f"person's {name}", 90, people, holds(fit.lo[:, at], truth[name], fit.hi[:, at])
        yield case, "population's medians", 90, people, holds(own.lo, prior.from_normal(0) + shift, own.hi)
        if by:
            change = differences.loc[name]
            yield case, f"difference in {name}", 95, people, holds(change.lo, 0, change.hi)
        else:
            held = holds(own.people_lo.item(), everyone + shift, own.people_hi.item())
            yield case, "people_lo to people_hi", 90, people, held
    if case == "24 trials":
        scores = tables_of(fit, trials, True, 1, lambda _: None)["models"].iloc[0]
        yield case, "log_loss", 0, people, scores.log_loss
        yield case, "log_loss_se", 0, people, scores.log_loss_se


def fit_coverage(repeats: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scenario").mkdir()
        Path(folder, "scenario", "two_blocks.yaml").write_text(TWO_BLOCKS)
        for case in DESIGNS:
            for people, share in zip(SIZES, (1, 0.75, 0.1), strict=True):
                scores: dict[str, list[float]] = {"log_loss": [], "log_loss_se": []}
                for seed in range(max(2, round(share * repeats))):
                    shares: dict[tuple[str, int], list[float]] = {}
                    for _, quantity, aim, _, value in _fit_rows(case, people, 1000 * people + seed, folder):
                        if quantity in scores:
                            scores[quantity].append(value)
                        else:
                            shares.setdefault((quantity, aim), []).append(value)
                    for (quantity, aim), values in shares.items():
                        yield case, quantity, aim, people, float(np.mean(values))
                # The truth is the mean over repeats, which lies a little too near to each of them.
                losses, errors = map(np.array, scores.values())
                for loss, error in zip(losses, errors, strict=True):
                    held = near(loss, error * np.sqrt(1 - 1 / len(losses)), losses.mean())
                    yield case, "log_loss ± 1.96 SE", 95, people, held


def recover_coverage(repeats: int) -> Iterator[Row]:
    """Unpooled people are independent, so studies are drawn from one large fit."""
    made = run("population=wide", "scenario.trials=24", people=3000, record="trials", seed=1)
    fit, rng = fit_people(made.trials, BAYES, pooling="none"), np.random.default_rng(1)
    for at, (name, prior) in enumerate(fit.priors.items()):
        truth = made.people[name].to_numpy()
        true, found = on_prior_scale(prior, truth), on_prior_scale(prior, fit.draws[..., at]).mean(axis=1)
        r = correlation(true, found)[0]
        for people in SIZES:
            for some in rng.integers(len(true), size=(50 * repeats, people)):
                yield (
                    "unpooled",
                    f"r of {name} ± 1.96 SE",
                    95,
                    people,
                    near(*correlation(true[some], found[some]), r),
                )
        for low, value, high in zip(fit.lo[:, at], truth, fit.hi[:, at], strict=True):
            yield "unpooled", f"person's {name}", 90, 1000, holds(low, value, high)


def models_coverage(repeats: int) -> Iterator[Any]:
    """Of 90% intervals. Corvelo's design has a fifth of its 600 people, and neither has trust ratings."""
    olsen = [{"name": name, "ai": {"accuracy": own}} for name, own in (("good", 0.85), ("bad", 0.65))]
    designs = {
        "like Olsen's": {
            "scenario.blocks": olsen,
            "scenario.trials": 120,
            "scenario.difficulty": 0.5,
            "people": 39,
        },
        "like Corvelo's": {"scenario.trials": 24, "people": 120},
    }
    for (design, settings), model in product(designs.items(), ("judge", "bayes", "rw", "beta")):
        common = "scenario=advice", "policy=transparent", f"human={model}", "ratings=confidence"
        found = recover(*common, settings, replicates=repeats, seed=1)
        rows = pd.concat(found[name].assign(table=name) for name in ("recovery", "shared") if name in found)
        each = rows.groupby(["table", "parameter"], sort=False)
        case = f"{model}, {design}: {found.evidence['settled'].mean():.0%} settled"
        yield case, each.agg(r=("r", "mean"), covered=("coverage90", figure))


def train_coverage(repeats: int) -> Iterator[Row]:
    """One pair of networks is scored on samples of fresh people, of whom a fifth count as held out."""
    rng = np.random.default_rng(1)
    for case, settings in {"images": [], "rare assists": ["ai.accuracy=0.97"]}.items():
        few, many = (
            examples_from(generate("scenario=images", *settings, people=people, seed=people).trials)
            for people in (40, 3000)
        )
        predictions = train_networks(few, seed=1).networks.predict(many)
        scores = {
            "trust mse": (predictions.predicted_trust - predictions.trust).to_numpy(float) ** 2,
            "assist accuracy": ((predictions.p_assist > 0.5) == predictions.assisted).to_numpy(float),
        }
        for name, values in scores.items():
            each = values.reshape(3000, -1)
            for people in SIZES:
                person = np.repeat(np.arange(people), each.shape[1])
                for some in rng.integers(len(each), size=(25 * repeats, people)):
                    found = held_out_score(each[some].ravel(), person, person < people // 5)
                    yield case, name, 95, people, holds(found["lo"], values.mean(), found["hi"])


def assess_coverage(repeats: int) -> Iterator[Row]:
    """Two calibrated confidences, of which `learned` sees more.

    assess needs 20 right answers and 20 wrong ones, so a sample with fewer is drawn again.
    """
    rng = np.random.default_rng(1)

    def scored(items: int, accuracy: float, separation: float) -> dict[str, Any]:
        correct = rng.random(items) < accuracy
        while min(correct.sum(), (~correct).sum()) < 20:
            correct = rng.random(items) < accuracy
        gaps = np.array([[separation], [separation / 2]])
        odds = gaps * (rng.normal(size=(2, items)) + gaps * (correct - 0.5))
        prior = np.log(accuracy / (1 - accuracy))
        return score_tables({"top": expit(prior + odds[0]), "learned": expit(prior + odds.sum(0))}, correct)

    for case, items, accuracy, separation in (
        ("common errors", 50, 0.5, 1.2),
        ("common errors", 100, 0.7, 1.2),
        ("common errors", 1000, 0.7, 1.2),
        ("rare errors", 1000, 0.975, 2.2),
    ):
        truth, size = scored(2_000_000, accuracy, separation), items if items in SIZES else SIZES[0]
        for _ in range(50 * repeats):
            found = scored(items, accuracy, separation)
            scores, gains = found["scores"], found["gains"]
            for at, name in enumerate(("auroc", "brier")):
                true = truth["scores"][name][0]
                if name == "auroc":
                    yield case, name, 95, size, holds(scores.auroc_lo[0], true, scores.auroc_hi[0])
                else:
                    yield case, "brier ± 1.96 SE", 95, size, near(scores.brier[0], scores.brier_se[0], true)
                yield (
                    case,
                    f"gain in {name}",
                    95,
                    size,
                    holds(gains.lo[at], truth["gains"].gain[at], gains.hi[at]),
                )


def figure(shares: pd.Series) -> str:
    """Where every repeat held, the error is that of one more that did not."""
    if shares.isna().all():
        return "not estimable"
    error = shares.sem() or 1 / (len(shares) + 1)
    return f"{100 * shares.mean():.0f} ± {100 * error:.{0 if error >= 0.0095 else 1}f}"


COVERAGES = {
    "power": power_coverage,
    "fit": fit_coverage,
    "recover": recover_coverage,
    "train": train_coverage,
    "assess": assess_coverage,
}

if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 20
    print("| command | case | interval | aim | 20 | 100 | 1,000 |\n|---|---|---|---|---|---|---|")
    for command in sys.argv[2:] or (*COVERAGES, "models"):
        if command == "models":
            for case, table in models_coverage(repeats):
                print(
                    f"\n{case} ({time.process_time():.0f} s of CPU so far)\n{table.round(3).to_string()}",
                    flush=True,
                )
            continue
        for _, rows in groupby(COVERAGES[command](repeats), key=lambda row: row[0]):
            table = pd.DataFrame(rows, columns=["case", "quantity", "aim", "size", "held"])
            for key, own in table.groupby(["case", "quantity", "aim"], sort=False):
                figures = own.groupby("size")["held"].agg(figure).reindex(SIZES, fill_value="")
                print("|", " | ".join(map(str, (command, *key, *figures))), "|", flush=True)
