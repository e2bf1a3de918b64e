"""Begin a durable checkpoint: one that is due, or one that a warning or a stop calls for."""

from simcluster.compiled import helper, inline
from simcluster.engines.chances import own_key, save_fails, save_pause
from simcluster.engines.kernel import phases
from simcluster.engines.kernel.checkpoints import begin_interval
from simcluster.engines.kernel.cycle_skip import cancel_measurement
from simcluster.engines.kernel.ledger import enter, train, wait
from simcluster.engines.kernel.state import NONE, F, JobState, World
from simcluster.timeline.draws import SAVE


@inline
def begin_save(world: World, job: JobState) -> None:
    """Pause for the job's next save."""
    if job.plan.durable.varies:
        job.saves += 1
        take_durable(
            world, job, own_key(job.plan.key, world.cluster[0].replication, SAVE, job.saves)
        )
    else:
        enter(job, phases.PAUSE, F.checkpoint_stall, job.plan.durable.pause)


@helper
def take_durable(world: World, job: JobState, key: int) -> None:
    """Begin the pause for the durable checkpoint with this random key."""
    job.save_fails = save_fails(job.plan.durable, key)
    enter(job, phases.PAUSE, F.checkpoint_stall, save_pause(job.plan.durable, world.samples, key))


@helper
def save_on_notice(world: World, job: JobState) -> None:
    """Save at once on a fault's notice or, with no unsaved work, begin the next interval."""
    job.save_wanted = False
    cancel_measurement(job)
    if max(job.durable, job.writing) >= job.position:
        begin_interval(world, job, job.since)
        train(job)
        return
    job.since_durable = 0
    if job.writing == NONE:
        begin_save(world, job)
    else:
        wait(job, phases.BLOCKED, F.checkpoint_stall)
