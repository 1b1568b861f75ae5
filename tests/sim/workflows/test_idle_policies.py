"""A policy that never acts is reported as such, and never named the best."""

from trustsim.sim import compare, optimize

QUICK = ("scenario=triage", "seed=1", "people=500")


def test_compare_does_not_rank_a_policy_that_never_asks():
    # With two classes, a calibrated confidence is never below fixed's threshold of a half.
    result = compare("draws=0", *QUICK, "policy=silent,fixed", "robustness=false")
    assert result.summary.never_acts.tolist() == [False, True]
    assert result.contrasts.set_index("metric").lo["team_accuracy"] > 0
    assert "policy=fixed (never acts)" in result.headline.condition.tolist()
    assert "policy=fixed never asks for help" in " ".join(result.notes)
    assert "is the best" not in " ".join(result.notes)


def test_the_others_are_still_ranked():
    result = compare(
        "draws=0", *QUICK, "policy=silent,transparent,handover", "policy.threshold=0,1", "robustness=false"
    )
    assert result.summary.never_acts.tolist() == [False, False, True, True]
    assert "never hands a case over" in " ".join(result.notes)
    assert "never lets the AI decide alone" in " ".join(result.notes)
    assert result.verdict.set_index("about").best["value"] == "policy=transparent"


def test_conditions_that_are_all_idle_have_no_best():
    result = compare("draws=0", *QUICK, "policy=fixed", "ai.auroc=0.7,0.9", "robustness=false")
    assert "too few conditions are left" in " ".join(result.notes)


def test_optimize_says_when_the_winner_never_acts():
    result = optimize(
        "draws=0", *QUICK, "policy=silent,fixed", "costs.ask=100", "rounds=2", "fresh_people=500"
    )
    assert result.best.never_acts.tolist() == [False, True]
    assert any("never asks for help" in note for note in result.notes)
    assert not any("leads on" in note for note in result.notes)
