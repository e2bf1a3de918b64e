"""Read a text log of any length, a block at a time."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simcluster.errors import argument
from simcluster.logs.errors import log_error
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.numerals import numbers_in
from simcluster.logs.opening import text_blocks
from simcluster.logs.table import COLOUR_CODE, Floats
from simcluster.measuring.readers.formats import Format, Rule
from simcluster.measuring.readers.stamps import StampReader, first_time
from simcluster.measuring.readers.thinning import Thinner
from simcluster.measuring.training_log import (
    NO_MARKS,
    NO_STEPS,
    Mark,
    Marks,
    StepRecords,
    TrainerSettings,
    TrainingLog,
    joined,
)
from simcluster.units import DAY, MINUTE, quoted

_NEIGHBOURS = 2000
"""How many lines away a line without a time may find one."""
_SKEW_S = 60
_SAMPLE = 100_000
_LONGEST_LINE = 4000
"""A user's pattern sees only so much of a line, since it may take quadratic time."""


def recognise(text: str, formats: Iterable[Format]) -> Format | None:
    """Return the first of these formats of which the text holds a step."""
    for each in formats:
        if any(each.step.search(text[a:b]) for a, b in _lines_with(each.words, text)):
            return each
    return None


def read_text(path: Path, form: Format, options: LogOptions, thin: Thinner) -> TrainingLog:
    """Read the steps and other events in a text log. It may have none."""
    if form.words:  # Every known trainer writes the month before the day.
        options = replace(options, date_order="mdy")
    stamps, printed = StampReader(options, path.stat().st_mtime), dict[str, str]()
    steps, marks, first, ending = [NO_STEPS], [NO_MARKS], None, ["", ""]
    totals: list[str | None] = [None]
    for text in text_blocks(path):
        if not form.words and "\x1b" in text:
            text = re.sub(COLOUR_CODE, "", text)
        ending = [*ending[-2:], text]
        if first is None and (first := first_time(_lines_from(text + "\n", 0, forwards=True))):
            stamps.read_mixed([first])  # It may give the year.
        columns, others = _pick_apart(text, form)
        if form.batch and columns["step"]:
            columns["batch"] = _batches(text, len(columns["step"]), form)
        if rules := [rule for rule in form.rules if rule.words in others]:
            marks.append(_marks(text, rules, form, stamps))
        printed |= {key: v for key, p in form.settings.items() for v in re.findall(p, others)}
        totals += re.findall(form.total, others) if form.total else columns.get("total", [])[-1:]
        if columns["step"]:
            steps.append(thin(_steps(columns, stamps, form.first_epoch)))
    found, marked = StepRecords(*joined(steps)), Marks(*joined(marks))
    settings = _settings(printed)
    unit = settings.final_batch if form.counts_samples else 1
    found = found._replace(step=found.step / unit + form.offset) if unit else found
    last = first_time(reversed("".join(ending).split("\n")))
    times = np.concatenate([found.time, marked.time])
    edges = stamps.read_mixed([first, last]) if stamps.clock.dated and len(times) else np.empty(0)
    span = _span(times, edges, stamps.notes)
    starts = marked.time[marked.kind <= Mark.READY]
    if starts.min(initial=np.inf) < found.time.min(initial=np.inf):
        marked = Marks(*joined([opened_at([span[0]]), marked]))
    return TrainingLog(
        *(form.name, (str(path),), found, marked, span, stamps.clock, (*stamps.notes,)),
        counter="steps" if unit else "samples",
        saves_only=form.saves_only,
        settings=settings,
        total_steps=int(np.nan_to_num(_numbers(totals[-1:])[0])) or None,
    )


def opened_at(times: Sequence[float] | Floats) -> Marks:
    """Return marks that say that the job started at each of these times."""
    return Marks(*np.broadcast_arrays(np.asarray(times, float), float(Mark.OPENED), np.nan))


def _settings(printed: dict[str, str]) -> TrainerSettings:
    """Parse the values of a trainer's printed arguments. One that has no number stays None."""
    numbers = {key: [int(n) for n in re.findall(r"\d{1,15}", v)] for key, v in printed.items()}
    found: dict[str, Any] = {key: each[0] for key, each in numbers.items() if each and each[0]}
    found["ramp"] = tuple(numbers["ramp"]) if len(numbers.get("ramp", ())) == 3 else None
    if "async_save" in printed:
        found["async_save"] = printed["async_save"].strip() == "True"
    if "gpus" in found:  # torchtitan prints each degree of parallelism.
        found["gpus"] = math.prod(numbers["gpus"])
    if "time_limit_s" in found:
        found["time_limit_s"] *= MINUTE
    return TrainerSettings(**found)


def _span(times: Floats, edges: Floats, notes: list[str]) -> tuple[float, float]:
    """Return a file's first and last time, counting its outermost lines if theirs are credible."""
    if not len(times):
        return np.inf, -np.inf
    first, last = float(times.min()), float(times.max())
    if not len(edges) or np.isnan(edges).any():
        return first, last
    if all(-_SKEW_S <= beyond <= DAY for beyond in (first - edges[0], edges[1] - last)):
        return min(first, edges[0]), max(last, edges[1])
    notes.append(
        "a file's first or last time is far from its steps', as from another job or zone, and"
        f" is left out; {argument('since', 'TIME')} and {argument('until', 'TIME')} set the ends"
    )
    return first, last


def _pick_apart(text: str, form: Format) -> tuple[dict[str, list[str | None]], str]:
    """Return the groups in the lines of steps, by name, and the text of the other lines."""
    groups, count = form.step.groupindex.items(), form.step.groups
    if form.time and 2 * text.count(form.words, 0, _SAMPLE) > text.count("\n", 0, _SAMPLE):
        # Where most lines are steps, one split of the whole block saves two seconds a GB.
        pieces = re.split(f"{form.step.pattern}.*", text, flags=re.ASCII)
        # Most of what is left is the same prefix, so only the last of equal pieces is kept.
        between = reversed(dict.fromkeys(pieces[:: -count - 1]))
        return {name: pieces[at :: count + 1] for name, at in groups}, "".join(between)
    lines = text.split("\n")
    words, search, cells, others = form.words, form.step.search, list[str | None](), []
    # Only strings are kept, since a list of matches would set the garbage collector off.
    if words:
        for line in lines:
            if words in line and (found := search(line)):
                cells += found.groups()
            else:
                others.append(line)
    else:  # A user's pattern, for which the other lines mean nothing.
        matches = filter(None, map(search, lines, repeat(0), repeat(_LONGEST_LINE)))
        cells += chain.from_iterable(map(re.Match.groups, matches))
    return {name: cells[at - 1 :: count] for name, at in groups}, "\n".join(others)


def _batches(text: str, steps: int, form: Format) -> list[str | None]:
    """Return the batch size of each step, or one size if all are equal, which is much quicker."""
    batch = re.compile(form.batch, re.ASCII)
    if (first := batch.search(text)) is None or text.count(first[0]) == steps:
        return [first and first[1]]
    of_steps = filter(form.step.search, text.split("\n"))
    return [found and found[1] for found in map(batch.search, of_steps)]


def _steps(
    columns: dict[str, list[str | None]], stamps: StampReader, first_epoch: int
) -> StepRecords:
    time, step = stamps.read(columns["time"]), _numbers(columns["step"])
    for name, values, kind in (("time", time, "date and time"), ("step", step, "number")):
        if len(values) > 1 and np.isnan(values).all():
            cause = f"{quoted(columns[name][0] or '')} is taken for the {name}, and is no {kind}"
            raise log_error(cause, f"correct that group of {argument('pattern')}")
    names = "batch", "epoch", "epoch_steps", "samples"
    batch, epoch, length, samples = (
        _numbers(columns[n]) if n in columns else np.nan for n in names
    )
    if "epoch_steps" in columns:
        step = step + np.nan_to_num((epoch - first_epoch) * length)
        epoch = np.where(np.isnan(length), epoch, np.nan)
    return StepRecords.of(time, step, np.nan_to_num(batch), epoch, samples)


def _numbers(written: Sequence[str | None]) -> Floats:
    return numbers_in(pa.array(written, pa.string()).fill_null(""))


def _marks(text: str, rules: Iterable[Rule], form: Format, stamps: StampReader) -> Marks:
    times, early, kinds, steps, offsets = [], [], [], [], []
    for rule in rules:
        search = re.compile(rule.pattern).search
        for start, end in _lines_with(rule.words, text):
            if found := search(text[start:end]):
                groups = found.groupdict()
                time = groups.get("time") or _time_near(text, start, end, rule.mark, form)
                if rule.at_next_line:
                    time = first_time(islice(_lines_from(text, end + 1, True), _NEIGHBOURS))
                times.append(time)
                early.append(rule.at_next_line)
                kinds.append(rule.mark)
                steps.append(groups.get("step"))
                offsets.append(rule.offset)
    # An event that is over by the next line precedes it, though that line be a step's.
    times_s = stamps.read_mixed(times) - np.array(early) * 1e-3
    marks = Marks(times_s, np.array(kinds, float), _numbers(steps) + offsets)
    return marks.take(np.isfinite(marks.time))


def _time_near(text: str, start: int, end: int, mark: Mark, form: Format) -> str | None:
    """Return a line's timestamp, or else the previous line's, or the next's for a load's end."""
    if form.time and (own := re.search(form.time, text[start:end])):
        return own[0]
    if other := first_time([text[start:end]], anywhere=True):
        return other
    return first_time(islice(_lines_from(text, start, mark == Mark.LOADED), _NEIGHBOURS))


def _lines_from(text: str, start: int, forwards: bool) -> Iterator[str]:
    while forwards and (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    while not forwards and start > 0:
        end, start = start - 1, text.rfind("\n", 0, start - 1) + 1
        yield text[start:end]


def _lines_with(words: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each line that holds these words."""
    end = 0
    while (at := text.find(words, end)) >= 0:
        end = found if (found := text.find("\n", at)) >= 0 else len(text)
        yield text.rfind("\n", 0, at) + 1, end
