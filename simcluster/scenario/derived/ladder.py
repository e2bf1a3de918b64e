"""Resolve a recovery ladder: the rungs that a job tries after a fault, with all their delays."""

from dataclasses import dataclass, replace

from simcluster.scenario.model import Delay, Failure, Job, Kind, Recovery, Rung
from simcluster.scenario.model.limits import LAST_SUCCESS

_PLAIN = (Rung("recovery"),)


@dataclass(frozen=True)
class Attempt:
    """One rung of a recovery ladder, with its delays resolved for one job and one source."""

    name: str
    detection: Delay
    reschedule: Delay
    restart: Delay
    restore: Delay
    success: float
    requeue: bool
    repeats: bool = False
    """Whether this entry stands for all the retries of a last rung that can fail."""

    @property
    def reschedules(self) -> bool:
        """Whether the job gets its nodes anew on this rung, and so may lose their host memory."""
        return self.requeue or self.reschedule.mean > 0

    @property
    def tries(self) -> float:
        """Mean number of times that this rung is tried, once a recovery reaches it."""
        return 1 / max(self.success, LAST_SUCCESS) if self.repeats else 1.0


def attempts(job: Job, failure: Failure) -> tuple[Attempt, ...]:
    """Return the rungs that a job tries after this source's fault, in order.

    A recovery without a ladder is one rung.
    """
    return _attempts(job, failure.recovery, failure.kind)


def recovery_time(job: Job, failure: Failure, restore: float | None = None) -> float:
    """Return the mean time from a fault to training again, if nodes are at hand.

    `restore` replaces each rung's own restore time, as a local tier's does.
    """
    time, reached = 0.0, 1.0
    for rung in attempts(job, failure):
        down = max(rung.detection.mean + rung.reschedule.mean, 0 if time else failure.outage.mean)
        loading = rung.restore.mean if restore is None else restore
        time += reached * rung.tries * (down + rung.restart.mean + loading)
        reached *= 1 - rung.success
    return time


def eviction_attempts(job: Job) -> tuple[Attempt, ...]:
    """Return the rungs for evicting a slow part, which are those for a hardware fault."""
    return _attempts(job, Recovery(), "hardware")


def requeue_attempt(job: Job) -> Attempt:
    """Return the rung by which a job restarts after its allocation's time limit.

    It is the one most like a fresh launch, with no detection or reschedule, and it always succeeds.
    """
    rungs = job.recovery.ladder or _PLAIN
    rung = max(rungs, key=lambda rung: (rung.requeue, "hardware" in rung.handles))
    attempt = _attempt(job, Recovery(), rung, Delay())
    return replace(attempt, reschedule=Delay(), success=1.0, requeue=True)


def _attempts(job: Job, source: Recovery, kind: Kind) -> tuple[Attempt, ...]:
    own = job.recovery
    rungs = [rung for rung in source.ladder or own.ladder or _PLAIN if kind in rung.handles]
    if not rungs:
        return ()
    # The fault is detected once; a later try pays only the detection that its rung states.
    found = [
        _attempt(job, source, rungs[0], source.detection or rungs[0].detection or own.detection)
    ]
    found += (_attempt(job, source, rung, rung.detection) for rung in rungs[1:])
    if rungs[-1].success < 1:
        found.append(replace(_attempt(job, source, rungs[-1], rungs[-1].detection), repeats=True))
    return tuple(found)


def _attempt(job: Job, source: Recovery, rung: Rung, detection: Delay | None) -> Attempt:
    own = job.recovery
    return Attempt(
        rung.name,
        detection or Delay(),
        source.reschedule or rung.reschedule or own.reschedule or Delay(),
        source.restart or rung.restart or own.restart or Delay(),
        source.restore or rung.restore or own.restore or Delay(),
        rung.success,
        rung.requeue and job.allocation is not None,
    )
