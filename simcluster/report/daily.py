"""Sentences and tables on a live run: its status, its deadline, its slip and its requirements."""

from collections.abc import Iterator

from simcluster.measuring.findings import Finish, FinishOdds, MeasuredRun, RestOfRun, RunCheck
from simcluster.report.blocks import Cell, Section, Table, Text
from simcluster.report.odds import chance
from simcluster.report.text import MISSING, percent
from simcluster.units import DAY, MINUTE, format_duration

_CAUSES = {
    "time_lost_s": ("time lost since then", "more time lost than expected", "less time lost"),
    "pace_s": ("pace", "a slower pace", "a faster pace"),
    "stop_rate_s": ("rate of stops", "more frequent stops", "less frequent stops"),
    "stop_length_s": ("length of stops", "longer stops", "shorter stops"),
}
"""The name of each part of a slip, and what it means if the date is later, and if it is earlier."""
_NOTABLE_SILENCE = 5 * MINUTE


def to_the_minute(iso: str | None) -> str:
    """Return an ISO time as `2027-01-15 18:00`, or "" for None."""
    return (iso or "")[:16].replace("T", " ")


def time_left(finish: Finish) -> str:
    """Return the time that a finish lies ahead, in words."""
    return "over 100 times the work" if finish.after_s is None else format_duration(finish.after_s)


def by_when(finish: Finish) -> str:
    """Return `by 2027-01-15 18:00` or, without a date, `within 30 d`."""
    return f"by {to_the_minute(finish.date)}" if finish.date else f"within {time_left(finish)}"


def status_sentence(run: MeasuredRun) -> str:
    """Say what the job is doing as the window ends, or return "" if that was not judged."""
    silent, step = format_duration(run.after_last_step_s), f"step {run.last_step:,}"
    when = f" at {to_the_minute(run.last_step_at)}" * bool(run.last_step_at)
    match run.status:
        case "down" if run.down_for_s and run.down_for_s > run.after_last_step_s:
            return (
                f"The job has been in a crash loop for {format_duration(run.down_for_s)}: it keeps"
                f" going back to step {run.stops[-1].resumed_after:,}."
            )
        case "down":
            return f"The job has been down for {silent}, since it logged {step}{when}."
        case "queued":
            return f"The job reached its time limit {silent} ago, and is taken to be in the queue."
        case "unknown":
            return (
                f"The job has logged nothing for {silent}, since {step}{when}. The log cannot tell"
                " whether it is down, or in the queue after a time limit."
            )
        case "finished":
            return f"The run has finished: it logged {step}{when}."
        case "training" if run.after_last_step_s > _NOTABLE_SILENCE:
            return f"The job logged {step} {silent} ago, and its next line is not yet overdue."
    return f"The job is training, at {step}." if run.status else ""


def deadline_words(run: MeasuredRun) -> str:
    """Return the deadline as a day, a date and time, or a time from the window's start."""
    assert run.forecast and run.forecast.deadline_s is not None
    from_start = format_duration(run.wall_s + run.forecast.deadline_s)
    return run.forecast.deadline or f"{from_start} from the log's start"


def deadline_sentence(run: MeasuredRun) -> str:
    """Give the odds of meeting the deadline, or return "" without one."""
    if not (ahead := run.forecast) or ahead.deadline_met is None:
        return ""
    deadline = f"deadline of {deadline_words(run)}"
    if not ahead.steps_left:
        return f"It {'met' if ahead.deadline_met else 'missed'} its {deadline}."
    if (ahead.deadline_s or 0) <= 0:
        return f"The {deadline} has passed."
    return f"The chance of meeting the {deadline} is {chance(ahead.deadline_met)}."


def since_earlier(run: MeasuredRun) -> str:
    """Return the time between the earlier forecast and this one."""
    assert run.forecast and run.forecast.earlier
    seconds = round(run.wall_s - run.forecast.earlier.made_s, 3)
    return "24 h" if seconds == DAY else format_duration(seconds)


def slip_sentence(run: MeasuredRun) -> str:
    """Say how far the median finish has moved and why, or return "" if that is unknown."""
    if not (ahead := run.forecast) or ahead.slip_s is None or not ahead.slip_parts:
        return ""
    begins, is_earlier = f"In the last {since_earlier(run)} the median finish", ahead.slip_s < 0
    if abs(ahead.slip_s) < MINUTE:
        return f"{begins} has not moved."
    cause, _ = (min if is_earlier else max)(ahead.slip_parts, key=lambda part: part[1])
    moved = f"{'come forward' if is_earlier else 'slipped'} by {format_duration(abs(ahead.slip_s))}"
    return f"{begins} has {moved}. The largest cause is {_CAUSES[cause][1 + is_earlier]}."


def signed(seconds: float) -> str:
    """Return a change of a date as `+3.2 h` or `−40 min`, or `0` if it is under a minute."""
    return "+−"[seconds < 0] + format_duration(abs(seconds)) if abs(seconds) >= MINUTE else "0"


def verdict(run: MeasuredRun) -> Text:
    """Say whether the check passes, and if not, why. The text is empty without requirements."""
    if run.passed is None:
        return Text("")
    if run.passed:
        met = " and ".join(each.requirement for each in run.checks)
        return Text(f"The check passes: the run meets {met}.", "good")
    failures = [_failure(each) for each in run.checks if not each.met]
    down = {"down": "the job is down", "unknown": "the job may be down"}.get(run.status or "")
    reasons = filter(None, [down, *failures])
    return Text(f"The check fails: {'; '.join(reasons)}.", "bad")


def _failure(check: RunCheck) -> str:
    if check.met is None:
        return f"{check.requirement} cannot be judged, since the log may hide lost time"
    if check.value is None:
        return f"{check.requirement} is not met"
    value = percent(check.value, 1) if check.figure == "goodput" else format_duration(check.value)
    if check.figure == "deadline_met":  # A figure just short of the bound must not round to it.
        value = percent(check.value, 1) if 0.01 <= check.value <= 0.99 else chance(check.value)
    return f"{check.requirement} is not met, at {value}"


def comparison(run: MeasuredRun) -> Iterator[Section]:
    """Yield the sections of `--compare-to`: the slip by its cause, and the recent periods."""
    if (ahead := run.forecast) and ahead.slip_parts:
        yield Section("Why the median finish moved", [_slip(run, ahead)], "+ is later")
    if run.recent[1:]:
        yield Section("Lately", [_periods(run)])


def _slip(run: MeasuredRun, ahead: RestOfRun) -> Table:
    def row(name: str, forecast: FinishOdds) -> list[Cell]:
        median, met = forecast.at(0.5), forecast.deadline_met
        finish = to_the_minute(median.date) or f"{time_left(median)} to go"
        return [name, finish, "" if met is None else f"{chance(met)} on time"]

    assert ahead.earlier and ahead.slip_parts
    parts: list[list[Cell]] = [[f"  {_CAUSES[n][0]}", signed(s), ""] for n, s in ahead.slip_parts]
    rows = [row(f"forecast {since_earlier(run)} ago", ahead.earlier), *parts, row("now", ahead)]
    return Table(("", "", ""), rows, right=[1]).trimmed()


def _periods(run: MeasuredRun) -> Table:
    names = ["last day" if each.length_s == DAY else "last week" for each in run.recent[:-1]]
    rows = [
        [
            name,
            percent(each.goodput, 1),
            f"{each.stops:,}",
            f"{each.stops * DAY / each.length_s:.1f}",
            MISSING if each.mean_stop_s is None else format_duration(each.mean_stop_s),
            MISSING if each.step_time_s is None else format_duration(each.step_time_s, 4),
        ]
        for name, each in zip([*names, "whole run"], run.recent, strict=True)
    ]
    headers = "", "goodput", "stops", "a day", "mean stop", "step time"
    return Table(headers, rows, right=range(1, 6))
