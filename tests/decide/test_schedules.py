"""What theory says of the lazy and adaptive schedules, and of the ceiling above them."""

import math

import pytest

import simcluster
from simcluster.decide.compare import with_foresight
from simcluster.decide.trials import simulated
from simcluster.study.execution import Execution
from tests.decide.helpers import KERNEL, LLAMA_MTBF, case, lumpy_goodput

YOUNG = math.sqrt(2 * 60 * 10_800)


def lazy(shape):
    return {"kind": "lazy", "shape": shape}


def adaptive(memory):
    return {"kind": "adaptive", "memory": memory}


def timed(name, interval, schedule="fixed", **more):
    return case(name, checkpoint__interval=interval, checkpoint__schedule=schedule, **more)


def rivals(name, **more):
    schedules = [
        "fixed",
        lazy(0.6),
        lazy(0.9),
        lazy(0.98),
        adaptive(2),
        adaptive(20),
        adaptive(500),
    ]
    intervals = ("13 min", "young", "daly")
    return [timed(name, every, schedule, **more) for every in intervals for schedule in schedules]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("interval", "shape", "expected"),
    [(YOUNG, 1, 0.8638), (YOUNG, 0.6, 0.8434), (0.71 * YOUNG, 0.82, 0.8663)],
)
def test_lumpy_weibull_matches_the_renewal_formula(interval, shape, expected):
    scenario = timed("lumpy-weibull", f"{interval} s", lazy(shape) if shape < 1 else "fixed")
    found = simulated([scenario], range(1000), Execution(workers=1))[0].estimate()
    for value in (expected, lumpy_goodput(interval, shape)):
        assert found.mean == pytest.approx(value, abs=4 * found.standard_error)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_optimize_tunes_a_lazy_schedule(seed):
    scenario = timed("lumpy-weibull", "young", lazy(0.6))
    found = simcluster.optimize(scenario, seed=seed, replications=30, **KERNEL).data["optimize"]
    assert lumpy_goodput(found["interval_s"], found["shape"]) >= 0.8660


@pytest.mark.slow
def test_no_schedule_beats_optimal_under_exponential_faults():
    year = {"run__horizon": "1 y"}
    cases = [timed("llama3-sync", "optimal", **year), *rivals("llama3-sync", **year)]
    optimal, *others = simulated(cases, range(300), Execution(workers=1))
    assert not any(other.beats(optimal, 4) for other in others)
    assert optimal.beats(others[1], 4)


def test_adaptive_recovers_from_a_start_ten_times_too_long():
    year, long = {"run__horizon": "1 y"}, "11090 s"
    starts = [("optimal", "fixed"), (long, adaptive(20)), (long, "fixed")]
    cases = [timed("llama3-sync", *start, **year) for start in starts]
    optimal, adapting, stuck = simulated(cases, range(100), Execution(workers=1))
    assert optimal.mean - adapting.mean < 0.005 < 0.2 < optimal.mean - stuck.mean


@pytest.mark.parametrize("name", ["llama3-sync", "lumpy-weibull", "bursts", "llama3-async-lag"])
def test_no_schedule_beats_the_ceiling_in_any_replication(name):
    cases = rivals(name, run__horizon="2 d")
    ceiling, *others = simulated(
        [with_foresight(cases[0]), *cases], range(300), Execution(workers=1)
    )
    assert all((other.totals()[0] <= ceiling.totals()[0]).all() for other in others)


def test_the_ceiling_matches_its_formula():
    # Between two interruptions it keeps all but the recovery and one pause.
    ceiling = simulated([with_foresight(case("llama3-sync"))], range(500), Execution(workers=1))[
        0
    ].estimate()
    expected = LLAMA_MTBF * math.exp(-540 / LLAMA_MTBF) / (LLAMA_MTBF + 120)
    assert ceiling.mean == pytest.approx(expected, abs=4 * ceiling.standard_error + 1e-4)
