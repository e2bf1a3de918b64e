"""Read Parquet files and Excel workbooks as a `LogTable`."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from simcluster.errors import InputError
from simcluster.logs.errors import MOST_WORKBOOK_BYTES, check_bytes, check_shape, log_error
from simcluster.logs.table import (
    HEADER_WITHIN,
    HeaderScore,
    LogTable,
    as_text,
    cell_text,
    header_rank,
)
from simcluster.units import quoted


@contextmanager
def _opening(kind: str) -> Iterator[None]:
    """Turn any exception in the block into `InputError`, since a damaged file raises all kinds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise log_error(f"is a damaged {kind}", "export it again, or save it as CSV") from error


def read_parquet(data: bytes) -> LogTable:
    """Read a Parquet file, after checking the size that it unpacks to."""
    with _opening("Parquet file"):
        metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
        check_shape(metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        # Dictionaries stay packed until their size is known: a small file can hold gigabytes.
        paths = [metadata.schema.column(place).path for place in range(metadata.num_columns)]
        cells = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=paths).read()
        while any(map(pa.types.is_struct, cells.schema.types)):
            cells = cells.flatten()
        check_bytes(sum(_unpacked_size(chunk) for each in cells.columns for chunk in each.chunks))
        columns = [
            (name, _spellable(column))
            for name, column in zip(cells.column_names, cells.columns, strict=True)
        ]
        return LogTable.of(columns, np.arange(1, len(cells) + 1), "row")


def _spellable(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return a column that Arrow can cast to text: lists and durations are spelt out first."""
    if pa.types.is_nested(column.type) or pa.types.is_duration(column.type):
        return as_text([cell_text(value) for value in column.to_pylist()])
    return column


def _unpacked_size(chunk: pa.Array) -> int:
    if not pa.types.is_dictionary(chunk.type) or pa.types.is_primitive(chunk.type.value_type):
        return 0
    return pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0


def read_workbook(data: bytes, score: HeaderScore) -> LogTable:
    """Read the sheet whose header names the most of the wanted columns."""
    with _opening("workbook"):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        check_bytes(sum(part.file_size for part in parts), MOST_WORKBOOK_BYTES)
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        headers = {sheet.title: _find_header(sheet, score) for sheet in book.worksheets}
        best = max(wanted for wanted, _, _ in headers.values())
        title, *rivals = [title for title, (wanted, _, _) in headers.items() if wanted == best]
        if rivals and best:
            cause = f"sheets {quoted(title)} and {quoted(rivals[0])} both look like the table"
            raise log_error(cause, "put the rows on one sheet, or save one sheet as CSV")
        _, number, names = headers[title]
        rows = []
        for row in book[title].iter_rows(number + 1, max_col=len(names) or 1, values_only=True):
            rows.append([cell_text(value) for value in row])
            check_shape(len(rows), len(names))
    cells = [as_text([row[place] for row in rows]) for place in range(len(names))]
    table = LogTable.of(
        zip(names, cells, strict=True), range(number + 1, number + 1 + len(rows)), "row"
    )
    if len(headers) > 1:
        table.notes.append(f"sheet {quoted(title)} was read, of {len(headers)}")
    return table


def _find_header(sheet: Any, score: HeaderScore) -> tuple[int, int, list[str]]:
    """Return the score, row number and names of the row most like a header in a sheet."""
    sheet.reset_dimensions()  # Many programs state a sheet's size wrongly.
    top = itertools.islice(sheet.iter_rows(values_only=True), HEADER_WITHIN)
    rows = [[cell_text(value) for value in row] for row in top] or [[]]
    names = max(rows, key=lambda row: header_rank(row, score))
    return score(names), rows.index(names) + 1, names
