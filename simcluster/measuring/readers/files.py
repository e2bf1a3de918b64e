"""Find the log files under the paths given, tell their kinds, and read them as one run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from simcluster.errors import InputError, Problem, argument, on_command_line
from simcluster.logs import columns
from simcluster.logs.csv_files import find_header
from simcluster.logs.errors import errors_in, log_error
from simcluster.logs.opening import read_blocks, text_blocks
from simcluster.measuring.readers import formats, tables
from simcluster.measuring.readers.event_files import is_event_file, read_event_files
from simcluster.measuring.readers.series import is_training_loss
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

_EVENTS, _TABLE = "TensorBoard", "a table"
Kind = formats.Format | str

_NO_LOGS = re.compile(
    r"\.(pth?|bin|distcp|safetensors|ckpt|np[yz]|pkl|png|jpe?g|pdf|html|wandb|py|sh|ya?ml|toml)$"
)
_HEAD = 200_000
_BINARY_TABLES = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_logs(paths: Iterable[Path], options: MeasureOptions) -> TrainingLog:
    """Read the files, and all those in the folders, as one run."""
    paths = list(paths)
    kinds: dict[Kind | None, list[Path]] = defaultdict(list)
    for path in _files(paths):
        with errors_in(path):
            kinds[_kind(path, options, named=path in paths)].append(path)
    stepless = kinds.pop(None, [])
    read = [_read(kind, files, stepless, options) for kind, files in kinds.items() if kind]
    read = [logs for logs in read if any(len(log.steps.time) for log in logs)]
    if not read:
        raise _no_steps(paths, stepless, options)
    # The same run is often there as text and as events, which need not be in one zone.
    log = _merged(max(read, key=_detail))
    unused = [str(path) for files in (*kinds.values(), stepless) for path in files]
    if unused := sorted(set(unused) - set(log.files)):
        left_out = (
            f"read {counted(len(log.files), 'file')} as {log.format}, and left out {len(unused):,}"
            f" of another kind or without steps, such as {printable(unused[0])}"
        )
        if any(Path(name) in paths for name in unused):
            return replace(log, warnings=(*log.warnings, left_out))
        return replace(log, notes=(*log.notes, left_out))
    return log


def _detail(logs: list[TrainingLog]) -> tuple[int, int]:
    """Return a sort key for rival records of a run: the hours covered, then the marks."""
    times = np.concatenate([log.steps.time for log in logs])
    return len(np.unique((times - times.min()) // HOUR)), sum(len(log.marks.time) for log in logs)


def _files(paths: list[Path]) -> Iterator[Path]:
    """Yield each file under the paths once, in an order that does not depend on theirs."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else []
        logs = [f for f in inside if not _NO_LOGS.search(f.name) and not f.name.startswith(".")]
        with errors_in(path):
            if path.is_dir() and not logs:
                raise log_error("is a folder with no logs in it", "give the run's output")
            if path.exists() and not path.is_dir() and not path.is_file():
                raise log_error("is not a file, and a log is read twice", "save it as one")
        found |= {each.resolve(): each for each in logs or [path]}
    return (found[key] for key in sorted(found))


def _kind(path: Path, options: MeasureOptions, named: bool) -> Kind | None:
    """Return how to read a file, or None if it shows no steps. `named` files are tried harder."""
    head = next(read_blocks(path, _HEAD), b"")
    if options.pattern is not None:
        return None if is_event_file(path, head) else formats.from_pattern(options.pattern)
    if is_event_file(path, head):
        return _EVENTS
    if head.startswith(_BINARY_TABLES) or (named and (options.step or options.log.time)):
        return _TABLE
    score, maybe_table = tables.header_score(options), False
    for number, text in enumerate(text_blocks(path)):
        if found := recognise(text, formats.FORMATS):
            return found
        if not number:
            names = _column_names(text, options)
            if score(names) == 2:
                return _TABLE
            maybe_table = named and len(names) > 1 and score(names) == 1
    return _TABLE if maybe_table else None


def _column_names(text: str, options: MeasureOptions) -> list[str]:
    """Return the header or the keys that the text begins with, if it is a table."""
    text = re.sub("\n+", "\n", text[:_HEAD])
    if re.match(r'\s*(```.*\n)?(\[\s*)?\{\s*"', text):
        return re.findall(r'"([^"\n]+)"\s*:', text)
    with suppress(InputError):
        header = find_header(text + "\n", tables.header_score(options))
        if header.separator != " " or not re.search(r"\b\d", " ".join(header.names)):
            return header.names
    return []


def _read(
    kind: Kind, files: list[Path], stepless: list[Path], options: MeasureOptions
) -> list[TrainingLog]:
    """Read the files of one kind, and for text also `stepless`, which may be failed starts."""
    thin, logs = Thinner(), []
    if kind == _EVENTS:
        return read_event_files(files, options.log, thin)
    for path in files if isinstance(kind, str) else files + stepless:
        with errors_in(path):
            if isinstance(kind, str):
                logs.append(tables.read_step_table(path, options, thin))
            elif options.log.where:
                cause = f"is text, and {argument('where')} picks rows of a table"
                raise log_error(cause, f"leave it out, or pick lines with {argument('pattern')}")
            else:
                logs.append(read_text(path, kind, options.log, thin))
    return [log for log in logs if len(log.steps.time) or len(log.marks.time)]


def _merged(logs: list[TrainingLog]) -> TrainingLog:
    first = next(log for log in logs if len(log.steps.time))
    return TrainingLog(
        first.format,
        tuple(name for log in logs for name in log.files),
        StepRecords(*joined([log.steps for log in logs])),
        Marks(*joined([log.marks for log in logs])),
        (min(log.span[0] for log in logs), max(log.span[1] for log in logs)),
        first.clock,
        tuple(dict.fromkeys(note for log in logs for note in log.notes)),
        tuple(dict.fromkeys(warning for log in logs for warning in log.warnings)),
    )


def _no_steps(paths: list[Path], stepless: list[Path], options: MeasureOptions) -> InputError:
    """Return the error for logs in which no step was found, with the likeliest cause."""
    cause = f"no steps: no line matches {argument('pattern')}"
    hint = "try it on one line of a step"
    if options.pattern is None:
        names = ", ".join(each.name for each in formats.FORMATS)
        cause = f"no steps: it is no table with a step and a time, and no line is a step of {names}"
        hint = (
            f"describe the line of a step with a {argument('pattern')} such as"
            f" '{formats.EXAMPLE_PATTERN}', or name the columns with {argument('step')} and"
            f" {argument('time')}"
        )
    for path in stepless:
        for text in text_blocks(path):
            for each in formats.FORMATS:
                if each.untimed and each.words in text and re.search(each.untimed, text):
                    cause = f"no times: it has the steps of {each.name}, but no date on their lines"
                    hint = "give the run's TensorBoard files, or describe another spelling of"
                    hint += f" the time with {argument('pattern', 'REGEX')}"
                    return InputError(Problem(cause, hint, file=printable(str(path))))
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
