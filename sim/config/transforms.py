"""The functions that a term may call. Nothing else can be reached from a formula."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...agents.distributions import Array

MOST_BASIS_COLUMNS = 20

_NUMPY = {
    **dict.fromkeys(("log", "log2", "log10", "log1p", "exp", "exp2", "sqrt", "square", "abs", "sign"), 1),
    **dict.fromkeys(("floor", "ceil", "sin", "cos", "tanh"), 1),
    **dict.fromkeys(("minimum", "maximum", "power"), 2),
    **dict.fromkeys(("clip", "where"), 3),
}
POINTWISE: dict[str, tuple[Callable[..., Any], int]] = {
    "I": (np.asarray, 1),
    "as_is": (np.asarray, 1),
    **{name: (getattr(np, name), count) for name, count in _NUMPY.items()},
}
"""Each function, with the number of its arguments."""
SUMMARIES = ("mean", "median", "std")
BASES = {
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree", "lower_bound", "upper_bound"),
    "cr": ("df", "knots", "lower_bound", "upper_bound", "constraints"),
}
LEARNING = {
    **dict.fromkeys(SUMMARIES, ()),
    "center": (),
    "scale": ("center", "scale", "ddof"),
    "standardize": ("center", "rescale", "ddof"),
    **BASES,
}
"""Those that learn from the data, with the options that may follow their first argument."""
CONTRASTS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")


def learning_transform(
    name: str, values: Array, options: Mapping[str, Any], state: dict[str, Any]
) -> Array | dict[str, Array]:
    """A column, or a basis's columns by label. An empty `state` is filled, in a form that JSON holds."""
    if name in SUMMARIES:
        return np.full(len(values), state.setdefault(name, float(getattr(np, name)(values))))
    from formulaic.transforms import TRANSFORMS

    if max(options.get("degree", 0), options.get("df") or 0) > MOST_BASIS_COLUMNS:
        raise ValueError(f"{name} takes a degree or df of at most {MOST_BASIS_COLUMNS}")
    # A simulated person may lie beyond the fitted ones.
    options = {**options, "extrapolation": "extend"} if name == "bs" else options
    working = {key: np.array(value) if isinstance(value, list) else value for key, value in state.items()}
    result = TRANSFORMS[name](values, **options, _state=working)
    if not state:
        state.update({key: _plain(value) for key, value in working.items()})
    if isinstance(result, dict):
        return {str(label): np.asarray(column) for label, column in result.items()}
    if name == "poly":
        first = 0 if options.get("raw") else 1
        return {str(label): column for label, column in enumerate(np.asarray(result).T, first)}
    return np.asarray(result)


def _plain(value: Any) -> Any:
    """A polynomial's coefficients come keyed by degree."""
    return np.asarray([value[at] for at in sorted(value)] if isinstance(value, dict) else value).tolist()


def contrast_codings(
    contrast: str, baseline: str | None, levels: list[str], reduced: bool
) -> dict[str, dict[str, float]]:
    """For each of a factor's columns, by its label, the value that each level gives it."""
    if contrast == "Treatment" or not reduced:
        kept = [level for level in levels if not reduced or level != (baseline or levels[0])]
        return {
            f"{'T.' if reduced else ''}{level}": {other: float(other == level) for other in levels}
            for level in kept
        }
    from formulaic.transforms import TRANSFORMS

    coder = TRANSFORMS[contrast]()
    template = coder.get_factor_format(levels, reduced_rank=True)
    return {
        template.format(name="", field=field)[1:-1]: dict(zip(levels, map(float, column), strict=True))
        for field, column in coder.get_coding_matrix(levels, reduced_rank=True).items()
    }
