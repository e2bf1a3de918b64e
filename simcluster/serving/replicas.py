"""Place inference replicas on nodes, and follow when faults take them down and they return."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcluster.compiled import entry
from simcluster.scenario.model import Cluster, Serving
from simcluster.structs import Records
from simcluster.timeline.draws import OUTAGE, REPAIR, Distribution, duration

Integers = NDArray[np.int64]

STRIKE, REPAIRED, OUTAGE_OVER = range(3)
"""The moments of a fault at which the number of replicas down can change."""


class Effect(NamedTuple):
    """How long a failure source's faults keep a replica down, and whether they hit a single GPU."""

    repair: Distribution
    outage: Distribution
    one_gpu: bool


def node_places(cluster: Cluster, serving: Serving) -> Integers:
    """Return each node's position in the order in which replicas take consecutive GPUs."""
    nodes = np.arange(cluster.nodes)
    if serving.placement == "packed":
        return nodes
    # The first node of every rack, then the second of every rack, and so on.
    return np.argsort(np.argsort(nodes % cluster.nodes_per_rack, kind="stable"))


@entry
def follow_replicas(
    faults: Records,
    starts: Integers,
    effects: Records,
    samples: Integers,
    places: Integers,
    gpus_per_node: int,
    gpus_per_replica: int,
    times: Integers,
    changes: Integers,
    touched: Integers,
    last_fault: Integers,
    comeback: Integers,
) -> None:
    """Fill in each fault's three moments, the change at each, and the replicas that it touched.

    `starts` holds each fault's replication's first fault. A replica that is already down absorbs
    a fault, as a recovering job does: only the outage still applies. The last two arguments are
    room to work in, by replica: -1s, and pairs.
    """
    replicas = len(last_fault)
    for index in range(len(faults)):
        fault = faults[index]
        effect = effects[fault.source]
        outage = duration(effect.outage, samples, fault.key, OUTAGE)
        repair = max(duration(effect.repair, samples, fault.key, REPAIR), outage)
        times[index, STRIKE] = fault.time
        times[index, REPAIRED] = fault.time + repair
        times[index, OUTAGE_OVER] = fault.time + outage
        for node in range(fault.first_node, min(fault.end_node, len(places))):
            low = places[node] * gpus_per_node
            high = low + gpus_per_node - 1
            if effect.one_gpu:
                low = high = low + fault.part % gpus_per_node
            for replica in range(
                low // gpus_per_replica, min(high // gpus_per_replica + 1, replicas)
            ):
                if last_fault[replica] == index:
                    continue
                touched[index] += 1
                back = comeback[replica, 0], comeback[replica, 1]
                if last_fault[replica] < starts[index] or times[back] <= fault.time:
                    changes[index, STRIKE] += 1
                    back = index, REPAIRED
                else:
                    changes[back] += 1
                    if times[back] < times[index, OUTAGE_OVER]:
                        back = index, OUTAGE_OVER
                changes[back] -= 1
                last_fault[replica] = index
                comeback[replica, 0], comeback[replica, 1] = back
