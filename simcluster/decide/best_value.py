"""`optimize --key`: the best value of a key, the best count of spares, or a target's value."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, groupby, pairwise
from typing import Any, Literal

from simcluster.decide.candidates import AS_WRITTEN, BEST, Request, how_to_set, with_policies
from simcluster.decide.choice import choice_of
from simcluster.decide.contests import headline_field, stored_outcomes
from simcluster.decide.curve import FLAT, Curve
from simcluster.decide.objective import Objective
from simcluster.decide.ranking import rank
from simcluster.decide.savings import savings
from simcluster.decide.search_findings import (
    BestSpares,
    BestValue,
    Demand,
    KeyValue,
    SparesAsWritten,
    SparesPoint,
    TargetAsWritten,
    TargetPoint,
    TargetValue,
    ValuePoint,
)
from simcluster.decide.searched_key import SearchedKey
from simcluster.decide.trials import PRECISE, THOROUGH, Trials
from simcluster.errors import InputError, Problem
from simcluster.scenario.model import Replay, Scenario
from simcluster.scenario.parsing.loading import override
from simcluster.stats.outcomes import Outcomes, cost_basis
from simcluster.store.result import StoredResult
from simcluster.study.bills import billed_gpus

NODES, RACKS = SPARES = ("cluster.spare_nodes", "cluster.spare_racks")
_DEMANDS: dict[str, Demand] = {"work": "most", "tokens": "most", "deadline": "earliest"}


def demand_of(key: str) -> Demand | None:
    """Return what is sought of a key that says what a job must do, or None for any other key.

    Less work is always cheaper and sooner, so the question is how much of it fits.
    """
    section, *_, name = key.split(".")
    return _DEMANDS.get(name) if section in ("job", "jobs") else None


def best_value(
    key: SearchedKey, objective: Objective, request: Request
) -> tuple[StoredResult, BestValue]:
    """Find the best value that meets the requirements, and run it beside the file's own."""
    info, demand = key.info, demand_of(key.info.key)
    trials = Trials(key.scenario, PRECISE, request.execution, objective, gives_up=True)
    curve = Curve(key.variable(trials.count), trials, objective)
    best = _most_demanding(curve, 1 if demand == "most" else -1) if demand else _best(curve, key)
    command = f"optimize --key {info.key}{objective.flags}"
    result, outcomes = _confirmed(key, BEST, best, command, request)
    choice = choice_of(rank(outcomes, objective))
    if demand:
        policies = sorted(choice.policies, key=lambda each: each.policy != BEST)
        leaders = [BEST] if all(check.met for check in policies[0].checks) else []
        choice = choice.model_copy(update={"policies": policies, "leaders": leaders})
    bounds = {curve.values[0]: info.low, curve.values[-1]: info.high}
    return result, BestValue(
        question="value",
        key=info.key,
        demand=demand,
        value=best if curve.meets(best) else None,
        shown=key.described(best),
        written=_described(key, info.value),
        at_an_end=bounds.get(best, best) != best != info.value,
        settings=key.settings(best),
        choice=choice,
        cost_per=cost_basis(list(curve.scores.values())),
        curve=[
            ValuePoint(
                **dict(key.described(value)),
                objective=curve.scores[value].estimate(),
                eligible=curve.meets(value),
            )
            for value in curve.values
        ],
        search_replications=trials.count,
    )


def _most_demanding(curve: Curve, side: int) -> float:
    """Return the highest (1) or lowest (-1) value that meets the requirements, or the nearest."""
    curve.bracket(lambda value: curve.meets(value) == (side * value < side * curve.start))
    if not curve.meets(surest := curve.best):
        return surest
    last = next(v for v in curve.values[::-side] if curve.meets_as_surely(v, surest))
    return curve.crossing(last, side, lambda value: curve.meets_as_surely(value, surest))


def _best(curve: Curve, key: SearchedKey) -> float:
    """Return the optimum. Of values as good as it, the cheapest to rent wins, then the nearest.

    A key such as a bandwidth gains a little for ever, so there `FLAT` counts as being as good.
    """
    best, info = curve.maximize(), key.info
    if not curve.meets(best):
        return best
    ends = [end for end in (curve.values[0], curve.values[-1]) if info.low < end < info.high]
    endless = any(map(curve.as_good_as(best, FLAT), ends))
    good = curve.as_good_as(best, FLAT if endless else 0.0)

    def holds(value: float) -> bool:
        return good(value) and not (info.value and curve.beats(curve.start, value))

    def place(value: float) -> tuple[float, float]:
        case = curve.variable.set_to(value)
        gpus = sum(billed_gpus(case, job) for job in case.jobs)
        return gpus * (case.cluster.gpu_hour_cost or 1), abs(value - curve.start)

    if curve.objective.by == "cost" and len({place(value)[0] for value in curve.values}) > 1:
        return best
    best = min(filter(holds, curve.values), key=place, default=best)
    at = curve.values.index(best)
    toward = min(curve.values[max(at - 1, 0) : at + 2], key=place)
    tied = endless or curve.objective.by == "deadline"
    return (
        curve.crossing(best, 1 if toward > best else -1, holds) if tied and toward != best else best
    )


def best_spares(key: SearchedKey, request: Request) -> tuple[StoredResult, BestSpares]:
    """Find the count with the best goodput over all GPUs paid for, and run it beside the file's."""
    cluster, name = key.scenario.cluster, key.info.key
    nodes = cluster.nodes_per_rack if name == RACKS else 1
    trials = Trials(key.scenario, THOROUGH, request.execution, gives_up=True)
    variable = replace(key.variable(trials.count, cluster.nodes // nodes), patience=1)
    curve = Curve(variable, trials, figure=Outcomes.paid_goodput)
    best = curve.maximize()
    flat = curve.flat_range(best)
    result, (written, chosen) = _confirmed(key, BEST, best, f"optimize --key {name}", request)
    as_written: dict[str, Any] = {"value": None, "goodput": written.estimate()}
    if cluster.spare_nodes is not None:  # unlimited spares cannot be bought, so they are no rival
        written_rows, rows = result.record.rows_by_variant()
        as_written |= dict(
            savings(rows, written_rows),
            value=cluster.spare_nodes // nodes,
            paid_goodput=written.paid_goodput().estimate(),
            loses=chosen.paid_goodput().minus(written.paid_goodput()),
        )
    return result, BestSpares(
        question="spares",
        key=name,
        value=round(best),
        goodput=chosen.estimate(),
        paid_goodput=chosen.paid_goodput().estimate(),
        flat_range=list(map(round, flat)),
        settings=key.settings(best),
        as_written=SparesAsWritten(**as_written),
        curve=[
            SparesPoint(value=round(value), paid_goodput=curve.scores[value].estimate())
            for value in curve.values
        ],
        search_replications=trials.count,
    )


def require_useful_spares(scenario: Scenario, key: str) -> None:
    """Raise InputError unless a count of these spares has both a cost and a use."""
    if scenario.cluster.billing == "held":
        cause = "with billing: held a spare costs nothing, so more are never worse"
        hint = f"weigh them with {how_to_set('cluster.billing', 'all')}"
        raise InputError(Problem(cause, hint, key))
    if key == NODES and scenario.jobs and scenario.jobs[0].nodes_per_rack:
        raise InputError(Problem("the job is bound to racks", f"optimize {RACKS}", key))
    hardware = [f for f in override(scenario, {key: 1}).failures if f.kind == "hardware"]
    timed = [f for f in hardware if f.repair or isinstance(f.arrivals, Replay)]
    if not timed and not (hardware and scenario.cluster.reentry.test):
        cause = "no hardware fault keeps a node out, so a spare would never be used"
        hint = f"give a source a repair time, as in {how_to_set('failures.NAME.repair', '1d')}"
        raise InputError(Problem(cause, hint, key))


def target_value(
    key: SearchedKey, target: float, request: Request
) -> tuple[StoredResult, TargetValue]:
    """Find every value at which goodput crosses a target, and run the nearest beside the file's."""
    trials = Trials(key.scenario, PRECISE, request.execution, gives_up=True)
    curve, serving = Curve(key.variable(trials.count), trials), key.scenario.serving

    def reaches(value: float) -> bool:
        return curve.scores[value].mean >= target

    curve.bracket(lambda value: not reaches(value) and curve.is_beaten(value))
    # A peak between the values tried may reach a target that none of them does.
    if not reaches(curve.best) and all(curve.is_beaten(curve.values[end]) for end in (0, -1)):
        curve.maximize()
    pairs, outermost = list(combinations(curve.values, 2)), (curve.values[0], curve.values[-1])
    rises = any(curve.beats(higher, lower, 4) for lower, higher in pairs)
    falls = any(curve.beats(lower, higher, 4) for lower, higher in pairs)
    ranges = [
        [
            None if end == limit else curve.crossing(end, side, reaches)
            for side, end, limit in zip((-1, 1), (run[0], run[-1]), outermost, strict=True)
        ]
        for run in [list(run) for hit, run in groupby(curve.values, reaches) if hit]
    ]
    outcome: Literal["reached", "always", "unreachable"]
    if crossings := [end for ends in ranges for end in ends if end is not None]:
        outcome, shown = "reached", min(crossings, key=lambda value: abs(value - curve.start))
    elif ranges:
        outcome, shown = "always", min(curve.values, key=lambda value: curve.scores[value].mean)
    else:
        outcome, shown = "unreachable", curve.best
    name = {"reached": "at target", "always": "worst", "unreachable": "best"}[outcome]
    command = f"optimize --key {key.info.key} --target {100 * target:.10g}%"
    result, (written, final) = _confirmed(key, name, shown, command, request)
    ends = (next(_clear_of_target(curve, shown, side, target), None) for side in (-1, 1))
    interval = [_described(key, end and key.info.round(end)) for end in ends]
    return result, TargetValue(
        question="target",
        key=key.info.key,
        target=target,
        outcome=outcome,
        reachable=outcome != "unreachable",
        value=shown if crossings else None,
        **headline_field(serving, final),
        shown=key.described(shown),
        settings=key.settings(shown),
        value_interval=interval if crossings else None,
        reached_in=[[_described(key, end) for end in ends] for ends in ranges],
        monotone=not (rises and falls),
        as_written=TargetAsWritten(
            at=_described(key, key.info.value), **headline_field(serving, written)
        ),
        curve=[
            TargetPoint(**dict(key.described(v)), **headline_field(serving, curve.scores[v]))
            for v in curve.values
        ],
        search_replications=trials.count,
    )


def _clear_of_target(curve: Curve, crossing: float, side: int, target: float) -> Iterator[float]:
    """Yield the values on one side of a crossing at which goodput is a margin of error away."""
    half = curve.scores[crossing].estimate().margin
    values = [value for value in curve.values[::side] if side * value >= side * crossing]
    gaps = [curve.scores[value].mean - target for value in values]
    if abs(gaps[0]) >= half:
        yield crossing
    for (near, before), (far, after) in pairwise(zip(values, gaps, strict=True)):
        if abs(after) >= half:
            yield near + (math.copysign(half, after) - before) / (after - before) * (far - near)


def _confirmed(
    key: SearchedKey, name: str, value: float, command: str, request: Request
) -> tuple[StoredResult, list[Outcomes]]:
    """Run the scenario as written and with a value, on replications that no search has seen."""
    study = with_policies(key.scenario, {AS_WRITTEN: {}, name: key.settings(value)})
    result = request.run(study, command, None)
    return result, list(stored_outcomes(result))


def _described(key: SearchedKey, value: float | None) -> KeyValue | None:
    return None if value is None else key.described(value)
