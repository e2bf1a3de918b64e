import math

import pytest
from scipy.optimize import brentq

import simcluster
from simcluster.analytic.formulas import fixed_work_wall
from simcluster.decide import trials
from simcluster.decide.trials import simulated
from tests.decide.helpers import (
    KERNEL,
    LLAMA_MTBF,
    ONE_FAULT,
    best_llama_goodput,
    case,
    llama_goodput,
    lumpy_goodput,
)


def optimized(scenario, **options):
    return simcluster.optimize(scenario, **{"replications": 200, **KERNEL, **options}).data


def test_llama3_is_within_a_hundredth_of_a_point_with_its_flat_range():
    data, top = optimized(case("llama3-sync", checkpoint__interval="5 h")), best_llama_goodput()
    assert top - llama_goodput(data["interval_s"]) < 1e-4
    assert data["goodput"]["mean"] == pytest.approx(top, abs=4 * data["goodput"]["standard_error"])
    assert [top - llama_goodput(end) for end in data["flat_range_s"]] == pytest.approx(
        [0.001, 0.001], abs=3e-4
    )
    written, young, daly = data["optimize"]["others"]
    assert (young["policy"], daly["policy"]) == ("young", "daly")
    assert young["interval_s"] == pytest.approx(math.sqrt(120 * LLAMA_MTBF))
    assert written["loses"]["mean"] == pytest.approx(top - llama_goodput(18_000), abs=0.01)


def test_lumpy_weibull_is_within_a_hundredth_of_a_point():
    top = max(map(lumpy_goodput, range(1000, 1500, 5)))
    assert top - lumpy_goodput(optimized(case("lumpy-weibull"))["interval_s"]) < 1e-4


def test_the_search_sees_no_replication_of_the_final_figure(monkeypatch):
    seen = []

    def spy(scenarios, replications, execution):
        seen.append(replications)
        return simulated(scenarios, replications, execution)

    monkeypatch.setattr(trials, "simulated", spy)
    result = simcluster.optimize(case("llama3-sync"), replications=50, **KERNEL)
    assert min(each.start for each in seen) > result.replications.replication.max()


@pytest.mark.slow
def test_a_noisy_search_says_so():
    """Corruption that outlives the checkpoints kept is rare, and costs the whole run."""
    silent = {
        "scope": "cluster",
        "mtbf": "10 d",
        "latent": {"distribution": "exponential", "mean": "20 min"},
    }
    noisy = optimized(case("llama3-sync", failures__silent=silent))
    assert any("rough" in note for note in noisy["notes"])
    assert not optimized(case("llama3-sync"))["notes"]


def test_whole_steps():
    data = optimized(case("llama3-sync", job__step_time="7 min"))
    assert data["interval_s"] == max((420 * n for n in range(1, 9)), key=llama_goodput)


def test_an_async_interval_stops_at_its_write():
    changes = {"mode": "async", "stall": "1 s", "write_time": "500 s"}
    data = optimized(case("llama3-sync", checkpoint=changes))
    assert data["interval_s"] == data["flat_range_s"][0] == 500


def test_short_fixed_work_is_divided_evenly():
    data = optimized(case("llama3-sync", job__work="1 h", run__horizon=None), replications=2000)

    def wall(interval):
        return fixed_work_wall(3600, interval, 60, LLAMA_MTBF, 120, 480)

    assert data["interval_s"] == min(range(300, 3601), key=wall) == 1200


def test_fixed_work_in_whole_steps():
    data = optimized(case("llama3-sync", job={"work": "10 d", "step_time": "7 s"}))
    assert data["interval_s"] % 7 == 0
    assert best_llama_goodput() - llama_goodput(data["interval_s"]) < 1e-4


def test_never_is_best_when_faults_are_too_rare_to_matter():
    rare = {"failures__gpu__mtbf": "100000 y", "job__work": "1 h", "run__horizon": None}
    data = optimized(case("llama3-sync", **rare))
    assert data["interval_s"] is None and data["flat_range_s"][1] is None
    assert data["optimize"]["settings"] == {"checkpoint.interval": "never"}


def test_a_scripted_fault_is_met_with_hindsight():
    # With the fault at 40 min, one checkpoint that commits just then is all that the job needs.
    data = optimized(simcluster.loads(ONE_FAULT, {"failures.node.events": ["40 min"]}))
    assert data["interval_s"] == pytest.approx(2340, abs=0.01)
    assert data["goodput"]["mean"] == pytest.approx(3600 / 3760, abs=1e-6)
    assert any("hindsight" in note for note in data["notes"])


def test_a_log_is_not_fitted_to_its_lucky_gaps(tmp_path):
    """Its 400 gaps are the quantiles of an exponential, so the trend is the exact formula."""
    gaps = [-LLAMA_MTBF * math.log((n + 0.5) / 400) for n in range(400)]
    lines = [f"{sum(gaps[:n]):.0f},a" for n in range(401)]
    (tmp_path / "log.csv").write_text("\n".join(["time,node", *lines]))
    log = {"log": str(tmp_path / "log.csv"), "log_nodes": 1, "time_unit": "s"}
    changes = {"cluster": {"nodes": 1}, "failures__gpu": None, "failures__log": log}
    data = optimized(case("llama3-sync", **changes, run__horizon=f"{sum(gaps) - 1:.0f} s"))
    assert best_llama_goodput() - llama_goodput(data["interval_s"]) < 2e-4
    assert data["flat_range_s"] == pytest.approx([955, 1285], rel=0.06)


def test_a_local_tier_that_survives_everything_needs_no_other():
    local = {"interval": "1 h", "stall": "5 s", "restore": "2 min"}
    data = optimized(case("llama3-sync", checkpoint__local=local, failures__gpu__kind="software"))
    found = llama_goodput(data["optimize"]["local_interval_s"], stall=5)
    assert best_llama_goodput(stall=5) - found < 1e-4
    assert data["interval_s"] is None


@pytest.mark.slow
def test_each_of_several_jobs_gets_its_own_interval():
    jobs = {"big": {"gpus": 12_288}, "small": {"gpus": 4096}}
    found = optimized(case("llama3-sync", jobs=jobs))["optimize"]
    for job, share in zip(found["jobs"], (0.75, 0.25), strict=True):
        mtbf = LLAMA_MTBF / share
        assert best_llama_goodput(mtbf=mtbf) - llama_goodput(job["interval_s"], mtbf=mtbf) < 1e-4


def test_the_best_count_of_spares_by_hand():
    # Two nodes are out for a day. A third spare would only be paid for.
    faults = {"events": ["25 min", {"at": "35 min", "part": 1}], "repair": "1 d"}
    data = optimized(
        simcluster.loads(ONE_FAULT, {"failures.node": faults}), key="cluster.spare_nodes"
    )
    assert data["value"] == 2
    assert data["paid_goodput"]["mean"] == pytest.approx(data["goodput"]["mean"] * 4 / 6)


@pytest.mark.slow
def test_the_best_count_of_spares_beats_all_others():
    scenario = case("llama3-sync", failures__gpu__repair="12 h", run__horizon="20 d")
    data = optimized(scenario, key="cluster.spare_nodes")
    sweep = simcluster.override(scenario, {"sweep": {"cluster.spare_nodes": list(range(4, 20))}})
    rows = simcluster.run(sweep, replications=200, **KERNEL).data["results"]
    assert data["paid_goodput"]["mean"] >= max(row["paid_goodput"]["mean"] for row in rows) - 1e-4


def test_a_target_that_needs_less_of_a_key():
    data = optimized(case("llama3-sync"), key="recovery.restart", target="87%")
    exact = brentq(lambda restart: llama_goodput(1140, redo=restart + 120) - 0.87, 0, 360)
    low, high = (end["value"] for end in data["optimize"]["value_interval"])
    assert data["value"] == pytest.approx(exact, abs=high - low) and high - low < 15
    assert data["optimize"]["reached_in"] == [[None, data["optimize"]["shown"]]]


def test_a_target_that_needs_more_of_a_key():
    # Without faults, 90% needs a write of a ninth of the interval: 900 GB in 100 s.
    text = """
    cluster: {nodes: 4}
    checkpoint: {interval: 900 s, size: 900 GB}
    storage: {bandwidth: 1 GB/s}
    run: {horizon: 1000000 s}
    """
    data = optimized(simcluster.loads(text), key="storage.bandwidth", target=0.9)
    assert data["value"] == pytest.approx(9e9, rel=0.002) and data["goodput"]["mean"] >= 0.9


def test_a_target_for_a_count_is_a_valid_count():
    data = optimized(case("llama3-sync"), key="cluster.gpus", target="90%")
    assert data["value"] % 8 == 0
    mtbf = 50_000 * 3600 / data["value"]
    assert llama_goodput(1140, mtbf=mtbf) == pytest.approx(0.9, abs=1e-3)


def test_targets_that_no_value_and_that_every_value_reaches():
    scenario = simcluster.loads(ONE_FAULT)
    none = optimized(scenario, key="recovery.restart", target="95%")
    assert (none["reachable"], none["value"]) == (False, None)
    assert none["goodput"]["mean"] == pytest.approx(3600 / 4080)
    every = optimized(scenario, key="checkpoint.drag", target="50%")["optimize"]
    assert (every["outcome"], every["value"]) == ("always", None)


@pytest.mark.parametrize(("start", "target"), [("19 min", 0.84), ("13 min", 0.85)])
def test_a_key_with_a_peak_gets_both_ends(start, target):
    """From 13 min, no doubling or halving reaches 85%."""
    scenario = case("llama3-sync", checkpoint__interval=start)
    found = optimized(scenario, key="checkpoint.interval", target=target)["optimize"]
    ((low, high),) = found["reached_in"]
    assert not found["monotone"] and low["value"] < 1110 < high["value"]
    assert [llama_goodput(end["value"]) for end in (low, high)] == pytest.approx(
        [target] * 2, abs=7e-4
    )


def test_it_starts_from_one_policy_without_the_sweep():
    study = "policies: {a: {}, b: {checkpoint.stall: 6 s}}\nsweep: {recovery.restart: [1 s, 2 s]}"
    data = optimized(simcluster.loads(ONE_FAULT + study), policy="b")
    # 5 pauses of 6 s, 288 s lost, and the file's own restart.
    assert data["results"][0]["wall_s"] == 3600 + 30 + 288 + 100
    assert "sweep" in data["notes"][0]
