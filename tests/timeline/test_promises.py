"""What paired comparisons rest on, for any mix of sources."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcluster.ledger import NS
from simcluster.scenario.model import (
    Burst,
    Checkpoint,
    Cluster,
    Delay,
    Failure,
    Job,
    Lemons,
    Notice,
    Recovery,
    Reentry,
    Renewal,
    Replay,
    Script,
    Straggler,
    Window,
)
from simcluster.timeline import Sampler
from simcluster.timeline.inputs import timeline_inputs
from tests.timeline.helpers import log_of, random_source, scenario

SCOPES = ["gpu", "node", "rack", "row", "switch", "cluster"]
UNTIL = 100

pick = st.sampled_from
some = settings(max_examples=40)


@st.composite
def arrivals(draw, scope, tick):
    moments = st.lists(st.integers(0, UNTIL).map(lambda t: t * tick), max_size=8).map(sorted)
    kind = draw(pick(["random", "random", "script", *["log", "log"] * (scope == "node")]))
    if kind == "script":
        return Script(tuple((time, 0) for time in draw(moments)))
    if kind == "log":
        faults = [(time, index % 5, tick) for index, time in enumerate(draw(moments))]
        return Replay(log_of(UNTIL * tick, *faults), 6, draw(pick([0.0, 9 * tick, "random"])))
    burst = Burst(2.0, 5 * tick, draw(pick(SCOPES[SCOPES.index(scope) :])))
    return Renewal(
        mtbf=draw(pick([20, 300])) * tick,
        shape=draw(pick([1.0, 1.0, 0.6, 3.0])),
        age=draw(pick([0.0, 30 * tick, math.inf])),
        burst=draw(pick([None, burst])),
        burn_in=draw(pick([0.0, 0.0, 0.0, tick])),
        lemons=draw(pick([None, None, Lemons(0.3, 4.0)])) if scope in SCOPES[:2] else None,
    )


@st.composite
def scenarios(draw):
    """A scenario and its unit of time. With nanoseconds for seconds it is full of ties."""
    tick = draw(pick([1e-9, 1.0, 3e7]))
    delays = pick([Delay(7 * tick), Delay(7 * tick, "exponential")])
    windows = pick([Window(), Window(), Window(20 * tick, 70 * tick)])
    notices = pick([{}, {"latent": draw(delays)}, {"notice": Notice(Delay(15 * tick), 0.6)}])
    failures, stragglers = [], []
    for name in draw(st.lists(pick("abcd"), min_size=1, max_size=3, unique=True)):
        scope = draw(pick(["node", *SCOPES]))
        keys = {"repair": draw(st.none() | delays), "active": draw(windows), **draw(notices)}
        failures.append(Failure(name, scope, draw(arrivals(scope, tick)), **keys))
    for name in draw(st.lists(pick("ab"), unique=True)):
        scope = draw(pick(["node", *SCOPES]))
        source = Straggler(name, scope, draw(arrivals(scope, tick)), 0.5, draw(delays))
        stragglers.append(replace(source, active=draw(windows)))
    cluster = Cluster(
        nodes=draw(st.integers(1, 13)),
        gpus_per_node=3,
        nodes_per_rack=2,
        racks_per_switch=4,
        spare_nodes=draw(pick([None, 0, 3])),
        domains=(("row", 4),),
        reentry=draw(pick([Reentry(), Reentry(tick, 0.5)])),
    )
    return scenario(cluster, *failures, stragglers=stragglers, seed=draw(st.integers(0, 9))), tick


def timeline(scenario, until_s, replication=3):
    return Sampler(scenario, until_s).draw(range(replication, replication + 1)).timeline(0)


def by_name(scenario, until_s):
    """Each source's events, free of the indices that other sources shift."""
    faults, slowdowns, notices = timeline(scenario, until_s)
    notice_of = {notice.fault: notice.time for notice in notices}
    found = {source: [] for source in (*scenario.failures, *scenario.stragglers)}
    for index, fault in enumerate(faults):
        found[scenario.failures[fault.source]].append(
            (fault._replace(source=0), notice_of.get(index))
        )
    for slowdown in slowdowns:
        found[scenario.stragglers[slowdown.source]].append((slowdown._replace(source=0), None))
    return found


@some
@given(scenarios())
def test_policies_meet_the_same_faults(drawn):
    base, tick = drawn
    slower = Recovery(restart=Delay(tick))
    policy = replace(
        base,
        name="other",
        run=replace(base.run, horizon=5.0, replications=7),
        jobs=(Job("job", 0, 1, Checkpoint(tick), slower),),
        failures=tuple(replace(f, recovery=slower, outage=Delay(tick)) for f in base.failures),
        stragglers=tuple(replace(s, speed=0.9, affects="compute") for s in base.stragglers),
    )
    assert timeline_inputs(policy) == timeline_inputs(base)
    assert timeline(policy, UNTIL * tick) == timeline(base, UNTIL * tick)


def test_a_longer_delay_keeps_each_event_and_its_quantile():
    def with_delay(delay):
        failures = [random_source(scope, 9.0, shape=0.7, repair=delay) for scope in SCOPES[:2]]
        slow = [Straggler(f"{k}", "node", Renewal(50.0, k), 0.5, delay) for k in (0.7, 1.0)]
        faults, slowdowns, _ = timeline(
            scenario(Cluster(4, spare_nodes=1), *failures, stragglers=slow), 500
        )
        spans = {(fault.time, fault.key): fault.repair for fault in faults if fault.time >= 0}
        return spans | {(s.start, s.key): s.end - s.start for s in slowdowns if s.start}

    short, long = (with_delay(Delay(mean, "exponential")) for mean in (1.0, 2.0))
    assert short.keys() == long.keys()
    assert max(abs(long[event] - 2 * short[event]) for event in short) <= 1


@some
@given(scenarios())
def test_a_source_is_untouched_by_the_others(drawn):
    base, tick = drawn
    fewer = replace(base, failures=base.failures[:0:-1], stragglers=base.stragglers[1:])
    assert by_name(fewer, UNTIL * tick).items() <= by_name(base, UNTIL * tick).items()


@some
@given(scenarios(), st.integers(1, UNTIL))
def test_a_longer_horizon_keeps_the_beginning(drawn, until):
    base, tick = drawn
    cut = round(until * tick * NS)
    short, long = timeline(base, until * tick), timeline(base, 1.3 * UNTIL * tick)
    foretold = [
        (notice.time, long.faults[notice.fault]) for notice in long.notices if notice.time < cut
    ]
    known = {fault for _, fault in foretold}
    assert short.faults == [fault for fault in long.faults if fault.time < cut or fault in known]
    assert [(notice.time, short.faults[notice.fault]) for notice in short.notices] == foretold
    assert short.slowdowns == [slowdown for slowdown in long.slowdowns if slowdown.start < cut]


@some
@given(scenarios())
def test_a_replication_is_the_same_in_any_batch(drawn):
    base, tick = drawn
    batch = Sampler(base, UNTIL * tick).draw(range(1, 8, 2))
    assert batch.timeline(2) == timeline(base, UNTIL * tick, 5)


def test_threads_may_share_a_sampler():
    sampler = Sampler(scenario(64, random_source("gpu", 10.0, shape=0.7, burst=Burst(1, 1))), 50)
    batches = [range(first, first + 5) for first in range(0, 80, 5)]
    with ThreadPoolExecutor(4) as threads:
        parts = [drawn.faults.tobytes() for drawn in threads.map(sampler.draw, batches)]
    assert b"".join(parts) == sampler.draw(range(80)).faults.tobytes()


@some
@given(scenarios(), st.integers(0, 5), st.integers(1, 40))
def test_more_spares_leave_all_other_faults_alone(drawn, spares, more):
    base, tick = drawn
    nodes = base.cluster.nodes + spares
    few, many = (
        by_name(replace(base, cluster=replace(base.cluster, spare_nodes=count)), UNTIL * tick)
        for count in (spares, spares + more)
    )
    for source, events in many.items():
        assert few[source] == [
            (event._replace(end_node=min(event.end_node, nodes)), notice)
            for event, notice in events
            if event.first_node < nodes
        ]


@some
@given(scenarios())
def test_a_timeline_is_sorted_and_on_the_cluster(drawn):
    base, tick = drawn
    faults, slowdowns, notices = timeline(base, UNTIL * tick)
    for events, sources in ((faults, base.failures), (slowdowns, base.stragglers)):
        assert events == sorted(events, key=lambda event: (event[0], event.source))
        assert len({event.key for event in events}) == len(events)
        for event in events:
            nodes = range(event.first_node, event.end_node)
            assert event[0] >= 0 or event.time + event.repair > 0
            assert 0 <= nodes.start < nodes.stop <= base.cluster.nodes_with_spares
            assert event.part in base.cluster.parts_on(sources[event.source].scope, nodes)
    assert all(slowdown.start < slowdown.end for slowdown in slowdowns)
    assert notices == sorted(notices)
    assert all(0 <= notice.time <= faults[notice.fault].time for notice in notices)


def test_seeds_names_sections_and_replications_have_streams_of_their_own():
    source = random_source("node", 1.0)
    slow = Straggler(source.name, "node", source.arrivals, 0.5, Delay(1e-9))
    firsts = {
        timeline(scenario(1, source), 50).faults[0].time,
        timeline(scenario(1, source), 50, replication=4).faults[0].time,
        timeline(scenario(1, source, seed=1), 50).faults[0].time,
        timeline(scenario(1, replace(source, name="other")), 50).faults[0].time,
        timeline(scenario(1, stragglers=[slow]), 50).slowdowns[0].start,
    }
    assert len(firsts) == 5


@pytest.mark.parametrize("burst", [None, Burst(1.0, 2.0)])
def test_open_repairs_move_no_fault_of_a_weibull_source(burst):
    def faults(spares, repair):
        source = random_source("node", 9.0, shape=0.7, burst=burst, repair=Delay(repair))
        drawn = timeline(scenario(Cluster(4, spare_nodes=spares), source), 200)[0]
        return [(f.time, f.key) for f in drawn if f.time >= 0], sum(f.time < 0 for f in drawn)

    during, _ = faults(None, 1.0)
    assert len(during) > 50
    assert faults(0, 1.0)[0] == faults(0, 900.0)[0] == during
    assert faults(0, 900.0)[1] == pytest.approx(4 * 900 / 9, rel=0.3)
