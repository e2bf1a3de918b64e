"""What a stored scenario.yaml says of its sweep, read without building any variant.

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
from simcluster.scenario.model.tree import KeyPath, Place, Section, Tree, dotted, find
from simcluster.scenario.parsing.merging import leaves
from simcluster.scenario.parsing.reading import Reader
from simcluster.scenario.parsing.spelling import TOGETHER, Speller
from simcluster.scenario.parsing.sweep import axis_path, in_base_units, read_axes
from simcluster.scenario.parsing.yaml_text import read_yaml

_ONE_UNIT = re.compile(r"[\d.,_ ]+(?:[eE][-+]?\d+)? ?(?:k )?([A-Za-z][A-Za-z/]*)")


def stored_tree(text: str) -> Section:
    """The settings of a stored scenario as they are written. A damaged one has none."""
    with suppress(InputError):
        if isinstance(tree := read_yaml(text, "scenario.yaml")[0], Section):
            return tree
    return Section()


class StoredSweep:
    """The file's own value of each swept key, the units of its ranges, and each variant's settings.

    Values are in base units, as in the rows of a result.
    """

    def __init__(self, text: str) -> None:
        self._written = stored_tree(text)
        self._tree = Speller((Path(),)).scenario(self._written)
        entries = [entry for axis in read_axes(Reader(self._tree, Place())) for entry in axis]
        sweep = self._tree["sweep"] if entries else {}
        self._paths: dict[str, KeyPath] = {
            key: axis_path(key, axis) for key, axis in sweep.items() if key != TOGETHER
        }
        first = find(self._tree, ("sweep", TOGETHER, 0)) or Section()
        self.together = {dotted(path): path for path, _ in leaves(first, Scenario)}
        """The keys that move as one, with their paths."""
        self._paths |= self.together
        self._settings = {
            (key, value): find(entry.change, self._paths[key])
            for entry in entries
            for key, value in entry.values.items()
        }

    def own(self, key: str) -> float | str | None:
        """The value that the file gives a key outside its sweep, if it gives one."""
        if key not in self._paths or (own := find(self._tree, self._paths[key])) is None:
            return None
        same = (value for (of, value), tree in self._settings.items() if (of, tree) == (key, own))
        return next(same, self.read(key, own))

    def read(self, key: str, written: Tree) -> float | str:
        """A value of a key as a number, or else as its text."""
        return in_base_units(written, shape_at(Scenario, self._paths.get(key, ())))

    def is_range(self, key: str) -> bool:
        """Whether a key's values come from `{from, to, points}`, and so were not typed."""
        return isinstance(find(self._tree, ("sweep", key)), Section)

    def units(self, key: str) -> dict[str, float]:
        """The units in which the ends of a range were typed, with their sizes."""
        sizes, value = {}, bare_value(shape_at(Scenario, self._paths.get(key, ())))
        for end in ("from", "to"):
            typed = _ONE_UNIT.fullmatch(str(find(self._tree, ("sweep", key, end))))
            if typed and value and value.parse:
                with suppress(InputError):
                    sizes[typed[1]] = value.parse(f"1 {typed[1]}")
        return sizes

    def setting(self, key: str, value: float | str, point: Mapping[str, object]) -> str:
        """`KEY=VALUE`, as `--set` takes it, for one swept value of a row with this `point`."""
        return _setting(key, self._settings.get((key, value), str(point[key])))

    def only_policy(self, name: str) -> str:
        """The setting that leaves one of the policies."""
        return _setting(
            "policies", Section([(name, find(self._written, ("policies", name)), Place())])
        )


def _setting(key: str, tree: Tree) -> str:
    plain = isinstance(tree, str) and tree[:1] not in "[{'\"" and tree.lower() not in ("null", "~")
    return f"{key}={tree if plain else json.dumps(tree, ensure_ascii=False)}"
