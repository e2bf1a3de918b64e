"""An append-only file of finished replications, from which an interrupted run resumes."""

from __future__ import annotations

import bisect
import json
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

_FRAME = struct.Struct("<IQI")
"""Before each record: the sizes of its JSON header and of its values, and a checksum of both."""

BLOCK_ROWS = 32_768
"""Rows are handled this many at a time, which keeps memory flat."""


@dataclass(frozen=True)
class Chunk:
    """The results of consecutive replications of one scenario. A missing column is all 0."""

    replications: range
    jobs: int
    columns: Mapping[str, NDArray[np.float64]]
    """By name, each an array with a row per replication and a column per job."""

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        column = self.columns.get(name)
        return np.zeros((len(self.replications), self.jobs)) if column is None else column


class _StoredChunk(NamedTuple):
    start: int
    stop: int
    jobs: int
    names: tuple[str, ...]
    offset: int


class Journal:
    """An open file of finished chunks, indexed by `journal_key`. Those of one key never overlap.

    Opening it drops a last chunk that was not written whole.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._records: dict[str, list[_StoredChunk]] = {}
        self.size = 0
        """In bytes."""
        for key, record, end in _scan(file):
            self._index(key, record)
            self.size = end
        # Whatever follows was torn by a kill, a full disk or a power cut.
        file.truncate(self.size)

    def append(self, key: str, chunk: Chunk) -> None:
        """Write a chunk at the end of the file. Columns that are all 0 take no room."""
        names = tuple(name for name, column in chunk.columns.items() if column.any())
        values = np.array([chunk[name] for name in names], dtype="<f8").ravel().view(np.uint8).data
        span = chunk.replications.start, chunk.replications.stop
        header = json.dumps([key, *span, chunk.jobs, names]).encode()
        frame = _FRAME.pack(len(header), len(values), zlib.crc32(values, zlib.crc32(header)))
        self._file.seek(self.size)
        self._file.write(frame + header)
        self._file.write(values)
        self._file.flush()
        self.size += len(frame) + len(header) + len(values)
        self._index(key, _StoredChunk(*span, chunk.jobs, names, self.size - len(values)))

    def missing(self, key: str, count: int) -> tuple[range, ...]:
        """Return the ranges of the first `count` replications that the journal lacks for a key."""
        records = self._records.get(key, [])
        starts = [0, *(record.stop for record in records)]
        stops = [*(min(record.start, count) for record in records), count]
        return tuple(gap for gap in map(range, starts, stops) if gap)

    def extents(self) -> dict[str, int]:
        """Return, for each key, one more than the number of its last stored replication."""
        return {key: records[-1].stop for key, records in self._records.items()}

    def read(self, key: str, replications: range, names: Sequence[str] | None = None) -> Chunk:
        """Return stored replications as one chunk, with all columns or the named ones."""
        records = self._records[key]
        first = bisect.bisect_right(records, replications.start, key=lambda record: record.stop)
        last = bisect.bisect_left(records, replications.stop, key=lambda record: record.start)
        jobs = records[first].jobs
        columns: dict[str, NDArray[np.float64]] = {}
        for record in records[first:last]:
            start, stop = max(record.start, replications.start), min(record.stop, replications.stop)
            for place, name in enumerate(record.names):
                if names is not None and name not in names:
                    continue
                if name not in columns:
                    columns[name] = np.zeros((len(replications), jobs), dtype="<f8")
                skipped = place * (record.stop - record.start) + start - record.start
                self._file.seek(record.offset + 8 * jobs * skipped)
                part = columns[name][start - replications.start : stop - replications.start]
                part[:] = np.frombuffer(self._file.read(part.nbytes), "<f8").reshape(part.shape)
        return Chunk(replications, jobs, columns)

    def _index(self, key: str, record: _StoredChunk) -> None:
        bisect.insort(self._records.setdefault(key, []), record)


def journal_key(row_key: str, engine: str) -> str:
    """Return the key of a variant's chunks. It includes the engine, so engines never mix."""
    return f"{row_key}/{engine}"


def blocks(replications: range, jobs: int) -> Iterator[range]:
    """Yield the replications as consecutive ranges of about `BLOCK_ROWS` table rows each.

    The cuts depend on nothing else, so that sums round the same way in every run.
    """
    size = max(1, BLOCK_ROWS // jobs)
    for start in replications[::size]:
        yield range(start, min(start + size, replications.stop))


def keys_in(file: IO[bytes]) -> set[str]:
    """Return the keys that a journal file has chunks for, without changing the file."""
    return {key for key, _, _ in _scan(file)}


def _scan(file: IO[bytes]) -> Iterator[tuple[str, _StoredChunk, int]]:
    """Yield the key, record and end offset of each chunk, stopping at the first damaged one."""
    size = file.seek(0, 2)
    file.seek(0)
    while len(frame := file.read(_FRAME.size)) == _FRAME.size:
        header_size, values_size, checksum = _FRAME.unpack(frame)
        end = file.tell() + header_size + values_size
        if not header_size or end > size:
            return
        header = file.read(header_size)
        if zlib.crc32(file.read(values_size), zlib.crc32(header)) != checksum:
            return
        key, start, stop, jobs, names = json.loads(header)
        yield key, _StoredChunk(start, stop, jobs, tuple(names), end - values_size), end
