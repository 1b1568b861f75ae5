"""Every command's page on a tablet, on a desktop and in print: nothing is cut off, and all is legible."""

import numpy as np
import pandas as pd
import pytest
from browser import CHROMIUM, chromium
from matplotlib.figure import Figure
from matplotlib.text import Text

from trustsim import sim
from trustsim.sim import workflows

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")

PAGES = [
    "run design=lhs samples=30 ai.accuracy=interval(0.6,0.9) human.beta1=tag(log,interval(0.01,1)) "
    "policy=silent,dynamic people=10",
    "compare +experiment=trust_repair policy=silent,dynamic people=50 check_humans=[rw]",
    "generate policy=silent,dynamic people=5",
    "fit data={study} ess=50",
    "validate data={study} by=block repeats=20",
    "recover people=6 scenario.trials=30",
    "power policy=silent,dynamic subjects=within,between studies=100 people=10",
    "optimize scenario=images policy=fixed at_most.ask_rate=0.15 people=50 fresh_people=50",
    "sensitivity ai.accuracy=interval(0.6,0.9) human.beta0=interval(0,1) people=20 samples=16",
    "assess data={classifier}",
    "train people=5 scenario.trials=20",
    "reproduce paper=ding2025 repeats=20",
    "reproduce paper=warmsley repeats=20",
]
VIEWS = [("screen", 768), ("screen", 1280), ("print", 718)]  # The last is A4 within the page's margins.
SMALLEST = 9.5  # CSS pixels
MEASURE = """() => {
    const all = [...document.body.querySelectorAll("*")], edge = document.body.getBoundingClientRect().right;
    const scrolls = (e) => getComputedStyle(e).overflow != "visible" && e.tagName != "IMG";
    const cut = all.filter((e) => e.getBoundingClientRect().right > edge + 1 || scrolls(e));
    return {
        cut: cut.map((e) => e.outerHTML.slice(0, 200)).slice(0, 3),
        hidden: [...document.querySelectorAll("tr")].filter((row) => !row.checkVisibility()).length,
        text: Math.min(...all.map((e) => parseFloat(getComputedStyle(e).fontSize))),
        figures: all.filter((e) => e.src?.startsWith("data:image/png")).map((e) => [e.naturalWidth, e.width]),
    };
}"""


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    sim.generate("scenario.trials=30", people=4, seed=1, out=folder / "study", report=False)
    p = rng.random(200)
    answers = {"label": (rng.random(200) < p).astype(int), "p_0": 1 - p, "p_1": p}
    pd.DataFrame(answers).to_csv(folder / "classifier.csv", index=False)
    return {"study": folder / "study/trials.csv", "classifier": folder / "classifier.csv"}


@pytest.fixture
def smallest_print(monkeypatch):
    """The smallest text, in the image's pixels, of the saved figures of each width. None may be cropped."""
    found, save = {}, Figure.savefig

    def measured(figure, file, **options):
        if options.get("format") == "pdf":
            file.touch()  # The page has no use for it.
            return
        save(figure, file, **options)
        if options.get("format") != "png":
            return
        box, (wide, high) = figure.get_tightbbox(), figure.get_size_inches()
        assert min(box.x0, box.y0, wide - box.x1, high - box.y1) > -0.05, file
        points = min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text())
        width = int.from_bytes(file.read_bytes()[16:20])
        found[width] = min(found.get(width, np.inf), points / 72 * width / wide)

    monkeypatch.setattr(Figure, "savefig", measured)
    return found


def test_every_command_with_a_report_is_covered():
    reporting = {name for name in workflows.names() if "report" in workflows.declaration(name).options}
    assert {line.split()[0] for line in PAGES} == reporting


@pytest.mark.parametrize("line", PAGES, ids=lambda line: line.split()[0])
@pytest.mark.slow
def test_a_page_is_whole_and_legible(line, tab, data, smallest_print, tmp_path):
    command, *overrides = line.format(**data).split()
    getattr(sim, command)(*overrides, seed=1, out=tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.locator("h1 + .finding + figure").count() == 1
    for media, width in VIEWS:
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": 1000})
        # A reader opens what is folded, and printing must do so unasked.
        tab.eval_on_selector_all(
            "details", "(all, open) => all.forEach((e) => e.open = open)", media == "screen"
        )
        seen = tab.evaluate(MEASURE)
        assert (seen["cut"], seen["hidden"]) == ([], 0), (media, width)
        sizes = [smallest_print[own] * shown / own for own, shown in seen["figures"]]
        assert sizes
        assert min(seen["text"], *sizes) >= SMALLEST, (media, width)
