import itertools
import time

import pytest

import simcluster
from simcluster.study import workers
from simcluster.study.stopping import precision_checks
from tests.study.helpers import POLICIES, SMALL, SWEEP, codes, run, same_rows, scenario


def widest(result):
    rows = result.record.results
    return max(each.half_width for row in rows for each in (row.goodput, row.difference))


def test_precision_stops_at_the_first_boundary_that_meets_it_whatever_the_workers():
    precise = scenario(SMALL + POLICIES + SWEEP, run__precision="0.15%")
    one, three = (simcluster.run(precise, workers=count, engine="kernel") for count in (1, 3))
    assert same_rows(one, three)
    (count,) = {row["replications"] for row in one.data["results"]}
    *_, before, last = itertools.takewhile(lambda level: level <= count, precision_checks())
    assert last == count
    fewer = simcluster.run(scenario(SMALL + POLICIES + SWEEP), replications=before, engine="kernel")
    assert widest(one) < 0.0015 <= widest(fewer)
    assert same_rows(one, simcluster.run(simcluster.loads(one.scenario_text), engine="kernel"))


def test_precision_takes_at_least_200():
    assert len(simcluster.run(scenario(run__precision="10%")).replications) == 200


def test_replications_asked_for_outright_limit_a_precision():
    result = simcluster.run(scenario(run__precision="0.001%"), replications=250)
    assert len(result.replications) == 250
    assert codes(result) == {"precision"}
    assert result.record.warnings[0].rows == [0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"run__precision": "0.0000001%"}, "run.precision"),
        ({"run__replications": 10**8}, "too many to keep in memory"),
        ({"run__traces": 1000, "run__replications": 1000, "run__horizon": "1 y"}, "run.traces"),
    ],
)
def test_what_could_never_end_is_refused_at_once(settings, message):
    with pytest.raises(simcluster.InputError, match=message):
        simcluster.run(scenario(**settings))


@pytest.fixture
def clock(monkeypatch):
    """One on which a replication of a variant takes a second."""
    clock, task = [0.0], workers.task

    def timed(work, scenarios, replications, *rest):
        clock[0] += len(scenarios) * len(replications)
        return task(work, scenarios, replications, *rest)

    monkeypatch.setattr(workers, "task", timed)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return clock


def test_a_budget_stops_in_time_with_all_points_level_and_the_same_command_adds_more(
    tmp_path, clock
):
    endless = scenario(SMALL + POLICIES + SWEEP, run__replications=10**6, run__budget="1 h")
    first = run(endless, out=tmp_path, workers=1)
    (count,) = {row["replications"] for row in first.data["results"]}
    assert 0.9 * 3600 < 4 * count == clock[0] <= 3600
    assert "budget" in codes(first)
    assert same_rows(first, simcluster.run(simcluster.loads(first.scenario_text), workers=1))
    second = run(endless, out=tmp_path, workers=1)
    assert second.reused == 4 * count
    assert second.data["results"][0]["replications"] > 1.9 * count


def test_under_a_budget_one_more_policy_computes_only_that_policy(tmp_path, clock):
    run(scenario(run__budget="1 h"), out=tmp_path, workers=1)
    more = run(scenario(SMALL + POLICIES, run__budget="1 h"), out=tmp_path, workers=1)
    assert (more.reused, clock[0]) == (60, 120)


def test_a_budget_too_short_to_catch_up_keeps_the_results_and_the_work(
    tmp_path, clock, monkeypatch
):
    monkeypatch.setattr(workers, "_MOST_GROWTH", 1)  # tasks stay short by this clock too
    first = run(scenario(), out=tmp_path, workers=1)
    hurried = scenario(SMALL + POLICIES, run__budget="45 s")
    with pytest.raises(simcluster.RunError, match=r"run\.budget ran out"):
        run(hurried, out=tmp_path, workers=1)
    assert clock[0] <= 60 + 45
    assert simcluster.read(tmp_path).data == first.data
    second = run(hurried, out=tmp_path, workers=1)
    assert clock[0] == 120
    assert same_rows(second, run(scenario(SMALL + POLICIES), workers=1))
