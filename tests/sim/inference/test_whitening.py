import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trustsim.sim.inference.levels import Level
from trustsim.sim.inference.whitening import Whitening

SEEDS, SIZES = st.integers(0, 2**32), st.integers(1, 6)
UNITS, COEFFICIENTS = 3, 2


def population(rng, size):
    factor = np.tril(rng.normal(size=(1, size, size)), -1) / 2 + np.diag(rng.uniform(0.5, 2, size))
    return rng.normal(size=(1, COEFFICIENTS)), factor


def arbitrary(seed, size):
    """A level and its whitening under one population, with another population and some u."""
    rng = np.random.default_rng(seed)
    roots, (theta, factor) = rng.normal(size=(UNITS, size, size)), population(rng, size)
    level = Level(roots @ roots.mT, rng.normal(size=(UNITS, size, 1 + COEFFICIENTS)))
    whitening = Whitening.of(level.given(theta, factor), theta[0], COEFFICIENTS)
    return level, whitening, population(rng, size), rng.normal(size=(1, size, UNITS)), rng


@given(SEEDS)
def test_one_gaussian_coordinate_is_whitened_exactly_under_any_population(seed):
    level, whitening, (theta, factor), u, _ = arbitrary(seed, 1)
    values = factor @ whitening.standardised(whitening.frame(theta, factor), u)
    np.testing.assert_allclose(values.mT, level.given(theta, factor).values(u.mT), atol=1e-4)


@given(SEEDS, SIZES)
def test_normals_undo_standardised(seed, size):
    _, whitening, other, u, _ = arbitrary(seed, size)
    frame = whitening.frame(*other)
    np.testing.assert_allclose(whitening.normals(frame, whitening.standardised(frame, u)), u, atol=1e-3)


@given(SEEDS, SIZES)
def test_the_gradients_are_the_slopes_of_the_log_density(seed, size):
    _, whitening, (theta, factor), u, rng = arbitrary(seed, size)
    point = theta, factor, u
    toward = [rng.normal(size=part.shape) for part in point]

    def log_density(step):
        theta, factor, u = (part + step * direction for part, direction in zip(point, toward, strict=True))
        frame = whitening.frame(theta, factor)
        eta = whitening.standardised(frame, u)
        return np.sin(factor @ eta).sum() - (eta**2).sum() / 2 + frame.log_determinant[0]

    frame = whitening.frame(theta, factor)
    eta = whitening.standardised(frame, u)
    here = frame, eta, np.cos(factor @ eta)
    gradients = *whitening.gradients_in_population(*here), whitening.gradient_in_normals(*here)
    terms = np.concatenate([np.ravel(a * b) for a, b in zip(gradients, toward, strict=True)])
    # The frame is in single precision, so the difference takes a long step.
    assert abs(terms.sum() - (log_density(1e-3) - log_density(-1e-3)) / 2e-3) < 5e-3 * np.abs(terms).sum()
