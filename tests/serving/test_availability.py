import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simcluster
from simcluster.analytic.serving import k_of_n, replica_uptime
from simcluster.scenario.model import (
    Cluster,
    Delay,
    Failure,
    Renewal,
    Run,
    Scenario,
    Script,
    Serving,
)
from simcluster.serving.availability import replicate_serving, summarize_serving
from simcluster.units import DAY, HOUR, YEAR

NVL72 = Cluster(nodes=18, gpus_per_node=4, nodes_per_rack=18)


def fleet(cluster, *failures, horizon=1000.0, **serving):
    serving = Serving(**{"gpus_per_replica": 8, "need": 8, "repair": Delay(100.0)} | serving)
    return Scenario("test", cluster, Run(horizon), failures=failures, serving=serving)


def scripted(scope, *events, **keys):
    return Failure(scope, scope, Script(events), **keys)


def once(scenario):
    return {name: column[0] for name, column in replicate_serving(scenario, range(1)).items()}


def availability(scenario, replications):
    """The mean, and four standard errors."""
    columns = replicate_serving(scenario, range(replications))
    shares = columns["available_s"] / columns["wall_s"]
    return shares.mean(), 4 * shares.std() / math.sqrt(replications)


def test_service_is_out_while_two_replicas_are_down():
    # Replica 0 is down from 100 to 200 and absorbs the fault at 120; replica 1, 150 to 250.
    assert once(fleet(NVL72, scripted("gpu", (100, 0), (120, 7), (150, 8)))) == {
        "wall_s": 1000,
        "available_s": 950,
        "replica_down_s": 200,
        "outages": 1,
        "faults": 3,
        "replicas_touched": 3,
        "requests_hit": 64,
    }


def test_an_absorbed_fault_still_brings_its_outage():
    failures = scripted("gpu", (100, 0)), scripted("rack", (150, 0), outage=Delay(300.0))
    result = once(fleet(NVL72, *failures))
    assert result["available_s"] == 700
    assert result["replica_down_s"] == 350 + 8 * 300
    assert result["requests_hit"] == 9 * 32


def test_a_source_may_have_its_own_repair():
    failure = scripted("gpu", (100, 0), repair=Delay(7.0))
    assert once(fleet(NVL72, failure, need=9))["available_s"] == 993


def test_outages_that_meet_are_one_and_the_horizon_cuts_the_last():
    result = once(fleet(NVL72, scripted("gpu", (0, 0), (100, 9), (950, 0), (1000, 9)), need=9))
    assert (result["outages"], result["available_s"], result["faults"]) == (2, 750, 3)


def test_gpus_left_over_and_spares_hold_no_replica():
    cluster = replace(NVL72, spare_nodes=2)
    scenario = fleet(cluster, scripted("gpu", (1, 70), (2, 75)), gpus_per_replica=16, need=4)
    assert once(scenario)["faults"] == 0


@pytest.mark.parametrize(("placement", "radius"), [("packed", 1 / 4), ("spread", 1)])
def test_spread_replicas_reach_into_more_racks(placement, radius):
    scenario = fleet(
        Cluster(16), scripted("rack", (1, 2)), gpus_per_replica=32, need=1, placement=placement
    )
    summary = summarize_serving(scenario, replicate_serving(scenario, range(1)))
    assert summary["blast_radius"] == radius


@given(
    st.lists(st.tuples(st.integers(0, 45), st.integers(0, 11)), max_size=12).map(sorted),
    st.lists(st.tuples(st.integers(0, 45), st.integers(0, 2)), max_size=4).map(sorted),
    st.integers(1, 8),
    st.integers(1, 12),
    st.sampled_from([1, 2, 3, 5]),
)
def test_equal_to_a_count_made_second_by_second(gpu_faults, rack_faults, repair, outage, size):
    replicas = 12 // size
    back_at, down = [0] * replicas, []
    for now in range(40):
        struck = [([gpu], 0) for time, gpu in gpu_faults if time == now]
        struck += [(range(4 * r, 4 * r + 4), outage) for time, r in rack_faults if time == now]
        for gpus, out in struck:
            for replica in {gpu // size for gpu in gpus} & set(range(replicas)):
                until = back_at[replica] if back_at[replica] > now else now + repair
                back_at[replica] = max(until, now + out)
        down.append(sum(back > now for back in back_at))
    scenario = fleet(
        Cluster(6, gpus_per_node=2, nodes_per_rack=2),
        scripted("gpu", *gpu_faults),
        scripted("rack", *rack_faults, outage=Delay(outage)),
        horizon=40,
        gpus_per_replica=size,
        need=replicas - 1,
        repair=Delay(repair),
    )
    result, short = once(scenario), np.array(down) > 1
    assert result["replica_down_s"] == sum(down)
    assert result["available_s"] == 40 - short.sum()
    assert result["outages"] == (np.diff(short, prepend=0) == 1).sum()


@pytest.mark.parametrize("distribution", ["fixed", "exponential", "lognormal"])
@pytest.mark.parametrize(("horizon", "replications"), [(30 * DAY, 1000), (60.0, 30_000)])
def test_independent_faults_match_k_of_n_from_the_first_minute(distribution, horizon, replications):
    repair = Delay(HOUR, distribution, sigma=0.8)
    failure = Failure("gpu", "gpu", Renewal(80 * HOUR))
    mean, error = availability(fleet(NVL72, failure, horizon=horizon, repair=repair), replications)
    assert mean == pytest.approx(k_of_n(8, 9, replica_uptime(80 * HOUR, 8, HOUR)), abs=error)
    assert error < 0.01


def test_outages_begin_at_the_rate_at_which_the_last_spare_replica_is_lost():
    scenario = fleet(
        NVL72, Failure("gpu", "gpu", Renewal(400 * HOUR)), horizon=YEAR, repair=Delay(HOUR)
    )
    summary = summarize_serving(scenario, replicate_serving(scenario, range(200)))
    up, faults_a_year = 50 / 51, 8760 / 50
    one_down = 9 * up**8 * (1 - up)
    assert summary["outages_per_year"] == pytest.approx(one_down * 8 * faults_a_year, rel=0.02)
    assert summary["requests_hit_per_year"] == pytest.approx(32 * 9 * up * faults_a_year, rel=0.01)
    assert summary["blast_radius"] == pytest.approx(1 / 9)


def test_rack_faults_fall_below_k_of_n():
    # Two racks, either of which takes more than the one spare replica with it.
    scenario = fleet(
        replace(NVL72, nodes=36),
        Failure("rack", "rack", Renewal(100 * HOUR)),
        horizon=YEAR,
        need=17,
        repair=Delay(HOUR),
    )
    mean, error = availability(scenario, 200)
    assert mean == pytest.approx((100 / 101) ** 2, abs=error)
    summary = summarize_serving(scenario, replicate_serving(scenario, range(200)))
    assert summary["independent_availability"] == pytest.approx(k_of_n(17, 18, 100 / 101), abs=1e-3)
    assert mean + error < summary["independent_availability"]


def test_a_replication_is_the_same_in_any_range():
    scenario = fleet(NVL72, Failure("gpu", "gpu", Renewal(10 * HOUR)), horizon=YEAR / 10)
    whole, part = (replicate_serving(scenario, range(first, 30)) for first in (0, 13))
    assert all((whole[name][13:] == part[name]).all() for name in whole)


def test_a_fleet_without_faults_has_a_strict_json_summary():
    scenario = fleet(NVL72, standby="cold", context=20_000)
    summary = summarize_serving(scenario, replicate_serving(scenario, range(2)))
    assert json.loads(json.dumps(summary, allow_nan=False))["blast_radius"] is None
    assert summary["independent_availability"] == 1
    assert summary["failover_s"]["cold"] == pytest.approx(2.05)


def test_the_nvl72_scenario_shows_what_rack_faults_cost():
    alone, with_racks = simcluster.run(simcluster.load("nvl72-serving")).data["results"]
    formula = k_of_n(8, 9, replica_uptime(50_000 * HOUR, 8, HOUR / 2))
    # The rack is up if no outage began in the last 4 h.
    for row, expected in ((alone, formula), (with_racks, formula * math.exp(-4 * HOUR / YEAR / 2))):
        found = row["availability"]
        assert found["mean"] == pytest.approx(expected, abs=4 * found["standard_error"])
        assert 4 * found["standard_error"] < 0.25 * (1 - expected)
    assert with_racks["difference"]["high"] < 0
