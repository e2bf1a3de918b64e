"""Plain names for keys and requirements, for a reader who has not seen the file."""

import re

from simcluster.decide.objective import Objective
from simcluster.report.text import label, listed
from simcluster.scenario.model.tree import Tree, find
from simcluster.scenario.parsing.other_stops import OTHER_STOPS

_NAMES = {
    "cluster.gpus": "number of GPUs",
    "cluster.nodes": "number of nodes",
    "cluster.gpu_hour_cost": "price of a GPU-hour",
    "cluster.replace_time": "time to replace a node",
    "cluster.spare_nodes": "number of spare nodes",
    "cluster.spare_racks": "number of spare racks",
    "job.gpus": "number of GPUs in the job",
    "job.nodes": "number of nodes in the job",
    "job.work": "amount of work",
    "job.tokens": "number of tokens",
    "job.tokens_per_gpu_second": "pace in tokens per GPU-second",
    "job.mfu": "model FLOPs utilization",
    "job.step_time": "step time",
    "job.deadline": "deadline",
    "job.allocation.limit": "time limit",
    "job.allocation.queue": "wait in the queue",
    "checkpoint.stall": "pause for a checkpoint",
    "checkpoint.write_time": "time to write a checkpoint",
    "checkpoint.parameters": "model size",
    "checkpoint.bytes_per_parameter": "checkpoint size per parameter",
    "checkpoint.restore_size": "size of a restore",
    "checkpoint.drag": "slowdown from background saves",
    "recovery.detection": "time to detect a fault",
    "recovery.reschedule": "time to reschedule",
    "recovery.restart": "time to restart",
    "recovery.restore": "time to load a checkpoint",
}
_OF_A_SOURCE = {
    "mtbf": "mean time between",
    "rate": "rate of",
    "observed": "count of",
    "observed.faults": "count of",
    "repair": "repair time after",
    "outage": "outage after",
}
_REQUIREMENTS = {
    "deadline_met": "the deadline in at least {} of runs",
    "goodput": "a goodput of at least {}",
    "cost": "a cost of at most {}",
    "finish_time": "a finish within {} in half of the runs",
    "finish_time_p90": "a finish within {} in 90% of runs",
    "finish_time_p99": "a finish within {} in 99% of runs",
}


def input_name(key: str, scenario: Tree = None) -> str:
    """Return a dotted key in words, to follow "the": `mean time between gpu faults`.

    With the `scenario` as stored, a rate also says which part it is of.
    """
    key = re.sub(r"\.(mean|median)$", "", key)
    section, name, rest, *_ = *key.split(".", 2), "", ""
    if section == "jobs" and rest:
        shared = rest.startswith(("checkpoint.", "recovery."))
        return f"{input_name(rest if shared else f'job.{rest}')} of job {name}"
    if section in ("failures", "stragglers") and rest:
        events = f"{label(name)} {'faults' if section == 'failures' else 'slowdowns'}"
        events = "hangs and other stops" if name == OTHER_STOPS else events
        scope = str(find(scenario, (section, name, "scope")) or "cluster")
        if rest in ("mtbf", "rate") and scope != "cluster" and name != OTHER_STOPS:
            events = f"{events.removeprefix(f'{scope} ')} of each {scope.replace('gpu', 'GPU')}"
        return f"{_OF_A_SOURCE.get(rest) or f'{input_name(rest)} for'} {events}"
    return _NAMES.get(key) or label(key).replace(".", " ")


def requirements(objective: Objective) -> str:
    """Return the requirements in words, to follow "meets": `a cost of at most 9M`."""
    bounds = ((each.figure, each.text.partition("=")[2]) for each in objective.requirements)
    return listed([_REQUIREMENTS[name].format(bound) for name, bound in bounds])
