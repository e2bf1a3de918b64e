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

_WIDTH = 100
_HEADING = re.compile(r"(Args|Returns|Raises):")


def sections() -> Iterator[str]:
    """Yield a Markdown section for each public function and class."""
    for name in FUNCTIONS.split():
        function = getattr(simcluster, name)
        yield f"## {name}\n\n```text\n{_signature(name, function)}\n```\n\n{_prose(function)}"
    for name, members in CLASSES.items():
        yield f"## {name}\n\n{_prose(getattr(simcluster, name))}"
        if rows := [_member(name, member) for member in members.split()]:
            yield "\n".join(["| member | meaning |", "|---|---|", *rows])


def _signature(name: str, function: Callable[..., Any]) -> str:
    """Return a function's name and parameters, without their annotations."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    text = str(inspect.Signature(parameters)).replace("PosixPath", "Path")
    indent = " " * (len(name) + 1)
    return textwrap.fill(name + text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _prose(value: object) -> str:
    """Return a docstring as Markdown, with the entries under `Args:` and its like as a list."""
    lines, listing = [], False
    for line in (inspect.getdoc(value) or "").splitlines():
        if _HEADING.fullmatch(line):
            listing = True
            lines += [line, ""]
        elif listing and (entry := re.fullmatch(r" {4}(\*{0,2}\w+(?:, \w+)*): (.*)", line)):
            lines.append(f"- `{entry[1]}`: {entry[2]}")
        else:
            lines.append(f"  {line.strip()}" if listing and line.startswith(" ") else line)
    return "\n".join(lines)


def _member(owner: str, name: str) -> str:
    """Return the table row of a class's method or property."""
    member = attrgetter(f"{owner}.{name}")(simcluster)
    shown = _signature(name, member) if inspect.isfunction(member) else name
    return f"| `{shown}` | {' '.join(member.__doc__.split())} |"
