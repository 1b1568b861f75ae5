"""A paper's results beside ours. Every verdict comes from `judge`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import nan
from typing import NamedTuple

import pandas as pd

from .evidence import LENIENT, LEVEL, STEADY, STRICT, TOLERANCE, Evidence
from .statistics import FEWEST, central_range

REPRODUCED, SAME_DIRECTION, NOT_REPRODUCED = "reproduced", "same direction", "not reproduced"
BY_CONSTRUCTION, NO_EVIDENCE, CALIBRATED = "by construction", "no evidence", "calibrated"
WITHHELD, NOT_MODELLED = "withheld", "not modelled"
VERDICTS = {
    REPRODUCED: "it clearly holds, we did not tune to it, and it fails under the control",
    SAME_DIRECTION: "a test's sign is reproduced, but not clearly its significance",
    BY_CONSTRUCTION: "it follows from the form of the equations, whoever the people are",
    NO_EVIDENCE: "taking away the thing under test does not clearly change the outcome",
    CALIBRATED: "we tuned to it or put it in, and do not clearly miss it",
    NOT_REPRODUCED: "it clearly does not hold",
    WITHHELD: f"it has under {FEWEST} independent repeats, or neither clearly holds nor clearly fails",
    NOT_MODELLED: "the model has no such quantity",
}
RULES = (
    "There are three kinds of claim. A number holds if the paper's value lies in the range of 95% of our "
    f"repeats, and our mean is near it. Near means within {TOLERANCE:.0%} of the distance from the paper's "
    f"value to the nearer end of its scale. A direction holds if {STEADY:.0%} of the repeats have it. A "
    f"significance test holds if most repeats come out as the paper's did, at the {LEVEL:.0%} level. A claim "
    f"holds or fails clearly if it does so by {LENIENT} standard errors of the simulation."
)


class Control(NamedTuple):
    """The same statistics without the thing under test."""

    name: str
    verdict: str
    """For a claim that holds here too."""
    evidence: Mapping[str, Evidence]

    @classmethod
    def of(cls, name: str, verdict: str, all_evidence: Iterable[Evidence]) -> "Control":
        return cls(name, verdict, {evidence.claim: evidence for evidence in all_evidence})


class Claim(NamedTuple):
    claim: str
    paper: float
    simulated: float = nan
    lo: float = nan
    hi: float = nan
    verdict: str | None = NOT_MODELLED
    agreeing: float = nan
    repeats: int = 0
    control: float = nan
    why: str | None = None


def _named(controls: Iterable[Control]) -> str:
    return " and with ".join(control.name for control in controls)


def _verdict(evidence: Evidence, controls: Sequence[Control]) -> tuple[str, str]:
    """Returns the verdict and its reason. Monte Carlo error always counts against saying anything."""
    if evidence.independent < FEWEST:
        return WITHHELD, f"too few independent repeats or fits ({evidence.independent}, not {FEWEST})"
    if not evidence.holds(LENIENT):
        return NOT_REPRODUCED, evidence.unmet(LENIENT)[0]
    if evidence.tuned:
        return CALIBRATED, "we tuned to it or put it in"
    alike = [control for control in controls if control.evidence[evidence.claim].holds(STRICT)]
    if alike and evidence.holds(STRICT):
        return alike[0].verdict, f"also holds with {_named(alike)}"
    if alike := [control for control in controls if control.evidence[evidence.claim].holds(LENIENT)]:
        return NO_EVIDENCE, f"may also hold with {_named(alike)}"
    if not evidence.holds(STRICT):
        return WITHHELD, "so near the line that another seed could decide it"
    if unmet := evidence.unmet(STRICT):
        return SAME_DIRECTION, unmet[0]
    return REPRODUCED, f"fails with {_named(controls)}"


def judge(evidence: Evidence, controls: Iterable[Control] = ()) -> Claim:
    """Returns a claim's row of the table, given the evidence on it and the controls."""
    claim, paper = evidence.claim, evidence.paper
    if not len(evidence.values):
        return Claim(claim, paper)
    controls = [control for control in controls if claim in control.evidence]
    verdict, why = _verdict(evidence, controls) if evidence.criteria else (None, None)
    (lo, hi), repeats = central_range(evidence.values), len(evidence.values)
    agreeing = nan if evidence.agrees is None else float(evidence.agrees.mean())
    control = controls[0].evidence[claim].centre if controls else nan
    return Claim(claim, paper, evidence.centre, lo, hi, verdict, agreeing, repeats, control, why)


def claims_table(all_evidence: Iterable[Evidence], controls: Sequence[Control] = ()) -> pd.DataFrame:
    return pd.DataFrame([judge(evidence, controls) for evidence in all_evidence], columns=list(Claim._fields))


def tally(claims: pd.DataFrame) -> str:
    """Counts the verdicts in a sentence. The count of reproduced claims is given even if it is none."""
    counts = verdict_table(claims).set_index("verdict")["claims"]
    return f"Of {counts.sum()} claims: {', '.join(f'{count} {name}' for name, count in counts.items())}."


def verdict_table(claims: pd.DataFrame) -> pd.DataFrame:
    """Returns how many claims got each verdict, with what that verdict means."""
    counts = Counter(claims["verdict"].dropna())
    rows = [
        (name, counts[name], words) for name, words in VERDICTS.items() if counts[name] or name == REPRODUCED
    ]
    return pd.DataFrame(rows, columns=["verdict", "claims", "meaning"])


def readable(claims: pd.DataFrame) -> pd.DataFrame:
    """Returns the claims with numbers as text, since one column holds percentages and p values alike."""
    numbers = ("paper", "simulated", "lo", "hi", "agreeing", "control")
    forms = {name: "{:z.4g}" if name == "paper" else "{:z.3g}" for name in numbers}
    return claims.assign(**{n: claims[n].map(form.format, na_action="ignore") for n, form in forms.items()})
