"""The pace of a run: seconds per step, from the gaps in which nothing held the job up."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import grey_opening, median_filter, percentile_filter

from simcluster.logs.table import Floats, Mask
from simcluster.measuring.gaps import Gaps
from simcluster.measuring.training_log import Mark

_SPELL = 5
"""So many long gaps in a row are a slow spell, and fewer are pauses or stops."""
_SAMPLED = 15, 41
"""Most gaps of a sampled log may hold a save, so this percentile of so many shows the pace."""
_BEYOND_NOISE = 6
_SHORTEST_DELAY = 0.25
_SLOWER = 0.01, 0.1
"""How much slower than the run's quicker quarter a spell must be: in a steady run, and in any."""
_PRECISION = 0.02
"""To which a spell's pace must be known."""


class Delays(NamedTuple):
    """Which gaps took longer than those around them. Arrays have an entry for each gap."""

    steady: Mask
    """Steps went forward with no delay, and the log names nothing else."""
    tolerance: Floats
    """The longest delay that noise explains."""
    noise: float
    """The typical difference in seconds per step between two gaps."""
    length: Floats
    """The gap's length, less any save that has a first and a last line."""


class Paces(NamedTuple):
    """Seconds per step, for each gap."""

    healthy: Floats
    """With no slowdown, at the gap's batch size."""
    actual: Floats
    """The same, except in a slow spell."""


def find_delays(gaps: Gaps) -> Delays:
    """Compare each gap with its neighbours."""
    plain = gaps.forward & ~gaps.starts & ~gaps.saves & ~gaps.marked(Mark.EVALUATED)
    # Some runs save or evaluate with every record.
    for wider in (gaps.forward & ~gaps.starts, gaps.forward):
        plain = wider if 10 * plain.sum() < wider.sum() else plain
    length = np.maximum(gaps.length - gaps.saving, 0)
    took, moves = length[plain], gaps.moves[plain]
    paces, upper = took / moves, (took + gaps.resolution) / moves
    if gaps.sampled:
        usual = percentile_filter(upper, *_SAMPLED)
        noise = float(np.quantile(np.abs(paces - usual), _SAMPLED[0] / 100))
    else:
        usual = grey_opening(upper, _SPELL)
        # Pauses may be in every second, third or fourth gap, but not at all of these distances.
        changes = (np.abs(paces[n:] - paces[:-n]) for n in range(1, min(5, len(paces))))
        # If they are in half of all gaps, only the lowest quarter of the changes is noise alone.
        # A log of saves alone has the same pause in every gap.
        shares = [0.5 if gaps.log.saves_only else 0.25, 0.5]
        quartiles = (np.quantile(each, shares) for each in changes)
        tick = gaps.resolution / gaps.stride
        noises = (min(4 * low + 10 * tick, middle) for low, middle in quartiles)
        noise = float(min(noises, default=0))
    per_step = max(_BEYOND_NOISE * noise, float(np.median(usual)) / 500)
    tolerance = per_step * np.nan_to_num(gaps.moves) + max(gaps.resolution, _SHORTEST_DELAY)
    steady = plain.copy()
    steady[plain] = took - moves * usual <= tolerance[plain]
    return Delays(steady, tolerance, noise, length)


def find_paces(gaps: Gaps, delays: Delays, steady: Mask) -> Paces:
    """Return the healthy step time between each two log records, from those with no delay."""
    rows = np.flatnonzero(steady & (delays.length > 0))
    slow = np.zeros(len(gaps), dtype=bool)
    for size in np.unique(gaps.batch[rows]).tolist():
        own = rows[gaps.batch[rows] == size]
        slow[own] = _in_slow_spell(delays.length[own], gaps.moves[own], delays, gaps.resolution)
    quick = rows[~slow[rows]]
    sizes, size = np.unique(gaps.batch[quick], return_inverse=True)
    by_size = np.bincount(size, delays.length[quick]) / np.bincount(size, gaps.moves[quick])
    healthy = np.interp(gaps.batch, sizes, by_size)
    slowdown = median_filter(delays.length[rows] / (gaps.moves * healthy)[rows], _SPELL)
    following = np.minimum(np.searchsorted(rows, np.arange(len(gaps))), len(rows) - 1)
    return Paces(healthy, healthy * np.where(slow[rows], slowdown, 1)[following])


def _in_slow_spell(took: Floats, moves: Floats, delays: Delays, resolution: float) -> Mask:
    """Mark the steady gaps that lie in a stretch which is clearly slower than the run can go."""
    for_noise = (delays.noise * moves.sum() / took.sum() / _PRECISION) ** 2
    for_clock = resolution / took.mean() / _PRECISION
    count = max(int(len(took) // max(_SPELL, for_noise, for_clock)), 1)
    stretch = np.arange(len(took)) * count // len(took)
    steps = np.bincount(stretch, moves)
    paces = np.bincount(stretch, took) / steps
    quickest, quick = np.quantile(paces, [0.05, 0.25], method="lower")
    margin = np.clip(_BEYOND_NOISE * (1 - quickest / quick), *_SLOWER) if count > 20 else _SLOWER[1]
    return np.asarray(paces - resolution / steps > quick * (1 + margin))[stretch]
