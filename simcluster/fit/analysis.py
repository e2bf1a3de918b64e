"""A log with the models fitted to it, from which the summary, scenario and plots are made."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from simcluster.fit import repairs
from simcluster.fit.fleet import LoggedFleet
from simcluster.fit.model_choice import ModelChoice, choose
from simcluster.fit.repairs import KaplanMeier
from simcluster.fit.sources import FittedSource
from simcluster.fit.uncertainty import bound_warnings
from simcluster.logs.fault_log import FaultLog, LogOptions
from simcluster.scenario.model import Cluster, Delay
from simcluster.units import format_duration
from simcluster.units.text import counted


@dataclass(frozen=True)
class LogAnalysis:
    """A fault log and the models fitted to it. `Fit.data` has the figures as plain data."""

    log: FaultLog
    """The log as it was read. `fleet.log` differs for a log of jobs: it has no idle time."""
    nodes: int
    options: LogOptions
    fleet: LoggedFleet
    choice: ModelChoice
    repairs: KaplanMeier | None
    repair: Delay | None
    requeues: KaplanMeier | None
    cluster: Cluster
    """The base scenario's cluster or an assumed one, with a scope for each block that fails."""
    sources: list[FittedSource]
    """The chosen model's failure sources, with the scope names of `cluster`."""

    @classmethod
    def of(
        cls, log: FaultLog, nodes: int, options: LogOptions, base: Cluster | None = None
    ) -> LogAnalysis:
        """Return the analysis of the log of a fleet of `nodes` nodes."""
        fleet = LoggedFleet.of(log, nodes)
        seen, repair = repairs.repair_times(log, fleet.resolution) or (None, None)
        requeues = None
        if log.usage and len(gaps := log.usage.requeue_gaps):
            requeues = repairs.durations(gaps, gaps >= 0)
        choice = choose(fleet)
        placed = choice.on(base, nodes)
        return cls(log, nodes, options, fleet, choice, seen, repair, requeues, *placed)

    def doubts(self, whole_log: bool) -> list[str]:
        """Return a warning for each parameter of the scenario that the log could not pin down.

        Slow bursts count only with `whole_log`, since a forecast leaves them out.
        """
        found = [d for s in self.sources if whole_log or not s.has_slow_bursts for d in s.doubts]
        for key, spread in repairs.measured_spread(self.repair or Delay()).items():
            found += bound_warnings(f"the {key} of repair times", spread, f"{spread.mean:.3g}")
        return found

    @property
    def dates(self) -> tuple[datetime, datetime] | None:
        """When the window begins and ends, or None if the log's times are bare numbers."""
        start, end = self.log.origin, self.log.date(self.log.length)
        return (start, end) if start and end else None

    @property
    def extent(self) -> str:
        """The number of faults and of nodes, and the window, as a phrase."""
        faults, nodes = counted(len(self.log.times), "fault"), counted(self.nodes, "node")
        dates = ", {:%Y-%m-%d} to {:%Y-%m-%d}".format(*self.dates) if self.dates else ""
        return f"{faults} on {nodes} over {format_duration(self.log.length, 4)}{dates}"
