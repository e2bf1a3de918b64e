"""Swap slow and announced parts out of a job that has stopped."""

from simcluster.engines.reference.job import JobState
from simcluster.engines.reference.nodes import Part
from simcluster.timeline.records import Slowdown, is_false


def swap_out_known(job: JobState) -> None:
    """Swap out every announced part and every noticed slow one, at no further cost in time."""
    known = job.conditions.known(job.clock.now)
    for part in known:
        job.conditions.forget(part)
        if isinstance(part, Slowdown):
            job.ledger.record("eviction", part, count="evictions")
            job.nodes.keep_out(part, part.end)
            _swap_out(job, part)
        elif not job.cluster.plan.failures[part.source].planned:
            if not is_false(part):
                job.ledger.record("avoided_fault", part, count="avoided_faults")
            _swap_out(job, part)
    if known:
        job.roll_back(job.checkpoints.newest)
        review_nodes(job)


def _swap_out(job: JobState, part: Part) -> None:
    job.conditions.swapped.add(part)
    job.checkpoints.destroy(job.nodes.slots_on(part, job.slots))
    job.nodes.release(job.nodes.slots_on(part, job.slots))


def lose_rack(job: JobState, slots: range) -> None:
    """Record that the job released a rack, and lose the local checkpoints on its nodes."""
    job.ledger.record("rack_let_go", count="racks_let_go")
    if any(tier.held for tier in job.checkpoints.tiers):
        job.checkpoints.destroy(slots)
        job.roll_back(job.checkpoints.newest)


def review_nodes(job: JobState) -> None:
    """After a change of nodes, drop the slowdowns that the job left and add those that it met."""
    job.count_unbilled()
    conditions = job.conditions
    reaching = {s for s in job.cluster.slowdowns if s not in conditions.swapped and job.holds(s)}
    before = {slowdown for of_source in conditions.slowdowns for slowdown in of_source}
    for slowdown in sorted(before - reaching):
        conditions.forget(slowdown)
        job.ledger.record("slowdown_end", slowdown)
    for slowdown in sorted(reaching - before):
        conditions.add_slowdown(slowdown, job.clock.now)
        job.ledger.record("slowdown_start", slowdown)
    job.changed.fire()
