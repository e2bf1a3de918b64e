"""Logs whose noise, or whose way of being kept, looks like something that did not happen."""

import numpy as np
import pandas as pd
import pytest

import simcluster
from simcluster.errors import InputError
from simcluster.measuring.readers.thinning import IN_FULL, Thinner
from simcluster.measuring.training_log import StepRecords
from simcluster.units import HOUR
from tests.measuring import writer
from tests.measuring.helpers import EPOCH
from tests.measuring.jobs import Job, play


def frame_of(seconds):
    """A table with a row for each step, which took these times."""
    steps = np.arange(1, len(seconds) + 1)
    return pd.DataFrame({"step": steps, "timestamp": EPOCH + np.cumsum(seconds)})


def uneven(count, mean, seed, sigma=0.25):
    return mean * np.random.default_rng(seed).lognormal(-(sigma**2) / 2, sigma, count)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("count", "mean"), [(600, 300), (3000, 60)])
def test_uneven_steps_are_neither_stops_nor_a_change_of_pace(count, mean, seed):
    run = simcluster.measure(frame_of(uneven(count, mean, seed)))
    assert run.record.interruptions == 0
    assert "a step has taken" not in run.scenario_text


def test_frequent_crashes_with_no_rollback_are_not_taken_for_long_steps():
    seconds = np.full(1000, 30.0)
    at = 800 + np.random.default_rng(0).choice(199, 24, replace=False)
    seconds[at] += np.random.default_rng(1).uniform(600, 1800, 24)
    run = simcluster.measure(frame_of(seconds)).record
    assert run.interruptions == 24
    assert run.goodput == pytest.approx(30 * 1000 / seconds.sum(), abs=0.01)


def test_a_pace_that_differs_by_chance_after_a_fault_is_no_other_run():
    # The same 40 steps take 60 s and then 68 s on average, with a standard error of 3.6.
    seconds = uneven(3000, 60, seed=0)
    seconds[:40] *= 60 / seconds[:40].mean()
    seconds[40:80] *= 68 / seconds[40:80].mean()
    frame = frame_of(seconds + 600 * (np.arange(3000) == 40))
    frame.loc[40:, "step"] -= 40
    assert simcluster.measure(frame).record.repeated_steps == 40


def test_a_stop_and_a_change_of_pace_stand_out_from_uneven_steps():
    seconds = np.append(uneven(1500, 60, seed=0), uneven(1500, 75, seed=1))
    seconds[700] += 600
    run = simcluster.measure(frame_of(seconds))
    assert [each.last_step for each in run.record.stops] == [700]
    assert run.scenario.jobs[0].step_time == pytest.approx(75, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_table_that_keeps_each_steps_last_row_hides_lost_work(seed):
    played = play(Job(steps=30_000, save_every=1000, mtbf=30_000), seed)
    rows = [(each.step, EPOCH + each.time) for each in writer.records(played)]
    kept = pd.DataFrame(rows, columns=["step", "timestamp"]).drop_duplicates("step", keep="last")
    run = simcluster.measure(kept)
    assert run.record.repeated_steps is None
    assert "lost_work" in run.record.unknown
    assert "planned" not in run.scenario_text


def test_saves_by_the_clock_that_fall_a_record_late_are_no_stops():
    seconds = np.full(6000, 10.0)
    seconds[np.arange(180, 6000, 180) + (np.arange(33) % 5 == 0)] += 120
    assert simcluster.measure(frame_of(seconds)).record.interruptions == 0


def test_brief_equal_gaps_every_few_hours_may_be_saves_and_bear_no_advice():
    seconds = np.full(30_000, 9.7)
    seconds[np.flatnonzero(np.diff(np.cumsum(seconds) // (4 * HOUR)))] += 180
    run = simcluster.measure(frame_of(seconds), total_steps=60_000, backtest=False).record
    assert "stops" in run.unknown
    assert not run.forecast.changes


@pytest.mark.parametrize("unit", [1, 4_000_000], ids=["steps", "tokens"])
def test_an_interval_that_is_guessed_from_two_rollbacks_divides_their_steps(unit):
    steps = unit * np.array([*range(1, 134), *range(121, 296), *range(281, 400)])
    times = np.cumsum(np.where(np.diff(steps, prepend=0) < 0, 900, 10))
    run = simcluster.measure(pd.DataFrame({"step": steps, "timestamp": EPOCH + times}))
    every = run.record.checkpoints.every_steps
    assert 40 * unit % every == 0  # It divides both 120 and 280.
    assert 15 <= every / unit < 40  # It is no less than the deepest rollback.


def test_a_job_that_starts_after_the_last_step_is_no_stop(tmp_path):
    played = play(Job(steps=1000), 0)
    late = played.events[0]._replace(time=played.events[-1].time + HOUR)
    writer.megatron(played._replace(events=[*played.events, late]), path := tmp_path / "log")
    assert simcluster.measure(path, total_steps=1000, backtest=False).record.interruptions == 0


def test_equal_rows_are_kept_once_in_a_long_log():
    rows = StepRecords.of(np.full(3 * IN_FULL, EPOCH), 1)
    assert len(Thinner()(rows).time) == 1


def test_a_dataframe_may_have_timedeltas():
    frame = frame_of(np.where(np.arange(500) == 333, 1010, 10))
    frame["timestamp"] = pd.to_timedelta(frame["timestamp"] - EPOCH, unit="s")
    assert simcluster.measure(frame).record.goodput == pytest.approx(4990 / 5990)


@pytest.mark.parametrize("kind", ["timedelta64[s]", "float32"])
def test_only_the_column_that_is_the_clock_gives_the_unit(kind):
    frame = pd.DataFrame({"step": range(1, 601), "ms": 10_000 * np.arange(1, 601)})
    frame["time"] = np.full(600, EPOCH).astype(int).astype(kind)
    assert simcluster.measure(frame, time="ms", time_unit="ms").record.wall_s == 5990


def test_times_that_float32_has_rounded_are_refused():
    with pytest.raises(InputError, match=r"float32.*multiples of 128"):
        simcluster.measure(frame_of(np.full(500, 10)).astype({"timestamp": "float32"}))
