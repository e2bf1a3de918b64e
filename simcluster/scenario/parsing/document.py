"""A scenario's settings as they were written, and the variants that they gave."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import KeyPath, Place, Section

Logs = dict[Hashable, Any]
"""What each file gave when it was read in a certain way: its contents, or the error."""


@dataclass(frozen=True)
class Variant:
    """One policy at one point of the sweep."""

    policy: str | None
    point: dict[str, object]
    """The swept values as they were written."""
    values: dict[str, float | str]
    """The same in seconds, bytes and shares of 1, where they are numbers."""
    scenario: Scenario


class Default(NamedTuple):
    """A value that a scenario left out, and that was published or worked out in its place."""

    path: KeyPath
    setting: object
    """The value as a file would give it. None if the stored copy has nothing to write."""
    note: str
    """What the answer says about it."""


@dataclass(frozen=True, eq=False)
class Document:
    """A scenario's settings as written, where they came from, and what they gave."""

    tree: Section
    name: str
    """The scenario's name if the settings give none."""
    origin: Place
    folder: Path
    logs: Logs = field(default_factory=dict)
    resolved: Scenario | None = None
    """What the settings gave, by which later changes made in code are noticed."""
    variants: tuple[Variant, ...] = ()
    given_way: tuple[str, ...] = ()
    """The entries of `uncertain` whose keys an override, a policy or a sweep has set."""
    own: Scenario | None = None
    """The file as written, before any override. Dead times are worked out from it."""
    defaults: tuple[Default, ...] = ()
    """Those that `resolved` uses."""
    scaled_from: int | None = None
    """The GPUs from which an override has scaled a job's work to its new size."""
