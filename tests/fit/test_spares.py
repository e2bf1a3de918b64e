"""The fitted scenario sizes a pool of spares as the log does, by replaying it if it must."""

import numpy as np
import pytest

import simcluster
from simcluster import fit_log, load, loads
from simcluster.scenario.model import Replay
from simcluster.scenario.parsing.dumping import dump
from simcluster.study.replicate import replicate
from tests.fit.helpers import DAY, drawn_fleets, write_repairs
from tests.fit.test_fit import fit as command
from tests.fit.test_forecast import stretches

NODE = {"scope": "node", "mtbf": "200 d"}


def replays(fit):
    return [isinstance(failure.arrivals, Replay) for failure in fit.scenario.failures] == [True]


def fitted(tmp_path, log, lasts, **options):
    path = write_repairs(tmp_path / "log.csv", log.times, log.nodes, lasts)
    return fit_log(path, 400, **{"until": f"{log.length} s", "goodput": False} | options)


def parts_shortage(log, first, last, arrive):
    """Repairs take 6 h, but for the faults of some days, whose parts all come on one day."""
    waits = (log.times > first * DAY) & (log.times < last * DAY)
    return np.where(waits, arrive * DAY - log.times, DAY / 4), len(set(log.nodes[waits]))


def advised_spares(scenario):
    return simcluster.optimize(scenario, key="cluster.spare_nodes", workers=1).data["value"]


def goodput(scenario, spares):
    (ledgers,) = replicate([load(scenario, {"cluster.spare_nodes": spares})], range(200))
    return ledgers["productive"].sum() / ledgers["wall"].sum() * 400 / (400 + spares)


@pytest.mark.slow
def test_the_real_trace_gets_the_spares_that_it_needs(real_trace):
    # The trace has 31 nodes down for 1% of its time, and 35 at its peak. With 34 spares a job
    # hardly waits, and keeps about 94.6% of its time on 400 of 434 nodes.
    found = fit_log(real_trace, 400)
    assert (found.data["replay"]["missed"], found.data["warnings"]) == ("nodes_down", [])
    spares = advised_spares(found.scenario)
    assert 32 <= spares <= 36
    assert goodput(found.scenario, spares) == pytest.approx(0.875, abs=0.005)


@pytest.mark.slow
def test_a_shortage_of_parts_gets_the_spares_that_it_needs(tmp_path):
    # The waiting nodes are all out for 50 days, a seventh of the log, and a spare costs 1/400.
    log = stretches((360, 2))
    lasts, waiting = parts_shortage(log, 100, 110, 160)
    assert waiting <= advised_spares(fitted(tmp_path, log, lasts).scenario) <= waiting + 3


@pytest.mark.parametrize("whole_log", [False, True])
def test_a_shortage_of_parts_is_replayed(tmp_path, whole_log):
    log = stretches((360, 2))
    lasts, waiting = parts_shortage(log, 100, 130, 150)
    found = fitted(tmp_path, log, lasts, whole_log=whole_log)
    assert replays(found)
    assert found.data["replay"]["log"] == pytest.approx(waiting, abs=1)
    assert found.data["warnings"] == []
    assert not replays(fitted(tmp_path, log, lasts, replay=False))


def test_a_bad_month_that_may_recur_is_replayed_with_the_rest(tmp_path):
    log = stretches((150, 1), (30, 8), (180, 1))
    found = fitted(tmp_path, log, np.full(len(log.times), 5 * DAY))
    assert (replays(found), found.data["replay"]["from_s"]) == (True, 0)


@pytest.mark.parametrize(("before", "after"), [(1, 4), (6, 1.5)])
def test_a_rate_that_has_changed_is_replayed_from_the_change(tmp_path, before, after):
    log = stretches((200, before), (160, after))
    found = fitted(tmp_path, log, parts_shortage(log, 260, 275, 300)[0], since="10 d")
    replayed = found.scenario.failures[0].arrivals.log
    assert replayed.length == pytest.approx(350 * DAY - found.data["replay"]["from_s"], abs=1)
    assert replayed.length > 100 * DAY
    assert len(replayed.times) / replayed.length * DAY == pytest.approx(after, rel=0.2)


def test_a_change_of_rate_alone_keeps_the_forecast(tmp_path):
    log = stretches((300, 1), (60, 4))
    assert not replays(fitted(tmp_path, log, np.full(len(log.times), 3 * DAY)))


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"shape": 0.6, "age": 0}])
def test_logs_that_a_model_wrote_are_seldom_replayed(tmp_path, keys):
    repair = {"distribution": "lognormal", "mean": "4 d", "sigma": 1.2}
    logs = [fleet.log for fleet in drawn_fleets({"f": NODE | keys | {"repair": repair}}, 30)]
    found = [fitted(tmp_path, log, log.repairs) for log in logs]
    # The check is at 5%, at which 5 or more of 30 have a chance of 1.6%.
    assert sum(map(replays, found)) <= 4


def test_faults_like_clockwork_are_replayed_for_their_goodput(tmp_path):
    # A fault every 100 min lets one checkpoint through in each gap, which no random model does.
    rows = [f"{n * 6000 + n % 7},n{n % 400}" for n in range(1, 500)]
    (tmp_path / "log").write_text("\n".join(["time_s,node", *rows]))
    base = {"cluster": {"nodes": 400}, "checkpoint": {"interval": "90 min", "stall": "1 min"}}
    base |= {"recovery": {"restart": "5 min"}, "run": {"horizon": "30 d"}}
    found = fit_log(tmp_path / "log", 400, base=base)
    assert (replays(found), found.data["replay"]["missed"]) == (True, "goodput")
    assert found.data["replay"]["log"] == pytest.approx(0.9, abs=0.005)


def test_the_replay_reads_the_log_as_the_fit_did_from_any_folder(tmp_path, monkeypatch):
    log = stretches((360, 2))
    ends = log.times + parts_shortage(log, 100, 130, 150)[0]
    kinds = np.resize(["GPU", "NIC: 010", "test"], len(ends))
    rows = map("{:.0f},n{},{:.0f},{}".format, log.times, log.nodes, ends, kinds)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my #1.csv").write_text("\n".join(["a,b,c,d", *rows]))
    flags = "--time a --node b --end c --time-unit s --merge 1h --from 5d --where d!=test"
    done = command("my #1.csv", "--nodes", 400, *flags.split(), "--scenario", "out/fitted.yaml")
    assert "The scenario replays the log" in done.stdout
    monkeypatch.chdir(tmp_path.parent)
    replayed = load(tmp_path / "out" / "fitted.yaml").failures[0].arrivals.log
    assert f"{len(replayed.times)} faults on 400 nodes" in done.stdout
    assert replayed.length == pytest.approx(355 * DAY, abs=3 * DAY)


MEASURED = """
cluster: {nodes: 1}
job: {step_time: 10 s, work: 100000 steps}
checkpoint: {interval: 360 steps, stall: 1 min}
failures: {stops: {scope: cluster, mtbf: 9 h}}
recovery: {reschedule: 20 min}
uncertain: {failures.*.mtbf: {times: 0.5 to 2}}
"""


@pytest.mark.parametrize("stored", [False, True])
def test_a_measured_base_is_checked_and_written_at_the_size_of_the_fleet(tmp_path, stored):
    base = loads(dump(loads(MEASURED)) if stored else MEASURED)
    log = stretches((360, 4))
    found = fitted(tmp_path, log, np.full(len(log.times), 60), base=base, goodput=True)
    assert (found.scenario.cluster.nodes, found.record.goodput.nodes) == (400, 400)
    assert found.scenario.jobs[0].work == 1_000_000
    # An hour's work and a minute's stall take (M + 20 min) × (e^(61 min / M) − 1).
    mtbf = log.length / len(log.times)
    exact = 3600 / ((mtbf + 1200) * np.expm1(3660 / mtbf))
    assert found.data["goodput"]["whole_log"]["fitted"]["value"] == pytest.approx(exact, abs=0.001)
