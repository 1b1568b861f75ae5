"""The model in plain float64 NumPy and SciPy: slow, literal, and sharing no code with trustsim.

    simulate(20_000, 1, policy="dynamic", blocks=[{"name": "a", "accuracy": 0.9}], sigma_h=0.3)

gives {block name or "overall": {metric: (mean, se)}}. What is undefined is (nan, nan). A solo block has only
human_accuracy and self_confidence, and stays out of "overall". Blocks run in the order given.
"""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr, ndtri, softmax

STANDARD_MIX = np.arange(10) / 10
GRID = np.concatenate([np.arange(-10, 0), np.arange(1, 11)]) / 10

PARAMETERS = {
    "sigma_h": 0.4,
    "sigma_m": 0.0,
    "handicap": 0.0,
    "alpha": 0.034,
    "floor": 0.5,
    "beta0": 0.6,
    "beta1": 0.18,
    "rely_threshold": np.nan,  # a number turns on Ding's deterministic choice
    "heed": 1.0,
    "letdown": 2.0,
    "forgetting": 0.0,
    "w_success": 1.0,
    "w_failure": 2.0,
    "error_correlation": 0.0,
    "threshold": 0.5,
    "rate": 0.2,
    "ask_cost": 0.0,
    "override_cost": 0.0,
}
# What a block leaves out comes from here, never from the block before it.
BLOCK = {
    "trials": 100,
    "difficulty": STANDARD_MIX,
    "payoffs": (30, -30, 10, -10, 0),
    "accuracy": 0.8,
    "bias": 0.0,
    "carry_on": False,
    "feedback": "always",
    "solo": False,
}
AUROC = {"mbm_solver": 0.9, "classifier": 0.97}
PLAIN_MEANS = (
    "human_accuracy",
    "ai_accuracy",
    "team_accuracy",
    "reliance",
    "over_reliance",
    "under_reliance",
    "self_confidence",
    "confidence_in_ai",
    "trust",
    "ask_rate",
    "signal_rate",
    "score",
    "value",
)
METRICS = (*PLAIN_MEANS, "rair", "rsr", "compliance", "synergy")
UNDEFINED = (np.nan, np.nan)


def density(z):
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def solver_accuracy(difficulty, noise, options=5):
    gaps = np.arange(1, options) * (1 - difficulty) / noise
    return quad(lambda z: density(z) * ndtr(gaps - z).prod(), -10, 10)[0]


def solver_noise(accuracy, options=5):
    def excess(noise):
        return np.mean([solver_accuracy(d, noise, options) for d in STANDARD_MIX]) - accuracy

    return brentq(excess, 1e-3, 1e6)


def classifier_accuracy(difficulty, ability, options=10):
    return 1 / options + (1 - 1 / options) * expit(ability - 4.5 * difficulty)


def classifier_ability(accuracy, options=10):
    return brentq(lambda a: classifier_accuracy(STANDARD_MIX, a, options).mean() - accuracy, -40, 40)


def ai_is_right(ai, skill, options, difficulty, draw, shared, rng):
    """A high draw makes the AI wrong, as a high percept noise makes the person wrong."""
    if ai == "classifier":
        return ndtr(draw) < classifier_accuracy(difficulty, skill, options)
    if shared:
        levels, level = np.unique(difficulty, return_inverse=True)
        return ndtr(draw) < np.array([solver_accuracy(each, skill, options) for each in levels])[level]
    noise = np.column_stack([draw, rng.standard_normal((len(draw), options - 1))])
    arrivals = np.outer(1 - difficulty, np.arange(options)) + skill * noise
    return arrivals.argmin(axis=1) == 0


def grid_weights(percept, variance):
    return softmax(-((percept[:, None] - GRID) ** 2) / (2 * variance[:, None]), axis=1)


def bayes_doubt(weights, sigma_ai, floor):
    """1 - P0, and D = dP0/dsigma_ai."""
    k = 2 * (1 - floor)
    scaled = np.abs(GRID) / sigma_ai[:, None]
    doubt = k * (weights * ndtr(-scaled)).sum(axis=1)
    slope = -k * (weights * scaled * density(scaled)).sum(axis=1) / sigma_ai
    return doubt, slope


def bayes_learn(sigma_ai, alpha, outcome, doubt, slope):
    error = (outcome - 1) + doubt  # o - P0, in an order that keeps a tiny doubt
    moved = sigma_ai + alpha * error / np.minimum(slope, -1e-12)
    return np.clip(np.clip(moved, 0.8 * sigma_ai, sigma_ai + 0.5), 0.02, 10)


def delta_eu(belief, confidence, payoffs):
    rely_right, rely_wrong, self_right, self_wrong, takeover = payoffs
    relying = belief * rely_right + (1 - belief) * rely_wrong
    return relying - (confidence * self_right + (1 - confidence) * self_wrong - belief * takeover)


def fresh_beliefs(human, p):
    ones = np.ones_like(p.sigma_h)
    own = {
        "bayes": {"sigma_ai": p.sigma_h},
        "rw": {"q": 0.75 * ones},
        "beta": {"a": 3 * ones, "b": ones},
        "projection": {},
    }
    return {"kept": 2 * ones, "broken": ones, **own[human]}


def believe(human, beliefs, p, weights, confidence, outcome):
    """P0, and the beliefs that the person will hold if shown the outcome."""
    if human == "bayes":
        doubt, slope = bayes_doubt(weights, beliefs["sigma_ai"], p.floor)
        return 1 - doubt, {"sigma_ai": bayes_learn(beliefs["sigma_ai"], p.alpha, outcome, doubt, slope)}
    if human == "rw":
        q = beliefs["q"]
        return q, {"q": q + p.alpha * (outcome - q)}
    if human == "beta":
        a, b = beliefs["a"], beliefs["b"]
        return a / (a + b), {"a": a + p.w_success * outcome, "b": b + p.w_failure * (1 - outcome)}
    return np.maximum(confidence, 1 - confidence), {}


def trust_of(beliefs):
    return beliefs["kept"] / (beliefs["kept"] + beliefs["broken"])


def learn_trust(beliefs, p, claim, outcome):
    miss = (claim - outcome) ** 2
    kept = beliefs["kept"] + p.forgetting * (2 - beliefs["kept"])
    broken = beliefs["broken"] + p.forgetting * (1 - beliefs["broken"])
    return {"kept": kept + 1 - miss, "broken": broken + p.letdown * miss}


class Policy:
    def __init__(self, name, p):
        self.name, self.rate, self.threshold = name, p.rate, p.threshold
        self.mistakes = np.zeros((len(p.rate), 5), bool)  # on the last five trials with feedback

    def signal(self, ai_confidence, outcome, rng):
        """m, or nan for silence."""
        verdict = np.where(ai_confidence < self.threshold, 0.0, 1.0)
        return {
            "silent": np.full(len(outcome), np.nan),
            "transparent": ai_confidence,
            "fixed": verdict,
            "dynamic": verdict,
            "cue": np.where(self.mistakes.sum(axis=1) >= 2, verdict, np.nan),
            "random": np.where(rng.random(len(outcome)) < self.rate, 0.0, 1.0),
            "oracle": outcome,
        }[self.name]

    def learn(self, signal, relied, ai_right, shown):
        if self.name == "dynamic":  # it sees the choice even without feedback
            ignored, helped_unasked = (signal == 0) & relied, (signal == 1) & ~relied
            self.threshold = np.clip(self.threshold - 0.05 * ignored + 0.05 * helped_unasked, 0, 1)
        shifted = np.column_stack([self.mistakes[:, 1:], relied != ai_right])
        self.mistakes = np.where(shown[:, None], shifted, self.mistakes)


def trial(human, ai, options, block, p, beliefs, policy, rng):
    """Play one trial for everyone, updating beliefs and policy. Returns what is tallied."""
    people = len(p.sigma_h)
    z_percept, z_meta, z_ai, z_evidence = rng.standard_normal((4, people))
    difficulty = rng.choice(np.atleast_1d(block.difficulty), people)

    percept = difficulty - 1 + p.handicap + p.sigma_h * z_percept
    own_right = percept < 0
    weights = grid_weights(percept + p.sigma_m * z_meta, p.sigma_h**2 + p.sigma_m**2)
    confidence = weights[:, GRID < 0].sum(axis=1)
    if block.solo:
        return {"human_accuracy": own_right, "self_confidence": confidence}

    draw = p.error_correlation * z_percept + np.sqrt(1 - p.error_correlation**2) * z_ai
    ai_right = ai_is_right(ai, block.skill, options, difficulty, draw, p.error_correlation.any(), rng)
    outcome = ai_right.astype(float)
    d_prime = np.sqrt(2) * ndtri(block.auroc)
    evidence = d_prime * (outcome - 0.5) + z_evidence
    ai_confidence = expit(d_prime * evidence + logit(block.assumed_accuracy) + block.bias)
    signal = policy.signal(ai_confidence, outcome, rng)
    silent = np.isnan(signal)

    unprompted, learnt = believe(human, beliefs, p, weights, confidence, outcome)
    heeded = p.heed * trust_of(beliefs)
    belief = np.where(silent, unprompted, heeded * signal + (1 - heeded) * unprompted)
    p_rely = expit(p.beta0 + p.beta1 * delta_eu(belief, confidence, block.payoffs))
    relied = p_rely > np.where(np.isnan(p.rely_threshold), rng.random(people), p.rely_threshold)

    shown = {"always": np.ones(people, bool), "relied": relied}[block.feedback]
    learnt |= learn_trust(beliefs, p, np.where(silent, 1.0, signal), outcome)
    for name, value in learnt.items():
        beliefs[name] = np.where(shown, value, beliefs[name])
    policy.learn(signal, relied, ai_right, shown)

    rely_right, rely_wrong, self_right, self_wrong, takeover = block.payoffs
    alone = np.where(own_right, self_right, self_wrong) - takeover * outcome
    team_right = np.where(relied, ai_right, own_right)
    # A confidence lies strictly between 0 and 1, even where it rounds to either.
    told = ~silent & (policy.name != "transparent")
    asked = told & (signal == 0)
    return {
        "human_accuracy": own_right,
        "ai_accuracy": ai_right,
        "team_accuracy": team_right,
        "reliance": relied,
        "over_reliance": relied & ~ai_right,
        "under_reliance": ~relied & ai_right,
        "self_confidence": confidence,
        "confidence_in_ai": belief,
        "trust": trust_of(beliefs),
        "ask_rate": asked,
        "signal_rate": ~silent,
        "score": np.where(relied, np.where(ai_right, rely_right, rely_wrong), alone),
        "value": team_right - p.ask_cost * asked - p.override_cost * ~relied,
        "told": told,
        "complied": told & (relied == (signal == 1)),
        "only_ai_right": ai_right & ~own_right,
        "rightly_relied": ai_right & ~own_right & relied,
        "only_own_right": own_right & ~ai_right,
        "rightly_overrode": own_right & ~ai_right & ~relied,
    }


def mean_and_se(values):
    if len(values) == 0:
        return UNDEFINED
    se = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return float(values.mean()), float(se)


def pooled_ratio(hits, chances):
    """The SE is the delta method's, with people as the sampled units."""
    if chances.sum() == 0:
        return UNDEFINED
    ratio = hits.sum() / chances.sum()
    return float(ratio), mean_and_se((hits - ratio * chances) / chances.mean())[1]


def summarise(sums):
    means = {name: sums[name] / sums["trials"] for name in PLAIN_MEANS if name in sums}
    result = dict.fromkeys(METRICS, UNDEFINED) | {name: mean_and_se(v) for name, v in means.items()}
    if "reliance" in sums:
        better = max(means["human_accuracy"], means["ai_accuracy"], key=np.mean)
        told = sums["told"] > 0
        result["synergy"] = mean_and_se(means["team_accuracy"] - better)
        result["compliance"] = mean_and_se(sums["complied"][told] / sums["told"][told])
        result["rair"] = pooled_ratio(sums["rightly_relied"], sums["only_ai_right"])
        result["rsr"] = pooled_ratio(sums["rightly_overrode"], sums["only_own_right"])
    return result


def with_defaults(defaults, given):
    if unknown := given.keys() - defaults.keys():
        raise TypeError(f"unknown settings: {sorted(unknown)}")
    return defaults | given


def simulate(
    people, seed, *, human="bayes", ai="mbm_solver", policy="silent", options=5, blocks=({},), **parameters
):
    rng = np.random.default_rng(seed)
    values = with_defaults(PARAMETERS, parameters)
    p = SimpleNamespace(**{name: np.full(people, value, float) for name, value in values.items()})
    solve_skill = {"mbm_solver": solver_noise, "classifier": classifier_ability}[ai]
    sums = defaultdict(lambda: defaultdict(float))
    for index, given in enumerate(blocks):
        defaults = BLOCK | {"name": str(index), "auroc": AUROC[ai], "policy": policy}
        block = SimpleNamespace(**with_defaults(defaults, given))
        if index == 0 or not block.carry_on:
            beliefs, active, assumed_accuracy = fresh_beliefs(human, p), None, block.accuracy
        elif block.accuracy > with_defaults(defaults, blocks[index - 1])["accuracy"]:
            assumed_accuracy = block.accuracy
        if active is None or active.name != block.policy:
            active = Policy(block.policy, p)
        block.skill, block.assumed_accuracy = solve_skill(block.accuracy, options), assumed_accuracy
        for _ in range(block.trials):
            tallies = {"trials": 1, **trial(human, ai, options, block, p, beliefs, active, rng)}
            for scope in [block.name] if block.solo else [block.name, "overall"]:
                for name, value in tallies.items():
                    sums[scope][name] += value
    return {scope: summarise(sums[scope]) for scope in dict.fromkeys([*sums, "overall"])}
