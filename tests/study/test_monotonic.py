"""Over generated scenarios, no change for the worse makes a run cheaper or sooner."""

import random

import numpy as np
import pytest

from simcluster.ledger import NS
from simcluster.scenario.parsing.defaults import PUBLISHED
from simcluster.scenario.parsing.loading import loads
from simcluster.study.bills import billed_times
from tests.engines.helpers import ledgers_of, mean_and_error

REPLICATIONS, STANDARD_ERRORS = 200, 4
SEEDS = [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))]
BASE = """
cluster: {nodes: 128, nodes_per_rack: 8, gpu_hour_cost: 2}
failures: {node: {scope: node}}
checkpoint: {stall: 30 s}
"""
HOURS = {
    "failures.node.repair": (1, 6, 48),
    "recovery.detection": (0.01, 0.2),
    "recovery.reschedule": (0.02, 0.3),
    "recovery.restart": (0.02, 0.3),
    "recovery.restore": (0.01, 0.1),
    "failures.node.mtbf": (1500, 6000),
}


def generated(seed):
    """Return the settings of a plausible scenario with work to finish."""
    source = random.Random(seed)

    def maybe(chance=0.3):
        return source.random() < chance

    settings = {key: f"{source.choice(hours)} h" for key, hours in HOURS.items()}
    settings |= {"run.seed": seed, "checkpoint.interval": source.choice(["daly", "20 min", "2 h"])}
    settings["cluster.billing"] = source.choice(["all", "all", "held"])
    job, kind = {"work": "10 d"}, source.choice(["plain", "elastic", "queued", "jobs"])
    if kind == "elastic":
        elastic = {"group_nodes": source.choice([1, 2]), "resize": "20 s", "shrink": maybe()}
        job |= {"step_time": "5 s", "elastic": elastic | {"min_groups": source.choice([1, 30])}}
    elif maybe():
        replica = source.choice(["node", "rack"])
        settings["checkpoint.local"] = {"interval": "2 min", "stall": "1 s", "replica": replica}
    if kind == "queued":
        job["allocation"] = {"limit": "1 d", "queue": "1 h", "save": maybe(0.5)}
    if maybe():
        job["nodes_per_rack"], settings["cluster.spare_racks"] = 4, source.choice([0, 1])
    elif maybe(0.6):
        settings["cluster.spare_nodes"] = source.choice([0, 2, 8])
    if kind == "jobs":
        late = {"work": "3 d", "start": source.choice(["0 s", "9 d"])}
        settings["jobs"] = {"a": job | {"nodes": 32}, "b": job | {"nodes": 32} | late}
    else:
        settings["job"] = job
    if maybe():
        settings["failures.power"] = {"scope": "cluster", "mtbf": "10 d", "outage": "30 min"}
    if maybe():
        settings["failures.node.burst"] = {"followers": 1, "delay": "10 min", "within": "rack"}
    if maybe():
        settings["stragglers.hot"] = {"scope": "node", "mtbf": "1 y", "speed": 0.8, "lasts": "6 h"}
    return settings


def outcomes(settings):
    """Return each replication's cost and finish. Unfinished work goes on at its pace so far."""
    scenario = loads(BASE, settings)
    ledgers = ledgers_of(scenario, REPLICATIONS)
    cost = billed_times(scenario, range(REPLICATIONS), ledgers)["cost"]
    work, start = np.array([(job.work, job.start) for job in scenario.jobs]).T
    done = np.maximum(ledgers["productive"] / NS / work, 0.01)
    return (cost / done).sum(axis=1), (start + ledgers["wall"] / NS / done).max(axis=1)


def assert_no_better(worse, better, key):
    """Return whether the first of two runs also finishes later, beyond noise."""
    gaps = []
    for ours, theirs in zip(outcomes(worse), outcomes(better), strict=True):
        gap, error = mean_and_error(ours - theirs)
        gaps.append((gap, STANDARD_ERRORS * error + 1e-9 * theirs.mean()))
    (cost, cost_noise), (finish, finish_noise) = gaps
    assert finish >= -finish_noise, (key, worse)
    # An elastic job that pays only for the nodes it holds really does pause for less without them.
    rents_less = worse["cluster.billing"] == "held" and "elastic" in worse.get("job", {})
    if not (rents_less and key.endswith(".repair")):
        assert cost >= -cost_noise, (key, worse)
    return finish > finish_noise


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_for_the_worse_never_makes_a_run_cheaper_or_sooner(seed):
    settings = generated(seed)
    changes = {key: f"{3 * float(settings[key][:-2])} h" for key in HOURS}
    changes["failures.node.mtbf"] = f"{float(settings['failures.node.mtbf'][:-2]) / 2} h"
    changes["cluster.gpu_hour_cost"] = 3
    for key, value in changes.items():
        assert_no_better(settings | {key: value}, settings, key)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("default", PUBLISHED)
def test_leaving_out_a_key_is_worse_than_setting_it_to_0(seed, default):
    """It may be as good only if spares hide a repair, or a wait for a repair hides a recovery."""
    key = default.replace("NAME", "node")
    left_out = "recovery." if key.startswith("recovery.") else key
    settings = {k: v for k, v in generated(seed).items() if not k.startswith(left_out)}
    jobs, zero = settings.get("jobs", {}).values() or [settings["job"]], {key: 0}
    if key == "job.allocation.queue":
        for job in jobs:
            job["allocation"] = {"limit": "1 d"}
        zero = {f"jobs.{name}.allocation.queue": 0 for name in settings.get("jobs", ["job"])}
    assert_no_better(settings, settings | zero, key)

    for job in jobs:
        job.pop("nodes_per_rack", None)
    settings = {k: v for k, v in settings.items() if not k.startswith("cluster.spare")}
    settings["checkpoint.interval"] = "20 min"  # A named one would move, and unpair the runs.
    if key.endswith(".repair"):
        settings |= {"cluster.spare_nodes": 0, "cluster.nodes": 64}
    assert assert_no_better(settings, settings | zero, key), settings
