"""The scenarios that ship with the package."""

from pathlib import Path

from simcluster.errors import InputError, Problem
from simcluster.scenario.model.tree import find
from simcluster.scenario.parsing.yaml_text import read_yaml
from simcluster.units import nearest, quoted

_PACKAGE = Path(__file__).parents[2]
_IN_WHEEL = _PACKAGE / "builtin_scenarios"
FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "scenarios"


def builtin_names() -> list[str]:
    """Return the names of the built-in scenarios, sorted."""
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def builtin_name(name: str) -> str | None:
    """Return the built-in scenario that `name` means, ignoring case and `.yaml`, or None."""
    wanted = name.lower().removesuffix(".yaml")
    return wanted if wanted in builtin_names() else None


def builtin_text(name: str) -> str:
    """Return a built-in scenario's YAML, with comments. Raises `InputError` if unknown."""
    if found := builtin_name(name):
        return (FOLDER / f"{found}.yaml").read_text(encoding="utf-8")
    close = nearest(name, builtin_names())
    hint = f"did you mean {close}?" if close else "simcluster init lists them"
    raise InputError(Problem(f"there is no built-in scenario {quoted(name)}", hint))


def builtin_description(name: str) -> str:
    """Return a built-in scenario's description on one line, without validating the scenario."""
    tree, _ = read_yaml(builtin_text(name), name)
    return " ".join(str(find(tree, ("description",)) or "").split())
