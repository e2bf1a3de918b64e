import copy
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import simcluster
from simcluster.report.view import ResultView
from tests.study.helpers import CASES, SERVING, SMALL

MARKUP = "<b>[red]$x^$ :smile:"
LONG = "a-name-that-goes-on-" * 4

SCENARIOS = {
    "plain": SMALL + "job: {step_time: 6 s, work: 2 d, mfu: 40%, tokens_per_step: 4e6}",
    "pair": SMALL + "policies: {hourly: {checkpoint.interval: 1 h}, usual: {}}",
    "twenty": SMALL.replace("3 d", "1 d")
    + "policies:\n"
    + "".join(
        f"  every {n} minutes: {{checkpoint.interval: {n} min}}\n" for n in range(10, 110, 5)
    ),
    "intervals": SMALL + "sweep: {checkpoint.interval: [5 min, young, 2 h, never]}",
    "grid": SMALL
    + "sweep:\n  cluster.gpus: [1024, 4096, 16384]\n"
    + "  recovery.restart: {from: 1 min, to: 32 min, points: 6, scale: log}",
    "jobs": SMALL
    + "jobs: {big: {gpus: 2048}, late: {gpus: 1024, start: 1 d, work: 1 d}}\n"
    + "stragglers: {hot: {scope: node, mtbf: 20 d, speed: 80%, lasts: 5 h}}",
    "neighbour": SMALL
    + "jobs: {mine: {gpus: 2048}}\npolicies: {alone: {}, shared: {jobs.other: {gpus: 2048}}}",
    # Nothing fails, so the finish is at 36,000 s + 59 stalls, or at 36,000 s / 0.95 + 9 stalls.
    "worked": """
name: worked
cluster: {gpus: 8, gpu_hour_cost: 3.5}
job: {work: 10 h, deadline: 38700 s}
checkpoint: {interval: 10 min, stall: 25 s}
policies: {often: {}, seldom: {checkpoint.interval: 1 h, job.overheads.evaluation: 5%}}
sweep:
  checkpoint.stall: [10 s, 20 s, 60 s, 120 s]
  cluster.gpu_hour_cost: [2, 4]
""",
    "serving": SERVING + "policies: {all: {}, seven: {serving.need: 7}}",
    "hostile": f"""
name: "<script>document.title='x'</script> [bold]"
description: "</p><img src=nowhere> {{{{ 6*7 }}}}"
cluster: {{gpus: 4096}}
jobs: {{"{MARKUP}": {{gpus: 2048}}, "_{LONG}": {{gpus: 2048}}}}
failures: {{"$\\\\frac$ <i>": {{scope: gpu, mtbf: 5000 h}}}}
checkpoint: {{interval: 20 min, stall: 60 s}}
recovery: {{restart: 5 min}}
run: {{horizon: 2 d, replications: 40}}
policies: {{"{MARKUP}": {{}}, "{LONG}A{LONG}": {{}}, "{LONG}B{LONG}": {{recovery.restart: 9 min}}}}
""",
}


@cache
def _run(name):
    if name in SCENARIOS:
        return simcluster.run(simcluster.loads(SCENARIOS[name]))
    return simcluster.run(simcluster.load(CASES / f"scripted/{name}.yaml"))


def result(name):
    """One of the scenarios above or a scripted case, with a summary that a test may edit."""
    fresh = copy.copy(_run(name))
    fresh.data = copy.deepcopy(fresh.data)
    vars(fresh).pop("record", None)
    return fresh


def estimate(mean, error):
    half = None if error is None else 2 * error
    ends = (
        {"low": None, "high": None} if half is None else {"low": mean - half, "high": mean + half}
    )
    return {"mean": mean, "standard_error": error, **ends}


def contest(*points, error, replications=1000, paid=None):
    """A view of policies with made-up goodputs at each point, and one error for every gap.

    `paid` has, by policy, the GPU-hours paid for each one used.
    """
    made = result("pair")
    template, rows = made.data["results"][0], []
    for number, goodputs in enumerate(points):
        baseline, best = next(iter(goodputs.values())), max(goodputs.values())
        point = {"cluster.gpus": 8 * (number + 1)} if len(points) > 1 else {}
        for policy, goodput in goodputs.items():
            gaps = {"difference": goodput - baseline, "behind_best": goodput - best}
            row = {
                name: estimate(gap, error and (error if gap else 0)) for name, gap in gaps.items()
            }
            row |= {"policy": policy, "variant": len(rows), "goodput": estimate(goodput, error)}
            rows.append(template | row | {"point": point, "values": point})
            rows[-1]["replications"] = replications
            if paid:
                rows[-1]["paid_gpu_hours"] = paid[policy] * template["gpu_hours"]
                rows[-1]["paid_gpus"] = paid[policy] * template["gpus"]
                rows[-1]["paid_goodput"] = estimate(goodput / paid[policy], error)
    swept = {"cluster.gpus": "count"} if len(points) > 1 else {}
    made.data.update(results=rows, policies=list(points[0]), swept=swept)
    means = np.array([[row["goodput"]["mean"]] for row in rows])
    # Cosines are orthonormal and have mean 0, so every paired gap has just this error.
    phases = np.outer(np.arange(len(rows)) + 1, np.arange(replications) + 0.5) / replications
    goodputs = means + (error or 0) * np.sqrt(replications - 1) * np.cos(np.pi * phases)
    ones = np.ones(goodputs.size)
    times = {"productive_s": goodputs.ravel(), "wall_s": ones}
    table = pa.table(times | {"finished": 0 * ones, "paid_gpu_hours": ones})
    pq.write_table(table, sink := pa.BufferOutputStream())
    made.sources = {**made.sources, "replications": sink.getvalue()}
    return ResultView(made)
