"""Every view of a result follows its objective, and names the same leader."""

import html
import itertools
import random
import re

import numpy as np
import pytest
from scipy.stats import norm

import simcluster
from simcluster.ledger import BUCKETS
from simcluster.report import compare, index_page, sweep, tables
from simcluster.report.answer import advice, sentences
from simcluster.report.explorer import explorer
from simcluster.report.view import ResultView
from tests.decide.helpers import KERNEL, by_policy
from tests.study.helpers import ROOT, cli

SIZES = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {tokens: 1T, tokens_per_gpu_second: 100, deadline: 40 d}
failures: {gpu: {scope: gpu, mtbf: 20000 h}}
checkpoint: {interval: daly, write_time: 1 min}
recovery: {detection: 2 min, restart: 8 min}
run: {replications: 30}
policies: {small: {cluster.gpus: 2048}, large: {cluster.gpus: 8192}}
sweep: {failures.gpu.mtbf: [10000 h, 20000 h, 50000 h]}
"""
"""At full speed "small" needs 56.5 d, and "large" 14.1 d. Four times the faults cost it goodput."""

PRICES = """
cluster: {nodes: 1, gpus_per_node: 1}
job: {work: 10 h, deadline: 13 h}
failures: {node: {scope: node, events: [5 h]}}
checkpoint: {interval: 1 h}
policies:
  dear: {cluster.gpu_hour_cost: 4, recovery.restart: 1 h}
  cheap: {cluster.gpu_hour_cost: 1, recovery.restart: 4 h}
sweep: {recovery.detection: [0 s, 1 h]}
"""
"""They finish in 11 h and 14 h, for 44 and 14, and an hour later at the second point."""


def named_leaders(result):
    """By view, the policy that it puts first at each point."""
    view = ResultView(result)
    size, jobs = len(view.policies), len(view.jobs)
    points = [view.rows[at : at + size * jobs] for at in range(0, len(view.rows), size * jobs)]
    rankings = result.data.get("compare", {}).get("rankings", [])[:: 1 + jobs * (jobs > 1)]
    found = {
        "contests": [each.policies[0].policy for each in view.contests],
        "places": [row.policy for row in view.rows[::jobs] if not view.grid.place(row)],
    }
    if rankings:
        found["json"] = [each["policies"][0]["policy"] for each in rankings]
    if not all(each.leaders for each in view.contests):
        return found
    if rankings and "choice" in rankings[0]:
        found["choice"] = [each["choice"]["leaders"][0] for each in rankings]
    if rankings and not view.objective.is_default:
        gaps = [
            [row for row in rows if row.policy == name]
            for rows, name in zip(points, found["json"], strict=True)
        ]
        assert {row.behind_best.mean for rows in gaps for row in rows} == {0}
    for rows, contest in zip(points, view.contests, strict=True):
        table = tables.results(view, rows)[0]
        marked = {row.policy for row, line in zip(rows, table.rows, strict=True) if line[-1].text}
        assert marked == {*contest.leaders, contest.recommended or contest.leaders[0]}
    if view.axes:
        found["map"] = [sweep.best_policy(view, rows[0]).split()[0] for rows in points]
        (best,) = (m for m in explorer(view).data["metrics"] if m["name"] == "best_policy")
        found["explorer"] = [view.policies[n] for n in best["values"][:: size * jobs]]
    else:
        found["headline"] = re.findall("“(.*?)”", sentences(view)[0])[:1]
        found["index"] = index_page.best_policy(view).split()[:1]
        found["sorted"] = (
            [view.thinned(view.rows, 99)[0][0].policy] if jobs == 1 else found["index"]
        )
        if rankings:
            lines = compare.sections(view, view.findings)[0].blocks[1:]
            found["table"] = [next(b for b in lines if hasattr(b, "rows")).rows[0][1].text]
    return found


@pytest.mark.parametrize(
    ("text", "by", "leader", "words", "chosen"),
    [
        (SIZES, "finish", "large", "finishes soonest", "large"),
        (PRICES, "cost", "cheap", "is the cheapest", "dear"),
    ],
)
def test_every_view_of_a_sweep_follows_the_objective(text, by, leader, words, chosen):
    result = simcluster.compare(simcluster.loads(text), by=by, **KERNEL)
    view = ResultView(result)
    assert result.data["objective"] == {"by": by, "require": []}
    assert {name for names in named_leaders(result).values() for name in names} == {leader}
    assert sentences(view)[0].startswith(f"“{leader}” {words} for each of the")
    assert view.grid.policy.labels[view.sweep.held[view.grid.policy]] == chosen
    assert index_page.best_policy(view).startswith(leader)
    scores = [view.sweep.metric.read(row).mean for row in view.rows]
    expected = [row.wall_s if by == "finish" else row.cost for row in view.rows]
    assert scores == pytest.approx(expected)


def test_the_advice_is_for_the_policy_that_the_objective_picks():
    # "cheap" restarts for 4 h of 14 h, and at the second point is also hung for 1 h of 15 h.
    # With the deadline it is late, so the advice is for "dear", at 1 h of 11 h and 2 h of 12 h.
    for settings, lost in (({"job.deadline": None}, 4 / 14 + 5 / 15), ({}, 1 / 11 + 2 / 12)):
        result = simcluster.compare(simcluster.loads(PRICES, settings), by="cost", **KERNEL)
        assert f"{lost / 2:.1%} of wall time" in advice(ResultView(result))


def test_time_in_a_queue_is_not_what_to_fix_for_a_lower_bill():
    # The job waits 3 h for its second allocation, which is free, and restarts for 1 h.
    queue = {"job.allocation": {"limit": "8 h", "queue": "3 h"}, "cluster.billing": "held"}
    scenario = simcluster.loads(PRICES.split("policies")[0], queue | {"recovery.restart": "1 h"})
    options = {"vary": {"cluster.gpu_hour_cost": [1, 2]}, **KERNEL}
    soonest, cheapest = (
        advice(ResultView(simcluster.compare(scenario, by=by, **options)))
        for by in ("finish", "cost")
    )
    assert BUCKETS["queued"].remedy in soonest and BUCKETS["restart"].remedy in cheapest


@pytest.mark.slow
def test_a_stored_objective_drives_the_report(tmp_path):
    simcluster.compare(simcluster.loads(SIZES), by="finish", out=tmp_path, **KERNEL)
    printed = cli("report", tmp_path, "--metric", "best_policy").stdout
    assert re.findall(r"^ *\d+ h +(\w+)$", printed, re.MULTILINE) == ["large"] * 3
    plot = simcluster.read(tmp_path).plot(metric="best_policy")
    assert [text.get_text() for text in plot.axes[0].texts] == ["large"] * 3
    assert simcluster.check(tmp_path)["agrees"]


def test_a_folder_of_the_last_release_is_reported_by_its_objective():
    result = simcluster.read(ROOT / "tests/store/formats/1-42453cc/compare-cost")
    choice = result.data["compare"]["rankings"][0]["choice"]
    view = ResultView(result)
    assert (view.objective.by, view.objective.require) == ("cost", choice["require"])
    assert index_page.best_policy(view).startswith(choice["leaders"][0])
    assert {row.policy for row in view.advised} == {choice["leaders"][0]}


@pytest.mark.slow
def test_the_index_names_the_cheapest_offer_beside_its_own_goodput(tmp_path):
    options = {"by": "cost", "replications": 30, **KERNEL}
    result = simcluster.compare("cloud-offers", out=tmp_path / "offers", **options)
    cheapest = min(result.record.results, key=lambda row: row.cost)
    assert (
        cheapest.policy == "spot" != max(result.record.results, key=lambda r: r.goodput.mean).policy
    )
    simcluster.compare(simcluster.loads(PRICES), by="cost", out=tmp_path / "prices", **KERNEL)
    offers, prices = (
        line for line in cli("report", tmp_path).stdout.splitlines() if "by cost" in line
    )
    assert "spot" in offers and f"{cheapest.goodput.mean:.2%}" in offers
    assert "cheap" in prices and f"{10 / 15:.1%}–{10 / 14:.1%}" in prices
    page = html.unescape((tmp_path / "index.html").read_text("utf-8"))
    assert re.search(r"“spot” costs \S+ less, but meets it in only", page)


@pytest.mark.parametrize(
    ("text", "cheapest", "fastest"), [(SIZES, "small", "large"), (PRICES, "cheap", "dear")]
)
def test_a_sweep_of_sizes_or_prices_names_the_cheapest_and_the_fastest(text, cheapest, fastest):
    view = ResultView(simcluster.run(simcluster.loads(text), **KERNEL))
    said = " ".join(sentences(view))
    assert f"The cheapest is “{cheapest}”" in said and f"The fastest is “{fastest}”" in said
    assert "is best" not in said and "best" not in map(view.grid.mark, view.rows)


def test_the_cheapest_may_change_over_a_sweep():
    # For 10 h of work, 14 h × 3.5 = 49 is more than 11 h × 4. For 100 h, 364 is less than 404.
    settings = {"policies.cheap": {"cluster.gpu_hour_cost": 3.5, "recovery.restart": "4 h"}}
    scenario = simcluster.loads(PRICES, settings | {"sweep": None})
    swept = simcluster.override(scenario, {"sweep": {"job.work": ["10 h", "100 h", "200 h"]}})
    said = " ".join(sentences(ResultView(simcluster.run(swept, **KERNEL))))
    assert "The cheapest is “cheap” at 2 points and “dear” at 1 point." in said


def generated(seed):
    """A scenario with policies that trade goodput, time and money, two of them exactly alike."""
    pick = random.Random(seed).choice
    policies = {
        name: {
            "cluster.gpus": pick([64, 128, 256]),
            "cluster.gpu_hour_cost": pick([1, 2, 2, 3]),
            "checkpoint.interval": pick(["10 min", "30 min", "31 min", "3 h"]),
        }
        for name in "abc"
    }
    policies["twin"] = policies[pick("abc")]
    job = {"tokens": "1B", "tokens_per_gpu_second": 100, "deadline": pick(["15 h", "30 h", "9 d"])}
    scenario = {
        "cluster": {"gpus": 128},
        "job": job,
        "failures": {"gpu": {"scope": "gpu", "mtbf": pick(["500 h", "5000 h"])}},
        "checkpoint": {"interval": "1 h", "stall": "1 min"},
        "recovery": {"restart": "10 min"},
        "run": {"replications": 20, "seed": seed},
    }
    if seed % 3 == 1:
        scenario["sweep"] = {"recovery.restart": ["1 min", "1 h"]}
    if seed % 4 == 2:
        del scenario["job"]
        scenario["jobs"] = {
            "one": {**job, "gpus": 32},
            "two": {**job, "gpus": 32, "tokens": "0.1B"},
        }
    return scenario, policies


OBJECTIVES = [
    {},
    {"by": "cost"},
    {"by": "finish"},
    {"by": "deadline"},
    {"by": "cost", "require": "deadline_met>=90%"},
    {"require": "cost<=7000"},
]
CASES = [
    pytest.param(seed, asked, marks=[pytest.mark.slow] * (seed != number))
    for seed, (number, asked) in itertools.product(range(8), enumerate(OBJECTIVES))
]


@pytest.mark.parametrize(("seed", "asked"), CASES)
def test_every_view_names_one_leader_in_any_order_of_the_policies(seed, asked):
    scenario, policies = generated(seed)
    shuffled = random.Random(seed).sample(list(policies), len(policies))
    commands = [simcluster.compare] if asked else [simcluster.run, simcluster.compare]
    leaders, orders = set(), set()
    for order, command in itertools.product((shuffled, shuffled[::-1]), commands):
        written = scenario | {"policies": {name: policies[name] for name in order}}
        result = command(written, **asked, **KERNEL)
        leaders |= set(map(tuple, named_leaders(result).values()))
        orders.add(repr([[(p.policy, p.rank) for p in each.policies] for each in result.contests]))
    assert len(leaders) == len(orders) == 1


@pytest.mark.parametrize("order", list(itertools.permutations("abc")))
def test_an_exact_tie_goes_to_the_earlier_finish_and_then_the_lower_bill(order):
    policies = {
        "a": {"recovery.restart": "2 h", "cluster.gpu_hour_cost": 1},
        "b": {"recovery.restart": "1 h", "cluster.gpu_hour_cost": 3},
        "c": {"recovery.restart": "1 h", "cluster.gpu_hour_cost": 2},
    }
    scenario = simcluster.loads(
        PRICES.split("policies")[0], {"policies": {n: policies[n] for n in order}}
    )
    (contest,) = simcluster.compare(scenario, by="deadline", **KERNEL).contests
    assert (contest.leaders, contest.best) == (["c", "b", "a"], None)


PACE = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {tokens: 1T, tokens_per_gpu_second: 100, deadline: 35 d}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: daly, write_time: 1 min}
recovery: {detection: 2 min, restart: 8 min}
uncertain: {failures.gpu.mtbf: 30000 h to 80000 h, job.tokens_per_gpu_second: 70 to 140}
run: {replications: 512}
"""


def test_what_to_measure_first_is_what_moves_the_finish():
    # The log of the pace has a deviation of ln 2 / 3.29 = 0.21. The MTBF moves a loss of 6.6% by
    # about 0.6 × 0.30 of itself, which is 0.013 of the time: 0.4% of the variance.
    result = simcluster.run(simcluster.loads(PACE), **KERNEL)
    (row,) = result.record.results
    assert row.finish_drivers["job.tokens_per_gpu_second"] == pytest.approx(0.995, abs=0.005)
    assert row.finish_drivers["failures.gpu.mtbf"] == pytest.approx(0.004, abs=0.002)
    assert row.drivers["failures.gpu.mtbf"] > 0.7
    assert "Measure job.tokens_per_gpu_second first" in " ".join(sentences(ResultView(result)))


@pytest.mark.slow
def test_what_to_measure_first_follows_the_objective():
    # The finish is 10 h or 20 h, plus a stop of 1 h or 3 h: variances of 25 and 1. The price, 1 or
    # 9, has a relative variance of 16/25, and the finish one of 26/289.
    scenario = simcluster.loads("""
        cluster: {nodes: 1, gpus_per_node: 1}
        job: {work: 10 h}
        failures: {node: {scope: node, events: [5 h]}}
        checkpoint: {interval: 1 h}
        uncertain:
          job.work: {values: [10 h, 20 h]}
          recovery.restart: {values: [1 h, 3 h]}
          cluster.gpu_hour_cost: {values: [1, 9]}
        policies: {hourly: {}, never: {checkpoint.interval: never}}
        run: {replications: 512}
    """)
    views = {
        by: ResultView(simcluster.compare(scenario, by=by, **KERNEL)) for by in ("finish", "cost")
    }
    row, price, time = views["cost"].rows[0], 16 / 25, 26 / 289
    assert row.finish_drivers["job.work"] == pytest.approx(25 / 26, abs=0.005)
    share = price / (price + time + price * time)
    assert row.cost_drivers["cluster.gpu_hour_cost"] == pytest.approx(share, abs=0.02)
    assert "Measure job.work first" in " ".join(sentences(views["finish"]))
    assert "Measure cluster.gpu_hour_cost first" in " ".join(sentences(views["cost"]))


def test_unfinished_runs_are_extrapolated_to_the_work_that_each_drew():
    # The horizon stops both. At 100% and at 50% goodput, 10 h or 40 h of work take 25 h and 50 h.
    scenario = simcluster.loads("""
        cluster: {nodes: 1}
        job: {work: 10 h}
        checkpoint: {interval: never}
        uncertain: {job.work: {values: [10 h, 40 h]}}
        policies: {full: {}, half: {job.overheads.evaluation: 50%}}
        run: {horizon: 20 h, replications: 32}
    """)
    (contest,) = simcluster.compare(scenario, by="finish", **KERNEL).contests
    hours = [each.finish_s.mean / 3600 for each in contest.choice.policies]
    assert hours == pytest.approx([25, 50])


WEEK = """
cluster: {gpus: 1024}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: daly, write_time: 2 min}
recovery: {restart: 10 min}
run: {horizon: 7 d}
"""


def chances(uncertain, intervals, **settings):
    scenario = simcluster.loads(WEEK, {"uncertain": uncertain, **settings})
    result = simcluster.compare(scenario, vary={"checkpoint.interval": intervals}, **KERNEL)
    found = by_policy(result.data["compare"]["rankings"][0])
    return [found[f"interval {each}"]["chance_best"] for each in intervals]


@pytest.mark.parametrize(
    "uncertain",
    [
        {"recovery.restart": "5 min to 20 min"},
        pytest.param({"recovery.detection": "1 min to 1 h"}, marks=pytest.mark.slow),
    ],
)
def test_an_input_that_cannot_change_the_order_leaves_no_doubt(uncertain):
    # The time to recover is only a factor in the exact formula, so its peak stays near 107 min.
    assert chances(uncertain, ["110 min", "140 min"]) == [1, 0]


@pytest.mark.slow
def test_the_chance_of_being_best_is_that_of_the_inputs_side_of_the_crossing():
    mtbfs = np.geomspace(10_000, 500_000, 2000)
    short, long = (t / np.expm1((t + 2) / (mtbfs * 60 / 1024)) for t in (60, 240))
    crossing = mtbfs[np.argmax(long > short)]
    below = norm.cdf(np.log(crossing / 100_000) / (np.log(5) / norm.ppf(0.95)))
    uncertain = {"failures.gpu.mtbf": "20000 h to 500000 h"}
    found = chances(uncertain, ["60 min", "240 min"], **{"run.horizon": "60 d"})
    assert found == pytest.approx([below, 1 - below], abs=0.04)


@pytest.mark.parametrize("size", ["cluster.nodes", "cluster.gpus_per_node"])
def test_work_that_scales_with_the_size_is_the_same_work_done_sooner(size):
    # 20 h of work take 10 h on twice the GPUs, for the same 20 GPU-hours.
    scenario = {"cluster": {"nodes": 1, "gpus_per_node": 1}, "job": {"work": "20 h"}}
    result = simcluster.compare(scenario, vary={size: [1, 2]}, by="finish", **KERNEL)
    larger = result.contests[0].policies[0]
    assert (larger.basis, larger.days) == ("sooner", pytest.approx(10 / 24))
    assert larger.gpu_hours == pytest.approx(0, abs=1e-9)


def test_the_same_steps_at_a_faster_pace_are_the_same_work_done_sooner():
    # 3,600 steps take 10 h at 10 s and 5 h at 5 s, on 8 GPUs.
    scenario = {"cluster": {"gpus": 8}, "job": {"work": "3600 steps", "step_time": "10 s"}}
    result = simcluster.compare(scenario, vary={"job.step_time": ["10 s", "5 s"]}, **KERNEL)
    faster = result.contests[0].policies[0]
    assert (faster.policy, faster.basis) == ("step_time 5 s", "sooner")
    assert (faster.days, faster.gpu_hours) == pytest.approx((5 / 24, 5 * 8))


def test_faster_steps_are_recommended_though_their_saves_lower_goodput():
    # Both save 35 times for 50 s, in 10 h of steps or in 5 h.
    job, saving = (
        {"work": "3600 steps", "step_time": "10 s"},
        {"interval": "100 steps", "stall": "50 s"},
    )
    scenario = {"cluster": {"gpus": 8}, "job": job, "checkpoint": saving}
    result = simcluster.compare(scenario, vary={"job.step_time": ["10 s", "5 s"]}, **KERNEL)
    (contest,) = result.contests
    assert (contest.best, contest.recommended) == ("step_time 10 s", "step_time 5 s")
    assert contest.choice.of("step_time 5 s").cost.mean == pytest.approx(8 * (5 + 1750 / 3600))


def test_twice_the_training_on_twice_the_gpus_wastes_no_gpu_hours():
    policies = {"small": {}, "large": {"cluster.gpus": 16, "job.work": "10 h"}}
    scenario = {"cluster": {"gpus": 8}, "job": {"work": "10 h"}, "policies": policies}
    _, large = simcluster.compare(scenario, **KERNEL).contests[0].policies
    assert (large.policy, large.basis, large.gpu_hours) == ("large", "more_training", 0)


def test_leaving_a_job_out_does_not_make_a_policy_the_cheapest():
    # Alone, 10 h of work take 9 saves of 30 min: 1.45 GPU-hours for each that is productive.
    job, saving = {"gpus": 8, "work": "10 h"}, {"interval": "1 h", "stall": "30 min"}
    scenario = {
        "cluster": {"gpus": 16, "billing": "held"},
        "jobs": {"a": job, "b": job},
        "policies": {"both": {}, "alone": {"jobs.b": None, "checkpoint": saving}},
    }
    choice = simcluster.compare(scenario, by="cost", **KERNEL).contests[0].choice
    assert (choice.cost_per, choice.cheapest) == ("productive GPU-hour", ["both"])
    assert choice.of("alone").cost.mean == pytest.approx(1.45)


def test_a_sweep_in_which_no_policy_is_eligible_says_just_that():
    result = simcluster.compare(simcluster.loads(PRICES), require="cost<=10", **KERNEL)
    assert sentences(ResultView(result))[0] == (
        "No policy meets cost<=10 for any of the 2 sweep points."
    )


def test_the_index_names_the_requirement_that_decided():
    # "dear" has the higher goodput, but costs 44 and 48.
    result = simcluster.compare(simcluster.loads(PRICES), require="cost<=20", **KERNEL)
    best = index_page.best_policy(ResultView(result))
    assert best == "cheap (by goodput with cost<=20, late)"


def test_a_sweep_of_intervals_opens_with_a_plot_of_its_objective():
    sweep_of_intervals = {"sweep": {"checkpoint.interval": ["1 h", "2 h"]}}
    scenario = simcluster.loads(PRICES.split("sweep")[0], sweep_of_intervals)
    plot = simcluster.compare(scenario, by="cost", **KERNEL).plot()
    assert plot.axes[0].get_ylabel() == "cost of a run"


def test_an_error_names_the_requirement_and_not_the_default_objective():
    with pytest.raises(simcluster.InputError, match=r"require.*availability alone"):
        simcluster.compare("nvl72-serving", require="goodput>=90%")


def test_a_long_name_from_vary_is_cut_between_words():
    events = [[f"{minute} min" for minute in range(first, 300, 2)] for first in (100, 101)]
    scenario = simcluster.loads(PRICES.split("policies")[0])
    result = simcluster.compare(scenario, vary={"failures.node.events": events}, **KERNEL)
    for name in result.record.policies:
        assert re.search(r" (\d{3}|min,)…$", name)


@pytest.mark.slow
@pytest.mark.parametrize("by", ["cost", "finish"])
def test_a_job_that_the_objective_ignores_keeps_a_good_interval(by):
    # The long job alone sets the finish and the bill. Daly's interval is near the best for both.
    scenario = simcluster.loads("""
        cluster: {gpus: 4096, gpu_hour_cost: 2}
        jobs: {short: {gpus: 1024, work: 5 d}, long: {gpus: 3072, work: 8 d}}
        failures: {gpu: {scope: gpu, mtbf: 50000 h}}
        checkpoint: {interval: 5 h, write_time: 1 min}
        recovery: {restart: 10 min}
        run: {replications: 100}
    """)
    table = simcluster.optimize(scenario, by=by, **KERNEL).summary
    best, daly = (table[table.policy == name].goodput.tolist() for name in ("best", "daly"))
    assert best == pytest.approx(daly, abs=0.003)


def test_a_gap_between_policies_says_that_it_is_in_goodput():
    view = ResultView(simcluster.compare(simcluster.loads(PRICES), by="cost", **KERNEL))
    assert view.grid.metrics["behind_best"].title == "goodput gap to the best policy"
