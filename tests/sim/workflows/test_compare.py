import json
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from trustsim.sim import InputError, compare, load, run, sensitivity
from trustsim.sim.predictive import new_studies

QUICK = ("scenario=images", "seed=3", "people=400", "robustness=false", "cautious=false")
ASKS_BELOW = """
from trustsim.agents import Policy, Parameter
from trustsim.agents.signals import ask_if

class Me(Policy):
    cut = Parameter("asks below this", 0.5, 0, 1)

def signal(me, trial):
    return ask_if(trial.ai_confidence < me.cut)
"""


def by_metric(table, condition):
    return table[table.condition == condition].set_index("metric")


def test_contrasts_match_the_people_of_a_run():
    settings = ("scenario=images", "policy=silent,dynamic", "seed=5", "people=40000", "scenario.trials=10")
    result = compare(*settings, robustness=False, cautious=False)
    people = run(*settings, record="people", by_trial=False).people
    base, own = (people[people.policy == name].reset_index() for name in ("silent", "dynamic"))
    rows = by_metric(result.contrasts, "policy=dynamic")
    for metric in ("team_accuracy", "score", "trust", "over_reliance"):
        row, change = rows.loc[metric], own[metric] - base[metric]
        interval = stats.ttest_rel(own[metric], base[metric]).confidence_interval()
        pooled = (own[metric].var() + base[metric].var()) / 2
        assert (row.difference, row.lo, row.hi) == pytest.approx((change.mean(), *interval), rel=1e-9)
        assert row.cohens_d == pytest.approx(change.mean() / np.sqrt(pooled), rel=1e-9)
        assert row.pairing_factor == pytest.approx(2 * pooled / change.var(), rel=1e-9)
        assert (row.share_higher, row.share_lower) == ((change > 1e-9).mean(), (change < -1e-9).mean())
    summary = result.summary.set_index("policy")
    for metric in ("rair", "rsr", "synergy"):
        assert rows.difference[metric] == summary[metric]["dynamic"] - summary[metric]["silent"]
    thirds = np.searchsorted(np.quantile(base.beta0[:4096], [1 / 3, 2 / 3]), base.beta0)
    who = result.who.query("metric == 'score' and trait == 'beta0'")
    assert list(who.difference) == pytest.approx(list((own.score - base.score).groupby(thirds).mean()))


@pytest.mark.slow
def test_intervals_cover_known_differences_at_their_rate():
    # People who ignore the payoffs rely with chance logistic(β₀), whoever is right.
    settings = {"scenario.trials": 20, "human.beta1": 0, "people": 60, "robustness": False}
    settings["cautious"] = False
    low, high = expit([0, 1])
    truth = {"ai_accuracy": 0.1, "reliance": high - low, "rair": high - low, "rsr": low - high}
    truth["over_reliance"] = 0.2 * high - 0.3 * low
    repeats, covered = 120, []
    for seed in range(repeats):
        swept = ("ai.accuracy=0.7,0.8", "human.beta0=0,1", "paired=[ai.accuracy,human.beta0]")
        rows = compare(*swept, settings, seed=seed).contrasts.set_index("metric").loc[list(truth)]
        covered.append((rows.lo <= pd.Series(truth)) & (pd.Series(truth) <= rows.hi))
    fewest, most = stats.binom.interval(0.999, repeats, 0.95)
    assert pd.DataFrame(covered).sum().between(fewest, most).all()
    assert np.mean(covered) < 0.99


def test_a_ratio_of_few_trials_does_not_claim_to_be_exact():
    row = compare(*QUICK, "policy=silent,fixed", people=20).contrasts.set_index("metric").loc["rair"]
    assert row.lo < -0.1 and row.hi > 0.1


def test_a_condition_against_itself_is_exactly_zero():
    result = compare("+experiment=trust_repair", "policy=dynamic,dynamic", *QUICK[1:])
    for table in (result.contrasts, result.block_contrasts, result.who):
        assert len(table)
        assert (table[["difference", "lo", "hi"]] == 0).all(axis=None)
    assert len(result.contrasts) == 17
    assert "identical" in result.verdict.verdict[0]
    assert result.verdict.best.isna().all() and "no condition" in result.verdict.verdict[2]


def test_a_plug_in_that_copies_a_policy_ties_with_it(tmp_path):
    (tmp_path / "mine.py").write_text(ASKS_BELOW)
    result = compare(*QUICK, f"policy=silent,fixed,{tmp_path / 'mine.py'}", baseline="fixed")
    own = by_metric(result.contrasts, f"policy={tmp_path / 'mine.py'}")
    assert (own[["difference", "lo", "hi"]] == 0).all(axis=None)
    assert "There is no clear best" in result.verdict.verdict[0]


def test_references_are_the_person_the_ai_and_silence():
    result = compare("policy=fixed,dynamic", "ai.accuracy=0.7,0.9", *QUICK[1:])
    silent = run("policy=silent", "ai.accuracy=0.7,0.9", *QUICK[1:3]).summary.set_index("ai.accuracy")
    means = result.references.set_index(["condition", "reference", "metric"]).reference_mean
    assert len(result.summary) == 4
    for _, row in result.summary.iterrows():
        own = means[row.condition]
        assert own["person alone", "team_accuracy"] == pytest.approx(row.human_accuracy)
        assert own["person alone", "score"] == pytest.approx(20 * row.human_accuracy - 10)
        assert own["AI alone", "score"] == pytest.approx(60 * row.ai_accuracy - 30)
        assert own["never asking", "score"] == pytest.approx(silent.score[row["ai.accuracy"]])


def test_each_check_is_the_comparison_under_that_assumption():
    settings = ("scenario=images", "policy=silent,fixed", "seed=1", "people=200", "cautious=false")
    result = compare(*settings, check_humans=["bayes", "rw"], check_heed=0, check_correlation=0.5)
    table = result.robustness_contrasts.query("metric == 'score' and condition == 'policy=fixed'")
    assert list(table.assumption) == ["as given", "human=rw", "human.heed=0", "ai.error_correlation=0.5"]
    for row in list(table.itertuples())[1:]:
        direct = (
            compare(*settings, row.assumption, robustness=False).contrasts.set_index("metric").loc["score"]
        )
        assert (row.difference, row.lo, row.hi) == pytest.approx(tuple(direct[["difference", "lo", "hi"]]))
    # People who heed nothing gain nothing from being asked.
    assert list(result.robustness.query("metric == 'score'").ranking_survives) == [
        "yes",
        "yes",
        "unclear",
        "yes",
    ]
    assert "unclear under human.heed=0" in result.verdict.verdict[1]
    assert "but not under every assumption" in result.verdict.verdict[2]


def test_a_check_on_what_is_compared_is_skipped_aloud():
    result = compare("scenario=images", "human=bayes,rw", "people=50", "seed=1", "check_heed=1")
    assert not any(name.startswith("human") for name in result.robustness.assumption)
    assert any("the conditions differ in human" in note for note in result.notes)


def test_the_verdict_sets_the_oracle_aside_and_claims_no_unclear_lead():
    clear = compare(*QUICK, "policy=silent,fixed,oracle").verdict.verdict[2]
    assert re.search("policy=fixed [^;.]*best[^;.]*team accuracy[^;.]*score", clear)
    assert re.search("Every such [^.]*short[^.]*person alone[^.,]*team accuracy", clear)
    close = compare(*QUICK, "policy=fixed", "policy.threshold=0.5,0.5001", people=30)
    assert (close.contrasts.query("metric in ('score', 'team_accuracy')").eval("lo <= 0 <= hi")).all()
    assert close.verdict.best.isna().all() and "no condition" in close.verdict.verdict[2]


def test_blocks_and_repair_match_those_of_a_run():
    settings = ("+experiment=trust_repair", "policy=silent,fixed", "seed=2", "people=1000")
    result, plain = compare(*settings, robustness=False, cautious=False), run(*settings)
    blocks = plain.blocks.set_index(["policy", "block"]).trust
    found = result.block_contrasts.query("metric == 'trust'").set_index("block").difference
    assert dict(found) == pytest.approx(dict(blocks["fixed"] - blocks["silent"]))
    repair = result.repair.set_index(["condition", "measure"])
    for row in plain.repair.to_dict("records"):
        for measure in ("drop", "trials_to_recover"):
            estimate = repair.loc[
                (f"policy={row['policy']}", measure), ["estimate", "estimate_lo", "estimate_hi"]
            ]
            assert list(estimate) == pytest.approx([row[measure + end] for end in ("", "_lo", "_hi")])
    assert repair.hi["policy=fixed", "drop"] < 0


def test_a_solo_block_has_no_team_metrics():
    table = compare("scenario=ding2025", "policy=silent,fixed", *QUICK[1:]).block_contrasts
    assert set(table.query("block == 'solo'").metric) == {"human_accuracy", "self_confidence"}


@pytest.fixture
def fitted(tmp_path):
    """A fit that is unsure how much people rely: everyone shares β₀, which is N(0, 0.2) over the draws."""
    centres = 0.2 * np.random.default_rng(0).standard_normal(500)
    beta0 = {"prior": {"dist": "normal", "mean": 0, "sd": 1}, "centres": centres[:, None].tolist()}
    fit = {"human": {"model": "bayes"}, "groups": {"all": 10}, "assumed": {"beta1": 0}, "stakes": {}}
    fit["fitted"] = {"beta0": beta0 | {"spreads": [1e-6] * 500}}
    record = {"format_version": 1, "best": "bayes", "models": {"bayes": fit}}
    (tmp_path / "population.json").write_text(json.dumps(record))
    return tmp_path, centres


def reliance_margin(centres):
    return stats.t.ppf(0.975, 19) * np.sqrt(np.mean((expit(centres[:20]) - expit(centres.mean())) ** 2))


@pytest.fixture
def no_shifts(monkeypatch):
    monkeypatch.setattr(new_studies, "shift_sd_for", lambda *_: 0.0)


def test_conditions_differ_by_a_shift_that_the_fit_cannot_explain(fitted, monkeypatch):
    """Nothing that these people do depends on the AI, so only the shift parts their rates of reliance."""
    folder, _ = fitted
    monkeypatch.setattr(new_studies, "shift_sd_for", lambda *_: 0.3)
    settings = (f"population={folder}", "people=500", "seed=1", "scenario.trials=20", "robustness=false")

    def margin(*more):
        return compare(*settings, *more, draws=100).contrasts.set_index("metric").fit_margin["reliance"]

    # The logistic's slope is a quarter. The two shifts are correlated by chance, with an SD of 0.1.
    assert margin("ai.accuracy=0.6,0.9") == pytest.approx(stats.t.ppf(0.975, 99) * 0.3 / 4, rel=0.15)
    assert margin("ai.accuracy=0.6,0.9", "human.beta0=0") == 0
    assert margin("costs.override=0,1") == 0


def test_a_fit_widens_the_intervals_by_its_own_uncertainty(fitted, no_shifts):
    folder, centres = fitted
    settings = (f"population={folder}", "ai.accuracy=0.6,0.9", "people=2000", "seed=1", "scenario.trials=50")
    result = compare(*settings, draws=20, check_correlation=0)
    row = result.contrasts.set_index("metric").loc["team_accuracy"]
    expected = 0.3 * reliance_margin(centres)
    # The slope of the difference in β₀ is itself simulated, from the 10,000 or so choices that change.
    assert row.fit_margin == pytest.approx(expected, rel=0.08)
    assert row.hi - row.difference == pytest.approx(np.hypot(row.fit_margin, row.monte_carlo_margin))
    assert "the fit's uncertainty" in result.verdict.verdict[2]
    assert any("Not checked under human=rw" in note for note in result.notes)
    without = compare(*settings, draws=0, robustness=False)
    assert (
        without.contrasts.set_index("metric").hi["team_accuracy"] == row.difference + row.monte_carlo_margin
    )
    widths = [r.references.eval("hi - lo")[0] for r in (result, without)]
    assert widths[0] > 2 * widths[1]


def test_the_spread_over_draws_is_that_of_each_draws_own_contrasts():
    """With the bias and discernment typed, the studies differ only by `population.draw`."""
    blocks = "scenario.blocks=[{name:early,trials:8},{name:late,trials:8}]"
    people = ("scenario=advice", "human.beta0=0", "human.hunch_weight=0", "people=90", "seed=1")
    study = (*people, blocks, "policy=transparent,defer", "robustness=false")
    result, centre = compare(*study, draws=10), compare(*study, draws=0)
    apart = [compare(*study, f"population.draw={draw}") for draw in range(10)]
    for name, keys in (("contrasts", []), ("block_contrasts", ["block"]), ("who", ["trait", "third"])):
        whole, *each = (one[name].set_index(["metric", *keys]) for one in (result, centre, *apart))
        drawn = np.transpose([table.difference.reindex(whole.index) for table in each])
        assert whole.fit_margin.to_numpy() == pytest.approx(new_studies.draws_margin(drawn), nan_ok=True)


def test_fitted_people_compare_with_others(fitted, no_shifts):
    folder, centres = fitted
    result = compare(f"population=ding2025,{folder}", "draws=20", "people=2000", "seed=1", "robustness=false")
    expected = reliance_margin(centres)
    assert result.contrasts.set_index("metric").fit_margin["reliance"] == pytest.approx(expected, rel=0.05)


def test_resuming_adds_a_condition_and_refuses_another_baseline(tmp_path, cli):
    first = cli("compare", *QUICK, "policy=fixed,dynamic", "out=study")
    assert first.returncode == 0, first.stderr
    assert all(words in first.stdout for words in ("person alone", "AI alone", "never asking", "Verdict"))
    assert "Verdict" in (tmp_path / "study" / "report.html").read_text()
    assert not list((tmp_path / "study").glob("_*"))
    policies = "policy=fixed,dynamic,silent,oracle"
    assert "3 of 4 cells" in cli("compare", *QUICK, policies, "out=study", "report=false").stderr
    resumed, whole = load(tmp_path / "study"), compare(*QUICK, policies, workers=1)
    for name in ("summary", "contrasts", "references", "who", "verdict"):
        pd.testing.assert_frame_equal(resumed[name], whole[name], check_exact=True)
    with pytest.raises(InputError, match=r"baseline.*policy=fixed.*policy=oracle"):
        compare(*QUICK, policies, baseline="oracle", out=tmp_path / "study")


def test_dask_gives_the_same_tables():
    settings = (*QUICK, "policy=silent,fixed")
    remote = compare(*settings, executor="dask", workers=1)
    pd.testing.assert_frame_equal(remote.contrasts, compare(*settings).contrasts, check_exact=True)


def test_a_dry_run_counts_every_cell():
    assert (
        compare(
            *QUICK[:3], QUICK[-1], "policy=fixed,dynamic", "check_humans=rw", dry_run=True
        ).estimate.cells[0]
        == 13
    )


def test_conditions_take_their_names_from_a_table(tmp_path):
    (tmp_path / "c.csv").write_text(
        "condition,policy,policy.threshold\nnow,silent,\nshy,fixed,0.2\nsame,silent,\n"
    )
    result = compare(*QUICK, conditions=tmp_path / "c.csv", baseline="now")
    assert list(result.summary.condition) == ["now", "shy", "same"]
    assert by_metric(result.contrasts, "same").difference["score"] == 0
    assert by_metric(result.contrasts, "shy").lo["score"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("policy=fixed", "two conditions or more"),
        ("policy=silent,fixed baseline=fixd", "none of the conditions"),
        ("policy=silent,fixed ai.accuracy=0.7,0.8 baseline=fixed", "fits 2 conditions"),
        ("policy=silent,fixed seed=1,2", "seed takes one value"),
        ("policy=silent,fixed people=1", "people must be"),
        ("policy=silent,fixed draws=50 cautious=false", "draws would have no effect"),
        ("policy=silent,fixed check_heed=2", "check_heed=2 is out of bounds"),
        ("policy=silent,fixed check_humans=bays", "Did you mean bayes"),
        ("policy=silent,fixed check_heed=0.1 robustness=false", "no effect"),
        ("ai.accuracy=range(0.3,0.9,0.001)", "600 conditions"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        compare(*arguments.split())


def test_memory_does_not_grow_with_people():
    def peak(people):
        tracemalloc.start()
        compare(*QUICK, "policy=silent,fixed", "scenario.trials=2", people=people, workers=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    few = peak(50_000)
    assert peak(500_000) < 1.3 * few


def test_sensitivity_varies_a_fits_draws_as_whole_numbers(fitted):
    ranges = "population.draw=interval(0,499)", "ai.accuracy=interval(0.6,0.9)"
    draws = sensitivity(*ranges, population=fitted[0], samples=16, people=5, seed=1).summary[
        "population.draw"
    ]
    assert (draws % 1 == 0).all()
    assert draws.nunique() > 16


def test_an_oracle_with_one_rival_is_not_named_the_best():
    result = compare(*QUICK, "policy=fixed,oracle")
    assert by_metric(result.contrasts, "policy=oracle").lo["team_accuracy"] > 0
    assert result.verdict.best.isna().all()
    assert "policy=oracle beats the baseline" in result.verdict.verdict[0]
    assert "policy=oracle sees the outcome" in result.verdict.verdict[2]
    assert "policy=fixed falls short of the person alone" in result.verdict.verdict[2]


def test_oracles_alone_are_ranked_among_themselves():
    assert compare(*QUICK, "policy=oracle", "ai.accuracy=0.6,0.9").verdict.best[0] == "ai.accuracy=0.9"


def test_a_ranking_that_claims_nothing_is_not_marked_as_failed():
    close = "policy=fixed", "policy.threshold=0.5,0.5001", "check_humans=[rw]", "check_heed=1"
    result = compare(*QUICK[:2], *close, check_correlation=0, cautious=False, people=30)
    assert set(result.robustness.ranking_survives) == {"no claim"}
    assert ">no claim<" in result.report.html and '<tr class="failed">' not in result.report.html
