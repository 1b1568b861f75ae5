"""Refuses a user's model for what it declares, before anything is compiled."""

import ast
from difflib import get_close_matches
from functools import cache
from keyword import iskeyword
from math import isfinite
from types import FunctionType
from typing import Any

from ...agents.distributions import Distribution
from ...agents.model import HOOKS, OPTIONAL_HOOKS, Model
from ...agents.parameters import DataFile, Parameter
from ..engine.compiling.scope import mistake, plain
from ..engine.layout import PAYOFFS, REGIONS
from ..errors import InputError
from .options import is_number
from .plugin_hooks import check_hooks
from .plugins import FAULT, PluginModel
from .values import number, parameter_value

_FIELDS = ("PARAMETERS", "DERIVED", "STATE", "SCRATCH")
_DECLARATIONS = (*_FIELDS, "DATA", "OPTIONS", "SIGNALS", "SEES_OUTCOME")
NEEDED = {"human": "believe", "ai": "answer", "policy": "signal"}
# A human's state and parameters become columns of the trials and people tables, beside these.
TRIAL_COLUMNS = (
    *("person", "block", "trial", "carry_on", "difficulty", "human_correct", "ai_correct", "relied"),
    *("team_correct", "feedback", "signal", "ai_confidence", "self_confidence", "confidence_in_ai", "trust"),
    *("score", "percept", "belief", "delta_eu", "p_rely", *PAYOFFS),
)
PEOPLE_COLUMNS = (
    *(
        "person",
        "human_accuracy",
        "ai_accuracy",
        "team_accuracy",
        "reliance",
        "over_reliance",
        "under_reliance",
    ),
    *("rair", "rsr", "self_confidence", "confidence_in_ai", "trust", "ask_rate", "signal_rate", "compliance"),
    *("score", "synergy", "value"),
)


@cache
def check_plugin(model: PluginModel) -> None:
    checker = _Declarations(model)
    checker.names()
    checker.fields()
    check_hooks(model)


class _Declarations:
    def __init__(self, model: PluginModel) -> None:
        self.model, self.own = model, vars(model.plugin.module)
        self.tree = ast.parse(str(model.plugin.text))

    def refuse(self, name: str, message: str, key: Any = None) -> InputError:
        """At the line that defines the module-level `name`, or at `key` within it."""
        line = None
        for node in self.tree.body:
            stored = (p.id for p in ast.walk(node) if isinstance(p, ast.Name) and type(p.ctx) is ast.Store)
            if node.name == name if isinstance(node, ast.FunctionDef) else name in stored:
                keys = [p for p in ast.walk(node) if isinstance(p, ast.Constant) and p.value == key]
                line = (keys[0] if key and keys else node).lineno
        return mistake(self.model.plugin.name, line, message)

    def names(self) -> None:
        kind = self.model.kind
        hooks = [*HOOKS[kind], *OPTIONAL_HOOKS.get(kind, ()), "prepare", "item_scale"]
        if NEEDED[kind] not in self.own:
            for other, hook in NEEDED.items():
                if hook in self.own:
                    raise self.refuse(hook, f"this defines `{hook}`, so name it as {other}=, not {kind}=.")
        used = {
            node.id
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Name) and type(node.ctx) is ast.Load
        }
        defined = [node.name for node in self.tree.body if isinstance(node, ast.FunctionDef)]
        for name, value in self.own.items():
            if name in (*hooks, *_DECLARATIONS, *used) or name.startswith("_"):
                continue
            if name in defined:
                close = get_close_matches(
                    name.lower(), [h for h in (*HOOKS[kind], "prepare") if h not in self.own], 1, 0.7
                )
                code = getattr(plain(value), "__code__", None)
                if close or (code and code.co_varnames[:1] == ("me",)):
                    advice = (
                        f"Did you mean {close[0]}?" if close else f"The hooks are {', '.join(HOOKS[kind])}."
                    )
                    raise self.refuse(name, f"{name} is not a hook, and nothing calls it. {advice}")
            elif isinstance(value, dict | bool | DataFile):
                free = [other for other in _DECLARATIONS if other not in self.own]
                if close := get_close_matches(name.upper(), free, 1, 0.7):
                    raise self.refuse(name, f"nothing reads {name}. Did you mean {close[0]}?")
        for name, hook in self.model.hooks.items():
            if hook is None:
                raise self.refuse(name, f"the {kind} model needs a function `{name}`, at the top level.")
            if not isinstance(plain(hook), FunctionType):
                raise self.refuse(name, f"{name} is a hook, so it must be a function.")
        if "DATA" in self.own and (kind == "human" or not isinstance(self.own["DATA"], DataFile)):
            raise self.refuse("DATA", "DATA must be a DataFile, of an AI or a policy. Rename anything else.")
        if "OPTIONS" in self.own and not (type(self.own["OPTIONS"]) is int and self.own["OPTIONS"] > 1):
            raise self.refuse("OPTIONS", "OPTIONS must be the number of possible answers, 2 or more.")

    def fields(self) -> None:
        model = self.model
        shared = Model(model.kind, model.name, model.sources[:-1])
        seen = dict.fromkeys([*shared.derived, *shared.state, *FAULT], "what every such model has")
        for group in _FIELDS:
            example = 'Parameter("meaning", default, low, high)' if group == "PARAMETERS" else '"meaning"'
            shape = f'{group} must be a dict, as in {{"name": {example}}}.'
            if not isinstance(declared := self.own.get(group, {}), dict):
                raise self.refuse(group, shape)
            for name, value in declared.items():
                if not (isinstance(name, str) and name.isidentifier()) or iskeyword(name):
                    raise self.refuse(group, f"{name!r} cannot be written after `me.`. Rename it.", name)
                if not isinstance(value, Parameter if group == "PARAMETERS" else str):
                    advice = " State starts at 0, or where `start` sets it." * (group == "STATE")
                    raise self.refuse(group, shape + advice, name)
                if name in seen:
                    raise self.refuse(group, f"{name} is already in {seen[name]}. Rename it.", name)
                columns = {"PARAMETERS": PEOPLE_COLUMNS, "STATE": TRIAL_COLUMNS}.get(group, ())
                if (model.kind == "human" and name in columns) or name in ("model", "choice", "name"):
                    raise self.refuse(
                        group, f"trustsim has a column or setting named {name}. Rename it.", name
                    )
                if isinstance(value, Parameter) and (fault := _fault(name, value, model)):
                    raise self.refuse(group, fault, name)
                seen[name] = group
            seen |= dict.fromkeys(shared.parameters, "PARAMETERS")
        if len(seen) > len(REGIONS[model.kind]):
            limit = f"the limit is {len(REGIONS[model.kind])}"
            raise self.refuse(
                "STATE", f"the model has {len(seen)} fields, with the shared ones, and {limit}."
            )


def _fault(name: str, parameter: Parameter, model: Model) -> str | None:
    ends = (parameter.low, parameter.high)
    if not (isinstance(parameter.meaning, str) and all(map(is_number, ends)) and ends[0] < ends[1]):
        return f'{name} must be Parameter("meaning", default, low, high), with low below high.'
    if parameter.replaces not in (None, *model.parameters):
        return f"{name} replaces {parameter.replaces}, which is not a parameter."
    if parameter.needs not in (None, "signal", "confidence"):
        return f"{name}: needs must be 'signal' or 'confidence'."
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
