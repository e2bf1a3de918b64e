"""Running totals of one job's replications, taken a block at a time so that memory stays flat."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from simcluster.scenario.model.sets import SETS
from simcluster.stats import quantiles
from simcluster.stats.drivers import SetSums
from simcluster.stats.estimates import Floats, Moments, sets_of

_QUANTILE_ROWS, _FEWEST_FOR_QUANTILES = 1_000_000, 10_000
"""Quantiles need the rows themselves: the first million of a variant, shared among its jobs."""
_RUNS, _RATIO, _SQUARE = "runs", "ratio", "squared ratio"


class Tally:
    """The means, moments and quantiles of one job of one variant.

    Args:
        useful: The column that, over `wall_s`, is goodput or availability.
        jobs: How many jobs the variant has.
        uncertain: Whether to keep the totals of each set too.
    """

    def __init__(self, useful: str, jobs: int, uncertain: bool) -> None:
        self.moments = Moments()
        self._useful, self._uncertain = useful, uncertain
        self._most_kept = max(_QUANTILE_ROWS // jobs, _FEWEST_FOR_QUANTILES)
        self._sums: dict[str, float] = defaultdict(float)
        self._by_set: dict[str, Floats] = defaultdict(lambda: np.zeros(SETS))
        self._ratios: list[NDArray[np.float64]] = []
        self._finish_times: list[NDArray[np.float64]] = []

    @property
    def count(self) -> int:
        """The replications added so far."""
        return self.moments.count

    def add(self, columns: Mapping[str, NDArray[np.float64]], rows: int) -> None:
        """Count `rows` more replications, given by column. A column that is missing is all 0."""
        useful, wall, finished = (
            columns.get(name, np.zeros(rows)) for name in (self._useful, "wall_s", "finished")
        )
        for name, column in columns.items():
            self._sums[name] += float(column.sum())
        ratios, finish_times = useful / wall, np.where(finished > 0, wall, np.inf)
        sets = sets_of(range(self.count, self.count + rows), self._uncertain)
        if sets is not None:
            more = {_RUNS: np.ones(rows), _RATIO: ratios, _SQUARE: ratios**2}
            for name, column in {**columns, **more}.items():
                self._by_set[name] += np.bincount(sets, column, SETS)
        if (room := self._most_kept - self.count) > 0:
            self._ratios.append(ratios[:room])
            self._finish_times.append(finish_times[:room])
        self.moments += Moments.of(useful, wall, sets=sets)

    def mean(self, column: str) -> float:
        """A column's mean over the replications."""
        return self._sums[column] / self.count

    def shares(self) -> Floats:
        """For each set that has run, its share of the replications."""
        return self._by_set[_RUNS][: self.count] / self.count if self._uncertain else np.ones(1)

    def means(self, column: str) -> Floats:
        """For each set that has run, a column's mean."""
        if not self._uncertain:
            return np.array([self.mean(column)])
        return self._by_set[column][: self.count] / self._by_set[_RUNS][: self.count]

    def by_set(self) -> SetSums:
        """The goodput of each set that has run."""
        return SetSums(*(self._by_set[name][: self.count] for name in (_RUNS, _RATIO, _SQUARE)))

    def spread(self) -> quantiles.Spread:
        """How goodput varies between replications."""
        return quantiles.spread(np.concatenate(self._ratios))

    def finish_time(self) -> quantiles.FinishTime:
        """The quantiles of the time that the job took to finish."""
        return quantiles.finish_time(np.concatenate(self._finish_times))
