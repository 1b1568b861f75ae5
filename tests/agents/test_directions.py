import numpy as np
import pytest
from every_model import standard_models

from trustsim.sim import run
from trustsim.sim.config.catalogue import KINDS, find_model

# (other settings, key, low and high value, metric, the sign of its change)
DIRECTIONS = [
    ("", "human.sigma_h", "0.2,0.6", "human_accuracy", -1),
    ("", "human.sigma_m", "0,0.5", "self_confidence", -1),
    ("", "human.handicap", "0,0.3", "human_accuracy", -1),
    ("", "human.beta0", "-1,1", "reliance", 1),
    ("", "human.beta1", "0.02,0.2", "score", 1),
    ("ai.accuracy=0.5", "human.alpha", "0.005,0.1", "confidence_in_ai", -1),
    ("ai.accuracy=0.5 human=rw", "human.alpha", "0.005,0.1", "confidence_in_ai", -1),
    ("ai.accuracy=0.3", "human.floor", "0.1,0.5", "confidence_in_ai", 1),
    ("policy=oracle", "human.heed", "0.2,1", "team_accuracy", 1),
    ("", "human.letdown", "1,4", "trust", -1),
    ("ai.accuracy=0.99", "human.forgetting", "0,0.3", "trust", -1),
    ("human=beta", "human.w_success", "0.5,2", "confidence_in_ai", 1),
    ("human=beta", "human.w_failure", "1,4", "confidence_in_ai", -1),
    ("human.choice=threshold", "human.threshold", "0.5,0.9", "reliance", -1),
    ("human.choice=prospect", "human.loss_aversion", "1,4", "reliance", -1),
    ("human.choice=prospect human.loss_aversion=1", "human.curvature", "0.5,1", "reliance", 1),
    ("human.choice=prospect", "human.weighting", "0.5,1", "reliance", 1),
    ("scenario=advice", "human.insight", "0,0.6", "confidence_auroc", 1),
    ("scenario=advice", "human.ease", "0,3", "confidence_auroc", 1),
    ("scenario=advice scenario.difficulty=0.1", "human.bend", "0,2", "human_accuracy", 1),
    ("scenario=advice", "human.confidence", "0.6,0.9", "switch_rate", -1),
    ("scenario=advice scenario.trials=10", "human.first_trust", "0.3,0.9", "switch_rate", 1),
    ("scenario=advice", "human.letdown", "1,6", "switch_rate", -1),
    ("scenario=advice", "human.hunch_weight", "0,1", "discernment", 1),
    ("scenario=advice", "human.lapse", "0,0.2", "team_accuracy", -1),
    ("scenario=advice policy=transparent", "human.heed", "0,8", "discernment", 1),
    ("", "ai.accuracy", "0.6,0.9", "reliance", 1),
    ("", "ai.noise", "0.2,0.6", "ai_accuracy", -1),
    ("policy=fixed", "ai.auroc", "0.6,0.95", "team_accuracy", 1),
    ("policy=fixed", "ai.bias", "-1,1", "ask_rate", -1),
    ("policy=oracle", "ai.error_correlation", "0,0.8", "team_accuracy", -1),
    ("policy=fixed", "policy.threshold", "0.3,0.7", "ask_rate", 1),
    ("policy=dynamic scenario.trials=10", "policy.threshold", "0.3,0.7", "ask_rate", 1),
    ("scenario=images", "policy.step", "0,0.1", "ask_rate", 1),
    ("policy=cue", "policy.window", "3,10", "signal_rate", 1),
    ("policy=cue", "policy.mistakes", "1,3", "signal_rate", -1),
    ("policy=random", "policy.rate", "0.1,0.5", "ask_rate", 1),
    ("", "scenario.difficulty", "0.2,0.8", "confidence_in_ai", -1),
    ("", "scenario.payoffs.takeover", "0,20", "reliance", 1),
    ("scenario=images scenario.difficulty=1", "scenario.options", "2,100", "ai_accuracy", -1),
    ("policy=fixed", "costs.ask", "0,0.5", "value", -1),
    ("", "costs.override", "0,0.5", "value", -1),
]


@pytest.mark.parametrize(("others", "key", "values", "metric", "sign"), DIRECTIONS)
def test_a_parameter_moves_results_the_expected_way(others, key, values, metric, sign):
    summary = run(*others.split(), {key: values}, people=4000, seed=3).summary
    assert sign * summary[metric].diff().iloc[1] > 4 * np.hypot(*summary[f"{metric}_se"])


@pytest.mark.parametrize("kind", KINDS)
def test_extreme_legal_values_give_finite_results(kind):
    names = {"solver": "mbm_solver", "classifier": "aware"}
    for name in standard_models(kind):
        model = find_model(kind, {"model": name})
        if model.data_file and not model.data_file.shipped:
            continue
        for key, parameter in model.parameters.items():
            low, high = parameter.limits
            settings = {
                "policy": "transparent",
                kind: names.get(name, name),
                f"{kind}.{key}": f"{low!r},{high!r}",
            }
            if model.reads_of_answers:
                settings["scenario"] = "advice"
            if parameter.needs == "classes" or name == "detector":
                settings |= {"scenario": "triage", "human": "bayes"}
            if parameter.needs == "advice":
                settings["scenario"] = "advice"
            if parameter.needs in ("advice_first", "explained"):
                settings |= {
                    "scenario": "advice",
                    "scenario.first_answer": False,
                    "scenario.explanation": True,
                }
            summary = run(settings, "scenario.difficulty=0,0.5,1", people=64, seed=0, draws=0).summary
            rates = summary[["team_accuracy", "reliance", "self_confidence", "confidence_in_ai", "trust"]]
            assert ((rates >= 0) & (rates <= 1)).all(axis=None), (name, key)


def test_trust_falls_with_a_fault_and_recovers():
    last = run("+experiment=trust_repair", people=2000, seed=0).by_trial.groupby("block").trust.last()
    margin = 4 * 0.5 / np.sqrt(2000)
    assert last["fault"] + margin < min(last["before"], last["after"])
