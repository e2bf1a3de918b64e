"""Word the assumptions that the answer must state, because no published figure replaces them."""

from collections.abc import Iterator
from itertools import product

from simcluster.scenario.derived.intervals import has_no_durable_tier
from simcluster.scenario.derived.ladder import attempts
from simcluster.scenario.derived.published_runs import RESTARTED, of_known_size
from simcluster.scenario.model import WRITE_KEYS, Job, Scenario
from simcluster.scenario.model.tree import KeyPath, Keys, find
from simcluster.scenario.parsing.document import Default
from simcluster.scenario.parsing.merging import job_sections
from simcluster.scenario.parsing.other_stops import OTHER_STOPS, class_of, listed_failures


def caveats(scenario: Scenario, tree: Keys) -> Iterator[Default]:
    """Yield each assumption that a scenario makes, with its sentence. `tree` has its settings."""
    for path, job in zip(job_sections(tree), scenario.jobs, strict=False):
        if has_no_durable_tier(scenario, job):
            note = (
                "Only local checkpoints are taken, since nothing says what a durable one costs. A "
                "job that loses them starts from zero. Give checkpoint.stall, write_time or size."
            )
            yield Default((), None, note)
        yield from _free_pauses(scenario, job, tree, path)
    for note in (*_free_repairs(scenario), *_limits_of_other_stops(scenario)):
        yield Default((), None, note)


def _free_pauses(scenario: Scenario, job: Job, tree: Keys, own: KeyPath) -> Iterator[Default]:
    """Yield each key that leaves a pause at 0 by its absence, for the job whose path is `own`."""

    def unless_given(what: str, keys: str, *paths: KeyPath) -> list[Default]:
        given = any(find(tree, (*above, *path)) for above in ((), own) for path in paths)
        return [] if given else [Default(path, None, _taken_as_zero(what, keys)) for path in paths]

    if not isinstance(job.checkpoint.interval, str):
        costs = (("checkpoint", key) for key in ("stall", *WRITE_KEYS))
        yield from unless_given(
            "Saving a checkpoint", "checkpoint.stall, write_time or size", *costs
        )
    local = {"stall": "Saving a local checkpoint"}
    if job.checkpoint.local and _restores_take_time(scenario, job):
        local["restore"] = "Loading a local checkpoint"
    for tier, (key, what) in product(job.checkpoint.local, local.items()):
        paths = ("checkpoint", "local", key), ("checkpoint", "local", tier.name or "1", key)
        yield from unless_given(what, f"checkpoint.{job.checkpoint.tier_key(tier)}.{key}", *paths)
    if job.elastic:
        what = "Dropping or adding a replica group"
        yield from unless_given(what, "job.elastic.resize", (*own, "elastic", "resize"))
    if job.eviction:
        what = "Noticing a straggler"
        yield from unless_given(what, "job.eviction.after", (*own, "eviction", "after"))


def _restores_take_time(scenario: Scenario, job: Job) -> bool:
    """Return whether loading a checkpoint has a time of its own, and is not part of `restart`."""
    rungs = (rung for failure in scenario.failures for rung in attempts(job, failure))
    return any(rung.restore.mean or job.checkpoint.restore_size for rung in rungs)


def _free_repairs(scenario: Scenario) -> Iterator[str]:
    """Yield a note for each source, such as a rack's, whose nodes never use up limited spares."""
    for failure in scenario.failures if scenario.cluster.spare_nodes is not None else ():
        waits = failure.repair or failure.outage.mean or failure.notice
        if failure.kind == "hardware" and failure.scope not in ("gpu", "node") and not waits:
            key = f"failures.{failure.name}.repair or outage"
            yield _taken_as_zero(f"Repairing a failed {failure.scope}", key)


def _taken_as_zero(what: str, keys: str) -> str:
    return f"{what} is assumed to take no time, so goodput may be too high. Give {keys}."


def _limits_of_other_stops(scenario: Scenario) -> Iterator[str]:
    """Yield a note for each way in which a job differs from the runs behind its other stops."""
    if not (restarts := class_of(scenario)):
        return
    largest = max(run.gpus or 0 for run in of_known_size(restarts))
    if any(job.nodes * scenario.cluster.gpus_per_node > largest for job in scenario.jobs):
        yield (
            f"The other stops come from runs of up to {largest:,} GPUs that "
            f"{RESTARTED[restarts]}. This job is larger, and may well have more."
        )
    if any(job.recovery.ladder or job.recovery.manual for job in scenario.jobs):
        yield (
            "The other stops last as long as they did in published runs, so recovery.ladder and "
            "recovery.manual apply only to the faults that the file lists."
        )
    for own in listed_failures(scenario):
        if own.rollback or (own.scope == "cluster" and own.kind in ("software", "application")):
            yield (
                f"The other stops include hangs and loss spikes, and the source {own.name} comes "
                f"on top of them. If your sources count every stop, write {OTHER_STOPS}: none."
            )
            return


def perfect_scaling(gpus: int) -> str:
    """Return the assumption under which work that holds on `gpus` is scaled to another size."""
    return (
        f"The job's pace is given for {gpus:,} GPUs, and scaling is taken as perfect: twice the "
        "GPUs take half the time."
    )
