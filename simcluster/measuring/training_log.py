"""`TrainingLog`, what every kind of training log is read into, and the options for reading."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from simcluster.logs.dates import SECOND
from simcluster.logs.fault_log import LogOptions
from simcluster.logs.table import Codes, Floats, Mask
from simcluster.logs.times import TimeReader
from simcluster.units import format_duration


@dataclass(frozen=True)
class MeasureOptions:
    """How to read and judge a training log. `measure`'s flags have the same names."""

    log: LogOptions = field(default_factory=LogOptions)
    """The time column, `where`, the window and the spelling of times, as for a fault log."""
    step: str | None = None
    pattern: str | None = None
    save_every: int | None = None
    min_stop: float | None = None
    final_batch: int | None = None
    gpus: int | None = None
    trainer: str | None = None


class Mark(IntEnum):
    """The kinds of line other than a step's. Those up to `READY` belong to a start, in order."""

    OPENED = 0
    """The first line of a job's own file."""
    LAUNCHED = 1
    INITIALIZED = 2
    LOADING = 3
    LOADED = 4
    READY = 5
    SAVING = 6
    """The job begins to block for a save."""
    STAGED = 7
    """The blocking part of an async save has ended."""
    SAVED = 8
    """The checkpoint is complete: a sync save has ended, or an async one has committed."""
    EVALUATED = 9
    """Any line of an evaluation."""
    TIME_LIMIT = 10
    FINISHED = 11
    """Training ended normally."""


class StepRecords(NamedTuple):
    """The records of completed steps, as columns. Times are in seconds."""

    time: Floats
    step: Floats
    batch: Floats
    """The batch size, or 0 if the log does not say."""
    epoch: Floats
    """NaN if the log does not say."""
    samples: Floats
    """The samples or tokens consumed so far, or NaN if the log does not say."""
    curve: Floats
    """The learning rate or the loss, where only they can show steps that are done again, or NaN."""

    @classmethod
    def of(
        cls,
        time: ArrayLike,
        step: ArrayLike,
        batch: ArrayLike = 0.0,
        epoch: ArrayLike = np.nan,
        samples: ArrayLike = np.nan,
        curve: ArrayLike = np.nan,
    ) -> Self:
        """Return records from columns, of which any may be one number for all rows."""
        columns = (np.asarray(each, float) for each in (time, step, batch, epoch, samples, curve))
        return cls(*np.broadcast_arrays(*columns))

    def take(self, rows: Mask | Codes | slice) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            # Indexing by a mask would search it and copy, once for every column.
            rows = slice(None) if rows.all() else np.flatnonzero(rows)
        return type(self)(*(column[rows] for column in self))


class Marks(NamedTuple):
    """The records of launches, loads, saves and evaluations."""

    time: Floats
    kind: Floats
    step: Floats
    """The step that was saved, or after which training resumes. NaN if the line does not say."""

    def take(self, rows: Mask | Codes | slice) -> Self:
        return type(self)(*(column[rows] for column in self))


NO_STEPS, NO_MARKS = StepRecords.of([], []), Marks(*np.empty((3, 0)))


def joined(parts: list[StepRecords] | list[Marks]) -> list[Floats]:
    """Concatenate several sets of records, and return the columns."""
    if len(parts) == 1:
        return list(parts[0])
    return [np.concatenate(columns) for columns in zip(*parts, strict=True)]


class TrainerSettings(NamedTuple):
    """The arguments that a trainer printed. Each is None if the log does not show it."""

    save_every: int | None = None
    final_batch: int | None = None
    ramp: tuple[float, float, float] | None = None
    """The first batch size, its increment, and the samples over which it reaches `final_batch`."""
    async_save: bool | None = None
    time_limit_s: float | None = None
    gpus: int | None = None


@dataclass(frozen=True)
class TrainingLog:
    """The records of one file, or of all the files of a run."""

    format: str
    files: tuple[str, ...]
    steps: StepRecords
    marks: Marks
    span: tuple[float, float]
    """The first time and the last, on any line."""
    clock: TimeReader
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    counter: Literal["steps", "tracker", "samples"] = "steps"
    """What the column of steps counts. "tracker" is W&B's `_step`, which never goes back."""
    rollbacks_from: str | None = None
    """What showed the rollbacks that a count of calls hid: the "curve" or the "saves"."""
    clock_stops: bool = False
    """Whether times are elapsed ones, which may stand still while the job is down."""
    saves_only: bool = False
    """Whether the only steps in the log are those that were saved."""
    settings: TrainerSettings = field(default_factory=TrainerSettings)
    total_steps: int | None = None
    """The step at which the run is to end, as the trainer last printed it."""

    def date(self, time: float) -> datetime | None:
        """Return a time as a date, or None if the log has no dates."""
        return self.clock.date(time * SECOND)

    def iso(self, time: float) -> str | None:
        """Return a time in ISO 8601, to the second, or None if the log has no dates."""
        return date.isoformat(timespec="seconds") if (date := self.date(time)) else None

    def written(self, time: float) -> str:
        """Format a time as `--from` takes it: a date, or a duration if the log has no dates."""
        date = self.date(np.floor(time))
        return f"{date:%Y-%m-%dT%H:%M:%S}" if date else format_duration(time, 7).replace(" ", "")


def resolution(times: Floats) -> float:
    """Return the resolution of these timestamps in seconds: a minute, a second or 1 ms."""
    for unit in (60.0, 1.0):
        if len(times) > 3 and not (np.any(times[:16] % unit) or np.any(times % unit)):
            return unit
    return 1e-3
