"""Each estimate against a formula, a hand-worked case or SciPy's own fit."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from simcluster.errors import InputError
from simcluster.fit import counts, gaps, repairs, weibull
from simcluster.fit.bursts import Bursts
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.model_choice import choose
from simcluster.fit.uncertainty import count_interval
from tests.fit.helpers import DAY, covers, drawn_fleets, make_log

NODE = {"scope": "node", "mtbf": "240 d"}


def test_the_interval_of_a_lone_count_is_garwoods():
    found = count_interval(10, 1.0)
    assert (found.mean, found.low, found.high) == pytest.approx((10, 4.795, 18.39), 1e-3)


def test_faults_that_come_in_tens_give_a_rate_less_sure():
    times = np.sort(np.random.default_rng(0).uniform(0, 100 * DAY, 1000))
    widths = []
    for these in (times, np.repeat(times[np.random.default_rng(1).permutation(1000) < 100], 10)):
        rate = counts.rate(LoggedFleet.of(make_log(these, np.arange(1000) % 500, 100 * DAY), 500))
        assert rate.mean == pytest.approx(1000 / (500 * 100 * DAY))
        widths.append(rate.high - rate.low)
    assert 2 < widths[1] / widths[0] < 5  # √10


def test_causes_are_ranked_and_add_up():
    log = make_log([1, 2, 3], [0, 1, 2], DAY, causes=[1, 0, 1], cause_names=("fan", "GPU"))
    found = counts.causes(LoggedFleet.of(log, 100))
    assert [(c.cause, c.faults) for c in found] == [("GPU", 2), ("fan", 1)]
    assert found[0].per_1000_node_days.mean == pytest.approx(20)


def test_a_doubled_rate_is_a_trend():
    times = np.append(np.arange(100) * 1000, 100_000 + np.arange(200) * 500)
    trend = counts.trend(LoggedFleet.of(make_log(times, np.arange(300), 200_000), 300))
    share = stats.binomtest(200, 300).proportion_ci()
    assert trend.changes
    assert trend.model_dump()["ratio"] == pytest.approx(
        {"value": 2, "low": share.low / (1 - share.low), "high": share.high / (1 - share.high)}
    )


def test_dispersion_counts_whole_days():
    log = make_log(np.array([0.1, 0.2, 0.3, 0.4, 2.5, 3.2]) * DAY, np.arange(6), 3.5 * DAY)
    assert counts.daily_dispersion(LoggedFleet.of(log, 6)).mean == pytest.approx((13 / 3) / (5 / 3))


def test_a_lemon_is_judged_against_the_whole_fleet():
    log = make_log(np.arange(50), [0] * 8 + [1] * 3 + list(range(2, 41)), 50)
    found = counts.worst_nodes(log, 100)
    chance = pytest.approx(100 * stats.binom.sf(7, 50, 0.01))
    assert [lemon.model_dump() for lemon in found.lemons] == [
        {"node": "0", "faults": 8, "chance": chance}
    ]
    assert found.worst_tenth_share == (8 + 3 + 8) / 50


def test_the_gap_shape_is_scipys():
    sample = np.random.default_rng(0).weibull(0.6, 500) * 1e4
    shape = weibull.gap_shape(np.cumsum(np.append(0, sample)))
    assert shape.mean == pytest.approx(stats.weibull_min.fit(sample, floc=0)[0], abs=1e-4)
    assert weibull.gap_shape(np.arange(100.0)) is None


def test_lifetimes_count_nodes_that_never_failed():
    (fleet,) = drawn_fleets({"f": NODE | {"shape": 0.6, "age": 0, "mtbf": "900 d"}}, 1)
    log, ended, censored = fleet.log, [], []
    for node in range(fleet.nodes):
        *whole, last = np.diff(log.times[log.nodes == node], prepend=0, append=log.length)
        ended += whole
        censored.append(last)
    data = stats.CensoredData(np.array(ended) / DAY, right=np.array(censored) / DAY)
    shape, _, scale = stats.weibull_min.fit(data, floc=0)
    found = weibull.lifetimes(fleet)
    assert found.age == "new"
    assert found.shape.mean == pytest.approx(shape, rel=1e-3)
    assert found.mtbf_s.mean / DAY == pytest.approx(scale * math.gamma(1 + 1 / shape), rel=1e-3)


def test_a_new_node_meets_the_renewal_functions_asymptote():
    spread = math.gamma(1 + 2 / 0.7) / math.gamma(1 + 1 / 0.7) ** 2 - 1
    faults = weibull.new_fleet_rates(1.0, 0.7, 20.0).sum()
    assert faults == pytest.approx(20 + (spread - 1) / 2, rel=0.005)


def test_the_chance_of_no_burst_fault_is_the_integral_that_defines_it():
    followers, delay, rate, span = 2.0, 50.0, 0.003, 80.0

    def sends_one(before):
        return -math.expm1(-followers * math.exp(-before / delay) * -math.expm1(-span / delay))

    expected = -rate / (1 + followers) * (span + integrate.quad(sends_one, 0, math.inf)[0])
    model = Bursts(np.array([followers]), np.array([delay]), np.ones(1))
    assert model(np.array([span]), rate)[0] == pytest.approx(expected)


def test_a_coarse_clock_is_not_taken_for_bursts():
    (fleet,) = drawn_fleets({"f": NODE}, 1)
    by_day = LoggedFleet.of(make_log(fleet.log.times // DAY * DAY, fleet.log.nodes, 360 * DAY), 400)
    histogram = gaps.GapHistogram.of(by_day)
    a_day = by_day.faults / 360
    assert histogram.survival(gaps.exponential)[1] == pytest.approx(-math.expm1(-a_day) / a_day)
    assert choose(by_day).kind == "exponential"


def test_kaplan_meier_by_hand():
    seen = repairs.durations(np.array([1.0, 2, 3, 4]), np.array([True, False, True, True]))
    assert seen.survival.tolist() == [0.75, 0.75, 0.375, 0]
    assert (seen.median.mean, seen.mean.mean) == (3, 1 + 2 * 0.75 + 0.375)


def test_open_repairs_are_not_dropped():
    repair = {"distribution": "exponential", "mean": "60 d"}
    (fleet,) = drawn_fleets({"f": NODE | {"mtbf": "20 d", "repair": repair}}, 1)
    seen, delay = repairs.repair_times(fleet.log, 1.0)
    assert np.nanmean(fleet.log.repairs) < 52 * DAY
    assert delay.mean == pytest.approx(60 * DAY, rel=0.04)
    assert covers(seen.median, 60 * DAY * math.log(2))


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ({}, "exponential"),
        ({"shape": 0.6, "age": "steady"}, "weibull"),
        ({"shape": 2, "age": 0}, "weibull"),
        ({"burst": {"followers": 1, "delay": "10 min"}}, "bursts"),
        ({"burst": {"followers": 1, "delay": "10 min", "within": "node"}}, "bursts"),
    ],
)
def test_the_model_that_wrote_a_log_is_chosen(keys, kind):
    (fleet,) = drawn_fleets({"f": NODE | keys}, 1)
    choice = choose(fleet)
    (source,) = choice.sources
    assert choice.kind == kind
    assert source.shape == pytest.approx(keys.get("shape", 1), rel=0.15)
    assert source.mtbf_s == pytest.approx(240 * DAY, rel=0.25)
    if burst := keys.get("burst"):
        assert source.burst.within == burst.get("within", "cluster")
        assert (source.burst.followers, source.burst.delay_s) == pytest.approx((1, 600), rel=0.4)


def test_bursts_beside_lone_faults_are_told_apart():
    bursts = {"mtbf": "100 d", "burst": {"followers": 8, "delay": "5 min"}}
    (fleet,) = drawn_fleets({"a": NODE | bursts, "b": NODE | {"mtbf": "50 d"}}, 1)
    lumpy, lone = choose(fleet).sources
    assert (lumpy.mtbf_s, lone.mtbf_s) == pytest.approx((100 * DAY, 50 * DAY), rel=0.25)
    assert lone.burst is None


def test_more_nodes_in_the_log_than_in_the_fleet():
    with pytest.raises(InputError, match="names 3 nodes, more than 2"):
        LoggedFleet.of(make_log([1, 2, 3], [0, 1, 2], 4), 2)


def test_gaps_fall_in_bins_that_are_even_on_a_log_scale():
    repeats = 50
    times = np.cumsum([0, *[0, 1, 1, 7, 10] * repeats])
    histogram = gaps.GapHistogram.of(LoggedFleet.of(make_log(times, times * 0, times[-1]), 1))
    filled = {
        edge: count for edge, count in zip(histogram.edges, histogram.counts, strict=True) if count
    }
    assert filled == {0: repeats, 1: 2 * repeats, 6: repeats, 10: repeats}
