"""What would speed a measured run up most. Each change is tried by simulating the scenario."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simcluster.logs.table import Floats
from simcluster.measuring.calibration import Calibration
from simcluster.measuring.findings import Change
from simcluster.measuring.saving import FEWEST_FAULTS, advised_interval
from simcluster.measuring.scenario_file import range_factor
from simcluster.units import format_duration

_CHANGES = 3
_NOTABLE = 1e-3
"""The least share of the time left that a change must save."""
_ABOVE_NOISE = 0.01
"""A smaller share of slow steps or short delays may be only the scatter of step times."""
_FIRM = 1.5
"""A gain is stated as one figure only if its range is within this factor of it."""
_OVERHEADS = {
    "pauses": "evaluations and other pauses",
    "slow_steps": "slow steps",
    "short_delays": "short delays",
}


class _Option(NamedTuple):
    words: str
    key: str
    factor: float | None
    model: Calibration
    """The run with this change."""


def best_changes(
    model: Calibration, work: float, mean_time: Callable[[Calibration, bool], float]
) -> list[Change]:
    """Return the changes that save most of the `mean_time` that a model needs for its `work`.

    `mean_time` is rough, or precise if its second argument says so. A change must also gain at
    both ends of the range of what the log leaves uncertain.
    """

    def at_the_ends(case: Calibration) -> Floats:
        return np.array([mean_time(_at_the_end(case, side), False) for side in (-1, 1)])

    rough, as_it_is = mean_time(model, False), mean_time(model, True)
    tried = [(rough - mean_time(each.model, False), each) for each in _options(model)]
    before, found = at_the_ends(model), list[tuple[float, Change]]()
    for roughly, option in sorted(tried, key=lambda each: -each[0]):
        if len(found) == _CHANGES or roughly < _NOTABLE * rough:
            break
        if min(ends := before - at_the_ends(option.model)) > 0:
            after = mean_time(option.model, True)
            saves = as_it_is - after
            low, high = min(saves, *ends), max(saves, *ends)
            is_firm = high / _FIRM <= saves <= low * _FIRM
            change = Change(
                change=option.words,
                key=option.key,
                factor=option.factor,
                saves_s=saves if is_firm else None,
                low_s=low,
                high_s=high,
                goodput=work / after if is_firm else None,
            )
            found.append((saves, change))
    return [change for _, change in sorted(found, key=lambda each: -each[0])]


def _at_the_end(model: Calibration, side: int) -> Calibration:
    """Return the model with the least downtime (`side` -1) or the most (1) that the log allows."""
    cost, limit = model.cost, model.allocation
    if cost.write_range and side < 0:
        cost = cost._replace(write=cost.write_range[1])
    if limit:  # Where the limit falls among the saves must not decide.
        queue = limit.queue * range_factor(limit.sigma) ** side
        limit = limit._replace(limit=limit.limit * (1 + side / 100), queue=queue)
    running = model.running / range_factor(model.sigma) ** side if model.stops else model.running
    return replace(model, running=running, cost=cost, allocation=limit)


def _options(model: Calibration) -> Iterator[_Option]:
    """Yield each loss that the log shows, halved, and a better save interval."""
    cost, limit = model.cost, model.sure_limit
    # A pause is no advice while it is unknown whether it is a save or an evaluation.
    names_pauses = model.knows_stall or not (cost.stall or model.presumed)
    if cost.stall and names_pauses:
        quicker = replace(model, cost=cost._replace(stall=cost.stall / 2))
        yield _halved("the pause for a save", cost.stall, "checkpoint.stall", quicker)
    if cost.write and not cost.write_range:
        quicker = replace(model, cost=cost._replace(write=cost.write / 2))
        yield _halved("the background write", cost.write, "checkpoint.write_time", quicker)
    for name, share in model.overheads.items():
        words = f"halve {_OVERHEADS[name]}: {share:.1%} → {share / 2:.1%} of training"
        halved = replace(model, overheads=model.overheads | {name: share / 2})
        if (names_pauses and model.knows_pauses) if name == "pauses" else share > _ABOVE_NOISE:
            yield _Option(words, f"job.overheads.{name}", 0.5, halved)
    if limit and len(limit.queue) > 1:
        sooner = replace(model, allocation=limit._replace(queue=limit.queue / 2))
        yield _halved("the queue wait", limit.queue.mean(), "job.allocation.queue", sooner)
    if limit and limit.save is False and model.knows_interval and not model.presumed:
        saving = replace(model, allocation=limit._replace(save=True))
        yield _Option("save just before the time limit", "job.allocation.save", None, saving)
    if model.stops >= FEWEST_FAULTS:
        yield from _fewer_or_shorter_stops(model)
    if (steps := advised_interval(model)) and steps != model.interval:
        words = f"save every {steps:,} steps, not {model.interval:,}"
        factor = steps / model.interval
        yield _Option(words, "checkpoint.interval", factor, replace(model, interval=steps))


def _fewer_or_shorter_stops(model: Calibration) -> Iterator[_Option]:
    every = " → ".join(format_duration(n * model.mtbf) for n in (1, 2))
    rarer = replace(model, running=2 * model.running)
    yield _Option(f"stop half as often: every {every}", "failures.*.mtbf", 2, rarer)
    wait = "the wait for a restart" if model.restart.any() else "each stop"
    phases = {"reschedule": wait, "restart": "starting up", "restore": "loading a checkpoint"}
    for name, what in phases.items():
        # The wait is not known well enough if hidden lost work was taken out of it.
        if (times := getattr(model, name)).any() and not (name == "reschedule" and model.presumed):
            shorter = replace(model, **{name: times / 2})
            yield _halved(what, times.mean(), f"recovery.{name}", shorter)


def _halved(what: str, seconds: float, key: str, model: Calibration) -> _Option:
    words = f"halve {what}: {format_duration(seconds)} → {format_duration(seconds / 2)}"
    return _Option(words, key, 0.5, model)
