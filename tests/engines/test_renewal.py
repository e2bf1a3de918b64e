"""Long-run goodput under each policy and practice, against a result derived for it."""

import math

import numpy as np
import pytest
from scipy.stats import binom

from simcluster.scenario.parsing.loading import loads
from tests.engines.helpers import goodput_and_error, ledgers_of

HOUR, HORIZON = 3600, 2 * 365 * 86_400
NODES, MTBF = 40, 10 * HOUR
"""The MTBF is the job's."""
RATE = 1 / MTBF
INTERVAL, STALL = 3000, 200
CYCLES = 1 / math.expm1((INTERVAL + STALL) / MTBF)
"""How many checkpoints commit between a restore and the next fault, on average."""

SCENARIO = f"""
cluster: {{nodes: {NODES}}}
failures: {{node: {{scope: node, mtbf: {NODES * MTBF} s}}}}
checkpoint: {{interval: {INTERVAL} s, stall: {STALL} s}}
recovery: {{restart: 0 s}}
run: {{horizon: {HORIZON} s}}
"""
NO_WORK_LOST = {"job.step_time": "1 ms", "checkpoint": {"interval": "1 steps", "stall": 0}}


def assert_goodput(settings, expected, replications=100):
    """A run ends with unsaved work, which an MTBF allows for."""
    goodput, error = goodput_and_error(ledgers_of(loads(SCENARIO, settings), replications))
    assert abs(goodput - expected) <= 4 * error + MTBF / HORIZON < 0.006


def nodes_down(spares, repair):
    """Nodes in repair go on failing, so each is an M/G/∞ queue of its own, whoever holds it."""
    return binom(NODES + spares, -math.expm1(-repair / (NODES * MTBF)))


@pytest.mark.parametrize("spares", [0, 2, 4])
def test_a_job_waits_while_more_nodes_are_in_repair_than_there_are_spares(spares):
    repair = {"distribution": "lognormal", "mean": "15 h", "sigma": 0.7}
    settings = {"failures.node.repair": repair, "cluster.reentry.test": "5 h"}
    settings |= NO_WORK_LOST | {"cluster.spare_nodes": spares}
    assert_goodput(settings, nodes_down(spares, 20 * HOUR).cdf(spares), 200)


def test_an_elastic_job_trains_on_every_healthy_node_that_it_has_room_for():
    settings = {"cluster.spare_nodes": 3, "failures.node.repair": "50 h"}
    settings |= NO_WORK_LOST | {"job.elastic": {"group_nodes": 1}}
    down = np.arange(NODES + 4)
    short = nodes_down(3, 50 * HOUR).pmf(down) @ np.maximum(down - 3, 0)
    assert_goodput(settings, 1 - short / NODES)


def test_a_replica_group_trains_unless_it_was_hit_within_its_recovery_time():
    settings = {"job.elastic": {"group_nodes": 4}, "recovery.restart": "12 h"}
    assert_goodput(NO_WORK_LOST | settings, math.exp(-RATE / 10 * 12 * HOUR))


def test_a_ladder_costs_the_mean_of_the_rungs_that_are_tried():
    ladder = [
        {"name": "quick", "reschedule": "10 min", "success": "60%"},
        {"name": "elsewhere", "reschedule": "9 h", "handles": ["software"]},
        {"name": "requeue", "reschedule": "1 h", "success": "75%"},
        {"name": "person", "detection": "5 h", "reschedule": "3 h"},
    ]
    down = 300 + 600 + 0.4 * (HOUR + 0.25 * 8 * HOUR)
    settings = {"recovery": {"detection": "5 min", "ladder": ladder}}
    assert_goodput(settings, INTERVAL * CYCLES / (MTBF + down))


def test_each_corrupt_checkpoint_costs_one_more_interval():
    settings = {"checkpoint.corrupt": "40%", "checkpoint.keep": 200}
    assert_goodput(settings, INTERVAL * (CYCLES - 0.4 / 0.6) / MTBF)


def test_work_is_kept_only_while_no_silent_corruption_is_waiting_to_be_noticed():
    clean_spells = RATE * math.exp(-RATE * 4 * HOUR)
    # A checkpoint is clean if it fell due before the onset, though its pause may end after it.
    kept = INTERVAL * CYCLES * math.exp(RATE * STALL)
    assert_goodput({"failures.node.latent": "4 h", "checkpoint.keep": 200}, clean_spells * kept)


@pytest.mark.parametrize("on_notice", ["now", "batch"])
def test_a_grace_period_too_short_for_the_save_avoids_no_fault(on_notice):
    settings = {"job.on_notice": on_notice, "checkpoint.interval": "never"}
    settings |= {"failures.node.notice.lead": f"{STALL - 1} s"}
    ledgers = ledgers_of(loads(SCENARIO, settings), 20)
    assert ledgers["planned_stops"].min() > 1500
    assert not ledgers["checkpoints"].any()


def test_an_eviction_costs_the_wait_to_notice_and_the_stop():
    settings = {
        "failures": None,
        "stragglers.hot": {"scope": "node", "mtbf": "4000 h", "speed": "50%", "lasts": "30 d"},
        "stragglers.hot.age": 0,
        "job.eviction": {"below": "50%", "after": "40 min"},
        "checkpoint": {"interval": "never", "stall": "4 min"},
        "recovery": {"detection": "1 h", "reschedule": "6 min", "restart": "10 min"},
    }
    # To first order in the 1% of stops that overlap.
    assert_goodput(settings, 1 - (0.5 * 40 + 4 + 6 + 10) / 60 / 100)


@pytest.mark.parametrize("elastic", [False, True])
@pytest.mark.parametrize(
    "repair",
    [
        "50 h",
        {"distribution": "exponential", "mean": "50 h"},
        {"distribution": "lognormal", "mean": "50 h", "sigma": 1.5},
    ],
)
@pytest.mark.parametrize("horizon", ["1 min", "1 d", "10 d"])
def test_repairs_are_in_their_steady_state_from_the_start(horizon, repair, elastic):
    settings = {"cluster.spare_nodes": 5, "failures.node.repair": repair, "run.horizon": horizon}
    down, expected = np.arange(NODES + 6), nodes_down(5, 50 * HOUR).cdf(5)
    if elastic:
        settings["job.elastic"] = {"group_nodes": 1}
        expected = 1 - nodes_down(5, 50 * HOUR).pmf(down) @ np.maximum(down - 5, 0) / NODES
    goodput, error = goodput_and_error(ledgers_of(loads(SCENARIO, NO_WORK_LOST | settings), 20_000))
    assert abs(goodput - expected) < 4 * error < (0.002 if elastic else 0.015)


def test_without_open_repairs_the_first_minute_has_every_node():
    settings = {"cluster.spare_nodes": 1, "failures.node.repair": "50 h", "run.horizon": "1 min"}
    scenario = loads(SCENARIO, NO_WORK_LOST | settings | {"cluster.open_repairs": "none"})
    assert not ledgers_of(scenario, 1000)["waiting_for_nodes"].any()


@pytest.mark.parametrize(
    "repair",
    [
        "50 h",
        {"distribution": "exponential", "mean": "50 h"},
        {"distribution": "lognormal", "mean": "50 h", "sigma": 2},
    ],
)
def test_a_fleet_of_some_age_is_as_a_new_one_that_long_after(repair):
    settings = NO_WORK_LOST | {"cluster.spare_nodes": 3, "failures.node.repair": repair}
    aged = {"failures.node.age": "40 h", "run.horizon": "30 h"}
    waited = {"failures.node.age": "new", "job.start": "40 h", "run.horizon": "70 h"}
    (one, error), (other, other_error) = (
        goodput_and_error(ledgers_of(loads(SCENARIO, settings | each), 20_000))
        for each in (aged, waited)
    )
    assert abs(one - other) < 4 * math.hypot(error, other_error) < 0.02
