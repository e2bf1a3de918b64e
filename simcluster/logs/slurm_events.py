"""Read Slurm's node events (`sacctmgr show event -P`): periods that a node was out."""

import numpy as np
import pandas as pd

from simcluster.logs import columns
from simcluster.logs.dates import SECOND
from simcluster.logs.errors import log_error, option
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.fault_rows import SUSPECT_GAPS, FaultRows, Where, apply_where
from simcluster.logs.grouping import same_as_previous, sorted_rows
from simcluster.logs.table import Floats, LogTable, Mask, is_blank, matching
from simcluster.units import format_duration, quoted

COMMAND = "sacctmgr show event -P Start=YYYY-MM-DD Format=NodeName,Start,End,State,Reason"

_FAILURES = {"DOWN", "DRAIN", "FAIL", "INVAL"}
_REBOOT = "BOOT"
_OTHERS = {_REBOOT, "UNK", "IDLE", "ALLOC", "MIX", "COMP", "MAINT", "FUTR", "CLOUD", "RESV"}
_SAME_STATE = {
    **{"DRNG": "DRAIN", "DRAINING": "DRAIN", "DRAINED": "DRAIN", "FAILG": "FAIL"},
    **{"FAILING": "FAIL", "FAILED": "FAIL", "REBOOT": _REBOOT},
}
_PLANNED_MARKS = {"$", "@", "^"}
"""After a state: in a reservation for maintenance, reboot requested, and reboot issued."""
_PLANNED_REASONS = r"(?i)^(cold-start|powered down.*|reboot asap|reboot requested)$|reboot issued$"
"""The marks are those of `node_state_string_compact` in Slurm's source, and these are the reasons
that slurmctld writes: https://github.com/SchedMD/slurm."""
_PLANNED_WORK = r"(?i)\b(maint(enance)?|planned|scheduled|up(grad|dat)(e|es|ing)|reimag(e|ing))\b"
_TROUBLE = r"(?i)fail|err|fault|\bbad\b|broken|xid|ecc|not respond|\bnhc\b|needs|after|rma\b"
"""An administrator's reason is planned work if it has a word of the first and none of these."""
_FEW_FAULTS = 5
_NEEDED = {"nodename": "NodeName", "timestart": "TimeStart"}


def recognise(table: LogTable, options: LogOptions) -> bool:
    """Return whether the table has the columns and states of `sacctmgr show event`.

    Raise `InputError` if it looks like such an export, but lacks the node or the start.
    """
    present = {name for name in (*_NEEDED, "timeend", "reason") if columns.find(table, name)}
    if missing := [heading for name, heading in _NEEDED.items() if name not in present]:
        if options.time or len(present) < 2 or not columns.find(table, "cluster state"):
            return False
        raise log_error(f"has Slurm's node events without {missing[0]}", f"export with `{COMMAND}`")
    if options.states != LogOptions.states or not (column := columns.first(table, "state")):
        return True
    return bool({*map(_base_state, table.categories(column).names)} & (_FAILURES | _OTHERS))


def keep_node_events(table: LogTable, node_column: str) -> None:
    """Skip the events of the cluster as a whole, and note missing columns."""
    table.format = "sacctmgr"
    nameless = table.categories(node_column).where(is_blank)
    if state := columns.first(table, "state"):
        nameless &= table.categories(state).where(is_blank)
    table.skip(nameless, "an event of the cluster, not of a node")
    for name, heading in (("timeend", "TimeEnd"), ("state", "State"), ("reason", "Reason")):
        if not columns.find(table, name):
            table.notes.append(f"there is no {heading} column; `{COMMAND}` exports it")


def keep_outages(
    table: LogTable, rows: FaultRows, options: LogOptions, where: Where, events: Mask
) -> None:
    """Keep a row for each outage that was a failure, and start the window with the export.

    `where` chooses among the failures, and `events` are all the nodes' events in the export.
    """
    ends = rows.ends.copy()
    out = _keep_failures(table, options)
    apply_where(table, where)
    if options.rows == "faults":
        return
    _join_outages(table, rows, out)
    if not options.since and rows.clock.dated:
        rows.span = _period_start(table, rows.times, ends, events), rows.span[1]


def _period_start(table: LogTable, times: Floats, ends: Floats, events: Mask) -> float:
    """Return when the export begins, though it also holds older events that were open then.

    It cannot begin after the first end. The events before that are old if they are far sparser
    than the faults after it. The table's kept rows are the faults among `events`.
    """
    starts, closed = np.unique(times[events & np.isfinite(times)]), events & (ends >= times)
    if not closed.any():
        return float(starts.min(initial=np.inf))
    faults, inside = np.unique(times[table.kept]), ends[closed].min()
    if (faults >= inside).sum() < _FEW_FAULTS:
        inside = times[closed].min()  # On so little, only an event that is still open can be old.
    mean_gap = (max(starts[-1], ends[closed].max()) - inside) / max((faults >= inside).sum(), 1)
    candidates = np.append(starts[starts < inside], inside)
    # Each fault left out accounts for two mean gaps of the time left out.
    unexplained = candidates - starts[0] - 2 * mean_gap * np.searchsorted(faults, candidates)
    if not mean_gap or unexplained.max() <= (SUSPECT_GAPS - 2) * mean_gap:
        return float(starts[0])
    start = float(candidates[unexplained.argmax()])
    table.notes.append(
        f"the window leaves out {format_duration((start - starts[0]) / SECOND)} before the export"
        f" seems to begin ({table.place(events & (times < start))}), since Slurm adds old events"
        f" that were still open; give the date of Start= with {option('since', 'TIME')}"
    )
    return start


def _keep_failures(table: LogTable, options: LogOptions) -> Mask:
    """Skip the events that are no failure, or that `states` does not list.

    Returns the events in which a failed node would still be out, such as its reboot.
    """
    events, by_default = table.kept.copy(), options.states == LogOptions.states
    if by_default and options.rows == "faults":
        return events
    planned = np.zeros_like(events)
    if reason := columns.first(table, "reason"):
        text = table.columns[reason]
        planned = matching(text, _PLANNED_WORK) & ~matching(text, _TROUBLE)
        planned |= matching(text, _PLANNED_REASONS)
    column = columns.first(table, "state")
    if not column:
        table.skip(planned, "a planned reboot, a cold start or power saving")
        return table.kept.copy()

    states = table.categories(column)
    wanted = _FAILURES if by_default else {_base_state(state) for state in options.states}
    listed = states.where(lambda state: _base_state(state) in wanted)
    if not listed.any():
        cause = f"no event has the state {' or '.join(map(quoted, sorted(wanted)))}"
        raise log_error(
            cause, f"choose among {columns.listing(states.names)} with {option('states')}"
        )
    why = "a state that is no failure" if by_default else "a state that `states` does not list"
    table.skip(~listed, why, column)
    failures = states.where(lambda state: _base_state(state) in _FAILURES)
    marked = {state.strip() for state in options.states if _PLANNED_MARKS & set(state)}
    planned |= states.where(lambda state: _PLANNED_MARKS & set(state))
    planned &= failures & ~states.where(lambda state: state.upper() in map(str.upper, marked))
    table.skip(planned, "maintenance, a planned reboot or power saving", column)
    return events & (listed | failures | states.where(lambda state: _base_state(state) == _REBOOT))


def _base_state(state: str) -> str:
    """Return a node's state without Slurm's flag characters, and with DRAINING as DRAIN."""
    words = ["".join(filter(str.isalpha, part)) for part in state.upper().split("+")]
    bases = [_SAME_STATE.get(word, word) for word in words]
    return next((base for base in bases if base in _FAILURES), bases[0])


def _join_outages(table: LogTable, rows: FaultRows, out: Mask) -> None:
    """Keep the first fault of each outage, and give it the outage's end.

    Slurm starts a new row at each change of state or reason. An outage is a run of the rows `out`
    on one node, each of which starts by the time that the others have ended.
    """
    nodes = rows.nodes.codes
    order = sorted_rows(out & np.isfinite(rows.times), nodes, rows.times, rows.ends)
    reached = pd.Series(np.fmax(rows.times, rows.ends)[order]).groupby(nodes[order]).cummax()
    continues = same_as_previous(order, nodes) & (rows.times[order] <= np.roll(reached, 1) + SECOND)
    outages = np.cumsum(~continues) - 1
    last = np.roll(~continues, -1)
    ends = np.where(np.isnan(rows.ends[order]), np.nan, reached)
    rows.ends[order], rows.open[order] = ends[last][outages], rows.open[order][last][outages]
    faults = np.flatnonzero(table.kept[order])
    later = order[faults[same_as_previous(faults, outages)]]
    table.skip(table.at(later), "the same outage as an earlier row of the node")
