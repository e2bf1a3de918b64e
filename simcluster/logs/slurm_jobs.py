"""Read Slurm's jobs (`sacct -P` or `--json`): the faults that ended them, and their time."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.logs import columns
from simcluster.logs.busy_nodes import busy_changes, node_sets
from simcluster.logs.dates import SECOND
from simcluster.logs.dead_nodes import JobRun, dead_nodes
from simcluster.logs.errors import log_error, option
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.fault_rows import (
    SUSPECT_GAPS,
    FaultRows,
    Jobs,
    apply_where,
    skip_unreadable,
    split_where,
)
from simcluster.logs.grouping import same_as_previous, sorted_rows
from simcluster.logs.table import BLANKS, Categories, Floats, LogTable, Mask, fold, mask, matching
from simcluster.logs.times import TimeReader

COMMAND = "sacct -a -D -X -T -P -S YYYY-MM-DD -o JobID,State,Start,End,NNodes,NodeList"
_JSON_KEYS = {
    "JobID": "job_id",
    "State": "state.current",
    "Start": "time.start",
    "End": "time.end",
    "NodeList": "nodes",
    "NNodes": "allocation_nodes",
    "FailedNode": "failed_node",
}
"""The headings of `sacct -P` that are read, each with its key in `sacct --json`."""
_OTHER_HEADINGS = {"JobID": "jobidraw", "NNodes": "allocnodes"}
_JSON_FOR_WHERE = ("account", "cluster", "group", "name", "partition", "qos", "user")
_MAY_HIDE_FAULTS = {
    "FAILED": "a GPU fault usually ends a job that way",
    "REQUEUED": "a health check that finds a fault may requeue a job",
    "RESIZING": "a job that outlives one of its nodes ends that way",
}
_HOUR = 3600 * SECOND
_FEW_JOBS = 5
_NEEDED = ("JobID", "State", "Start", "End", "NodeList")
_STATES = {
    "BF": "BOOT_FAIL",
    "CA": "CANCELLED",
    "CD": "COMPLETED",
    "DL": "DEADLINE",
    "F": "FAILED",
    "NF": "NODE_FAIL",
    "OOM": "OUT_OF_MEMORY",
    "PD": "PENDING",
    "PR": "PREEMPTED",
    "R": "RUNNING",
    "RQ": "REQUEUED",
    "RS": "RESIZING",
    "RV": "REVOKED",
    "S": "SUSPENDED",
    "TO": "TIMEOUT",
}


class _JobTable(NamedTuple):
    """A table of sacct's, with each row's parsed start and end."""

    table: LogTable
    found: dict[str, str]
    """The column of each heading."""
    starts: Floats
    ends: Floats
    exported: Mask
    """The rows of jobs that started, whatever `where` keeps."""

    def runs(self, chosen: Mask) -> list[JobRun]:
        """Return the run of a job that each of the chosen rows records."""
        table, found, rows = self.table, self.found, np.flatnonzero(chosen)
        cells = [
            table.columns[found[name]].take(rows).to_pylist() if name in found else [""] * len(rows)
            for name in ("JobID", "NodeList", "FailedNode")
        ]
        numbers = (each.tolist() for each in (rows, self.starts[rows], self.ends[rows]))
        return list(map(JobRun, *numbers, *cells))


def rename_json(table: LogTable) -> None:
    """If the table came from `sacct --json`, give it the columns of `sacct -P`."""
    old = table.columns
    if not all(_JSON_KEYS[heading] in old for heading in _NEEDED):
        return
    new = {heading: old[key] for heading, key in _JSON_KEYS.items() if key in old}
    for time in ("Start", "End"):
        new[time] = pc.if_else(pc.equal(new[time], "0"), "", new[time])
    if leaders := old.get("het.job_id"):
        parts = pc.binary_join_element_wise(leaders, new["JobID"], "+")
        new["JobID"] = pc.if_else(matching(leaders, "^[1-9]"), parts, new["JobID"])
    table.columns = new | {name: old[name] for name in _JSON_FOR_WHERE if name in old}


def recognise(table: LogTable, options: LogOptions) -> bool:
    """Return whether the table is sacct's. A job id is not enough: a fault table may have one."""
    found = _columns(table)
    if options.time or options.rows or columns.find(table, "node nodeid host hostname server"):
        return False
    if "JobID" in found and "State" in found:
        states = {_state(name) for name in table.categories(found["State"]).names}
        if states & set(_STATES.values()):
            return True
    return len(found) > 3 and bool({"NodeList", "NNodes"} & set(found))


def _columns(table: LogTable) -> dict[str, str]:
    found = {h: columns.find(table, h.lower(), _OTHER_HEADINGS.get(h, "")) for h in _JSON_KEYS}
    return {heading: min(names, key=len) for heading, names in found.items() if names}


def _state(written: str) -> str:
    """Return a job's state in its plain long form: `CANCELLED by 1001` is `CANCELLED`."""
    # JSON lists the state with its flags, of which these two take its place in `sacct -P`.
    word, *flags = fold(written).upper().partition(" BY ")[0].split(",")
    if word != "NODE_FAIL":
        word = next((flag for flag in flags if flag in ("REQUEUED", "RESIZING")), word)
    word = word.strip(" +").replace(" ", "_")
    return _STATES.get(word, word)


def read_jobs(table: LogTable, options: LogOptions) -> FaultRows:
    """Parse the jobs' running time, and keep the rows that ended in one of `states`."""
    table.format = "sacct"
    found = _columns(table)
    if missing := [name for name in _NEEDED if name not in found]:
        raise log_error(
            f"has Slurm's jobs without {', '.join(missing)}", f"export with `{COMMAND}`"
        )
    if options.node:
        found["FailedNode"] = columns.require(table, options.node, "node")
    is_step = mask(pc.match_substring(table.columns[found["JobID"]], "."))
    table.skip(is_step, "a step of a job", found["JobID"])
    clock = TimeReader(table, options)
    starts, ends = clock.read(found["Start"], found["End"])
    export = _JobTable(table, found, starts, ends, table.kept & np.isfinite(starts))
    # A condition on the state chooses among the faults: the other jobs still ran.
    on_faults, on_jobs = split_where(table, options, [found["State"]])
    apply_where(table, on_jobs)
    table.skip(~clock.given(found["Start"]), "a job that never started")
    skip_unreadable(table, starts, found["Start"])
    table.skip(clock.given(found["End"]) & ~(ends >= starts), "no readable end", found["End"])
    states = table.categories(found["State"])
    plain_states = Categories.of([_state(name) for name in states.names]).take(states.codes)
    jobs = _jobs(table, found, starts, np.nan_to_num(ends, nan=np.inf))

    counted = _counted(states, options)
    failed = (counted | plain_states.where(_MAY_HIDE_FAULTS.get))[table.kept]
    jobs.all_failed = bool(counted[table.kept].all() or (failed.all() and len(failed) > _FEW_JOBS))
    span = _period(table, starts[export.exported], ends[export.exported])
    cut = _cut_short(export, counted & table.kept)
    table.skip(cut & counted, "still running at the end of the export, where -T cuts End short")
    table.kept &= ~cut
    for state in _MAY_HIDE_FAULTS:
        jobs.uncounted[state] = ends[table.kept & ~counted & plain_states.where(state.__eq__)]
    table.kept &= counted
    apply_where(table, on_faults)
    table.skip(np.isnan(ends), "a job that has not ended", found["State"])
    nodes, located = _failed_nodes(export)
    chosen = {"time": found["End"], "node": found.get("FailedNode", found["NodeList"])}
    chosen["cause"] = columns.require(table, options.cause or found["State"], "cause")
    causes = table.categories(chosen["cause"]) if options.cause else plain_states
    no_ends, never = np.full(len(ends), np.nan), np.zeros(len(ends), dtype=bool)
    return FaultRows(clock, chosen, span, ends, no_ends, never, nodes, causes, located, jobs)


def _period(table: LogTable, starts: Floats, ends: Floats) -> tuple[float, float]:
    """Return the first and last instant of the period for which the export holds every job.

    Without `-T`, it also holds the earlier part of the jobs that survived into that period. That
    shows as a long time at the start in which no job ends.
    """
    first, last = starts.min(initial=np.inf), np.fmax(starts, ends).max(initial=-np.inf)
    ended, ends = ends >= starts, np.nan_to_num(ends, nan=last)
    first_end = ends[ended].min(initial=last)
    early = starts < first_end
    if first_end == last or early.sum() <= max(2 * (starts == first).sum(), _FEW_JOBS):
        return float(first), float(last)
    before = (first_end - starts[early]).sum()
    after = (ends - np.maximum(starts, first_end)).clip(0).sum()
    if before * (ended & (ends < last)).sum() <= SUSPECT_GAPS * after:
        return float(first), float(last)
    table.notes.append(
        "the window starts when the first job ends, since the export lacks the jobs that ended"
        f" before; {option('since', 'TIME')} takes the date of sacct's -S instead"
    )
    return float(first_end), float(last)


def _cut_short(export: _JobTable, faults: Mask) -> Mask:
    """Return the runs whose End is only the end of the period exported.

    With `-T`, Slurm cuts End to the time of `-E` and keeps the state that the job ended in later:
    see `_cluster_get_jobs` in its as_mysql_jobacct_process.c.
    """
    starts, ends, exported = export.starts, export.ends, export.exported
    cut = np.zeros_like(exported)
    # Exports of consecutive periods, put end to end: the run goes on at once, on the same nodes.
    rows = faults | (exported & np.isin(starts, ends[faults]))
    runs = export.runs(rows)
    begun = {(run.job, run.nodes, run.start) for run in runs}
    cut[rows] = [(run.job, run.nodes, run.end) in begun for run in runs]
    cut &= ends > starts
    if np.isnan(ends[exported]).any():  # With -T, even a running job has an End.
        return cut
    last = ends[exported].max(initial=-np.inf)
    at_last = exported & (ends == last)
    # People type a round time after -E, and a fault seldom comes at one.
    round_ends = ends[exported & ~at_last] % _HOUR == 0
    truncated = last % _HOUR == 0 and 2 * round_ends.sum() < len(round_ends)
    if not truncated and len(round_ends):
        truncated = len(dead_nodes(export.runs(at_last))) > 1
    return cut | at_last if truncated else cut


def _jobs(table: LogTable, found: dict[str, str], starts: Floats, ends: Floats) -> Jobs:
    """Skip repeated rows and jobs without nodes, and work out when the others kept nodes busy."""
    encoded = pc.dictionary_encode(table.columns[found["NodeList"]])
    lists, texts = encoded.indices.to_numpy().astype(np.int64), encoded.dictionary
    sets = node_sets(pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(BLANKS)), "", texts))
    sizes = listed = sets.sizes[lists]
    if "NNodes" in found:
        # Old versions write 1,024 as `1K`, and leave the counting to the list.
        stated = table.categories(found["NNodes"])
        numbers = [float(n) if re.fullmatch("[0-9]{1,7}", n) else 0.0 for n in stated.names]
        sizes = np.maximum(listed, np.array(numbers)[stated.codes])
    table.skip(sizes == 0, "a job without nodes", found["NodeList"])

    ids = pc.dictionary_encode(table.columns[found["JobID"]]).indices.to_numpy()
    order = sorted_rows(table.kept & (np.bincount(ids)[ids] > 1), ids, starts, ends)
    copy = same_as_previous(order, ids, starts)
    table.skip(table.at(order[copy]), "duplicate")
    order = order[~copy]
    again = np.flatnonzero(same_as_previous(order, ids))
    next_starts = np.full(len(starts), np.nan)
    next_starts[order[again - 1]] = starts[order[again]]

    what = "with more nodes than listed, taken to share none of the others"
    table.note((sizes > listed) & (ends > starts), what, found["NodeList"])
    kept = table.kept
    times, changes = busy_changes(sets, lists[kept], sizes[kept], starts[kept], ends[kept])
    return Jobs(times, changes, next_starts)


def _counted(states: Categories, options: LogOptions) -> Mask:
    """Return a mask of the jobs that ended in a state listed by `--states`, or raise if none."""
    wanted = {_state(state) for state in options.states}
    if unknown := wanted - {*_STATES.values(), *map(_state, states.names)}:
        hint = f"{option('states')} takes any of {', '.join(_STATES.values())}"
        raise log_error(f"{columns.listing(sorted(unknown))} is not a state of a job", hint)
    counted = states.where(lambda name: _state(name) in wanted)
    if not counted.any():
        seen = columns.listing(sorted(set(map(_state, states.names))))
        hint = f"choose among {seen} with {option('states')}; without -D, sacct hides requeued runs"
        raise log_error(f"no job ended in {' or '.join(sorted(wanted))}", hint)
    return counted


def _failed_nodes(export: _JobTable) -> tuple[Categories, Mask]:
    """Keep one row for each dead node. Return the nodes, and the rows where that is certain."""
    table = export.table
    dead = dead_nodes(export.runs(table.kept))
    firsts = np.array([each.first.row for each in dead], dtype=np.int64)
    codes = np.zeros_like(table.lines)
    codes[firsts] = 1 + np.arange(len(dead))
    located = table.at(firsts[[len(each.suspects) == 1 for each in dead]])
    table.skip(codes == 0, "ended together with another job on its node, or another part of itself")
    hint = "" if "FailedNode" in export.found else "; from Slurm 23.02, sacct can export FailedNode"
    what = f"whose failed node is not known, so one of the job's nodes is assumed{hint}"
    table.note(~located, what)
    return Categories.of(["", *(each.name for each in dead)]).take(codes), located


def note_uncounted(
    table: LogTable, jobs: Jobs, start: float, end: float, options: LogOptions
) -> None:
    """Note how many jobs in the window ended in a state that may hide a fault, such as FAILED."""
    faults = int(table.kept.sum())
    for state, ends in jobs.uncounted.items():
        if count := int(((ends >= start) & (ends <= end)).sum()):
            table.notes.append(
                f"{count:,} {'jobs' if count > 1 else 'job'} ended {state} and did not count, but"
                f" {_MAY_HIDE_FAULTS[state]}, so the rate may be too low; with"
                f" {option('states', ','.join([*options.states, state]))} it is up to"
                f" {1 + count / faults:.3g} times as high"
            )
