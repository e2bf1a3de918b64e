"""Track how much of a job's work predates each silent corruption, or *taint*.

A rollback lowers that position for every fault that began after the job passed it. So the positions
rise with the order of onset, and are kept as a stack of runs that share one.
"""

from simcluster.compiled import helper, inline
from simcluster.engines.kernel.state import CLEAN, FIRST_TAINT, JobState, World


@inline
def add_taint(world: World, job: JobState) -> int:
    """Record that silent corruption begins at the job's position, and return its number, from 1."""
    if job.taints == 0:
        job.taint_runs = 0
    job.last_taint += 1
    job.taints += 1
    runs = world.taints[job.index]
    runs[job.taint_runs, FIRST_TAINT], runs[job.taint_runs, CLEAN] = job.last_taint, job.position
    job.taint_runs += 1
    return job.last_taint


@helper
def note_rollback(world: World, job: JobState) -> None:
    """Mark work redone after a rollback as corrupt too, since the faulty parts are still there."""
    runs = world.taints[job.index]
    while job.taint_runs > 1 and runs[job.taint_runs - 2, CLEAN] >= job.position:
        job.taint_runs -= 1
    runs[job.taint_runs - 1, CLEAN] = min(runs[job.taint_runs - 1, CLEAN], job.position)


@helper
def clean_until(world: World, job: JobState, taint: int) -> int:
    """Return the position up to which the work is free of this silent corruption."""
    runs, low, high = world.taints[job.index], 0, job.taint_runs - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if runs[middle, FIRST_TAINT] <= taint:
            low = middle
        else:
            high = middle - 1
    return runs[low, CLEAN]
