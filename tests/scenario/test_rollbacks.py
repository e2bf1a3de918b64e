"""A named interval counts only the faults that roll work back."""

import math

import pytest
from pytest import approx

from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.parsing.loading import loads, override
from simcluster.study.replicate import replicate
from tests.scenario.helpers import DAY, HOUR

ELASTIC = """
cluster: {nodes: 2048}
job: {step_time: 5 s, elastic: {group_nodes: 16}}
failures:
  gpu: {scope: gpu, mtbf: 50000 h}
checkpoint: {write_time: 2 min}
recovery: {detection: 30 s, restart: 5 min}
run: {horizon: 20 d}
"""
MTBF = 50_000 * HOUR / 16384
RIGID = {"job.elastic": None}


def goodput(scenario, runs=50):
    (ledgers,) = replicate([scenario], range(runs))
    return ledgers["productive"].sum() / ledgers["wall"].sum()


@pytest.mark.parametrize("groups", [128, 16])
def test_an_elastic_job_does_not_save_for_faults_that_cost_it_one_step(groups):
    """A fault costs its detection, half a step, and one group's share of the restart."""
    scenario = loads(ELASTIC, {"job.elastic.group_nodes": 2048 // groups})
    assert goodput(scenario) == approx(1 - (30 + 2.5 + 300 / groups) / MTBF, abs=2e-4)


@pytest.mark.parametrize(
    ("settings", "mtbf"),
    [
        ({"failures.power": {"scope": "cluster", "mtbf": "10 d"}}, 10 * DAY),
        ({"failures.sdc": {"scope": "node", "mtbf": "20480 d", "latent": "1 min"}}, 10 * DAY),
        ({"job.elastic.min_groups": 128}, MTBF),
        # A second fault must come in the 330 s for which the first one's group is out.
        ({"job.elastic.min_groups": 127}, MTBF * (1 + MTBF / 330)),
        (RIGID, MTBF),
        (RIGID | {"failures.gpu.burst": {"followers": 3, "delay": "1 s"}}, 4 * MTBF),
        (RIGID | {"failures": None, "job.allocation": {"limit": "1 d", "save": False}}, DAY),
        *(
            (RIGID | {"failures.gpu.notice": {"lead": "1 d", "share": "75%"}, **job}, mtbf)
            for job, mtbf in [
                ({"job.on_notice": "ignore"}, MTBF),
                ({"job.on_notice": "now"}, 4 * MTBF),
                ({"job.on_notice": "batch"}, 4 * MTBF),
                ({"job.on_notice": "batch", "job.notice_margin": "1 min"}, MTBF),
            ]
        ),
    ],
)
def test_youngs_interval_follows_the_time_between_rollbacks(settings, mtbf):
    scenario = loads(ELASTIC, settings | {"checkpoint.interval": "young"})
    durable = intervals(scenario, scenario.jobs[0]).durable
    assert durable == approx(math.sqrt(2 * 120 * mtbf), rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"job.elastic.min_groups": 126, "recovery.restart": "1 h"},
        {"job.elastic.min_groups": 126, "failures.gpu.burst": {"followers": 2, "delay": "1 min"}},
        {"job.elastic.min_groups": 120, "cluster.spare_nodes": 4, "failures.gpu.repair": "1 d"},
        {"job.elastic": {"min_groups": 127, "below_min": "wait"}, "recovery.restart": "1 h"},
        RIGID | {"failures.gpu.burst": {"followers": 4, "delay": "2 min"}},
        RIGID
        | {"checkpoint.local": {"interval": "1 min", "stall": "1 s", "replica": "node"}}
        | {"job.allocation": {"queue": "1 min"}}
        | {"recovery.ladder": [{"name": "a", "success": "80%"}, {"name": "b", "requeue": True}]},
    ],
)
def test_no_interval_on_a_grid_is_much_better_than_the_named_one(settings):
    scenario = loads(ELASTIC, settings)
    grid = ("30 min", "1 h", "2 h", "4 h", "8 h", "never")
    best = max(goodput(override(scenario, {"checkpoint.interval": each})) for each in grid)
    assert goodput(scenario) > best - 0.005
