"""Turns the model of a whole log into a model of the time that follows it.

Weibull nodes go on from the age that they have reached, which carries their trend. Under any other
model the rate is the recent one. Either way the rate has a range, which becomes `uncertain`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from simcluster.fit import counts, weibull
from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.backtest import next_rate
from simcluster.fit.fleet import Floats
from simcluster.fit.model_choice import SLOW_BURSTS
from simcluster.fit.recent_rate import CELLS_A_PERIOD, FaultCounts, LogRate
from simcluster.scenario.model import Failure, Renewal
from simcluster.stats.estimates import Estimate
from simcluster.units import DAY

_FEWEST_CELLS, _MOST_CELLS = 26 * CELLS_A_PERIOD, 10_000


@dataclass(frozen=True)
class FaultForecast:
    """The failure sources for the time after a log, and the uncertainty of their rate."""

    failures: tuple[Failure, ...]
    mtbf_times: tuple[float, float]
    """The 90% range of a factor on every source's MTBF."""
    node_mtbf: Estimate
    """One over a node's fault rate as the log ends, with a 90% range for the next month."""
    after_step: float | None
    """The seconds since the rate made a clear step, if it did. Earlier faults are ignored."""
    by_age: bool
    """Whether the nodes' age carries the trend, so that recent faults weigh no more than others."""
    history: FaultCounts

    @classmethod
    def of(cls, analysis: LogAnalysis) -> FaultForecast:
        """Return the forecast from the end of the analysed log."""
        fleet, choice = analysis.fleet, analysis.choice
        # Nodes that have long been in service fail at a steady rate, so age explains no trend.
        by_age = choice.kind == "weibull" and not (
            choice.sources[0].age and counts.trend(fleet).changes
        )
        paces, elasticity = _aging(analysis)
        history = _history(analysis, paces)
        _, recent, coming = next_rate(history, weighted=not by_age)
        shift = 0.0 if by_age and not recent.after_step else recent.rate.mean
        failures = tuple(
            carried_on(failure, math.exp(-shift / elasticity), fleet.log.length)
            for failure in analysis.failures
        )
        longer = recent.rate.mean - coming.mean
        times = LogRate(longer / elasticity, coming.sigma / elasticity).range_90()
        now = fleet.node_mtbf / paces[-1] * math.exp(-shift)
        mtbf = Estimate.of(now, *LogRate(math.log(now) + longer, coming.sigma).range_90())
        return cls(failures, times, mtbf, recent.after_step, by_age, history)


def carried_on(failure: Failure, mtbf_factor: float, seconds: float) -> Failure:
    """Return a source with its MTBF scaled, its nodes older by `seconds`, and no slow bursts."""
    source = failure.arrivals
    assert isinstance(source, Renewal)
    burst = source.burst if source.burst and source.burst.delay < SLOW_BURSTS else None
    later = replace(source, mtbf=source.mtbf * mtbf_factor, age=source.age + seconds, burst=burst)
    return replace(failure, arrivals=later)


def _aging(analysis: LogAnalysis) -> tuple[Floats, float]:
    """Return the model's rate over its mean in equal parts of the log, and that rate's elasticity.

    The final rate falls as the MTBF to the power of the elasticity: 1 in the long run, and the
    Weibull shape in a young fleet.
    """
    source, length = analysis.choice.sources[0], analysis.fleet.log.length
    if source.age:
        return np.ones(1), 1.0
    rates, fewer = (weibull.new_fleet_rates(source.mtbf * n, source.shape, length) for n in (1, 2))
    low, high = sorted([source.shape, 1.0])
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
