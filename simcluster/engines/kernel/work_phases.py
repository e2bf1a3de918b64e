"""Move a job from one phase of its work to another, each with its own steps and intervals."""

from simcluster.compiled import helper
from simcluster.engines.kernel.cycle_skip import forget_cycle
from simcluster.engines.kernel.state import JobState, World
from simcluster.engines.work_phases import carried_over


@helper
def enter_phase(world: World, job: JobState, number: int) -> None:
    """Switch the job and its local tiers to the checkpoint schedule of a training phase."""
    phase = world.work_phases[job.index, number]
    job.work_phase, job.goal = number, phase.end
    job.plan.schedule = phase.schedule  # type: ignore[misc]  # The kernel has its own copy.
    for tier in range(job.plan.local.tiers):
        world.tiers[job.index, tier].plan = world.phase_tiers[job.index, number, tier]
    forget_cycle(job)


@helper
def end_phase(world: World, job: JobState) -> bool:
    """Record that the job has reached its phase's end. Enter the next, or else return False."""
    number, phases = job.work_phase, world.work_phases[job.index]
    world.phase_ends[job.row, number] = job.since - job.plan.start
    if job.goal == job.plan.work:
        return False
    left = job.due - job.position
    job.due = job.position + carried_over(
        left, phases[number].schedule, phases[number + 1].schedule
    )
    enter_phase(world, job, number + 1)
    return True


@helper
def return_to_phase(world: World, job: JobState) -> None:
    """Enter the phase that a rollback has led to, and take back the ends of those it undid."""
    number = job.work_phase
    while job.position < world.work_phases[job.index, number].start:
        world.phase_ends[job.row, number] = 0
        number -= 1
    if job.position < job.plan.work:
        world.phase_ends[job.row, number] = 0
    if number < job.work_phase:
        enter_phase(world, job, number)
