"""Read a table in which each row is a fault, or the start or the end of one."""

import numpy as np

from simcluster.errors import InputError
from simcluster.logs import columns, nvidia, slurm_events
from simcluster.logs.dates import SECOND
from simcluster.logs.errors import option
from simcluster.logs.event_pairs import EVENT_COLUMNS, pair_events
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.fault_rows import (
    SUSPECT_GAPS,
    FaultRows,
    apply_where,
    skip_unreadable,
    span_of,
    split_where,
)
from simcluster.logs.syslog_years import add_years
from simcluster.logs.table import Categories, LogTable, is_blank
from simcluster.logs.times import TimeReader
from simcluster.units import format_duration, quoted

_TRACE_COLUMNS = ("nodeid", "eventtime", "eventtype")


def read_faults(table: LogTable, options: LogOptions) -> FaultRows:
    """Parse the table's times, nodes and causes, and skip the rows that are not faults."""
    is_slurm = slurm_events.recognise(table, options)
    xid_column = None if is_slurm else nvidia.find_codes(table, options)
    chosen = columns.choose(table, options)
    if xid_column and not options.cause and (table.format == "xid" or "cause" not in chosen):
        chosen["cause"] = columns.first(table, "cause rootcause") or xid_column
    if all(columns.find(table, name) for name in _TRACE_COLUMNS):
        table.format = "trace"
    elif is_slurm:
        slurm_events.keep_node_events(table, chosen["node"])

    rows = _parse(table, chosen, options)
    on_faults, on_fleet = split_where(table, options, _fault_columns(table, chosen, xid_column))
    exported = table.kept.copy()
    apply_where(table, on_fleet)
    if on_fleet and not is_slurm:
        rows.span = _narrowed(table, rows, options)
    if xid_column:
        nvidia.keep_faults(table, xid_column, options, rows.times, rows.nodes.codes)
    if not is_slurm:
        apply_where(table, on_faults)
    skip_unreadable(table, rows.times, chosen["time"])
    _read_repairs(table, rows, options)
    if xid_column:
        nvidia.skip_repeats(table, xid_column, rows.times, rows.nodes.codes)
    if is_slurm:
        slurm_events.keep_outages(table, rows, options, on_faults, exported)
    _note_unknown_nodes(table, rows)
    rows.causes = table.categories(chosen["cause"]) if "cause" in chosen else None
    return rows


def _parse(table: LogTable, chosen: dict[str, str], options: LogOptions) -> FaultRows:
    """Return every row's node, fault time and repair end, and the period that the rows span."""
    clock = TimeReader(table, options, usual_unit="d" if table.format == "trace" else None)
    nobody = Categories(np.zeros(len(table.lines), dtype=np.int64), [""])
    nodes = table.categories(chosen["node"]) if "node" in chosen else nobody
    real_years = add_years(table, chosen["time"], nodes.codes, options)
    if "end" in chosen and clock.holds_durations(chosen["end"], chosen["time"]):
        chosen["downtime"] = chosen.pop("end")
    times, *others = clock.read(*(chosen[role] for role in ("time", "end") if role in chosen))
    ends = others[0] if others and real_years else np.full(len(times), np.nan)
    if not real_years:
        clock.dated, times = False, times - np.fmin.reduce(times)
    first, last = span_of(times[table.kept], np.where(ends >= times, ends, np.nan)[table.kept])
    span = (first if clock.dated else 0.0), last
    is_open = np.zeros(len(times), dtype=bool)
    return FaultRows(clock, chosen, span, times, ends, is_open, nodes, None, ~nodes.where(is_blank))


def _fault_columns(table: LogTable, chosen: dict[str, str], xid_column: str | None) -> list[str]:
    """Return the columns that say what went wrong, as opposed to where in the fleet."""
    names = *columns.USUAL_NAMES["cause"], EVENT_COLUMNS, "severity level line"
    return [*columns.find(table, *names), *filter(None, [chosen.get("cause"), xid_column])]


def _narrowed(table: LogTable, rows: FaultRows, options: LogOptions) -> tuple[float, float]:
    """Return the file's span, less any long time at either end in which `where` keeps no row.

    A file of several clusters covers each only while that one was in service.
    """
    times = rows.times[table.kept & np.isfinite(rows.times)]
    if (count := len(np.unique(times))) < 2:
        return rows.span
    first, last = span_of(times, rows.ends[table.kept & (rows.ends >= rows.times)])
    suspect = SUSPECT_GAPS * np.ptp(times) / (count - 1)
    start, end = rows.span
    for name, silence, side in (("since", first - start, "start"), ("until", end - last, "end")):
        if silence > suspect and not getattr(options, name):
            start, end = (first, end) if name == "since" else (start, last)
            table.warnings.append(
                f"the window leaves out {format_duration(silence / SECOND)} at the file's {side},"
                " in which `where` keeps no row; if the log covers that time, the rate is too high:"
                f" give {option(name, 'TIME')}"
            )
    return start, end


def _note_unknown_nodes(table: LogTable, rows: FaultRows) -> None:
    if "node" in rows.columns:
        table.note(~rows.located, "counted though the node is not known", rows.columns["node"])
    else:
        table.warnings.append(
            "no column is taken for the node's name, so there are no per-node results;"
            f" {columns.how_to_choose(table, 'node')}"
        )


def _read_repairs(table: LogTable, rows: FaultRows, options: LogOptions) -> None:
    """Set when each fault ended, and whether the log says that it has not."""
    chosen, named = rows.columns, options.downtime or options.end
    may_pair = options.rows == "events" or not (named or "end" in chosen)
    if may_pair and pair_events(table, rows, options):
        chosen.pop("end", None)
        chosen.pop("downtime", None)
    elif "end" not in chosen:
        _read_downtime(table, rows, required=bool(named))
    if column := chosen.get("end") or chosen.get("downtime"):
        rows.open = ~rows.clock.given(column)
        noun = "time" if "end" in chosen else "duration"
        table.note(np.isnan(rows.ends) & ~rows.open, f"kept without an end: not a {noun}", column)
        table.note(rows.ends < rows.times, "kept without an end: it is before the start", column)
        rows.ends[rows.ends < rows.times] = np.nan


def _read_downtime(table: LogTable, rows: FaultRows, required: bool) -> None:
    """Set the ends from a column of durations. If ambiguous, warn, or raise if `required`."""
    column, clock = rows.columns.pop("downtime", None), rows.clock
    if column and (required or clock.holds_durations(column, rows.columns["time"])):
        try:
            rows.ends, rows.columns["downtime"] = rows.times + clock.durations(column), column
        except InputError as error:
            if required:
                raise
            problem = error.problems[0]
            table.warnings.append(f"repair times were not read: {problem.cause}; {problem.hint}")
    elif found := column or columns.first(table, columns.DURATIONS):
        table.notes.append(
            f"if {quoted(found)} is how long a repair took, give {option('downtime', 'COLUMN')}"
        )
