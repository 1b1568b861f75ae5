"""Runs Warmsley's two rounds, and judges the paper's claims."""

from collections.abc import Mapping

from .....scenarios.warmsley_results import ROUND_TWO_TRUST_GAIN
from ....config.request import Request
from ....reports import lazy_report
from ..findings import Reproduction
from ..repeating import Effort
from .claims import ROUNDS, claims, people_table, tests_table
from .experiment import run_rounds
from .sessions import reported


def reproduce(effort: Effort, asked: Mapping[str, Request]) -> Reproduction:
    """Runs the experiment, given the request for each classifier."""
    experiment = run_rounds(asked, effort)
    tables = {
        "claims": claims(experiment),
        "tests": tests_table("round", dict(zip(ROUNDS, experiment.rounds, strict=True))),
        "controls": tests_table("policy", experiment.controls),
        "people": people_table(experiment),
    }
    one, two = (reported(sessions)["trust_gain"] for sessions in experiment.rounds)
    note = (
        f"The gain in trust is {one.mean():.0f}% in round one and {two.mean():.0f}% in round two. We tuned "
        f"the model to round one only. {(two >= ROUND_TWO_TRUST_GAIN).mean():.1%} of round two's repeats "
        f"reach the paper's {ROUND_TWO_TRUST_GAIN:.0f}%."
    )
    fill_page = lazy_report(__package__, tables, effort, asked, experiment)
    return Reproduction("Warmsley et al., on simulated people", tables, note, fill_page)
