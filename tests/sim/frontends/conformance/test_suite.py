import pytest
from every_model import EVERY_MODEL, EXAMPLES, needs

from trustsim.sim import InputError, check_model

HEADER = "import numpy as np\nfrom trustsim.agents import DataFile, Parameter, Policy\n"


def check(folder, text, *overrides):
    (folder / "mine.py").write_text(HEADER + text)
    return check_model(folder / "mine.py", *overrides).set_index("check")


@pytest.mark.parametrize(("kind", "name"), EVERY_MODEL)
def test_every_model_conforms(kind, name, tmp_path):
    checks = check_model(needs(kind, name, tmp_path))
    noted = set(checks.check[checks.result != "passed"])
    if kind == "human":  # Some parameters act in only one of the tasks.
        checks = check_model(needs(kind, name, tmp_path), "scenario=advice")
        noted &= set(checks.check[checks.result != "passed"])
    if name == "judge":  # Two act only under a manipulation.
        manipulated = "scenario.first_answer=false", "scenario.explanation=true"
        checks = check_model(needs(kind, name, tmp_path), "scenario=advice", *manipulated)
        noted &= set(checks.check[checks.result != "passed"])
    # The suite's scenario has no classes, without which no answer is positive.
    threshold, lead = "parameter positive_threshold", "parameter positive_lead"
    by_class = {
        "handover": {threshold},
        "defer": {threshold},
        "combine": {threshold, lead},
        "tailored": {lead},
    }
    assert noted == ({"projection": {"learns"}} | by_class).get(name, set())


def test_a_path_alone_is_enough():
    assert "parameter remorse" in set(check_model(EXAMPLES / "humble_policy.py").check)


def test_a_task_or_a_file_of_metrics_is_checked_too():
    checks = check_model(EXAMPLES / "deskilling_task.py").set_index("check")
    assert set(checks.result) == {"passed"}
    assert list(checks.filter(like="parameter", axis=0).index) == ["parameter decay", "parameter practice"]
    checks = check_model({"scenario.metrics": EXAMPLES / "switching_metric.py"})
    assert checks.detail[0].startswith("540 calls")  # 6 people, in 3 blocks of 30 trials


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "class Me(Policy): gain = Parameter('', 0.5, 0, 2)\n"
            "def signal(me, trial):\n    return me.gain * trial.ai_confidence",
            r"line 5: signal returned 1\..* with policy.gain=2,",
        ),
        ("def signal(me, trial):\n    return (1e6 + trial.ai_confidence) - 1e6", "single precision changes"),
        ("SIGNALS = False\ndef signal(me, trial):\n    return 1", "SIGNALS"),
        ("def answer(me, trial):\n    return trial.ai_draw < 0.8", r"ai.accuracy=0.65 it is right [78]"),
    ],
    ids=["bounds", "precision", "signals", "accuracy"],
)
def test_a_faulty_model_fails(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check(tmp_path, text)


def test_reading_past_the_data_is_caught_before_compiled_code_does_it(tmp_path):
    (tmp_path / "cuts.csv").write_text("cut\n0.2\n0.4\n")
    text = "DATA = DataFile('cuts', 'cuts', lambda t: t['cut'], ('cut',))\n"
    text += "def signal(me, trial, data):\n    return data[2]"
    with pytest.raises(InputError, match="line 5: IndexError"):
        check(tmp_path, text, {"policy.cuts": tmp_path / "cuts.csv"})


def test_a_parameter_that_does_nothing_gets_a_note(tmp_path):
    checks = check(
        tmp_path, "class Me(Policy): gain = Parameter('', 0.5, 0, 2)\ndef signal(me, trial):\n    return 1"
    )
    assert checks.result["parameter gain"] == "note"
