"""The policies that `compare` makes from lists of values for some keys."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product

from simcluster.decide.candidates import errors_naming, how_to_set
from simcluster.decide.findings import Settings
from simcluster.errors import InputError, Problem, argument
from simcluster.scenario.model import Scenario, limits
from simcluster.scenario.model.tree import Place, from_python, one_line
from simcluster.scenario.model.values import write
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import override, parse_setting, variants
from simcluster.units.text import quoted, shortened

Vary = Mapping[str, Sequence[object]]

_NESTED = re.compile(r"""[\[\]{}]|"[^"]*"|'[^']*'|,""")


def parse_vary(texts: Iterable[str]) -> dict[str, list[object]]:
    """Parse `--vary` texts, such as `checkpoint.interval=20min,1h`, into keys and their values."""
    found: dict[str, list[object]] = {}
    for text in texts:
        key, equals, listed = (part.strip() for part in text.partition("="))
        if not key or not equals:
            hint = "write KEY=A,B, such as checkpoint.interval=20min,1h"
            raise _error(f"{quoted(text)} has no key and values", hint)
        if key in found:
            raise _error("this key is given twice", "list its values once", key)
        with errors_naming("vary"):
            found[key] = [parse_setting(f"{key}={value}")[1] for value in _split(key, listed)]
    return found


def varied(scenario: Scenario, vary: Vary) -> Scenario:
    """Return the scenario with a policy for each combination of values, in place of its own."""
    if not isinstance(vary, Mapping):
        raise _error(f"{quoted(vary)} is not a dict", 'write {"KEY": [A, B]}')
    for key, listed in vary.items():
        if isinstance(listed, str) or not hasattr(listed, "__len__") or len(listed) < 2:
            example = argument("vary", "KEY=A,B", "{KEY: [A, B]}")
            hint = f"give two values or more, as in {example}, or fix the key with {how_to_set()}"
            raise _error("there is nothing to compare", hint, key)
    if (count := math.prod(map(len, vary.values()))) > limits.VARIANTS:
        cause = f"this makes {count:,} policies, and the limit is {limits.VARIANTS:,}"
        raise _error(cause, "list fewer values")
    with errors_naming("vary"):
        keys = [describe_key(scenario, key).key for key in vary]
        if len(set(keys)) < len(keys):
            raise _error("a key is given twice", "list its values once")
        lists = [_with_units(scenario, *each) for each in zip(keys, vary.values(), strict=True)]
        combinations = [dict(zip(keys, each, strict=True)) for each in product(*lists)]
        axes = {f"sweep.{key}": None for key in keys if key in variants(scenario)[0].point}
        return override(scenario, {**axes, "policies": _named(combinations)})


def _with_units(scenario: Scenario, key: str, listed: Sequence[object]) -> list[object]:
    """Return the values with floats written in their unit, so that policy names show it."""
    info = describe_key(scenario, key)
    has_unit = info.kind in ("duration", "size", "bandwidth")
    return [
        write(info.kind, v) if has_unit and isinstance(v, float) and v < math.inf else v
        for v in listed
    ]


def _error(cause: str, hint: str, key: str = "") -> InputError:
    return InputError(Problem(cause, hint, key, argument("vary")))


def _named(combinations: list[Settings]) -> dict[str, Settings]:
    ends = [key.rpartition(".")[2] for key in combinations[0]]
    labels = ends if len(set(ends)) == len(ends) else list(combinations[0])
    policies: dict[str, Settings] = {}
    for settings in combinations:
        texts = (one_line(from_python(value, Place())) for value in settings.values())
        name = ", ".join(map(" ".join, zip(labels, texts, strict=True)))
        name = shortened(name, limits.NAME_LENGTH - 10)
        policies[f"{name} ({len(policies) + 1})" if name in policies else name] = settings
    return policies


def _split(key: str, listed: str) -> list[str]:
    """Split a list of values at the commas outside brackets and quotes.

    If any comma has a space after it, commas between digits mark thousands.
    """
    depth, commas = 0, []
    for mark in _NESTED.finditer(listed):
        depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
        if mark[0] == "," and not depth:
            commas.append(mark.start())
    in_number = [at for at in commas if re.fullmatch(r"\d,\d", listed[at - 1 : at + 2])]
    if any(listed[at + 1 : at + 2] == " " for at in commas):
        commas = [at for at in commas if at not in in_number]
    values = [listed[a + 1 : b].strip() for a, b in pairwise([-1, *commas, len(listed)])]
    if set(commas) & set(in_number) and _may_be_thousands(values):
        cause = f"the commas of {quoted(listed)} could separate values or thousands"
        raise _error(cause, "put a space after each comma between values", key)
    return [value for value in values if value]


def _may_be_thousands(values: list[str]) -> bool:
    """Return whether the commas could mark thousands, as in `4,096`. A sorted list does not."""
    starts = [match[0] if (match := re.match(r"\d+", value)) else "" for value in values]
    tails = [b for a, b in zip(values, starts[1:], strict=False) if a.isdigit() and len(a) <= 3]
    tails = [tail for tail in tails if len(tail) == 3]
    numbers = [int(start[:18]) for start in starts if start]
    in_order = numbers in (sorted(numbers), sorted(numbers, reverse=True))
    return any(tail.startswith("0") or not in_order for tail in tails)
