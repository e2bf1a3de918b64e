from simcluster.scenario.parsing.loading import loads

PLAIN = """
cluster: {nodes: 64}
job: {step_time: 5 s}
failures: {node: {scope: node, mtbf: 192 h}}
checkpoint: {interval: 20 min, stall: 60 s}
recovery: {detection: 2 min, restart: 8 min}
run: {horizon: 54 d, replications: 100}
"""
"""M is 3 h."""

ASYNC = {"checkpoint.mode": "async", "checkpoint.stall": "2 s", "checkpoint.write_time": "3 min"}
SLOW = {"scope": "node", "mtbf": "500 h", "speed": "70%", "lasts": "2 h"}
LOCAL = {"interval": "1 min", "stall": "1 s", "restore": "10 s"}
TWO_JOBS = {
    "job": None,
    "jobs": {"a": {"nodes": 32}, "b": {"nodes": 32}},
    "checkpoint.size": "1 TB",
    "storage.bandwidth": "10 GB/s",
}

BREAKING = {
    "lifetimes": ({"failures.node.shape": 0.7, "failures.node.age": 0}, "Weibull"),
    "bursts": ({"failures.node.burst": {"followers": 2, "delay": "5 min"}}, "bursts"),
    "events": ({"failures.more": {"scope": "node", "events": ["20 d", "40 d"]}}, "scripted"),
    "stragglers": ({"stragglers.hot": SLOW}, "slows"),
    "outages": ({"failures.node.outage": "20 min"}, "outage"),
    "drag": (ASYNC | {"checkpoint.drag": "10%"}, "drag"),
    "lag": (ASYNC | {"checkpoint.write_time": "21 min"}, "outlasts"),
    "contention": (TWO_JOBS, "storage"),
    "schedule": ({"checkpoint.schedule": {"kind": "lazy", "shape": 0.6}}, "lazy"),
    "corrupt": ({"checkpoint.corrupt": "10%"}, "corrupt"),
    "latent": ({"failures.node.latent": "15 min"}, "latent"),
    "spares": ({"cluster.spare_nodes": 1, "failures.node.repair": "3 h"}, "spares"),
    "elastic": ({"job.elastic": {"group_nodes": 8, "min_groups": 4}}, "elastic"),
    "ladder": (
        {"recovery.ladder": [{"name": "quick", "success": "50%"}, {"name": "slow"}]},
        "ladder",
    ),
    "notices": (
        {"failures.node.notice": {"lead": "1 h", "share": "60%"}, "job.on_notice": "now"},
        "notice",
    ),
    "maintenance": (
        {"failures.work": {"scope": "cluster", "mtbf": "1 d", "kind": "planned"}},
        "maintenance",
    ),
    "lemons": ({"failures.node.lemons": {"share": "10%", "factor": 10}}, "lemons"),
    "windows": ({"failures.node.active": {"from": "10 d", "for": "9 d"}}, "part of the run"),
    "jitter": ({"job.jitter": "1%"}, "jitter"),
    "overheads": ({"job.overheads": {"evaluation": "1%"}}, "overheads"),
    "local_tier": ({"checkpoint.local": LOCAL | {"replica": "node"}}, "two tiers"),
}
"""By the name of its step in a waterfall: settings that break `exact`, and a word of the reason."""


def plain(settings=None):
    """The scenario and its first job."""
    scenario = loads(PLAIN, settings)
    return scenario, scenario.jobs[0]
