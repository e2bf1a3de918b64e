"""From the account of a run to the records that are printed and stored."""

import math

import numpy as np

from simcluster.measuring import remarks
from simcluster.measuring.accounting import Account
from simcluster.measuring.calibration import Calibration, whole_limit
from simcluster.measuring.findings import MeasuredRun, Pause, Saves, Status, Stop
from simcluster.measuring.status import down_for, silence
from simcluster.measuring.stops import Split


def summarize(run: Account, status: Status | None, model: Calibration) -> MeasuredRun:
    """Return the figures of a run, with no forecast."""
    log, steps, limit_s = run.log, run.log.steps, whole_limit(run, model)
    by_limit = {each.gap for each in run.limit_stops}
    stops = [_stop(run, each, each.gap in by_limit) for each in run.stops]
    paused, unknown = run.saving != 0, list(remarks.unknowns(run, model, limit_s))
    sizes, first = np.unique(steps.batch, return_index=True)
    by_batch = dict(zip(sizes.astype(int).tolist(), run.pace[first].tolist(), strict=True))
    # Such a log shows its first step only in the line of a load.
    first_step = run.splits[0].resumed if log.saves_only else steps.step[0]
    return MeasuredRun(
        logs=list(log.files),
        format=log.format,
        gpus=run.options.gpus or log.settings.gpus,
        since=log.iso(log.span[0]),
        until=log.iso(log.span[1]),
        status=status,
        down_for_s=None if status in (None, "unknown") else down_for(run) * (status == "down"),
        goodput=run.goodput,
        goodput_between_steps=min(
            (run.kept @ run.pace - run.kept[0] * run.pace[0]) / np.ptp(steps.time), 1
        ),
        wall_s=run.wall,
        step_time_s=run.pace[-1],
        step_time_by_batch_s=by_batch if len(sizes) > 1 else {},
        first_step=math.ceil(first_step),
        last_step=math.floor(steps.step[-1]),
        last_step_at=log.iso(steps.time[-1]),
        kept_steps=round(run.kept.sum()),
        repeated_steps=None if run.hides_lost_work else sum(s.repeated_steps or 0 for s in stops),
        interruptions=len(stops),
        time_limit_s=limit_s,
        unknown=list(dict.fromkeys(figure for figure, _ in unknown)),
        ledger_s=run.ledger,
        before_first_step_s=run.gaps.length[0],
        after_last_step_s=silence(run),
        checkpoints=Saves(
            every_steps=run.interval.steps if run.interval else None,
            known_from=run.interval.known_from if run.interval else None,
            pauses=int(paused.sum()),
            mean_pause_s=run.ledger["checkpoint_stall"] / paused.sum() if paused.any() else None,
            write_s=model.cost.write or None,
        ),
        pauses=[
            Pause(every_steps=every, count=int((times != 0).sum()), mean_s=times[times != 0].mean())
            for every, times in run.pauses
        ],
        stops=stops,
        backtest=None,
        forecast=None,
        notes=[*log.notes, *remarks.notes(run, stops, limit_s)],
        warnings=[
            *log.warnings,
            *dict.fromkeys(said for _, said in unknown),
            *remarks.warnings(run),
        ],
    )


def _stop(run: Account, split: Split, by_limit: bool) -> Stop:
    began, undone = float(run.gaps.start[split.gap]), round(split.undone)
    return Stop(
        at_s=began - run.log.span[0],
        at=run.log.iso(began),
        length_s=split.downtime,
        last_step=round(run.gaps.before[split.gap]),
        resumed_after=round(split.resumed),
        repeated_steps=None if run.hides_lost_work else undone,
        cause="time_limit" if by_limit else "fault",
        starts=split.starts,
        evidence="rollback" if undone else "start" if split.starts else "gap",
    )
