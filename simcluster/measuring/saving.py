"""How a measured run should save its checkpoints, in closed form and as its trainer's settings."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from simcluster.decide.trainers import (
    TRAINERS,
    Saving,
    Trainer,
    TrainerAdvice,
    as_settings,
    roundest,
)
from simcluster.measuring.accounting import Account
from simcluster.measuring.calibration import Calibration
from simcluster.measuring.scenario_file import range_factor
from simcluster.units import MINUTE
from simcluster.units.text import counted

FEWEST_FAULTS = 5
"""Fewer say too little of their rate for advice to rest on it."""
_UNSEEN_WRITE = 5 * MINUTE
"""The most that a margin allows for a background write which the log does not rule out."""
_FLAT = 1e-3
"""Intervals whose goodputs differ by less than this share are equally good."""
_P995 = 2.576
"""The standard deviations from the middle of a 99% range to its ends."""
_TWO_DIGITS = np.unique(np.outer(range(1, 100), 10 ** np.arange(9)))
_LIMITS = np.linspace(0.99, 1.01, 21)
"""The factors by which the time that an allocation trains may differ from the measured one."""


def trainer_advice(run: Account, model: Calibration, named: Trainer | None) -> TrainerAdvice | None:
    """Return the settings for the `named` trainer or the log's own, or None if there is neither."""
    if not (trainer := named or next((t for t in TRAINERS if t.title == run.log.format), None)):
        return None
    # A job that saves at its limit has a margin already, and its log does not show the limit.
    limit = model.sure_limit if model.sure_limit and not model.sure_limit.save else None
    if limit and trainer.at_limit:
        model = replace(model, allocation=limit._replace(save=True))
    steps, cost = advised_interval(model), model.cost
    notes = [f"The job now saves every {counted(model.interval, 'step')}."]
    if steps is None:
        notes = [f"There is no advice on the save interval, since {_why_no_interval(model)}."]
    elif steps == model.interval:
        notes = ["That is the job's present interval: no other is clearly better."]
    elif limit and trainer.at_limit:
        notes.append("The new interval counts on that last save.")
    if model.sure_limit and not limit:
        notes.append("The job already saves before its time limit, so keep that margin.")
    is_async = bool(cost.write or run.log.settings.async_save)
    saving = Saving(
        steps,
        is_async=is_async,
        save_s=cost.stall + min(_longest_write(model), math.inf if is_async else _UNSEEN_WRITE),
        step_s=model.step_time + float(run.pausing.max()),
        limit_s=limit.limit if limit else None,
        start_s=model.start_up,
    )
    return as_settings(trainer, saving, notes)


def advised_interval(model: Calibration) -> int | None:
    """Return a round save interval in steps, or None if the log cannot say which is best.

    It is the run's own, unless another is better at both ends of the range of the fault rate.
    """
    if _why_no_interval(model):
        return None
    tried = _TWO_DIGITS[100 * model.mtbf / model.step_time + 1 >= _TWO_DIGITS]
    best = max(map(int, tried), key=lambda steps: _efficiency(model, steps))
    top = _efficiency(model, best)
    steps = roundest(best, lambda each: _efficiency(model, each) >= top * (1 - _FLAT / 2))
    ends = [range_factor(model.sigma) ** side for side in (-1, 1)]
    surely = all(_efficiency(model, steps, k) > _efficiency(model, model.interval, k) for k in ends)
    gains = _efficiency(model, model.interval) < top * (1 - _FLAT)
    if not (gains and surely):
        return model.interval
    return _safe_interval(model, steps) if model.possible_limit else steps


def _safe_interval(model: Calibration, steps: int) -> int:
    """Return `steps`, or an interval nearer to the run's own if that one could lose.

    It is tried over the fault rate's 99% range, with and without the possible time limit.
    """
    cases = model, replace(model, allocation=model.possible_limit)
    rates = [math.exp(side * _P995 * model.sigma) for side in (-1, 1)]

    def least_gain(each: int) -> float:
        return min(
            _efficiency(case, each, k) - _efficiency(case, model.interval, k)
            for case, k in product(cases, rates)
        )

    if least_gain(steps) > 0:
        return steps
    low, high = sorted((steps, model.interval))
    between = [int(each) for each in _TWO_DIGITS if low < each < high]
    safest = max([model.interval, *between], key=least_gain)
    gain = least_gain(safest)
    return roundest(safest, lambda each: least_gain(each) > gain / 2) if gain else safest


def _why_no_interval(model: Calibration) -> str:
    if not (model.cost.stall and model.knows_stall):
        return "the log does not show what a save costs"
    if model.presumed:
        return "the log does not show the work that stops lose"
    if model.fails:
        return "stops have gone back past the last save"
    if not model.knows_pauses:
        return "some pauses may be waits for a background write, which more saves would lengthen"
    if model.stops < FEWEST_FAULTS and not (model.sure_limit and model.sure_limit.save is False):
        return f"the log has {counted(model.stops, 'fault')}, and advice needs {FEWEST_FAULTS}"
    return ""


def _efficiency(model: Calibration, steps: int, fault_factor: float = 1.0) -> float:
    """Return the goodput with this interval, up to a factor that the interval does not change."""
    work = steps * model.step_time / (1 - sum(model.overheads.values()))
    write = _longest_write(model)
    cycle = max(work, write) + model.cost.stall
    rate = max(1 - model.lossless, 1e-9) * fault_factor / model.mtbf
    kept = work * rate / math.expm1(min(rate * cycle, 700))
    if not (limit := model.allocation) or limit.save:
        return kept
    # Without a fault since its start, an allocation always ends at the same point of a cycle.
    faults = min(limit.limit * fault_factor / model.mtbf, 700)
    unbroken = 1.0 if limit.requeues else math.exp(-faults)
    reached = faults / math.expm1(faults) if limit.requeues else 1.0
    unsaved = float(((limit.limit * _LIMITS - model.start_up - write) % cycle).mean())
    lost = unbroken * unsaved + (1 - unbroken) * cycle / 2
    return kept * max(1 - reached * lost / limit.limit, 0)


def _longest_write(model: Calibration) -> float:
    return model.cost.write_range[1] if model.cost.write_range else model.cost.write
