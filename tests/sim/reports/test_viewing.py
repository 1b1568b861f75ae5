import gc
import html
import pickle
import subprocess
import sys
import weakref

import pytest

from trustsim.sim import InputError, compare, fit, load, run


def test_a_result_without_a_folder_shows_its_table_and_cautions():
    shown = run("ai.accuracy=0.3,0.8", people=50, seed=1)._repr_html_()
    assert "team_accuracy" in shown
    assert "1 of 2 cells" in shown and "human.floor" in shown


def test_a_run_that_draws_nothing_does_not_wait_for_matplotlib():
    program = (
        "import sys; from trustsim.sim import run; run(people=5).notes; sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_report_drawn_on_demand_is_the_one_that_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"policy": "silent,fixed", "people": 20, "seed": 1, "robustness": False}
    report = compare(**settings).report
    assert not list(tmp_path.iterdir())
    compare(**settings, out="written")
    assert report == load("written").report
    assert html.escape(report.html) in report._repr_html_()
    report.save("page.html")
    assert (tmp_path / "page.html").read_bytes() == (tmp_path / "written/report.html").read_bytes()
    for ending in ("png", "pdf"):
        report.figures["contrasts"].save(name := f"contrasts.{ending}")
        assert (tmp_path / name).read_bytes() == (tmp_path / "written/figures" / name).read_bytes()
    with pytest.raises(InputError, match="a figure is saved as"):
        report.figures["contrasts"].save("contrasts.svg")


def test_a_folder_without_a_report_says_how_to_get_one(tmp_path):
    run(people=5, out=tmp_path, report=False)
    with pytest.raises(InputError, match="report=true"):
        _ = load(tmp_path).figures


def test_a_result_lists_the_names_of_its_tables():
    result = run(people=5, seed=1)
    assert list(result) == result.tables and "summary" in list(result)


def test_a_result_pickles_with_its_notes():
    result = run("ai.accuracy=0.3", people=50, seed=1)
    assert pickle.loads(pickle.dumps(result)).notes == result.notes != []


def test_a_users_text_stays_text():
    result = compare(
        {"scenario.blocks": [{"name": "<b>"}]}, "policy=silent,fixed", people=5, robustness=False
    )
    result.notes.append("<script>")
    result.headline.iloc[0, 0] = "<script>"
    assert "<script>" not in result._repr_html_()


def test_a_result_stands_for_its_folder(tmp_path):
    trials = run(people=5, record="trials", seed=1).trials
    pilot = fit(data=trials, held_out=False, seed=1, out=tmp_path, report=False, sample=False)
    by_result, by_name = (run(population=given, people=5, seed=1).summary for given in (pilot, tmp_path))
    assert by_result.equals(by_name)
    with pytest.raises(InputError, match="Give run an out="):
        run(population=run(people=5))


@pytest.mark.parametrize("command", [run, compare])
def test_a_dropped_result_frees_its_tables_at_once(command):
    gc.disable()
    try:
        result = command("policy=silent,fixed", people=5, seed=1)
        table = weakref.ref(result.summary)
        assert result.headline is not None
        del result
        assert table() is None
    finally:
        gc.enable()
