"""From the account of a run to the records that are printed and stored."""

import math

import numpy as np

from simcluster.logs.dates import SECOND
from simcluster.measuring import remarks
from simcluster.measuring.accounting import Account
from simcluster.measuring.findings import MeasuredRun, Pause, Saves, Stop
from simcluster.measuring.readers.formats import GOOGLE
from simcluster.measuring.stops import Split
from simcluster.measuring.training_log import MeasureOptions, TrainingLog


def summarize(run: Account, options: MeasureOptions) -> MeasuredRun:
    """The figures of a run, with no forecast."""
    log, steps = run.log, run.log.steps
    stops = [_stop(run, each) for each in run.stops]
    paused = run.saving != 0
    sizes, first = np.unique(steps.batch, return_index=True)
    by_batch = dict(zip(sizes.astype(int).tolist(), run.pace[first].tolist(), strict=True))
    # Google's log has no record of a step but its saves and loads.
    first_step = run.ends[0].resumed if log.format == GOOGLE.name else steps.step[0]
    return MeasuredRun(
        logs=list(log.files),
        format=log.format,
        since=date(log, log.span[0]),
        until=date(log, log.span[1]),
        goodput=run.goodput,
        goodput_between_steps=min(
            (run.kept @ run.pace - run.kept[0] * run.pace[0]) / np.ptp(steps.time), 1
        ),
        wall_s=run.wall,
        step_time_s=run.pace[-1],
        step_time_by_batch_s=by_batch if run.gaps.batch.any() else {},
        first_step=math.ceil(first_step),
        last_step=math.floor(steps.step[-1]),
        kept_steps=round(run.kept.sum()),
        repeated_steps=sum(each.repeated_steps for each in stops),
        interruptions=len(stops),
        ledger_s=run.ledger,
        before_first_step_s=run.gaps.length[0],
        after_last_step_s=run.gaps.length[-1],
        checkpoints=Saves(
            every_steps=run.interval.steps if run.interval else None,
            known_from=run.interval.known_from if run.interval else None,
            pauses=int(paused.sum()),
            mean_pause_s=run.ledger["checkpoint_stall"] / paused.sum() if paused.any() else None,
        ),
        pauses=[
            Pause(every_steps=r.every, count=int(r.gaps.sum()), mean_s=r.lengths[r.gaps].mean())
            for r in run.rhythms
        ],
        stops=stops,
        backtest=None,
        forecast=None,
        notes=[*log.notes, *remarks.notes(run, stops, options)],
        warnings=[*log.warnings, *remarks.warnings(run)],
    )


def date(log: TrainingLog, time: float) -> str | None:
    """A time in ISO 8601, to the second, or None if the log has no dates."""
    moment = log.clock.date(time * SECOND)
    return moment.isoformat(timespec="seconds") if moment else None


def _stop(run: Account, split: Split) -> Stop:
    began, undone = float(run.gaps.start[split.gap]), round(run.undone(split))
    return Stop(
        at_s=began - run.log.span[0],
        at=date(run.log, began),
        length_s=split.downtime,
        last_step=round(run.gaps.before[split.gap]),
        resumed_after=round(split.resumed),
        repeated_steps=undone,
        starts=split.starts,
        evidence="rollback" if undone else "start" if split.starts else "gap",
    )
