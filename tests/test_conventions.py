"""Conventions of the source that the linters do not hold."""

import ast
from collections import defaultdict
from pathlib import Path

import simcluster

PACKAGE = Path(simcluster.__file__).parent
TWINS = {"engines/kernel", "engines/reference"}
"""The two engines give one name to one thing, each in its own way."""
MAY_IMPORT_LATE = ("cli/", "logs/__init__.py", "api/measure.py", "measuring/pipeline.py")
"""Commands, so that `--help` is quick; the log readers, which most scenarios never need; and the
plots and engines, which double the time that `measure` takes for a log that needs neither."""


def nodes(*kinds):
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, kinds):
                yield path.relative_to(PACKAGE).as_posix(), node


def has_one_meaning(paths):
    return len(paths) == 1 or sorted(path.rpartition("/")[0] for path in paths) == sorted(TWINS)


def test_no_class_name_has_two_meanings():
    homes = defaultdict(list)
    for path, node in nodes(ast.ClassDef):
        homes[node.name.lstrip("_")].append(path)
    assert {name: paths for name, paths in homes.items() if not has_one_meaning(paths)} == {}


def test_no_function_imports_outside_the_commands():
    late = [
        f"{path}:{node.lineno}"
        for path, function in nodes(ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom) and not path.startswith(MAY_IMPORT_LATE)
    ]
    assert late == []
