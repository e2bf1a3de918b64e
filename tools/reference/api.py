"""The public Python names, with their signatures and docstrings."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import simcluster
from simcluster.cli.main import main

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

_FLAGS = {each.name for command in main.commands.values() for each in command.params}
_LIKE_FLAGS = _FLAGS - {"scenario", "vary", "workers", "logs", "tab"}
"""Arguments that the page leaves to the flags of the same names, which mean the same."""

_PAGES = {
    "optimize": "../guides/optimizing.md",
    "calc": "../guides/calculator.md",
    "fit_log": "logs.md",
    "measure": "training-logs.md",
    "schedule": "../guides/your-own-schedule.md",
}
"""Where a function is described in full. Of its own description, only the summary is shown."""

_WIDTH = 100
_HEADING = re.compile(r"^(Args|Returns|Raises):$", re.MULTILINE)
_ENTRY = re.compile(r"^ {4}(\w+(?:, \w+)*): (.*(?:\n {8}.*)*)", re.MULTILINE)


def sections() -> Iterator[str]:
    """Yield a Markdown section for each public function and class."""
    for name in FUNCTIONS.split():
        function = getattr(simcluster, name)
        yield f"## [{name}]({_PAGES[name]})" if name in _PAGES else f"## {name}"
        yield f"```text\n{_signature(name, function)}\n```"
        yield _prose(function, brief=name in _PAGES)
    for name, members in CLASSES.items():
        yield f"## {name}\n\n{_prose(getattr(simcluster, name))}"
        if rows := [_member(name, member) for member in members.split()]:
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


def _prose(value: object, *, brief: bool = False) -> str:
    """Return a docstring as Markdown, without the arguments that flags describe."""
    text, *lists = _HEADING.split(inspect.getdoc(value) or "")
    paragraphs = [_summary(text) if brief else text.strip()]
    for heading, entries in zip(lists[::2], lists[1::2], strict=True):
        items = (
            f"- `{name}`: {' '.join(meaning.split())}"
            for name, meaning in _ENTRY.findall(entries)
            if name.partition(",")[0] not in _LIKE_FLAGS
        )
        paragraphs += ["" if heading == "Args" else f"{heading}:", "\n".join(items)]
    return "\n\n".join(filter(None, paragraphs))


def _member(owner: str, name: str) -> str:
    """Return the table row of a class's method or property."""
    member = attrgetter(f"{owner}.{name}")(simcluster)
    shown = _signature(name, member) if inspect.isfunction(member) else name
    return f"| `{shown}` | {_summary(member.__doc__)} |"


def _summary(docstring: str) -> str:
    """Return a docstring's first paragraph, on one line."""
    return " ".join(docstring.partition("\n\n")[0].split())
