"""The methods paragraph of a fit, and its references, to paste into a paper."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .... import __version__  # pyright: ignore[reportMissingImports]
from ....agents.distributions import Distribution, describe
from ....scenarios.empirical import Experience
from ....scenarios.schedule import Scenario
from ...atomic import atomically
from ...config.studies import experience_for, left_out, studies_of
from ...fitting.assumptions import assumed_feedback, assumed_payoffs, held_values
from ...inference.basis import COLUMN_SD
from ...inference.cross_validation import FOLDS
from ...inference.draws import Fit
from ...inference.effects import central
from ...inference.specification import (
    CORRELATION_SD,
    EFFECT_SD,
    ITEM_SPREAD_PRIOR,
    SLOPE_SPREAD_PRIOR,
    SPREAD_PRIOR,
)
from ...io.folders.journal import recorded
from ...reports.formats import joined, sentences
from ...reports.glossary import summary_of

METHODS_FILE = "methods.txt"
REFERENCES = {
    "Ding et al., 2025": (
        "Ding, S., Pan, X., Hu, L., & Liu, L. (2025). A new model for calculating human trust behavior "
        "during human-AI collaboration in multiple decision-making tasks: A Bayesian approach. Computers & "
        "Industrial Engineering, 110872. doi:10.1016/j.cie.2025.110872"
    ),
    "Neal, 2011": (
        "Neal, R. M. (2011). MCMC using Hamiltonian dynamics. In S. Brooks, A. Gelman, G. L. Jones, & "
        "X.-L. Meng (Eds.), Handbook of Markov Chain Monte Carlo (pp. 113-162). Chapman & Hall/CRC."
    ),
    "Vehtari et al., 2021": (
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). Rank-normalization, "
        "folding, and localization: An improved R̂ for assessing convergence of MCMC. Bayesian Analysis, "
        "16(2), 667-718."
    ),
    "Zhou, 2022": "Zhou, G. (2022). Metropolis augmented Hamiltonian Monte Carlo. arXiv:2201.08044.",
}
"""Each reference, under the words that cite it."""
_FEEDBACK = {
    "always": "saw every outcome",
    "relied": "saw the outcome only when they relied",
    "never": "saw no outcomes",
}
_OF_ITEMS = {"item_ease_sd": "the first answer being right", "item_pull_sd": "following the advice"}


def _distribution(prior: Distribution, declared: tuple[float, float]) -> str:
    """Writes a prior as in lognormal(median 0.4, sd 0.45), without the `declared` limits of its parameter."""
    settings = describe(prior)
    for end, limit in zip(("low", "high"), declared, strict=True):
        if settings.get(end) == limit and settings["dist"] != "uniform":
            del settings[end]
    name = settings.pop("dist")
    return f"{name}({', '.join(f'{key} {value:.4g}' for key, value in settings.items())})"


def _from_studies(name: str, experience: Experience, varies: bool) -> str:
    mean = f"{name}: mean ~ N({experience.centre.mean:.2f}, {experience.centre.sd:.2f})"
    if not (varies and experience.spread):
        return mean
    return f"{mean}, SD ~ {_distribution(experience.spread, (0, np.inf))}"


def _model(fit: Fit) -> str:
    summary = summary_of(fit.model.sources[-1].module).removesuffix(".").removesuffix(" (ours)")
    scored = joined(fit.steps.scored_kinds)
    return (
        f"We fitted a hierarchical Bayesian model to {len(fit.trials):,} trials from {len(fit.people):,} "
        f"participant{'s' * (len(fit.people) > 1)}, with trustsim {__version__}, which builds on the "
        f"model of confidence in oneself and in an AI (Ding et al., 2025). Each participant was described by "
        f"the model {fit.model.name} (“{summary}”). It was scored on the {scored}."
    )


def _task(fit: Fit, scenario: Scenario) -> str:
    """States the task's own numbers, such as the scale of its answers, and what was assumed of it."""
    said: list[str] = []
    settings: Mapping[str, Any] = scenario.blocks[0].task_settings or {}
    if settings:
        stated = joined([f"{name} = {float(value):.6g}" for name, value in settings.items()])
        said.append(f"The task's settings, which were held fixed, were {stated}.")
    if payoffs := assumed_payoffs(fit.trials, scenario):
        stated = joined([f"{name} = {points:g}" for name, points in payoffs.items()])
        said.append(f"We assumed the payoffs {stated}.")
    if feedback := assumed_feedback(fit.trials, scenario):
        when = " or ".join(_FEEDBACK[setting] for setting in feedback)
        said.append(f"Where the data did not say, we assumed that participants {when}.")
    return sentences(*said)


def _priors(fit: Fit, named: list[str]) -> str:
    """States every prior and fixed value. `named` are the studies that the user left out."""
    parameters, studies = fit.parameters, studies_of(fit.model)
    priors = [
        f"{name} ~ {_distribution(prior, fit.model.parameters[name].limits)}"
        for name, prior in parameters.priors.items()
    ]
    experience = experience_for(fit.model, fit.trials, named)
    known = experience.keys() - parameters.custom_priors
    said = [
        f"Each parameter was modelled as the normal score of a reference prior: {'; '.join(priors)}.",
        "On that scale, population means had N(0, 1) priors, and SDs between participants had half-normal "
        f"priors with scale {SPREAD_PRIOR.sd:g}.",
    ]
    if informed := [name for name in parameters.priors if name in known]:
        count = len(studies.fits.keys() - left_out(studies, fit.trials, named))
        stated = [_from_studies(name, experience[name], name in fit.names) for name in informed]
        said.append(f"Priors from fits of {count} earlier studies took their place for {'; '.join(stated)}.")
    if idle := [name for at, name in enumerate(parameters.priors) if not fit.informative[:, at].any()]:
        said.append(f"The data did not bear on {joined(idle)}.")
    if parameters.held_medians:
        said.append(f"The median of {joined(sorted(parameters.held_medians))} was held at its prior's.")
    if fit.design.terms:
        said.append(
            f"Each parameter's terms were orthogonalised and scaled to an SD of {COLUMN_SD:g}, and their "
            f"coefficients had normal priors with an SD of {EFFECT_SD:g}."
        )
    if len(fit.design.slopes):
        said.append(f"The SDs of random slopes had half-normal priors with scale {SLOPE_SPREAD_PRIOR.sd:g}.")
    if fit.correlations:
        said.append(
            "The prior of the correlations was on their Cholesky factor, which had 1 on its diagonal and "
            f"normal entries with an SD of {CORRELATION_SD:g} for the estimated pairs, before each row was "
            "scaled to length 1."
        )
    if fit.items:
        said.append(f"The SDs between items had half-normal priors with scale {ITEM_SPREAD_PRIOR.sd:g}.")
    if fixed := held_values(parameters, fit.steps.task):
        said.append(f"We fixed {joined([f'{name} at {value:g}' for name, value in fixed.items()])}.")
    return sentences(*said)


def _effects(fit: Fit) -> str:
    by_terms: dict[str, list[str]] = {}
    estimable = fit.design.estimable(fit.informative)
    for at, name in enumerate(fit.parameters.priors):
        if terms := [term for term in fit.design.terms_of(at) if estimable[term]]:
            by_terms.setdefault(joined([fit.design.terms[term].name for term in terms]), []).append(name)
    effects = [f"of {terms} on {joined(names)}" for terms, names in by_terms.items()]
    return f"We estimated the effects {'; and '.join(effects)}." if effects else ""


def _random_effects(fit: Fit) -> str:
    assert fit.hyperprior
    free = list(fit.parameters.priors)
    slopes = [f"{term.name} on {free[term.parameter]}" for term in fit.design.terms if term.has_slopes]
    said = [f"Participants had normal random intercepts for {joined(fit.names)}."]
    if slopes:
        said.append(f"They had random slopes of {joined(slopes)}.")
    if len(free) > len(fit.names):
        said.append("The other parameters were the same for everyone.")
    labels = [*fit.names, *(f"the slope of {slope}" for slope in slopes)]
    if pairs := [
        f"between {labels[first]} and {labels[second]}" for second, first in fit.hyperprior.correlated
    ]:
        said.append(f"We estimated the correlation{'s' * (len(pairs) > 1)} {'; and '.join(pairs)}.")
    elif len(labels) > 1:
        said.append("The random effects were taken to be independent.")
    return sentences(*said)


def _items(fit: Fit) -> str:
    if fit.items is None:
        return ""
    effects = []
    for name, draws in fit.items.spreads.items():
        middle, low, high = central(np.ravel(draws), 0.95)
        response = _OF_ITEMS.get(name, name.removesuffix("_sd"))
        effects.append(f"on {response} (SD {middle:.2f} probits, 95% interval {low:.2f} to {high:.2f})")
    count = len(fit.items.names)
    return f"The {count:,} items had random effects, crossed with participants, {joined(effects)}."


def _sampler(fit: Fit) -> str:
    assert fit.population
    failure = "" if fit.converged else "The fit did not converge, so its estimates should not be reported."
    if not fit.chains:
        return sentences("The posterior was approximated, and no Markov chains were run.", failure)
    return sentences(
        "We sampled the population by Hamiltonian Monte Carlo (Neal, 2011), and updated the random effects "
        "between its leapfrog steps (Zhou, 2022).",
        f"We ran {fit.chains} chains, each with {fit.warmup:,} warmup iterations and {fit.iterations:,} "
        f"further ones, and kept {len(fit.population.coefficients):,} evenly spaced draws in all.",
        f"Among the population's parameters, the largest R̂ was {fit.r_hat:.3f} and the smallest "
        f"effective sample size was {fit.least_ess:,.0f} in the bulk and {fit.least_tail_ess:,.0f} in the "
        "tails (Vehtari et al., 2021).",
        f"The number of divergent transitions was {fit.divergences:,.0f}.",
        failure,
    )


def _further_fits(best: Fit, rivals: Sequence[Fit], options: Mapping[str, Any]) -> str:
    said = []
    if options["pooling"] == "none":
        said.append("Each participant's estimates came from a further fit of their trials alone.")
    if rivals:
        names = joined([fit.model.name for fit in rivals])
        said.append(f"We compared the model with {names} by approximate log marginal likelihood.")
    if approximated := [fit.model.name for fit in rivals if best.chains and not fit.chains]:
        said.append(f"The posterior of {joined(approximated)} was only approximated.")
    if options["held_out"]:
        said.append(
            f"We forecast each response one trial ahead, in {FOLDS} folds of held-out participants, from an "
            "approximate posterior."
        )
    return sentences(*said)


def methods_text(
    best: Fit, fits: Sequence[Fit], options: Mapping[str, Any], scenario: Scenario | None = None
) -> list[str]:
    """Returns a paragraph on the `best` of the pooled `fits`, one on its priors, and each reference cited."""
    rivals = [fit for fit in fits if fit is not best]
    method = sentences(
        _model(best),
        _task(best, scenario) if scenario else "",
        _effects(best),
        _random_effects(best),
        _items(best),
        _sampler(best),
        _further_fits(best, rivals, options),
    )
    references = [reference for cited, reference in REFERENCES.items() if cited in method]
    return [method, _priors(best, options["leave_out"] or []), *references]


def write_methods(folder: Path, paragraphs: list[str]) -> None:
    with atomically(recorded(folder, METHODS_FILE)) as draft:
        draft.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
