"""The kernel's state, as records. Compiled code allocates nothing: Python hands it these."""

from collections import namedtuple
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcluster.engines.plan import ClusterPlan, JobPlan, TierPlan
from simcluster.ledger import FIELDS
from simcluster.structs import Records

Integers = NDArray[np.int64]

F: Any = namedtuple("Fields", FIELDS)(*range(len(FIELDS)))
"""Where each field is in a ledger: `job.ledger[F.restart]`."""

IDLE = 2**63 - 1
"""The time of something that is not coming."""
NONE = -1

_Effects = namedtuple("_Effects", "ACTIVE SWAPPED_OUT NONE TAINT")
Effect = _Effects(-2, -1, 0, 1)
"""What a slowdown or a fault's notice is to a job. From `TAINT` up, it is a taint's number."""


class Transfer:
    """A job's write or read. `size` is the time that it would take with the storage to itself."""

    end: int
    size: int
    pool: int
    goal: float
    """What its pool will have served when it is done."""


class Pool:
    """Storage bandwidth that several jobs share."""

    bandwidth: float
    node_bandwidth: float
    nodes: int
    """How many are using it."""
    share: float
    """The bandwidth that each of them gets."""
    served: float
    """What one node has been served, up to `since`, since the pool was last idle."""
    since: int
    end: int
    """When its first transfer is done, or `IDLE`."""


class Cycle:
    """What one undisturbed checkpoint cycle adds to a job, as `cycle_skip` measured it."""

    time: int
    """0 until it has been measured."""
    work: int
    measured_from: int
    ledger: Annotated[Integers, (np.int64, len(FIELDS))]


class Tier:
    """A local tier. It holds one checkpoint, until the next has committed."""

    position: int
    """Of the one that it holds, or `NONE`."""
    since_durable: int
    newer: int
    """Of the last one taken, or `NONE`. Whether it has committed is looked at when that matters."""
    newer_since_durable: int
    commits_at: int
    plan: TierPlan


class Job:
    """One job's state. `since` and `ends` are the bounds of its current phase."""

    index: int
    row: int
    """In the results by source."""
    phase: int
    bucket: int
    since: int
    ends: int
    next_stop: int
    """When it next stops by its own choice: for a planned stop, or to take groups back."""
    alarm: int
    """When it must next act on its allocation: to begin its last save, or at the limit."""

    position: int
    due: int
    since_durable: int
    quiet_since: int
    noticed_at: int

    # The speed after each thing that lowers it, in turn.
    downsized: float
    straggler: float
    overhead: float
    rate: float

    transfer: Transfer
    writing: int
    """The position that the write in flight holds, or `NONE`."""
    durable: int
    """The newest durable checkpoint, or 0."""
    kept: int
    newest_kept: int
    local: int
    """While it is stopped: the newest local checkpoint, or `NONE`."""
    tier: int
    """The fastest that holds it."""
    epoch: int
    """Slots hit since the last restore carry this stamp."""

    # The stop that it is in.
    cause: int
    key: int
    rung: int
    tried: int
    attempt: int
    outage_until: int
    outage_source: int
    down_since: int
    blamed: int
    blamed_since: int

    conditions: int
    """How many slowdowns and notices have an effect on it."""
    announced: int
    announced_stop: int
    urgent: int
    """The announced fault that it will stop for, at `announced_stop`."""
    taints: int
    last_taint: int
    taint_runs: int
    vacant: int
    rackless: int
    """How many of its places have no rack."""
    unbilled: int
    unbilled_since: int
    unbilled_rest: int
    """How many slots are not paid for, since when, and what the ledger's total has left over."""
    groups_out: int
    nodes_out: int
    """Those of the groups that are out, and those that the others lack."""
    shared_out: int
    """How much of `downsized` has been divided among the sources."""

    starting: bool
    intact: bool
    stop_is_planned: bool
    shares_storage: bool
    may_skip: bool
    save_wanted: bool
    """Whether a warning came during a pause, to be acted on as that ends."""
    save_fails: bool
    """Whether the save under way will."""
    has_saved: bool
    """Whether the planned stop has had its save."""
    will_save: bool
    last_save: bool
    """Whether it has yet to begin its allocation's last save, and whether it is in it."""

    saves: int
    asked: int
    """How many intervals its custom schedule has given."""
    allocation_ends: int

    ledger: Annotated[Integers, (np.int64, len(FIELDS))]
    cycle: Cycle
    fast_path_cycle: int
    plan: JobPlan


class Cluster:
    """The state that jobs share."""

    replication: int
    """Its number, which keys the jobs' own draws."""
    jobs_left: int
    first_fault: int
    end_fault: int
    first_slowdown: int
    """Where the replication is in the arrays of timelines."""
    healthy: int
    """How many nodes or racks are in the set of that name."""
    refill_at: int
    epoch: int
    plan: ClusterPlan


class World(NamedTuple):
    """Every array that a replication reads or changes."""

    cluster: Records
    """One `Cluster`."""
    jobs: Records
    failures: Records
    stragglers: Records
    rungs: Records
    ladders: Integers
    """By job and cause: its first rung."""
    samples: Integers
    faults: Records
    slowdowns: Records
    agenda: Integers
    """A heap of the jobs, by when each must next be stepped."""
    pools: Records
    transfers: Integers
    """By pool: a heap of the jobs that use it, by their transfers' goals."""

    fault_effects: Integers
    """By fault and job. It has no rows if no fault has a notice."""
    announced: Integers
    """By job: the faults that it has been told of since it last swapped parts out."""
    taints: Integers
    """By job: a stack of `FIRST_TAINT` and `CLEAN`."""
    slowdown_effects: Integers
    """By slowdown and job."""
    slowed_by: Integers
    """By job and straggler source: how many of its slowdowns slow the job."""
    slowdown_ends: Integers
    """A heap of the slowdowns that are on."""
    slowdowns_by_node: Integers
    next_slowdown: Integers
    """Those again, in a linked list for each source and first node. A link is a number plus 1."""
    changed_nodes: Integers
    """The set of nodes whose slowdowns must be looked at again."""
    evictions: Integers
    """By job: a heap of its slowdowns, by when each is noticed."""

    nodes: Integers
    """By node, `SLOT_OF` and `BACK_AT`; by slot, `NODE_IN` and `HIT_IN`."""
    healthy: Integers
    in_repair: Integers
    vacant: Integers
    """The set of the slots that have no node."""
    racks: Integers
    """By rack, `PLACE_OF`; by place, `RACK_IN`."""
    rackless: Integers
    """The set of the places that have no rack."""
    queue: Integers
    """A heap of the jobs that wait for nodes, by when they began to."""
    groups: Integers
    """By replica group: `READY_AT`, `NONE` unless it is out; `LACKS`, `TAKEN_BY`, `NODES_OUT`."""
    groups_taken: Integers
    """By failure source: how many of the job's `nodes_out` its faults took out."""
    recovering: Integers
    lacking: Integers

    kept: Integers
    """By job: a ring of its durable checkpoints."""
    tiers: Records
    """By job, fastest first."""
    interruptions: Integers
    """By job: a ring of the times of its last ones."""
    intervals: Integers
    """By job and ordinal: the `INTERVAL` that its schedule last gave, and for what `QUIET_FOR`."""
    questions: NDArray[np.float64]
    """By job: what its custom schedule was last asked."""
    answerers: Integers
    """By job: the address of that schedule's machine code, or why it was given up."""
    source_faults: Integers
    source_loss: Integers
    source_downsized: Integers


SLOT_OF, BACK_AT, NODE_IN, HIT_IN = range(4)
PLACE_OF, RACK_IN = range(2)
READY_AT, LACKS, TAKEN_BY, NODES_OUT = range(4)
FIRST_TAINT, CLEAN = range(2)
QUIET_FOR, INTERVAL = range(2)
NO_ANSWER, TOO_FREQUENT = -1, -2
"""In `World.answerers`."""
REMEMBERED_INTERVALS = 64
