"""A comparison in plain words. Every claim is an interval that excludes 0."""

from typing import NamedTuple

from ...contrasts.job import ALONE
from ...contrasts.population_draws import hanging
from ...reports.formats import format_interval, listed
from .findings import UNPRICED, Findings
from .plan import AS_GIVEN

WORDS = {"team_accuracy": "Team accuracy", "score": "The person's score", "value": "The owner's value"}


class Ranked(NamedTuple):
    """What one population says on one metric."""

    paragraph: str
    best: str | None = None
    """The clear leader."""
    robust: bool = False
    """Its lead passed every check."""
    hangs_on: tuple[str, ...] = ()


class Verdict(NamedTuple):
    paragraphs: list[str]
    """One for each metric, then the conclusion."""
    best: list[str | None]
    """On each metric, the condition that is clearly the best for every population that was run."""


def _cannot_see(found: Findings) -> list[int]:
    """A policy that sees the outcome is a ceiling, and no choice."""
    fair = []
    for at, setup in enumerate(found.setups.values()):
        if not any(block.policy.model.declared("SEES_OUTCOME") for block in setup.scenario.scored):
            fair.append(at)
    return fair if len(fair) > 1 else list(range(len(found.names)))


def _aside(found: Findings) -> str:
    """Says which conditions were ranked, if not all."""
    clauses = ["cannot see the outcome"] if len(_cannot_see(found)) < len(found.names) else []
    if found.idle:
        clauses.append("are ranked")
    return f"that {' and '.join(clauses)}" if clauses else ""


def _idle(found: Findings) -> str:
    each = [f"{name} {never}" for name, never in found.idle.items()]
    return f" A policy that never acts is not ranked: {listed(each)}." if each else ""


def _against_baseline(found: Findings, metric: str, who: str) -> str:
    own, at = found.standings[AS_GIVEN, metric], found.names.index(found.baseline)
    kinds: dict[str, list[str]] = {"higher": [], "lower": [], "not clearly different": [], "identical": []}
    for cell in (cell for cell in own.order if cell != at or found.study.against_itself):
        if own.beats[cell, at]:
            kind = "higher"
        elif own.beats[at, cell]:
            kind = "lower"
        elif own.difference[cell, at] or own.margin[cell, at]:
            kind = "not clearly different"
        else:
            kind = "identical"
        kinds[kind].append(found.names[cell])
    clauses = "; ".join(f"{kind} with {listed(names)}" for kind, names in kinds.items() if names)
    return f"{WORDS[metric]}{who}, against {found.baseline}: {clauses or 'no other condition finished'}."


def _against_references(found: Findings, name: str, metric: str) -> str:
    table = found.references
    rows = table[(table["condition"] == name) & (table["metric"] == metric)]
    kinds: dict[str, list[str]] = {"beats": [], "falls short of": [], "is not clearly different from": []}
    for reference, lo, hi in zip(rows["reference"], rows["lo"], rows["hi"], strict=True):
        if lo or hi:
            kind = "beats" if lo > 0 else "falls short of" if hi < 0 else "is not clearly different from"
            kinds[kind].append(f"the {reference}" if reference.endswith("alone") else reference)
    clauses = [f"{kind} {listed(names)}" for kind, names in kinds.items() if names]
    return f"{name} {'; it '.join(clauses)}." if clauses else ""


def _under_checks(found: Findings, metric: str, leader: int, rivals: list[int]) -> tuple[str, bool]:
    lost, unclear = [], []
    for check in found.checks:
        own = found.standings[check, metric]
        if winners := [rival for rival in own.order if rival in rivals and own.beats[rival, leader]]:
            lost.append(f"under {check} (to {found.names[winners[0]]})")
        elif not own.beats[leader, rivals].all():
            unclear.append(check)
    parts = [f"is lost {listed(lost)}"] if lost else []
    parts += [f"is unclear under {listed(unclear)}"] if unclear else []
    checks = len(found.checks)
    held = f"holds under {checks - len(lost) - len(unclear)} of {checks} other assumptions"
    return f"Its lead {'; it '.join([held, *parts])}." if found.checks else "", not parts


def _candidates(found: Findings) -> list[int]:
    return [at for at in _cannot_see(found) if found.names[at] not in found.idle]


def _who(found: Findings) -> str:
    return f" with the {found.study.population} population"


def _on_metric(found: Findings, metric: str, who: str = "") -> Ranked:
    own, names, among = found.standings[AS_GIVEN, metric], found.names, _candidates(found)
    sentences, robust = [_against_baseline(found, metric, who)], False
    if not among:
        return Ranked(sentences[0])
    leader, *rivals = (cell for cell in own.order if cell in among)
    tied = [rival for rival in rivals if not own.beats[leader, rival]]
    leads = [format_interval(own.difference[leader, at], own.margin[leader, at]) for at in tied or rivals]
    them = " for them" if who else ""
    if tied:
        others = listed([names[at] for at in tied])
        gap = f", at {leads[0]}" if len(tied) == 1 else ""
        sentences.append(
            f"There is no clear best{them}: {names[leader]} is not clearly ahead of {others}{gap}."
        )
        if found.draws:
            share = found.share_of_draws(metric, leader, rivals)
            sentences.append(f"It comes first in {share:.0%} of the population's draws.")
    elif rivals:
        aside = f", of those {_aside(found)}," if len(among) < len(names) else ""
        checked, robust = _under_checks(found, metric, leader, rivals)
        sentences.append(
            f"The best{them}{aside} is {names[leader]}, ahead of {names[rivals[0]]} by {leads[0]}."
        )
        sentences.append(checked)
    sentences.append(_against_references(found, names[leader], metric))
    hangs_on = found.hangs_on(metric, leader, (tied or rivals)[0]) if rivals else []
    best = names[leader] if rivals and not tied else None
    return Ranked(" ".join(filter(None, sentences)), best, robust, tuple(hangs_on))


def _outdone(found: Findings) -> str:
    """Says where every condition that could be chosen is clearly worse than no team at all."""
    table, better, among = found.references, {}, _candidates(found)
    if not among:
        return ""
    table = table.loc[table["condition"].isin([found.names[cell] for cell in among])]
    highest = table.groupby(["reference", "metric"])["hi"].max().to_dict()
    # Where errors differ in cost, a member who is right more often need not be the better one.
    metrics = ["value"] if found.has_classes else UNPRICED
    for reference in ALONE:
        if words := [WORDS[metric].lower() for metric in metrics if highest[reference, metric] < 0]:
            better.setdefault(listed(words), []).append(f"the {reference}")
    clauses = [f"{listed(references)} on {words}" for words, references in better.items()]
    such = "such " if len(among) < len(found.names) else ""
    return f"{such}condition falls short of {', and of '.join(clauses)}." if clauses else ""


def _shortfalls(found: Findings) -> str:
    each = {_who(own): _outdone(own) for own in (found, found.empirical) if own}
    if len(set(each.values())) == 1:
        return f" Every {own}" if (own := each[_who(found)]) else ""
    return "".join(f" W{who[2:]}, every {own}" for who, own in each.items() if own)


def _claim(found: Findings, own: Ranked, other: Ranked) -> tuple[str, str]:
    """What goes before and after the names of the metrics."""
    if found.empirical and own.best != other.best:
        first, second = (ranked.best or "none clearly" for ranked in (own, other))
        both = f"{first}{_who(found)}, but {second}{_who(found.empirical)}"
        return "the best on", f" depends on who the people are ({both})"
    if own.best is None:
        return "no condition is clearly the best on", ""
    both = f",{_who(found)} and the empirical one alike" if found.empirical else ""
    checked = ", under every assumption checked" if own.robust else ", but not under every assumption"
    return f"{own.best} is the best on", both + (checked if found.checks else "")


def _covered(found: Findings) -> str:
    own = found.empirical or found
    return own.study.draws.covered(own is not found) if own.draws else "Monte Carlo error only"


def verdict(found: Findings) -> Verdict:
    """A condition is the best only if empirical people, where they were run, agree."""
    second, paragraphs, best, claims, hangs_on = found.empirical, {}, {}, {}, {}
    # Where errors differ in cost, value is what the owner cares for.
    for metric in sorted(found.metrics, key=lambda metric: not (found.has_classes and metric == "value")):
        own = other = _on_metric(found, metric, _who(found) if second else "")
        paragraphs[metric] = own.paragraph
        if second:
            other = _on_metric(second, metric, _who(second))
            paragraphs[metric] += f" {other.paragraph}"
        best[metric] = own.best if own.best == other.best else None
        claims.setdefault(_claim(found, own, other), []).append(WORDS[metric].lower())
        hangs_on |= dict.fromkeys(own.hangs_on)
    clauses = [
        f"{before} {' or on '.join(words) if before.startswith('no condition') else listed(words)}{after}"
        for (before, after), words in claims.items()
    ]
    among = _candidates(found)
    aside = f"of the conditions {_aside(found)}, " if len(among) < len(found.names) else ""
    ranked = f"{aside}{'; '.join(clauses)}"
    if found.idle and len(among) < 2:
        ranked = "too few conditions are left to name a best"
    conclusion = (
        f"Verdict: {ranked}.{hanging(list(hangs_on))}{_shortfalls(found)}{_idle(found)} This is about "
        f"simulated people: the 95% intervals cover {_covered(found)}, and not whether the model is "
        "right."
    )
    return Verdict(
        [*map(paragraphs.__getitem__, found.metrics), conclusion], [best[m] for m in found.metrics]
    )
