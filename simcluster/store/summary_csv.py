"""The rows of summary.json as one flat table, for pandas and for spreadsheets."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from simcluster.store.schemas import swept_column

_LABELS = ("job", "policy", "point", "values")
_LEADING = ("replications", "goodput", "availability", "difference")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def flat_rows(data: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the result rows of summary.json as flat dicts that all have the same keys."""
    rows = [dict(_flatten(row)) for row in data["results"]]
    columns = dict.fromkeys(column for row in rows for column in row)
    return [{column: row.get(column) for column in columns} for row in rows]


def summary_csv(data: Mapping[str, Any]) -> bytes:
    """Return the bytes of summary.csv for the contents of a summary.json."""
    rows = flat_rows(data)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    writer.writerows([_never_a_formula(value) for value in row.values()] for row in rows)
    # Without the byte order mark, Excel reads UTF-8 in the local code page.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _flatten(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from (("job", row["job"]), ("policy", row["policy"]))
    yield from ((swept_column(key), value) for key, value in row["values"].items())
    for name in dict.fromkeys([*(name for name in _LEADING if name in row), *row]):
        if name == "ledger_s":
            yield from ((f"{bucket}_s", seconds) for bucket, seconds in row[name].items())
        elif name not in _LABELS:
            yield from _leaves(name, row[name])


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(name if key == "mean" else f"{name}_{key}", inner)
    elif not isinstance(value, list):
        yield name, value


def _never_a_formula(value: Any) -> Any:
    """Return a cell's value, with an apostrophe before text that looks like a formula."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
