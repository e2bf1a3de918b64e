"""The tables of scenario keys."""

import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from simcluster.logs.fault_log import LogOptions
from simcluster.scenario import model
from simcluster.scenario.model.declaration import REQUIRED, Key, Listed, Many, Model, Shape
from simcluster.scenario.model.values import Value
from simcluster.units import either

_TITLES: dict[type[Model], str] = {
    model.Scenario: "Top level",
    model.Cluster: "cluster",
    model.Job: "job",
    model.Checkpoint: "checkpoint",
    model.Storage: "storage",
    model.Recovery: "recovery",
    model.Source: "Any source",
    model.Failure: "Failure source",
    model.Straggler: "Straggler source",
    model.Serving: "serving",
    model.Run: "run",
    model.Delay: "Delay",
}
_UNDERSTOOD = re.compile(
    r"\ba | up to (100 y|100,000,000|1,000,000,000)\b| from 1(?= up to 100,000,000)"
)
"""Articles, and the bounds that the page states once above its tables."""
_LOG_OPTIONS = {option.name for option in fields(LogOptions)}


def sections() -> Iterator[str]:
    return (_table(title, section) for section, title in _TITLES.items())


def _table(title: str, section: type[Model]) -> str:
    keys, notes = section.declared, list(_notes(section))
    if section in (model.Failure, model.Straggler):
        keys = {key: keys[key] for key in keys if key not in model.Source.declared}
        notes = [f"It also has the keys of {_link(model.Source)}."]
    if section is model.Source:  # The page on logs describes how a log is read.
        options = [name for name, key in keys.items() if key.attribute in _LOG_OPTIONS]
        keys = {name: key for name, key in keys.items() if name not in options}
        notes.append("Those from `time` on are [options for reading the log](logs.md).")
    rows = [row for key, declaration in keys.items() for row in _rows(key, declaration)]
    table = "\n".join(["| key | value (default) | meaning |", "|---|---|---|", *rows])
    return "\n\n".join([f"## {title}", *([" ".join(notes)] if notes else []), table])


def _notes(section: type[Model]) -> Iterator[str]:
    for number, group in enumerate(section.alternatives):
        required = section.needs_alternative and not number
        yield f"Give {'one' if required else 'at most one'} of {_keys(group)}."
    for needed in dict.fromkeys(section.needs.values()):
        users = ", ".join(f"`{key}`" for key in section.needs if section.needs[key] == needed)
        yield f"Only with {_keys(needed)}: {users}."
    if bare := section.shorthand or section.abbreviated:
        yield f"A bare value stands for `{bare}`."
    for choice, keys in section.choices.items():
        wanted = (key for key in keys if section.declared[key].default is None)
        if names := [f"`{key}`" for key in wanted if key != "median"]:
            yield f"`{choice}` needs {' and '.join(names)}."


def _rows(key: str, declaration: Key) -> Iterator[str]:
    shape, meaning = declaration.shape, declaration.meaning
    inner = shape.item if isinstance(shape, Many) else shape
    has_table = not isinstance(inner, type) or inner in _TITLES or issubclass(inner, model.Delay)
    inline: Any = None if has_table else inner
    default = "required" if declaration.default is REQUIRED else _default(declaration.default)
    notes = _notes(inline) if inline else ()
    form = _form(shape) + (default and f" ({default})")
    yield f"| `{key}` | {form} | {' '.join([meaning, *notes])} |"
    step = "" if shape is inner else "[]" if isinstance(shape, Listed) else ".NAME"
    for name, nested in inline.declared.items() if inline else ():
        if inline is model.Rung and name in (*model.PHASES, "manual"):  # The ladder's row has them.
            continue
        yield from _rows(f"{key}{step}.{name}", nested)


def _form(shape: Shape) -> str:
    if isinstance(shape, Value):
        return _UNDERSTOOD.sub("", shape.describe())
    if isinstance(shape, Many):
        return f"{'list' if isinstance(shape, Listed) else 'by name'}: {_form(shape.item)}"
    if shape is model.DelayOrForever:
        return f"{_link(model.Delay)} or forever"
    if issubclass(shape, model.Delay):
        return _link(model.Delay)
    return _link(shape) if shape in _TITLES else "keys"


def _default(default: object) -> str:
    return f"`{default}`" if isinstance(default, str) else "all" if default else ""


def _link(section: type[Model]) -> str:
    title = _TITLES[section].lower()
    return f"[{title}](#{title.replace(' ', '-')})"


def _keys(keys: tuple[str, ...]) -> str:
    return either(f"`{key}`" for key in keys)
