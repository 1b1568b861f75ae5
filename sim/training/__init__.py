"""Trains the two networks of `policy=learned`."""

from importlib.util import find_spec

from ..errors import InputError


def require_libraries() -> None:
    for library in ("jax", "equinox", "optax"):
        if find_spec(library) is None:
            raise InputError(f"Training a network needs {library}: pip install 'trustsim[train]'.")
