"""Runs each stage as plain Python beside its compiled form, from the same numbers, and compares them."""

import inspect
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...config.plugins import Plugin
from ...engine.compiling.scope import plain
from ...engine.layout import model_columns, task_columns
from ...engine.stages import Call

RELATIVE, ABSOLUTE = 2e-3, 2e-4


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
    """The hook, made to ignore the trailing arguments that it leaves out."""
    code = plain(hook).__code__
    count = None if code.co_flags & inspect.CO_VARARGS else code.co_argcount
    return lambda *arguments: plain(hook)(*arguments[:count])


class PythonTwin:
    """A watcher for a `Stepper`. Python goes first, to name the line where compiled code would crash."""

    def __init__(self, watched: Callable[[Call], bool], lanes: int) -> None:
        self.watched, self.lanes = watched, lanes
        self.calls: Counter[str] = Counter()
        self.differences: dict[str, list[tuple[str, float, float]]] = {}
        """By stage: the field, Python's value and the compiled one, for each call that differed."""

    def __call__(self, call: Call, grid: Array, run: Callable[[], None]) -> None:
        if not self.watched(call) or "state" in inspect.signature(call.stage.function).parameters:
            return run()
        expected = [in_python(call, lane) for lane in grid.T[: self.lanes].tolist()]
        run()
        fields = task_columns(call.task) | (model_columns(call.model) if call.model else {})
        names, columns = list(fields), list(fields.values())
        for python, compiled in zip(np.array(expected)[:, columns], grid.T[:, columns], strict=False):
            self.calls[call.stage.name] += 1
            for at in np.flatnonzero(~np.isclose(compiled, python, RELATIVE, ABSOLUTE, equal_nan=True))[:1]:
                difference = names[at], float(python[at]), float(compiled[at])
                self.differences.setdefault(call.stage.name, []).append(difference)
        return None


def in_python(call: Call, values: list[float]) -> list[float]:
    """One lane's columns after the call."""
    hooks = call.model.hooks if call.model else {}
    given: dict[str, Any] = {name: _View(values, columns) for name, columns in call.views.items()}
    given |= {
        "model": SimpleNamespace(**{name: _trimmed(hook) for name, hook in hooks.items()}),
        "data": call.data,
    }
    function = plain(call.stage.function)
    try:
        with np.errstate(all="ignore"):
            function(*(given[name] for name in inspect.signature(function).parameters))
    except Exception as error:
        passed = {frame.filename for frame in traceback.extract_tb(error.__traceback__)}
        for source in (*(call.model.sources if call.model else ()), *call.task.layers):
            if isinstance(source, Plugin) and passed & source.files.keys():
                raise source.blame(error) from None
        raise
    return values
