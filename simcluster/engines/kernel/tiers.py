"""A job's local checkpoint tiers: which take a checkpoint, and which are whole after a fault."""

from simcluster.compiled import helper, inline
from simcluster.engines.kernel.nodes import Part, candidate_nodes, slot_of
from simcluster.engines.kernel.state import HIT_IN, NONE, F, Job, Tier, World


@inline
def slowest_due(world: World, job: Job, since_durable: int) -> int:
    """The slowest tier that takes this checkpoint. All take a durable one, whose number is 0."""
    number = job.plan.local.tiers - 1
    while number and since_durable % world.tiers[job.index, number].plan.every:
        number -= 1
    return number


@helper
def refresh_local(world: World, job: Job, since_durable: int, now: int) -> None:
    """Take a checkpoint at the current position, in the tiers that are due."""
    for number in range(slowest_due(world, job, since_durable) + 1):
        tier = world.tiers[job.index, number]
        _settle(tier, now)
        tier.newer, tier.newer_since_durable = job.position, since_durable
        tier.commits_at = now + tier.plan.lag


@helper
def settle_local(world: World, job: Job) -> None:
    """The job stops, and with it the local checkpoints that have yet to commit."""
    for number in range(job.plan.local.tiers):
        _settle(world.tiers[job.index, number], job.since)
    _find_newest(world, job)


@inline
def _settle(tier: Tier, now: int) -> None:
    if tier.newer != NONE and tier.commits_at <= now:
        tier.position, tier.since_durable = tier.newer, tier.newer_since_durable
    tier.newer = NONE


@helper
def note_skipped(world: World, job: Job, slowest: int, due: int) -> None:
    """Cycles were skipped, up to checkpoint `due`. These tiers hold their last one before it."""
    for number in range(slowest + 1):
        tier = world.tiers[job.index, number]
        tier.position = job.position - tier.plan.every * job.plan.schedule.interval
        tier.since_durable, tier.newer = due - tier.plan.every, NONE


@helper
def _find_newest(world: World, job: Job) -> None:
    job.local = NONE
    for number in range(job.plan.local.tiers):
        if world.tiers[job.index, number].position > job.local:
            job.local, job.tier = world.tiers[job.index, number].position, number


@inline
def restores_locally(job: Job) -> bool:
    """Whether a local checkpoint is whole, and no durable one is newer."""
    return job.local >= job.durable


@inline
def note_restored(world: World, job: Job) -> None:
    """After a restore, make every local copy again and resume the count of local checkpoints."""
    job.since_durable = 0
    if job.plan.local.tiers:
        world.cluster[0].epoch += 1
        job.epoch = world.cluster[0].epoch
        if restores_locally(job):
            job.since_durable = world.tiers[job.index, job.tier].since_durable
            job.ledger[F.local_restores] += 1
            job.ledger[F.tier_0_restores + job.tier] += 1


@helper
def destroy(world: World, job: Job, part: Part) -> None:
    """Wipe the part's nodes."""
    for node in candidate_nodes(world, job, part):
        if job.local == NONE:
            return
        slot = slot_of(world, job, node)
        if slot != NONE:
            wipe(world, job, slot)


@helper
def wipe(world: World, job: Job, slot: int) -> None:
    """A local checkpoint is lost if this leaves some shard with no holder."""
    if job.local != NONE:
        world.nodes[slot, HIT_IN] = job.epoch
        for number in range(job.plan.local.tiers):
            stride = world.tiers[job.index, number].plan.replica_stride
            if _was_hit(world, job, slot + stride) or _was_hit(world, job, slot - stride):
                discard_local(world, job, number, F.local_losses)


@inline
def _was_hit(world: World, job: Job, slot: int) -> bool:
    first, end = job.plan.first_node, job.plan.end_node
    if slot >= end:
        slot -= end - first
    elif slot < first:
        slot += end - first
    return world.nodes[slot, HIT_IN] == job.epoch


@helper
def note_reschedule(world: World, job: Job) -> None:
    """Lose the tiers that do not survive a reschedule, or all if the allocation ends."""
    ends_allocation = world.rungs[job.rung].requeue
    for number in range(job.plan.local.tiers):
        if ends_allocation or not world.tiers[job.index, number].plan.survives_reschedule:
            discard_local(world, job, number, F.local_losses)


@helper
def discard_local(world: World, job: Job, number: int, count: int) -> None:
    """Empty a tier, and add to this count if it held a checkpoint."""
    tier = world.tiers[job.index, number]
    if tier.position != NONE:
        tier.position = NONE
        _find_newest(world, job)
        job.ledger[count] += 1
        count_if_none_left(job)


@inline
def count_if_none_left(job: Job) -> None:
    """A checkpoint has been discarded: count it if it was the job's last."""
    if job.kept == 0 and job.local == NONE:
        job.ledger[F.restarts_from_zero] += 1
