"""Estimates the size of bursts from the counts of faults.

Gaps show what share of faults come close after another, but not whether those make a few large
bursts or many small ones. Bursts that are over quickly are counted one by one. Slower ones overlap,
and show in how widely the counts in long spans vary.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize

from simcluster.fit.bursts import FOLLOWERS, Bursts, delay_range, fit_to_gaps
from simcluster.fit.fleet import Floats
from simcluster.fit.gaps import GapHistogram, exponential
from simcluster.fit.uncertainty import JsonEstimate, blocks_of, jackknife, log_errors, mark_bound
from simcluster.record import Record
from simcluster.stats.estimates import Estimate

_DELAYS_A_BURST = 5
"""Faults no further apart than this many follower delays count as one run of faults."""
_MOST_OVERLAP = 0.3
"""Bursts are counted one by one if a run's widest gap is under this share of the mean gap."""
_FEWEST_SPANS, _MOST_SPANS, _SPAN_RATIO = 10, 100_000, 4
_LEAST_ERROR = 0.01
_FEW_FOLLOWERS = 0.5
_TIED = 1 / 20
"""A follower delay under this share of the log's time resolution is written as 0."""


class BurstScale(Record):
    """The fitted parameters of one time scale of bursts. `share` is its share of all faults."""

    followers: JsonEstimate
    delay_s: JsonEstimate
    share: JsonEstimate


@dataclass(frozen=True)
class BurstCounts:
    """A log's runs of close faults, and its counts in spans of several lengths."""

    apart: float | None
    """The chance that a run ends with its burst. None if the bursts are too slow to count."""
    spans: list[float]
    by_block: Floats
    """For each stretch of the log: its faults, runs and runs of one, then for each length the
    number of spans, and the sums of their counts and of the squares of those."""

    @classmethod
    def of(cls, times: Floats, histogram: GapHistogram, bursts: Bursts) -> BurstCounts:
        """Return the counts at the time scales of `bursts`, a model fitted to the gaps."""
        blocks = np.append(0, blocks_of(len(times) - 1))
        reach = max(_DELAYS_A_BURST * bursts.delays[0], histogram.step)
        ends = np.append(np.round(np.diff(times) / histogram.step) * histogram.step > reach, True)
        columns = [np.bincount(blocks, each) for each in (None, ends, ends & np.roll(ends, 1))]
        apart = None
        if reach * histogram.rate < _MOST_OVERLAP:
            followers = bursts.shares[0] * bursts.followers[0] / (1 + bursts.followers[0])
            apart = min(ends.mean() / (1 - followers), 1.0)
        spans = []
        span = max(reach, histogram.length / _MOST_SPANS) // histogram.step * histogram.step
        while (not apart or len(bursts.delays) > 1) and span * _FEWEST_SPANS <= histogram.length:
            edges = np.searchsorted(times, np.arange(histogram.length // span + 1) * span)
            own = blocks[np.minimum(edges[:-1], len(times) - 1)]
            columns += [np.bincount(own, np.diff(edges) ** n, blocks[-1] + 1) for n in range(3)]
            spans.append(span)
            span *= _SPAN_RATIO
        return cls(apart, spans, np.column_stack(columns) * 1.0)

    @cached_property
    def seen(self) -> Floats:
        """The whole log's values of the figures that `expected` predicts."""
        return self.figures(self.by_block.sum(axis=0))

    def figures(self, sums: Floats) -> Floats:
        """Return the observed values of what `expected` predicts, from summed `by_block` rows."""
        count, total, squares = sums[3:].reshape(-1, 3).T
        with np.errstate(divide="ignore", invalid="ignore"):
            dispersions = (squares - total**2 / count) / (count - 1) / (total / count)
            return self._figures(np.array([self._followers(*sums[:3])]), dispersions)

    def expected(self, bursts: Bursts) -> Floats:
        """Return a model's fastest followers, then the growth of dispersion from span to span."""
        return self._figures(bursts.followers[..., :1], bursts.dispersion(np.array(self.spans)))

    def _figures(self, followers: Floats, dispersions: Floats) -> Floats:
        first = followers if self.apart else dispersions[..., :1]
        return np.concatenate([first, dispersions[..., 1:] / dispersions[..., :-1]], axis=-1)

    def _followers(self, faults: float, runs: float, singles: float) -> float:
        """Return the mean followers by maximum likelihood. Bursts without any cannot be seen."""
        if not self.apart:
            return math.nan
        # A run ends with a burst or a lone fault, and a run of one is apart on both sides.
        leaders = runs / self.apart
        followers, followed = faults - leaders, leaders - singles / self.apart**2
        if not followers > 0 < followed:
            return math.nan
        mean, least = followers / followed, max(followers / leaders, FOLLOWERS[0])
        if least / -math.expm1(-least) >= mean:  # There are no lone faults to make room.
            return least
        return optimize.brentq(lambda m: m / -math.expm1(-m) - mean, least, mean + 1)


@dataclass(frozen=True)
class BurstFit:
    """A model of bursts, with the gaps and the counts that it was fitted to."""

    bursts: Bursts
    histogram: GapHistogram
    counts: BurstCounts
    errors: Floats
    """The standard error of the logarithm of each figure in `counts.seen`."""

    @classmethod
    def of(cls, times: Floats, histogram: GapHistogram) -> BurstFit:
        """Return a fit with time scales from the gaps, and sizes from gaps and counts together."""
        bursts = fit_to_gaps(histogram)
        lumpy = histogram.bic(bursts, bursts.parameters) < histogram.bic(exponential, 0)
        for again in (False, True):  # A wrong size comes with a wrong delay, and so wrong runs.
            bursts = _pruned(bursts, histogram) if again else bursts
            counts = BurstCounts.of(times, histogram, bursts)
            errors = np.maximum(log_errors(counts.figures, counts.by_block), _LEAST_ERROR)
            fit = cls(bursts, histogram, counts, errors)
            if not lumpy:
                break
            starts = [bursts, *([] if bursts.lone_share else bursts.with_lone_faults())]
            bursts = min(map(fit._refitted, starts), key=fit._bic).fastest_first()
        return replace(fit, bursts=bursts)

    def scales(self, intervals: bool = False) -> list[BurstScale]:
        """Return the parameters of each time scale, with jackknife intervals if `intervals`."""
        by_block = np.hstack([self.histogram.by_block, self.counts.by_block])
        whole = by_block.sum(axis=0)

        def estimate(sums: Floats) -> Floats:
            again = self.bursts if (sums == whole).all() else self._part(sums)
            return np.array([*again.followers, *again.delays, *again.shares[: len(again.delays)]])

        found = [Estimate.of(value) for value in estimate(whole)]
        found, count = jackknife(estimate, by_block) if intervals else found, len(found) // 3
        return [self._marked(*found[scale::count]) for scale in range(count)]

    def _marked(self, followers: Estimate, delay: Estimate, share: Estimate) -> BurstScale:
        step = self.histogram.step
        if delay.mean < step / 4:  # A log cannot tell one delay from another well below its step.
            delay = Estimate.of(delay.mean if delay.mean > _TIED * step else 0, 0, step)
        else:
            delay = mark_bound(delay_range(self.histogram), delay)
        share = Estimate.of(share.mean, share.low, share.high and min(share.high, 1))
        return BurstScale(followers=mark_bound(FOLLOWERS, followers), delay_s=delay, share=share)

    def _part(self, sums: Floats) -> Bursts:
        """Return the model refitted to some jackknife blocks, given by the sum of their rows."""
        gaps, counts = np.split(sums, [self.histogram.by_block.shape[1]])
        counted = replace(self.counts, by_block=counts[None])
        part = replace(self, histogram=self.histogram.of_blocks(gaps), counts=counted)
        return part._refitted(self.bursts)

    def _refitted(self, start: Bursts) -> Bursts:
        return start.refitted(self.histogram, self._residuals)

    def _residuals(self, bursts: Bursts) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            misses = np.log(self.counts.seen / self.counts.expected(bursts)) / self.errors
        # A figure that the log cannot give, or that rests on one stretch of it, says nothing.
        misses = np.where(np.isfinite(misses), misses, 0)
        return np.concatenate([self.histogram.residuals(bursts), misses], axis=-1)

    def _bic(self, bursts: Bursts) -> float:
        penalty = bursts.parameters * math.log(self.histogram.counts.sum())
        return float((self._residuals(bursts) ** 2).sum() + penalty)


def _pruned(bursts: Bursts, histogram: GapHistogram) -> Bursts:
    """Return the model without a source of hardly any followers, if that lowers the BIC."""
    if len(bursts.delays) == 1 or bursts.followers.min() > _FEW_FOLLOWERS:
        return bursts
    fewer = bursts.without(int(bursts.followers.argmin())).refitted(histogram, histogram.residuals)
    return min(bursts, fewer, key=lambda each: histogram.bic(each, each.parameters)).fastest_first()
