import inspect
import pickle
import sys

import pytest

from trustsim.sim import InputError, run
from trustsim.sim.config.catalogue import find_model

POLICY = "from helpers import level\n\ndef signal(me, trial):\n    return level() * 1.0\n"
HELPER = "LEVEL = 0.25\n\ndef level():\n    return LEVEL\n"


def said(path, **settings):
    return run(policy=path, people=1, seed=1, record="trials", **settings).trials.signal.mean()


def project(folder, **files):
    for name, text in ({"mine": POLICY, "helpers": HELPER} | files).items():
        path = folder / f"{name.replace('__DIR__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder / "mine.py"


def test_an_edit_takes_effect_within_one_python(tmp_path):
    assert said(project(tmp_path)) == 0.25
    assert said(project(tmp_path, helpers=HELPER.replace("0.25", "0.75"))) == 0.75
    assert said(project(tmp_path, mine=POLICY.replace("1.0", "0.5"))) == 0.125
    assert said(project(tmp_path)) == 0.25


def test_a_second_run_compiles_nothing_and_an_edited_helper_compiles_again(cli, tmp_path):
    def once(out):
        done = cli("run", "policy=mine.py", "people=5", "seed=1", "report=false", f"out={out}")
        assert done.returncode == 0, done.stderr
        return done.stderr, (tmp_path / out / "summary.csv").read_text()

    # The folder's name makes the code new to the cache.
    project(tmp_path, helpers=HELPER.replace("    return", f"    {str(tmp_path)!r}\n    return"))
    first = once("first")
    from trustsim.sim.engine.compiling.cache import cache_folder

    def compiled():
        mine = [file.stem for file in cache_folder().glob("*.py") if file.stat().st_mtime >= started]
        return {
            f: f.stat().st_mtime_ns for name in mine for f in cache_folder().glob(f"__pycache__/{name}*.nbc")
        }

    started = (tmp_path / "helpers.py").stat().st_mtime
    before, second = compiled(), once("second")
    assert any("compiling" in line and "mine" in line for line in first[0].splitlines())
    assert "compiling" not in second[0]
    assert before and before.items() <= compiled().items()
    assert second[1] == first[1]
    project(tmp_path, helpers=HELPER.replace("0.25", "0.75"))
    assert once("third")[1] != first[1]


def test_two_projects_keep_their_own_helpers(tmp_path):
    one, other = project(tmp_path / "a"), project(tmp_path / "b", helpers=HELPER.replace("0.25", "0.75"))
    assert (said(one), said(other)) == (0.25, 0.75)
    assert "helpers" not in sys.modules


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("import helpers", "helpers.level"),
        ("from . import helpers", "helpers.level"),
        ("from helpers import *", "level"),
        ("import lab.inner.tools", "lab.inner.tools.level"),
        ("from lab.inner import tools as t", "t.level"),
        ("from lab import level", "level"),
    ],
)
def test_every_way_to_import_a_file_beside_it(tmp_path, line, call):
    files = {
        "lab__DIR____init__": "from .inner.tools import level",
        "lab__DIR__inner__DIR__tools": "from helpers import level",
    }
    path = project(tmp_path, mine=f"{line}\n\ndef signal(me, trial):\n    return {call}() * 1.0\n", **files)
    assert said(path) == 0.25


def test_an_import_inside_a_function_finds_the_file_beside_it(tmp_path):
    text = "from trustsim.agents import *\nclass Me(Policy): p = Derived('')\n"
    text += "def prepare(values, options):\n    import helpers\n    return {'p': helpers.LEVEL}\n"
    text += "def signal(me):\n    from other import level\n    return me.p + level()\n"
    assert said(project(tmp_path, mine=text, other=HELPER)) == 0.5


def test_a_draw_that_only_a_decorated_helper_reads_is_still_drawn(tmp_path):
    helper = "import numba\n@numba.njit\ndef level(trial):\n    return trial.policy_draw\n"
    assert 0.3 < said(project(tmp_path, helpers=helper, mine=POLICY.replace("level()", "level(trial)"))) < 0.7


def test_a_mistake_in_a_helper_names_that_file(tmp_path):
    with pytest.raises(InputError, match=r"helpers\.py, line 4: LEVLE is not defined"):
        said(project(tmp_path, helpers=HELPER.replace("return LEVEL", "return LEVLE")))


def test_the_model_travels_without_its_files(tmp_path):
    sent = pickle.dumps(find_model("policy", {"model": project(tmp_path)}))
    for file in tmp_path.glob("*.py"):
        file.unlink()
    assert pickle.loads(sent).hooks["signal"](None, None) == 0.25


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    path = project(tmp_path / "mes données (1)")
    path.write_text(f"# coding: {encoding.removesuffix('-sig')}\n# café\n{POLICY}", encoding, newline="\r\n")
    assert said(path) == 0.25


def test_a_config_names_a_file_beside_it(tmp_path):
    project(tmp_path)
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy" / "ours.yaml").write_text("model: mine.py\n")
    assert (
        run(f"--config-dir={tmp_path}", "policy=ours", people=1, record="trials").trials.signal.mean() == 0.25
    )


def test_a_level_of_difficulty_is_the_number_that_was_typed(tmp_path):
    text = "def answer(me, trial):\n    return trial.difficulty < 0.5 or trial.difficulty == 0.7\n"
    trials = run(ai=project(tmp_path, mine=text), people=5, seed=1, record="trials").trials
    assert set(trials.difficulty[trials.ai_correct == 0]) == {0.5, 0.6, 0.8, 0.9}


@pytest.mark.parametrize(
    "code",
    [
        "LEVEL = read()\ndef signal(me, trial):\n    return LEVEL\n",
        "LEVELS = {'a': [read()]}\ndef signal(me, trial):\n    return LEVELS['a'][0]\n",
        "from trustsim.agents import *\nclass Me(Policy): p = Parameter('', read(), 0, 1)\n"
        "def signal(me, trial):\n    return me.p\n",
        "def making(level):\n    def signal():\n        return level\n    return signal\n"
        "signal = making(read())\n",
        "from trustsim.agents import *\nclass Me(Policy): p = Derived('')\n"
        "LEVEL = read()\ndef prepare(values, options):\n    return {'p': LEVEL}\n"
        "def signal(me, trial):\n    return me.p\n",
    ],
)
def test_an_edit_to_a_file_that_it_reads_takes_effect(tmp_path, code):
    reading = (
        "from pathlib import Path\nfrom trustsim.agents.parameters import Parameter\n"
        "def read():\n    return float(Path(__file__).with_name('level.txt').read_text())\n"
    )
    path = project(tmp_path, mine=reading + code)
    for level in (0.25, 0.75, 0.25):
        (tmp_path / "level.txt").write_text(str(level))
        assert said(path) == level


def test_loading_a_file_leaves_the_stack_inspectable(tmp_path):
    """Libraries call `inspect.stack`, which scans every loaded module when a frame has no file on disk."""
    files = {"lab__DIR__tools": HELPER, "mine": POLICY.replace("helpers", "lab.tools")}
    find_model("policy", {"model": project(tmp_path, **files)})
    stack = eval(compile("stack()", "<cell>", "eval"), {"stack": inspect.stack})
    assert stack[0].filename == "<cell>"
