"""The help of each command, with the options that the simulating commands share given once."""

import copy
from collections.abc import Iterator

import click

from simcluster.cli.main import main

_WIDTH = 100
_SIMULATING = ("run", "compare", "optimize", "sensitivity", "validate")


def sections() -> Iterator[str]:
    """Yield the shared options, and then each command's help, as Markdown."""
    parent = click.Context(main, None, "simcluster", terminal_width=_WIDTH)
    simulating = [main.commands[name] for name in _SIMULATING]
    shared = set.intersection(*({p.name for p in command.params} for command in simulating))
    formatter = parent.make_formatter()
    options = [p.get_help_record(parent) for p in simulating[0].params if p.name in shared]
    formatter.write_dl([record for record in options if record])
    names = ", ".join(f"`{name}`" for name in _SIMULATING)
    yield f"## Shared options\n\n{names} all take these.\n\n```text\n{formatter.getvalue()}```"
    for name, command in main.commands.items():
        brief = copy.copy(command)
        brief.add_help_option = False
        brief.params = [
            p for p in command.params if name not in _SIMULATING or p.name not in shared
        ]
        yield f"## {name}\n\n```text\n{brief.get_help(click.Context(brief, parent, name))}\n```"
