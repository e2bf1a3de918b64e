"""Which rungs a job tries after a source's fault, with every delay settled."""

from dataclasses import dataclass, replace

from simcluster.scenario.model import Delay, Failure, Job, Kind, Recovery, Rung
from simcluster.scenario.model.limits import LAST_SUCCESS

_PLAIN = (Rung("recovery"),)


@dataclass(frozen=True)
class Attempt:
    name: str
    detection: Delay
    reschedule: Delay
    restart: Delay
    restore: Delay
    success: float
    requeue: bool
    repeats: bool = False
    """Whether it stands for every further try of a last rung that can fail."""

    @property
    def reschedules(self) -> bool:
        """Whether the job is given its nodes anew, and so loses memory that goes with them."""
        return self.requeue or self.reschedule.mean > 0

    @property
    def tries(self) -> float:
        """How often it is tried on average, once it is reached."""
        return 1 / max(self.success, LAST_SUCCESS) if self.repeats else 1.0


def attempts(job: Job, failure: Failure) -> tuple[Attempt, ...]:
    """The rungs that handle this source's kind, in order. Plain recovery is one rung."""
    return _attempts(job, failure.recovery, failure.kind)


def eviction_attempts(job: Job) -> tuple[Attempt, ...]:
    """Swapping out a slow part takes what swapping out a broken one does."""
    return _attempts(job, Recovery(), "hardware")


def requeue_attempt(job: Job) -> Attempt:
    """How a job comes back after its time limit: as by the rung that most resembles a launch."""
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
