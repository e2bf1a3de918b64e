"""Forecasts from the log as it stood earlier, and why the finish date has moved since."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from simcluster.errors import InputError, argument
from simcluster.measuring.calibration import Calibration
from simcluster.measuring.findings import EarlierForecast, RestOfRun, SlipParts
from simcluster.measuring.forecast import finish_odds, finish_times, part_of
from simcluster.measuring.outlook import Outlook, outlook
from simcluster.measuring.status import status_of
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.units import format_duration

_PACE = "step_time", "pace_sigma", "overheads", "interval", "knows_interval", "cost"
_STOP_RATE = "stops", "running", "sigma"
_MOST_EARLIER = 8
"""The plot's points, beside the two that are compared. Each costs a pass over the log."""


def with_slip(ahead: RestOfRun, now: Outlook, ago: float) -> RestOfRun:
    """Add the forecast of `ago` seconds earlier and the slip since, if the log goes back so far.

    What was known then is replaced by what is known now, one part at a time, on common random
    numbers. So the parts add up to the slip.
    """
    if not (then := _outlook_at(now, now.end - ago)):
        return ahead
    earlier = _forecast(then)
    between = (now._replace(model=model) for model in _models_between(then, now.model))
    medians = [
        earlier.median_s - ago,
        *(_forecast(each).median_s for each in between),
        ahead.median_s,
    ]
    if not all(map(math.isfinite, medians)):
        return ahead.model_copy(update={"earlier": earlier})
    parts = SlipParts(**dict(zip(SlipParts.model_fields, np.diff(medians).tolist(), strict=True)))
    slip = {"earlier": earlier, "slip_s": medians[-1] - medians[0], "slip_parts": parts}
    return ahead.model_copy(update=slip)


def why_no_slip(ahead: RestOfRun, ago: float) -> Iterator[str]:
    """Yield a note if `with_slip` found no slip."""
    if not ahead.earlier:
        yield (
            f"the slip is unknown, since {format_duration(ago)} ago the log was too short for a"
            f" forecast; check again later, or give a shorter {argument('compare_to')}"
        )
    elif ahead.slip_s is None:
        yield "the slip is unknown, since one of the two forecasts has the run hardly advancing"


def history(now: Outlook, ago: float) -> list[EarlierForecast]:
    """Return rough forecasts from multiples of `ago` back to the log's start, the oldest first."""
    count = int(now.run.wall / ago)
    apart = max(math.ceil((count - 1) / _MOST_EARLIER), 1)
    ends = (now.end - n * ago for n in reversed(range(1 + apart, count + 1, apart)))
    outlooks = (_outlook_at(now, end) for end in ends)
    return [_forecast(each, most=SAMPLES) for each in outlooks if each]


def _outlook_at(now: Outlook, end: float) -> Outlook | None:
    """Return the outlook from the log up to `end`, or None if that is too little to go on."""
    whole, options = now.run.log, now.run.options
    # A ramp whose end was unknown then has come to the present size.
    final_batch = options.final_batch or whole.settings.final_batch or int(whole.steps.batch[-1])
    with suppress(InputError):
        if run := part_of(now.run, whole.span[0], end):
            run = replace(run, options=replace(options, final_batch=final_batch))
            return outlook(run, status_of(run), now.total_steps, now.deadline)
    return None


def _forecast(at: Outlook, **runs: int) -> EarlierForecast:
    odds = finish_odds(at, finish_times(at, **runs))
    return EarlierForecast(made_s=at.run.wall, made=at.run.log.iso(at.end), **dict(odds))


def _models_between(then: Outlook, now: Calibration) -> Iterator[Calibration]:
    """Yield the earlier model, then with the present pace, then with the present stop rate too."""
    old, new = then.model.allocation, now.allocation
    used = new.used_steps if new else 0
    model = replace(then.model, allocation=old and old._replace(used_steps=used))
    yield model
    model = replace(model, **{name: getattr(now, name) for name in _PACE})
    yield model
    # The time limit says how often the job stops, and the queue for how long.
    model = replace(model, allocation=new, **{name: getattr(now, name) for name in _STOP_RATE})
    if old and new and old.requeues == new.requeues:
        model = replace(model, allocation=new._replace(queue=old.queue))
    elif (old or new) and then.run.stops:
        # The two models divide the stops differently, so all get the earlier stops' lengths.
        lengths, none = np.array([each.downtime for each in then.run.stops]), np.zeros(1)
        waits = none if new and new.requeues else lengths
        limit = new and new._replace(queue=lengths)
        model = replace(model, allocation=limit, reschedule=waits, restart=none, restore=none)
    yield model
