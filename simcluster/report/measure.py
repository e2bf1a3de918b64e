"""The headline and tables that `simcluster measure` prints."""

from collections.abc import Iterator

from simcluster.ledger import BUCKETS, LOSSES
from simcluster.measuring.findings import (
    NOT_TRAINING,
    HalfTest,
    MeasuredRun,
    Pause,
    RestOfRun,
    Stop,
)
from simcluster.report import daily
from simcluster.report.blocks import Bar, Block, Cell, Heading, Section, Table, Text
from simcluster.report.daily import time_left, to_the_minute
from simcluster.report.text import counted, label, percent, shorten
from simcluster.report.trainer import trainer_section
from simcluster.units import HOUR, format_duration

_STOPS_PRINTED, _STOPS_ON_THE_PAGE = 5, 20
_PAUSES_PRINTED = 2
_STOPPED_LOOKS = "waiting_for_nodes"
"""The simulation's bucket whose colour is used for `stopped`."""
_EVIDENCE = {
    "rollback": "the step went back",
    "start": "the job restarted",
    "gap": "a gap in the log",
}


def measure_blocks(run: MeasuredRun) -> Iterator[Block]:
    """Yield what the terminal shows of a measured run."""
    yield Heading(title(run), f"read as {run.format}")
    said = daily.status_sentence(run), goodput_sentence(run), *forecast_sentences(run)
    yield from (Text(each, "strong") for each in said if each)
    if run.checks:
        yield daily.verdict(run)
    yield from daily.comparison(run)
    yield from measure_sections(run)


def forecast_sentences(run: MeasuredRun) -> list[str]:
    """Return the sentences on the finish, the deadline, the slip and what has changed for good."""
    if not (ahead := run.forecast):
        return []
    said = [_finishing(ahead), daily.deadline_sentence(run), daily.slip_sentence(run)]
    return [*filter(None, said), *(f"{each[0].upper()}{each[1:]}." for each in ahead.follows)]


def measure_sections(run: MeasuredRun, *, page: bool = False) -> Iterator[Section]:
    """Yield the tables of a measured run. For a `page`, list more of its stops."""
    unsplit = (
        "stopped is downtime whose cause the log does not show" if run.ledger_s["stopped"] else ""
    )
    yield Section("Where the time went", [_ledger(run)], unsplit)
    yield Section("The run", [_facts(run)])
    most = _STOPS_ON_THE_PAGE if page else _STOPS_PRINTED
    note = f"{most} of {len(run.stops):,}" if len(run.stops) > most else ""
    yield Section("The longest stops", [_stops(run, most)] if run.stops else [], note)
    if run.backtest:
        yield Section("The second half, predicted from the first", list(_backtest(run.backtest)))
    if (ahead := run.forecast) and ahead.steps_left:
        begins = "if it goes on from the log's end"
        if run.status in NOT_TRAINING:
            begins = "after the rest of the present stop"
        note = f"{counted(ahead.steps_left, 'step')}, {begins}"
        yield Section("The rest of the run", [_finish(ahead)], note)
        yield Section(
            "What would gain most",
            [_changes(ahead)] if ahead.changes else [],
            "each alone; with few stops, only a range is known",
        )
    if run.trainer:
        yield trainer_section(run.trainer)


def title(run: MeasuredRun) -> str:
    """Return the log's file name, or the count of files if there are several."""
    name = run.logs[0].replace("\\", "/").rpartition("/")[2]
    return counted(len(run.logs), "file") if run.logs[1:] else shorten(name, 48)


def done_again(run: MeasuredRun) -> str:
    """Return how many steps were rolled back, in words."""
    count = "an unknown number" if run.repeated_steps is None else f"{run.repeated_steps:,}"
    return f"{count} done again"


def goodput_sentence(run: MeasuredRun) -> str:
    """Say what the goodput was, and how often the run was interrupted."""
    bound = "at most " * ("goodput" in run.unknown)
    text = (
        f"Goodput was {bound}{percent(run.goodput, 1)} over {format_duration(run.wall_s)}, with"
        f" {counted(run.interruptions, 'interruption')}"
    )
    if not run.time_limit_s:
        return f"{text}."
    faults = sum(each.cause == "fault" for each in run.stops)
    hours, rest = divmod(run.time_limit_s, HOUR)
    length = format_duration(run.time_limit_s) if rest else f"{hours:g} h"
    limit = f"at a time limit of {'at least ' * ('time_limit' in run.unknown)}{length}"
    if not faults:
        return f"{text}, each {limit}."
    return f"{text}: {counted(faults, 'fault')}, and {run.interruptions - faults:,} {limit}."


def _finishing(ahead: RestOfRun) -> str:
    if not ahead.steps_left:
        return ""
    odds = [
        f"{each.chance:.0%} {daily.by_when(each)}"
        for each in ahead.finish
        if each.chance in (0.5, 0.9)
    ]
    return f"The chance of reaching step {ahead.total_steps:,} is {', and '.join(odds)}."


def _ledger(run: MeasuredRun) -> Table:
    losses = [name for name in (*LOSSES, "stopped") if run.ledger_s.get(name, 0) > run.wall_s / 1e6]
    longest = max((run.ledger_s[name] for name in losses), default=1)
    rows: list[list[Cell]] = []
    for name in ("productive", *losses):
        seconds, looks = run.ledger_s[name], name if name in BUCKETS else _STOPPED_LOOKS
        bar = Bar(seconds / longest, looks) if name in losses else ""
        rows.append(
            [
                Text(label(name), bucket=looks),
                percent(seconds / run.wall_s),
                format_duration(seconds),
                bar,
            ]
        )
    return Table(("", "share", "time", ""), rows, right=[1, 2])


def _facts(run: MeasuredRun) -> Table:
    pace, saves = format_duration(run.step_time_s, 4), run.checkpoints
    if run.step_time_by_batch_s:
        pace += f", at the last of {len(run.step_time_by_batch_s)} batch sizes"
    ends = {
        "before the first step": run.before_first_step_s,
        "after the last": run.after_last_step_s,
    }
    about = "about " * (saves.known_from == "rollbacks")
    saving = [f"{about}every {saves.every_steps:,.0f} steps"] if saves.every_steps else []
    if saves.mean_pause_s:
        saving.append(f"{counted(saves.pauses, 'pause')} of {format_duration(saves.mean_pause_s)}")
    if saves.write_s:
        saving.append(f"then {format_duration(saves.write_s)} in the background")
    rows = [
        (
            "window",
            f"{to_the_minute(run.since)} to {to_the_minute(run.until)}" if run.since else "",
        ),
        (
            "steps",
            f"{run.first_step:,} to {run.last_step:,}, with {done_again(run)}",
        ),
        ("size", counted(run.gpus, "GPU") if run.gpus else ""),
        ("step time", pace),
        ("saves", ", ".join(saving)),
        *(("other pauses" * (not n), words) for n, words in enumerate(_pauses(run.pauses))),
        ("ends", ", ".join(f"{format_duration(s)} {where}" for where, s in ends.items() if s >= 1)),
    ]
    if sum(ends.values()):
        rows.append(("first to last step", f"goodput {percent(run.goodput_between_steps, 1)}"))
    return Table(("", ""), [row for row in rows if row[1]])


def _pauses(pauses: list[Pause]) -> Iterator[str]:
    """Yield a line for each of the costliest periodic pauses, then a count of the rest."""
    for each in sorted(pauses, key=lambda each: -each.count * each.mean_s)[:_PAUSES_PRINTED]:
        length = format_duration(each.mean_s)
        yield f"every {each.every_steps:,.0f} steps, {each.count:,} of {length}"
    if others := len(pauses[_PAUSES_PRINTED:]):
        yield f"and {counted(others, 'smaller periodic pause')}"


def _stops(run: MeasuredRun, most: int) -> Table:
    rows = [
        [
            to_the_minute(each.at) or f"{format_duration(each.at_s)} in",
            format_duration(each.length_s),
            f"{each.last_step:,}",
            "unknown" if each.repeated_steps is None else f"{each.repeated_steps:,}",
            _evidence(each),
        ]
        for each in sorted(run.stops, key=lambda each: -each.length_s)[:most]
    ]
    return Table(("from", "for", "at step", "done again", "evidence"), rows, right=[1, 2, 3])


def _evidence(stop: Stop) -> str:
    if stop.cause == "time_limit":
        return "the time limit"
    return f"{stop.starts:,} starts" if stop.starts > 1 else _EVIDENCE[stop.evidence]


def _backtest(test: HalfTest) -> Iterator[Block]:
    verdict = Text("in the range", "good") if test.holds else Text("outside the range", "bad")
    rows: list[list[Cell]] = [
        ["first half", percent(test.first_half, 1), counted(test.stops_seen, "stop")],
        [
            "predicted",
            percent(test.predicted, 1),
            f"90% range {percent(test.low, 1)} to {percent(test.high, 1)}",
        ],
        ["second half", percent(test.second_half, 1), verdict],
    ]
    yield Table(("", "", ""), rows, right=[1])
    if not test.holds:
        yield "A 90% range misses one run in ten by chance. Otherwise the run has changed."


def _finish(ahead: RestOfRun) -> Table:
    rows = [
        [f"{each.chance:.0%}", time_left(each), to_the_minute(each.date)] for each in ahead.finish
    ]
    return Table(("chance", "done within", "by"), rows, right=[0, 1]).trimmed()


def _changes(ahead: RestOfRun) -> Table:
    as_it_is = f"none: {format_duration(ahead.mean_s)} to go"
    rows = [[as_it_is, "", "", percent(ahead.mean_goodput, 1)]]
    for each in ahead.changes:
        ends = f"{format_duration(each.low_s, 2)} to {format_duration(each.high_s, 2)}"
        saves = format_duration(each.saves_s) if each.saves_s else ""
        rows.append([each.change, saves, ends, percent(each.goodput, 1) if each.goodput else ""])
    return Table(("change", "saves", "range", "goodput"), rows, right=[1, 2, 3])
