"""Fill in the recovery, repair, queue and dead times that a scenario leaves out."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar, cast

from simcluster.scenario.derived.dead_time import age_factor, dead_times, interruption_count
from simcluster.scenario.derived.ladder import attempts
from simcluster.scenario.model import (
    PHASES,
    Delay,
    Failure,
    Job,
    Recovery,
    Renewal,
    Replay,
    Scenario,
)
from simcluster.scenario.model.tree import KeyPath, Keys, dotted, find, section_at
from simcluster.scenario.model.values import DURATION, write
from simcluster.scenario.parsing.document import Default
from simcluster.scenario.parsing.merging import job_sections
from simcluster.scenario.parsing.other_stops import OTHER_STOPS, class_written, listed_failures
from simcluster.scenario.parsing.reading import read_section
from simcluster.units import format_duration


class PublishedDefault(NamedTuple):
    """A default that was measured on a real cluster."""

    setting: str | dict[str, str]
    """The default's value as a scenario file would give it."""
    source: str


# Goodput and the number of nodes in repair follow the mean, so both are means and not medians.
PUBLISHED = {
    # The 22 stops in event_log.log of AI-Hypercomputer/resiliency average 15.2 min. Each was timed
    # whole, with its failed relaunches, so it goes in a phase that absorbs further faults.
    "recovery.reschedule": PublishedDefault(
        "15 min",
        "the mean stop of a 112-node run that Google published",
    ),
    # The 584 repairs in stepfun-ai/InfiniteHBD-Trace. This shape gives their median, 0.85 d, and
    # about their 10th, 90th and 99th percentiles.
    "failures.NAME.repair": PublishedDefault(
        {"distribution": "weibull", "mean": "5.5 d", "shape": "0.43"},
        "the mean repair in the InfiniteHBD trace",
    ),
    # The Slurm records of tr11c-2B5-ml in bigscience-workshop/carbon-footprint, without two breaks
    # of over a week.
    "job.allocation.queue": PublishedDefault(
        "1.46 h",
        "the mean wait between BigScience's 20-hour jobs",
    ),
}


_INSTANT = Recovery(Delay(), Delay(), Delay(), Delay())
_Owner = TypeVar("_Owner", Job, Failure)


@cache
def _delay(key: str) -> Delay:
    return read_section(Delay, PUBLISHED[key].setting)


def _published(key: str, paths: list[KeyPath], lacking: str) -> list[Default]:
    """Return the default for each of these keys, with one sentence that names them all."""
    entry = PUBLISHED[key]
    mean = entry.setting if isinstance(entry.setting, str) else entry.setting["mean"]
    note = f"{lacking}, so {', '.join(map(dotted, paths))} = {mean} is assumed: {entry.source}."
    return [Default(path, entry.setting, note) for path in paths]


def left_out(base: Scenario | None, tree: Keys) -> set[KeyPath]:
    """Return the keys whose defaults a study's variants keep, given its base and its settings.

    Otherwise a policy that adds an outage, or a source with its own recovery, would win by making
    other repairs or recoveries free.
    """
    plain = (f for f in (base.failures if base else ()) if not (f.outage.mean or f.notice))
    repairs: set[KeyPath] = {("failures", failure.name, "repair") for failure in plain}
    return repairs if _with_own_recovery(tree) else repairs | {("recovery",)}


def _with_own_recovery(tree: Keys) -> set[KeyPath]:
    """Return the paths of the top level, jobs and sources that give a recovery time or ladder."""
    sources = set(section_at(tree, "failures"))
    if class_written(tree):  # Its recovery is not the user's, and says nothing of the others'.
        sources.remove(OTHER_STOPS)
    paths = [(), *job_sections(tree), *(("failures", name) for name in sources)]
    keys = (*PHASES, "ladder")
    return {p for p in paths if any(find(tree, (*p, "recovery", key)) for key in keys)}


def with_recovery(
    scenario: Scenario, tree: Keys, kept: Collection[KeyPath], used: list[Default]
) -> Scenario:
    """Return the scenario with the published recovery time, if its settings give none.

    If `kept` holds `recovery`, the jobs or sources that give none get it though others give one.
    The default is appended to `used`.
    """
    given, key = _with_own_recovery(tree), "recovery.reschedule"
    listed = listed_failures(scenario)
    silent = [f for f in listed if ("failures", f.name) not in given]
    interrupted = scenario.jobs and any(failure.kind != "planned" for failure in silent)
    if not interrupted or () in given or (given and ("recovery",) not in kept):
        return scenario
    jobs = dict(zip(job_sections(tree), scenario.jobs, strict=False))
    owners: list[KeyPath] = []
    if len(silent) == len(listed):
        owners = [path for path in jobs if path not in given] if given else [()]
        changed = (job if p in given else _rescheduling(job) for p, job in jobs.items())
        scenario = replace(scenario, jobs=tuple(changed))
    elif given.isdisjoint(jobs):
        owners = [("failures", f.name) for f in silent]
        failures = (_rescheduling(f) if f in silent else f for f in scenario.failures)
        scenario = replace(scenario, failures=tuple(failures))
    paths = [(*owner, "recovery", "reschedule") for owner in owners]
    used += _published(key, paths, "No recovery time is given")
    return scenario


def _rescheduling(owner: _Owner) -> _Owner:
    """Return a job or a source with the published reschedule time in its recovery."""
    recovery = replace(owner.recovery, reschedule=_delay("recovery.reschedule"))
    return replace(owner, recovery=recovery)


def with_repairs(
    scenario: Scenario, provider: Delay | None, kept: Collection[KeyPath], used: list[Default]
) -> Scenario:
    """Return the scenario with a repair time for each hardware source that needs one.

    That is the `provider`'s replace_time, or else the published one, which is appended to `used`.
    An outage or a notice stands in for a repair, unless `kept` holds that source's `repair`.
    """
    key, paths = "failures.NAME.repair", list[KeyPath]()

    def repaired(failure: Failure) -> Failure:
        arrivals = failure.arrivals
        logged = isinstance(arrivals, Replay) and not all(map(math.isnan, arrivals.log.repairs))
        if failure.kind != "hardware" or failure.repair or logged:
            return failure
        if provider:
            return replace(failure, repair=provider)
        path = ("failures", failure.name, "repair")
        exempt = (failure.outage.mean or failure.notice) and path not in kept
        if failure.scope not in ("gpu", "node") or exempt:
            return failure
        paths.append(path)
        return replace(failure, repair=_delay(key))

    if scenario.cluster.spare_nodes is None:
        return scenario
    failures = tuple(map(repaired, scenario.failures))
    used += _published(key, paths, "No repair time is given")
    return replace(scenario, failures=failures)


def with_queues(scenario: Scenario, tree: Keys, used: list[Default]) -> Scenario:
    """Return the scenario with the published wait for each job that queues and gives none.

    The default is appended to `used`.
    """
    key, paths = "job.allocation.queue", list[KeyPath]()

    def queueing(job: Job, section: KeyPath) -> Job:
        path = (*section, "allocation", "queue")
        if not job.allocation or find(tree, path) is not None:
            return job
        recoveries = (job.recovery, *(failure.recovery for failure in scenario.failures))
        requeues = any(r.requeue and not r.queue for each in recoveries for r in each.ladder or ())
        if job.allocation.limit == math.inf and not requeues:
            return job
        paths.append(path)
        return replace(job, allocation=replace(job.allocation, queue=_delay(key)))

    jobs = tuple(map(queueing, scenario.jobs, job_sections(tree)))
    used += _published(key, paths, "No wait in the queue is given")
    return replace(scenario, jobs=jobs)


def with_dead_times(scenario: Scenario, own: Scenario | None, used: list[Default]) -> Scenario:
    """Return the scenario with each count of interruptions turned into a rate of faults.

    Dead times come from `own`, the file as written, so that no override moves a fault rate.
    Each is appended to `used`.
    """
    counts = {f.name: seen for f in scenario.failures if (seen := interruption_count(f))}
    if not counts or not scenario.jobs:
        return scenario
    times = _known_dead_times(own) if own else {}
    if new := [f for f in scenario.failures if f.name in counts.keys() - times]:
        # A count comes from a real run, in which no published run's stops hid any fault.
        counted = _with_sources(own, new, scenario)
        real = (f for f in counted.failures if f.name in counts or f in listed_failures(counted))
        times = dead_times(replace(counted, failures=tuple(real))) | times

    as_written = {failure.name: failure.arrivals for failure in own.failures} if own else {}

    def corrected(failure: Failure) -> Failure:
        if not (seen := counts.get(failure.name)):
            return failure
        path, gap = ("failures", failure.name, "observed", "dead_time"), seen.over / seen.faults
        text = write("duration", min(times[failure.name], DURATION.high), 5)
        if times[failure.name] >= gap or (time := DURATION.read(text)) >= gap:
            note = (
                f"The count of {failure.name} is taken as one of faults. It cannot be one of "
                f"interruptions: that is one every {format_duration(gap)}, and the job could not "
                "recover so often."
            )
            used.append(Default(path, "0 s", note))
            return failure
        used.append(Default(path, text, ""))
        assert isinstance(failure.arrivals, Renewal)
        seen, arrivals = replace(seen, dead_time=time), as_written.get(failure.name)
        aged = arrivals if isinstance(arrivals, Renewal) else failure.arrivals
        factor = write("number", age_factor(aged, seen.over, seen.mtbf), 5)
        if seen.age_factor is None and factor != "1":
            used.append(Default((*path[:-1], "age_factor"), factor, ""))
            seen = replace(seen, age_factor=float(factor))
        mtbf = seen.mtbf
        return replace(failure, arrivals=replace(failure.arrivals, mtbf=mtbf, dead_time=time))

    return replace(scenario, failures=tuple(map(corrected, scenario.failures)))


def _known_dead_times(own: Scenario) -> dict[str, float]:
    counts = {f.name: cast(Renewal, f.arrivals) for f in own.failures if interruption_count(f)}
    return {name: each.dead_time for name, each in counts.items() if each.dead_time is not None}


def _with_sources(own: Scenario | None, sources: list[Failure], variant: Scenario) -> Scenario:
    """Return `own`, the scenario before any override, with these failure sources added.

    If it is missing, or has no recovery or scope for them, return the overridden `variant`.
    """
    if not own or not own.jobs or own.cluster.domains != variant.cluster.domains:
        return variant
    handled = all(attempts(job, source) for job in own.jobs for source in sources)
    silent = not own.failures and replace(own.jobs[0].recovery, manual=None) == _INSTANT
    by_name = {failure.name: failure for failure in own.failures}
    for source in sources:  # One that the file has keeps its own recovery and outage.
        written = by_name.get(source.name, source)
        if written.kind == "planned":  # As maintenance, its count is not one of interruptions.
            written = source
        by_name[source.name] = replace(written, scope=source.scope, arrivals=source.arrivals)
    return replace(own, failures=tuple(by_name.values())) if handled and not silent else variant
