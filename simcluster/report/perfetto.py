"""A traced replication in Chrome's trace event format, which Perfetto opens.

A job is a process, and each of its tracks a thread. Slices on a thread may not partly overlap, so
slowdowns and repairs that do are dealt out over as many threads as it takes. Times are whole
microseconds, which keeps neighbouring slices exactly end to end.
"""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from simcluster.report.text import clean
from simcluster.report.traces import Episode, JobTrace, TracedEvent, read_trace
from simcluster.report.view import ResultView
from simcluster.store.result import StoredResult

Entry = dict[str, Any]
Track = tuple[str, list[Entry]]

_IN_SLICES = {"write_start", "commit", "write_dropped", "slowdown_start", "slowdown_end"}
_WRITES = {
    "commit": "write",
    "failed_checkpoint": "failed write",
    "write_dropped": "dropped write",
    None: "unfinished write",
}


def perfetto_trace(
    result: StoredResult,
    *,
    policy: str | None = None,
    replication: int | None = None,
    variant: int | None = None,
) -> Entry:
    """Return the first traced replication that matches, as a dict in Chrome's trace format."""
    traced = read_trace(ResultView(result), policy, replication, variant)
    processes = [(job.name, list(_job_tracks(job))) for job in traced.jobs]
    if repairs := traced.repairs():
        processes.append(("cluster", list(_lanes("repairs", repairs))))
    about = {
        "scenario": result.record.name,
        "policy": traced.row.policy,
        "point": traced.row.point,
        "variant": traced.row.variant,
        "replication": traced.number,
        "cut_at_s": traced.cut_at_s,
    }
    return {"traceEvents": list(_numbered(processes)), "otherData": about}


def _numbered(processes: Iterable[tuple[str, list[Track]]]) -> Iterator[Entry]:
    # Perfetto takes a thread's number to be unique in the whole trace, as a kernel's are.
    numbers = itertools.count(1)
    for process, tracks in processes:
        pid = next(numbers)
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": clean(process)}}
        for name, entries in tracks:
            ids = {"pid": pid, "tid": next(numbers)}
            yield {"ph": "M", "name": "thread_name", **ids, "args": {"name": name}}
            yield from (entry | ids for entry in entries)


def _job_tracks(job: JobTrace) -> Iterator[Track]:
    yield "state", list(_spans(job))
    writes = [_slice(_WRITES[w.ending], w.opening.time_s, w.end_s, {}) for w in job.writes()]
    faults = [_instant(event.source, event) for event in job.events if event.event == "fault"]
    rest = [_instant(e.event, e) for e in job.events if e.event not in {"fault", *_IN_SLICES}]
    yield from ((name, each) for name, each in (("writes", writes), ("faults", faults)) if each)
    yield from _lanes("slowdowns", job.slowdowns())
    yield "events", rest


def _spans(job: JobTrace) -> Iterator[Entry]:
    used = {f"{name}_s": times.tolist() for name, times in job.buckets.items() if times.any()}
    for index, (state, start, end) in enumerate(zip(job.states, job.starts, job.ends, strict=True)):
        buckets = {name: times[index] for name, times in used.items() if times[index]}
        if "lost_work_s" in buckets:
            state = "training (partly lost)" if "productive_s" in buckets else "training (lost)"
        yield _slice(state, start, end, buckets)


def _lanes(name: str, stretches: list[Episode]) -> Iterator[Track]:
    lanes: list[list[Entry]] = []
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for opening, end, _ in (stretch for stretch in stretches if stretch.end_s > 0):
        while busy and busy[0][0] <= opening.time_s:
            heapq.heappush(free, heapq.heappop(busy)[1])
        if not free:
            free.append(len(lanes))
            lanes.append([])
        lane = heapq.heappop(free)
        heapq.heappush(busy, (end, lane))
        lanes[lane].append(_slice(opening.source, opening.time_s, end, _cause(opening)))
    for number, entries in enumerate(lanes, 1):
        yield f"{name} #{number}" if len(lanes) > 1 else name, entries


def _slice(name: str | None, start: float, end: float, args: Entry) -> Entry:
    begins, ends = _microseconds(start), _microseconds(end)
    return {"ph": "X", "name": clean(name), "ts": begins, "dur": ends - begins, "args": args}


def _instant(name: str | None, event: TracedEvent) -> Entry:
    time = _microseconds(event.time_s)
    return {"ph": "i", "s": "t", "name": clean(name), "ts": time, "args": _cause(event)}


def _cause(event: TracedEvent) -> Entry:
    if event.source is None:
        return {}
    return {"source": clean(event.source), "scope": clean(event.scope), "part": event.part}


def _microseconds(seconds: float) -> int:
    """Return seconds as whole microseconds, and 0 for a time before the run's start."""
    return max(round(float(seconds) * 1e6), 0)
