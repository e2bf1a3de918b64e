"""Results folders: what is in them, carrying on in them, and never losing what they hold."""

import errno
import json
import os
import shutil
from contextlib import suppress

import duckdb
import pandas as pd
import polars as pl
import pytest

import simcluster
from simcluster.errors import Remark
from simcluster.report.plots.kinds import KINDS
from simcluster.store.folder import FILES, NamedFolder
from simcluster.store.journal import Journal
from simcluster.store.outputs import RECORD, forcing
from simcluster.study import disk_space, runner, workers
from simcluster.study.execution import Execution
from simcluster.study.preparation import prepare_study
from tests.study.helpers import POLICIES, SERVING, SMALL, SWEEP, cli, run, same_rows, scenario


@pytest.fixture
def computed(monkeypatch):
    """Every replication that workers run, once for each variant."""
    seen, task = [], workers.task

    def counted(work, scenarios, replications, *rest):
        seen.extend(list(replications) * len(scenarios))
        return task(work, scenarios, replications, *rest)

    monkeypatch.setattr(workers, "task", counted)
    return seen


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def interrupt(label, done, total):
    if 0 < done < total and "tracing" not in label:
        raise KeyboardInterrupt


def test_other_tools_open_every_table_and_an_empty_one_has_the_same_schema(tmp_path):
    run(scenario(SMALL + SWEEP), out=tmp_path / "traced")
    run(scenario(SMALL + SWEEP), out=tmp_path / "bare", engine="kernel")
    for name in ("replications", "trace", "events"):
        path, bare = (tmp_path / folder / f"{name}.parquet" for folder in ("traced", "bare"))
        assert len(pd.read_parquet(path)) == len(pl.read_parquet(path)) > 0
        assert duckdb.read_parquet(str(path)).shape == pd.read_parquet(path).shape
        assert pl.read_parquet(path).schema == pl.read_parquet(bare).schema


def test_read_gives_what_run_gave_and_the_stored_scenario_gives_it_again(tmp_path):
    made = run(scenario(SMALL + POLICIES + SWEEP), out=tmp_path, seed=5, replications=9)
    found = simcluster.read(tmp_path)
    assert found.data == made.data
    assert found.summary.goodput.tolist() == [r["goodput"]["mean"] for r in made.data["results"]]
    assert same_rows(found, simcluster.run(simcluster.load(tmp_path / "scenario.yaml")))


def test_a_column_that_an_older_file_lacks_reads_as_0(tmp_path):
    run(scenario(), out=tmp_path)
    path, data = tmp_path / "replications.parquet", simcluster.read(tmp_path).data
    pd.read_parquet(path).drop(columns=["planned_s", "evictions"]).to_parquet(path)
    del data["results"][0]["ledger_s"]["planned"], data["results"][0]["evictions"]
    for column in ("planned_s", "evictions"):
        del data["tables"]["replications"]["checksums"][column]
    (tmp_path / "summary.json").write_text(json.dumps(data))
    older = simcluster.read(tmp_path)
    for table in (older.replications, older.summary):
        assert (table[["planned_s", "evictions"]] == 0).all(axis=None)
    assert simcluster.check(tmp_path)["agrees"]


@pytest.mark.parametrize("text", [SMALL, SMALL + "jobs: {a: {nodes: 9}, b: {nodes: 99}}", SERVING])
def test_more_replications_compute_only_what_is_new(text, tmp_path, computed):
    run(scenario(text), out=tmp_path, replications=40)
    computed.clear()
    more = run(scenario(text, name="renamed"), out=tmp_path, replications=70)
    assert sorted(computed) == list(range(40, 70))
    assert same_rows(more, run(scenario(text), replications=70))
    assert {path.name for path in tmp_path.iterdir()} - {".lock", RECORD} == set(FILES)


def test_one_more_policy_computes_only_that_policy(tmp_path, computed):
    run(scenario(SMALL + SWEEP), out=tmp_path)
    computed.clear()
    both = run(scenario(SMALL + POLICIES + SWEEP), out=tmp_path)
    assert len(computed) == both.reused == 2 * 60
    assert same_rows(both, run(scenario(SMALL + POLICIES + SWEEP)))


def test_altered_rows_are_computed_again(tmp_path):
    first = run(scenario(), out=tmp_path).replications
    first.assign(faults=first.faults + 1).to_parquet(tmp_path / "replications.parquet")
    with pytest.raises(simcluster.InputError, match="has been changed"):
        run(scenario(), out=tmp_path)
    with forcing():
        assert run(scenario(), out=tmp_path).replications.equals(first)


def test_an_interrupted_run_carries_on(tmp_path, computed):
    with pytest.raises(KeyboardInterrupt):
        run(scenario(), out=tmp_path, progress=interrupt, workers=1)
    with pytest.raises(simcluster.InputError, match="has not finished"):
        simcluster.read(tmp_path)
    with pytest.raises(simcluster.InputError, match="unfinished run of another"):
        run(scenario(), out=tmp_path, seed=1)
    resumed = run(scenario(), out=tmp_path)
    assert sorted(computed) == list(range(60))
    assert same_rows(resumed, run(scenario()))


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    run(scenario(), out=tmp_path, replications=10)
    before, append = contents(tmp_path), Journal.append

    def failing(journal, key, chunk):
        if chunk.replications.stop > 11:
            raise OSError(errno.ENOSPC, "No space left on device")
        append(journal, key, chunk)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", failing)
        with pytest.raises(simcluster.RunError, match=r"No space left.*carries on"):
            run(scenario(), out=tmp_path)
    assert before.items() <= contents(tmp_path).items()
    resumed = run(scenario(), out=tmp_path)
    assert resumed.reused == 11
    assert same_rows(resumed, run(scenario()))


def test_a_run_that_would_fill_the_disk_is_refused(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=10**6)
    monkeypatch.setattr(disk_space.shutil, "disk_usage", lambda _: usage)
    with pytest.raises(simcluster.InputError, match=r"100,000 rows need about .* 1 MB free"):
        run(scenario(), out=tmp_path / "out", replications=100_000)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "other",
    [
        {"seed": 1},
        {"replications": 59},
        {"engine": "kernel"},
        {"scenario": lambda: scenario()},
        {"scenario": lambda: scenario(SMALL + POLICIES, recovery__restart="6 min")},
    ],
)
def test_results_that_would_not_be_made_again_are_kept(other, tmp_path):
    first = run(scenario(SMALL + POLICIES), out=NamedFolder(tmp_path))
    before, options = contents(first.folder), dict(other)
    changed = options.pop("scenario", lambda: scenario(SMALL + POLICIES))()
    with pytest.raises(simcluster.InputError, match="another folder"):
        run(changed, out=first.folder, **options)
    assert run(changed, out=NamedFolder(tmp_path), **options).folder == tmp_path / "small-2"
    assert contents(tmp_path / "small") == before


def test_findings_are_kept(tmp_path):
    run(scenario(), out=tmp_path)
    made = runner.run_prepared(prepare_study(scenario()), tmp_path, Execution(), "compare")
    made.add_findings("compare", {"best": "a"})
    with pytest.raises(simcluster.InputError, match="findings"):
        run(scenario(), out=tmp_path)
    assert simcluster.read(tmp_path).data["compare"] == {"best": "a"}


def test_a_changed_log_is_another_scenario(tmp_path):
    text = "cluster: {nodes: 2}\nfailures: {f: {log: log.json, log_nodes: 2}}\n"
    (tmp_path / "replay.yaml").write_text(text + "checkpoint: {interval: 1 h}\nrun: {horizon: 1 d}")
    kind, folders = {"Level": "Hardware", "Class": "GPU", "Desc": "x"}, []
    for day in (0.5, 0.25):
        events = [("fault_start", day), ("fault_end", 2)]
        log = [
            {"node_id": "a", "event_time": at, "event_type": event, "fault_type": kind}
            for event, at in events
        ]
        (tmp_path / "log.json").write_text(json.dumps(log))
        replay = simcluster.load(tmp_path / "replay.yaml")
        folders.append(run(replay, out=NamedFolder(tmp_path)).folder.name)
    assert folders == ["replay", "replay-2"]


@pytest.mark.parametrize("name", [*FILES, "report.html", *(f"{kind}.png" for kind in KINDS)])
def test_a_users_files_are_never_overwritten(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(simcluster.InputError, match=name):
        run(scenario(), out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}
    notes = (tmp_path / name).rename(tmp_path / "notes.txt")
    run(scenario(), out=tmp_path)
    assert notes.read_text() == "mine"


def test_a_folder_in_use_is_refused(tmp_path):
    refusals = []

    def intrude(*_):
        with pytest.raises(simcluster.InputError, match="in use") as refusal:
            run(scenario(), out=NamedFolder(tmp_path))
        refusals.append(refusal)

    assert simcluster.check(run(scenario(), out=tmp_path / "small", progress=intrude))["agrees"]
    assert refusals


def without_tables(text):
    return json.dumps(json.loads(text) | {"tables": {}})


@pytest.mark.parametrize("damage", [lambda text: text[:900], lambda _: "", without_tables])
def test_a_damaged_summary_is_named_and_its_folder_left_alone(damage, tmp_path):
    path = run(scenario(), out=NamedFolder(tmp_path)).folder / "summary.json"
    path.write_text(damage(path.read_text()))
    before = contents(path.parent)
    with pytest.raises(simcluster.InputError, match=r"its summary\.json is damaged"):
        run(scenario(), out=path.parent)
    with pytest.warns(Remark, match=r"its summary\.json is damaged.*small-2"):
        run(scenario(), out=NamedFolder(tmp_path))
    assert contents(path.parent) == before


def test_no_emptied_field_of_a_summary_ends_in_a_traceback_or_other_rows(tmp_path):
    study = scenario(SMALL + POLICIES + SWEEP, run__replications=5, run__traces=0)
    first = run(study, out=tmp_path)
    summaries = [first.data | {key: type(value)()} for key, value in first.data.items()]
    summaries.append(first.data | {"results": first.data["results"][1:]})
    for summary in summaries:
        (tmp_path / "summary.json").write_text(json.dumps(summary))
        with suppress(simcluster.InputError), forcing():
            assert run(study, out=tmp_path).data["results"] == first.data["results"]


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_runs_with_a_note(code, tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    (tmp_path / "a.yaml").write_text(SMALL)
    outcome = cli("run", tmp_path / "a.yaml", "--out", tmp_path / "out")
    assert (outcome.exit_code, outcome.stderr.count("cannot be locked")) == (0, 1)
    assert simcluster.check(tmp_path / "out")["agrees"]
