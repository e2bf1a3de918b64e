"""Pair the rows of a table that say when a fault starts with those that say when it ends."""

import numpy as np

from simcluster.logs import columns
from simcluster.logs.errors import log_error, option
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.fault_rows import FaultRows, span_of
from simcluster.logs.grouping import same_as_previous, sorted_rows
from simcluster.logs.table import Codes, Floats, LogTable, Mask, matching
from simcluster.units import quoted

EVENT_COLUMNS = "eventtype event type status state action transition"
_STARTS = "faultstart failurestart start begin down fail failed failure fault firing drain drained"
_ENDS = "faultend failureend end up repair repaired recovered recovery resolved restored resume"
_TICKET_ENDS = r"(?i)^(repair|recover|resolved|restored)"
"""The words for an end that can also be the status of a ticket."""


def pair_events(table: LogTable, rows: FaultRows, options: LogOptions) -> bool:
    """If the rows are starts and ends, keep the starts, give them their ends, and return True."""
    column = _event_column(table) if options.rows in (None, "events") else None
    if not column:
        if options.rows == "events":
            hint = "add one such as `event`, with the values start and end, or down and up"
            raise log_error("no column says whether a row starts or ends a fault", hint)
        return False
    kinds = [table.categories(name).codes for name in _kind_columns(table, rows.columns, column)]
    is_start, is_end = _starts_and_ends(table, column)
    either = table.kept & (is_start | is_end)
    ends, used, repeated = _pair(either, is_end, rows.times, [rows.nodes.codes, *kinds])
    strays = table.kept & is_end & ~used & ~repeated
    doubtful = not options.rows and strays.sum() > used.sum()
    if doubtful and _are_tickets(table, rows.columns["time"], column, strays, used):
        return False
    is_repair = is_end & ~strays
    _, covered = span_of(rows.times[~is_repair], rows.times[is_repair])
    rows.span = rows.span[0], min(rows.span[1], covered)
    table.skip(~either, "neither the start nor the end of a fault", column)
    table.skip(repeated & is_end, "duplicate")
    table.skip(strays, "the end of a fault that does not start in the log")
    table.kept &= is_start
    table.notes.append(f"starts and ends were paired by {quoted(column)}")
    rows.ends, rows.open = ends, np.isnan(ends)
    if rows.columns.get("cause") == column:
        del rows.columns["cause"]
    return True


def _event_column(table: LogTable) -> str | None:
    """Return the column that says, of most rows, whether a fault starts or ends."""
    for column in columns.find(table, EVENT_COLUMNS):
        starts, ends = _starts_and_ends(table, column)
        if starts.any() and ends.any() and (starts | ends)[table.kept].sum() > table.kept.sum() / 2:
            return column
    return None


def _are_tickets(table: LogTable, time: str, column: str, strays: Mask, used: Mask) -> bool:
    """Return whether a column of mostly unmatched ends is a ticket's status, with a fault a row."""
    as_faults, as_events = option("rows", "faults"), option("rows", "events")
    if column in columns.find(table, "status state"):
        # A ticket's time is when it was opened, whatever its status says now.
        opening = time in columns.find(table, *columns.USUAL_NAMES["time"][::2])
        ticket_words = matching(table.columns[column], _TICKET_ENDS)[strays].all()
        if (opening and ticket_words) or ((opening or ticket_words) and not used.any()):
            table.notes.append(
                f"every row is a fault, whatever {quoted(column)} says; if the rows are starts and"
                f" ends, give {as_events}"
            )
            return True
        if ticket_words:
            cause = "may be the status of a ticket, or the end of an earlier fault"
            raise table.cell_error(strays, column, cause, f"give {as_faults} or {as_events}")
    table.warnings.append(
        f"most ends in {quoted(column)} follow no start; if every row is a fault, the rate is too"
        f" low: give {as_faults}"
    )
    return False


def _starts_and_ends(table: LogTable, column: str) -> tuple[Mask, Mask]:
    """Return the rows that this column marks as a fault's start, and those marked as an end."""
    labels = table.categories(column)
    words = [columns.normalize(name).removeprefix("node") for name in labels.names]
    starts, ends = (np.isin(words, each.split())[labels.codes] for each in (_STARTS, _ENDS))
    return starts, ends


def _kind_columns(table: LogTable, chosen: dict[str, str], event: str) -> list[str]:
    """Return the columns, other than the node's, on which a fault's start and end rows match."""
    nested = [name for name in table.columns if columns.normalize(name).startswith("faulttype")]
    # A key that few records have would part a start from its end.
    nested = [name for name in nested if table.categories(name).where(bool).mean() > 0.5]
    cause = chosen.get("cause", event)
    return nested or ([cause] if table.format == "trace" and cause != event else [])


def _pair(rows: Mask, is_end: Mask, times: Floats, keys: list[Codes]) -> tuple[Floats, Mask, Mask]:
    """Match each start among `rows` with the next end that has the same keys.

    Returns each start's end time, the ends that were used, and the rows that repeat another.
    """
    is_start = ~is_end
    order = sorted_rows(rows, *keys, times, is_end)
    copy = same_as_previous(order, *keys, times, is_end)
    group = np.cumsum(~same_as_previous(order, *keys))[~copy]
    originals = order[~copy]

    starts, closers = np.flatnonzero(is_start[originals]), np.flatnonzero(is_end[originals])
    closers = np.append(closers, [-1, -1])
    following = np.searchsorted(closers[:-2], starts)
    # An end at the very time of a start closes an earlier fault, if one is open.
    reopened = (starts > 0) & is_start[originals[starts - 1]] & (group[starts - 1] == group[starts])
    following += reopened & (times[originals[closers[following]]] == times[originals[starts]])
    closer = closers[following]
    closed = (closer >= 0) & (group[closer] == group[starts])

    ends = np.full(len(times), np.nan)
    ends[originals[starts[closed]]] = times[originals[closer[closed]]]
    used, repeated = np.zeros((2, len(times)), dtype=bool)
    used[originals[closer[closed]]], repeated[order[copy]] = True, True
    return ends, used, repeated
