"""One person's `bayes` fit by Stan's NUTS.

Needs cmdstanpy, and CmdStan at the path in the CMDSTAN environment variable. With conda-forge's
`cmdstan` package, activating its environment sets that variable and the compiler.
"""

import functools
import os
import shutil
import time
from hashlib import sha256
from pathlib import Path

from cmdstanpy import CmdStanModel

from trustsim.sim.engine.compiling.cache import cache_folder

from .constants import MBM_PAYOFFS

PARAMETERS = ["sigma_h", "alpha", "beta0", "beta1"]


@functools.cache
def build():
    """Compile the model into trustsim's cache folder, where later runs find it."""
    if "CMDSTAN" not in os.environ:
        raise RuntimeError("Set CMDSTAN to the folder that holds CmdStan's makefile.")
    source = Path(__file__).with_name("bayes.stan")
    digest = sha256(source.read_bytes() + os.environ["CMDSTAN"].encode()).hexdigest()[:12]
    copy = cache_folder() / f"stan_{digest}" / source.name
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(source, copy)
    return CmdStanModel(
        stan_file=copy, stanc_options={"O1": True}, cpp_options={"STAN_NO_RANGE_CHECKS": True}
    )


def stan_data(frame):
    if frame["person"].nunique() != 1:
        raise ValueError("Pass one person's trials.")
    frame = frame.sort_values(["block", "trial"])
    alone = frame["ai_correct"].isna()
    solo, team = frame[alone], frame[~alone]
    return {
        "n_solo": len(solo),
        "solo_strength": solo["difficulty"].to_numpy() - 1,
        "solo_correct": solo["human_correct"].to_numpy(int),
        "n": len(team),
        "strength": team["difficulty"].to_numpy() - 1,
        "fresh": (~team["block"].duplicated()).to_numpy(int),
        **{name: team[name].to_numpy(int) for name in ("human_correct", "ai_correct", "relied")},
        **MBM_PAYOFFS._asdict(),
    }


def fit(frame, seed):
    """Draws from one chain of 500 + 500, and the seconds that sampling took, without compiling."""
    model, data = build(), stan_data(frame)
    start = time.perf_counter()
    chain = model.sample(data, chains=1, iter_warmup=500, iter_sampling=500, seed=seed, show_progress=False)
    seconds = time.perf_counter() - start
    return chain.draws_pd(PARAMETERS), seconds
