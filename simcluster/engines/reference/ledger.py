"""A job's ledger: each span of its time is charged to a bucket as the span ends."""

from collections import Counter
from typing import NamedTuple

from simcluster.engines.arithmetic import done_in, shortfall_below, time_for
from simcluster.engines.reference.clock import Clock
from simcluster.engines.reference.nodes import Part
from simcluster.engines.reference.tracer import Tracer
from simcluster.engines.trace import Span

_BUCKET_OF = {
    "checkpoint": "checkpoint_stall",
    "local_checkpoint": "checkpoint_stall",
    "resize": "restart",
}
"""The bucket of each state that is not charged to the bucket of its own name."""


class Speeds(NamedTuple):
    """A job's speed after each loss in turn: missing groups, stragglers, overheads and drag."""

    downsized: float
    straggler: float
    overhead: float
    rate: float
    """The work that one second of training does, after all losses."""


class Ledger:
    """One job's totals, its position in its work, and the span that it is in."""

    def __init__(self, clock: Clock, job: int, tracer: Tracer | None) -> None:
        self.totals: Counter[str] = Counter()
        self.source_faults: Counter[int] = Counter()
        self.source_loss: Counter[int | None] = Counter()
        self.source_downsized: Counter[int] = Counter()
        self.position = 0
        """The work done and not rolled back, as of the last span that closed."""
        self.state: str | None = None
        self._clock, self._job, self._tracer = clock, job, tracer
        self._since = 0
        self._stretch = (0, Speeds(1.0, 1.0, 1.0, 1.0))
        self.blamed: int | None = None
        self._blamed_since = 0

    def enter(self, state: str) -> None:
        """End the current span, and begin one in this state."""
        self.charge()
        self.state = state

    def train(self, goal: int, speeds: Speeds) -> int:
        """Start training toward a position, and return how long that would take."""
        self.enter("training")
        self._stretch = (goal - self.position, speeds)
        return time_for(goal - self.position, speeds.rate)

    def charge(self) -> None:
        """Charge the time since the current span opened."""
        state, since, now = self.state, self._since, self._clock.now
        self.state, self._since = None, now
        if state is None or since == now:
            return
        if state == "training":
            buckets = self._settle_training(now - since)
        else:
            buckets = {_BUCKET_OF.get(state, state): now - since}
        for bucket, time in buckets.items():
            self.totals[bucket] += time
        if self._tracer:
            self._tracer.add_span(Span(self._job, since, now, state, buckets))

    def roll_back(self, position: int) -> None:
        """Move back to a position, and charge the work since then as lost."""
        lost, self.position = self.position - position, position
        self.totals["productive"] -= lost
        self.totals["lost_work"] += lost
        self.source_loss[self.blamed] += lost
        if self._tracer:
            self._tracer.lose(self._job, lost)

    def blame(self, source: int | None) -> None:
        """Charge the time that passes and the work that is lost to this source, from now on."""
        self.source_loss[self.blamed] += self._clock.now - self._blamed_since
        self.blamed, self._blamed_since = source, self._clock.now

    def record(self, event: str, part: Part | None = None, count: str | None = None) -> None:
        """Record an event, and add one to a count."""
        if count:
            self.totals[count] += 1
        if self._tracer:
            self._tracer.add_event(self._job, self._clock.now, event, part)

    def _settle_training(self, elapsed: int) -> dict[str, int]:
        left, speeds = self._stretch
        whole = elapsed == time_for(left, speeds.rate)
        work = left if whole else done_in(elapsed, left, speeds.rate)
        self.position += work
        if not (shortfall := elapsed - work):
            return {"productive": work}
        at_size, at_speed, drag = (
            shortfall_below(shortfall, level, speeds.rate) for level in speeds[:3]
        )
        return {
            "productive": work,
            "downsized" if speeds.downsized else "waiting_for_nodes": shortfall - at_size,
            "straggler": at_size - at_speed,
            "overhead": at_speed - drag,
            "checkpoint_drag": drag,
        }
