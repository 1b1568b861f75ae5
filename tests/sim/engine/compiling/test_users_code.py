"""Ordinary Python in a user's file must give what Python gives."""

import runpy
from textwrap import dedent

import numpy as np
import pytest

from trustsim.sim import run

HEADER = "import math\nimport numpy as np\n"
FOOTER = "\ndef signal(me, trial):\n    return 0.5 + f(trial.ai_confidence) / 200\n"

ORDINARY = {
    "integers": """
        def f(x):
            total = 0
            total += 1 - x
            half = 2
            half **= -1
            total += half + pow(2, -1 - (x > 0.5))
            n = 3 if x > 0.5 else 2
            total += 2 ** -n + 7 // 2 + 1 / 3
            return total + max(0, x - 0.5) + min(1, 2 * x, 0.9) + (x > 0.7) + 10**20 / 1e20
    """,
    "math": """
        def f(x):
            return (
                math.log(1 + x, 2) + math.sqrt(x) + math.erf(x) + math.exp(-x) + math.tanh(x) + x**1.5
                + (-x) ** 2 + math.floor(4 * x) + abs(x - 0.5) + math.pi + math.log1p(x)
                + math.log(0 * x + 1e-300) / math.log(0 * x + 1e-300)
            )
    """,
    "numpy on numbers": """
        from scipy.special import expit
        def f(x):
            y = np.clip(x, 0.3, 0.8) + np.exp(x)
            return y + np.maximum(x, 0.5) + np.where(x > 0.6, 1, x) + expit(x) + np.log(x + 1)
    """,
    "numpy on arrays": """
        GRID = np.linspace(0, 1, 5)
        def f(x):
            weights = np.exp(-((GRID - x) ** 2))
            return np.sum(weights * GRID) / weights.sum() + np.array([x, 1.0]).mean() + GRID[int(x * 4)]
    """,
    "lists": """
        def f(x):
            y = x * x
            if y > 0.5:
                return np.mean([x, y, 1])
            return np.max([x * k for k in range(4)]) + y
    """,
    "tables": """
        WEIGHTS = [0, 0.25, 1]
        SETTINGS = {"gain": 2, "steps": [1, 2]}
        def f(x):
            total = sum(WEIGHTS) + WEIGHTS[-1] + WEIGHTS[int(x * 2.9)] + (0, 0.5)[x > 0.5]
            for at in range(len(WEIGHTS)):
                total += WEIGHTS[at] * x
            for at, weight in enumerate(WEIGHTS):
                total += at * weight
            for step in SETTINGS["steps"]:
                total += SETTINGS["gain"] * step
            return total
    """,
    "loops": """
        def f(x):
            y, n = x, 0
            while y < 1 and n < 20:
                y, n = 2 * y, n + 1
            for k in range(100):
                if k > 10 * x:
                    break
            for j in (1, 2.5):
                for m in range(round(3 * x)):
                    n += 1
            return n + k + j + sum(v * x for v in range(40) if v % 20 == 0) + any(x > v for v in (0.5, 0.9))
    """,
    "shadowed globals": """
        i = 100
        rate = 3
        def g(x, rate=rate, *, shift=0.5):
            return rate * x + shift
        rate = 50
        def f(x):
            return sum([i * x for i in range(3)]) + g(x) + g(x, 2, shift=1.0)
    """,
    "decorators, closures and lambdas": """
        import functools
        import numba
        def doubled(function):
            @functools.wraps(function)
            def wrapper(x):
                return 2 * function(x)
            return wrapper
        @doubled
        def g(x):
            return x + 1
        def adder(amount):
            return lambda x: x + amount
        add_one = adder(1)
        add_two = adder(2)
        @numba.njit
        def h(x):
            return 3 * x
        @functools.cache
        def k(x):
            return 1
        first = k
        def k(x):
            return 5
        def f(x):
            from math import sqrt
            def inner(y):
                return sqrt(y)
            return g(x) + add_one(x) + 2 * add_two(x) + h(x) + first(x) + k(x) + inner(x)
    """,
    "records and branches": """
        from dataclasses import dataclass
        from typing import NamedTuple
        @dataclass
        class Settings:
            gain: float = 2
        class Pair(NamedTuple):
            low: float
            high: float
        SETTINGS = Settings(3)
        def f(x: float) -> float:
            '''A docstring.'''
            assert 0 <= x <= 1, "a confidence"
            if x > 2:
                raise ValueError(f"{x} is too large")
            if x < 0.5:
                y: float = 1
            elif x >= 0.5:
                y = x
            pair = Pair(x / 2, x)
            return y * SETTINGS.gain + pair.high - pair.low
    """,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_python_gives_what_python_gives(name, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(HEADER + dedent(ORDINARY[name]) + FOOTER)
    trials = run(policy=path, people=4, seed=1, record="trials").trials
    in_python = runpy.run_path(str(path))["f"]
    expected = [in_python(float(confidence)) for confidence in trials.ai_confidence]
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose(200 * (trials.signal.astype(float) - 0.5), expected, atol=1e-4)
