"""The seconds that a job's checkpoints and restores take when nothing else gets in the way."""

import math

from simcluster.scenario.model import Cluster, Job, Storage


def pause_time(job: Job, cluster: Cluster) -> float:
    """The mean pause before the write starts. A sync job then stays paused for the write too."""
    checkpoint, stall = job.checkpoint, job.checkpoint.stall.mean
    if checkpoint.mode == "sync":
        return stall
    gpus = job.nodes * cluster.gpus_per_node
    return stall + checkpoint.size / (gpus * checkpoint.copy_bandwidth)


def write_time(job: Job, storage: Storage) -> float:
    """A checkpoint's write, with the storage to itself."""
    if not job.checkpoint.size:
        return job.checkpoint.write_time
    return _transfer_time(job.checkpoint.size, job, storage.bandwidth, storage)


def read_time(job: Job, storage: Storage) -> float:
    """A restore's read, with the storage to itself."""
    pool = storage.read_bandwidth or storage.bandwidth
    return _transfer_time(job.checkpoint.restore_size, job, pool, storage)


def checkpoint_cost(job: Job, cluster: Cluster, storage: Storage) -> float:
    """δ, the training time lost to a checkpoint: its pause, and its write or that write's drag."""
    slowed_by = 1.0 if job.checkpoint.mode == "sync" else job.checkpoint.drag
    return pause_time(job, cluster) + slowed_by * write_time(job, storage)


def _transfer_time(size: float, job: Job, pool: float | None, storage: Storage) -> float:
    return size / min(pool or math.inf, job.nodes * storage.node_bandwidth)
