"""What a fit assumed and found, in sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....agents.model import Model
from ...config.request import Request
from ...config.studies import experience_for
from ...execution.executors import worker_count
from ...fitting.assumptions import (
    assumption_notes,
    confounding_notes,
    item_notes,
    prior_note,
    task_in_words,
)
from ...fitting.effect_wording import between_groups, effect_wordings, shared_column_cautions
from ...fitting.preparation import Study, names_no_human
from ...inference.cross_validation import FOLDS
from ...inference.draws import Fit
from ...inference.options import WORST_R_HAT
from ...io.folders.output import Output
from ...io.tables.names import some
from ...notes import Detail, Finding, Routine
from ...predictive.baselines import averaged_measure
from ...predictive.checks import QUICK_REPEATS, misses
from ...predictive.draws import held_out_people, posterior_predictive
from ...predictive.histograms import compared_histograms
from ...predictive.replay import Replay
from ...reports import lazy_report
from ...reports.formats import listed
from ...reports.glossary import in_words
from .flags import MEANINGS
from .measures import real_measures
from .methods import methods_text, write_methods
from .model_fits import FittedStudy
from .saving import write_fits
from .tables import estimate_in_words, evidence_columns, with_whole_sizes

CLEAR_LEAD = 3.0
"""A clear lead in log evidence, in nats. It is a Bayes factor of 20."""
EVIDENCE_ERROR = 3.0
"""About how far the estimate of a lead may err, in nats."""
MOST_LISTED = 6
_FEW_UNKNOWN = 2
"""So many effects that cannot be estimated are named in full."""
_FEW_DIVERGENCES = 0.005
"""Up to this share of iterations, divergences are only counted in the table `models`."""
_FEW_FLAGGED = 0.05
"""A flag on a smaller share of the people is usual in a study, and is left to the page."""
_LONG_TABLES = ("trials", "draws")
_HEADLINE = (
    "model",
    "log_evidence",
    "log_evidence_choices",
    "r_hat",
    "ess",
    "log_loss",
    "base_log_loss",
    "accuracy",
    "base_accuracy",
    "rmse",
    "base_rmse",
    "frequency",
)


def flag_notes(flags: Any, people: int, models: int, best: str) -> list[str]:
    """Returns a sentence for each kind of flag, said once for all the models that raise it."""
    raised_by: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    not_pinned_down = []
    for (model, flag, name), rows in flags.fillna("").groupby(["model", "flag", "parameter"], sort=False):
        who = tuple(dict.fromkeys(rows["person"]))
        if flag != "not_pinned_down":
            raised_by.setdefault((flag, name, who), []).append(model)
        elif model == best:
            how_many = "everyone" if len(who) == people else f"{len(who):,} of {people:,}"
            not_pinned_down.append(f"{name} ({how_many})")
    notes = []
    for (flag, name, who), its_models in raised_by.items():
        which_models = ", ".join(its_models) if len(its_models) < models else ""
        about = f"{which_models} {name}".strip()
        named = "everyone" if len(who) == people > 3 else some(who, 3)
        sentence = f"{len(who):,} of {people:,} people {MEANINGS[flag]} ({named})."
        kind = Routine if len(who) < _FEW_FLAGGED * people else str
        notes.append(kind(f"{about}: {sentence}" if about else sentence))
    if not_pinned_down:
        notes.append(
            Routine(
                f"Under {best}, a person's own trials do not pin down {', '.join(not_pinned_down)}. "
                "Those estimates lean on the prior or the population. "
                "The table flags says whose, under every model."
            )
        )
    return notes


def winner(models: Any) -> list[str]:
    """Names the model with the most evidence, if the table `models` has at least two."""
    if len(models) < 2:
        return []
    first, second = models.nlargest(2, "log_evidence").to_dict("records")
    lead = first["log_evidence"] - second["log_evidence"]
    caveat = ", which is too little to tell them apart" if lead < CLEAR_LEAD + EVIDENCE_ERROR else ""
    sentences = [f"{first['model']} has the most evidence, {lead:,.1f} nats above {second['model']}{caveat}."]
    if first["method"] != second["method"]:
        sentences.append("One of them was only approximated, so that figure is rough.")
    leads = {scored: first[name] - second[name] for name, scored in evidence_columns(models).items()}
    if len(leads := {scored: nats for scored, nats in leads.items() if np.isfinite(nats)}) > 1:
        shares = [f"{nats:z,.0f} from the {scored}" for scored, nats in leads.items() if scored != "rest"]
        sentences.append(f"That lead includes {listed(shares)}.")
        if leads.get("choices", 0) < -CLEAR_LEAD:
            sentences.append(f"So {second['model']} forecasts the choices better.")
    return [" ".join([*sentences, f"As a population, this fit gives {first['model']}'s people."])]


def _medians(rows: Any) -> str:
    parts = zip(rows["parameter"], rows["median"], rows["lo"], rows["hi"], strict=True)
    return ", ".join(f"{name} {estimate_in_words(*figures)}" for name, *figures in parts)


def _contrast(row: Any) -> str:
    differing = ""
    if np.isfinite(getattr(row, "slope_sd", np.nan)):
        sd = estimate_in_words(row.slope_sd, row.slope_sd_lo, row.slope_sd_hi)
        differing = f" The SD between people's slopes is {sd}."
    verdict = f"There is a clear {row.subject}." if row.lo * row.hi > 0 else f"No clear {row.subject}."
    return (
        f"{verdict} Under {row.model}, {row.quantity} changes by {row.estimate:+.3g} {row.step} "
        f"(95% interval {row.lo:+.3g} to {row.hi:+.3g}).{differing}"
    )


def _contrasts(rows: Any, kind: str) -> list[str]:
    """States a few contrasts in full. Of many, it states those whose intervals exclude 0."""
    known, clear = rows["estimate"].notna(), rows["lo"] * rows["hi"] > 0
    is_few = known.sum() <= MOST_LISTED
    shown = known if is_few else clear & (clear.cumsum() <= MOST_LISTED)
    sentences = [_contrast(row) for row in rows[shown].itertuples()]
    if not is_few:
        sentences.append(
            f"Of {known.sum()} {kind}, the 95% interval excludes 0 for {clear.sum() or 'none'}. Where "
            "nothing differs, up to 1 in 20 does so by chance."
        )
    if not known.all():
        unknown = rows[~known]
        what = listed([f"the {subject}" for subject in unknown["subject"]])
        if len(unknown) > _FEW_UNKNOWN:
            what = f"{len(unknown)} {kind}, in {listed(list(dict.fromkeys(unknown['parameter'])))}"
        sentences.append(
            f"These trials cannot estimate {what}. That happens where they do not bear on a parameter, or "
            "where two of its terms always go together."
        )
    return sentences


def _between_groups(groups: Any, by: str, model: Model) -> list[str]:
    """States the differences in `groups`, which has only this model's rows."""
    wordings = [
        between_groups(in_words(model, row.parameter), row.parameter, by, row.group, row.baseline)
        for row in groups.itertuples()
    ]
    rows = (
        groups.reset_index(drop=True).rename(columns={"difference": "estimate"}).join(pd.DataFrame(wordings))
    )
    return _contrasts(rows, f"differences between the groups of {by}")


def _forecast(best: Any, fit: Fit) -> list[str]:
    if np.isnan(best.get("log_loss", best.get("rmse"))):
        return []
    if "rmse" in best:
        return [
            f"For people left out of the fit, {best['model']} forecasts each {fit.steps.task.response} with "
            f"a root mean squared error of {best['rmse']:.3g}. Other people's {averaged_measure(fit)} gets "
            f"{best['base_rmse']:.3g}, and each person's own so far {best['own_mean_rmse']:.3g}."
        ]
    return [
        f"For people left out of the fit, {best['model']} forecasts {best['accuracy']:.0%} of choices, with "
        f"a log loss of {best['log_loss']:.3f}. The base rate alone has a log loss of "
        f"{best['base_log_loss']:.3f}, and each person's own rate so far {best['own_rate_log_loss']:.3f}."
    ]


def _effects(effects: Any, best: str, by: str | None) -> list[str]:
    """States the effects that formulas asked for, under the best model if it has any."""
    asked = effects[~effects["term"].str.replace("`", "").str.startswith(f"C({by})[")]
    if asked.empty:
        return []
    model = best if (asked["model"] == best).any() else asked["model"].iloc[0]
    return _contrasts(asked[asked["model"] == model], "effects")


def _median_person(population: Any, best: str) -> str:
    personal = ~population["shared"] & ~population["parameter"].str.contains("_rating_")
    rows = population[personal].dropna(subset="lo")
    sentence = f"Under {best}, the median person (90% interval): {_medians(rows)}."
    if len(unknown := population["parameter"][population["median"].isna()]):
        sentence += f" The trials do not bear on {', '.join(unknown)}, so no median is given."
    return sentence


def _failed_check(check: Any, fit: Fit) -> list[str]:
    best = fit.model.name
    if not (wrong := misses(check, fit.steps.task.statistics)):
        return []
    return [
        f"Simulated on these trials, {best}'s fitted people do not behave like the real ones: they miss "
        f"{len(wrong)} of {len(check)} statistics. Treat what-ifs from them with care. {' '.join(wrong)} "
        "trustsim validate shows more. If advice depended on first answers, add first_answers=recorded."
    ]


def _not_converged(fit: Fit, ess: int) -> str:
    warning = f"WARNING: the fit of {fit.model.name} did not converge, so do not report its estimates."
    if not fit.chains:
        return f"{warning} It was only approximated, and sample=true would run Markov chains."
    return (
        f"{warning} After {fit.iterations:,} iterations its largest R̂ is {fit.r_hat:.2f} and its least "
        f"effective sample size is {fit.least_ess:,.0f}, where under {WORST_R_HAT} and {ess:,} are needed. "
        f"The slowest to converge: {some(fit.unconverged, 3)}. Hold what the data cannot tell apart with "
        "fix=, or let fewer parameters differ between people with shared=."
    )


def _convergence(fits: Sequence[Fit], ess: int) -> list[str]:
    """Warns of fits that did not converge or that diverged, and names those that were only approximated."""
    notes: list[str] = [Finding(_not_converged(fit, ess)) for fit in fits if not fit.converged]
    for fit in fits:
        if fit.converged and fit.least_tail_ess < ess:
            notes.append(
                f"In the tails, {fit.model.name}'s least effective sample size is {fit.least_tail_ess:,.0f}, "
                "so the ends of some intervals are rough. A larger ess= runs the chains for longer."
            )
        if fit.divergences > _FEW_DIVERGENCES * fit.chains * fit.iterations:
            notes.append(
                f"{fit.divergences:,} of {fit.model.name}'s {fit.chains * fit.iterations:,} iterations "
                "diverged, so its chains may have missed part of the posterior."
            )
    if approximated := [fit.model.name for fit in fits if not fit.chains]:
        kind = Routine if len(approximated) < len(fits) else str
        notes.append(
            kind(
                f"The posterior of {listed(approximated)} was only approximated, so its intervals may be "
                "too narrow. sample=true runs Markov chains."
            )
        )
    return notes


def _findings(tables: Mapping[str, Any], fit: Fit) -> list[str]:
    """States what was asked, and then how the models did. `fit` is the best model's."""
    best, models = fit.model.name, tables["models"]
    sentences = []
    if "effects" in tables:
        sentences += _effects(tables["effects"], best, fit.by)
    if fit.by:
        sentences += _between_groups(tables["groups"].query("model == @best"), fit.by, fit.model)
    sentences += [
        *winner(models),
        *_forecast(models[models["model"] == best].iloc[0], fit),
    ]
    notes: list[str] = list(map(Finding, sentences))
    if not fit.by:
        kind = Routine if "effects" in tables else Finding
        notes.append(kind(_median_person(tables["population"].query("model == @best"), best)))
    return [*notes, *map(Finding, _failed_check(tables["check"], fit))]


def _size(fit: Fit, study: Study) -> Detail:
    counts, responses = (
        np.diff(fit.steps.first_trial),
        "choices" if fit.steps.task.forecasts_choice else "responses",
    )
    each = f"{counts.min():,} to {counts.max():,}" if np.ptp(counts) else f"{counts[0]:,}"
    return Detail(
        f"The data has {len(counts):,} {'people' if len(counts) > 1 else 'person'}, {counts.sum():,} trials "
        f"({each} each) and {np.isfinite(fit.steps.choices).sum():,} {responses}. It was fitted as "
        f"{task_in_words(study.scenario)}."
    )


def _procedure_notes(study: Study, fitted: FittedStudy, request: Request) -> list[str]:
    """Says how the table was read, what was assumed, and how the models were compared."""
    trials, left_out = study.table.frame, request.options["leave_out"] or ()
    notes = [*study.table.notes, *assumption_notes(trials, study.scenario), *item_notes(fitted.best.steps)]
    for fit in fitted.fits:
        notes += confounding_notes(fit.pooled.steps, fit.pooled.parameters)
    for candidate in study.candidates:
        if experience_for(candidate.model, trials, left_out):
            notes.append(Routine(prior_note(candidate.model, trials, left_out)))
    if fitted.compared_pooled:
        notes.append(
            "Unpooled, only some models score the ratings, so the models are compared by pooled fits."
        )
    if names_no_human(request) and len(study.candidates) > 1:
        names = " and for ".join(candidate.model.name for candidate in study.candidates)
        notes.append(Routine(f"No human was named, so the tables have rows for {names}. human= picks one."))
    if request.options["held_out"] and len(fitted.best.people) < FOLDS:
        notes.append(f"With under {FOLDS} people, held-out scores rest mostly on the priors.")
    return notes


def conclude(request: Request, study: Study, fitted: FittedStudy, output: Output) -> None:
    """Saves the tables and the populations, and states what the fits found."""
    tables, best, pooled = dict(fitted.tables), fitted.best, [fit.pooled for fit in fitted.fits]
    replay = Replay(study.table, best.steps, study.scenario)
    tables["measures"] = real_measures(replay, best)
    if replay.task.histograms and len(tables["check"]):
        people = held_out_people(best, QUICK_REPEATS, worker_count(request.options))
        simulated = posterior_predictive(replay, best, people)
        tables["histograms"] = compared_histograms(replay, simulated, np.flatnonzero(replay.with_ai))
    methods = methods_text(best, pooled, request.options, study.scenario)
    for name, table in tables.items():
        if name not in ("ratings", "check", "measures", "histograms") or len(table):
            output.save(name, table, parquet=name in _LONG_TABLES)
    if output.folder:
        write_fits(output.folder, study, fitted, worker_count(request.options))
        write_methods(output.folder, methods)
    if "effects" in tables:
        wordings = [wording for fit in pooled for wording in effect_wordings(fit)]
        tables["effects"] = tables["effects"].join(pd.DataFrame(wordings))
    output.conclude(
        "Fit",
        headline=with_whole_sizes(tables["models"].filter(_HEADLINE)).dropna(axis=1, how="all"),
        notes=[
            *_convergence(pooled, request.options["ess"]),
            *_findings(tables, best),
            *dict.fromkeys(caution for fit in pooled for caution in fit.cautions),
            *dict.fromkeys(caution for fit in pooled for caution in shared_column_cautions(fit)),
            _size(pooled[0], study),
            *_procedure_notes(study, fitted, request),
            *flag_notes(tables["flags"], len(best.people), len(pooled), best.model.name),
        ],
        fill_page=lazy_report(__package__, tables, pooled, best.model.name, methods),
    )
