"""A job that makes no headway is told the cause, and following the advice mends it."""

import re

import pytest

from tests.study.helpers import run, scenario

BASE = """
cluster: {gpus: 8192}
job: {work: 1000000 steps, step_time: 4 s}
failures: {hw: {scope: node, mtbf: 239 d}}
checkpoint: {interval: 5 min, stall: 2 s}
recovery: {detection: 5 min, restart: 6 min}
run: {replications: 20, traces: 0}
"""
SPIKE = {"scope": "cluster", "mtbf": "10 d", "kind": "application", "latent": "2000 s"}
SLOW_TO_SHOW = SPIKE | {"latent": {"distribution": "exponential", "mean": "1 h"}}


def said(result):
    return {each["code"]: each["message"] for each in result.data["warnings"]}


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"failures__spike": SPIKE | {"mtbf": "5 d"}}, "unfinished"),
        ({"failures__spike": SLOW_TO_SHOW | {"mtbf": "3 d"}}, "unfinished"),
        ({"failures__spike": SPIKE, "job__work": "5 d"}, "restarts_from_zero"),
        ({"checkpoint__corrupt": "10%"}, "restarts_from_zero"),
    ],
)
def test_too_few_kept_checkpoints_are_named_and_the_advised_number_is_enough(settings, code):
    message = said(run(scenario(BASE, **settings)))[code]
    assert "horizon" not in message
    keep = int(re.search(r"checkpoint\.keep to (\d+)", message)[1])
    followed = run(scenario(BASE, **settings, checkpoint__keep=keep))
    (row,) = followed.data["results"]
    assert row["finished"] == 1
    assert row["restarts_from_zero"] <= 0.05
    assert not said(followed).keys() & {"unfinished", "restarts_from_zero"}


def test_the_advised_number_spans_the_time_that_corruption_stays_silent():
    """2,000 s hold up to 7 checkpoints of 300 s, and one more is clean."""
    result = run(scenario(BASE, failures__spike=SPIKE, job__work="5 d"))
    assert "checkpoint.keep to 8." in said(result)["restarts_from_zero"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"checkpoint__interval": "never"}, "shorten checkpoint.interval"),
        ({"checkpoint__fails": "100%"}, "checkpoint.fails"),
        ({"recovery__detection": "10 d"}, "`detection`"),
        ({}, "A longer run.horizon"),
    ],
)
def test_a_longer_horizon_is_advised_only_to_a_job_that_makes_headway(settings, words):
    assert words in said(run(scenario(BASE, run__horizon="20 d", **settings)))["unfinished"]


def test_a_source_with_no_recovery_beside_one_that_has_is_warned_of():
    own = {"scope": "rack", "mtbf": "1 y", "recovery": {"restart": "5 min"}}
    mixed = {"failures__rack": own, "job__work": "5 d"}
    assert "from hw in no time" in said(run(scenario(BASE, recovery=None, **mixed)))["no_recovery"]
    assert "no_recovery" not in said(run(scenario(BASE, **mixed)))
    assert "no_recovery" not in said(run(scenario(BASE, recovery=None, job__work="5 d")))
