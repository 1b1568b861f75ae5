"""What a run found, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ....scenarios.schedule import Block
from ...experiments.repair import RECOVERED, drop_and_recovery, episodes
from ...reports.axes import SweepShape, describe_cell
from ...reports.formats import format_interval, listed
from ...reports.trial_figures import Curves
from ...stats import Z_95

MOST_LEVELS = 12
MOST_PLACES = 2


def _spoken(cell: str) -> str:
    """Without its equals signs, so that the page gives the keys their plain names."""
    return cell.replace("=", " ")


def alone(cells: Any) -> list[str]:
    shares = dict.fromkeys(f"{share:.1%}" for share in cells["human_accuracy"].agg(["min", "max"]))
    return [f"Working alone, these simulated people were right on {' to '.join(shares)} of trials."]


def against_better_member(cells: Any, shape: SweepShape, blocks: Sequence[Block]) -> list[str]:
    """`cells` has a row for each condition with an AI."""
    margins = Z_95 * cells["synergy_se"]
    worse, better = cells["synergy"] + margins < 0, cells["synergy"] - margins > 0

    def gap(row: Any) -> str:
        return format_interval(cells["synergy"][row], margins[row])

    if len(cells) == 1:
        how = "worse than" if worse.any() else "better than" if better.any() else "not clearly different from"
        own = cells.iloc[0]
        return [
            f"The team is {how} its better member alone: the gap in accuracy is {gap(cells.index[0])}.",
            f"It is right on {own['team_accuracy']:.1%} of trials, the person alone on "
            f"{own['human_accuracy']:.1%} and the AI alone on {own['ai_accuracy']:.1%}.",
            _why(cells[worse], blocks),
        ]
    extremes = []
    for clear, word, pick in ((worse, "shortfall", "idxmin"), (better, "gain", "idxmax")):
        if clear.any():
            row = cells["synergy"][clear].agg(pick)
            where = describe_cell({key: cells[key][row] for key in (*shape.levels, *shape.followers)})
            extremes.append(f"The largest {word} in accuracy is {gap(row)}, at {_spoken(where)}.")
    return [
        f"The team does worse than its better member alone in {worse.sum():,} of {len(cells):,} conditions, "
        f"and better in {better.sum():,}.",
        " ".join([*_where(cells, worse, shape), *extremes, "Each is judged by its own 95% interval."]),
        _why(cells[worse], blocks),
    ]


def on_cost(cells: Any, shape: SweepShape) -> list[str]:
    """Where errors differ in cost, the member who is right more often need not be the better one."""
    members = ["human_expected_cost", "ai_expected_cost"]
    gap = cells["expected_cost"] - cells[members].min(axis=1)
    # The errors' sum bounds that of the difference, however they are correlated.
    margins = Z_95 * (cells["expected_cost_se"] + cells[[f"{name}_se" for name in members]].max(axis=1))
    more, less, own = gap > margins, gap < -margins, cells.loc[cells["expected_cost"].idxmin()]
    costs = (
        f"{own['expected_cost']:.3f} a case, against {own[members[0]]:.3f} for the person alone and "
        f"{own[members[1]]:.3f} for the AI alone"
    )
    caveat = "Accuracy counts every error alike, and can rank them otherwise."
    if len(cells) == 1:
        how = "more than" if more.any() else "less than" if less.any() else "about as much as"
        return [f"The team's errors cost {how} its better member's alone.", f"They cost {costs}. {caveat}"]
    where = describe_cell({key: own[key] for key in (*shape.levels, *shape.followers)})
    return [
        f"The team's errors cost clearly more than its better member's alone in {more.sum():,} of "
        f"{len(cells):,} conditions, and clearly less in {less.sum():,}.",
        f"They cost least at {_spoken(where)}: {costs}. {caveat}",
    ]


def _where(cells: Any, worse: Any, shape: SweepShape) -> Iterator[str]:
    """For the keys that best part the conditions that do worse from the rest."""
    counts = [
        worse.groupby(cells[key]).agg(["mean", "sum", "count"])
        for key, levels in shape.levels.items()
        if len(levels) <= MOST_LEVELS and 1 < cells[key].nunique() < len(cells)
    ]
    for own in sorted(counts, key=lambda own: -own["mean"].std())[:MOST_PLACES]:
        most, least = (
            f"{own['sum'][level]:,} of {own['count'][level]:,} with {describe_cell({own.index.name: level})}"
            for level in (own["mean"].idxmax(), own["mean"].idxmin())
        )
        if most != least:
            yield _spoken(f"It does worse in {most}, against {least}.")


def _why(worse: Any, blocks: Sequence[Block]) -> str:
    """Which way people err in the conditions that do worse, and whether the payoffs push them that way."""
    lead = worse["human_accuracy"] - worse["ai_accuracy"]
    margin = Z_95 * (worse["human_accuracy_se"] + worse["ai_accuracy_se"])
    deferring, overriding, sentences = worse[lead > margin], worse[lead < -margin], []

    def place(some: Any) -> str:
        return (
            "Where it does worse," if len(some) == len(worse) else f"In {len(some):,} of those that do worse,"
        )

    if len(deferring):
        habit = f"rely on it on {deferring['reliance'].mean():.0%} of trials"
        if "switch_rate" in deferring and deferring["switch_rate"].notna().all():
            # With answers, reliance counts agreement too.
            habit = f"take its answer in {deferring['switch_rate'].mean():.0%} of their disagreements"
        sentences.append(f"{place(deferring)} people beat the AI, yet {habit}.")
        sentences.append(_reward_for_deferring(blocks, deferring["ai_accuracy"].mean()))
    if len(overriding):
        share = overriding["under_reliance"].mean()
        sentences.append(
            f"{place(overriding)} the AI leads, and people override a right AI on {share:.1%} of trials."
        )
    return " ".join(filter(None, sentences))


def _reward_for_deferring(blocks: Sequence[Block], accuracy: float) -> str:
    """Only if there is one set of payoffs, under which relying pays more at equal accuracy."""
    payoffs = {tuple(row) for b in blocks for row in np.column_stack(np.broadcast_arrays(*b.points))}
    if len(payoffs) > 1:
        return ""
    rely_right, rely_wrong, self_right, self_wrong, takeover = payoffs.pop()
    relying = accuracy * rely_right + (1 - accuracy) * rely_wrong
    keeping = accuracy * (self_right - takeover) + (1 - accuracy) * self_wrong
    if relying <= keeping or np.isclose(relying, keeping):
        return ""
    return (
        f"The payoffs reward deferring: if both are right {accuracy:.0%} of the time, relying earns "
        f"{relying:.3g} points a trial, and keeping one's own answer {keeping:.3g}. "
        "+experiment=equal_stakes takes that reward away."
    )


def trust_repair(conditions: Mapping[str, Curves], people: int) -> list[str]:
    """For each condition's first clear fall. The curves have no errors, so the largest possible is assumed:
    trust lies in [0, 1], and a change in it has a standard deviation of at most 1."""
    sentences, steady = [], []
    for name, (scenario, means) in conditions.items():
        trust = means["trust"].to_numpy()
        for block, start, end, last in episodes(scenario):
            drop, trials = drop_and_recovery(trust[None], start, end, last)[:, 0]
            if drop > Z_95 / np.sqrt(people):
                which = f"With {_spoken(name)}, mean" if len(conditions) > 1 else "Mean"
                fell = (
                    f"{which} trust fell from {trust[start - 1]:.2f} to {trust[end - 1]:.2f} in block {block}"
                )
                if trials > 0:
                    fell += f", and regained {RECOVERED:.0%} of that in about {trials:.0f} trials"
                elif last > end:
                    fell += f", and stood at {trust[last - 1]:.2f} after {last - end:,} more trials"
                sentences.append(f"{fell}.")
                break
        else:
            steady.append(_spoken(name))
    caveat = "Those are the means of these simulated people. The command compare gives them intervals."
    if sentences and steady:
        sentences.append(f"With {listed(steady)}, any fall is too small to tell from luck here.")
    return [" ".join(sentences), caveat] if sentences else []
