"""A user's text on its way into a parser, and on its way back out in a message."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Number

from simcluster.errors import InputError, Problem

LONGEST_VALUE = 100
_LONGEST_QUOTE = 60
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "’": "'", "％": "%", "µ": "u", "μ": "u"})


def refusal(cause: str, hint: str = "", code: str = "") -> InputError:
    return InputError(Problem(cause, hint, code=code))


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a terminal cannot obey them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def quoted(value: object) -> str:
    """A value as a message shows it: short, on one line and harmless."""
    if value is None:
        return "an empty value"
    if isinstance(value, Mapping):
        return "a set of keys"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, int) and abs(value) >= 10**_LONGEST_QUOTE:
        return "a huge number"
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - 1] + "…"
    return f"'{printable(text)}'"


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 fault` or `1,024 faults`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def either(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that this was most likely meant to be, if any is close."""
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower()[:LONGEST_VALUE], spellings, 1, cutoff)
    return spellings[close[0]] if close else None


def tidy(value: object, kind: str, hint: str) -> str:
    """A scalar as text, with one plain space wherever it had any kind of spacing."""
    if isinstance(value, bool) or not isinstance(value, str | Number):
        raise refusal(f"{quoted(value)} is not {kind}", hint)
    huge = isinstance(value, int) and abs(value) >= 10**LONGEST_VALUE
    if huge or len(str(value)) > LONGEST_VALUE:
        raise refusal(f"{quoted(value)} is too long for {kind}", hint)
    return " ".join(str(value).translate(_TYPOGRAPHY).split())
