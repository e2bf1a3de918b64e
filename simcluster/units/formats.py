"""Format quantities for people to read, as text that the parsers accept again."""

import math
from collections.abc import Mapping

from simcluster.units.times import DAY, HOUR, MINUTE, YEAR

_TIME_UNITS = (("y", YEAR), ("d", DAY), ("h", HOUR), ("min", MINUTE))
_SHORT_UNITS = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))
_SIZE_UNITS = (("EB", 1e18), ("PB", 1e15), ("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3))


def format_duration(seconds: float, digits: int = 3) -> str:
    """Return a duration as text, such as `19 min`, to `digits` significant digits or `never`."""
    if not math.isfinite(seconds):
        return "never" if math.isinf(seconds) else "n/a"
    for name, unit in _TIME_UNITS:
        # 90 min and 36 h read better than 1.5 h and 1.5 d.
        count = abs(seconds) / unit
        if _rounded(count, max(digits, 3)) >= 2 or _rounded(count, digits) == 1:
            return f"{_plain(seconds / unit, digits)} {name}"
    return _scaled(seconds, _SHORT_UNITS, digits) or f"{_plain(seconds, digits)} s"


def format_size(size: float, digits: int = 3) -> str:
    """Return a size as text in decimal units, such as `6.48 TB`."""
    if not math.isfinite(size):
        return "unlimited" if math.isinf(size) else "n/a"
    return _scaled(size, _SIZE_UNITS, digits) or f"{_plain(size, digits)} bytes"


def format_bandwidth(bandwidth: float, digits: int = 3) -> str:
    """Return a bandwidth as text in bytes a second, such as `500 GB/s`."""
    return format_size(bandwidth, digits) + ("/s" if math.isfinite(bandwidth) else "")


def format_in(value: float, units: Mapping[str, float], digits: int = 3) -> str:
    """Return a value as text in the largest of `units` that it fills, such as `13,300 h`."""
    ordered = tuple(sorted(units.items(), key=lambda unit: -unit[1]))
    name, size = ordered[-1]
    return (_scaled(value, ordered, digits) or f"{_plain(value / size, digits)} {name}").rstrip()


def _scaled(value: float, units: tuple[tuple[str, float], ...], digits: int) -> str | None:
    for name, unit in units:
        if _rounded(abs(value) / unit, digits) >= 1:
            return f"{_plain(value / unit, digits)} {name}"
    return None


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _plain(value: float, digits: int) -> str:
    rounded = _rounded(value, digits)
    return f"{rounded:,.0f}" if 10**digits <= abs(rounded) < 1e15 else f"{rounded:.{digits}g}"
