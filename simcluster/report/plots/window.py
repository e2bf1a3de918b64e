"""Choose the part of a traced replication that the timeline plot shows."""

import numpy as np

from simcluster.ledger import BUCKETS
from simcluster.report.traces import Times, TracedRun, Window

_INCIDENTS_ACROSS, _CYCLES_ACROSS = 24, 4
"""The window is so many times as long as an interruption's cost, or as a checkpoint cycle."""
_INCIDENT = [name for name in BUCKETS if BUCKETS[name].family in ("rolled back", "recovery")]
_MOST_SPANS, _QUIET_SPANS, _INTERRUPTIONS_WANTED = 400, 60, 3


def choose_window(replication: TracedRun) -> Window:
    """Return a time window short enough to show recoveries, with the most kinds of event."""
    first, last = replication.start_s, replication.end_s
    interruptions = np.sort(np.concatenate([j.times("interruption") for j in replication.jobs]))
    width = _width(replication, len(interruptions))
    if width >= 0.6 * (last - first):
        return first, last
    kinds = _kinds(replication)
    anchors = interruptions if len(interruptions) else np.concatenate(kinds)
    starts = np.unique(np.clip(anchors - 0.2 * width, first, last - width))
    variety = sum(_between(times, starts, starts + 0.9 * width) > 0 for times in kinds)
    miss = np.abs(_between(interruptions, starts, starts + width) - _INTERRUPTIONS_WANTED)
    start = float(starts[np.argmax(variety - miss / (miss + 1))])
    return start, start + width


def _width(replication: TracedRun, interruptions: int) -> float:
    jobs, whole = replication.jobs, replication.end_s - replication.start_s
    cost = sum(job.buckets[bucket].sum() for job in jobs for bucket in _INCIDENT)
    incident = cost / interruptions if interruptions else 0.0
    densest = max(len(job.starts) / (job.ends[-1] - job.starts[0]) for job in jobs)
    saves = max(np.count_nonzero(job.states == "checkpoint") for job in jobs)
    cycles = _CYCLES_ACROSS * whole / saves if saves else 0.0
    wanted = max(_INCIDENTS_ACROSS * incident, cycles) if incident else _QUIET_SPANS / densest
    return float(max(min(wanted, _MOST_SPANS / densest), 4 * incident))


def _kinds(replication: TracedRun) -> list[Times]:
    """Return an array of times for each state and each kind of event of each job."""
    kinds = []
    for job in replication.jobs:
        kinds += [job.starts[job.states == state] for state in set(job.states)]
        kinds += map(job.times, {event.event for event in job.events} - {"start", "end"})
    return kinds


def _between(times: Times, starts: Times, ends: Times) -> Times:
    return (np.searchsorted(times, ends) - np.searchsorted(times, starts)).astype(float)
