"""Parse and compute with a scenario's dates, `run.begins` and deadlines. They have no time zone."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from simcluster.units import input_error, quoted

_LIKE_A_DATE = re.compile(r"\d+([-/.])\d+\1\d|.*\b(jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)")
_TIME_OF_DAY = re.compile(r"(.*?)(?:(?:T|,? +)(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?))?", re.DOTALL)
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|[-/., ]+", re.IGNORECASE)
_YEARS = range(1900, 3000)


def looks_like_a_date(text: str) -> bool:
    """Return whether the text is meant as a date, in any style, and not as a duration."""
    return bool(_LIKE_A_DATE.match(text.strip().lower()))


def parse_date(text: str) -> str:
    """Return a date as `2027-01-15`, with its time of day if it has one.

    Raises `InputError` unless the text can mean exactly one day, as `15 Jan 2027` does.
    """
    parts = _TIME_OF_DAY.fullmatch(text.strip()[:100])
    assert parts
    words = " ".join(_FILLER.sub(" ", parts[1]).lower().replace("sept ", "sep ").split())
    clock = parts[2] and (parts[2] if parts[2][2] == ":" else f"0{parts[2]}")
    days = set()
    for order in (*_ORDERS, *(each.replace("%b", "%B") for each in _ORDERS[3:])):
        with suppress(ValueError):
            time.fromisoformat(clock or "00:00")
            if (day := datetime.strptime(words, order).date()).year in _YEARS:
                days.add(f"{day} {clock}" if clock else str(day))
    if len(days) > 1:
        cause = f"{quoted(text)} could have the day or the month first"
        raise input_error(cause, f"write {' or '.join(sorted(days))}")
    if not days:
        hint = "write one such as 2027-01-15, 15 Jan 2027 or 2027-01-15 18:00, with no time zone"
        raise input_error(f"{quoted(text)} is not a date", hint)
    return days.pop()


def seconds_until(begins: str, deadline: str) -> float:
    """Return the seconds from `begins` to `deadline`. A date alone means its day's end."""
    end = datetime.fromisoformat(deadline) + timedelta(days=":" not in deadline)
    return (end - datetime.fromisoformat(begins)).total_seconds()


def instant(begins: str, seconds: float) -> datetime:
    """Return the date and time that is `seconds` after `begins`."""
    return datetime.fromisoformat(begins) + timedelta(seconds=round(seconds))


def day_by(end: datetime) -> date:
    """Return the calendar day on which an instant falls, counting midnight as the day before."""
    return end.date() - timedelta(days=end.time() == time())
