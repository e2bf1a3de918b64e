"""Turn a finished folder's replications back into chunks, so that a run computes only new ones."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from simcluster.store.journal import Chunk, Journal, blocks, journal_key
from simcluster.store.parquet import DAMAGE, record_of, slices
from simcluster.store.schemas import drawn_column, swept_column
from simcluster.store.summary import Summary


def refill_journal(journal: Journal, folder: Path, earlier: Summary, keys: Collection[str]) -> None:
    """Copy a finished folder's rows for these keys into the journal, unless they were altered."""
    path = folder / "replications.parquet"
    try:
        found = record_of(path)
    except DAMAGE:
        return
    counted = sum(row.replications for row in earlier.results)
    if found != earlier.tables["replications"] or found.rows != counted:
        return
    swept = {*earlier.swept, *(key for row in earlier.results for key in row.point)}
    labels = {"replication", "job", "policy", "variant", *map(swept_column, swept)}
    labels |= {drawn_column(name, swept) for row in earlier.results for name in row.uncertain}
    parts = [
        (journal_key(rows[0].key, rows[0].engine), block, len(rows))
        for rows in earlier.rows_by_variant()
        for block in blocks(range(rows[0].replications), len(rows))
    ]
    tables = slices(path, [len(block) * jobs for _, block, jobs in parts])
    for (key, block, jobs), table in zip(parts, tables, strict=True):
        for gap in journal.missing(key, block.stop) if key in keys else ():
            rows = table.slice((gap.start - block.start) * jobs, len(gap) * jobs)
            columns = {
                name: rows[name].to_numpy().astype(np.float64).reshape(-1, jobs)
                for name in rows.schema.names
                if name not in labels
            }
            journal.append(key, Chunk(gap, jobs, columns))
