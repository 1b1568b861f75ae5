"""How an experiment records its trials. Light to import, so that commands can declare these."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from ..config.options import Each, Option

RATING_NOISE = 0.1


class Recording(NamedTuple):
    """What an experiment records and loses, as in the settings of `generate`."""

    ratings: bool = True
    rating_noise: float = RATING_NOISE
    """The SD of the noise on a rating, on the 0-1 scale."""
    missed: float = 0.0
    dropout: float = 0.0
    rating_every: int = 1
    """Ratings that follow the choice are asked on every so many trials."""
    carried: tuple[str, ...] = ()
    """Further columns to keep."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Recording":
        """Ratings are taken only by a command that has them as an option."""
        given: dict[str, Any] = {name: options[name] for name in cls._fields if name in options}
        return cls(ratings=False)._replace(**given)


Missed = Annotated[
    float | Each, Option("share of trials on which the person's responses are lost", low=0, high=0.99)
]
Dropout = Annotated[
    float | Each, Option("share of people who leave early, after a random trial", low=0, high=1)
]
