"""Read CSV and other delimited text: find the separator and header, then the rows."""

import csv
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from simcluster.logs.columns import normalize
from simcluster.logs.errors import LONGEST_LINE, check_count, check_shape, log_error
from simcluster.logs.table import HEADER_WITHIN, Codes, HeaderScore, LogTable, header_rank, matching

_SEPARATORS = ("\t", "|", ";", ",", " ")
_FREE_TEXT = {"reason", "message", "description", "comment", "notes", "jobname"}
_FREE_TEXT |= {"admincomment", "systemcomment", "constraints", "workdir", "submitline"}
_OWN_SEPARATOR = re.compile(r'\w+([^\w\s"]{2,5}|[!#$%&*+=?@^~\x1f])\w+(?:\1\w+)+\1?')
"""A header as `sacct --delimiter` writes it."""
_RULES = re.compile(r"-+( -+)+ ?\n")
_UNIT_SEPARATOR = "\x1f"
_LONGEST_HEADER = 100_000
_OPEN_QUOTE = "a quote opens and is not closed"


class Header(NamedTuple):
    """The line that names the columns, and how the file is split into cells."""

    names: list[str]
    separator: str
    quoting: bool
    line: int
    end: int
    """Where the rows below it begin in the text."""


def find_header(text: str, score: HeaderScore) -> Header:
    """Return the line and separator, among the first lines, that name the most wanted columns."""

    def rank(header: Header) -> tuple[int, bool, int]:
        wanted, names = header_rank(header.names, score)
        # Any title splits at spaces, so they count only where they turn up wanted columns.
        spaced = header.separator == " "
        return (0 if spaced and wanted < 2 else wanted), not spaced, names

    candidates = list(_candidates(text))
    if not candidates:
        raise log_error("has no header that names its columns", "export it as CSV")
    return max(candidates, key=rank)


def _candidates(text: str) -> Iterator[Header]:
    for number, found in zip(range(1, HEADER_WITHIN), re.finditer("(.*)\n", text), strict=False):
        line = found[1].lstrip("#").strip(" ")
        if not line or len(line) > _LONGEST_HEADER:
            continue
        if (own := _OWN_SEPARATOR.fullmatch(line)) and set(own[1]) - set(_SEPARATORS):
            yield Header(line.split(own[1]), own[1], False, number, found.end())
            continue
        present = [separator for separator in _SEPARATORS if separator in line]
        for separator in [s for s in present if s != " "] or present or [","]:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            # Slurm quotes nothing, so a quote in its output is part of the text.
            yield Header(names, separator, separator != "|" or '"' in line, number, found.end())


def read_delimited(text: str, header: Header) -> LogTable:
    """Read the rows below `header`. They may be of any length, and cells of several lines."""
    body, width = text[header.end :], len(header.names)
    check_shape(line_count := body.count("\n"), width)
    if header.separator == " ":
        if _RULES.match(body):
            cause = "has columns of fixed width, in which Slurm cuts long values short"
            raise log_error(cause, "export it again with -P", header.line)
        body = re.sub(r"(?m)(^| ) +", r"\1", body)
    elif len(header.separator) > 1 or not header.separator.isascii():
        body = body.replace(header.separator, _UNIT_SEPARATOR)
        header = header._replace(separator=_UNIT_SEPARATOR)
    if '"' in body:
        body = re.sub(f'{re.escape(header.separator)} +"', f'{header.separator}"', body)
    cells, overlong = _parse(body, header)
    lines = header.line + 1 + np.arange(len(cells))
    if len(cells) < line_count:
        lines = _line_numbers(cells, header)
    table = LogTable.of(zip(header.names, cells.columns, strict=True), lines)
    if len(overlong) > table.kept.sum() / 2:
        cause = f"most rows have more cells than the header's {width}"
        hint = "name every column, and quote values that hold the separator"
        raise log_error(cause, hint, int(lines[overlong[0]]))
    table.skip(table.at(overlong), "more cells than the header has")
    return table


def _parse(body: str, header: Header) -> tuple[pa.Table, Codes]:
    """Return the cells of all rows, fitted to the header, and the rows that have too many."""
    width, ragged = len(header.names), dict[int, list[str]]()
    places = [str(place) for place in range(width)]
    quoting: Any = csv.QUOTE_MINIMAL if header.quoting else csv.QUOTE_NONE

    def set_aside(row: Any) -> str:
        text = row.text[: csv.field_size_limit()]
        ragged[row.number - 1] = next(
            csv.reader([text], delimiter=header.separator, quoting=quoting)
        )
        return "skip"

    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode() or b"\n"),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                quote_char='"' if header.quoting else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )
    except pa.ArrowInvalid:  # A row is longer than Arrow's block of a megabyte.
        lines = body.split("\n")
        check_count(max(map(len, lines)), LONGEST_LINE, "bytes in one line")
        opened = next((n for n, line in enumerate(lines) if line.count('"') % 2), 0)
        raise log_error(_OPEN_QUOTE, "correct it", header.line + 1 + opened) from None
    free = [i for i, name in enumerate(header.names) if normalize(name) in _FREE_TEXT]
    if ragged and free and header.separator != " ":
        usual = (list(row.values()) for row in cells[:HEADER_WITHIN].to_pylist())
        model = next((row for row in usual if all(row[:2])), [])
        ragged |= {
            n: _rejoined(r, header, free, model) for n, r in ragged.items() if len(r) > width
        }
    overlong = np.array([n for n, row in ragged.items() if "".join(row[width:]).strip()], np.int64)
    if ragged:
        padded = zip(*((row + [""] * width)[:width] for row in ragged.values()), strict=True)
        is_ragged = np.isin(np.arange(len(cells) + len(ragged)), list(ragged))
        cells = pa.concat_tables([cells, pa.table(list(map(list, padded)), names=places)])
        cells = cells.take(np.argsort(np.argsort(is_ragged, kind="stable")))
    return cells, overlong


def _line_numbers(cells: pa.Table, header: Header) -> Codes:
    """Return the line on which each row starts. Raise if an open quote has swallowed rows."""
    heights = 1 + sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
    lines: Codes = header.line + 1 + np.cumsum(heights) - heights
    separators = f"{re.escape(header.separator)}.*" * max(len(header.names) - 1, 1)
    for column in cells.columns:
        for row in np.flatnonzero(matching(column, f"\n.*{separators}")).tolist():
            if re.search(r"\n.*\d", column[row].as_py()):
                raise log_error(_OPEN_QUOTE, "correct it", int(lines[row]))
    return lines


def _rejoined(row: list[str], header: Header, free: list[int], model: list[str]) -> list[str]:
    """Return a row with its free text whole again, where unquoted separators had split it.

    Of the columns `free`, it is in the one that leaves the other cells most like those of `model`.
    """
    width, readings = len(header.names), []
    if not "".join(row[width:]).strip():
        readings.append(row[:width])
    for first in free:
        stop = first + len(row) - width + 1
        readings.append([*row[:first], header.separator.join(row[first:stop]), *row[stop:]])

    def likeness(reading: list[str]) -> int:
        pairs = enumerate(zip(reading, model, strict=False))
        return sum(
            _kind(cell) == _kind(usual) for place, (cell, usual) in pairs if place not in free
        )

    return max(readings, key=likeness)


def _kind(cell: str) -> tuple[bool, bool, bool]:
    """Return traits of a cell that tell a number, a time, a state in capitals and a name apart."""
    return cell[:1].isdigit(), ":" in cell, cell[:2].isupper()
