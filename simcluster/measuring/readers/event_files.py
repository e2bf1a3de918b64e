"""Read TensorBoard's event files. Each begins with a start of the job."""

import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from simcluster.errors import argument
from simcluster.logs import columns
from simcluster.logs.errors import errors_in, log_error
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.opening import read_blocks
from simcluster.logs.table import LogTable
from simcluster.logs.times import TimeReader
from simcluster.measuring.readers.series import BATCH_SIZE, training_series
from simcluster.measuring.readers.thinning import Thinner
from simcluster.measuring.training_log import Mark, Marks, StepRecords, TrainingLog
from simcluster.units import quoted

_HEADER, _CHECKSUM = struct.Struct("<QI"), 4
"""A record is its length and the length's checksum, an event, and the event's checksum."""
_LONGEST_RECORD = 2**31


def is_event_file(path: Path, head: bytes) -> bool:
    """Return whether a file with these first bytes is TensorBoard's."""
    return "tfevents" in path.name or b"brain.Event:" in head[:100]


@dataclass
class _File:
    path: Path
    opened: float = np.nan
    whole: bool = True
    series: dict[str, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )
    """For each tag: a time, a step and a value, then the next three."""

    def rows(self, tag: str) -> np.ndarray:
        return np.array(self.series.get(tag, ())).reshape(-1, 3).T


def read_event_files(paths: list[Path], options: LogOptions, thin: Thinner) -> list[TrainingLog]:
    """Return a log of one tag's steps for each file, less the files with only other tags."""
    files = [_read(path) for path in paths]
    counts: Counter[str] = Counter()
    for file in files:
        counts.update({tag: len(values) // 3 for tag, values in file.series.items()})
    with errors_in(paths[0]):
        tag, clock = _chosen(counts, options), TimeReader(LogTable.of([], []), options)
    other = argument("where", "tag=NAME", '{"tag": NAME}')
    notes = [f"took the steps of the tag {quoted(tag)}; {other} takes another"]
    if cut := sum(not file.whole for file in files):
        notes.append(f"the last record is cut short or damaged in {cut} of {len(files)} files")
    sizes = next(filter(BATCH_SIZE.search, counts), "")
    logs = []
    for file in files:
        if np.isfinite(file.opened) and (tag in file.series or not file.series):
            time, step, _ = file.rows(tag)
            _, changes, size = file.rows(sizes)
            place = np.maximum(np.searchsorted(changes, step, "right") - 1, 0)
            steps = thin(StepRecords.of(time, step, size[place] if len(size) else step * 0))
            marks = Marks(*np.array([[file.opened], [Mark.OPENED], [np.nan]]))
            span = time.min(initial=file.opened), time.max(initial=file.opened)
            names = (str(file.path),)
            logs.append(TrainingLog("TensorBoard", names, steps, marks, span, clock, (*notes,)))
    return logs


def _chosen(counts: Counter[str], options: LogOptions) -> str:
    if not counts:
        raise log_error("has no steps: no metric was written to it", "give a run that has trained")
    if not options.where:
        return training_series(counts)
    (name, tag), *others = options.where
    if others or name.strip().casefold() != "tag" or tag not in counts:
        cause = f"for event files, {argument('where')} names one tag"
        raise log_error(cause, f"write tag=NAME with one of {columns.listing(sorted(counts))}")
    return tag


def _read(path: Path) -> _File:
    file = _File(path)
    with errors_in(path):
        for event in _events(file):
            time, step = event.wall_time, event.step
            if np.isnan(file.opened):
                file.opened = time
            for value in event.summary.value:
                if value.HasField("simple_value") or _is_scalar(value):
                    file.series[value.tag].extend((time, step, value.simple_value))
    return file


def _is_scalar(value: Any) -> bool:
    """Return whether a summary value is one number stored as a tensor, as by TensorFlow 2."""
    plugin = value.metadata.plugin_data.plugin_name
    return (
        value.HasField("tensor") and plugin in ("", "scalars") and not value.tensor.tensor_shape.dim
    )


def _events(file: _File) -> Iterator[Any]:
    """Yield the events of a TensorBoard file, up to the first that is not whole.

    Only the library's parser is used, since its loader is slow: it checks sums in Python.
    """
    try:
        damaged = import_module("google.protobuf.message").DecodeError
        parse = import_module("tensorboard.compat.proto.event_pb2").Event.FromString
    except ImportError:
        hint = "install it with pip install 'simcluster[tensorboard]', or export a metric as CSV"
        raise log_error("is an event file, which needs TensorBoard's library", hint) from None
    data = bytearray()
    for block in read_blocks(file.path):
        data += block
        start = 0
        while (body := start + _HEADER.size) <= len(data):
            length = _HEADER.unpack_from(data, start)[0]
            if not 0 < length < _LONGEST_RECORD:
                file.whole = False
                return
            if body + length + _CHECKSUM > len(data):
                break
            try:
                yield parse(bytes(data[body : body + length]))
            except damaged:
                file.whole = False
                return
            start = body + length + _CHECKSUM
        del data[:start]
    file.whole = not data
