"""Read a table's time columns: dates in any zone, epoch times, or numbers from 0."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.errors import InputError
from simcluster.logs import columns
from simcluster.logs.dates import CLOCK, DAY, SECOND, Dates, read_dates
from simcluster.logs.errors import log_error, option
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.numerals import numbers_in, read_numbers
from simcluster.logs.table import BLANKS, Floats, LogTable, Mask, filled, mask, matching
from simcluster.units import parse_duration, quoted

_NO_TIME = [*BLANKS, "open", "ongoing", "pending", "still down", "tbd"]
_EARLIEST, _LATEST = 631_152_000 * SECOND, 4_102_444_800 * SECOND
"""1990 and 2100. A date outside them is a placeholder or a slip."""
_LONGEST = 36_500 * DAY
_EPOCH_UNITS = {"s": SECOND, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_SPREADSHEET_EPOCH = -25_569 * DAY
_SAMPLE = 1000
_SPELT_LENGTH = r"(?i)^[\d.,]+ ?(ms|s|sec|second|m|min|minute|h|hr|hour|d|day)s?(\b|\d)"
_AWAY_FROM_UTC = r":\d\d([.,]\d+)? ?[+-](0[1-9]|1\d)(:?\d\d)?$"
_CLOCK_LENGTH = r"^(\d+-)?\d+:\d\d(:\d\d(\.\d+)?)?$"


@dataclass
class TimeReader:
    """Reads a table's times as microseconds, with one unit, zone and date order for all."""

    table: LogTable
    options: LogOptions
    usual_unit: str | None = None
    """What the format's bare numbers are in, if it says."""
    dated: bool = True
    """False if times count from 0."""
    zone: tzinfo | None = field(init=False)
    in_utc: bool = False
    """Whether times were moved to UTC by their own offsets, with no zone to show them in."""
    zoneless: bool = False
    """Whether times were read as a wall clock's, in a zone that nothing states."""
    _unit: float = SECOND
    _day_first: bool | None = None

    def __post_init__(self) -> None:
        self.zone = _zone(self.options.timezone)
        order = (self.options.date_order or "").casefold()
        if order not in ("", "dmy", "mdy"):
            raise log_error(f"{quoted(order)} is not an order of day and month", "write dmy or mdy")
        self._day_first = order == "dmy" if order else None

    def read(self, *names: str) -> list[Floats]:
        """Return these columns as microseconds, or NaN. The first tells dates from bare numbers."""
        cells = {name: self._cells(name, name == names[0]) for name in names}
        if _mostly_numbers(cells[names[0]]):
            return self._from_numbers(cells)
        dates = {name: read_dates(cells[name]) for name in names}
        self._settle_day_and_month(dates)
        self.in_utc |= not self.zone and bool(matching(cells[names[0]][:1], _AWAY_FROM_UTC).any())
        return [_plausible(self._from_dates(name, dates[name])) for name in names]

    def durations(self, name: str) -> Floats:
        """Read a column of lengths of time: numbers in a unit, `2 h 30 min` or `1-02:30:00`."""
        cells = pc.if_else(self.given(name), self.table.columns[name], "")
        if not _mostly_numbers(cells):
            texts = pc.dictionary_encode(cells)
            lengths = np.array([_duration(text) for text in texts.dictionary.to_pylist()])
            return _plausible_lengths(lengths[texts.indices.to_numpy()])
        unit = _implied_unit(name, 0.0) or self.options.time_unit
        if not unit:
            hint = f"put it in the name, as in downtime_min, or give {option('time_unit', 'min')}"
            raise self.table.cell_error(self.given(name), name, "is a duration with no unit", hint)
        grouped = matching(cells, r"^[1-9]\d{0,2}\.\d{3}$")
        whole = matching(cells, r"^\d{1,3}$")
        if grouped.any() and whole.any() and (grouped | whole)[filled(cells)].all():
            cause = "may have a decimal mark or a thousands separator"
            raise self.table.cell_error(
                grouped, name, cause, "remove the point, or add a 0 at the end"
            )
        length = DAY if unit.casefold() == "excel" else _unit_length(unit)
        return _plausible_lengths(np.round(read_numbers(self.table, {name: cells})[0] * length))

    def holds_durations(self, name: str, start: str) -> bool:
        """Return whether a column holds lengths of time, and not instants like column `start`."""
        named = name in columns.find(self.table, columns.DURATIONS)
        cells = self.table.columns[name][:_SAMPLE]
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(_NO_TIME)), "", cells)
        if not _mostly_numbers(cells):
            return _mostly(cells, f"{_SPELT_LENGTH}|{_CLOCK_LENGTH}" if named else _SPELT_LENGTH)
        if _are_epoch_times(cells):
            return named and _is_unit(columns.suffix(name))
        starts = self.table.columns[start][:_SAMPLE]
        if (self.options.time_unit or "").casefold() == "excel":
            return named
        return named or not _mostly_numbers(starts) or _are_epoch_times(starts)

    def given(self, name: str) -> Mask:
        """Return the rows whose cell is neither blank nor a word like `ongoing`."""
        cells = self.table.columns[name]
        short = mask(pc.less_equal(pc.binary_length(cells), max(map(len, _NO_TIME))))
        given = ~short
        given[short] = ~mask(pc.is_in(pc.ascii_lower(cells.filter(short)), pa.array(_NO_TIME)))
        return given

    def _cells(self, name: str, is_start: bool) -> pa.Array:
        """Return a column's text, joined with its other half if date and time are apart."""
        cells, given = self.table.columns[name], self.given(name)
        cells = cells if given.all() else pc.if_else(given, cells, "")
        for words in (("time", "date"), ("date", "time")):
            bare = columns.first(self.table, words[1]) if is_start else None
            other = columns.sibling(self.table, name, *words) or bare
            if other and other != name:
                pair = (self.table.columns[other], cells)
                day, clock = pair if words[0] == "time" else reversed(pair)
                if _mostly(clock, rf"(?i)^{CLOCK}$") and _mostly(clock, ":") and _are_days(day):
                    self.table.notes.append(f"{quoted(name)} was joined with {quoted(other)}")
                    day = pc.replace_substring_regex(day, r"[T ]00:00:00(\.0+)?$", "")
                    return pc.utf8_trim_whitespace(pc.binary_join_element_wise(day, clock, " "))
        return cells

    def _from_numbers(self, cells: dict[str, pa.Array]) -> list[Floats]:
        numbers = read_numbers(self.table, cells)
        name = next(iter(cells))
        typical = dict(zip(cells, map(_typical, numbers), strict=True))
        unit = self.options.time_unit or _implied_unit(name, typical[name]) or self.usual_unit
        if not unit:
            serial = _EARLIEST <= typical[name] * DAY + _SPREADSHEET_EPOCH <= _LATEST
            cause = "is a number with no unit" + (
                ", perhaps a spreadsheet's date" if serial else ""
            )
            hint = f"give {option('time_unit', 's, min, h, d or excel')}"
            raise self.table.cell_error(self.given(name), name, cause, hint)
        if unit.casefold() == "excel":
            serials = [np.round(values * 86_400, 3) * SECOND for values in numbers]
            local = [_plausible(np.round(each) + _SPREADSHEET_EPOCH) for each in serials]
            return [self._localised(*pair) for pair in zip(local, cells, strict=True)]
        self._unit = _unit_length(unit)
        units = [self.options.time_unit or _implied_unit(*each) or unit for each in typical.items()]
        instants = [np.round(n * _unit_length(own)) for n, own in zip(numbers, units, strict=True)]
        self.dated = _EARLIEST <= typical[name] * self._unit <= _LATEST
        if self.dated:
            return [_plausible(values) for values in instants]
        return [_plausible_lengths(each) for each in instants]

    def _settle_day_and_month(self, dates: dict[str, Dates]) -> None:
        """Decide whether the day precedes the month, from the dates that read only one way."""
        if self._day_first is not None:
            return
        unclear = {name: d for name, d in dates.items() if d.day_first is not d.month_first}

        def first(test: Callable[[Floats, Floats], Mask]) -> tuple[Mask, str] | None:
            found = ((test(dmy, mdy), name) for name, (dmy, mdy, _) in unclear.items())
            return next(((rows, name) for rows, name in found if rows.any()), None)

        day_first = first(lambda dmy, mdy: np.isfinite(dmy) & np.isnan(mdy))
        month_first = first(lambda dmy, mdy: np.isnan(dmy) & np.isfinite(mdy))
        if day_first and month_first:
            cause = f"has the month first, and {self.table.first_cell(*day_first)} the day"
            raise self.table.cell_error(*month_first, cause, "write all the dates one way")
        if day_first or month_first:
            self._day_first = bool(day_first)
        elif either := first(lambda dmy, mdy: np.abs(dmy - mdy) > 0):
            hint = f"give {option('date_order', 'dmy or mdy')}"
            raise self.table.cell_error(*either, "may have the day or the month first", hint)

    def _from_dates(self, name: str, dates: Dates) -> Floats:
        written = dates.day_first if self._day_first else dates.month_first
        stated = np.isfinite(dates.offsets) | (columns.suffix(name) == "utc")
        local = np.isfinite(written) & ~stated
        if not self.zone and local.any() and (stated & np.isfinite(written)).any():
            cause = "has no offset from UTC, though other times do"
            hint = f"say where it was written with {option('timezone', 'Europe/Berlin')}"
            raise self.table.cell_error(local, name, cause, hint)
        if not stated.any():
            return self._localised(_plausible(written), name)
        localised = self._localised(_plausible(np.where(local, written, np.nan)), name)
        return np.where(stated, written - np.nan_to_num(dates.offsets), localised)

    def _localised(self, local: Floats, name: str) -> Floats:
        if not self.zone:
            self.zoneless |= bool(np.isfinite(local).any())
            return local
        earlier, later = (_in_zone(local, self.zone, which) for which in ("earliest", "latest"))
        what = "in an hour that daylight saving repeats or leaves out, read as the earlier time"
        self.table.note(earlier < later, what, name)
        return earlier

    def window_edge(self, text: str, name: str) -> float:
        """Read the option `since` or `until`. A date alone is the midnight that begins it."""
        text = text.strip()
        numbers = numbers_in(pa.array([text]))
        dates = read_dates(pa.array([text]))
        either = dates.day_first[0] != dates.month_first[0] and self._day_first is None
        written = _plausible(dates.day_first if self._day_first else dates.month_first)
        if not self.dated:
            if not np.isfinite(numbers[0]):
                with suppress(InputError):
                    return round(min(parse_duration(text) * SECOND, _LONGEST))
            elif 0 <= numbers[0] * self._unit <= _LONGEST:
                return round(numbers[0] * self._unit)
        elif np.isfinite(written[0]) and not either:
            if np.isfinite(dates.offsets[0]):
                return written[0] - dates.offsets[0]
            return (_in_zone(written, self.zone, "earliest") if self.zone else written)[0]
        elif _EARLIEST <= numbers[0] * self._unit <= _LATEST:
            return round(numbers[0] * self._unit)
        example = "2025-03-01T12:00" if self.dated else "30 d"
        cause = f"{quoted(text)} is not a time of this log" + (
            "" if self.dated else ", which has no dates"
        )
        raise log_error(cause, f"write {option(name, example)}")

    def date(self, instant: float) -> datetime | None:
        """Return an instant as a `datetime`, or None if the log has no dates."""
        if not self.dated:
            return None
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=instant)
        return moment.astimezone(self.zone) if self.zone else moment.replace(tzinfo=None)


def _mostly(cells: pa.Array, pattern: str) -> bool:
    """Return whether over half of a sample of the cells that are not empty match."""
    given = np.flatnonzero(filled(cells))
    sample = cells.take(given[:: len(given) // _SAMPLE + 1])
    return 2 * int(matching(sample, pattern).sum()) > len(sample)


def _are_days(cells: pa.Array) -> bool:
    """Return whether the cells are dates with no time of day, or with a spreadsheet's midnight."""
    return _mostly(cells, r"^[^:]+([T ]00:00:00(\.0+)?)?$") and not _mostly_numbers(cells)


def _mostly_numbers(cells: pa.Array) -> bool:
    compact_date = r"^20[0-4]\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?$"
    dotted_date = r"^(\d{1,2}\.\d{1,2}\.\d{2,4}|\d{4}\.\d{1,2}\.\d{1,2})\b"
    number = r"^[+-]?[\p{Nd}.,'’_\p{Zs}]+([eE][+-]?\d+)?$"
    if _mostly(cells, ":"):  # Far quicker to tell, which counts in a log of many blocks.
        return False
    return _mostly(cells, number) and not _mostly(cells, f"{compact_date}|{dotted_date}")


def _plausible(instants: Floats) -> Floats:
    return np.where((instants >= _EARLIEST) & (instants <= _LATEST), instants, np.nan)


def _plausible_lengths(lengths: Floats) -> Floats:
    return np.where((lengths >= 0) & (lengths <= _LONGEST), lengths, np.nan)


def _duration(text: str) -> float:
    """Return a duration in microseconds, or NaN if unreadable. `2:30` is hours and minutes."""
    text = re.sub(r"^(\d+) days?,? (?=\d+:)", r"\1-", text)
    try:
        return parse_duration(text + ":00" if text.count(":") == 1 else text) * SECOND
    except InputError:
        return np.nan


def _in_zone(local: Floats, zone: tzinfo, which: str) -> Floats:
    """Return wall-clock times in `zone` as UTC. `which` settles a repeated or skipped hour."""
    known = np.isfinite(local)
    naive = pd.DatetimeIndex(local[known].astype(np.int64).astype("datetime64[us]"))
    earliest = which == "earliest"
    aware = naive.tz_localize(
        zone,
        ambiguous=np.full(len(naive), earliest),
        nonexistent="shift_backward" if earliest else "shift_forward",
    )
    instants = local.copy()
    instants[known] = aware.tz_convert(None).to_numpy("datetime64[us]").astype(np.int64)
    return instants


def _zone(name: str | None) -> tzinfo | None:
    if not name:
        return None
    known = {each.casefold(): each for each in available_timezones() - {"localtime"}}
    if name.strip().casefold() not in known:
        hint = "write one such as UTC, Europe/Berlin or America/Los_Angeles"
        raise log_error(f"{quoted(name)} is not a time zone", hint)
    return ZoneInfo(known[name.strip().casefold()])


def _typical(numbers: Floats) -> float:
    known = numbers[np.isfinite(numbers)]
    return float(np.median(known)) if len(known) else 0.0


def _implied_unit(name: str, typical: float) -> str | None:
    """Return the unit in a column's name, or else one that makes `typical` a Unix time."""
    named = filter(_is_unit, (columns.suffix(name), columns.normalize(name)))
    return next(named, None) or _epoch_unit(typical)


def _epoch_unit(typical: float) -> str | None:
    """Return the unit in which this number is a plausible time since 1970."""
    sized = (unit for unit, size in _EPOCH_UNITS.items() if _EARLIEST <= typical * size <= _LATEST)
    return next(sized, None)


def _are_epoch_times(cells: pa.Array) -> bool:
    return bool(_epoch_unit(_typical(numbers_in(cells))))


def _is_unit(word: str) -> bool:
    try:
        return word.isalpha() and word != "m" and parse_duration(f"1 {word}") > 0
    except InputError:
        return False


def _unit_length(unit: str) -> float:
    if not _is_unit(unit.strip()):
        raise log_error(f"{quoted(unit)} is not a unit of time", "write s, ms, min, h, d or excel")
    return parse_duration(f"1 {unit}") * SECOND
