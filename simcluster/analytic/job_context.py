"""A job in its scenario, with the tests and the edits that the table of features is written in."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from simcluster.analytic.job_terms import Terms, terms
from simcluster.scenario.derived.intervals import Intervals, intervals
from simcluster.scenario.derived.ladder import attempts
from simcluster.scenario.derived.rates import source_rate, unplanned_rate
from simcluster.scenario.model import (
    Checkpoint,
    Delay,
    Failure,
    Job,
    LocalTier,
    Recovery,
    Renewal,
    Rung,
    Scenario,
    Script,
    Straggler,
    Window,
)


@dataclass(frozen=True)
class JobContext:
    """One job of a scenario. Each edit returns a new scenario that holds this job alone."""

    scenario: Scenario
    job: Job

    @cached_property
    def intervals(self) -> Intervals:
        return intervals(self.scenario, self.job)

    @cached_property
    def terms(self) -> Terms:
        return terms(self.scenario, self.job)

    @cached_property
    def failures(self) -> list[Failure]:
        """The sources whose faults can reach the job."""
        return list(filter(self.reached_by, self.scenario.failures))

    @property
    def checkpoint(self) -> Checkpoint:
        return self.job.checkpoint

    @property
    def durable(self) -> bool:
        """Whether the job takes durable checkpoints."""
        return self.intervals.durable < math.inf

    @property
    def local(self) -> bool:
        """Whether it takes local ones."""
        return any(interval < math.inf for interval in self.intervals.tiers)

    @property
    def meets_hardware_faults(self) -> bool:
        return any(failure.kind == "hardware" for failure in self.failures)

    def with_pooled_spares(self) -> Scenario:
        """No job is bound to racks. Their larger parts then fail more often, to match."""
        cluster = self.scenario.cluster
        jobs = tuple(replace(job, nodes_per_rack=None) for job in self.scenario.jobs)
        pooled = replace(self.job, nodes_per_rack=None)

        def as_often(failure: Failure) -> Failure:
            if not isinstance(failure.arrivals, Renewal):
                return failure
            fewer = pooled.parts(cluster, failure.scope) / self.job.parts(cluster, failure.scope)
            arrivals = replace(failure.arrivals, mtbf=failure.arrivals.mtbf * fewer)
            return replace(failure, arrivals=arrivals)

        failures = tuple(map(as_often, self.scenario.failures))
        return replace(self.scenario, jobs=jobs, failures=failures)

    def reached_by(self, source: Failure | Straggler) -> bool:
        """False for a script whose events are all on other jobs' parts."""
        if not isinstance(source.arrivals, Script):
            return True
        parts = self.scenario.cluster.parts_on(source.scope, self.job.span(self.scenario.cluster))
        return any(part in parts for _, part in source.arrivals.events)

    def slowed_by(self, straggler: Straggler) -> bool:
        """Whether a straggler costs the job time, by its speed or by an eviction."""
        share = self.job.communication_share
        exposed = {"all": 1.0, "compute": 1 - share, "communication": share}[straggler.affects]
        slows = straggler.speed < 1 and exposed > 0
        return self.reached_by(straggler) and bool(self.job.eviction or slows)

    def contends_for_storage(self) -> bool:
        """Whether the transfers of this job and of others can together fill the storage."""
        storage, jobs = self.scenario.storage, self.scenario.jobs
        writers = [other for other in jobs if other.checkpoint.size]
        readers = [other for other in jobs if other.checkpoint.restore_size]
        pools = [(storage.bandwidth, writers + readers)]
        if storage.read_bandwidth:
            pools = [(storage.bandwidth, writers), (storage.read_bandwidth, readers)]
        for bandwidth, users in pools:
            nodes = {user.name: user.nodes for user in users}
            demand = sum(nodes.values()) * storage.node_bandwidth
            if self.job.name in nodes and len(nodes) > 1 and demand > (bandwidth or math.inf):
                return True
        return False

    def recovery_varies(self) -> bool:
        """Whether the first rung takes a random time, or another time for another source."""
        rungs = [rung for failure in self.failures for rung in attempts(self.job, failure)[:1]]
        phases = {(rung.detection, rung.reschedule, rung.restart, rung.restore) for rung in rungs}
        return len(phases) > 1 or any(d.distribution != "fixed" for each in phases for d in each)

    def alone(self) -> Scenario:
        """Without the other jobs, and without the sources that reach only them."""
        stragglers = tuple(filter(self.reached_by, self.scenario.stragglers))
        return replace(self.with_job(), failures=tuple(self.failures), stragglers=stragglers)

    def with_job(self, **changes: Any) -> Scenario:
        return replace(self.scenario, jobs=(replace(self.job, **changes),))

    def with_checkpoint(self, **changes: Any) -> Scenario:
        return self.with_job(checkpoint=replace(self.checkpoint, **changes))

    def with_recovery(self, change: Callable[[Recovery], Recovery]) -> Scenario:
        """With the recovery of every source changed."""
        failures = (replace(each, recovery=change(each.recovery)) for each in self.failures)
        return replace(self.scenario, failures=tuple(failures))

    def with_tiers(self, tiers: Iterable[LocalTier]) -> Scenario:
        return self.with_job(checkpoint=self.checkpoint.with_tiers(tiers))

    def with_every_tier(self, **changes: Any) -> Scenario:
        return self.with_tiers(replace(tier, **changes) for tier in self.checkpoint.tiers)

    def with_one_tier(self) -> Scenario:
        """Without its local tier or, if that is all it has, with a durable one just as cheap."""
        (local,) = self.checkpoint.tiers
        if self.checkpoint.interval != "never":
            return self.with_checkpoint(local=())
        restoring = self.with_recovery(lambda own: replace(own, restore=Delay(local.restore)))
        durable = Checkpoint(interval=local.interval, stall=Delay(local.stall))
        return JobContext(restoring, self.job).with_job(checkpoint=durable)

    def with_drag_as_pause(self) -> Scenario:
        """With the work that a background write's drag costs added to the pause instead."""
        delta, pause = self.terms.delta, self.terms.pause
        stall = Delay(self.checkpoint.stall.mean + delta - pause)
        return self.scenario if delta == pause else self.with_checkpoint(drag=0.0, stall=stall)

    def mean_recovery(self, *, absorbing: bool = True) -> Recovery:
        """A recovery of fixed length and the same mean. Unless `absorbing`, it is all restart."""
        own = self.terms
        first, restart = (own.deaf, own.redo) if absorbing else (0.0, own.recovery)
        exposed = Delay(max(0.0, restart - own.read))
        return Recovery(Delay(first), Delay(), exposed, Delay(), (Rung("recovery"),))


@dataclass(frozen=True)
class SourceContext:
    """One source of faults as a job meets it. Each edit returns a new source, or None for none."""

    scenario: Scenario
    job: Job
    failure: Failure

    @property
    def arrivals(self) -> Any:
        """None for maintenance, whose timing no formula depends on."""
        return None if self.failure.kind == "planned" else self.failure.arrivals

    @property
    def renewal(self) -> Renewal:
        """The arrivals if they are drawn, and else plain ones that have no feature."""
        return self.arrivals if isinstance(self.arrivals, Renewal) else Renewal(math.inf)

    @property
    def misses_part_of_run(self) -> bool:
        window = self.failure.active
        return window.start > self.job.start or window.end < self.scenario.run.horizon

    def with_renewal(self, **changes: Any) -> Failure:
        return replace(self.failure, arrivals=replace(self.renewal, **changes))

    def without_false_notices(self) -> Failure:
        assert self.failure.notice
        return replace(self.failure, notice=replace(self.failure.notice, precision=1.0))

    def with_mean_recovery(self) -> Failure:
        """With a recovery of fixed length in place of its ladder."""
        alone = JobContext(replace(self.scenario, failures=(self.failure,)), self.job)
        return replace(self.failure, recovery=alone.mean_recovery())

    def at_mean_rate(self) -> Failure | None:
        """As a random source that reaches the job at the same mean rate, at all times."""
        return self._at_rate(source_rate(self.scenario, self.job, self.failure))

    def unannounced(self) -> Failure | None:
        """With only those faults that come without the time to save first."""
        rest = self._at_rate(unplanned_rate(self.scenario, self.job, self.failure))
        return rest and replace(rest, notice=None)

    def _at_rate(self, rate: float) -> Failure | None:
        if not rate:
            return None
        parts = self.job.parts(self.scenario.cluster, self.failure.scope)
        return replace(self.with_renewal(mtbf=parts / rate), active=Window())
