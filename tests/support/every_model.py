"""Every standard model and choice rule, found and not listed, and the example of each kind."""

from pathlib import Path

from trustsim.scenarios.task import DELEGATION
from trustsim.sim.config.catalogue import KINDS, built_in, find_model, serves

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGINS = {"human": "grudge_human.py", "ai": "drifting_ai.py", "policy": "humble_policy.py"}


def standard_models(kind):
    """The built-in models of a kind, without those of a task that has agents of its own."""
    return [name for name in built_in(kind) if kind == "choice" or serves(kind, name, DELEGATION)]


EVERY_MODEL = [
    *((kind, name) for kind in (*KINDS, "choice") for name in standard_models(kind)),
    *PLUGINS.items(),
]


def needs(kind, name, folder):
    """The overrides that choose a model, with any file of answers or task that it needs."""
    if name.endswith(".py"):
        return {kind: EXAMPLES / name}
    if kind == "choice":
        return {"human.choice": name}
    overrides = {"ai.model" if kind == "ai" else kind: name}
    model = find_model(kind, {"model": name})
    if model.reads_of_answers:
        overrides["scenario.task"] = "advice"
    file = model.data_file
    if file and not file.shipped:
        rows = [f"{int(k % 4 > 0)},{0.4 + 0.3 * (k % 4 > 0) + k / 200},{0.5 + k / 100}" for k in range(40)]
        (folder / "answers.csv").write_text("\n".join(["correct,confidence,human_accuracy", *rows]))
        overrides[f"{kind}.{file.key}"] = folder / "answers.csv"
    return overrides
