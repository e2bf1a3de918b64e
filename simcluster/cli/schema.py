"""`simcluster schema`: the JSON Schema of scenario files."""

import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of scenario files, for editors.

    Save it with `simcluster schema > scenario.schema.json`, and begin a scenario with the line
    `# yaml-language-server: $schema=scenario.schema.json`.
    """
    from simcluster.scenario.parsing.editor_schema import json_schema

    click.echo(json.dumps(json_schema(), indent=1))
