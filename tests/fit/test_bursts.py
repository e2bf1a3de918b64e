"""How large bursts are, where they land, and how many nodes they keep down."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import simcluster
from simcluster.fit import repairs
from simcluster.fit.checks import _nodes_down
from simcluster.fit.model_choice import choose
from simcluster.report.console import show
from simcluster.report.fit import fit_blocks
from simcluster.scenario.parsing.loading import loads
from simcluster.study.replicate import replicate
from tests.fit.helpers import DAY, covers, drawn_fleets, make_log

NODES, DAYS = 512, 360
NODE = {"scope": "node", "mtbf": "400 d"}
SHUFFLED = np.random.default_rng(1).permutation(NODES)
NAMES = {
    "from 0": "n{:04}".format,
    "from 1": lambda node: f"gpu-{node + 1}.dc1.example.com",
    "from 1001": lambda node: f"c{node + 1001}",
    "by rack": lambda node: f"r{node // 8}n{node % 8 + 1}",
}


def blocks(counts, lag=0.0):
    """Times and nodes: for each size, so many aligned blocks that fail whole, at random times."""
    random, faults = np.random.default_rng(0), []
    for size, count in counts.items():
        for time in random.uniform(0, DAYS * DAY, count):
            first = random.integers(NODES // size) * size
            faults += [(time + random.uniform(0, lag), first + node) for node in range(size)]
    return sorted(faults)


def fitted(tmp_path, faults, name=NAMES["from 0"], lasts=None, **options):
    rows = [f"{time:.0f},{name(node)}" for time, node in faults]
    if lasts is not None:
        rows = [f"{r},{t + last:.0f}" for r, (t, _), last in zip(rows, faults, lasts, strict=True)]
    header = "time_s,node" + ("" if lasts is None else ",end")
    (tmp_path / "log.csv").write_text("\n".join([header, *rows]))
    options = {"goodput": False, "since": "0 s", "until": f"{DAYS} d"} | options
    return simcluster.fit_log(tmp_path / "log.csv", NODES, **options)


def rates(fit):
    """For each source, by its nodes: how often it strikes in the log's window."""
    return {
        source["nodes"]: NODES / source["nodes"] * DAYS * DAY / source["mtbf_s"]
        for source in fit.data["model"]["sources"]
    }


@pytest.mark.parametrize("lag", [0, 20])
@pytest.mark.parametrize("naming", NAMES)
def test_racks_that_fail_whole_become_a_source_of_racks(tmp_path, naming, lag):
    fit = fitted(tmp_path, blocks({1: 360, 8: 40}, lag), NAMES[naming])
    assert rates(fit) == pytest.approx({8: 40, 1: 360})
    assert fit.scenario.cluster.nodes_per_rack == 8
    assert {(f.scope, f.kind) for f in fit.scenario.failures} == {
        ("rack", "hardware"),
        ("node", "hardware"),
    }
    assert fit.data["models"]["bursts"]["followers"]["value"] == 7


@pytest.mark.parametrize("base", [None, "cluster: {nodes: 512}\ncheckpoint: {interval: 1 h}"])
def test_blocks_of_several_sizes_take_the_clusters_scopes_or_become_domains(tmp_path, base):
    base = base and loads(base + "\nrun: {horizon: 9 d}")
    fit = fitted(tmp_path, blocks({1: 300, 2: 60, 16: 12, 64: 5}), base=base, goodput=True)
    assert rates(fit) == pytest.approx({64: 5, 16: 12, 2: 60, 1: 300})
    cluster, failures = fit.scenario.cluster, fit.scenario.failures
    assert sorted(cluster.nodes_per_part(f.scope) for f in failures) == [1, 2, 16, 64]
    assert cluster.nodes_per_rack == (4 if base else 2)
    assert fit.data["warnings"] == []


def test_a_log_of_nothing_but_racks(tmp_path):
    fit = fitted(tmp_path, blocks({4: 90}), goodput=True)
    assert rates(fit) == pytest.approx({4: 90})
    assert fit.data["models"]["bursts"]["lone_share"] == 0


def test_the_racks_scenario_keeps_as_many_nodes_down_as_the_truth(tmp_path, capsys):
    fit = fitted(tmp_path, blocks({1: 360, 4: 90}), goodput=True)
    # With repairs of a day, Poisson(1) nodes and Poisson(1/4) racks of 4 are down.
    racks, down = np.arange(10)[:, None], np.arange(30)
    within = (stats.poisson.pmf(racks, 1 / 4) * stats.poisson.cdf(down - 4 * racks, 1)).sum(axis=0)
    found = fit.data["nodes_down"]
    assert (found["assumed_repair_s"], found["agrees"]) == (DAY, True)
    assert found["p99"]["fitted"] == pytest.approx(down[within >= 0.99][0], abs=1)
    assert found["mean"]["fitted"] == pytest.approx(2, rel=0.03)
    show(*fit_blocks(fit.record))
    assert "50% with 3 followers" in capsys.readouterr().out


def test_a_copy_on_the_next_node_is_lost_with_its_rack(tmp_path):
    text = fitted(tmp_path, blocks({1: 360, 4: 90}), whole_log=True).scenario_text
    local = {"checkpoint.local": {"interval": "5 min", "stall": "1 s", "replica": "node"}}
    (ledgers,) = replicate([loads(text, local | {"checkpoint.interval": "6 h"})], range(100))
    # Each of the 90 takes both copies, but for the few that strike a job that has none yet.
    assert ledgers["local_losses"].mean() == pytest.approx(90, rel=0.06)


@pytest.mark.parametrize("size", [2, 4, 9, 80])
def test_the_size_of_tied_bursts_comes_from_the_counts(tmp_path, size):
    faults = [(time, SHUFFLED[node]) for time, node in blocks({1: 360, size: 60})]
    fit = fitted(tmp_path, faults)
    # A Poisson number with mean m is m / (1 − e^−m) on average where it is not 0. Pairs need
    # m near 0, which is bounded by having no lone faults: 60 followers of 420 first faults.
    mean = optimize.brentq(lambda m: m / -math.expm1(-m) - (size - 1 + 1e-6), 1e-9, 100)
    burst = fit.data["model"]["sources"][0]["burst"]
    assert burst["followers"] == pytest.approx(max(mean, 60 / 420), rel=0.03)
    assert (burst["delay_s"], burst["within"]) == (0, "cluster")


@pytest.mark.parametrize(
    ("delay", "within"),
    [("0 s", "rack"), ("10 min", "rack"), ("2 min", "switch"), ("5 s", "cluster")],
)
def test_followers_land_where_the_log_has_them(delay, within):
    bursts = NODE | {"burst": {"followers": 3, "delay": delay, "within": within}}
    for fleet in drawn_fleets({"a": bursts, "b": NODE}, 3):
        choice = choose(fleet)
        _, (lumpy, lone) = choice.on(None, 400)
        assert (lumpy.burst.within, lone.burst) == (within, None)
        # Some 85 bursts give the mean of Poisson(3) to about 0.2.
        assert lumpy.burst.followers == pytest.approx(3, abs=0.7)


def test_slow_bursts_have_a_size_of_their_own():
    fast, slow = ({"followers": m, "delay": delay} for m, delay in ((2, "10 s"), (10, "6 h")))
    (fleet,) = drawn_fleets({"a": NODE | {"burst": fast}, "b": NODE | {"burst": slow}}, 1)
    first, second = choose(fleet).comparison.burst_fit.scales(intervals=True)
    assert covers(first.followers, 2)
    assert covers(second.followers, 10)
    assert first.followers.high < second.followers.low


def test_a_minority_of_bursts_among_neighbours_gets_a_source_of_its_own():
    rack, anywhere = ({"followers": 3, "delay": "0 s", "within": w} for w in ("rack", "cluster"))
    sources = {"a": NODE | {"burst": rack}, "b": NODE | {"burst": anywhere, "mtbf": "200 d"}}
    _, found = choose(*drawn_fleets(sources, 1)).on(None, 400)
    mtbfs = {source.burst.within: source.mtbf_s / DAY for source in found if source.burst}
    # The 90 bursts in racks give their rate to about 12%.
    assert mtbfs == pytest.approx({"rack": 400, "cluster": 200}, rel=0.3)


def test_one_outage_among_few_faults_stops_a_job_once(tmp_path):
    faults = sorted([*blocks({1: 19}), *((9.0 * DAY, node) for node in SHUFFLED[:100])])
    text = fitted(tmp_path, faults, whole_log=True).scenario_text
    (ledgers,) = replicate([loads(text)], range(200))
    assert ledgers["interruptions"].mean() == pytest.approx(20, rel=0.06)
    assert ledgers["faults"].mean() == pytest.approx(119, rel=0.06)


def test_racks_without_logged_repairs_are_not_repaired_at_once(tmp_path):
    text = fitted(tmp_path, blocks({1: 360, 4: 90})).scenario_text
    nodes, racks = (f.repair for f in loads(text, {"cluster.spare_nodes": 8}).failures)
    assert nodes == racks
    assert racks.mean > DAY


def test_nodes_down_by_hand():
    # Node 0 is down from 10 to 50, in two repairs that overlap, and node 1 from 40 to the end.
    times, lasts, nodes = np.array([10.0, 20, 40]), np.array([20.0, 30, 500]), np.array([0, 0, 1])
    assert _nodes_down(times, lasts, nodes, 100.0).tolist() == pytest.approx([1.0, 2, 2])


def test_the_real_trace_keeps_more_nodes_down_than_its_model(real_trace):
    data = simcluster.fit_log(real_trace, 400, whole_log=True).data
    assert not data["nodes_down"]["agrees"]
    slowest = data["models"]["bursts"]["scales"][-1]["delay_s"]
    assert (slowest["bound"], slowest["low"], slowest["high"]) == ("at_least", None, None)


def test_a_shape_at_the_end_of_its_range_is_a_bound(tmp_path, capsys):
    # Each node fails exactly every 100 days: the likelihood rises with the shape for ever.
    starts = np.random.default_rng(0).uniform(0, 100, 60)
    faults = sorted((t * DAY, n) for n, s in enumerate(starts) for t in np.arange(s, DAYS, 100))
    (tmp_path / "log").write_text("\n".join(["time_s,node", *(f"{t:.0f},n{n}" for t, n in faults)]))
    fit = simcluster.fit_log(tmp_path / "log", 60, goodput=False)
    shape = fit.data["models"]["weibull"]["shape"]
    assert (shape["bound"], shape["low"], shape["high"]) == ("at_least", None, None)
    assert any("cannot pin down the Weibull shape" in warning for warning in fit.data["warnings"])
    show(*fit_blocks(fit.record))
    assert "shape at least 10" in capsys.readouterr().out


def test_repairs_wider_than_the_range_are_a_bound(tmp_path):
    faults = [(time / 4, node) for time, node in blocks({1: 200})]
    fit = fitted(tmp_path, faults, lasts=[200 * DAY if n % 40 == 0 else 2 for n in range(200)])
    assert {"at_least", "at_most"} & set(map(str, fit.data["repairs"].values()))
    assert any("of repair times" in warning for warning in fit.data["warnings"])


def test_repairs_narrower_than_the_range_are_fixed():
    lasts = DAY + np.arange(100) % 7
    _, delay = repairs.repair_times(make_log(np.arange(100), np.arange(100), 9 * DAY, lasts), 1.0)
    assert (delay.distribution, delay.mean) == ("fixed", pytest.approx(lasts.mean()))
