"""What a fit estimates of a study, beside the model's own parameters (ours).

A belief b is rated as bias + ½ + gain·(b − ½) + noise·z, on a scale from 0 to 1.
"""

from dataclasses import dataclass
from functools import cache
from types import ModuleType

from ..distributions import Distribution, LogNormal, Normal
from ..parameters import Fields, Parameter
from ..source import Source

SHARED_ERRORS = "error_correlation"
_SHARED_ERRORS_PRIOR = Normal(0, 0.4, low=-0.97, high=0.97)
_SCALE_PRIORS = {"bias": Normal(0, 0.2), "gain": Normal(1, 0.7), "noise": LogNormal(0.15, 0.6)}


def scale_parameters(rating: str) -> dict[str, str]:
    """The names of the parameters of a rating's scale, under bias, gain and noise."""
    return {part: f"{rating}_rating_{part}" for part in _SCALE_PRIORS}


@dataclass(frozen=True)
class Study(Source):
    """The layer that a fit adds to a human model. It depends on what the task records."""

    name: str = "humans._study"
    ratings: tuple[str, ...] = ()
    """The ratings that are scored. Each has a scale."""
    shared_errors: bool = False
    """Whether the person's noise may be correlated with the AI's."""

    @property
    def module(self) -> ModuleType:
        return _module_of(self)

    @property
    def parameters(self) -> dict[str, Parameter]:
        parameters = {}
        if self.shared_errors:
            parameters[SHARED_ERRORS] = Parameter(
                "correlation of the person's noise with the AI's", 0, -1, 1, shared=True, of_items=True
            )
        for rating in self.ratings:
            names = scale_parameters(rating)
            parameters |= {
                names["bias"]: Parameter(f"what a person adds to a rating of {rating}", 0, -10, 10),
                names["gain"]: Parameter(f"how far ratings follow {rating}", 1, -100, 100, shared=True),
                names["noise"]: Parameter(
                    f"SD of the noise on a rating of {rating}", 0.1, 0, 100, shared=True
                ),
            }
        return parameters

    @property
    def priors(self) -> dict[str, Distribution]:
        """The priors of its parameters. A fit uses each only where the data bear on that parameter."""
        priors: dict[str, Distribution] = {SHARED_ERRORS: _SHARED_ERRORS_PRIOR} if self.shared_errors else {}
        for rating in self.ratings:
            priors |= {name: _SCALE_PRIORS[part] for part, name in scale_parameters(rating).items()}
        return priors


@cache
def _module_of(study: Study) -> ModuleType:
    module = ModuleType(study.name, __doc__)
    vars(module)["Me"] = type("Me", (Fields,), study.parameters)
    return module


STANDARD_STUDY = Study(ratings=("self_confidence", "confidence_in_ai", "trust"), shared_errors=True)
"""The layer for a model that was looked up without naming a task."""
