"""Turns the model of a whole log into a model of the time that follows it.

Weibull nodes go on from the age that they have reached, which carries their trend. Under any other
model the rate is the recent one. Either way the rate has a range, which becomes `uncertain`.
"""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from simcluster.fit import counts, weibull
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.fleet import Floats
from simcluster.fit.recent_rate import (
    CELLS_A_PERIOD,
    FaultCounts,
    LogRate,
    RateBacktest,
    backtest,
    next_rate,
)
from simcluster.fit.sources import FittedSource
from simcluster.fit.uncertainty import JsonEstimate
from simcluster.record import Record
from simcluster.stats.estimates import Estimate
from simcluster.units import DAY

_FEWEST_CELLS, _MOST_CELLS = 26 * CELLS_A_PERIOD, 10_000


class FaultForecast(Record):
    """The failure sources for the time after a log, and the uncertainty of their rate."""

    basis: Literal["age", "recent_rate"]
    """`age` if the nodes' age carries the trend, so that recent faults weigh no more."""
    after_step_s: float | None
    """The time since the rate made a clear step, if it did. Earlier faults are ignored."""
    node_mtbf_s: JsonEstimate
    """One over a node's fault rate as the log ends, with a 90% range for the next month."""
    mtbf_times: list[float]
    """The 90% range of a factor on every source's MTBF."""
    sources: list[FittedSource]
    backtest: RateBacktest | None
    """The test of the forecast on earlier parts of the log, or null if the log is too short."""

    @classmethod
    def of(cls, analysis: LogAnalysis) -> FaultForecast:
        """Return the forecast from the end of the analysed log."""
        fleet, source = analysis.fleet, analysis.sources[0]
        # Nodes that have long been in service fail at a steady rate, so age explains no trend.
        trending = source.age == "steady" and counts.trend(fleet).changes
        by_age = analysis.choice.kind == "weibull" and not trending
        paces, elasticity = _aging(source, fleet.log.length)
        history = _history(analysis, paces)
        _, recent, coming = next_rate(history, weighted=not by_age)
        shift = 0.0 if by_age and not recent.after_step else recent.rate.mean
        length, factor = fleet.log.length, math.exp(-shift / elasticity)
        now, longer = fleet.node_mtbf / paces[-1] * math.exp(-shift), recent.rate.mean - coming.mean
        return cls(
            basis="age" if by_age else "recent_rate",
            after_step_s=recent.after_step,
            node_mtbf_s=Estimate.of(now, *LogRate(math.log(now) + longer, coming.sigma).range_90()),
            mtbf_times=list(LogRate(longer / elasticity, coming.sigma / elasticity).range_90()),
            sources=[s.without_slow_bursts().aged_by(length, factor) for s in analysis.sources],
            backtest=backtest(history, weighted=not by_age),
        )


def _aging(source: FittedSource, length: float) -> tuple[Floats, float]:
    """Return the model's rate over its mean in equal parts of the log, and that rate's elasticity.

    The final rate falls as the MTBF to the power of the elasticity: 1 in the long run, and the
    Weibull shape in a young fleet.
    """
    if source.age == "steady":
        return np.ones(1), 1.0
    mtbf, shape = source.mtbf_s, source.shape
    rates, fewer = (weibull.new_fleet_rates(mtbf * n, shape, length) for n in (1, 2))
    low, high = sorted([shape, 1.0])
    return rates / rates.mean(), min(max(math.log2(rates[-1] / fewer[-1]), low), high)


def _history(analysis: LogAnalysis, paces: Floats) -> FaultCounts:
    """Return the counts of the log's fault times, beside those that its model expects."""
    fleet, log, options = analysis.fleet, analysis.fleet.log, analysis.options
    times, end = log.times, log.length
    # Faults at one instant stop a job once, and one great outage should not set the rate.
    if not fleet.has_coarse_clock:
        times = times[np.diff(times, prepend=-1) > 0]
    total = len(times)
    if times[0] < times[-1]:
        # A window that starts or ends at a fault holds one more of them than its rate gives.
        if not options.until and times[-1] == end:
            times = times[times < end]
        elif not options.since:
            times = times[times > 0]
    cells = int(np.clip(round(end / DAY), _FEWEST_CELLS, _MOST_CELLS))
    edges = np.linspace(0, end, cells + 1)
    seen = np.diff(np.searchsorted(times, edges[:-1]), append=len(times))
    so_far = np.append(0, np.cumsum(paces)) * (total / len(paces))
    expected = np.diff(np.interp(edges, np.linspace(0, log.length, len(so_far)), so_far))
    return FaultCounts(seen * 1.0, expected, end / cells)
