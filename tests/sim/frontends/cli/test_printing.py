import shlex

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustsim.sim import workflows as commands
from trustsim.sim.frontends.cli.helptext import command_help
from trustsim.sim.frontends.cli.printing import fitted

TABLE = pd.DataFrame(
    {
        "claim": ["rated confidence in the AI is lower at 60% than at 90%", "[bold] :smile: stays text"],
        "scenario.difficulty": ["0.1", "0.25"],
        "human_accuracy": ["0.976", "0.955"],
        "Δ team_accuracy": ["+0.019 [+0.017, +0.022]", "baseline"],
    }
)


@given(st.integers(10, 140))
def test_a_table_fits_where_it_can_and_never_breaks_a_number(width):
    text = fitted(TABLE, width)
    assert max(map(len, text.splitlines())) <= max(width, 62)
    assert all(cell in text for cell in TABLE.iloc[:, 1:].to_numpy().flat)
    assert all(word in text for claim in TABLE.claim for word in claim.split())


def test_a_pipe_gets_one_line_a_row():
    assert len(fitted(TABLE, None).splitlines()) == 3


@pytest.mark.parametrize("name", commands.names())
def test_each_commands_examples_are_settings_that_it_takes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in commands.module(name).EXAMPLES:
        assert f"trustsim {name} {example}" in command_help(name)
        assert commands.request_for(name, shlex.split(example)).command == name


def test_help_shows_the_commands_own_defaults():
    assert "population=wide " in command_help("recover")
    assert all(word in command_help("train") for word in ("scenario=images ", "ai=aware ", "trials=50 "))
    assert "ai.accuracy" not in command_help("fit")
