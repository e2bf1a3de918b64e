import pytest

from simcluster.errors import InputError
from simcluster.logs import read_node_map
from simcluster.scenario.parsing.loading import loads
from tests.logs.helpers import CLEAN, read

MAP = 'Host;Rack;Switch\nGPU03.example.org;r10;s1\n"gpu[02,04]";r2;s1\ngpu05;r10;s1\ngpu01;r1;s2'


def positions(folder, text, log_nodes=5, nodes_per_rack=2, racks_per_switch=2):
    (folder / "map.csv").write_text(text)
    sizes = {"nodes_per_rack": nodes_per_rack, "racks_per_switch": racks_per_switch}
    return read_node_map(folder / "map.csv", read(folder, CLEAN), log_nodes=log_nodes, **sizes)


def test_nodes_share_racks_and_switches_as_the_map_says(tmp_path):
    assert positions(tmp_path, MAP) == (4, 0, 2)
    assert positions(tmp_path, MAP, 100, 4, 3) == (12, 0, 4)


def test_without_switches_racks_follow_each_other(tmp_path):
    assert positions(tmp_path, "node,rack\ngpu01,c\ngpu02,a\ngpu03,b", racks_per_switch=1) == (
        4,
        0,
        2,
    )


@pytest.mark.parametrize(
    ("text", "sizes", "words"),
    [
        (MAP.replace("gpu01", "gpu09"), (), "lacks 1 of the log's nodes: 'gpu01'"),
        (MAP + "\ngpu04;r1;s2", (), ":6: 'gpu04' in column 'Host' is in another rack too"),
        (MAP + "\ngpu06;;s2", (), "names no rack"),
        (MAP, (5, 1), "raise cluster.nodes_per_rack"),
        (MAP, (5, 2, 1), "raise cluster.racks_per_switch"),
        (MAP, (5, 4), "take 9 places, and log_nodes is 5"),
        ("node,row\ngpu01,1", (), "needs columns node and rack"),
    ],
)
def test_a_map_that_does_not_fit_is_refused(tmp_path, text, sizes, words):
    with pytest.raises(InputError) as raised:
        positions(tmp_path, text, *sizes)
    assert words in str(raised.value)


def test_a_scenario_reads_its_log_with_the_same_options(tmp_path):
    (tmp_path / "faults.csv").write_text(CLEAN.replace("node", "box"))
    (tmp_path / "map.csv").write_text(MAP)
    text = """
cluster: {nodes: 5, nodes_per_rack: 2, racks_per_switch: 2}
failures:
  recorded:
    log: faults.csv
    log_nodes: 5
    node_map: map.csv
    node: box
    where: {cause!: GPU}
    to: 2024-04-01
checkpoint: {interval: 1 h}
run: {horizon: 30 d}
"""
    replay = loads(text, folder=tmp_path).failures[0].arrivals
    assert (replay.log.node_names, replay.positions) == (("gpu02", "gpu03"), (0, 2))
