"""A log together with the size of the fleet that it covers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcluster.errors import InputError, Problem, argument
from simcluster.logs import FaultLog, Usage

Floats = NDArray[Any]
"""NumPy cannot tell a type checker that arithmetic on them gives floats again."""
Codes = NDArray[np.int64]
_MOSTLY_KNOWN = 0.9
"""The share of the faults whose node must be known for the nodes' histories to be used."""


@dataclass(frozen=True)
class Fleet:
    """Nodes that were all watched for the whole of the log."""

    log: FaultLog
    nodes: int
    resolution: float
    """The step in which the log's times move, and at least a second."""
    tracks_nodes: bool = True
    """False if the log's nodes are stand-ins, whose histories mean nothing."""

    @classmethod
    def of(cls, log: FaultLog, nodes: int) -> Fleet:
        """The fleet of this size. Raises `InputError` if the log shows that it was larger."""
        if len(log.node_names) > nodes:
            cause = f"the log names {len(log.node_names):,} nodes, more than {nodes:,}"
            hint = "give the size of the whole fleet, and count a replaced node's names once"
            raise InputError(Problem(cause, hint, argument("nodes")))
        steps = np.diff(np.round(log.times * 1e6).astype(np.int64))
        # A few gaps can share a divisor by chance, and no clock is coarser than a day.
        resolution = min(max(float(np.gcd.reduce(steps, initial=0)) / 1e6, 1.0), 86_400.0)
        if log.details and log.details.usage:
            return cls._always_busy(log, log.details.usage, nodes, resolution)
        known = log.details.located.mean() if log.details else 1.0
        return cls(log, nodes, resolution, tracks_nodes=bool(known >= _MOSTLY_KNOWN))

    @classmethod
    def _always_busy(cls, log: FaultLog, usage: Usage, nodes: int, resolution: float) -> Fleet:
        """A log of jobs as a fleet that is always busy: time is rescaled by the nodes in use.

        Quiet nights would otherwise look like bursts, and idle nodes like reliable ones.
        """
        mean_busy = usage.node_seconds[-1] / log.length
        if mean_busy > 1.001 * nodes:
            cause = f"the jobs ran on {mean_busy:,.1f} nodes on average, more than {nodes:,}"
            raise InputError(Problem(cause, "give the size of the whole fleet", argument("nodes")))
        busy = max(1, round(mean_busy))
        even = replace(
            log,
            length=float(usage.node_seconds[-1]) / busy,
            times=np.interp(log.times, usage.times, usage.node_seconds) / busy,
            nodes=np.arange(len(log.times)) % busy,
            node_names=tuple(map(str, range(busy))),
        )
        return cls(even.sealed(), busy, resolution, tracks_nodes=False)

    @property
    def faults(self) -> int:
        return len(self.log.times)

    @property
    def distinct_times(self) -> int:
        return int(np.count_nonzero(np.diff(self.log.times))) + 1

    @property
    def node_seconds(self) -> float:
        return self.nodes * self.log.length

    @property
    def node_mtbf(self) -> float:
        return self.node_seconds / self.faults

    def halves(self) -> tuple[Fleet, Fleet]:
        """The same fleet in the first half of the window, and in the second."""
        middle = self.log.length / 2
        first, second = self.log.between(0, middle), self.log.between(middle, self.log.length)
        return replace(self, log=first), replace(self, log=second)

    def only(self, kept: NDArray[np.bool_]) -> Fleet:
        """The same fleet and window, with only some of the faults."""
        return replace(self, log=self.log.only(kept))

    def periods(self, count: int, chosen: Codes | slice = slice(None)) -> Codes:
        """For each chosen fault, which of `count` equal stretches of the window it is in."""
        shares = self.log.times[chosen] * (count / self.log.length)
        return np.minimum(shares.astype(np.int64), count - 1)
