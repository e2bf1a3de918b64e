"""The events of a source that follows a script or replays a fault log."""

import numpy as np
from numpy.typing import NDArray

from simcluster.compiled import entry, helper
from simcluster.ledger import NS
from simcluster.scenario.model import Cluster, Replay, Script
from simcluster.structs import Records, dtype_of, pack
from simcluster.timeline.draws import NEVER, below, nanoseconds, shuffled, subkey
from simcluster.timeline.inputs import logged_repairs
from simcluster.timeline.state import ReplayLayout, ReplayRow, SourceLayout, add_event


def script_rows(script: Script, gpus_per_part: int) -> tuple[Records, ReplayLayout]:
    """Return a script's events as rows, and the layout that replays them."""
    rows = pack(
        ReplayRow, ((nanoseconds(time), 0, part * gpus_per_part) for time, part in script.events)
    )
    return rows, ReplayLayout(end_row=len(rows), copies=1)


def log_rows(
    replay: Replay, cluster: Cluster, key: int, with_repairs: bool
) -> tuple[Records, ReplayLayout]:
    """Return a log's faults as rows on the cluster's nodes, and the layout to replay them."""
    log = replay.log
    places = np.array(replay.positions or [0] * len(log.node_names), np.int64)
    if not replay.positions:
        _shuffle(places, replay.log_nodes, key)
    rows = np.zeros(len(log.times), dtype_of(ReplayRow))
    rows["time"] = _nanoseconds(log.times)
    rows["gpu"] = places[log.nodes] * cluster.gpus_per_node
    if with_repairs:
        rows["repair"] = _nanoseconds(logged_repairs(log))
    gpus = cluster.nodes_with_spares * cluster.gpus_per_node
    if replay.start != "random":
        return rows, ReplayLayout(end_row=len(rows), start=nanoseconds(replay.start), copies=1)
    covered = max(replay.log_nodes, int(places.max(initial=0)) + 1) * cluster.gpus_per_node
    loop = max(nanoseconds(log.length), 1)
    copies = -(-gpus // covered) if (rows["gpu"] < gpus).any() else 0
    return rows, ReplayLayout(end_row=len(rows), loop=loop, copies=copies, gpus_per_copy=covered)


@entry
def _shuffle(places: NDArray[np.int64], nodes: int, key: int) -> None:
    for node in range(len(places)):
        places[node] = shuffled(node, nodes, key)


def mean_replayed(rows: Records, replay: ReplayLayout, gpus: int, since: int, stop: int) -> float:
    """Return how many events `replay_events` makes from `since` to `stop`, on average."""
    if replay.loop:
        copies, rest = divmod(gpus, replay.gpus_per_copy)
        a_lap = copies * len(rows) + np.count_nonzero(rows["gpu"] < rest)
        return float(a_lap) * max(stop - since, 0) / replay.loop
    times = rows["time"][rows["gpu"] < gpus] - replay.start
    return float(np.count_nonzero((since <= times) & (times < stop)))


@helper
def replay_events(
    source: SourceLayout, rows: Records, key: int, stop: int, events: Records, count: int
) -> int:
    """Add a source's events before `stop`, copy by copy, and return the new count."""
    replay = source.replay
    own_rows = rows[replay.first_row : replay.end_row]
    for copy in range(replay.copies):
        stream, lap, start = subkey(key, copy), 0, replay.start
        if replay.loop:
            start = below(replay.loop, subkey(stream, -1), 0)
            # A fault at the log's very end is at the start of the next lap.
            lap = (source.earliest + start - 1) // replay.loop
        while count <= len(events) and lap * replay.loop - start < stop:
            shift = lap * replay.loop - start
            for index in range(_first_from(own_rows, source.earliest - shift), len(own_rows)):
                row = own_rows[index]
                if row.time >= stop - shift:
                    break
                gpu = row.gpu + copy * replay.gpus_per_copy
                if gpu < source.gpus:
                    own_key, part = subkey(subkey(stream, index), lap), gpu // source.gpus_per_part
                    count = add_event(events, count, row.time + shift, own_key, part, row.repair)
            if not replay.loop:
                break
            lap += 1
    return count


@helper
def _first_from(rows: Records, time: int) -> int:
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) >> 1
        if rows[middle].time < time:
            low = middle + 1
        else:
            high = middle
    return low


def _nanoseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return an array of seconds as whole nanoseconds, each at most `NEVER`."""
    fractions, whole = np.modf(np.minimum(seconds, NEVER / NS))
    return whole.astype(np.int64) * NS + np.rint(fractions * NS).astype(np.int64)
