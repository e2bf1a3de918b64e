"""Add the year to syslog's dates, which are written like `Mar  7 12:00:00`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.logs.dates import DAY, MONTHS, midnight, month_numbers, read_dates
from simcluster.logs.errors import option
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.table import Codes, Floats, LogTable, mask, to_floats

_YEARLESS = rf"^(?P<month>{'|'.join(MONTHS)}) +(?P<day>\d{{1,2}}) +(?P<clock>[\d:.,]+)$"
_HALF_A_YEAR = 183
_COMMON_YEAR, _LEAP_YEAR = 2001, 2004


def add_years(table: LogTable, column: str, hosts: Codes, options: LogOptions) -> bool:
    """Add years to the column in place. Returns False if they are made up, for want of any."""
    stamps = table.columns[column]
    if not mask(pc.greater_equal(stamps, "A")).any():
        return True
    parts = pc.extract_regex(pc.ascii_lower(stamps), _YEARLESS)
    yearless = mask(pc.is_valid(parts))
    if not yearless.any():
        return True
    names, day_text, clock = parts.filter(yearless).flatten()
    month, day = month_numbers(names), to_floats(day_text)
    days = np.nan_to_num(_days(_LEAP_YEAR, month, day) - _days(_LEAP_YEAR, 1, 1))
    anchor = _anchor(options, stamps.filter(~yearless))
    turns = _turns_in_order(days, hosts[yearless])
    if turns is None:
        turns = _turns_by_silence(days, anchor if options.since else None)
    hint = f"say when the log begins with {option('since', '2025-03-01')}"
    if turns is None:
        cause = "has no year, and the lines are in no order that tells where the year turns"
        raise table.cell_error(yearless, column, cause, hint)
    if anchor is None and options.timezone:
        raise table.cell_error(yearless, column, "has no year, which daylight saving needs", hint)

    if anchor is None:
        leap_days = turns[(month == 2) & (day == 29)]
        first_year = _LEAP_YEAR - int(leap_days[0]) if len(leap_days) else _COMMON_YEAR
        first = stamps.filter(yearless)[int(np.argmin(turns * 366 + days))].as_py()
        table.notes.append(
            f"the lines have no year, so times count from the first, {first}, and February has"
            f" 28 days unless a line says otherwise; {hint}"
        )
    else:
        first_year = _year_nearest(anchor, turns, days)
        table.notes.append(f"the lines have no year; the first is taken to be of {first_year}")
    years = pa.array(first_year + turns).cast(pa.string())
    dates = pc.binary_join_element_wise(names, day_text, years, clock, " ")
    table.columns[column] = pc.replace_with_mask(stamps, yearless, dates)
    return anchor is not None


def _days(year: float | Floats, month: float | Floats, day: float | Floats) -> Floats:
    return midnight(*np.broadcast_arrays(np.atleast_1d(year), month, day)) / DAY


def _anchor(options: LogOptions, dated: pa.Array) -> float | None:
    """Return a day in or near the log, from an end of the window or a line that has a year."""
    given = pa.array([options.since or "", options.until or ""])
    for cells in (given, dated):
        instants = read_dates(cells).month_first
        if len(known := instants[np.isfinite(instants)]):
            return float(known[0] // DAY)
    return None


def _turns_in_order(days: Floats, hosts: Codes) -> Codes | None:
    """Return how many New Years precede each line, or None unless lines are in time order."""
    steps = np.diff(days, prepend=days[0])
    back = np.flatnonzero(steps < -2)
    # Newest first, New Year is a step of almost a year forward.
    if steps.max() > 350 or (steps.max() > _HALF_A_YEAR and ((steps < 0) & (steps >= -2)).any()):
        return None
    # Hosts' logs put end to end step back too, but then no host is on both sides of the step.
    if len(back) <= 20 and all(
        steps[at] < -_HALF_A_YEAR and np.isin(hosts[at:], hosts[:at]).any() for at in back
    ):
        return np.cumsum(steps < -2)
    return None


def _turns_by_silence(days: Floats, start: float | None) -> Codes | None:
    """Return how many New Years precede each line, from a half year without lines or `start`."""
    seen = np.unique(days)
    silences = np.diff(seen, prepend=seen[-1] - 366)
    if silences.max() >= _HALF_A_YEAR:
        return (days < seen[silences.argmax()]).astype(np.int64)
    if start is None:
        return None
    date = np.datetime64(int(start), "D").item()
    first = _days(_LEAP_YEAR, date.month, date.day) - _days(_LEAP_YEAR, 1, 1)
    return (days < first).astype(np.int64)


def _year_nearest(anchor: float, turns: Codes, days: Floats) -> int:
    """Return the log's first year, chosen to put the day `anchor` inside the log or near it."""
    since_new_year = turns * 365.25 + days
    year = np.datetime64(int(anchor), "D").item().year
    years = np.arange(year + 1, year - turns.max() - 2, -1)
    new_years = _days(years, 1, 1)
    early = new_years + since_new_year.min() - anchor
    late = anchor - new_years - since_new_year.max()
    return int(years[np.maximum(np.maximum(early, late), 0).argmin()])
