"""A comparison in plain words. Every claim is an interval that excludes 0."""

from ...experiments.comparing import ALONE
from ...reports.formats import format_interval, listed
from .findings import UNPRICED, Findings
from .plan import AS_GIVEN

WORDS = {"team_accuracy": "Team accuracy", "score": "The person's score", "value": "The owner's value"}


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


def _against_baseline(found: Findings, metric: str) -> str:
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
    return f"{WORDS[metric]}, against {found.baseline}: {clauses or 'no other condition finished'}."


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


def _on_metric(found: Findings, metric: str, among: list[int]) -> tuple[str, str | None, bool]:
    """The paragraph, the clear leader if there is one, and whether its lead passed every check."""
    own, names = found.standings[AS_GIVEN, metric], found.names
    if not among:
        return _against_baseline(found, metric), None, False
    leader, *rivals = (cell for cell in own.order if cell in among)
    sentences, robust = [_against_baseline(found, metric)], False
    tied = [names[rival] for rival in rivals if not own.beats[leader, rival]]
    if tied:
        sentences.append(f"There is no clear best: {names[leader]} is not clearly ahead of {listed(tied)}.")
    elif rivals:
        lead = format_interval(own.difference[leader, rivals[0]], own.margin[leader, rivals[0]])
        aside = f", of those {_aside(found)}," if len(among) < len(names) else ""
        checked, robust = _under_checks(found, metric, leader, rivals)
        sentences += [f"The best{aside} is {names[leader]}, ahead of {names[rivals[0]]} by {lead}.", checked]
    sentences.append(_against_references(found, names[leader], metric))
    return " ".join(filter(None, sentences)), names[leader] if rivals and not tied else None, robust


def _outdone(found: Findings, among: list[int]) -> str:
    """Says where every condition that could be chosen is clearly worse than no team at all."""
    table, better = found.references, {}
    if not among:
        return ""
    table = table.loc[table["condition"].isin([found.names[cell] for cell in among])]
    highest = table.groupby(["reference", "metric"])["hi"].max().to_dict()
    for reference in ALONE:
        if words := [WORDS[metric].lower() for metric in UNPRICED if highest[reference, metric] < 0]:
            better.setdefault(listed(words), []).append(f"the {reference}")
    clauses = [f"{listed(references)} on {words}" for words, references in better.items()]
    such = "such " if len(among) < len(found.names) else ""
    return f" Every {such}condition falls short of {', and of '.join(clauses)}." if clauses else ""


def verdict(found: Findings) -> list[str]:
    """A paragraph for each metric, then the conclusion."""
    among, won = [at for at in _cannot_see(found) if found.names[at] not in found.idle], {}
    paragraphs, leaders, robust = zip(*(_on_metric(found, m, among) for m in found.metrics), strict=True)
    for metric, leader, holds in zip(found.metrics, leaders, robust, strict=True):
        won.setdefault((leader, holds), []).append(WORDS[metric].lower())
    clauses = []
    for (leader, holds), words in won.items():
        checked = ", under every assumption checked" if holds else ", but not under every assumption"
        best = f"{leader} is the best on {listed(words)}{checked if found.checks else ''}"
        clauses.append(best if leader else f"no condition is clearly the best on {' or on '.join(words)}")
    aside = f"of the conditions {_aside(found)}, " if len(among) < len(found.names) else ""
    ranked = f"{aside}{'; '.join(clauses)}"
    if found.idle and len(among) < 2:
        ranked = "too few conditions are left to name a best"
    sources = "Monte Carlo error and the fit's uncertainty" if found.draws else "Monte Carlo error only"
    return [
        *paragraphs,
        f"Verdict: {ranked}.{_outdone(found, among)}{_idle(found)} This is about simulated people: the "
        f"95% intervals cover {sources}, and not whether the model is right.",
    ]
