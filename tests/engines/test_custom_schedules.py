"""Schedules written in Python: what they are told, how they fail, and what results keep of them."""

import json
import math
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numba
import numpy as np
import pytest

import simcluster
from simcluster.decide.compare import with_foresight
from simcluster.errors import Remark
from simcluster.scenario.derived.plugins import load_plugin
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import loads, override
from simcluster.study.provenance import key_of
from tests.engines.helpers import as_lists, ledgers_of
from tests.scenario.helpers import refusal

BASE = loads("""
cluster: {nodes: 64}
job: {}
failures: {node: {scope: node, mtbf: 10 d, shape: 0.7, age: steady}}
checkpoint: {interval: 20 min, stall: 30 s}
recovery: {restart: {distribution: exponential, mean: 5 min}}
run: {horizon: 10 d, replications: 16}
""")
PLUGIN = """import simcluster

@simcluster.schedule
def back_off(seen):
    return seen.interval * max(1, seen.since_interruption / seen.interval) ** 0.3
"""


def following(function, base=BASE, **parameters):
    name = function if isinstance(function, str) else simcluster.schedule(function).__name__
    own = {"kind": "custom", "name": name, "parameters": parameters}
    return override(base, {"checkpoint.schedule": own})


def in_a_notebook(cell, names=None):
    names = {"simcluster": simcluster} if names is None else names
    exec(compile(cell, "<cell>", "exec"), names)
    return names


def my_lazy(seen):
    growth = max(1, seen.since_interruption / seen.interval)
    return seen.interval * growth ** (1 - seen.parameters["shape"])


@pytest.mark.parametrize("engine", ["kernel", "simpy"])
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"job.step_time": "7 s"},
        {"checkpoint.mode": "async", "checkpoint.write_time": "25 min"},
        {"checkpoint.local": {"interval": "4 min", "stall": "1 s", "replica": "node"}},
    ],
)
def test_lazy_as_a_function_gives_the_ledger_of_the_built_in(engine, more):
    base = override(BASE, more)
    built_in = override(base, {"checkpoint.schedule": {"kind": "lazy", "shape": 0.7}})
    ours = ledgers_of(following(my_lazy, base, shape=0.7), 200 if engine == "kernel" else 3, engine)
    assert as_lists(ours) == as_lists(ledgers_of(built_in, len(ours["wall"])))


def test_what_a_schedule_is_told_in_a_case_worked_by_hand(capsys):
    def tells(seen):
        print(*seen[:-1], seen.parameters.wait)
        return 100

    scenario = loads("""
        cluster: {nodes: 1}
        job: {work: 350 s, start: 5 s}
        failures: {node: {scope: node, events: [250 s], notice: {lead: 50 s}}}
        checkpoint: {interval: 1 h, stall: 10 s}
        recovery: {restart: 20 s}
    """)
    ledgers = ledgers_of(following(tells, scenario, wait="2 min"), 1, "simpy")
    told = [tuple(map(float, line.split())) for line in capsys.readouterr().out.splitlines()]
    # Checkpoints end at 115 and 225. The warning comes at 200, and the job is back at 270.
    assert list(dict.fromkeys(told)) == [
        (3600, 10, 5, 0, math.inf, 0, 350, 120),
        (3600, 10, 115, 110, math.inf, 0, 250, 120),
        (3600, 10, 225, 220, 25, 0, 150, 120),
        (3600, 10, 270, 20, 70, 1, 150, 120),
        (3600, 10, 380, 130, 180, 1, 50, 120),
    ]
    assert ledgers["wall"].item() == 425e9


def test_parameters_are_swept_and_stored():
    scenario = following(my_lazy, shape=0.7)
    assert loads(dump(scenario)) == scenario
    swept = simcluster.run(
        override(scenario, {"sweep": {"checkpoint.schedule.parameters.shape": [1, 0.5]}})
    )
    lazy = override(BASE, {"checkpoint.schedule": {"kind": "lazy", "shape": 0.5}})
    expected = [simcluster.run(each).data["results"][0]["goodput"] for each in (BASE, lazy)]
    assert [row["goodput"] for row in swept.data["results"]] == expected


def test_names_that_are_misspelt_are_refused():
    assert "did you mean shape?" in refusal(simcluster.run, following(my_lazy, shape=1, shap=2))
    assert "gives no checkpoint.schedule.parameters.shape" in refusal(
        simcluster.run, following(my_lazy)
    )
    assert "did you mean my_lazy?" in refusal(simcluster.run, following("my_lazzy"))
    assert "os.system is loaded" in refusal(simcluster.run, following("os.system"))


@pytest.mark.parametrize("engine", ["kernel", "simpy"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("60 / (3 - seen.interruptions)", "raised ZeroDivisionError"),
        ("(60.0, 70.0)[seen.interruptions]", "raised IndexError"),
        ("60 * (3 - seen.interruptions)", "returned 0,"),
        ("60 if seen.interruptions < 3 else float('nan')", "returned nan"),
        ("60 if seen.interruptions < 3 else seen.work_left", "returned inf"),
        ("60 if seen.interruptions < 3 else None", "returned None"),
        ("'20 min'", "returned '20 min'"),
    ],
)
def test_a_schedule_that_fails_is_named_with_what_it_was_told(engine, body, message):
    in_a_notebook(f"@simcluster.schedule\ndef faulty(seen):\n    return {body}")
    said = refusal(lambda: simcluster.run(following("faulty"), engine=engine))
    assert f"the schedule faulty {message}" in said
    assert "interruptions=" in said


def test_a_schedule_that_is_random_or_compiles_to_another_is_caught():
    def fickle(seen):
        return seen.interval * (1 + np.random.random())

    def halving(seen):
        return 300 + 3000 * 2**-seen.interruptions

    assert "once compiled" in refusal(simcluster.run, following(fickle))
    assert "1800 in Python but 300 once compiled" in refusal(simcluster.run, following(halving))


@pytest.mark.parametrize(
    "cell",
    [
        "def cell(seen, *, k=K):\n    return k * seen.interval",
        "def cell(seen):\n    return RULES['a'](seen.interval)",
        "def cell(seen):\n    return compiled(seen.interval)",
    ],
)
@pytest.mark.filterwarnings("ignore::simcluster.errors.Remark")
def test_a_constant_is_followed_into_defaults_collections_and_compiled_helpers(cell):
    names = in_a_notebook(
        "import numba\nK = 1\ndef scaled(time):\n    return K * time\n"
        "RULES, compiled = {'a': scaled}, numba.njit(scaled)"
    )
    for factor in (1, 3):
        in_a_notebook(f"K = {factor}\n@simcluster.schedule\n{cell}", names)
        fixed = override(BASE, {"checkpoint.interval": f"{20 * factor} min"})
        assert as_lists(ledgers_of(following("cell"), 2)) == as_lists(ledgers_of(fixed, 2))


def test_one_that_cannot_be_compiled_runs_on_simpy_and_says_why():
    def twice(interval):
        return 2 * interval

    def by_python(seen):
        return twice(seen.interval)

    with pytest.warns(Remark, match="by_python cannot be compiled.*twice"):
        (row,) = simcluster.run(following(by_python)).data["results"]
    (fixed,) = simcluster.run(override(BASE, {"checkpoint.interval": "40 min"})).data["results"]
    assert (row["engine"], row["ledger_s"]) == ("simpy", fixed["ledger_s"])
    twice = numba.njit(twice)
    (row,) = simcluster.run(following(by_python)).data["results"]
    assert (row["engine"], row["ledger_s"]) == ("kernel", fixed["ledger_s"])


def test_a_constant_that_changes_in_a_notebook_changes_the_key_and_the_result():
    names = in_a_notebook(
        "K = 1\n@simcluster.schedule\ndef cell(seen):\n    return K * seen.interval"
    )
    scenario = following("cell")
    first = key_of(scenario), as_lists(ledgers_of(scenario, 4))
    assert first[1] == as_lists(ledgers_of(BASE, 4))
    in_a_notebook("K = 2", names)
    assert key_of(scenario) != first[0]
    doubled = override(BASE, {"checkpoint.interval": "40 min"})
    assert as_lists(ledgers_of(scenario, 4)) == as_lists(ledgers_of(doubled, 4))
    in_a_notebook("K = 1", names)
    assert key_of(scenario) == first[0]


def test_the_whole_file_is_in_the_key_and_is_kept_with_the_results(tmp_path):
    plugin, scenario = tmp_path / "mine.py", following("back_off")
    plugin.write_text(PLUGIN)
    load_plugin(plugin)
    result = simcluster.run(scenario, out=tmp_path / "out")
    plugin.write_text(PLUGIN + "UNRELATED = 1\n")
    assert key_of(scenario) == result.data["results"][0]["key"], "the edit has not been loaded"
    load_plugin(plugin)
    assert key_of(scenario) != result.data["results"][0]["key"]
    assert (tmp_path / "out/schedules/back_off.py").read_text() == PLUGIN
    runpy.run_path(str(tmp_path / "out/schedules/back_off.py"))
    assert key_of(scenario) == result.data["results"][0]["key"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef f(:\n", "mine.py:2: SyntaxError"),
        ("x = 1\nimport no_such_module\n", "mine.py:2: ModuleNotFoundError"),
        ("def f(seen):\n    return 60\n", "it defines no schedule"),
    ],
)
def test_a_plugin_that_does_not_load_is_named(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(text)
    assert message in refusal(load_plugin, tmp_path / "mine.py")


@pytest.mark.slow
def test_only_the_flag_runs_a_file_and_results_open_without_it(tmp_path):
    def command(*words):
        call = [sys.executable, "-m", "simcluster", *words]
        return subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, check=False)

    (tmp_path / "back_off.py").write_text(PLUGIN + "open('ran', 'w').close()\n")
    (tmp_path / "s.yaml").write_text(dump(following("back_off")))
    refused = command("run", "s.yaml")
    assert (refused.returncode, (tmp_path / "ran").exists()) == (2, False)
    assert "--plugin FILE.py" in refused.stderr
    done = command("run", "s.yaml", "--plugin", "back_off.py", "--out", "out", "--json")
    assert json.loads(done.stdout)["results"][0]["schedule"] == "custom"
    (tmp_path / "ran").unlink()
    assert command("check", "out").returncode == command("report", "out").returncode == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_workers_need_not_have_the_function():
    in_a_notebook("K = 2\n@simcluster.schedule\ndef remote(seen):\n    return K * seen.interval")
    uncertain = {"uncertain": {"failures.node.mtbf": "5 d to 20 d"}}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        result = simcluster.run(override(following("remote"), uncertain), executor=pool)
    fixed = simcluster.run(override(BASE, uncertain | {"checkpoint.interval": "40 min"}))
    assert result.data["results"][0]["ledger_s"] == fixed.data["results"][0]["ledger_s"]


def test_a_schedule_that_knows_when_the_fault_comes_does_not_pass_the_ceiling():
    def clairvoyant(seen):
        return 4970 - seen.now if seen.now < 4970 else 1e6

    scenario = loads("""
        cluster: {nodes: 1}
        failures: {node: {scope: node, events: [5000 s]}}
        checkpoint: {interval: 1 h, stall: 30 s}
        recovery: {restart: 70 s}
        run: {horizon: 10000 s}
    """)
    cheat = following(clairvoyant, scenario)
    for each in (cheat, with_foresight(cheat)):
        assert ledgers_of(each)["productive"].item() == 9900e9


def test_compare_optimize_and_validate_take_one():
    scenario = following(my_lazy, shape=0.7)
    stock = simcluster.compare(scenario).data["compare"]
    assert {"daly", "lazy"} <= stock["stock"].keys()
    tuned = simcluster.optimize(scenario).data["optimize"]
    assert tuned["schedule"] == "custom"
    assert tuned["settings"].keys() <= {"checkpoint.interval"}
    steps = simcluster.validate(scenario)["results"][0]["waterfall"]
    assert "schedule" in [step["assumption"] for step in steps]


@pytest.mark.parametrize("engine", ["kernel", pytest.param("simpy", marks=pytest.mark.slow)])
@pytest.mark.parametrize("body", ["0.001", "0.002 if seen.interruptions else 600.0"])
def test_a_schedule_that_would_pass_the_limit_on_checkpoints_is_refused(engine, body):
    """Thirty days of 2 ms are 1.3 billion checkpoints, and the limit is 100 million."""
    in_a_notebook(f"@simcluster.schedule\ndef hasty(seen):\n    return {body}")
    scenario = override(following("hasty"), {"checkpoint.stall": "0 s", "run.horizon": "30 d"})
    said = refusal(lambda: simcluster.run(scenario, engine=engine))
    assert "the schedule hasty saves so often" in said


@pytest.mark.parametrize(
    ("body", "line"),
    [("    return 60 / (3 - seen.interruptions)\n", 4), ("    x = 1\n    raise ValueError\n", 5)],
)
def test_a_plugin_that_raises_is_named_with_its_file_and_line(tmp_path, body, line):
    plugin = tmp_path / "mine.py"
    plugin.write_text(f"import simcluster\n@simcluster.schedule\ndef broken(seen):\n{body}")
    load_plugin(plugin)
    assert f"{plugin}:{line}:" in refusal(simcluster.run, following("broken"))
