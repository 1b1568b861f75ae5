import re

import pytest

from trustsim.sim import run

ACCURACY, DIFFICULTY = "ai.accuracy=0.6,0.7,0.8,0.9", "scenario.difficulty=range(0,1,0.2)"


@pytest.mark.parametrize(
    ("overrides", "figures"),
    [
        ("scenario=ding2025", {"conditions", "blocks_conditions"}),
        (f"{ACCURACY} {DIFFICULTY}", {"lines", "heat_maps"}),
        ("policy=silent,fixed policy.threshold=0.3,0.7 replicates=3", {"lines"}),
        (
            f"{ACCURACY} {DIFFICULTY} policy=silent,fixed human=rw,beta human.beta0=0,1",
            {"facets", "effects", "heat_maps"},
        ),
        ("ai.accuracy=interval(0.6,0.9) human.beta0=interval(0,1) design=lhs samples=40", {"samples"}),
    ],
)
def test_the_figures_suit_the_axes_and_the_page_is_offline(tmp_path, overrides, figures):
    run(*overrides.split(), people=10, seed=0, out=tmp_path)
    drawn = {path.stem for path in tmp_path.glob("figures/*.pdf")}
    assert drawn == figures | {"finding", "over_trials", "over_people"}
    page = (tmp_path / "report.html").read_text()
    assert [source[:14] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"] * len(
        drawn
    )
    assert "relying on a right AI" in page


def test_a_users_text_stays_text(tmp_path):
    names = ["<script>alert(1)</script>", "=1+1 $\\x$"]
    result = run({"scenario.blocks": [{"name": name} for name in names]}, people=5, out=tmp_path)
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert "\"'=1+1" in (tmp_path / "blocks.csv").read_text()
    assert result.blocks.block.tolist() == names


def test_it_says_where_the_ai_is_worse_than_people_can_believe(tmp_path):
    result = run("ai.accuracy=0.3,0.8", "human=bayes,rw", people=50, seed=0, out=tmp_path, report=False)
    assert result.notes[0].startswith("In 1 of 4 cells")


def test_the_page_lists_no_setting_that_another_replaced():
    page = run("scenario=estimation", "human.noise=12", people=5, seed=0, draws=0).report.html
    listed = set(re.findall(r"<td[^>]*>(\w+\.\w*noise)<", page))
    assert listed == {"human.noise", "ai.relative_noise"}


def test_the_page_lists_every_value_of_a_parameter_that_is_swept_in_the_population():
    page = run("population.sigma_h=0.3,0.5", people=5, seed=0).report.html
    assert re.search(r">human\.sigma_h</td>\s*<td[^>]*>0\.3, 0\.5<", page)
