"""The worlds on which the constants of `combine` and `tailored` were tuned, and those that score them.

All have the advice task. Unless a world says otherwise, it has empirical `judge` people, 100 trials with
feedback, and a calibrated classifier. The scoring worlds were fixed before any policy had been run on them.
They have prompted two changes since. `tailored` got its shortfall after it had overstated itself on Ding's
balls. And `optimize` came to weigh agreements less in estimating a prior after a tuned `combine` had fallen
half a point short on one of them, though the weight was chosen on the tuning worlds.
"""


def world(options, human, ai, *more):
    accuracies = f"human.accuracy={human}", f"ai.accuracy={ai}"
    return ("scenario=advice", f"scenario.options={options}", *accuracies, *more)


TUNING = [
    world(2, 0.7, 0.8),
    world(2, 0.8, 0.7),
    world(6, 0.8, 0.85, "ai.auroc=0.82"),
    world(4, 0.6, 0.9),
    world(3, 0.9, 0.8),
    world(2, 0.65, 0.65, "ai.error_correlation=0.1"),
    world(10, 0.85, 0.9, "ai.auroc=0.8", "ai.bias=1.5"),
    world(5, 0.7, 0.75, "ai.bias=-1"),
    world(2, 0.75, 0.85, "scenario.trials=30"),
    world(2, 0.7, 0.8, "ai.error_correlation=0.7"),
    world(4, 0.75, 0.8, "human=bayes"),
    world(3, 0.65, 0.8, "scenario.feedback=never"),
]

FAR_FROM_THE_PRIOR = {
    "people at 0.95, AI at 0.7": world(2, 0.95, 0.7),
    "a very overconfident AI": world(2, 0.8, 0.7, "ai.bias=2"),
    "the same, without feedback": world(2, 0.8, 0.7, "ai.bias=2", "scenario.feedback=never"),
    "people at 0.9, 20 trials": world(2, 0.9, 0.75, "scenario.trials=20"),
}
"""Chosen to make `tailored` overstate itself. Its first shortfall was set with these in view."""


def scoring(classifier):
    """By name. `classifier` is the path of a real classifier's answers to CIFAR-10's test images."""
    replayed = "scenario=advice", "ai=replay", f"ai.data={classifier}"
    return {
        "CIFAR-10, people at 0.94": (*replayed, "human.accuracy=0.94"),
        "CIFAR-10, people at 0.8": (*replayed, "human.accuracy=0.8"),
        "evenly matched": world(2, 0.72, 0.75),
        "novices": world(2, 0.6, 0.9),
        "experts": world(2, 0.85, 0.78, "ai.error_correlation=0.2"),
        "a vague AI": world(3, 0.75, 0.8, "ai.auroc=0.7"),
        "an overconfident AI": world(4, 0.65, 0.7, "ai.bias=1"),
        "an underconfident AI": world(10, 0.75, 0.85, "ai.bias=-0.7"),
        "eight options": world(8, 0.8, 0.88),
        "Ding's balls": ("scenario=advice", "ai=mbm_solver", "human.accuracy=0.7", "ai.accuracy=0.8"),
        "40 trials": world(2, 0.78, 0.82, "scenario.trials=40"),
        "300 trials, shared errors": world(4, 0.7, 0.85, "scenario.trials=300", "ai.error_correlation=0.6"),
    }
