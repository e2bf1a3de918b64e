"""Generated and mangled input gives a scenario that survives a dump, or a clear refusal."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from simcluster.analytic.features import is_random
from simcluster.errors import InputError
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.declaration import Listed, Many, bare_value
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.loading import loads, override, variants
from tests.scenario.helpers import HERE, example

NAMES = ("core", "operations", "jobs", "serving", "elastic")
BASES = {name: example(name, {"sweep": None}) for name in NAMES}
TEXTS = [(HERE / "valid" / f"{name}.yaml").read_text() for name in (*NAMES, "study")]
SAMPLES = {
    "duration": ["0", "1 ns", "0.3 s", "7 min", "1h30m", "20 steps", "90 y"],
    "size": ["0", "1 bytes", "3 TB", "1e80 EB"],
    "bandwidth": ["1e-90 bytes/s", "400 Gbps", "1e80 EB/s"],
    "share": ["0", "1e-90", "33%", "1"],
    "count": ["0", "1", "4", "64", "16k"],
    "number": ["0", "0.1", "0.7", "3", "1e100"],
    "rate": ["9% / y", "1e90 / s"],
    "other": ["gpu", "null", "a: b # c", "1.50"],
}


def paths(shape, above=()):
    """Every key, with values that suit it."""
    value = bare_value(shape)
    words = [*value.words, *(SAMPLES[value.kind] if value.parse else [])] if value else []
    if above:
        yield ".".join(above), [*words, None]
    if isinstance(shape, type):
        for key, declaration in shape.declared.items():
            yield from paths(declaration.shape, (*above, key))
    elif isinstance(shape, Many) and not isinstance(shape, Listed):
        name = {"failures": "gpu", "stragglers": "thermal", "jobs": "a"}.get(above[-1], "x.y")
        yield from paths(shape.item, (*above, name))


KEYS = st.sampled_from(list(paths(Scenario)))
SETTING = KEYS.flatmap(lambda key: st.tuples(st.just(key[0]), st.sampled_from(key[1])))
AXIS = KEYS.flatmap(
    lambda key: st.tuples(
        st.just(key[0]), st.lists(st.sampled_from(key[1]), min_size=1, max_size=2)
    )
)
PIECES = [*"{}[],:&*!|>'\"#%?-. \n\t\x00\x1b\u2028", "<<: ", "&a ", "*a", "null", "---\n", ": {}"]


def check_refusal(error):
    assert error.problems
    assert all(str(problem).isprintable() and problem.cause for problem in error.problems)


def check_round_trip(scenario):
    again = loads(dump(scenario))
    assert (again, variants(again)) == (scenario, variants(scenario))
    bare = replace(scenario, document=None)
    assert loads(dump(bare)) == bare
    assert is_random(again) == is_random(scenario)


@st.composite
def studies(draw):
    """Keeps each drawn setting that is accepted, so that every example is a valid scenario."""
    scenario = BASES[draw(st.sampled_from(NAMES))]
    changes = [dict([setting]) for setting in draw(st.lists(SETTING, max_size=12))]
    changes += [
        {f"policies.p{n}": dict([s])} for n, s in enumerate(draw(st.lists(SETTING, max_size=3)))
    ]
    changes += [{f"sweep.{key}": values} for key, values in draw(st.lists(AXIS, max_size=2))]
    for change in changes:
        try:
            scenario = override(scenario, change)
        except InputError as error:
            check_refusal(error)
    return scenario


@st.composite
def mangled(draw):
    text = draw(st.sampled_from(TEXTS))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        piece = draw(st.sampled_from(["", *PIECES]) | st.text(max_size=2))
        text = text[:start] + piece + text[start + draw(st.integers(0, 12)) :]
    return text


def check_text(text):
    try:
        scenario = loads(text)
    except InputError as error:
        check_refusal(error)
    else:
        check_round_trip(scenario)


def examples(count):
    return settings(
        max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


@pytest.mark.parametrize("count", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_dump_then_load_is_equal(count):
    examples(count)(given(studies())(check_round_trip))()


@pytest.mark.parametrize("count", [100, pytest.param(800, marks=pytest.mark.slow)])
def test_mangled_yaml(count):
    noise = st.lists(st.sampled_from([*PIECES, "a", "1", "sweep", "policies"])).map("".join)
    examples(count)(given(mangled() | noise)(check_text))()
