"""What Warmsley et al., "Self-Awareness in Machines Boosts Human Trust", report in their text."""

PEOPLE = 8
TRIALS = 50

ROUND_ONE = {
    "trust_gain": 34.0,
    "trust_d": 1.93,
    "takeovers_aware": 4.1,
    "takeovers_unaware": 9.37,
    "unaided_errors_aware": 2.37,
    "unaided_errors_unaware": 4.75,
    "team_accuracy_aware": 95.0,
    "team_accuracy_unaware": 90.0,
}
"""§5. The gain and the accuracies are percentages, and the counts are per session."""
ROUND_ONE_TRUST_P = 0.0002
ROUND_TWO_TRUST_GAIN = 52.0
OVERALL_TRUST_GAIN, OVERALL_ACCURACY_GAIN = 40.0, 5.0
"""The abstract's."""
TRUST_MSE = {"validation": 1.67, "round_two": 3.3}
"""§3.2. Trust was rated from 0 to 100."""
ASSIST_ACCURACY = {"aware": 83.94, "unaware": 82.91}
"""§3.3, in percent."""
