"""`judge`'s hierarchical model for NumPyro's NUTS, written from the equations and as quick as we can make it.

It takes two-option tables with every first answer and confidence, or tables in which those have no bearing on
the choice. Whatever does not depend on a parameter is worked out once, so only trust needs a scan.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from jax.scipy.special import logit, ndtr, ndtri
from numpyro.infer import MCMC, NUTS, init_to_median

from trustsim.agents.distributions import LogitNormal, LogNormal
from trustsim.scenarios.table import ai_luck, luck_share

# With so much data on each person, these mix faster centred.
CENTRED = ("confidence", "confidence_spread")
MIX = np.arange(10) / 10


def fading(values, rate, start):
    """The fading mean before each trial, over those that have a value."""
    means = pd.Series([start, *values]).ewm(alpha=rate, adjust=False, ignore_na=True).mean()
    return means.to_numpy()[:-1]


def prepared(study):
    """Columns as (person, trial), padded with trials that count for nothing."""
    table, t = study.table(), study.frame.copy()
    advice = "followed" in t
    t["advised"] = t.ai_correct.notna()
    t["followed"], t["agreed"] = (t.followed, t.agreed) if advice else (t.relied, 0.0)
    t["feedback"] = t.feedback.fillna(1) * t.advised
    t["luck"], t["share"], t["fresh"] = ai_luck(table), luck_share(table), table.fresh
    t["adviser"], t["pairing"], t["stretch"] = table.counterpart, table.pairing, table.stretch
    t["unknown"], t["difficulty"] = t.difficulty.isna() * MIX.std(), t.difficulty.fillna(MIX.mean())
    t["claim"], t["rated"] = (t.signal - 0.75).fillna(0), "self_confidence" in t
    t["confidence"] = t.get("self_confidence", 0.75)
    levels = np.unique(t.confidence.round(2))
    cuts = np.array([-50, *(levels[1:] + levels[:-1]) / 2, 50])
    level = np.searchsorted(cuts, t.confidence.round(2))
    t["low"], t["high"] = cuts[level - 1], cuts[level]

    paid = {name: t.get(f"pay_{name}", default) for name, default in
            {"rely_right": 1, "rely_wrong": -1, "self_right": 1, "self_wrong": -1}.items()}  # fmt: skip
    rely, own = paid["rely_right"] - paid["rely_wrong"], paid["self_right"] - paid["self_wrong"]
    unit = 80 / np.nanmean(rely + own)
    t["rely_share"], t["own_share"] = rely * unit / 40, own * unit / 40
    t["stakes"] = (paid["rely_wrong"] - paid["self_wrong"] + 0.75 * (rely - own)) * unit

    a = t[t.advised].copy()
    by_stretch = a.groupby("stretch")
    a["met"], count = a.groupby("pairing").cumcount(), by_stretch.cumcount()
    usual = ((by_stretch.confidence.cumsum() - a.confidence) / count).fillna(0)
    squares = (a.confidence**2).groupby(a.stretch).cumsum() - a.confidence**2 - count * usual**2
    gap = (a.confidence - usual) * count / (count + 1)
    a["contrast"] = gap * np.sqrt((count + 3) / (squares + gap**2 + 0.03))
    shown, chosen = (
        a.human_correct.where((a.feedback > 0) & advice),
        (2 * a.followed - 1).where(a.agreed == 0),
    )
    a["record"] = shown.groupby(a.stretch).transform(fading, 0.07, 0.65) - 0.65
    a["habit"] = chosen.groupby(a.stretch).transform(fading, 0.3, 0)
    a["compares"] = (a.feedback == 0) & advice
    t = t.join(a[["met", "contrast", "record", "habit", "compares"]])
    t["answered"], t["chose"] = t.human_correct.notna(), t.followed.notna()

    person, step = t.person.factorize()[0], t.groupby("person").cumcount().to_numpy()
    columns = {}
    for name in t.select_dtypes(["number", "bool", "object"], exclude="str"):
        columns[name] = np.zeros((person.max() + 1, step.max() + 1), np.float32)
        columns[name][person, step] = t[name].astype(float).fillna(0)
    columns["high"] += columns["high"] == columns["low"]
    return columns, int(t.adviser.max()) + 1


def value(prior, score):
    if isinstance(prior, LogNormal):
        return prior.median * jnp.exp(prior.sd * score)
    if isinstance(prior, LogitNormal):
        return jax.nn.sigmoid(logit(prior.median) + prior.sd * score)
    below, above = prior.tails(prior.low, prior.high)
    return prior.mean + prior.sd * (
        ndtri(below + (1 - below - above) * ndtr(score)) if below + above else score
    )


def trust_before(p, d, advisers):
    """q on each trial."""
    fall = p["letdown"] * (1 + d["claim"] / 0.75)
    rate = (
        d["feedback"] * p["alpha"] * jnp.where(d["ai_correct"] > 0, 1, fall)
        + d["compares"] * p["agreement_rate"]
    )
    rate = rate * (1 + p["first_impression"] * 5 / (5 + d["met"]))
    target, facing = (
        np.where(d["feedback"] > 0, d["ai_correct"], d["agreed"]),
        np.eye(advisers)[d["adviser"].astype(int)],
    )

    def step(q, trial):
        rate, target, fresh, facing = trial
        q = jnp.where(fresh[:, None] > 0, p["first_trust"], q)
        return q + facing * (rate / (1 + rate))[:, None] * (target[:, None] - q), (q * facing).sum(axis=1)

    trials = rate.T, target.T, d["fresh"].T, facing.swapaxes(0, 1).astype(np.float32)
    return jax.lax.scan(step, jnp.zeros((len(rate), advisers)), trials, unroll=4)[1].T


def log_likelihood(p, d, advisers):
    """For each person. Parameters are numbers, or (person, 1)."""
    clarity, side = 0.45 - d["difficulty"], 2 * d["human_correct"] - 1
    strength = (1 - d["difficulty"] - p["handicap"]) / jnp.sqrt(p["sigma_h"] ** 2 + d["unknown"] ** 2)
    strength += p["bend"] * (1 - d["difficulty"]) * clarity
    rho = p["error_correlation"]
    total = d["answered"] * jnp.log(
        ndtr(side * (strength - rho * d["luck"]) / jnp.sqrt(1 - rho**2 * d["share"])) + 1e-20
    )

    hunch = side * jnp.clip(strength, -2, 2)
    if d["rated"].any():
        centre = p["confidence"] + p["confidence_spread"] * (p["insight"] * hunch + p["ease"] * clarity)
        low, high = (
            2 * jnp.arcsinh((d[end] - centre) / (2 * p["confidence_spread"])) for end in ("low", "high")
        )
        flip = low + high > 0
        total += d["rated"] * jnp.log(
            ndtr(jnp.where(flip, -low, high)) - ndtr(jnp.where(flip, -high, low)) + 1e-12
        )

    for_self = p["doubt_weight"] * (d["confidence"] - 0.75) + p["contrast_weight"] * d["contrast"]
    for_self += p["hunch_weight"] * hunch / (jnp.abs(hunch) + 0.2) + p["record_weight"] * d["record"]
    record = logit(jnp.clip(trust_before(p, d, advisers), 0.01, 0.99))
    for_adviser = p["trust_weight"] * record + p["heed"] * d["claim"] + p["projection"] * clarity
    weighed = d["rely_share"] * for_adviser - d["own_share"] * for_self + p["beta1"] * d["stakes"]
    switch = p["beta0"] + p["gain"] * weighed + p["stickiness"] * d["habit"]
    stay = jnp.maximum(for_self + p["heed"] * d["claim"], np.log(0.1)) - logit(p["lapse"])
    chosen = jax.nn.log_sigmoid((2 * d["followed"] - 1) * jnp.where(d["agreed"] > 0, stay, switch))
    return (total + d["chose"] * jnp.maximum(chosen, np.log(1e-7))).sum(axis=1)


def model(columns, advisers, priors, fixed, hyperprior, varying):
    centres = hyperprior.means + hyperprior.sds * numpyro.sample("z", dist.Normal().expand([len(priors)]))
    numpyro.deterministic("centres", centres)
    p, people = dict(fixed), len(columns["fresh"])
    for centre, (name, prior) in zip(centres, priors.items(), strict=True):
        if name in varying:
            own = hyperprior.spreads[varying.index(name)]
            kind = (
                dist.LogNormal(np.log(own.median), own.sd)
                if isinstance(own, LogNormal)
                else dist.HalfNormal()
            )
            spread = numpyro.sample(f"{name}_sd", kind)
            if name in CENTRED and columns["rated"].any():
                centre = numpyro.sample(name, dist.Normal(centre, spread).expand([people, 1]))
            else:
                centre += spread * numpyro.sample(name, dist.Normal().expand([people, 1]))
        p[name] = value(prior, centre)
    numpyro.factor("trials", log_likelihood(p, columns, advisers).sum())


def sample(study, fit, warmup, draws, seed=0):
    """One chain, under the priors of trustsim's `fit`. Returns draws of the centres and then the spreads."""
    fixed = {name: float(own[0]) for name, own in fit.parameters.fixed.items()}
    arguments = *prepared(study), fit.parameters.priors, fixed, fit.hyperprior, fit.names
    chain = MCMC(
        NUTS(lambda: model(*arguments), init_strategy=init_to_median),
        num_warmup=warmup, num_samples=draws, progress_bar=False,
    )  # fmt: skip
    chain.run(jax.random.key(seed), extra_fields=("diverging", "num_steps"))
    found = chain.get_samples()
    draws = np.column_stack([found["centres"], *(found[f"{name}_sd"] for name in fit.names)])
    return draws, {name: np.asarray(own).mean() for name, own in chain.get_extra_fields().items()}
