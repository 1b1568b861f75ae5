"""Forecasts published teams' accuracy from their members', beside a linear regression.

    python benchmarks/team_accuracy.py TABLE [--by-paper] [--sds 1,2] [SETTING=VALUE ...]

TABLE has a row for each published condition, with the columns paper, options, confidence_shown, explained,
people, human_accuracy, ai_accuracy and team_accuracy. docs/intervals.md says where ours comes from.
Papers count alike. Each is left out of the regression that forecasts it, and of the choice among --sds of
`population.discernment_sd`, the one figure that trustsim takes from this table. Any settings go to `run`.
"""

import argparse

import numpy as np
import pandas as pd

from trustsim.scenarios.empirical import DEFAULT_HUMAN, studies_of
from trustsim.sim import find_model, run

PEOPLE, DRAWS = 400, 100
MISS_PENALTY = 2 / 0.1
"""The interval score of a 90% interval is its width plus so many times the distance of a miss."""
MEMBERS = {"human.accuracy": "human_accuracy", "ai.accuracy": "ai_accuracy"}
STUDY_OF_PAPER = {"Lu_2022": "lu2022"}
"""The papers whose trials may be behind the empirical population, and must then be left out of it."""


def settings_of(condition):
    """What a user would type for a published condition, besides the two accuracies."""
    settings = ["scenario=advice", f"scenario.options={condition.options}"]
    if condition.confidence_shown:
        settings.append("policy=transparent")
    if condition.explained:
        settings.append("scenario.explanation=true")
    study = STUDY_OF_PAPER.get(condition.paper)
    if study in studies_of(find_model("human", {"model": DEFAULT_HUMAN})).fits:
        settings.append(f"population.without={study}")
    return " ".join(settings)


def simulated(published, extra):
    """Returns each condition's forecast, with the ends of its interval."""
    parts = []
    for settings, conditions in published.groupby(published.apply(settings_of, axis=1)):
        members = conditions[list(MEMBERS.values())].set_axis(list(MEMBERS), axis=1)
        swept = [f"{key}={','.join(map(str, values))}" for key, values in members.items()]
        sizes = {"people": PEOPLE, "draws": DRAWS, "seed": 1, "by_trial": False}
        summary = run(*settings.split(), *swept, *extra, paired=list(MEMBERS), **sizes).summary
        forecasts = members.merge(summary, how="left").set_index(members.index)
        parts.append(forecasts[["team_accuracy", "team_accuracy_lo", "team_accuracy_hi"]])
    return pd.concat(parts).set_axis(["forecast", "lo", "hi"], axis=1).sort_index()


def regressed(published):
    """Returns the same from a weighted linear regression on the other papers, and its residuals."""
    predictors = np.column_stack([np.ones(len(published)), published[list(MEMBERS.values())]])
    team, weights = (
        published["team_accuracy"].to_numpy(),
        1 / published.groupby("paper")["paper"].transform("size"),
    )
    forecasts = pd.DataFrame(np.nan, published.index, ["forecast", "lo", "hi"])
    for paper in published["paper"].unique():
        others = (published["paper"] != paper).to_numpy()
        root = np.sqrt(weights[others].to_numpy())
        slopes = np.linalg.lstsq(predictors[others] * root[:, None], team[others] * root)[0]
        residuals = (team - predictors @ slopes)[others]
        ends = np.quantile(residuals, [0.05, 0.95], weights=root**2, method="inverted_cdf")
        forecasts.loc[~others] = (predictors[~others] @ slopes)[:, None] + [0, *ends]
    return forecasts


def scores_by_paper(published, forecasts):
    """Returns each paper's mean scores: coverage in percent, and the others in points."""
    team = published["team_accuracy"]
    scores = {
        "error": (forecasts["forecast"] - team).abs(),
        "bias": forecasts["forecast"] - team,
        "coverage": team.between(forecasts["lo"], forecasts["hi"]),
        "width": forecasts["hi"] - forecasts["lo"],
    }
    miss = (team - team.clip(forecasts["lo"], forecasts["hi"])).abs()
    scores["interval_score"] = scores["width"] + MISS_PENALTY * miss
    return 100 * pd.DataFrame(scores).groupby(published["paper"]).mean()


def cross_validated(by_sd):
    """Returns each paper's scores under the SD that gives the other papers the best interval score."""
    interval_scores = pd.DataFrame({sd: scores["interval_score"] for sd, scores in by_sd.items()})
    chosen = (interval_scores.sum() - interval_scores).idxmin(axis=1)
    return pd.DataFrame([by_sd[sd].loc[paper] for paper, sd in chosen.items()]).assign(sd=chosen)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--by-paper", action="store_true", help="also print each paper's scores")
    parser.add_argument("--sds", default="0,1,2,3", help="values of population.discernment_sd to try")
    arguments = parser.parse_intermixed_args()
    published = pd.read_csv(arguments.table)
    by_sd = {}
    for sd in map(float, arguments.sds.split(",")):
        forecasts = simulated(published, [*arguments.settings, f"population.discernment_sd={sd}"])
        by_sd[sd] = scores_by_paper(published, forecasts)
    ours = cross_validated(by_sd)
    theirs = scores_by_paper(published, regressed(published))
    if arguments.by_paper:
        print(ours.assign(regression_error=theirs["error"]).round(1).to_string(), end="\n\n")
    print(f"{len(published)} conditions of {len(ours)} papers, in points of accuracy")
    rows = {f"discernment_sd={sd:g}": scores for sd, scores in by_sd.items()}
    rows |= {"trustsim, each paper left out": ours.drop(columns="sd"), "regression, the same": theirs}
    print(pd.DataFrame({name: scores.mean() for name, scores in rows.items()}).T.round(2).to_string())
    ratio, gap = ours["error"].mean() / theirs["error"].mean(), ours["error"] - theirs["error"]
    print(f"error ratio {ratio:.2f}; the errors differ by {gap.mean():+.2f}, with an SE of {gap.sem():.2f}")
    print("bars: a ratio of at most 1, coverage of 80 to 95%, and a width of at most 22")


if __name__ == "__main__":
    main()
