"""Checks of the simulator against every closed form, where that form's assumptions hold."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from simcluster.analytic.forms import closed_forms
from simcluster.analytic.formulas import (
    burst_dispersion,
    daly_goodput,
    fixed_work_wall,
    lost_work_share,
    renewal_goodput,
    weibull_renewals,
    weibull_survival,
    young_goodput,
)
from simcluster.ledger import BUCKETS, NS, Ledgers
from simcluster.scenario.derived.interval_rules import optimal_interval
from simcluster.scenario.model import (
    Burst,
    Checkpoint,
    Delay,
    Failure,
    Recovery,
    Scenario,
    Schedule,
)
from simcluster.stats.estimates import Estimate, ratio
from simcluster.study.execution import Execution
from simcluster.study.runner import simulate
from simcluster.units import DAY, HOUR, MINUTE, format_duration
from simcluster.validation.checks import CLUSTER, Check, Setup, compare, faults, mean, restart

MTBFS = (15 * MINUTE, HOUR, 3 * HOUR, 10 * HOUR, 30 * HOUR, 100 * HOUR)
PAUSES = (2, 15, 60, 300)
RESTARTS = (0, 2 * MINUTE, 15 * MINUTE)
INTERVAL_FACTORS = (1 / 4, 1, 4)
"""Intervals, as multiples of the best."""

_FAULTS = 2000
"""The expected number of faults in one replication."""
_MORE = 10
"""Cases with a tenth of those faults get this many times the replications."""
_FIRST_ORDER_LOSS = 0.05
"""The first-order formula is checked where it puts the loss below this."""
_SIMPY_STRIDE = 19
"""A prime, so that every axis of the grid varies in the sample."""
_SIMPY_INTERVALS = 2000


class GridPoint(NamedTuple):
    """One combination of MTBF, checkpoint pause, restart time and interval, in seconds."""

    mtbf: float
    pause: float
    restart: float
    interval: float

    def __str__(self) -> str:
        return "M {}, δ {}, R {}, τ {}".format(*map(format_duration, self))


def grid() -> list[GridPoint]:
    """Return every combination of MTBF, pause, restart time and interval that is checked."""
    return [
        GridPoint(mtbf, pause, restart, factor * optimal_interval(pause, mtbf))
        for mtbf, pause, restart, factor in product(MTBFS, PAUSES, RESTARTS, INTERVAL_FACTORS)
    ]


def sync_checkpoints(setup: Setup) -> Iterator[Check]:
    """Yield checks of simulated goodput and lost work against Daly's and Young's formulas."""
    points = grid()
    cases = [_sync_case(setup, point) for point in points]
    for point, case, ledgers in zip(points, cases, setup.simulate(*cases), strict=True):
        name, terms = str(point), (point.interval, point.pause, point.mtbf, point.restart)
        allowance = closed_forms(case, case.jobs[0]).allowance(case.run.horizon)
        goodput = _share(ledgers, "productive")
        yield compare("daly", name, daly_goodput(*terms), goodput, allowance)
        lost = lost_work_share(*terms)
        yield compare("lost work", name, lost, _share(ledgers, "lost_work"), allowance)
        young = young_goodput(*terms)
        if 1 - young < _FIRST_ORDER_LOSS:  # It is never off by more than the square of its loss.
            yield compare("young", name, young, goodput, allowance + (1 - young) ** 2)
        if point.mtbf == MTBFS[0]:
            spent = sum(ledgers[bucket].mean() for bucket in BUCKETS) / NS
            yield compare("ledger", name, case.run.horizon, spent, allowance=1e-6)


def async_checkpoints(setup: Setup) -> Iterator[Check]:
    """Yield checks of the exact formula with async writes, detection and random restarts."""
    points = grid()
    cases = [_async_case(setup, point, index) for index, point in enumerate(points)]
    for point, case, ledgers in zip(points, cases, setup.simulate(*cases), strict=True):
        forms = closed_forms(case, case.jobs[0])
        assert forms.exact is not None, forms.reason
        allowance = forms.allowance(case.run.horizon)
        yield compare("exact", str(point), forms.exact, _share(ledgers, "productive"), allowance)


def fixed_work(setup: Setup) -> Iterator[Check]:
    """Yield checks of the mean wall time of a job with a fixed amount of work."""
    for point in grid()[1::9]:
        work, detection = 40.5 * point.mtbf, point.mtbf / 20
        checkpoint = Checkpoint(point.interval, stall=Delay(point.pause))
        recovery = restart(point.mtbf / 10, detection)
        case = setup.case(_source(point), checkpoint, recovery, 100 * work, work=work)
        wall = mean(setup.simulate(case, times=_MORE)[0]["wall"][:, 0] / NS)
        terms = point.interval, point.pause, point.mtbf, detection, point.mtbf / 10
        name = f"wall time (s), {point._replace(restart=point.mtbf / 10)}"
        yield compare("fixed work", name, fixed_work_wall(work, *terms), wall)


def weibull_gaps(setup: Setup) -> Iterator[Check]:
    """Yield checks of goodput against the renewal formula, for Weibull gaps between faults."""
    mtbf, interval, pause, redo = 3 * HOUR, 19 * MINUTE, 60, 10 * MINUTE
    for shape, (lag, lazy) in product((0.5, 0.6, 0.8, 1.5, 3), ((0, 1), (300, 1), (0, 0.7))):
        schedule = Schedule() if lazy == 1 else Schedule("lazy", lazy)
        checkpoint = Checkpoint(
            interval, "async" if lag else "sync", Delay(pause), lag, schedule=schedule
        )
        source = faults(mtbf, "cluster", shape=shape)
        case = setup.case(source, checkpoint, restart(redo), _FAULTS * mtbf)
        survival = weibull_survival(mtbf, shape)
        expected = renewal_goodput(
            survival, mtbf, interval, pause, redo=redo, lag=lag, lazy_shape=lazy
        )
        # A lazy schedule's last interval is longer, but on average not as long as the MTBF.
        allowance = ((interval if lazy == 1 else mtbf) + pause + lag + redo) / case.run.horizon
        goodput = _share(setup.simulate(case)[0], "productive")
        name = f"shape {shape}, {checkpoint.mode}, {schedule.kind} schedule"
        yield compare("renewal", name, expected, goodput, allowance)


def fault_counts(setup: Setup) -> Iterator[Check]:
    """Yield checks of the number of faults in new and old Weibull fleets, and in bursts."""
    mtbf, horizon, delay = 3 * HOUR, 54 * DAY, 20 * MINUTE

    def counts(**arrivals: object) -> np.ndarray:
        source = faults(mtbf, "gpu", "faults", **arrivals)
        case = setup.case(source, Checkpoint(19 * MINUTE, stall=Delay(60)), restart(600), horizon)
        return setup.simulate(case, times=_MORE)[0]["faults"][:, 0]

    for shape in (0.5, 0.7, 1.0, 1.5):
        due = CLUSTER.gpus * weibull_renewals(horizon, mtbf * CLUSTER.gpus, shape)
        new, settled = counts(shape=shape, age=0.0), counts(shape=shape)
        yield compare("fault counts", f"a new fleet of shape {shape}", due, mean(new))
        name = f"a settled fleet of shape {shape}"
        yield compare("fault counts", name, horizon / mtbf, mean(settled))
    for followers in (0.5, 2, 8):
        seen, name = counts(burst=Burst(followers, delay, "rack")), f"{followers} followers"
        yield compare("fault counts", f"bursts with {name}", horizon / mtbf, mean(seen))
        due = burst_dispersion(followers)
        # The bursts that straddle the run's two ends are counted only in part.
        dispersion, allowance = ratio((seen - seen.mean()) ** 2, seen), due * 2 * delay / horizon
        yield compare("bursts", f"variance ÷ mean with {name}", due, dispersion, allowance)


def both_engines(setup: Setup) -> Iterator[Check]:
    """Yield checks that SimPy and the compiled kernel give equal ledgers on part of the grid."""
    for index, point in list(enumerate(grid()))[::_SIMPY_STRIDE]:
        for mode, case in (
            ("sync", _sync_case(setup, point)),
            ("async", _async_case(setup, point, index)),
        ):
            horizon = min(case.run.horizon, _SIMPY_INTERVALS * point.interval)
            short = replace(case, run=replace(case.run, horizon=horizon))
            (kernel,) = simulate([short], range(2), Execution("kernel"))
            (simpy,) = simulate([short], range(2), Execution("simpy"))
            unequal = int(np.count_nonzero(kernel.values != simpy.values))
            yield compare("simpy", f"ledger entries that differ, {mode}, {point}", 0, unequal)


def _sync_case(setup: Setup, point: GridPoint) -> Scenario:
    checkpoint = Checkpoint(
        point.interval, stall=Delay(point.pause / 2), write_time=point.pause / 2
    )
    return setup.case(_source(point), checkpoint, restart(point.restart), _FAULTS * point.mtbf)


def _async_case(setup: Setup, point: GridPoint, index: int) -> Scenario:
    time = point.restart
    restarts = (
        Delay(time),
        Delay(time, "exponential"),
        Delay(time, "lognormal", sigma=1.0),
        Delay(time, "weibull", shape=0.7),
        Delay(time, "uniform", half_width=time),
    )
    recovery = Recovery(Delay(60), Delay(94, "exponential"), restarts[index % 5], Delay(20))
    checkpoint = Checkpoint(
        point.interval, "async", Delay(point.pause), write_time=0.6 * point.interval
    )
    return setup.case(_source(point), checkpoint, recovery, _FAULTS * point.mtbf)


def _source(point: GridPoint) -> Failure:
    """Return a failure source for a grid point, named so that each MTBF has its own faults."""
    return faults(point.mtbf, name=f"every {point.mtbf} s")


def _share(ledgers: Ledgers, bucket: str) -> Estimate:
    return ratio(ledgers[bucket][:, 0], ledgers["wall"][:, 0])
