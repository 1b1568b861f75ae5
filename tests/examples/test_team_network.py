import runpy

import networkx as nx
from every_model import EXAMPLES


def test_distrust_spreads_one_link_a_round_and_only_by_talk(tmp_path):
    example = runpy.run_path(str(EXAMPLES / "team_network.py"))
    failure, effects = example["FAILURE"], example["study"](1)
    trust = effects.trust.droplevel("team").unstack("person")
    assert (trust.loc["nobody talks"].drop(columns=1) == 0).all(axis=None)
    ring, distance = trust.loc["ring"], nx.shortest_path_length(example["NETWORKS"]["ring"](0), 0)
    for node, links in distance.items():
        assert (ring.loc[: failure + links - 1, node + 1] == 0).all()
    assert (ring.loc[failure + 10] < 0).mean() > 0.5
    assert trust.loc["small world"].loc[failure + 3].mean() < ring.loc[failure + 3].mean() < 0
    example["draw"](effects, tmp_path / "team.png")
    assert (tmp_path / "team.png").stat().st_size > 10_000
