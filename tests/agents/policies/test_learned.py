import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustsim.agents.policies import learned
from trustsim.sim import InputError, run
from trustsim.sim.config.data_files import SHIPPED

SMALL = ("scenario=images", "people=200", "seed=1")


def score(*settings):
    return run(*SMALL, *settings).summary["score"].item()


@pytest.mark.parametrize(
    ("ai", "default", "other"),
    [("aware", "aware", "unaware"), ("unaware", "unaware", "aware"), ("overconfident", "aware", "unaware")],
)
def test_the_default_weights_follow_the_ai(ai, default, other):
    found = score("policy=learned", f"ai={ai}")
    assert found == score("policy=learned", f"ai={ai}", f"policy.weights={default}")
    assert found != score("policy=learned", f"ai={ai}", f"policy.weights={other}")


def test_they_follow_it_in_a_sweep_and_in_a_block():
    alone = [score("policy=learned", f"ai={ai}") for ai in ("aware", "unaware")]
    assert run(*SMALL, "policy=learned", "ai=aware,unaware").summary["score"].tolist() == alone
    assert score("ai=unaware", "scenario.blocks=[{name:main,policy:learned}]") == alone[1]


def test_a_higher_cut_asks_less():
    rates = run(*SMALL, "policy=learned", "policy.cut=0,0.3,0.7,1").summary["ask_rate"]
    assert rates.is_monotonic_decreasing
    assert (rates.iloc[0], rates.iloc[-1]) == (1, 0)


def test_running_imports_no_training_library():
    code = (
        "import sys; from trustsim.sim import run; run('scenario=images', 'policy=learned', people=4);"
        "print(sorted({'jax', 'equinox', 'optax', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@given(st.floats(-1e6, 1e6) | st.floats(-15, 15))
def test_the_activations_are_close_to_exact(x):
    assert learned._tanh(x) == pytest.approx(np.tanh(x), abs=2e-5)
    assert learned._sigmoid(x) == pytest.approx(0.5 + 0.5 * np.tanh(x / 2), abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lstm_hidden": np.zeros((64, 16))}, r"lstm_hidden has shape \(64, 16\), .* needs \(32, 8\)"),
        ({"layer2_bias": None}, "layer2_bias is missing"),
        ({"format_version": 2}, "format 2"),
        ({"format_version": None}, "not weights from `trustsim train`"),
        ({"trust_bias": np.nan}, "trust_bias holds values that are not finite"),
        ({"trust_bias": "high"}, "trust_bias holds values that are not finite"),
    ],
)
def test_mismatched_weights_are_refused(tmp_path, changes, message):
    arrays = dict(np.load(SHIPPED / "aware.npz")) | changes
    np.savez(tmp_path / "w.npz", **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(InputError, match=f"policy.weights: .*w.npz: .*{message}"):
        score("policy=learned", {"policy.weights": tmp_path / "w.npz"})


class Marker:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickles_are_never_loaded(tmp_path):
    marker = Marker(tmp_path / "unpickled")
    np.savez(tmp_path / "objects.npz", format_version=np.array([marker], dtype=object))
    (tmp_path / "plain.npz").write_bytes(pickle.dumps(marker))
    with zipfile.ZipFile(tmp_path / "checkpoint.pt", "w") as archive:
        archive.writestr("data.pkl", pickle.dumps(marker))
    for name, message in {
        "objects.npz": "pickled",
        "plain.npz": "not an .npz",
        "checkpoint.pt": "not an .npz",
    }.items():
        with pytest.raises(InputError, match=message):
            score("policy=learned", {"policy.weights": tmp_path / name})
    assert not marker.path.exists()


def test_a_missing_or_cut_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*awre\. Those that ship are aware and unaware"):
        score("policy=learned", "policy.weights=awre")
    (tmp_path / "weights.npz").write_bytes((SHIPPED / "aware.npz").read_bytes()[:2000])
    with pytest.raises(InputError, match="cut short"):
        score("policy=learned", {"policy.weights": tmp_path})


def test_a_folder_named_like_shipped_weights_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    default, other = score("policy=learned"), score("policy=learned", "policy.weights=unaware")
    Path("aware").mkdir()
    Path("aware/weights.npz").write_bytes((SHIPPED / "unaware.npz").read_bytes())
    assert (score("policy=learned"), score("policy=learned", "policy.weights=./aware")) == (default, other)
    with pytest.raises(InputError, match="names both"):
        score("policy=learned", "policy.weights=aware")
