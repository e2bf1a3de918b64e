"""Models of the gaps between a cluster's faults, all judged on one histogram.

Each fault sends a job back to its checkpoint, so the distribution of the gaps is what decides
goodput. A model is given by V(t), the chance that a span of length t holds no fault. With times
recorded in steps of r, a gap is at least j steps with chance (V((j − 1)r) − V(jr)) / (rate × r),
which allows for ties and for coarse clocks exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from simcluster.fit import weibull
from simcluster.fit.fleet import Floats, LoggedFleet
from simcluster.fit.uncertainty import blocks_of, mark_bound
from simcluster.stats.estimates import Estimate

GapModel = Callable[[Floats, float], Floats]
"""Takes spans of time and a fault rate, and gives the log of the chance of no fault in each."""

_BINS_A_DECADE = 10
_SHAPES = (0.1, weibull.SHAPES[1])


@dataclass(frozen=True)
class GapHistogram:
    """The gaps between a fleet's faults, in bins that are even on a log scale."""

    edges: Floats
    """Where each bin begins, in seconds. The last has no end."""
    counts: Floats
    cut: Floats
    """The bins' counts of the gaps that the window's two ends cut short."""
    rate: float
    step: float
    length: float
    by_block: Floats
    """A row for each jackknife block of the log: its bin counts, its faults and its seconds."""

    @classmethod
    def of(cls, fleet: LoggedFleet) -> GapHistogram:
        """Return the histogram of a fleet's gaps, measured in steps of the log's clock."""
        step, length = fleet.resolution, fleet.log.length
        ticks = np.round((fleet.log.times - fleet.log.times[0]) / step)
        ends = np.array([fleet.log.times[0], length - fleet.log.times[-1]]) // step
        gaps = np.diff(ticks)
        decades = math.log10(max(gaps.max(), ends.max(), 1))
        edges = np.unique(np.round(10 ** np.arange(-1, decades + 0.01, 1 / _BINS_A_DECADE)))
        bins, blocks = np.digitize(gaps, edges) - 1, blocks_of(len(gaps))
        size = (blocks[-1] + 1) * len(edges)
        counts = np.bincount(blocks * len(edges) + bins, minlength=size).reshape(-1, len(edges))
        faults, seconds = np.bincount(blocks), np.bincount(blocks, gaps * step)
        by_block = np.column_stack([counts, faults, seconds])
        at_ends = np.array([fleet.faults, length]) - by_block[:, -2:].sum(0)
        by_block[:, -2:] += at_ends / len(faults)
        cut = np.bincount(np.digitize(ends, edges) - 1, minlength=len(edges))
        rate = fleet.faults / length
        return cls(edges * step, counts.sum(axis=0), cut * 1.0, rate, step, length, by_block)

    def of_blocks(self, sums: Floats) -> GapHistogram:
        """Return the histogram of a part of the log, from the sum of its rows of `by_block`."""
        return replace(self, counts=sums[:-2], rate=sums[-2] / max(sums[-1], self.step))

    def observed(self) -> Floats:
        """Return the share of the log's gaps that are at least as long as each bin edge."""
        return np.cumsum(self.counts[::-1])[::-1] / self.counts.sum()

    def survival(self, model: GapModel) -> Floats:
        """Return a model's chance that a gap is at least as long as each bin edge."""
        logs = model(np.concatenate([self.edges[1:] - self.step, self.edges[1:]]), self.rate)
        before, after = logs[..., : len(self.edges) - 1], logs[..., len(self.edges) - 1 :]
        reaching = np.ones((*logs.shape[:-1], len(self.edges)))
        reaching[..., 1:] = np.exp(before) * -np.expm1(np.minimum(after - before, 0))
        reaching[..., 1:] /= self.rate * self.step
        return np.minimum.accumulate(reaching, axis=-1)

    def residuals(self, model: GapModel) -> Floats:
        """Return deviance residuals, whose squares sum to −2 × log-likelihood plus a constant."""
        survival = np.maximum(self.survival(model), 1e-300)
        shares = survival.copy()
        shares[..., :-1] -= survival[..., 1:]
        expected = np.maximum(shares * self.counts.sum(), 1e-300)
        deviances = 2 * np.maximum(special.kl_div(self.counts, expected), 0)
        cut = -2 * np.minimum(np.log(survival) @ self.cut[:, None], 0)
        signed = np.copysign(np.sqrt(deviances), self.counts - expected)
        return np.concatenate([signed, np.sqrt(cut)], axis=-1)

    def bic(self, model: GapModel, parameters: int) -> float:
        """Return a model's Bayesian information criterion, up to a constant. Lower is better."""
        return float((self.residuals(model) ** 2).sum() + parameters * math.log(self.counts.sum()))


def exponential(spans: Floats, rate: float) -> Floats:
    """Return the log of the chance of no fault in each span, for a Poisson process."""
    return -rate * spans


def weibull_gaps(shape: float) -> GapModel:
    """Return the gap model in which the whole cluster is one Weibull renewal process."""
    return lambda spans, rate: weibull.log_no_fault(spans, 1 / rate, shape)


def fit_weibull_gaps(histogram: GapHistogram) -> Estimate:
    """Return the maximum-likelihood Weibull shape of the cluster's gaps, without an interval."""

    def residuals(logs: Floats) -> Floats:
        return histogram.residuals(weibull_gaps(math.exp(logs[0])))

    found = optimize.least_squares(residuals, [0.1], bounds=np.log(_SHAPES))
    return mark_bound(_SHAPES, Estimate.of(math.exp(found.x[0])))


def weibull_nodes(lifetimes: weibull.Lifetimes, fleet: LoggedFleet) -> GapModel:
    """Return the gap model in which each node is a Weibull renewal process of its own."""
    shape, paces = lifetimes.shape.mean, np.ones((1, 1))
    if lifetimes.age == "new":
        faults = weibull.new_fleet_rates(lifetimes.mtbf_s.mean, shape, fleet.log.length)
        paces = (faults / faults.mean())[:, None]

    def log_no_fault(spans: Floats, rate: float) -> Floats:
        each = fleet.nodes * weibull.log_no_fault(spans, fleet.nodes / (rate * paces), shape)
        return special.logsumexp(each, axis=0, b=1 / len(paces))

    return log_no_fault
