"""What each replication of a job is billed, and whether it met its deadline."""

from collections.abc import Mapping

import numpy as np

from simcluster.scenario.model import Job, Scenario
from simcluster.scenario.model.sets import SETS
from simcluster.scenario.parsing.drawing import drawn_scenarios
from simcluster.stats.drivers import Floats
from simcluster.store.bills import bill_columns


def billed_gpus(scenario: Scenario, job: Job) -> float:
    """What a job pays for while it has all its nodes.

    That is its own GPUs, or whole racks if it is bound to them. Under `billing: all` it has its
    share of the spares too, and of the nodes that no job uses.
    """
    cluster = scenario.cluster
    if cluster.billing == "held":
        return len(job.span(cluster)) * cluster.gpus_per_node
    share = job.nodes / sum(each.nodes for each in scenario.jobs)
    return share * cluster.nodes_with_spares * cluster.gpus_per_node


def bills(
    scenario: Scenario, replications: range, measured: Mapping[str, Floats]
) -> dict[str, Floats]:
    """The `BILL_COLUMNS` of some replications, from the columns that an engine measured."""
    drawn = drawn_scenarios(scenario)
    cases = [drawn[number] for number in replications[: SETS if scenario.uncertain else 1]]
    terms = [
        [(billed_gpus(case, job), case.cluster.gpu_hour_cost, job.deadline) for job in case.jobs]
        for case in cases
    ]
    by_replication = np.array(terms, float)
    if len(cases) > 1:
        by_replication = by_replication[np.arange(len(replications)) % SETS]
    gpus, price, deadline = np.moveaxis(by_replication, -1, 0)
    return bill_columns(gpus, price, deadline, measured)
