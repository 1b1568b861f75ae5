"""A paper's results beside ours, each with a verdict that is computed from the repeats."""

from collections.abc import Iterable
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from .statistics import Comparison

REPRODUCED, SAME_DIRECTION, CALIBRATED = "reproduced", "same direction", "calibrated"
NOT_REPRODUCED, NOT_MODELLED = "not reproduced", "not modelled"
VERDICTS = (REPRODUCED, CALIBRATED, SAME_DIRECTION, NOT_REPRODUCED, NOT_MODELLED)
LEVEL = 0.05
RANGE = (0.025, 0.975)
RULES = (
    "simulated is the mean over repeats of the experiment at the paper's own size (for a p value, the "
    "median), and lo to hi holds 95% of the repeats. A number is reproduced if the paper's lies in that "
    "range. An effect must also have the paper's sign throughout the range, which is all that is asked where "
    "the paper gives no size. A test is reproduced if most repeats come out as the paper's did at the 5% "
    "level (agreeing is their share; a paper's 0.05 or 0.001 is a bound). Same direction means that only the "
    "sign holds. Calibrated replaces reproduced where we tuned to the result, and is no evidence."
)


class Claim(NamedTuple):
    claim: str
    paper: float
    """NaN where the paper gives no number."""
    simulated: float = nan
    lo: float = nan
    hi: float = nan
    verdict: str = NOT_MODELLED
    agreeing: float = nan
    """For a test, the share of repeats that came out as the paper's did."""
    repeats: int = 0


def _range(values: Array) -> tuple[float, float]:
    lo, hi = np.quantile(values, RANGE)
    return float(lo), float(hi)


def _has_sign(values: Array, sign: float) -> bool:
    return _range(values * sign)[0] > 0


def _verdict(matches: bool, same_direction: bool, tuned: bool) -> str:
    if matches:
        return CALIBRATED if tuned else REPRODUCED
    return SAME_DIRECTION if same_direction else NOT_REPRODUCED


def level(claim: str, paper: float, values: Array, tuned: bool = False) -> Claim:
    """A number that has no direction, such as an accuracy."""
    lo, hi = _range(values)
    verdict = _verdict(lo <= paper <= hi, False, tuned)
    return Claim(claim, paper, float(values.mean()), lo, hi, verdict, nan, len(values))


def effect(claim: str, paper: float, values: Array, tuned: bool = False) -> Claim:
    """A number for which zero would be no effect."""
    found, signed = level(claim, paper, values), _has_sign(values, np.sign(paper))
    return found._replace(verdict=_verdict(signed and found.verdict == REPRODUCED, signed, tuned))


def direction(claim: str, sign: int, values: Array, tuned: bool = False) -> Claim:
    """An effect of which the paper's text gives only the sign."""
    return level(claim, nan, values)._replace(verdict=_verdict(_has_sign(values, sign), False, tuned))


def _test(claim: str, paper: float, p: Array, agrees: Array, verdict: str) -> Claim:
    return Claim(claim, paper, float(np.median(p)), *_range(p), verdict, float(agrees.mean()), len(p))


def significant(claim: str, paper: float, found: Comparison, sign: int, tuned: bool = False) -> Claim:
    """A difference that the paper found. `paper` is its p value, or the bound that it gives."""
    agrees, signed = (found.p < LEVEL) & (found.difference * sign > 0), _has_sign(found.difference, sign)
    return _test(claim, paper, found.p, agrees, _verdict(agrees.mean() > 0.5, signed, tuned))


def not_significant(claim: str, paper: float, found: Comparison) -> Claim:
    """A difference that the paper looked for and did not find."""
    agrees = found.p >= LEVEL
    return _test(claim, paper, found.p, agrees, _verdict(agrees.mean() > 0.5, False, False))


def claims_table(claims: Iterable[Claim]) -> pd.DataFrame:
    return pd.DataFrame(list(claims), columns=list(Claim._fields))


def tally(claims: pd.DataFrame) -> str:
    counts = ((verdict, list(claims["verdict"]).count(verdict)) for verdict in VERDICTS)
    return f"Of {len(claims)} claims: " + ", ".join(f"{n} {verdict}" for verdict, n in counts if n) + "."


def readable(claims: pd.DataFrame) -> pd.DataFrame:
    """As text, since one column holds percentages and p values alike."""
    numbers = ("paper", "simulated", "lo", "hi", "agreeing")
    forms = {name: "{:z.4g}" if name == "paper" else "{:z.3g}" for name in numbers}
    return claims.assign(**{n: claims[n].map(form.format, na_action="ignore") for n, form in forms.items()})
