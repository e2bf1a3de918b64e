"""Each policy's chance of being best, and its expected regret, over the uncertain inputs."""

from collections.abc import Mapping, Sequence

import numpy as np

from simcluster.scenario.model.sets import SETS
from simcluster.stats.drivers import Floats, SetSums, expected_by_set
from simcluster.stats.samples import Sample

_ROUNDING = 1e-12


def chances(
    samples: Sequence[Sample], draws: Mapping[str, Floats], lowest_best: bool = False
) -> list[tuple[float, float]]:
    """For each sample: the share of the sets in which it is best, and its mean gap to the best.

    A policy is judged by what it would give on average with a set's values, not by its luck there.
    Those that tie in a set share it.
    """
    count = min(map(len, samples))
    ratios = np.array([np.divide(*sample.totals(count)) for sample in samples])
    ratios = -ratios if lowest_best else ratios
    sets, gaps = np.arange(count) % SETS, ratios - ratios[ratios.mean(axis=1).argmax()]
    expected = np.array([expected_by_set(draws, SetSums.of(sets, gap)) for gap in gaps])
    regrets = expected.max(axis=0) - expected
    wins = regrets < _ROUNDING
    shares = (wins / wins.sum(axis=0)).mean(axis=1)
    # Rounded, since the last digits of a fit depend on how many threads BLAS has.
    return list(zip(shares.round(4).tolist(), regrets.mean(axis=1).round(10).tolist(), strict=True))
