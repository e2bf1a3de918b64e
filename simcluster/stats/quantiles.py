"""How goodput and finish time vary from one replication to the next."""

import numpy as np
from numpy.typing import NDArray

from simcluster.record import Record

_BINS = 20


class Histogram(Record):
    """The share of the replications in each of some bins of equal width."""

    edges: list[float]
    """The bins' edges. Replications that are all alike make one bin of no width."""
    shares: list[float]


class Spread(Record):
    """The extremes, percentiles and histogram of the replications' own goodputs."""

    min: float
    p5: float
    p25: float
    p50: float
    p75: float
    p95: float
    max: float
    histogram: Histogram


class FinishTime(Record):
    """The times in seconds by which 50%, 90% and 99% of the replications had finished.

    A percentile is null if too few replications finished to reach it.
    """

    p50: float | None
    p90: float | None
    p99: float | None


def spread(values: NDArray[np.float64]) -> Spread:
    """Return the percentiles and the histogram of one value for each replication."""
    shares = [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1]
    low, p5, p25, p50, p75, p95, high = np.quantile(values, shares).tolist()
    counts, edges = np.histogram(
        values, np.linspace(low, high, 2 if high - low <= 1e-9 else _BINS + 1)
    )
    histogram = Histogram(edges=edges.tolist(), shares=(counts / len(values)).tolist())
    return Spread(min=low, p5=p5, p25=p25, p50=p50, p75=p75, p95=p95, max=high, histogram=histogram)


def finish_time(times: NDArray[np.float64]) -> FinishTime:
    """Return the percentiles of finish times, given as infinity for unfinished replications."""
    found = np.quantile(times, [0.5, 0.9, 0.99], method="inverted_cdf").tolist()
    p50, p90, p99 = (None if time == np.inf else time for time in found)
    return FinishTime(p50=p50, p90=p90, p99=p99)
