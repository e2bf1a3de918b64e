"""`simcluster init`: list the built-in scenarios, or copy one."""

import os
from pathlib import Path

import click

from simcluster.errors import InputError, Problem
from simcluster.files import write_whole


@click.command("init")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the built-in scenarios, or write one out to edit.

    With a NAME, that scenario goes to NAME.yaml in the current folder, with its comments.
    """
    from simcluster.report.planning import print_builtins
    from simcluster.scenario.parsing.builtin import (
        builtin_description,
        builtin_name,
        builtin_names,
        builtin_text,
    )

    if name is None:
        print_builtins({each: builtin_description(each) for each in builtin_names()})
        return
    text = builtin_text(name)
    path = Path(f"{builtin_name(name)}.yaml")
    if os.path.lexists(path):
        cause = "this file is already there, and was left as it is"
        raise InputError(Problem(cause, "move it away for a fresh copy", file=str(path)))
    write_whole(path, text)
    click.echo(f"Wrote {path}. Edit it, then: simcluster run {path}")
