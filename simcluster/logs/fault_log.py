"""`FaultLog`, the result of reading a log, and `LogOptions`, which say how to read it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

STAND_IN = "unnamed node"
"""With a number, the name of a node that is not in the log and stands in for an unknown one."""
ROW_KINDS = ("faults", "events", "messages")
"""Each row is a fault; the start or the end of one; or a line of a kernel log."""


@dataclass(frozen=True)
class LogOptions:
    """How to read a log. A scenario's keys and `fit`'s flags have the same names."""

    time: str | None = None
    node: str | None = None
    end: str | None = None
    cause: str | None = None
    downtime: str | None = None
    """The column of how long each repair took, for a log without `end`."""
    rows: str | None = None
    """What a table's rows are, where it could be read two ways: one of `ROW_KINDS`."""
    where: tuple[tuple[str, str], ...] = ()
    """Keep the rows in which each of these columns has one of its values; `column!` drops them."""
    states: tuple[str, ...] = ("NODE_FAIL",)
    timezone: str | None = None
    date_order: str | None = None
    """`dmy` or `mdy`, for dates that could be either."""
    time_unit: str | None = None
    """The unit of times that are bare numbers."""
    since: str | None = None
    """The start of the window: `from`, as the user wrote it."""
    until: str | None = None
    """The end of the window: `to`, as the user wrote it."""
    merge: float = 0.0
    """Seconds after a fault within which others, on any node, count as the same one."""


@dataclass(frozen=True)
class Usage:
    """The running time in a log of jobs, which shows faults only on nodes that run a job."""

    times: NDArray[np.float64]
    node_seconds: NDArray[np.float64]
    """The running node-seconds so far, at each of `times`, and linear between them."""
    requeue_gaps: NDArray[np.float64]
    """The seconds from each fault to the same job's next start."""


@dataclass(frozen=True)
class Details:
    """The facts about a log that only `fit` needs. Arrays have an entry for each fault."""

    format: str
    columns: tuple[tuple[str, str], ...]
    """Each role, with the column that was taken for it."""
    origin: datetime | None
    """The start of the window, if the log has dates."""
    causes: NDArray[np.int64]
    cause_names: tuple[str, ...]
    """The names that `causes` indexes. Empty if the log names no causes."""
    unrepaired: NDArray[np.bool_]
    """True for each fault whose node was still down when the log ended."""
    located: NDArray[np.bool_]
    """False where the log does not say which node failed, and one picked at random stands in."""
    usage: Usage | None = None
    start: float = 0.0
    """The start of the window in seconds on the log's own clock."""


@dataclass(frozen=True)
class FaultLog:
    """Faults in order of time, in seconds from the start of the log's window."""

    digest: str
    """A hash of the faults and the window. Two logs are equal if their digests are."""
    length: float = field(compare=False)
    times: NDArray[np.float64] = field(compare=False, repr=False)
    nodes: NDArray[np.int64] = field(compare=False, repr=False)
    """Indices into `node_names`."""
    repairs: NDArray[np.float64] = field(compare=False, repr=False)
    """Each fault's repair time in seconds, or NaN where the log gives no end."""
    node_names: tuple[str, ...] = field(compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """What the user should be told: the columns taken, the rows skipped."""
    details: Details | None = field(default=None, compare=False, repr=False)
    warnings: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Reasons why the log's rate of faults may differ from the fleet's."""

    def sealed(self) -> FaultLog:
        """Return a copy of this log with its digest recomputed."""
        digest = hashlib.sha256(repr((float(self.length), self.node_names)).encode())
        for column in (self.times, self.nodes, self.repairs):
            digest.update(column.ravel().data)
        return replace(self, digest=digest.hexdigest())

    def between(self, start: float, end: float) -> FaultLog:
        """Return the part of the log from `start` to just before `end` seconds, as a new log."""
        part = self._subset((self.times >= start) & ((self.times < end) | (end >= self.length)))
        details = part.details and replace(
            part.details,
            origin=part.details.origin and part.details.origin + timedelta(seconds=start),
            usage=None,
            start=part.details.start + start,
        )
        return replace(part, length=end - start, times=part.times - start, details=details).sealed()

    def only(self, kept: NDArray[np.bool_ | np.intp]) -> FaultLog:
        """Return a log of the faults that `kept` selects, in the same window."""
        return self._subset(kept).sealed()

    def _subset(self, kept: NDArray[np.bool_ | np.intp]) -> FaultLog:
        details = self.details and replace(
            self.details,
            causes=self.details.causes[kept],
            unrepaired=self.details.unrepaired[kept],
            located=self.details.located[kept],
        )
        return replace(
            self,
            times=self.times[kept],
            nodes=self.nodes[kept],
            repairs=self.repairs[kept],
            details=details,
        )
