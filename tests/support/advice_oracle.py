"""The advice task in plain float64 NumPy, with real answers throughout. It shares no code with trustsim.

    simulate(8000, 1, human="rw", options=5, advisers=[0.9, 0.6])

gives {metric: (mean, se)} for one block, with a classifier for each adviser.
"""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import oracle
from scipy.special import expit, ndtr, ndtri

AUROC = 0.65


def other_answer(answer, options, rng):
    return (answer + rng.integers(1, options, len(answer))) % options


def first_answers(p, skill, options, rng):
    """The truth, the person's answer and percept, and the AI's answer."""
    people = len(p.sigma_h)
    truth, difficulty = rng.integers(options, size=people), rng.choice(oracle.STANDARD_MIX, people)
    own_noise, other_noise = rng.standard_normal((2, people))
    percept = difficulty - 1 + p.handicap + p.sigma_h * (own_noise + ndtri(1 - 1 / options))
    noise = p.error_correlation * own_noise + np.sqrt(1 - p.error_correlation**2) * other_noise
    ai_right = ndtr(noise) < oracle.classifier_accuracy(difficulty, skill, options)
    advice = np.where(ai_right, truth, other_answer(truth, options, rng))
    tempted = ~ai_right & (rng.random(people) < p.error_correlation)
    first = np.where(percept < 0, truth, np.where(tempted, advice, other_answer(truth, options, rng)))
    return truth, first, percept, advice


def confidence_of(outcome, accuracy, options, rng):
    """By Bayes' rule over knowing the answer, guessing it, and guessing another."""
    knows = (options * accuracy - 1) / (options - 1)
    d_prime = np.sqrt(2) * ndtri(0.5 + (AUROC - 0.5) * accuracy / knows)
    knew = outcome * (rng.random(len(outcome)) * accuracy < knows)
    evidence = d_prime * knew + rng.standard_normal(len(outcome))
    knowing, guessing = knows * oracle.density(evidence - d_prime), (1 - knows) * oracle.density(evidence)
    return (knowing + guessing / options) / (knowing + guessing)


def trial(human, options, accuracies, skills, feedback, signals, p, minds, rng):
    who = rng.integers(len(minds), size=len(p.sigma_h))
    beliefs = {name: np.choose(who, [mind[name] for mind in minds]) for name in minds[0]}
    truth, first, percept, advice = first_answers(p, skills[who], options, rng)
    outcome = (advice == truth).astype(float)

    weights = oracle.grid_weights(percept, p.sigma_h**2)
    confidence = weights[:, oracle.GRID < 0].sum(axis=1)
    belief, learnt = oracle.believe(human, beliefs, p, weights, confidence, outcome)
    claim = np.ones(len(who))
    if signals:
        claim = confidence_of(outcome, accuracies[who], options, rng)
        belief = belief + p.heed * oracle.trust_of(beliefs) * (claim - belief)
    p_switch = expit(p.beta0 + p.beta1 * oracle.delta_eu(belief, confidence, (20, -20, 20, -20, 0)))
    final = np.where(rng.random(len(who)) < p_switch, advice, first)

    shown = {"always": True, "relied": final == advice, "never": False}[feedback]
    for name, value in (learnt | oracle.learn_trust(beliefs, p, claim, outcome)).items():
        beliefs[name] = np.where(shown, value, beliefs[name])
        for number, mind in enumerate(minds):
            mind[name] = np.where(who == number, beliefs[name], mind[name])
    return {
        "human_accuracy": first == truth,
        "ai_accuracy": advice == truth,
        "team_accuracy": final == truth,
        "team_gain": 1.0 * (final == truth) - (first == truth),
        "score": np.where(final == truth, 20, -20),
        "agreement": first == advice,
        "reliance": final == advice,
        "over_reliance": (final == advice) & (advice != truth),
        "self_confidence": confidence,
        "confidence_in_ai": belief,
        "trust": oracle.trust_of(beliefs),
        "_switched": final != first,
        "_disagreed": first != advice,
    }


def simulate(people, seed, *, human, options, advisers, feedback, signals, trials, **parameters):
    rng, values = np.random.default_rng(seed), oracle.with_defaults(oracle.PARAMETERS, parameters)
    p = SimpleNamespace(**{name: np.full(people, value, float) for name, value in values.items()})
    skills = np.array([oracle.classifier_ability(accuracy, options) for accuracy in advisers])
    minds, sums = [oracle.fresh_beliefs(human, p) for _ in advisers], defaultdict(float)
    for _ in range(trials):
        tallies = trial(human, options, np.array(advisers), skills, feedback, signals, p, minds, rng)
        for name, value in tallies.items():
            sums[name] += value
    found = {name: oracle.mean_and_se(total / trials) for name, total in sums.items() if name[0] != "_"}
    return found | {"switch_rate": oracle.pooled_ratio(sums["_switched"], sums["_disagreed"])}
