import pytest

import simcluster
from tests.decide.helpers import KERNEL, ONE_FAULT, case

# A job that pauses 1 min in 10 has a goodput of 90%, and one that never checkpoints has 100%.
TWO_JOBS = """
cluster: {nodes: 4}
jobs: {big: {nodes: 3}, small: {nodes: 1}}
checkpoint: {interval: 9 min, stall: 1 min}
run: {horizon: 100 min}
policies:
  for small: {jobs.small.checkpoint.interval: never}
  for big: {jobs.big.checkpoint.interval: never}
"""


def test_run_and_compare_give_one_ranking_of_two_jobs_that_want_different_policies():
    scenario = simcluster.loads(TWO_JOBS)
    for command in (simcluster.run, simcluster.compare):
        together, big, small = command(scenario, **KERNEL).contests
        assert [(each.job, each.best) for each in (together, big, small)] == [
            (None, "for big"),
            ("big", "for big"),
            ("small", "for small"),
        ]
        first = together.policies[0]
        assert first.goodput.mean == pytest.approx((3 * 1.0 + 0.9) / 4)
        assert together.lead_over("for small").mean == pytest.approx((3 * 0.1 - 0.1) / 4)
        assert first.gpu_hours == pytest.approx(0.05 * 32 * 100 / 60)


def test_the_leaders_are_those_that_compare_cannot_separate():
    policies = {f"{n}": {"checkpoint.interval": f"{n}m"} for n in (17, 19, 22, 25, 30, 60)}
    scenario, options = case("llama3-sync", policies=policies), {"replications": 30, **KERNEL}
    first = simcluster.compare(scenario, **options).data["compare"]["rankings"][0]["policies"][0]
    (contest,) = simcluster.run(scenario, **options).contests
    assert contest.leaders == [first["policy"], *first["indistinguishable_from"]]
    assert "19" in contest.leaders and "60" not in contest.leaders


def test_wins_and_ties_over_a_sweep():
    text = (
        "policies: {same: {}, often: {}, never: {checkpoint.interval: never}}\n"
        "sweep: {checkpoint.stall: [1 s, 10 min]}"
    )
    cheap, dear = simcluster.run(simcluster.loads(ONE_FAULT + text), **KERNEL).contests
    assert (cheap.leaders, cheap.best, dear.best) == (["often", "same"], None, "never")


def test_one_policy_has_no_ranking_and_one_replication_has_no_winner():
    assert simcluster.run(simcluster.loads(ONE_FAULT), **KERNEL).contests == []
    scenario = case("llama3-sync", policies={"a": {}, "b": {"checkpoint.interval": "2 h"}})
    assert simcluster.run(scenario, replications=1, **KERNEL).contests[0].best is None
