"""Read JSON and JSON Lines as a `LogTable`, with a row for each record."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from simcluster.logs.errors import MOST_JSON_VALUES, check_count, check_shape, log_error
from simcluster.logs.table import LogTable, as_text
from simcluster.units import quoted

_DEEPEST = 4
"""Objects nested deeper than this are not looked into."""
_SAMPLE = 100_000
_DOCUMENT = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_LINES = re.compile(r'\s*\{.*\}[ \t,]*\n\s*[^\s\]}]|[^\[\n].{0,10000}\}\n\{".*\}\n')
"""A record on the first line and more below, or the end of one, as `tail -c` leaves it."""
_NEXT_VALUE = re.compile(r"[\s,]*+(?!\Z)")
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*+[]}])')
_parse = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).raw_decode
"""Numbers stay text, like the cells of every other format."""


def is_json(text: str) -> bool:
    """Return whether a text starts like JSON or JSON Lines."""
    return bool(_DOCUMENT.match(text) or _LINES.match(text))


def read_json(text: str) -> LogTable:
    """Read a list of records, an object that holds one, or records one after another."""
    row_noun = "line" if _LINES.match(text) else "record"
    if table := _read_uniform(text, row_noun):
        return table
    if row_noun == "line":
        check_shape(text.count("\n"))
    check_count(sum(map(text.count, ",[{")), MOST_JSON_VALUES, "values of JSON")
    records = list(map(_record, text.split("\n"))) if row_noun == "line" else _records(text)
    broken = np.array([type(record) is not dict for record in records], dtype=bool)
    table = LogTable.of(_columns(records, "", 0), np.arange(1, len(records) + 1), row_noun)
    table.kept |= broken
    table.skip(broken, "not a JSON object")
    return table


def _read_uniform(text: str, row_noun: str) -> LogTable | None:
    """Parse with Arrow, which saves seconds on a million records.

    Return None for a short text, or unless all records have the keys and types of the first ones.
    """
    if len(text) < _SAMPLE:
        return None
    lines = slice(None)
    if row_noun == "record":
        between = re.search(r"\}, ?\{", text[:_SAMPLE])
        if not (between and text.startswith("[") and text.endswith("]\n")):
            return None
        # If this breaks a string in two, Arrow refuses the result.
        text, lines = text.replace(between[0], "}\n{"), slice(1, -2)
    try:
        sample = list(map(json.loads, text[:_SAMPLE][lines].split("\n")[:-1]))
        # Without the types, Arrow would take text for dates, and lose their offsets.
        schema = pa.schema(pa.array(sample).type)
        fields, rows = schema.empty_table().flatten().schema, text.count("\n")
        if not fields or any(map(pa.types.is_nested, fields.types)):
            return None
        check_shape(rows, len(fields))  # Past a limit, the caller refuses the text.
        cells = pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(text.encode())[lines]),
            pyarrow.json.ReadOptions(use_threads=False),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        ).flatten()
        cells.validate(full=True)
    except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError):
        return None
    if len(cells) != rows:
        return None
    columns = zip(cells.column_names, cells.columns, strict=True)
    return LogTable.of(columns, np.arange(1, rows + 1), row_noun)


def _record(line: str) -> Any:
    """Return the value on one line, an empty record for an empty line, or None if it is broken."""
    try:
        return _parse(line.strip() or "{}")[0]
    except (RecursionError, ValueError):
        mended = _LAST_COMMA.sub(r"\1", line)
        return None if mended == line else _record(mended)


def _values(text: str) -> Iterator[Any]:
    """Yield values that follow one another, as from `jq` or from exports put end to end."""
    start = 0
    while found := _NEXT_VALUE.match(text, start):
        value, start = _parse(text, found.end())
        yield value


def _records(text: str) -> list[Any]:
    """Return the records in a text of whole JSON documents, which may have trailing commas."""
    try:
        first, *others = _values(text)
    except json.JSONDecodeError as error:
        if (
            text[error.pos : error.pos + 1] in "]},"
            and (mended := _LAST_COMMA.sub(r"\1", text)) != text
        ):
            return _records(mended)
        raise log_error(f"is not valid JSON: {error.msg}", "correct it", error.lineno) from None
    except RecursionError:
        raise log_error("is JSON that is too deeply nested") from None
    if not others and isinstance(first, dict):
        return _records_in(first)
    return [each for v in (first, *others) for each in (v if isinstance(v, list) else [v])]


def _records_in(document: dict[str, Any]) -> list[Any]:
    """Return the list of records that an object holds, or else the object as the only record."""
    if isinstance(jobs := document.get("jobs"), list) and "meta" in document:
        return jobs  # `sacct --json`, which may list warnings too.
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    holders = [key for key, value in lists.items() if isinstance(value[0], dict)]
    if len(holders) > 1:
        names = " and ".join(map(quoted, holders[:2]))
        raise log_error(f"has several lists of records, {names}", "save one list alone")
    if holders:
        return lists[holders[0]]
    keyed = len(document) > 1 and all(isinstance(value, dict) for value in document.values())
    if keyed or {"columns", "data"} <= set(lists):
        raise log_error("is not a list of records", "in pandas, save it with orient='records'")
    if len(lists) == len(document) and len({len(cells) for cells in lists.values()}) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    return [document]


def _columns(records: list[Any], prefix: str, depth: int) -> list[tuple[str, pa.Array]]:
    """Return the name and cells of a column for each key, with nested keys joined by dots."""
    objects = [record if type(record) is dict else {} for record in records]
    keys = dict.fromkeys(itertools.chain.from_iterable(objects))
    check_shape(len(objects), len(keys))
    columns = []
    for key in keys:
        values = [record.get(key) for record in objects]
        name, kinds = prefix + key.encode(errors="replace").decode(), set(map(type, values))
        if dict not in kinds or kinds - {dict, type(None)}:
            plain = [None if type(v) is dict else v for v in values] if dict in kinds else values
            columns.append((name, as_text(plain)))
        if dict in kinds and depth < _DEEPEST:
            columns += _columns(values, f"{name}.", depth + 1)
        check_shape(len(objects), len(columns))
    return columns
