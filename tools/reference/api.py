"""The public Python names, with their signatures and docstrings."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import simcluster

FUNCTIONS = (
    "load loads override run compare optimize sensitivity read check validate calc fit_log measure"
    " schedule"
)
CLASSES = {
    "Result": "summary replications trace events record contests table plot pieces add_findings"
    " amend",
    "Contest": "",
    "Fit": "data plots write",
    "FitSummary": "",
    "LogAnalysis": "dates extent doubts",
    "Measurement": "data scenario plot write",
    "Scenario": "",
    "Seen": "",
    "InputError": "",
    "Problem": "",
    "RunError": "",
}
"""What the page shows, in order: each class with its public members. Nothing else is public."""

_IN_BRIEF = {
    "run": "scenario replications workers executor progress InputError RunError",
    "compare": "vary",
    "optimize": "",
    "sensitivity": "",
    "validate": "policy replications seed",
    "calc": "other_case",
    "fit_log": "path",
    "measure": "logs",
    "schedule": "",
}
"""The functions that flags or a guide explain, each with the entries that only this page has."""

_COMMANDS = {
    "compare": ("compare", "Result"),
    "optimize": ("optimize", "Result"),
    "sensitivity": ("sensitivity", "Result"),
    "fit_log": ("fit", "Fit"),
    "measure": ("measure", "Measurement"),
}
"""The functions that their command's summary describes, each with the class that it returns."""

_TABLES = ("summary", "replications", "trace", "events")
"""The members of `Result` that share one row, since the page on results describes them."""

_WIDTH = 100
_HEADING = re.compile(r"(Args|Returns|Raises):")
_ENTRY = re.compile(r" {4}(\*{0,2}\w+(?:, \w+)*): (.*)")


def sections() -> Iterator[str]:
    """Yield a Markdown section for each public function and class."""
    for name in FUNCTIONS.split():
        function = getattr(simcluster, name)
        yield f"## {name}\n\n```text\n{_signature(name, function)}\n```"
        if name in _IN_BRIEF:
            yield from _in_brief(name, function)
        else:
            yield _prose(function)
    for name, members in CLASSES.items():
        yield f"## {name}\n\n{_prose(getattr(simcluster, name))}"
        if rows := list(dict.fromkeys(_member(name, member) for member in members.split())):
            yield "\n".join(["| member | meaning |", "|---|---|", *rows])


def _signature(name: str, function: Callable[..., Any]) -> str:
    """Return a function's name and parameters, with `…` for the options of `run`."""
    text = _parameters(function)
    if function is not simcluster.run:
        text = text.replace(_parameters(simcluster.run).partition("*, ")[2], "…)")
    indent = " " * (len(name) + 1)
    return textwrap.fill(name + text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _parameters(function: Callable[..., Any]) -> str:
    """Return a function's parameters in brackets, without their annotations."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("PosixPath", "Path")


def _in_brief(name: str, function: Callable[..., Any]) -> Iterator[str]:
    """Yield what a function does, and the entries of its docstring that `_IN_BRIEF` lists."""
    prose, shown = _prose(function), _IN_BRIEF[name].split()
    if name in _COMMANDS:
        command, kind = _COMMANDS[name]
        yield f"Run [`{command}`](commands.md#{command}), and return a [`{kind}`](#{kind.lower()})."
    else:
        yield prose.partition("\n\n")[0]
    entries = {e[1]: e[0] for e in re.finditer(r"^- `(\w+)`: .*(?:\n  .*)*", prose, re.MULTILINE)}
    if arguments := [entries[each] for each in shown if each.islower()]:
        yield "\n".join(arguments)
    if errors := [entries[each] for each in shown if not each.islower()]:
        yield "\n".join(["Raises:", "", *errors])


def _prose(value: object) -> str:
    """Return a docstring as Markdown, with the entries under `Args:` and its like as a list."""
    lines, listing = [], False
    for line in (inspect.getdoc(value) or "").splitlines():
        if _HEADING.fullmatch(line):
            listing = True
            lines += [line, ""]
        elif listing and (entry := _ENTRY.fullmatch(line)):
            lines.append(f"- `{entry[1]}`: {entry[2]}")
        else:
            lines.append(f"  {line.strip()}" if listing and line.startswith(" ") else line)
    return "\n".join(lines)


def _member(owner: str, name: str) -> str:
    """Return the table row of a class's method or property."""
    if owner == "Result" and name in _TABLES:
        tables = ", ".join(f"`{table}`" for table in _TABLES)
        return f"| {tables} | [The files](results.md) of these names, as DataFrames. |"
    member = attrgetter(f"{owner}.{name}")(simcluster)
    shown = _signature(name, member) if inspect.isfunction(member) else name
    meaning = member.__doc__
    if name == "write":  # The page on commands says what `force` does.
        meaning = meaning.partition("\n\n")[0]
    return f"| `{shown}` | {' '.join(meaning.split())} |"
