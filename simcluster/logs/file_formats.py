"""Recognise a log file's format from its contents, and read it as a `LogTable`."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from simcluster.logs import kernel_log
from simcluster.logs.columns import names_time
from simcluster.logs.csv_files import Header, find_header, read_delimited
from simcluster.logs.errors import MOST_BYTES, log_error
from simcluster.logs.json_files import is_json, read_json
from simcluster.logs.opening import ZIP, plain_text, read_blocks
from simcluster.logs.parquet_xlsx import read_parquet, read_workbook
from simcluster.logs.table import HeaderScore, LogTable

FRAME_NAME = "DataFrame"
"""What messages call a DataFrame that is given in place of a file."""
_PREAMBLE = re.compile(r"(?:[ \t]*(?:```|//).*\n|[ \t]*\n){0,100}")
"""The code fence or comment that comes along with text copied from a page."""


def read_table(path: Path, score: HeaderScore) -> LogTable:
    """Read a file as a table. The contents decide the format, and `score` finds the header."""
    data = b"".join(read_blocks(path, limit=MOST_BYTES))
    if data.startswith(b"PAR1"):
        return read_parquet(data)
    if data.startswith(ZIP):
        return read_workbook(data, score)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise log_error("is an .xls or a locked workbook", "save it as .xlsx or CSV")
    if data[257:262] == b"ustar":
        raise log_error("is a tar archive", "unpack it, and give the log itself")
    text = plain_text(data)
    del data
    return table_in(text, score)


def frame_table(frame: pd.DataFrame) -> LogTable:
    """Return a DataFrame as a table. Its index is a column too, if it has a name or holds times."""
    if isinstance(frame.index, pd.DatetimeIndex) and not frame.index.name:
        frame = frame.rename_axis("timestamp")
    if isinstance(frame.columns, pd.MultiIndex):  # Joined as in W&B's panels.
        joined = [" - ".join(filter(None, map(str, levels))) for levels in frame.columns]
        frame = frame.set_axis(joined, axis="columns")
    text = frame.to_csv(index=any(frame.index.names), lineterminator="\n")
    names = next(csv.reader(io.StringIO(text)))
    table = read_delimited(text, Header(names, ",", True, 0, text.index("\n") + 1))
    return replace(table, lines=np.arange(1, len(table.lines) + 1), row_noun="row")


def table_in(text: str, score: HeaderScore) -> LogTable:
    """Read a text as a table: JSON, a kernel log, or cells with a separator."""
    text = _unfenced(text)
    if text.isspace():
        raise log_error("is empty", "export it again")
    if is_json(text):
        return read_json(text)
    header = find_header(text, score)
    is_header = header.separator != " " and (score(header.names) > 1 or names_time(header.names))
    if not is_header and kernel_log.is_kernel_log(text):
        return kernel_log.read_lines(text)
    return read_delimited(text, header)


def _unfenced(text: str) -> str:
    """Return the text with one final line end, and code fences blanked so lines keep numbers."""
    preamble = _PREAMBLE.match(text)
    assert preamble
    if not preamble.end() and re.fullmatch(r"[^\s`]\n", text[-2:]):
        return text  # Copies of a long text take time.
    body = text[preamble.end() :].rstrip("\n ").removesuffix("\n```")
    return "\n" * preamble[0].count("\n") + body + "\n"
