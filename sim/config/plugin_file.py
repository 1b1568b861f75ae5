"""What a user's file declares, and the line that declares it. Models and tasks share these checks."""

import ast
import inspect
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from math import isfinite
from pathlib import Path
from typing import Any

from ...agents import Human
from ...agents.distributions import Distribution
from ...agents.model import Source
from ...agents.parameters import DataFile, Declaration, Parameter, declarations_in
from ..engine.compiling.scope import mistake, plain
from ..errors import InputError
from .options import is_number
from .plugins import Plugin
from .values import number, parameter_value


class UsersFile:
    def __init__(self, plugin: Source) -> None:
        assert isinstance(plugin, Plugin)
        self.plugin, self.namespace, self.tree = plugin, vars(plugin.module), ast.parse(str(plugin.text))
        names = [node for node in ast.walk(self.tree) if isinstance(node, ast.Name)]
        self.names_read = {name.id for name in names if type(name.ctx) is ast.Load}

    def refuse(self, name: str, message: str, key: Any = None) -> InputError:
        """At the line that defines the module-level `name`, or at `key` within it."""
        line = None
        for node in self.tree.body:
            names = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
            stored = [part.id for part in names if type(part.ctx) is ast.Store]
            if name in ([node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else stored):
                keys = [p for p in ast.walk(node) if isinstance(p, ast.Constant) and key and p.value == key]
                line = [*keys, *(part for part in names if part.id == key), node][0].lineno
        return mistake(self.plugin.name, line, message)

    def check_unused(self, hooks: tuple[str, ...], names: tuple[str, ...]) -> None:
        """A misspelt hook or declaration would otherwise be passed over in silence."""
        used = self.names_read
        defined = [node.name for node in self.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        bases = [
            base for name in ("Me", "Trial") for base in getattr(self.namespace.get(name), "__mro__", ())
        ]
        for name, value in self.namespace.items():
            if name in defined and inspect.isclass(value) and value not in bases and declarations_in([value]):
                raise self.refuse(name, f"nothing reads {name}. Name the class Me, or a task's fields Trial.")
            if name in (*hooks, *names, *used, "prepare") or name.startswith("_") or inspect.isclass(value):
                continue
            if name in defined:
                close = get_close_matches(name.lower(), {*hooks, "prepare"} - self.namespace.keys(), 1, 0.7)
                code = getattr(inspect.unwrap(plain(value)), "__code__", None)
                if close or (code and {"me", "trial"} & set(code.co_varnames[:1])):
                    advice = f"The hooks are {', '.join(hooks)}." if hooks else "List it in STAGES."
                    advice = f"Did you mean {close[0]}?" if close else advice
                    raise self.refuse(name, f"{name} is not a hook, and nothing calls it. {advice}")
            elif isinstance(value, dict | list | bool | DataFile):
                close = get_close_matches(name.upper(), set(names) - self.namespace.keys(), 1, 0.7)
                if close:
                    raise self.refuse(name, f"nothing reads {name}. Did you mean {close[0]}?")

    def check_class(self, name: str, base: type, kinds: tuple[type, ...]) -> None:
        """`Me` or `Trial`, where a plain number would be passed over too."""
        own = self.namespace.get(name, base)
        if not (inspect.isclass(own) and issubclass(own, base)):
            raise self.refuse(name, f"{name} must be a subclass of {base.__name__} here.")
        for field, item in vars(own).items():
            if field == "STUDIES" and base is Human:
                if not isinstance(item, Path | None):
                    raise self.refuse(name, 'write STUDIES = Path(__file__).with_name("NAME.yaml").', field)
            elif not (field.startswith("_") or (isinstance(item, kinds) and isinstance(item.meaning, str))):
                listed = ", ".join(kind.__name__ for kind in kinds)
                raise self.refuse(name, f"{field} must be one of {listed}, with its meaning first.", field)

    def fields(self, shared: Mapping[str, Declaration]) -> dict[str, Declaration]:
        """The fields that the file gives `me`, beyond those `shared`."""
        declared = declarations_in([self.namespace.get("Me", object)])
        return {name: item for name, item in declared.items() if item is not shared.get(name)}

    def check_fields(
        self, shared: Mapping[str, Declaration], reserved: Mapping[type, Collection[str]]
    ) -> None:
        """`shared` are the fields of the layers below. `reserved` are the names taken, by kind of field."""
        for name in ("PARAMETERS", "STATE", "SCRATCH", "DERIVED"):
            if isinstance(self.namespace.get(name), dict) and name not in self.names_read:
                raise self.refuse(name, f"nothing reads {name}. Declare these as the fields of a class Me.")
        added = self.fields(shared)
        parameters = {name for name, item in {**shared, **added}.items() if isinstance(item, Parameter)}
        for name, item in added.items():
            overrides = isinstance(item, Parameter) and isinstance(shared.get(name), Parameter)
            if name in shared and not overrides:
                raise self.refuse("Me", f"{name} is already in what every such model has. Rename it.", name)
            if any(isinstance(item, kind) and name in names for kind, names in reserved.items()):
                raise self.refuse("Me", f"trustsim has a column or setting named {name}. Rename it.", name)
            if isinstance(item, Parameter) and (fault := _fault(name, item, parameters)):
                raise self.refuse("Me", fault, name)


def _fault(name: str, parameter: Parameter, parameters: set[str]) -> str | None:
    ends = (parameter.low, parameter.high)
    if not (isinstance(parameter.meaning, str) and all(map(is_number, ends)) and ends[0] < ends[1]):
        return f'{name} must be Parameter("meaning", default, low, high), with low below high.'
    if parameter.replaces not in (None, *parameters):
        return f"{name} replaces {parameter.replaces}, which is not a parameter."
    if parameter.needs not in (None, "signal", "confidence", "advice", "difficulty"):
        return f"{name}: needs must be 'signal', 'confidence', 'advice' or 'difficulty'."
    prior = parameter.prior
    if prior is not None and not isinstance(prior, Distribution):
        return f"the prior of {name} must come from trustsim.agents.distributions, as in LogNormal(1, 0.5)."
    if prior and prior.fault():
        return f"the prior of {name}: {prior.fault()}."
    try:
        if not (parameter.default is None and parameter.replaces):
            default: Any = number(f"the default of {name}", parameter.default, parameter)
            if not isfinite(default):
                return f"the default of {name} must be finite."
        if prior:
            parameter_value(f"the prior of {name}", prior, parameter)
    except InputError as error:
        return str(error)
    return None
