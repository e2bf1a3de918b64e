"""Restarts and saves that fail, pauses that vary, queues, and warnings that do not come true."""

import math

import numpy as np
import pytest

import simcluster
from simcluster.analytic import job_terms
from simcluster.ledger import NS
from simcluster.scenario.derived.rates import nominal_mtbf
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import loads, override
from simcluster.timeline import Sampler
from simcluster.timeline.records import expected_at, is_false
from tests.engines.helpers import as_lists, goodput_and_error, ledgers_of, mean_and_error

MTBF, INTERVAL, STALL, HORIZON = 10_000, 1000, 100, 10_000_000
BASE = loads(f"""
    cluster: {{nodes: 4}}
    failures: {{crash: {{scope: cluster, kind: hardware, mtbf: {MTBF} s}}}}
    checkpoint: {{interval: {INTERVAL} s, stall: {STALL} s}}
    recovery: {{detection: 60 s, restart: 200 s}}
    run: {{horizon: {HORIZON} s}}
""")
EXACT = INTERVAL * math.exp(-200 / MTBF) / ((MTBF + 60) * math.expm1((INTERVAL + STALL) / MTBF))
CALM = override(BASE, {"failures.crash": None})


def assert_mean(values, expected, within):
    mean, error = mean_and_error(values[:, 0])
    assert abs(mean - expected) <= 4 * error < within * expected


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_failed_saves_scale_the_exact_formula(share):
    goodput, error = goodput_and_error(ledgers_of(override(BASE, {"checkpoint.fails": share}), 500))
    exact = EXACT * (1 - share) / (1 - share * math.exp(-(INTERVAL + STALL) / MTBF))
    assert abs(goodput - exact) <= 4 * error + INTERVAL / (1 - share) / HORIZON < 0.002


def test_a_drawn_stall_follows_its_own_formula():
    scenario = override(
        BASE, {"checkpoint.stall": {"distribution": "exponential", "mean": "3000 s"}}
    )
    goodput, error = goodput_and_error(ledgers_of(scenario, 500))
    survives = math.exp(-INTERVAL / MTBF) / (1 + 3000 / MTBF)
    exact = INTERVAL * math.exp(-200 / MTBF) * survives / (1 - survives) / (MTBF + 60)
    assert abs(goodput - exact) <= 4 * error + INTERVAL / HORIZON < 0.002
    assert loads(dump(scenario)) == scenario


def test_the_luck_of_a_save_goes_by_its_number_whatever_the_interval():
    stall = {"distribution": "lognormal", "mean": "100 s", "sigma": 1}
    ledgers = [
        ledgers_of(
            override(
                CALM,
                {
                    "checkpoint": {"interval": f"{interval} s", "stall": stall, "fails": "30%"},
                    "job.work": f"{50 * interval} s",
                },
            ),
            20,
        )
        for interval in (100, 700)
    ]
    for field in ("checkpoint_stall", "failed_checkpoints"):
        assert ledgers[0][field].tolist() == ledgers[1][field].tolist()
        assert len(np.unique(ledgers[0][field])) > 5


def test_a_last_rung_is_tried_until_it_works():
    ladder = [{"name": "relaunch", "reschedule": "500 s", "restart": "0", "success": "25%"}]
    scenario = override(BASE, {"recovery.ladder": ladder})
    ledgers, down = ledgers_of(scenario, 200), 60 + 500 / 0.25
    assert_mean(ledgers["failed_rungs"] / ledgers["recoveries"], 3, 0.02)
    assert ledgers["detection"].sum() == pytest.approx(
        60 * NS * ledgers["interruptions"].sum(), 1e-4
    )
    goodput, error = goodput_and_error(ledgers)
    exact = INTERVAL / ((MTBF + down) * math.expm1((INTERVAL + STALL) / MTBF))
    assert abs(goodput - exact) <= 4 * error + down / HORIZON < 0.004
    terms = job_terms.terms(scenario, scenario.jobs[0])
    assert (terms.deaf, terms.deaf_squared) == pytest.approx((down, down**2 + 500**2 * 12))


def test_waits_in_the_queue_are_drawn_and_are_the_same_under_any_interval():
    queue = {"distribution": "exponential", "mean": "5000 s"}
    scenario = override(CALM, {"job.allocation": {"limit": "20000 s", "queue": queue}})
    queued = ledgers_of(scenario, 100)["queued"]
    assert_mean(queued / NS, HORIZON / 5, 0.03)
    other = ledgers_of(override(scenario, {"checkpoint.interval": "77 s"}), 100)
    assert other["queued"].tolist() == queued.tolist()


def warned(on_notice, **notice):
    return override(BASE, {"failures.crash.notice": notice, "job.on_notice": on_notice})


def test_false_warnings_come_on_top_and_move_no_fault():
    true, mixed = (warned("ignore", lead="1 h", share="50%", precision=p) for p in ("100%", "20%"))
    assert as_lists(ledgers_of(mixed, 5)) == as_lists(ledgers_of(true, 5))
    drawn = Sampler(mixed, HORIZON).draw(range(20))
    timelines = [drawn.timeline(n) for n in range(20)]
    false = np.array([[sum(map(is_false, each.faults))] for each in timelines])
    assert_mean(false, HORIZON / MTBF * 0.5 * 4, 0.03)
    faults, _, notices = timelines[0]
    assert {expected_at(faults[n.fault]) - n.time for n in notices if n.time} == {3600 * NS}


@pytest.mark.parametrize("on_notice", ["now", "batch", "save"])
def test_a_false_warning_costs_what_a_true_one_does(on_notice):
    """Those that are heeded come at one rate in both. A save still meets the fault, at no cost."""
    rare = {"checkpoint.interval": "never", "job.notice_margin": "150 s"}
    if on_notice == "save":
        rare |= {"recovery": {"detection": "0", "restart": "0"}}
    true = override(warned(on_notice, lead="300 s"), rare)
    mixed = override(true, {"failures.crash": {"mtbf": f"{4 * MTBF} s", "notice.precision": "25%"}})
    bucket = "checkpoint_stall" if on_notice == "save" else "planned"
    ours, theirs = ledgers_of(mixed, 200), ledgers_of(true, 200)
    assert_mean(ours["false_notices"], 0.75 * HORIZON / MTBF, 0.02)
    assert ours[bucket].mean() == pytest.approx(theirs[bucket].mean(), rel=0.02)


def test_a_drawn_lead_gives_the_time_to_save_as_often_as_it_is_long_enough():
    lead = {"distribution": "exponential", "mean": f"{STALL} s"}
    scenario = override(warned("now", lead=lead), {"checkpoint.interval": "never"})
    scenario = override(scenario, {"failures.crash.mtbf": "1e6 s", "run.horizon": "1e9 s"})
    ledgers = ledgers_of(scenario, 100)
    assert_mean(ledgers["avoided_faults"], 1000 / math.e, 0.03)
    assert nominal_mtbf(scenario, scenario.jobs[0]) == pytest.approx(1e6 / (1 - 1 / math.e))


@pytest.mark.parametrize("announced", [0.5, 0.9])
def test_with_saves_on_a_warning_the_best_interval_is_that_of_the_unannounced_faults(announced):
    mtbf, pause = 6 * 3600, 60
    scenario = loads(f"""
        cluster: {{nodes: 1}}
        job: {{on_notice: save}}
        failures:
          all: {{scope: node, mtbf: {mtbf} s, notice: {{lead: {pause + 1} s, share: {announced}}}}}
        checkpoint: {{interval: 10 min, stall: {pause} s}}
        recovery: {{restart: 5 min}}
        run: {{horizon: 54 d}}
    """)
    low, high = simcluster.optimize(scenario).data["optimize"]["flat_range_s"]
    assert math.sqrt(2 * mtbf * pause) < low < math.sqrt(2 * mtbf * pause / (1 - announced)) < high


def test_a_false_warning_during_a_measured_cycle_is_counted_once():
    """Background writes that drag have their cycles measured, and the stop is days away."""
    notice = {"lead": "30 d", "precision": "10%"}
    settings = {
        "failures.crash": {"scope": "node", "mtbf": "400 d", "notice": notice},
        "job.on_notice": "batch",
        "checkpoint": {"mode": "async", "write_time": "300 s", "drag": "10%", "interval": "1 d"},
    }
    scenario = override(BASE, settings)
    assert as_lists(ledgers_of(scenario, 40)) == as_lists(ledgers_of(scenario, 40, "simpy"))
