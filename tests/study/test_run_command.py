import json
import subprocess
import sys
from pathlib import Path

import pytest

import simcluster
from simcluster.cli import progress
from simcluster.scenario.parsing.builtin import builtin_text
from simcluster.study import chunks
from tests.study.helpers import POLICIES, ROOT, SMALL, cli


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("night").mkdir()
    Path("night/small.yaml").write_text(SMALL)


def test_json_is_the_summary_and_nothing_else():
    flags = ["--set", "job.work=9 d", "--set", "run.horizon=1 d", "--seed", 7]
    outcome = cli("run", "night/small.yaml", *flags, "--replications", "1k", "--json")
    data = json.loads(outcome.stdout, parse_constant=pytest.fail)
    assert data == json.loads(Path("results/small/summary.json").read_text())
    assert (data["seed"], data["results"][0]["replications"]) == (7, 1000)
    (warning,) = data["warnings"]
    assert warning["message"] in " ".join(outcome.stderr.split())


def test_a_name_cannot_steer_files_out_of_the_results_folder(tmp_path):
    outcome = cli("run", "night/small.yaml", "--set", "name=../../[red]out")
    assert (outcome.exit_code, "[red]" in outcome.stdout) == (0, True)
    assert [path.name for path in Path("results").iterdir()] == ["red-out"]


@pytest.mark.skipif(sys.platform == "win32", reason="it allows no colon in a name")
def test_a_folder_named_for_the_time_of_day():
    assert cli("run", "night/small.yaml", "--out", "night-10:30").exit_code == 0
    assert "Reused" in cli("run", "night/small.yaml", "--out", "night-10:30").stderr
    assert cli("check", "night-10:30").exit_code == 0


def test_every_file_is_checked_before_any_runs():
    Path("night/x.yaml").write_text(SMALL.replace("20 min", "20"))
    Path("night/y.yaml").write_text(SMALL.replace("20000 h", "1 s"))
    outcome = cli("run", "night")
    assert outcome.exit_code == 2
    assert all(name in outcome.stderr for name in ("x.yaml", "y.yaml"))
    assert not Path("results").exists()


def test_failing_scenarios_do_not_stop_the_others(monkeypatch):
    Path("night/a.yaml").write_text(SMALL.replace("small", "doomed"))
    replay = SMALL.replace("scope: gpu, mtbf: 20000 h", "log: absent.json, log_nodes: 512")
    Path("night/b.YML").write_text(replay)
    replicate = chunks.replicate

    def failing(scenarios, *rest):
        if scenarios[0].name == "doomed":
            raise MemoryError("none left")
        return replicate(scenarios, *rest)

    monkeypatch.setattr(chunks, "replicate", failing)
    outcome = cli("run", "night", "--out", "morning")
    assert outcome.exit_code == 1
    unwrapped = "".join(outcome.stdout.split())
    assert all(word in unwrapped for word in ("small", "a.yaml", "MemoryError", "absent.json"))
    assert simcluster.check("morning/small")["agrees"]


def test_a_built_in_whose_log_is_a_download_is_skipped_in_a_folder_unless_edited():
    path = Path("night/real-trace.yaml")
    path.write_text(builtin_text("real-trace"))
    outcome = cli("run", "night", "--dry-run")
    assert (outcome.exit_code, "skipped night/real-trace.yaml" in outcome.stderr) == (0, True)
    assert cli("run", "night", path, "--dry-run").exit_code == 1
    path.write_text(builtin_text("real-trace").replace("log: fault_trace", "log: mine"))
    assert cli("run", "night", "--dry-run").exit_code == 1


@pytest.mark.parametrize(
    ("rate", "checkpoint"),
    [
        ("mtbf: 1 s", "interval: daly"),
        ("mtbf: 1 us", "interval: young"),
        ("observed: {faults: 1e6, over: 1 s, parts: 8}", "interval: optimal"),
        ("mtbf: 1 s, kind: software", "interval: 1 h, local: {interval: daly, stall: 1 s}"),
    ],
)
def test_an_absurd_rate_is_blamed_on_its_source_and_not_on_the_interval(rate, checkpoint):
    text = SMALL.replace("mtbf: 20000 h}", f"{rate}}}, fan: {{scope: node, mtbf: 1 y}}")
    with pytest.raises(simcluster.InputError) as refusal:
        simcluster.loads(text.replace("interval: 20 min", checkpoint))
    assert [p.key for p in refusal.value.problems] == [f"failures.gpu.{rate.partition(':')[0]}"]


def test_files_with_one_name_get_a_folder_each():
    Path("other.yaml").write_text(SMALL.replace("20 min", "25 min"))
    outcome = cli("run", "night/small.yaml", "other.yaml", "--json")
    assert [data["results"][0]["interval_s"] for data in json.loads(outcome.stdout)] == [1200, 1500]
    assert simcluster.read("results/small-2").summary.interval_s[0] == 1500


def test_a_dry_run_writes_nothing_and_foresees_the_replications_and_the_disk():
    Path("both.yaml").write_text(SMALL + POLICIES)
    command = ("run", "both.yaml", "--set", "run.precision=0.03%", "--engine", "kernel", "--json")
    forecast = json.loads(cli(*command, "--dry-run").stdout)
    assert not Path("results").exists()
    rows = json.loads(cli(*command).stdout)["tables"]["replications"]["rows"]
    assert 0.5 < forecast["rows"] / rows < 2
    size = Path("results/small/replications.parquet").stat().st_size
    assert 0.3 < forecast["disk_bytes"] / size < 3


@pytest.mark.parametrize(
    "flags",
    [
        ("--replications", 0),
        ("--replications", "1.5"),
        ("--workers", "-1"),
        ("--seed", 10**30),
        ("--set", "nonsense"),
        ("--out", "night/small.yaml"),
        ("--out", "night/small.yaml/inside"),
        ("--out", "x" * 300),
        ("--out", "latin-1-\udce9"),
    ],
)
def test_bad_flags(flags):
    assert cli("run", "night/small.yaml", *flags).exit_code == 2


def test_progress_off_a_terminal_is_a_few_plain_lines(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with progress.progress_display() as show:
        for now[0] in range(3600):
            show("a\x1b[2J", now[0], 3600)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "a\\x1b[2J: 11 of 3,600 replications (0%)"
    assert len(lines) < 30


def test_a_short_run_prints_no_progress_however_long_it_took_to_start(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with progress.progress_display() as show:
        for began, name in ((0, "first"), (100, "second")):
            now[0] = began
            show(f"{name}, tracing", 0, 1)
            for now[0], done in enumerate((1, 65, 700, 1000), began + 40):
                show(name, done, 1000)
    assert not capsys.readouterr().err


def test_json_of_several_files_is_a_list_of_their_summaries():
    Path("night/other.yaml").write_text(SMALL.replace("small", "other"))
    data = json.loads(cli("run", "night/small.yaml", "night/other.yaml", "--json").stdout)
    stored = [Path(f"results/{name}/summary.json").read_text() for name in ("small", "other")]
    assert data == list(map(json.loads, stored))


@pytest.mark.slow
def test_a_plain_run_leaves_the_slow_parts_of_scipy_alone(tmp_path):
    command = [sys.executable, "-X", "importtime", ROOT / "run_sim.py", "night/small.yaml"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numba" in imported
    assert not any(name in imported for name in ("scipy.stats", "scipy.optimize", "distributed"))
