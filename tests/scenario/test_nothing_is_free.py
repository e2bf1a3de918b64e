"""In generated scenarios, a worse input never makes a run cheaper or sooner, beyond noise."""

import random

import pytest

import simcluster

REPLICATIONS = 60


def generated(seed):
    """A job with work and a price, and with no recovery or repair times."""
    draw = random.Random(seed)
    cluster = {"nodes": 256, "gpu_hour_cost": 2, "billing": draw.choice(["all", "held"])}
    job = {"work": "10 d", "step_time": "5 s"}
    if draw.random() < 0.3:
        cluster |= {"nodes_per_rack": 8, "spare_racks": 1}
        job |= {"nodes_per_rack": 7}
    else:
        cluster["spare_nodes"] = draw.randint(4, 7)
    local = {"interval": "2 min", "stall": "1 s", "replica": "rack"}
    checkpoint = {"interval": draw.choice(["daly", "30 min"]), "write_time": "1 min"}
    match draw.choice(["plain", "elastic", "allocation", "local", "async"]):
        case "elastic":
            job["elastic"] = {"group_nodes": job.get("nodes_per_rack", 16), "min_groups": 8}
        case "allocation":
            job["allocation"] = {"limit": "1 d", "queue": "20 min"}
        case "local":
            checkpoint["local"] = local
        case "async":
            checkpoint["mode"] = "async"
    count = {"faults": 60, "over": "54 d", "parts": 2048}
    rate = draw.choice([{"mtbf": "45000 h"}, {"observed": count}])
    failures = {"gpu": {"scope": "gpu", **rate}, "fabric": {"scope": "cluster", "mtbf": "3 d"}}
    return {"cluster": cluster, "job": job, "checkpoint": checkpoint, "failures": failures}


POLICIES = {
    "as written": {},
    "no recovery": {"recovery.reschedule": "0 s"},
    "no repair": {"failures.gpu.repair": "0 s"},
    "quick repair": {"failures.gpu.repair": "1 d"},
    "slow repair": {"failures.gpu.repair": "4 d"},
    "slow reschedule": {"recovery.reschedule": "1 h"},
    "slow restart": {"recovery": {"reschedule": "15 min", "restart": "20 min"}},
    "low mtbf": {"failures.gpu.mtbf": "30000 h"},
    "high price": {"cluster.gpu_hour_cost": 2.2},
}
WORSE = ("slow reschedule", "slow restart", "low mtbf", "high price")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_a_worse_input_is_never_cheaper_or_sooner(seed):
    scenario = simcluster.load(generated(seed), {"policies": POLICIES, "run.traces": 0})
    rows = simcluster.run(scenario, replications=REPLICATIONS, engine="kernel").replications
    for column in ("cost", "wall_s"):
        table = rows.pivot(index="replication", columns="policy", values=column)
        pairs = [*((worse, "as written") for worse in WORSE), ("slow repair", "quick repair")]
        for worse, better in (*pairs, ("as written", "no repair")):
            extra = table[worse] - table[better]
            assert extra.mean() >= -3 * extra.sem(), (column, worse, better)
    # Leaving a key of the table of defaults out is never as good as setting it to 0.
    times = rows.groupby("policy", observed=True).wall_s.mean()
    assert times["as written"] > max(times["no recovery"], times["no repair"])
