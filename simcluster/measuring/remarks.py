"""The notes and warnings of `measure`: what a log does not show, and what was assumed instead."""

from collections.abc import Iterator

import numpy as np

from simcluster.errors import argument
from simcluster.measuring.accounting import Account
from simcluster.measuring.advice import FEWEST_FAULTS
from simcluster.measuring.calibration import ASSUMED_STOP, Calibration, limit_may_be_pauses
from simcluster.measuring.checkpoints import SaveCost
from simcluster.measuring.findings import Stop, Unknown
from simcluster.measuring.runs import goes_back
from simcluster.measuring.time_limits import COMMON_HOURS
from simcluster.units import HOUR, MINUTE, format_duration
from simcluster.units.text import counted

_NOTABLE = 0.05
"""A share of wall time."""
_HIDES_A_STOP = 5 * MINUTE
_SUNDAY = 6
_FEW_RECORDS, _FEW_STOPS, _FEW_LIMITS = 5, 10, 3
_LIKELY_MISSED = 0.2
"""The expected number of uncounted stops from which the count is said to be uncertain."""


def unknowns(
    run: Account, model: Calibration, limit_s: float | None
) -> Iterator[tuple[Unknown, str]]:
    """Yield each figure that the log cannot show, with a warning that says how to get it."""
    log, gaps = run.log, run.gaps
    own_step = "log the trainer's own step as a metric, and export every row with scan_history()"
    if gaps.sampled:
        every_row = (
            f"the log is a sample of {len(log.steps.time):,} rows, so it hides rollbacks, and may"
            " hide short pauses or merge stops; give the event files, or export every row (in W&B,"
            " with scan_history())"
        )
        yield from (("lost_work", every_row), ("stops", every_row))
    elif run.hides_lost_work:
        why, cure = (
            "no stop shows the step going back",
            "give output that shows where each job resumes",
        )
        if log.counter == "tracker":
            why, cure = "W&B's _step never goes back", own_step
        hidden = (
            f"lost work is unknown, since {why}: any steps that were done again, and any stop among"
            f" them, count as part of the stop before. To see them, {cure}"
        )
        yield from (("lost_work", hidden), ("stops", hidden))
    if run.may_hide_repeats:
        lower = (
            "goodput may be lower: if _step counts calls of wandb.log(), steps that were done again"
            " after a stop count as progress, and a crash that recurs passes for a pause. To settle"
            f" it, {own_step}"
        )
        yield from (("goodput", lower), ("stops", lower))
    silent = sum(not (each.undone or each.starts) for each in run.faults)
    is_partial = log.rollbacks_from == "saves" or 3 * silent > len(run.faults)
    if log.rollbacks_from and is_partial and not run.may_hide_repeats:
        least = (
            "_step counts calls of wandb.log(), and hides any rollback that neither shifts the"
            " saves nor repeats the loss, so goodput may be lower. To settle it,"
            f" {own_step}"
        )
        yield from (("goodput", least), ("stops", least))
    if log.clock_stops:
        still = (
            "the log's times are elapsed ones, which may stand still while the job is down, so"
            " stops may be missing and goodput lower; give a log with the time of day"
        )
        yield from (("goodput", still), ("stops", still))
    if limit_s and limit_s / HOUR not in COMMON_HOURS and _may_write_unseen(run, model):
        yield (
            "time_limit",
            "the time limit may be longer: the job saves before it, and no line shows how long"
            " that last checkpoint takes to write. The forecast counts that time as a wait in the"
            " queue",
        )
    # A fault loses no logged step only if it comes just after a save, or a repeat was missed.
    by_chance = len(run.faults) * gaps.stride / run.interval.steps if run.interval else np.inf
    shows_restarts = any(each.starts for each in run.stops)
    expected = 0 if log.rollbacks_from or shows_restarts else 2 + 3 * by_chance
    if silent > expected and not run.hides_lost_work:
        cure = "" if shows_restarts else "; the trainer's own output shows each start"
        yield (
            "stops",
            f"there may have been fewer stops: the log shows no rollback or start for {silent:,} of"
            f" them, which may be long pauses{cure}",
        )
    elif not (run.hides_lost_work or gaps.starts.any()):
        yield from (("stops", each) for each in _stops_or_pauses(run, model.cost))
    # Two faults with no record between them look like one, unless lines show each start.
    record, training = gaps.stride * float(np.median(run.pace)), run.done @ run.pace
    missed = len(run.faults) * len(run.stops) * record / training
    if missed > _LIKELY_MISSED and not (run.hides_lost_work or gaps.starts.any()):
        yield (
            "stops",
            f"there may have been more stops: the log has a record every {format_duration(record)},"
            " and stops with no record between them count as one; the trainer's own output shows"
            " each start",
        )


def _may_write_unseen(run: Account, model: Calibration) -> bool:
    """Return whether the job may write a checkpoint for a while after an allocation's last line."""
    saves = model.allocation and model.allocation.save and not run.log.settings.time_limit_s
    shows_its_end = model.cost.stall and model.knows_stall and not model.cost.write_range
    return bool(saves and not shows_its_end)


def _stops_or_pauses(run: Account, cost: SaveCost) -> Iterator[str]:
    """Yield a warning for each kind of gap that only a line for a job's start could settle."""
    gaps, cure = run.gaps, "the trainer's own output shows each start"
    at_saves = [s.gap for s in run.faults if not s.undone and run.saving[s.gap]]
    if at_saves and cost.may_be_async:
        yield (
            f"there may have been fewer stops: {counted(len(at_saves), 'stop')} with no rollback"
            f" came at a save, first after step {gaps.before[at_saves[0]]:,.0f}, where training may"
            f" only have waited for a background write; {cure}"
        )
    waits = run.saving[run.saving > run.min_stop]
    if cost.write and len(waits) and np.ptp(waits) > _HIDES_A_STOP:
        yield (
            "there may have been more stops: training waits for background writes for such uneven"
            f" times that one may hide a stop; {cure}"
        )
    paused = run.saving + run.pausing
    *_, second, longest = np.sort(paused)
    if run.faults and min(longest - second, second) > run.min_stop:
        yield (
            f"there may have been more stops: the pause after step"
            f" {gaps.before[paused.argmax()]:,.0f} took {format_duration(longest - second)} longer"
            f" than any other, and may hide one; {cure}"
        )
    if limit_may_be_pauses(run):
        yield (
            "there may have been fewer stops: those at the time limit are all brief and alike, and"
            f" may be saves or evaluations that go by the clock; {cure}"
        )
    if run.lone_pauses and run.faults:
        yield (
            f"there may have been more stops: the gap after step"
            f" {gaps.before[run.lone_pauses[0]]:,.0f} is as long as a periodic pause and was taken"
            f" for one, though none was due there; {cure}"
        )


def interval_source(run: Account) -> str:
    """Return how the checkpoint interval is known, for a comment in the scenario."""
    if not run.interval:
        return "assumed" if run.hides_lost_work or not run.faults else "no stop lost any work"
    if run.guesses_saves:
        return "from periodic pauses, which may be evaluations"
    return {
        "given": "as given",
        "saves": "from the log's own saves",
        "rhythm": "from the periodic pauses",
        "rollbacks": "estimated from the rollbacks",
    }[run.interval.known_from]


def notes(run: Account, stops: list[Stop], limit_s: float | None) -> Iterator[str]:
    """Yield a note for each ambiguous interpretation, with the argument that settles it."""
    log, save_every = run.log, argument("save_every", "STEPS", "STEPS")
    shortest = argument("min_stop", "DURATION", "DURATION")
    if silent := [each for each in stops if each.evidence == "gap" and each.cause == "fault"]:
        yield (
            f"the only evidence for {counted(len(silent), 'stop')} is a gap of"
            f" {format_duration(run.min_stop)} or more in the log; if those were saves or"
            f" evaluations, give a longer {shortest}"
        )
    by_limit = [each for each in stops if each.cause == "time_limit"]
    limit = run.limit
    is_weak = limit and (len(by_limit) < _FEW_LIMITS or not limit.is_sure)
    if limit and limit_s and limit.log_odds < np.inf and is_weak:
        doubt = "" if limit.is_sure else ", though it may be chance and no advice rests on it"
        yield (
            f"{counted(len(by_limit), 'stop')} came {format_duration(limit_s)} after a start,"
            f" which is taken for a time limit and not for a fault{doubt}; if the job has no such"
            " limit, remove job.allocation from the scenario"
        )
    for every, lengths in run.pauses:
        if (usual := float(np.median(lengths[lengths != 0]))) >= run.min_stop:
            yield (
                f"the gaps of {format_duration(usual)} every {every:,.0f} steps were taken for"
                f" pauses, such as evaluations; if they are stops, give a shorter {shortest}"
            )
    if fresh := [each for each in run.stops if goes_back(each, run.splits[0], run.gaps.stride)]:
        yield (
            f"the step went back to the beginning {counted(len(fresh), 'time')}, which is counted"
            " as lost work, as after a fault before the first save; if a new run began, give"
            f" {argument('since', log.written(log.steps.time[fresh[-1].gap - 1] + 1))}"
        )
    if run.interval and run.interval.known_from == "rhythm":
        long = run.saving.sum() >= run.min_stop * np.count_nonzero(run.saving)
        doubt = "; if the save interval is another, give"
        if run.guesses_saves:
            doubt = ", but no rollback confirms it; for advice on saves, give"
        yield (
            f"the pauses every {run.interval.steps:,.0f} steps were taken for saves{doubt}"
            f" {save_every}" + f", and if they are stops, a shorter {shortest}" * bool(long)
        )
    elif run.interval and run.interval.known_from == "rollbacks":
        yield (
            f"the log shows no saves, and its rollbacks suggest one every {run.interval.steps:,.0f}"
            f" steps; if the save interval is another, give {save_every}"
        )
    if run.interval and run.interval.steps <= run.gaps.stride and not run.saving.any():
        yield (
            "the log has no record between one save and the next, so the pause for a save is part"
            " of the step time, and lost work is part of the stopped time"
        )
    if run.mixes_saves_with_evaluations:
        yield (
            "each save comes with an evaluation, and no line shows where the save ends, so the"
            " log cannot tell the time for saves from that for evaluations"
        )
    if log.rollbacks_from == "curve":
        yield (
            "_step counts calls of wandb.log(), so steps here are rows; those that were done again"
            " are known from the learning rate or the loss, which repeats"
        )
    if log.counter == "samples":
        yield "the log counts samples, not steps, so every figure in steps here is in samples"
    if log.clock.in_utc:
        yield (
            f"the log's times have offsets, so times here and in {argument('since')} and"
            f" {argument('until')} are in UTC; {argument('timezone', 'ZONE')} changes that"
        )
    if not run.options.log.timezone and (at := _lost_hour(run, stops)):
        yield (
            f"the stop of an hour at {at} may be the start of daylight saving; to correct for"
            f" that, give {argument('timezone', 'ZONE')}"
        )
    if (given := run.options.gpus) and log.settings.gpus not in (None, given):
        yield f"the log shows {log.settings.gpus:,} GPUs, but the {given:,} given are used"


def _lost_hour(run: Account, stops: list[Stop]) -> str | None:
    """Return when a stop of one hour began early on a Sunday, as clocks go forward, if one did."""
    for stop in stops:
        date = run.log.date(run.log.span[0] + stop.at_s)
        is_an_hour = abs(stop.length_s - HOUR) < run.min_stop
        if date and date.weekday() == _SUNDAY and date.hour < 4 and is_an_hour:
            return stop.at
    return None


def warnings(run: Account) -> Iterator[str]:
    """Yield a warning for each sign that the log is not of one steady run."""
    gaps = run.gaps
    if len(run.log.steps.time) < _FEW_RECORDS:
        yield (
            f"the log has only {len(run.log.steps.time)} records of steps, too few to tell the"
            " usual step time from a slow start"
        )
    if len(jumps := np.flatnonzero(gaps.jumps)):
        at = jumps[0]
        yield (
            f"the step jumps further than the time allows {counted(len(jumps), 'time')}, as from"
            f" {gaps.before[at]:,.0f} to {gaps.after[at]:,.0f} at"
            f" {run.log.written(gaps.start[at])}, and those steps are not counted as work; if"
            " another run begins there, give"
            f" {argument('since', 'TIME')} or {argument('until', 'TIME')}"
        )
    if (slow := run.ledger["straggler"] / run.wall) > _NOTABLE:
        batch = "" if gaps.batch.any() else " The log does not show the batch size."
        yield (
            f"for long stretches steps were slower than the run's best, and {slow:.0%} of the time"
            f" is counted as lost to that.{batch} If the job's size or its work per step changed,"
            f" measure each part with {argument('since')} and {argument('until')}"
        )


def of_the_model(run: Account, model: Calibration) -> Iterator[str]:
    """Yield a warning for each figure that a forecast needs and the log does not show well."""
    if not run.faults:
        yield (
            "the log has no fault, so it says little of how often one comes and nothing of its"
            f" cost; the forecast assumes a stop of {format_duration(ASSUMED_STOP)} every"
            f" {format_duration(model.mtbf)}, with a wide range"
        )
    elif model.stops < _FEW_STOPS:
        yield (
            f"the rate of faults rests on only {counted(model.stops, 'stop')}, so the forecast's"
            f" range is wide{', and no advice depends on it' * (model.stops < FEWEST_FAULTS)}"
        )
    if model.allocation and model.allocation.save is None:
        yield (
            "it is unknown whether the job saves at its time limit, which came just after a regular"
            " save; the forecast takes it not to, as job.allocation.save in the scenario says"
        )
    if not run.limit and run.limit_at_the_end:
        yield (
            "the job may have stopped at a time limit, and the forecast has no later waits in the"
            " queue until the log shows that limit and one whole wait"
        )
    if model.assumes_interval:
        yield (
            f"the save interval is unknown, so the forecast assumes about {model.interval:,} steps;"
            f" give it with {argument('save_every', 'STEPS', 'STEPS')}"
        )
    if model.cost.write and model.cost.write_range:
        least, most = map(format_duration, model.cost.write_range)
        yield (
            "saves are written in the background, and no line says for how long; the rollbacks put"
            f" it between {least} and {most}, and the forecast uses that range"
        )
