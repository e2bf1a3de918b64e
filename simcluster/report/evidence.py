"""The tables of `simcluster validate` without a scenario."""

from collections.abc import Iterator, Sequence

from simcluster.report.blocks import Block, Cell, Section, Table, Text, quiet
from simcluster.report.text import points
from simcluster.units import format_duration
from simcluster.validation.checks import Check
from simcluster.validation.departures import MTBF, PAUSE, RESTART, Departure
from simcluster.validation.evidence import Evidence
from simcluster.validation.first_order import Limit

_GROUPS = {
    "published": "the presets' and Daly's published figures",
    "presets": "each preset, simulated",
    "daly": "Daly's goodput, sync checkpoints",
    "young": "the first-order goodput, where it is close",
    "lost work": "the work that faults roll back",
    "ledger": "the buckets add up to wall time",
    "exact": "the exact goodput: lag, detection, random restarts",
    "fixed work": "the wall time of fixed work",
    "renewal": "the renewal formula, Weibull gaps",
    "fault counts": "the faults of Weibull fleets and bursts",
    "bursts": "the variance of bursty counts",
    "simpy": "the SimPy model's ledger equals the kernel's",
}
_FAILURES_SHOWN = 10


def evidence_blocks(evidence: Evidence) -> Iterator[Block]:
    """Yield the tables and the verdict that `simcluster validate` prints with no scenario."""
    checks = evidence.checks
    note = f"within {evidence.standard_errors:.1f} standard errors, plus a run's start and end"
    yield Section("Where Young and Daly's assumptions hold", [_groups(checks)], note)
    note = "MTBF {}, pause {}, restart {}; in points of goodput".format(
        *map(format_duration, (MTBF, PAUSE, RESTART))
    )
    rows = [row for departure in evidence.departures for row in _departure(departure)]
    yield Section("Where they do not", [Table([""] * 6, rows, right=range(1, 6))], note)
    limits = _limits(evidence.first_order_limits)
    yield Section("The first-order formula", [limits], "is over a point off beyond these limits")
    if failed := [check for check in checks if not check.agrees]:
        yield Section("Disagreements", [_failures(failed)], "the largest first")
        yield from ("", Text(f"{len(failed):,} of {len(checks):,} checks disagree.", "bad"))
    else:
        yield from ("", Text(f"All {len(checks):,} checks agree.", "good"))


def _groups(checks: list[Check]) -> Table:
    rows: list[list[Cell]] = []
    for group, meaning in _GROUPS.items():
        verdicts = [check.agrees for check in checks if check.group == group]
        count = Text(f"{sum(verdicts)} of {len(verdicts)}", "" if all(verdicts) else "bad")
        rows.append([group, count, quiet(meaning)])
    return Table(("check", "agree", ""), rows, right=[1])


def _departure(departure: Departure) -> Iterator[Sequence[Cell]]:
    levels = departure.levels
    yield [Text(departure.title, "strong"), *[""] * len(levels)]
    yield [quiet(f"  {departure.axis}"), *(quiet(f"{level.value:g}") for level in levels)]
    yield ["  error", *(points(level.error) for level in levels)]
    yield ["  regret", *(f"{100 * max(0.0, level.regret.loss.mean):.2f}" for level in levels)]


def _limits(limits: list[Limit]) -> Table:
    pauses = ["pause ÷ MTBF", *(f"{limit.pause_over_mtbf:.2g}" for limit in limits)]
    recoveries = ["recovery ÷ MTBF", *(f"{limit.recovery_over_mtbf:.3f}" for limit in limits)]
    return Table([""] * len(pauses), [pauses, recoveries], right=range(1, len(pauses)))


def _failures(failed: list[Check]) -> Table:
    def excess(check: Check) -> float:
        return abs(check.simulated - check.expected) / (check.tolerance or 1e-100)

    rows = [
        [check.name, f"{check.expected:.6g}", f"{check.simulated:.6g}", f"{check.tolerance:.2g}"]
        for check in sorted(failed, key=excess, reverse=True)[:_FAILURES_SHOWN]
    ]
    return Table(("check", "expected", "simulated", "tolerance"), rows, right=[1, 2, 3])
