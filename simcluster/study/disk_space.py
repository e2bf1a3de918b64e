"""Estimate the disk space that a study needs, and check that it is free."""

import os
import shutil
import tempfile
from pathlib import Path

from simcluster.errors import InputError, Problem, argument
from simcluster.study.preparation import Study
from simcluster.units import format_size

MOST_ROWS_IN_MEMORY = 20_000_000

_JOURNAL_BYTES, _PARQUET_BYTES = (112, 16), (40, 8)
"""The bytes of a typical row, and the further bytes for each of its failure sources."""


def kept_bytes(study: Study, count: int) -> int:
    """Return the approximate size of replications.parquet after `count` replications."""
    return _bytes(study, count, *_PARQUET_BYTES)


def peak_bytes(study: Study, count: int) -> int:
    """Return the approximate peak disk use: the journal and the Parquet file together."""
    return kept_bytes(study, count) + _bytes(study, count, *_JOURNAL_BYTES)


def require(study: Study, count: int, folder: Path | None, stored: int) -> None:
    """Raise `InputError` before a run starts if its rows would not fit on disk or in memory."""
    if problem := shortage(study, count, folder, stored):
        raise InputError(problem)


def shortage(study: Study, count: int, folder: Path | None, stored: int) -> Problem | None:
    """Return a `Problem` if the rows would not fit. `stored` bytes are on disk already."""
    key, fewer = "run.replications", "ask for fewer replications"
    if study.precision:
        key, fewer = "run.precision", "ask for less precision, set a run.budget"
    rows = study.rows(count)
    if folder is None and rows > MOST_ROWS_IN_MEMORY:
        cause = f"about {rows:,} rows are too many to keep in memory"
        return Problem(cause, f"{fewer}, or pass a folder as {argument('out')}", key)
    place = (folder or Path(tempfile.gettempdir())).absolute()
    free = shutil.disk_usage(next(filter(os.path.exists, (place, *place.parents)))).free
    if (need := peak_bytes(study, count) - stored) <= free:
        return None
    cause = (
        f"{rows:,} rows need about {format_size(need)} of disk, "
        f"and {folder or place} has {format_size(free)} free"
    )
    return Problem(cause, f"{fewer}, or choose another disk with {argument('out')}", key)


def _bytes(study: Study, count: int, a_row: int, a_source: int) -> int:
    return sum(
        study.replications(variant, count)
        * len(variant.jobs)
        * (a_row + a_source * len(variant.scenario.failures))
        for variant in study.variants
    )
