"""The manual's commands and code run as written, top to bottom in an empty folder, at a small size."""

import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from trustsim.agents import views
from trustsim.sim import workflows as commands
from trustsim.sim.frontends.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = sorted(str(path.relative_to(ROOT)) for path in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
# A block after <!-- file: PATH --> is one that the reader saves.
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:scripts/)?(trustsim .*)$", re.MULTILINE)
AT_MOST = {
    "people": 12,
    "draws": 10,
    "fresh_people": 50,
    "replicates": 3,
    "samples": 16,
    "studies": 50,
    "pool": 24,
    "repeats": 20,
    "rounds": 2,
}
LEAST_ESS = 50
SLOW = (
    "closed-loop",
    "estimation",
    "fitting",
    "own-tasks",
    "policies",
    "power",
    "reproductions",
    "synthetic-data",
)
# Keys whose defaults are large, by command.
SHRUNK = {
    "compare": ("people", "draws"),
    "optimize": ("people", "fresh_people", "draws", "rounds"),
    "power": ("people", "studies"),
    "recover": ("people",),
    "reproduce": ("repeats",),
    "sensitivity": ("people", "samples"),
    "validate": ("repeats",),
}


def small(words, needs_chains):
    command, typed = words[0], dict(word.partition("=")[::2] for word in words[1:])
    capped = {
        key: min(int(typed[key]), most) for key, most in AT_MOST.items() if typed.get(key, "").isdigit()
    }
    added = {key: AT_MOST[key] for key in SHRUNK.get(command, ()) if key not in typed}
    changes = capped | added | {"report": "false"}
    if command == "fit":
        changes |= {"ess": LEAST_ESS} if needs_chains else {"sample": "false"}
    kept = [word for word in words if word.partition("=")[0] not in changes]
    return [*kept, *(f"{key}={value}" for key, value in changes.items())]


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] if Path(page).stem in SLOW else []) for page in PAGES],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, blocks = {}, BLOCK.findall((ROOT / page).read_text("utf-8"))
    needs_chains = any("arviz" in text for *_, text in blocks)
    for file, language, text in blocks:
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page, "exec"), namespace)
        elif language == "sh":
            for line in COMMAND.findall(text.replace("\\\n", " ")):
                assert main(small(shlex.split(line, comments=True)[1:], needs_chains)) == 0, line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", (ROOT / page).read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


def anchors(path):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_headings_that_exist(page):
    path = ROOT / page
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", BLOCK.sub("", path.read_text("utf-8")))
    lost = [(file, name) for file, name in links if name not in anchors(path.parent / (file or path.name))]
    assert lost == []


def test_the_readme_names_every_page_and_command():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []
    assert [name for name in commands.names() if f"`{name}`" not in readme] == []


@pytest.mark.parametrize("name", ["settings", "fields"])
def test_a_generated_reference_is_current(name):
    script = [sys.executable, "-X", "utf8", ROOT / f"scripts/{name}_reference.py"]
    made = subprocess.run(script, capture_output=True, encoding="utf-8", check=True).stdout
    assert made == (ROOT / f"docs/{name}.md").read_text("utf-8")


def test_the_manual_lists_every_field_that_a_hook_can_read():
    page = (ROOT / "docs/fields.md").read_text("utf-8")
    for name, view in inspect.getmembers(views, inspect.isclass):
        section = page.split(f"### `{name}`\n")[1].split("\n#")[0]
        first_cells = " ".join(re.findall(r"^\| (`[^|]*)", section, re.MULTILINE))
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(inspect.get_annotations(view))
        assert all(f"fields of `{base.__name__}`" in section for base in view.__bases__ if base is not object)
