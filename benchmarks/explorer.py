"""Times the explorer in Chromium, from a slider's event to the frame that shows 10,000 people's curves."""

import sys
import time
from pathlib import Path
from statistics import median

from measuring import machine

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from browser import REDRAW, chromium, served

CONDITIONS = [("mbm", "silent"), ("images", "dynamic"), ("images", "learned"), ("ding2025", "dynamic")]

if __name__ == "__main__":
    print(machine())
    with chromium() as browser:
        page, started = browser.new_page(viewport={"width": 1440, "height": 900}), time.perf_counter()
        with served() as address:
            page.goto(address)
            page.get_by_text("Pin as baseline").click()
            print(f"from the command to a usable page: {time.perf_counter() - started:.1f} s")
            for scenario, policy in CONDITIONS:
                page.select_option("select[name=scenario]", scenario)
                page.select_option("select[name=policy]", policy)
                page.locator(".command", has_text=f"scenario={scenario} policy={policy}").wait_for()
                times = [page.evaluate(REDRAW, ["human.beta0", position]) for position in range(60, 80)]
                print(f"{scenario}, {policy}: median {median(times):.0f} ms, worst {max(times):.0f} ms")
            page.close()
