"""All the Latin hypercube samples in one plan, against building each of them like a file."""

import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import simcluster
from simcluster.errors import InputError
from simcluster.scenario.derived.plugins import with_code
from simcluster.scenario.model import Renewal, Replay, Scenario
from simcluster.scenario.model.declaration import bare_value, shape_at
from simcluster.scenario.parsing.drawing import by_sample, drawn_scenarios
from simcluster.scenario.parsing.dumping import settings_of
from simcluster.scenario.parsing.loading import variants
from simcluster.study.bills import billed_times
from simcluster.study.formula_check import _forms
from simcluster.study.replicate import prepare_samples, replicate, replicate_singly
from tests.engines import generated
from tests.study.helpers import cli


def numeric_keys(settings, path=()):
    """Yield the dotted key of each quantity that is given, and is neither 0 nor a word."""
    value = bare_value(shape_at(Scenario, path))
    if isinstance(settings, list):
        settings = {item["name"]: item for item in settings if "name" in item}
    if value and value.kind not in ("count", "other") and path[0] != "run":
        text = settings.get("mean", "1 s") if isinstance(settings, dict) else settings
        if text and text[0].isdigit() and float(text.split()[0]):
            yield ".".join(path)
    if isinstance(settings, dict):
        for name, inner in settings.items():
            yield from numeric_keys(inner, (*path, name)) if name != "mean" else ()


def uncertain_scenario(seed):
    """One of the differential test's scenarios, so with every rule, and with random ranges."""
    draw = random.Random(seed)
    while True:
        case = generated.scenario(draw, unit=60.0)
        # A log that is made in code has no file for the settings to name.
        sources = {
            section: tuple(
                replace(each, arrivals=Renewal(9e4)) if isinstance(each.arrivals, Replay) else each
                for each in getattr(case, section)
            )
            for section in ("failures", "stragglers")
        }
        settings = settings_of(replace(case, **sources))
        if all(job.work for job in case.jobs) and draw.random() < 0.5:
            del settings["run"]["horizon"]
        keys = list(numeric_keys(settings))
        forms = ["0.7 to 1.2", "0.9 to 0.99", "0.2 to 5"]
        chosen = draw.sample(keys, min(len(keys), draw.choice([1, 3, 10])))
        settings["uncertain"] = {key: {"times": draw.choice(forms)} for key in chosen}
        with suppress(InputError):
            return with_code(simcluster.load(settings))


def outcome(how, scenarios, replications):
    try:
        found = how(scenarios, replications)
    except InputError as error:
        return str(error)
    return [[table.tolist() for table in vars(ledgers).values()] for ledgers in found]


def assert_same_both_ways(monkeypatch, scenarios, replications):
    expected = outcome(replicate_singly, scenarios, replications)
    with monkeypatch.context() as patch:
        if all(prepare_samples(each) for each in scenarios if each.uncertain):
            patch.delattr("simcluster.study.replicate.replicate_singly")  # No falling back on it.
        assert outcome(replicate, scenarios, replications) == expected


@pytest.mark.parametrize("seed", range(24))
def test_every_samples_ledger_is_that_of_its_own_file(monkeypatch, seed):
    assert_same_both_ways(monkeypatch, [uncertain_scenario(seed)], range(252, 260))


@pytest.mark.slow
def test_the_same_on_many_more_scenarios_and_nearly_all_stay_in_few_groups(monkeypatch):
    groups = []
    for scenario in map(uncertain_scenario, range(100, 200)):
        assert_same_both_ways(monkeypatch, [scenario], range(254, 258))
        groups.append(len(prepare_samples(scenario) or ()))
    # More groups are as right, but slower: a rule has been given a `math` that takes no PerSample.
    assert sum(count > 32 for count in groups) <= 3


@pytest.mark.parametrize("seed", range(6))
def test_bills_and_formulas_are_those_of_each_samples_own_file(seed):
    scenario, replications = uncertain_scenario(seed), range(6)
    ledgers = replicate([scenario], replications)[0]
    bills = billed_times(scenario, replications, ledgers)
    (daly,) = by_sample(scenario, 6, lambda case: [_forms(case, 0).daly])
    for n in replications:
        case, own = drawn_scenarios(scenario)[n], range(n, n + 1)
        for name, (row,) in billed_times(case, own, replicate([case], own)[0]).items():
            np.testing.assert_array_equal(bills[name][n], row)
        np.testing.assert_array_equal(daly[n], np.array(_forms(case, 0).daly, float))


PLAN = """
cluster: {gpus: 64, gpu_hour_cost: 2}
job: {tokens: 2B, tokens_per_gpu_second: 100, step_time: 2 s, deadline: 5 d}
failures:
  node: {scope: node, observed: {faults: 40, over: 10 d, parts: 8}}
  spike: {scope: cluster, kind: application, rate: 1 / d, rollback: 900 steps}
checkpoint: {interval: daly, parameters: 7B, stall: 5 s}
storage: {bandwidth: 10 GB/s}
recovery: {restart: 3 min, manual: {share: 10%, takes: 30 min, hours: Mon-Fri 09:00-18:00}}
uncertain:
  job.tokens_per_gpu_second: 70 to 130
  job.step_time: 1 s to 4 s
  failures.node.observed.faults: 25 to 60
  failures.spike.rollback: {times: 0.5 to 2}
  checkpoint.parameters: {values: [7B, 13B]}
  recovery.manual.share: 3% to 30%
policies:
  usual: {}
  steps: {checkpoint.interval: 300 steps}
  known: {recovery.manual.share: 5%}
  exact: {uncertain: null}
  spares: {cluster.spare_nodes: 1}
"""


def test_policies_and_a_searchs_edits_run_together_as_they_do_alone(monkeypatch):
    cases = [variant.scenario for variant in variants(simcluster.loads(PLAN))]
    (job,) = cases[0].jobs
    searched = replace(job, checkpoint=replace(job.checkpoint, interval=1000.0))
    assert_same_both_ways(monkeypatch, [*cases, replace(cases[0], jobs=(searched,))], range(12))


def test_a_lazy_schedule_remembers_no_interval_from_another_sample(monkeypatch):
    text = """
cluster: {gpus: 8}
failures: {all: {scope: cluster, mtbf: 3 h}}
checkpoint: {interval: 10 min, stall: 10 s, schedule: {kind: lazy, shape: 0.6}}
recovery: {restart: 1 min}
run: {horizon: 2 d}
uncertain: {checkpoint.schedule.shape: 0.4 to 0.8}
"""
    assert_same_both_ways(monkeypatch, [simcluster.loads(text)], range(8))


def test_a_draw_that_breaks_a_rule_is_named_and_only_if_it_runs():
    # Neither all the lowest draws nor all the highest break it, so the file loads.
    text = """
cluster: {gpus: 8}
job: {allocation: {limit: 10 min}}
recovery: {restart: 1 min}
run: {horizon: 1 d}
uncertain:
  job.allocation.limit: {values: [10 min, 10 h]}
  recovery.restart: {values: [1 min, 1 min, 1 min, 1 min, 1 min, 1 min, 1 min, 1 h]}
"""
    scenario = simcluster.loads(text)
    limits, restarts = scenario.uncertain.draws(0).values()
    first = int(np.argmax(np.less(limits, restarts)))
    assert first and len(replicate([scenario], range(first))[0]["wall"]) == first
    drew = "having drawn job.allocation.limit = 600 s, recovery.restart = 1 h"
    with pytest.raises(InputError, match=f"no time to train, since restarting .*{drew}"):
        replicate([scenario], range(256))


@pytest.mark.parametrize("restarts", ["automatic", "manual"])
def test_the_plans_that_we_ship_need_one_plan_for_all_their_samples(
    tmp_path, monkeypatch, restarts
):
    monkeypatch.chdir(tmp_path)
    job = "--gpus", 4096, "--parameters", "70B", "--tokens", "2T", "--time-limit", "24h"
    cli("init", "plan", *job, "--restarts", restarts)
    for name in ("plan.yaml", "llama3-plan", "cloud-offers"):
        for variant in variants(simcluster.load(name)):
            assert len(prepare_samples(variant.scenario)) == 1
