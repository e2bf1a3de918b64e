"""Run replications: draw their timelines in batches, and hand each batch to an engine."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from simcluster import analytic
from simcluster.compiled import interruptible
from simcluster.engines import kernel
from simcluster.engines.limits import check_limits, with_checkpoint_limit
from simcluster.engines.plan import Plan, make_plan
from simcluster.engines.trace import Trace
from simcluster.errors import RunError
from simcluster.ledger import BY_SOURCE, FIELDS, NS, Ledgers
from simcluster.scenario.derived.plugins import with_code
from simcluster.scenario.model import Scenario
from simcluster.scenario.parsing.drawing import drawn_scenarios
from simcluster.study.compiling import compile_both
from simcluster.study.execution import Simulator
from simcluster.study.sets import Columns, set_by_set
from simcluster.timeline import Sampler, timeline_inputs
from simcluster.timeline.draws import nanoseconds
from simcluster.timeline.records import Timelines

_EVENTS_A_BATCH = 40_000
"""Enough to hide the cost of a call from Python, and few enough to stay in the CPU's cache."""
_FEWEST_A_BATCH, _MOST_EVENTS_A_BATCH = 8, 500_000
"""A large cluster's tables cost a seventh of a replication to allocate, so several share them."""
_SOON_OVER_S = 1.0
"""Ctrl-C can wait for a call this short, which spares it a thread and a twentieth of its cost."""
_ROOM_TO_FINISH, _ENOUGH_TO_LEARN = 1.25, 8


@dataclass
class Prepared:
    """A scenario that has been checked, with what its replications share."""

    plan: Plan
    engine: Simulator
    """The one asked for, unless the kernel cannot call a schedule of the user's."""
    timeline_inputs: Hashable
    until: float
    """How far to draw: the horizon, or past the likely end of fixed work. It changes no result,
    and follows the replications that have been run."""
    pace_s: float = math.inf
    """What a replication took last time."""


def prepare(scenario: Scenario, engine: Simulator = "kernel") -> Prepared:
    """Raises `InputError` if a replication would be more than the engine can do."""
    return _prepare(with_code(scenario), engine)


@lru_cache(maxsize=8192)
def _prepare(scenario: Scenario, engine: Simulator) -> Prepared:
    plan, likely_end = make_plan(scenario), analytic.expected_end(scenario)
    engine = "simpy" if engine == "simpy" or plan.uncompiled() else "kernel"
    check_limits(scenario, plan, likely_end, stepwise=engine == "simpy")
    plan = with_checkpoint_limit(plan, likely_end, stepwise=engine == "simpy")
    return Prepared(plan, engine, timeline_inputs(scenario), _with_room(scenario, likely_end))


def _with_room(scenario: Scenario, end: float) -> float:
    last_start = max(job.start for job in scenario.jobs)
    return min(scenario.run.horizon, last_start + _ROOM_TO_FINISH * (end - last_start))


def replicate(
    scenarios: Sequence[Scenario], replications: range, engine: Simulator = "kernel"
) -> list[Ledgers]:
    """The ledgers of each scenario. Those that share a timeline have it drawn once."""
    found = set_by_set(
        partial(_replicate_exact, engine), [*map(with_code, scenarios)], replications
    )
    return [Ledgers(**tables) for tables in found]


def _replicate_exact(
    engine: Simulator, scenarios: Sequence[Scenario], replications: range
) -> list[Columns]:
    sharing: dict[Hashable, list[int]] = defaultdict(list)
    for index, scenario in enumerate(scenarios):
        sharing[prepare(scenario, engine).timeline_inputs].append(index)
    found: dict[int, Ledgers] = {}
    for indices in sharing.values():
        group, began = [scenarios[index] for index in indices], time.monotonic()
        run, first = partial(_replicate, group, replications, engine), prepare(group[0], engine)
        direct = engine == "simpy" or first.pace_s * len(replications) < _SOON_OVER_S
        found.update(zip(indices, run() if direct else interruptible(run), strict=True))
        first.pace_s = (time.monotonic() - began) / max(len(replications), 1)
    return [vars(found[index]) for index in range(len(scenarios))]


def _replicate(scenarios: list[Scenario], replications: range, engine: Simulator) -> list[Ledgers]:
    if engine == "kernel":
        compile_both()
    prepared = [prepare(scenario, engine) for scenario in scenarios]
    batches: list[list[Ledgers]] = [[] for _ in scenarios]
    sampler = None
    while replications:
        until = max(each.until for each in prepared)
        if sampler is None or not 0.9 * sampler.until_s < until <= sampler.until_s:
            sampler = Sampler(scenarios[0], until)
        events = sampler.expected_events + 10
        fewest = min(_FEWEST_A_BATCH, _MOST_EVENTS_A_BATCH / events)
        size = int(max(1, fewest, _EVENTS_A_BATCH / events))
        batch, replications = replications[:size], replications[size:]
        timelines = sampler.draw(batch)
        for scenario, own, done in zip(scenarios, prepared, batches, strict=True):
            done.append(_run(scenario, own.plan, own.engine, timelines, batch, sampler.until_s))
            if len(batch) >= _ENOUGH_TO_LEARN and all(job.work for job in scenario.jobs):
                late = np.quantile(_ends(own.plan, done[-1]), 0.98) / NS
                own.until = min(scenario.run.horizon, 1.05 * late)
    return [Ledgers.join(each) for each in batches]


def _run(
    scenario: Scenario,
    plan: Plan,
    engine: Simulator,
    timelines: Timelines,
    batch: range,
    until: float,
) -> Ledgers:
    """A replication that runs off the end of what was drawn is run again on twice as much."""
    ledgers = _engine(engine)(plan, timelines, nanoseconds(min(until, scenario.run.horizon)))
    if until >= scenario.run.horizon:
        return ledgers
    if late := np.flatnonzero(_ends(plan, ledgers) >= nanoseconds(until)).tolist():
        sampler = Sampler(scenario, min(2 * until, scenario.run.horizon))
        # Where many are late, one call for the whole batch is quicker than a call for each.
        for rows in (
            [slice(None)] if 4 * len(late) > len(batch) else [slice(n, n + 1) for n in late]
        ):
            drawn = sampler.draw(batch[rows])
            again = _run(scenario, plan, engine, drawn, batch[rows], sampler.until_s)
            for name, table in vars(ledgers).items():
                table[rows] = getattr(again, name)
    return ledgers


def _ends(plan: Plan, ledgers: Ledgers) -> np.ndarray:
    """When the last job of each replication ended."""
    return (ledgers["wall"] + [job.start for job in plan.jobs]).max(axis=1)


def _engine(name: Simulator) -> Callable[[Plan, Timelines, int], Ledgers]:
    if name == "kernel":
        return kernel.run
    from simcluster.engines import reference

    return reference.run


def trace(
    scenario: Scenario, replication: int, max_spans: int = 200_000, *, compare: bool = True
) -> Trace:
    """One replication on the SimPy model, whose ledger must be the kernel's."""
    from simcluster.engines import reference

    scenario = with_code(scenario)
    compare = compare and prepare(scenario).engine == "kernel"
    if compare:
        interruptible(compile_both)
    if scenario.uncertain:
        scenario = drawn_scenarios(scenario)[replication]
    plan, until = prepare(scenario).plan, prepare(scenario).until
    # Nearly every event makes a row, so a trace seldom reaches further than this.
    until *= min(1.0, 1.2 * max_spans / (Sampler(scenario, until).expected_events + 1))
    while True:
        draw = partial(Sampler(scenario, until).draw, range(replication, replication + 1))
        timelines, horizon = interruptible(draw), nanoseconds(until)
        sources = scenario.failures, scenario.stragglers
        traced = reference.run_traced(plan, timelines, horizon, *sources, max_spans)
        if until >= scenario.run.horizon or _ends(plan, traced.ledgers)[0] < horizon:
            break
        until = min(2 * until, scenario.run.horizon)
    if compare:
        fast = interruptible(partial(kernel.run, plan, timelines, traced.cut_at or horizon))
        _require_equal(traced.ledgers, fast, f"{scenario.name}, replication {replication}")
    return traced


def _require_equal(simpy: Ledgers, fast: Ledgers, what: str) -> None:
    differing = [field for field in FIELDS if not np.array_equal(simpy[field], fast[field])]
    differing += [
        table
        for table in BY_SOURCE
        if not np.array_equal(getattr(simpy, table), getattr(fast, table))
    ]
    if differing:
        raise RunError(
            f"{what}: the two engines disagree on {', '.join(differing)}. This is a bug in "
            "simcluster: please report it with the scenario, and do not rely on its results."
        )
