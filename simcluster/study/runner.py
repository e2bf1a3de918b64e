"""Run a study from start to end, into a results folder or in memory."""

import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from simcluster.errors import InputError, Problem, RunError
from simcluster.ledger import Ledgers
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.dumping import default_notes, dump
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import override
from simcluster.scenario.parsing.studies import unswept_values
from simcluster.store import folder as folders
from simcluster.store.folder import Claim, NamedFolder
from simcluster.store.journal import Journal
from simcluster.store.result import StoredResult
from simcluster.store.reuse import refill_journal
from simcluster.store.schemas import TABLES
from simcluster.store.summary import Stopping, Summary, text_checksum
from simcluster.structs import concatenate
from simcluster.study import disk_space, traces
from simcluster.study.chunks import chunks
from simcluster.study.execution import DEFAULT_EXECUTION, Execution
from simcluster.study.preparation import Study, prepare_study
from simcluster.study.provenance import code_digest, provenance
from simcluster.study.replicate import replicate
from simcluster.study.stopping import Outcome, Replicator
from simcluster.study.summarize import summarize
from simcluster.study.warnings import study_notes, study_warnings
from simcluster.study.workers import WorkBatch, Workers

_JOURNAL_IN_MEMORY = 32 * 2**20
_SCENARIOS_A_TASK = 32


def run(
    scenario: Scenario,
    *,
    replications: int | None = None,
    seed: int | None = None,
    out: str | Path | NamedFolder | None = None,
    execution: Execution = DEFAULT_EXECUTION,
) -> StoredResult:
    """Run every policy at every point, and store the results in `out` or in memory.

    It writes no report. The arguments are those of `simcluster.run`.
    """
    study = prepare_study(scenario, replications=replications, seed=seed, engine=execution.engine)
    return run_prepared(study, out, execution)


def run_prepared(
    study: Study, out: str | Path | NamedFolder | None, execution: Execution, command: str = "run"
) -> StoredResult:
    """Run a study from `prepare_study`, and store its results in `out` or in memory.

    A folder made by a `command` other than `run` holds that command's findings, so only the same
    one may replace it. Include in `command` whatever changes the findings.
    """
    started = time.monotonic()
    traces.expected_spans(study)
    if out is None:
        return _in_memory(study, execution, command, started)
    claim = _claim(study, command)
    folder = folders.choose(out, study.scenario.name, claim)
    if not os.path.lexists(folder):  # a refusal should leave no folder behind
        disk_space.require(study, study.sure_count, folder, 0)
    try:
        with folders.holding(folder, claim) as work:
            return _in_folder(study, execution, command, started, work)
    except OSError as error:
        raise RunError(
            f"{folder}: cannot be written: {error.strerror or error}; "
            "once that is mended, the same command carries on from the finished chunks"
        ) from error


def simulate(
    scenarios: Sequence[Scenario],
    replications: range,
    execution: Execution = DEFAULT_EXECUTION,
) -> list[Ledgers]:
    """Return the ledgers of these replications of each training scenario, ignoring its policies."""
    if not replications or any(scenario.serving for scenario in scenarios):
        raise InputError(Problem("ledgers need a training scenario, and a replication or more"))
    indices, size = tuple(range(len(scenarios))), _SCENARIOS_A_TASK
    batches = [
        WorkBatch(indices[n : n + size], scenarios[n : n + size], replications)
        for n in indices[::size]
    ]
    parts: dict[object, dict[int, Ledgers]] = {index: {} for index in indices}
    done = 0
    with Workers(replicate, execution) as workers:
        for finished in workers.run(batches):
            for index, part, ledgers in finished:
                parts[index][replications.index(part[0])] = ledgers
                done += len(part)
            execution.tell(scenarios[0].name, done, len(scenarios) * len(replications))
    return [concatenate([found[at] for at in sorted(found)]) for found in parts.values()]


def _claim(study: Study, command: str) -> Claim:
    limits = {each.key: study.limit(each) for each in sorted(study.variants, key=study.limit)}
    traced = [replication for _, replication in traces.traced(study, study.highest_limit)]
    return Claim(limits, 1 + max(traced, default=-1), command, code_digest())


def _in_memory(study: Study, execution: Execution, command: str, started: float) -> StoredResult:
    sinks = {name: pa.BufferOutputStream() for name in TABLES}
    with (
        tempfile.SpooledTemporaryFile(_JOURNAL_IN_MEMORY) as file,
        Workers(chunks, execution) as workers,
    ):
        replicator = Replicator(study, Journal(file), workers, None, started, floor=0)
        data, text, _ = _compute(replicator, sinks, command)
    return StoredResult(data, text, {name: sink.getvalue() for name, sink in sinks.items()})


def _in_folder(
    study: Study, execution: Execution, command: str, started: float, work: Path
) -> StoredResult:
    # Arrow would take a relative path such as night-10:30/… for a URI.
    folder, work = work.parent, work.absolute()
    sinks = {name: work / f"{name}.parquet" for name in TABLES}
    (work / "journal").touch()
    with (work / "journal").open("rb+") as file, Workers(chunks, execution) as workers:
        journal, floor = Journal(file), 0
        if earlier := folders.earlier_summary(folder):
            keys = {variant.journal_key for variant in study.variants}
            refill_journal(journal, work.parent, earlier, keys)
            floor = max(row.replications for row in earlier.results)
        replicator = Replicator(study, journal, workers, folder, started, floor)
        data, text, outcome = _compute(replicator, sinks, command)
    # What a longer, interrupted run computed is kept for the day that it carries on.
    used = {each.journal_key: study.replications(each, outcome.count) for each in study.distinct}
    surplus = any(end > used.get(key, 0) for key, end in journal.extents().items())
    folders.publish(work, data, text, keep_journal=surplus)
    tables = {name: work.parent / sink.name for name, sink in sinks.items()}
    return StoredResult(data, text, tables, folder, outcome.reused)


def _compute(
    replicator: Replicator, sinks: dict[str, Any], command: str
) -> tuple[dict[str, Any], str, Outcome]:
    """Run a study and write its tables. Return summary.json, scenario.yaml and why it stopped."""
    study, journal, execution = replicator.study, replicator.journal, replicator.workers.execution
    disk_space.require(study, study.sure_count, replicator.folder, journal.size)
    try:
        # Traces come first, so that engines that disagree stop a long run at its start.
        traced, tables = traces.write_traces(study, study.highest_limit, sinks, execution)
        outcome = replicator.run()
        if any(trace.replication >= outcome.count for trace in traced):
            traced, tables = traces.write_traces(study, outcome.count, sinks, execution)
        results, record = summarize(study, journal, outcome.count, sinks["replications"])
    finally:
        execution.tell(study.scenario.name, 1, 1)
    text = _scenario_text(study, outcome)
    summary = Summary(
        name=study.scenario.name,
        description=study.scenario.description,
        kind="serving" if study.serving else "training",
        seed=study.scenario.run.seed,
        policies=list(dict.fromkeys(v.policy for v in study.variants if v.policy is not None)),
        swept=_swept_kinds(study),
        unswept=unswept_values(study.scenario),
        results=results,
        warnings=study_warnings(study, outcome, results),
        defaults=default_notes(study.scenario),
        notes=list(study_notes(study, outcome, traced)),
        traces=traced,
        stopping=Stopping(reason=outcome.reason, precision=study.precision, budget_s=study.budget),
        tables={"replications": record, **tables},
        scenario_checksum=text_checksum(text),
        provenance=provenance((variant.scenario for variant in study.variants), command),
    )
    return summary.model_dump(), text, outcome


def _swept_kinds(study: Study) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for variant in study.variants:
        for key in variant.point:
            if kinds.get(key, "other") == "other":
                try:
                    kinds[key] = describe_key(variant.scenario, key).kind
                except InputError:  # a policy may have removed what the key belongs to
                    kinds[key] = "other"
    return kinds


def _scenario_text(study: Study, outcome: Outcome) -> str:
    """Return scenario.yaml, with the replications that ran in place of a precision or a budget."""
    if not (study.precision or study.budget):
        return dump(study.scenario)
    settings = {"run.precision": None, "run.budget": None, "run.replications": outcome.count}
    return dump(override(study.scenario, settings))
