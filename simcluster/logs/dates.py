"""Parse a column of dates in any of the usual spellings, with Arrow and NumPy."""

import itertools
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.logs.table import Floats, Mask, filled, mask, to_floats

SECOND = 1e6
"""Instants are whole microseconds, held in floats so that NaN can stand for none."""
DAY = 86_400 * SECOND

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {
    **dict.fromkeys(("z", "utc", "gmt"), 0),
    **{"cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9, "sgt": 8, "hkt": 8},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"wet": 0, "west": 1, "msk": 3, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}
"""CST, IST and BST each name several zones, so they count as no zone at all."""

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_NAME = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d{2})"
CLOCK = (
    r"(?P<hour>\d{1,2})[:.h](?P<minute>\d{2})(?:[:.](?P<second>\d{2}(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r" ?(?P<zone>(?:utc|gmt)? ?[+-]\d{1,2}(?::?\d{2})?(?: [a-z]{3,4})?|z|[a-z]{3,4})?"
_TIME = rf"(?:(?:t|_|:|-|,? +(?:at |@ |- )?){CLOCK})?{_ZONE}"
_FORMS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d{{1,2}})[-/.](?P<day>\d{{1,2}}){_TIME}",
    rf"{_WEEKDAY}(?P<first>\d{{1,2}})[-/.](?P<next>\d{{1,2}})[-/.]{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME}[-/ ,]*{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME} +{_DAY} +{CLOCK}{_ZONE} (?P<year>\d{{4}})",
    rf"{_WEEKDAY}{_NAME}[- ]+{_DAY}[-, ]+{_YEAR}{_TIME}",
    r"(?P<year>(?:19|20)\d{2})(?P<month>\d{2})(?P<day>\d{2})"
    rf"(?:[t_ -]?(?P<hour>\d{{2}})(?P<minute>\d{{2}})(?P<second>\d{{2}}(?:\.\d+)?)?)?{_ZONE}",
)
_NUMBERS = ("year", "month", "day", "first", "next", "hour", "minute", "second")


class Dates(NamedTuple):
    """A column of dates in microseconds since 1970, read day first and month first."""

    day_first: Floats
    month_first: Floats
    offsets: Floats
    """From UTC, where a cell states one."""


def read_dates(cells: pa.Array) -> Dates:
    """Parse each cell, with NaN where it is no date. Offsets are not yet applied."""
    return _read_iso(cells) or _read_any(cells)


def _read_iso(cells: pa.Array) -> Dates | None:
    """Parse with Arrow's cast, ten times as quickly. Return None unless all cells are ISO 8601."""
    empty = pc.equal(cells, "")
    given = pc.if_else(empty, None, cells) if empty.true_count else cells
    for (unit, ticks), zone in itertools.product((("us", 1), ("ns", 1000)), (None, "UTC")):
        with suppress(pa.ArrowInvalid):
            pc.cast(given[:100], pa.timestamp(unit, zone))  # A cast that fails is slow.
            counts = pc.cast(pc.cast(given, pa.timestamp(unit, zone)), pa.int64())
            instants = pc.divide(counts, ticks).to_numpy(zero_copy_only=False).astype(np.float64)
            return Dates(instants, instants, np.full(len(cells), 0.0 if zone else np.nan))
    return None


def _read_any(cells: pa.Array) -> Dates:
    """Parse each cell by the first of `_FORMS` that it matches."""
    dates = Dates(*np.full((3, len(cells)), np.nan))
    rows = np.flatnonzero(filled(cells))
    text = cells.take(rows)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
    text = pc.utf8_lower(text)
    for form in _FORMS:
        parts = pc.extract_regex(text, f"^{form}$")
        found = mask(pc.is_valid(parts))
        if found.any():
            for column, values in zip(dates, _assemble(parts.filter(found)), strict=True):
                column[rows[found]] = values
            rows, text = rows[~found], text.filter(~found)
    return dates


def _assemble(parts: pa.StructArray) -> Dates:
    """Turn the named groups of one of `_FORMS` into dates."""
    text = {field.name: parts.field(field.name) for field in parts.type}
    number = {
        name: to_floats(pc.replace_substring(text[name], ",", "."))
        for name in _NUMBERS
        if name in text
    }
    year = number["year"]
    year = np.where(year < 100, (year + 30) % 100 + 1970, year)
    clock = _clock(number, text.get("half"))
    zones = pc.dictionary_encode(text["zone"])
    offsets = np.array([_offset(zone) for zone in zones.dictionary.to_pylist()])
    offsets = offsets[zones.indices.to_numpy()]
    if "first" in number:
        first, second = number["first"], number["next"]
        # `25-03-14` with the year first: its "years" would run through a month's days.
        if np.ptp(first) <= 1 and np.ptp(year) > 5 and 2 < len(np.unique(year)) <= 31:
            clock = clock * np.nan
        return Dates(
            midnight(year, second, first) + clock, midnight(year, first, second) + clock, offsets
        )
    month = month_numbers(text["name"]) if "name" in text else number["month"]
    instants = midnight(year, month, number["day"]) + clock
    return Dates(instants, instants, offsets)


def month_numbers(names: pa.Array) -> Floats:
    """Return the months `jan` to `dec` as the numbers 1 to 12."""
    return pc.index_in(names, pa.array(MONTHS)).to_numpy(zero_copy_only=False) + 1.0


def _clock(number: dict[str, Floats], half: pa.Array | None) -> Floats:
    """Return each time of day in microseconds since midnight, or NaN if it is not a valid time."""
    hour, minute, second = (np.nan_to_num(number[name]) for name in ("hour", "minute", "second"))
    valid: Mask = (minute < 60) & (second < 61) & (hour * 3600 + minute * 60 + second <= 86_400)
    if half is not None:
        hour = np.where(mask(pc.equal(half, "a")) & (hour == 12), 0, hour)
        hour = np.where(mask(pc.equal(half, "p")) & (hour < 12), hour + 12, hour)
    return np.where(valid, np.round((hour * 3600 + minute * 60 + second) * SECOND), np.nan)


def midnight(year: Floats, month: Floats, day: Floats) -> Floats:
    """Return the instant at which each day begins, or NaN if the calendar has no such day."""
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    bounds = months, months + np.timedelta64(1, "M")
    first, following = (bound.astype("datetime64[D]").astype(np.int64) for bound in bounds)
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(exists, (first + day - 1) * DAY, np.nan)


def _offset(zone: str) -> float:
    """Return a time zone's offset from UTC in microseconds, or NaN if it is not known."""
    if found := re.search(r"([+-])(\d{1,2}?):?(\d{2})?(?!\d)", zone):
        return int(f"{found[1]}1") * (int(found[2]) * 60 + int(found[3] or 0)) * 60 * SECOND
    return _ZONE_HOURS.get(zone, np.nan) * 3600 * SECOND
