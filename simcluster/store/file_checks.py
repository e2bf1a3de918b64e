"""The part of `check` that asks whether each file of a results folder is as the run wrote it."""

import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path

from simcluster.store.old_folders import fits_summary, upgrade_csv_row
from simcluster.store.parquet import DAMAGE, record_of
from simcluster.store.result import StoredResult
from simcluster.store.schemas import TABLES
from simcluster.store.summary import text_checksum
from simcluster.store.summary_csv import summary_csv


def alterations(result: StoredResult) -> Iterator[str]:
    """Yield a sentence for each file of a result that is missing, truncated or changed."""
    for name in TABLES:
        yield from _of_table(result, name)
    if result.folder and not (result.folder / "scenario.yaml").is_file():
        yield "scenario.yaml is missing"
    elif not _has_its_scenario(result):
        yield "scenario.yaml is not as the run wrote it"
    if result.folder:
        yield from _of_csv(result, result.folder / "summary.csv")


def _of_table(result: StoredResult, name: str) -> Iterator[str]:
    source, file = result.sources[name], f"{name}.parquet"
    try:
        found, written = record_of(source), result.record.tables[name]
    except DAMAGE:
        gone = isinstance(source, Path) and not source.exists()
        yield f"{file} is missing" if gone else f"{file} cannot be read: it is cut short or garbled"
        return
    now, then = found.checksums, written.checksums
    if found.rows != written.rows:
        yield f"{file} has {found.rows:,} rows, and the run wrote {written.rows:,}"
    elif changed := [column for column in then | now if now.get(column) != then.get(column)]:
        yield f"{file} is not as the run wrote it, in: {', '.join(changed)}"


def _has_its_scenario(result: StoredResult) -> bool:
    if (checksum := result.record.scenario_checksum) is None:
        return fits_summary(result.scenario_text, result.record)
    return text_checksum(result.scenario_text) == checksum


def _of_csv(result: StoredResult, path: Path) -> Iterator[str]:
    try:
        found = csv_rows(path.read_bytes())
    except (OSError, csv.Error):
        yield "summary.csv cannot be read" if path.exists() else "summary.csv is missing"
        return
    due = csv_rows(summary_csv(result.data))
    if len(found) != len(due):
        yield f"summary.csv has {len(found):,} rows, and summary.json has {len(due):,}"
        return
    found = list(map(upgrade_csv_row, found, due))
    changed = {
        column: None
        for row, right in zip(found, due, strict=True)
        for column, cell in right.items()
        if not _same(row[column], cell)
    }
    if changed:
        columns = ", ".join([*changed][:5]) + (" and more" if len(changed) > 5 else "")
        yield f"summary.csv and summary.json differ in: {columns}"


def csv_rows(table: bytes) -> list[dict[str, str]]:
    """Return the rows of a CSV file that simcluster wrote, each as a dict by column name."""
    return list(csv.DictReader(io.StringIO(table.decode("utf-8-sig", "replace"), newline="")))


def _same(cell: str | None, due: str) -> bool:
    """Return whether two CSV cells agree, allowing for a spreadsheet rewriting a number."""
    try:
        return cell == due or math.isclose(float(cell or ""), float(due), rel_tol=1e-12)
    except ValueError:
        return False
