"""`simcluster compare`: which policy is best, by how much, and how sure is that?"""

from typing import Any

import click

from simcluster.cli.options import (
    Options,
    by_option,
    require_option,
    shared_options,
    verbose_option,
)


@click.command("compare")
@click.argument("file")
@click.option(
    "--vary",
    metavar="KEY=A,B,...",
    multiple=True,
    help="Compare these values of a key; the first is the baseline. Repeat it to cross keys.",
)
@by_option
@require_option
@shared_options
@verbose_option
def command(file: str, vary: tuple[str, ...], options: Options, verbose: bool, **goal: Any) -> None:
    """Rank policies that meet the same faults.

    The policies come from --vary, else from FILE, else from a stock set that suits the scenario.
    FILE is a scenario file, or the name of a built-in scenario.
    """
    from simcluster.decide.vary import parse_vary

    values, scenario = parse_vary(vary), options.load(file)
    from simcluster.api.decisions import compare

    options.decide(compare, scenario, verbose=verbose, vary=values, **goal)
