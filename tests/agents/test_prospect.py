from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustsim.agents.choices.prospect import Me, gamble

DEFAULTS = {name: field.default for name, field in vars(Me).items() if not name.startswith("_")}
PAYOFFS, SHARES = st.floats(-100, 100), st.floats(0.001, 0.999)


def test_weights_are_tversky_and_kahnemans():
    me = SimpleNamespace(**DEFAULTS)
    assert gamble(me, 0.8, 20, 0) / 20 == pytest.approx(0.607, abs=1e-3)
    assert gamble(me, 0.8, 0, -20) / (-20 * 2.25) == pytest.approx(0.257, abs=1e-3)
    assert gamble(me, 0.8, 20, -20) == pytest.approx(gamble(me, 0.8, 20, 0) + gamble(me, 0.8, 0, -20))


@given(SHARES, PAYOFFS, PAYOFFS)
def test_linear_parts_give_the_expected_value(p, a, b):
    me = SimpleNamespace(**dict.fromkeys(DEFAULTS, 1))
    assert gamble(me, p, a, b) == pytest.approx(p * a + (1 - p) * b, abs=1e-9)


@given(SHARES, PAYOFFS, PAYOFFS, st.floats(0, 50))
def test_a_better_payoff_never_makes_a_gamble_worse(p, a, b, more):
    me = SimpleNamespace(**DEFAULTS)
    assert gamble(me, p, a + more, b) >= gamble(me, p, a, b) - 1e-9
    assert gamble(me, p, a, b) == pytest.approx(gamble(me, 1 - p, b, a), abs=1e-9)
