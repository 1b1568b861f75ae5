import numpy as np
import pytest
from scipy import special, stats

from trustsim.agents.distributions import Beta, LogitNormal, LogNormal, Normal, Uniform
from trustsim.sim import run

Z = np.linspace(-4, 4, 41)
U = special.ndtr(Z)


@pytest.mark.parametrize(
    ("ours", "quantiles"),
    [
        (Normal(1, 2), stats.norm(1, 2).ppf(U)),
        (Normal(1, 2, low=0, high=2.5), stats.truncnorm(-0.5, 0.75, 1, 2).ppf(U)),
        (LogNormal(0.4, 0.5), stats.lognorm(0.5, scale=0.4).ppf(U)),
        (LogNormal(1, 0.5, high=1), np.exp(stats.truncnorm(-np.inf, 0, 0, 0.5).ppf(U))),
        (LogitNormal(0.05, 0.8), special.expit(special.logit(0.05) + 0.8 * Z)),
        (Uniform(low=2, high=5), 2 + 3 * U),
        (Beta(2, 5), stats.beta(2, 5).ppf(U)),
    ],
)
def test_quantiles(ours, quantiles):
    assert ours.from_normal(Z) == pytest.approx(quantiles)


def test_the_wide_population_is_its_priors_and_independent():
    people = run("population=wide", "scenario.trials=1", people=20_000, seed=0, record="people").people
    z = np.array(
        [
            np.log(people.sigma_h / 0.4) / 0.45,
            (special.logit(people.alpha) - special.logit(0.05)) / 0.8,
            (people.beta0 - 0.6) / 0.8,
            np.log(people.beta1 / 0.18) / 0.5,
        ]
    )
    assert min(stats.kstest(row, "norm").pvalue for row in z) > 1e-4
    assert abs(np.corrcoef(z) - np.eye(4)).max() < 4 / np.sqrt(20_000)


def test_table4_is_dings_people():
    people = run("population=table4", "human.choice=threshold", seed=0, record="people").people
    assert len(people) == 21
    assert people.loc[6, ["sigma_h", "beta1", "threshold"]].tolist() == pytest.approx([1.0793, 0.1774, 0.663])


def test_an_ais_and_a_policys_parameters_take_distributions():
    spread = "{dist:uniform,low:0.5,high:0.9}"
    settings = {"ai.accuracy": spread, "policy.threshold": spread, "scenario.trials": 2000}
    people = run("policy=fixed", settings, people=200, seed=0, record="people").people
    assert abs(people["ai.accuracy"] - people.ai_accuracy).max() < 4.5 * np.sqrt(0.25 / 2000)
    assert people["policy.threshold"].corr(people.ask_rate) > 0.3
