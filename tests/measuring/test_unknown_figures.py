"""Time that a log does not show, and gaps that it could be showing for either of two reasons."""

from dataclasses import replace

import pytest

import simcluster
from simcluster.report.measure import goodput_sentence
from simcluster.units import HOUR
from tests.measuring import writer
from tests.measuring.helpers import run_of, write_table
from tests.measuring.jobs import Job, play, random_job
from tests.measuring.trials import followed, trial


def measured(folder, job, dialect, seed=1, until=None, **options):
    dialect(play(job, seed).until(until or job.steps), path := folder / "log")
    return simcluster.measure(path, backtest=False, **options).record


@pytest.mark.parametrize("hours", [8, 8.5])
@pytest.mark.parametrize(
    ("dialect", "stall", "write"), [(writer.megatron, 5, 900), (writer.table, 800, 0)]
)
def test_a_time_limit_includes_the_last_save(tmp_path, hours, dialect, stall, write):
    job = Job(steps=14_000, save_every=400, stall=stall, write=write, limit=hours * HOUR)
    run = measured(tmp_path, replace(job, down_sigma=0.4), dialect)
    # A limit that is not a usual one lacks the start, which a table does not show, and two steps.
    assert run.time_limit_s == pytest.approx(job.limit, abs=110 * (hours != 8))


@pytest.mark.parametrize(("gap", "unknown"), [(900, ["stops"]), (2000, [])])
def test_a_gap_as_long_as_an_evaluation_that_is_not_due_may_be_a_stop(tmp_path, gap, unknown):
    starts = (0, 0, 1250), (600, 1200, 2500), (gap + 20, 2500, 6000)
    records = run_of(*starts, pauses={100: 20, 1000: 900})
    assert simcluster.measure(write_table(tmp_path / "a.csv", records)).record.unknown == unknown


@pytest.mark.parametrize("dialect", [writer.wandb, writer.megatron])
def test_waits_for_a_write_during_a_batch_ramp_are_no_stops(tmp_path, dialect):
    # While the batch is small, a write outlasts the steps between two saves. There are 9 faults.
    run = measured(tmp_path, random_job(3416), dialect, 3416, 7200)
    assert (run.interruptions, run.unknown) == (9, [])


def test_a_long_gap_at_an_async_save_may_be_a_wait_for_the_write(tmp_path):
    run = trial(5057, tmp_path).measured  # Steps get quicker, and then some saves have to wait.
    assert run.unknown == ["stops"]


def test_a_pause_that_a_buffered_log_shows_a_step_early_is_due(tmp_path):
    found = trial(3151, tmp_path, dialect=writer.flushed)
    assert found.is_right
    # The one doubt is another: a save takes 9 s, a wait of 12 min, or an evaluation of 19 min.
    (warning,) = found.measured.warnings
    assert "such uneven times" in warning


@pytest.mark.slow
def test_a_new_interval_gains_though_the_log_had_bad_luck_and_met_its_limit_once(tmp_path):
    # The log has nearly twice the job's rate of faults, and its 4 h end 32 steps after a save.
    gains = {change.key: gain for change, gain in followed(trial(3252, tmp_path, forecast=True))}
    assert gains["checkpoint.interval"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("evaluates", [False, True])
def test_waits_for_a_write_are_no_pauses_to_halve(tmp_path, evaluates):
    job = random_job(3032)  # Its write takes 3,837 s, and the 500 steps between saves 3,275 s.
    if evaluates:
        job = replace(job, write=900, limit=float("inf"), eval_every=1000, eval_s=562)
    run = measured(tmp_path, job, writer.wandb, 3032, 7200, total_steps=job.steps)
    assert ("job.overheads.pauses" in [each.key for each in run.forecast.changes]) == evaluates


@pytest.mark.parametrize("write", [1500, 3000])
def test_a_limit_whose_last_write_is_not_logged_is_only_a_lower_bound(tmp_path, write):
    job = Job(steps=14_000, save_every=400, stall=4, write=write, limit=8 * HOUR, down_sigma=0.4)
    run = measured(tmp_path, job, writer.table)
    assert "time_limit" in run.unknown
    assert run.time_limit_s == pytest.approx(job.limit - write - job.restart, abs=60)
    assert "a time limit of at least" in goodput_sentence(run)


@pytest.mark.parametrize("seed", range(3))
def test_deep_rollbacks_show_the_interval_and_a_slow_write_beside_a_time_limit(tmp_path, seed):
    saves = {"save_every": 250, "stall": 1, "write": 2300, "jitter": 0.03}
    job = Job(steps=40_000, mtbf=20_000, limit=24 * HOUR, down_sigma=0.4, **saves)
    run = measured(tmp_path, job, writer.table, seed)
    assert (run.checkpoints.every_steps, run.time_limit_s) == (250, job.limit)
    assert run.checkpoints.write_s == pytest.approx(job.write, rel=0.2)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(5471, id="faults after an evaluation and before the first save"),
        pytest.param(5499, id="faults in most evaluations"),
        pytest.param(8119, id="a save with every second record"),
        pytest.param(5991, id="a fault in the last evaluation but one"),
    ],
)
def test_evaluations_among_faults_are_neither_saves_nor_stops(tmp_path, seed):
    found = trial(seed, tmp_path)
    assert found.measured.goodput == pytest.approx(found.goodput, abs=0.01)
    assert found.measured.interruptions == found.stops


def test_waits_for_a_write_that_evaluations_shorten_show_the_save_interval(tmp_path):
    found = trial(7108, tmp_path)
    assert found.measured.checkpoints.every_steps == found.whole.job.save_every
    assert found.says_what_is_unknown


@pytest.mark.parametrize("seed", [5865, 4709], ids=["waits for a write", "an evaluation"])
def test_stops_that_hide_in_a_pause_are_called_unknown(tmp_path, seed):
    found = trial(seed, tmp_path)
    assert found.stops > found.measured.interruptions
    assert "stops" in found.measured.unknown


@pytest.mark.parametrize("size", [1000, 1100])
def test_a_sample_that_keeps_most_rows_is_still_a_sample(tmp_path, size):
    writer.sampled(play(Job(steps=12_000, mtbf=30_000), 0), path := tmp_path / "log", size)
    assert "lost_work" in simcluster.measure(path).record.unknown


@pytest.mark.parametrize("seed", [4025, 8255], ids=["waits for a write", "saves"])
def test_no_advice_rests_on_pauses_that_may_be_something_else(tmp_path, seed):
    gains = [gain for _, gain in followed(trial(seed, tmp_path, forecast=True))]
    assert min(gains) > 0


def limited(steps, **settings):
    """A job whose limit comes 5 s after so many steps and the seven saves up to step 1,400."""
    return Job(steps=18_000, limit=90 + 10 * steps + 7 * 30 + 5, down_sigma=0.1, **settings)


@pytest.mark.parametrize(
    ("dialect", "steps", "saves", "is_known"),
    [
        (writer.table, 1404, False, False),
        (writer.table, 1414, False, False),
        (writer.table, 1414, True, True),
        (writer.megatron, 1404, False, False),
        (writer.megatron, 1404, True, True),
    ],
)
def test_a_limit_just_after_a_save_shows_no_save_at_it(tmp_path, dialect, steps, saves, is_known):
    dialect(play(limited(steps, saves_at_limit=saves), 0).until(9000), log := tmp_path / "log")
    run = simcluster.measure(log)
    assert run.scenario.jobs[0].allocation.save == saves
    assert ("unknown whether the job saves" in run.scenario_text.replace("\n# ", " ")) != is_known


@pytest.mark.slow
@pytest.mark.parametrize("saves", [False, True])
def test_such_a_limit_loses_no_interval_in_the_forecast_and_bears_no_advice(tmp_path, saves):
    job = limited(1400, saves_at_limit=saves, log_every=1)
    whole, ahead = play(job, 1), measured(tmp_path, job, writer.table, 1, 9000, total_steps=18_000)
    left = whole.events[-1].time - whole.until(9000).events[-1].time
    # A lost interval would add a seventh. The faults that the forecast assumes add 2%.
    assert ahead.forecast.median_s == pytest.approx(left, rel=0.04)
    assert "job.allocation.save" not in [each.key for each in ahead.forecast.changes]
