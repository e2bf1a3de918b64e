"""Build a `Scenario` from settings, working out the fields that follow from other keys.

A key that is simply a field needs nothing here. Each section is built by itself, so that one
problem does not hide another.
"""

import math
from dataclasses import replace
from typing import Any

from simcluster.errors import InputError
from simcluster.scenario.model import (
    HEADING_KEYS,
    PHASES,
    SCOPES,
    SHARED_SECTIONS,
    TRAINING_SECTIONS,
    Checkpoint,
    Cluster,
    Delay,
    Job,
    Recovery,
    Replay,
    Run,
    Scenario,
    Serving,
    Storage,
    limits,
)
from simcluster.scenario.model.cluster import UNKNOWN
from simcluster.scenario.model.dates import seconds_until
from simcluster.scenario.model.declaration import Model
from simcluster.scenario.model.sample_math import least
from simcluster.scenario.model.tree import KeyPath, Keys, Tree, find, section_at
from simcluster.scenario.model.values import Portion
from simcluster.scenario.parsing import defaults, rules
from simcluster.scenario.parsing.build_sources import build_sources
from simcluster.scenario.parsing.build_work import gives_work, resolve_work, steps_to_seconds
from simcluster.scenario.parsing.caveats import caveats
from simcluster.scenario.parsing.document import Document
from simcluster.scenario.parsing.merging import job_sections, merge
from simcluster.scenario.parsing.reading import Reader
from simcluster.scenario.parsing.unknown_size import check_unknown_size
from simcluster.units import format_duration

_HORIZON_OVER_WORK = 100


def build(reader: Reader, document: Document) -> Scenario | None:
    """Return the scenario of `reader.tree`, or None with the reasons in `reader.problems`.

    The defaults that it uses are left in `reader.defaults`.
    """
    tree = reader.tree
    heading: dict[str, Any] = {"name": document.name} | {
        key: reader.read(Scenario.declared[key].shape, (key,), tree[key])
        for key in HEADING_KEYS
        if tree.get(key) is not None
    }
    keys = reader.read(Cluster, ("cluster",), tree.get("cluster") or Keys())
    real_cluster = keys and _cluster(keys, reader)
    cluster = real_cluster or _stand_in_cluster(tree)
    storage = reader.read(Storage, ("storage",), tree.get("storage"))
    failures, stragglers = build_sources(reader, cluster, document.logs)
    serves = tree.get("serving") is not None
    jobs = () if serves else _jobs(reader, cluster)
    serving = _serving(reader, cluster) if serves else None
    replays = [s.arrivals for s in (*failures, *stragglers) if isinstance(s.arrivals, Replay)]
    run = _run(reader, jobs, replays, serves)
    jobs = tuple(_with_deadline_in_seconds(job, run, reader) for job in jobs)
    scenario = Scenario(
        cluster=cluster,
        run=run or Run(limits.LONGEST_TIME),
        jobs=jobs,
        failures=failures,
        stragglers=stragglers,
        storage=Storage.from_keys(storage) if storage else Storage(),
        serving=serving,
        **heading,
    )
    scenario = defaults.with_recovery(scenario, tree, document.left_out, reader.defaults)
    provider = keys and keys.replace_time
    scenario = defaults.with_repairs(scenario, provider, document.left_out, reader.defaults)
    scenario = defaults.with_queues(scenario, tree, reader.defaults)
    check_unknown_size(scenario, reader)
    if real_cluster and (cluster.sized or not reader.problems):
        rules.check_fit(scenario, reader)
    if real_cluster and run:
        rules.check_replays(scenario, reader)
    rules.check_mixes(scenario, reader)
    if not reader.problems:
        scenario = defaults.with_dead_times(scenario, document.own, reader.defaults)
    if not reader.problems and not reader.drawn:
        reader.defaults += caveats(scenario, tree)
    if real_cluster and storage:
        rules.check_intervals(scenario, reader)
        rules.check_allocations(scenario, reader)
    return None if reader.problems else scenario


def _cluster(keys: Any, reader: Reader) -> Cluster | None:
    before = len(reader.problems)
    nodes = keys.nodes or (keys.racks or 0) * keys.nodes_per_rack
    sized = keys.in_gpus != UNKNOWN
    nodes = (
        (nodes or _whole_nodes(keys.in_gpus, keys.gpus_per_node, ("cluster",), reader))
        if sized
        else 1
    )
    spares, domains = _spares(keys, nodes, reader), {}
    for name, size in keys.domains:
        racks = size.racks or (size.switches or 0) * keys.racks_per_switch
        domains[name] = size.nodes or racks * keys.nodes_per_rack
        if name.strip().lower() in SCOPES:
            reader.refuse(("cluster", "domains", name), "this scope exists already", "rename it")
    cluster = Cluster.from_keys(
        keys, nodes=nodes, sized=sized, domains=tuple(sorted(domains.items())), **spares
    )
    if (gpus := cluster.nodes_with_spares * cluster.gpus_per_node) > limits.GPUS:
        cause = f"it has {gpus:,} GPUs with its spares, and the limit is {limits.GPUS:,}"
        reader.refuse(("cluster",), cause, "simulate a smaller one")
    return cluster if len(reader.problems) == before else None


def _spares(keys: Any, nodes: int, reader: Reader) -> dict[str, int | None]:
    """Return the cluster's `spare_nodes` and `spare_racks` as counts, however they were given."""
    path, spares, racks = ("cluster", "spare_nodes"), keys.spare_nodes, keys.spare_racks
    if any(find(job, ("nodes_per_rack",)) for job in job_sections(reader.tree).values()):
        racks = racks or 0
        if "spare_nodes" in keys.given:
            cause = "a job that is bound to racks can use no node outside them"
            reader.refuse(path, cause, "remove it, or write spare_racks")
    elif keys.replace_time is not None and spares is None:
        spares = 0
        if "spare_nodes" in keys.given:
            cause = "with unlimited spares nothing would wait for replace_time"
            reader.refuse(path, cause, "remove one of them")
    if racks is not None:
        spares = racks * keys.nodes_per_rack
    elif isinstance(spares, Portion):
        # Rounded first, or 7% of 100 would come to 8.
        spares = math.ceil(round(spares * nodes, 6))
    return {"spare_nodes": spares, "spare_racks": racks}


def _stand_in_cluster(tree: Keys) -> Cluster:
    """Return a cluster that any job fits, to check other sections when `cluster` is invalid."""
    names = section_at(tree, "cluster", "domains")
    return Cluster(limits.GPUS, gpus_per_node=1, domains=tuple((name, 1) for name in names))


def _whole_nodes(gpus: int, gpus_per_node: int, section: KeyPath, reader: Reader) -> int:
    nodes, over = divmod(gpus, gpus_per_node)
    if over:
        near = " or ".join(str(n * gpus_per_node) for n in (nodes, nodes + 1) if n)
        cause = f"{gpus:,} is not a whole number of nodes of {gpus_per_node} GPUs"
        reader.refuse((*section, "gpus"), cause, f"write {near}, or set cluster.gpus_per_node")
    return max(nodes, 1)


def _jobs(reader: Reader, cluster: Cluster) -> tuple[Job, ...]:
    """Return the jobs that are valid. The others' problems go to `reader`."""
    tree, sections = reader.tree, reader.entries("jobs")
    if tree.get("jobs") is None:
        sections = {"job": tree.get("job")}
    elif tree.get("job") is not None:
        reader.refuse(("jobs",), "it cannot be given with job", "move that job under jobs")
    elif isinstance(tree["jobs"], Keys) and not tree["jobs"].given():
        reader.refuse(("jobs",), "it holds no job", "add one, or remove it")
    jobs: list[Job] = []
    for name, section in sections.items():
        first_node = jobs[-1].node_range.stop if jobs else 0
        before = len(reader.problems)
        job = _job(name, section, first_node, len(sections) > 1, reader, cluster)
        if job and len(reader.problems) == before:
            jobs.append(job)
    return tuple(jobs)


def _job(
    name: str, tree: Tree, first_node: int, several: bool, reader: Reader, cluster: Cluster
) -> Job | None:
    path = ("jobs", name)
    own = tree.without(*SHARED_SECTIONS) if isinstance(tree, Keys) else tree
    keys = reader.read(Job, path, own)
    saving = _read_shared(Checkpoint, (*path, "checkpoint"), tree, reader)
    recovering = _read_shared(Recovery, (*path, "recovery"), tree, reader)
    if recovering:
        rules.check_rungs(recovering.ladder, path, reader)
    if saving:
        rules.check_checkpoint_keys(saving, (*path, "checkpoint"), reader)
    if keys is None:
        return None
    nodes = _job_nodes(keys, cluster, path, reader)
    resolve_work(keys, nodes * cluster.gpus_per_node, path, reader)
    rules.check_job_keys(keys, several, path, reader)
    checkpoint = saving and _checkpoint(saving, keys, (*path, "checkpoint"), reader)
    if checkpoint is None or recovering is None:
        return None
    left_out = {phase: Delay() for phase in PHASES if getattr(recovering, phase) is None}
    return Job.from_keys(
        keys,
        name=name,
        first_node=first_node,
        nodes=nodes,
        checkpoint=checkpoint,
        recovery=Recovery.from_keys(recovering, **left_out),
        overheads=tuple(sorted(keys.overheads)),
    )


def _job_nodes(keys: Any, cluster: Cluster, path: KeyPath, reader: Reader) -> int:
    if keys.gpus:
        return _whole_nodes(keys.gpus, cluster.gpus_per_node, path, reader)
    if keys.nodes_per_rack and not keys.nodes:
        return cluster.parts("rack") * keys.nodes_per_rack
    return keys.nodes or cluster.nodes


def job_sizes(tree: Keys) -> dict[KeyPath, int]:
    """Return the GPUs of each job whose size can be read from these settings, by its path."""
    reader, sizes = Reader(tree), {}
    keys = reader.read(Cluster, ("cluster",), tree.get("cluster") or Keys())
    if (cluster := keys and _cluster(keys, reader)) and cluster.sized:
        for path, job in job_sections(tree).items():
            size = section_at(job).only("gpus", "nodes", "nodes_per_rack")
            if keys := reader.read(Job, path, size):
                sizes[path] = _job_nodes(keys, cluster, path, reader) * cluster.gpus_per_node
    return sizes


def _with_deadline_in_seconds(job: Job, run: Run | None, reader: Reader) -> Job:
    date: object = job.deadline
    if not isinstance(date, str):
        return job
    path, seconds = ("jobs", job.name, "deadline"), None
    if run and run.begins is None:
        reader.refuse(path, "nothing says when the run begins", "add begins: a date under run")
    elif run and run.begins:
        seconds = seconds_until(run.begins, date) - job.start
        if not 0 < seconds <= limits.LONGEST_TIME:
            cause = "it is before the job starts" if seconds <= 0 else "it is over 100 y away"
            reader.refuse(path, cause, f"check it against run.begins, which is {run.begins}")
    return replace(job, deadline=seconds)


def _read_shared(section: type[Model], path: KeyPath, job: Tree, reader: Reader) -> Any:
    """Return a top-level section's keys with a job's own merged over them, or None if invalid."""
    tree, own = find(reader.tree, path[-1:]), find(job, path[-1:])
    try:
        merged = tree if own is None else merge(tree, own, section, path)
    except InputError as error:
        reader.problems += error.problems
        return None
    return reader.read(section, path, merged)


def _checkpoint(keys: Any, job: Any, path: KeyPath, reader: Reader) -> Checkpoint:
    def interval(given: Any, section: KeyPath) -> Any:
        """Return an interval in seconds, or in steps if their length changes with the phase."""
        seconds = steps_to_seconds(given, job.step_time, (*section, "interval"), reader)
        return given if any(p.step_time != job.step_time for p in job.phases or ()) else seconds

    size = keys.size or (keys.parameters or 0.0) * keys.bytes_per_parameter
    tiers = (
        replace(tier, interval=interval(tier.interval, at))
        for at, tier in rules.tiers_at(keys.local, path)
        if tier.interval != "never"
    )
    return Checkpoint.from_keys(
        keys,
        interval=interval(keys.interval, path),
        size=size,
        restore_size=size if keys.restore_size is None else keys.restore_size,
        local=tuple(tiers),
    )


def _serving(reader: Reader, cluster: Cluster) -> Serving | None:
    for section in TRAINING_SECTIONS:
        if reader.tree.get(section):
            cause = "it belongs to training, and cannot be given with serving"
            reader.refuse((section,), cause, "remove one of them")
    keys = reader.read(Serving, ("serving",), reader.tree["serving"])
    if keys is None:
        return None
    all_but_one = max(1, cluster.gpus // keys.gpus_per_replica - 1)
    return Serving.from_keys(keys, need=keys.need or all_but_one)


def _run(reader: Reader, jobs: tuple[Job, ...], replays: list[Replay], serves: bool) -> Run | None:
    keys = reader.read(Run, ("run",), reader.tree.get("run"))
    if keys is None:
        return None
    horizon = keys.horizon or _auto_horizon(jobs, replays)
    if horizon is None:
        sections = job_sections(reader.tree).values()
        if serves or not all(map(gives_work, sections)):
            hint = "add horizon: 54 d under run" + ("" if serves else ", or give every job work")
            reader.refuse(("run", "horizon"), "nothing says when the run ends", hint)
        return None
    for job in jobs:
        if job.start >= horizon:
            cause = f"the run ends at {format_duration(horizon)}, so the job would never start"
            reader.refuse(("jobs", job.name, "start"), cause, "start it sooner, or run for longer")
    return Run.from_keys(keys, horizon=horizon)


def _auto_horizon(jobs: tuple[Job, ...], replays: list[Replay]) -> float | None:
    works = [job.work for job in jobs if job.work is not None]
    if not works or len(works) < len(jobs):
        return None
    log_ends = [r.log.length - r.start for r in replays if r.start != "random"]
    ample = max(job.start for job in jobs) + _HORIZON_OVER_WORK * max(works)
    return least(ample, float(limits.LONGEST_TIME), *map(float, log_ends))
