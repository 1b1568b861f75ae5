import numpy as np
import pytest

pytest.importorskip("optax")


def squared_error(guess, target):
    return (guess - target) ** 2


@pytest.mark.parametrize("may_keep_start", [False, True])
def test_an_untrained_network_comes_back_only_where_that_is_allowed(may_keep_start):
    from trustsim.sim.networks.descent import Schedule, descend

    # The row that decides when to stop happens to suit the start.
    targets, rows = np.array([1, 0], "f4"), (np.array([0]), np.array([1]))
    schedule = Schedule(0.02, 3, may_keep_start)
    found = descend(
        np.float32(0), squared_error, lambda r: (targets[r],), rows, np.random.default_rng(0), schedule
    )
    assert found == 0 if may_keep_start else found > 0.3
