"""Reads the column `explanation`, which says where the advice was explained.

A label is known only as a whole. Its first word is no guide, as "Control chart" shows.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

EXPLANATION = "explanation"
_ABSENT = {
    *("", "0", "f", "false", "n", "no", "none", "off", "absent", "without"),
    *("baseline", "control", "ctrl", "blackbox", "confidenceonly", "predictiononly"),
    *("noexp", "noexplanation", "noxai", "notexplained", "unexplained", "withoutexplanation"),
}
"""The labels that say there was no explanation, as `_plain` spells them."""
_PRESENT = {
    *("1", "t", "true", "y", "yes", "on", "present", "with", "explained", "explanation", "xai"),
    *("counterfactual", "examples", "lime", "reasons", "reasonschecked", "saliency", "shap"),
}
"""The labels that cannot be a control arm's."""
_MOST_NAMED = 10


def _plain(label: Any) -> str:
    """A number in its shortest form, or else the label in lower case and without separators."""
    with suppress(ValueError):
        return f"{float(label):g}"
    return re.sub(r"[\s_-]", "", str(label).casefold())


def _labels(frame: Any) -> list[Any]:
    return sorted(frame[EXPLANATION].dropna().unique(), key=str) if EXPLANATION in frame else []


def _listed(labels: Iterable[Any], joint: str) -> str:
    texts = [str(label) for label in labels]
    return joint.join(texts[:_MOST_NAMED] + ["…"] * (len(texts) > _MOST_NAMED))


def kinds_of_explanation(frame: Any) -> list[Any]:
    """The labels in a DataFrame's column which count as an explanation."""
    return [label for label in _labels(frame) if _plain(label) not in _ABSENT]


def explanation_notes(frame: Any) -> list[str]:
    """Says which labels count as an explanation, if the DataFrame has any."""
    kinds = kinds_of_explanation(frame)
    others = [label for label in _labels(frame) if label not in kinds]
    if not kinds:
        return [f"No advice counts as explained: explanation is {_listed(others, ' or ')}."] if others else []
    contrast = f", and not where it is {_listed(others, ' or ')}" if others else ""
    return [f"The advice counts as explained where explanation is {_listed(kinds, ' or ')}{contrast}."]


def doubt_about_explanations(frame: Any) -> str | None:
    """Why the column is ambiguous, if it has several labels of which any might be the control arm's."""
    labels = _labels(frame)
    plain = set(map(_plain, labels))
    if len(plain) < 2 or plain & _ABSENT or plain <= _PRESENT:
        return None
    pairs = _listed((f"{label}:?" for label in labels), ",")
    return (
        f"The column explanation holds {_listed(labels, ', ')}, and none of these is known to mean that "
        f"there was no explanation. Set scale.explanation='{{{pairs}}}', with 1 for each label that was "
        "explained and 0 for each that was not, or set the column aside with columns.explanation=null."
    )
