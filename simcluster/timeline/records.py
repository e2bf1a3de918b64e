"""What a timeline holds. Times are whole nanoseconds from the start of the run."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcluster.compiled import inline
from simcluster.structs import Int32, Records, unpack
from simcluster.timeline.draws import NEVER


class Fault(NamedTuple):
    """A part that fails. Faults are sorted by time, then source, then the order of drawing."""

    time: int
    """When it strikes, or for a latent fault, is noticed. Before 0, only its repair matters.

    That of a false warning never comes: it is past `NEVER`, by when it is expected and 1 ns.
    """
    key: int
    """Every later chance that concerns this fault is a function of its key."""
    repair: int
    """How long a hardware fault keeps its nodes out, the re-entry test included."""
    first_node: Int32
    end_node: Int32
    """One past the last node of the part."""
    part: Int32
    source: Int32
    """An index into `Scenario.failures`."""


@inline
def is_false(fault: Fault) -> bool:
    """Whether the fault exists only in a warning."""
    return fault.time > NEVER


@inline
def expected_at(fault: Fault) -> int:
    """When the fault's warning says that it will strike."""
    return fault.time - (NEVER + 1) if is_false(fault) else fault.time


class Slowdown(NamedTuple):
    """A part that runs slow. Sorted by start, then source. One from before the run starts at 0."""

    start: int
    end: int
    """After `start`, and at most `NEVER`."""
    key: int
    first_node: Int32
    end_node: Int32
    part: Int32
    source: Int32
    """An index into `Scenario.stragglers`."""


class Notice(NamedTuple):
    """The announcement of a fault or, for a latent source, the onset of its silent corruption.

    Sorted by time, then fault. A notice given before the run is given at 0.
    """

    time: int
    """No later than the fault's."""
    fault: int
    """An index into the replication's faults."""


class Timeline(NamedTuple):
    """One replication, as Python objects."""

    faults: list[Fault]
    slowdowns: list[Slowdown]
    notices: list[Notice]


class Timelines(NamedTuple):
    """Several replications, end to end in arrays.

    Each has everything that happens before the time it was drawn to, and after that only the
    faults whose notices come before it.
    """

    faults: Records
    slowdowns: Records
    notices: Records
    offsets: NDArray[np.int64]
    """Row i: where replication i starts in each of the three arrays. A last row ends them."""
    numbers: NDArray[np.int64]
    """The number of each replication."""

    @property
    def replications(self) -> int:
        return len(self.offsets) - 1

    def timeline(self, index: int) -> Timeline:
        faults, slowdowns, notices = map(slice, self.offsets[index], self.offsets[index + 1])
        return Timeline(
            unpack(Fault, self.faults[faults]),
            unpack(Slowdown, self.slowdowns[slowdowns]),
            unpack(Notice, self.notices[notices]),
        )
