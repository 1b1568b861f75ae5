"""A fit says what it used and what it found, and keeps routine notes for its page."""

import html

import numpy as np
import pytest

from trustsim import sim
from trustsim.sim.frontends.cli.main import main

QUICK = {"human": "rw", "sample": False, "held_out": False, "seed": 1}
PAYOFFS = ["pay_rely_right", "pay_rely_wrong", "pay_self_right", "pay_self_wrong", "pay_takeover"]


@pytest.fixture(scope="module")
def answers():
    trials = sim.generate("scenario=advice", "scenario.trials=20", people=12, ratings=False, seed=1).trials
    person = trials["person"].factorize()[0]
    arms = np.array(["chart", "plain", "text"])
    return trials.assign(arm=arms[person % 3], site=1 + person % 2, age=20 + person)


@pytest.mark.parametrize(
    ("formula", "phrases"),
    [
        ("arm", ["between plain and chart", "between text and chart"]),
        ("C(arm, Treatment('plain'))", ["between chart and plain", "between text and plain"]),
        ("C(site)", ["between site 2 and site 1"]),
        ("age", ["with age"]),
        ("age + I(age**2)", ["age, beyond what I(age ** 2) adds", "I(age ** 2), beyond what age adds"]),
        ("C(site):age", ["with age where site is 1", "with age where site is 2"]),
        ("C(site) + C(site):age", ["and site 1 where age is 0", "where site is 1", "where site is 2"]),
        ("C(site) + C(site):arm", ["and site 1 where arm is chart", *["and chart where site is"] * 4]),
        ("C(site, Sum)", ["with C(site, Sum)"]),
        ("C(site) * age", ["and site 1 where age is 0", "with age where site is 1", "of site and age"]),
    ],
)
def test_an_effect_names_both_groups_and_the_parameter_in_words(answers, formula, phrases):
    result = sim.fit(data=answers, effects={"beta0": formula}, **QUICK)
    findings = [note for note in result.notes if "only approximated" not in note]
    for note, phrase, row in zip(findings, phrases, result.effects.itertuples(), strict=False):
        assert phrase in note and "the bias toward relying" in note and "[T." not in note
        assert f"{row.estimate:+.3g}" in note
        assert note.startswith("No clear") == (row.lo < 0 < row.hi)
    assert len(result.effects) == len(phrases)


def test_groups_and_recovered_effects_are_worded_alike(answers):
    grouped = sim.fit("fix.beta1=0.1", data=answers, by="site", **QUICK)
    assert any("learning rate" in note and "site 2 and site 1" in note for note in grouped.notes)
    blocks = "scenario.blocks=[{name:early},{name:late}]"
    recovered = sim.recover(blocks, "effects.alpha=block", "scenario.trials=10", people=6, seed=1)
    assert all(
        part in recovered.notes[0] for part in ("learning rate", "late and early", "log odds of alpha")
    )


def test_numbered_groups_have_one_baseline_in_every_table(answers):
    doses = answers.assign(dose=np.where(answers["site"] == 1, "5", "10"))
    result = sim.fit("fix.beta1=0.1", data=doses, by="dose", **QUICK)
    assert set(result.groups["baseline"]) == {"5"}
    effect, difference = (
        table.set_index("parameter").loc["beta0"] for table in (result.effects, result.groups)
    )
    assert effect["estimate"] == pytest.approx(difference["difference"], abs=1e-6)
    assert list(result.measures.query("by == 'dose'")["level"].unique()) == ["5", "10"]


def test_the_page_and_the_methods_state_a_tiny_slope_and_what_was_assumed(answers, tmp_path):
    table = answers.assign(income=5000.0 * answers["age"]).drop(columns="feedback")
    formulas = {"beta0": "income + I(income**2)", "alpha": "site + I(2 * site)"}
    result = sim.fit(data=table, effects=formulas, out=tmp_path, **QUICK)
    row = result.effects.query("term == 'income'").iloc[0]
    assert abs(row.estimate) < 1e-3
    assert f">{row.estimate:.3g} ({row.lo:.3g} to {row.hi:.3g})<" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
    assert any("income cannot change without I(income ** 2)" in note for note in result.notes)
    methods = (tmp_path / "methods.txt").read_text("utf-8")
    assert "participants saw every outcome" in methods
    assert "on beta0" in methods and "on alpha" not in methods


def test_the_config_has_the_scenario_and_payoffs_that_were_used(answers):
    def used(data, *settings):
        return sim.fit(*settings, data=data, **QUICK).config["scenario"]

    bare = used(answers.drop(columns=[*PAYOFFS, "feedback"]), "scenario.payoffs.rely_wrong=-2")
    assert (bare["task"], bare["options"], bare["feedback"]) == ("advice", 2, "always")
    assert list(bare["payoffs"].values()) == [1, -2, 1, -1, 0]
    given = used(answers.assign(pay_rely_right=np.where(answers["site"] == 1, 5, np.nan), pay_self_right=3))
    assert (given["payoffs"]["rely_right"], given["payoffs"]["self_right"]) == ([1, 5], 3)
    assert given["feedback"] == given["difficulty"] == "recorded"


def test_the_terminal_has_findings_and_cautions_and_the_page_has_everything(answers, tmp_path, capsys):
    table = answers.drop(columns=["block", "difficulty", *PAYOFFS])
    table.loc[table["age"] == 20, "final_answer"] = table["ai_answer"]
    table.to_csv(tmp_path / "trials.csv", index=False)
    routine = ["No blocks are given", "Carried along", "was derived", "prior comes from", "do not pin down"]
    routine.append("is averaged over")

    def printed(*arguments):
        assert main(["fit", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    settings = f"data={tmp_path / 'trials.csv'}", "human=judge", "sample=false", "held_out=false", "seed=1"
    short = printed(*settings, f"out={tmp_path / 'a'}")
    page = html.unescape((tmp_path / "a" / "report.html").read_text("utf-8"))
    assert "always relied" in short and not any(words in short for words in routine)
    assert all(words in page for words in routine) and ">30<" not in page
    # With no page, nothing is held back. The config still repeats the fit.
    whole = printed("--config-name", tmp_path / "a" / "config.yaml", "report=false", f"out={tmp_path / 'b'}")
    assert all(words in whole for words in routine)
    assert whole.splitlines()[:2] == short.splitlines()[:2]
