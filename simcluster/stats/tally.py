"""Running totals of one job's replications, taken a block at a time so that memory stays flat."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from simcluster.ledger import PHASE_END
from simcluster.scenario.model.hypercube import SAMPLES
from simcluster.stats import quantiles
from simcluster.stats.drivers import SampleSums
from simcluster.stats.estimates import Floats, Moments, samples_of
from simcluster.stats.outcomes import LEAST_WORK

_QUANTILE_ROWS, _FEWEST_FOR_QUANTILES = 1_000_000, 10_000
"""Percentiles need the rows themselves: the first million of a variant, shared among its jobs."""
_RUNS = "runs"


class Tally:
    """Running means, moments and percentiles of one job, fed a batch of replications at a time.

    Args:
        useful: The column that, over `wall_s`, is goodput or availability.
        jobs: How many jobs the variant has.
        tasks: With uncertain inputs, a row for each field of the job's `Task` and a column for
            each sample of those inputs. Totals are then also kept for each sample.
    """

    def __init__(self, useful: str, jobs: int, tasks: Floats | None = None) -> None:
        self.moments = Moments()
        self._useful, self._tasks, self._uncertain = useful, tasks, tasks is not None
        self._most_kept = max(_QUANTILE_ROWS // jobs, _FEWEST_FOR_QUANTILES)
        self._sums: dict[str, float] = defaultdict(float)
        self._by_sample: dict[str, Floats] = defaultdict(lambda: np.zeros(SAMPLES))
        self.figures: dict[str, Floats] = defaultdict(lambda: np.zeros((2, SAMPLES)))
        """Each sample's sum and sum of squares of `goodput`, `cost` and, with work, `finish`."""
        self._ratios: list[Floats] = []
        self._ends: dict[str, list[Floats]] = defaultdict(list)

    @property
    def count(self) -> int:
        """The number of replications added so far."""
        return self.moments.count

    def add(self, columns: Mapping[str, Floats], rows: int) -> None:
        """Count `rows` more replications, given by column. A column that is missing is all 0."""
        useful, wall, finished = (
            columns.get(name, np.zeros(rows)) for name in (self._useful, "wall_s", "finished")
        )
        for name, column in columns.items():
            self._sums[name] += float(column.sum())
        ratios = useful / wall
        samples = samples_of(range(self.count, self.count + rows), self._uncertain)
        if samples is not None:
            for name, column in {**columns, _RUNS: np.ones(rows)}.items():
                self._by_sample[name] += np.bincount(samples, column, SAMPLES)
            for name, own in ({"goodput": ratios} | self._time_and_cost(columns, samples)).items():
                self.figures[name] += [
                    np.bincount(samples, each, SAMPLES) for each in (own, own**2)
                ]
        if (room := self._most_kept - self.count) > 0:
            self._ratios.append(ratios[:room])
            self._ends["wall_s"].append(np.where(finished > 0, wall, np.inf)[:room])
            for name in (name for name in columns if name.startswith(PHASE_END)):
                self._ends[name].append(np.nan_to_num(columns[name][:room], nan=np.inf))
        self.moments += Moments.of(useful, wall, samples=samples)

    def mean(self, column: str) -> float:
        """Return a column's mean over the replications."""
        return self._sums[column] / self.count

    def shares(self) -> Floats:
        """Return the share of the replications that each sample of the uncertain inputs has had."""
        return self._by_sample[_RUNS][: self.count] / self.count if self._uncertain else np.ones(1)

    def means(self, column: str) -> Floats:
        """Return a column's mean in each sample of the uncertain inputs that has run."""
        if not self._uncertain:
            return np.array([self.mean(column)])
        return self._by_sample[column][: self.count] / self._by_sample[_RUNS][: self.count]

    def by_sample(self, figure: str = "goodput") -> SampleSums:
        """Return the sums of `goodput`, `finish` or `cost` in each sample that has run."""
        return SampleSums(
            self._by_sample[_RUNS][: self.count], *self.figures[figure][:, : self.count]
        )

    def spread(self) -> quantiles.Spread:
        """Return the percentiles and the histogram of the replications' goodputs."""
        return quantiles.spread(np.concatenate(self._ratios))

    def finish_time(self, end: str = "wall_s") -> quantiles.FinishTime:
        """Return the percentiles of the time that the job took to finish, or to end a phase."""
        return quantiles.finish_time(np.concatenate(self._ends[end]))

    def _time_and_cost(
        self, columns: Mapping[str, Floats], samples: np.ndarray
    ) -> dict[str, Floats]:
        """Return each replication's finish time and cost: of a run, or without work, per unit."""
        if self._tasks is None or "paid_gpu_hours" not in columns:
            return {}
        _, work, pace, start = self._tasks[:, samples]
        paid = columns["paid_gpu_hours" if np.isnan(columns["cost"]).all() else "cost"]
        productive = np.maximum(columns.get(self._useful, 0.0), LEAST_WORK)
        if np.isnan(work).all():
            return {"cost": paid / productive / np.nan_to_num(pace, nan=1.0)}
        # Unfinished work is carried on at its pace so far.
        whole = work / productive
        return {"finish": start + columns["wall_s"] * whole, "cost": paid * whole}
