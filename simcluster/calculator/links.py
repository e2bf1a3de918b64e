"""Reading and writing links to the web calculator. They are parsed, never opened."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from simcluster.calculator.parameters import Value, format_value
from simcluster.errors import InputError, Problem
from simcluster.units import quoted

_TRACKER = re.compile(r"utm_.*|fbclid|gclid", re.IGNORECASE)
_SPACE = re.compile(r"(?<![0-9.][eE])\+")
"""A plus is a space, but for the one in 1e+5."""


def is_link(text: str) -> bool:
    """Return whether the argument of `calc` is a link, and not the name of a tab."""
    return any(mark in text for mark in ("://", "?", "#", "="))


def read_link(link: str) -> tuple[str | None, list[tuple[str, str]]]:
    """Return the tab that a link names, or None, and its parameters as pairs of text."""
    address, _, fragment = link.strip().strip("<>").replace("&amp;", "&").partition("#")
    query = address.partition("?")[2] if "?" in address or "://" in address else address
    fields = [field for field in re.split("[?&]", query) if "?" in address or "=" in field]
    tab, *after = re.split("[?&]", fragment.lstrip("/"))
    if "=" in tab:
        tab, after = "", [tab, *after]
    pairs = [_pair(field) for field in (*fields, *after) if field]
    # A form sends the fields that were left empty, too.
    return unquote(tab) or None, [(n, v) for n, v in pairs if v and not _TRACKER.fullmatch(n)]


def write_link(tab: str, inputs: Mapping[str, Value]) -> str:
    """Return the part of a link after the address, such as `?M=3&delta=60#interval`."""
    query = "&".join(f"{name}={format_value(value)}" for name, value in inputs.items())
    return f"?{query}#{tab}"


def _pair(field: str) -> tuple[str, str]:
    name, equals, value = field.partition("=")
    if not equals:
        hint = "write parameters as NAME=VALUE, and the tab after #"
        raise InputError(Problem(f"{quoted(field)} in the link has no value", hint))
    return unquote(name).strip(), unquote(_SPACE.sub(" ", value)).strip()
