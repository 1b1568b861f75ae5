"""A stage that stops vectorising gives the same numbers ten times more slowly, so read its compiled code."""

import re

import pytest
from every_model import EVERY_MODEL, EXAMPLES, needs

from trustsim.scenarios.task import DELEGATION, built_in_tasks
from trustsim.sim.engine.compiling.cache import _loaded
from trustsim.sim.engine.stages import block_calls
from trustsim.sim.frontends.condition import one_condition
from trustsim.sim.inference.options import with_study
from trustsim.sim.inference.scoring import Scoring, stage_table

# These look numbers up in a table, which only some processors can do for several people at once.
LOOK_UPS = {("replay", "ai_answer"), ("replay", "assess"), ("replay", "set_level"), (None, "pick_adviser")}


def is_vectorised(compiled):
    """Whether its optimised code, which the cache keeps too, stores several people's numbers at once."""
    code = str(compiled._library._get_module_for_linking())
    copies_a_column = re.search(r"call void @llvm\.mem(cpy|move)", code) and "store float" not in code
    stores_vectors = re.search(
        r"vector\.body[\s\S]*?(store|masked\.store\S*\() ?<(vscale x )?\d+ x float>", code
    )
    return bool(copies_a_column or stores_vectors)


def scalar_stages(*settings):
    setup = one_condition(*settings)[1]
    task = setup.scenario.task
    calls = block_calls(task, setup.human, setup.scenario.scored[0], wanted=task.fields)
    assert len(calls) >= 10
    names = [
        (call.model and call.model.name, call.stage.name)
        for call in calls
        if not is_vectorised(call.compiled)
    ]
    return [name for name in names if name not in LOOK_UPS]


@pytest.mark.parametrize(("kind", "name"), [model for model in EVERY_MODEL if not model[1].endswith(".py")])
def test_every_stage_of_every_built_in_model_vectorises(kind, name, tmp_path):
    assert scalar_stages(needs(kind, name, tmp_path)) == []


@pytest.mark.parametrize("human", ["judge", "bayes"])
@pytest.mark.parametrize(
    "setting", ["scenario.options=2", "scenario.options=5", "ai=mbm_solver", "scenario.advisers={a:{},b:{}}"]
)
def test_so_do_those_of_the_advice_task(human, setting):
    assert scalar_stages("scenario=advice", "policy=transparent", setting, {"human": human}) == []


@pytest.mark.parametrize("policy", ["defer", "combine", "tailored"])
def test_so_do_those_that_route_a_trial(policy):
    assert scalar_stages("scenario=advice", {"policy": policy}) == []


@pytest.mark.parametrize("ai", ["classifier", "mbm_solver"])
def test_so_do_those_that_items_add(ai):
    assert scalar_stages("scenario=advice", "scenario.items=10", "policy=transparent", {"ai": ai}) == []


@pytest.mark.parametrize("setting", ["human=reviser", "human=averager", "scenario.items=10"])
def test_so_do_those_of_the_estimation_task(setting):
    assert scalar_stages("scenario=estimation", setting) == []


@pytest.mark.parametrize(("task", "human"), [(DELEGATION, "bayes"), (built_in_tasks()["advice"], "judge")])
def test_so_do_the_stages_of_a_fit(task, human):
    model = with_study(one_condition({"human": human})[1].human.model)
    addresses = {*stage_table(Scoring(task, model, ratings=("trust",)), True, True).ravel(), 0}
    stages = [each for each in _loaded.values() if getattr(each, "address", None) in addresses]
    assert len(stages) == len(addresses) - 1
    assert all(map(is_vectorised, stages))


@pytest.mark.parametrize(
    ("key", "file"),
    [("human", "grudge_human"), ("policy", "humble_policy"), ("scenario.task", "deskilling_task")],
)
def test_so_do_those_with_a_users_code(key, file):
    assert scalar_stages({key: EXAMPLES / f"{file}.py"}) == []


@pytest.mark.parametrize("policy", ["silent", "defer"])
def test_what_is_learned_under_an_if_takes_no_masked_store(policy):
    setup = one_condition("scenario=advice", {"policy": policy})[1]
    for call in block_calls(setup.scenario.task, setup.human, setup.scenario.scored[0]):
        assert "masked.store" not in str(call.compiled._library._get_module_for_linking()), call.stage.name


def test_the_check_notices_a_stage_that_does_not(tmp_path):
    (tmp_path / "slow.py").write_text(
        "def signal(me, trial):\n    return 1\n"
        "from trustsim.agents import Policy, State\nclass Me(Policy): steps = State('')\n"
        "def observe(me, trial):\n    while me.steps < trial.ai_confidence:\n"
        "        me.steps += 0.01\n"
    )
    assert ("slow", "observe") in scalar_stages({"policy": tmp_path / "slow.py"})
