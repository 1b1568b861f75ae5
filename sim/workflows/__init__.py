"""One folder per command, found by its name. Its `command` module is light, so that `--help` stays quick.

That module has the `@command` function, whose signature declares the settings and whose docstring opens the
help; its result class; `EXAMPLES` for `--help`; and `execute(request)`, which validates before it imports
anything heavy.
"""

import pkgutil
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from importlib import import_module
from inspect import Parameter, cleandoc, signature
from types import ModuleType
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from ..config.options import Option, declared_option
from ..config.overrides import SECTIONS
from ..config.request import Request, make_request
from ..errors import InputError, suggest
from ..io.folders.result import Result
from ..threads import one_blas_thread

F = TypeVar("F", bound=Callable[..., Result])

_OVERRIDES = 'settings as on the command line ("ai.accuracy=0.6,0.8"), dicts of them, or lists of either'
_GROUP = 'a name, a dict of its settings, or both as {"name": ..., ...}; docs/settings.md lists them'
_NOT_OPTIONS = {
    "overrides": _OVERRIDES,
    "costs": 'as in {"ask": 0.1, "override": 0}',
    "experiment": "a preset",
}


class Declaration(NamedTuple):
    """What a command's signature and docstring say."""

    description: str
    options: Mapping[str, Option]
    defaults: Mapping[str, str]
    """The command's own choices of groups, which yield to the user's."""
    result: type[Result]


def names() -> list[str]:
    commands = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    return sorted(commands, key=lambda name: (name != "run", name))


def module(name: str) -> ModuleType:
    if name not in names():
        raise InputError(f"Unknown command {name}. {suggest(name, names())}")
    return import_module(f".{name}.command", __name__)


def declaration(name: str) -> Declaration:
    return _read(getattr(module(name), name).__wrapped__)


def request_for(name: str, arguments: Sequence[Any]) -> Request:
    declared = declaration(name)
    return make_request(name, declared.options, arguments, declared.defaults)


@cache
def _read(function: Callable[..., Result]) -> Declaration:
    options, defaults = {}, {}
    for key, keyword in signature(function).parameters.items():
        if get_origin(keyword.annotation) is Annotated:
            options[key] = declared_option(keyword.annotation, keyword.default)
        elif isinstance(keyword.default, str):
            defaults[key] = keyword.default
    return Declaration(
        cleandoc(function.__doc__ or ""), options, defaults, function.__annotations__["return"]
    )


def command(function: F) -> F:
    """Gives a signature its body, which passes the call to the module's `execute`.

    Only what the caller wrote is passed on. A typed setting is checked for having an effect and overrides a
    config file, and a default does neither.
    """
    name, declared = function.__name__, _read(function)

    @wraps(function)
    def call(*overrides: Any, **keywords: Any) -> Result:
        given = {
            key: v for key, v in keywords.items() if v is not None or key not in (*SECTIONS, "experiment")
        }
        try:
            with one_blas_thread():
                result = module(name).execute(request_for(name, [*overrides, given]))
        except InputError as error:
            # The message says it all, and a notebook would bury it under our own frames.
            raise error.with_traceback(None) from None
        if "failures" in result:
            warnings.warn(f"{len(result['failures']):,} cells failed; see `.failures`.", stacklevel=2)
        return declared.result.adopt(result)

    # For help(), each option's meaning moves from its annotation to the docstring.
    shown: list[Parameter] = []
    lines = [
        declared.description,
        "",
        "From Python, nothing is written without `out`.",
        "",
        "Parameters",
        "----------",
    ]
    for key, keyword in signature(function).parameters.items():
        option = declared.options.get(key)
        shown.append(keyword.replace(annotation=get_args(keyword.annotation)[0]) if option else keyword)
        lines += [key, f"    {option.meaning if option else _NOT_OPTIONS.get(key, _GROUP)}"]
    call.__doc__ = "\n".join([*lines, "", "Returns", "-------", declared.result.__name__])
    vars(call)["__signature__"] = signature(function).replace(parameters=shown)
    return call  # pyright: ignore[reportReturnType]
