"""Jobs bound to racks, and groups that shrink, against binomials and cases worked by hand."""

import math

import pytest
from scipy.stats import binom

import simcluster
from simcluster.ledger import NS
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import loads, override
from tests.engines.helpers import as_lists, goodput_and_error, ledgers_of
from tests.scenario.helpers import refusal

ENGINES = ["kernel", "simpy"]
FREE = loads("""
    cluster: {racks: 6, nodes_per_rack: 5, gpus_per_node: 4, spare_racks: 1}
    job: {nodes_per_rack: 4}
    failures: {tray: {scope: node, mtbf: 10 d, repair: {distribution: exponential, mean: 1 d}}}
    checkpoint: {interval: 1 s}
    recovery: {restart: 0 s}
    run: {horizon: 100 d}
""")
DOWN = -math.expm1(-0.1)
"""Nodes in repair go on failing, so a node is whole if no repair of an M/G/∞ queue is open."""


def enough(needed, racks, size, need):
    return binom.sf(needed - 1, racks, binom.sf(need - 1, size, 1 - DOWN))


@pytest.mark.parametrize(("need", "spare"), [(4, 0), (4, 1), (4, 2), (3, 0), (5, 3)])
def test_with_free_recovery_goodput_is_the_two_level_binomial(need, spare):
    scenario = override(FREE, {"job.nodes_per_rack": need, "cluster.spare_racks": spare})
    goodput, error = goodput_and_error(ledgers_of(scenario, 1500))
    assert abs(goodput - enough(6, 6 + spare, 5, need)) <= 4 * error < 0.01


def test_the_row_tells_of_short_racks_and_idle_gpus():
    (row,) = simcluster.run(FREE, engine="kernel").record.results
    racks, short = row.racks, binom.sf(1, 5, DOWN)
    assert (racks.held, racks.spare, racks.one_fault["tray"].gpus_stopped) == (6, 1, 96)
    assert racks.mean_short == pytest.approx(7 * short, rel=0.1)
    assert racks.any_short == pytest.approx(1 - (1 - short) ** 7, rel=0.1)
    assert racks.idle_gpus == pytest.approx(140 * (1 - DOWN) - 96 * enough(6, 7, 5, 4), rel=0.03)


def scripted(settings):
    text = """
        cluster: {racks: 2, nodes_per_rack: 3, gpus_per_node: 1}
        job: {nodes_per_rack: 2}
        failures: {tray: {scope: node, events: [{at: 100 s, part: 0}], repair: 500 s}}
        checkpoint: {interval: 50 s}
        recovery: {restart: 10 s}
        run: {horizon: 1000 s}
    """
    return loads(text, settings)


def seconds(scenario, engine, *fields):
    ledgers = ledgers_of(scenario, 1, engine)
    return [ledgers[field].sum() / (1 if field == "racks_let_go" else NS) for field in fields]


def at(*events):
    return {"failures.tray.events": [{"at": f"{time} s", "part": part} for time, part in events]}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("settings", "waiting", "let_go"),
    [
        (at((100, 0), (200, 3)), 0, 0),
        # The other rack's spare is no help, and the rack is whole again with its first repair.
        (at((100, 0), (200, 1)), 400, 1),
        # The spare failed first, which did not stop the job.
        (at((100, 2), (200, 1)), 400, 1),
        (at((100, 0), (200, 1)) | {"cluster.spare_racks": 1}, 0, 1),
        # The spare rack is short too, until 550 s.
        (at((50, 6), (60, 7), (100, 0), (200, 1)) | {"cluster.spare_racks": 1}, 350, 1),
        # Both racks are let go. The second is whole at 800 s.
        (at((100, 0), (200, 1), (300, 3), (400, 4)), 600, 2),
    ],
)
def test_a_spare_helps_only_its_own_rack(engine, settings, waiting, let_go):
    found = seconds(scripted(settings), engine, "waiting_for_nodes", "racks_let_go")
    assert found == [waiting, let_go]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("replica", "lost"), [("node", 200), ("rack", 0)])
def test_a_rack_that_is_let_go_takes_its_local_checkpoints_along(engine, replica, lost):
    local = {"interval": "never", "local": {"interval": "10 s", "replica": replica}}
    settings = at((100, 2), (200, 1)) | {"checkpoint": local, "cluster.spare_racks": 1}
    assert seconds(scripted(settings), engine, "lost_work") == [lost]


THREE_RACKS = loads("""
    cluster: {racks: 3, nodes_per_rack: 2}
    job: {nodes_per_rack: 2, step_time: 1 s, elastic: {group_nodes: 2}}
    failures: {tray: {scope: node, events: [{at: 0, part: 0}, {at: 0, part: 2}], repair: 1 d}}
    checkpoint: {interval: never}
    recovery: {restart: 0 s}
    run: {horizon: 600 s}
""")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("settings", "productive"),
    [
        ({}, 200),
        ({"job.elastic.shrink": True}, 400),
        ({"job.elastic.group_nodes": 1}, 400),
        ({"cluster.spare_racks": 1}, 400),
        ({"cluster.spare_racks": 1, "job.elastic.shrink": True}, 500),
        # Two thirds for 300 s, a pause of 6 s as it shrinks and another as it grows.
        ({"job.elastic": {"shrink": True, "resize": "6 s"}, "failures.tray.repair": "306 s"}, 488),
        ({"job.nodes_per_rack": None, "cluster.spare_nodes": 1, "job.elastic.shrink": True}, 500),
    ],
)
def test_two_of_three_racks_lack_a_node(engine, settings, productive):
    found = seconds(override(THREE_RACKS, settings), engine, "productive")
    assert found == pytest.approx([productive])


@pytest.mark.parametrize(("shrink", "loss"), [(False, 1 - 0.999**64), (True, 1 - 0.999**4)])
def test_a_thousandth_of_the_gpus_down_in_groups_of_16_nodes(shrink, loss):
    assert round(100 * loss, 2) == (0.40 if shrink else 6.20)
    scenario = loads(f"""
        cluster: {{racks: 64, nodes_per_rack: 16, gpus_per_node: 4}}
        job: {{nodes_per_rack: 16, step_time: 1 ms, elastic: {{group_nodes: 16, shrink: {shrink}}}}}
        failures: {{gpu: {{scope: gpu, mtbf: {-1 / math.log(0.999)} d, repair: 1 d}}}}
        checkpoint: {{interval: never}}
        recovery: {{restart: 0 s}}
        run: {{horizon: 60 d}}
    """)
    ledgers = ledgers_of(scenario, 500)
    goodput, error = goodput_and_error(ledgers)
    assert abs(1 - goodput - loss) <= 4 * error < 0.015 * loss
    assert ledgers.source_downsized.sum() == pytest.approx(ledgers["downsized"].sum())


@pytest.mark.parametrize(
    "settings",
    [{}, {"job.step_time": "5 s", "job.elastic": {"group_nodes": 4, "shrink": True}}],
)
def test_the_engines_are_equal_on_256_racks(settings):
    harsh = {"failures.tray.mtbf": "1500 h", "run.horizon": "3 d", "cluster.billing": "held"}
    scenario = simcluster.load("nvl72-training", settings | harsh | {"cluster.spare_racks": 40})
    ledgers = ledgers_of(scenario, 2)
    assert (
        ledgers["waiting_for_nodes"].any()
        or ledgers["downsized"].any()
        or ledgers["racks_let_go"].any()
    )
    assert as_lists(ledgers) == as_lists(ledgers_of(scenario, 2, "simpy"))


def test_a_bound_scenario_is_stored_whole_and_has_its_step_in_the_waterfall():
    assert loads(dump(FREE)) == FREE
    costly = override(FREE, {"checkpoint": {"interval": "1 h", "stall": "10 s"}})
    (found,) = simcluster.validate(costly, replications=50)["results"]
    changes = {step["assumption"]: step["change"] for step in found["waterfall"]}
    assert changes["racks"] < -0.05 < changes["spares"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"job.nodes_per_rack": 6}, "a rack has only 5 nodes"),
        ({"cluster.spare_nodes": 5}, "remove it, or write spare_racks"),
        ({"cluster.nodes": 31}, "no whole number of racks of 5"),
        ({"job.nodes": 10}, "do not fill racks of 4"),
        ({"job.nodes": 28}, "it needs 7 racks, and the cluster has 6"),
        ({"job.step_time": "1 s", "job.elastic.group_nodes": 6}, "groups stay in their racks"),
        ({"jobs": {"a": {"nodes": 4, "nodes_per_rack": 4}, "b": {"nodes": 4}}}, "must be alike"),
    ],
)
def test_what_does_not_fit_the_racks_is_refused(settings, message):
    assert message in refusal(override, FREE, settings)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_slow_part_that_is_left_with_one_rack_and_met_with_another_is_noticed_afresh(engine):
    """The second row is slow from 150 s. The job leaves it and enters it again at 200 s."""
    slow = {"scope": "row", "events": [{"at": "150 s", "part": 1}], "speed": "50%"}
    settings = at((100, 6), (200, 7)) | {
        "cluster": {"racks": 3, "spare_racks": 1, "domains": {"row": {"racks": 2}}},
        "stragglers.slow": slow,
        "job.eviction": {"below": "60%", "after": "100 s"},
        "run.horizon": "290 s",
    }
    assert ledgers_of(scripted(settings), 1, engine)["evictions"].item() == 0


def test_parts_that_are_swapped_out_on_false_warnings_count_as_in_repair():
    notice = {"lead": "1 s", "precision": "50%"}
    warned = override(FREE, {"failures.tray.notice": notice, "job.on_notice": "now"})
    (row,) = simcluster.run(warned, engine="kernel", replications=64).record.results
    assert row.racks.gpus_in_repair == pytest.approx(140 * -math.expm1(-0.2), rel=0.04)
