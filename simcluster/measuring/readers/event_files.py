"""Read TensorBoard's event files. Each begins with a start of the job."""

import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from simcluster.errors import argument
from simcluster.logs import columns
from simcluster.logs.errors import log_error
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.opening import read_blocks
from simcluster.logs.table import LogTable
from simcluster.logs.times import TimeReader
from simcluster.measuring.readers.series import (
    columns_for,
    counts_samples,
    is_evaluation,
    training_series,
)
from simcluster.measuring.readers.text import opened_at
from simcluster.measuring.readers.thinning import Thinner
from simcluster.measuring.training_log import NO_MARKS, StepRecords, TrainingLog
from simcluster.units import quoted

_HEADER, _CHECKSUM = struct.Struct("<QI"), 4
"""A record is its length and the length's checksum, an event, and the event's checksum."""
_LONGEST_RECORD = 2**31


def is_event_file(path: Path, head: bytes) -> bool:
    """Return whether a file with these first bytes is TensorBoard's."""
    return "tfevents" in path.name or b"brain.Event:" in head[:100]


@dataclass
class EventFile:
    """The scalars in one of TensorBoard's event files."""

    path: Path
    opened: float = np.nan
    whole: bool = False
    """Whether it has been read to its end, and that is the end of a record."""
    is_start: bool = True
    """False for the file of a second writer, which a job opens while it runs."""
    series: dict[str, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )
    """For each tag: a time, a step and a value, then the next three."""

    def rows(self, tag: str) -> np.ndarray:
        return np.array(self.series.get(tag, ())).reshape(-1, 3).T


def event_logs(files: list[EventFile], options: LogOptions, thin: Thinner) -> list[TrainingLog]:
    """Return a log of one tag's steps for each file, less the files with only other tags."""
    counts: Counter[str] = Counter()
    for file in files:
        counts.update({tag: len(values) // 3 for tag, values in file.series.items()})
    tag, clock = _chosen(counts, options), TimeReader(LogTable.of([], []), options)
    other = argument("where", "tag=NAME", '{"tag": NAME}')
    notes = [f"took the steps of the tag {quoted(tag)}; {other} takes another"]
    if cut := sum(not file.whole for file in files):
        notes.append(f"the last record is cut short or damaged in {cut} of {len(files)} files")
    sizes = next(iter(columns_for("batch", counts)), "")
    # The steps may be a second writer's, below the folder of the files that show the starts.
    above = {file.path.parent.parent for file in files if tag in file.series and not file.is_start}
    logs = []
    for file in files:
        shows_start = file.is_start and (not file.series or file.path.parent in above)
        if np.isfinite(file.opened) and (tag in file.series or shows_start):
            time, step, _ = file.rows(tag)
            _, changes, size = file.rows(sizes)
            place = np.maximum(np.searchsorted(changes, step, "right") - 1, 0)
            steps = thin(StepRecords.of(time, step, size[place] if len(size) else 0))
            marks = opened_at([file.opened]) if file.is_start else NO_MARKS
            span = time.min(initial=file.opened), time.max(initial=file.opened)
            log = TrainingLog(
                "TensorBoard", (str(file.path),), steps, marks, span, clock, (*notes,)
            )
            logs.append(replace(log, counter="samples") if counts_samples(tag) else log)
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


def read_events(path: Path) -> EventFile:
    """Read the scalars in an event file, up to the first record that is not whole."""
    file = EventFile(path)
    for event in _events(file):
        time, step = event.wall_time, event.step
        if np.isnan(file.opened):
            file.opened = time
        for value in event.summary.value:
            if value.HasField("simple_value") or _is_scalar(value):
                file.series[value.tag].extend((time, step, value.simple_value))
    # PyTorch's add_scalars writes `loss` to the folders loss_train and loss_val. Keras has the
    # folders train and validation.
    folder, tags = path.parent.name, list(file.series)
    if len(tags) == 1 and folder.startswith(tags[0].replace("/", "_") + "_"):
        file.is_start, file.series = False, {folder: file.series[tags[0]]}
    elif folder.isalpha() and is_evaluation(folder):
        file.is_start, file.series = False, {f"{folder}/{t}": file.series[t] for t in tags}
    return file


def _is_scalar(value: Any) -> bool:
    """Return whether a summary value is one number stored as a tensor, as by TensorFlow 2."""
    plugin = value.metadata.plugin_data.plugin_name
    return (
        value.HasField("tensor") and plugin in ("", "scalars") and not value.tensor.tensor_shape.dim
    )


def _events(file: EventFile) -> Iterator[Any]:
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
    with suppress(damaged):
        for block in read_blocks(file.path):
            data += block
            start = 0
            while (body := start + _HEADER.size) <= len(data):
                length = _HEADER.unpack_from(data, start)[0]
                if not 0 < length < _LONGEST_RECORD:
                    return
                if body + length + _CHECKSUM > len(data):
                    break
                yield parse(bytes(data[body : body + length]))
                start = body + length + _CHECKSUM
            del data[:start]
        file.whole = not data
