"""Estimate how often faults roll a job's work back. Intervals such as `daly` follow this rate."""

import math
from bisect import bisect_left
from functools import lru_cache

from simcluster.scenario.derived.ladder import recovery_time
from simcluster.scenario.derived.rates import unplanned_rate, unsaved_rate
from simcluster.scenario.derived.shortage import groups_unfilled
from simcluster.scenario.model import Burst, Failure, Job, Renewal, Replay, Scenario, Script
from simcluster.scenario.model.per_sample import elementwise
from simcluster.scenario.model.sample_math import expm1

_GRID = 256


def rollback_rates(scenario: Scenario, job: Job) -> dict[Failure, float]:
    """Return each source's faults a second that send the job back to a checkpoint.

    Left out are faults that the job saves ahead of, followers that strike while it is still
    recovering, and faults after which an elastic job keeps its state.
    """
    rates = {}
    for failure in scenario.failures:
        burst = failure.arrivals.burst if isinstance(failure.arrivals, Renewal) else None
        share = burst_share(burst, recovery_time(job, failure)) if burst else 1.0
        rates[failure] = unsaved_rate(scenario, job, failure) * share
    if not job.elastic:
        return rates
    out = _groups_out(scenario, job)
    return {f: rate * _share_past_groups(scenario, job, f, out) for f, rate in rates.items()}


@lru_cache(maxsize=256)
@elementwise
def burst_share(burst: Burst, down: float) -> float:
    """Return the share of a burst's faults that find a job up, if each stops it for `down` s."""
    # Followers are evenly spread in u = exp(-t / delay), and each stop multiplies u by `left`.
    left = math.exp(-down / burst.delay) if burst.delay else 0.0
    strikes, stops = -math.expm1(-burst.followers / _GRID), [0.0]

    def stops_from(place: float) -> float:
        low = min(int(place), len(stops) - 1)
        return stops[low] + (place - low) * (stops[min(low + 1, len(stops) - 1)] - stops[low])

    for step in range(_GRID):
        stops.append(stops[-1] + strikes * (1 + stops_from(left * (step + 0.5)) - stops[-1]))
    return (1 + stops_from(left * _GRID)) / (1 + burst.followers) if left < 1 else 1.0


def groups_hit(scenario: Scenario, job: Job, scope: str) -> int:
    """Return how many of an elastic job's replica groups share one part of this scope."""
    return math.ceil(job.groups / job.parts(scenario.cluster, scope))


def _groups_out(scenario: Scenario, job: Job) -> float:
    """Return the mean number of an elastic job's groups that are out, of those that it survives."""
    survived = (failure for failure in scenario.failures if not failure.spoils_work)
    hits = ((failure, groups_hit(scenario, job, failure.scope)) for failure in survived)
    return groups_unfilled(scenario, job) + sum(
        unplanned_rate(scenario, job, failure) * hit * recovery_time(job, failure)
        for failure, hit in hits
        if hit <= _spare_groups(job)
    )


def _spare_groups(job: Job) -> int:
    assert job.elastic
    return job.groups - (1 if job.elastic.below_min == "wait" else job.elastic.min_groups)


def _share_past_groups(scenario: Scenario, job: Job, failure: Failure, out: float) -> float:
    """Return the share of a source's faults that leave an elastic job with too few groups.

    `out` groups are already out on average, each independently of the others.
    """
    hit, time = groups_hit(scenario, job, failure.scope), recovery_time(job, failure)
    room = _spare_groups(job) - hit
    if failure.spoils_work or room < 0:
        return 1.0
    clumped = 0.0
    match failure.arrivals:
        case Renewal(burst=Burst(followers, delay, within)):
            if (reach := groups_hit(scenario, job, within)) > _spare_groups(job):
                close = followers * (-expm1(-time / delay) if delay else 1.0)
                others = -expm1(-close * hit / reach)
                clumped = _at_least(room + 1, reach - hit, others, reach)
        case Script() | Replay() as recorded:
            clumped = _crowded_share(recorded, room // hit + 1, time)
    share = -expm1(-out / job.groups)
    return max(clumped, _at_least(room + 1, job.groups - hit, share, _spare_groups(job)))


@elementwise
def _at_least(least: int, count: int, chance: float, most: int) -> float:
    """Return P(X ≥ `least` | X ≤ `most`), where X is binomial with `count` tries of `chance`."""
    if not 0 < chance < 1 or least > count:
        return float(chance >= 1)
    logs = [0.0]
    for k in range(min(count, most)):
        logs.append(logs[-1] + math.log((count - k) / (k + 1) * chance / (1 - chance)))
        if logs[-1] < -750:  # The rest underflow to 0, and there may be millions.
            break
    top = max(logs)
    weights = [math.exp(each - top) for each in logs]
    return sum(weights[least:]) / sum(weights)


@lru_cache(maxsize=64)
@elementwise
def _crowded_share(recorded: Script | Replay, others: int, within: float) -> float:
    """Return the share of recorded fault times with `others` more faults in the time before."""
    if isinstance(recorded, Script):
        times = [at for at, _ in recorded.events]
    else:
        times = recorded.log.times.tolist()
    crowded = {t for n, t in enumerate(times) if n - bisect_left(times, t - within) >= others}
    return len(crowded) / max(len(set(times)), 1)
