"""Validate jobs that are bound to racks."""

from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import find
from simcluster.scenario.parsing.reading import Reader


def check_racks(scenario: Scenario, reader: Reader) -> None:
    """Report jobs that are bound to racks differently, or that do not fill whole racks."""
    cluster, size = scenario.cluster, scenario.cluster.nodes_per_rack
    need = next((job.nodes_per_rack for job in scenario.jobs if job.nodes_per_rack), None)
    if (need or cluster.spare_racks) and cluster.nodes % size:
        cause = f"its {cluster.nodes:,} nodes are no whole number of racks of {size:,}"
        reader.refuse(("cluster",), cause, "write its size as racks, or check nodes_per_rack")
        return
    for job in scenario.jobs if need else ():
        assert need
        path = ("jobs", job.name)
        own = find(reader.tree, path) or reader.tree.get("job")
        sized = (*path, "gpus" if find(own, ("gpus",)) else "nodes")
        racks, left = job.nodes // need, cluster.parts("rack") - job.first_node // need
        if job.nodes_per_rack != need:
            cause = f"another job is bound to {need:,} nodes in each rack, and all must be alike"
            reader.refuse((*path, "nodes_per_rack"), cause, f"write nodes_per_rack: {need}")
        elif need > size:
            cause, hint = f"a rack has only {size:,} nodes", "check cluster.nodes_per_rack"
            reader.refuse((*path, "nodes_per_rack"), cause, hint)
        elif job.nodes % need:
            cause = f"its {job.nodes:,} nodes do not fill racks of {need:,}"
            reader.refuse(sized, cause, "write a multiple, or leave the size out for all racks")
        elif racks > left >= 0:
            cause = f"it needs {racks:,} racks, and the cluster has {left:,} for it"
            reader.refuse(sized, cause, "make the job smaller or the cluster larger")
        elif job.elastic and need % job.elastic.group_nodes and job.elastic.group_nodes % need:
            cause = f"groups stay in their racks, which have {need:,} of the job's nodes each"
            hint = "write a divisor or a multiple of that"
            reader.refuse((*path, "elastic", "group_nodes"), cause, hint)
