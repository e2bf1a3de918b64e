"""The slowdowns, notices and silent corruption that affect a job.

They set its speed and the time of its next planned stop.
"""

from collections.abc import Sequence
from typing import NamedTuple

from simcluster.engines.plan import JobPlan, StragglerPlan, can_evict
from simcluster.engines.reference.nodes import Part
from simcluster.timeline.records import Fault, Slowdown, expected_at


class StopReason(NamedTuple):
    """A reason for a planned stop: maintenance, an announced fault or a slow part."""

    known_at: int
    """The time from which any stop of the job also swaps this part out."""
    stop_at: int
    """The time at which the job stops just for this reason."""


class Conditions:
    """The slowdowns, announced faults and silent corruption that currently affect one job."""

    def __init__(self, plan: JobPlan, stragglers: Sequence[StragglerPlan]) -> None:
        self.slowdowns: list[dict[Slowdown, None]] = [{} for _ in stragglers]
        """The slowdowns that currently reach the job, by straggler source."""
        self.stop_reasons: dict[Part, StopReason] = {}
        self.swapped: set[Part] = set()
        """Faults and slowdowns that no longer reach the job, since it swapped their parts out."""
        self.taints: dict[Fault, int] = {}
        """For each latent fault, the position up to which the work is clean."""
        self._plan, self._stragglers = plan, stragglers

    def add_slowdown(self, slowdown: Slowdown, now: int) -> None:
        """Record that a slowdown reaches the job, and plan its eviction if it is slow enough."""
        self.slowdowns[slowdown.source][slowdown] = None
        swaps = self._plan.swaps
        if can_evict(self._plan, self._stragglers[slowdown.source], slowdown):
            noticed = max(now, self._plan.start) + swaps.evict_after
            self.stop_reasons[slowdown] = StopReason(noticed, noticed)

    def announce(self, fault: Fault, now: int) -> None:
        """Plan a stop for a coming fault, or for maintenance."""
        stop_at = max(now, expected_at(fault) - self._plan.swaps.notice_margin)
        self.stop_reasons[fault] = StopReason(now, stop_at)

    def forget(self, part: Part) -> None:
        self.stop_reasons.pop(part, None)
        if isinstance(part, Slowdown):
            self.slowdowns[part.source].pop(part, None)

    def known(self, now: int) -> list[Part]:
        """Return the parts that a stop at this time would swap out."""
        return [part for part, reason in self.stop_reasons.items() if reason.known_at <= now]

    def most_urgent(self) -> Part:
        return min(self.stop_reasons, key=lambda part: (self.stop_reasons[part].stop_at, part.key))

    def next_stop(self) -> int | None:
        return min((reason.stop_at for reason in self.stop_reasons.values()), default=None)

    def oldest_taint(self) -> tuple[int, int]:
        """Return the position at which silent corruption first spoilt the work, and its source."""
        return min((clean, fault.source) for fault, clean in self.taints.items())

    def note_rollback(self, position: int) -> None:
        """Mark work redone after a rollback as corrupt too, since the faulty part remains."""
        for fault, clean in self.taints.items():
            self.taints[fault] = min(clean, position)
