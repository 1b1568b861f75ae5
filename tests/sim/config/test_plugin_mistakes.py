"""Each file marks the line that the message must name with `# here`."""

from textwrap import dedent

import pytest

from trustsim.sim import InputError, run

HEADER = """\
import math, random
import numpy as np
from trustsim.agents import Derived, Human, Policy, SelfAssessing, State
from trustsim.agents.distributions import Normal
from trustsim.agents.parameters import Parameter
from trustsim.agents.signals import ask_if
"""
SIGNAL = "\ndef signal(me, trial):\n    return 1\n"
BELIEVE = "\ndef believe(me):\n    return 0.5\n"


def signal(*lines, before=""):
    return f"{before}\ndef signal(me, trial):\n" + "".join(f"    {line}\n" for line in lines)


def rarely(*lines, before=""):
    """In a branch that no trial takes."""
    return signal(
        "if trial.ai_confidence > 2:", *(f"    {line}" for line in lines), "return 1", before=before
    )


def declaring(parameter):
    return f"class Me(Policy):\n    rate = {parameter}  # here" + SIGNAL


RATE = "class Me(Policy):\n    rate = Parameter('a rate', 0.5, 0, 1)\n    count = State('so far')"
POLICIES = {
    "SyntaxError": "def signal(me, trial)  # here\n    return 1",
    "No module named 'helpres'": "import helpres  # here" + SIGNAL,
    "rate?": signal("return me.rtae  # here", before=RATE),
    "ai_confidence?": signal("return trial.confidence  # here"),
    "rate is not defined": signal("return rate  # here", before=RATE),
    "exp?": signal("return math.expp(0)  # here"),
    "observe?": SIGNAL + "def obsreve(me, trial):  # here\n    pass",
    "start, signal, observe": SIGNAL + "def update(me, trial):  # here\n    pass",
    "SEES_OUTCOME?": "SEE_OUTCOME = True  # here" + SIGNAL,
    "believe is not a hook": "def believe(me):  # here\n    return 0.5",
    "ai_confidence, policy_draw": signal("return trial.ai_correct  # here"),
    "no trial.trust": signal("return peek(trial)", before="def peek(t):\n    return t.trust  # here"),
    "ai_confidence stays fixed": signal("trial.ai_confidence = 1  # here", "return 1"),
    "state of `me`": signal("t = trial", "t.ai_confidence = 1.0  # here", "return 1"),
    "no trial.ai_correct": signal("t = trial", "return t.ai_correct  # here"),
    "holds one number": signal("me.count = []  # here", "return 1", before=RATE),
    "rate stays fixed": signal("me.rate *= 0.9  # here", "return 1", before=RATE),
    "signal(me, trial)": "def signal(trial):  # here\n    return 1",
    "without a `return`": signal("if trial.ai_confidence < 0.5:  # here", "    return 0"),
    "ASK, CONFIDENT, SILENT": signal("return None  # here"),
    "observe returns": RATE + SIGNAL + "def observe(me):\n    return me.count + 1  # here",
    "missing a required argument": signal("return twice()  # here", before="def twice(x):\n    return 2 * x"),
    "nothing reads PARAMETERS": "PARAMETERS = {'rate': Parameter('', 0.5, 0, 1)}  # here" + SIGNAL,
    "nothing reads count": "count = State('so far')  # here" + SIGNAL,
    "out of bounds": declaring("Parameter('a rate', 2, 0, 1)"),
    "with low below high": declaring("Parameter('a rate', 0.5, 1, 0)"),
    "lies outside [0, 1]": declaring("Parameter('a rate', 0.5, 0, 1, prior=Normal(0.5, 1))"),
    "missing 2 required": declaring("Parameter('a rate', 0.5)"),
    "prepare must give it": "class Me(Policy): a = Derived('b')\n"
    "def prepare(values, options):  # here\n    return {}" + SIGNAL,
    "KeyError": "def prepare(values, options):\n    return {'a': values['b']}  # here" + SIGNAL,
    "draws no random numbers": signal("return ask_if(random.random() < 0.2)  # here"),
    "policy_draw": signal("return rng.random()  # here", before="rng = np.random.default_rng(1)"),
    "cannot change a global": signal("SEEN.append(1)  # here", "return 1", before="SEEN = []"),
    "`try` cannot": signal("try:  # here", "    return 1", "except ValueError:", "    return 0"),
    "print would": signal("print(trial.ai_confidence)  # here", "return 1"),
    "cannot be compiled": signal("x = 1", "x = sorted(trial.ai_confidence)  # here", "return x"),
    "than numbers": signal("return norm.cdf(0.0)  # here", before="from scipy.stats import norm"),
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
    "rate stays fixed: only": rarely("it = me", "it.rate = 0.0  # here", before=RATE),
    "count?": rarely("me.cuont = 1  # here", before=RATE),
    "random numbers": rarely("return np.random.rand()  # here"),
    "a global": rarely("global N  # here", "N += 1", before="N = 0"),
    "Declare it as State": rarely("T[0] = 1.0  # here", before="T = np.zeros(2)"),
    "setitem does not take": rarely("t = T", "t[0] = 1.0  # here", before="T = np.zeros(2)"),
    "change a global. Declare": """
        def make():
            n = 0
            def signal():
                nonlocal n  # here
                n += 1
                return 1
            return signal
        signal = make()
    """,
    "paired comparisons": signal(
        "return draw()", before="def draw(f=random.random):  # here\n    return f()"
    ),
    "it.NAME": signal("zero(me)", "return 1", before=RATE + "\ndef zero(it):\n it['rate'] = 0  # here"),
    "setattr(me": rarely("setattr(me, 'rate', 0.0)  # here", before=RATE),
    "`t += 1.0": rarely("t = T", "t += 1.0  # here", before="T = np.zeros(2)"),
    "me.NAME": rarely("return me['rate']  # here", before=RATE),
    "meaning first": "class Me(Policy):\n    count = State(0.5)  # here" + SIGNAL,
    "a subclass of Policy": "class Me(Human):  # here\n    pass" + SIGNAL,
    "reads Mine": "class Mine(Policy):  # here\n    n = State('')\ndef signal(me: Mine):\n    return 1",
    "default of rate": "class Me(Policy):\n    rate = Parameter('a rate', 2, 0, 1)  # here" + SIGNAL,
}
DIVERGING = """
    class Me(Human):
        step = Parameter('a step', 0.001, 0, 1)
        hope = State('q')
    def believe(me):
        return 0.5 + me.hope  # here
    def learn(me, trial):
        me.hope += me.step
"""
CASES = [
    *(("policy", *case) for case in POLICIES.items()),
    ("human", "named belief", "class Me(Human): belief = State('q')  # here" + BELIEVE),
    (
        "human",
        "no trial.ai_correct",
        BELIEVE + "def learn(me, trial):\n    trial.ai_correct  # here",
    ),
    ("human", "sigma_h must be one of", "class Me(Human):\n    sigma_h = 0.3  # here" + BELIEVE),
    ("ai", "has Me(AI)", "class Me(SelfAssessing): ...  # here\nanswer = assess = lambda: 1"),
    (
        "ai",
        "answer ended after",
        "def answer(me, trial):\n    if trial.noise < 2:  # here\n        return True",
    ),
    ("ai", "trial.ai_draw < p", "def answer(me, trial):\n    return 0.8  # here"),
    ("ai", "answer(me, trial)", "def answer(me, trial, data):  # here\n    return data[0] > 0"),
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


def test_an_exception_that_no_guard_foresees_names_the_step(tmp_path):
    text = signal("return ask_if(np.zeros(-1 if trial.ai_confidence > 0.5 else 1).sum() > 0)  # here")
    with pytest.raises(InputError, match="the step `signal` raised an exception"):
        run(policy=write(tmp_path, text)[0], people=200, seed=1)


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


def test_no_column_of_a_table_can_name_a_humans_field(tmp_path):
    result = run("human=projection", people=2, record="trials")
    declared = [f"class Me(Human): {name} = State('')" for name in result.trials]
    metrics = result.people.loc[:, "human_accuracy":]
    declared += [f"class Me(Human): {name} = Parameter('', 0, 0, 1)" for name in metrics]
    for text in declared:
        with pytest.raises(InputError, match="Rename it"):
            run(human=write(tmp_path, f"{text}  # here{BELIEVE}")[0])
