"""What every AI of the estimation task has."""

from collections.abc import Mapping

from ..distributions import Array
from ..estimates import in_either_unit
from ..parameters import Derived, Fields, Parameter


class EstimatingAI(Fields):
    relative_noise = Parameter("SD of its error, in SDs of the true values", 0.4, 0, 1000)
    noise = Parameter("SD of its error, in the answers' unit", None, 0, 1e30, replaces="relative_noise")
    relative_bias = Parameter("its mean error, in SDs of the true values", 0, -1000, 1000)
    bias = Parameter("its mean error, in the answers' unit", None, -1e30, 1e30, replaces="relative_bias")
    error_correlation = Parameter("correlation of its error with the person's", 0, -1, 1)

    noise_in_units = Derived("noise, or 0")
    noise_in_scores = Derived("relative_noise, unless noise is given")
    bias_in_units = Derived("bias, or 0")
    bias_in_scores = Derived("relative_bias, unless bias is given")

    @staticmethod
    def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
        noise = in_either_unit(values, "noise", "relative_noise")
        return noise | in_either_unit(values, "bias", "relative_bias")


class Estimating:
    """The `trial` of an AI's `estimation_error` and `interval_width`. Sizes are in SDs of the true values."""

    ai_sd: float
    """The SD of its error over all items."""
    ai_noise: float
    hardness: float
    """These two are standard normal draws."""


def interval_width(me: EstimatingAI, trial: Estimating) -> float:
    """The width of the interval that it shows, or 0 for none."""
    return 0.0
