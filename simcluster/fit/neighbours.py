"""Finds which nodes fail together, by the numbers in their names, such as n0460 or r12-n3."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from string import digits
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simcluster.fit.fleet import Codes, Floats, LoggedFleet
from simcluster.logs.grouping import group_leaders
from simcluster.units import MINUTE

_FAMILY = 1 << 32
"""The distance between nodes whose names differ in more than their last number."""
_AT_ONCE = MINUTE
"""One failure of a rack may take this long to be logged for all its nodes."""
_FEWEST_WHOLE, _MOSTLY_WHOLE = 3, 0.75
_SIZES = (*range(1, 129), 144, 192, 256, 384, 512, 1024)
_MOST_PAIRS = 5000
_CLEAR = 12.0
"""The log-likelihood by which a block must beat chance, given that hundreds are tried."""


class NodeBlock(NamedTuple):
    """A way to cut the fleet into runs of consecutive nodes, as racks do."""

    nodes: int
    first: int
    """The number of a node that begins a run."""

    def of(self, places: Codes) -> Codes:
        """Return an identifier of the block that each node position falls in."""
        return places - (places % _FAMILY - self.first) % self.nodes


@dataclass(frozen=True)
class WholeBlocks:
    """The times at which all the nodes of a block failed at once."""

    block: NodeBlock
    count: int
    delay: float
    """The mean time from a block's first fault to each of its others."""

    @property
    def faults(self) -> int:
        return self.count * self.block.nodes


def whole_blocks(fleet: LoggedFleet) -> tuple[list[WholeBlocks], LoggedFleet]:
    """Return the sizes of block that fail whole, largest first, and the log's other faults."""
    times, named = fleet.log.times, _places(fleet.log.node_names)
    places, moments = named[fleet.log.nodes], _moments(times, _AT_ONCE)
    faults = np.flatnonzero((np.bincount(moments)[moments] > 1) & _located(fleet))
    # In order of moment and then of place, as one number. A node counts once in a moment.
    ranks = np.argsort(np.argsort(named))[fleet.log.nodes[faults]]
    faults = faults[np.unique(moments[faults] * len(named) + ranks, return_index=True)[1]]

    def clumps(reach: int) -> tuple[Codes, Codes]:
        """Return the start and size of each group of simultaneous faults on nearby nodes."""
        later = np.diff(moments[faults], prepend=-1) > 0
        starts = np.flatnonzero(later | (np.diff(places[faults], prepend=0) > reach))
        return starts, np.diff(starts, append=len(faults))

    found, left = [], np.ones(len(times), bool)
    sizes = np.flatnonzero(np.bincount(clumps(1)[1]) >= _FEWEST_WHOLE)
    for size in sizes[sizes > 1][::-1].tolist():
        starts, lengths = clumps(size)
        members = faults[starts[lengths == size, None] + np.arange(size)]
        members = members[np.ptp(places[members], axis=1) == size - 1]
        firsts = places[members[:, 0]] % _FAMILY % size
        block = NodeBlock(size, int(np.bincount(firsts, minlength=1).argmax()))
        members = members[firsts == block.first]
        if len(members) >= max(_FEWEST_WHOLE, _MOSTLY_WHOLE * np.count_nonzero(lengths > size / 2)):
            lags = times[members] - times[members].min(axis=1, keepdims=True)
            found.append(WholeBlocks(block, len(members), float(lags.sum(1).mean()) / (size - 1)))
            left[members] = False
            faults = faults[left[faults]]
    return found, replace(fleet, log=fleet.log.only(left)) if found else fleet


def block_of_followers(fleet: LoggedFleet, delay: float) -> tuple[NodeBlock | None, float]:
    """Return the block that faults about `delay` apart tend to share, and how often they do.

    The block is None if chance explains it. A block of one node means that a node fails again.
    """
    # Faults of one moment are often logged in order of name, which would make any nodes look near.
    moments = _moments(fleet.log.times, min(delay, _AT_ONCE))
    mixed = np.argsort(moments + np.random.default_rng(0).random(fleet.faults))
    gaps, places = np.diff(fleet.log.times), _places(fleet.log.node_names)[fleet.log.nodes[mixed]]
    near = (gaps <= max(delay, fleet.resolution)) & (gaps >= delay / 5 - fleet.resolution)
    located = _located(fleet)[mixed]
    near &= located[1:] & located[:-1]
    pairs = np.flatnonzero(near)[:: 1 + np.count_nonzero(near) // _MOST_PAIRS]
    best, most, best_share = None, _CLEAR, 0.0
    firsts = sorted({0, 1, int((places % _FAMILY).min())})
    blocks = [
        NodeBlock(size, first) for size in _SIZES for first in firsts if 2 * size <= fleet.nodes
    ]
    for block in blocks if len(pairs) else ():
        share = float(np.mean(block.of(places[pairs]) == block.of(places[pairs + 1])))
        chance = block.nodes / fleet.nodes
        gain = len(pairs) * special.rel_entr([share, 1 - share], [chance, 1 - chance]).sum()
        if share > chance and gain > most:
            best, most, best_share = block, gain, share
    return best, best_share


def positions(fleet: LoggedFleet, block: NodeBlock) -> tuple[int, ...] | None:
    """Return positions for the log's nodes that keep blocks together, or None if none fit."""
    places = _places(fleet.log.node_names)
    runs = block.of(places)
    found = np.unique(runs, return_inverse=True)[1] * block.nodes + places - runs
    return tuple(found.tolist()) if found.max() < fleet.nodes else None


def _moments(times: Floats, window: float) -> Codes:
    """Return a group number for each fault. A group lasts `window` from its first fault."""
    sizes = np.diff(group_leaders(times, window), append=len(times))
    return np.repeat(np.arange(len(sizes)), sizes)


def _located(fleet: LoggedFleet) -> NDArray[np.bool_]:
    """Return for each fault whether the log names its node."""
    return fleet.log.located & fleet.tracks_nodes


@lru_cache(maxsize=1)
def _places(names: tuple[str, ...]) -> Codes:
    """Return a position for each node name, such that n07 and n09 are 2 apart."""
    shared = os.path.commonprefix([name[::-1] for name in names])  # noqa: RUF071 - not paths
    ending = shared[::-1].lstrip(digits)
    families: dict[str, int] = {}
    places = []
    for name in names:
        name = name.removesuffix(ending)
        split = max(len(name.rstrip(digits)), len(name) - 9)
        family = families.setdefault(name[:split], len(families))
        places.append(family * _FAMILY + int(name[split:] or 0))
    return np.array(places)
