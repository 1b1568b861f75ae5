import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from trustsim.sim import InputError, run

FRAGILE = """
from trustsim.agents.maths import log
from trustsim.agents import Human, Parameter

class Me(Human):
    odds = Parameter("fails when negative", 1, -1, 2)


def believe(me):
    return 0.5 + 0.1 * log(me.odds)
"""


@pytest.fixture
def fragile(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    return f"human={tmp_path / 'fragile.py'}"


@pytest.mark.parametrize("people", [10, 3000])
def test_the_other_cells_go_on(fragile, people):
    settings = {"people": people, "seed": 0, "record": "trials"}
    with pytest.warns(UserWarning, match="2 cells failed"):
        result = run(fragile, "human.odds=0.5,-1,1,1.5,-0.5,2", settings)
    assert result.failures["human.odds"].tolist() == [-1, -0.5]
    assert "fragile.py, line 10" in result.failures.error[0]
    sound = run(fragile, "human.odds=0.5,1,1.5,2", settings)
    for name in sound.tables:
        assert_frame_equal(result[name], sound[name])


def test_the_exit_code_says_so(cli, fragile, tmp_path):
    done = cli("run", fragile, "human.odds=1,-1,2", "people=10", "out=out")
    assert done.returncode == 1
    assert "1 of 3 cells failed" in done.stdout
    assert len(pd.read_csv(tmp_path / "out/summary.csv")) == 2
    assert pd.read_csv(tmp_path / "out/failures.csv")["human.odds"].tolist() == [-1]


def test_a_model_that_fails_everywhere_is_a_mistake_and_no_result(fragile):
    with pytest.raises(InputError, match=r"fragile\.py, line 10"):
        run(fragile, "human.odds=-1,-0.5", people=10)
