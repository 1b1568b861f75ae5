"""The default trial in plain Mesa: an object a person, and a NumPy step for each. Mesa uses one core."""

import math

import mesa
import numpy as np
from scipy.special import ndtr

from . import constants as c

GRID = np.concatenate([-c.HALF_GRID, c.HALF_GRID])
DISTANCE = np.abs(GRID)
NEGATIVE = (GRID < 0).astype(float)
PLACES = np.arange(c.BALLS)


class Person(mesa.Agent):
    def __init__(self, model, sigma_h, alpha, beta0, beta1):
        super().__init__(model)
        self.sigma_h, self.alpha, self.beta0, self.beta1 = sigma_h, alpha, beta0, beta1
        self.sigma_ai, self.kept, self.broken = sigma_h, c.KEPT, c.BROKEN
        self.sums = np.zeros(len(c.METRICS))

    def step(self):
        spacing = 1 - self.random.randrange(c.LEVELS) / c.LEVELS
        percept = self.random.gauss(-spacing, self.sigma_h)
        own_right = percept < 0
        ai_right = self.model.solver_is_right(spacing)

        weight = np.exp(np.square(GRID - percept) * (-0.5 / self.sigma_h**2))
        weight /= weight.sum()
        confidence = float(weight.dot(NEGATIVE))
        scaled = DISTANCE / self.sigma_ai
        doubt = float(weight.dot(ndtr(-scaled)))
        slope = -float(weight.dot(scaled * np.exp(-0.5 * scaled * scaled)))

        pay = c.MBM_PAYOFFS
        relying = (1 - doubt) * pay.rely_right + doubt * pay.rely_wrong
        alone = confidence * pay.self_right + (1 - confidence) * pay.self_wrong
        relied = self.random.random() < 1 / (1 + math.exp(-self.beta0 - self.beta1 * (relying - alone)))
        if relied:
            team_right, score = ai_right, pay.rely_right if ai_right else pay.rely_wrong
        else:
            team_right, score = own_right, pay.self_right if own_right else pay.self_wrong

        self.learn(ai_right, doubt, slope / (self.sigma_ai * math.sqrt(2 * math.pi)))
        trust = self.kept / (self.kept + self.broken)
        over, under = relied and not ai_right, ai_right and not relied
        self.sums += own_right, ai_right, team_right, relied, over, under, confidence, 1 - doubt, trust, score

    def learn(self, ai_right, doubt, slope):
        old = self.sigma_ai
        moved = old + self.alpha * (ai_right - 1 + doubt) / min(slope, -1e-12)
        self.sigma_ai = min(max(moved, 0.8 * old, 0.02), old + 0.5, 10)
        self.kept += ai_right
        self.broken += c.LETDOWN * (1 - ai_right)


class Experiment(mesa.Model):
    def __init__(self, people, seed):
        super().__init__(rng=seed)
        Person.create_agents(self, people, *c.DING2025.draw(people, self.rng).tolist())

    def solver_is_right(self, spacing):
        arrivals = spacing * PLACES + self.rng.normal(0, c.SOLVER_NOISE, c.BALLS)
        return int(arrivals.argmin()) == 0

    def step(self):
        self.agents.do("step")


def simulate(people, trials, seed):
    model = Experiment(people, seed)
    for _ in range(trials):
        model.step()
    return dict(zip(c.METRICS, np.array(model.agents.get("sums")).T / trials, strict=True))
