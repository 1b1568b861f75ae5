"""Trust in the AI's word, and how it lets signals move belief (ours: Warmsley gives no model of this)."""

from ..signals import CONFIDENT, SILENT

KEPT_AT_START = 2.0
BROKEN_AT_START = 1.0


def credibility(kept: float, broken: float) -> float:
    """T = kept / (kept + broken)."""
    return kept / (kept + broken)


def heed_signal(belief: float, signal: float, heed: float, trust: float) -> float:
    """P = heed·T·m + (1 − heed·T)·P₀, or P₀ where there is no signal."""
    return belief if signal == SILENT else belief + heed * trust * (signal - belief)


def update_counts(
    kept: float, broken: float, signal: float, outcome: float, letdown: float, forgetting: float
) -> tuple[float, float]:
    """Forget, then add 1 − (m − o)² to kept and letdown·(m − o)² to broken. Silence claims m = 1."""
    claim = CONFIDENT if signal == SILENT else signal
    miss = (claim - outcome) * (claim - outcome)
    return (
        kept + forgetting * (KEPT_AT_START - kept) + (1.0 - miss),
        broken + forgetting * (BROKEN_AT_START - broken) + letdown * miss,
    )
