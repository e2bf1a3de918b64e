"""Decides whether the fitted scenario must replay the log, because no model reproduces it."""

from typing import Literal

import numpy as np

from simcluster.fit.analysis import LogAnalysis
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.forecast import FaultForecast, carried_on
from simcluster.fit.holdout import Holdout
from simcluster.fit.nodes_down import compare_nodes_down
from simcluster.record import Record
from simcluster.units import format_duration

_PARTS = 50
_OPENING = 0.2
"""The share of a log that shows at which rate it began."""


class Replayed(Record):
    """Why the fitted scenario replays the log in place of a model, and which part of the log."""

    missed: Literal["nodes_down", "goodput"]
    log: float
    """The log's figure: its 99th percentile of nodes down at once, or its goodput."""
    fitted: float
    """The same figure for the model that the scenario would have held."""
    from_s: float
    """How far into the log's window the replayed part begins. It runs to the window's end."""

    @property
    def reason(self) -> str:
        """The sentences that tell a user why the log is replayed."""
        if self.missed == "goodput":
            miss = f"Its goodput is {self.log:.1%}, and the best model's is {self.fitted:.1%}."
        else:
            miss = (
                f"For 99% of the time it had up to {self.log:,.0f} nodes down at once, and the best"
                f" model has up to {self.fitted:,.0f}."
            )
        part = f" from {format_duration(self.from_s)} on, when it had its present fault rate"
        return f"The scenario replays the log{part if self.from_s else ''}. {miss}"


def replay_needed(
    analysis: LogAnalysis, forecast: FaultForecast | None, goodput: Holdout | None
) -> Replayed | None:
    """Return why the scenario should replay the log, or None if the model reproduces the log."""
    fleet, failures, start = analysis.fleet, analysis.failures, 0.0
    if forecast and (start := _start_of_present_rate(fleet, forecast)):
        failures = tuple(carried_on(f, 1.0, start - fleet.log.length) for f in forecast.failures)
    elif forecast:
        failures = tuple(carried_on(failure, 1.0, 0.0) for failure in failures)
    if analysis.repair:
        down = compare_nodes_down(analysis, failures, start)
        if not down.agrees:
            p99 = down.p99
            return Replayed(missed="nodes_down", log=p99.log, fitted=p99.fitted, from_s=start)
    # A rate that has changed explains a miss on the whole log, and the forecast follows it.
    if goodput and not start and not (whole := goodput.whole_log).agrees:
        return Replayed(missed="goodput", log=whole.replay.mean, fitted=whole.fitted.mean, from_s=0)
    return None


def _start_of_present_rate(fleet: LoggedFleet, forecast: FaultForecast) -> float:
    """Return the time from which the log stands for the present, which is 0 unless its rate moved.

    A log that began at the present rate counts whole, since a bad spell in between may recur.
    """
    times, length, mtbf = fleet.log.times, fleet.log.length, forecast.node_mtbf
    opening = np.searchsorted(times, _OPENING * length) / _OPENING
    assert mtbf.low
    assert mtbf.high
    fewest, likeliest, most = fleet.node_seconds / np.array([mtbf.high, mtbf.mean, mtbf.low])
    if any(fewest <= faults <= most for faults in (fleet.faults, opening)):
        return 0.0
    starts = np.arange(_PARTS) * (length / _PARTS)
    starts = starts[starts <= times[-1]]
    faults = (fleet.faults - np.searchsorted(times, starts)) / (1 - starts / length)
    errors = np.abs(np.log(faults / likeliest))
    # The longest final part whose rate lies in the middle third of the forecast's range.
    close = errors <= max(np.log(most / fewest) / 6, errors.min())
    return float(starts[close][0])
