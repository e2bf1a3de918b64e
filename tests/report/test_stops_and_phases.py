"""What the answer and the warnings say of waits for people, loss spikes and phases."""

import pytest

import simcluster
from simcluster.report.answer import sentences
from simcluster.report.view import ResultView

PLAN = {
    "cluster": {"gpus": 1024},
    "job": {"work": "30 d", "step_time": "2 s"},
    "failures": {"gpu": {"scope": "gpu", "mtbf": "50000 h"}},
    "checkpoint": {"interval": "300 steps", "stall": "1 s"},
    "recovery": {"restart": "1 min"},
    "run": {"replications": 200},
}
SPIKE = {"scope": "cluster", "mtbf": "5 d", "rollback": "5000 steps"}


def run(settings):
    return simcluster.run(simcluster.load(PLAN, settings), engine="kernel", workers=1)


def said(settings):
    return " ".join(sentences(ResultView(run(settings))))


def test_work_that_spikes_undo_is_not_blamed_on_checkpointing():
    assert "Look at checkpointing first" in said({})
    assert "Look at the faults that undo several checkpoints" in said({"failures.spike": SPIKE})


def test_a_spike_is_not_asked_whether_it_breaks_nodes():
    local = {"checkpoint.local": {"interval": "30 steps", "stall": "0.1 s"}}
    spike, outage = (
        [each.message for each in run(local | {"failures.wide": source}).record.warnings]
        for source in (SPIKE, SPIKE | {"rollback": None})
    )
    assert "broken nodes" in "".join(outage) and "broken nodes" not in "".join(spike)


def test_faults_that_miss_a_job_without_nodes_raise_no_doubt_about_their_rate():
    result = run({"job.allocation.limit": "2 h", "recovery.manual.takes": "2 d"})
    source = result.record.results[0].sources["gpu"]
    assert source.faults < 0.7 * source.expected_faults
    assert result.record.warnings == []


def test_a_resized_jobs_interval_in_steps_is_that_of_its_longest_phase():
    phases = [{"work": "1 d", "step_time": "2 s"}, {"work": "9 d", "step_time": "8 s"}]
    scenario = simcluster.load(PLAN | {"job": {"phases": phases}}, {"cluster.gpus": 2048})
    notes = simcluster.run(scenario, engine="kernel", replications=2).data["defaults"]
    assert "It still saves every 300 steps, which is now 20 min of training." in notes


@pytest.mark.parametrize("pace", ["706 to 1300", "49400000 to 90700000"])
def test_a_range_of_paces_has_no_exponent(pace):
    job = {"tokens": "1T", "tokens_per_gpu_second": 1000, "step_time": "2 s"}
    settings = {"job": None, "failures": None} | {f"job.{key}": job[key] for key in job}
    assert f", and may be {pace}; " in said(
        settings | {"uncertain": {"job.tokens_per_gpu_second": pace}}
    )
