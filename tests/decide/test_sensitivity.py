import pytest

import simcluster
from simcluster.decide.sensitivity import improvements
from tests.decide.helpers import KERNEL, LLAMA_MTBF, best_llama_goodput, case, llama_goodput


def test_every_gain_matches_the_formula_with_its_own_best_interval():
    scenario = case("llama3-sync", checkpoint__interval="1 h", cluster__gpu_hour_cost=2)
    found = simcluster.sensitivity(scenario, replications=400, **KERNEL).data["sensitivity"]
    top = best_llama_goodput()
    expected = {
        "failures.gpu.mtbf": best_llama_goodput(mtbf=2 * LLAMA_MTBF) - top,
        "checkpoint.stall": best_llama_goodput(stall=30) - top,
        "recovery.restart": best_llama_goodput(redo=300) - top,
        "recovery.restore": best_llama_goodput(redo=420) - top,
        "recovery.reschedule": best_llama_goodput(deaf=75) - top,
        "recovery.detection": best_llama_goodput(deaf=105) - top,
    }
    assert [each["key"] for each in found["gains"]] == list(expected)
    gains = [*expected.values(), top - llama_goodput(3600)]
    for each, gain in zip([*found["gains"], found["retuned"]], gains, strict=True):
        assert each["gain"]["mean"] == pytest.approx(gain, abs=4 * each["gain"]["standard_error"])
        assert each["money"] == pytest.approx(each["gain"]["mean"] * 54 * 24 * 16_384 * 2)


def test_it_finds_each_lever_however_it_is_written():
    scenario = simcluster.loads("""
    cluster: {nodes: 8, spare_nodes: 1, reentry: {test: 2 h}}
    jobs:
      restart: {nodes: 4, eviction: {below: 90%, after: 10 min}, overheads: {test: 1%}}
      v1.5: {nodes: 4, checkpoint: {stall: 8 s}}
    failures:
      rate: {scope: node, rate: 2 / y, repair: 1 d, recovery: {detection: 10 min}}
      seen: {scope: rack, observed: {faults: 2, over: 10 d, parts: 2, dead_time: 0 s},
             outage: {distribution: uniform, min: 1 h, max: 3 h}}
      script: {scope: node, events: [1 h]}
    stragglers: {hot: {scope: node, mtbf: 5 d, speed: 80%, lasts: 2 h}}
    checkpoint: {size: 1 TB, stall: 2 s}
    storage: {bandwidth: 10 GB/s}
    recovery: {ladder: [{name: requeue, restart: 4 min}]}
    run: {horizon: 10 d}
    """)
    found = {each.key: each for each in improvements(scenario)}
    assert {key: each.improved for key, each in found.items()} == pytest.approx(
        {
            "cluster.spare_nodes": 2,
            "cluster.reentry.test": 3600,
            "cluster.reentry.catches": 0.5,
            "jobs.restart.overheads.test": 0.005,
            "stragglers.hot.speed": 0.9,
            "checkpoint.size": 5e11,
            "checkpoint.restore_size": 5e11,
            "checkpoint.copy_bandwidth": 5e10,
            "checkpoint.keep": 6,
            "jobs.restart.eviction.after": 300,
            "jobs.v1.5.checkpoint.stall": 4,
            "failures.rate.rate": 1 / (365 * 86_400),
            "failures.rate.repair": 43_200,
            "failures.rate.recovery.detection": 300,
            "failures.seen.mtbf": 20 * 86_400,
            "failures.seen.outage": 3600,
            "failures.script.repair": 2.75 * 86_400,
            "stragglers.hot.mtbf": 10 * 86_400,
            "stragglers.hot.lasts": 3600,
            "checkpoint.stall": 1,
            "storage.bandwidth": 2e10,
            "recovery.ladder.requeue.restart": 120,
        }
    )
    outage = (
        simcluster.override(scenario, found["failures.seen.outage"].settings).failures[2].outage
    )
    assert (outage.distribution, outage.mean, outage.half_width) == ("uniform", 3600, 1800)
