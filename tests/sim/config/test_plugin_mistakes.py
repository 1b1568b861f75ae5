"""Each file marks the line that the message must name with `# here`."""

from textwrap import dedent

import pytest

from trustsim.sim import InputError, run
from trustsim.sim.config.plugin_checks import PEOPLE_COLUMNS, TRIAL_COLUMNS

HEADER = """\
import math, random
import numpy as np
from trustsim.agents.distributions import Normal
from trustsim.agents.parameters import Parameter
from trustsim.agents.signals import ask_if
"""
SIGNAL = "\ndef signal(me, trial):\n    return 1\n"
BELIEVE = "\ndef believe(me):\n    return 0.5\n"


def signal(*lines, before=""):
    return f"{before}\ndef signal(me, trial):\n" + "".join(f"    {line}\n" for line in lines)


def declaring(parameter):
    return f"PARAMETERS = {{\n    'rate': {parameter},  # here\n}}" + SIGNAL


RATE = "PARAMETERS = {'rate': Parameter('a rate', 0.5, 0, 1)}\nSTATE = {'count': 'so far'}"
POLICIES = {
    "SyntaxError": "def signal(me, trial)  # here\n    return 1",
    "No module named 'helpres'": "import helpres  # here" + SIGNAL,
    "Did you mean rate?": signal("return me.rtae  # here", before=RATE),
    "Did you mean ai_confidence?": signal("return trial.confidence  # here"),
    "Did you mean me.rate?": signal("return rate  # here", before=RATE),
    "Did you mean exp?": signal("return math.expp(0)  # here"),
    "Did you mean observe?": SIGNAL + "def obsreve(me, trial):  # here\n    pass",
    "The hooks are start, signal, observe": SIGNAL + "def update(me, trial):  # here\n    pass",
    "Did you mean PARAMETERS?": "PARAMS = {}  # here" + SIGNAL,
    "name it as human=": "def believe(me):  # here\n    return 0.5",
    "signal may not see trial.ai_correct": signal("return trial.ai_correct  # here"),
    "signal may not see t.trust": signal(
        "return peek(trial)", before="def peek(t):\n    return t.trust  # here"
    ),
    "only fields of `me`": signal("trial.ai_confidence = 1  # here", "return 1"),
    "only fields of `me` can be set": signal("t = trial", "t.ai_confidence = 1.0  # here", "return 1"),
    "there is no field ai_correct": signal("t = trial", "return t.ai_correct  # here"),
    "holds one number": signal("me.count = []  # here", "return 1", before=RATE),
    "is a parameter, and stays fixed": signal("me.rate *= 0.9  # here", "return 1", before=RATE),
    "write it as signal(me, trial)": "def signal(trial):  # here\n    return 1",
    "without a `return`": signal("if trial.ai_confidence < 0.5:  # here", "    return 0"),
    "return SILENT": signal("return None  # here"),
    "what observe returns is not used": RATE + SIGNAL + "def observe(me):\n    return me.count + 1  # here",
    "missing a required argument": signal("return twice()  # here", before="def twice(x):\n    return 2 * x"),
    "must be a dict": "PARAMETERS = {\n    'rate': 0.5,  # here\n}" + SIGNAL,
    "State starts at 0": "STATE = {'count': 0.0}  # here" + SIGNAL,
    "already in PARAMETERS": RATE.replace("count", "rate") + "  # here" + SIGNAL,
    "out of bounds": declaring("Parameter('a rate', 2, 0, 1)"),
    "with low below high": declaring("Parameter(0.5, 0, 1, 'a rate')"),
    "lies outside [0, 1]": declaring("Parameter('a rate', 0.5, 0, 1, prior=Normal(0.5, 1))"),
    "missing 2 required": declaring("Parameter('a rate', 0.5)"),
    "prepare must give it": "DERIVED = {'a': 'b'}\ndef prepare(values, options):  # here\n    return {}"
    + SIGNAL,
    "KeyError": "def prepare(values, options):\n    return {'a': values['b']}  # here" + SIGNAL,
    "draws no random numbers": signal("return ask_if(random.random() < 0.2)  # here"),
    "policy_draw": signal("return rng.random()  # here", before="rng = np.random.default_rng(1)"),
    "cannot change a global": signal("SEEN.append(1)  # here", "return 1", before="SEEN = []"),
    "`try` cannot": signal("try:  # here", "    return 1", "except ValueError:", "    return 0"),
    "print would": signal("print(trial.ai_confidence)  # here", "return 1"),
    "cannot be compiled": signal("x = 1", "x = sorted(trial.ai_confidence)  # here", "return x"),
    "something other than numbers": signal(
        "return norm.cdf(0.0)  # here", before="from scipy.stats import norm"
    ),
    "returns nothing": signal("return 1 - half(1.0)  # here", before="def half(x):\n    x / 2"),
    "signal returned 1.": signal("return 1.0001 + trial.ai_confidence / 2  # here"),
    "Return ask_if": signal("asking = trial.ai_confidence < 0.5", "return asking  # here"),
    "division by zero": signal("return ask_if(1 / me.count > 0.5)  # here", before=RATE),
    "log is undefined": signal("return ask_if(math.log(me.count) > 0)  # here", before=RATE),
    "me.count was set to nan": signal("me.count = np.sqrt(-me.rate)  # here", "return 1", before=RATE),
    "is out of range": signal("return T[int(4 * trial.ai_confidence)]  # here", before="T = [0, 0.5, 1]"),
    "x has no value here": signal("if trial.ai_confidence > 0.1:", "    x = 1.0", "return x  # here"),
    "`raise ValueError('low')` ran": signal(
        "return checked(trial.ai_confidence)",
        before="def checked(c):\n    if c < 0.01:\n        raise ValueError('low')  # here\n    return c",
    ),
    "`assert trial.ai_confidence > 0.01` failed": signal(
        "assert trial.ai_confidence > 0.01  # here", "return 1"
    ),
}
DIVERGING = """
    PARAMETERS = {'step': Parameter('a step', 0.001, 0, 1)}
    STATE = {'hope': 'q'}
    def believe(me):
        return 0.5 + me.hope  # here
    def learn(me, trial):
        me.hope += me.step
"""
CASES = [
    *(("policy", *case) for case in POLICIES.items()),
    ("human", "a column or setting named belief", "STATE = {'belief': 'q'}  # here" + BELIEVE),
    (
        "human",
        "learn may not see trial.ai_correct",
        BELIEVE + "def learn(me, trial):\n    trial.ai_correct  # here",
    ),
    ("ai", "trial.ai_draw < p", "def answer(me, trial):\n    return 0.8  # here"),
    ("ai", "write it as answer(me, trial)", "def answer(me, trial, data):  # here\n    return data[0] > 0"),
]


def write(folder, text):
    path, text = folder / "mine.py", HEADER + dedent(text)
    path.write_text(text)
    return path, next(number for number, line in enumerate(text.splitlines(), 1) if "# here" in line)


@pytest.mark.parametrize(("kind", "message", "text"), CASES, ids=[case[1] for case in CASES])
def test_a_mistake_is_one_line_that_names_the_users_line(kind, message, text, tmp_path):
    path, line = write(tmp_path, text)
    with pytest.raises(InputError) as caught:
        run({kind: path}, people=200, seed=1)
    assert str(caught.value).startswith(f"{path}, line {line}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_fault_is_caught_in_one_corner_of_a_sweep_and_alone_gives_exit_code_2(cli, tmp_path):
    path, line = write(tmp_path, DIVERGING)
    assert run(human=path, people=20).summary.confidence_in_ai[0] == pytest.approx(0.5495, abs=1e-4)
    corner = cli("run", "human=mine.py", "human.step=0.001,0.006", "report=false")
    assert corner.returncode == 1
    assert f"line {line}: believe returned 1.004" in corner.stdout
    done = cli("run", "human=mine.py", "human.step=0.006", "report=false")
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith(f"trustsim: {path}, line {line}: believe returned 1.004")


def test_the_reserved_names_are_the_tables_own_columns():
    result = run("human=projection", people=2, record="trials")
    assert set(result.trials) == set(TRIAL_COLUMNS)
    assert set(result.people.loc[:, "human_accuracy":]) == set(PEOPLE_COLUMNS) - {"person"}
