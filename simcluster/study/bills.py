"""Work out what each replication of a job is billed, and whether it met its deadline."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from simcluster.ledger import NS, Ledgers
from simcluster.scenario.derived.rates import source_rate
from simcluster.scenario.model import Failure, Job, Replay, Scenario, Script
from simcluster.scenario.model.per_sample import by_replication
from simcluster.scenario.parsing.drawing import Integers, for_replications
from simcluster.stats.estimates import Floats
from simcluster.store.journal import Chunk
from simcluster.store.schemas import BILL_COLUMNS, source_columns
from simcluster.timeline.inputs import logged_repairs
from simcluster.units import HOUR


def billed_gpus(scenario: Scenario, job: Job) -> float:
    """Return the GPUs that a job pays for while it has all its nodes and none is in repair.

    Those are its own, or whole racks if it is bound to them. Under `billing: all` it also has its
    share of the spares, and of the nodes that no job uses.
    """
    cluster = scenario.cluster
    if cluster.billing == "held":
        return len(job.span(cluster)) * cluster.gpus_per_node
    share = job.nodes / sum(each.nodes for each in scenario.jobs)
    return share * cluster.nodes_with_spares * cluster.gpus_per_node


def bills(scenario: Scenario, measured: Chunk) -> dict[str, Floats]:
    """Return `BILL_COLUMNS` by replication and job. A column that does not apply is NaN."""
    replications, wall, unbilled = measured.replications, measured["wall_s"], measured["unbilled_s"]
    faults = [measured[source_columns(each.name)[0]] for each in scenario.failures]

    def billed(case: Scenario, numbers: Integers) -> Floats:
        rows, cluster = (numbers - replications.start) // replications.step, case.cluster
        own = partial(_by_job, numbers=numbers)
        paid = _gpu_seconds(
            case, numbers, wall[rows], unbilled[rows], [each[rows] for each in faults]
        )
        columns = (
            paid / HOUR if cluster.sized else np.full_like(paid, np.nan),
            own(cluster.gpu_hour_cost for _ in case.jobs),
            own(job.deadline for job in case.jobs),
            own(job.work for job in case.jobs),
        )
        return np.stack(columns, axis=1)

    hours, price, deadline, work = for_replications(scenario, replications, billed).swapaxes(0, 1)
    met = (wall <= deadline) * measured["finished"]
    on_time = np.where(np.isnan(deadline), np.nan, met)
    return dict(zip(BILL_COLUMNS, (hours, hours * price, on_time, work), strict=True))


def billed_times(scenario: Scenario, replications: range, ledgers: Ledgers) -> dict[str, Floats]:
    """Return the few columns that `Outcomes` needs, with the bills, from these ledgers."""
    times = {f"{name}_s": ledgers[name] / NS for name in ("productive", "wall")}
    times["finished"] = ledgers["finished"].astype(float)
    measured = times | {"unbilled_s": ledgers["unbilled"] / NS}
    for index, source in enumerate(scenario.failures):
        measured[source_columns(source.name)[0]] = ledgers.source_faults[..., index].astype(float)
    return times | bills(scenario, Chunk(replications, len(scenario.jobs), measured))


def _by_job(values: Iterable[float | None], numbers: Integers) -> Floats:
    """Return a number for each job, which may differ between samples, by replication and job."""
    return np.transpose([by_replication(value, numbers) for value in values])


def phase_tokens(scenario: Scenario, measured: Chunk) -> dict[str, Floats]:
    """Return the column `tokens` by replication and job, if a job has phases that give their pace.

    A job that stops early has not trained at its mean pace.
    """
    if not any(job.phase_paces(scenario.cluster) for job in scenario.jobs):
        return {}
    replications, productive = measured.replications, measured["productive_s"]

    def trained(case: Scenario, numbers: Integers) -> Floats:
        left = productive[(numbers - replications.start) // replications.step]
        tokens = np.zeros_like(left)
        for n, job in enumerate(case.jobs):
            for phase, pace in zip(job.phases, job.phase_paces(case.cluster), strict=False):
                done = np.minimum(left[:, n], by_replication(phase.work, numbers))
                tokens[:, n] += done * by_replication(pace, numbers)
                left[:, n] -= done
        return tokens

    return {"tokens": for_replications(scenario, replications, trained)}


def _gpu_seconds(
    scenario: Scenario, numbers: Integers, wall: Floats, unbilled: Floats, faults: list[Floats]
) -> Floats:
    cluster, jobs = scenario.cluster, scenario.jobs
    gpus = np.array([billed_gpus(scenario, job) for job in jobs])
    if cluster.billing == "held":
        return gpus * (wall - unbilled)
    starts = _by_job((job.start for job in jobs), numbers)
    after_first = starts - starts.min(axis=1, keepdims=True)
    paid = gpus * (after_first + wall).max(axis=1, keepdims=True)
    if cluster.spare_nodes is None:  # Limited spares are on the bill already, healthy or not.
        for failure, counts in zip(scenario.failures, faults, strict=True):
            for n, job in enumerate(jobs if failure.kind == "hardware" else ()):
                nodes = min(cluster.nodes_per_part(failure.scope), job.nodes)
                time = _time_in_repair(scenario, job, failure, numbers, wall[:, n], counts[:, n])
                paid[:, n] += nodes * cluster.gpus_per_node * time
    return paid


def _time_in_repair(
    scenario: Scenario, job: Job, failure: Failure, numbers: Integers, wall: Floats, faults: Floats
) -> Floats:
    """Return the seconds that a job's parts spend in repair for one source, by replication.

    Each fault counts for the mean repair. Those that run past the job's end stand for the ones
    that were open at its start, except in a script, which has none.
    """
    cluster, arrivals = scenario.cluster, failure.arrivals
    repair = failure.repair.mean if failure.repair else 0.0
    if failure.repair is None and isinstance(arrivals, Replay) and len(arrivals.log.times):
        repair = float(logged_repairs(arrivals.log).mean())
    repair += cluster.reentry.test
    if isinstance(arrivals, Script):
        parts, window = cluster.parts_on(failure.scope, job.node_range), failure.active
        own = (at for at, part in arrivals.events if part in parts)
        times = np.array([at - job.start for at in own if window.start <= at < window.end])
        return _total_after(times, wall) - _total_after(times + repair, wall)
    if (notice := failure.notice) and job.swaps_on_notice:
        # Parts that are swapped out on a warning, true or false, are not among the job's faults.
        false = notice.share * (1 / notice.precision - 1)
        faults = by_replication(source_rate(scenario, job, failure) * (1 + false), numbers) * wall
    return faults * by_replication(repair, numbers)


def _total_after(times: Floats, ends: Floats) -> Floats:
    """Return, for each end, the sum of the stretches from each sorted time (or 0) up to it."""
    times = np.maximum(times, 0.0)
    count = np.searchsorted(times, ends)
    return count * ends - np.append(0.0, np.cumsum(times))[count]
