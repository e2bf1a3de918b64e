"""`FaultRows`, a table's parsed times, nodes and causes, and filters that all logs share."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from simcluster.logs import columns
from simcluster.logs.errors import log_error
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.table import Categories, Floats, LogTable, Mask, fold, matching, tidy
from simcluster.logs.times import TimeReader
from simcluster.units import quoted

Where = Sequence[tuple[str, str]]

SUSPECT_GAPS = 5
"""A silence at an end of a log, of more than this many mean gaps, is taken to be outside it."""

_RELATIVE_TIME = r"^((Ystday|Tomorr|[A-Z][a-z]{2}|\d{1,2} [A-Z][a-z]{2}) )?\d\d:\d\d(:\d\d)?$"


@dataclass
class Jobs:
    """When the jobs in a log kept nodes busy, and what became of them."""

    times: Floats
    """Every start and end, in order. A job that has not ended ends at infinity."""
    changes: Floats
    """How many more nodes are busy after each."""
    next_starts: Floats
    """For each row of the table: when the same job ran again."""
    all_failed: bool = False
    """No job is running or ended normally, as in an export with `sacct -s NODE_FAIL`."""
    uncounted: dict[str, Floats] = field(default_factory=dict)
    """The ends of the runs that may hide a fault and are not counted, by their state."""


@dataclass
class FaultRows:
    """The parsed times, nodes and causes of a table's rows. Those it still keeps are faults."""

    clock: TimeReader
    columns: dict[str, str]
    span: tuple[float, float]
    """The first and the last time that the file records, faults or not."""
    times: Floats
    ends: Floats
    open: Mask
    """The row says that there is no end yet."""
    nodes: Categories
    """Each name may be a list of nodes, or blank if the node is not known."""
    causes: Categories | None
    located: Mask
    """False where the node is not known, or is only one that could have failed."""
    jobs: Jobs | None = None


def _where_column(table: LogTable, name: str) -> str:
    """Return the column that a `where` condition names, without the `!` that negates it."""
    return columns.require(table, name.rstrip("! "), "where")


def split_where(
    table: LogTable, options: LogOptions, names: Collection[str]
) -> tuple[Where, Where]:
    """Return the `where` conditions on the columns `names`, and those on any other column."""
    inside = [pair for pair in options.where if _where_column(table, pair[0]) in names]
    return inside, [pair for pair in options.where if pair not in inside]


def apply_where(table: LogTable, conditions: Where, *, whole: bool = True) -> None:
    """Skip the rows that fail these conditions. If `whole`, raise for a value that no row has."""
    wanted: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for name, value in conditions:
        wanted[_where_column(table, name), name.rstrip().endswith("!")].add(fold(tidy(value)))
    for (column, negated), values in wanted.items():
        labels = table.categories(column)
        if whole and (absent := values - set(map(fold, labels.names))):
            cause = f"no row has {quoted(min(absent))} in column {quoted(column)}"
            raise log_error(cause, f"its values are {columns.listing(labels.names)}")
        listed = np.isin(labels.codes, [i for i, n in enumerate(labels.names) if fold(n) in values])
        table.skip(listed if negated else ~listed, "left out by `where`", column)


def skip_unreadable(table: LogTable, times: Floats, column: str) -> None:
    """Skip the rows without a time, or refuse the column if they are the majority."""
    unreadable = np.isnan(times) & table.kept
    if table.format.startswith("sacct") and unreadable.any():
        relative = unreadable & matching(table.columns[column], _RELATIVE_TIME)
        if relative.any() or unreadable.sum() > table.kept.sum() / 2:
            hint = "export again with SLURM_TIME_FORMAT=standard in the environment"
            raise table.cell_error(
                relative if relative.any() else unreadable, column, "has no full date", hint
            )
    if unreadable.sum() > table.kept.sum() / 2:
        hint = f"write times like 2025-03-01 12:00:00; {columns.how_to_choose(table, 'time')}"
        raise table.cell_error(
            unreadable, column, "is not a time, nor are most of the others", hint
        )
    table.skip(unreadable, "no readable time", column)


def span_of(times: Floats, repairs: Floats) -> tuple[float, float]:
    """Return the first and last instant covered by rows at `times`, whose repairs end as given.

    A repair may end long after the period exported, so it extends that by one mean gap at most.
    """
    first, last = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=-np.inf)
    reach = last + (last - first) / (np.isfinite(times).sum() - 1) if last > first else np.inf
    return float(first), float(repairs[repairs <= reach].max(initial=last))
