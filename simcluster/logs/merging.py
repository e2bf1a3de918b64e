"""Group faults that are close together in time, so that each group counts as one."""

import numpy as np
from numpy.typing import NDArray

_FEW = 4


def group_leaders(times: NDArray[np.float64], window: float) -> NDArray[np.int64]:
    """Return the index of each group's first fault. A group takes all within `window` of it.

    `times` are sorted. Groups are not chained, or a busy cluster's log would be one fault.
    """
    leads = np.append(times > np.append(-np.inf, times[:-1] + window), True)
    # Each run of close faults is walked from its first; all runs at once while there are many.
    walkers = np.flatnonzero(leads[:-1] & ~leads[1:])
    while len(walkers) > _FEW:
        walkers = times.searchsorted(times[walkers] + window, side="right")
        walkers = walkers[~leads[walkers]]
        leads[walkers] = True
    for index in walkers:
        while not leads[index := times.searchsorted(times[index] + window, side="right")]:
            leads[index] = True
    return np.flatnonzero(leads[:-1])
