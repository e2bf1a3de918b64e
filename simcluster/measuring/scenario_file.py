"""The scenario of a measured run, as a file that a person can read and edit."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from simcluster.logs.table import Floats
from simcluster.measuring.calibration import Calibration
from simcluster.scenario.model import Cluster, Scenario
from simcluster.scenario.model.cluster import UNKNOWN
from simcluster.scenario.model.ranges import Z_95
from simcluster.scenario.model.tree import KeyPath
from simcluster.scenario.parsing.loading import from_mapping
from simcluster.scenario.parsing.yaml_text import write_yaml
from simcluster.units import HOUR, YEAR, format_duration
from simcluster.units.text import counted

_MOST_VALUES = 200
_LONGEST = 100 * YEAR
_BEST_GPU_MTBF = 200_000 * HOUR
"""Four times that of Llama 3's run."""
_UNSIZED = "The job's size is unknown. For GPU-hours, cost or another size, measure with --gpus."
_ASSUMED = 0.4
"""The standard deviation of the log of a figure that had to be assumed: about half to double."""


class Extent(NamedTuple):
    """How much of a run a scenario covers: a number of `steps`, or else `seconds`."""

    seconds: float
    steps: int | None = None
    begins: datetime | None = None
    with_ranges: bool = True
    """Whether to write the ranges of what the log leaves uncertain."""


Setting = tuple[str, Any, str]
"""A scenario's dotted key, its value, and the comment beside it."""


def scenario_text(
    model: Calibration, extent: Extent, heading: str, interval_from: str, gpus: int | None
) -> str:
    """Return the scenario as commented YAML. `interval_from` says how the interval is known.

    Given the job's `gpus`, its faults are those of each GPU, so that its size can be changed.
    """
    tree, comments = _nested(_settings(model, extent, interval_from, gpus))
    lines = (heading, _scaling(model, extent) if gpus else _UNSIZED)
    return write_yaml(tree, comments | {(): "\n".join(lines)})


def scenario_of(model: Calibration, extent: Extent) -> Scenario:
    """Return the scenario that `scenario_text` writes for an unknown size."""
    return from_mapping(_nested(_settings(model, extent, "", None))[0], name="measured")


def _scaling(model: Calibration, extent: Extent) -> str:
    """Return the sentences that say what a change of the cluster's size does."""
    faults = "Every fault is taken to scale with cluster.gpus, though those of software may not."
    if not model.stops:
        faults += " The log shows none, so their rate is assumed."
    else:
        faults += " `mtbf` counts running time, so faults during a stop rightly add no other."
    pace = "The step time stays, as when the batch grows with the GPUs."
    if extent.steps:
        pace = "Twice the GPUs take each step in half the time, so an interval in steps shortens."
    return (
        f"{faults} {pace} Time limits, queue waits, recovery, the pause for a save and the shares"
        " of other pauses stay. At another size, find the interval again with `optimize`."
    )


def _nested(settings: Iterable[Setting]) -> tuple[dict[str, Any], dict[KeyPath, str]]:
    """Return the settings as nested sections, and their comments by path."""
    tree: dict[str, Any] = {}
    comments: dict[KeyPath, str] = {}
    for key, value, comment in settings:
        # Under `uncertain`, a dotted key is one name.
        *sections, name = path = tuple(key.split(".", 1 if key.startswith("uncertain") else -1))
        reduce(lambda parent, each: parent.setdefault(each, {}), sections, tree)[name] = value
        if comment:
            comments[path] = comment
    return tree, comments


def range_factor(sigma: float) -> float:
    """Return the 95th percentile of a lognormal factor whose log has this standard deviation."""
    return math.exp(Z_95 * sigma)


def _settings(
    model: Calibration, extent: Extent, interval_from: str, gpus: int | None
) -> Iterator[Setting]:
    yield "cluster.gpus", gpus or UNKNOWN, ""
    if gpus and gpus % Cluster.gpus_per_node:
        yield "cluster.gpus_per_node", math.gcd(gpus, Cluster.gpus_per_node), "so as to fit"
    yield from _job(model, extent, gpus)
    yield from _checkpoint(model, interval_from)
    yield from _failures(model, gpus)
    yield "other_stops", "none", "the log has seen the stops of this run"
    yield from _recovery(model)
    if extent.with_ranges:
        yield from _uncertain(model, gpus)
    if not extent.steps:
        yield "run.horizon", _duration(extent.seconds, 6), "as long as the log"
    if extent.begins:
        yield "run.begins", f"{extent.begins:%Y-%m-%d %H:%M:%S}", "when the log ends"


def _job(model: Calibration, extent: Extent, gpus: int | None) -> Iterator[Setting]:
    yield "job.step_time", _duration(model.step_time, 6), "without pauses"
    if extent.steps:
        yield "job.work", f"{extent.steps} steps", "what is left"
    if extent.steps and gpus:
        yield "job.work_gpus", gpus, "the size at which the step time was measured"
    for name, share in model.overheads.items():
        yield f"job.overheads.{name}", f"{share:.3%}", "of training time"
    if limit := model.allocation:
        yield "job.allocation.limit", _duration(limit.limit, 6), "how long each job ran"
        yield "job.allocation.queue", _delay(limit.queue), "the wait for each new allocation"
        yield "job.allocation.save", "yes" if limit.save else "no", "whether it saves at the limit"


def _checkpoint(model: Calibration, interval_from: str) -> Iterator[Setting]:
    stall, write, bounds = model.cost
    # Only a duration can have a range.
    guess = _duration(model.interval * model.step_time, 6)
    interval = guess if model.assumes_interval else f"{model.interval} steps"
    yield "checkpoint.interval", interval, interval_from
    yield "checkpoint.stall", _duration(stall), "measured" if stall else "none was seen"
    if write:
        yield "checkpoint.mode", "async", ""
        yield "checkpoint.write_time", _duration(write), "estimated" if bounds else "measured"
    if model.fails:
        yield "checkpoint.fails", f"{model.fails:.2%}", "since rollbacks went past the last save"


def _failures(model: Calibration, gpus: int | None) -> Iterator[Setting]:
    seen = f"{counted(model.stops, 'stop')} in {format_duration(model.running)} of running time"
    scope, parts = ("gpu", gpus) if gpus else ("cluster", 1)
    seen += f" on {counted(gpus, 'GPU')}" if gpus else ""
    if model.lossless < 1:
        mtbf = _duration(parts * min(model.mtbf / (1 - model.lossless), _LONGEST))
        yield "failures.stops.scope", scope, ""
        yield "failures.stops.mtbf", mtbf, seen if model.stops else f"assumed, from {seen}"
    if model.lossless:
        key, gap = "failures.stops_that_lose_no_work", min(model.mtbf / model.lossless, _LONGEST)
        yield f"{key}.scope", scope, ""
        yield f"{key}.kind", "planned", "the job saves before it stops"
        yield f"{key}.mtbf", _duration(parts * gap), f"{model.lossless:.0%} of the {seen}"


def _recovery(model: Calibration) -> Iterator[Setting]:
    said = "each fault's downtime, as measured" if model.stops else "assumed"
    if model.presumed:
        said += f", less {format_duration(model.presumed)} for lost work that the log does not show"
    yield "recovery.reschedule", _delay(model.reschedule), said
    for name, values in (("restart", model.restart), ("restore", model.restore)):
        if values.any():
            yield f"recovery.{name}", _delay(values), "as measured"
    if (limit := model.allocation) and limit.requeues:
        rung, then = {"name": "requeue", "requeue": "yes"}, "so the queue comes on top"
        if limit.faults_skip_queue:
            rung, then = rung | {"queue": "0 s"}, "but reschedule is its whole wait"
        yield "recovery.ladder", [rung], f"a fault ends the allocation, {then}"


def _uncertain(model: Calibration, gpus: int | None) -> Iterator[Setting]:
    def times(sigma: float, up_to: float = 0.0) -> dict[str, str]:
        return {"times": f"{1 / range_factor(sigma):.4g} to {max(range_factor(sigma), up_to):.4g}"}

    few = f"a 90% range for a rate that is measured from {counted(model.stops, 'fault')}"
    # A small pilot without a fault cannot rule out GPUs as good as any.
    up_to = _BEST_GPU_MTBF / (gpus * model.mtbf) if gpus and not model.stops else 0.0
    yield "uncertain.failures.*.mtbf", times(model.sigma, up_to), few
    # Beside a wide range for the faults, a drift of the step time does not matter.
    down = model.reschedule.mean() / (model.reschedule.mean() + model.mtbf)
    if not model.stops or model.pace_sigma > down * model.sigma / 5:
        yield "uncertain.job.step_time", times(model.pace_sigma), "how much it has drifted"
    if (limit := model.allocation) and limit.sigma * limit.queue.mean() > limit.limit / 1000:
        waits = f"its mean is measured from {counted(len(limit.queue), 'wait')}"
        yield "uncertain.job.allocation.queue", times(limit.sigma), waits
    if model.assumes_interval:
        yield "uncertain.checkpoint.interval", times(_ASSUMED), "the log does not show it"
    if model.presumed:
        yield "uncertain.checkpoint.fails", _uniform("0%", "10%"), "the log hides lost work"
    if model.cost.write and (bounds := model.cost.write_range) and bounds[1] > bounds[0] + 1:
        ends = _uniform(*(_duration(max(each, 1e-3), 6) for each in bounds))
        yield "uncertain.checkpoint.write_time", ends, "what the rollbacks allow"


def _uniform(least: str, most: str) -> dict[str, str]:
    return {"distribution": "uniform", "min": least, "max": most}


def _duration(seconds: float, digits: int = 4) -> str:
    return format_duration(round(seconds, 6), digits).replace(",", "")


def _delay(values: Floats) -> str | dict[str, Any]:
    """Return measured times as a scenario's delay. Many are averaged down to 200 values."""
    values = np.sort(values)
    if len(values) > _MOST_VALUES:
        values = np.repeat(values, _MOST_VALUES).reshape(_MOST_VALUES, -1).mean(axis=1)
    written = [_duration(value) for value in values.tolist()]
    return {"distribution": "empirical", "values": written} if len(set(written)) > 1 else written[0]
