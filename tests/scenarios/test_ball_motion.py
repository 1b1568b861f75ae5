from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trustsim.scenarios.ball_motion import SECONDS_SHOWN, WIDEST_SPACING, draw_balls

trials = given(st.floats(0, 1), st.integers(0, 2**32))


@trials
def test_balls_arrive_evenly_spaced_at_their_own_constant_speed(difficulty, seed):
    balls = draw_balls(difficulty, np.random.default_rng(seed))
    assert np.allclose(np.diff(np.sort(balls.arrivals)), (1 - difficulty) * WIDEST_SPACING)
    left = np.hypot(*balls.positions(SECONDS_SHOWN).T)
    assert (left > 0).all()
    speeds = (np.hypot(*balls.starts.T) - left) / SECONDS_SHOWN
    assert np.allclose(SECONDS_SHOWN + left / speeds, balls.arrivals)
    assert np.allclose(balls.positions(balls.arrivals.min())[balls.first], 0)


@trials
def test_balls_start_apart_and_inside_the_arena(difficulty, seed):
    balls = draw_balls(difficulty, np.random.default_rng(seed))
    assert (np.hypot(*balls.starts.T) + balls.radii < 1).all()
    for a, b in combinations(range(5), 2):
        assert np.hypot(*(balls.starts[a] - balls.starts[b])) > balls.radii[a] + balls.radii[b]
