"""The same rows from any workers, and from runs that are killed."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import simcluster
from simcluster.study import workers
from simcluster.study.execution import Execution
from tests.study.helpers import CASES, POLICIES, SMALL, SWEEP, cli, run, same_rows, scenario, start

LONG = 150_000


def test_threads_executors_and_engines_give_the_same_rows():
    swept = scenario(SMALL + POLICIES + SWEEP, run__replications=3000)
    alone = run(swept, workers=1)
    assert same_rows(alone, run(swept, workers=2))
    with ThreadPoolExecutor(3) as executor:
        assert same_rows(alone, run(swept, executor=executor))
        assert executor.submit(int).result() == 0
    slow = run(swept, engine="simpy", replications=3)
    first = alone.replications.query("replication < 3").reset_index(drop=True)
    assert slow.replications.equals(first)
    assert slow.data["results"][0]["engine"] == "simpy"


def test_a_worker_with_other_code_is_refused(monkeypatch):
    digests = iter(["of this process", "of the worker"])
    monkeypatch.setattr(workers, "code_digest", lambda: next(digests))
    with pytest.raises(simcluster.RunError, match="another version"):
        run(scenario())


def test_the_python_api_prints_nothing(capfd, tmp_path):
    simcluster.run(scenario(recovery__restart=0, recovery__detection=0), out=tmp_path)
    assert capfd.readouterr() == ("", "")
    assert (tmp_path / "report.html").exists()


@pytest.fixture(scope="module")
def long():
    return simcluster.load(CASES / "random/llama3-sync.yaml", {"run.replications": LONG})


@pytest.fixture(scope="module")
def unbroken(long):
    return run(long, workers=2)


def killing(pid):
    """A progress callback that kills a process once the run is under way."""
    killed = []

    def progress(label, done, total):
        if done > LONG / 10 and not killed:
            killed.append(pid())
            os.kill(killed[0], signal.SIGKILL)

    return progress, killed


@pytest.mark.slow
def test_a_run_interrupted_once_and_killed_three_times(unbroken, tmp_path):
    command = ("run", CASES / "random/llama3-sync.yaml", "--replications", LONG, "--out", tmp_path)
    journal, size = tmp_path / ".unfinished/journal", 0
    for stop in (signal.SIGINT, signal.SIGKILL, signal.SIGKILL, signal.SIGKILL):
        # A shell ignores Ctrl-C in its background jobs, and their children would inherit that.
        process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while not journal.exists() or journal.stat().st_size < size + 500_000:
            assert process.poll() is None, process.communicate()
            time.sleep(0.005)
        process.send_signal(stop)
        _, errors = process.communicate()
        assert process.returncode == (130 if stop == signal.SIGINT else -signal.SIGKILL)
        assert "Traceback" not in errors
        assert not list(tmp_path.glob("[!.]*"))
        size = journal.stat().st_size
    assert "Reused" in cli(*command).stderr
    assert same_rows(simcluster.read(tmp_path), unbroken)


@pytest.mark.slow
def test_a_dead_process_fails_the_run_and_the_same_call_carries_on(long, unbroken, tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        worker = executor.submit(os.getpid).result()
        progress, _ = killing(lambda: worker)
        with pytest.raises(simcluster.RunError, match=r"a worker failed.*carries on"):
            run(long, out=tmp_path, executor=executor, progress=progress)
    resumed = run(long, out=tmp_path)
    assert resumed.reused > LONG / 10
    assert same_rows(resumed, unbroken)


@pytest.fixture
def dask():
    from dask import config
    from distributed import Client, LocalCluster

    with (
        # By default, a worker that is down again 15 s after a death is never restarted.
        config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            processes=True,
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield cluster, client


@pytest.mark.slow
@pytest.mark.parametrize("deaths", [4, 1000])
def test_dask_carries_on_when_workers_die_under_one_task_but_not_for_ever(
    dask, deaths, tmp_path, monkeypatch
):
    def work(scenarios, replications, engine):
        if (dead := len(list(tmp_path.iterdir()))) < deaths:
            (tmp_path / str(dead)).touch()
            os._exit(1)
        return ["done"]

    monkeypatch.setattr(workers, "_MOST_ATTEMPTS", 2)
    with workers.Workers(work, Execution(executor=dask[1])) as pool:
        made = pool.run(
            [workers.WorkBatch(("a",), (scenario(),), range(1))], time.monotonic() + 300
        )
        if deaths == 4:
            assert [part for parts in made for part in parts] == [("a", range(1), "done")]
        else:
            with pytest.raises(simcluster.RunError, match="may be what kills them"):
                list(made)


@pytest.mark.slow
def test_dask_with_a_worker_killed_mid_run(dask, long, unbroken, tmp_path):
    cluster, client = dask
    progress, killed = killing(lambda: cluster.workers[0].pid)
    assert same_rows(run(long, executor=client, progress=progress), unbroken)
    assert killed
    file, address = CASES / "random/llama3-sync.yaml", cluster.scheduler_address
    assert cli("run", file, "--dask", address, "--out", tmp_path).exit_code == 0
    assert simcluster.read(tmp_path).replications.equals(unbroken.replications[:4000])


@pytest.mark.slow
def test_dask_runs_a_schedule_that_its_workers_cannot_import_over_uncertain_inputs(dask):
    factor = 2

    @simcluster.schedule
    def longer(seen):
        return factor * seen.interval

    settings = {
        "checkpoint.schedule": {"kind": "custom", "name": "longer"},
        "uncertain": {"failures.*.mtbf": {"times": "0.5 to 2"}},
    }
    own = simcluster.load(CASES / "random/llama3-sync.yaml", settings)
    there = simcluster.run(own, replications=600, executor=dask[1])
    assert there.replications.equals(simcluster.run(own, replications=600).replications)


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_replication_to_end(tmp_path):
    """The kernel is replaced by one that never returns, in a process of its own."""
    code = (
        "import time; from simcluster.engines import kernel; from simcluster.cli.main import *;"
        "kernel.run = lambda *_: (print('in', flush=True), time.sleep(3600)); main()"
    )
    command = [sys.executable, "-c", code, "run", "daly-2006", "--engine", "kernel"]
    with subprocess.Popen(
        [*command, "--out", tmp_path],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == b"in\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
