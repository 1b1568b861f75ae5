"""Random-effects model selection (Stephan et al. 2009), with protected exceedance (Rigoux et al. 2014)."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, softmax, xlogy

from ...agents.distributions import Array

_QUANTILES = (np.arange(2000) + 0.5) / 2000


class Selection(NamedTuple):
    frequency: Array
    """The expected share of people who follow each model."""
    exceedance: Array
    """The probability that each is the commonest."""
    protected_exceedance: Array
    """The same, allowing that the models may all be equally common."""
    membership: Array
    """(person, model): the probability that the person follows the model."""


def select_models(log_evidence: Array) -> Selection:
    """From log evidences of shape (person, model), under a flat Dirichlet prior on the frequencies."""
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    models = evidence.shape[1]
    counts, membership = np.ones(models), evidence
    for _ in range(10_000):
        membership = softmax(evidence + digamma(counts), axis=1)
        before, counts = counts, 1 + membership.sum(0)
        if np.abs(counts - before).max() < 1e-7:
            break
    # A Dirichlet is independent gammas over their sum, so the commonest model has the largest gamma.
    below = gammainc(counts[:, None, None], gammaincinv(counts[:, None], _QUANTILES))
    below[range(models), range(models)] = 1
    exceedance = below.prod(0).mean(1)
    exceedance /= exceedance.sum()

    assignments = (membership * evidence - xlogy(membership, membership)).sum()
    free_energy = assignments + gammaln(models) + gammaln(counts).sum() - gammaln(counts.sum())
    null_evidence = np.logaddexp.reduce(evidence, axis=1).sum() - len(evidence) * np.log(models)
    omnibus_risk = expit(null_evidence - free_energy)
    protected = exceedance * (1 - omnibus_risk) + omnibus_risk / models
    return Selection(counts / counts.sum(), exceedance, protected, membership)
