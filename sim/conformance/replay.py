"""Runs each stage as plain Python beside its compiled form, from the same numbers, and compares them."""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent
from ..config.plugins import FAULT, PluginModel
from ..engine.compiling.cache import stage_bodies
from ..engine.compiling.scope import plain
from ..engine.layout import COLUMN, VISIBLE, own_columns

RELATIVE, ABSOLUTE = 2e-3, 2e-4
_VISIBLE = {view: {field: COLUMN[field] for field in fields} for view, fields in VISIBLE.items()}


class _View:
    _values: list[float]
    _columns: Mapping[str, int]

    def __init__(self, values: list[float], columns: Mapping[str, int]) -> None:
        vars(self).update(_values=values, _columns=columns)

    def __getattr__(self, name: str) -> float:
        if name not in self._columns:
            raise AttributeError(f"there is no field {name} here")
        return self._values[self._columns[name]]

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)
        self._values[self._columns[name]] = float(value)


def _trimmed(hook: Callable[..., Any]) -> Callable[..., Any]:
    code = plain(hook).__code__
    count = None if code.co_flags & inspect.CO_VARARGS else code.co_argcount
    return lambda *arguments: plain(hook)(*arguments[:count])


class Replay:
    """A watcher for `Lanes`. Python goes first, to name the line where compiled code would crash."""

    def __init__(self, agent: Agent, lanes: int) -> None:
        self.agent, self.lanes, model = agent, lanes, agent.model
        self.own = {name: column for name, column in own_columns(model).items() if name not in FAULT}
        self.hooks = SimpleNamespace(**{name: _trimmed(hook) for name, hook in model.hooks.items()})
        self.names = {column: name for name, column in (COLUMN | self.own).items()}
        self.calls: Counter[str] = Counter()
        self.differences: dict[str, list[tuple[str, float, float]]] = {}
        """By stage: the field, Python's value and the compiled one, for each call that differed."""

    def __call__(self, address: int, grid: Array, run: Callable[[], None]) -> None:
        body = stage_bodies[address]
        wanted = list(inspect.signature(body).parameters)
        if "model" not in wanted or "lanes" in wanted or not body.__module__.endswith(self.agent.model.kind):
            return run()
        expected = [self._in_python(body, wanted, lane) for lane in grid.T[: self.lanes].tolist()]
        run()
        columns = list(self.names)
        for python, compiled in zip(np.array(expected)[:, columns], grid.T[:, columns], strict=False):
            self.calls[body.__name__] += 1
            for at in np.flatnonzero(~np.isclose(compiled, python, RELATIVE, ABSOLUTE))[:1]:
                found = self.names[columns[at]], float(python[at]), float(compiled[at])
                self.differences.setdefault(body.__name__, []).append(found)
        return None

    def _in_python(self, body: Callable[..., Any], wanted: list[str], values: list[float]) -> list[float]:
        given: dict[str, Any] = {"model": self.hooks, "data": self.agent.data}
        layouts = _VISIBLE | {"me": self.own, "trial": COLUMN}
        for name in set(wanted) - given.keys():
            given[name] = _View(values, layouts[name])
        try:
            with np.errstate(all="ignore"):
                body(*(given[name] for name in wanted))
        except Exception as error:
            if isinstance(self.agent.model, PluginModel):
                raise self.agent.model.plugin.blame(error) from None
            raise
        return values
