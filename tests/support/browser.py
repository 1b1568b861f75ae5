"""Starts `trustsim explore` and a real Chromium, for the tests and the benchmark."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = [
    "--no-sandbox",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The server, made to refuse and to print any attempt to reach or look up another machine.
WATCHED = """
import sys

def watch(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else None
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "127.0.0.1", "localhost"):
        print("OUTSIDE", host, file=sys.stderr, flush=True)
        raise OSError("blocked")

sys.addaudithook(watch)
from trustsim.sim.frontends.cli.main import main
sys.exit(main())
"""
# Milliseconds from a slider's event to the first frame that is painted with new curves.
REDRAW = """async ([name, position]) => {
    const slider = document.querySelector(`input[name="${name}"]`);
    const curve = document.querySelector("figure.reliance path.now");
    const drawn = new Promise((go) => new MutationObserver(go).observe(curve, { attributeFilter: ["d"] }));
    const started = performance.now();
    slider.value = position;
    slider.dispatchEvent(new Event("input"));
    await drawn;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - started;
}"""


@contextmanager
def served(*overrides, errors=None):
    """Yields the address."""
    command = [sys.executable, "-c", WATCHED, "explore", "browser=false", *overrides]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
            try:
                server.wait(20)
            finally:
                server.kill()
    assert server.returncode == 0


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()
