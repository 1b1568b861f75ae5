"""The checks that a user's model and a user's task share, each of which points at the line at fault."""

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
from ...agents.parameters import NEEDS, DataFile, Declaration, Fields, Parameter, declarations_in
from ..engine.compiling.scope import mistake, plain
from ..errors import InputError
from .options import is_number
from .plugins import Plugin
from .values import number, parameter_value

_LIKELY_MISSPELLING = 0.7
"""A name this similar to an expected one, by difflib's ratio, is taken for a slip."""


class UsersFile:
    """A user's loaded file, with its syntax tree, to find the line that declares a name."""

    def __init__(self, plugin: Source) -> None:
        assert isinstance(plugin, Plugin)
        self.plugin = plugin
        self.namespace = vars(plugin.module)
        """The file's module-level names, with their values."""
        self.tree = ast.parse(str(plugin.text))
        self.names_read = _names_in(self.tree, ast.Load)

    def refuse(self, name: str, message: str, key: Any = None) -> InputError:
        """Returns an error at the line that defines the module-level `name`, or at `key` within it."""
        line = None
        for statement in self.tree.body:
            is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            if name in ({statement.name} if is_definition else _names_in(statement, ast.Store)):
                nodes = list(ast.walk(statement))
                quoted = [
                    node for node in nodes if isinstance(node, ast.Constant) and key and node.value == key
                ]
                named = [node for node in nodes if isinstance(node, ast.Name) and node.id == key]
                line = [*quoted, *named, statement][0].lineno
        return mistake(self.plugin.name, line, message)

    def check_unused(self, hooks: tuple[str, ...], names: tuple[str, ...]) -> None:
        """Refuses a misspelt hook or a misplaced declaration, which would be ignored in silence.

        `hooks` are the functions that trustsim would call, and `names` are the other names that it reads.
        """
        defined = {node.name for node in self.tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        assigned = _names_in(self.tree, ast.Store)
        used = {*hooks, *names, *self.names_read, "prepare"}
        for name, value in self.namespace.items():
            if inspect.isclass(value):
                if name in defined:
                    self._check_unused_class(name, value)
            elif name in used or name.startswith("_"):
                continue
            elif name in defined:
                self._check_unused_function(name, value, hooks)
            elif isinstance(value, dict | list | bool | DataFile) and (
                meant := self._meant(name.upper(), names)
            ):
                raise self.refuse(name, f"nothing reads {name}. Did you mean {meant}?")
            elif name in assigned and _holds_fields(value):
                raise self.refuse(name, f"nothing reads {name}. Declare fields in a class Me or Trial.")

    def _check_unused_class(self, name: str, declared: type) -> None:
        read = [
            base
            for root in ("Me", "Trial", "Ai")
            for base in getattr(self.namespace.get(root), "__mro__", ())
        ]
        if declared not in read and declarations_in([declared]):
            raise self.refuse(name, f"nothing reads {name}. Name the class Me, or a task's fields Trial.")

    def _check_unused_function(self, name: str, function: Any, hooks: tuple[str, ...]) -> None:
        """Refuses a function that looks like a hook, by its name or by its first argument."""
        code = getattr(inspect.unwrap(plain(function)), "__code__", None)
        if meant := self._meant(name.lower(), (*hooks, "prepare")):
            advice = f"Did you mean {meant}?"
        elif code and {"me", "trial"} & set(code.co_varnames[:1]):
            advice = f"The hooks are {', '.join(hooks)}." if hooks else "List it in STAGES."
        else:
            return
        raise self.refuse(name, f"{name} is not a hook, and nothing calls it. {advice}")

    def _meant(self, name: str, expected: Collection[str]) -> str | None:
        """Returns the expected name that the file lacks and that `name` resembles, if there is one."""
        close = get_close_matches(name, set(expected) - self.namespace.keys(), 1, _LIKELY_MISSPELLING)
        return close[0] if close else None

    def check_class(self, name: str, base: type, kinds: tuple[type, ...]) -> None:
        """Refuses a `Me` or `Trial` with the wrong base, or with an attribute that is none of `kinds`.

        A plain number there would be ignored in silence.
        """
        declared = self.namespace.get(name, base)
        if not (inspect.isclass(declared) and issubclass(declared, base)):
            raise self.refuse(name, f"{name} must be a subclass of {base.__name__} here.")
        for field, item in vars(declared).items():
            if field == "STUDIES" and name == "Me" and base in (Human, Fields):
                if not isinstance(item, Path | None):
                    raise self.refuse(name, 'write STUDIES = Path(__file__).with_name("NAME.yaml").', field)
            elif not (field.startswith("_") or (isinstance(item, kinds) and isinstance(item.meaning, str))):
                listed = ", ".join(kind.__name__ for kind in kinds)
                raise self.refuse(name, f"{field} must be one of {listed}, with its meaning first.", field)

    def fields(self, shared: Mapping[str, Declaration]) -> dict[str, Declaration]:
        """Returns the fields that the file gives `me`, beyond those `shared`."""
        declared = declarations_in([self.namespace.get("Me", object)])
        return {name: item for name, item in declared.items() if item is not shared.get(name)}

    def check_fields(
        self, shared: Mapping[str, Declaration], reserved: Mapping[type, Collection[str]]
    ) -> None:
        """Refuses a field of `me` whose name is taken, or a parameter that is ill formed.

        `shared` are the fields of the layers below. `reserved` are the names taken, by kind of field.
        """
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


def _names_in(tree: ast.AST, context: type) -> set[str]:
    """Returns the names that the code reads, for `ast.Load`, or assigns, for `ast.Store`."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and type(node.ctx) is context}


def _holds_fields(value: Any) -> bool:
    """Whether the value is the declaration of a field, or a dict with one."""
    items = value.values() if isinstance(value, dict) else [value]
    return any(isinstance(item, Declaration) for item in items)


def _fault(name: str, parameter: Parameter, parameters: set[str]) -> str | None:
    """Returns what is wrong with a parameter's declaration, if anything. `parameters` names them all."""
    ends = (parameter.low, parameter.high)
    if not (isinstance(parameter.meaning, str) and all(map(is_number, ends)) and ends[0] < ends[1]):
        return f'{name} must be Parameter("meaning", default, low, high), with low below high.'
    if parameter.replaces not in (None, *parameters):
        return f"{name} replaces {parameter.replaces}, which is not a parameter."
    if parameter.needs not in (None, *NEEDS):
        return f"{name}: needs must be one of {', '.join(NEEDS)}."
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
