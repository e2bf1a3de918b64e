"""Add replications until there are as many as asked for, the precision is met or time is up."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from simcluster.errors import RunError
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.stats.estimates import Moments
from simcluster.store.journal import Chunk, Journal
from simcluster.store.summary import StopReason
from simcluster.study import disk_space
from simcluster.study.preparation import PreparedVariant, Study
from simcluster.study.summarize import stored_moments
from simcluster.study.workers import WorkBatch, Workers

FEWEST_FOR_PRECISION = 200
"""The fewest replications at which a confidence interval is trusted to stop a study."""
_LITTLE_NOISE = 1 / 3
"""The share of `run.precision` below which more replications barely narrow an interval."""

WRITING_S_A_ROW = 4e-6
"""A high estimate of the seconds needed to summarize and write one row."""
WRITING_S_A_VARIANT = 5e-3
_REPORT_SHARE, _REPORT_S = 0.2, 5.0
"""The share of `run.budget` reserved for the report, and the most seconds reserved."""


@dataclass(frozen=True)
class Outcome:
    """The number of replications at which a study stopped, and why."""

    count: int
    """The replications of each variant, except those with a lower limit of their own."""
    reason: StopReason
    reused: int
    """The replications, over all variants, that were in the journal already."""


@dataclass
class Replicator:
    """Fills a journal with the replications that it lacks, all variants advancing together."""

    study: Study
    journal: Journal
    workers: Workers[Chunk]
    folder: Path | None
    started: float
    """When the run began by `time.monotonic`, which `run.budget` counts from."""
    floor: int
    """The fewest replications to stop at: those of the results that these will replace."""

    def __post_init__(self) -> None:
        self._computed = 0
        self._count = 0
        """The replications that every variant has so far, or its limit if that is lower."""
        self._pace: float | None = None
        """The seconds that one more replication of every variant takes."""

    def run(self) -> Outcome:
        """Add replications until a rule stops it."""
        study, limit = self.study, self.study.highest_limit
        if not study.precision:
            if not self._reach(int(limit), int(limit)):
                return self._outcome("budget")
            return self._outcome("replications" if study.random else "nothing_random")
        widths, goal = HalfWidths(study.points, self.journal), 0
        for boundary in precision_checks():
            count = int(min(max(boundary, self.floor), limit))
            if not self._reach(count, max(goal, count)):
                return self._outcome("budget")
            widest, of_noise = widths.widest(count)
            if count >= FEWEST_FOR_PRECISION and widest < study.precision:
                return self._outcome("precision")
            if count == limit:
                return self._outcome("replications")
            if count >= 2 * SAMPLES and of_noise < _LITTLE_NOISE * study.precision:
                return self._outcome("sets")
            goal = int(min(needed(count, widest, of_noise, study.precision), limit))
            if not study.budget:
                disk_space.require(study, goal, self.folder, self.journal.size)
        raise AssertionError("there is always another check")

    def _outcome(self, reason: StopReason) -> Outcome:
        return Outcome(self._count, reason, max(0, self._total(self._count) - self._computed))

    def _reach(self, count: int, goal: int) -> bool:
        """Fill the journal to `count`. Returns False if the budget ran out first.

        Under a budget, steps shrink as its end nears, so that little work is wasted. `goal` is the
        count that progress is shown against.
        """
        if not self.study.budget:
            return self._fill(count, goal, math.inf)
        self._fill(min(count, max(1, self._stored())), goal, math.inf)
        if not self._fill(min(count, self.floor), goal, self._deadline(self.floor)):
            raise RunError(
                f"{self.folder}: run.budget ran out before the new variants had the "
                f"{self.floor:,} replications of the results here, which stay as they were; "
                "the same command carries on, and a longer budget gets there sooner"
            )
        while self._count < count:
            left = self._deadline(self._count) - time.monotonic()
            pace = self._pace
            writing = WRITING_S_A_ROW * self.study.rows(1)
            step = 1.0 if pace is None else min(3 * self._count, 0.7 * left / (pace + writing))
            if left <= 0 or step < max(1, 0 if pace is None else self._count / 200):
                return False
            target = min(count, self._count + int(step))
            if disk_space.shortage(self.study, target, self.folder, self.journal.size):
                return False
            if not self._fill(target, goal, self._deadline(target)):
                return False
        return True

    def _deadline(self, count: int) -> float:
        """Return when to stop simulating, to write `count` replications within the budget."""
        study, budget = self.study, self.study.budget or math.inf
        writing = WRITING_S_A_ROW * study.rows(count) + WRITING_S_A_VARIANT * len(study.variants)
        return self.started + budget - writing - min(_REPORT_SHARE * budget, _REPORT_S)

    def _stored(self) -> int:
        """Return how many replications of every variant the journal has already."""
        extent = max(self.journal.extents().values(), default=0)
        gaps = [self._missing(variant, extent) for variant in self.study.distinct]
        return min((missing[0].start for missing in gaps if missing), default=extent)

    def _fill(self, count: int, goal: int, deadline: float) -> bool:
        """Compute what the journal lacks of `count`. False if the deadline came first."""
        if count <= self._count:
            return True
        batches, began = list(self._batches(count)), time.monotonic()
        left = lacking = sum(len(batch.replications) * len(batch.names) for batch in batches)
        total, complete = self._total(goal), self._total(count)
        try:
            for finished in self.workers.run(batches, deadline):
                for key, replications, chunk in finished:
                    self.journal.append(str(key), chunk)
                    left -= len(replications)
                done = min(complete - left, total - 1)
                self.workers.execution.tell(self.study.scenario.name, done, total)
        except RunError as error:
            kept = "; the same command carries on from the finished chunks" if self.folder else ""
            raise RunError(f"{error}{kept}") from error
        self._computed += lacking - left
        if left:
            return False
        if lacking:
            self._pace = (time.monotonic() - began) * len(self.study.distinct) / lacking
        self._count = count
        return True

    def _batches(self, count: int) -> Iterator[WorkBatch]:
        for group in self.study.task_groups:
            by_gap: dict[range, list[PreparedVariant]] = defaultdict(list)
            for variant in group:
                for gap in self._missing(variant, count):
                    by_gap[gap].append(variant)
            for gap, variants in by_gap.items():
                keys = tuple(variant.journal_key for variant in variants)
                yield WorkBatch(keys, tuple(variant.scenario for variant in variants), gap)

    def _missing(self, variant: PreparedVariant, count: int) -> tuple[range, ...]:
        return self.journal.missing(variant.journal_key, self.study.replications(variant, count))

    def _total(self, count: int) -> int:
        return sum(self.study.replications(variant, count) for variant in self.study.distinct)


class HalfWidths:
    """Running half-widths of the 95% confidence intervals of every goodput and difference."""

    def __init__(self, points: list[list[PreparedVariant]], journal: Journal) -> None:
        self._points, self.journal = points, journal
        self._count = 0
        self._moments: dict[tuple[int, str, bool], Moments] = defaultdict(Moments)

    def widest(self, count: int) -> tuple[float, float]:
        """Return the largest half-width at `count` replications, in all and from sampling noise."""
        new, self._count, widest, of_noise = range(self._count, count), count, 0.0, 0.0
        for first, *others in self._points:
            for variant, base in [(first, None), *product(others, (None, first))]:
                for job, moments in stored_moments(self.journal, new, variant, base).items():
                    key = variant.index, job, base is not None
                    self._moments[key] += moments
                    estimate = Moments.difference if base else Moments.ratio
                    least = variant.least_error(job, count, base)
                    widest = max(widest, estimate(self._moments[key], least=least).half_width)
                    noise = estimate(self._moments[key].within_samples(), least=least)
                    of_noise = max(of_noise, noise.half_width)
        return widest, of_noise


def precision_checks() -> Iterator[int]:
    """Yield the counts at which precision is checked: 200, 300, … 600, 800, then 20% more each."""
    count = FEWEST_FOR_PRECISION
    while True:
        yield count
        count += 100 * -(-count // 500)


def needed(count: int, width: float, of_noise: float, precision: float) -> int:
    """Estimate the replications that `precision` needs, from the half-widths seen at `count`."""
    excess = min(width, of_noise / _LITTLE_NOISE) / precision
    return max(FEWEST_FOR_PRECISION, math.ceil(min(count * excess**2, 1e18)))
