"""One replication: the jobs' processes, and those that deliver the timeline to them."""

from itertools import groupby

from simcluster.engines.plan import Plan
from simcluster.engines.reference.clock import Clock, Priority, Process
from simcluster.engines.reference.faults import give_notice, strike
from simcluster.engines.reference.job import ClusterState, JobState, Stage
from simcluster.engines.reference.nodes import NodePool, Nodes
from simcluster.engines.reference.racks import RackPool
from simcluster.engines.reference.stops import schedule_stops, start
from simcluster.engines.reference.storage import StoragePool
from simcluster.engines.reference.swaps import lose_rack, review_nodes
from simcluster.engines.reference.tracer import Tracer
from simcluster.timeline.records import Fault, Slowdown, Timeline, expected_at


class Replication:
    """One run of a plan's jobs on one timeline, in SimPy."""

    def __init__(
        self,
        plan: Plan,
        timeline: Timeline,
        number: int,
        clock: Clock,
        tracer: Tracer | None = None,
    ) -> None:
        shared = plan.cluster
        pools = (
            StoragePool(clock, shared.write_bandwidth, shared.node_bandwidth),
            StoragePool(clock, shared.read_bandwidth, shared.node_bandwidth),
        )
        nodes = Nodes()
        if shared.rack_slots:
            nodes = RackPool(clock, plan, self._review_nodes, self._lose_rack)
        elif shared.finite_spares:
            nodes = NodePool(clock, shared.nodes, range(plan.jobs[-1].end_node), self._review_nodes)
        self._plan, self._timeline, self._clock, self._tracer = plan, timeline, clock, tracer
        self._cluster = ClusterState(plan, clock, pools, nodes, set(), tracer, number)
        self.jobs = [JobState(self._cluster, index) for index in range(len(plan.jobs))]

    def run(self, horizon: int) -> bool:
        """Run until every job ends or the horizon comes.

        Return whether a full trace cut it short.
        """
        clock, plan = self._clock, self._plan
        self._send_for_repair([fault for fault in self._timeline.faults if fault.time < 0])
        for deliver in (self._deliver_slowdowns, self._deliver_notices, self._deliver_faults):
            clock.process(deliver())
        processes = [job.launch(start(job)) for job in self.jobs]
        has_maintenance = any(source.planned for source in plan.failures)
        for job in self.jobs:
            swaps = job.plan.swaps
            if (
                has_maintenance
                or swaps.evict_below
                or swaps.heeds_notices
                or job.plan.elastic.groups
                or job.plan.allocation.present
            ):
                clock.process(schedule_stops(job))
        clock.run(until=clock.all_of(processes) | clock.process(self._await_horizon(horizon)))
        was_cut = clock.now < horizon and bool(self._present())
        for job in self.jobs:
            if job.running:
                job.end()
        return was_cut

    def _await_horizon(self, horizon: int) -> Process:
        clock = self._clock
        end = clock.at(horizon, Priority.HORIZON)
        yield end | self._tracer.full.wait() if self._tracer else end
        if not end.processed:
            # Faults may have struck at this instant already, which a horizon must not see.
            yield clock.at(min(clock.now + 1, horizon), Priority.HORIZON)

    def _deliver_slowdowns(self) -> Process:
        slowdowns = self._timeline.slowdowns
        edges = [(s.end, False, s) for s in slowdowns] + [(s.start, True, s) for s in slowdowns]
        for time, together in groupby(sorted(edges), key=lambda edge: edge[0]):
            yield self._clock.at(time, Priority.SLOWDOWNS)
            for _, begins, slowdown in together:
                (self._begin if begins else self._end)(slowdown)

    def _begin(self, slowdown: Slowdown) -> None:
        self._cluster.slowdowns.add(slowdown)
        for job in self._present():
            if job.holds(slowdown):
                job.conditions.add_slowdown(slowdown, self._clock.now)
                self._update_speed(job, "slowdown_start", slowdown)

    def _end(self, slowdown: Slowdown) -> None:
        self._cluster.slowdowns.remove(slowdown)
        for job in self._present():
            if slowdown in job.conditions.slowdowns[slowdown.source]:
                job.conditions.forget(slowdown)
                self._update_speed(job, "slowdown_end", slowdown)

    @staticmethod
    def _update_speed(job: JobState, event: str, slowdown: Slowdown) -> None:
        job.ledger.record(event, slowdown)
        job.update_speed()
        job.changed.fire()

    def _deliver_notices(self) -> Process:
        for notice in self._timeline.notices:
            yield self._clock.at(notice.time, Priority.NOTICES)
            fault = self._timeline.faults[notice.fault]
            if self._plan.cluster.heeds_notices and not self._plan.failures[fault.source].latent:
                # At least 1 ns, or a job would be handed the node just before the fault struck.
                self._cluster.nodes.keep_out(fault, expected_at(fault) + max(fault.repair, 1))
            for job in self._present():
                give_notice(job, fault)

    def _deliver_faults(self) -> Process:
        coming = (fault for fault in self._timeline.faults if fault.time >= 0)
        for time, together in groupby(coming, key=lambda fault: fault.time):
            yield self._clock.at(time, Priority.FAULTS)
            faults = list(together)
            for job in self.jobs:
                if job.running:
                    strike(job, faults)
            if self._plan.cluster.finite_spares:
                self._send_for_repair(faults)

    def _send_for_repair(self, faults: list[Fault]) -> None:
        nodes, now = self._cluster.nodes, self._clock.now
        broken = [fault for fault in faults if self._plan.failures[fault.source].hardware]
        losing = [job for job in self._present() if any(map(job.holds, broken))]
        for fault in broken:
            for job in losing:
                if job.plan.elastic.groups and not job.intact:
                    job.groups.drop(nodes.slots_on(fault, job.slots), fault.source, until=now)
            nodes.keep_out(fault, fault.time + fault.repair)
            nodes.release(nodes.slots_on(fault, range(self._plan.jobs[-1].end_node)))
            if self._tracer:
                self._tracer.add_event(None, now, "repair_start", fault)
                self._tracer.add_event(None, fault.time + fault.repair, "repair_end", fault)
        if isinstance(nodes, RackPool) and self._plan.jobs[0].elastic.groups:
            for fault in broken:
                nodes.refill_elastic(fault, self.jobs[0].groups.any_training)
        for job in losing:
            review_nodes(job)

    def _review_nodes(self, filled: range) -> None:
        review_nodes(self._job_with(filled))

    def _lose_rack(self, slots: range) -> None:
        lose_rack(self._job_with(slots), slots)

    def _job_with(self, slots: range) -> JobState:
        return next(job for job in self.jobs if slots.start in job.slots)

    def _present(self) -> list[JobState]:
        """Return the jobs that hold nodes, which includes those that have yet to start."""
        return [job for job in self.jobs if job.stage is not Stage.ENDED]
