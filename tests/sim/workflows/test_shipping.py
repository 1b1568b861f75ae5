"""The ceiling that `compare` and `optimize` measure against, and the files in which winners are saved."""

import numpy as np
import pytest

from trustsim.sim import ClosedLoop, InputError, compare, optimize, run

QUICK = {"people": 200, "seed": 1, "draws": 0, "cautious": False}
SEARCH = QUICK | {"rounds": 2, "samples": 8, "fresh_people": 200, "report": False}


@pytest.mark.parametrize(("scenario", "metric"), [("advice", "team_accuracy"), ("triage", "value")])
def test_the_ceiling_takes_the_better_answer_on_every_trial(scenario, metric):
    rows = compare(
        {"scenario": scenario}, "policy=oracle,defer,combine", robustness=False, **QUICK
    ).attainable
    t = run({"scenario": scenario}, people=200, seed=1, draws=0, record="trials").trials
    cost = np.where(t.true_answer == "diseased", 5, 1)
    human, ai = (1 - cost * (answer != t.true_answer) for answer in (t.initial_answer, t.ai_answer))
    ceiling, better = np.maximum(human, ai).mean(), max(human.mean(), ai.mean())
    np.testing.assert_allclose(rows.ceiling, ceiling)
    np.testing.assert_allclose(rows.share_of_gain, (rows[metric] - better) / (ceiling - better))
    assert (rows.share_of_gain_hi < 1).all()
    assert rows.effort[0] == rows.effort[2] == 1 > rows.effort[1]


def test_the_shares_interval_matches_its_spread_over_seeds():
    study = "scenario=advice", "policy=silent,combine", "robustness=false"
    rows = [compare(*study, **QUICK | {"seed": seed}).attainable.iloc[1] for seed in range(16)]
    spread = np.std([row.share_of_gain for row in rows], ddof=1)
    stated = np.mean([row.share_of_gain_hi - row.share_of_gain for row in rows]) / 1.96
    assert abs(np.log(spread / stated)) < 3 / np.sqrt(2 * 15)


def test_a_saved_winner_is_the_tuned_policy_wherever_it_is_used(tmp_path):
    result = optimize("scenario=triage", "policy=handover,defer", out=tmp_path, **SEARCH)
    best = result.best.loc[result.best.value.idxmax()]
    typed = best.condition, best.filter(like="policy.").to_dict()
    assert {file.stem for file in (tmp_path / "policies").iterdir()} == {"handover", "defer"}
    assert best.value < best.ceiling
    values = [
        run("scenario=triage", *policy, people=50, seed=2, draws=0).summary.value[0]
        for policy in (typed, [{"policy": tmp_path}], [{"policy": tmp_path / "policy.yaml"}])
    ]
    assert len(set(values)) == 1
    loop = ClosedLoop("scenario=triage", policy=tmp_path / "policy.yaml")
    assert loop.signal(best["policy.threshold"] - 0.01, ai_answer="healthy") == 0
    loop.save(tmp_path / "session.json")
    assert ClosedLoop.restore(tmp_path / "session.json").step == loop.step


def test_tailored_is_tuned_over_draws_and_stays_honest(tmp_path):
    world = "scenario=advice", "human.accuracy=0.8", "ai.accuracy=0.7", "ai.bias=2"
    result = optimize(*world, "policy=tailored", out=tmp_path, **SEARCH | {"draws": 10})
    tried, best = result.candidates, result.best.iloc[0]
    assert not {"policy.boldness", "policy.human_accuracy"} & set(tried)
    assert (tried.over_draws != tried.value).all()
    assert tried.over_draws[1:].is_monotonic_decreasing
    assert result.winners["policy.human_accuracy"][0] == best["policy.human_accuracy"] != 0.75

    def overstatement(policy):
        """In standard errors over people, where it states a confidence against an answer."""
        t = run(*world, policy=policy, people=500, seed=2, draws=0, record="trials").trials
        excess = (t.signal.astype(float) - t.ai_correct).where(t.agreed == 0).groupby(t.person).sum()
        return excess.mean() / excess.sem()

    assert overstatement(tmp_path) < 3 < overstatement("tailored")


def test_the_prior_finds_an_ais_bias_whatever_threshold_a_saved_policy_has(tmp_path):
    (tmp_path / "policy.yaml").write_text("model: combine\nthreshold: 0.5\n")
    # With two options this AI is never under half sure, so that threshold hands nothing over.
    world, sizes = ("scenario=advice", "scenario.options=2", "ai.bias=1.5"), SEARCH | {"rounds": 1}
    fresh, saved = (
        optimize(*world, policy=policy, **sizes).winners[["policy.ai_offset", "policy.ai_scale"]].iloc[0]
        for policy in ("combine", tmp_path)
    )
    assert list(saved) == list(fresh)
    offset, scale = saved
    assert offset + scale * 3 < 3 - 0.5  # It discounts a claim of 95%, whose log odds are 3.


def test_a_winners_share_covers_the_same_draws_as_in_a_comparison():
    sizes = {"seed": 1, "draws": 12, "cautious": False, "report": False}
    world, search = "scenario=advice", {"people": 50, "rounds": 1, "samples": 5, "fresh_people": 4000}
    tuned = optimize(world, "policy=defer", **search, **sizes).best.iloc[0]
    policies = "policy=defer,handover", {"policy.threshold": tuned["policy.threshold"]}
    compared = compare(world, *policies, people=4000, robustness=False, **sizes).attainable.iloc[0]
    ratio = (tuned.share_of_gain - tuned.share_of_gain_lo) / (
        compared.share_of_gain - compared.share_of_gain_lo
    )
    assert abs(np.log(ratio)) < 3 / np.sqrt(sizes["draws"])  # the SE of the log ratio of two SDs


def test_an_oracle_is_never_the_winner():
    result = optimize("scenario=images", "policy=fixed,oracle", **SEARCH)
    assert result.best.value[1] > result.best.value[0]
    assert not result.best.leads[1] and "oracle" not in " ".join(result.notes)


def test_a_leader_that_is_worse_than_the_ai_alone_is_said_to_be():
    for policy, human, is_worse in (("transparent", 0.55, True), ("combine", 0.8, False)):
        study = "scenario=advice", "ai.accuracy=0.8", "ai.auroc=0.6", "robustness=false"
        result = compare(*study, f"policy=silent,{policy}", {"human.accuracy": human}, **QUICK)
        assert (result.attainable.share_of_gain.max() < 0) == is_worse
        assert any("below that for the better member alone" in note for note in result.notes) == is_worse


def test_work_that_only_some_conditions_pay_for_is_pointed_out():
    study = "scenario=advice", "policy=silent,combine", "robustness=false"
    for cost, is_said in ((0, False), (0.1, True)):
        notes = compare(*study, {"costs.ask": cost}, **QUICK).notes
        assert any("With policy=silent, the person answers every case" in note for note in notes) == is_said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {mine}", "--plugin"),
        ("model: defer\nthreshold: ${{oc.env:HOME}}", "plain"),
        ("model: !!python/name:os.system", "cannot be read"),
        ("threshold: 0.5", "not a saved policy"),
        ("model: defer\nthreshhold: 0.5", "threshold"),
        ("model: defer\nthreshold: 7", "threshold"),
    ],
)
def test_a_saved_policy_is_checked_and_runs_no_code(tmp_path, text, message):
    mine, ran = tmp_path / "mine.py", tmp_path / "ran"
    mine.write_text(f"open({str(ran)!r}, 'w').close()\ndef signal():\n    return 0\n")
    (tmp_path / "policy.yaml").write_text(text.format(mine=mine))
    with pytest.raises(InputError, match=message):
        run("scenario=advice", policy=tmp_path / "policy.yaml", people=2)
    assert not ran.exists()


def test_a_policy_file_may_be_named_and_saved_as_on_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my défer.yaml").write_bytes("\ufeffmodel: defer\r\nthreshold: 0.6\r\n".encode())
    loop = ClosedLoop("scenario=advice", "policy=my défer.yaml")
    loop.signal(0.7)
    assert loop.step.action == "decide"
