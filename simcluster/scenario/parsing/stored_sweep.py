"""Read the sweep of a stored scenario.yaml without building any variant.

Building takes seconds for a large sweep, and fails if a fault log has since been moved.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from simcluster.errors import InputError
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.declaration import bare_value, shape_at
from simcluster.scenario.model.tree import KeyPath, Keys, Tree, dotted, find, nested
from simcluster.scenario.parsing.merging import leaves
from simcluster.scenario.parsing.reading import Reader
from simcluster.scenario.parsing.spelling import CASE, TOGETHER, Speller
from simcluster.scenario.parsing.sweep import axis_path, in_base_units, read_axes
from simcluster.scenario.parsing.yaml_text import read_yaml

_ONE_UNIT = re.compile(r"[\d.,_ ]+(?:[eE][-+]?\d+)? ?(?:k )?([A-Za-z][A-Za-z/]*)")


def stored_tree(text: str) -> Keys:
    """Return the settings of a stored scenario as written, or no settings if it is damaged."""
    with suppress(InputError):
        if isinstance(tree := read_yaml(text, "scenario.yaml")[0], Keys):
            return tree
    return Keys()


class StoredSweep:
    """The sweep of a stored scenario: each key's own value, its units, and each point's settings.

    Values are in base units, as in the rows of a result.
    """

    def __init__(self, text: str) -> None:
        self._written = stored_tree(text)
        self._tree = Speller((Path(),)).scenario(self._written)
        entries = [entry for axis in read_axes(Reader(self._tree)) for entry in axis]
        sweep = self._tree["sweep"] if entries else {}
        self._paths: dict[str, KeyPath] = {
            key: axis_path(key, axis) for key, axis in sweep.items() if key != TOGETHER
        }
        first = find(self._tree, ("sweep", TOGETHER, 0)) or Keys()
        self.together = {dotted(path): path for path, _ in leaves(first, Scenario)}
        """Paths of the keys under `sweep.together`, which move as one axis, by dotted key."""
        self._paths |= self.together
        self._settings = {
            (key, value): find(entry.change, self._paths.get(key, ()))
            for entry in entries
            for key, value in entry.values.items()
        }

    def own(self, key: str) -> float | str | None:
        """Return the value that the file gives a swept key outside its sweep, or None.

        Of named cases, it is the one that changes nothing.
        """
        if key == CASE:
            plain = (name for (of, name), tree in self._settings.items() if of == key and not tree)
            return next(plain, None)
        if key not in self._paths or (own := find(self._tree, self._paths[key])) is None:
            return None
        same = (value for (of, value), tree in self._settings.items() if (of, tree) == (key, own))
        return next(same, self.read(key, own))

    def read(self, key: str, written: Tree) -> float | str:
        """Return a written value of a key in base units, or as text if it is not a number."""
        return in_base_units(written, shape_at(Scenario, self._paths.get(key, ())))

    def is_range(self, key: str) -> bool:
        """Return whether a key is swept by `{from, to, points}` rather than by a list."""
        return isinstance(find(self._tree, ("sweep", key)), Keys)

    def units(self, key: str) -> dict[str, float]:
        """Return the units in which the ends of a key's range were typed, with their sizes."""
        sizes, value = {}, bare_value(shape_at(Scenario, self._paths.get(key, ())))
        for end in ("from", "to"):
            typed = _ONE_UNIT.fullmatch(str(find(self._tree, ("sweep", key, end))))
            if typed and value and value.parse:
                with suppress(InputError):
                    sizes[typed[1]] = value.parse(f"1 {typed[1]}")
        return sizes

    def setting(self, key: str, value: float | str, point: Mapping[str, object]) -> str:
        """Return `KEY=VALUE`, as `--set` takes it, for one swept value of a row at `point`."""
        tree = self._settings.get((key, value), str(point[key]))
        if key == CASE:
            return _setting(f"sweep.{TOGETHER}", nested((str(value),), tree))
        return _setting(key, tree)

    def only_policy(self, name: str) -> str:
        """Return the `--set` argument that keeps only the named policy."""
        return _setting("policies", nested((name,), find(self._written, ("policies", name))))


def _setting(key: str, tree: Tree) -> str:
    plain = isinstance(tree, str) and tree[:1] not in "[{'\"" and tree.lower() not in ("null", "~")
    return f"{key}={tree if plain else json.dumps(tree, ensure_ascii=False)}"
