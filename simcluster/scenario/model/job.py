"""The keys of a training job."""

# The dicts in these classes are class variables of `Model`.
# ruff: noqa: RUF012

import math
from dataclasses import replace
from typing import Any, Literal

from simcluster.scenario.model import limits
from simcluster.scenario.model.checkpoint import Checkpoint
from simcluster.scenario.model.cluster import Cluster
from simcluster.scenario.model.declaration import REQUIRED, Listed, Model, Named, key
from simcluster.scenario.model.delay import Delay
from simcluster.scenario.model.recovery import Recovery
from simcluster.scenario.model.values import (
    CHOICE,
    DEADLINE,
    DURATION,
    PART_SHARE,
    PARTS,
    PARTS_OR_ALL,
    POSITIVE,
    SHARE,
    SOME_SHARE,
    SOME_TIME,
    TEXT,
    WORK,
    YES_OR_NO,
    Steps,
)


class Elastic(Model):
    """Settings of an elastic job, which trains on without the replica groups that faults hit."""

    group_nodes: int = key(PARTS, "The nodes in one replica group.")
    min_groups: int = key(PARTS, "The fewest groups that it trains with.", "1", better="lower")
    resize: float = key(
        DURATION, "The pause when a group leaves or rejoins.", "0 s", better="lower"
    )
    below_min: Literal["restart", "wait"] = key(
        CHOICE,
        "With fewer than min_groups: recover from the checkpoint, or keep the state and wait.",
        "restart",
    )
    shrink: bool = key(
        YES_OR_NO, "Whether a group that lacks nodes trains on with those that it has.", "false"
    )


class Eviction(Model):
    """Rule by which a job evicts a straggling part: how slow, and after how long."""

    below: float = key(SOME_SHARE, "A part at this speed or under is evicted.")
    after: float = key(DURATION, "How long it takes to notice.", "0 s", better="lower")


class Allocation(Model):
    """A scheduler's time limit on a job, with the wait in the queue that follows it."""

    limit: float = key(
        SOME_TIME.with_words(forever=math.inf), "The length of one.", "forever", better="higher"
    )
    queue: Delay = key(
        Delay,
        "The wait for each but the first. Without it, a published one.",
        None,
        unset=Delay(),
        better="lower",
    )
    save: bool = key(
        YES_OR_NO,
        "Whether the job saves so as to commit at the limit. If not, it loses its unsaved work.",
        "true",
    )


PACE_KEYS = ("tokens_per_step", "tokens_per_gpu_second")


class Phase(Model):
    """A stretch of a job's work at a pace of its own, such as a batch ramp or a longer context."""

    alternatives = (("work", "tokens"), PACE_KEYS)
    needs_alternative = True

    name: str = key(TEXT, "Names it in results and overrides. Without it, its number.", None)
    work: float = key(WORK, "The healthy training that it needs.", None, unset=0.0)
    tokens: float | None = key(POSITIVE, "What it must train, in place of work.", None)
    """None once a scenario is built, when `work` holds what they come to."""
    step_time: float | None = key(SOME_TIME, "One step. Without it, the job's.", None)
    tokens_per_step: float | None = key(POSITIVE, "Its batch. Needs its own step_time.", None)
    tokens_per_gpu_second: float | None = key(
        POSITIVE, "The healthy pace of one GPU. With neither, the job's pace holds.", None
    )


def tokens_a_second(pace: Any, gpus: int) -> float | None:
    """Return the throughput of a job or a phase on so many GPUs, or None if it gives no pace."""
    if pace.tokens_per_step and pace.step_time:
        return pace.tokens_per_step / pace.step_time
    return pace.tokens_per_gpu_second and pace.tokens_per_gpu_second * gpus


class Job(Model):
    """A training job, whose slots for nodes are numbered from `first_node`."""

    alternatives = (("gpus", "nodes"), ("work", "tokens", "phases"), PACE_KEYS)
    needs = {"work_gpus": ("work", "tokens", "phases", "step_time")}
    listed_first = ("gpus", "nodes", "nodes_per_rack", "work", "work_gpus", "tokens", *PACE_KEYS)

    name: str
    first_node: int
    gpus = key(PARTS_OR_ALL, "Its size in GPUs. Each of several jobs needs a size.", "all")
    nodes: int = key(PARTS_OR_ALL, "Its size in nodes.", "all", unset=REQUIRED)
    checkpoint: Checkpoint = key(
        Checkpoint, "Replaces the top-level section, key by key.", None, unset=Checkpoint()
    )
    recovery: Recovery = key(
        Recovery, "Replaces the top-level section, key by key.", None, unset=Recovery()
    )
    work: float | None = key(
        WORK, "The healthy training that it needs. Without it the job runs to the horizon.", None
    )
    work_gpus = key(
        PARTS.with_words(auto=None, any=0),
        "The size at which work and step_time hold. At another size they scale perfectly. auto is "
        "the file's own size, and any turns scaling off.",
        "auto",
    )
    start: float = key(DURATION, "When it begins.", "0 s")
    step_time: float | None = key(
        SOME_TIME, "One step. Intervals are rounded to whole steps.", None
    )
    communication_share: float = key(SHARE, "The share of a step spent communicating.", "0%")
    deadline: float | None = key(
        DEADLINE,
        "How long after its start the work should be done. With run.begins it may be a date, "
        "which means the end of that day.",
        None,
    )
    elastic: Elastic | None = key(Elastic, "Trains on without the groups that were hit.", None)
    eviction: Eviction | None = key(Eviction, "Saves, swaps a slow part out and restarts.", None)
    jitter: float = key(
        SHARE, "The standard deviation of a GPU's step time, over its mean.", "0%", better="lower"
    )
    overheads: tuple[tuple[str, float], ...] = key(
        Named(PART_SHARE, "overhead", 100),
        "Shares of training time spent on other things, such as evaluation.",
        {},
        better="lower",
    )
    on_notice: Literal["ignore", "now", "batch", "save"] = key(
        CHOICE,
        "now and batch swap an announced part out, at once or with others. "
        "save takes a durable checkpoint at once, and trains on.",
        "ignore",
    )
    notice_margin: float = key(DURATION, "batch stops when the first fault is this near.", "1 h")
    mfu: float | None = key(SOME_SHARE, "Model FLOPs utilization, for model goodput.", None)
    tokens_per_step: float | None = key(POSITIVE, "For the count of tokens trained.", None)
    allocation: Allocation | None = key(
        Allocation, "A time limit, after which it waits in a queue and restarts.", None
    )
    nodes_per_rack: int | None = key(
        PARTS,
        "Binds it to racks: it needs so many healthy nodes in each, and the others are its spares.",
        None,
    )
    tokens = key(POSITIVE, "What it must train, in place of work, such as 15T.", None)
    tokens_per_gpu_second: float | None = key(
        POSITIVE, "The healthy pace of one GPU, so that tokens follow the job's size.", None
    )
    phases: tuple[Phase, ...] = key(
        Listed(Phase, "phases", limits.PHASES, "name"),
        "The stretches of its work in order, each at its own pace, in place of work or tokens.",
        None,
        unset=(),
    )
    """With phases, `work` is their sum, and `step_time` is the longest one's if all have one."""

    def to_keys(self) -> dict[str, Any]:
        left_out = ("work", "step_time") if self.phases else ("phases",)
        return super().to_keys() | dict.fromkeys(left_out)

    @property
    def by_phase(self) -> list["Job"]:
        """The job with the step time of each of its phases, or else the job itself."""
        return [replace(self, step_time=phase.step_time) for phase in self.phases] or [self]

    @property
    def swaps_on_notice(self) -> bool:
        """Whether the job stops to swap out a part when its fault is announced."""
        return self.on_notice in ("now", "batch")

    @property
    def groups(self) -> int:
        """Number of replica groups. A job that is not elastic has one."""
        return self.nodes // self.elastic.group_nodes if self.elastic else 1

    @property
    def node_range(self) -> range:
        """Indices of the job's node slots. A job not bound to racks starts on those nodes."""
        return range(self.first_node, self.first_node + self.nodes)

    def span(self, cluster: Cluster) -> range:
        """Return the nodes that the job starts on, with the spares in any racks it is bound to."""
        own = self.nodes_per_rack or cluster.nodes_per_rack
        first, end = self.first_node, self.first_node + self.nodes
        return range(first * cluster.nodes_per_rack // own, end * cluster.nodes_per_rack // own)

    def parts(self, cluster: Cluster, scope: str) -> int:
        """Return the number of parts of a scope, such as racks, that the job runs on."""
        nodes = self.node_range if cluster.nodes_per_part(scope) == 1 else self.span(cluster)
        return len(cluster.parts_on(scope, nodes))

    def seconds_of(self, work: float) -> float:
        """Return an amount of work in seconds, whether it is given in seconds or in `Steps`."""
        return work * (self.step_time or 0.0) if isinstance(work, Steps) else work

    def tokens_a_second(self, cluster: Cluster) -> float | None:
        """Return the job's throughput at full speed, or None if the scenario does not give it.

        With phases it is the mean over the whole work.
        """
        if not self.phases:
            return tokens_a_second(self, self.nodes * cluster.gpus_per_node)
        paces = self.phase_paces(cluster)
        tokens = sum(pace * phase.work for pace, phase in zip(paces, self.phases, strict=False))
        return tokens / self.work if paces and self.work else None

    def phase_paces(self, cluster: Cluster) -> list[float]:
        """Return the tokens a second in each phase, or none unless all of them give it."""
        paces = [tokens_a_second(each, self.nodes * cluster.gpus_per_node) for each in self.phases]
        return [pace for pace in paces if pace] if all(paces) else []
