"""The plan: a scenario as both engines read it, in whole nanoseconds and with no default left."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from simcluster import analytic
from simcluster.analytic.features import Shortcut, allowed_shortcuts
from simcluster.compiled import inline
from simcluster.engines.custom import CustomSchedule
from simcluster.engines.schedules import (
    FIXED,
    SchedulePlan,
    plan_custom,
    plan_schedule,
    rhythm,
    work_of,
)
from simcluster.scenario.derived.ladder import Attempt, attempts, eviction_attempts, requeue_attempt
from simcluster.scenario.derived.rates import copy_stride
from simcluster.scenario.model import Allocation, Delay, Job, Scenario
from simcluster.timeline.draws import NEVER, Distribution, distribution_of, key_of, nanoseconds
from simcluster.timeline.records import Slowdown

NO_POOL, WRITE_POOL, READ_POOL = range(-1, 2)
"""Where a transfer shares bandwidth. One with a fixed time, or alone in its pool, shares none."""


class Rung(NamedTuple):
    """One way to recover: its four delays and its chance of success."""

    detection: Distribution
    reschedule: Distribution
    restart: Distribution
    restore: Distribution
    success: float
    key: int
    requeue: bool
    """Whether it ends the job's allocation."""
    repeats: bool
    """Whether it is tried again if it fails."""
    reschedules: bool
    """Whether it loses the local tiers that do not survive that."""


Ladder = tuple[Rung, ...]
"""The rungs to try, in order. The last always succeeds, or repeats."""


class DurablePlan(NamedTuple):
    """What checkpoints to shared storage cost, and how many are kept."""

    pause: int
    """Without `stall`."""
    write: int
    """With its pool to itself, as is `read`."""
    read: int
    write_pool: int
    read_pool: int
    keep: int
    drag: float
    corrupt: float
    asynchronous: bool
    skips: bool
    varies: bool
    """Whether a save may differ from the next, by the two fields below."""
    fails: float
    stall: Distribution
    """The part of the pause that is drawn."""

    @property
    def shares_storage(self) -> bool:
        """Whether another job's transfers can slow this one's."""
        return (self.write_pool, self.read_pool) != (NO_POOL, NO_POOL)


class TierPlan(NamedTuple):
    """One local checkpoint tier."""

    every: int
    """It takes each checkpoint whose number, from the last durable one, is a multiple of this."""
    stall: int
    cycle_stall: int
    """With the stalls of the faster tiers before its next checkpoint."""
    lag: int
    restore: int
    replica_stride: int
    """A shard's copy is this many nodes on, round the job. With 0 there is no copy."""
    corrupt: float
    survives_reschedule: bool


class LocalPlan(NamedTuple):
    """What the kernel asks of a job's local tiers on its hot paths."""

    tiers: int
    """How many there are."""
    stall: int
    """That of the fastest."""
    repeats: bool
    """Whether their checkpoints keep one rhythm, and each commits before its tier's next."""


class ElasticPlan(NamedTuple):
    """How an elastic job is divided into replica groups."""

    groups: int
    """0 for a job that is not elastic."""
    group_nodes: int
    min_groups: int
    """With fewer it does not train."""
    keeps_state_with: int
    """With fewer it recovers from its checkpoint."""
    resize: int
    shrinks: bool
    keeps_racks: bool
    """Whether a rack that is short stays with the job, since some of it can train on."""


class SwapPlan(NamedTuple):
    """When a job stops to swap out slow or announced parts."""

    evict_below: float
    """0 for a job that evicts nothing."""
    evict_after: int
    notice_margin: int
    """How long before an announced fault the job stops for it. `NEVER` is at once."""
    heeds_notices: bool
    lowest_node: int
    highest_node: int
    """Of those that it starts on."""


class AllocationPlan(NamedTuple):
    """How long a job may hold its nodes, and how long it then waits for them."""

    limit: int
    queue: Distribution
    saves: bool
    present: bool


class JobPlan(NamedTuple):
    """One job. Its slots are numbered from `first_node` up to `end_node`."""

    first_node: int
    end_node: int
    start: int
    work: int
    communication_share: float
    jitter_speed: float
    useful_share: float
    """What overheads leave."""
    schedule: SchedulePlan
    durable: DurablePlan
    local: LocalPlan
    elastic: ElasticPlan
    swaps: SwapPlan
    allocation: AllocationPlan
    key: int
    """With a replication's number, it keys the job's own draws."""
    saves_on_notice: bool
    may_be_corrupt: bool
    """Whether a checkpoint of any tier may be."""
    may_take_fast_path: bool
    may_skip_cycles: bool
    """Whether one checkpoint cycle is like the next, so that they can be multiplied."""


class FailurePlan(NamedTuple):
    """What a failure source's faults do, beyond interrupting a job."""

    outage: Distribution
    hardware: bool
    planned: bool
    latent: bool
    plain: bool
    """Whether it has no outage, and is neither planned nor latent."""


class StragglerPlan(NamedTuple):
    """What a straggler source's slowdowns do."""

    speed: float
    slows_compute: bool
    slows_communication: bool
    nodes: int
    """In one of its parts."""
    whole_nodes: bool
    """False if a part is a GPU."""


class ClusterPlan(NamedTuple):
    """The nodes and the storage that the jobs share."""

    nodes: int
    """Spares included."""
    write_bandwidth: float
    read_bandwidth: float
    node_bandwidth: float
    finite_spares: bool
    heeds_notices: bool
    """Whether any job does, so that announced nodes are not handed out."""
    rack_nodes: int
    rack_slots: int
    """How many nodes of each rack a job needs. 0 if jobs are not bound to racks."""
    bills_held: bool


class Plan(NamedTuple):
    """All that an engine needs but the timeline. Jobs and sources are in the scenario's order."""

    cluster: ClusterPlan
    jobs: tuple[JobPlan, ...]
    failures: tuple[FailurePlan, ...]
    stragglers: tuple[StragglerPlan, ...]
    ladders: tuple[tuple[Ladder, ...], ...]
    """By job and cause. The causes are the failure sources, then an eviction, then a time limit."""
    tiers: tuple[tuple[TierPlan, ...], ...]
    """By job, fastest first."""
    samples: tuple[int, ...]
    """The values of the empirical delays."""
    custom: tuple[CustomSchedule | None, ...]
    """By job: the user's function, if that is its schedule."""

    def uncompiled(self) -> dict[str, str]:
        """The names of the schedules that the kernel cannot call, each with the reason."""
        own = filter(None, self.custom)
        return {each.code.name: why for each in own if isinstance(why := each.compiled, str)}


Draw = Callable[[Delay], Distribution]
"""Makes a delay ready to be drawn from."""


@inline
def can_evict(job: JobPlan, source: StragglerPlan, slowdown: Slowdown) -> bool:
    """Whether a slowdown is slow enough to evict, and its part holds less than the job."""
    swaps = job.swaps
    holds_job = slowdown.first_node <= swaps.lowest_node and swaps.highest_node < slowdown.end_node
    return source.speed <= job.swaps.evict_below and not (holds_job and source.whole_nodes)


def make_plan(scenario: Scenario) -> Plan:
    """Work out everything about a scenario that does not depend on the replication."""
    samples: list[int] = []
    draw = cache(partial(distribution_of, samples=samples))
    tiers = {
        job.name: _tiers(scenario, job) if job.checkpoint.local else () for job in scenario.jobs
    }
    jobs = [_job(scenario, job, tiers[job.name], draw) for job in scenario.jobs]
    return Plan(
        _cluster(scenario),
        _with_shared_pools(jobs),
        tuple(
            FailurePlan(
                draw(source.outage),
                hardware=source.kind == "hardware",
                planned=source.kind == "planned",
                latent=source.latent is not None,
                plain=not (source.outage.mean or source.kind == "planned" or source.latent),
            )
            for source in scenario.failures
        ),
        tuple(
            StragglerPlan(
                source.speed,
                source.affects != "communication",
                source.affects != "compute",
                scenario.cluster.nodes_per_part(source.scope),
                source.scope != "gpu",
            )
            for source in scenario.stragglers
        ),
        tuple(
            (
                *(_ladder(attempts(job, source), draw) for source in scenario.failures),
                _ladder(eviction_attempts(job), draw),
                _ladder((requeue_attempt(job),), draw),
            )
            for job in scenario.jobs
        ),
        tuple(tiers.values()),
        tuple(samples),
        tuple(map(plan_custom, scenario.jobs, (job.schedule for job in jobs))),
    )


def _cluster(scenario: Scenario) -> ClusterPlan:
    storage = scenario.storage
    return ClusterPlan(
        scenario.cluster.nodes_with_spares,
        storage.bandwidth or math.inf,
        storage.read_bandwidth or math.inf,
        storage.node_bandwidth,
        finite_spares=scenario.cluster.spare_nodes is not None,
        heeds_notices=any(job.swaps_on_notice for job in scenario.jobs),
        rack_nodes=scenario.cluster.nodes_per_rack,
        rack_slots=scenario.jobs[0].nodes_per_rack or 0,
        bills_held=scenario.cluster.billing == "held",
    )


def _job(scenario: Scenario, job: Job, tiers: tuple[TierPlan, ...], draw: Draw) -> JobPlan:
    span, shortcuts = job.span(scenario.cluster), allowed_shortcuts(scenario, job)
    allocation, schedule = job.allocation or Allocation(), plan_schedule(scenario, job)
    durable = _durable(scenario, job, draw)
    repeats = all(schedule.kind == FIXED and t.lag <= t.every * schedule.interval for t in tiers)
    return JobPlan(
        job.node_range.start,
        job.node_range.stop,
        nanoseconds(job.start),
        NEVER if job.work is None else work_of(job.work, job),
        job.communication_share,
        analytic.jitter_speed(job, scenario.cluster),
        1 - sum(share for _, share in job.overheads),
        schedule,
        durable,
        LocalPlan(len(tiers), tiers[0].stall if tiers else 0, repeats),
        _elastic(job),
        SwapPlan(
            job.eviction.below if job.eviction else 0.0,
            nanoseconds(job.eviction.after) if job.eviction else 0,
            nanoseconds(job.notice_margin) if job.on_notice == "batch" else NEVER,
            job.swaps_on_notice,
            span[0],
            span[-1],
        ),
        AllocationPlan(
            nanoseconds(allocation.limit),
            draw(allocation.queue),
            allocation.save,
            present=job.allocation is not None,
        ),
        key_of(f"{scenario.run.seed} jobs {job.name}"),
        saves_on_notice=job.on_notice == "save" and job.checkpoint.schedule.kind != "foresight",
        may_be_corrupt=durable.corrupt > 0 or any(tier.corrupt for tier in tiers),
        may_take_fast_path=Shortcut.FAST_PATH in shortcuts,
        may_skip_cycles=Shortcut.CYCLE_SKIP in shortcuts and repeats,
    )


def _elastic(job: Job) -> ElasticPlan:
    if (elastic := job.elastic) is None:
        return ElasticPlan(0, 1, 0, 0, 0, shrinks=False, keeps_racks=False)
    rack = job.nodes_per_rack
    return ElasticPlan(
        job.nodes // elastic.group_nodes,
        elastic.group_nodes,
        elastic.min_groups,
        1 if elastic.below_min == "wait" else elastic.min_groups,
        nanoseconds(elastic.resize),
        elastic.shrink,
        keeps_racks=rack is not None and (elastic.shrink or elastic.group_nodes < rack),
    )


def _durable(scenario: Scenario, job: Job, draw: Draw) -> DurablePlan:
    checkpoint, storage = job.checkpoint, scenario.storage
    if checkpoint.schedule.kind == "foresight":  # A ceiling has the luckiest saves that can be.
        stall = Delay(checkpoint.stall.shortest)
        checkpoint = replace(checkpoint, corrupt=0.0, fails=0.0, stall=stall)
    drawn = Delay()
    if checkpoint.stall.distribution != "fixed":
        drawn, checkpoint = checkpoint.stall, replace(checkpoint, stall=Delay())
    asynchronous = checkpoint.mode == "async"
    can_fall_back = checkpoint.corrupt or any(source.latent for source in scenario.failures)
    return DurablePlan(
        nanoseconds(analytic.pause_time(replace(job, checkpoint=checkpoint), scenario.cluster)),
        nanoseconds(analytic.write_time(job, storage)),
        nanoseconds(analytic.read_time(job, storage)),
        WRITE_POOL if checkpoint.size else NO_POOL,
        READ_POOL if storage.read_bandwidth else WRITE_POOL,
        checkpoint.keep if can_fall_back else 1,
        checkpoint.drag if asynchronous else 0.0,
        checkpoint.corrupt,
        asynchronous,
        skips=asynchronous and checkpoint.overlap == "skip",
        varies=bool(drawn.mean or checkpoint.fails),
        fails=checkpoint.fails,
        stall=draw(drawn),
    )


def _tiers(scenario: Scenario, job: Job) -> tuple[TierPlan, ...]:
    tiers: list[TierPlan] = []
    for tier, every in zip(
        job.checkpoint.tiers, rhythm(analytic.intervals(scenario, job)), strict=False
    ):
        stall, between = nanoseconds(tier.stall), 0
        if tiers:
            faster = tiers[-1]
            between = every // faster.every * faster.cycle_stall - faster.stall
        tiers.append(
            TierPlan(
                every,
                stall,
                min(stall + between, NEVER),
                nanoseconds(tier.lag),
                nanoseconds(tier.restore),
                copy_stride(job.nodes_per_rack or scenario.cluster.nodes_per_rack, tier)
                % job.nodes,
                tier.corrupt,
                tier.survives_reschedule,
            )
        )
    return tuple(tiers)


def _ladder(rungs: tuple[Attempt, ...], draw: Draw) -> Ladder:
    return tuple(
        Rung(
            draw(rung.detection),
            draw(rung.reschedule),
            draw(rung.restart),
            draw(rung.restore),
            rung.success,
            key_of(rung.name),
            rung.requeue,
            rung.repeats,
            rung.reschedules,
        )
        for rung in rungs
    )


def _with_shared_pools(jobs: list[JobPlan]) -> tuple[JobPlan, ...]:
    """The jobs, with `NO_POOL` in place of each pool that no other job uses."""
    used = [
        {pool for pool, time in ((d.write_pool, d.write), (d.read_pool, d.read)) if time}
        for d in (job.durable for job in jobs)
    ]
    shared = {pool for pool in (WRITE_POOL, READ_POOL) if sum(pool in own for own in used) > 1}

    def durable(d: DurablePlan, own: set[int]) -> DurablePlan:
        write, read = (p if p in own & shared else NO_POOL for p in (d.write_pool, d.read_pool))
        return d._replace(write_pool=write, read_pool=read)

    pairs = zip(jobs, used, strict=True)
    return tuple(job._replace(durable=durable(job.durable, own)) for job, own in pairs)
