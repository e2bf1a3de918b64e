"""A trace: the spans and events of one replication on the SimPy model, in nanoseconds."""

from typing import NamedTuple

from simcluster.ledger import Ledgers


class Span(NamedTuple):
    """A period that one job spends in one state. A job's spans cover its wall time exactly."""

    job: int
    start: int
    end: int
    state: str
    buckets: dict[str, int]


class TraceEvent(NamedTuple):
    """Something that happened at an instant, with the source and part that caused it, if any."""

    job: int | None
    """The job's index, or None for an event of the cluster, such as a repair."""
    time: int
    event: str
    source: str | None = None
    scope: str | None = None
    part: int | None = None


class Trace(NamedTuple):
    """One replication in full, or its beginning if it grew too long."""

    spans: list[Span]
    events: list[TraceEvent]
    ledgers: Ledgers
    """The ledgers of the part of the run that was traced."""
    cut_at: int | None
    """Where the trace stops, if it grew too long to cover the whole run."""
