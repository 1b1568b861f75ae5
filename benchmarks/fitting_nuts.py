"""`judge` on seven real studies, beside long runs of NumPyro's NUTS on the same model and priors.

    python benchmarks/fitting_nuts.py FOLDER RUNS [STUDY ...] [--minutes 120]

FOLDER is as for scripts/rebuild_empirical.py. RUNS keeps each study's NUTS run, which is made if it is
missing and otherwise used again. A run is saved as it grows, so one that was interrupted still serves.

Agreement is over the population's coefficients, spreads and item SDs, under three seeds of our fit. Gaps are
in NUTS's posterior SDs, and hold its Monte Carlo error too, which is about 1 / √ESS.

Speed is in one thread's processor seconds for each effective draw of the parameter that has the fewest, by
ArviZ's rank-normalised bulk ESS. Neither side pays for compiling. Ours is the median over the seeds of the
whole of `fit_people`, with its approximation and warm-up. NUTS pays for the leapfrog steps
of its warm-up and its sampling. A stored run may come from a busier machine, so those steps are counted, and
one gradient is timed again here. That favours NUTS twice: building its trees costs it nothing, and its
warm-up is spread over a long run.
"""

import os

# XLA and BLAS read these as they load. The flags are the quickest that we know for the peer.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", PJRT_NPROC="1")
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000"
)

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import arviz
import jax
import numpy as np
import pandas as pd
from measuring import machine
from peers.judge_in_numpyro import Chain, Posterior

from trustsim.sim import find_model, fit_people, read_trials
from trustsim.sim.inference.options import CHAINS
from trustsim.sim.inference.prediction import likelihood_of

JUDGE = find_model("human", {"model": "judge"})
STUDIES = (
    "jaquiery2021_dots", "olsen2019", "zhang2023", "jaquiery2021_dates", "corvelo2025", "he2025_images",
    "nguyen2022",
)  # fmt: skip
TWO_MODES = ("nguyen2022",)
"""Here NUTS starts at our means. Cold, it may be tuned in the lesser mode, and diverge on leaving it."""
SEEDS = (1, 2, 3)
NUTS_ESS, NUTS_BATCH = 400, 50
"""NUTS draws in batches until it has this least ESS, or has sampled for its `--minutes`."""
SAME_LIKELIHOOD = 1e-4
"""The most that the two log likelihoods may differ by, for each trial on average."""
HEADINGS = (
    "study", "largest gap from NUTS", "largest gap between seeds", "SD ratios", "our least ESS",
    "NUTS's least ESS", "NUTS's divergences", "our ms per effective draw", "NUTS's", "ratio",
)  # fmt: skip


def labelled(coefficient_names, coefficients, spread_names, spreads, item_sds):
    """Returns the population's draws, with a column for each parameter."""
    columns = dict(zip(coefficient_names, coefficients.T, strict=True))
    columns |= {f"spread of {name}": draws for name, draws in zip(spread_names, spreads.T, strict=True)}
    return pd.DataFrame(columns | dict(item_sds), dtype=float)


def our_draws(fit):
    population, item_sds = fit.population, fit.items.spreads if fit.items else {}
    return labelled(fit.parameters.priors, population.coefficients, fit.names, population.spreads, item_sds)


def nuts_draws(run):
    item_sds = zip(run["item_sd_names"], run["item_sds"].T, strict=True)
    return labelled(
        run["coefficient_names"], run["coefficients"], run["spread_names"], run["spreads"], item_sds
    )


def least_ess(draws, chains):
    return min(arviz.ess(draws[name].to_numpy().reshape(chains, -1), method="bulk") for name in draws)


def check_likelihood(name, fit, posterior):
    """Stops unless the peer's likelihood is ours, at an arbitrary point and with items left aside.

    It also stops unless the peer's gradient is the same compiled as not.
    """
    point = posterior.arbitrary_point()
    point.pop("items", None)
    z = np.repeat(np.asarray(posterior.parameters(point["population"])[0])[:, None], len(fit.people), axis=1)
    z[fit.varying] = point["people"]
    ours = likelihood_of(fit)(np.arange(len(fit.people)), z[..., None])[:, 0]
    theirs = np.asarray(posterior.jit(posterior.log_likelihood)(point), dtype=float).sum(axis=0)
    gap = np.abs(ours - theirs).sum() / len(fit.trials)
    if not gap < SAME_LIKELIHOOD:
        raise SystemExit(f"On {name}, the peer's log likelihood differs from ours by {gap:.2g} a trial.")
    gradient, start = jax.grad(posterior.potential), posterior.start()
    if not np.allclose(posterior.jit(gradient)(*start)["people"], gradient(*start)["people"], 1e-2, 1e-2):
        raise SystemExit(f"On {name}, compiling changes the peer's gradient.")


def nuts_run(path, posterior, minutes, start):
    if not path.exists():
        chain = Chain(posterior, start=start)
        chain.warm_up()
        path.parent.mkdir(parents=True, exist_ok=True)
        while chain.seconds["sampling"] < 60 * minutes:
            chain.draw(NUTS_BATCH)
            results, draft = chain.results(), path.with_suffix(".draft.npz")
            np.savez(draft, **results)
            draft.replace(path)
            if len(chain.diverged) >= NUTS_ESS and least_ess(nuts_draws(results), 1) >= NUTS_ESS:
                break
    with np.load(path) as stored:
        run = dict(stored)
    then, now = run["fingerprint"], posterior.fingerprint()
    if then.shape != now.shape or not np.allclose(then, now, rtol=1e-5, atol=1e-5):
        raise SystemExit(f"{path} is a run on another table, model or prior. Move it away to run NUTS again.")
    return run


def largest(gaps):
    return f"{gaps.max():.2f} ({gaps.idxmax()})"


class TimedFit(NamedTuple):
    draws: pd.DataFrame
    seconds: float


def timed_fit(name, trials, seed):
    started = time.process_time()
    fit = fit_people(trials, JUDGE, seed=seed)
    if not fit.converged:
        print(f"{name} did not converge under seed {seed}.")
    return TimedFit(our_draws(fit), time.process_time() - started)


def compare(name, folder, runs, minutes):
    """Returns the study's row of the table."""
    trials = read_trials(next(folder.rglob(f"{name}.csv"), folder / f"{name}.csv")).frame
    fit = fit_people(trials, JUDGE, sample=False)  # This one compiles, and is not timed.
    posterior = Posterior(fit)
    check_likelihood(name, fit, posterior)
    ours = [timed_fit(name, trials, seed) for seed in SEEDS]
    start = ours[0].draws.mean().to_numpy() if name in TWO_MODES else None
    run = nuts_run(runs / f"{name}.npz", posterior, minutes, start)
    reference = nuts_draws(run)

    means, sds, sizes, costs = [], [], [], []
    for draws, seconds in ours:
        if set(draws) != set(reference):
            raise SystemExit(f"On {name}, only one side has {', '.join(set(draws) ^ set(reference))}.")
        means.append((draws.mean() - reference.mean()) / reference.std())
        sds.append(draws.std() / reference.std())
        sizes.append(least_ess(draws, CHAINS))
        costs.append(seconds / sizes[-1])

    gaps, nuts_size = pd.DataFrame(means), least_ess(reference, 1)
    leapfrogs = run["warmup_leapfrogs"] + run["sampling_leapfrogs"]
    our_cost, nuts_cost = np.median(costs), leapfrogs * posterior.seconds_per_gradient() / nuts_size
    return (
        name,
        largest(gaps.abs().max()),
        largest(gaps.max() - gaps.min()),
        f"{np.min(sds):.2f} to {np.max(sds):.2f}",
        f"{np.median(sizes):,.0f}",
        f"{nuts_size:,.0f}",
        f"{run['diverged'].sum()} of {len(reference):,}",
        f"{1000 * our_cost:.1f}",
        f"{1000 * nuts_cost:.1f}",
        f"{nuts_cost / our_cost:.1f}×",
    )


def show(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--minutes", type=float, default=120, help="the most that NUTS samples a study for")
    arguments = parser.parse_args()
    print(machine())
    show(HEADINGS)
    show(["---"] * len(HEADINGS))
    for study in arguments.studies:
        show(compare(study, arguments.folder, arguments.runs, arguments.minutes))
