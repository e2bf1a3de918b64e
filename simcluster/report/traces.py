"""One traced replication, read back from the trace and events tables."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcluster.errors import InputError, Problem, argument
from simcluster.ledger import BUCKETS
from simcluster.report.text import clean, listed
from simcluster.report.view import ResultView
from simcluster.store.summary import Row, Traced

Times = NDArray[np.float64]
Window = tuple[float, float]
"""A start and an end, in seconds."""


class TracedEvent(NamedTuple):
    """One row of events.parquet, such as a fault or the commit of a checkpoint."""

    time_s: float
    event: str
    source: str | None
    scope: str | None
    part: int | None


class Episode(NamedTuple):
    """A write, slowdown or repair from its start to its end. `ending` is None if still open."""

    opening: TracedEvent
    end_s: float
    ending: str | None


@dataclass(frozen=True)
class JobTrace:
    """One job's spans, as arrays in order of time, and its events."""

    name: str
    starts: Times
    ends: Times
    states: NDArray[Any]
    buckets: dict[str, Times]
    """Each span's seconds in each bucket."""
    events: list[TracedEvent]

    def times(self, event: str) -> Times:
        """Return the times of this job's events of one kind, such as "fault"."""
        return np.array([each.time_s for each in self.events if each.event == event])

    def writes(self) -> list[Episode]:
        """Return each checkpoint write, from its start until it commits, fails or is dropped."""
        endings = ("commit", "failed_checkpoint", "write_dropped")
        return _episodes(self.events, "write_start", endings, self.ends[-1])

    def slowdowns(self) -> list[Episode]:
        """Return each slowdown, from its start until it ends or its part is evicted."""
        return _episodes(self.events, "slowdown_start", ("slowdown_end", "eviction"), self.ends[-1])


@dataclass(frozen=True)
class TracedRun:
    """The trace of every job in one replication."""

    row: Row
    """The row of its first job."""
    number: int
    cut_at_s: float | None
    jobs: list[JobTrace]
    """The jobs that ran before the trace ended."""
    cluster_events: list[TracedEvent]

    @property
    def start_s(self) -> float:
        return min(float(job.starts[0]) for job in self.jobs)

    @property
    def end_s(self) -> float:
        return max(float(job.ends[-1]) for job in self.jobs)

    def repairs(self) -> list[Episode]:
        """Return each repair in the cluster, from its start to its end."""
        return _episodes(self.cluster_events, "repair_start", ("repair_end",), self.end_s)


def read_trace(
    view: ResultView,
    policy: str | None = None,
    replication: int | None = None,
    variant: int | None = None,
) -> TracedRun:
    """Return the first traced replication that matches every argument given."""
    traced = _find(view, {"variant": variant, "policy": policy, "replication": replication})
    rows = view.variants[traced.variant]
    spans = _table(view, "trace", traced).sort_by("start_s")
    events = _table(view, "events", traced).sort_by("time_s")
    happened = zip(*(events[field].to_pylist() for field in TracedEvent._fields), strict=True)
    by_job = defaultdict(list)
    for job, fields in zip(events["job"].to_pylist(), happened, strict=True):
        by_job[job].append(TracedEvent(*fields))
    jobs = [_job(row.job, spans, by_job[row.job]) for row in rows]
    jobs = [job for job in jobs if len(job.starts)]
    if not jobs:
        cause = "trace.parquet lacks a replication that summary.json lists"
        raise InputError(Problem(cause, "run the scenario again", file=str(view.result.folder)))
    return TracedRun(rows[0], traced.replication, traced.cut_at_s, jobs, by_job[None])


def _find(view: ResultView, wanted: dict[str, object]) -> Traced:
    traces, folder = view.summary.traces, str(view.result.folder or "")
    if not traces:
        setting = argument("settings", "run.traces=1", '{"run.traces": 1}')
        hint = f"run it again with {setting}" if view.training else "only training jobs are traced"
        raise InputError(Problem("these results hold no trace", hint, file=folder))
    policies = {row.variant: row.policy for row in view.rows}
    for name, value in wanted.items():
        found = [policies[t.variant] if name == "policy" else getattr(t, name) for t in traces]
        traces = [t for t, own in zip(traces, found, strict=True) if value in (None, own)]
        if not traces:
            offered = [clean(own) for own in dict.fromkeys(found) if own is not None]
            hint = f"traced: {listed(offered, 12)}" if offered else "the scenario has no policies"
            raise InputError(Problem(f"{name} {clean(value)} was not traced", hint, file=folder))
    return traces[0]


def _table(view: ResultView, name: str, traced: Traced) -> Any:
    table = view.result.table(name)
    variants, replications = table["variant"].to_numpy(), table["replication"].to_numpy()
    return table.filter((variants == traced.variant) & (replications == traced.replication))


def _job(name: str, spans: Any, events: list[TracedEvent]) -> JobTrace:
    own = spans.filter(spans["job"].to_numpy() == name)
    starts, ends, states = (own[column].to_numpy() for column in ("start_s", "end_s", "state"))
    buckets = {bucket: own[f"{bucket}_s"].to_numpy() for bucket in BUCKETS}
    return JobTrace(name, starts, ends, states, buckets, events)


def _episodes(
    events: list[TracedEvent], opening: str, endings: tuple[str, ...], end_s: float
) -> list[Episode]:
    """Pair events of one source and part, first in, first out. Those left open run to `end_s`."""
    found = []
    waiting: dict[tuple[Any, ...], deque[TracedEvent]] = defaultdict(deque)
    for event in events:
        queue = waiting[event.source, event.part]
        if event.event == opening:
            queue.append(event)
        elif event.event in endings and queue:
            found.append(Episode(queue.popleft(), event.time_s, event.event))
    left_open = (event for queue in waiting.values() for event in queue)
    found += [Episode(event, max(float(end_s), event.time_s), None) for event in left_open]
    return sorted(found, key=lambda episode: episode.opening.time_s)
