"""What users' scripts and files rely on is listed in public_api.txt, and may not go away.

After adding a name, flag or key, pin it with `python -m tests.test_public_api`.
"""

import inspect
from pathlib import Path

import click

import simcluster
from simcluster.scenario.model import STUDY_KEYS, Scenario
from simcluster.scenario.model.declaration import walk
from simcluster.scenario.model.tree import dotted
from simcluster.scenario.parsing.builtin import builtin_names
from tools.reference.commands import commands

PINNED = Path(__file__).with_name("public_api.txt")
RESULT_MEMBERS = ("summary", "replications", "trace", "events", "table", "plot")


def python_names():
    for name in simcluster.__all__:
        yield f"python {name}"
        if inspect.isfunction(value := getattr(simcluster, name)):
            yield from signature(name, value)
    yield from (
        f"python Result.{name}" for name in RESULT_MEMBERS if hasattr(simcluster.Result, name)
    )


def signature(name, function):
    """The required parameters are one line, so that adding one fails too. Others have one each."""
    required = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {position}"
        if parameter.kind is parameter.VAR_KEYWORD:
            yield f"python {name}(**)"
        elif parameter.default is parameter.empty:
            required.append(parameter.name)
        else:
            default = parameter.default
            shown = str(default) if isinstance(default, Path) else default
            yield f"python {name}({parameter.name}={shown!r}) {place}"
    yield f"python {name}({', '.join(required)}) required"


def flags():
    for name, command in commands().items():
        yield f"command {name}"
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                spellings = (*parameter.opts, *parameter.secondary_opts)
                yield from (f"command {name} {flag}" for flag in spellings)


def scenario_keys():
    return (f"key {dotted(path).replace('[0]', '[]')}" for path, _ in walk(Scenario))


def offered():
    study_keys = (f"key {key}" for key in STUDY_KEYS)
    scenarios = (f"scenario {name}" for name in builtin_names())
    return {*python_names(), *flags(), *scenario_keys(), *study_keys, *scenarios}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def test_nothing_public_was_removed_or_renamed():
    assert sorted(pinned() - offered()) == []


def test_everything_public_is_pinned():
    assert sorted(offered() - pinned()) == [], "pin them: python -m tests.test_public_api"


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted(pinned() | offered())) + "\n", encoding="utf-8")
