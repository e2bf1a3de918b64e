"""Searches follow the objective that was asked for. Each expected value is derived in its test."""

import math

import pytest
from scipy.optimize import brentq
from scipy.stats import norm, poisson

import simcluster
from simcluster.analytic.formulas import fixed_work_wall
from simcluster.decide.sensitivity import improvements
from simcluster.report.answer import sentences
from simcluster.report.view import ResultView
from simcluster.scenario.derived.interval_rules import daly_interval
from tests.decide.helpers import KERNEL, ONE_FAULT

MINUTE, HOUR, DAY = 60, 3600, 86_400
ON_TIME = "deadline_met>=90%"

TIGHT_DEADLINE = """
cluster: {gpus: 1024}
job: {work: 24 h, deadline: 24.5 h}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: daly, write_time: 5 min}
recovery: {restart: 10 min}
"""
OTHER_TIGHT_DEADLINE = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {work: 6 h, deadline: 370 min, step_time: 10 s}
failures: {gpu: {scope: gpu, mtbf: 30000 h}}
checkpoint: {interval: 30 min, write_time: 4 min}
recovery: {detection: 5 min, restart: 10 min}
"""


def optimized(text, settings=None, **question):
    return simcluster.optimize(simcluster.loads(text, settings), **question, **KERNEL)


def said(result):
    return " ".join(sentences(ResultView(result)))


def best_of(found):
    return next(each for each in found["choice"]["policies"] if each["policy"] == "best")


@pytest.mark.parametrize(
    ("text", "work_h", "mtbf_h", "most_saves"),
    [(TIGHT_DEADLINE, 24, 50_000 / 1024, 6), (OTHER_TIGHT_DEADLINE, 6, 30_000 / 4096, 2)],
)
@pytest.mark.parametrize("goal", [{"by": "deadline"}, {"require": "deadline_met>=35%"}])
def test_a_tight_deadline_needs_few_checkpoints(text, work_h, mtbf_h, most_saves, goal):
    """The slack pays for only so many saves. With no more, a run is on time if no fault comes.

    A fault just after a save can be made up too, which adds under 2 points.
    """
    result = optimized(text, **goal)
    found, no_fault = result.data["optimize"], math.exp(-work_h / mtbf_h)
    assert (found["interval_s"] or math.inf) >= work_h * HOUR / (most_saves + 1)
    met = best_of(found)["deadline_met"]
    assert met["mean"] == pytest.approx(no_fault, abs=4 * met["standard_error"])
    assert result.data["results"][0]["deadline_met"] == 0


def test_a_requirement_gives_up_no_more_goodput_than_it_must():
    """Daly's interval is 2.8 h, so the best with 6 saves or fewer is the shortest: 24 h / 7."""
    found = optimized(TIGHT_DEADLINE, require="deadline_met>=35%").data
    assert 24 * HOUR / 7 <= found["interval_s"] <= 24 * HOUR / 6


def test_a_requirement_that_no_interval_meets_is_said_to_be_out_of_reach():
    assert said(optimized(TIGHT_DEADLINE, require=ON_TIME)).startswith("No checkpoint interval")


def test_where_every_interval_is_on_time_the_best_for_goodput_is_kept():
    loose = {"job.deadline": "10 d"}
    by_deadline = optimized(TIGHT_DEADLINE, loose, by="deadline")
    assert by_deadline.data["interval_s"] == optimized(TIGHT_DEADLINE, loose).data["interval_s"]


MOST_WORK = """
cluster: {gpus: 2048, gpu_hour_cost: 2.5}
job:
  work: 1000000 steps
  step_time: 4 s
  deadline: 60 d
  overheads: {eval: 0.4%}
  allocation: {limit: 24 h, queue: {distribution: exponential, mean: 30 min}, save: true}
failures:
  unexpected: {scope: node, observed: {faults: 419, over: 54 d, parts: 2048}}
checkpoint: {interval: 800 steps, parameters: 175B, bytes_per_parameter: 14, stall: 10 s}
storage: {bandwidth: 50 GB/s}
recovery: {detection: 10 min, reschedule: 5 min, restart: 6 min, restore: 1 min}
"""


@pytest.mark.slow
def test_the_most_work_that_fits_a_deadline():
    """A fault a day costs 22 min and half an interval of 53: 3.4%. Saves of 59 s take 1.8%, a day's
    queue and restart 2.6%, and evaluation 0.4%. That leaves 92% of 60 d, less 0.3 d of spread.
    """
    result = optimized(MOST_WORK, key="job.work", require=ON_TIME)
    assert result.data["value"] == pytest.approx(55 * DAY, abs=0.4 * DAY)
    found = result.data["optimize"]
    assert found["settings"]["job.work"].endswith(" steps")
    assert 0.88 < best_of(found)["deadline_met"]["mean"] < 0.96
    assert found["choice"]["leaders"] == ["best"]
    assert said(result).startswith("The most job.work that meets deadline_met>=90% is")


TOKENS = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {tokens: 10B, tokens_per_gpu_second: 100, deadline: 20 d}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: 30 min, write_time: 1 min}
recovery: {detection: 2 min, restart: 8 min}
"""


@pytest.mark.slow
def test_the_most_tokens_that_a_budget_buys():
    """3 million is 366 h of the cluster. The exact formula gives the work that takes so long."""

    def wall(work):
        return fixed_work_wall(work, 1800, 60, 50_000 * HOUR / 4096, 120, 480)

    work = brentq(lambda work: wall(work) - 3e6 / (2 * 4096) * HOUR, DAY, 20 * DAY)
    found = optimized(TOKENS, key="job.tokens", require="cost<=3M").data
    assert found["value"] == pytest.approx(work * 4096 * 100, rel=0.003)
    assert found["optimize"]["settings"]["job.tokens"] == f"{found['value'] / 1e9:g}B"


def test_the_earliest_deadline_and_the_most_work_by_hand():
    """The hour takes 4,180 s with its fault. 75 min fit 3,860 s of work, with one more save."""
    earliest = optimized(ONE_FAULT, key="job.deadline", require=ON_TIME)
    assert 4180 <= earliest.data["value"] < 4180 * 1.002
    assert (
        3860 / 1.002 < optimized(ONE_FAULT, key="job.work", require=ON_TIME).data["value"] <= 3860
    )


@pytest.mark.parametrize("goal", [{}, {"by": "cost"}])
def test_the_amount_of_work_needs_a_requirement(goal):
    with pytest.raises(simcluster.InputError, match="most that meets a requirement"):
        optimized(ONE_FAULT, key="job.work", **goal)


WORK_AT_ONE_SIZE = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {work: 30 d, deadline: 32 d}
failures: {gpu: {scope: gpu, mtbf: 20000 h}}
checkpoint: {interval: daly, write_time: 1 min}
recovery: {detection: 2 min, restart: 8 min}
run: {replications: 200}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("work_d", "deadline_d"), [(30, 32), (4, 9)])
def test_the_size_that_meets_a_deadline_does_all_the_work(work_d, deadline_d):
    """The first is about 4,096 × 30 d ÷ (0.885 × 32 d), and a little more to be on time 9 in 10.

    Each fault costs 10 min and a uniform part of an interval, and their count is Poisson.
    """

    def lateness(gpus):
        mtbf, work = 20_000 * HOUR / gpus, work_d * DAY * 4096 / gpus
        interval = daly_interval(60, mtbf)
        mean = fixed_work_wall(work, interval, 60, mtbf, 120, 480)
        spread = math.sqrt(mean / mtbf * ((600 + interval / 2) ** 2 + interval**2 / 12))
        return mean + norm.ppf(0.9) * spread - deadline_d * DAY

    job = {"job": {"work": f"{work_d} d", "deadline": f"{deadline_d} d"}}
    found = optimized(WORK_AT_ONE_SIZE, job, key="cluster.gpus", require=ON_TIME).data
    assert found["value"] == pytest.approx(brentq(lateness, 512, 8192), rel=0.01)


def test_rare_long_waits_count_in_the_size_of_the_spare_pool():
    """One run in 6 has a fault, and without a spare then waits 60 d. One spare of 8 costs 11%."""
    text = """
    cluster: {nodes: 8, open_repairs: none}
    job: {work: 1 d}
    failures: {node: {scope: node, mtbf: 44 d, repair: 60 d}}
    checkpoint: {interval: 1 h, stall: 1 s}
    recovery: {restart: 1 min}
    """
    assert optimized(text, key="cluster.spare_nodes").data["value"] >= 2


def test_advice_reaches_a_key_that_the_policy_sets():
    policies = {"policies": {"a": {"checkpoint.interval": "5 min"}, "b": {}}}
    scenario = simcluster.loads(ONE_FAULT, policies)
    for row, policy in enumerate("ab"):
        best = simcluster.optimize(scenario, policy=policy, **KERNEL).data
        advised = simcluster.override(scenario, best["optimize"]["settings"])
        assert simcluster.run(advised, **KERNEL).data["results"][row]["goodput"] == best["goodput"]
    assert list(best["optimize"]["settings"]) == ["checkpoint.interval"]


HELD = """
cluster: {nodes: 1, gpus_per_node: 1, gpu_hour_cost: 1, billing: held}
job: {work: 10 h, deadline: 15.5 h, overheads: {eval: 0%}}
failures: {node: {scope: node, events: [0 s], repair: 4 h}}
checkpoint: {interval: never}
recovery: {restart: 2 h}
"""


@pytest.mark.parametrize(
    ("by", "first", "gain"),
    [
        ("finish", "failures.node.repair", 2 * HOUR),
        ("cost", "recovery.restart", 1),
        ("goodput", "failures.node.repair", 10 / 14 - 10 / 16),
    ],
)
def test_sensitivity_ranks_by_the_objective(by, first, gain):
    """The wait of 4 h for a repair is the longer stop, but only the restart of 2 h is billed."""
    scenario = simcluster.loads(HELD, {"cluster.spare_nodes": 0})
    found = simcluster.sensitivity(scenario, by=by, **KERNEL).data["sensitivity"]
    top = next(each for each in found["gains"] if each["key"] != "cluster.spare_nodes")
    assert (top["key"], top["objective_gain"]["mean"]) == (first, pytest.approx(gain))


NOTHING_SAID = """
cluster: {nodes: 64, spare_nodes: 2}
failures: {node: {scope: node, mtbf: 200 d}}
checkpoint: {interval: 1 h, stall: 20 s}
run: {horizon: 20 d, replications: 100}
"""


def test_sensitivity_halves_the_default_times():
    scenario = simcluster.loads(NOTHING_SAID)
    found = {each.key: each for each in improvements(scenario)}
    quicker = simcluster.override(scenario, found["recovery.reschedule"].settings)
    assert quicker.jobs[0].recovery.reschedule.mean == 7.5 * MINUTE
    before, after = (
        each.failures[0].repair
        for each in (
            scenario,
            simcluster.override(scenario, found["failures.node.repair"].settings),
        )
    )
    assert (after.mean, after.distribution) == (2.75 * DAY, before.distribution)


def test_a_search_on_one_phase_keeps_the_default_of_another():
    """After each fault come the 15 min of the default, so the 2 h that are lost leave 105 min."""
    text = """
    cluster: {nodes: 1}
    failures: {node: {scope: node, events: [0 s]}}
    checkpoint: {interval: never}
    job: {work: 8 h}
    """
    found = optimized(text, key="recovery.restart", target="80%").data
    assert found["value"] == pytest.approx(105 * MINUTE, rel=0.002)
    advised = simcluster.loads(text, found["optimize"]["settings"])
    assert simcluster.run(advised, **KERNEL).data["results"][0]["goodput"] == found["goodput"]


def test_spares_are_sized_with_the_default_repair():
    """64 nodes, each out 5.5 d in 200, have a Poisson count in repair, which spares must cover."""
    found = optimized(NOTHING_SAID, {"cluster.spare_nodes": None}, key="cluster.spare_nodes")
    paid = {spares: poisson.cdf(spares, 64 * 5.5 / 200) / (64 + spares) for spares in range(20)}
    assert paid[found.data["value"]] > 0.995 * max(paid.values())


def test_searches_leave_the_fault_rate_of_an_observed_count_alone():
    scenario = simcluster.loads("""
    cluster: {nodes: 64}
    failures: {node: {scope: node, observed: {faults: 100, over: 10 d, parts: 64}}}
    checkpoint: {interval: 20 min, stall: 20 s}
    recovery: {reschedule: 40 min}
    run: {horizon: 10 d, replications: 100}
    """)
    best = simcluster.optimize(scenario, key="recovery.reschedule", target="75%", **KERNEL).data
    written, found = best["results"]
    assert found["faults"] == written["faults"]
    for each in improvements(scenario):
        mtbf = simcluster.override(scenario, each.settings).failures[0].arrivals.mtbf
        doubled = 2 if each.key.endswith("mtbf") else 1
        assert mtbf == pytest.approx(doubled * scenario.failures[0].arrivals.mtbf)


@pytest.mark.slow
def test_two_jobs_that_both_miss_a_tight_deadline_are_both_changed():
    """Either job's 5 saves at Daly's interval overrun 12 min. With 2, no fault is all it takes."""
    job = {"gpus": 512, "work": "24 h", "deadline": "1452 min"}
    found = optimized(TIGHT_DEADLINE, {"job": None, "jobs": {"a": job, "b": job}}, by="deadline")
    met, no_fault = best_of(found.data["optimize"])["deadline_met"], math.exp(-24 * 1024 / 50_000)
    assert met["mean"] == pytest.approx(no_fault, abs=4 * met["standard_error"])
