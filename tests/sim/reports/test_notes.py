"""A note's kind decides whether the terminal, `result.notes` and the page show it."""

import re
from pathlib import Path

import pytest

from trustsim.sim import workflows
from trustsim.sim.frontends.cli.printing import print_result
from trustsim.sim.io.folders.output import Output
from trustsim.sim.io.tables.trials import read_trials
from trustsim.sim.notes import Detail, Finding, NextStep, Routine
from trustsim.sim.workflows import request_for

NOTES = ["Xcaution", Finding("Xfinding"), Detail("Xdetail"), Routine("Xroutine"), NextStep("Xnext"), ""]


def concluded(*settings):
    with Output(request_for("run", ["seed=1", *settings])) as output:
        output.note("Xearlier")
        output.conclude("A title", headline=None, notes=NOTES, fill_page=lambda page: page.text("Xbody"))
    return output.result


def marks(text):
    return re.findall(r"\bX([a-z]+)", text)


def test_the_result_keeps_all_but_the_details_in_the_order_stated():
    assert concluded().notes == ["Xearlier", "Xcaution", "Xfinding", "Xroutine", "Xnext"]


def test_the_page_shows_each_note_once_with_the_findings_first():
    html = concluded().report.html
    assert marks(html) == ["finding", "detail", "earlier", "caution", "body", "routine"]
    assert marks("".join(re.findall('<p class="note">.*', html))) == ["earlier", "caution"]


@pytest.mark.parametrize("has_page", [True, False])
def test_the_terminal_leaves_routine_notes_to_the_page_if_there_is_one(has_page, tmp_path, capsys):
    print_result(concluded(f"out={tmp_path}", f"report={has_page}"))
    routine = [] if has_page else ["routine"]
    assert marks(capsys.readouterr().out) == ["earlier", "caution", "finding", *routine, "next"]


def test_an_ordinary_table_gets_only_routine_notes_and_a_doubtful_one_a_caution(tmp_path):
    def cautions(*people):
        rows = [f"{person},{trial},1,1,{trial % 2},1" for person in people for trial in (1, 2)]
        path = tmp_path / "trials.csv"
        path.write_text("\n".join(["person,trial,human_correct,ai_correct,relied,feedback", *rows]))
        notes = read_trials(path).notes
        assert notes
        return [note for note in notes if not isinstance(note, Routine)]

    assert cautions("ann", "bob") == []
    (caution,) = cautions("ann", "Ann")
    assert "Ann" in caution


@pytest.mark.parametrize("name", [name for name in workflows.names() if name != "explore"])
def test_every_command_with_a_page_states_its_findings_in_one_place(name):
    folder = Path(workflows.__file__).with_name(name)
    calls = {file.name: file.read_text("utf-8").count("output.conclude(") for file in folder.glob("*.py")}
    assert {"command.py", "findings.py", "report.py"} <= calls.keys()
    assert {file: count for file, count in calls.items() if count} == {"findings.py": 1}
