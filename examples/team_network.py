"""A study in Mesa: a simulated team shares one AI, and one visible failure spreads distrust through it.

Each round, everyone does a trial, and may mention it to each neighbour. In round 15 the AI is confidently
wrong in front of one person, and whoever hears of that passes it on in the next round. Each team is run twice
with the same luck, with and without the failure, so the difference is the failure's alone. The rules of talk
are assumptions, not findings.

    python examples/team_network.py [FIGURE.png] [TEAMS]
"""

import sys

import mesa
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from trustsim.sim import AIAgent, Cohort, HumanAgent, TrialCollector

PEOPLE, ROUNDS, FAILURE = 30, 40, 15
MENTION, RETELL = 0.1, 0.8  # the chance that a neighbour hears of a routine trial, and of the failure
SETTINGS = ("scenario=images", "policy=fixed", "ai.accuracy=0.9", "human.forgetting=0.05")
NETWORKS = {
    "nobody talks": lambda seed: nx.empty_graph(PEOPLE),
    "ring": lambda seed: nx.watts_strogatz_graph(PEOPLE, 4, 0),
    "small world": lambda seed: nx.connected_watts_strogatz_graph(PEOPLE, 4, 0.3, seed=seed),
}


class Team(mesa.Model):
    def __init__(self, graph, fails, seed):
        super().__init__(rng=seed)
        cohort = Cohort(*SETTINGS, {"scenario.trials": ROUNDS}, people=PEOPLE, seed=seed)
        self.graph, self.fails, self.round = graph, fails, 0
        self.ai = AIAgent(self, cohort)
        self.people = [HumanAgent(self, cohort, self.ai) for _ in graph]
        self.story, self.tellers, self.knowing = None, set(), set()
        self.datacollector = TrialCollector(cohort)

    def step(self):
        self.round += 1
        for node, person in enumerate(self.people):
            staged = (self.round, node) == (FAILURE, 0)
            person.step(**({"ai_correct": not self.fails, "ai_confidence": 0.99} if staged else {}))
        if self.round == FAILURE and self.fails:
            self.story, self.tellers, self.knowing = self.people[0].last_trial, {0}, {0}
        self.datacollector.collect(self)
        self.talk()
        self.running = self.round < ROUNDS

    def talk(self):
        told = set()
        for teller, listener in self.graph.to_directed(as_view=True).edges:
            # Both are always drawn, so that the two runs of a team stay in step.
            mentions, retells = self.random.random() < MENTION, self.random.random() < RETELL
            if mentions and (self.round, teller) != (FAILURE, 0):
                self.people[listener].witness(self.people[teller].last_trial)
            if retells and teller in self.tellers and listener not in self.knowing:
                self.people[listener].witness(self.story)
                self.knowing.add(listener)
                told.add(listener)
        self.tellers = told


def effect(graph, seed):
    """What the failure changed, for each round and person."""
    runs = []
    for fails in (True, False):
        team = Team(graph, fails, seed)
        team.run_model()
        trials = team.datacollector.get_agent_vars_dataframe().set_index(["trial", "person"])
        runs.append(trials[["trust", "p_rely"]])
    return runs[0] - runs[1]


def study(teams):
    effects = {
        (name, seed): effect(network(seed), seed)
        for name, network in NETWORKS.items()
        for seed in range(teams)
    }
    return pd.concat(effects, names=["network", "team"])


def draw(effects, path):
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    web, *panels = figure.subplots(1, 3)
    graph, later = NETWORKS["ring"](0), FAILURE + 4
    lost = -effects.loc["ring"].xs(later, level="trial").groupby("person").trust.mean()
    places = nx.circular_layout(graph)
    nx.draw_networkx_edges(graph, places, ax=web, edge_color="0.7")
    nodes = nx.draw_networkx_nodes(
        graph, places, ax=web, node_color=lost, cmap="Oranges", node_size=110, edgecolors="0.4"
    )
    web.annotate("saw it", places[0], (0.45, 0), va="center", arrowprops={"arrowstyle": "->", "shrinkB": 7})
    web.set(title=f"Trust lost on the ring by round {later}", aspect="equal")
    web.axis("off")
    figure.colorbar(nodes, ax=web, shrink=0.8)
    by_team = effects.groupby(["network", "trial", "team"]).mean().groupby(["network", "trial"])
    for axis, column, title in zip(panels, ("trust", "p_rely"), ("trust", "P(rely)"), strict=True):
        for name, colour in zip(NETWORKS, ("#999999", "#0072B2", "#D55E00"), strict=True):
            mean, error = by_team.mean().loc[name][column], np.nan_to_num(by_team.sem().loc[name][column])
            axis.plot(mean, color=colour, label=name)
            axis.fill_between(mean.index, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0)
        axis.set(title=f"Change in mean {title} (± SE)", xlabel="round")
        axis.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False, loc="lower left")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else "team_network.png"
    effects = study(int(sys.argv[2]) if len(sys.argv) > 2 else 10)
    trust = effects.trust.groupby(["network", "trial"]).mean().unstack("network")
    print(pd.DataFrame({"largest change in trust": trust.min(), "in round": trust.idxmin()}).round(3))
    draw(effects, path)
    print(f"The figure is {path}")
