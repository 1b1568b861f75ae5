import http.client
import shlex
import socket
from urllib.parse import urlsplit

import pytest
from browser import CHROMIUM, REDRAW, chromium, served

from trustsim.sim import run

pytest.importorskip("solara", reason="the explore extra is not installed")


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


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_a_visit_in_chromium(address):
    expect = pytest.importorskip("playwright.sync_api").expect
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        page, requested, problems = browser.new_page(viewport={"width": 1440, "height": 900}), [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto(address)
        expect(page.locator("h2").first).to_have_text("10,000 simulated people")

        page.get_by_text("Pin as baseline").click()
        baseline = page.locator("figure.reliance path.baseline").get_attribute("d")
        page.evaluate(REDRAW, ["ai.accuracy", 39])
        assert page.locator("figure.reliance path.baseline").get_attribute("d") == baseline
        assert page.locator("figure.reliance path.now").get_attribute("d") != baseline
        expect(page.locator("figure.reliance .change")).to_contain_text("-0.1")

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
