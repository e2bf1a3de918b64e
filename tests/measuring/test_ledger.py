"""Runs that are small enough to add up by hand. A step takes 10 s unless a test says otherwise."""

import pytest

import simcluster
from simcluster import InputError
from tests.measuring.helpers import EPOCH, PATTERN, at, run_of, spent, write_table, write_text


@pytest.fixture
def measured(tmp_path):
    return lambda records, **options: (
        simcluster.measure(write_table(tmp_path / "log.csv", records), **options).record
    )


def test_a_rollback_loses_its_steps_and_the_gap_is_not_split(measured):
    run = measured(run_of((0, 0, 130), (600, 100, 301)))
    assert spent(run) == pytest.approx({"productive": 3000, "lost_work": 300, "stopped": 600})
    assert (run.first_step, run.last_step, run.repeated_steps, run.interruptions) == (1, 301, 30, 1)
    assert (run.wall_s, run.step_time_s, run.goodput) == pytest.approx((3900, 10, 3000 / 3900))
    assert (run.stops[0].resumed_after, run.stops[0].evidence) == (100, "rollback")


def test_a_gap_with_no_rollback_is_a_stop_and_a_note_names_the_flag(measured):
    records = run_of((0, 0, 100), (90, 100, 201))
    run = measured(records)
    assert spent(run) == pytest.approx({"productive": 2000, "stopped": 90})
    assert run.interruptions == 1
    assert "min_stop" in run.notes[-1]
    assert measured(records, min_stop="2 min").interruptions == 0


def test_a_restart_shorter_than_a_few_long_steps_is_seen(measured):
    run = measured(run_of((0, 0, 40), (660, 40, 81), pace=132))
    assert (run.interruptions, run.goodput) == (1, pytest.approx(80 / 85))


def test_long_pauses_in_a_rhythm_are_no_stops(measured):
    run = measured(run_of((0, 0, 430), (300, 400, 1001), pauses={100: 300, 70: 120}))
    assert run.interruptions == 1
    assert (run.checkpoints.every_steps, run.checkpoints.known_from) == (100, "rhythm")
    assert [pause.every_steps for pause in run.pauses] == [70]
    # Step 420 comes twice, and step 700 has both pauses.
    assert spent(run) == pytest.approx(
        {
            "productive": 10_000,
            "lost_work": 300,
            "checkpoint_stall": 10 * 300,
            "overhead": 15 * 120,
            "stopped": 300,
        }
    )


@pytest.mark.parametrize("every", [200, 500])
def test_an_evaluation_that_follows_a_save_is_no_stop(measured, every):
    run = measured(run_of((0, 0, 330), (600, 300, 4001), pauses={100: 20, every: 300}))
    assert run.interruptions == 1
    assert run.ledger_s["checkpoint_stall"] == pytest.approx(40 * 20)
    assert run.ledger_s["overhead"] == pytest.approx(4000 / every * 300)
    assert "taken for pauses" in run.notes[1]


def test_a_pause_just_before_each_save_is_one_too_though_a_save_is_slow(measured):
    records = run_of((0, 0, 2001), pauses={100: 40, 1100: 70})
    run = measured([(time + 12 * (step // 100), step) for time, step in records])
    assert spent(run) == pytest.approx(
        {"productive": 20_000, "checkpoint_stall": 20 * 40 + 70, "overhead": 20 * 12}
    )


def test_min_stop_counts_for_more_than_a_rhythm(measured):
    records = run_of((0, 0, 1001), pauses={100: 600})
    assert "min_stop" in measured(records).notes[-1]
    assert measured(records, min_stop="5 min").interruptions == 10
    assert measured(records, min_stop="5 min", save_every=100).interruptions == 0


def test_waits_in_a_queue_are_stops_though_they_keep_a_rhythm(measured):
    waits = [0, 300, 4000, 900, 200, 7000, 1500, 400, 2500]
    run = measured(run_of(*((wait, 500 * n, 500 * (n + 1)) for n, wait in enumerate(waits))))
    assert (run.interruptions, run.ledger_s["stopped"]) == (8, pytest.approx(sum(waits)))


def test_save_every_says_which_pauses_are_saves(measured):
    records = run_of((0, 0, 1001), pauses={90: 200, 70: 20})
    assert measured(records).checkpoints.every_steps == 90
    assert measured(records, save_every=70).ledger_s["checkpoint_stall"] == pytest.approx(14 * 20)


def test_whole_seconds_do_not_bias_the_pace(measured):
    run = measured([(int(time), step) for time, step in run_of((0, 0, 2000), pace=12.305)])
    assert run.step_time_s == pytest.approx(12.305, abs=0.001)
    assert run.goodput == pytest.approx(1)


def test_a_slow_spell_is_not_the_healthy_pace(measured):
    records = [(10 * n + 5 * min(max(n - 400, 0), 200), n) for n in range(1001)]
    assert spent(measured(records)) == pytest.approx({"productive": 10_000, "straggler": 1000})


def test_each_batch_size_has_its_own_pace(tmp_path):
    rows = [(n, 4 * n + 6 * max(n - 300, 0), 256 if n <= 300 else 1024) for n in range(601)]
    text = "".join(f"{step},{EPOCH + time},{size}\n" for step, time, size in rows)
    (log := tmp_path / "log.csv").write_text(f"step,timestamp,global_batch_size\n{text}")
    run = simcluster.measure(log).record
    assert run.step_time_by_batch_s == pytest.approx({256: 4, 1024: 10})
    assert (run.goodput, run.step_time_s) == pytest.approx((1, 10))


def test_the_window_adds_time_or_cuts_it(measured):
    records = run_of((0, 0, 100), (1000, 100, 200))
    wider = measured(records, since=at(-990), until=at(4000))
    assert spent(wider) == pytest.approx({"productive": 2000, "stopped": 2990})
    narrower = measured(records, since=at(505), until=at(2255))
    assert spent(narrower) == pytest.approx({"productive": 750, "stopped": 1000})


def test_a_run_that_did_not_use_its_checkpoint_is_left_out_unless_the_window_holds_it(measured):
    records = run_of((0, 0, 400), (500, 0, 1001), pauses={100: 30})
    run = measured(records)
    assert (run.wall_s, run.interruptions) == (10_300, 0)
    assert "the log holds 2 runs" in run.notes[1]
    whole = measured(records, since=at(10))
    assert (whole.repeated_steps, whole.interruptions) == (400, 1)


def test_with_no_sign_of_a_checkpoint_a_return_to_the_beginning_loses_its_work(measured):
    run = measured(run_of((0, 0, 400), (500, 0, 1001)))
    assert (run.wall_s, run.repeated_steps) == (14_500, 400)


def test_the_same_steps_at_another_pace_are_another_run(measured):
    slower = run_of((0, 0, 60), pace=13)
    assert measured(slower + run_of((1000, 0, 1001))).wall_s == 10_000


def test_a_fault_before_the_first_save_is_no_abandoned_run(measured):
    run = measured(run_of((0, 0, 60), (500, 0, 1001), pauses={100: 30}))
    assert (run.repeated_steps, run.interruptions) == (60, 1)


def test_a_jump_of_the_step_is_no_work(measured):
    run = measured(run_of((0, 0, 101), (0, 5000, 5101)))
    assert run.goodput <= 1
    assert run.kept_steps == 201
    assert "jump" in run.warnings[0]


def test_other_ranks_and_lines_out_of_order_change_nothing(measured):
    records = run_of((0, 0, 130), (600, 100, 301))
    ranks = [(time + late, step) for late in (0.02, 0, 0.3) for time, step in records]
    assert spent(measured(ranks[::-1])) == pytest.approx(spent(measured(records)), abs=0.31)


@pytest.mark.parametrize(("pace", "ahead"), [(10, 500), (7, 0), (10, 40)])
def test_two_runs_at_once_are_refused(measured, pace, ahead):
    with pytest.raises(InputError, match="two runs are mixed"):
        measured(run_of((0, 0, 300)) + run_of((3, ahead, ahead + 300), pace=pace))


def test_a_pace_from_two_records_is_warned_of(measured):
    assert "only 2 records" in measured(run_of((0, 0, 2))).warnings[0]


def test_a_log_that_never_advances_is_refused(measured):
    with pytest.raises(InputError, match="the step never rises"):
        measured([(0, 5), (10, 5)])


def test_an_empty_window_names_the_times_of_the_log(measured):
    with pytest.raises(InputError, match="2026-03-02T08:00:10 to 2026-03-02T08:16:40"):
        measured(run_of((0, 0, 100)), since="2027-01-01")


def test_the_end_of_daylight_saving_needs_the_zone(tmp_path):
    first = (at(0).replace(month=10, day=25, hour=1) - at(0)).total_seconds()
    records = [(first + time - 3600 * (time >= 7200), n) for time, n in run_of((0, 0, 1501))]
    log = write_text(tmp_path / "log", records)
    with pytest.raises(InputError, match=r"daylight saving ends.*timezone"):
        simcluster.measure(log, pattern=PATTERN)
    run = simcluster.measure(log, pattern=PATTERN, timezone="Europe/Berlin").record
    assert spent(run) == pytest.approx({"productive": 15_000})
