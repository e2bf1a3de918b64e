import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from simcluster.errors import InputError
from simcluster.ledger import NS
from simcluster.scenario.model import (
    Burst,
    Cluster,
    Delay,
    Lemons,
    Notice,
    Reentry,
    Renewal,
    Straggler,
    Window,
)
from simcluster.scenario.parsing.loading import load
from simcluster.timeline import Sampler
from simcluster.timeline.draws import NEVER
from simcluster.units import DAY, YEAR
from tests.timeline.helpers import assert_mean, counts, draw, random_source, scenario

CASES = Path(__file__).parents[1] / "cases/random"
EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.mark.parametrize("name", ["llama3-sync", "new-fleet", "year-old-fleet", "bursts"])
def test_the_worked_cases_have_their_fault_counts(name):
    case = load(CASES / f"{name}.yaml")
    sampler = Sampler(case, case.run.horizon)
    faults = np.concatenate([counts(sampler.draw(range(n, n + 500))) for n in range(0, 4000, 500)])
    assert_mean(faults, EXPECTED[name]["faults"], within=0.006)
    assert sampler.expected_events == pytest.approx(EXPECTED[name]["faults"], rel=0.005)
    if case.failures[0].arrivals.shape == 1:
        ratio = EXPECTED[name].get("fault_variance_over_mean", 1)
        assert faults.var() / faults.mean() == pytest.approx(ratio, rel=0.1)


def test_exponential_parts_fail_as_one_poisson_process():
    faults = draw(scenario(5, random_source("gpu", 40.0)), 50_000).faults
    assert stats.kstest(np.diff(faults["time"]) / NS, "expon").pvalue > 1e-3
    assert stats.chisquare(np.bincount(faults["part"], minlength=40)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("scope", "spans"),
    [
        ("gpu", [(gpu // 3, gpu // 3 + 1) for gpu in range(33)]),
        ("node", [(node, node + 1) for node in range(11)]),
        ("rack", [(0, 2), (2, 4), (4, 6), (6, 8), (8, 10), (10, 11)]),
        ("row", [(0, 6), (6, 11)]),
        ("switch", [(0, 8), (8, 11)]),
        ("cluster", [(0, 11)]),
    ],
)
@pytest.mark.parametrize("burst", [None, Burst(2.0, 0.5)])
def test_every_part_of_a_scope_fails_at_the_mtbf_spares_included(scope, spans, burst):
    cluster = Cluster(7, 3, 2, 4, spare_nodes=4, domains=(("row", 6),))
    drawn = draw(scenario(cluster, random_source(scope, 1.0, burst=burst)), 20, 500)
    places = drawn.faults[["part", "first_node", "end_node"]]
    assert np.unique(places).tolist() == [(part, *span) for part, span in enumerate(spans)]
    for part in (0, len(spans) - 1):
        assert_mean(counts(drawn, drawn.faults["part"] == part), 20, within=0.08)


def test_followers_come_soon_after_within_the_domain():
    # So rare that a replication with any faults nearly always has just one burst.
    source = random_source("node", 1e7, burst=Burst(3.0, 1.0, "rack"))
    drawn = draw(scenario(10, source), 1e5, 200_000)
    bursts = np.split(
        drawn.faults, np.flatnonzero(abs(np.diff(drawn.faults["time"])) > 20 * NS) + 1
    )
    alone = [burst for burst in bursts if len(set(burst["part"] // 4)) == 1]
    assert len(alone) > 0.995 * len(bursts)
    assert_mean([len(burst) - 1 for burst in alone], 3, within=0.05)
    assert_mean(np.concatenate([b["time"][1:] - b["time"][0] for b in alone]) / NS, 1, within=0.05)
    parts = np.concatenate([burst["part"][1:] for burst in alone if burst["part"][0] == 5])
    assert stats.chisquare(np.bincount(parts)[4:]).pvalue > 1e-3


@pytest.mark.parametrize("shape", [1.0, 0.7])
def test_followers_from_before_the_run_carry_into_it(shape):
    source = random_source("node", 10.0, shape=shape, burst=Burst(4.0, 5.0))
    assert_mean(counts(draw(scenario(100, source), 1.0, 5000)), 10, within=0.03)


def test_a_new_fleet_has_no_followers_from_before_it_was_built():
    source = random_source("node", 10.0, age=0.0, burst=Burst(4.0, 5.0))
    followers = 2 * 4 * (1 - 5 * (1 - math.exp(-1 / 5)))
    assert_mean(counts(draw(scenario(100, source), 1.0, 10_000)), 2 + followers, within=0.04)


@pytest.mark.parametrize("shape", [1.0, 2.0])
@pytest.mark.parametrize("lasts", [Delay(3.0), Delay(3.0, "lognormal", sigma=1.0)])
def test_slowdowns_from_before_the_run_carry_into_it(shape, lasts):
    source = Straggler("slow", "node", Renewal(10.0, shape), 0.5, lasts)
    drawn = draw(scenario(10, stragglers=[source]), 2.0, 4000)
    for moment in (0, NS):
        running = (drawn.slowdowns["start"] <= moment) & (moment < drawn.slowdowns["end"])
        assert_mean(counts(drawn, running, "slowdowns"), 3, within=0.04)


def test_slowdowns_that_last_forever_pile_up_over_the_fleets_age():
    source = Straggler("slow", "node", Renewal(10.0, age=5.0), 0.5, Delay(math.inf))
    drawn = draw(scenario(20, stragglers=[source]), 2.0, 5000)
    assert_mean(counts(drawn, drawn.slowdowns["start"] == 0, "slowdowns"), 10)
    assert set(drawn.slowdowns["end"].tolist()) == {NEVER}


@pytest.mark.parametrize("keys", [{}, {"shape": 0.7}, {"burst": Burst(2.0, 3.0)}])
def test_a_source_is_silent_outside_its_window(keys):
    source = random_source("node", 1.0, active=Window(1e6, 1e6 + 5), **keys)
    drawn = draw(scenario(10, source), 2e6, 3000)
    assert 1e6 * NS <= drawn.faults["time"].min() < drawn.faults["time"].max() < (1e6 + 5) * NS
    assert_mean(counts(drawn), 50)


def test_a_share_of_faults_is_announced_those_after_the_horizon_too():
    drawn = draw(scenario(10, random_source("node", 1.0, notice=Notice(Delay(4.0), 0.6))), 10, 1000)
    assert_mean(counts(drawn, array="notices"), 0.6 * 140)
    assert_mean(counts(drawn, drawn.faults["time"] < 10 * NS), 100)
    faults, _, notices = drawn.timeline(0)
    assert (
        [o.time for o in notices] == [max(faults[o.fault].time - 4 * NS, 0) for o in notices] != []
    )


def test_a_latent_fault_is_noticed_after_its_onset():
    def timeline(**keys):
        return draw(scenario(10, random_source("node", 1.0, **keys)), 500).timeline(0)

    plain, latent = timeline(), timeline(latent=Delay(3.0, "exponential"))
    onsets = [(notice.time, latent.faults[notice.fault].key) for notice in latent.notices]
    assert onsets == [(fault.time, fault.key) for fault in plain.faults]
    assert_mean(
        [(latent.faults[o.fault].time - o.time) / NS for o in latent.notices], 3, within=0.06
    )


@pytest.mark.parametrize(
    ("kind", "spares", "repair"), [("hardware", 0, 7), ("network", 0, 0), ("hardware", None, 0)]
)
def test_a_repair_includes_the_reentry_test_where_it_can_matter(kind, spares, repair):
    cluster = Cluster(4, spare_nodes=spares, reentry=Reentry(test=2.0), open_repairs="none")
    source = random_source("node", 1.0, kind=kind, repair=Delay(5.0))
    assert set(draw(scenario(cluster, source), 10).faults["repair"].tolist()) == {repair * NS}


@pytest.mark.parametrize("scope", ["gpu", "node"])
@pytest.mark.parametrize("shape", [1.0, 0.7])
def test_lemons_are_whole_nodes_that_fail_more_often(scope, shape):
    source = random_source(scope, 1.0, shape=shape, lemons=Lemons(0.1, 11.0))
    cluster = Cluster(20, gpus_per_node=2)
    drawn = draw(scenario(cluster, source), 100, 300)
    by_node = np.array([counts(drawn, drawn.faults["first_node"] == node) for node in range(20)])
    ordinary = 100 * cluster.parts(scope) / 20 / 2
    lemon = by_node > 4 * ordinary
    assert (lemon.sum(axis=0) == 2).all()
    assert stats.chisquare(lemon.sum(axis=1)).pvalue > 1e-3
    assert_mean(by_node[lemon], 11 * ordinary)
    assert_mean(by_node[~lemon], ordinary)


def test_lemons_keep_the_mean_of_a_fleet_too_small_for_one():
    source = random_source("node", 1.0, lemons=Lemons(0.1, 11.0))
    assert_mean(counts(draw(scenario(3, source), 10, 40_000)), 30)


@pytest.mark.parametrize(("scope", "parts"), [("gpu", 8), ("node", 1)])
@pytest.mark.parametrize(("kind", "catches"), [("hardware", 0.25), ("software", 0.0)])
def test_the_reentry_gate_cures_lemons_that_pass_through_repair(scope, parts, kind, catches):
    # Ordinary nodes fail once a second. A lemon fails 11 times a second until it is caught.
    source = random_source(scope, parts / 2, kind=kind, lemons=Lemons(0.1, 11.0))
    drawn = draw(scenario(Cluster(100, reentry=Reentry(catches=0.25)), source), 2.0, 1000)
    as_lemon = -math.expm1(-11 * catches * 2) / (11 * catches) if catches else 2
    assert_mean(counts(drawn), 100 * 2 + 10 * 10 * as_lemon, within=0.015)


def test_a_burst_far_larger_than_expected_still_fits():
    source = random_source("node", 1.0, burst=Burst(5000.0, 1e-6))
    sizes = counts(draw(scenario(1, source), 50.0, 1000))
    assert 4700 < sizes[sizes > 0].min() < 5300


def test_too_many_faults_are_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"failures\.gpu: .* 504,576,000 faults .*run\.horizon"):
        Sampler(scenario(2, random_source("gpu", 1.0), random_source("node", 1e30)), YEAR)


@pytest.mark.parametrize("shape", [1.0, 0.7])
def test_a_rate_of_0_makes_no_faults(shape):
    sampler = Sampler(scenario(2, random_source("gpu", math.inf, shape=shape)), YEAR)
    assert sampler.expected_events == len(sampler.draw(range(3)).faults) == 0


def test_a_burn_in_that_no_part_survives_is_refused():
    with pytest.raises(InputError, match=r"failures\.gpu\.burn_in"):
        Sampler(scenario(2, random_source("gpu", DAY, shape=3.0, burn_in=YEAR)), YEAR)


def test_followers_may_stay_on_one_gpu():
    source = random_source("gpu", 1e7, burst=Burst(3.0, 1e-3, "gpu"))
    faults = draw(scenario(1, source), 1e9).faults
    close = np.diff(faults["time"]) < NS
    assert_mean(close, 3 / 4, within=0.1)
    assert not np.diff(faults["part"])[close].any()


def test_burn_in_tests_the_lifetimes_that_bursts_have_stretched():
    source = random_source("node", 1.0, shape=0.5, burn_in=0.25, burst=Burst(3.0, 0.01))
    # Lifetimes have mean 4 and scale 2. At shape 1/2, the mean life left at b is 4 (1 + √(b/2)).
    rate = (1 + 3) / (4 * (1 + math.sqrt(0.25 / 2)))
    assert_mean(counts(draw(scenario(100, source), 5.0, 2000)), 100 * 5 * rate)
