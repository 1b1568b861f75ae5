"""What a fit estimates of a study, beside the model's own parameters (ours).

A belief b is rated as bias + ½ + gain·(b − ½) + noise·z, on a scale from 0 to 1.
"""

from ..distributions import LogNormal, Normal
from ..parameters import Fields, Parameter

RATINGS = ("self_confidence", "confidence_in_ai", "trust")

PARAMETERS = {
    "error_correlation": Parameter(
        "correlation of the person's noise with the AI's", 0, -1, 1, shared=True, of_items=True
    )
}
PRIORS = {"error_correlation": Normal(0, 0.4, low=-0.97, high=0.97)}
"""They apply only where the data bear on the parameter."""

for name in RATINGS:
    PARAMETERS |= {
        f"{name}_rating_bias": Parameter(f"what a person adds to a rating of {name}", 0, -10, 10),
        f"{name}_rating_gain": Parameter(f"how far ratings follow {name}", 1, -100, 100, shared=True),
        f"{name}_rating_noise": Parameter(f"SD of the noise on a rating of {name}", 0.1, 0, 100, shared=True),
    }
    PRIORS |= {
        f"{name}_rating_bias": Normal(0, 0.2),
        f"{name}_rating_gain": Normal(1, 0.7),
        f"{name}_rating_noise": LogNormal(0.15, 0.6),
    }

Me = type("Me", (Fields,), PARAMETERS)
