"""A comparison in plain words. Every claim is an interval that excludes 0."""

from typing import NamedTuple

from ...contrasts.attainable import ceiling_finding
from ...contrasts.job import ALONE
from ...contrasts.keywords import gain_metric
from ...predictive.new_studies import depends_on_assumed
from ...reports.formats import format_interval, listed, sentences
from .plan import AS_GIVEN
from .tables import UNPRICED, ComparisonTables

WORDS = {"score": "the person's score", "value": "the owner's value"}
VERBS = {
    "ahead": ("beats", "beat"),
    "behind": ("falls short of", "fall short of"),
    "unclear": ("is not clearly different from", "are not clearly different from"),
    "same": ("is identical to", "are identical to"),
}
"""How one condition, or several, may stand to another."""


def _words(metric: str) -> str:
    """Names a metric in a sentence."""
    return WORDS.get(metric, metric.replace("_", " "))


class Ranked(NamedTuple):
    """What one population says on one metric."""

    paragraph: str
    best: str | None = None
    """The clear leader."""
    robust: bool = False
    """Its lead passed every check."""
    hangs_on: tuple[str, ...] = ()


class Claim(NamedTuple):
    """A clause that several metrics may share. Their names go between its two parts."""

    opening: str
    ending: str = ""

    def about(self, metrics: list[str]) -> str:
        names = " or on ".join(metrics) if self == NO_CLEAR_BEST else listed(metrics)
        return f"{self.opening} {names}{self.ending}"


NO_CLEAR_BEST = Claim("no condition is clearly the best on")


class Verdict(NamedTuple):
    """What a comparison concludes, over every population that was run."""

    paragraphs: dict[str, str]
    """A paragraph for each metric."""
    best: dict[str, str | None]
    """On each metric, the condition that is clearly the best for every population."""
    ranking: str
    """One sentence on which condition is the best."""
    reservations: str
    """What speaks against that ranking, if anything does."""
    scope: str
    """What the intervals cover."""
    attained: str
    """How much of the attainable gain the leading condition has."""

    @property
    def conclusion(self) -> str:
        return sentences(self.ranking, self.reservations, self.attained, self.scope)


def _not_oracles(tables: ComparisonTables) -> list[int]:
    """Lists the conditions whose policy cannot see the outcome. One that can is no real choice.

    Where all can, they differ in something else, and so all are listed.
    """
    fair = []
    for at, setup in enumerate(tables.setups.values()):
        if not any(block.policy.model.declared("SEES_OUTCOME") for block in setup.scenario.scored):
            fair.append(at)
    return fair or list(range(len(tables.names)))


def _which_are_ranked(tables: ComparisonTables) -> str:
    """Says which conditions were ranked, if not all."""
    clauses = ["cannot see the outcome"] if len(_not_oracles(tables)) < len(tables.names) else []
    if tables.idle:
        clauses.append("are ranked")
    return f"that {' and '.join(clauses)}" if clauses else ""


def _idle(tables: ComparisonTables) -> str:
    each = [f"{name} {never}" for name, never in tables.idle.items()]
    return f"A policy that never acts is not ranked: {listed(each)}." if each else ""


def _only_oracles_besides(tables: ComparisonTables) -> str:
    """Says why there is no ranking, where one condition is compared with nothing but oracles."""
    fair = _not_oracles(tables)
    oracles = [name for at, name in enumerate(tables.names) if at not in fair]
    if len(fair) > 1 or not oracles:
        return ""
    sees = "sees" if len(oracles) == 1 else "see"
    return f"{listed(oracles)} {sees} the outcome beforehand, which no real policy can."


def _against_baseline(tables: ComparisonTables, metric: str, who: str) -> str:
    standings, at = tables.standings[AS_GIVEN, metric], tables.names.index(tables.baseline)
    kinds: dict[str, list[str]] = {kind: [] for kind in VERBS}
    for cell in (cell for cell in standings.order if cell != at or tables.study.against_itself):
        if standings.beats[cell, at] or standings.beats[at, cell]:
            kind = "ahead" if standings.beats[cell, at] else "behind"
        elif standings.difference[cell, at] or standings.margin[cell, at]:
            kind = "unclear"
        else:
            kind = "same"
        kinds[kind].append(tables.names[cell])
    clauses = [f"{listed(names)} {VERBS[kind][len(names) > 1]}" for kind, names in kinds.items() if names]
    if not clauses:
        return f"No condition but the baseline, {tables.baseline}, finished{who}."
    first = f"On {_words(metric)}{who}, {clauses[0]} the baseline, {tables.baseline}."
    return sentences(first, *(f"{clause} the baseline." for clause in clauses[1:]))


def _against_references(tables: ComparisonTables, name: str, metric: str) -> str:
    table = tables.references
    rows = table[(table["condition"] == name) & (table["metric"] == metric)]
    kinds: dict[str, list[str]] = {kind: [] for kind in VERBS}
    for reference, lo, hi in zip(rows["reference"], rows["lo"], rows["hi"], strict=True):
        if lo or hi:
            kind = "ahead" if lo > 0 else "behind" if hi < 0 else "unclear"
            kinds[kind].append(f"the {reference}" if reference in ALONE else "the team with a silent AI")
    clauses = [f"{VERBS[kind][0]} {listed(names)}" for kind, names in kinds.items() if names]
    return f"{name} {'. It '.join(clauses)}." if clauses else ""


def _under_checks(tables: ComparisonTables, metric: str, leader: int, rivals: list[int]) -> tuple[str, bool]:
    """Says under which other assumptions the lead holds, and returns whether it holds under all."""
    lost, unclear = [], []
    for check in tables.checks:
        standings = tables.standings[check, metric]
        if winners := [
            rival for rival in standings.order if rival in rivals and standings.beats[rival, leader]
        ]:
            lost.append(f"under {check} (to {tables.names[winners[0]]})")
        elif not standings.beats[leader, rivals].all():
            unclear.append(check)
    parts = [f"is lost {listed(lost)}"] if lost else []
    parts += [f"is unclear under {listed(unclear)}"] if unclear else []
    checks = len(tables.checks)
    held = f"holds under {checks - len(lost) - len(unclear)} of {checks} other assumptions"
    return f"Its lead {'; it '.join([held, *parts])}." if tables.checks else "", not parts


def _candidates(tables: ComparisonTables) -> list[int]:
    """Lists the conditions that could be chosen: those whose policy acts, and cannot see the outcome."""
    return [at for at in _not_oracles(tables) if tables.names[at] not in tables.idle]


def _with_population(tables: ComparisonTables) -> str:
    return f" with the {tables.study.population} population"


def _on_metric(tables: ComparisonTables, metric: str, who: str = "") -> Ranked:
    """Ranks one population's conditions on a metric. `who` names the population, if there are two."""
    standings, names, among = tables.standings[AS_GIVEN, metric], tables.names, _candidates(tables)
    said, robust = [_against_baseline(tables, metric, who)], False
    if not among:
        return Ranked(said[0])
    leader, *rivals = (cell for cell in standings.order if cell in among)
    tied = [rival for rival in rivals if not standings.beats[leader, rival]]
    leads = [
        format_interval(standings.sign * standings.difference[leader, at], standings.margin[leader, at])
        for at in tied or rivals
    ]
    them = " for them" if who else ""
    if tied:
        others = listed([names[at] for at in tied])
        gap = f", at {leads[0]}" if len(tied) == 1 else ""
        said.append(
            f"There is no clear best{them}: {names[leader]} has the best estimate, but is not clearly ahead "
            f"of {others}{gap}."
        )
        if tables.draws:
            share = tables.share_of_draws(metric, leader, rivals)
            said.append(f"It comes first in {share:.0%} of the {len(tables.draws) - 1} simulated studies.")
    elif rivals:
        aside = f", of those {_which_are_ranked(tables)}," if len(among) < len(names) else ""
        checked, robust = _under_checks(tables, metric, leader, rivals)
        said.append(f"The best{them}{aside} is {names[leader]}, ahead of {names[rivals[0]]} by {leads[0]}.")
        said.append(checked)
    said.append(_against_references(tables, names[leader], metric))
    hangs_on = tables.hangs_on(metric, leader, (tied or rivals)[0]) if rivals else []
    best = names[leader] if rivals and not tied else None
    return Ranked(sentences(*said), best, robust, tuple(hangs_on))


def _outdone(tables: ComparisonTables) -> str:
    """Says where every condition that could be chosen is clearly worse than no team at all."""
    table, better, among = tables.references, {}, _candidates(tables)
    if not (among and tables.referenced):
        return ""
    table = table.loc[table["condition"].isin([tables.names[cell] for cell in among])]
    highest = table.groupby(["reference", "metric"])["hi"].max().to_dict()
    # Where errors differ in cost, a member who is right more often need not be the better one.
    metrics = ["value"] if tables.has_classes else UNPRICED
    for reference in ALONE:
        if words := [_words(metric) for metric in metrics if highest[reference, metric] < 0]:
            better.setdefault(listed(words), []).append(f"the {reference}")
    clauses = [f"{listed(references)} on {words}" for words, references in better.items()]
    subject = "every such condition" if len(among) < len(tables.names) else "every condition"
    if len(among) == 1:
        subject = f"the condition {tables.names[among[0]]}"
    return f"{subject} falls short of {', and of '.join(clauses)}." if clauses else ""


def _shortfalls(tables: ComparisonTables) -> str:
    """Says if no team is worth having: once, or for each population if they differ in that."""
    populations = [tables, tables.empirical] if tables.empirical else [tables]
    clauses = [_outdone(population) for population in populations]
    if len(set(clauses)) == 1:
        return clauses[0][:1].upper() + clauses[0][1:]
    return " ".join(
        f"With the {population.study.population} population, {clause}"
        for population, clause in zip(populations, clauses, strict=True)
        if clause
    )


def _claim(tables: ComparisonTables, given: Ranked, empirical: Ranked) -> Claim:
    """Returns what can be claimed on one metric, from how each population ranked the conditions."""
    if tables.empirical and given.best != empirical.best:
        return Claim(
            "the best on",
            f" depends on who the people are ({given.best or 'none clearly'}{_with_population(tables)}, "
            f"but {empirical.best or 'none clearly'}{_with_population(tables.empirical)})",
        )
    if given.best is None:
        return NO_CLEAR_BEST
    qualifiers = f",{_with_population(tables)} and the empirical one alike" if tables.empirical else ""
    if tables.checks:
        qualifiers += (
            ", under every assumption checked" if given.robust else ", but not under every assumption"
        )
    return Claim(f"{given.best} is the best on", qualifiers)


def _attained(tables: ComparisonTables) -> str:
    if not (tables.referenced and (among := _candidates(tables))):
        return ""
    metric, rows = gain_metric(tables.has_classes), tables.attainable.iloc[among]
    leader = rows.iloc[rows[metric].argmax()]
    return ceiling_finding(leader["condition"], metric, leader)


def _scope(tables: ComparisonTables) -> str:
    drawn = tables.empirical or tables
    covered = drawn.study.draws.covered(drawn is not tables) if drawn.draws else "Monte Carlo error only"
    return (
        f"This is about simulated people: the 95% intervals cover {covered}, "
        "and not whether the model is right."
    )


def _ranking(tables: ComparisonTables, claims: dict[Claim, list[str]]) -> str:
    """Joins the claims, each with the metrics that it holds on, into the verdict's first sentence."""
    candidates = _candidates(tables)
    if len(candidates) < min(2, len(tables.names)):
        return "Verdict: too few conditions are left to name a best."
    clauses = "; ".join(claim.about(metrics) for claim, metrics in claims.items())
    if len(candidates) < len(tables.names):
        return f"Verdict: of the conditions {_which_are_ranked(tables)}, {clauses}."
    return f"Verdict: {clauses}."


def reach_verdict(tables: ComparisonTables) -> Verdict:
    """Ranks the conditions on each metric. One is the best only if empirical people, where run, agree."""
    paragraphs, best, claims, assumed = {}, {}, {}, {}
    # Where errors differ in cost, value is what the owner cares for, so it comes first.
    for metric in sorted(tables.metrics, key=lambda metric: not (tables.has_classes and metric == "value")):
        if tables.empirical:
            given = _on_metric(tables, metric, _with_population(tables))
            empirical = _on_metric(tables.empirical, metric, _with_population(tables.empirical))
            paragraphs[metric] = sentences(given.paragraph, empirical.paragraph)
        else:
            given = empirical = _on_metric(tables, metric)
            paragraphs[metric] = given.paragraph
        best[metric] = given.best if given.best == empirical.best else None
        claims.setdefault(_claim(tables, given, empirical), []).append(_words(metric))
        assumed |= dict.fromkeys(given.hangs_on)
    reservations = sentences(
        _only_oracles_besides(tables), depends_on_assumed(list(assumed)), _shortfalls(tables), _idle(tables)
    )
    return Verdict(
        paragraphs, best, _ranking(tables, claims), reservations, _scope(tables), _attained(tables)
    )
