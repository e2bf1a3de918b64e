"""A bill covers nodes in repair, and the whole time from the first start to the last end."""

import pytest

import simcluster
from tests.study.helpers import run, scenario

DAY = 86400
REPAIRS = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {work: 30 d}
failures: {gpu: {scope: gpu, mtbf: 50000 h, repair: 3 d}}
checkpoint: {interval: daly, write_time: 1 min}
recovery: {detection: 2 min, restart: 8 min}
run: {replications: 200, traces: 0}
"""
JOBS = """
cluster: {gpus: 2048, gpu_hour_cost: 2}
jobs: {long: {gpus: 1024, work: 30 d}, short: {gpus: 1024, work: 3 d}}
checkpoint: {interval: never}
"""
GPUS_IN_REPAIR = 4096 / 50_000 * 72
"""Little's law: faults an hour, times the hours of a repair. Each takes a node out."""


@pytest.mark.parametrize(
    ("settings", "nodes_in_repair"),
    [
        ({}, GPUS_IN_REPAIR),
        ({"cluster__reentry": {"test": "1 d"}}, GPUS_IN_REPAIR * 4 / 3),
        ({"failures__gpu": {"scope": "rack", "mtbf": "100 d"}}, 128 / 100 * 3 * 4),
        (
            {"failures__gpu__notice": {"lead": "1 h", "precision": "50%"}, "job__on_notice": "now"},
            2 * GPUS_IN_REPAIR,
        ),
        ({"cluster__billing": "held"}, 0),
        ({"cluster__spare_nodes": 16}, 16),
    ],
    ids=["gpus", "reentry", "racks", "warnings", "held", "limited spares"],
)
def test_nodes_in_repair_are_paid_for(settings, nodes_in_repair):
    result = run(scenario(REPAIRS, **settings))
    (row,) = result.data["results"]
    extra = row["paid_gpu_hours"] / row["gpu_hours"] - 1
    assert extra == pytest.approx(nodes_in_repair / 512, rel=0.04)
    assert row["cost"] == pytest.approx(2 * row["paid_gpu_hours"])
    assert row["cost"] == pytest.approx(result.replications.cost.mean())
    assert row["paid_goodput"]["mean"] == pytest.approx(row["goodput"]["mean"] / (1 + extra))


def test_a_scripted_repair_is_paid_for_until_the_run_ends():
    """Two nodes for 10 days, a third from day 1 to 4, and again from day 9 to 10."""
    text = """
        cluster: {nodes: 2}
        failures: {node: {scope: node, events: [1 d, 9 d, 11 d], repair: 3 d}}
        checkpoint: {interval: never}
        recovery: {restart: 1 min}
        run: {horizon: 10 d}
    """
    (row,) = run(scenario(text)).data["results"]
    assert row["paid_gpu_hours"] == pytest.approx(8 * 24 * (2 * 10 + 3 + 1))


def test_a_replayed_log_pays_for_its_own_repairs(tmp_path):
    """Repairs of 2 and 4 days, beside 4 nodes for 20 days."""
    log = tmp_path / "faults.csv"
    log.write_text("start,end,node\n2025-03-02,2025-03-04,a\n2025-03-10,2025-03-14,b\n")
    source = {"log": str(log), "log_nodes": 4, "from": "2025-03-01", "to": "2025-03-21"}
    text = "cluster: {nodes: 4}\ncheckpoint: {interval: never}\nrun: {horizon: 20 d}"
    (row,) = run(scenario(text, failures__log=source, recovery__restart="1 min")).data["results"]
    assert row["paid_gpu_hours"] == pytest.approx(8 * 24 * (4 * 20 + 2 + 4))


@pytest.mark.parametrize(
    ("starts", "days"), [((0, 0), 30), ((0, 40), 43), ((5, 2), 33)], ids=["together", "gap", "late"]
)
def test_several_jobs_pay_from_the_first_start_to_the_last_end(starts, days, tmp_path):
    settings = {"jobs__long__start": f"{starts[0]} d", "jobs__short__start": f"{starts[1]} d"}
    result = run(scenario(JOBS, **settings), out=tmp_path / "out")
    rows = result.data["results"]
    assert [row["cost"] for row in rows] == pytest.approx([1024 * 24 * days * 2] * 2)
    assert result.replications.cost.sum() == pytest.approx(2048 * 24 * days * 2)
    finishes = [row["finish_time_s"]["p50"] / DAY for row in rows]
    assert finishes == [starts[0] + 30, starts[1] + 3]
    assert simcluster.check(tmp_path / "out")["agrees"]


def test_jobs_that_pay_for_what_they_hold_pay_only_while_they_run():
    rows = run(scenario(JOBS, cluster__billing="held")).data["results"]
    assert [row["cost"] for row in rows] == [1024 * 24 * 30 * 2, 1024 * 24 * 3 * 2]


def test_a_job_that_starts_later_makes_the_run_dearer_and_later():
    policies = {"together": {}, "in_turn": {"jobs.short.start": "30 d"}}
    found = simcluster.compare(scenario(JOBS, policies=policies), by="cost").data["compare"]
    own = {each["policy"]: each for each in found["rankings"][0]["choice"]["policies"]}
    for policy, days in (("together", 30), ("in_turn", 33)):
        assert own[policy]["cost"]["mean"] == pytest.approx(2048 * 24 * days * 2)
        assert own[policy]["finish_s"]["mean"] == pytest.approx(days * DAY)
