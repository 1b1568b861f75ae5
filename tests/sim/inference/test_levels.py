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
