"""The keys of `recovery`: its four phases, and the ladder."""

from typing import Any, Literal, get_args

from simcluster.scenario.model import limits
from simcluster.scenario.model.declaration import Listed, Model, key
from simcluster.scenario.model.delay import Delay
from simcluster.scenario.model.values import SHARE, TEXT, YES_OR_NO, one_of

Kind = Literal["hardware", "network", "software", "application", "false_alarm", "planned"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_DETECTION = key(
    Delay, "From the fault until it is noticed, as by an NCCL timeout.", None, better="lower"
)
_RESCHEDULE = key(Delay, "Diagnosing, excluding the node and getting nodes.", None, better="lower")
_RESTART = key(Delay, "Starting containers, processes and communicators.", None, better="lower")
_RESTORE = key(Delay, "The fixed part of loading a checkpoint.", None, better="lower")
PHASES = ("detection", "reschedule", "restart", "restore")


class Rung(Model):
    """One step of a recovery ladder. A delay that is None comes from the enclosing `Recovery`."""

    name: str = key(TEXT, "Names the rung. Rungs of one name share random draws.")
    detection: Delay | None = _DETECTION
    reschedule: Delay | None = _RESCHEDULE
    restart: Delay | None = _RESTART
    restore: Delay | None = _RESTORE
    handles: tuple[Kind, ...] = key(
        Listed(one_of(KINDS), "kinds", 100), "The kinds of fault that it is tried on.", list(KINDS)
    )
    success: float = key(
        SHARE,
        "The chance that it works. If not, the next rung is tried, or the last one again.",
        "100%",
        better="higher",
    )
    requeue: bool = key(YES_OR_NO, "Whether it ends the allocation; see job.allocation.", "false")

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Rung":
        return super().from_keys(keys, handles=tuple(k for k in KINDS if k in keys.handles))


class Recovery(Model):
    """Delays between a fault and the next training step.

    In a source's own recovery, a delay that is None comes from the job's.
    """

    detection: Delay | None = _DETECTION
    reschedule: Delay | None = _RESCHEDULE
    restart: Delay | None = _RESTART
    restore: Delay | None = _RESTORE
    ladder: tuple[Rung, ...] | None = key(
        Listed(Rung, "rungs", limits.RUNGS, "name"),
        "Ways to recover, tried in order. A rung may give any of the four times, and takes the "
        "rest from this section, except that detection is paid once.",
        None,
    )

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> "Recovery":
        return super().from_keys(keys, ladder=keys.ladder or None, **derived)
