"""Parse values as people type them into seconds, bytes and shares of 1, and format them back."""

from simcluster.units.data import parse_bandwidth, parse_size
from simcluster.units.formats import format_bandwidth, format_duration, format_size
from simcluster.units.numbers import parse_count, parse_number, parse_share
from simcluster.units.text import either, nearest, printable, quoted, refusal
from simcluster.units.times import DAY, HOUR, MINUTE, YEAR, parse_duration, parse_rate

__all__ = [
    "DAY",
    "HOUR",
    "MINUTE",
    "YEAR",
    "either",
    "format_bandwidth",
    "format_duration",
    "format_size",
    "nearest",
    "parse_bandwidth",
    "parse_count",
    "parse_duration",
    "parse_number",
    "parse_rate",
    "parse_share",
    "parse_size",
    "printable",
    "quoted",
    "refusal",
]
