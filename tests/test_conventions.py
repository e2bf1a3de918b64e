"""Conventions of the source that no linter holds."""

import ast
from collections import defaultdict
from pathlib import Path

import simcluster

PACKAGE = Path(simcluster.__file__).parent
TWINS = {"engines/kernel", "engines/reference"}
"""The two engines give one name to one thing, each in its own way."""


def test_no_class_name_has_two_meanings():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path.relative_to(PACKAGE).as_posix())
    assert {name: paths for name, paths in homes.items() if not is_one_meaning(paths)} == {}


def is_one_meaning(paths):
    folders = sorted(path.rpartition("/")[0] for path in paths)
    return len(paths) == 1 or folders == sorted(TWINS)
