"""Errors about a log file, and the limits on its size."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from simcluster.errors import InputError, Problem, argument
from simcluster.units import printable

MOST_BYTES = 512_000_000
"""The largest file that is read whole, once decompressed."""
MOST_WORKBOOK_BYTES = 64_000_000
"""The most XML in a workbook, which takes a hundred times as long to read as CSV."""
MOST_ROWS = 10_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 100_000_000
MOST_JSON_VALUES = 30_000_000
"""The most values in a JSON file, each of which takes about 100 bytes of memory."""
LONGEST_LINE = 1_000_000
_EXPORT_LESS = "export a shorter period, or only the rows and columns that concern faults"
_in_scenario = ContextVar("in_scenario", default=False)


def log_error(cause: str, hint: str = "", line: int | None = None) -> InputError:
    """Return an `InputError` about the log being read. `errors_in` adds the file's name."""
    return InputError(Problem(cause, hint, line=line))


@contextmanager
def errors_in(path: Path) -> Iterator[None]:
    """Add the file's name to every `InputError` raised in the block."""
    try:
        yield
    except MemoryError:
        problem = Problem("is too large for the memory", _EXPORT_LESS, file=printable(str(path)))
        raise InputError(problem) from None
    except InputError as error:
        named = [replace(problem, file=printable(str(path))) for problem in error.problems]
        raise InputError(*named) from None


@contextmanager
def naming_scenario_keys() -> Iterator[None]:
    """Make `option` name a scenario's keys in the block, and not flags or arguments."""
    token = _in_scenario.set(True)
    try:
        yield
    finally:
        _in_scenario.reset(token)


def option(name: str, example: str = "") -> str:
    """Return a field of `LogOptions` as the user writes it: a flag, an argument or a key."""
    if not _in_scenario.get():
        return argument(name, example)
    key = {"since": "from", "until": "to"}.get(name, name)
    return f"`{key}: {example}`" if example else f"`{key}`"


def check_bytes(size: float, limit: float = MOST_BYTES) -> None:
    """Raise `InputError` if a file's size is over `limit` bytes."""
    if size > limit:
        cause = f"holds about {size / 1e6:,.0f} MB or more, and the limit is {limit / 1e6:,.0f} MB"
        raise log_error(cause, _EXPORT_LESS)


def check_shape(rows: int, columns: int = 1) -> None:
    """Raise `InputError` if a table has too many rows, columns or cells."""
    check_count(rows, MOST_ROWS, "rows")
    check_count(columns, MOST_COLUMNS, "columns")
    check_count(rows * columns, MOST_CELLS, "cells")


def check_count(count: int, limit: int, noun: str) -> None:
    """Raise `InputError` if a file holds more than `limit` of the things called `noun`."""
    if count > limit:
        raise log_error(f"holds {count:,} {noun}, and the limit is {limit:,}", _EXPORT_LESS)
