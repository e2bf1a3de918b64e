"""The errors with which a log is refused, and the limits on its size."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from simcluster.errors import InputError, Problem, argument
from simcluster.units import printable

MOST_BYTES = 512_000_000
"""Once decompressed."""
MOST_WORKBOOK_BYTES = 64_000_000
"""Of XML, which takes a hundred times as long to read as CSV."""
MOST_ROWS = 10_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 100_000_000
MOST_JSON_VALUES = 30_000_000
"""In a document that only Python's parser can read, which takes 100 bytes or so for each."""
LONGEST_LINE = 1_000_000
_EXPORT_LESS = "export a shorter period, or only the rows and columns that concern faults"


def refusal(cause: str, hint: str = "", line: int | None = None) -> InputError:
    """An error about the log being read. `errors_in` adds the file's name."""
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


def option(name: str, example: str = "") -> str:
    """A field of `LogOptions` as the user writes it, followed by its key in a scenario."""
    key = {"since": "from", "until": "to"}.get(name, name)
    return f"{argument(name, example)} (`{key}` in a scenario)"


def check_bytes(size: float, limit: int = MOST_BYTES) -> None:
    """Refuse a file of more than `limit` bytes."""
    if size > limit:
        cause = f"holds about {size / 1e6:,.0f} MB or more, and the limit is {limit / 1e6:,.0f} MB"
        raise refusal(cause, _EXPORT_LESS)


def check_shape(rows: int, columns: int = 1) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for count, limit, noun in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        check_count(count, limit, noun)


def check_count(count: int, limit: int, noun: str) -> None:
    """Refuse a file that holds more than `limit` of something."""
    if count > limit:
        raise refusal(f"holds {count:,} {noun}, and the limit is {limit:,}", _EXPORT_LESS)
