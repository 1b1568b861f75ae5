import http.client
import re
import shlex
import socket
from urllib.parse import urlsplit

import pytest
from browser import CHROMIUM, REDRAW, chromium, served

from trustsim.sim import run

pytest.importorskip("solara", reason="the explore extra is not installed")
expect = pytest.importorskip("playwright.sync_api").expect

# The most that a pane overflows sideways, the smallest text as drawn, and the narrowest slider, in pixels.
LAYOUT = """() => {
    const all = (selector, measure) => [...document.querySelectorAll(selector)].map(measure);
    const size = (each) => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.().a ?? 1);
    return {
        overflow: Math.max(...all("html, aside, .explorer main", (box) => box.scrollWidth - box.clientWidth)),
        text: Math.min(...all(".explorer :is(text, small, span, td, p)", size)),
        slider: Math.min(...all("input[type=range]", (each) => each.offsetWidth)),
    };
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    log = tmp_path_factory.mktemp("explorer") / "errors.txt"
    with log.open("w") as errors, served(errors=errors) as address:
        yield address
    assert log.read_text() == ""  # in particular, no attempt to reach another machine


def get(address, path="/", **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        yield page


def box(page, key):
    return page.locator(f"input[name='{key} value']")


def redraw(page):
    """As Play causes one, without moving the focus."""
    revision = int(page.locator(".explorer").get_attribute("data-revision"))
    page.get_by_text("Next", exact=True).dispatch_event("click")
    expect(page.locator(".explorer")).not_to_have_attribute("data-revision", str(revision))


def test_a_visit_in_chromium(page, address):
    requested, problems = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.goto(address)
    expect(page.locator("h2").first).to_have_text("10,000 simulated people")

    page.get_by_text("Pin as baseline").click()
    baseline = page.locator("figure.reliance path.baseline").get_attribute("d")
    page.evaluate(REDRAW, ["ai.accuracy", 40])
    assert page.locator("figure.reliance path.baseline").get_attribute("d") == baseline
    assert page.locator("figure.reliance path.now").get_attribute("d") != baseline
    expect(page.locator("figure.reliance .change")).to_have_text(re.compile(r"-0\.1\d\d from baseline"))

    # A burst of moves ends on the last, as does the choice that follows it.
    for _ in range(5):
        page.locator("input[name='ai.accuracy']").press("ArrowRight")
    page.select_option("select[name=policy]", "dynamic")
    command = "trustsim run policy=dynamic ai.accuracy=0.65 people=10000 seed=1"
    expect(page.locator(".command")).to_have_text(command)
    summary = run(*shlex.split(command)[2:]).summary
    for name in ("trust", "reliance", "team_accuracy"):
        expect(page.locator(f"figure.{name} .mean")).to_have_text(f"{summary[name][0]:.3f}")

    page.fill("input[name='policy.step value']", "<b>2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("<b>2")

    page.get_by_text("Next", exact=True).click()
    expect(page.locator(".place")).to_have_text("trial 2 of 100")
    expect(page.locator(".ball")).to_have_count(5)
    distance = """(ball, share) => {
        const [motion] = ball.getAnimations();
        motion.currentTime = share * motion.effect.getTiming().duration;
        const { e, f } = new DOMMatrix(getComputedStyle(ball).transform);
        return Math.hypot(e, f);
    }"""
    start, half, end = (page.locator(".ball.first").evaluate(distance, share) for share in (0, 0.5, 1))
    assert (half, end) == pytest.approx((start / 2, 0), abs=0.01) and start > 50

    assert problems == []
    assert [url for url in requested if not url.removeprefix("blob:").startswith((address, "data:"))] == []


def test_what_is_typed_during_redraws_runs_and_survives_a_reload(page, address):
    page.goto(f"{address}?policy=dynamic")
    page.get_by_text("Pin as baseline").click()
    expect(page.locator(".pinned")).to_be_visible()
    for key, text in {"ai.accuracy": "0.65", "person": "12", "policy.step": "0,9"}.items():
        box(page, key).select_text()
        for character in text:
            redraw(page)
            page.keyboard.type(character)
        page.keyboard.press("Enter" if key == "person" else "Tab")
    command = "trustsim run policy=dynamic ai.accuracy=0.65 people=10000 seed=1"
    expect(page.get_by_role("alert")).to_contain_text("0,9")
    redraw(page)
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(box(page, "policy.step")).to_have_value("0.05")
    expect(page.locator(".command")).to_have_text(command)

    expect(page.locator(".place")).to_have_text("trial 11 of 100")
    before = page.locator("main").inner_text()
    page.reload()
    expect(box(page, "person")).to_have_value("12")
    assert page.locator("main").inner_text() == before


def test_a_focused_box_follows_its_slider(page, address):
    page.goto(address)
    for typed, position, shown in (("", 40, "0.6"), ("0.9", 50, "0.7")):
        box(page, "ai.accuracy").select_text()
        page.keyboard.type(typed)
        page.evaluate(REDRAW, ["ai.accuracy", position])
        expect(box(page, "ai.accuracy")).to_be_focused()
        expect(box(page, "ai.accuracy")).to_have_value(shown)
    page.select_option("select[name='scenario.feedback']", "never")
    expect(page.locator(".command")).to_contain_text("ai.accuracy=0.7 scenario.feedback=never")


def test_nothing_overflows_or_shrinks_with_many_sliders(page, address):
    page.goto(f"{address}?scenario=advice&policy=dynamic&baseline=1")
    expect(page.locator("select[name=human]")).to_have_value("judge")
    for width in (768, 820, 1280):
        page.set_viewport_size({"width": width, "height": 1024})
        page.locator(".slider").last.scroll_into_view_if_needed()
        expect(page.locator("figure.reliance")).to_be_in_viewport(ratio=1)
        layout = page.evaluate(LAYOUT)
        assert layout["overflow"] == 0 and layout["text"] >= 12 and layout["slider"] >= 100, (width, layout)
    page.fill("input[name=search]", "settled")
    expect(page.locator(".slider:visible")).to_have_text([re.compile("stickiness.*settled habit")])


@pytest.mark.slow
def test_a_lost_connection_is_announced_and_no_control_shows_what_did_not_run(page):
    with served("people=50") as address:
        page.goto(f"{address}?policy=dynamic")
        expect(page.locator(".command")).to_contain_text("dynamic")
        # The choice is made, but the server stops before hearing of it.
        page.evaluate("() => { WebSocket.prototype.send = () => {} }")
        page.select_option("select[name=policy]", "fixed")
        expect(page.get_by_role("status").filter(has_text="earlier settings")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("connection to trustsim is lost")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.locator("select[name=policy]")).to_be_disabled()
    expect(page.locator("select[name=policy]")).to_have_value("dynamic")


def test_a_missing_script_is_not_fetched_from_a_cdn(address):
    assert get(address, "/_solara/cdn/absent@1.0.0/index.js").status == 404


def test_other_sites_are_turned_away(address):
    assert "default-src 'self'" in get(address).getheader("content-security-policy")
    assert get(address, Host="example.invalid").status == 403
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Origin": "http://example.invalid"}
    assert get(address, "/jupyter/api/kernels/a/channels?session_id=b", **upgrade).status == 403


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("explore", f"port={taken.getsockname()[1]}", "browser=false")
    assert done.returncode == 2
    assert "cannot be used" in done.stderr
