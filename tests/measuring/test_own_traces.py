"""Logs that are written from simulated runs, whose true ledgers are known."""

import pytest

import simcluster
from tests.measuring.helpers import simulated_run, write_table

PLAIN = """
cluster: {nodes: 1}
job: {step_time: 12.305 s, work: 20000 steps}
failures: {faults: {scope: cluster, mtbf: 2 h}}
checkpoint: {interval: 100 steps, stall: 30 s}
recovery:
  detection: 2 min
  reschedule: {distribution: lognormal, mean: 10 min, sigma: 0.8}
  restart: 3 min
"""
CASES = {
    "plain": ({}, 1),
    "every tenth step": ({}, 10),
    "interval off the records": ({"checkpoint.interval": "137 steps"}, 10),
    "short saves off the records": ({"checkpoint": {"interval": "37 steps", "stall": "4 s"}}, 10),
    "a save in every second gap": ({}, 50),
    "background saves": ({"checkpoint": {"mode": "async", "write_time": "5 min", "drag": "5%"}}, 1),
    "steps of minutes": (
        {"job": {"step_time": "132 s", "work": "3000 steps"}, "checkpoint.interval": "9 steps"},
        1,
    ),
    "quick restarts": (
        {"recovery": {"detection": "0 s", "reschedule": "5 s", "restart": "9 s"}},
        1,
    ),
    "mostly down": ({"failures.faults.mtbf": "20 min"}, 5),
    "bursts": ({"failures.faults.burst": {"followers": 2, "delay": "20 min"}}, 1),
    "maintenance": ({"failures.upkeep": {"scope": "cluster", "mtbf": "5 h", "kind": "planned"}}, 1),
}


@pytest.mark.parametrize("whole_seconds", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_goodput_comes_back(tmp_path, case, whole_seconds):
    settings, every = CASES[case]
    scenario = simcluster.override(simcluster.loads(PLAIN), settings)
    records, ledger = simulated_run(scenario, 0, every)
    records = [(int(time) if whole_seconds else time, step) for time, step in records]
    run = simcluster.measure(write_table(tmp_path / "log.csv", records)).record
    assert run.goodput == pytest.approx((ledger["productive"] / ledger["wall"]).item(), abs=0.002)
    assert sum(run.ledger_s.values()) == pytest.approx(run.wall_s)
    assert run.interruptions <= (ledger["recoveries"] + ledger["planned_stops"]).item()
