"""What Ding et al. (2025) report, beside the parameters in `ding_participants`."""

PEOPLE = 21
TRIALS = 100
"""In Experiment 1, and in each block of Experiment 2."""

CORRELATIONS = {"difficulty": -0.730, "response_time": -0.664, "accuracy": 0.725}
"""Spearman's, with rated self-confidence (Fig. 7)."""
P_VALUES = {
    "rated self-confidence, 90% and 60%": 0.49,
    "rated self-confidence, 90% and 80%": 0.88,
    "rated confidence in the AI, 90% and 80%": 0.26,
    "fitted self-confidence, 90% and 60%": 0.64,
}
"""The t tests of Figs. 8 and 10 that found no difference between two AIs."""
P_BOUND = 0.001
"""Each difference that was found has p below this."""

MEAN_ACCURACY = 0.976
# fmt: off
ACCURACIES = (
    0.963, 1.0, 0.943, 0.923, 0.98, 0.997, 0.977, 0.947, 0.973, 0.973, 0.973,
    0.953, 0.967, 1.0, 1.0, 0.983, 1.0, 0.987, 0.98, 0.997, 0.973,
)
"""Table 5."""
# fmt: on
EXAMPLE_PERSON = 7
"""The participant of Fig. 11c and d."""
