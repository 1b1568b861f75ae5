"""Runs Ding's experiment and analysis, and judges the paper's claims."""

from ....reports import lazy_report
from ..findings import Reproduction
from ..repeating import Effort
from . import claims
from .experiment import AS_FITTED, PRINTED_RULE, design, noise_estimates, observe
from .pipeline import analyse

CHOICE_NOTES = {
    "logistic": "Where they disagree with the AI, these people draw their choice from eq. 15, and that noise "
    "limits how well any model can predict them. choice=threshold gives them eq. 16's noiseless rule.",
    "threshold": "These people follow eq. 16 without noise, with Table 5's thresholds, which the paper tuned "
    "for its accuracies. Check the fitted β₁ against Table 4's before you take a match as support.",
}


def reproduce(effort: Effort, choice: str) -> Reproduction:
    """Runs the experiments and the analysis, on people who choose by the rule `choice`.

    Whichever rule the people choose by, the fit is the paper's: eq. 15 on every trial.
    """
    setup = design(effort.seed, {"human.choice": choice})
    assumed = design(effort.seed, AS_FITTED)
    observed = observe(setup, effort.repeats, effort.seed)
    designs = {"printed": design(effort.seed, {"human": str(PRINTED_RULE)}), "corrected": setup}
    rules = {name: noise_estimates(each, effort.repeats) for name, each in designs.items()}
    analyses = effort.each_fit(
        f"fitting {effort.fits:,} experiments", lambda repeat: analyse(setup, assumed, repeat, effort.seed)
    )
    judged = claims.claims(observed, analyses, rules["printed"][..., -1], choice == "threshold", effort.seed)
    tables = {
        "claims": judged,
        "table4": claims.table4(analyses[0]),
        "table5": claims.table5(analyses[0]),
        "recovery": claims.recovery(analyses),
    }
    fill_page = lazy_report(__package__, setup, effort, tables, observed, analyses, rules)
    return Reproduction("Ding et al. (2025), on simulated people", tables, CHOICE_NOTES[choice], fill_page)
