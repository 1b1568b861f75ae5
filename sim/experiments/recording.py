"""How an experiment records its trials. Light to import, so that commands can declare these."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..config.options import Option


class Recording(NamedTuple):
    ratings: bool = True
    rating_noise: float = 0.1
    """The SD of the noise on a rating, on the 0-1 scale."""
    missed: float = 0.0
    dropout: float = 0.0

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Recording":
        """Ratings are taken only by a command that has them as an option."""
        return cls(**{"ratings": False} | {name: options[name] for name in cls._fields if name in options})


MISSINGNESS = {
    "missed": Option(
        "share of trials on which the person's responses are lost", 0, float, low=0, high=0.99, sweeps=True
    ),
    "dropout": Option(
        "share of people who leave early, after a random trial", 0, float, low=0, high=1, sweeps=True
    ),
}
RATING = {
    "ratings": Option("record 7-point ratings of confidence and trust", Recording().ratings, bool),
    "rating_noise": Option(
        "SD of the noise on a rating, on a 0-1 scale",
        Recording().rating_noise,
        float,
        low=0,
        high=10,
        sweeps=True,
    ),
}
