"""A scenario's settings as they were written, and the variants that they gave."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import Place, Section
from simcluster.scenario.parsing.build_sources import Logs


@dataclass(frozen=True)
class Variant:
    """One policy at one point of the sweep."""

    policy: str | None
    point: dict[str, object]
    """The swept values as they were written."""
    values: dict[str, float | str]
    """The same in seconds, bytes and shares of 1, where they are numbers."""
    scenario: Scenario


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
