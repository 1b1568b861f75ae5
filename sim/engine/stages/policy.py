"""The policy's part of a trial. Its hooks get only the views that a real system could have."""

from typing import Any

from numba.np.numpy_support import carray

from ..layout import LANES, REGIONS, WIDTH

_FIRST_OWN = REGIONS["policy"].start


def start(model: Any, me: Any, data: Any) -> None:
    model.start(me, data)


def signal(model: Any, me: Any, trial: Any, signalling: Any, data: Any) -> None:
    trial.signal = model.signal(me, signalling, data)


def foresee(model: Any, me: Any, trial: Any, foreseeing: Any, data: Any) -> None:
    """Stands in for `signal` where a policy declares SEES_OUTCOME."""
    trial.signal = model.signal(me, foreseeing, data)


def observe(model: Any, me: Any, observing: Any, data: Any) -> None:
    model.observe(me, observing, data)


def update_all(model: Any, lanes: Any, count: int, data: Any) -> None:
    """For work too large for one loop over people. The hook gets the policy's own columns, and no others."""
    model.update_all(carray(lanes, (WIDTH, LANES))[_FIRST_OWN:], count, data)
