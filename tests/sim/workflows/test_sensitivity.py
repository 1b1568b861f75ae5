import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustsim.sim import InputError, load, sensitivity
from trustsim.sim.workflows.sensitivity.sobol import saltelli_points, sobol_indices

# The Ishigami function with a = 7 and b = 0.1, whose variance splits in closed form.
FIRST, SECOND, JOINT = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
KNOWN = {
    "first": np.array([FIRST, SECOND, 0]) / (FIRST + SECOND + JOINT),
    "total": np.array([FIRST + JOINT, SECOND, JOINT]) / (FIRST + SECOND + JOINT),
}
ISHIGAMI_POLICY = """
import numpy as np
from trustsim.agents import Derived, Parameter, Policy
from trustsim.agents.signals import ask_if

class Me(Policy):
    x = y = z = Parameter("an angle", 0, -4, 4)
    rate = Derived("the Ishigami function, squeezed into [0, 1]")

def prepare(values, options):
    x, y, z = (values[name] for name in "xyz")
    return {"rate": (np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2 + 11) / 29}

def signal(me, trial):
    return ask_if(trial.policy_draw < me.rate)
"""
QUICK = ("samples=32", "people=20", "seed=1", "scenario=images")


def ishigami(samples, seed):
    x, y, z = np.pi * (2 * saltelli_points(3, samples, seed).T - 1)
    return (np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2).T


def test_indices_of_the_ishigami_function_agree_with_theory_and_scipy():
    outputs = ishigami(2**13, 0)
    found = sobol_indices(outputs + 1e6, 0)
    sides = {"f_A": outputs.T[:1], "f_B": outputs.T[1:2], "f_AB": outputs.T[2:, None]}
    peer = stats.sobol_indices(func={name: values.copy() for name, values in sides.items()}, n=2**13)
    for order, theirs in (("first", peer.first_order), ("total", peer.total_order)):
        np.testing.assert_allclose(found[order], theirs, atol=1e-8)
        assert (found[f"{order}_lo"] < KNOWN[order]).all() and (KNOWN[order] < found[f"{order}_hi"]).all()
        assert (found[f"{order}_hi"] - found[f"{order}_lo"] < 0.07).all()


def test_the_command_finds_them_through_a_simulated_policy(tmp_path):
    (tmp_path / "ishigami.py").write_text(ISHIGAMI_POLICY)
    ranges = [f"policy.{name}=interval({-np.pi},{np.pi})" for name in "xyz"]
    found = sensitivity(
        f"policy={tmp_path / 'ishigami.py'}", *ranges, "metrics=ask_rate", "people=64", "seed=1"
    )
    for order, known in KNOWN.items():
        assert found.indices[f"{order}_lo"].le(known).all() and found.indices[f"{order}_hi"].ge(known).all()
    assert found.indices.metric_sd[0] == pytest.approx(np.sqrt(FIRST + SECOND + JOINT) / 29, rel=0.03)
    assert found.indices.noise_share[0] < 0.01


def test_lists_and_whole_numbers_vary_too_and_an_idle_setting_gets_zero():
    varied = ("policy=silent,cue", "policy.window=interval(2,5)", "ai.accuracy=interval(0.5,1)")
    result = sensitivity(*QUICK, *varied, "metrics=ai_accuracy,human_accuracy")
    assert len(result.summary) == 32 * 5
    assert set(result.summary["policy.window"].dropna()) == {2, 3, 4, 5}
    total = result.indices.set_index(["metric", "parameter"]).total
    assert total["ai_accuracy", "policy"] == total["ai_accuracy", "policy.window"] == 0
    assert total["ai_accuracy", "ai.accuracy"] > 0.5
    assert "human_accuracy barely depends" in result.notes[1]


def test_constant_and_undefined_metrics_have_no_indices():
    result = sensitivity(
        *QUICK, "policy=silent", "ai.accuracy=interval(0.6,0.9)", "metrics=ask_rate,compliance"
    )
    assert result.indices.total.isna().all()
    assert "does not vary" in result.notes[0] and "undefined" in result.notes[1]


def test_more_samples_extend_a_folder(tmp_path, cli):
    settings = (*QUICK, "ai.accuracy=interval(0.6,0.9)", "policy=fixed,dynamic")
    sensitivity(*settings, out=tmp_path / "study", report=False)
    more = [setting.replace("samples=32", "samples=64") for setting in settings]
    again = cli("sensitivity", *more, "out=study")
    assert "128 of 256 cells" in again.stderr
    whole = sensitivity(*more)
    pd.testing.assert_frame_equal(load(tmp_path / "study").indices, whole.indices, check_exact=True)
    assert (tmp_path / "study" / "figures" / "indices.pdf").exists()
    assert sensitivity(*settings, dry_run=True).estimate.cells[0] == 128


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ai.accuracy=0.8", "needs settings to vary"),
        ("ai.accuracy=interval(0.6,1.2)", "within"),
        ("ai.accuracy=interval(0.9,0.6)", "low to high"),
        ("ai.accuracy=interval(0.6,0.9) samples=100", "power of two, such as 128"),
        ("ai.accuracy=interval(0.6,0.9) metrics=scor", "Did you mean score"),
        ("human.heed=interval(0,1)", "no effect"),
        ("human.hed=interval(0,1)", "Did you mean human.heed"),
        ("ai.accuracy=interval(0.6,0.9) human=bayes,rw samples=262144", "the limit is"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        sensitivity(*arguments.split())


def test_intervals_allow_for_the_bias_of_few_people():
    # The AI's accuracy is its setting, so the true index is 1. Noise is a fifth of the variance here.
    settings = ("ai.accuracy=interval(0.6,0.9)", "scenario.trials=10", "metrics=ai_accuracy")
    row = sensitivity(*settings, people=10, samples=2048, seed=1).indices.iloc[0]
    assert row["first"] < 0.9
    assert row.first_lo < 1 <= row.first_hi


def test_the_short_table_has_each_settings_total_index():
    result = sensitivity(
        "ai.accuracy=interval(0.6,0.95)", "policy=silent,fixed", samples=16, people=50, seed=1
    )
    shown = result.headline.set_index(result.headline.columns[0])
    assert shown.size == len(result.indices)
    assert result.indices.total_hi.max() > 1
    for row in result.indices.itertuples():
        expected = f"{min(row.total, 1):z.0%} ({min(row.total_lo, 1):z.0%} to {min(row.total_hi, 1):z.0%})"
        assert shown.loc[row.parameter, row.metric] == expected


def test_metrics_with_the_same_finding_share_one_sentence():
    ranges = "ai.accuracy=interval(0.6,0.95)", "human.letdown=interval(1,1.01)"
    (note,) = sensitivity(*ranges, samples=64, people=100, seed=1).notes
    assert all(name in note for name in ("team_accuracy", "score", "reliance", "most on ai.accuracy"))
