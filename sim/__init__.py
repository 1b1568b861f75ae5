"""Every command as a function: `run("ai.accuracy=0.6,0.8", "people=1000").summary`.

Names load on first use, because the command line imports this package too.
"""

import pkgutil
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .config.overrides import each as each
    from .errors import InputError as InputError
    from .frontends.conformance.suite import check_model as check_model
    from .frontends.mesa.agents import AIAgent as AIAgent
    from .frontends.mesa.agents import HumanAgent as HumanAgent
    from .frontends.mesa.cohort import Cohort as Cohort
    from .frontends.mesa.model import TrialCollector as TrialCollector
    from .frontends.mesa.model import TrustModel as TrustModel
    from .io.folders.result import Result as Result
    from .io.folders.result import load as load

    def run(*overrides: Any, **settings: Any) -> Result: ...
    def generate(*overrides: Any, **settings: Any) -> Result: ...
    def fit(*overrides: Any, **settings: Any) -> Result: ...
    def recover(*overrides: Any, **settings: Any) -> Result: ...
    def compare(*overrides: Any, **settings: Any) -> Result: ...
    def reproduce(*overrides: Any, **settings: Any) -> Result: ...
    def power(*overrides: Any, **settings: Any) -> Result: ...
    def optimize(*overrides: Any, **settings: Any) -> Result: ...
    def sensitivity(*overrides: Any, **settings: Any) -> Result: ...
    def train(*overrides: Any, **settings: Any) -> Result: ...
    def assess(*overrides: Any, **settings: Any) -> Result: ...
    def explore(*overrides: Any, **settings: Any) -> Result: ...


_HOMES = {
    "AIAgent": ".frontends.mesa.agents",
    "ClosedLoop": ".frontends.closed_loop",
    "Cohort": ".frontends.mesa.cohort",
    "HumanAgent": ".frontends.mesa.agents",
    "InputError": ".errors",
    "Result": ".io.folders.result",
    "TrialCollector": ".frontends.mesa.model",
    "TrustModel": ".frontends.mesa.model",
    "check_model": ".frontends.conformance.suite",
    "each": ".config.overrides",
    "load": ".io.folders.result",
}


def _as_function(name: str) -> Callable[..., Any]:
    commands, errors = import_module(".workflows", __name__), import_module(".errors", __name__)

    def command(*overrides: Any, **settings: Any) -> Any:
        try:
            result = commands.module(name).execute(commands.request_for(name, [*overrides, settings]))
        except errors.InputError as error:
            # The message says it all, and a notebook would bury it under our own frames.
            raise error.with_traceback(None) from None
        if "failures" in result:
            warnings.warn(f"{len(result.failures):,} cells failed; see `.failures`.", stacklevel=2)
        return result.for_caller()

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
        *(found.name for found in pkgutil.iter_modules([str(Path(__file__).with_name("workflows"))])),
    ]
