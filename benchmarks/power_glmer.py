"""`power` with items, against lme4::glmer with crossed random effects and slopes, on the same studies.

python benchmarks/power_glmer.py [power|null|speed]

power  sets the two side by side. glmer's results are kept in peers/glmer_results.csv, by a digest of each
       study, and R is needed only for studies that are not there. All of them take about twenty minutes.
null   counts false positives on six further designs, and needs no R.
speed  times glmer on a few studies of each design. That is a lower limit on simr's route, which also
       simulates them.

Rscript must be on PATH, with lme4. Both are on conda-forge, as r-lme4.
"""

import subprocess
import sys
import tempfile
import time
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from trustsim.sim import power
from trustsim.sim.workflows.power.mixed_models import fit_crossed

PEERS = Path(__file__).with_name("peers")
CACHE = PEERS / "glmer_results.csv"
NULL_STUDIES, BATCHES = 2000, 20
TIMED_GLMER, TIMED_POWER = 5, 500
SLOPE_SD = 0.4
"""In log odds, over items and over people."""
SAVE_EVERY = 10
FORMULAS = {
    "between": "y ~ x + (1 | person) + (1 + x | item)",
    "within": "y ~ x + (1 + x | person) + (1 + x | item)",
}
OUTCOMES = {
    "team_accuracy": lambda t: t.final_answer.astype(str) == t.true_answer.astype(str),
    "agreement": lambda t: t.initial_answer.astype(str) == t.ai_answer.astype(str),
    "reliance": lambda t: t.relied,
    "switch_rate": lambda t: (t.final_answer.astype(str) == t.ai_answer.astype(str)).where(
        t.initial_answer.astype(str) != t.ai_answer.astype(str)
    ),
}


class Design(NamedTuple):
    world: str
    contrast: str
    metric: str
    subjects: str
    people: int
    items: int
    trials: int
    studies: int = 200

    def power(self, studies: int, *contrast: str, **analysis):
        """A sweep of the items keeps `power` from trying other numbers of them."""
        sizes = f"scenario.items=choice({self.items})", f"scenario.trials={self.trials}"
        return power(
            *self.world.split(),
            *contrast,
            *sizes,
            subjects=self.subjects,
            people=self.people,
            studies=studies,
            **analysis,
            cautious=False,
            seed=24,
            workers=1,
        )


# The fit was developed on three other designs, with other seeds.
ADVICE = "scenario=advice draws=0"
DESIGNS = {
    "confidence shown": Design(
        f"{ADVICE} human.accuracy=0.7 ai.accuracy=0.8 ai.auroc=0.86",
        *("policy=silent,transparent", "team_accuracy", "between", 60, 36, 36),
    ),
    "a better AI, few items": Design(
        f"{ADVICE} scenario.options=4", "ai.accuracy=0.6,0.8", "team_accuracy", "between", 40, 16, 16
    ),
    "switching, sampled items": Design(
        f"{ADVICE} human.accuracy=0.65", "human.beta0.shift=0,0.6", "switch_rate", "between", 60, 100, 25
    ),
    "feedback, within": Design(
        f"{ADVICE} human.accuracy=0.6 ai.accuracy=0.9",
        *("scenario.feedback=never,always", "team_accuracy", "within", 40, 24, 24, 50),
    ),
    "Ding's people, within": Design(
        "population=wide", "ai.accuracy=0.7,0.8", "reliance", "within", 20, 30, 30, 50
    ),
    "Ding's people, many trials": Design(
        "population=ding2025", "policy=silent,dynamic", "reliance", "between", 90, 60, 60, 50
    ),
}
# The rule for a stricter level was written with the false positives of the designs above in view, so it is
# scored on these. Both conditions have the one value of `contrast`.
NULL_DESIGNS = {
    "deferral": Design(
        f"{ADVICE} human.accuracy=0.75 ai.accuracy=0.75",
        "policy=defer",
        "team_accuracy",
        "between",
        30,
        30,
        30,
    ),
    "screening": Design(
        "scenario=triage draws=0", "policy=transparent", "team_accuracy", "between", 25, 40, 40
    ),
    "three answers, drawn populations": Design(
        "scenario=advice scenario.options=3 human.accuracy=0.55 draws=50",
        *("ai.accuracy=0.85", "team_accuracy", "between", 60, 20, 20),
    ),
    "switching, within": Design(
        f"{ADVICE} human.accuracy=0.6", "ai.accuracy=0.7", "switch_rate", "within", 24, 60, 24
    ),
    "ratings of trust": Design(ADVICE, "ai.accuracy=0.75", "trust", "between", 20, 24, 24),
    "errors of estimates": Design("scenario=estimation", "ai.noise=6", "team_error", "between", 30, 20, 20),
}


def simulated_studies(design: Design, count: int) -> dict[str, pd.DataFrame]:
    """Returns the studies that `power` simulates, as a user's test is given them, by their digests."""
    studies, groups = {}, 2 if design.subjects == "between" else 1

    def keep(trials: pd.DataFrame) -> bool:
        if trials.person.nunique() == groups * design.people:
            study = pd.DataFrame(
                {
                    "person": trials.person.factorize()[0],
                    "item": trials["item"].astype(str).factorize()[0],
                    "x": trials.condition.factorize()[0] - 0.5,
                    "y": OUTCOMES[design.metric](trials).astype(float),
                }
            )
            studies[sha256(study.to_csv(index=False).encode()).hexdigest()[:12]] = study
        return True

    design.power(count, design.contrast, test=keep)
    assert len(studies) == count
    return studies


def run_glmer(design: Design, studies: dict[str, pd.DataFrame]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{digest}.csv") for digest in studies]
        for file, study in zip(files, studies.values(), strict=True):
            study.dropna().to_csv(file, index=False)
        command = ["Rscript", PEERS / "glmer.R", FORMULAS[design.subjects], *files]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    rows = [line.split(",") for line in lines]
    return pd.DataFrame(rows, columns=["study", "z", "seconds"]).set_index("study").astype(float)


def cached_glmer(design: Design, studies: dict[str, pd.DataFrame]) -> pd.DataFrame:
    results = pd.read_csv(CACHE, dtype={"study": str}).set_index("study")
    new = [digest for digest in studies if digest not in results.index]
    for first in range(0, len(new), SAVE_EVERY):
        fits = run_glmer(design, {digest: studies[digest] for digest in new[first : first + SAVE_EVERY]})
        results = pd.concat([results, fits])
        results.to_csv(CACHE)
    return results.loc[list(studies)]


def our_z(design: Design, studies: dict[str, pd.DataFrame]) -> np.ndarray:
    ordered = [study.sort_values(["x", "person"], kind="stable") for study in studies.values()]
    outcomes, items = (
        np.reshape([study[name] for study in ordered], (len(ordered), 2, design.people, -1))
        for name in ("y", "item")
    )
    fit = fit_crossed(outcomes, items, 2 if design.subjects == "between" else 1, np.array([[-1, 1]]), True)
    return (fit.estimate / np.sqrt(fit.variance))[:, 0]


def compare_power() -> None:
    """Power is for the expected direction, at 0.05 and at any stricter level that `power` chooses.

    The gap's standard error is that of a paired difference.
    """
    for name, design in DESIGNS.items():
        studies = simulated_studies(design, design.studies)
        z = np.array([our_z(design, studies), cached_glmer(design, studies).z])
        for calibrate in (False, True):
            asked = {"metric": design.metric, "calibrate": calibrate}
            row = design.power(design.studies, design.contrast, **asked).power.iloc[0]
            ours, theirs = row.direction * z > -ndtri(row.level / 2)
            error = np.std(1.0 * ours - theirs) / np.sqrt(design.studies)
            print(
                f"{name}, at {row.level:.3g}: power {row.power:.3f}, glmer {theirs.mean():.3f}, "
                f"gap {row.power - theirs.mean():+.3f} (SE {error:.3f})",
                flush=True,
            )


def with_no_mean_effect(design: Design, rng: np.random.Generator) -> float:
    """Returns the false positives where the effect differs between items, and between people, about 0."""
    shape = NULL_STUDIES // BATCHES, 2, design.people
    groups, x, detections = 2 if design.subjects == "between" else 1, np.array([-0.5, 0.5])[:, None], []
    for _ in range(BATCHES):
        items = rng.random((*shape, design.items)).argsort()[..., : design.trials]
        of_items = rng.normal(1, 1, (shape[0], 1, design.items))
        of_items = of_items + x * rng.normal(0, SLOPE_SD, of_items.shape)
        of_people = rng.normal(0, 0.7, (shape[0], groups, design.people))
        of_people = of_people + x * rng.normal(0, SLOPE_SD * (groups == 1), (shape[0], 1, design.people))
        log_odds = of_people[..., None] + np.take_along_axis(of_items[:, :, None], items, axis=-1)
        outcomes = 1.0 * (rng.random(items.shape) < expit(log_odds))
        detections.append(fit_crossed(outcomes, items, groups, np.array([[-1, 1]]), True).p_value < 0.05)
    return float(np.mean(detections))


def count_false_positives() -> None:
    """`power` chooses its level on other studies than those that it counts."""
    for name, design in NULL_DESIGNS.items():
        plain = calibrated = design.power(NULL_STUDIES, design.contrast, metric=design.metric).power.iloc[0]
        if calibrated.level < 0.05:
            unadjusted = design.power(NULL_STUDIES, design.contrast, metric=design.metric, calibrate=False)
            plain = unadjusted.power.iloc[0]
        print(
            f"{name}: {plain.power:.1%} at 0.05, and {calibrated.power:.1%} at {calibrated.level:.3g}",
            flush=True,
        )
    for name, design in DESIGNS.items():
        rate = with_no_mean_effect(design, np.random.default_rng(24))
        print(f"{name}, with random slopes about 0: {rate:.1%} at 0.05", flush=True)


def compare_speed() -> None:
    """The time of `power` is that of the whole call, which also gives the curve up to the design's size.

    A huge smallest effect keeps it from going on to larger studies.
    """
    for name, design in DESIGNS.items():
        studies = list(simulated_studies(design, 10).items())[:TIMED_GLMER]
        theirs = run_glmer(design, dict(studies)).seconds.mean()
        design.power(10, design.contrast, metric=design.metric, smallest_effect=1)
        started = time.process_time()
        design.power(TIMED_POWER, design.contrast, metric=design.metric, smallest_effect=1)
        ours = (time.process_time() - started) / TIMED_POWER
        print(
            f"{name}: glmer {theirs:.2f} s a study, power {1e3 * ours:.1f} ms, {theirs / ours:.0f}×",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"power": compare_power, "null": count_false_positives, "speed": compare_speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
