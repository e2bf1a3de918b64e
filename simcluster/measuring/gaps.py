"""`Gaps`: the stretches between the records of steps, with the marks that fall in each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simcluster.logs.table import Codes, Floats, Mask
from simcluster.measuring.progress import rough_pace, stride
from simcluster.measuring.training_log import Mark, Marks, TrainingLog, resolution

_TOO_FAST, _FAR = 0.2, 10
"""A move of so many strides, in this share of the usual time, is a jump and no work."""


@dataclass(frozen=True)
class Gaps:
    """They tile the window. The first ends at the first step, and the last begins at the last."""

    log: TrainingLog
    start: Floats
    length: Floats
    before: Floats
    """The step at its start, or NaN for the first."""
    after: Floats
    """The step at its end, or NaN for the last."""
    batch: Codes
    """An index for each batch size."""
    stride: float
    resolution: float

    @classmethod
    def of(cls, log: TrainingLog) -> "Gaps":
        time, step, batch, *_ = log.steps
        edges = np.concatenate([log.span[:1], time, log.span[1:]])
        # A size that changes from step to step is one of tokens, or of a packed batch.
        if np.count_nonzero(np.diff(batch)) > len(batch) / 3:
            batch = batch * 0
        sizes = np.unique(np.append(batch, batch[-1]), return_inverse=True)[1]
        before, after = np.append(np.nan, step), np.append(step, np.nan)
        usual = stride(log.steps), resolution(time[1:-1])
        return cls(log, edges[:-1], np.diff(edges), before, after, sizes, *usual)

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def moves(self) -> Floats:
        """The steps gained, which is NaN for the first and the last."""
        return self.after - self.before

    @cached_property
    def jumps(self) -> Mask:
        """Those in which the step leaps further than the time allows."""
        allowed = _TOO_FAST * self.moves * rough_pace(self.log.steps)
        return (self.moves > _FAR * self.stride) & (self.length + self.resolution < allowed)

    @cached_property
    def of_marks(self) -> Codes:
        """The gap of each mark. In a tie a start comes before a step, and a save after it."""
        marks, times = self.log.marks, self.log.steps.time
        sides = (np.searchsorted(times, marks.time, side) for side in ("left", "right"))
        return np.where(marks.kind <= Mark.READY, *sides)

    def marked(self, *kinds: Mark) -> Mask:
        """The gaps that hold a mark of these kinds."""
        held = self.of_marks[np.isin(self.log.marks.kind, kinds)]
        return np.bincount(held, minlength=len(self)) > 0

    def start_marks(self, gap: int) -> Marks:
        """The marks of starts in one gap, in order."""
        marks, ends = self.log.marks, (self.start[gap], self.start[gap] + self.length[gap] + 1)
        near = slice(*np.searchsorted(marks.time, ends))
        return marks.take(near).take(
            (self.of_marks[near] == gap) & (marks.kind[near] <= Mark.READY)
        )

    @cached_property
    def starts(self) -> Mask:
        """The gaps in which a job starts."""
        return self.marked(*(kind for kind in Mark if kind <= Mark.READY))

    @cached_property
    def saves(self) -> Mask:
        """The gaps in which a save begins or, if the log does not say that, ends."""
        begun = self.marked(Mark.SAVING)
        return begun if begun.any() else self.marked(Mark.SAVED)

    @cached_property
    def saving(self) -> Floats:
        """In each gap, the time from a save's first line to its last, or 0 if one is missing."""
        time, kind, _ = self.log.marks
        begun, ended = np.full(len(self), np.inf), np.full(len(self), -np.inf)
        np.minimum.at(begun, self.of_marks[kind == Mark.SAVING], time[kind == Mark.SAVING])
        np.maximum.at(ended, self.of_marks[kind == Mark.SAVED], time[kind == Mark.SAVED])
        for gap in np.flatnonzero(self.starts & (ended > begun)).tolist():
            later = self.start_marks(gap).time
            if ((later > begun[gap]) & (later < ended[gap])).any():  # Saves of different starts.
                ended[gap] = -np.inf
        return np.maximum(ended - begun, 0)
