"""Write a search's answer as overrides that have the same effect on the user's own file."""

from contextlib import suppress

from simcluster.decide.findings import Settings
from simcluster.errors import InputError
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.tree import dotted
from simcluster.scenario.parsing.dumping import document_of
from simcluster.scenario.parsing.loading import override, variants

_RATES = (".mtbf", ".rate")


def in_the_file(file: Scenario, policy: str | None, settings: Settings) -> Settings:
    """Return the settings for a policy as overrides of the file that holds it.

    They go inside the policy if its own keys would hide them, or another policy refuses them.
    """
    if (name := policy or variants(file)[0].policy) is None:
        return settings

    def effect(overrides: Settings) -> list[Scenario]:
        return [
            each.scenario for each in variants(override(file, overrides)) if each.policy == name
        ]

    inside = {f"policies.{name}.{key}": value for key, value in settings.items()}
    with suppress(InputError):
        if effect(settings) == effect(inside):
            return settings
    return inside


def keeping_defaults(scenario: Scenario, settings: Settings) -> Settings:
    """Return the settings, after any default time that they would otherwise switch off.

    A scenario gets a default recovery only while it gives no phase of one, so setting one phase
    would make the others free. Likewise a source's outage would take away its default repair.
    """
    kept = {}
    for path, setting, _ in document_of(scenario).defaults:
        if setting and path[-1] != "dead_time":
            section = ".recovery." if path[0] == "recovery" else f".{dotted(path[:-1])}."
            if any(section in f".{key}" and not key.endswith(_RATES) for key in settings):
                kept[dotted(path)] = setting
    return kept | settings
