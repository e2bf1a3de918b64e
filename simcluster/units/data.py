"""Parse sizes and bandwidths."""

import re
from fractions import Fraction

from simcluster.units.numbers import NUMERAL, read_numeral, refuse_negative, to_float
from simcluster.units.text import input_error, quoted, tidy

_PREFIXES = "kmgtpe"
_AMOUNT = rf"\+?(?P<numeral>{NUMERAL}) ?(?P<prefix>[kmgtpe]i?|)"
_FLAGS = re.IGNORECASE | re.ASCII
_SIZE = re.compile(rf"{_AMOUNT}(?P<unit>b|bytes?|(?<=i))", _FLAGS)
_BANDWIDTH = re.compile(
    rf"{_AMOUNT}(?P<unit>b|bytes?|bits?)(?P<per>ps|(?: ?/ ?| per )(?:s|sec|second))", _FLAGS
)


def parse_size(value: object) -> float:
    """Return the bytes in a size such as `6.48 TB` or `512 GiB`, in any letter case."""
    match = _match(_SIZE, value, "a size", "write one such as 6.48 TB or 512 GiB")
    if match is None:
        return 0.0
    if not match["prefix"] and match["unit"].lower() == "b" and _amount(match):
        raise input_error(
            f"{quoted(value)} could be bytes or billions of parameters",
            f"give it as parameters, or write {match['numeral']} GB or {match['numeral']} bytes",
            "ambiguous",
        )
    return to_float(_amount(match), value)


def parse_bandwidth(value: object) -> float:
    """Return the bytes a second in a bandwidth such as `500 GB/s`, `400 Gb/s` or `400 Gbps`."""
    match = _match(_BANDWIDTH, value, "a bandwidth", "write one such as 500 GB/s or 400 Gb/s")
    if match is None:
        return 0.0
    prefix, unit = match["prefix"], match["unit"]
    # Typed all in one case, the b no longer tells which was meant.
    if (unit == "b" and prefix[:1].islower()) or unit + match["per"] == "BPS":
        start = f"{match['numeral']} {prefix.capitalize()}"
        raise input_error(
            f"{quoted(value)} could be bits or bytes",
            f"write {start}B/s for bytes or {start}b/s for bits",
            "ambiguous",
        )
    in_bits = unit == "b" or unit.lower().startswith("bit")
    return to_float(_amount(match) / (8 if in_bits else 1), value)


def _match(pattern: re.Pattern[str], value: object, kind: str, hint: str) -> re.Match[str] | None:
    """Return the match of a size or bandwidth, or None for a bare 0, which needs no unit."""
    text = tidy(value, kind, hint)
    refuse_negative(text)
    if re.fullmatch(NUMERAL, text):
        if read_numeral(text):
            raise input_error(f"{quoted(text)} has no unit", hint)
        return None
    if match := pattern.fullmatch(text):
        return match
    raise input_error(f"{quoted(text)} is not {kind}", hint)


def _amount(match: re.Match[str]) -> Fraction:
    prefix = match["prefix"].lower()
    power = _PREFIXES.index(prefix[0]) + 1 if prefix else 0
    return read_numeral(match["numeral"]) * (1024 if prefix.endswith("i") else 1000) ** power
