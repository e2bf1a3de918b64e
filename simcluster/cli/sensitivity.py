"""`simcluster sensitivity`: what should be fixed first?"""

import click

from simcluster.cli.options import Options, by_option, policy_option, shared_options


@click.command("sensitivity")
@click.argument("file")
@by_option
@policy_option
@shared_options
def command(file: str, by: str | None, policy: str | None, options: Options) -> None:
    """Rank what to fix first.

    Each delay, rate and bandwidth is made twice as good in turn, with the checkpoint interval
    tuned again. The gains are ranked by goodput, or by --by.

    FILE is a scenario file, or the name of a built-in scenario.
    """
    scenario = options.load(file)
    from simcluster.api.decisions import sensitivity

    options.decide(sensitivity, scenario, by=by, policy=policy)
