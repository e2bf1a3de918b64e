"""Each policy's chance of being best, and its expected regret, over the uncertain inputs."""

from collections.abc import Mapping

import numpy as np

from simcluster.decide.ranking import Ranking
from simcluster.scenario.model.sets import SETS
from simcluster.stats.drivers import SetSums, effect_by_set
from simcluster.stats.estimates import Floats

_ROUNDING = 1e-12


def chances(ranking: Ranking, draws: Mapping[str, Floats]) -> list[tuple[float, float]] | None:
    """Return for each candidate the share of the sets in which it is best, and its mean regret.

    A candidate is judged by what it would give on average with a set's values, and not by the
    faults that it met there. Candidates that cannot be told apart in a set share it. With too few
    sets to tell the inputs' effects from noise, return None.
    """
    count, leaders = min(map(len, ranking.scores)), ranking.leaders
    first, sets = ranking.scores[leaders[0]], np.arange(count) % SETS
    sign, leading = -1 if first.lower_is_better else 1, np.divide(*first.totals(count))
    expected = []
    for index, own in enumerate(ranking.scores):
        gaps = sign * (np.divide(*own.totals(count)) - leading)
        if (effect := effect_by_set(draws, SetSums.of(sets, gaps))) is None:
            return None
        mean = effect if index in leaders and not effect.any() else effect + gaps.mean()
        if index not in leaders and not _is_ahead_somewhere(gaps, mean[sets]):
            mean = np.minimum(mean, -2 * _ROUNDING)
        expected.append(mean)
    regrets = np.max(expected, axis=0) - expected
    wins = regrets < _ROUNDING
    shares = (wins / wins.sum(axis=0)).mean(axis=1)
    # Rounded, since the last digits of a fit depend on how many threads BLAS has.
    return list(zip(shares.round(4).tolist(), regrets.mean(axis=1).round(10).tolist(), strict=True))


def _is_ahead_somewhere(gaps: Floats, expected: Floats) -> bool:
    """Return whether a rival beat the leader by two standard errors where it is expected to.

    A trend that is only extrapolated past 0 is no evidence that the order ever changes.
    """
    ahead = expected > 0
    return bool(gaps[ahead].sum() > 2 * np.sqrt(np.square(gaps - expected)[ahead].sum()))
