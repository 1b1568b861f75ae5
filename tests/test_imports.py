"""Imports run one way, counting those inside functions, and `sim` leaves a task's knowledge to the task."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path

import pytest

from trustsim.agents.parameters import declarations_in
from trustsim.scenarios.task import TaskSource, built_in_tasks

ROOT = Path(__file__).parents[1]


def imports(folder):
    """(importing module's parts, imported name's parts) for every import under the folder."""
    for file in (ROOT / folder).rglob("*.py"):
        parts = file.relative_to(ROOT).with_suffix("").parts
        package = ".".join(("trustsim", *parts[:-1]))
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((parts, f"{module}.{alias.name}".split(".")) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((parts, alias.name.split(".")) for alias in node.names)


def test_models_and_scenarios_know_nothing_of_what_runs_them():
    for folder, allowed in {"agents": {"agents"}, "scenarios": {"agents", "scenarios"}}.items():
        names = [name for _, name in imports(folder)]
        assert {name[1] for name in names if name[0] == "trustsim"} <= allowed
        assert not {name[0] for name in names} & {"numba", "hydra", "omegaconf", "pandas"}


@pytest.mark.parametrize("folder", ["benchmarks", "scripts"])
def test_the_scripts_import_only_names_that_exist(folder):
    """Most of them take too long for any test to run, and pyright cannot resolve `trustsim` from there."""
    for file, (*path, name) in imports(folder):
        if path[:1] == ["trustsim"] and path[1:2] != [folder]:  # The second is a relative import.
            module = import_module(".".join(path))
            is_submodule = hasattr(module, "__path__") and find_spec(f"{module.__name__}.{name}")
            assert is_submodule or hasattr(module, name), f"{'/'.join(file)}.py"


def part(names):
    """A sub-package of sim. Those of `io` count apart."""
    return ".".join(names[:2]) if names[0] == "io" else names[0]


def test_no_packages_of_sim_import_each_other_in_a_circle():
    graph = {}
    for own, name in imports("sim"):
        if name[:2] == ["trustsim", "sim"] and part(own[1:]) not in ("__init__", part(name[2:])):
            graph.setdefault(part(own[1:]), set()).add(part(name[2:]))
    assert set(graph) <= set(TopologicalSorter(graph).static_order())


def test_no_workflow_imports_anothers_insides():
    workflows = {path.parent.name for path in ROOT.glob("sim/workflows/*/command.py")}
    for own, name in imports("sim/workflows"):
        if name[:3] == ["trustsim", "sim", "workflows"] and own[2] in workflows and name[3] in workflows:
            assert own[2] == name[3], own


def test_the_architecture_page_gives_every_package_of_sim_its_job():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    for package in ROOT.glob("sim/*/__init__.py"):
        assert f"`sim/{package.parent.name}/`" in page


LAYERS = sorted(
    ".".join(file.relative_to(ROOT / "scenarios/tasks").with_suffix("").parts).removesuffix(".__init__")
    for file in (ROOT / "scenarios/tasks").glob("*/**/*.py")
) + [file.stem for file in (ROOT / "scenarios/tasks").glob("[!_]*.py")]
# The scenario has a number of options whatever the task, and Python has items.
HOMONYMS = {"options", "item"}


def syntax(folder):
    """(file, node) for every node of the folder's code."""
    for file in (ROOT / folder).rglob("*.py"):
        yield from ((file, node) for node in ast.walk(ast.parse(file.read_text("utf-8"))))


@pytest.mark.parametrize("folder", ["sim/engine", "sim/inference", "sim/predictive"])
def test_the_general_code_names_no_field_of_any_task_or_layer(folder):
    trials = [module.Trial for name in LAYERS if hasattr(module := TaskSource(name).module, "Trial")]
    fields = declarations_in(trials).keys() - HOMONYMS
    assert {"relied", "final_answer", "handed_over", "set_size", "log_beta", "ai_rate"} <= fields
    for file, node in syntax(folder):
        words = [getattr(node, key, None) for key in ("id", "attr", "arg", "name", "value")]
        assert not fields & {word for word in words if isinstance(word, str)}, f"{file}:{node.lineno}"


def test_nothing_in_sim_imports_a_task():
    assert [module for module, name in imports("sim") if name[:3] == ["trustsim", "scenarios", "tasks"]] == []


def test_nothing_in_sim_branches_on_the_name_of_a_task():
    names = set(built_in_tasks())
    for file, node in syntax("sim"):
        if isinstance(node, ast.Compare | ast.MatchValue):
            constants = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
            assert not names & constants, f"{file}:{node.lineno}"
        if isinstance(node, ast.Call | ast.Subscript) and ast.unparse(node).startswith(
            ("built_in_tasks", "TaskSource")
        ):
            assert not any(isinstance(part, ast.Constant) for part in ast.walk(node)), f"{file}:{node.lineno}"
