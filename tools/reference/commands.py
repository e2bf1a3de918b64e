"""The help of each command, with the options that several commands share given once."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator

import click

from simcluster.cli.main import main

_WIDTH = 100
_SIMULATING = ("run", "compare", "optimize", "sensitivity", "validate")
_PAGES = {
    "run": "../guides/overnight-studies.md",
    "compare": "../guides/comparing-policies.md",
    "optimize": "../guides/optimizing.md",
    "sensitivity": "../guides/optimizing.md#what-to-fix-first",
    "check": "results.md#check",
    "calc": "../guides/calculator.md",
    "validate": "../guides/when-to-trust-young-daly.md",
    "fit": "logs.md",
    "measure": "training-logs.md",
    "report": "../guides/reports.md",
    "export": "../guides/reports.md#zoom-through-a-replication-in-perfetto",
}
"""Where a command is described in full. Of its own description, only the first line is shown."""

_Record = tuple[str, str]
"""An option as the help shows it: its spelling and its meaning."""


def sections() -> Iterator[str]:
    """Yield the shared options, and then each command's help, as Markdown."""
    parent = click.Context(main, None, "simcluster", terminal_width=_WIDTH)
    options = {name: _options(command, parent) for name, command in main.commands.items()}
    common = [r for r in options["run"] if all(r in options[name] for name in _SIMULATING)]
    uses = Counter(record for records in options.values() for record in records)
    others = [record for record in uses if uses[record] > 1 and record not in common]
    yield f"## Shared options\n\n{_listed(_SIMULATING)} all take these:"
    yield _block(common, parent)
    yield "These belong to the commands that name them below:"
    yield _block(others, parent)

    for name, command in main.commands.items():
        shared = {r: option for r, option in options[name].items() if r in common + others}
        yield f"## [{name}]({_PAGES[name]})" if name in _PAGES else f"## {name}"
        yield f"```text\n{_help(name, command, list(shared.values()), parent)}\n```"
        said_above = common if name in _SIMULATING else []
        if flags := [max(shared[r].opts, key=len) for r in shared if r not in said_above]:
            yield f"It also takes {_listed(flags)}."


def _options(command: click.Command, parent: click.Context) -> dict[_Record, click.Parameter]:
    """Return the options that a command's help shows, by their entry in it."""
    options = (each for each in command.params if isinstance(each, click.Option))
    return {record: each for each in options if (record := each.get_help_record(parent))}


def _help(
    name: str, command: click.Command, shared: list[click.Parameter], parent: click.Context
) -> str:
    """Return a command's help, without the shared options and what its page says."""
    brief = copy.copy(command)
    brief.add_help_option = False
    brief.params = [each for each in command.params if each not in shared]
    if name in _PAGES and command.help:
        brief.help = command.help.partition("\n\n")[0]
    return brief.get_help(click.Context(brief, parent, name))


def _block(records: list[_Record], parent: click.Context) -> str:
    formatter = parent.make_formatter()
    formatter.write_dl(records)
    return f"```text\n{formatter.getvalue()}```"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
