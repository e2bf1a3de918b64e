"""Find the log files under the paths given, tell their kinds, and read them as one run."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simcluster.errors import InputError, Problem, argument, on_command_line
from simcluster.logs import columns
from simcluster.logs.csv_files import find_header
from simcluster.logs.errors import errors_in, log_error
from simcluster.logs.file_formats import FRAME_NAME
from simcluster.logs.opening import BLOCK_BYTES, ZIP, on_block, read_blocks, text_blocks
from simcluster.measuring.readers import formats, tables
from simcluster.measuring.readers.event_files import event_logs, is_event_file, read_events
from simcluster.measuring.readers.series import is_named_for, is_training_loss, training_series
from simcluster.measuring.readers.text import read_text, recognise
from simcluster.measuring.readers.thinning import Thinner
from simcluster.measuring.training_log import (
    Marks,
    MeasureOptions,
    StepRecords,
    TrainingLog,
    joined,
)
from simcluster.units import HOUR, printable
from simcluster.units.text import counted

_Progress = Callable[[str, int, int], None]
_progress = ContextVar[_Progress]("progress", default=lambda *_: None)

_EVENTS, _TABLE, _MLFLOW, _STEPLESS, _NO_LOG = "events", "table", "MLflow", "stepless", "no log"
"""The kinds of file that are not a trainer's text. Stepless text may be a start that failed."""

_NO_LOGS = re.compile(
    r"\.(pth?|bin|distcp|safetensors|ckpt|np[yz]|pkl|png|jpe?g|pdf|html|wandb|py|sh|ya?ml|toml)$"
)
_HEAD = 200_000
_FIRST_STEP_WITHIN = 64_000_000
"""A file that the user did not name is no log if so many bytes hold no step."""
_BINARY_TABLES = (b"PAR1", ZIP, b"\xd0\xcf\x11\xe0")
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 31)])


@dataclass
class _Folder:
    """The files that are being read, with the errors of those that the user did not name."""

    named: set[Path]
    errors: dict[Path, InputError] = field(default_factory=dict)

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Name the file in errors, and set them aside unless the user named it."""
        try:
            with errors_in(path):
                yield
        except InputError as error:
            if path in self.named:
                raise
            self.errors[path] = error


def read_logs(sources: Iterable[Path | pd.DataFrame], options: MeasureOptions) -> TrainingLog:
    """Read the files, all those in the folders, and the DataFrames, as one run."""
    sources = list(sources)
    paths = [each for each in sources if isinstance(each, Path)]
    folder, files = _Folder(set(paths)), _files(paths)
    kinds: dict[formats.Format | str, list[Path]] = defaultdict(list)
    for path in _with_progress(files, "Looking for logs"):
        with folder.reading(path):
            kinds[_kind(path, options, named=path in folder.named)].append(path)
    stepless, _ = kinds.pop(_STEPLESS, []), kinds.pop(_NO_LOG, [])
    read = {kind: _read(kind, each, stepless, options, folder) for kind, each in kinds.items()}
    with errors_in(Path(FRAME_NAME)):
        for frame in (each for each in sources if not isinstance(each, Path)):
            read.setdefault(_TABLE, []).append(tables.read_step_frame(frame, options, Thinner()))
    read = {kind: logs for kind, logs in read.items() if any(len(x.steps.time) for x in logs)}
    if not read:
        failed = [path for each in kinds.values() for path in each if path in folder.errors]
        raise _no_steps(paths, stepless, options, [folder.errors[path] for path in failed])
    # The same run is often there as text and as events, which need not be in one zone.
    kind = max(read, key=lambda kind: _detail(read[kind]))
    log = _merged(read[kind])
    if broken := [path for path in kinds[kind] if path in folder.errors]:
        lost = f"left out {counted(len(broken), 'file')} that may be part of the run"
        log = replace(log, warnings=(*log.warnings, f"{lost}: {folder.errors[broken[0]]}"))
    if unused := sorted(set(files) - set(broken) - set(map(Path, log.files))):
        left_out = (
            f"read {counted(len(log.files), 'file')} as {log.format}, and left out {len(unused):,}"
            f" of another kind, damaged or without steps, such as {printable(str(unused[0]))}"
        )
        if folder.named.intersection(unused):
            return replace(log, warnings=(*log.warnings, left_out))
        return replace(log, notes=(*log.notes, left_out))
    return log


@contextmanager
def reporting_to(progress: _Progress) -> Iterator[None]:
    """Call `progress` with a label, the megabytes read and their total, as the block reads logs."""
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


def _with_progress(paths: list[Path], label: str) -> Iterator[Path]:
    """Yield the paths, and report how much of them has been read, block by block."""
    show, done = _progress.get(), 0
    sizes = [path.stat().st_size if path.exists() else 0 for path in paths]
    total = sum(sizes) // 10**6 + 1

    def report(read: int) -> None:
        show(label, min((done + read) // 10**6, total - 1), total)

    token = on_block.set(report)
    try:
        for path, size in zip(paths, sizes, strict=True):
            yield path
            done += size
    finally:
        on_block.reset(token)
        show(label, total, total)


def _detail(logs: list[TrainingLog]) -> tuple[int, int]:
    """Return a sort key for rival records of a run: the hours covered, then the marks."""
    times = np.concatenate([log.steps.time for log in logs])
    return len(np.unique((times - times.min()) // HOUR)), sum(len(log.marks.time) for log in logs)


def _files(paths: list[Path]) -> list[Path]:
    """Return each file under the paths once, in an order that does not depend on theirs."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else []
        logs = [f for f in inside if not _NO_LOGS.search(f.name) and not f.name.startswith(".")]
        with errors_in(path):
            if path.is_dir() and not logs:
                raise log_error("is a folder with no logs in it", "give the run's output")
            if path.exists() and not path.is_dir() and not path.is_file():
                raise log_error("is not a file, and a log is read twice", "save it as one")
        found |= {Path(os.path.realpath(each)): each for each in logs or [path]}
    return [found[key] for key in sorted(found)]


def _kind(path: Path, options: MeasureOptions, named: bool) -> formats.Format | str:
    """Return how to read a file. `named` files, which the user gave by name, are tried harder."""
    head = next(read_blocks(path, _HEAD), b"")
    if is_event_file(path, head):
        return _EVENTS if options.pattern is None else _NO_LOG
    if head.startswith(_BINARY_TABLES):
        return _TABLE if options.pattern is None else _NO_LOG
    if _is_binary(head, named):
        return _NO_LOG
    if options.pattern is not None:
        return formats.from_pattern(options.pattern)
    if named and (options.step or options.log.time):
        return _TABLE
    score, maybe_table = tables.header_score(options), False
    for number, text in enumerate(text_blocks(path)):
        if found := recognise(text, formats.FORMATS):
            return found
        if not number:
            if export := tables.export_of(text):
                return _MLFLOW if export is formats.MLFLOW else _TABLE
            names = _column_names(text, options)
            if score(names) == 2:
                return _TABLE
            maybe_table = named and len(names) > 1 and score(names) == 1
        if found := recognise(text, [formats.ANY_SCRIPT]):
            return found
        if not named and (number + 1) * BLOCK_BYTES >= _FIRST_STEP_WITHIN:
            return _NO_LOG
    return _TABLE if maybe_table else _STEPLESS


def _is_binary(head: bytes, named: bool) -> bool:
    """Return whether a file's first bytes are those of data, such as a checkpoint's tensors."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    one_line = len(head) >= _HEAD and not re.search(rb"[\r\n]|\A\s*[\[{]", head)
    return controls > max(len(head) / 100, 8) or (one_line and not named)


def _column_names(text: str, options: MeasureOptions) -> list[str]:
    """Return the header or the keys that the text begins with, if it is a table."""
    text = re.sub("\n+", "\n", text[:_HEAD])
    if re.match(r'\s*((```|//).*\n)*(\[\s*)?\{\s*"', text):
        return re.findall(r'"([^"\n]+)"\s*:', text)
    with suppress(InputError):
        header = find_header(text + "\n", tables.header_score(options))
        if header.separator != " " or not re.search(r"\b\d", " ".join(header.names)):
            return header.names
    return []


def _read(
    kind: formats.Format | str,
    files: list[Path],
    stepless: list[Path],
    options: MeasureOptions,
    folder: _Folder,
) -> list[TrainingLog]:
    """Read the files of one kind, and for text also `stepless`, which may be failed starts."""
    thin, logs = Thinner(), []
    if kind == _EVENTS:
        events = []
        for path in _with_progress(files, "Reading"):
            with folder.reading(path):
                events.append(read_events(path))
        with folder.reading(next((path for path in files if path in folder.named), files[0])):
            return event_logs(events, options.log, thin) if events else []
        return []
    if kind == _MLFLOW:
        files = _one_metric(files)
    for path in _with_progress(files if isinstance(kind, str) else files + stepless, "Reading"):
        with folder.reading(path):
            if isinstance(kind, str):
                logs.append(tables.read_step_table(path, options, thin))
            elif options.log.where:
                cause = f"is text, and {argument('where')} picks rows of a table"
                raise log_error(cause, f"leave it out, or pick lines with {argument('pattern')}")
            else:
                logs.append(read_text(path, kind, options.log, thin))
    return [log for log in logs if len(log.steps.time) or len(log.marks.time)]


def _one_metric(files: list[Path]) -> list[Path]:
    """Return the files of the training loss, among those that MLflow keeps for each metric."""
    names = {path: path.as_posix().rpartition("metrics/")[2] for path in files}
    sizes: dict[str, int] = defaultdict(int)
    for path, name in names.items():
        sizes[name] += path.stat().st_size
    metric = training_series(sizes)
    return [path for path in files if names[path] == metric or "metrics" not in path.parts]


def _merged(logs: list[TrainingLog]) -> TrainingLog:
    """Return the files' logs as one. The settings are the latest that a job printed."""
    latest = max(logs, key=lambda log: (any(log.settings), log.span[0]))
    first = next(log for log in logs if len(log.steps.time))
    return replace(
        first,
        files=tuple(name for log in logs for name in log.files),
        steps=StepRecords(*joined([log.steps for log in logs])),
        marks=Marks(*joined([log.marks for log in logs])),
        span=(min(log.span[0] for log in logs), max(log.span[1] for log in logs)),
        notes=tuple(dict.fromkeys(note for log in logs for note in log.notes)),
        warnings=(*first.warnings, *_other_sizes(logs, latest)),
        settings=latest.settings,
        total_steps=max(logs, key=lambda log: (bool(log.total_steps), log.span[1])).total_steps,
    )


def _other_sizes(logs: list[TrainingLog], latest: TrainingLog) -> Iterator[str]:
    """Yield a warning if an earlier job trained on another number of GPUs than the latest."""
    gpus = latest.settings.gpus
    others = [log for log in logs if len(log.steps.time) and log.settings.gpus not in (None, gpus)]
    if gpus and others:
        last = max(others, key=lambda log: log.span[1])
        ended = last.written(last.span[1] + 1)
        yield (
            f"the job ran on {last.settings.gpus:,} GPUs until {ended}, and on {gpus:,} since; its"
            f" faults are all taken for those of {gpus:,}, unless {argument('since', ended)} leaves"
            " the earlier ones out"
        )


def _no_steps(
    paths: list[Path], stepless: list[Path], options: MeasureOptions, errors: list[InputError]
) -> InputError:
    """Return the error for logs in which no step was found, with the likeliest cause."""
    for path in stepless:
        for text in text_blocks(path):
            hint, file = formats.timed_file_hint(text), printable(str(path))
            is_table = is_named_for("step", _column_names(text, options))
            if is_table or any(re.search(marker, text) for marker in formats.UNTIMED):
                return InputError(Problem("has no times, only steps", hint, file=file))
            for each in formats.FORMATS:
                if each.untimed and each.words in text and re.search(each.untimed, text):
                    cause = f"no times: it has the steps of {each.name}, but no date on their lines"
                    hint += f"; or describe their times with {argument('pattern', 'REGEX')}"
                    return InputError(Problem(cause, hint, file=file))
    if errors:
        return errors[0]
    cause = f"no steps: no line matches {argument('pattern')}"
    hint = "try it on one line of a step"
    if options.pattern is None:
        cause = (
            "no steps: it is neither a table with a step and a time, nor a known trainer's output"
        )
        hint = (
            f"describe the line of a step with a {argument('pattern')} such as"
            f" '{formats.EXAMPLE_PATTERN}', or name the columns with {argument('step')} and"
            f" {argument('time')}"
        )
    others = f" and {counted(len(paths) - 1, 'other')}" if paths[1:] else ""
    return InputError(Problem(cause, hint, file=printable(str(paths[0])) + others))


def refuse_training_log(path: Path) -> None:
    """Raise `InputError`, pointing to `measure`, if a path given to `fit` is a training log."""
    if _is_training_log(path):
        command = "simcluster measure" if on_command_line.get() else "simcluster.measure"
        cause = "is a training log, whose lines are steps and not faults"
        hint = f"give it to {command}, which finds the run's stops and writes their scenario"
        raise InputError(Problem(cause, hint, file=printable(str(path))))


def _is_training_log(path: Path) -> bool:
    if path.is_dir():
        return any(path.rglob("*tfevents*"))
    with suppress(InputError):
        if not path.is_file():
            return False
        text, options = next(text_blocks(path)), MeasureOptions()
        if is_event_file(path, text[:100].encode()) or recognise(text, formats.FORMATS):
            return "Xid" not in text
        names = _column_names(text, options)
        usual = set(map(columns.normalize, names))
        of_faults = " ".join((*columns.USUAL_NAMES["node"], *columns.USUAL_NAMES["cause"])).split()
        metric = "value" in usual or "_step" in names or any(map(is_training_loss, names))
        return tables.header_score(options)(names) == 2 and metric and not usual & set(of_faults)
    return False
