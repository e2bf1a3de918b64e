"""`optimize` with a target: the value of one key at which goodput just reaches a target.

Goodput need not move one way with a key, so the search first looks far to both sides, and then
closes in on every place where it crosses the target.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import Literal

from simcluster.decide.candidates import AS_WRITTEN, Request, with_policies
from simcluster.decide.contests import headline_field, stored_outcomes
from simcluster.decide.key_curve import EVENTS, KeyCurve, Point
from simcluster.decide.search_findings import KeyValue, TargetAsWritten, TargetPoint, TargetValue
from simcluster.decide.trials import Trials, effort
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.key_info import KeyInfo
from simcluster.stats.outcomes import Outcomes
from simcluster.store.result import StoredResult

_MOST_HALVINGS = 40
_Point = Point[Outcomes]
_KeyCurve = KeyCurve[Outcomes]


def target_value(
    scenario: Scenario, key: KeyInfo, target: float, request: Request
) -> tuple[StoredResult, TargetValue]:
    """Search along the key, and run the value found beside the scenario as written."""
    trials = Trials.sized_for(scenario, EVENTS, request.execution)
    curve = KeyCurve(scenario, key, trials.count, lambda case: trials([case])[0])
    start = curve.start
    curve.explore(lambda first, numbers: _walk(curve, first, numbers, target))
    if not any(point.sample.mean >= target for point in curve.points):
        _climb(curve)
    scanned = curve.points
    crossings = [
        _crossing(curve, one, other, target)
        for one, other in pairwise(scanned)
        if (one.sample.mean >= target) != (other.sample.mean >= target)
    ]
    ranges = _ranges(curve.points, target)
    outcome: Literal["reached", "always", "unreachable"]
    if crossings:
        outcome, shown = "reached", min(crossings, key=lambda point: abs(point.value - start))
    elif ranges:
        outcome, shown = "always", min(scanned, key=lambda point: point.sample.mean)
    else:
        outcome, shown = "unreachable", max(scanned, key=lambda point: point.sample.mean)
    name = {"reached": "at target", "always": "worst", "unreachable": "best"}[outcome]
    study = with_policies(scenario, {AS_WRITTEN: {}, name: shown.settings})
    result = request.run(study, f"optimize --key {key.key} --target {100 * target:.10g}%", None)
    as_written, final = stored_outcomes(result)

    def described(value: float | None) -> KeyValue | None:
        return None if value is None else curve.described(value)

    interval = list(map(described, _value_interval(curve, shown, target))) if crossings else None
    return result, TargetValue(
        question="target",
        key=key.key,
        target=target,
        outcome=outcome,
        reachable=outcome != "unreachable",
        value=shown.value if crossings else None,
        **headline_field(scenario.serving, final),
        shown=curve.described(shown.value),
        settings=shown.settings,
        value_interval=interval,
        reached_in=[list(map(described, ends)) for ends in ranges],
        monotone=not _turns(scanned),
        as_written=TargetAsWritten(
            at=described(key.value), **headline_field(scenario.serving, as_written)
        ),
        curve=[
            TargetPoint(**dict(curve.described(value)), **headline_field(scenario.serving, sample))
            for value, _, sample in curve.points
        ],
        search_replications=trials.count,
    )


def _walk(curve: _KeyCurve, last: _Point | None, numbers: Iterable[float], target: float) -> None:
    """Try the numbers in turn, until goodput is under the target and has gone on falling."""
    falls, most_effort, usual = 0, math.inf, effort(curve.scenario)
    for number in numbers:
        if (point := curve.at(number, most_effort)) is None or point is last:
            continue
        fell = last is not None and last.sample.beats(point.sample)
        level = last is not None and not fell and not point.sample.beats(last.sample)
        # Where nothing changes any more, ever larger runs are not worth their time.
        most_effort = 4 * usual + 100 if level else math.inf
        falls, last = falls + 1 if fell and point.sample.mean < target else 0, point
        if falls == 2:
            return


def _climb(curve: _KeyCurve) -> None:
    """Look closely at the peak, which may reach a target that no value tried does."""
    for _ in range(6):
        points = curve.points
        top = max(range(len(points)), key=lambda index: points[index].sample.mean)
        if not all(points[top].sample.beats(points[end].sample) for end in (0, -1)):
            return
        for side in (-1, 1):
            curve.between(points[top], points[top + side])


def _crossing(curve: _KeyCurve, one: _Point, other: _Point, target: float) -> _Point:
    """The last value that reaches the target, between one that does and one that does not."""
    reaches, misses = (one, other) if one.sample.mean >= target else (other, one)
    for _ in range(_MOST_HALVINGS):
        if (middle := curve.between(reaches, misses)) is None:
            break
        reaches, misses = (middle, misses) if middle.sample.mean >= target else (reaches, middle)
    return reaches


def _ranges(points: list[_Point], target: float) -> list[tuple[float | None, float | None]]:
    """Where the target is reached. None is an end that was not found among the values tried."""
    runs = [list(run) for hit, run in groupby(points, lambda p: p.sample.mean >= target) if hit]
    return [
        (
            None if run[0] is points[0] else run[0].value,
            None if run[-1] is points[-1] else run[-1].value,
        )
        for run in runs
    ]


def _turns(points: list[_Point]) -> bool:
    """Whether goodput both rises and falls beyond chance."""
    pairs = [(a.sample, b.sample) for index, a in enumerate(points) for b in points[index + 1 :]]
    return any(a.beats(b, 4) for a, b in pairs) and any(b.beats(a, 4) for a, b in pairs)


def _value_interval(curve: _KeyCurve, crossing: _Point, target: float) -> Iterator[float | None]:
    """The ends of the found value's 95% interval. None for an end that was not found."""
    points, estimate = curve.points, crossing.sample.estimate()
    half = (estimate.high or 0) - estimate.mean
    at = [point.value for point in points].index(crossing.value)
    for side in (points[at::-1], points[at:]):
        yield next(_leaving(side, target, half, curve.key), None)


def _leaving(side: list[_Point], target: float, half: float, key: KeyInfo) -> Iterator[float]:
    if abs(side[0].sample.mean - target) >= half:
        yield side[0].value
    for near, far in pairwise(side):
        before, after = near.sample.mean - target, far.sample.mean - target
        if abs(after) >= half:
            share = (math.copysign(half, after) - before) / (after - before)
            yield key.round(near.value + share * (far.value - near.value))
