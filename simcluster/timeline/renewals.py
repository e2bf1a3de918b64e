"""Draw the events of a random source, in time proportional to their number.

Each function appends to the events from index `count` on, unsorted, and returns the new count. It
draws everything up to `stop`, by draws that do not depend on `stop`.
"""

import math
from typing import NamedTuple

from simcluster.compiled import helper, inline
from simcluster.structs import Records
from simcluster.timeline import draws
from simcluster.timeline.batch import BATCH, draw_gaps, draw_parts, permute_ranks
from simcluster.timeline.draws import NEVER, below, exponential, shuffled, subkey, uniform
from simcluster.timeline.state import (
    NONE,
    FleetLayout,
    Life,
    SourceLayout,
    Workspace,
    add_event,
    set_event,
)
from simcluster.timeline.weibull import look_up

# What a fleet's key is split for. Its events take the numbers from 0 up.
_PAST, _ORDER, _LEMON_COUNT, _LEMON_PLACES, _LEMONS = range(-5, 0)


class Population(NamedTuple):
    """Consecutive parts with one lifetime distribution: the ordinary ones, or one lemon node's."""

    first_part: int
    parts: int
    key: int


@helper
def draw_fleet(
    source: SourceLayout, fleet: FleetLayout, key: int, stop: int, work: Workspace, count: int
) -> int:
    """Draw ordinary parts together, then lemons node by node, then the followers of them all."""
    first, per_node, events = count, source.parts_per_node, work.events
    lemons = 0
    if fleet.lemon_share:
        # Rounded at random, so that the fleet's mean rate is right whatever its size.
        lemons = int(fleet.lemon_share * (fleet.parts // per_node) + uniform(key, _LEMON_COUNT))
    ordinary = Population(fleet.first_part, fleet.parts - lemons * per_node, key)
    count = _renew(fleet, fleet.ordinary, ordinary, stop, work, count)
    for index in range(lemons):
        start, first_part = count, fleet.first_part + ordinary.parts + index * per_node
        lemon = Population(first_part, per_node, subkey(subkey(key, _LEMONS), index))
        count = _renew(fleet, fleet.lemon, lemon, stop, work, count)
        _cure(fleet, events[start:count])
    if count > len(events):
        return count
    if lemons:
        _scatter_nodes(fleet, per_node, subkey(key, _LEMON_PLACES), events[first:count])
    if fleet.followers:
        for leader in range(first, count):
            count = _follow(fleet, leader, stop, events, count)
    return count


@helper
def _renew(
    fleet: FleetLayout, life: Life, group: Population, stop: int, work: Workspace, count: int
) -> int:
    if group.parts == 0:
        return count
    end = stop * (1 + 1e-12)  # A float may have rounded it down.
    if life.table != NONE:
        return _weibull(life, group, fleet.since, end, work, count)
    gap = life.scale / group.parts
    if fleet.since < fleet.origin:
        past = Population(group.first_part, group.parts, subkey(group.key, _PAST))
        count = _poisson(past, fleet.origin, -gap, fleet.since, work, count)
    return _poisson(group, fleet.origin, gap, end, work, count)


@helper
def _poisson(
    group: Population, origin: float, gap: float, end: float, work: Workspace, count: int
) -> int:
    """Draw exponential parts' faults as one Poisson process, backward in time if `gap` < 0."""
    batch, first = work.batch, count
    point, last_point = 0.0, (end - origin) / gap
    while count + BATCH <= len(work.events):
        size = int(min(max(last_point - point, 0.0) + 1, BATCH))
        draw_gaps(batch, size, group.key, count - first)
        draw_parts(batch, size, group.parts)
        free = work.events[count:]
        for index in range(size):
            point += batch.gaps[index]
            if point > last_point:
                return count + index
            part = group.first_part + batch.parts[index]
            set_event(free[index], _whole(origin + gap * point), batch.keys[index], part, 0)
        count += size
    return len(work.events) + 1


@helper
def _weibull(
    life: Life, group: Population, since: float, stop: float, work: Workspace, count: int
) -> int:
    """Take the parts in the order of their first faults, and follow each from there.

    On the scale of cumulative hazard, the next of n waiting parts comes 1/n later on average.
    """
    batch, events, table = work.batch, work.events, work.tables[life.table]
    order, hazard = subkey(group.key, _ORDER), 0.0
    # Most lives outlast the run, which their draw shows before any power is taken.
    longest = max(stop - since, 0.0) / life.scale + life.burn_in
    outlasts = 0.999 * math.exp(life.burnt - longest**life.shape)
    for first_rank in range(0, group.parts, BATCH):
        size = min(group.parts - first_rank, BATCH)
        draw_gaps(batch, size, group.key, first_rank)
        permute_ranks(batch, size, first_rank, group.parts, order)
        for index in range(size):
            hazard += batch.gaps[index] / (group.parts - first_rank - index)
            time = since + life.scale * look_up(table, hazard)
            if time > stop or count > len(events):
                return count
            key, part = batch.keys[index], batch.parts[index]
            if part >= group.parts:
                part = shuffled(part, group.parts, order)
            while time <= stop and count <= len(events):
                count = add_event(events, count, _whole(time), key, group.first_part + part, 0)
                if uniform(key, draws.LIFETIME) < outlasts:
                    break
                lived = (life.burnt + exponential(key, draws.LIFETIME)) ** (1 / life.shape)
                time += life.scale * max(lived - life.burn_in, 0.0)
                key = subkey(key, draws.SUCCESSOR)
    return count


@helper
def _cure(fleet: FleetLayout, events: Records) -> None:
    """Slow a lemon node's faults to the ordinary rate after the first repair that cures it."""
    cured = NEVER
    for index in range(len(events)):
        event = events[index]
        if fleet.origin <= event.time < cured and uniform(event.key, draws.CURE) < fleet.catches:
            cured = event.time
    for index in range(len(events)):
        event = events[index]
        if event.time > cured:
            event.time = min(cured + _whole((event.time - cured) * fleet.lemon_factor), NEVER)


@helper
def _scatter_nodes(fleet: FleetLayout, per_node: int, key: int, events: Records) -> None:
    """Shuffle the lemons, which were drawn as the fleet's last nodes, in among the others."""
    nodes = fleet.parts // per_node
    for index in range(len(events)):
        node, slot = divmod(events[index].part - fleet.first_part, per_node)
        events[index].part = fleet.first_part + shuffled(node, nodes, key) * per_node + slot


@helper
def _follow(fleet: FleetLayout, leader: int, stop: int, events: Records, count: int) -> int:
    """Add the faults that follow one in a burst, on parts in the same failure domain."""
    event = events[leader]
    domain = event.part // fleet.parts_per_domain * fleet.parts_per_domain
    low = max(domain, fleet.first_part)
    high = min(domain + fleet.parts_per_domain, fleet.first_part + fleet.parts)
    # A Poisson number: the points of a process of rate 1 that fall within the mean.
    stream, point, ordinal = subkey(event.key, draws.FOLLOWERS), 0.0, 0
    while count <= len(events):
        key = subkey(stream, ordinal)
        point += exponential(key, draws.GAP)
        if point > fleet.followers:
            break
        time = event.time + _whole(fleet.follower_delay * exponential(key, draws.FOLLOWER_DELAY))
        if time <= stop:
            count = add_event(events, count, time, key, low + below(high - low, key, draws.PART), 0)
        ordinal += 1
    return count


@inline
def _whole(time: float) -> int:
    return math.floor(min(max(time, -float(NEVER)), float(NEVER)))
