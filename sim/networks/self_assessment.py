"""A classifier's learned self-assessment, as `assess` keeps it. Using one needs only NumPy and SciPy."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from scipy.special import entr, expit

from ...agents.distributions import Array
from ..atomic import atomically
from ..config.data_files import ASSESSOR_FILE, read_arrays
from ..errors import InputError, one_line

FORMAT_VERSION = 1
RANKS, MOST_CLASSES = 5, 100
LARGEST_Z = 10
SUM_TOLERANCE = 0.1
"""As far from 1 as the rounded probabilities in a classifier's file may sum."""


def raw_inputs(probabilities: Array, features: Array, floor: float) -> Array:
    """Returns the network's inputs. The first is the top probability's log odds. None uses a label.

    A probability under `floor` counts as that.
    """
    ranked, classes = np.sort(probabilities, axis=1)[:, ::-1], probabilities.shape[1]
    log_odds = np.log(ranked[:, 0]) - np.log(ranked[:, 1:].sum(axis=1).clip(floor))
    columns = [log_odds, np.log(ranked[:, :RANKS].clip(floor)), entr(probabilities).sum(axis=1)]
    if classes <= MOST_CLASSES:
        columns += [np.log(probabilities.clip(floor)), np.eye(classes)[probabilities.argmax(axis=1)]]
    return np.column_stack([*columns, features])


def standardised(inputs: Array, mean: Array, spread: Array) -> Array:
    return ((inputs - mean) / spread).clip(-LARGEST_Z, LARGEST_Z).astype(np.float32)


@dataclass(frozen=True, eq=False)
class SelfAssessment:
    """Gives the probability that a classifier's answer is right, from its outputs on a new item.

    It holds the network of each fold, and averages their log odds. The arrays from `platt` on have a row for
    each fold.
    """

    classes: Array
    """Their names, in the order in which `confidence` takes their probabilities."""
    features: Array
    """The same for any further features."""
    floor: Array
    mean: Array
    spread: Array
    platt: Array
    """The slope and intercept that recalibrate the first input."""
    hidden: Array
    bias: Array
    output: Array
    shift: Array

    def confidence(self, probabilities: Any, features: Any = None) -> Any:
        """Returns the probability that the likeliest class is the true one.

        Parameters
        ----------
        probabilities
            One for each of `classes`, in that order, or by name in a dict or a pandas object. For many
            items, a row for each.
        features
            The same for `features`, if the network was trained with any.

        Returns
        -------
        float or array
            A confidence, or one for each row.
        """
        given = _in_order("probabilities", probabilities, self.classes)
        rows = np.atleast_2d(given)
        if (rows < 0).any() or (np.abs(rows.sum(axis=1) - 1) > SUM_TOLERANCE).any():
            raise InputError(
                "probabilities must not be negative, and must sum to 1. For logits, take the softmax."
            )
        further = np.empty((len(rows), 0)) if features is None else features
        further = np.atleast_2d(_in_order("features", further, self.features))
        if len(further) != len(rows):
            raise InputError(
                f"There are probabilities for {len(rows):,} items, and features for {len(further):,}."
            )
        inputs = standardised(raw_inputs(rows, further, float(self.floor)), self.mean, self.spread)
        log_odds = [
            slope * inputs[:, 0] + intercept + shift + np.maximum(inputs @ hidden + bias, 0) @ output
            for (slope, intercept), hidden, bias, output, shift in zip(
                self.platt, self.hidden, self.bias, self.output, self.shift, strict=True
            )
        ]
        confidence = expit(np.mean(log_odds, axis=0))
        return confidence if given.ndim == 2 else float(confidence[0])

    def save(self, path: str | PathLike[str]) -> None:
        """Writes plain arrays to an .npz file."""
        with atomically(Path(path)) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **asdict(self))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Reads the result folder of `assess`, or the file in it. Nothing is ever unpickled."""
        file = Path(path).expanduser()
        file = file / ASSESSOR_FILE if file.is_dir() else file
        if not file.is_file():
            raise InputError(
                f"There is no file {file}. `trustsim assess` writes one. Run it again if the folder is older."
            )
        try:
            arrays = read_arrays(file)
            if arrays["format_version"] != FORMAT_VERSION:
                raise ValueError(
                    f"its format is {arrays['format_version']}, and not {FORMAT_VERSION}. Upgrade."
                )
            network = cls(**{field.name: arrays[field.name] for field in fields(cls)})
            undecided = np.full(len(network.classes), 1 / len(network.classes))
            if not np.isfinite(network.confidence(undecided, np.zeros(len(network.features)))):
                raise ValueError("some of its weights are not numbers.")
        except (ValueError, KeyError, TypeError, OSError, EOFError, BadZipFile, ZeroDivisionError) as error:
            raise InputError(f"{file} is not a network from `trustsim assess`: {one_line(error)}") from None
        return network


def _has_names(values: Any) -> bool:
    """Whether the values are a mapping, or a pandas object whose labels are not merely its positions."""
    if isinstance(values, Mapping):
        return True
    return hasattr(values, "keys") and list(values.keys()) != list(range(len(values.keys())))


def _in_order(what: str, values: Any, names: Array) -> Array:
    """Returns one item's numbers, or a row for each item, in the order of the names."""
    wanted = f"{what} must be {len(names)} finite numbers for each item ({', '.join(names[:12])})."
    try:
        if _has_names(values):
            by_name = {re.sub("^(p|feature)_", "", str(name)): value for name, value in values.items()}
            by_name |= {str(name): value for name, value in values.items()}
            values = np.transpose([by_name[name] for name in names])
        numbers = np.asarray(values, dtype=float)
    except (KeyError, TypeError, ValueError):
        raise InputError(wanted) from None
    if numbers.ndim not in (1, 2) or numbers.shape[-1] != len(names) or not np.isfinite(numbers).all():
        raise InputError(wanted)
    return numbers
