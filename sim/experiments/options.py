"""The settings of `run`, which the explorer shares."""

from ..config.options import EVERY_COMMAND, SIMULATION, SWEEP, Option

RUN = {
    **SIMULATION,
    "record": Option(
        "also keep each person, or each trial too", "summary", choices=("summary", "people", "trials")
    ),
    "by_trial": Option("keep mean trust, confidence and reliance by trial number", True, bool),
    **EVERY_COMMAND,
    **SWEEP,
}
