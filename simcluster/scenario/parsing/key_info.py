"""Describe a key's kind, bounds and current value in a scenario, for searches that vary it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

from simcluster.errors import InputError
from simcluster.scenario.model import SHARED_SECTIONS, Delay, Scenario, values
from simcluster.scenario.model.declaration import bare_value, shape_at
from simcluster.scenario.model.per_sample import PerSample, elementwise
from simcluster.scenario.model.tree import DrawnText, KeyPath, Keys, Place, dotted, find
from simcluster.scenario.model.values import Quantity, Steps, Value
from simcluster.scenario.parsing.dumping import filled_settings, settings_of
from simcluster.scenario.parsing.merging import job_sections
from simcluster.scenario.parsing.reading import read_section
from simcluster.scenario.parsing.resizing import SCALED, work_sizes
from simcluster.scenario.parsing.spelling import Speller
from simcluster.scenario.parsing.sweep import count_step, nearest_count

_OTHER = Value("other", None)
_WHEN_UNSET: dict[str | int, str] = {
    "spare_nodes": "unlimited",
    "limit": "forever",
    "other_stops": "none",
}
"""The word that means the same as leaving a key out, for keys that a scenario then lacks."""


@dataclass(frozen=True)
class KeyInfo:
    """The kind, bounds and current value of one key in one scenario."""

    key: str
    """Dotted key in its declared spelling."""
    kind: Quantity
    value: float | None
    """Current value in base units, or a distribution's mean. None if unset or a keyword."""
    low: float
    high: float
    """Upper bound of the key's values. `admits` tells whether the bound itself is accepted."""
    step: int
    """Number that a count must be a multiple of, such as the GPUs in a node."""
    _accepts: Value = field(repr=False)
    _distribution: dict[str, Any] | None = field(repr=False)

    def admits(self, number: float) -> bool:
        """Return whether a number in base units is within the key's bounds."""
        return self._accepts.admits(number)

    def read(self, text: str) -> float:
        """Return the number in base units that a text gives this key, or raise `InputError`."""
        return float(self._accepts.read(text))

    def round(self, number: float) -> float:
        """Return the nearest valid value if the key is a count, and else the number unchanged."""
        return nearest_count(number, self.step, self._accepts) if self.kind == "count" else number

    def write(self, number: float, digits: int = 12) -> Any:
        """Return the setting that gives this key a value in base units, keeping a delay's shape."""
        if self.kind == "count":
            return self.round(number)
        return self._setting(number, partial(values.write, self.kind, digits=digits))

    def write_exactly(self, number: float) -> Any:
        """Return the setting that gives this key exactly a value, which may be a `PerSample`."""
        if self.kind == "steps":
            number = elementwise(lambda steps: Steps(max(round(steps), 1)))(number)
        exact = self._accepts.but(kind=self.kind).exact_text
        return self._setting(number, DrawnText if type(number) is PerSample else exact)

    def _setting(self, number: float, text: Callable[[float], str]) -> Any:
        if not self._distribution or not self.value:
            return text(number)
        if "mean" in self._distribution:
            return self._distribution | {"mean": text(number)}
        scale = number / self.value

        def scaled(time: str) -> str:
            return text(values.DURATION.read(time) * scale)

        if "values" in self._distribution:
            return self._distribution | {"values": list(map(scaled, self._distribution["values"]))}
        return self._distribution | {end: scaled(self._distribution[end]) for end in ("min", "max")}


def describe_key(scenario: Scenario, key: str) -> KeyInfo:
    """Return the kind, bounds and value of a dotted key. Raises `InputError` if it is unknown."""
    speller = Speller(())
    path = speller.path(key, Scenario, "", (), Place())
    if speller.problems or not path:
        raise InputError(*speller.problems)
    return describe_paths(scenario, [path])[path]


def describe_paths(scenario: Scenario, paths: Iterable[KeyPath]) -> dict[KeyPath, KeyInfo]:
    """Return the kind, bounds and value of each of several correctly spelt key paths."""
    tree = filled_settings(scenario)
    resolved = _resolved(scenario, tree)
    return {path: _info(path, _current(scenario, tree, resolved, path), tree) for path in paths}


def effective_values(scenario: Scenario, paths: Iterable[KeyPath]) -> Iterator[float | str | None]:
    """Yield what each key comes to, given, inherited or by default: a number, a word or None."""
    tree = filled_settings(scenario)
    resolved = _resolved(scenario, tree)
    for path in paths:
        current = _current(scenario, tree, resolved, path) or _WHEN_UNSET.get(path[-1])
        number = _info(path, current, tree).value
        yield current if number is None and isinstance(current, str) else number


def _info(path: KeyPath, current: Any, tree: Keys) -> KeyInfo:
    shape = shape_at(Scenario, path)
    accepts = bare_value(shape) or _OTHER
    drawn = None
    if isinstance(shape, type) and issubclass(shape, Delay) and isinstance(current, dict):
        drawn = dict(current) if str(current.get("distribution")).lower() != "fixed" else None
        times = current.get("values") or [current.get("min"), current.get("max")]
        total = sum(_number(time, accepts) or 0.0 for time in times)
        current = current.get("mean") or f"{total / len(times)} s"
    value, step = _number(current, accepts), count_step(path, tree)
    if isinstance(value, Steps):
        accepts = accepts.but(kind="steps", low=1)
    return KeyInfo(
        dotted(path), accepts.kind, value, accepts.low, accepts.high, step, accepts, drawn
    )


def _resolved(scenario: Scenario, tree: Keys) -> dict[str, Any]:
    """Return the scenario's exact settings, with alternative keys such as `gpus` added."""
    resolved = settings_of(scenario)
    resolved["cluster"]["gpus"] = str(scenario.cluster.gpus)
    resolved["cluster"]["racks"] = str(scenario.cluster.parts("rack"))
    sizes = work_sizes(tree)
    for job, path in zip(scenario.jobs, job_sections(tree), strict=False):
        own, gpus = resolved["jobs"][job.name], job.nodes * scenario.cluster.gpus_per_node
        own["gpus"], own["work_gpus"] = str(gpus), str(held := sizes.get(path) or gpus)
        own["checkpoint"]["restore_size"] = f"{job.checkpoint.restore_size} bytes"
        for paced, key in product([own, *(own["phases"] or ())], SCALED):
            # A value that is set for one of these holds at work_gpus.
            paced[key] = paced[key] and f"{values.DURATION.read(paced[key]) * (gpus / held)} s"
    for section, name in scenario.sources_by_path:
        source = resolved[str(section)][name]
        source["rate"] = f"1 / {source['mtbf']}" if "mtbf" in source else None
    if scenario.jobs:
        resolved["job"] = resolved["jobs"][scenario.jobs[0].name]
    return resolved


def _current(scenario: Scenario, tree: Keys, resolved: dict[str, Any], path: KeyPath) -> Any:
    """Return a key's value as the scenario resolved it, or else as the file wrote it."""
    if path[0] in SHARED_SECTIONS:
        # The top-level value shows in any job that does not have its own.
        shared = resolved["jobs"]
        for job, own in zip(scenario.jobs, job_sections(tree).values(), strict=False):
            if find(own, path[:2]) is None:
                resolved = {str(path[0]): shared[job.name][path[0]]}
    if path[-1] == "median" and isinstance(setting := find(resolved, path[:-1]), dict):
        return (delay := read_section(Delay, setting)) and f"{delay.median} s"
    return find(tree, path) if (found := find(resolved, path)) is None else found


def _number(text: object, accepts: Value) -> float | None:
    parsed = accepts.read(text) if isinstance(text, str) and accepts.kind != "other" else None
    return parsed if isinstance(parsed, int | float) and math.isfinite(parsed) else None
