"""The model of bursts, faults that bring followers, and its fit to the gaps between faults."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from simcluster.analytic.formulas import burst_dispersion
from simcluster.fit.fleet import Floats
from simcluster.fit.gaps import GapHistogram
from simcluster.scenario.model import limits

MOST_SCALES = 3
FOLLOWERS = (0.002, float(limits.FOLLOWERS))
_LONGEST_DELAY = 0.05
"""The longest follower delay, as a share of the log's window. Anything slower is a trend."""
_LOG_ODDS = 18.0
"""The largest log-odds between two sources' shares. No log is long enough to show more."""
_SERIES_BELOW = 0.05
_NUDGE, _TOLERANCE = 1e-6, 1e-5


@dataclass(frozen=True)
class Bursts:
    """Sources of bursts, each on a time scale of its own.

    While one is being fitted, its arrays have a row for each of several trials.
    """

    followers: Floats
    """The mean number of followers of a first fault, for each source or once for all."""
    delays: Floats
    shares: Floats
    """Each source's share of all faults. An extra last entry is that of faults in no burst."""

    @property
    def lone_share(self) -> float:
        return float(self.shares[len(self.delays) :].sum())

    @property
    def parameters(self) -> int:
        return len(self.followers) + len(self.delays) + len(self.shares) - 1

    def __call__(self, spans: Floats, rate: float) -> Floats:
        """Return the log of the chance that each span holds no first fault and no follower."""
        delays, followers = self.delays[..., None], self.followers[..., None]
        shares = self.shares[..., : self.delays.shape[-1], None]
        lone = self.shares[..., self.delays.shape[-1] :].sum(axis=-1, keepdims=True)
        reach = spans + delays * _ein(followers * -np.expm1(-spans / delays))
        return -rate * ((shares / (1 + followers) * reach).sum(axis=-2) + lone * spans)

    def dispersion(self, spans: Floats) -> Floats:
        """Return the variance over the mean of the fault counts in spans of each length."""
        delays, shares = self.delays[..., None], self.shares[..., : self.delays.shape[-1]]
        together = 1 + delays / spans * np.expm1(-spans / delays)
        excess = shares * (burst_dispersion(self.followers) - 1)  # type: ignore[arg-type]
        return 1 + (excess[..., None] * together).sum(axis=-2)

    def refitted(self, histogram: GapHistogram, residuals: Callable[[Bursts], Floats]) -> Bursts:
        """Return the least-squares fit with this model's sources, starting from its values."""
        sizes, scales = len(self.followers), len(self.delays)

        def from_logs(logs: Floats) -> Bursts:
            values = np.exp(logs)
            odds = values[..., sizes + scales - 1 :].copy()
            odds[..., 0] = 1.0
            shares = odds / odds.sum(axis=-1, keepdims=True)
            return Bursts(values[..., :sizes], values[..., sizes : sizes + scales], shares)

        start = np.log([*self.followers, *self.delays, *self.shares[1:] / self.shares[0]])
        odds = [(-_LOG_ODDS, _LOG_ODDS)] * (len(self.shares) - 1)
        bounds = np.array([*np.log([FOLLOWERS] * sizes + [delay_range(histogram)] * scales), *odds])

        def jacobian(logs: Floats) -> Floats:
            # All differences in one call, since on so few bins a call costs more than its work.
            around = residuals(from_logs(logs + _NUDGE * np.eye(len(logs) + 1, len(logs), -1)))
            return (around[1:] - around[0]).T / _NUDGE

        found = optimize.least_squares(
            lambda logs: residuals(from_logs(logs)),
            np.clip(start, *bounds.T),
            jacobian,
            bounds.T,
            ftol=_TOLERANCE,
        )
        return from_logs(found.x)

    def fastest_first(self) -> Bursts:
        """Return the model with its sources in order of delay, each with its own followers."""
        order = np.argsort(self.delays)
        followers = np.broadcast_to(self.followers, order.shape)[order]
        shares = np.append(self.shares[order], self.shares[len(order) :])
        return Bursts(followers, self.delays[order], shares)

    def with_lone_faults(self) -> list[Bursts]:
        """Return starting points for a fit that adds lone faults, and so has larger bursts."""
        return [
            Bursts(self.followers / rest**2, self.delays, np.append(self.shares * rest, 1 - rest))
            for rest in (0.2, 0.5, 0.8)
        ]

    def without(self, scale: int) -> Bursts:
        """Return the model with the source at index `scale` turned into lone faults."""
        kept = np.arange(len(self.delays)) != scale
        shares = np.append(self.shares[: len(kept)][kept], self.lone_share + self.shares[scale])
        return Bursts(self.followers[kept], self.delays[kept], shares)

    def extensions(self, delays: Floats) -> Iterator[list[Bursts]]:
        """Yield starting points for each way to add a source: lone faults, or more bursts."""
        if not self.lone_share:
            yield self.with_lone_faults()
        if len(self.delays) < MOST_SCALES:
            yield [
                Bursts(
                    self.followers,
                    np.append(delay, self.delays),
                    np.append(new, self.shares * (1 - new)),
                )
                for delay in delays
                for new in (0.1, 0.5)
            ]


def delay_range(histogram: GapHistogram) -> tuple[float, float]:
    """Return the range searched for a follower delay. Its lower end stands for no delay."""
    return histogram.step / 10_000, max(_LONGEST_DELAY * histogram.length, histogram.step)


def _ein(x: Floats) -> Floats:
    """Return the integral of (1 − e^−u) / u from 0 to x."""
    found = x * (1 - x * (1 / 4 - x * (1 / 18 - x * (1 / 96 - x * (1 / 600 - x / 4320)))))
    large = x >= _SERIES_BELOW
    found[large] = special.exp1(x[large]) + np.log(x[large]) + np.euler_gamma
    return found


def fit_to_gaps(histogram: GapHistogram) -> Bursts:
    """Return a model of bursts fitted to the gaps, adding sources while each lowers the BIC.

    The gaps show time scales well and sizes badly, so here all sources share one size.
    """

    def bic(bursts: Bursts) -> float:
        return histogram.bic(bursts, bursts.parameters)

    def best_of(starts: list[Bursts]) -> Bursts:
        likeliest = sorted(starts, key=bic)[:3]
        return min((each.refitted(histogram, histogram.residuals) for each in likeliest), key=bic)

    trials = np.geomspace(histogram.step / 2, max(2 / histogram.rate, histogram.step), 8)
    one = np.ones(1)
    best = best_of([Bursts(m * one, d * one, one) for m in (0.05, 0.4, 3.0) for d in trials])
    while True:
        richer = min(map(best_of, best.extensions(trials)), key=bic, default=best)
        if not bic(richer) < bic(best):
            return best.fastest_first()
        best = richer
