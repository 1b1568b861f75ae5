"""Every command as a function: `run("ai.accuracy=0.6,0.8", "people=1000").summary`.

Names load on first use, because the command line imports this package too.
"""

import pkgutil
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

_HOMES = {
    "InputError": ".errors",
    "Result": ".storage.result",
    "each": ".config.overrides",
    "load": ".storage.result",
}


def _as_function(name: str) -> Callable[..., Any]:
    commands = import_module(".commands", __name__)

    def command(*overrides: Any, **settings: Any) -> Any:
        result = commands.module(name).execute(commands.request_for(name, [*overrides, settings]))
        if "failures" in result:
            warnings.warn(f"{len(result.failures):,} cells failed; see `.failures`.", stacklevel=2)
        return result

    command.__name__ = command.__qualname__ = name
    command.__doc__ = (
        f"{commands.module(name).__doc__}\n\nTakes the overrides of `trustsim {name} --help`, as strings, "
        "dicts or keywords. Writes nothing unless `out` is given."
    )
    return command


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name], __name__), name)
    if name in __dir__():
        return globals().setdefault(name, _as_function(name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [
        *_HOMES,
        *(found.name for found in pkgutil.iter_modules([str(Path(__file__).with_name("commands"))])),
    ]
