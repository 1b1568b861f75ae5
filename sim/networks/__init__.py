"""Trains the two networks of `policy=learned`."""

from ..errors import require_extra


def require_libraries() -> None:
    """Refuses to go on unless the libraries of the `train` extra are installed."""
    require_extra("train", "Training a network", "jax", "equinox", "optax")
