"""Coverage and recovery for 1,000 simulated `wide` people in ding2025.

python benchmarks/fitting_calibration.py [SEED]
"""

import sys

import numpy as np

from trustsim.sim import run
from trustsim.sim.config.catalogue import find_model
from trustsim.sim.fitting.posterior import fit_people, on_prior_scale

seed = int(sys.argv[1]) if sys.argv[1:] else 1
made = run("scenario=ding2025", "population=wide", people=1000, record="trials", seed=seed)
for pooling in ("partial", "none"):
    fit = fit_people(made.trials, find_model("human", {"model": "bayes"}), pooling=pooling, seed=seed)
    print(f"pooling={pooling}: least ess {fit.ess.min():.0f}, largest pareto_k {fit.pareto_k.max():.2f}")
    for at, (name, prior) in enumerate(fit.priors.items()):
        truth = made.people[name].to_numpy()
        covered = (fit.lo[:, at] <= truth) & (truth <= fit.hi[:, at])
        r = np.corrcoef(on_prior_scale(prior, truth), on_prior_scale(prior, fit.mean[:, at]))[0, 1]
        print(f"  {name:8} 90% intervals cover {covered.mean():.1%}, r = {r:.3f}")
