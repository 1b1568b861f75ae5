import math
from importlib import import_module

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustsim.agents.humans._perception import perceive
from trustsim.sim import InputError
from trustsim.sim.engine.compiling.translate import translate

LEVELS = (0.1, 0.2, 0.4)


def compiled(function, single=True):
    inner = translate(function, single).function
    return numba.njit(lambda x: inner(x))


def mixed(x):
    return max(0, 1 - x) * 0.1 + 2 * x / 3


def looping(x):
    total = 0.0
    for level in LEVELS:
        for power in range(1, 3):
            total += (level * x) ** power
    for count in range(5):
        if count > 2:
            break
    return total + level + count + sum(LEVELS[j] * x for j in range(len(LEVELS)))


def exponential(x):
    return math.exp(x)


def confidence(x):
    return perceive(x, 0.4, 0.0).confidence


def recursive(x):
    return x if x < 1 else recursive(x / 2)


@pytest.mark.parametrize(("single", "kind"), [(True, numba.float32), (False, numba.float64)])
def test_literals_do_not_widen_single_precision(single, kind):
    function = compiled(mixed, single)
    assert function(np.float32(0.3)) == pytest.approx(mixed(0.3), rel=1e-6)
    assert function.nopython_signatures[0].return_type == kind


@pytest.mark.parametrize("function", [looping, exponential, confidence])
def test_rewrites_keep_the_meaning(function):
    fast = compiled(function)

    @given(st.floats(-3, 3, width=32))
    def agrees(x):
        assert fast(np.float32(x)) == pytest.approx(function(x), rel=1e-4, abs=1e-6)

    agrees()


def test_short_loops_are_unrolled_and_library_calls_replaced():
    names = translate(looping).function.py_func.__code__.co_names
    assert not any(name.startswith("LEVELS") for name in names)
    assert sum(name.startswith("range") for name in names) == 1  # the loop that breaks
    assert isinstance(
        translate(exponential).function.py_func.__globals__["exp_1_"], numba.core.registry.CPUDispatcher
    )


def test_the_digest_follows_callees_and_constants_but_not_comments(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    text = "import numpy as np\nT = np.array([1.0, 2.0])\nK = 2\n"
    text += "def g(x):\n    return K * x + T.sum()\ndef f(x):\n    return g(x)\n"
    edits = [("", ""), ("g(x)\n", "g(x)  # why\n"), ("K = 2", "K = 3"), ("K * x", "K + x"), ("2.0]", "2.5]")]
    for number, edit in enumerate(edits):
        (tmp_path / f"digested_{number}.py").write_text(text.replace(*edit))
    digests = [translate(import_module(f"digested_{number}").f).digest for number in range(len(edits))]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 4


def test_recursion_is_refused():
    with pytest.raises(InputError, match="recursive calls itself"):
        translate(recursive)
