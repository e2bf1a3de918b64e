"""Wherever `exact` claims to hold, the simulator must agree with it."""

import random

import pytest

from simcluster.analytic.forms import closed_forms
from simcluster.errors import InputError
from simcluster.ledger import NS
from simcluster.scenario.parsing.loading import loads
from simcluster.stats.estimates import ratio
from simcluster.study.replicate import replicate
from tests.analytic.helpers import BREAKING, PLAIN


def seconds(rng, low, high):
    return f"{low * (high / low) ** rng.random():.6g} s"


def delay(rng, high):
    mean = seconds(rng, 1, high)
    return rng.choice(
        [
            0,
            mean,
            {"distribution": "exponential", "mean": mean},
            {"distribution": "lognormal", "mean": mean, "sigma": rng.uniform(0.1, 2)},
            {"distribution": "weibull", "mean": mean, "shape": rng.uniform(0.4, 4)},
            {"distribution": "uniform", "min": "1 s", "max": mean},
        ]
    )


def recovery(rng):
    phases = ("detection", "reschedule", "restart", "restore")
    return {phase: delay(rng, 5000) for phase in phases if rng.random() < 0.6}


def failure(rng, local_alone):
    scope, parts = rng.choice([("gpu", 512), ("node", 64), ("rack", 16), ("cluster", 1)])
    kinds = ["software", "network", "application", "false_alarm"] + ["hardware"] * (not local_alone)
    mtbf = seconds(rng, 2e3 * parts, 3e6 * parts)
    return {"scope": scope, "mtbf": mtbf, "kind": rng.choice(kinds), "recovery": recovery(rng)}


def random_settings(rng):
    """Mostly within the assumptions; one in three also takes a feature that may break them."""
    local_alone = rng.random() < 0.2
    checkpoint = {
        "interval": rng.choice(["young", "daly", "optimal", seconds(rng, 30, 2e4)]),
        "mode": rng.choice(["sync", "async"]),
        "stall": seconds(rng, 0.5, 300),
        "overlap": rng.choice(["block", "skip"]),
        **rng.choice([{"write_time": seconds(rng, 1, 900)}, {"size": f"{rng.randint(1, 900)} GB"}]),
    }
    if local_alone:
        local = {"interval": checkpoint["interval"], "stall": "1 s", "restore": "20 s"}
        checkpoint |= {"interval": "never", "local": local}
    job = {"nodes": rng.randint(8, 32), "start": rng.choice([0, "5 h"])}
    job |= rng.choice([{}, {"step_time": "7 s"}, {"work": seconds(rng, 1e5, 1e7)}])
    settings = {
        "failures": None,
        "checkpoint": None,
        "recovery": None,
        "job": None,
        **{f"failures.{name}": failure(rng, local_alone) for name in ("node", "b", "c")},
        **{f"checkpoint.{key}": value for key, value in checkpoint.items()},
        **{f"recovery.{key}": value for key, value in recovery(rng).items()},
        **{f"job.{key}": value for key, value in job.items()},
        "storage": {"bandwidth": "5 GB/s", "node_bandwidth": "0.3 GB/s"},
        "run": {"horizon": seconds(rng, 1e6, 3e7), "seed": rng.randrange(10**6)},
    }
    return settings | (rng.choice(list(BREAKING.values()))[0] if rng.random() < 1 / 3 else {})


def verdicts(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        settings, replications = random_settings(rng), rng.choice([30, 100, 400])
        try:
            scenario = loads(PLAIN, settings)
        except InputError:  # a mix of features that is refused
            continue
        forms = closed_forms(scenario, scenario.jobs[0])
        if forms.exact is not None:
            (ledgers,) = replicate([scenario], range(replications))
            wall = ledgers["wall"][:, 0] / NS
            goodput = ratio(ledgers["productive"][:, 0] / NS, wall)
            figures = goodput.mean, goodput.standard_error, wall.mean(), replications
            yield forms.judge(*figures).model_dump(), goodput.mean, settings


@pytest.mark.parametrize("count", [20, pytest.param(1000, marks=pytest.mark.slow)])
def test_no_false_disagreement(count):
    found = list(verdicts(count, count))
    assert [each for each in found if each[0]["agrees"] is False] == []
    assert sum(verdict["agrees"] is True for verdict, _, _ in found) > count / 3
