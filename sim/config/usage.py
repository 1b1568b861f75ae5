"""Records which settings a run uses, so that one which is typed in vain is refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import InputError
from .overrides import GROUPS, SECTIONS


@dataclass
class SettingUsage:
    """What became of each setting in one batch of cells. A key may be in several; the first wins."""

    used: set[str] = field(default_factory=set)
    """The keys that change something in the cells."""
    inert: dict[str, str] = field(default_factory=dict)
    """The keys that are part of the cells but change nothing in them, each with the reason."""
    absent: dict[str, str] = field(default_factory=dict)
    """The keys that are no part of the cells, each with the reason."""
    unknown: dict[str, str] = field(default_factory=dict)
    """The keys that belong to no model that these cells know of, each with a suggested spelling."""

    @property
    def reasons(self) -> dict[str, str]:
        """For each key that is absent or inert, why it changes nothing."""
        return self.absent | self.inert

    def status(self, key: str) -> str:
        """Returns `used`, `inert`, `absent` or `unknown`.

        A key that was not recorded, such as the `sd` of a distribution, has the status of the setting
        that it is part of. Failing that, it counts as used.
        """
        if key.partition(".")[0] not in SECTIONS or (key in GROUPS and key != "policy"):
            return "used"
        while "." in key or key == "policy":
            for status, keys in vars(self).items():
                if key in keys:
                    return status
            if any(other.startswith(f"{key}.") for other in self.used):
                break
            key = key.rpartition(".")[0]
        return "used"


def refuse_unknown_keys(batches: Sequence[SettingUsage]) -> None:
    """Refuses a setting that no batch's models know."""
    known = {key for usage in batches for key in (*usage.used, *usage.reasons)}
    for usage in batches:
        if unknown := [key for key in usage.unknown if key not in known]:
            raise InputError(f"Unknown setting {unknown[0]}. {usage.unknown[unknown[0]]}")


def refuse_ineffective(batches: Sequence[SettingUsage], typed: Sequence[Mapping[str, str]]) -> None:
    """Refuses a setting that was typed, or that a block gives, and that changes no cell.

    For each batch, `typed` maps a key, with blocks by name, to the key as the user typed it.
    """
    used = {key for usage in batches for key in (*usage.used, *usage.inert) if ".blocks." in key}
    for usage, keys in zip(batches, typed, strict=True):
        used |= {key for key in keys if usage.status(key) == "used"}
    for usage, keys in zip(batches, typed, strict=True):
        in_blocks = {key: key for key in usage.absent if key.startswith("scenario.blocks.")}
        for key, as_typed in (in_blocks | dict(keys)).items():
            if key not in used:
                reason = next(
                    reason for whole, reason in usage.reasons.items() if f"{key}.".startswith(f"{whole}.")
                )
                raise InputError(f"{as_typed} would have no effect: {reason}. Remove it, or change that.")
