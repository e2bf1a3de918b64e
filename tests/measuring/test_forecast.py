"""The scenario of a measured run, and what is predicted from it."""

import re
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest

import simcluster
from simcluster import InputError
from simcluster.study.replicate import replicate
from tests.measuring.helpers import at, run_of, write_table

AS_STOPS = {"save_every": 1, "min_stop": "5 min"}


def stopping(times):
    """Eight minutes of steps, each of which is kept, and then ten without any."""
    return run_of(*((600 * (n > 0), 480 * n, 480 * (n + 1)) for n in range(times + 1)), pace=1)


def simulated_goodput(run):
    certain = simcluster.override(run.scenario, {"uncertain": None, "run.horizon": "30 d"})
    ledgers = replicate([certain], range(64))[0]
    return ledgers["productive"].sum() / ledgers["wall"].sum()


def test_a_stop_of_10_minutes_in_every_18_leaves_four_ninths(tmp_path):
    run = simcluster.measure(write_table(tmp_path / "log.csv", stopping(100)), **AS_STOPS)
    assert run.record.goodput == pytest.approx(101 * 8 / (101 * 8 + 100 * 10), abs=1e-4)
    assert simulated_goodput(run) == pytest.approx(4 / 9, abs=0.004)


@pytest.mark.parametrize("lost", [0, 10, 50, 180])
def test_the_scenario_gives_back_the_goodput_whatever_the_stops_lose(tmp_path, lost):
    saved = np.cumsum([0, *np.random.default_rng(0).geometric(1 / 6, 30) * 100 + 200]).tolist()
    starts = ((900 * (first > 0), first, last + lost) for first, last in pairwise(saved))
    log = write_table(tmp_path / "log.csv", run_of(*starts, pauses={100: 40}))
    run = simcluster.measure(log, min_stop="5 min")
    assert run.record.interruptions == 29
    assert simulated_goodput(run) == pytest.approx(run.record.goodput, abs=0.01)


def test_the_rest_of_the_run(tmp_path):
    records = stopping(50)
    log, (ended, last) = write_table(tmp_path / "log.csv", records), records[-1]
    run = simcluster.measure(log, total_steps=last + 48_000, **AS_STOPS)
    ahead = run.record.forecast
    early, median, _, late = ahead.finish
    assert ahead.steps_left == 48_000
    assert early.after_s < median.after_s < late.after_s
    assert median.after_s == pytest.approx(100 * 18 * 60, rel=0.02)
    assert abs(datetime.fromisoformat(median.date) - at(ended + median.after_s)).total_seconds() < 1
    # Either halves the 100 stops of 10 minutes.
    assert [change.saves_s for change in ahead.changes[:2]] == pytest.approx([30_000] * 2, rel=0.03)
    assert run.record.backtest.holds
    assert not run.record.warnings


@pytest.mark.slow
def test_few_stops_are_said_and_widen_the_range(tmp_path):
    def spread(stops):
        log = write_table(tmp_path / "log.csv", stopping(stops))
        run = simcluster.measure(
            log, total_steps=480 * (stops + 101), backtest=False, **AS_STOPS
        ).record
        return run.forecast.finish[-1].after_s / run.forecast.finish[0].after_s, run.warnings

    (few, warned), (many, _) = spread(2), spread(60)
    assert "only 2 stops" in warned[0]
    assert few > 2 * many
    assert "has no fault" in spread(0)[1][0]


def test_a_second_half_that_differs_is_outside_the_range(tmp_path):
    records = run_of(*((600 if n < 40 else 4000, 48 * n, 48 * (n + 1)) for n in range(50)))
    run = simcluster.measure(
        write_table(tmp_path / "log.csv", records), backtest=True, **AS_STOPS
    ).record
    assert run.backtest.second_half < run.backtest.low
    assert not run.backtest.holds


@pytest.mark.parametrize(("total", "message"), [(959, "has reached"), ("1e12", "not samples")])
def test_a_total_that_cannot_be_is_refused(tmp_path, total, message):
    with pytest.raises(InputError, match=message):
        simcluster.measure(write_table(tmp_path / "log.csv", stopping(1)), total_steps=total)


def test_googles_run(google_log):
    run = simcluster.measure(google_log, backtest=True).record
    assert run.goodput == pytest.approx(0.434, abs=0.003)
    assert (run.first_step, run.last_step, round(run.wall_s)) == (40, 1960, 35_364)
    assert run.backtest.low < run.backtest.second_half < run.backtest.high


@pytest.mark.parametrize(("before", "since", "at_step"), [(10, 15, 1000), (15, 10, 1700)])
def test_the_forecast_follows_a_lasting_change_of_pace(tmp_path, before, since, at_step):
    times = [min(n, at_step) * before + max(n - at_step, 0) * since for n in range(2001)]
    log = write_table(tmp_path / "log.csv", zip(times, range(2001), strict=True))
    run = simcluster.measure(log, backtest=True)
    said = f"{since} s since {at(at_step * before):%Y-%m-%dT%H:%M:%S}, and {before} s"
    assert said in run.record.notes[-1]
    assert run.scenario.jobs[0].step_time == pytest.approx(since)


def test_a_second_half_that_is_slow_throughout_is_not_healthy(tmp_path):
    times = [10 * n + 5 * max(n - 1500, 0) for n in range(2501)]
    log = write_table(tmp_path / "log.csv", zip(times, range(2501), strict=True))
    run = simcluster.measure(log, backtest=True)
    assert run.record.backtest.second_half == pytest.approx(10 / 15, abs=1e-3)


def test_a_slowdown_in_the_first_half_is_predicted_for_the_second(tmp_path):
    times = [10 * n + 2 * max(n - 1000, 0) for n in range(3001)]
    log = write_table(tmp_path / "log.csv", zip(times, range(3001), strict=True))
    tested = simcluster.measure(log, backtest=True).record.backtest
    assert (tested.predicted, tested.second_half) == pytest.approx((10 / 12, 10 / 12), abs=2e-3)
    assert tested.holds


@pytest.mark.parametrize(("growth", "left"), [(1.0, 3000), (0.3, 3000), (0.3, 1000), (0.3, 9000)])
def test_a_step_time_that_grows_steadily_goes_on_growing(tmp_path, growth, left):
    """It grows for as many steps again as the log has, and then holds."""
    steps = 10 + 10 * growth * np.minimum(np.arange(3000 + left), 6000) / 3000
    noise = np.random.default_rng(0).normal(1, 0.01, 3000)
    times = np.append(0, np.cumsum(steps[:3000] * noise))
    log = write_table(tmp_path / "log.csv", zip(times, range(3001), strict=True))
    run = simcluster.measure(log, total_steps=3000 + left, backtest=True)
    assert run.scenario.jobs[0].step_time == pytest.approx(steps[3000:].mean(), rel=0.005)
    earliest, *_, latest = run.record.forecast.finish
    assert earliest.after_s < steps[3000:].sum() < latest.after_s
    assert "the step time has grown steadily" in run.record.forecast.follows[0]
    assert run.record.backtest.holds


@pytest.mark.parametrize("stop", [900, 1250, 1500])
def test_growth_that_a_restart_has_undone_is_not_carried_on(tmp_path, stop):
    steps = 10 + np.append(np.arange(stop), np.arange(3000 - stop)) / 1000
    times = np.cumsum(steps + 1800 * (np.arange(3000) == stop))
    log = write_table(tmp_path / "log.csv", zip(times, range(3000), strict=True))
    run = simcluster.measure(log, total_steps=6000, backtest=False)
    assert steps.mean() < run.scenario.jobs[0].step_time < steps.max()


def rest_of(folder, steps, stops=0):
    """Measure 3,000 of these step times, with 1% of noise, and forecast the others."""
    noise = np.random.default_rng(0).normal(1, 0.01, len(steps))
    times = np.cumsum(steps * noise + stops)[:3000]
    log = write_table(folder / "log.csv", zip(times, range(1, 3001), strict=True))
    return simcluster.measure(log, total_steps=len(steps), backtest=False)


@pytest.mark.parametrize("flat_from", [2700, 2800, 3000])
def test_a_step_time_that_has_fallen_is_not_forecast_to_fall_further(tmp_path, flat_from):
    steps = np.maximum(13 - 3 * np.arange(30_000) / flat_from, 10)
    assert 9.95 < rest_of(tmp_path, steps).scenario.jobs[0].step_time < 10.5


def test_growth_beneath_a_leak_is_not_averaged_away(tmp_path):
    age = np.arange(6000) % 433
    stops = 900 * (age == 0) * np.random.default_rng(0).lognormal(0, 0.5, len(age))
    run = rest_of(tmp_path, 10 + 3 * age / 433 + np.arange(6000) / 3000, stops)
    assert run.scenario.jobs[0].step_time > 12.5  # The mean of a job at the log's end


@pytest.mark.parametrize("at_step", [2000, 2600, 2800])
def test_a_jump_amid_steady_growth_is_no_faster_growth(tmp_path, at_step):
    steps = 10 + np.arange(6000) / 1000 + 2 * (np.arange(6000) >= at_step)
    assert rest_of(tmp_path, steps).scenario.jobs[0].step_time == pytest.approx(16.5, rel=0.005)


def test_a_jump_that_is_too_recent_to_count_is_in_the_range(tmp_path):
    run = rest_of(tmp_path, 10 + np.arange(6000) / 1000 + 2 * (np.arange(6000) >= 2950))
    step_time = run.scenario.jobs[0].step_time
    factor = re.search(r"job.step_time:.*?to ([\d.]+)", run.scenario_text, re.DOTALL)[1]
    assert (step_time, step_time * float(factor)) == pytest.approx((14.5, 16.5), rel=0.01)


@pytest.mark.parametrize("tooth", [433, 461, 487])
def test_growth_that_each_restart_undoes_is_forecast_at_its_mean(tmp_path, tooth):
    age = np.arange(30_000) % tooth  # The log ends early in a job, or late.
    stops = 900 * (age == 0) * np.random.default_rng(0).lognormal(0, 0.5, len(age))
    run = rest_of(tmp_path, 10 + 3 * age / tooth, stops)
    assert run.scenario.jobs[0].step_time == pytest.approx(11.5, rel=0.005)
    assert "falls back at each restart" in run.record.forecast.follows[0]


@pytest.mark.parametrize("seed", range(10))
def test_one_change_of_pace_is_no_steady_growth(tmp_path, seed):
    rng = np.random.default_rng(seed)
    steps = np.where(np.arange(3000) < rng.integers(1500, 2700), 10, 11) * rng.normal(1, 0.03, 3000)
    log = write_table(tmp_path / "log.csv", zip(np.cumsum(steps), range(3000), strict=True))
    run = simcluster.measure(log, total_steps=6000, backtest=False)
    assert run.scenario.jobs[0].step_time == pytest.approx(11, rel=0.01)


def test_a_delay_at_round_steps_is_a_pause_however_long(tmp_path):
    log = write_table(tmp_path / "log.csv", run_of((0, 0, 2400), pauses={200: 8 * 3600}))
    run = simcluster.measure(log).record
    assert (run.interruptions, run.ledger_s["checkpoint_stall"]) == (0, 11 * 8 * 3600)
    assert simcluster.measure(log, min_stop="1 h").record.interruptions == 11


def test_the_interval_is_no_longer_than_a_step_that_was_saved(tmp_path):
    log = write_table(tmp_path / "log.csv", run_of((0, 0, 3000), (3600, 1000, 4000)))
    assert "interval: 1000 steps" in simcluster.measure(log).scenario_text


@pytest.mark.parametrize(
    ("offset", "zone", "noted"),
    [("-08:00", None, True), ("-08:00", "America/Los_Angeles", False), ("+00:00", None, False)],
)
def test_times_that_were_moved_to_utc_are_said_to_be(tmp_path, offset, zone, noted):
    rows = "".join(f"{n},{at(10 * n):%Y-%m-%dT%H:%M:%S}{offset}\n" for n in range(50))
    (log := tmp_path / "log.csv").write_text("step,time\n" + rows)
    notes = simcluster.measure(log, timezone=zone).data["notes"]
    assert any("are in UTC" in each for each in notes) == noted


@pytest.mark.slow
def test_a_gain_that_rests_on_few_faults_is_only_a_range(tmp_path):
    saved = [0, 300, 2000, 2700, 4000, 4200, 6100, 7000]
    stretches = [(900 * (first > 0), first, last + 50) for first, last in pairwise(saved)]
    log = write_table(tmp_path / "log.csv", run_of(*stretches, pauses={100: 40}))
    ahead = simcluster.measure(log, total_steps=17_050, backtest=False).record.forecast
    by_key = {change.key: change for change in ahead.changes}
    # 100 saves of 40 s are left, whatever the faults do. Six faults leave their rate open.
    assert by_key["checkpoint.stall"].saves_s == pytest.approx(2000, rel=0.25)
    fewer = by_key["failures.*.mtbf"]
    assert (fewer.saves_s, fewer.goodput) == (None, None)
    assert fewer.low_s < 10 * (900 + 500) / 2 < fewer.high_s
