"""Dates in a scenario: when the run begins, and deadlines. They have no time zone."""

import re
from datetime import date, datetime, time, timedelta

from simcluster.units import quoted, refusal

_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
_LIKE_A_DATE = re.compile(r"\d+([-/.])\d+\1\d|.*\b(jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec)")
_YEARS = range(1900, 3000)


def looks_like_a_date(text: str) -> bool:
    """Whether it is meant for a date, in any style, and not for a duration."""
    return bool(_LIKE_A_DATE.match(text.strip().lower()))


def parse_date(text: str) -> str:
    """`2027-01-15`, or that with a time of day, once it is checked."""
    hint = "write year-month-day, such as 2027-01-15 or 2027-01-15 18:00, with no time zone"
    try:
        if _DATE.fullmatch(text.strip()) and datetime.fromisoformat(text.strip()).year in _YEARS:
            return text.strip()
    except ValueError as error:
        raise refusal(f"{quoted(text)} is not a date: {error}", hint) from None
    raise refusal(f"{quoted(text)} is not a date that can be read only one way", hint)


def seconds_until(begins: str, deadline: str) -> float:
    """From one date to another. A deadline with no time of day is the end of its day."""
    end = datetime.fromisoformat(deadline) + timedelta(days=":" not in deadline)
    return (end - datetime.fromisoformat(begins)).total_seconds()


def instant(begins: str, seconds: float) -> datetime:
    """So long after a date."""
    return datetime.fromisoformat(begins) + timedelta(seconds=round(seconds))


def day_by(end: datetime) -> date:
    """The day by whose end an instant has come. Midnight ends the day before it."""
    return end.date() - timedelta(days=end.time() == time())
