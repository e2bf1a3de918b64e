"""From a log to a scenario, as a user goes."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

import simcluster
from simcluster.cli.main import main
from simcluster.scenario.parsing.loading import loads, variants
from simcluster.study.replicate import replicate
from tests.fit.helpers import DAY, drawn_fleets, write_csv, write_repairs
from tests.logs.helpers import CLEAN
from tests.logs.test_slurm import JOBS, NODE_HOURS

BASE = """
cluster: {nodes: 400}
checkpoint: {interval: 90 min, stall: 5 min}
recovery: {detection: 2 min, reschedule: 3 min, restart: 10 min}
run: {horizon: 348 d}
"""


def fit(*arguments):
    return CliRunner().invoke(main, ["fit", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def bursty(tmp_path_factory):
    source = {"scope": "node", "mtbf": "100 d", "burst": {"followers": 2, "delay": "5 min"}}
    (fleet,) = drawn_fleets({"f": source}, 1)
    return write_csv(tmp_path_factory.mktemp("logs") / "bursty.csv", fleet.log)


@pytest.mark.slow
def test_the_real_trace(real_trace):
    data = simcluster.fit_log(real_trace, 400, base=loads(BASE)).data
    assert data["faults"] == 584
    assert 238 <= data["node_mtbf_s"] / DAY <= 240
    assert data["daily_dispersion"] == pytest.approx(3.45, abs=0.005)
    shapes = {row["merge_s"]: row["gap_shape"]["value"] for row in data["merge_windows"]}
    assert [data["gap_shape"], shapes[300], shapes[3600]] == pytest.approx(
        [0.62, 0.74, 0.91], abs=0.005
    )
    assert data["repairs"]["median_s"]["value"] / 3600 == pytest.approx(20.4, abs=0.05)
    assert data["worst_nodes"]["worst_tenth_share"] == pytest.approx(0.41, abs=0.005)
    whole = data["goodput"]["whole_log"]
    replay = whole["replay"]["value"]
    assert replay == pytest.approx(0.894525, abs=1e-6)
    assert abs(whole["fitted"]["value"] - replay) < min(0.004, abs(whole["calculator"] - replay))


def test_the_model_of_a_bursty_log_beats_the_calculator(bursty):
    found = simcluster.fit_log(bursty, 400, base=loads(BASE))
    for case in found.data["goodput"].values():
        assert case["fitted_runs"][0] < case["replay"]["value"] < case["fitted_runs"][1]
        assert case["calculator"] < case["fitted_runs"][0]
    log = found.findings.log
    mtbf, cycle = log.length / len(np.unique(log.times)), 95 * 60
    exact = 5400 * math.exp(-600 / mtbf) / ((mtbf + 300) * math.expm1(cycle / mtbf))
    assert found.data["goodput"]["whole_log"]["calculator"] == pytest.approx(exact)


def test_the_second_half_is_judged_by_a_model_that_has_not_seen_it(tmp_path):
    random = np.random.default_rng(0)
    times = np.append(random.uniform(0, 180, 100), random.uniform(180, 360, 900)) * DAY
    rows = [f"{time:.0f},n{random.integers(400)}" for time in times]
    (tmp_path / "log").write_text("\n".join(["time_s,node", *rows]))
    data = simcluster.fit_log(
        tmp_path / "log", 400, base=loads(BASE), until="360 d", whole_log=True
    ).data
    later = data["goodput"]["second_half"]
    assert later["fitted"]["value"] == pytest.approx(later["calculator"], abs=0.002)
    assert later["replay"]["value"] < later["fitted"]["value"] - 0.1
    assert any("the rate changes" in warning for warning in data["warnings"])


@pytest.mark.parametrize("base", [None, BASE])
def test_the_scenario_scales_by_the_clusters_size_alone(bursty, base):
    found = simcluster.fit_log(
        bursty, 400, base=base and loads(base), goodput=False, whole_log=True
    )
    assert ("# assumed" in found.scenario_text) == (base is None)
    for nodes in (100, 1000):
        scenario = loads(found.scenario_text, {"cluster.nodes": nodes})
        (ledgers,) = replicate([scenario], range(200))
        due = nodes * scenario.run.horizon / found.data["node_mtbf_s"]
        assert ledgers["faults"].mean() == pytest.approx(due, rel=0.03)


def test_a_base_keeps_its_policies_and_loses_its_faults(bursty):
    base = loads(
        """
cluster: {gpus: 16384}
job: {work: 10 d}
failures: {guess: {scope: gpu, mtbf: 1 y}}
checkpoint: {interval: daly, stall: 1 min}
policies: {daly: {}, hourly: {checkpoint.interval: 1 h}}
"""
    )
    found = simcluster.fit_log(bursty, 400, base=base)
    assert [variant.policy for variant in variants(found.scenario)] == ["daly", "hourly"]
    assert [source.name for source in found.scenario.failures] == ["bursts"]
    whole = found.data["goodput"]["whole_log"]
    assert whole["fitted"]["value"] == pytest.approx(whole["replay"]["value"], abs=0.01)


def test_a_log_of_jobs_gives_a_rate_per_running_node_and_the_reschedule_time(tmp_path):
    (tmp_path / "jobs").write_text(JOBS)
    found = simcluster.fit_log(tmp_path / "jobs", 2000)
    assert found.data["node_mtbf_s"] == pytest.approx(NODE_HOURS * 3600 / 2)
    assert found.scenario.jobs[0].recovery.reschedule.mean == 360
    assert found.data["worst_nodes"] is None


def test_too_few_faults_fall_back_on_exponential(tmp_path):
    (tmp_path / "few.csv").write_text(CLEAN.replace("NIC", "[red]\x1b]0;x"))
    done = fit(tmp_path / "few.csv", "--nodes", 10, "--from", "2024-03-01", "--to", "2024-03-31")
    assert done.exit_code == 0
    assert "too few faults" in done.stderr
    assert "Model: exponential" in done.stdout
    assert "node MTBF  75 d" in done.stdout
    assert r"[red]\x1b]0;x" in done.stdout


def test_json_scenario_and_plots(tmp_path, bursty):
    out = tmp_path / "new" / "fitted.yaml"
    done = fit(bursty, "--nodes", "400", "--json", "--scenario", out, "--plots", tmp_path)
    assert json.loads(done.stdout)["faults"] == len(bursty.read_text().splitlines()) - 1
    assert simcluster.load(out).cluster.nodes == 400
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["faults.png", "gaps.png"]


def test_an_edited_scenario_and_the_log_itself_are_not_overwritten(tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "fitted.yaml"
    log.write_text(CLEAN)
    arguments = (log, "--nodes", 10, "--no-goodput", "--scenario")
    assert [fit(*arguments, out).exit_code for _ in range(2)] == [0, 0]
    out.write_text("mine")
    assert (fit(*arguments, out).exit_code, out.read_text()) == (2, "mine")
    assert fit(*arguments, out, "--force").exit_code == 0
    assert (fit(*arguments, log, "--force").exit_code, log.read_text()) == (2, CLEAN)


def test_a_hole_in_the_window_is_pointed_out(bursty):
    warnings = simcluster.fit_log(bursty, 400, until="700 d", goodput=False).data["warnings"]
    assert any("pass without a fault" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "--nodes: it is required"),
        (("--nodes", "0"), "--nodes"),
        (("--nodes", "many"), "--nodes: 'many'"),
        (("--nodes", "2"), "more than 2"),
        (("--nodes", "400", "--merge", "5"), "--merge"),
        (("--nodes", "400", "--where", "GPU"), "--where"),
        (("--nodes", "400", "--base", "absent.yaml"), "absent.yaml"),
    ],
)
def test_bad_flags(bursty, arguments, words):
    done = fit(bursty, *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr


def test_the_readers_warnings_are_the_fits_too(tmp_path):
    (tmp_path / "log").write_text(CLEAN.replace("node", "victim"))
    warnings = simcluster.fit_log(tmp_path / "log", 16, goodput=False).data["warnings"]
    assert any("no column is taken for the node" in warning for warning in warnings)


@pytest.mark.parametrize(("days", "late"), [(90, 120), (300, 900)])
def test_one_late_repair_changes_neither_rate_nor_model(tmp_path, days, late):
    (fleet,) = drawn_fleets({"f": {"scope": "node", "mtbf": "85 d"}}, 1, nodes=256, days=days)
    lasts = np.where(np.arange(fleet.faults) == fleet.faults - 9, late * DAY, 3600)
    path = write_repairs(tmp_path / "log.csv", fleet.log.times, fleet.log.nodes, lasts)
    found = simcluster.fit_log(path, 256, goodput=False)
    assert found.data["node_mtbf_s"] == pytest.approx(256 * days * DAY / fleet.faults, rel=0.02)
    assert (found.data["model"]["kind"], found.data["trend"]["changes"]) == ("exponential", False)
    assert found.data["warnings"] == []
