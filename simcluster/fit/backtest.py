"""Forecasts the number of faults from earlier days of a log, and learns from the errors.

A fleet's rate drifts, and most while the fleet is young. Over a span that follows an elapsed time,
the logarithm of the rate is taken to drift by volatility × √(span ÷ elapsed). The volatility has a
wide prior, which each past forecast updates. So a steady fleet earns a narrow range, and an erratic
one gets a wide one. `benchmarks/forecast.py` scores the result on real logs.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from simcluster.fit.fleet import Floats
from simcluster.fit.recent_rate import FaultCounts, LogRate, RecentRate, recent_rate
from simcluster.record import Record
from simcluster.units import DAY

_SPANS = (30 * DAY, 7 * DAY, DAY)
"""The backtest takes the longest of these that leaves room for a few forecasts."""
_SPANS_TO_LEARN, _FEWEST_FAULTS = 3, 10
_FEWEST, _MOST = 3, 120
_VOLATILITIES = np.geomspace(0.05, 3.5, 20)
_LOG_PRIOR = -0.5 * np.log(_VOLATILITIES / 0.6) ** 2
"""Lognormal. At its median, the rate of a fleet six months old drifts by a quarter in a month."""


class PastForecast(Record):
    """The 90% range of the faults in the span that begins `at_s` into the log, and their count."""

    at_s: float
    low: int
    high: int
    came: int

    @property
    def held(self) -> bool:
        """Whether the count that came lies within the range."""
        return self.low <= self.came <= self.high


class RateBacktest(Record):
    """Forecasts made from earlier parts of a log, and how many held the count that came."""

    span_s: float
    held: int
    forecasts: list[PastForecast]


class RateForecast(NamedTuple):
    """The fault rate that is expected over the span that begins at the cell `start`."""

    start: int
    recent: RecentRate
    rate: LogRate
    """The recent rate, widened for drift and for overdispersion within the span."""


def next_rate(history: FaultCounts, weighted: bool) -> RateForecast:
    """Return the forecast for the month after the log, or for a third of a shorter log's length."""
    width = min(round(_SPANS[0] / history.cell), len(history.counts) // _SPANS_TO_LEARN)
    return _rolling_forecasts(history, max(width, 1), weighted)[-1]


def backtest(history: FaultCounts, weighted: bool) -> RateBacktest | None:
    """Return forecasts of the log's last spans, each from what came before it. None if too few."""
    for span in _SPANS:
        width = max(round(span / history.cell), 1)
        found = [
            _checked(each, history, width)
            for each in _rolling_forecasts(history, width, weighted)[:-1]
            if each.start >= _SPANS_TO_LEARN * width
            and history.counts[: each.start].sum() >= _FEWEST_FAULTS
        ]
        if len(found) >= _FEWEST:
            held = sum(each.held for each in found)
            return RateBacktest(span_s=width * history.cell, held=held, forecasts=found)
    return None


def _rolling_forecasts(history: FaultCounts, width: int, weighted: bool) -> list[RateForecast]:
    """Return a forecast every `width` cells up to the log's end, each using only earlier cells."""
    found, log_posterior = [], _LOG_PRIOR
    for start in reversed(range(len(history.counts), width // 2, -width)[: _MOST + 1]):
        if not history.counts[:start].any():
            continue
        recent = recent_rate(history.part(slice(start)), weighted)
        (mean, sigma), ahead = recent.rate, history.part(slice(start, start + width))
        due = history.expected[start - 1] * width * math.exp(mean)
        drifts = _VOLATILITIES * math.sqrt(width / start)
        added = (special.softmax(log_posterior) @ drifts) ** 2
        added += math.log1p((recent.dispersion - 1) / due)
        # Widening a lognormal raises its mean, but drift is no reason to expect more faults.
        rate = LogRate(mean - added / 2, math.sqrt(sigma**2 + added))
        found.append(RateForecast(start, recent, rate))

        size, chance = _negative_binomial(
            due * math.exp(sigma**2 / 2), sigma**2 + drifts**2, recent.dispersion
        )
        came = ahead.counts.sum()
        log_posterior = log_posterior + special.gammaln(came + size) - special.gammaln(size)
        log_posterior += size * np.log(chance) + came * np.log1p(-chance)
    return found


def _checked(forecast: RateForecast, history: FaultCounts, width: int) -> PastForecast:
    start, _, rate = forecast
    ahead = history.part(slice(start, start + width))
    mean = ahead.expected.sum() * math.exp(rate.mean + rate.sigma**2 / 2)
    ends = special.nbdtrik([0.05, 0.95], *_negative_binomial(mean, rate.sigma**2, 1.0))
    low, high = np.ceil(ends - 1e-9)
    return PastForecast(
        at_s=start * history.cell, low=int(low), high=int(high), came=int(ahead.counts.sum())
    )


def _negative_binomial(
    mean: float, log_variance: float | Floats, dispersion: float
) -> tuple[Floats, Floats]:
    """Return the n and p that match the mean and variance of a count whose rate is lognormal."""
    inflated = dispersion + mean * np.expm1(log_variance)
    return mean / (inflated - 1), 1 / inflated
