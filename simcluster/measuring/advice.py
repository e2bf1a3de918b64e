"""What would speed a measured run up most. Each change is tried by simulating the scenario."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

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
    apply: Callable[[Calibration], Calibration]


def best_changes(
    model: Calibration, work: float, mean_time: Callable[[Calibration, bool], float]
) -> list[Change]:
    """Return the changes that save most of the `mean_time` that a model needs for its `work`.

    `mean_time` is rough, or precise if its second argument says so. A change must also gain at
    both ends of the range of what the log leaves uncertain.
    """
    cases = [model, *(_at_the_end(model, side) for side in (-1, 1))]
    before = [mean_time(case, False) for case in cases]
    tried = [(before[0] - mean_time(each.apply(model), False), each) for each in _options(model)]
    as_it_is, found = mean_time(model, True), list[tuple[float, Change]]()
    for roughly, option in sorted(tried, key=lambda each: -each[0]):
        if len(found) == _CHANGES or roughly < _NOTABLE * before[0]:
            break
        ends = [before[n] - mean_time(option.apply(cases[n]), False) for n in (1, 2)]
        if min(ends) > 0:
            after = mean_time(option.apply(model), True)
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
        yield _halved("the pause for a save", cost.stall, "checkpoint.stall", _in("cost", "stall"))
    if cost.write and not cost.write_range:
        quicker = _in("cost", "write")
        yield _halved("the background write", cost.write, "checkpoint.write_time", quicker)
    for name, share in model.overheads.items():
        words = f"halve {_OVERHEADS[name]}: {share:.1%} → {share / 2:.1%} of training"
        halved = model.overheads | {name: share / 2}
        if (names_pauses and model.knows_pauses) if name == "pauses" else share > _ABOVE_NOISE:
            yield _Option(words, f"job.overheads.{name}", 0.5, _setting(overheads=halved))
    if limit and len(limit.queue) > 1:
        key = "job.allocation.queue"
        yield _halved("the queue wait", limit.queue.mean(), key, _in("allocation", "queue"))
    if limit and limit.save is False and model.knows_interval and not model.presumed:
        saving = _in("allocation", "save", lambda _: True)
        yield _Option("save just before the time limit", "job.allocation.save", None, saving)
    if model.stops >= FEWEST_FAULTS:
        yield from _fewer_or_shorter_stops(model)
    if (steps := advised_interval(model)) and steps != model.interval:
        words = f"save every {steps:,} steps, not {model.interval:,}"
        factor = steps / model.interval
        yield _Option(words, "checkpoint.interval", factor, _setting(interval=steps))


def _fewer_or_shorter_stops(model: Calibration) -> Iterator[_Option]:
    every = " → ".join(format_duration(n * model.mtbf) for n in (1, 2))
    yield _Option(
        f"stop half as often: every {every}",
        "failures.*.mtbf",
        2,
        lambda case: replace(case, running=2 * case.running),
    )
    if not model.presumed:
        wait = "the wait for a restart" if model.restart.any() else "each stop"
        shorter = _setting(reschedule=model.reschedule / 2)
        yield _halved(wait, model.reschedule.mean(), "recovery.reschedule", shorter)
    for name, what in (("restart", "starting up"), ("restore", "loading a checkpoint")):
        if (times := getattr(model, name)).any():
            yield _halved(what, times.mean(), f"recovery.{name}", _setting(**{name: times / 2}))


def _halved(
    what: str, seconds: float, key: str, apply: Callable[[Calibration], Calibration]
) -> _Option:
    words = f"halve {what}: {format_duration(seconds)} → {format_duration(seconds / 2)}"
    return _Option(words, key, 0.5, apply)


def _setting(**fields: Any) -> Callable[[Calibration], Calibration]:
    """Return the function that sets these fields of a model."""
    return lambda model: replace(model, **fields)


def _in(
    part: str, name: str, change: Callable[[Any], Any] = lambda value: value / 2
) -> Callable[[Calibration], Calibration]:
    """Return the function that changes one field of a part of a model. By default it halves it."""

    def apply(model: Calibration) -> Calibration:
        old = getattr(model, part)
        return replace(model, **{part: old._replace(**{name: change(getattr(old, name))})})

    return apply
