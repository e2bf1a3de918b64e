"""Scenarios and settings given as Python objects."""

import math
from datetime import timedelta

import numpy as np
import pytest
from click.testing import CliRunner

import simcluster
from simcluster.cli.main import main
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import as_scenario, load, loads, variants
from tests.scenario.helpers import HERE, example, refusal


def test_a_name_a_path_a_dict_and_a_scenario_all_serve():
    core, path = example("core"), HERE / "valid/core.yaml"
    assert as_scenario(core) is core
    assert as_scenario(path) == as_scenario(str(path)) == core
    assert as_scenario("llama3-405b").cluster.gpus == 16384
    keys = {"cluster": {"nodes": 2}, "run.horizon": "1 d"}
    assert as_scenario(keys) == loads("cluster: {nodes: 2}\nrun: {horizon: 1 d}")
    assert load(keys, {"run.seed": 3}).run.seed == load(core, {"run.seed": 3}).run.seed == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "this is NoneType, not a scenario"),
        (["llama3-405b"], "this is list, not a scenario"),
        ("cluster: {nodes: 2}\n", "read it with loads"),
        ({"cluster": {"node": 2}}, "cluster.node: unknown key; did you mean nodes?"),
    ],
)
def test_what_is_no_scenario(source, message):
    assert message in refusal(as_scenario, source)


@pytest.mark.parametrize(
    ("key", "value", "text"),
    [
        ("checkpoint.interval", np.float64(1800), "30 min"),
        ("checkpoint.interval", math.inf, "never"),
        ("checkpoint.interval", timedelta(hours=2), "2 h"),
        ("checkpoint.stall", np.timedelta64(90, "s"), "90 s"),
        ("checkpoint.size", 2e12, "2 TB"),
        ("checkpoint.drag", np.float32(0.25), "25%"),
        ("checkpoint.mode", np.str_("sync"), "sync"),
        ("storage", {"bandwidth": 4e11, "node_bandwidth": np.inf}, {"bandwidth": "400 GB/s"}),
        ("cluster.gpus", np.int64(32768), "32768"),
        ("cluster.gpus", 32768.0, "32768"),
        ("recovery.detection", 1e-3, "1 ms"),
        ("failures.fabric.rate", 1e-8, "1 / 1e8 s"),
        ("failures.drill.events", np.array([60.0, 120.0]), ["1 min", "2 min"]),
        ("policies.p", {"checkpoint.stall": 5.0}, {"checkpoint.stall": "5 s"}),
        ("sweep.checkpoint.stall", np.linspace(1, 3, 3), ["1 s", "2 s", "3 s"]),
        ("sweep.checkpoint.stall", {"from": 1.0, "to": 3.0, "points": 3}, ["1 s", "2 s", "3 s"]),
    ],
)
def test_a_float_is_in_base_units_and_numpy_values_serve(key, value, text):
    given = example("core", {key: value})
    expected = [variant.scenario for variant in variants(example("core", {key: text}))]
    for scenario in (given, loads(dump(given))):
        assert [variant.scenario for variant in variants(scenario)] == expected


def test_numbers_that_may_not_be_seconds_are_refused():
    assert "has no unit" in refusal(example, "core", {"failures.gpu.mtbf": 50_000})
    assert "has no unit" in refusal(load, {"cluster.nodes": 1, "run.horizon": 1.5})
    assert "not a duration" in refusal(example, "core", {"checkpoint.stall": math.nan})


def test_a_row_of_a_summary_gives_its_scenario_back():
    sweep = {
        "cluster.gpus": [64],
        "cluster.spare_nodes": ["25%"],
        "failures.gpu.rate": ["9% / y"],
        "checkpoint.interval": ["1000 s", "never"],
        "checkpoint.size": ["3 GiB"],
        "checkpoint.drag": ["7%"],
        "storage.bandwidth": ["400 Gb/s"],
        "recovery.restart": ["0.1 s", "7 min"],
    }
    base = {"failures.gpu.scope": "gpu", "run": {"horizon": "1 d", "replications": 2}}
    study = load(base | {"sweep": sweep})
    summary = simcluster.run(study, engine="simpy").summary
    for (_, row), variant in zip(summary.iterrows(), variants(study), strict=True):
        assert load(base, row[list(sweep)].to_dict()) == variant.scenario
    again = load(study, {"checkpoint.interval": summary["interval_s"].iloc[0]})
    assert again.jobs[0].checkpoint.interval == 1000


def test_an_error_names_the_argument_in_python_and_the_flag_in_a_command():
    assert refusal(load, "llama3-405b", {"run.sed": 1}).startswith("`settings`: run.sed: unknown")
    printed = CliRunner().invoke(main, ["run", "llama3-405b", "--set", "run.sed=1"]).stderr
    assert "--set: run.sed: unknown" in printed


def test_an_interval_of_never_can_be_handed_back():
    never = example("core", {"checkpoint.interval": "never"})
    seconds = simcluster.run(never, replications=1, engine="kernel").summary.interval_s[0]
    assert example("core", {"checkpoint.interval": seconds}) == never


def test_a_bad_count_of_replications_is_blamed_on_its_argument():
    with pytest.raises(simcluster.InputError, match=r"^`replications`: '0' is out of range"):
        simcluster.run("llama3-405b", replications=0)
