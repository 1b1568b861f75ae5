"""Imports run one way, counting those inside functions."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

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


def test_no_packages_of_sim_import_each_other_in_a_circle():
    graph = {}
    for own, name in imports("sim"):
        if name[:2] == ["trustsim", "sim"] and own[1] not in ("__init__", name[2]):
            graph.setdefault(own[1], set()).add(name[2])
    assert set(graph) <= set(TopologicalSorter(graph).static_order())
