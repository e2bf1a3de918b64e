"""Scenarios with known answers: worked by hand, replayed, or given by a formula."""

import numpy as np
import pytest

from simcluster.analytic import job_terms
from simcluster.ledger import BUCKETS, NS
from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.parsing.loading import load, loads
from tests.engines.helpers import CASES, as_lists, expected, ledgers_of, mean_and_error

BOTH_ENGINES = pytest.mark.parametrize("engine", ["simpy", "kernel"])

REPLAY = """
cluster: {nodes: 400}
failures: {recorded: {log: fault_trace.json, log_nodes: 400}}
checkpoint: {interval: 90 min, stall: 5 min}
recovery: {detection: 2 min, reschedule: 3 min, restart: 10 min}
run: {horizon: 348 d}
"""
REPLAYED = {
    "wall_s": 30067200.0,
    "ledger_s": {
        "productive": 26895859.68,
        "lost_work": 1236143.52,
        "checkpoint_stall": 1496685.12,
        "detection": 59400.0,
        "reschedule": 89100.0,
        "restart": 290011.68,
    },
    "faults": 583,
    "interruptions": 495,
    "checkpoints": 4980,
}


def assert_matches(ledgers, job, answer):
    answer = dict(answer)
    times = dict.fromkeys(BUCKETS, 0.0) | answer.pop("ledger_s")
    times |= {name[:-2]: answer.pop(name) for name in list(answer) if name.endswith("_s")}
    assert {name: ledgers[name][0, job] / NS for name in times} == pytest.approx(times, abs=1e-3)
    counts = {name: count or 0 for name, count in answer.items()}
    assert {name: ledgers[name][0, job] for name in counts} == counts


@BOTH_ENGINES
@pytest.mark.parametrize(
    "path",
    sorted([*CASES.glob("scripted/*.yaml"), *CASES.glob("worked/*.yaml")]),
    ids=lambda path: path.stem,
)
def test_scripted_case(path, engine):
    scenario, answers = load(path), expected(path.parent.name)[path.stem]
    ledgers = ledgers_of(scenario, engine=engine)
    for index, job in enumerate(scenario.jobs):
        assert_matches(ledgers, index, answers[job.name])


@BOTH_ENGINES
def test_real_trace(real_trace, engine):
    scenario = loads(REPLAY, {"failures.recorded.log": str(real_trace)})
    ledgers = ledgers_of(scenario, engine=engine)
    assert_matches(ledgers, 0, REPLAYED)
    assert round(ledgers["productive"][0, 0] / ledgers["wall"][0, 0], 6) == 0.894525


@BOTH_ENGINES
def test_an_outage_is_blamed_on_its_own_source(engine):
    ledgers = ledgers_of(load(CASES / "scripted/rack-outage.yaml"), engine=engine)
    crash, power = 40 + 30 + 90 + 120, 3500
    assert ledgers.source_loss[0, 0].tolist() == [crash * NS, power * NS]
    assert ledgers.source_faults[0, 0].tolist() == [2, 1]


@pytest.mark.parametrize("name", sorted(expected("random")))
def test_random_case(name):
    scenario, answers = load(CASES / f"random/{name}.yaml"), expected("random")[name]
    ledgers, job = ledgers_of(scenario, scenario.run.replications), scenario.jobs[0]
    wall, faults = ledgers["wall"][:, 0] / NS, ledgers["faults"][:, 0]
    measured = {
        "goodput": (*mean_and_error(ledgers["productive"][:, 0] / NS / wall), _allowance(scenario)),
        "faults": (*mean_and_error(faults), 0),
        "wall_s": (*mean_and_error(wall), 0),
        "interval_s": (intervals(scenario, job).durable, 0, 1e-3),
        "fault_variance_over_mean": (np.var(faults) / max(np.mean(faults), 1), 0, 0.3667),
    }
    for figure, answer in answers.items():
        mean, error, allowance = measured[figure]
        assert abs(mean - answer) <= 4 * error + allowance, figure


def _allowance(scenario):
    """How far a finite run may lie from the long-run goodput."""
    if not scenario.failures:
        return 0
    terms = job_terms.terms(scenario, scenario.jobs[0])
    cycle = intervals(scenario, scenario.jobs[0]).durable + terms.pause
    left_over = terms.deaf_squared / (2 * (terms.mtbf + terms.deaf))
    return (cycle + terms.lag + terms.deaf + terms.redo + left_over) / scenario.run.horizon


@pytest.mark.parametrize("name", sorted(expected("random")))
def test_first_replications_of_a_random_case_are_equal_on_simpy(name):
    scenario = load(CASES / f"random/{name}.yaml")
    assert as_lists(ledgers_of(scenario, 2, "simpy")) == as_lists(ledgers_of(scenario, 2))
