"""NumPyro's NUTS on the hierarchical model of `judge`, with items, tuned as well as we can.

The population is a standard normal vector a priori, which gives the coefficients, the spreads between people
and the SDs of items' effects. Each person's z-value and each item's effect is Normal(μ, σ²), and is sampled
partly centred: if its likelihood is roughly exp(h·z − λ·z²/2), the sampler moves x, where

    z = v·(h + μ/σ²) + √v·x,    v = 1 / (λ + 1/σ²).

That is non-centred at λ = 0, and centred as λ grows. Any λ and h leave the posterior as it is. The chain
starts untuned, and each window of warm-up estimates them again, with a dense metric for the population.
"""

import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc import hmc
from numpyro.infer.hmc_util import dual_averaging
from scipy.linalg import fractional_matrix_power

from trustsim.agents.distributions import Normal

from .judge_in_jax import Study, log_likelihood, value

ITEM_SD_PRIOR = Normal(0, 1, low=0)
WINDOWS = (15, 15, 25, 60, 120)
"""The iterations of warm-up after which the sampler is tuned again."""
LAST_WINDOW = 40
"""The iterations that then adapt the step size alone."""
TARGET_ACCEPTANCE = 0.8
EARLY_WINDOWS = 3
"""These have short trajectories, and a diagonal metric."""
MOST_DOUBLINGS, MOST_DOUBLINGS_EARLY = 9, 6
FIRST_SCALE, FIRST_STEP = 0.1, 0.05
METRIC_PRIOR_DRAWS = 15
"""The latest metric counts for so many draws in the next."""


class Site(NamedTuple):
    """The Gaussian stand-in for the likelihood of some effects."""

    precision: Any
    shift: Any


class Tuning(NamedTuple):
    factor: Any
    """The population is this matrix times the sampler's coordinates."""
    sites: dict[str, Site]


class Posterior:
    """The posterior of a trustsim fit that has no effects and no correlations.

    A point has the `population`, the z-values of `people` as (parameter, person), and the effects of any
    `items` as (effect, item). A position has the same parts, in the sampler's coordinates.
    """

    def __init__(self, specification):
        if specification.design.terms or specification.hyperprior.correlated:
            raise ValueError("This peer has no effects and no correlations.")
        self.study, self.names = Study(specification.steps), specification.names
        self.priors, self.hyperprior = specification.parameters.priors, specification.hyperprior
        self.varying, self.people = specification.varying, specification.people
        self.fixed = {name: held.item() for name, held in specification.parameters.fixed.items()}
        self.sd_priors = [*self.hyperprior.spreads, *(ITEM_SD_PRIOR for _ in self.study.item_effects)]
        self.shapes = {"people": (len(self.names), self.study.people)}
        if self.study.items:
            self.shapes["items"] = (len(self.study.item_effects), len(self.study.items))
        self.item_scales = specification.items.scales.tolist() if specification.items else []
        self.size = len(self.priors) + len(self.sd_priors)

    def jit(self, function):
        """Under XLA's defaults in JAX 0.10, the filter's compiled gradient is not the one that JAX gives
        without compiling. Its library of reductions also slows the other tables down."""
        options = {"xla_cpu_experimental_ynn_fusion_type": ""}
        if self.study.memories is None:
            options["xla_cpu_use_fusion_emitters"] = False
        return jax.jit(function, compiler_options=options)

    def parameters(self, population):
        """Returns the coefficients, the spreads between people, and the SDs of items' effects."""
        count = len(self.priors)
        sds = jnp.stack([value(prior, population[at]) for at, prior in enumerate(self.sd_priors, count)])
        coefficients = self.hyperprior.means + self.hyperprior.sds * population[:count]
        return coefficients, sds[: len(self.names)], sds[len(self.names) :]

    def _effect_priors(self, population):
        coefficients, spreads, item_sds = self.parameters(population)
        return {
            "people": (coefficients[self.varying, None], spreads[:, None]),
            "items": (0, item_sds[:, None]),
        }

    def _conditionals(self, population, sites):
        """Returns the mean and the SD of each effect, were its site its likelihood."""
        priors, conditionals = self._effect_priors(population), {}
        for part, site in sites.items():
            mean, sd = priors[part]
            shrinkage = 1 / (1 + site.precision * sd**2)
            conditionals[part] = shrinkage * (mean + site.shift * sd**2), jnp.sqrt(shrinkage) * sd
        return conditionals

    def point(self, position, tuning):
        population = tuning.factor @ position["population"]
        conditionals = self._conditionals(population, tuning.sites)
        effects = {part: mean + sd * position[part] for part, (mean, sd) in conditionals.items()}
        return {"population": population, **effects}

    def position(self, point, tuning):
        conditionals = self._conditionals(point["population"], tuning.sites)
        effects = {part: (point[part] - mean) / sd for part, (mean, sd) in conditionals.items()}
        return {"population": jnp.linalg.solve(tuning.factor, point["population"]), **effects}

    def log_likelihood(self, point):
        """Returns it for each trial, as (trial, person). A point without `items` leaves them aside."""
        coefficients = self.parameters(point["population"])[0]
        z = dict(zip(self.priors, coefficients, strict=True)) | dict(
            zip(self.names, point["people"], strict=True)
        )
        values = self.fixed | {name: value(prior, z[name]) for name, prior in self.priors.items()}
        return log_likelihood(self.study, values, point.get("items", ()), self.item_scales)

    def potential(self, position, tuning):
        """Returns minus the log density of a position, up to a constant."""
        point = self.point(position, tuning)
        priors = self._effect_priors(point["population"])
        log_density = self.log_likelihood(point).sum(axis=0).sum() - 0.5 * (point["population"] ** 2).sum()
        for part, (_, scale) in self._conditionals(point["population"], tuning.sites).items():
            mean, sd = priors[part]
            log_density += (jnp.log(scale / sd) - 0.5 * ((point[part] - mean) / sd) ** 2).sum()
        return -log_density

    def start(self):
        """Returns a position at the priors' medians, and a non-centred tuning."""
        zeros = {part: np.zeros(shape, np.float32) for part, shape in self.shapes.items()}
        sites = {part: Site(zero, zero) for part, zero in zeros.items()}
        tuning = Tuning(FIRST_SCALE * np.eye(self.size, dtype=np.float32), sites)
        return {"population": np.zeros(self.size, np.float32), **zeros}, tuning

    def population_at(self, values):
        """Undoes `parameters`, whose three parts come joined as `values`."""
        grid = np.linspace(-5, 5, 1001)
        curves = np.hstack(jax.vmap(self.parameters)(np.outer(grid, np.ones(self.size))))
        return np.float32(
            [np.interp(each, curve, grid) for each, curve in zip(values, curves.T, strict=True)]
        )

    def arbitrary_point(self):
        """Returns the same arbitrary point each time."""
        rng = np.random.default_rng(0)
        shapes = {"population": self.size, **self.shapes}
        return {part: rng.normal(0, 0.5, shape).astype(np.float32) for part, shape in shapes.items()}

    def fingerprint(self):
        """Returns numbers that change with the table, the priors or the model."""

        def numbers(point):
            return jnp.hstack([*self.parameters(point["population"]), self.log_likelihood(point).mean()])

        return np.asarray(self.jit(numbers)(self.arbitrary_point()))

    def seconds_per_gradient(self, repeats=50):
        """Times the gradient in a compiled loop, as NUTS runs it."""

        def descend(position, tuning):
            def step(_, position):
                gradient = jax.grad(self.potential)(position, tuning)
                return jax.tree.map(lambda x, slope: x - 1e-7 * slope, position, gradient)

            return jax.lax.fori_loop(0, repeats, step, position)

        loop, times = self.jit(descend), []
        for _ in range(4):
            started = time.process_time()
            jax.block_until_ready(loop(*self.start()))
            times.append(time.process_time() - started)
        return min(times) / repeats


def _diagonal_factor(factor, draws, gradients):
    """Takes each scale as √(SD of draws / SD of gradients), which holds before a chain has gone far.

    The gradients are in the sampler's coordinates, under the diagonal `factor`.
    """
    return np.diag(np.sqrt(np.diag(factor) * draws.std(axis=0) / gradients.std(axis=0)))


def _dense_factor(factor, draws, gradients):
    """Takes the geometric mean of the draws' covariance and the inverse of the gradients'."""

    def covariance(vectors):
        shrunk = len(vectors) * np.cov(vectors.T) + METRIC_PRIOR_DRAWS * np.eye(len(factor))
        return shrunk / (len(vectors) + METRIC_PRIOR_DRAWS)

    root = fractional_matrix_power(covariance(np.linalg.solve(factor, draws.T).T), 1 / 2)
    balanced = root @ fractional_matrix_power(root @ covariance(gradients) @ root, -1 / 4)
    return (factor @ balanced.real).astype(np.float32)


def _site(draws, gradients):
    """Regresses the gradient of the log likelihood on each effect."""
    mean = draws.mean(axis=0)
    precision = np.maximum(-((draws - mean) * gradients).mean(axis=0) / draws.var(axis=0), 0)
    return Site(precision, gradients.mean(axis=0) + precision * mean)


def _stacked(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


class Chain:
    """One chain, which is compiled when it is made. Call `warm_up`, and then `draw` as often as needed."""

    def __init__(self, posterior, seed=0, start=None):
        """`start` has the population's first values, as `population_at` takes them."""
        started, self.posterior = time.process_time(), posterior
        position, self.tuning = posterior.start()
        if start is not None:
            position["population"] = posterior.population_at(start) / np.diag(self.tuning.factor)
        initialise, transition = hmc(potential_fn_gen=lambda tuning: lambda x: posterior.potential(x, tuning))

        def begin(position, tuning, key):
            return initialise(
                position,
                num_warmup=MOST_DOUBLINGS,
                adapt_step_size=False,
                adapt_mass_matrix=False,
                max_tree_depth=(MOST_DOUBLINGS_EARLY, MOST_DOUBLINGS),
                trajectory_length=None,
                model_args=(tuning,),
                rng_key=key,
            )

        def advance(state, tuning, step_size, early):
            # NumPyro takes the lower limit on doublings while its count of iterations is within warm-up.
            adapted = state.adapt_state._replace(step_size=step_size)
            state = state._replace(i=jnp.where(early, 0, MOST_DOUBLINGS), adapt_state=adapted)
            state = transition(state, model_args=(tuning,))
            return state, posterior.point(state.z, tuning)

        def compiled(function, *arguments):
            return posterior.jit(function).lower(*arguments).compile()

        self.step_size, key = np.float32(FIRST_STEP), jax.random.PRNGKey(seed)
        self._begin = compiled(begin, position, self.tuning, key)
        self.state = self._begin(position, self.tuning, key)
        self._advance = compiled(advance, self.state, self.tuning, self.step_size, True)
        self._position = compiled(posterior.position, position, self.tuning)
        self._gradient = compiled(jax.grad(lambda point: posterior.log_likelihood(point).sum()), position)
        self.fingerprint = posterior.fingerprint()
        self.seconds = {"compiling": time.process_time() - started, "warmup": 0.0, "sampling": 0.0}
        self.leapfrogs = {"warmup": 0, "sampling": 0}
        self.populations, self.diverged = [], []
        self.sums = {part: np.zeros((2, *shape)) for part, shape in posterior.shapes.items()}
        """The sums of each effect's draws, and of their squares."""

    def _iterate(self, phase, early=False):
        self.state, point = self._advance(self.state, self.tuning, self.step_size, early)
        self.leapfrogs[phase] += int(self.state.num_steps)
        return jax.device_get(point)

    def _adapt_step_size(self, iterations, early=False):
        """Runs a window with dual averaging, and returns its points and the population's gradients."""
        begin, update = dual_averaging()
        averaging, points, gradients = begin(np.log(2 * self.step_size)), [], []
        for _ in range(iterations):
            points.append(self._iterate("warmup", early))
            gradients.append(self.state.z_grad["population"])
            averaging = update(TARGET_ACCEPTANCE - self.state.accept_prob, averaging)
            log_step, mean_log_step, *_ = averaging
            self.step_size = np.float32(np.exp(log_step))
        self.step_size = np.float32(np.exp(mean_log_step))
        return points, np.stack(gradients)

    def warm_up(self):
        started = time.process_time()
        for window, iterations in enumerate(WINDOWS):
            early, factor = window < EARLY_WINDOWS, self.tuning.factor
            points, population_gradients = self._adapt_step_size(iterations, early)
            draws, gradients = _stacked(points), _stacked([self._gradient(point) for point in points])
            self.leapfrogs["warmup"] += iterations
            if early:
                factor = _diagonal_factor(factor, draws["population"], population_gradients)
            else:
                factor = _dense_factor(factor, draws["population"], population_gradients)
            self.tuning = Tuning(
                factor, {part: _site(draws[part], gradients[part]) for part in self.tuning.sites}
            )
            self.state = self._begin(self._position(points[-1], self.tuning), self.tuning, self.state.rng_key)
        self._adapt_step_size(LAST_WINDOW)
        self.seconds["warmup"] = time.process_time() - started

    def draw(self, iterations):
        started = time.process_time()
        for _ in range(iterations):
            point = self._iterate("sampling")
            self.populations.append(point["population"])
            self.diverged.append(bool(self.state.diverging))
            for part, sums in self.sums.items():
                sums += [point[part], point[part].astype(float) ** 2]
        self.seconds["sampling"] += time.process_time() - started

    def results(self):
        """Returns arrays for `np.savez`. Means and SDs are (person, parameter), and (item, effect)."""
        posterior = self.posterior
        coefficients, spreads, item_sds = jax.vmap(posterior.parameters)(np.array(self.populations))
        results = {
            "coefficient_names": list(posterior.priors),
            "coefficients": coefficients,
            "spread_names": posterior.names,
            "spreads": spreads,
            "item_sd_names": [f"item_{name}_sd" for name in posterior.study.item_effects],
            "item_sds": item_sds,
            "people": posterior.people,
            "items": posterior.study.items,
            "fingerprint": self.fingerprint,
            "diverged": self.diverged,
            "step_size": self.step_size,
            **{f"{phase}_leapfrogs": count for phase, count in self.leapfrogs.items()},
            **{f"{phase}_seconds": seconds for phase, seconds in self.seconds.items()},
        }
        for part, sums in self.sums.items():
            mean, square = sums / len(self.populations)
            results |= {f"{part}_mean": mean.T, f"{part}_sd": np.sqrt(square - mean**2).T}
        return {name: np.asarray(result) for name, result in results.items()}
