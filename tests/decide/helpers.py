from pathlib import Path

import simcluster
from simcluster.analytic.formulas import renewal_goodput, weibull_survival

CASES = Path(__file__).parents[1] / "cases"
LLAMA_MTBF = 50_000 * 3600 / 16_384
KERNEL = {"engine": "kernel", "workers": 1}

ONE_FAULT = """
cluster: {nodes: 4, gpu_hour_cost: 3}
job: {work: 1 h, deadline: 75 min}
failures: {node: {scope: node, events: [25 min]}}
checkpoint: {interval: 10 min, stall: 60 s}
recovery: {restart: 100 s}
"""


def case(name, **settings):
    """A shared case, with `checkpoint__interval` for the setting `checkpoint.interval`."""
    (path,) = CASES.glob(f"*/{name}.yaml")
    return simcluster.load(path, {key.replace("__", "."): v for key, v in settings.items()})


def llama_goodput(interval, *, stall=60, deaf=120, redo=480, mtbf=LLAMA_MTBF):
    """The exact formula for llama3-sync."""
    from math import exp, expm1

    return interval * exp(-redo / mtbf) / ((mtbf + deaf) * expm1((interval + stall) / mtbf))


def best_llama_goodput(**changes):
    return max(llama_goodput(interval, **changes) for interval in range(300, 3000))


def lumpy_goodput(interval, shape=1.0):
    """The renewal formula for lumpy-weibull."""
    survival = weibull_survival(10_800, 0.6)
    return renewal_goodput(survival, 10_800, interval, 60, redo=600, lazy_shape=shape)


def by_policy(ranking):
    return {entry["policy"]: entry for entry in ranking["policies"]}
