"""`optimize` for spare nodes or racks: the count with the best goodput over all GPUs paid for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from simcluster import analytic
from simcluster.decide import tuning
from simcluster.decide.candidates import AS_WRITTEN, BEST, Request, how_to_set, with_policies
from simcluster.decide.contests import stored_outcomes
from simcluster.decide.peak_search import Curve, flat_range, peak
from simcluster.decide.savings import savings
from simcluster.decide.search_findings import BestSpares, SparesAsWritten, SparesPoint
from simcluster.decide.trials import Trials
from simcluster.errors import InputError, Problem
from simcluster.scenario.model import Replay, Scenario
from simcluster.scenario.parsing.loading import override
from simcluster.stats.outcomes import Outcomes
from simcluster.store.result import StoredResult

NODES, RACKS = SPARES = ("cluster.spare_nodes", "cluster.spare_racks")
_PATIENCE = 1.5
"""A trial ends at this many times the time that the work needs with ample spares."""


def best_spares(scenario: Scenario, key: str, request: Request) -> tuple[StoredResult, BestSpares]:
    """Search for the best count, and run it beside the file's own."""
    require_useful_spares(scenario, key)
    cluster = scenario.cluster
    nodes = cluster.nodes_per_rack if key == RACKS else 1
    curve, trials = _spares_curve(scenario, key, cluster.nodes // nodes, request)
    best = _best(curve, cluster.nodes // nodes)
    flat = flat_range(curve, best, tuning.FLAT)
    settings = {key: round(best) - 1}
    study = with_policies(scenario, {AS_WRITTEN: {}, BEST: settings})
    result = request.run(study, f"optimize --key {key}", {AS_WRITTEN, BEST})
    (written, chosen), (written_rows, rows) = (
        list(stored_outcomes(result)),
        result.record.rows_by_variant(),
    )
    paid = chosen.paid_goodput()
    as_written: dict[str, Any] = {
        "value": cluster.spare_nodes and cluster.spare_nodes // nodes,
        "goodput": written.estimate(),
    }
    if scenario.cluster.spare_nodes is not None:  # unlimited spares have no price
        written = written.paid_goodput()
        as_written |= {"paid_goodput": written.estimate(), "loses": paid.minus(written)}
        as_written |= dict(savings(rows, written_rows))
    return result, BestSpares(
        question="spares",
        key=key,
        value=settings[key],
        goodput=chosen.estimate(),
        paid_goodput=paid.estimate(),
        flat_range=[round(end) - 1 for end in flat],
        settings=settings,
        as_written=SparesAsWritten(**as_written),
        curve=[
            SparesPoint(value=round(value) - 1, paid_goodput=sample.estimate())
            for value, sample in sorted(curve.tried.items())
        ],
        search_replications=trials.count,
    )


def require_useful_spares(scenario: Scenario, key: str) -> None:
    """Raise InputError unless there is something to weigh in a count of these spares."""
    if scenario.cluster.billing == "held":
        cause = "with billing: held a spare costs nothing, so more are never worse"
        hint = f"weigh them with {how_to_set('cluster.billing', 'all')}"
        raise InputError(Problem(cause, hint, key))
    if key == NODES and scenario.jobs and scenario.jobs[0].nodes_per_rack:
        raise InputError(Problem("the job is bound to racks", f"optimize {RACKS}", key))
    hardware = [failure for failure in scenario.failures if failure.kind == "hardware"]
    timed = [f for f in hardware if f.repair or isinstance(f.arrivals, Replay)]
    if not timed and not (hardware and scenario.cluster.reentry.test):
        cause = "no hardware fault keeps a node out, so a spare would never be used"
        hint = f"give a source a repair time, as in {how_to_set('failures.NAME.repair', '1d')}"
        raise InputError(Problem(cause, hint, key))


def _best(curve: Curve, parts: int) -> float:
    """Double the count until even flawless jobs could not pay for it, then look closely."""
    count = 0
    curve.visit([1])
    while count < parts and parts / (parts + count) > curve.tried[curve.highest()].mean:
        count = 2 * count or 1
        curve.visit([count + 1])
    return peak(curve, curve.highest())


def _spares_curve(
    scenario: Scenario, key: str, most: int, request: Request
) -> tuple[Curve, Trials]:
    """Paid goodput along the count plus one, as the search is logarithmic and 0 is a count."""
    trials = Trials.sized_for(scenario, tuning.THOROUGH, request.execution)
    # Starved of spares, fixed work would crawl on to the horizon, at great cost and to no purpose.
    horizon = min(scenario.run.horizon, _PATIENCE * analytic.expected_end(scenario))
    run = replace(scenario.run, horizon=horizon)

    def measure(values: Sequence[float]) -> list[Outcomes]:
        cases = [replace(override(scenario, {key: round(v) - 1}), run=run) for v in values]
        return [each.paid_goodput() for each in trials(cases)]

    return Curve(1, most + 1, round, measure), trials
