"""The `simcluster` command: it gathers the subcommands, and turns failures into exit statuses."""

import errno
import os
import sys
from importlib import import_module
from typing import Any

import click

from simcluster.cli import environment
from simcluster.cli.options import complain
from simcluster.errors import InputError, RunError, on_command_line
from simcluster.version import VERSION

_INTERRUPTED = 130
_MODULES = "run decisions check calc validate fit measure report export init schema"
"""The modules beside this one that define commands, in the order of the help."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order above, not the alphabet's

    def __call__(self, *args: Any, **options: Any) -> Any:
        try:
            return super().__call__(*args, **options)
        except SystemExit as leaving:
            if leaving.code == _INTERRUPTED:  # Python would wait for threads in compiled code.
                sys.stderr.flush()
                os._exit(_INTERRUPTED)
            raise

    def invoke(self, ctx: click.Context) -> Any:
        environment.tolerate_narrow_encoding()
        environment.relocate_font_cache()
        before = on_command_line.set(True)
        try:
            with environment.remarks_as_notes():
                return super().invoke(ctx)
        except (InputError, RunError) as error:
            complain(error)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except OSError as error:
            if error.errno == errno.EPIPE:  # the reader has seen enough, and click ends quietly
                raise
            place = f"{error.filename}: " if error.filename else ""
            click.echo(f"Stopped: {place}{error.strerror or error}", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(_INTERRUPTED)
        finally:
            on_command_line.reset(before)


@click.group(
    cls=_Commands,
    commands=[
        member
        for name in _MODULES.split()
        for member in vars(import_module(f"simcluster.cli.{name}")).values()
        if isinstance(member, click.Command)
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION)
def main() -> None:
    """Simulate the goodput of large GPU training runs."""
