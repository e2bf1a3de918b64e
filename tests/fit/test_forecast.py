"""The scenario that `fit` writes is for the time after the log."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import simcluster
from simcluster import fit_log, loads
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.forecast import FaultForecast
from simcluster.fit.recent_rate import FaultCounts, rate_from_count, recent_rate
from simcluster.logs.fault_log import LogOptions
from simcluster.study.replicate import replicate
from tests.fit.helpers import DAY, drawn_fleets, make_log, write_csv
from tests.fit.test_fit import BASE
from tests.fit.test_fit import fit as command

ADVICE = Path(__file__).parents[3] / "shared" / "faults" / "advice"
INFANCY = {"scope": "node", "mtbf": "900 d", "shape": 0.5, "age": 0}


def stretches(*parts, seed=0):
    """Independent faults on 400 nodes: each part is some days, and the faults of one."""
    random, times, start = np.random.default_rng(seed), [], 0
    for days, rate in parts:
        times += random.uniform(start, start + days, random.poisson(days * rate)).tolist()
        start += days
    times = np.round(np.sort(times) * DAY)
    return make_log(times, random.integers(400, size=len(times)), start * DAY)


def fitted(folder, log, nodes=400, **options):
    path = write_csv(folder / "log.csv", log)
    return fit_log(path, nodes, until=f"{log.length} s", goodput=False, **options)


def per_day(scenario):
    return sum(scenario.cluster.nodes * DAY / each.arrivals.mtbf for each in scenario.failures)


def goodput(text, settings):
    (ledgers,) = replicate([loads(text, settings)], range(256))
    return ledgers["productive"].sum() / ledgers["wall"].sum()


def on_time(text, **settings):
    scenario = loads(text, {"job.work": "30 d", "job.deadline": "32.7 d", **settings})
    (ledgers,) = replicate([scenario], range(512))
    return np.mean(ledgers["wall"] <= 32.7 * DAY * 1e9)


@pytest.mark.slow
@pytest.mark.skipif(not ADVICE.exists(), reason="the reported logs are not at hand")
def test_the_reported_logs():
    new = fit_log(ADVICE / "new-fleet.csv", 2048, until="360d", goodput=False)
    assert goodput(new.scenario_text, {"run.horizon": "54 d"}) == pytest.approx(0.89, abs=0.01)
    step = fit_log(ADVICE / "step.csv", 400, until="360d", goodput=False)
    assert on_time(step.scenario_text) < 0.35


def test_a_new_fleet_does_not_go_through_its_infancy_again(tmp_path):
    (fleet,) = drawn_fleets({"f": INFANCY}, 1, nodes=2048)
    found, whole = (fitted(tmp_path, fleet.log, 2048, whole_log=each) for each in (False, True))
    later, as_logged = (each.scenario.failures[0].arrivals for each in (found, whole))
    assert (later.age, as_logged.age) == (360 * DAY, 0)
    assert (later.mtbf, later.shape) == (as_logged.mtbf, as_logged.shape)  # No trend twice.
    truth = {"failures.faults": INFANCY | {"age": "360 d"}}
    exact = {"run.horizon": "54 d", "uncertain": None}
    assert goodput(found.scenario_text, exact) == pytest.approx(
        goodput(found.scenario_text, exact | truth), abs=0.005
    )
    (onward,) = drawn_fleets({"f": INFANCY | {"age": "345 d"}}, 1, nodes=100_000, days=30)
    assert found.record.forecast.node_mtbf_s.mean == pytest.approx(onward.node_mtbf, rel=0.1)


@pytest.mark.parametrize(("before", "after", "days"), [(1, 4, 60), (5, 1, 90), (2, 8, 25)])
def test_after_a_step_the_rate_is_the_new_one(tmp_path, before, after, days):
    found = fitted(tmp_path, stretches((360 - days, before), (days, after)))
    forecast = found.record.forecast
    assert forecast.after_step_s == pytest.approx(days * DAY, abs=7 * DAY)
    assert forecast.node_mtbf_s.low < 400 * DAY / after < forecast.node_mtbf_s.high
    assert per_day(found.scenario) == pytest.approx(400 * DAY / forecast.node_mtbf_s.mean, 1e-3)
    assert not any("holds its average" in warning for warning in found.record.warnings)


@pytest.mark.slow
def test_a_deadline_is_judged_at_the_rate_after_a_step(tmp_path):
    # At 4 faults a day, Daly's interval leaves 89%, and the deadline needs 30 / 32.7 = 92%.
    log = stretches((300, 1), (60, 4))
    text = fitted(tmp_path, log).scenario_text
    assert on_time(text, uncertain=None) < 0.05
    assert on_time(text) < 0.35  # The range allows that so erratic a rate may fall again.
    assert on_time(fitted(tmp_path, log, whole_log=True).scenario_text) > 0.9


def test_weibull_nodes_follow_a_step_that_their_age_does_not_explain():
    source = {"scope": "node", "mtbf": "100 d", "shape": 0.5, "age": "steady"}
    (fleet,) = drawn_fleets({"f": source}, 1)
    analysis = LogAnalysis.of(fleet.log, 400, LogOptions())
    assert FaultForecast.of(analysis).sources == analysis.sources
    thinned = fleet.log.only((fleet.log.times < 280 * DAY) | (fleet.log.nodes % 4 == 0))
    analysis = LogAnalysis(
        **vars(analysis) | {"log": thinned, "fleet": LoggedFleet.of(thinned, 400)}
    )
    mtbf = FaultForecast.of(analysis).node_mtbf_s
    assert mtbf.low < 400 * DAY < mtbf.high


def test_recent_faults_weigh_by_three_half_lives(monkeypatch):
    # On a long ramp, a mean with weights exp(−age / τ) is the rate of τ ago, less half a cell.
    counts = 3000 - np.arange(2000.0)[::-1]
    ramp = FaultCounts(counts, np.ones(2000), DAY)
    monkeypatch.setattr(FaultCounts, "since_last_step", lambda self, _: self)
    rates = 3000.5 - np.array([7, 30, 120]) / math.log(2)
    rate = recent_rate(ramp).rate
    assert rate.mean == pytest.approx(np.log(rates).mean(), abs=1e-4)
    assert rate.sigma == pytest.approx(np.log(rates).std(), rel=0.02)


@pytest.mark.parametrize(("count", "dispersion"), [(20, 1), (419, 1), (300, 4)])
def test_the_range_of_a_rate_is_near_that_of_a_gamma(count, dispersion):
    posterior = stats.gamma(count / dispersion + 0.5, scale=dispersion / 54)
    found = rate_from_count(count, 54, dispersion).range_90()
    assert found == pytest.approx(posterior.interval(0.9), rel=0.02)


def forecast_of(log):
    """With the plainest model, which spares the fit of the others."""
    few = LogAnalysis.of(log.only(np.arange(len(log.times)) < 5), 400, LogOptions(until="given"))
    return FaultForecast.of(
        LogAnalysis(**vars(few) | {"log": log, "fleet": LoggedFleet.of(log, 400)})
    )


@pytest.mark.parametrize("rate", [0.2, 3])
def test_steady_logs_have_no_step_and_their_ranges_hold(rate):
    forecasts = [forecast_of(stretches((360, rate), seed=seed)) for seed in range(40)]
    assert not any(each.after_step_s for each in forecasts)
    errors = [math.log(each.node_mtbf_s.mean * rate / (400 * DAY)) for each in forecasts]
    assert abs(np.mean(errors)) < 3 * stats.sem(errors)
    held = [each.held for forecast in forecasts for each in forecast.backtest.forecasts]
    assert np.mean(held) >= 0.9


def test_the_backtest_sees_nothing_of_what_it_forecasts():
    calm, stormy = (stretches((330, 2), (30, rate)) for rate in (2, 20))
    first, second = (forecast_of(log).backtest.forecasts for log in (calm, stormy))
    assert [each.at_s / DAY for each in first] == list(range(90, 360, 30))
    assert [(each.low, each.high) for each in first] == [(e.low, e.high) for e in second]
    assert second[-1].came == len(np.unique(stormy.times[stormy.times >= 330 * DAY]))
    assert not second[-1].held


def width(log):
    low, high = forecast_of(log).mtbf_times
    return high / low


def test_past_misses_widen_the_range():
    # The rate doubles every month, so a range that is to hold must reach twice the present one.
    assert width(stretches((90, 0.5), *((30, 2**n) for n in range(1, 6)))) > 2 * 2


@pytest.mark.parametrize(("days", "widest"), [(20, 4), (90, 3), (360, 2), (1000, 2)])
def test_a_steady_fleet_earns_a_narrow_range(days, widest):
    assert np.median([width(stretches((days, 3), seed=seed)) for seed in range(9)]) < widest


@pytest.mark.slow
@pytest.mark.parametrize("sigma", [0.2, 0.4])
def test_the_range_holds_on_young_fleets_whose_rate_wanders(sigma):
    random, held = np.random.default_rng(0), []
    for seed in range(300):
        rates = np.exp(np.cumsum(random.normal(0, sigma, 6 + seed % 12)))
        log = stretches(*((30, rate) for rate in rates), seed=seed)
        held.append(forecast_of(log).backtest.forecasts[-1].held)
    assert np.mean(held) == pytest.approx(0.9, abs=3 * math.sqrt(0.9 * 0.1 / 300))


def test_the_fault_that_opens_the_window_does_not_count(tmp_path):
    # Of a log that begins at its first fault, n faults span n − 1 gaps and the rest of the window.
    rows = [f"2025-01-{day:02},n{day}" for day in (1, 4, 12, 17, 26)]
    (tmp_path / "log").write_text("\n".join(["time,node", *rows]))
    counted, opening = (
        fit_log(tmp_path / "log", 9, since=since, until="2025-01-31", goodput=False).record.forecast
        for since in ("2025-01-01", None)
    )
    assert opening.node_mtbf_s.mean / counted.node_mtbf_s.mean == pytest.approx(5 / 4, rel=0.05)


def test_nodes_long_in_service_follow_a_gradual_trend():
    source = {"scope": "node", "mtbf": "100 d", "shape": 0.5, "age": "steady"}
    (fleet,) = drawn_fleets({"f": source}, 1)
    analysis = LogAnalysis.of(fleet.log, 400, LogOptions())
    kept = 1 - 0.6 * fleet.log.times / fleet.log.length
    thinned = fleet.log.only(np.random.default_rng(0).random(fleet.faults) < kept)
    changed = {"log": thinned, "fleet": LoggedFleet.of(thinned, 400)}
    forecast = FaultForecast.of(LogAnalysis(**vars(analysis) | changed))
    assert forecast.basis == "recent_rate"
    assert forecast.node_mtbf_s.low < 100 * DAY / 0.4 < forecast.node_mtbf_s.high


@pytest.mark.parametrize(("days", "rate", "span"), [(60, 3, 7), (10, 9, 1), (4, 9, None)])
def test_a_short_log_is_tested_on_shorter_spans(days, rate, span):
    test = forecast_of(stretches((days, rate))).backtest
    assert (test and round(test.span_s / DAY)) == span


def test_a_repair_that_ends_long_after_the_export_is_no_quiet_spell(tmp_path):
    times = stretches((300, 3)).times
    rows = [
        f"{t},n{n % 400},{t + (90 * DAY if t == times[-9] else 60)}" for n, t in enumerate(times)
    ]
    (tmp_path / "log").write_text("\n".join(["time_s,node,end", *rows]))
    mtbf = fit_log(tmp_path / "log", 400, goodput=False).record.forecast.node_mtbf_s
    assert mtbf.low < 400 * DAY / 3 < mtbf.high < 2 * mtbf.low


def test_a_log_of_whole_days_still_shows_its_recent_rate():
    log = stretches((300, 5), (60, 15))
    mtbf = forecast_of(make_log(log.times // DAY * DAY, log.nodes, log.length)).node_mtbf_s
    assert mtbf.mean == pytest.approx(400 * DAY / 15, rel=0.1)  # 900 faults give it to 3%.
    assert mtbf.low < 400 * DAY / 15 < mtbf.high < 400 * DAY / 5


def test_sources_keep_their_names_and_quick_bursts(real_trace):
    found, whole = (
        fit_log(real_trace, 400, goodput=False, whole_log=each, replay=False)
        for each in (False, True)
    )
    pairs = list(zip(found.scenario.failures, whole.scenario.failures, strict=True))
    assert [mine.name for mine, _ in pairs] == ["fast_bursts", "medium_bursts", "slow_bursts"]
    kept = [mine.arrivals.burst == theirs.arrivals.burst for mine, theirs in pairs]
    assert (kept, found.record.warnings) == ([True, True, False], [])
    assert found.data["model"] == whole.data["model"]


def test_the_rate_is_uncertain_beside_the_ranges_of_a_base(tmp_path):
    base = loads(
        BASE + "failures: {guess: {scope: gpu, mtbf: 9 y}}\n"
        "uncertain: {recovery.restart: 5 min to 20 min, failures.guess.mtbf: {times: 0.1 to 9}}"
    )
    log = stretches((200, 1))
    text = fitted(tmp_path, log, base=base).scenario_text
    assert "failures.*.mtbf:\n    times: " in text
    assert "recovery.restart: 5 min to 20 min" in text
    text = fitted(tmp_path, log, base=base, whole_log=True).scenario_text
    assert ("times:" in text, "recovery.restart: 5 min to 20 min" in text) == (False, True)


def test_the_command_says_how_often_the_range_held(tmp_path):
    arguments = write_csv(tmp_path / "log", stretches((200, 1))), "--nodes", 400, "--no-goodput"
    assert "of 3 times" in " ".join(command(*arguments).stdout.split())
    assert "Forecast" not in command(*arguments, "--whole-log").stdout


def test_the_members_of_a_fit_are_public(tmp_path):
    found = fitted(tmp_path, stretches((9, 1)))
    assert isinstance(found.record, simcluster.FitSummary)
    assert isinstance(found.findings, simcluster.LogAnalysis)
