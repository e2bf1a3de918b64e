"""`simcluster sensitivity`: what should be fixed first?"""

import click

from simcluster.cli.options import Options, policy_option, shared_options


@click.command("sensitivity")
@click.argument("file")
@policy_option
@shared_options
def command(file: str, policy: str | None, options: Options) -> None:
    """Rank what to fix first.

    Each delay, rate and bandwidth is made twice as good in turn, with the checkpoint interval
    tuned again. FILE is a scenario file, or the name of a built-in scenario.
    """
    scenario = options.load(file)
    from simcluster.api.decisions import sensitivity

    options.decide(sensitivity, scenario, policy=policy)
