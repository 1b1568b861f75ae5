"""Trains the two networks of `policy=learned`."""

from ..errors import require_extra


def require_libraries() -> None:
    require_extra("train", "Training a network", "jax", "equinox", "optax")
