"""Edits to the two examples. `# here` marks the line that the message must name."""

import pytest
from every_model import EXAMPLES

from trustsim.sim import InputError, run
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.stepping import Stepper
from trustsim.sim.workflows import request_for

TASK, METRICS = "deskilling_task.py", "switching_metric.py"
BRING, TALLY = "    trial.sum_rust += me.rust\n", "    trial.last_choice = choice\n"
PRACTICE = '    Stage(keep_in_practice, "human"),\n'
RUST = '    rust = State("skill lost, from 0 to 1; it makes every trial seem that much harder")\n'
SUM = '    sum_rust = Sum("of the skill lost")\n'
RATE = '    "change_rate": Mean("the choice was unlike the one before", lambda n: n.n_changed),\n'
HEADER = """\
import functools, math, random
import numba
import numpy as np
from trustsim.scenarios import *
def wrapped(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        function(*arguments)
    return wrapper
"""


def after(anchor, line):
    return anchor, f"{anchor}    {line}  # here\n"


def formula(text):
    return RATE, f'    "change_rate": Mean("", lambda n: {text}),  # here\n'


def marking(line, changed=None):
    return line, f"{changed or line}  # here"


def edited(folder, example, *edits, first=""):
    text = (EXAMPLES / example).read_text()
    for old, new in edits:
        assert text.count(old) == 1
        text = text.replace(old, new)
    (path := folder / example).write_text(first + HEADER + text)
    return {"scenario.task" if example == TASK else "scenario.metrics": path}


def summary(files):
    return run(files, people=50, seed=1).summary


LISTED = 'Stage(bring_skill, "human", before="answer", solo=True),'
IN_A_TASK = {
    "no me.rsut here. Did you mean rust?": [after(BRING, "trial.impairment = me.rsut")],
    "no trial.impairmnet here. Did you mean impairment?": [after(BRING, "trial.impairmnet = me.rust")],
    "decay stays fixed": [after(BRING, "me.decay *= 0.5")],
    "List it in STAGES": [(PRACTICE, ""), marking("def keep_in_practice(me: Me, trial: Trial):")],
    "nothing calls it": [
        (PRACTICE, ""),
        marking("def keep_in_practice(me: Me, trial: Trial):", "@wrapped\ndef keep_in_practice(me, trial):"),
    ],
    "no stage anwser. Did you mean answer?": [marking(LISTED, LISTED.replace("answer", "anwser"))],
    "relied is not set yet when bring_skill runs": [after(BRING, "me.rust += trial.relied")],
    "say whose `me`": [marking(LISTED, "Stage(bring_skill),")],
    "must be human, ai or policy": [marking(LISTED, "Stage(bring_skill, 'person'),")],
    "the function itself": [marking("STAGES = [", "STAGES = [Stage('bring_skill'),")],
    "two stages are named": [marking(LISTED), (PRACTICE, PRACTICE + LISTED)],
    "there is no person": [marking("def bring_skill(me: Me, trial: Trial):", "def bring_skill(person: Me):")],
    "A decorator needs functools.wraps": [
        (
            "def bring_skill",
            "def twice(f):\n    def g(*given):  # here\n        f(*given)\n    return g\ndef bring_skill",
        ),
        (LISTED, "Stage(twice(bring_skill), 'human'),"),
    ],
    "nothing sets n_ai": [
        ("def keep_in_practice", "def tally"),
        (PRACTICE, "Stage(tally, 'human'),  # here\n"),
    ],
    "a column or setting named rust": [marking(RUST.rstrip()), (SUM, SUM + "    rust = Sum('')\n")],
    "annotation of bring_skill is unknown": [
        marking("def bring_skill(me: Me, trial: Trial):", "def bring_skill(me: 'Person', trial):")
    ],
    "me.rust was set to nan": [after(BRING, "me.rust = np.sqrt(-me.decay)")],
    "sum_rust was set to -inf": [after(BRING, "trial.sum_rust += np.log(me.rust * np.ones(1))[0]")],
    "division by zero": [after(BRING, "trial.impairment = 1 / me.rust")],
    "a task declares a Draw": [after(BRING, "me.rust += random.random()")],
    "must be a share from 0 to 1": [after(BRING, "trial.difficulty += 0.5")],
    "was set to 0.5, and must be 0 or 1": [
        (SUM, SUM + "    tired = Field('', 'flag')\n"),
        after(BRING, "trial.tired = 0.5"),
    ],
    "can only add to it": [after(BRING, "trial.sum_rust = me.rust")],
    "To read a count": [after(BRING, "me.rust = trial.n_relied / 1000")],
    "returns is not used": [after(BRING, "return me.rust")],
    "the human model bayes has a field floor too": [after(RUST, "floor = Parameter('', 0.1, 0, 1)")],
    "has a field floor too": [
        marking('METRICS = {"skill_lost"', 'METRICS = {\n"floor"'),
        ("# here:", "# here\n:"),
    ],
    "and the limit is 112": [
        marking("class Me(Human):"),
        (RUST, RUST + "".join(f"    s{k} = State('')\n" for k in range(106))),
    ],
    "a trial can have 157 fields": [
        marking("class Trial(delegation.Trial):"),
        (SUM, SUM + "".join(f"    s{k} = Sum('')\n" for k in range(110))),
    ],
    "out of bounds": [after(RUST, "rate = Parameter('a rate', 2, 0, 1)")],
    "rate must be one of Parameter": [after(RUST, "rate = 0.1")],
    "must be one of Field, Draw, Sum": [after(SUM, "rate = Parameter('a rate', 0.5, 0, 1)")],
    "number, flag, share or points": [after(SUM, "tired = Field('', 'bool')")],
    "n.trials already": [after(SUM, "trials = Sum('')")],
    "on a free stream (6)": [after(SUM, "luck = Draw('', 'uniform', 0)")],
    "there is no releid": [after(SUM, "kept_own = Field('', formula=lambda row: 1 - row.releid)")],
}
IN_METRICS = {
    "there is no n_chagned. Did you mean n_changed?": [formula("n.n_chagned")],
    "To divide, use a Ratio": [formula("n.n_left / n.n_let_down")],
    "which Mean divides by the trials": [formula("n.n_changed / n.trials")],
    "is random": [formula("n.n_changed * random.random()")],
    "truth value of an array": [formula("n.n_changed if n.n_left else 0")],
    "the task has trust already": [after(RATE, "'trust': Mean('', lambda n: n.n_left),")],
    "named trust_se": [after(RATE, "'trust_se': Mean('', lambda n: n.n_left),")],
    "only adds sums": [after(TALLY, "trial.trust = 0.5")],
    "use scenario.task": [
        (TALLY, TALLY + "    reset(trial)\n"),
        ("STAGES =", "def reset(t):\n    t.trust = 0.5  # here\nSTAGES ="),
    ],
}
CASES = [*((TASK, *case) for case in IN_A_TASK.items()), *((METRICS, *case) for case in IN_METRICS.items())]


@pytest.mark.parametrize(("example", "message", "edits"), CASES, ids=[case[1] for case in CASES])
def test_a_mistake_is_one_line_that_names_the_users_line(example, message, edits, tmp_path):
    files, path = edited(tmp_path, example, *edits), tmp_path / example
    line = next(number for number, text in enumerate(path.read_text().splitlines(), 1) if "# here" in text)
    with pytest.raises(InputError) as caught:
        summary(files)
    assert str(caught.value).startswith(f"{path}, line {line}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("first", "decorator"),
    [("from __future__ import annotations\n", ""), ("", "@wrapped"), ("", "@numba.njit")],
)
def test_another_way_to_write_a_stage_gives_the_same_numbers(first, decorator, tmp_path):
    edit = "def keep_in_practice", f"{decorator}\ndef keep_in_practice"
    usual = summary({"scenario.task": EXAMPLES / TASK})
    assert summary(edited(tmp_path, TASK, edit, first=first)).equals(usual)


@pytest.mark.parametrize("call", ["insist(trial)", "stages.act(trial)"])
def test_a_supplied_field_is_not_set_by_a_function_that_a_stage_calls(call, tmp_path):
    helper = "from trustsim.scenarios.tasks.delegation import stages\ndef insist(t):\n    t.relied = 1.0\n"
    files = edited(tmp_path, TASK, ("    lost, regained", f"    {call}\n    lost, regained"), first=helper)
    request = request_for("run", [files, {"people": 1, "seed": 1, "human.beta0": 100}])
    stepper = Stepper(make_plan(request, True).batches[0].setup)
    stepper.enter(0, [0], slice(None))
    for supplied, relied in (({"relied": 0.0}, 0), ({}, 1)):
        stepper.run(0, [0], [0], supplied, trial=0)
        assert stepper.values[0, stepper.columns["relied"]] == relied
