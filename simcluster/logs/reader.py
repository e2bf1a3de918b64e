"""The steps from a file to a `FaultLog`: set the window, drop duplicates, merge and sort."""

from pathlib import Path

import numpy as np

from simcluster.logs import columns, hostlist, slurm_jobs
from simcluster.logs.dates import SECOND
from simcluster.logs.fault_log import ROW_KINDS, STAND_IN, Details, FaultLog, LogOptions, Usage
from simcluster.logs.fault_rows import FaultRows, Jobs
from simcluster.logs.fault_table import read_faults
from simcluster.logs.file_formats import read_table
from simcluster.logs.merging import group_leaders
from simcluster.logs.refusals import check_shape, errors_in, option, refusal
from simcluster.logs.table import (
    Codes,
    Floats,
    Mask,
    Table,
    compacted,
    fold,
    is_blank,
    same_as_previous,
    sorted_rows,
)
from simcluster.units import format_duration, quoted

_BACK_TO_BACK = 0.8
"""Runs that keep this share of their peak of nodes busy leave no room for jobs left out."""


def read(path: Path, options: LogOptions, fleet: int) -> FaultLog:
    """Read the file as a log of Slurm's jobs or as a table of faults."""
    with errors_in(path):
        if options.rows not in (None, *ROW_KINDS):
            cause = f"{quoted(options.rows)} is not a kind of row"
            raise refusal(cause, f"{option('rows')} takes {', '.join(ROW_KINDS)}")
        table = read_table(path, columns.log_scorer(options))
        if not table.kept.any() and len(table.columns) != 1:
            raise refusal("has no rows below its header", "export a period that has faults")
        if not (options.time or options.rows):
            slurm_jobs.rename_json(table)
        is_jobs = slurm_jobs.recognise(table, options)
        rows = (slurm_jobs.read_jobs if is_jobs else read_faults)(table, options)
        return _log(table, rows, options, fleet)


def _log(table: Table, rows: FaultRows, options: LogOptions, fleet: int) -> FaultLog:
    _check_some_left(table)
    start, end = _window(rows, options)
    table.skip(
        (rows.times < start) | (rows.times > end), "outside the window", rows.columns["time"]
    )
    faults, nodes, names = _one_fault_per_node(table, rows)
    faults, nodes = _distinct(table, rows, faults, nodes)
    if options.merge:
        leaders = group_leaders(rows.times[faults], options.merge * SECOND)
        why = f"merged with a fault up to {format_duration(options.merge)} earlier"
        table.skip(~table.at(faults[leaders]), why)
        faults, nodes = faults[leaders], nodes[leaders]
    _check_some_left(table)

    unrepaired = _unrepaired(table, rows, faults, nodes)
    nodes, names = _with_stand_ins(nodes, names, fleet)
    if rows.jobs:
        slurm_jobs.note_uncounted(table, rows.jobs, start, end, options)
    causes, cause_names = _causes(rows, faults)
    usage = _usage(table, rows.jobs, rows.times, start, end) if rows.jobs else None
    repairs = (rows.ends[faults] - rows.times[faults]) / SECOND
    taken = ", ".join(f"{role} from {quoted(name)}" for role, name in rows.columns.items())
    details = Details(
        format=table.format,
        columns=tuple(rows.columns.items()),
        origin=rows.clock.date(start),
        causes=causes,
        cause_names=cause_names,
        unrepaired=unrepaired,
        located=rows.located[faults],
        usage=usage,
        start=start / SECOND,
    )
    return FaultLog(
        digest="",
        length=(end - start) / SECOND,
        times=(rows.times[faults] - start) / SECOND,
        nodes=nodes,
        # One bit pattern for every NaN, since the digest is of the bytes.
        repairs=np.where(np.isnan(repairs), np.nan, repairs),
        node_names=tuple(names),
        notes=(f"took {taken}", *table.notes),
        warnings=tuple(table.warnings),
        details=details,
    ).sealed()


def _check_some_left(table: Table) -> None:
    if not table.kept.any():
        reasons = "; ".join(note for note in table.notes if " skipped: " in note)
        raise refusal(f"no fault is left{reasons and ': '}{reasons}", "give a log that has some")


def _window(rows: FaultRows, options: LogOptions) -> tuple[float, float]:
    """The start and end of the period that the log covers."""
    first, last = rows.span
    start = rows.clock.window_edge(options.since, "since") if options.since else first
    end = rows.clock.window_edge(options.until, "until") if options.until else last
    if end <= start:
        cause = "the window ends before it begins" if end < start else "the log covers no time"
        ends = [rows.clock.date(each) or format_duration(each / SECOND) for each in rows.span]
        raise refusal(
            f"{cause}: its rows run from {ends[0]} to {ends[1]}",
            f"say what it covers with {option('since', 'TIME')} and {option('until', 'TIME')}",
        )
    return start, end


def _one_fault_per_node(table: Table, rows: FaultRows) -> tuple[Codes, Codes, list[str]]:
    """The row and the node of each fault, and the nodes' names, with "" for an unknown node.

    A row may list several nodes.
    """
    written, codes = ["" if is_blank(n) else n for n in rows.nodes.names], rows.nodes.codes
    listed = [hostlist.count(n) or 0 if "," in n or "[" in n else 1 for n in written]
    sizes = np.array(listed, dtype=np.int64)[codes]
    column = rows.columns.get("node")
    table.note(sizes == 0, "counted once, on an unknown node: no readable list of nodes", column)
    table.note(sizes > 1, "counted as a fault on each node listed", column)
    rows.located &= sizes > 0
    written = [name if size else "" for name, size in zip(written, listed, strict=True)]
    sizes = np.maximum(sizes, 1)
    sizes[~table.kept] = 0
    check_shape(int(sizes.sum()))

    members: list[str] = []
    firsts = np.zeros(len(written), dtype=np.int64)
    for code in np.flatnonzero(np.bincount(codes[table.kept])).tolist():
        firsts[code] = len(members)
        name = fold(written[code])
        members += hostlist.expand(name) if "," in name or "[" in name else [name]
    names = sorted(set(members))
    numbers = {name: number for number, name in enumerate(names)}
    faults, place_in_row = np.flatnonzero(sizes), np.zeros(1, dtype=np.int64)
    if sizes.max() > 1:
        faults = np.repeat(np.arange(len(sizes)), sizes)
        place_in_row = np.arange(len(faults)) - (np.cumsum(sizes) - sizes)[faults]
    nodes = np.array([numbers[name] for name in members], dtype=np.int64)
    return faults, nodes[firsts[codes[faults]] + place_in_row], names


def _distinct(table: Table, rows: FaultRows, faults: Codes, nodes: Codes) -> tuple[Codes, Codes]:
    """Sort the faults by time, and drop those that repeat another's time, known node and cause."""
    times = rows.times[faults]
    order = np.argsort(times, kind="stable")
    tied = same_as_previous(order, times)
    tied |= np.roll(tied, -1)
    keys: list[Floats | Codes] = [times, nodes, rows.causes.codes[faults] if rows.causes else nodes]
    among = np.zeros(len(faults), dtype=bool)
    among[order[tied]] = True
    if (unknown := among & ~rows.located[faults]).any():
        what = "on unknown nodes at the time of another fault, each counted"
        table.note(table.at(faults[unknown]), what)
        keys.append(np.where(unknown, faults, -1))
    # Of two copies the one with the later end stays, and one with no end goes.
    order[tied] = sorted_rows(among, *keys, -rows.ends[faults])
    order = np.delete(order, np.flatnonzero(tied)[same_as_previous(order[tied], *keys)])
    table.skip(~table.at(faults[order]), "another has the same time, node and cause")
    return faults[order], nodes[order]


def _with_stand_ins(nodes: Codes, names: list[str], fleet: int) -> tuple[Codes, list[str]]:
    """Drop the names that no fault has, and move the unknown nodes' faults to any of the fleet."""
    present, nodes = compacted(nodes)
    names = [names[index] for index in present]
    if names[0]:
        return nodes, names
    nodes, names = nodes - 1, names[1:]
    unknown, size = np.flatnonzero(nodes < 0), max(fleet, len(names), 1)
    # PCG64 promises the same stream in every version of NumPy, which its generators do not.
    nodes[unknown] = np.random.PCG64(0).random_raw(len(unknown)) % size
    present, nodes = compacted(nodes)
    return nodes, [names[n] if n < len(names) else f"{STAND_IN} {n}" for n in present]


def _causes(rows: FaultRows, faults: Codes) -> tuple[Codes, tuple[str, ...]]:
    if not rows.causes:
        return np.zeros(len(faults), dtype=np.int64), ()
    present, codes = compacted(rows.causes.codes[faults])
    names = [rows.causes.names[code] for code in present]
    if columns.normalize(rows.columns["cause"]).removeprefix("dcgmfidev").startswith("xid"):
        names = [f"Xid {name}" if name.isdigit() else name for name in names]
    return codes, tuple(name or "(not given)" for name in names)


def _unrepaired(table: Table, rows: FaultRows, faults: Codes, nodes: Codes) -> Mask:
    """Which faults are still open: those without an end whose node has not failed again."""
    if not rows.open.any():
        return np.zeros(len(faults), dtype=bool)
    latest = np.zeros(nodes.max() + 1)
    np.maximum.at(latest, nodes, rows.times[faults])
    is_open, is_last = rows.open[faults] & rows.located[faults], rows.times[faults] == latest[nodes]
    table.note(table.at(faults[is_open & is_last]), "without an end, taken as not yet repaired")
    what = "without an end on a node that fails again, left out of the repair times"
    table.note(table.at(faults[is_open & ~is_last]), what)
    return is_open & is_last


def _usage(table: Table, jobs: Jobs, times: Floats, start: float, end: float) -> Usage | None:
    """Return the jobs' running time in the window, or None if the export leaves jobs out."""
    edges = (np.clip(np.concatenate([[start], jobs.times, [end]]), start, end) - start) / SECOND
    last = np.append(np.diff(edges) > 0, True)
    moments, running = edges[last], np.cumsum(np.concatenate([[0], jobs.changes, [0]]))[last]
    node_seconds = np.concatenate([[0], np.cumsum(running[:-1] * np.diff(moments))])
    if not node_seconds[-1]:
        raise refusal("no job ran in the window", "export a period in which some did")
    mean_busy = node_seconds[-1] / moments[-1]
    if jobs.all_failed and mean_busy < _BACK_TO_BACK * running[:-1].max():
        table.warnings.append(
            "the export holds only jobs that failed, so the running time is not known and every"
            f" node is taken as always busy; export all jobs with `{slurm_jobs.COMMAND}`"
        )
        return None
    table.notes.append(
        f"jobs ran for {node_seconds[-1] / 3600:,.0f} node-hours, on {mean_busy:,.1f} nodes on"
        " average; idle time does not count, since the log cannot show the faults of idle nodes"
    )
    gaps = (jobs.next_starts - times)[table.kept] / SECOND
    return Usage(moments, node_seconds, gaps[gaps >= 0])
