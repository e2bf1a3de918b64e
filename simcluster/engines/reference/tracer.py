"""Collects the spans and events of a traced replication."""

from collections import defaultdict
from collections.abc import Sequence

from simcluster.engines.reference.clock import Clock, Signal
from simcluster.engines.reference.nodes import Part
from simcluster.engines.trace import Span, TraceEvent
from simcluster.scenario.model import Failure, Straggler
from simcluster.timeline.records import Fault


class Tracer:
    """Collects a replication's spans and events, and fires `full` at `max_rows` of either."""

    def __init__(
        self,
        clock: Clock,
        failures: Sequence[Failure],
        stragglers: Sequence[Straggler],
        max_rows: int,
    ) -> None:
        self.spans: list[Span] = []
        self.events: list[TraceEvent] = []
        self.full = Signal(clock)
        self._failures, self._stragglers = failures, stragglers
        self._max_rows = max_rows
        self._kept: dict[int, list[Span]] = defaultdict(list)

    def add_span(self, span: Span) -> None:
        self.spans.append(span)
        if span.buckets.get("productive"):
            self._kept[span.job].append(span)
        if len(self.spans) >= self._max_rows:
            self.full.fire()

    def add_event(self, job: int | None, time: int, event: str, part: Part | None) -> None:
        if part is None:
            self.events.append(TraceEvent(job, time, event))
        else:
            source = (self._failures if isinstance(part, Fault) else self._stragglers)[part.source]
            self.events.append(TraceEvent(job, time, event, source.name, source.scope, part.part))
        if len(self.events) >= self._max_rows:
            self.full.fire()

    def lose(self, job: int, work: int) -> None:
        """Mark the job's latest kept work as lost."""
        kept = self._kept[job]
        while work:
            buckets = kept[-1].buckets
            lost = min(work, buckets["productive"])
            buckets["productive"] -= lost
            buckets["lost_work"] = buckets.get("lost_work", 0) + lost
            work -= lost
            if not buckets["productive"]:
                kept.pop()
