"""Estimates the fault rate at the end of a log, from counts in short cells of time.

Only the time since the last clear step in the rate counts. Within it, faults are exponentially
weighted by their age. No single half-life suits every fleet, so three are tried, and their
disagreement is part of the error.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from simcluster.fit.fleet import Floats
from simcluster.units import DAY

HALF_LIVES = np.array([7, 30, 120]) * DAY
CELLS_A_PERIOD = 7
"""A cell is a day or less, so a period of this many evens out the days of the week."""
_FEWEST_WEIGHTED = 10
"""A half-life is stretched until it covers about this many independent faults."""
_FEWEST_PERIODS, _SHORTEST_STEP = 8, 3
_CLEAR_STEP = 40.0
"""Twice the log-likelihood that a step must gain. Much less mistakes a bad month for a step."""
_NORMAL_95 = float(special.ndtri(0.95))


class LogRate(NamedTuple):
    """A lognormally distributed rate, given by the mean and standard deviation of its logarithm."""

    mean: float
    sigma: float

    def range_90(self) -> tuple[float, float]:
        """Return the 5th and 95th percentiles of the rate."""
        reach = _NORMAL_95 * self.sigma
        return math.exp(self.mean - reach), math.exp(self.mean + reach)


def rate_from_count(count: float, exposure: float, dispersion: float = 1.0) -> LogRate:
    """Return the posterior of a rate, from a count in this much exposure and Jeffreys' prior.

    `dispersion` is the variance over the mean of such counts, which is 1 for independent events.
    """
    shape = count / dispersion + 0.5
    mean = special.digamma(shape) + math.log(dispersion / exposure)
    return LogRate(float(mean), math.sqrt(special.zeta(2, shape)))


@dataclass(frozen=True)
class FaultCounts:
    """The number of faults in each of some equal cells of time, the latest last."""

    counts: Floats
    expected: Floats
    """The count that the fitted model expects in each cell. Rates are multiples of it."""
    cell: float
    """The length of a cell, in seconds."""

    def part(self, cells: slice) -> FaultCounts:
        """Return the counts in a slice of the cells."""
        return replace(self, counts=self.counts[cells], expected=self.expected[cells])

    def _periods(self) -> tuple[Floats, Floats]:
        """Return the observed and expected counts in whole periods, aligned with the log's end."""
        whole = self.part(slice(len(self.counts) % CELLS_A_PERIOD, None))
        shape = -1, CELLS_A_PERIOD
        return whole.counts.reshape(shape).sum(axis=1), whole.expected.reshape(shape).sum(axis=1)

    def dispersion(self) -> float:
        """Return the variance of the counts over their mean, and at least 1.

        It is measured between neighbouring periods, so that a trend hardly inflates it.
        """
        counts, expected = self._periods()
        pairs, shares = counts[1:] + counts[:-1], expected[1:] / (expected[1:] + expected[:-1])
        by_chance = pairs @ (shares * (1 - shares))
        return max(float(((counts[1:] - pairs * shares) ** 2).sum() / (by_chance or 1)), 1.0)

    def since_last_step(self, dispersion: float) -> FaultCounts:
        """Return the cells after the last clear change point in the rate, or all if it has none."""
        counts, expected = self._periods()
        if len(counts) < _FEWEST_PERIODS or not counts.any():
            return self
        cuts = np.arange(_SHORTEST_STEP, len(counts) - _SHORTEST_STEP + 1)
        due = expected * (counts.sum() / expected.sum())
        early = (np.cumsum(each)[cuts - 1] for each in (counts, due))
        late = (np.cumsum(each[::-1])[-cuts - 1] for each in (counts, due))
        gains = 2 * (special.kl_div(*early) + special.kl_div(*late))
        cut = int(cuts[gains.argmax()])
        scatter = sum(map(_chi_square, np.split(counts, [cut]), np.split(expected, [cut])))
        if gains.max() < _CLEAR_STEP * max(dispersion, scatter / (len(counts) - 2)):
            return self
        later = self.part(slice((cut - len(counts)) * CELLS_A_PERIOD, None))
        return later.since_last_step(dispersion)


def _chi_square(counts: Floats, expected: Floats) -> float:
    due = expected * (counts.sum() / expected.sum())
    return float(((counts - due) ** 2 / due).sum()) if counts.any() else 0.0


class RecentRate(NamedTuple):
    """The fault rate at the end of a log, as a multiple of what the fitted model expects."""

    rate: LogRate
    dispersion: float
    after_step: float | None
    """The seconds since the rate last made a clear step, or None if it made none."""


def recent_rate(history: FaultCounts, weighted: bool = True) -> RecentRate:
    """Return the rate at the end of `history`, which must hold a fault.

    If not `weighted`, the estimate is the plain mean since the last step, and recent faults that
    depart from it only add to its error.
    """
    dispersion = history.dispersion()
    steady = history.since_last_step(dispersion)
    ages = np.arange(len(steady.counts))[::-1] * history.cell
    mean_gap = len(history.counts) * history.cell / history.counts.sum()
    memories = np.maximum(HALF_LIVES / math.log(2), _FEWEST_WEIGHTED * dispersion * mean_gap)
    means, sigmas = np.transpose(
        [
            rate_from_count(weights @ steady.counts, weights @ steady.expected, dispersion)
            for weights in np.exp(-ages / memories[:, None])
        ]
    )
    centre = means.mean()
    if not weighted:
        centre = math.log(max(steady.counts.sum(), 0.5) / steady.expected.sum())
    sigma = math.sqrt(np.mean(sigmas**2 + (means - centre) ** 2))
    after_step = None if steady is history else len(steady.counts) * history.cell
    return RecentRate(LogRate(float(centre), sigma), dispersion, after_step)
