"""The scenario of a measured run, as a file that a person can read and edit."""

import math
import textwrap
from collections.abc import Iterator
from datetime import datetime
from functools import reduce
from statistics import NormalDist
from typing import Any, NamedTuple, cast

import numpy as np

from simcluster.logs.table import Floats
from simcluster.measuring.calibration import Calibration
from simcluster.scenario.model.tree import KeyPath, Place, Section, from_python
from simcluster.scenario.parsing.yaml_text import write_yaml
from simcluster.units import YEAR, format_duration, printable
from simcluster.units.text import counted

_MOST_VALUES = 200
_P95 = NormalDist().inv_cdf(0.95)
_LONGEST = 100 * YEAR


class Extent(NamedTuple):
    """How much of a run a scenario covers: a number of `steps`, or else `seconds`."""

    seconds: float
    steps: int | None = None
    begins: datetime | None = None


Setting = tuple[str, Any, str]
"""A scenario's dotted key, its value, and the comment beside it."""


def scenario_text(
    model: Calibration, extent: Extent, heading: str = "", interval_from: str = ""
) -> str:
    """Return the scenario as commented YAML. `interval_from` says how the interval is known."""
    tree: dict[str, Any] = {}
    comments: dict[KeyPath, str] = {}
    for key, value, comment in _settings(model, extent, interval_from):
        # Under `uncertain`, a dotted key is one name.
        *sections, name = path = tuple(key.split(".", 1 if key.startswith("uncertain") else -1))
        reduce(lambda parent, each: parent.setdefault(each, {}), sections, tree)[name] = value
        if comment:
            comments[path] = comment
    lines = textwrap.wrap(printable(heading), 98)
    body = write_yaml(cast(Section, from_python(tree, Place())), comments)
    return "".join(f"# {line}\n" for line in lines) + body


def _settings(model: Calibration, extent: Extent, interval_from: str) -> Iterator[Setting]:
    yield "cluster.nodes", 1, "one node stands for the whole job"
    yield "job.step_time", _duration(model.step_time, 6), "without pauses or slow steps"
    if extent.steps:
        yield "job.work", f"{extent.steps} steps", "what is left"
    for name, share in model.overheads.items():
        yield f"job.overheads.{name}", f"{share:.3%}", "of training time"
    yield "checkpoint.interval", f"{model.interval} steps", interval_from
    yield "checkpoint.stall", _duration(model.stall), "measured" if model.stall else "none was seen"
    yield from _failures(model)
    yield from _recovery(model)
    if model.sigma:
        factor = math.exp(_P95 * model.sigma)
        said = f"a 90% range, since the log has only {counted(model.stops, 'stop')}"
        yield "uncertain.failures.*.mtbf", {"times": f"{1 / factor:.4g} to {factor:.4g}"}, said
    if not extent.steps:
        yield "run.horizon", _duration(extent.seconds, 6), "as long as the log"
    if extent.begins:
        yield "run.begins", f"{extent.begins:%Y-%m-%d %H:%M:%S}", "when the log ends"


def _failures(model: Calibration) -> Iterator[Setting]:
    seen = f"{counted(model.stops, 'stop')} in {format_duration(model.running)} of running time"
    if model.lossless < 1:
        mtbf = _duration(min(model.mtbf / (1 - model.lossless), _LONGEST))
        yield "failures.stops.scope", "cluster", ""
        yield "failures.stops.mtbf", mtbf, seen if model.stops else f"assumed, from {seen}"
    if model.lossless:
        key, gap = "failures.stops_that_lose_no_work", min(model.mtbf / model.lossless, _LONGEST)
        wait = _delay(np.maximum(model.reschedule - model.stall, 0))
        yield f"{key}.scope", "cluster", ""
        yield f"{key}.kind", "planned", "the job saves before it stops"
        yield f"{key}.mtbf", _duration(gap), f"{model.lossless:.0%} of the {seen}"
        yield f"{key}.recovery.reschedule", wait, "without the time of that save"


def _recovery(model: Calibration) -> Iterator[Setting]:
    said = "each stop's downtime, as measured" if model.stops else "assumed"
    if model.deeper:
        said += f", plus {format_duration(model.deeper)} of work lost beyond the last checkpoint"
    yield "recovery.reschedule", _delay(model.reschedule), said
    for name, values in (("restart", model.restart), ("restore", model.restore)):
        if values.any():
            yield f"recovery.{name}", _delay(values), "as measured"


def _duration(seconds: float, digits: int = 4) -> str:
    return format_duration(round(seconds, 6), digits).replace(",", "")


def _delay(values: Floats) -> str | dict[str, Any]:
    """Return measured times as a scenario's delay. Many are averaged down to 200 values."""
    values = np.sort(values)
    if len(values) > _MOST_VALUES:
        values = np.repeat(values, _MOST_VALUES).reshape(_MOST_VALUES, -1).mean(axis=1)
    written = [_duration(value) for value in values.tolist()]
    return {"distribution": "empirical", "values": written} if len(set(written)) > 1 else written[0]
