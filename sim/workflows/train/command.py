"""Train the two networks of policy=learned, on simulated trials or on your own.

Tables: scores and predictions. The folder also gets weights.npz.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, SIMULATION, Option
from ...config.plan import make_plan
from ...config.request import SECTIONS, Request
from ...errors import InputError
from ...io.tables.layout import SETTINGS, Layout
from ...networks import require_libraries
from ...progress import console

if TYPE_CHECKING:
    from ...io.folders.result import Result

MOST_TRIALS = 10**7
_LAYOUT = {
    key: Option(meaning, default, type(default))
    for key, (meaning, default) in SETTINGS.items()
    if key != "difficulty"
}
OPTIONS = {
    "data": Option("a trial table with trust and ai_confidence; if absent, trials are simulated", None, Path),
    "holdout": Option("share of people kept out of training, to score on", 0.2, float, low=0, high=0.5),
    **SIMULATION,
    **_LAYOUT,
    **{key: EVERY_COMMAND[key] for key in ("seed", "out", "report")},
}
DEFAULTS = ("scenario=images",)
EXAMPLES = ("ai=overconfident out=trained", "data=trials.csv holdout=0.3")


def execute(request: Request) -> "Result":
    options = request.options
    simulated = options["data"] is None
    _refuse_idle(request, simulated)
    layout = Layout.from_settings({key: options[key] for key in _LAYOUT})
    plan = make_plan(request, records_confidence=True) if simulated else None
    trials = sum(len(b) * b.setup.people * b.setup.scenario.trials for b in plan.batches) if plan else 0
    if trials > MOST_TRIALS:
        raise InputError(f"That is {trials:,} trials to train on, and the limit is {MOST_TRIALS:,}.")

    require_libraries()

    from ...io.folders.output import Output
    from ...io.tables.trials import read_trials
    from ...networks.examples import Examples
    from ...networks.fitting import check_examples, train_networks
    from .report import conclude

    if plan:
        from .round_one import simulated_examples

        examples, notes = simulated_examples(plan), ()
    else:
        table = read_trials(options["data"], layout)
        examples, notes = Examples.of(table.frame), table.notes
    check_examples(examples, options["holdout"])  # before a folder is made
    console.print(f"training on {len(examples):,} trials")
    with Output(request) as output:
        output.result.notes += notes
        conclude(output, train_networks(examples, options["seed"], options["holdout"]), examples)
    return output.result


def _refuse_idle(request: Request, simulated: bool) -> None:
    idle = _LAYOUT if simulated else (*SECTIONS, *SIMULATION, "experiment")
    for key in request.typed:
        if key.partition(".")[0] in idle and key not in request.defaulted:
            reason = "there is no data= to read" if simulated else "with data=, nothing is simulated"
            raise InputError(f"{key} would have no effect: {reason}. Remove it, or change that.")
