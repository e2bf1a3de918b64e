"""Read a table with a step and a time in each row, as W&B, MLflow and TensorBoard export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.errors import InputError, argument
from simcluster.logs import columns
from simcluster.logs.csv_files import find_header, read_delimited
from simcluster.logs.dates import SECOND
from simcluster.logs.errors import log_error
from simcluster.logs.fault_rows import apply_where, skip_unreadable
from simcluster.logs.file_formats import FRAME_NAME, frame_table, read_table, table_in
from simcluster.logs.json_files import is_json
from simcluster.logs.numerals import numbers_in, read_numbers
from simcluster.logs.opening import plain_text, read_blocks, text_blocks
from simcluster.logs.table import Floats, HeaderScore, LogTable, Mask, filled, matching
from simcluster.logs.times import TimeReader
from simcluster.measuring.readers import formats
from simcluster.measuring.readers.series import (
    columns_for,
    counts_samples,
    is_evaluation,
    is_named_for,
    is_training_loss,
    training_series,
)
from simcluster.measuring.readers.text import opened_at
from simcluster.measuring.readers.thinning import Thinner
from simcluster.measuring.training_log import (
    NO_MARKS,
    NO_STEPS,
    Mark,
    Marks,
    MeasureOptions,
    StepRecords,
    TrainingLog,
    joined,
)
from simcluster.units import quoted

_METRIC_COLUMNS = "key tag metric metrickey metricname"
_ELAPSED = r"(?i)runtime|relative|elapsed"
_SAMPLE = 100_000
_AT_ONCE_S = 1e-3
_WHOLE, _PART = 32_000_000, 8_000_000
"""A table of up to so many bytes is read whole, and a longer one in parts of so many."""
_NO_LINES = re.compile(rb"PAR1|PK\x03\x04|\s*(\[|\{\s*\n|[^\n]{1000000})")
"""The start of a file whose rows are not its lines: Parquet, a workbook or one JSON document."""


def header_score(options: MeasureOptions) -> HeaderScore:
    """Return a function that counts how many of the step and the time a row names."""
    given = {"step": options.step, "time": options.log.time}

    def score(row: Sequence[str]) -> int:
        return sum(
            columns.normalize(name) in map(columns.normalize, row[:1000])
            if name
            else is_named_for(role, row[:1000])
            for role, name in given.items()
        )

    return score


def export_of(text: str) -> formats.Export | None:
    """Return the tracker whose file without a header this text begins like, if any."""
    return next((each for each in formats.EXPORTS if re.match(each.start, text)), None)


def read_step_table(path: Path, options: MeasureOptions, thin: Thinner) -> TrainingLog:
    """Read the steps in a table. A long one with a row on each line is read in parts."""
    head, score = next(read_blocks(path, _WHOLE + 1), b""), header_score(options)
    whole = len(head) <= _WHOLE or bool(_NO_LINES.match(head))
    start = plain_text(head[:_SAMPLE])
    del head
    reader = _StepTable(options, whole, formats.timed_file_hint(start))
    if export := export_of(start):
        texts = ["".join(text_blocks(path))] if whole else filter(None, text_blocks(path, _PART))
        tables = (table_in(formats.HEADER + export.as_csv(text), score) for text in texts)
        return reader.read(tables, export.name, str(path), thin)
    parts = [read_table(path, score)] if whole else _parts(path, score)
    return reader.read(parts, "a table", str(path), thin)


def read_step_frame(frame: pd.DataFrame, options: MeasureOptions, thin: Thinner) -> TrainingLog:
    """Read the steps in a DataFrame, as in the table that it would be saved as."""
    times = [options.log.time] if options.log.time else columns_for("time", map(str, frame.columns))
    for name, column in ((str(n), column) for n, column in frame.items() if n in times[:1]):
        if column.dtype.kind == "m":
            frame = frame.assign(**{name: column.dt.total_seconds()})
            options = replace(options, log=replace(options.log, time_unit="s"))
        if column.dtype == np.float32 and (tick := np.spacing(column.max())) > 1:
            cause = f"{quoted(name)} is float32, which rounds its times to multiples of {tick:g}"
            raise log_error(cause, "load it again as float64")
    reader = _StepTable(options, True, "add a column with the time of each step")
    return reader.read([frame_table(frame)], "a table", FRAME_NAME, thin)


def _parts(path: Path, score: HeaderScore) -> Iterator[LogTable]:
    """Yield a table for each block of a file's lines, all under the first block's header."""
    header, above = None, 0
    for text in filter(None, text_blocks(path, _PART)):
        if not above and not is_json(text):
            header = find_header(text, score)
        if header:
            table = read_delimited(text.removesuffix("\n") + "\n", header)
            header = header._replace(line=0, end=0)
        elif "\n" in text or text.endswith("}"):
            table = table_in(text, score)
        else:  # The last record is cut short.
            return
        table.lines += above
        above += text.count("\n")
        yield table


class _StepTable:
    """Takes the steps from each part of a table, with the columns that its first part chose."""

    def __init__(self, options: MeasureOptions, whole: bool, untimed_hint: str) -> None:
        self.options, self.whole, self.untimed_hint = options, whole, untimed_hint
        self.time = self.metric = ""
        self.counter: Literal["steps", "tracker", "samples"] = "steps"
        self.notes: list[str] = []
        self.marks = [NO_MARKS]
        self.last_time = self.earlier_jobs = 0.0
        """For a clock of elapsed time: its last reading, and the time of the jobs before."""

    def read(self, parts: Iterable[LogTable], kind: str, name: str, thin: Thinner) -> TrainingLog:
        """Return the log in these parts of a table. Raise `InputError` if it has no steps."""
        found = StepRecords(*joined([NO_STEPS, *(thin(self._steps(table)) for table in parts)]))
        if not len(found.time):
            cause = f"has no steps: {argument('where')} leaves no row with one"
            raise log_error(cause, "correct it, or leave it out")
        time, dated = found.time, self.clock.dated
        falls = np.mean(np.diff(time) * np.diff(found.step) <= 0) if len(time) > 1 else 0
        if not dated and falls > 0.4 and np.ptp(time) < 10 * np.median(time):
            raise self._no_times(
                f"{quoted(self.time)} does not rise with the steps: it is no clock"
            )
        if "elapsed" in self.time.casefold() and not dated:
            self.marks.append(opened_at([0.0]))
        marks = Marks(*joined(self.marks))
        span = float(time.min(initial=marks.time.min(initial=np.inf))), float(time.max())
        stops = bool(re.search(_ELAPSED, self.time)) and "wall" not in self.time.casefold()
        return TrainingLog(
            *(kind, (name,), found, marks, span, self.clock, (*self.notes,)),
            counter="samples" if counts_samples(self.metric) else self.counter,
            clock_stops=stops and not dated,
        )

    def _no_times(self, why: str, columns: str = "") -> InputError:
        named = columns or f"name the column of times with {argument('time', 'COLUMN')}"
        return log_error(f"has no times: {why}", f"{self.untimed_hint}; or {named}")

    def _steps(self, table: LogTable) -> StepRecords:
        options = self.options
        step = _column(table, "step", options.step)
        if not options.log.time and not columns_for("time", table.columns):
            raise self._no_times(
                "no column is named like one", columns.how_to_choose(table, "time")
            )
        time = _column(table, "time", options.log.time)
        if self.whole and not table.kept.any():
            raise log_error("has no steps: there are no rows below its header", "export it again")
        apply_where(table, options.log.where, whole=self.whole)
        if not table.kept.any():
            return NO_STEPS
        chosen = table.kept.copy()
        evaluations = self._keep_training_rows(table)
        if not table.kept.any():
            return NO_STEPS
        cells = table.columns[step]
        if "/max" in step:  # ms-swift writes 10/438.
            cells = pc.replace_substring_regex(cells, "/.*", "")
        (steps,) = read_numbers(table, {step: _without_separators(cells)})
        if not self.time and not (table.kept & (steps >= 0)).any():
            hint = columns.how_to_choose(table, "step")
            raise table.cell_error(table.kept, step, "is no step, nor is any other", hint)
        table.skip(~(steps >= 0), "no step", step)
        times = self._times(table, time, chosen)
        skip_unreadable(table, times, time)
        if not self.time:
            self.time = time
            self.notes = [f"took the step from {quoted(step)} and the time from {quoted(time)}"]
            self.notes += [n if self.whole else f"in the first part read, {n}" for n in table.notes]
            is_panel = step == "Step" and any(" - " in name for name in table.columns)
            if is_panel or re.fullmatch(r"(?i)(.* - )?_step", step):
                self.counter = "tracker"
        # An evaluation's row is written as it ends, so it precedes a step of the same time.
        marks = Marks(times - _AT_ONCE_S, np.full(len(times), float(Mark.EVALUATED)), steps)
        self.marks.append(marks.take(evaluations & np.isfinite(times)))
        batch, epoch, samples = (_optional(table, role) for role in ("batch", "epoch", "samples"))
        curve = _curve(table) if self.counter == "tracker" else np.nan
        records = StepRecords.of(times, steps, np.nan_to_num(batch), epoch, samples, curve)
        return records.take(table.kept)

    def _times(self, table: LogTable, column: str, chosen: Mask) -> Floats:
        """Return each row's time in seconds. A clock that restarts with each job runs on."""
        elapsed = re.search(_ELAPSED, column)
        if not self.time:
            self.clock = TimeReader(table, self.options.log, "s" if elapsed else None)
        self.clock.table = table
        if elapsed and matching(table.columns[column][:_SAMPLE], r"^\d+ ?[a-z]|^\d+:\d\d").any():
            self.clock.dated, times = False, self.clock.durations(column) / SECOND
        else:
            times = self.clock.read(column)[0] / SECOND
        if (
            not elapsed
            or self.clock.dated
            or not len(rows := np.flatnonzero(chosen & (times >= 0)))
        ):
            return times
        before = np.append(self.last_time, times[rows[:-1]])
        restarts = times[rows] < before - 1
        if restarts.sum() > len(rows) / 5:  # The rows are not in order of time.
            return times
        earlier = self.earlier_jobs + np.cumsum(before * restarts)
        self.last_time, self.earlier_jobs = times[rows[-1]], earlier[-1]
        self.marks.append(opened_at(earlier[restarts] + _AT_ONCE_S))
        times[rows] += earlier
        return times

    def _keep_training_rows(self, table: LogTable) -> Mask:
        """Skip the rows of other metrics, and return those of them that are of evaluations."""
        others, evaluations = table.kept.copy(), np.zeros_like(table.kept)
        if long_form := columns.find(table, _METRIC_COLUMNS):
            labels = table.categories(long_form[0])
            tally = enumerate(np.bincount(labels.codes[table.kept]).tolist())
            counts = {labels.names[code]: count for code, count in tally if count}
            self.metric = self.metric or training_series(counts)
            other = argument("where", f"{long_form[0]}=NAME", "{COLUMN: NAME}")
            why = f"not of the metric {quoted(self.metric)}; {other} takes another"
            table.skip(~labels.where(self.metric.__eq__), why)
        elif losses := list(filter(is_training_loss, table.columns)):
            trained = np.logical_or.reduce([filled(table.columns[name]) for name in losses])
            if 2 * (trained & table.kept).sum() >= table.kept.sum():
                table.skip(~trained, "no training loss")
                for name in filter(is_evaluation, table.columns):
                    evaluations |= filled(table.columns[name])
        return evaluations & others & ~table.kept


def _column(table: LogTable, role: str, given: str | None) -> str:
    if given:
        return columns.require(table, given, role)
    found = columns_for(role, table.columns)
    if len(found) > 1:  # One may be only that of a last row which sums up the run.
        found = [name for name in found if filled(table.columns[name]).sum() > 1] or found
    if len(found) != 1:
        cause = f"any of {columns.listing(found)} could be the {role}"
        cause = cause if found else f"has no {role}s: no column is named like one"
        raise log_error(cause, columns.how_to_choose(table, role))
    return found[0]


def _optional(table: LogTable, role: str) -> Floats | float:
    """Return the numbers in the column that is named like this role, or NaN if there is none."""
    for name in columns_for(role, table.columns):
        cells = table.columns[name]
        return numbers_in(cells if role == "epoch" else _without_separators(cells))
    return np.nan


def _curve(table: LogTable) -> Floats | float:
    """Return the learning rate or else the training loss, if it differs in most rows, or NaN."""
    for name in [*columns_for("rate", table.columns), *filter(is_training_loss, table.columns)]:
        values = numbers_in(table.columns[name])
        if 2 * (np.abs(np.diff(values[table.kept])) > 0).sum() > table.kept.sum():
            return values
    return np.nan


def _without_separators(steps: pa.Array) -> pa.Array:
    """Return step numbers without thousands separators: `1,250` and `1.250` are 1250."""
    grouped = matching(steps, r"^[1-9]\d{0,2}([.,]\d{3})+$")
    if not grouped.any() or matching(steps, r"^\d*\.000$|^$").all():
        return steps
    return pc.if_else(grouped, pc.replace_substring_regex(steps, "[.,]", ""), steps)
