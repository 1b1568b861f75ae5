"""The public API. Every command is a function: `run(ai={"accuracy": 0.6}, people=1000).summary`.

Names load on first use, because the command line imports this package too.
"""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

__all__ = [
    "AIAgent", "AssessResult", "ClosedLoop", "Cohort", "CompareResult", "ExploreResult", "FitResult",
    "GenerateResult", "HumanAgent", "InputError", "Layout", "OptimizeResult", "PowerResult", "Recording",
    "RecoverResult", "ReproduceResult", "Result", "RunResult", "SelfAssessment", "SensitivityResult",
    "TrainResult", "TrialCollector", "TrustModel", "ValidateResult",
    "assess", "check_model", "compare", "each", "examples_from", "explore",
    "find_model", "fit", "fit_people", "generate", "load", "observe", "optimize", "power", "read_trials",
    "recover", "reproduce", "run", "sensitivity", "train", "train_networks", "validate",
]  # fmt: skip

_HOMES = {
    "AIAgent": ".frontends.mesa.agents",
    "ClosedLoop": ".frontends.closed_loop",
    "Cohort": ".frontends.mesa.cohort",
    "HumanAgent": ".frontends.mesa.agents",
    "InputError": ".errors",
    "Layout": ".io.tables.layout",
    "Recording": ".records.recording",
    "Result": ".io.folders.result",
    "SelfAssessment": ".networks.self_assessment",
    "TrialCollector": ".frontends.mesa.model",
    "TrustModel": ".frontends.mesa.model",
    "check_model": ".frontends.conformance.suite",
    "each": ".config.overrides",
    "examples_from": ".networks.fitting",
    "find_model": ".config.catalogue",
    "fit_people": ".inference.posterior",
    "observe": ".records.experiment",
    "read_trials": ".io.tables.trials",
    "train_networks": ".networks.fitting",
}

if TYPE_CHECKING:
    from .config.catalogue import find_model
    from .config.overrides import each
    from .errors import InputError
    from .frontends.closed_loop import ClosedLoop
    from .frontends.conformance.suite import check_model
    from .frontends.mesa.agents import AIAgent, HumanAgent
    from .frontends.mesa.cohort import Cohort
    from .frontends.mesa.model import TrialCollector, TrustModel
    from .inference.posterior import fit_people
    from .io.folders.result import Result
    from .io.tables.layout import Layout
    from .io.tables.trials import read_trials
    from .networks.fitting import examples_from, train_networks
    from .networks.self_assessment import SelfAssessment
    from .records.experiment import observe
    from .records.recording import Recording
    from .workflows.assess.command import AssessResult, assess
    from .workflows.compare.command import CompareResult, compare
    from .workflows.explore.command import ExploreResult, explore
    from .workflows.fit.command import FitResult, fit
    from .workflows.generate.command import GenerateResult, generate
    from .workflows.optimize.command import OptimizeResult, optimize
    from .workflows.power.command import PowerResult, power
    from .workflows.recover.command import RecoverResult, recover
    from .workflows.reproduce.command import ReproduceResult, reproduce
    from .workflows.run.command import RunResult, run
    from .workflows.sensitivity.command import SensitivityResult, sensitivity
    from .workflows.train.command import TrainResult, train
    from .workflows.validate.command import ValidateResult, validate

    class _Loaded(
        RunResult, GenerateResult, FitResult, RecoverResult, PowerResult, CompareResult, OptimizeResult,
        SensitivityResult, TrainResult, AssessResult, ReproduceResult, ValidateResult,
    ):  # fmt: skip
        """A type checker cannot see which command made a folder, so it allows the tables of any."""

else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = _HOMES.get(name) or f".workflows.{name.removesuffix('Result').lower()}.command"
        return getattr(import_module(home, __name__), name)


def __dir__() -> list[str]:
    return __all__


def load(folder: str | PathLike[str]) -> "_Loaded":
    """Reopens a result folder.

    Parameters
    ----------
    folder
        The folder that a command wrote, in this release or an earlier one.

    Returns
    -------
    Result
        The result, in the class of the command that made it, such as `RunResult`. A sweep that was
        stopped gives the cells that it finished.
    """
    from .io.folders.loading import read_folder
    from .workflows import declaration, names

    result = read_folder(folder)
    if result.config["command"] in names():
        result = declaration(result.config["command"]).result.adopt(result)
    return cast("_Loaded", result)
