"""Run replications: draw their timelines in batches, and hand each batch to an engine."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from simcluster.analytic.forms import expected_end
from simcluster.compiled import interruptible
from simcluster.engines import kernel, reference
from simcluster.engines.limits import check_limits, with_checkpoint_limit
from simcluster.engines.plan import Plan, make_plan
from simcluster.engines.trace import Trace
from simcluster.errors import InputError, RunError
from simcluster.ledger import BY_SOURCE, FIELDS, NS, Ledgers
from simcluster.scenario.derived.plugins import with_code
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.sets import SETS
from simcluster.scenario.parsing.drawing import drawn_scenarios
from simcluster.serving.availability import Columns, replicate_serving
from simcluster.structs import concatenate
from simcluster.study.compiling import compile_both
from simcluster.study.execution import Simulator
from simcluster.timeline import Sampler
from simcluster.timeline.draws import nanoseconds
from simcluster.timeline.inputs import timeline_inputs
from simcluster.timeline.records import Timelines

_EVENTS_A_BATCH = 40_000
"""The events to draw at once: enough to hide Python's overhead, few enough for the CPU cache."""
_FEWEST_A_BATCH, _MOST_EVENTS_A_BATCH = 8, 500_000
"""Bounds on a batch of a large cluster, whose replications share costly tables."""
_ROOM_TO_FINISH, _ENOUGH_TO_LEARN = 1.25, 8


@dataclass
class Prepared:
    """A checked scenario's plan, and what else its replications share."""

    plan: Plan
    engine: Simulator
    """The engine to use: SimPy if asked for, or if a custom schedule cannot be compiled."""
    timeline_inputs: Hashable
    until: float
    """The time up to which faults are drawn at first. It affects speed, and never a result."""


def prepare(scenario: Scenario, engine: Simulator = "kernel") -> Prepared:
    """Return a scenario ready to simulate. Raise `InputError` if it passes the engine's limits."""
    return _prepare(with_code(scenario), engine)


@lru_cache(maxsize=8192)
def _prepare(scenario: Scenario, engine: Simulator) -> Prepared:
    plan, likely_end = make_plan(scenario), expected_end(scenario)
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
    """Return each scenario's ledgers, drawing a timeline once for all that share it."""
    found = _sample_by_sample(
        partial(_replicate_exact, engine), [*map(with_code, scenarios)], replications
    )
    return [Ledgers(**tables) for tables in found]


def serve(scenarios: Sequence[Scenario], replications: range) -> Sequence[Columns]:
    """Simulate each serving scenario, and return its measures by replication."""
    return _sample_by_sample(
        lambda cases, own: [replicate_serving(case, own) for case in cases], scenarios, replications
    )


def _sample_by_sample(
    run: Callable[[Sequence[Scenario], range], Sequence[Columns]],
    scenarios: Sequence[Scenario],
    replications: range,
) -> Sequence[Columns]:
    """Call `run` once for each sample of the uncertain inputs, and merge the rows in order."""
    if not any(scenario.uncertain for scenario in scenarios) or not replications:
        return run(scenarios, replications)
    drawn = list(map(drawn_scenarios, scenarios))
    found: list[Columns] = [{} for _ in scenarios]
    for first in range(min(SETS, len(replications))):
        own = replications[first::SETS]
        cases = [each[own.start] for each in drawn]
        try:
            parts = run(cases, own)
        except InputError as error:
            uncertain, seed = next((s.uncertain, s.run.seed) for s in scenarios if s.uncertain)
            raise uncertain.blamed(error.problems, uncertain.draws_in(seed, own.start)) from None
        for whole, part in zip(found, parts, strict=True):
            for name, rows in part.items():
                if not first:
                    whole[name] = np.empty((len(replications), *rows.shape[1:]), rows.dtype)
                whole[name][first::SETS] = rows
    return found


def _replicate_exact(
    engine: Simulator, scenarios: Sequence[Scenario], replications: range
) -> list[Columns]:
    sharing: dict[Hashable, list[int]] = defaultdict(list)
    for index, scenario in enumerate(scenarios):
        sharing[prepare(scenario, engine).timeline_inputs].append(index)
    found: dict[int, Ledgers] = {}
    for indices in sharing.values():
        run = partial(_replicate, [scenarios[index] for index in indices], replications, engine)
        found.update(zip(indices, run() if engine == "simpy" else interruptible(run), strict=True))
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
    return [concatenate(each) for each in batches]


def _run(
    scenario: Scenario,
    plan: Plan,
    engine: Simulator,
    timelines: Timelines,
    batch: range,
    until: float,
) -> Ledgers:
    """Return a batch's ledgers, drawing a longer timeline for any run that outlasts its own."""
    run = kernel.run if engine == "kernel" else reference.run
    ledgers = run(plan, timelines, nanoseconds(min(until, scenario.run.horizon)))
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
    """Return when the last job of each replication ended."""
    return (ledgers["wall"] + [job.start for job in plan.jobs]).max(axis=1)


def trace(
    scenario: Scenario, replication: int, max_spans: int = 200_000, *, compare: bool = True
) -> Trace:
    """Trace one replication on the SimPy model, and check that the kernel gives the same ledger."""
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
