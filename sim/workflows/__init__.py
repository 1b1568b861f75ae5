"""One folder per command, found by its name. Its `command` module is light, so that `--help` stays quick.

That module has a docstring, whose first line is its summary; `OPTIONS`, its top-level settings; `EXAMPLES`
for `--help`; perhaps `DEFAULTS`, overrides that yield to the user's; and `execute(request)`, which validates
before it imports anything heavy.
"""

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from ..config.request import Request, make_request
from ..errors import InputError, suggest


def names() -> list[str]:
    return sorted((found.name for found in pkgutil.iter_modules(__path__)), key=lambda n: (n != "run", n))


def module(name: str) -> ModuleType:
    if name not in names():
        raise InputError(f"Unknown command {name}. {suggest(name, names())}")
    return import_module(f".{name}.command", __name__)


def request_for(name: str, arguments: Sequence[Any]) -> Request:
    command = module(name)
    return make_request(name, command.OPTIONS, arguments, getattr(command, "DEFAULTS", ()))
