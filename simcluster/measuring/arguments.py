"""Checks the arguments of `measure`, as typed or as given in Python."""

import os
from collections.abc import Iterable
from pathlib import Path

from simcluster.errors import InputError, Problem, about
from simcluster.units import parse_count, parse_duration

_Path = str | os.PathLike[str]


def paths(given: Iterable[_Path | Iterable[_Path]]) -> list[Path]:
    """Flatten paths and lists of paths into one list. Raise `InputError` if it is empty."""
    lists = ([each] if isinstance(each, str | os.PathLike) else each for each in given)
    if found := [Path(path).expanduser() for each in lists for path in each]:
        return found
    raise InputError(Problem("no log is given", "give a file or a folder"))


def steps(value: int | str | None, name: str) -> int | None:
    """Parse the argument called `name` as a positive whole number. None stays None."""
    if value is None:
        return None
    with about(name):
        if (count := int(parse_count(value))) < 1:
            raise InputError(Problem("it is not a positive number", "give 1 or more"))
        return count


def min_stop(value: float | str | None) -> float | None:
    """Parse the `min_stop` argument as a positive duration in seconds. None stays None."""
    if value is None:
        return None
    with about("min_stop"):
        if not (seconds := parse_duration(value if isinstance(value, str) else f"{value} s")):
            raise InputError(Problem("it is not a positive duration", "give one such as 2 min"))
        return seconds
