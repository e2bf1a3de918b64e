"""`simcluster init`: list the built-in scenarios, or copy one."""

from pathlib import Path

import click

from simcluster.cli.options import force_option


@click.command("init")
@click.argument("name", required=False)
@force_option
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
    from simcluster.store.outputs import write_files

    text = builtin_text(name)
    path = Path(f"{builtin_name(name)}.yaml")
    write_files({path: text}, "init", editable=[path])
    click.echo(f"Wrote {path}. Edit it, then: simcluster run {path}")
