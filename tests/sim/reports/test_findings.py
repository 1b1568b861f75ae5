"""What pages say, and that their figures do not mislead."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from trustsim.sim import compare, optimize, run
from trustsim.sim.notes import Routine
from trustsim.sim.reports.axes import shape_of
from trustsim.sim.reports.page import Page
from trustsim.sim.reports.trends import trends, what_matters
from trustsim.sim.workflows.reproduce.claims import Claim
from trustsim.sim.workflows.reproduce.findings import on_claims
from trustsim.sim.workflows.reproduce.report import add_claims

POLICIES = ["silent", "fixed", "dynamic", "cue", "adaptive", "oracle", "random", "transparent"]


@pytest.fixture
def figures(monkeypatch):
    """By name, and never rendered, which is what takes the time."""
    found = {}

    def keep(figure, file, **_):
        found[re.search(r"\w+(?=\.p)", file.name)[0]] = figure
        file.touch()

    monkeypatch.setattr(Figure, "savefig", keep)
    return found


def finding(result):
    return html.unescape(re.search(r'<div class="finding">(.*?)</div>', result.report.html)[1])


def test_a_sweep_says_where_the_team_does_worse_and_why(figures):
    sweep = "ai.accuracy=0.6,0.9", "scenario.difficulty=0.2,0.5,0.8"
    result = run(*sweep, people=500, seed=1)
    worse = (result.summary.synergy + 1.965 * result.summary.synergy_se < 0).sum()
    assert re.search(f"worse[^,.]* {worse} of 6 ", finding(result))
    assert "3 of 3 with AI accuracy 0.6" in finding(result)
    assert "payoffs reward deferring" in finding(result)
    (axis,) = figures["finding"].axes
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("difficulty", "gain over the better member")
    assert [0, 0] in [list(line.get_ydata()) for line in axis.lines]
    assert "reward deferring" not in finding(run(*sweep, "+experiment=equal_stakes", people=500, seed=1))


def test_a_gap_within_its_interval_is_not_claimed(figures):
    assert "not clearly different" in finding(run("scenario.trials=5", people=3, seed=1))


def test_a_small_sampled_design_is_drawn_as_points_and_ranked(figures):
    ranges = "human.letdown=interval(1,3) ai.accuracy=interval(0.6,0.9) human.beta1=tag(log,interval(0.1,1))"
    result = run(*ranges.split(), "design=lhs", "samples=25", "policy=silent,fixed", people=200, seed=1)
    assert "AI accuracy matters most" in finding(result)
    axes = figures["finding"].axes
    assert [axis.get_xscale() for axis in axes] == ["linear", "linear", "log"]
    assert [(line.get_linestyle(), len(line.get_xdata())) for line in axes[0].lines] == [("None", 25)] * 2
    assert len({line.get_color() for line in axes[0].lines}) == 2


def sampled(slopes, seed, count=25):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({key: (rng.permutation(count) + 1) / count for key in "ab"})
    return frame.assign(y=frame @ slopes + rng.normal(0, 0.1, count), y_se=0.0)


def test_trends_hold_the_truth_and_a_tie_has_no_winner():
    rows = pd.DataFrame(trends(sampled([1, 0], seed), ["a", "b"], "y")[0].loc["b"] for seed in range(300))
    assert (rows["change"].abs() < rows["margin"]).mean() == pytest.approx(0.95, abs=3 * 0.0126)
    for slopes, count, words in ([1, -1], 25, "no setting is clearly first"), ([1, 0], 6, "too few"):
        assert words in what_matters(shape_of(sampled(slopes, 1, count), ["a", "b"], ["a", "b"]), "y")[0]


def test_each_curve_has_its_own_block_markers(figures):
    result = run("+experiment=trust_repair", "scenario.blocks.fault.trials=5,20,60", seed=1)
    assert "fault.trials=20, mean trust fell by" in finding(result)
    markers = [
        {text.get_text(): text.get_position()[0] for text in axis.texts} for axis in figures["finding"].axes
    ]
    assert [own["after"] - own["fault"] for own in markers] == [5, 20, 60]
    assert re.search(r"added for overriding a right AI</th>.*?>-2</td></tr>", result.report.html, re.S)


def test_a_comparison_says_how_far_trust_fell_and_whether_it_came_back(figures):
    longer = "+experiment=trust_repair", "scenario.trials=100"
    result = compare(*longer, "policy=silent,dynamic", people=2000, robustness=False, seed=1)
    silent, _, dynamic, _ = result.repair.estimate
    assert re.search(rf"silent,\D*fell\D*{silent:.3f} ± [\d.]+\D*fault, and came back", finding(result))
    assert re.search(rf"dynamic,\D*fell\D*{dynamic:.3f} ± [\d.]+\D*fault, and came", finding(result))


def test_every_cell_has_its_recovery_drawn_however_few_the_people(figures):
    sweep = "policy=silent,dynamic", "scenario.blocks.fault.ai.accuracy=range(0.4,0.95,0.08)"
    result = run("+experiment=trust_repair", *sweep, people=10, seed=1)
    assert f"Of {len(result.summary)} conditions" in finding(result)
    drops = figures["repair"].axes[0].lines[0].get_xdata()
    assert len(drops) == len(result.summary) > 12
    np.testing.assert_array_equal(drops, result.repair["drop"])


def test_a_comparison_says_each_thing_once(figures):
    result = compare("scenario=advice", "policy=silent,transparent", people=100, draws=0, seed=1)
    accuracy, score, conclusion = result.verdict.verdict
    stated = [note for note in result.notes if not isinstance(note, Routine)]
    assert " ".join(stated) == conclusion  # The paragraph on each metric is for the page alone.
    page = html.unescape(result.report.html)
    assert [page.count(text[:40]) for text in (accuracy, score, conclusion)] == [1, 1, 1]
    assert accuracy in finding(result)
    assert "Not checked under human=bayes" in page


def test_a_run_prints_the_finding_that_its_page_opens_with(figures):
    result = run(people=200, seed=1)
    (note,) = result.notes
    assert finding(result).startswith(f"<p>{note}") and html.unescape(result.report.html).count(note) == 1


def test_a_tuning_is_drawn_as_its_goal_against_its_constraint(figures):
    sizes = {"people": 200, "fresh_people": 500, "rounds": 4, "draws": 0, "seed": 1}
    result = optimize("scenario=triage", "policy=handover", "at_most.handover_rate=0.2", **sizes)
    assert "5 where the truth is diseased" in finding(result)
    (axis,), best = figures["front"].axes, result.best.iloc[0]
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("cases handed to the person", "value")
    marks = {line.get_marker(): line.get_xydata()[0] for line in axis.lines}
    assert list(marks["*"]) == [best.handover_rate, best.value]
    assert marks["s"] == pytest.approx([1, 1 - best.human_expected_cost])
    assert marks["D"] == pytest.approx([0, 1 - best.ai_expected_cost])
    assert [0.2, 0.2] in [list(line.get_xdata()) for line in axis.lines]
    assert best.effort == best.handover_rate
    assert {"effort", "ask_rate", "handover_rate"} & set(result.headline) == {"handover_rate"}


def test_eight_policies_are_all_drawn_and_explained(figures):
    page = run(f"policy={','.join(POLICIES)}", "ai.accuracy=0.6,0.8", people=10, seed=1).report.html
    legend = figures["lines"].legends[0]
    assert [text.get_text() for text in legend.texts] == [f"policy={name}" for name in POLICIES]
    assert len({line.get_color() for line in legend.legend_handles}) == 8
    assert "no real policy" in page


def test_values_that_are_not_drawn_are_named(figures):
    page = run("ai.accuracy=range(0.6,0.95,0.05)", "human.beta0=range(0,8)", people=5, seed=1).report.html
    assert "Not drawn: ai.accuracy=0.75." in page


def test_a_failed_claim_stands_out_and_a_wide_table_loses_nothing(figures, tmp_path):
    claims = pd.DataFrame(
        [Claim("one", 1, verdict="reproduced", why="a"), Claim("two", 2, verdict="not reproduced", why="b")]
    )
    page = Page("", tmp_path, {"command": "reproduce", "overrides": {}, "versions": {}}, on_claims(claims))
    add_claims(page, claims, "A paper.")
    page.table(claims[["claim", "verdict"]].assign(**{f"c{at}": [at + 0.25, at + 0.5] for at in range(30)}))
    page.write()
    text = (tmp_path / "report.html").read_text("utf-8")
    assert text.index("Reproduced:\n• one") < text.index("Not reproduced:\n• two") < text.index("<img")
    failed = re.findall(r'<tr class="failed"><td class="text">(\w+)', text)
    assert len(failed) > 1
    assert set(failed) == {"two"}
    assert all(text.count(f">{at + 0.5:.3f}<") == 1 for at in range(30))
