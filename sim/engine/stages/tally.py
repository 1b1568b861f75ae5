"""Running sums, from which every metric follows."""

from typing import Any

from ....agents.signals import ASK, CONFIDENT, SILENT


def tally(trial: Any) -> None:
    both = trial.human_correct * trial.ai_correct
    trial.n_human += trial.human_correct
    trial.n_ai += trial.ai_correct
    trial.n_relied += trial.relied
    trial.n_both += both
    trial.n_relied_human += trial.relied * trial.human_correct
    trial.n_relied_ai += trial.relied * trial.ai_correct
    trial.n_relied_both += trial.relied * both
    trial.sum_self_confidence += trial.self_confidence
    trial.sum_confidence_in_ai += trial.confidence_in_ai
    trial.sum_trust += trial.trust


def tally_signal(trial: Any) -> None:
    asked = 1.0 if trial.signal == ASK else 0.0
    trial.n_signalled += 0.0 if trial.signal == SILENT else 1.0
    trial.n_asked += asked
    trial.n_told += 1.0 if trial.signal == CONFIDENT else asked
    trial.n_complied += 1.0 if trial.signal == trial.relied else 0.0
