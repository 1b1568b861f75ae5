import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trustsim.sim.inference.levels import Level

SEEDS, SIZES = st.integers(0, 2**32), st.integers(1, 6)
UNITS, ENTRIES = 3, 2


def arbitrary(seed, size):
    """A level whose precisions are singular, with one population and the generator that made them."""
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(UNITS, size, max(size - 1, 1)))
    level = Level(roots @ roots.mT, rng.normal(size=(UNITS, size, 1 + ENTRIES)))
    factor = np.tril(rng.normal(size=(1, size, size)), -1) / 2 + np.diag(rng.uniform(0.3, 2, size))
    return level, rng.normal(size=(1, ENTRIES)), factor, rng


@given(SEEDS, SIZES)
def test_the_posterior_is_the_conjugate_one(seed, size):
    level, gamma, factor, _ = arbitrary(seed, size)
    posteriors = level.given(gamma, factor).posteriors
    covariances = np.linalg.inv(level.precision + np.linalg.inv(factor @ factor.mT))
    pulls = level.pulls @ np.append(1, gamma)
    np.testing.assert_allclose(posteriors.covariances, covariances, atol=1e-8)
    np.testing.assert_allclose(posteriors.means, (covariances @ pulls[..., None])[..., 0], atol=1e-8)


@given(SEEDS, SIZES)
def test_normals_undo_values(seed, size):
    level, gamma, factor, rng = arbitrary(seed, size)
    given_population, u = level.given(gamma, factor), rng.normal(size=(1, UNITS, 1, size))
    values = given_population.values(given_population.standardised(u))
    np.testing.assert_allclose(given_population.normals(values[:, :, 0]), u[:, :, 0], atol=1e-8)


@given(SEEDS, SIZES)
def test_the_gradients_are_the_slopes_of_the_log_density(seed, size):
    level, gamma, factor, rng = arbitrary(seed, size)
    u, toward = (
        rng.normal(size=(1, UNITS, 1, size)),
        (rng.normal(size=gamma.shape), rng.normal(size=factor.shape)),
    )

    def log_density(step):
        moved = level.given(gamma + step * toward[0], factor + step * toward[1])
        eta = moved.standardised(u)
        return np.sin(moved.values(eta)).sum() - (eta**2).sum() / 2 + moved.log_determinant[0]

    here = level.given(gamma, factor)
    eta = here.standardised(u)
    gradients = here.gradients(u[:, :, 0], eta[:, :, 0], np.cos(here.values(eta))[:, :, 0])
    slope = sum((gradient * direction).sum() for gradient, direction in zip(gradients, toward, strict=True))
    np.testing.assert_allclose(slope, (log_density(1e-6) - log_density(-1e-6)) / 2e-6, rtol=1e-4, atol=1e-5)
