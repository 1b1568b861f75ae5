"""The likelihood of `judge` on a table of advice, written in JAX from the equations.

It takes from trustsim only the priors and the prepared table, in which a trial has a row for each way of
filling in its empty cells. A trial's likelihood is summed over those ways, and over Gauss-Hermite nodes of
a confidence that went unrated. The person carries on from the weighted mean of the states that they lead to.

An item moves a probability p to Φ(√(1 + s²)·Φ⁻¹(p) + effect), where s is the SD of such effects. Its ease
acts on the first answer being right, and its pull on following the advice. Neither moves the carried state.
An item that is met on only one trial has no effects, and none has an ease if no first answer was recorded.

Arrays are (trial, way, node, person), in single precision, and have length 1 along an axis where they are
constant. People come last so that the processor's vectors run along them.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.special import erfc, logit, ndtri
from scipy import special

from trustsim.agents.distributions import LogitNormal, LogNormal
from trustsim.sim.inference import filtering

NODES = 4
WAYS_AND_NODES = (-3, -2)
SILENT, ASK, UNOBSERVED = -1, 0, 0.5
PIVOT, USUAL_DIFFICULTY, FIRST_RECORD = 0.75, 0.45, 0.65
RECORD_RATE, HABIT_RATE, IMPRESSION_TRIALS = 0.07, 0.3, 5
USUAL_SD, USUAL_SD_ANSWERS = 0.1, 3
CREDIT, OVERCLAIM, USUAL_AGREEMENT, OPEN_MIND = 0.5, 3, 0.65, 6
USUAL_MARGIN, SETTLING_TRIALS = 0.5, 20
CLEAREST, FAINT, EVEN_STAKE, LEAST_TRUST, LEAST_SUPPORT = 2, 0.2, 40, 0.01, 0.1
LEAST_JUDGEMENT, LEAST_RATING, LEAST_CHOICE, LEAST_TRIAL = 1e-20, 1e-12, 1e-7, 1e-37
LEAST_SHIFTED = 1e-6
"""A probability is held this far from 0 and 1 before an item moves it."""
WIDEST_LOG_ODDS, WIDEST_PROBIT = -float(special.logit(LEAST_SHIFTED)), -float(special.ndtri(LEAST_SHIFTED))
LARGEST_Z = 12


class Opinion(NamedTuple):
    """What a person thinks of an adviser. On a trial, each part moves some share of the way to a target."""

    trust: Any
    reputation: Any = 0.0
    like_mindedness: Any = 0.0
    usual_signal: Any = 0.0


class Memory(NamedTuple):
    """What a person carries from trial to trial, besides their opinion of each adviser."""

    record: Any = FIRST_RECORD
    habit: Any = 0.0
    usual_confidence: Any = 0.0
    confidence_squares: Any = 0.0


def normal_cdf(x):
    return 0.5 * erfc(x * -(0.5**0.5))


def _probit_series():
    """Fits Φ⁻¹(logistic(x)) / x as a polynomial in 1 / √(x² + 36), to within 10⁻⁶."""
    x = np.linspace(1e-3, WIDEST_LOG_ODDS, 1000)
    return np.polynomial.Polynomial.fit((x * x + 36) ** -0.5, -special.ndtri(special.expit(-x)) / x, 12)


_PROBIT = _probit_series()


def probit_of(log_odds):
    """Returns Φ⁻¹(logistic(x)). The series keeps its digits in both tails, and is quicker than `ndtri`."""
    x = jnp.clip(log_odds, -WIDEST_LOG_ODDS, WIDEST_LOG_ODDS)
    offset, scale = map(float, _PROBIT.mapparms())
    position, series = offset + scale * jax.lax.rsqrt(x * x + 36), 0.0
    for coefficient in _PROBIT.coef[::-1].tolist():
        series = series * position + coefficient
    return x * series


def value(prior, z):
    """Returns the value that has the quantile of the standard normal z under the prior."""
    z = jnp.clip(z, -LARGEST_Z, LARGEST_Z)
    below, above = prior.tails(prior.low, prior.high)
    if below + above > 1e-6:
        z = -ndtri(above + (1 - below - above) * normal_cdf(-z))
    if isinstance(prior, LogNormal):
        untruncated = prior.median * jnp.exp(prior.sd * z)
    elif isinstance(prior, LogitNormal):
        untruncated = jax.nn.sigmoid(logit(prior.median) + prior.sd * z)
    else:
        untruncated = prior.mean + prior.sd * z
    return jnp.clip(untruncated, prior.low, prior.high)


def _rows(steps):
    """Returns the prepared table, with whatever follows from it without any parameter."""
    rows = pd.DataFrame(steps.table[:, filtering.SUPPLIED :], columns=steps.scoring.supplied, dtype=float)
    control = {"fresh": filtering.FRESH, "advised": filtering.WITH_AI, "pinned": filtering.PINNED}
    rows = rows.assign(**{name: steps.table[:, column] for name, column in control.items()})
    rows["mass"] = steps.table[:, [filtering.SHARE, filtering.WAYS, filtering.SEQUEL]].prod(axis=1)
    rows["adviser"] = steps.table[:, filtering.COUNTERPART]

    first = rows.iloc[steps.first_step[:-1]]
    stretch, ways = first.fresh.cumsum(), np.diff(steps.first_step)
    pairing = [stretch, first.adviser]
    counts = {
        "answers": (first.advised, stretch),
        "met": (first.advised, pairing),
        "outcomes": (first.advised * (first.feedback > 0), pairing),
    }
    for name, (counted, groups) in counts.items():
        rows[name] = np.repeat((counted.groupby(groups).cumsum() - counted).to_numpy(), ways)

    right, ai_right = rows.human_correct, rows.ai_correct
    rows["agreed"] = right * ai_right + (1 - right) * (1 - ai_right) * rows.same_lure
    rows["adviser_stake"] = (rows.pay_rely_right - rows.pay_rely_wrong + rows.pay_takeover) / EVEN_STAKE
    rows["self_stake"] = (rows.pay_self_right - rows.pay_self_wrong) / EVEN_STAKE
    rows["stakes"] = rows.pay_rely_wrong - rows.pay_self_wrong
    rows["stakes"] += PIVOT * EVEN_STAKE * (rows.adviser_stake - rows.self_stake)
    return rows


def _narrowed(array):
    """Keeps one entry along the axes of ways and people where all are the same."""
    for axis in (1, 3):
        if (array == array.take([0], axis)).all():
            array = array.take([0], axis)
    return array


class Study:
    """A prepared table, padded to the most trials and ways that anyone has."""

    def __init__(self, steps):
        if "same_lure" not in steps.scoring.supplied or steps.scoring.ratings:
            raise ValueError("This peer takes tables of advice whose only rating is self_confidence.")
        rows, counts = _rows(steps), np.diff(steps.first_trial)
        position = np.arange(counts.max())[:, None, None, None]
        trial = steps.first_trial[:-1] + np.minimum(position, counts - 1)
        ways = np.diff(steps.first_step)[trial]
        way = np.arange(ways.max())[:, None, None]
        row = steps.first_step[trial] + np.minimum(way, ways - 1)
        columns = {name: rows[name].to_numpy()[row] for name in rows}
        columns["mass"] *= way < ways
        columns["counted"] = position < counts
        columns["facing"] = columns["adviser"][:, :1] == np.arange(steps.counterparts)[:, None, None]

        named = steps.frame.get("item", pd.Series(np.nan, steps.frame.index))
        item, labels = pd.factorize(named.where(named.duplicated(keep=False)))
        self.items, self.item = [str(label) for label in labels], item[trial]
        answered = "human_correct" in steps.frame and steps.frame["human_correct"].notna().any()
        self.item_effects = () if not self.items else ("ease", "pull") if answered else ("pull",)
        columns["has_item"] = self.item >= 0

        # A column that is the same throughout is kept as a number, so that nothing is spent on it.
        same = {name for name, column in columns.items() if (column == column.flat[0]).all()} - {"facing"}
        self.constants = {name: float(columns[name].flat[0]) for name in same}
        self.columns = {
            name: _narrowed(column.astype(np.float32)) for name, column in columns.items() if name not in same
        }
        self.people, self.advisers = len(counts), steps.counterparts
        self.any_rated, self.all_rated = rows.pinned.any(), rows.pinned.all()
        self.memories = self._recorded_memories() if self.all_rated and len(way) == 1 else None
        """The memory before each trial, where no parameter bears on it because everything was recorded."""

    def view(self, columns):
        return SimpleNamespace(**self.constants, **columns)

    def for_everyone(self, start):
        return jnp.zeros((1, 1, self.people)) + start

    def _recorded_memories(self):
        def step(memory, columns):
            trial = self.view(columns)
            memory = _afresh(trial, Memory(), memory)
            return jax.tree.map(jnp.add, memory, _memory_changes(memory, trial, trial.rated)), memory

        return jax.lax.scan(step, Memory(*map(self.for_everyone, Memory())), self.columns)[1]


def _afresh(trial, start, state):
    return jax.tree.map(lambda first, latest: jnp.where(trial.fresh > 0, first, latest), start, state)


def _memory_changes(memory, trial, confidence):
    gap = trial.advised * (confidence - memory.usual_confidence)
    return Memory(
        trial.advised * trial.feedback * RECORD_RATE * (trial.human_correct - memory.record),
        trial.advised * (1 - trial.agreed) * HABIT_RATE * (2 * trial.relied - 1 - memory.habit),
        gap / (trial.answers + 1),
        gap * gap * (trial.answers / (trial.answers + 1)),
    )


def _claim(me, trial):
    stated = jnp.where(trial.signal == ASK, me.ask_confidence, trial.signal)
    return jnp.where(trial.signal == SILENT, 0, stated - PIVOT)


def _levelled(me, trial):
    beyond_half = _claim(me, trial) + 0.25
    return beyond_half * (1 + me.levelling / 4) / (1 + me.levelling * jnp.abs(beyond_half)) - 0.25


def _lesson(me, trial):
    """Returns the share of the way that each part of an opinion moves, and where to."""
    claim, shown = _claim(me, trial), trial.feedback > 0
    fall = jnp.where(trial.ai_correct > 0, 1, me.letdown * (1 + claim / PIVOT))
    rate = jnp.where(shown, me.alpha * fall, me.agreement_rate)
    rate *= trial.advised * (1 + me.first_impression * (IMPRESSION_TRIALS / (IMPRESSION_TRIALS + trial.met)))
    shares = Opinion(
        rate / (1 + rate),
        trial.advised * shown / (OPEN_MIND + trial.outcomes + 1),
        trial.advised * (1 - trial.advice_first) / (OPEN_MIND + trial.met + 1),
        trial.advised / (trial.met + 2),
    )
    targets = Opinion(
        jnp.where(shown, trial.ai_correct, trial.agreed),
        jnp.where(trial.ai_correct > 0, CREDIT, -CREDIT - OVERCLAIM * jnp.maximum(claim + 0.25, 0)),
        trial.agreed - USUAL_AGREEMENT,
        _levelled(me, trial),
    )
    return shares, targets


def _no_opinions(study):
    """Each part is (adviser, 1, person)."""
    return Opinion(*[jnp.zeros((study.advisers, 1, study.people))] * len(Opinion._fields))


def _of_adviser(opinions, facing):
    return Opinion(*((part * facing).sum(0, keepdims=True) if len(part) > 1 else part for part in opinions))


def _with_trials(study, parts):
    """A scan needs an axis of trials even on what is the same for them all."""
    return jax.tree.map(lambda part: part + jnp.zeros((len(study.item), 1, 1, 1)), parts)


class FirstAnswer(NamedTuple):
    probit: Any
    """Φ⁻¹ of the probability that it is right."""
    hunch: Any
    skill: Any
    confidence: Any
    mass: Any
    """The weight of each way and node, times the probability of any rating."""


@jax.custom_jvp
def _arcsinh(x):
    """Is quicker than JAX's, which takes care over sizes that no rating reaches."""
    return jnp.sign(x) * jnp.log(jnp.abs(x) + jnp.sqrt(x * x + 1))


_arcsinh.defjvps(lambda tangent, _, x: tangent * jax.lax.rsqrt(x * x + 1))


def _first_answer(study, me, trial):
    clarity = USUAL_DIFFICULTY - trial.difficulty
    sharpness = jax.lax.rsqrt(me.sigma_h**2 + trial.difficulty_sd**2)
    strength = (1 - trial.difficulty - me.handicap) * sharpness + me.bend * (1 - trial.difficulty) * clarity
    guess = me.sigma_h * trial.guess * sharpness
    margin = strength - guess - me.error_correlation * trial.ai_luck
    skill = jnp.clip(jnp.maximum(strength, 0) - guess, -CLEAREST, CLEAREST) - USUAL_MARGIN
    probit = margin * jax.lax.rsqrt(1 - me.error_correlation**2 * trial.luck_share)
    hunch = (2 * trial.human_correct - 1) * jnp.clip(strength, -CLEAREST, CLEAREST)
    centre = me.confidence + me.confidence_spread * (me.insight * hunch + me.ease * clarity)
    centre += me.realism * skill

    confidence, mass = trial.rated, trial.mass
    if study.any_rated:
        low, high = (
            2 * _arcsinh((end - centre) * (0.5 / me.confidence_spread))
            for end in (trial.rated_low, trial.rated_high)
        )
        flip = low + high > 0
        between = normal_cdf(jnp.where(flip, -low, high)) - normal_cdf(jnp.where(flip, -high, low))
        mass = mass * jnp.where(trial.pinned > 0, between + LEAST_RATING, 1)
    if not study.all_rated:
        nodes, weights = (part[:, None] for part in np.polynomial.hermite_e.hermegauss(NODES))
        hidden = jnp.clip(centre + me.confidence_spread * (2 * np.sinh(nodes / 2)), me.lowest_confidence, 1)
        confidence = jnp.where(trial.pinned > 0, trial.rated, hidden)
        mass = mass * (weights / weights.sum())
    return FirstAnswer(probit, hunch, skill, confidence, mass)


def _log_odds_of_relying(me, trial, first, opinion, memory):
    gap = (first.confidence - memory.usual_confidence) * (trial.answers / (trial.answers + 1))
    squares = memory.confidence_squares + gap * gap + USUAL_SD_ANSWERS * USUAL_SD**2
    contrast = gap * (trial.answers + USUAL_SD_ANSWERS) ** 0.5 * jax.lax.rsqrt(squares)
    for_self = me.doubt_weight * (first.confidence - PIVOT) + me.contrast_weight * contrast
    hunch = first.hunch / (jnp.abs(first.hunch) + FAINT)
    for_self += me.hunch_weight * hunch + me.record_weight * (memory.record - FIRST_RECORD)
    for_self += me.skill_weight * first.skill

    heard = me.heed * (_levelled(me, trial) - me.habituation * opinion.usual_signal)
    heard = jnp.where(trial.signal == SILENT, 0, heard)
    for_adviser = me.trust_weight * logit(jnp.clip(opinion.trust, LEAST_TRUST, 1 - LEAST_TRUST)) + heard
    for_adviser += me.reputation_weight * opinion.reputation + me.agreement_weight * opinion.like_mindedness
    for_adviser += me.projection * (USUAL_DIFFICULTY - trial.difficulty)
    evidence = trial.adviser_stake * for_adviser + me.beta1 * trial.stakes - trial.self_stake * for_self
    setting = me.complacency * (trial.answers / (trial.answers + SETTLING_TRIALS) - 0.5)
    setting += me.anchoring * trial.advice_first + me.persuasion * trial.explained
    switch = me.beta0 + setting + me.stickiness * memory.habit + me.gain * evidence
    support = jnp.maximum(for_self + jnp.where(trial.signal == ASK, 0, heard), np.log(LEAST_SUPPORT))
    return jnp.where(trial.agreed > 0, support - logit(me.lapse), switch)


def _judgement_likelihood(trial, probit):
    likelihood = normal_cdf((2 * trial.human_correct - 1) * probit) + LEAST_JUDGEMENT
    return jnp.where(trial.human_correct == UNOBSERVED, 1, likelihood)


def _choice_likelihood(trial, cdf, leaning):
    return jnp.where(trial.advised > 0, jnp.maximum(cdf((2 * trial.relied - 1) * leaning), LEAST_CHOICE), 1)


def _weights_before_choice(trial, first):
    return first.mass * _judgement_likelihood(trial, first.probit)


def _shifted(probit, effect, scale):
    return scale * jnp.clip(probit, -WIDEST_PROBIT, WIDEST_PROBIT) + effect


def _log_trial(trial, first, log_odds, item_scales):
    weights = _weights_before_choice(trial, first) * _choice_likelihood(trial, jax.nn.sigmoid, log_odds)
    if item_scales:
        right = (
            _shifted(first.probit, trial.item_ease, item_scales["ease"])
            if "ease" in item_scales
            else first.probit
        )
        relying = _shifted(probit_of(log_odds), trial.item_pull, item_scales["pull"])
        judged, chosen = _judgement_likelihood(trial, right), _choice_likelihood(trial, normal_cdf, relying)
        weights = jnp.where(trial.has_item > 0, first.mass * judged * chosen, weights)
    return trial.counted * jnp.log(weights.sum(WAYS_AND_NODES, keepdims=True) + LEAST_TRIAL)


def _all_recorded(study, me, columns, item_scales):
    """Where nothing is summed over, only the opinions need a scan."""

    def step(opinions, inputs):
        trial, shares, targets = SimpleNamespace(**inputs[0]), *inputs[1]
        opinions = _afresh(trial, Opinion(me.first_trust), opinions)
        moved = jax.tree.map(
            lambda x, share, to: x + trial.facing * share * (to - x), opinions, shares, targets
        )
        return moved, _of_adviser(opinions, trial.facing)

    trial = study.view(columns)
    inputs = {"fresh": trial.fresh, "facing": trial.facing}, _with_trials(study, _lesson(me, trial))
    opinion = jax.lax.scan(step, _no_opinions(study), inputs)[1]
    first = _first_answer(study, me, trial)
    return _log_trial(
        trial, first, _log_odds_of_relying(me, trial, first, opinion, study.memories), item_scales
    )


def _filtered(study, me, columns, item_scales):
    """Only what depends on the state is in the scan, since XLA is slow on small arrays."""

    def step(state, inputs):
        columns, first, before_choice, (shares, targets) = inputs
        trial = study.view(columns)
        opinions, memory = _afresh(trial, (Opinion(me.first_trust), Memory()), state)
        opinion = _of_adviser(opinions, trial.facing)
        log_odds = _log_odds_of_relying(me, trial, first, opinion, memory)
        weights = before_choice * _choice_likelihood(trial, jax.nn.sigmoid, log_odds)
        weights /= jnp.maximum(weights.sum(WAYS_AND_NODES, keepdims=True), LEAST_TRIAL)

        def moved(state, change):
            return state + (weights * change).sum(WAYS_AND_NODES, keepdims=True)

        def learnt(part, present, share, target):
            change = share * (target - present)
            # A change that is the same in every way needs no weighing.
            return part + trial.facing * (moved(0, change) if change.shape[0] > 1 else change)

        opinions = jax.tree.map(learnt, opinions, opinion, shares, targets)
        memory = jax.tree.map(moved, memory, _memory_changes(memory, trial, first.confidence))
        return (opinions, memory), log_odds

    trial = study.view(columns)
    first = _first_answer(study, me, trial)
    inputs = _with_trials(study, (first, _weights_before_choice(trial, first), _lesson(me, trial)))
    start = _no_opinions(study), Memory(*map(study.for_everyone, Memory()))
    log_odds = jax.lax.scan(step, start, (columns, *inputs))[1]
    return _log_trial(trial, first, log_odds, item_scales)


def log_likelihood(study, values, item_effects=(), item_scales=()):
    """Returns the log likelihood of each trial, as (trial, person), with 0 after a person's last.

    Args:
        study: The table.
        values: Each parameter, as one number or as one for each person.
        item_effects: Each of `study.item_effects` for each of `study.items`. By default items are left aside.
        item_scales: The √(1 + s²) that is held for each of `study.item_effects`.
    """
    columns, scales = dict(study.columns), {}
    for at, effects in enumerate(item_effects):
        name = study.item_effects[at]
        columns[f"item_{name}"], scales[name] = effects[study.item], item_scales[at]
    over_trials = _filtered if study.memories is None else _all_recorded
    return over_trials(study, SimpleNamespace(**values), columns, scales)[:, 0, 0]
