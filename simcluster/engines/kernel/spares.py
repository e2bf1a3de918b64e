"""Send nodes for repair and fill the slots that they leave: from one pool, or rack by rack."""

from simcluster.compiled import helper, inline
from simcluster.engines.kernel import bitset, heap, racks
from simcluster.engines.kernel.nodes import count_healthy, put, slot_of, take_out, wake_queue
from simcluster.engines.kernel.state import BACK_AT, NODE_IN, NONE, SLOT_OF, JobState, World


@helper
def reset_pool(world: World, slots: int) -> None:
    """Put in each slot the node that it starts with, and make the rest free."""
    cluster, nodes = world.cluster[0], world.nodes
    heap.clear(world.in_repair)
    heap.clear(world.queue)
    bitset.clear(world.healthy)
    bitset.clear(world.vacant)
    if racks.are_bound(world):
        racks.reset(world, slots)
        return
    cluster.healthy = cluster.plan.nodes - slots
    for node in range(cluster.plan.nodes):
        nodes[node, SLOT_OF], nodes[node, NODE_IN], nodes[node, BACK_AT] = node, node, 0
    for node in range(slots, cluster.plan.nodes):
        nodes[node, SLOT_OF] = NONE
        bitset.add(world.healthy, node)


@helper
def keep_out(world: World, first: int, end: int, until: int) -> None:
    """Hand none of these nodes to a job before this time."""
    if racks.are_bound(world):
        racks.keep_out(world, first, end, until)
        return
    for node in range(first, end):
        if until > world.nodes[node, BACK_AT]:
            world.nodes[node, BACK_AT] = until
            if world.nodes[node, SLOT_OF] == NONE and bitset.discard(world.healthy, node):
                world.cluster[0].healthy -= 1
                heap.push(world.in_repair, node, until)


@helper
def release(world: World, job: JobState, first: int, end: int, now: int) -> None:
    """Take from the job whichever of these nodes it holds."""
    for node in range(first, end):
        slot = slot_of(world, job, node)
        if slot != NONE:
            take_out(world, job, slot, node)
            bitset.add(world.vacant, slot)
            if not racks.are_bound(world):
                heap.push(world.in_repair, node, world.nodes[node, BACK_AT])
            wake_queue(world, now)


@inline
def give_back(world: World, job: JobState, now: int) -> None:
    """Free all that a job held, since it has ended."""
    need = world.cluster[0].plan.rack_slots
    for slot in range(job.plan.first_node, job.plan.end_node, max(need, 1)):
        node = world.nodes[slot, NODE_IN]
        if need:
            racks.let_go(world, job, slot // need, now)
        elif node != NONE:
            release(world, job, node, node + 1, now)


@helper
def fill(world: World, job: JobState, first: int, end: int, now: int) -> None:
    """Put the lowest healthy free nodes in the job's vacant slots in a range, as far as they go."""
    if racks.are_bound(world):
        racks.refill(world, job, first, end, now)
        if job.rackless:
            racks.take_free(world, job, first, end, now)
        return
    for _ in range(min(count_healthy(world, now), job.vacant)):
        slot = bitset.first_from(world.vacant, first)
        if slot >= end:
            return
        bitset.discard(world.vacant, slot)
        put(world, job, slot, bitset.take_first(world.healthy))
        world.cluster[0].healthy -= 1
