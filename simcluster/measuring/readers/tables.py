"""Read a table with a step and a time in each row, as W&B, MLflow and TensorBoard export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simcluster.errors import argument
from simcluster.logs import columns
from simcluster.logs.csv_files import find_header
from simcluster.logs.dates import SECOND
from simcluster.logs.errors import log_error
from simcluster.logs.fault_rows import apply_where, skip_unreadable
from simcluster.logs.file_formats import read_table, table_in
from simcluster.logs.numerals import read_numbers
from simcluster.logs.opening import read_blocks, text_blocks
from simcluster.logs.table import HeaderScore, LogTable, filled, matching
from simcluster.logs.times import TimeReader
from simcluster.measuring.readers.series import BATCH_SIZE, is_training_loss, training_series
from simcluster.measuring.readers.thinning import Thinner
from simcluster.measuring.training_log import (
    NO_MARKS,
    NO_STEPS,
    MeasureOptions,
    StepRecords,
    TrainingLog,
    joined,
)
from simcluster.units import quoted

_USUAL = {
    "step": (
        r"(.*[/.])?(global|train|training|optimizer)[-_ ]?steps?",
        r"(train|trainer|training)[/.](step|iter|iteration)",
        r"step|iter|iteration|steps",
        r"_step",
    ),
    "time": (
        r"(.* - )?_?(timestamp|wall[-_ ]?(clock[-_ ]?)?time|date[-_ ]?time|unix[-_ ]?time|ts)",
        r"time|logged[-_ ]?at|created[-_ ]?at",
        r"date",
        r"(.* - )?_runtime|relative[-_ ]?time",
    ),
}
"""For each role, patterns of column names from the most telling to the least."""
_UNIT = r"(\s*\(.*\)|[_ ](s|ms|us|ns|utc|seconds))?"
_METRIC_COLUMNS = "key tag metric metrickey metricname"
_OF_THE_RUN = r"(?i)runtime|relative"
_WHOLE, _PART = 32_000_000, 8_000_000
"""A table of up to so many bytes is read whole, and a longer one in parts of so many."""
_NO_LINES = re.compile(rb"PAR1|PK\x03\x04|\s*(\[|\{\s*\n|[^\n]{1000000})")
"""The start of a file whose rows are not its lines: Parquet, a workbook or one JSON document."""


def _named(names: Iterable[str], role: str) -> list[str]:
    """Return the columns with the most telling name for this role."""
    names = list(names)
    for usual in _USUAL[role]:
        if found := [n for n in names if re.fullmatch(f"(?i)(?:{usual}){_UNIT}", n.strip()[:200])]:
            return found
    return []


def header_score(options: MeasureOptions) -> HeaderScore:
    """Return a function that counts how many of the step and the time a row names."""
    given = {"step": options.step, "time": options.log.time}

    def score(row: Sequence[str]) -> int:
        present = set(map(columns.normalize, row[:1000]))
        return sum(
            columns.normalize(name) in present if name else bool(_named(row[:1000], role))
            for role, name in given.items()
        )

    return score


def read_step_table(path: Path, options: MeasureOptions, thin: Thinner) -> TrainingLog:
    """Read the steps in a table. A long one with a row on each line is read in parts."""
    head, score = next(read_blocks(path, _WHOLE + 1), b""), header_score(options)
    whole = len(head) <= _WHOLE or bool(_NO_LINES.match(head))
    del head
    reader = _StepTable(options, whole)
    tables = [read_table(path, score)] if whole else _parts(path, score)
    found = StepRecords(*joined([NO_STEPS, *(thin(reader.steps(table)) for table in tables)]))
    if not len(found.time):
        cause = f"has no steps: {argument('where')} leaves no row with one"
        raise log_error(cause, "correct it, or leave it out")
    falls = np.mean(np.diff(found.time) * np.diff(found.step) <= 0) if len(found.time) > 1 else 0
    if not reader.clock.dated and falls > 0.4 and np.ptp(found.time) < 10 * np.median(found.time):
        cause = f"has no times: {quoted(reader.time)} does not rise with the steps: it is no clock"
        raise log_error(cause, f"name the column of times with {argument('time', 'COLUMN')}")
    span = float(found.time.min()), float(found.time.max())
    remarks = (*reader.notes,), (*reader.warnings,)
    return TrainingLog("a table", (str(path),), found, NO_MARKS, span, reader.clock, *remarks)


def _parts(path: Path, score: HeaderScore) -> Iterator[LogTable]:
    """Yield a table for each block of a file's lines, all under the first block's header."""
    header, above = None, 0
    for text in filter(None, text_blocks(path, _PART)):
        table = table_in((header or "") + text, score)
        table.lines += above
        above += text.count("\n")
        if header is None:
            header = "" if text.lstrip().startswith("{") else text[: find_header(text, score).end]
            above -= header.count("\n")
        yield table


class _StepTable:
    """Takes the steps from each part of a table, with the columns that its first part chose."""

    def __init__(self, options: MeasureOptions, whole: bool) -> None:
        self.options, self.whole = options, whole
        self.time = self.metric = ""
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def steps(self, table: LogTable) -> StepRecords:
        options = self.options
        step, time = _column(table, "step", options.step), _column(table, "time", options.log.time)
        if self.whole and not table.kept.any():
            raise log_error("has no steps: there are no rows below its header", "export it again")
        apply_where(table, options.log.where, whole=self.whole)
        if table.kept.any():
            self._keep_training_rows(table)
        if not table.kept.any():
            return NO_STEPS
        (steps,) = read_numbers(table, {step: _without_separators(table.columns[step])})
        if not self.time and not (table.kept & (steps >= 0)).any():
            hint = columns.how_to_choose(table, "step")
            raise table.cell_error(table.kept, step, "is no step, nor is any other", hint)
        table.skip(~(steps >= 0), "no step", step)
        relative = re.search(_OF_THE_RUN, time)
        if not self.time:
            self.clock = TimeReader(table, options.log, "s" if relative else None)
        self.clock.table = table
        times = self.clock.read(time)[0] / SECOND
        skip_unreadable(table, times, time)
        if not self.time:
            self.time, self.warnings = time, table.warnings
            self.notes = [f"took the step from {quoted(step)} and the time from {quoted(time)}"]
            self.notes += [n if self.whole else f"in the first part read, {n}" for n in table.notes]
            if relative:
                self.warnings.append(
                    f"{quoted(time)} may stand still while the job is down, which would hide its"
                    " stops; export the time of day too"
                )
        batch = steps * 0
        if sizes := next(filter(BATCH_SIZE.search, table.columns), None):
            batch = np.nan_to_num(read_numbers(None, {sizes: table.columns[sizes]})[0])
        return StepRecords.of(times, steps, batch).take(table.kept)

    def _keep_training_rows(self, table: LogTable) -> None:
        """Skip the rows of other metrics, which may come at other times or count other steps."""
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


def _column(table: LogTable, role: str, given: str | None) -> str:
    if given:
        return columns.require(table, given, role)
    found = _named(table.columns, role)
    if len(found) != 1:
        cause = f"any of {columns.listing(found)} could be the {role}"
        cause = cause if found else f"has no {role}s: no column is named like one"
        raise log_error(cause, columns.how_to_choose(table, role))
    return found[0]


def _without_separators(steps: pa.Array) -> pa.Array:
    """Return step numbers without thousands separators: `1,250` and `1.250` are 1250."""
    grouped = matching(steps, r"^[1-9]\d{0,2}([.,]\d{3})+$")
    if not grouped.any() or matching(steps, r"^\d*\.000$|^$").all():
        return steps
    return pc.if_else(grouped, pc.replace_substring_regex(steps, "[.,]", ""), steps)
