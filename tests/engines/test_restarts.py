"""What a job has left after a full restart: its replica groups, and no local checkpoint."""

import math
import random
from itertools import count, islice

import pytest

from simcluster.scenario.derived import intervals
from simcluster.scenario.parsing.loading import loads
from tests.engines import generated
from tests.engines.helpers import goodput_and_error, ledgers_of
from tests.engines.test_equality import compare_engines

ELASTIC = """
cluster: {nodes: 256, spare_nodes: 0}
job: {step_time: 5 s, elastic: {group_nodes: 8}}
failures:
  node: {scope: node, mtbf: 100 d, repair: 3 d}
  power: {scope: cluster, mtbf: 30 d, kind: software}
checkpoint: {interval: 30 min, write_time: 20 s}
recovery: {detection: 1 min, restart: 5 min}
run: {horizon: 60 d}
"""
IN_RACKS = {"cluster": {"nodes_per_rack": 8, "spare_nodes": None}, "job.nodes_per_rack": 8}


@pytest.mark.parametrize(
    "settings",
    [{}, {"job.elastic.shrink": True}, IN_RACKS, IN_RACKS | {"job.elastic.group_nodes": 2}],
    ids=["pool", "shrink", "whole racks", "parts of racks"],
)
def test_a_full_restart_costs_an_elastic_job_only_its_recovery_and_lost_work(settings):
    """Each power cut takes 6 min of recovery and half an interval: 21 min in 30 days."""
    cut, error = goodput_and_error(ledgers_of(loads(ELASTIC, settings), 100))
    uncut, _ = goodput_and_error(
        ledgers_of(loads(ELASTIC, settings | {"failures.power": None}), 100)
    )
    assert cut == pytest.approx(uncut * (1 - 21 / (30 * 1440)), abs=error)


def test_an_elastic_job_of_single_nodes_trains_on_all_that_are_not_in_repair():
    """A node is in repair if it failed within 3 days: e^(-3/100) are healthy."""
    settings = {"job.elastic.group_nodes": 1, "failures.power.mtbf": "5 d"}
    ledgers = ledgers_of(loads(ELASTIC, settings), 100)
    training = ledgers["productive"] + ledgers["lost_work"]
    share = training.sum() / (training + ledgers["downsized"]).sum()
    assert share == pytest.approx(math.exp(-3 / 100), abs=0.001)
    assert not ledgers["waiting_for_nodes"].any()


@pytest.mark.parametrize("scenarios", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_engines_are_equal_on_elastic_jobs_that_can_run_short(scenarios, monkeypatch):
    monkeypatch.setattr(intervals, "SHORTEST_INTERVAL", 0)
    made = (generated.scenario(random.Random(seed)) for seed in count(10_000))
    short = (s for s in made if s.jobs[0].elastic and s.cluster.spare_nodes is not None)
    waits = [compare_engines(each)["waiting_for_nodes"].any() for each in islice(short, scenarios)]
    assert any(waits)


@pytest.mark.parametrize(
    ("limit", "queue", "interval", "kept"), [(4, 0.25, 3, 3), (10, 2, 4, 8)], ids=["4 h", "10 h"]
)
def test_an_allocation_keeps_only_its_durable_checkpoints(limit, queue, interval, kept):
    """Of each limit and queue, in hours, only whole durable intervals are kept: 3 of 4.25."""
    scenario = loads(f"""
        cluster: {{gpus: 8192}}
        job: {{allocation: {{limit: {limit} h, queue: {queue} h, save: false}}}}
        checkpoint:
          interval: {interval} h
          stall: 45 s
          local: {{interval: 5 min, stall: 2 s, restore: 30 s, replica: node}}
        recovery: {{restart: 6 min}}
        run: {{horizon: {100 * (limit + queue)} h}}
    """)
    ledgers = ledgers_of(scenario)
    assert (ledgers["productive"] / ledgers["wall"]).item() == pytest.approx(kept / (limit + queue))
