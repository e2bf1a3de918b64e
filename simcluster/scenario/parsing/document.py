"""A scenario's settings as they were written, and the variants built from them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import KeyPath, Keys, Place

Logs = dict[Hashable, Any]
"""Cache of parsed fault logs and node maps, or their errors, by file and reading options."""


@dataclass(frozen=True)
class Variant:
    """One policy at one point of the sweep, with the scenario that they make."""

    policy: str | None
    point: dict[str, object]
    """Swept values by key, as they were written."""
    values: dict[str, float | str]
    """Swept values by key, in seconds, bytes and shares of 1 where they are numbers."""
    scenario: Scenario


class Default(NamedTuple):
    """A value that a scenario left out, and that was published or worked out in its place."""

    path: KeyPath
    setting: object
    """The default as a file would give it, or None if the stored copy has nothing to write."""
    note: str
    """Sentence that tells the user of this default in the answer. Empty if none is needed."""


@dataclass(frozen=True, eq=False)
class Document:
    """A scenario's settings as written, with their origin and the scenario built from them."""

    tree: Keys
    name: str
    """Name to give the scenario if the settings have none."""
    origin: Place
    folder: Path
    logs: Logs = field(default_factory=dict)
    resolved: Scenario | None = None
    """Scenario that the settings gave. Comparing with it reveals later changes made in code."""
    variants: tuple[Variant, ...] = ()
    given_way: tuple[str, ...] = ()
    """Entries of `uncertain` that were dropped because an override set their key."""
    own: Scenario | None = None
    """Scenario of the file before any override, from which dead times are worked out."""
    defaults: tuple[Default, ...] = ()
    """Defaults that were used to build `resolved`."""
    left_out: frozenset[KeyPath] = frozenset()
    """Keys that this variant's file left out, so that the variant keeps their defaults."""
    scaled_from: int | None = None
    """Size in GPUs from which an override has scaled a job's work, or None."""
