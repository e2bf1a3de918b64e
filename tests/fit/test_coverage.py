"""Logs written by the timeline, with known parameters, fall in their intervals 95% of the time."""

import math
from collections import Counter

import numpy as np
import pytest

from simcluster.fit import counts, repairs, weibull
from simcluster.fit.burst_sizes import BurstFit
from simcluster.fit.gaps import GapHistogram
from simcluster.fit.model_choice import choose
from tests.fit.helpers import DAY, covers, drawn_fleets

pytestmark = pytest.mark.slow

NODE = {"scope": "node", "mtbf": "240 d"}
RATE = 1 / (240 * DAY)


def assert_coverage(keys, judge, logs, **others):
    """Within three and a half standard errors of 95%."""
    hits = Counter()
    for fleet in drawn_fleets({"f": NODE | keys, **others}, logs):
        hits.update({name: int(covers(*pair)) for name, pair in judge(fleet).items()})
    shares = {name: count / logs for name, count in hits.items()}
    print(keys, shares)
    margin = 3.5 * math.sqrt(0.95 * 0.05 / logs)
    assert shares == pytest.approx(dict.fromkeys(shares, 0.95), abs=margin)


def test_independent_faults():
    def judge(fleet):
        seen, _ = repairs.repair_times(fleet.log, 1.0)
        return {
            "rate": (counts.rate(fleet), RATE),
            "trend": (counts.trend(fleet).ratio, 1),
            "gap shape": (weibull.gap_shape(np.unique(fleet.log.times)), 1),
            "dispersion": (counts.daily_dispersion(fleet), 1),
            "mean repair": (seen.mean, 2 * DAY),
            "median repair": (seen.median, 2 * DAY * math.exp(-1 / 2)),
        }

    repair = {"distribution": "lognormal", "mean": "2 d", "sigma": 1}
    assert_coverage({"repair": repair}, judge, 400)


@pytest.mark.parametrize(("shape", "age"), [(0.7, "steady"), (0.7, 0), (1.5, 0)])
def test_weibull_nodes(shape, age):
    def judge(fleet):
        found = weibull.lifetimes(fleet)
        figures = {"shape": (found.shape, shape), "mtbf": (found.mtbf_s, 240 * DAY)}
        return figures | ({"rate": (counts.rate(fleet), RATE)} if age else {})

    assert_coverage({"shape": shape, "age": age}, judge, 300)


def first_scale(fleet):
    return BurstFit.of(fleet.log.times, GapHistogram.of(fleet)).scales(intervals=True)[0]


def test_bursts():
    def judge(fleet):
        scale = first_scale(fleet)
        figures = {"followers": (scale.followers, 2), "delay": (scale.delay_s, 1200)}
        return figures | {"rate": (counts.rate(fleet), RATE)}

    assert_coverage({"burst": {"followers": 2, "delay": "20 min"}}, judge, 150)


@pytest.mark.parametrize("delay", ["0 s", "10 min"])
def test_bursts_beside_lone_faults(delay):
    def judge(fleet):
        scale = first_scale(fleet)
        return {"followers": (scale.followers, 4), "share": (scale.share, 1 / 2)}

    assert_coverage({"burst": {"followers": 4, "delay": delay}}, judge, 150, lone=NODE)


def test_independent_faults_seldom_get_another_model_or_a_lemon():
    fleets = list(drawn_fleets({"f": NODE}, 100))
    assert sum(choose(fleet).kind != "exponential" for fleet in fleets) <= 5
    assert sum(bool(counts.worst_nodes(fleet.log, 400).lemons) for fleet in fleets) <= 10
