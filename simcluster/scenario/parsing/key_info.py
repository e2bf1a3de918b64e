"""A key's kind, range and current value in one scenario, for searches that change it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from simcluster.errors import InputError
from simcluster.scenario.model import SHARED_SECTIONS, Delay, Scenario, values
from simcluster.scenario.model.declaration import bare_value, shape_at
from simcluster.scenario.model.tree import KeyPath, Place, Section, dotted, from_python
from simcluster.scenario.model.values import Quantity, Value
from simcluster.scenario.parsing.dumping import filled_settings, settings_of
from simcluster.scenario.parsing.merging import job_sections
from simcluster.scenario.parsing.reading import Reader
from simcluster.scenario.parsing.resizing import SCALED, work_sizes
from simcluster.scenario.parsing.spelling import Speller
from simcluster.scenario.parsing.sweep import count_step, nearest_count

_OTHER = Value("other", None)


@dataclass(frozen=True)
class KeyInfo:
    """One key as it stands in one scenario."""

    key: str
    """In its usual spelling."""
    kind: Quantity
    value: float | None
    """In base units; a distribution's mean. None if it is unset or a word, such as `daly`."""
    low: float
    high: float
    """Nothing outside these is accepted. `admits` says whether the ends themselves are."""
    step: int
    """A count must be a multiple of this."""
    _accepts: Value = field(repr=False)
    _distribution: dict[str, Any] | None = field(repr=False)

    def admits(self, number: float) -> bool:
        """Whether a number in base units is in the key's range."""
        return self._accepts.admits(number)

    def round(self, number: float) -> float:
        """The nearest valid count. Other kinds are left as they are."""
        return nearest_count(number, self.step, self._accepts) if self.kind == "count" else number

    def write(self, number: float, digits: int = 12) -> Any:
        """The value that sets this key to a number in base units. A distribution keeps its form."""
        if self.kind == "count":
            return self.round(number)
        text = values.write(self.kind, number, digits)
        if not self._distribution or not self.value:
            return text
        if "mean" in self._distribution:
            return self._distribution | {"mean": text}
        scale = number / self.value

        def scaled(time: str) -> str:
            return values.write("duration", values.DURATION.read(time) * scale, digits)

        if "values" in self._distribution:
            return self._distribution | {"values": list(map(scaled, self._distribution["values"]))}
        return self._distribution | {end: scaled(self._distribution[end]) for end in ("min", "max")}


def describe_key(scenario: Scenario, key: str) -> KeyInfo:
    """The kind, range and value of a dotted key. Raises `InputError` for an unknown one."""
    speller = Speller(())
    path = speller.path(key, Scenario, "", (), Place())
    if speller.problems or not path:
        raise InputError(*speller.problems)
    return describe_paths(scenario, [path])[path]


def describe_paths(scenario: Scenario, paths: Iterable[KeyPath]) -> dict[KeyPath, KeyInfo]:
    """`describe_key` for several keys that are already spelt right."""
    tree = filled_settings(scenario)
    resolved = _resolved(scenario, tree)
    return {path: _info(path, _current(scenario, tree, resolved, path), tree) for path in paths}


def _info(path: KeyPath, current: Any, tree: Section) -> KeyInfo:
    shape = shape_at(Scenario, path)
    accepts = bare_value(shape) or _OTHER
    drawn = None
    if isinstance(shape, type) and issubclass(shape, Delay) and isinstance(current, dict):
        drawn = dict(current) if str(current.get("distribution")).lower() != "fixed" else None
        times = current.get("values") or [current.get("min"), current.get("max")]
        total = sum(_number(time, accepts) or 0.0 for time in times)
        current = current.get("mean") or f"{total / len(times)} s"
    value, step = _number(current, accepts), count_step(path, tree)
    return KeyInfo(
        dotted(path), accepts.kind, value, accepts.low, accepts.high, step, accepts, drawn
    )


def _resolved(scenario: Scenario, tree: Section) -> dict[str, Any]:
    """Its settings, with the keys that are only other ways to give some of them."""
    resolved = settings_of(scenario)
    resolved["cluster"]["gpus"] = str(scenario.cluster.gpus)
    resolved["cluster"]["racks"] = str(scenario.cluster.parts("rack"))
    sizes = work_sizes(tree)
    for job, path in zip(scenario.jobs, job_sections(tree), strict=False):
        own, gpus = resolved["jobs"][job.name], job.nodes * scenario.cluster.gpus_per_node
        own["gpus"], own["work_gpus"] = str(gpus), str(held := sizes.get(path) or gpus)
        own["checkpoint"]["restore_size"] = f"{job.checkpoint.restore_size} bytes"
        for key in SCALED:  # A value that is set for one of these holds at work_gpus.
            own[key] = own[key] and f"{getattr(job, key) * (gpus / held)} s"
    for section in ("failures", "stragglers"):
        for source in (resolved[section] or {}).values():
            source["rate"] = f"1 / {source['mtbf']}" if "mtbf" in source else None
    if scenario.jobs:
        resolved["job"] = resolved["jobs"][scenario.jobs[0].name]
    return resolved


def _current(scenario: Scenario, tree: Section, resolved: dict[str, Any], path: KeyPath) -> Any:
    """As resolved where the scenario holds it, and as written otherwise."""
    if path[0] in SHARED_SECTIONS:
        # The top-level value shows in any job that does not have its own.
        shared = resolved["jobs"]
        for job, own in zip(scenario.jobs, job_sections(tree).values(), strict=False):
            if _dig(own, path[:2]) is None:
                resolved = {str(path[0]): shared[job.name][path[0]]}
    found = _dig(resolved, path)
    if path[-1] == "median" and isinstance(delay := _dig(resolved, path[:-1]), dict):
        keys = Reader(tree, Place()).read(Delay, (), from_python(delay, Place()))
        return keys and f"{Delay.from_keys(keys).median} s"
    return _dig(tree, path) if found is None else found


def _dig(settings: Any, path: KeyPath) -> Any:
    for key in path:
        if isinstance(settings, list):
            settings = {item.get("name"): item for item in settings if isinstance(item, dict)}
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def _number(text: object, accepts: Value) -> float | None:
    parsed = accepts.read(text) if isinstance(text, str) and accepts.kind != "other" else None
    return parsed if isinstance(parsed, int | float) and math.isfinite(parsed) else None
