from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from simcluster.ledger import NS
from simcluster.scenario.model import (
    Cluster,
    Delay,
    Failure,
    Reentry,
    Replay,
    Script,
    Straggler,
    Window,
)
from simcluster.scenario.parsing.loading import loads
from simcluster.timeline import Sampler
from simcluster.timeline.draws import NEVER
from tests.timeline.helpers import assert_mean, counts, draw, log_of, scenario, seconds

LOG = log_of(100.0, (0, 0, 5), (10, 1), (10, 0, 0), (55.5, 2, 30), (100, 0, 1))


def replayed(cluster, log_nodes=4, *, start=0.0, positions=None, seed=0, **keys):
    source = Failure("log", "node", Replay(LOG, log_nodes, start, positions), **keys)
    return scenario(cluster, source, seed=seed)


def test_scripted_faults_come_in_order_of_time_then_source_then_listing():
    gpu = Failure("a", "gpu", Script(((2.0, 17), (2.0, 3), (9.0, 0))))
    rack = Failure("b", "rack", Script(((0.0, 1), (2.0, 0))))
    faults = draw(scenario(6, gpu, rack), 9.0).faults
    assert faults[["time", "source", "part", "first_node", "end_node"]].tolist() == [
        (0, 1, 1, 4, 6),
        (2 * NS, 0, 17, 2, 3),
        (2 * NS, 0, 3, 0, 1),
        (2 * NS, 1, 0, 0, 4),
    ]


def test_crowded_sources_are_merged_in_order():
    crowd = Script(tuple((1 + n // 3 * 1e-9, n) for n in range(3000)))
    failures = [Failure(name, "node", crowd) for name in "ab"]
    faults = draw(scenario(3000, *failures, Failure("c", "node", Script(((1e6, 0),)))), 2e6).faults
    found = faults[["time", "source", "part"]].tolist()
    assert found == sorted(set(found))
    assert len(found) == 6001


def test_scripted_slowdowns_last_their_time_or_forever():
    sources = [
        Straggler(name, "node", Script(((4.0, 1),)), 0.5, Delay(lasts))
        for name, lasts in (("a", 2.0), ("b", np.inf), ("c", 0.0))
    ]
    slowdowns = draw(scenario(2, stragglers=sources), 5.0).slowdowns
    assert slowdowns[["start", "end"]].tolist() == [(4 * NS, 6 * NS), (4 * NS, NEVER)]


def test_a_window_limits_a_script():
    source = Failure("a", "node", Script(((1, 0), (2, 0), (3, 0))), active=Window(2.0, 3.0))
    assert seconds(draw(scenario(1, source), 9).faults["time"]) == [2]


@pytest.mark.parametrize(("start", "times"), [(0.0, [0, 10, 10, 55.5]), (10.0, [0, 0, 45.5, 90])])
def test_a_log_is_replayed_from_its_start(start, times):
    assert seconds(draw(replayed(4, start=start), 100).faults["time"]) == times


def test_nodes_are_shuffled_once_a_seed_with_those_that_never_failed():
    places = []
    for seed in range(200):
        first, second = draw(replayed(8, 8, seed=seed), 100, 2).faults["part"].reshape(2, 4)
        assert first.tolist() == second.tolist()
        assert first[0] == first[2]
        assert len(set(first)) == 3
        places.append(first[0])
    assert stats.chisquare(np.bincount(places, minlength=8)).pvalue > 1e-3


def test_a_node_map_places_nodes_and_a_smaller_cluster_leaves_some_out():
    assert draw(replayed(3, positions=(2, 3, 0)), 100).faults["part"].tolist() == [2, 2, 0]


def test_spares_take_the_nodes_that_the_cluster_leaves_over():
    drawn = draw(replayed(Cluster(3, spare_nodes=9), positions=(2, 3, 0)), 100)
    assert drawn.faults["part"].tolist() == [2, 3, 2, 0]


@pytest.mark.parametrize(("repair", "repairs"), [(None, [7, 11, 2, 32]), (Delay(1.0), [3] * 4)])
def test_repairs_are_the_logs_own_unless_given(repair, repairs):
    """The second has no end, so it takes the mean of 5, 0, 30 and 1 s."""
    cluster = Cluster(4, spare_nodes=0, reentry=Reentry(test=2.0))
    assert seconds(draw(replayed(cluster, repair=repair), 100).faults["repair"]) == repairs


def test_a_random_start_wraps_round():
    drawn = draw(replayed(4, start="random", positions=(0, 1, 2)), 300, 1000)
    assert set(counts(drawn)) == {15}
    lone = drawn.faults["time"][drawn.faults["part"] == 2].reshape(1000, 3) / NS
    assert np.diff(lone) == pytest.approx(100)
    assert stats.kstest(lone[:, 0] / 100, "uniform").pvalue > 1e-3
    next_time = drawn.faults["time"][drawn.faults["part"] == 1][::3] / NS
    assert (next_time - lone[:, 0]) % 100 == pytest.approx(54.5)


def test_a_larger_cluster_is_filled_with_copies_each_from_its_own_point():
    sampler = Sampler(replayed(10, start="random", positions=(0, 1, 2)), 100)
    faults = sampler.draw(range(500)).faults
    assert (np.bincount(faults["part"]) / 500).tolist() == [3, 1, 1, 0, 3, 1, 1, 0, 3, 1]
    assert sampler.expected_events == 14
    times = [faults["time"][faults["part"] == node] for node in (1, 5)]
    assert abs(np.corrcoef(times)[0, 1]) < 4 / np.sqrt(500)


def test_slowdowns_from_earlier_in_a_log_carry_into_the_run():
    source = Straggler("slow", "node", Replay(LOG, 4, 12.0), 0.5, Delay(5.0))
    assert seconds(draw(scenario(4, stragglers=[source]), 9).slowdowns["end"]) == [3, 3]
    source = replace(source, arrivals=Replay(LOG, 4, "random"), lasts=Delay(130.0))
    drawn = draw(scenario(4, stragglers=[source]), 9, 2000)
    assert_mean(counts(drawn, drawn.slowdowns["start"] == 0, "slowdowns"), 6.5, within=0.03)


def test_a_log_wholly_beyond_the_cluster_is_not_looped_over():
    source = Failure("log", "node", Replay(log_of(1e-6, (0, 0)), 4, "random", (3,)))
    assert len(draw(scenario(2, source), 1e9).faults) == 0


def test_a_repair_that_a_log_does_not_end_is_not_taken_for_0(tmp_path):
    """The known repairs take 2 days on average. Node c is still out at the end, 10 days on."""
    (tmp_path / "log.csv").write_text(
        "start,end,node\n2025-03-01,2025-03-02,a\n2025-03-03,,b\n"
        "2025-03-05,2025-03-08,b\n2025-03-11,,c\n"
    )
    source = {"log": str(tmp_path / "log.csv"), "log_nodes": 4, "to": "2025-03-21"}
    text = (
        "cluster: {nodes: 4, spare_nodes: 0}\ncheckpoint: {interval: never}\nrun: {horizon: 20 d}"
    )
    drawn = Sampler(loads(text, {"failures.log": source}), 20 * 86400).draw(range(1))
    assert (drawn.faults["repair"] / 86400e9).tolist() == [1, 2, 3, 10]
