"""The daily check: the deadline, a job that is down, the slip, requirements and metrics."""

import json
import math
import os
import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from matplotlib.dates import date2num
from prometheus_client.parser import text_string_to_metric_families

import simcluster
from simcluster import InputError
from simcluster.measuring.trends import length_shift
from simcluster.report.daily import status_sentence
from simcluster.units import DAY, HOUR
from tests.measuring import mornings, writer
from tests.measuring.helpers import at, run_of, write_table
from tests.measuring.jobs import Job, Played, play
from tests.measuring.test_command import command
from tests.measuring.test_formats import RECORDS, STEP_LINES, printed

AS_STOPS = {"save_every": 1, "min_stop": "2 min", "backtest": False}


def stopping(*phases):
    """Records of a run that loses no work. A phase is (cycles, steps, stop, pace)."""
    now, step, records = 0, 0, []
    for cycles, steps, stop, pace in phases:
        # Exponential, as between faults, but with the exact mean.
        shares = np.random.default_rng(0).permutation(-np.log((np.arange(cycles) + 0.5) / cycles))
        ends = np.round(np.cumsum(shares) / shares.mean() * (steps - 5)).astype(int)
        for count in 5 + np.diff(ends, prepend=0):
            now += stop * bool(records)
            for _ in range(count):
                now, step = now + pace, step + 1
                records.append((now, step))
    return records


STEADY = (60, 100, 600, 30)
"""50 minutes of steps in every hour, for 60 hours."""


@pytest.fixture
def steady(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_table(tmp_path / "log.csv", stopping(STEADY))


def ending_ago(path, seconds, zone=UTC, form="{time:%F %T} step {step} loss 2"):
    """A log that ended so long ago, with the times of a clock in this zone."""
    records = stopping((10, 100, 600, 30))
    began = datetime.now(UTC) - timedelta(seconds=seconds + records[-1][0])
    times = (((began + timedelta(seconds=t)).astimezone(zone), n) for t, n in records)
    path.write_text("".join(form.format(time=t, step=n) + "\n" for t, n in times))
    return path


@pytest.fixture
def machine_in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield ZoneInfo("Asia/Tokyo")
    time.tzset()


def after_silence(log, seconds, **options):
    ended = simcluster.measure(log).record.last_step_at
    until = datetime.fromisoformat(ended) + timedelta(seconds=seconds)
    return simcluster.measure(log, until=until, **options).record


def gauges(path):
    families = text_string_to_metric_families(path.read_text("utf-8"))
    samples = (sample for family in families for sample in family.samples)
    return {(s.name.removeprefix("simcluster_"), *s.labels.values()): s.value for s in samples}


# The deadline


@pytest.mark.parametrize("name", ["OLMo-core", "nanotron"])
def test_the_last_step_comes_from_the_lines_of_steps(tmp_path, name):
    (log := tmp_path / "log").write_text("\n".join(printed(STEP_LINES[name], *r) for r in RECORDS))
    ahead = simcluster.measure(log, deadline="2030-01-01", backtest=False).record.forecast
    assert ahead.total_steps == 900


@pytest.mark.parametrize(
    ("dialect", "line"),
    [
        (writer.megatron, ""),
        (writer.torchtitan, "sequence length 8192, total steps 6000 (warmup 200)\n"),
        (writer.maxtext, "Config param steps: 6000\n"),
    ],
)
def test_or_from_the_trainers_settings_and_the_last_ones_count(tmp_path, dialect, line):
    dialect(play(Job(log_every=1), 0).until(500), log := tmp_path / "log")
    log.write_text(line.replace("6000", "700") + line + log.read_text().replace("6000", "700", 9))
    ahead = simcluster.measure(log, deadline="2030-01-01", backtest=False).record.forecast
    assert ahead.total_steps == 6000


@pytest.mark.slow
def test_the_odds_are_even_at_the_expected_finish_and_nil_once_it_has_passed(steady):
    def odds(hours):
        options = {"total_steps": 12_000, "deadline": at(60 * HOUR + hours * HOUR), **AS_STOPS}
        return simcluster.measure(steady, **options).data["forecast"]["deadline_met"]

    assert odds(60) == pytest.approx(0.5, abs=0.1)
    assert odds(49) == odds(-1) == 0  # The steps alone take 50 h.


def test_a_date_alone_is_the_end_of_that_day_in_the_logs_zone(steady):
    options = {"total_steps": 6001, "deadline": "5 March 2026", "timezone": "Asia/Tokyo"}
    run = simcluster.measure(steady, **options, **AS_STOPS).record
    due = datetime.fromisoformat(run.until) + timedelta(seconds=run.forecast.deadline_s)
    assert due == datetime(2026, 3, 5, 15, tzinfo=UTC)


@pytest.mark.parametrize("due", ["2026-03-05T16:00+01:00", datetime(2026, 3, 5, 15, tzinfo=UTC)])
def test_a_deadline_may_have_its_own_zone_and_a_comparison_be_a_timedelta(steady, due):
    options = {"total_steps": 6001, "timezone": "Asia/Tokyo", "compare_to": timedelta(days=7)}
    run = simcluster.measure(steady, deadline=due, **options, **AS_STOPS).record
    due = datetime.fromisoformat(run.until) + timedelta(seconds=run.forecast.deadline_s)
    assert due == datetime(2026, 3, 5, 15, tzinfo=UTC)
    assert run.forecast.deadline == "2026-03-06 00:00:00"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deadline": "2027-01-01"}, "needs the run's last step"),
        ({"deadline": "03/04/2027", "total_steps": 9000}, "day or the month first"),
        ({"deadline": "30 d", "total_steps": 9000}, "is not a date"),
        ({"require": "deadline_met>=90%", "total_steps": 9000}, "there is no deadline"),
        ({"require": "finish_time<=9 d"}, "needs the run's last step"),
        ({"require": "cost<=1M"}, "has no cost"),
        ({"compare_to": "0 h"}, "not a positive duration"),
    ],
)
def test_what_cannot_be_answered_is_refused(steady, options, message):
    with pytest.raises(InputError, match=message):
        simcluster.measure(steady, **options)


# Down now


@pytest.mark.parametrize("silent", [0, 3 * HOUR, 2 * DAY])
def test_now_is_the_machines_time_unless_the_log_has_a_zone(tmp_path, machine_in_tokyo, silent):
    berlin, with_offset = ZoneInfo("Europe/Berlin"), "{time:%FT%T%z} step {step} loss 2"
    logs = {
        ending_ago(tmp_path / "local", silent, machine_in_tokyo): None,
        ending_ago(tmp_path / "offset", silent, berlin, with_offset): None,
        ending_ago(tmp_path / "utc", silent): "UTC",
    }
    for log, zone in logs.items():
        run = simcluster.measure(log, until="now", timezone=zone).record
        assert run.status == ("down" if silent else "training")
        assert run.down_for_s == pytest.approx(silent, abs=30)


def test_a_log_in_another_zone_is_noticed(tmp_path, machine_in_tokyo):
    behind = simcluster.measure(ending_ago(tmp_path / "log", 0), until="now").record
    assert "9 h after its last time, as if it is in another zone" in behind.warnings[0]
    with pytest.raises(InputError, match=r"from now; .*timezone"):
        simcluster.measure(ending_ago(tmp_path / "log", 0, ZoneInfo("Etc/GMT-12")), until="now")
    # Dead for 3 hours, in a zone that is 3 hours ahead.
    log = ending_ago(tmp_path / "log", 3 * HOUR, ZoneInfo("Etc/GMT-12"))
    os.utime(log, (time.time() - 3 * HOUR,) * 2)
    with pytest.raises(InputError, match="3 h later than its file was written"):
        simcluster.measure(log, until="now")


def test_a_log_without_dates_has_no_now(tmp_path):
    (log := tmp_path / "log.csv").write_text("step,_runtime\n1,10\n2,20\n3,30\n")
    with pytest.raises(InputError, match="no dates"):
        simcluster.measure(log, until="now")


def test_without_an_end_the_status_is_unknown(steady):
    run = simcluster.measure(steady, require="goodput>=50%").record
    assert (run.status, run.down_for_s) == (None, None)
    assert "does not check whether the job is down" in run.warnings[-1]


@pytest.mark.parametrize("dialect", [writer.megatron, writer.table])
@pytest.mark.parametrize(
    ("step", "hours", "status"), [(5000, 1.9, "training"), (5000, 3, "down"), (5400, 0.5, "down")]
)
def test_a_long_evaluation_is_no_stop_if_it_is_due(tmp_path, dialect, step, hours, status):
    dialect(play(Job(eval_every=1000, eval_s=2 * HOUR), 0).until(step), log := tmp_path / "log")
    assert after_silence(log, hours * HOUR).status == status


@pytest.mark.parametrize("dialect", [writer.megatron, writer.table])
def test_a_job_in_the_queue_is_down_only_after_its_usual_wait(tmp_path, dialect):
    run = play(Job(steps=20_000, limit=6 * HOUR, queue=2 * HOUR), 0)
    end = [n for n, each in enumerate(run.events) if each.kind == "limit"][5]
    dialect(Played(run.job, run.events[:end]), log := tmp_path / "log")
    assert after_silence(log, 3 * HOUR).down_for_s == pytest.approx(3 * HOUR, abs=1)
    step = run.events[end].step
    queued = after_silence(log, HOUR / 2, total_steps=step + 1000, backtest=False)
    assert (queued.status, queued.down_for_s) == ("queued", 0)
    # The rest of the queue, then 1,000 steps and five saves in a new allocation.
    assert queued.forecast.median_s == pytest.approx(1.5 * HOUR + 10_150, rel=0.03)
    dialect(run.until(step - 500), log)
    assert after_silence(log, HOUR / 2).status == "down"


def test_a_wait_somewhat_longer_than_a_few_unequal_ones_is_no_alarm(tmp_path):
    run = play(Job(steps=20_000, limit=6 * HOUR, queue=2 * HOUR, down_sigma=0.6), 0)
    ends = [n for n, each in enumerate(run.events) if each.kind == "limit"][:5]
    longest = max(run.events[n + 1].time - run.events[n].time for n in ends[:-1])
    writer.megatron(Played(run.job, run.events[: ends[-1]]), log := tmp_path / "log")
    assert [after_silence(log, n * longest).status for n in (1.5, 3)] == ["queued", "down"]


def test_a_first_time_limit_that_the_scheduler_names_is_followed_by_a_queue(tmp_path):
    writer.megatron(run := play(Job(), 0).until(1050), log := tmp_path / "log")
    line = f"*** JOB 7 ON n1 CANCELLED AT {at(run.events[-1].time + 9):%FT%T} DUE TO TIME LIMIT ***"
    log.write_text(f"{log.read_text()}slurmstepd: error: {line}\n")
    assert [after_silence(log, n * HOUR).status for n in (1, 5)] == ["queued", "down"]


def at_a_limit(folder, dialect, job, number):
    """The log of a job that has just met its time limit for the first, second or a later time."""
    run = play(job, 0)
    end = [n for n, each in enumerate(run.events) if each.kind == "limit"][number - 1]
    dialect(Played(job, run.events[:end]), log := folder / "log")
    return log


@pytest.mark.parametrize("dialect", [writer.megatron, writer.table])
@pytest.mark.parametrize(("hours", "number"), [(24, 1), (4, 2), (7, 3)])
def test_a_limit_that_rests_on_the_present_stop_is_only_possible(tmp_path, dialect, hours, number):
    log = at_a_limit(tmp_path, dialect, Job(steps=12_000, limit=hours * HOUR, queue=HOUR), number)
    known = simcluster.measure(log).record.time_limit_s
    early, late = (after_silence(log, n * HOUR).status for n in (0.5, 5))
    assert (early, late) == ("queued" if known else "unknown", "down")


@pytest.mark.parametrize("hours", [7.95, 8, 12, 24, 47.9])
def test_a_job_that_dies_after_a_round_number_of_hours_fails_the_check(tmp_path, hours):
    steps = np.arange(1, round(hours * HOUR / 30))
    log = write_table(tmp_path / "log.csv", zip(steps * 30.0, steps, strict=True))
    assert not after_silence(log, 2 * HOUR, require="goodput>=10%").passed


@pytest.mark.parametrize(
    ("dialect", "hours", "status"),
    [(writer.table, 4, "unknown"), (writer.megatron, 7, "unknown"), (writer.table, 7, "down")],
    ids=["a usual limit", "a last save", "neither"],
)
def test_a_first_stop_that_may_be_a_time_limit_fails_the_check(tmp_path, dialect, hours, status):
    log = at_a_limit(tmp_path, dialect, Job(limit=hours * HOUR), 1)
    run = after_silence(log, HOUR, require="goodput>=10%")
    assert (run.status, run.passed) == (status, False)
    assert (run.down_for_s is None) == ("cannot tell" in status_sentence(run)) == (status != "down")
    assert after_silence(log, 5 * HOUR).status == "down"


def test_an_evaluation_that_outlasts_the_queue_is_no_stop_near_the_limit(tmp_path):
    job = Job(steps=50_000, limit=DAY, queue=60.0, eval_every=500, eval_s=1500.0)
    run = play(job, 0)
    ends = [each.step for each in run.events if each.kind == "limit"]
    end = min(ends[2:], key=lambda step: step % 500)
    writer.table(run.until(end // 500 * 500), log := tmp_path / "log")
    assert after_silence(log, 1400).status == "training"


def test_wandb_is_silent_while_steps_are_done_again(tmp_path):
    job = Job(save_every=500, mtbf=3 * HOUR, down=60.0, steps=20_000)
    writer.wandb_resumed(play(job, 0).until(19_400), log := tmp_path / "log")
    statuses = [after_silence(log, n * HOUR, save_every=500).status for n in (1, 2)]
    assert statuses == ["training", "down"]  # 400 steps take 67 min.


@pytest.mark.parametrize(("starts", "status"), [(1, "training"), (3, "down")])
def test_a_job_that_has_just_set_off_again_is_up_unless_it_keeps_doing_so(tmp_path, starts, status):
    writer.megatron(run := play(Job(), 0).until(1050), log := tmp_path / "log")
    times = (at(run.events[-1].time + HOUR - n * 600) for n in reversed(range(starts)))
    lines = (f"[before the start of training step] datetime: {each:%F %T}\n" for each in times)
    log.write_text(log.read_text() + "".join(lines))
    assert after_silence(log, HOUR + 90).status == status
    assert after_silence(log, 2 * HOUR).status == "down"


def test_a_job_that_keeps_starting_in_vain_is_down(tmp_path):
    writer.megatron(run := play(Job(), 0).until(1050), log := tmp_path / "log")
    starts = (at(run.events[-1].time + n * 600) for n in range(1, 13))
    lines = (f"[after megatron is initialized] datetime: {each:%F %T}\n" for each in starts)
    log.write_text(log.read_text() + "".join(lines))
    assert after_silence(log, 2 * HOUR + 1).down_for_s == pytest.approx(2 * HOUR, abs=2)


def test_the_forecast_allows_for_the_rest_of_the_stop_and_the_lost_steps(tmp_path):
    writer.megatron(play(Job(), 0).until(5950), log := tmp_path / "log")
    ahead = after_silence(log, 2 * DAY, deadline="2030-01-01", backtest=False).forecast
    assert ahead.steps_left == 6000 - 5800
    assert ahead.median_s == pytest.approx(2 * DAY * math.log(2) + 2000, rel=0.01)


@pytest.mark.parametrize(("deadline", "met"), [("2026-03-09", 1), ("2026-03-02", 0)])
def test_a_run_that_has_finished_is_not_down(tmp_path, deadline, met):
    writer.megatron(play(Job(steps=6005), 0), log := tmp_path / "log")
    options = {"deadline": deadline, "compare_to": "1 h", "require": "deadline_met>=90%"}
    run = simcluster.measure(log, until="now", **options).record
    assert (run.status, run.down_for_s, run.forecast.deadline_met) == ("finished", 0, met)
    assert run.goodput == simcluster.measure(log).record.goodput
    assert run.passed == met


# The slip


def slip_after(tmp_path, *phases, **options):
    records, then = stopping(STEADY, *phases), stopping(STEADY)[-1][0]
    options |= {"total_steps": records[-1][1] + 6000, "compare_to": records[-1][0] - then}
    log = write_table(tmp_path / "log.csv", records)
    return simcluster.measure(log, **options, **AS_STOPS).record


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phase", "cause", "lost", "ahead"),
    [
        # As each stop comes after 3,000 s of running, so do those of 6,000 steps of 45 s.
        ((30, 67, 600, 45), "pace_s", 30 * (3615 - 67 * 36), 6000 * 15 * 1.2),
        ((120, 25, 600, 30), "stop_rate_s", 90 * 600, 180 * 600),
        ((30, 100, 2400, 30), "stop_length_s", 30 * 1800, 60 * 1800),
    ],
)
def test_each_change_has_its_own_part_of_the_slip(tmp_path, phase, cause, lost, ahead):
    forecast = slip_after(tmp_path, phase).forecast
    right = dict.fromkeys(dict(forecast.slip_parts), 0) | {"time_lost_s": lost, cause: ahead}
    assert dict(forecast.slip_parts) == pytest.approx(right, abs=0.06 * ahead)
    assert sum(dict(forecast.slip_parts).values()) == pytest.approx(forecast.slip_s)
    assert len(forecast.follows) == 1


@pytest.mark.slow
def test_the_slip_is_the_change_in_what_the_check_printed(steady):
    options = {"total_steps": 12_000, **AS_STOPS}
    then = simcluster.measure(steady, until=at(50 * HOUR), **options).record.forecast
    now = simcluster.measure(steady, until=at(74 * HOUR), compare_to="1 d", **options).record
    assert now.forecast.earlier.finish == then.finish
    assert now.forecast.slip_s == pytest.approx(DAY + now.forecast.median_s - then.median_s)
    steps = sum(time > 50 * HOUR for time, _ in stopping(STEADY))
    assert now.recent[0].goodput == pytest.approx(steps * 30 / DAY, abs=30 / DAY)
    assert [each.length_s for each in now.recent] == [DAY, now.wall_s]


def test_a_log_that_is_shorter_than_the_comparison_has_no_slip(steady, tmp_path):
    run = simcluster.measure(steady, total_steps=7000, compare_to="7 d", **AS_STOPS)
    assert run.data["forecast"]["slip_s"] is None
    assert "the slip is unknown" in run.record.notes[-1]
    run.write(prometheus=tmp_path / "run.prom")
    assert ("slip_seconds", "run") not in gauges(tmp_path / "run.prom")


def test_the_forecast_follows_a_queue_that_has_grown(tmp_path):
    job = Job(steps=40_000, limit=4 * HOUR, queue=HOUR / 2, down_sigma=0.3)
    first, later = (play(replace(job, queue=each), 0).events for each in (HOUR / 2, 4 * HOUR))
    end = [n for n, each in enumerate(first) if each.kind == "limit"][20]
    ahead = first[end].time - later[end].time
    events = [*first[:end], *(each._replace(time=each.time + ahead) for each in later[end:])]
    writer.megatron(Played(job, events).until(39_000), log := tmp_path / "log")
    run = simcluster.measure(log)
    assert "the forecast uses the recent waits" in " ".join(run.scenario_text.split("\n# "))
    assert run.scenario.jobs[0].allocation.queue.mean == pytest.approx(4 * HOUR, rel=0.3)


def test_one_long_outage_is_no_change_in_the_length_of_stops():
    lengths = np.random.default_rng(0).lognormal(6, 0.4, 50)
    assert length_shift(np.append(lengths, 2 * DAY))[0] is None
    assert length_shift(np.append(lengths, 4 * lengths[:6]))[0] is not None


@pytest.mark.parametrize(("slow_steps", "pace"), [(100, 300), (200, 420)])
def test_a_new_pace_counts_after_half_a_day_however_long_the_run(tmp_path, slow_steps, pace):
    times = np.cumsum([300] * 20_000 + [420] * slow_steps)
    log = write_table(tmp_path / "log.csv", zip(times, range(len(times)), strict=True))
    assert simcluster.measure(log).scenario.jobs[0].step_time == pytest.approx(pace)


@pytest.mark.slow
def test_stops_that_quadruple_are_named_within_three_days(tmp_path):
    writer.megatron(mornings.quadrupled(0), log := tmp_path / "log")
    before, *after = (mornings.check(log, mornings.CHANGES_ON + n) for n in range(4))
    assert not before.follows
    named = next(filter(mornings.names_the_rate, after))
    assert max(named.slip_parts, key=lambda part: part[1])[0] == "stop_rate_s"
    for each in (before, *after):
        assert sum(dict(each.slip_parts).values()) == pytest.approx(each.slip_s)


@pytest.mark.slow
def test_steady_runs_seldom_show_a_change(tmp_path):
    days = [mornings.steady_days_with_a_change(seed, tmp_path) for seed in range(8)]
    assert sum(days) < 0.02 * len(days) * mornings.DAYS


# Requirements, metrics and the page


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["goodput>=80%"], 0, "The check passes"),
        (["goodput>=90%"], 3, "goodput>=90% is not met, at 83.6%"),
        (["goodput>=50%", "--to", at(64 * HOUR)], 3, "The check fails: the job is down."),
        (["deadline_met>=90%", "--deadline", "2026-03-03", "--total-steps", 6100], 3, "passed"),
    ],
)
def test_the_status_is_3_if_the_check_fails(steady, flags, status, said):
    done = command("measure", steady, "--no-backtest", "--require", *flags)
    assert done.exit_code == status
    assert said in " ".join(done.stdout.split())


def test_an_upper_bound_meets_no_requirement(tmp_path):
    rows = "".join(f"{n},{t}\n" for t, n in run_of((0, 0, 100)))
    (log := tmp_path / "log.csv").write_text("step,elapsed\n" + rows)
    done = command("measure", log, "--require", "goodput>=50%", "--json")
    assert (done.exit_code, json.loads(done.stdout)["checks"][0]["met"]) == (3, None)


def test_prometheus_reads_the_figures_and_names_stay_text(steady, tmp_path):
    name = 'a"} 1\nup{b="\\n é'
    log = steady.rename(tmp_path / f"{name}.csv")
    options = {"total_steps": 7000, "deadline": "2026-03-06", "compare_to": "24h", **AS_STOPS}
    run = simcluster.measure(log, until=at(62 * HOUR), **options)
    (file,) = run.write(prometheus=tmp_path / f"{name}.prom")
    found, ahead = gauges(file), run.record.forecast
    assert found["log_info", run.record.format, log.name, name] == 1
    assert found["down_seconds", name] == run.record.down_for_s > 0
    assert found["deadline_met_ratio", name] == ahead.deadline_met
    assert found["remaining_seconds", "0.5", name] == ahead.median_s
    assert found["slip_seconds", name] == ahead.slip_s
    assert found["goodput_ratio", "1d", name] == run.record.recent[0].goodput


def test_a_reader_never_sees_half_of_the_file(steady, tmp_path):
    run, file, seen, done = simcluster.measure(steady), tmp_path / "run.prom", set(), []
    run.write(prometheus=file)
    whole = file.read_text().count("\n")

    def read():
        while not done:
            seen.add(tuple(each.read_text().count("\n") for each in tmp_path.glob("*.prom")))

    (reader := threading.Thread(target=read)).start()
    for _ in range(40):
        run.write(prometheus=file)
    done.append(True)
    reader.join()
    assert seen == {(whole,)}


def test_a_check_that_ends_in_an_error_leaves_no_old_figures(steady, tmp_path):
    assert command("measure", steady, "--prometheus", "run.prom").exit_code == 0
    assert gauges(tmp_path / "run.prom")["check_success", "run"] == 1
    steady.unlink()
    assert command("measure", steady, "--prometheus", "run.prom").exit_code == 2
    now = pytest.approx(time.time(), abs=60)
    left = {("check_success", "run"): 0, ("check_timestamp_seconds", "run"): now}
    assert gauges(tmp_path / "run.prom") == left
    (tmp_path / "mine.prom").write_text("mine")
    assert command("measure", steady, "--prometheus", "mine.prom").exit_code == 2
    assert (tmp_path / "mine.prom").read_text() == "mine"


@pytest.mark.slow
def test_each_morning_replaces_the_page_and_plots_the_dates_so_far(steady, tmp_path):
    flags = ["--total-steps", 12_000, "--compare-to", "12h", "--out", "out", "--no-backtest"]
    for hours in (40, 64):
        assert command("measure", steady, *flags, "--to", at(hours * HOUR)).exit_code == 0
    page = (tmp_path / "out/measured.html").read_text()
    assert "The job has been down for 4.17 h" in page
    assert "Why the median finish moved" in page
    run = simcluster.measure(steady, total_steps=12_000, compare_to="12h", **AS_STOPS)
    (line,) = (each for each in run.plot_forecasts().axes[0].lines if each.get_label() == "median")
    assert np.diff(line.get_xdata()) == pytest.approx([0.5] * 4)
    assert line.get_ydata() == pytest.approx([date2num(at(120 * HOUR))] * 5, abs=0.25)


def crash_loop(path, crashes, then=20):
    """Steps of 30 s. From step 1,035 on, the job keeps going back to step 1,000, in 300 s."""
    laps = [range(1, 1036), *[range(1001, 1036)] * (crashes - 1), range(1001, 1001 + then)]
    steps = np.concatenate(laps)
    times = np.cumsum(30 + 300 * (np.diff(steps, prepend=0) < 0))
    write_table(path, zip(times.tolist(), steps.tolist(), strict=True))
    return simcluster.measure(path, until=at(int(times[-1]) + 10), require="goodput>=10%").record


def test_a_crash_loop_that_logs_steps_is_down_since_its_first_fault(tmp_path):
    run = crash_loop(tmp_path / "log.csv", crashes=8)
    assert (run.status, run.passed) == ("down", False)
    assert run.down_for_s == pytest.approx(8 * 300 + (7 * 35 + 20) * 30 + 10, abs=30)
    assert "crash loop" in status_sentence(run)


@pytest.mark.parametrize(("crashes", "then"), [(3, 20), (8, 50)])
def test_a_few_rollbacks_or_a_job_that_has_got_past_them_is_training(tmp_path, crashes, then):
    assert crash_loop(tmp_path / "log.csv", crashes, then).status == "training"


def test_an_evaluation_that_was_seen_twice_excuses_silence_only_where_it_is_due(tmp_path):
    played = play(Job(steps=8000, pace=26, eval_every=2000, eval_s=5300), 0)
    for step, status in ((4400, "down"), (6000, "training")):
        writer.megatron(seen := played.until(step), log := tmp_path / "log")
        until = at(seen.events[-1].time + HOUR)
        assert simcluster.measure(log, until=until).record.status == status


def test_the_margin_for_blocking_saves_has_little_room_for_a_background_write(tmp_path):
    limit = {"limit": 4 * HOUR, "saves_at_limit": False, "down_sigma": 0.5, "restart": 400}
    job = Job(steps=4320, pace=20, jitter=0.01, save_every=100, stall=10, **limit)
    writer.table(play(job, 0), log := tmp_path / "log.csv")
    settings = simcluster.measure(log, trainer="megatron").record.trainer.settings
    (minutes,) = (int(each.split()[1]) for each in settings if "exit-duration" in each)
    assert 215 <= minutes < 240  # A start, two saves of 310 s, a step and a minute take 19 minutes.
