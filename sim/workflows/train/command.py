"""The command `train`."""

from typing import Annotated

from ...config import options as shared
from ...config.catalogue import require_standard_agents
from ...config.options import Option
from ...config.plan import make_plan
from ...config.request import SECTIONS, Request
from ...errors import InputError
from ...io.folders.result import Result, Table
from ...io.tables.layout import SETTINGS, Layout
from ...networks import require_libraries
from ...progress import console
from .. import command
from ..keywords import BlockOrder, Columns, Data, Drop, Keep, Numbering, Scale

MOST_TRIALS = 10**7
_LAYOUT = [key for key in SETTINGS if key != "difficulty"]
EXAMPLES = ("ai=overconfident out=trained", "data=trials.csv holdout=0.3")


class TrainResult(Result):
    """The tables of `train`."""

    scores = Table("how the networks and simpler predictors do on the people who were held out")
    predictions = Table("each trial's predicted trust and probability of assisting")


@command
def train(
    *overrides: shared.Override,
    scenario: shared.Group = "images",
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    data: Annotated[
        Data, Option("a trial table with trust and ai_confidence; if absent, trials are simulated")
    ] = None,
    holdout: Annotated[
        float, Option("share of people kept out of training, to score on", low=0, high=0.5)
    ] = 0.2,
    people: shared.People = 1000,
    columns: Columns = None,
    keep: Keep = None,
    drop: Drop = None,
    scale: Scale = None,
    numbering: Numbering = "column",
    block_order: BlockOrder = None,
    seed: shared.Seeds = None,
    out: shared.Out = None,
    report: shared.Report = True,
) -> TrainResult:
    """Train the two networks of policy=learned, on simulated trials or on your own.

    Tables: scores and predictions. The folder also gets weights.npz.
    """
    ...


def execute(request: Request) -> Result:
    options = request.options
    simulated = options["data"] is None
    _refuse_idle(request, simulated)
    stated = None if simulated else request.typed.get("scenario.options")
    layout = Layout.from_settings({key: options[key] for key in _LAYOUT}, options=stated)
    plan = make_plan(request, records_confidence=True) if simulated else None
    if plan:
        require_standard_agents(plan.batches[0].setup.scenario.task, "train")
    trials = sum(len(b) * b.setup.people * b.setup.scenario.trials for b in plan.batches) if plan else 0
    if trials > MOST_TRIALS:
        raise InputError(f"That is {trials:,} trials to train on, and the limit is {MOST_TRIALS:,}.")

    require_libraries()

    from ...io.folders.output import Output
    from ...io.tables.trials import read_trials
    from ...networks.examples import Examples
    from ...networks.fitting import check_examples, train_networks
    from .findings import conclude
    from .round_one import by_adviser, simulated_examples

    if plan:
        examples, notes = simulated_examples(plan), plan.notes
    else:
        table = read_trials(options["data"], layout)
        examples, notes = Examples.of(by_adviser(table.frame)), table.notes
    check_examples(examples, options["holdout"])  # before a folder is made
    console.print(f"training on {len(examples):,} trials")
    with Output(request) as output:
        conclude(output, train_networks(examples, options["seed"], options["holdout"]), examples, notes)
    return output.result


def _refuse_idle(request: Request, simulated: bool) -> None:
    idle = _LAYOUT if simulated else (*SECTIONS, "people", "experiment")
    for key in request.typed:
        if key.partition(".")[0] in idle and key not in (*request.defaulted, "scenario.options"):
            reason = "there is no data= to read" if simulated else "with data=, nothing is simulated"
            raise InputError(f"{key} would have no effect: {reason}. Remove it, or change that.")
