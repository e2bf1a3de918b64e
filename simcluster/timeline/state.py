"""The records that the compiled timeline reads and fills. Times are in nanoseconds."""

from typing import Any, NamedTuple

from simcluster.compiled import inline
from simcluster.structs import Int32, Records
from simcluster.timeline.batch import Batch
from simcluster.timeline.draws import Distribution, Samples
from simcluster.timeline.weibull import Floats

NONE = -1


class DrawnEvent(NamedTuple):
    """A fault or a slowdown that has been drawn, but not yet sorted or placed on nodes."""

    time: int
    key: int
    span: int
    """A fault's repair time, or the time at which a slowdown ends."""
    notice: int
    part: Int32
    source: Int32


class Life(NamedTuple):
    """The lifetime distribution of a fleet's parts."""

    scale: float = 0.0
    table: int = NONE
    """The row of the table of first-fault times for a Weibull part, or `NONE` if exponential."""
    shape: float = 1.0
    burn_in: float = 0.0
    """The burn-in that new parts have survived, as a share of the Weibull scale."""
    burnt: float = 0.0
    """The cumulative hazard that burn-in uses up."""


class FleetLayout(NamedTuple):
    """Consecutive parts that share one random stream: the cluster's, or a block of spares."""

    stream: int
    first_part: int
    parts: int
    earliest: int
    """The time from which the fleet's events are kept."""
    latest: int
    """The time up to which the fleet's events are kept."""
    since: float
    """The earliest time that can affect the run, from which Weibull parts are drawn."""
    origin: float
    """The time from which exponential parts are drawn both ways, so `since` moves no fault."""
    ordinary: Life
    lemon: Life
    lemon_share: float
    lemon_factor: float
    catches: float
    followers: float
    follower_delay: float
    parts_per_domain: int


class ReplayRow(NamedTuple):
    """A scripted event, or a log's fault."""

    time: int
    repair: int
    gpu: int
    """The first GPU of the part."""


class ReplayLayout(NamedTuple):
    """Which `ReplayRow` rows a source plays, and how."""

    first_row: int = 0
    end_row: int = 0
    start: int = 0
    loop: int = 0
    """The length of a log that starts at random and wraps round; 0 if it is played once."""
    copies: int = 0
    gpus_per_copy: int = 0


class SourceLayout(NamedTuple):
    """A failure or straggler source: its fleets or replayed rows, and what to draw for an event."""

    key: int
    first_fleet: int
    end_fleet: int
    replay: ReplayLayout
    gpus: int
    """The cluster's GPUs, spares included, as in `nodes` and `parts`."""
    nodes: int
    parts: int
    gpus_per_part: int
    parts_per_node: int
    to_node: int
    to_node_shift: int
    """A part's node is `part * to_node >> to_node_shift`, which avoids a division."""
    nodes_per_part: int
    earliest: int
    """The time from which the source's events are kept."""
    latest: int
    """The time before which the source's events are kept."""
    needs_no_details: bool
    """Whether the source's events have no repair time, notice or length to draw."""
    has_open_repairs: bool
    """Whether faults from before the run are kept only as the repairs that they leave open."""
    open_table: int
    """The negative row of the table of open repairs' remaining times, or 0 for a log's own."""
    span: Distribution
    test: int
    is_latent: bool
    latent: Distribution
    lead: Distribution
    longest_lead: int
    """The longest notice. Faults are drawn this far past the end, since their notices count."""
    notice_share: float
    false_of: int
    """For a source of false warnings, the failure source that gives them. Else `NONE`."""


class Workspace(NamedTuple):
    """The arrays with which one thread draws a replication's events."""

    fleets: Records
    tables: Floats
    samples: Samples
    rows: Records
    batch: Batch
    events: Records


@inline
def set_event(event: Any, time: int, key: int, part: int, span: int) -> None:
    """Fill in a new event."""
    event.time, event.key, event.part, event.span = time, key, part, span
    event.notice = NONE


@inline
def add_event(events: Records, count: int, time: int, key: int, part: int, span: int) -> int:
    """Add an event, if there is room. A count past the array's length says that there was not."""
    if count < len(events):
        set_event(events[count], time, key, part, span)
    return count + 1
