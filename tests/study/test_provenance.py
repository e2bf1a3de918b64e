"""Stored rows outlive an edit that changes no rule, and no other."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import simcluster
from simcluster.engines.plan import make_plan
from simcluster.scenario.parsing.builtin import builtin_names
from simcluster.scenario.parsing.loading import variants
from simcluster.store.folder import NamedFolder
from simcluster.study import provenance, runner, workers
from simcluster.study.provenance import SIMULATING_CODE, code_digest, key_of
from simcluster.timeline import Sampler
from tests.study.helpers import ROOT, cli, run, same_rows, scenario

PACKAGE = Path(simcluster.__file__).parent
RULE = '''
def pause(stall):
    """The pause."""
    if stall < 0:  # a mistake
        raise ValueError("below 0")
    return 2 * stall
'''


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """A function that adds to a file in a copy of the package, which runs then take as theirs."""
    package = tmp_path / "package"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))

    def append(name, text):
        (package / name).write_bytes((PACKAGE / name).read_bytes() + text.encode())
        digest = code_digest.__wrapped__(package)
        for module in (provenance, runner, workers):
            monkeypatch.setattr(module, "code_digest", lambda: digest)

    return append


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("engines/plan.py", RULE.replace("a mistake", "an error")),
        ("engines/plan.py", RULE.replace('    """The pause."""\n', "")),
        ("engines/plan.py", RULE.replace("below 0", "negative")),
        ("engines/plan.py", RULE.replace("2 * stall", "(\n2*stall)").replace("\n", "\r\n")),
        ("calculator/__init__.py", RULE),
        ("analytic/formulas.py", RULE),
        ("report/text.py", RULE),
        ("version.py", 'VERSION = "99"'),
    ],
)
def test_a_study_is_extended_after_an_edit_that_changes_no_rule(name, text, edit, tmp_path):
    edit("engines/plan.py", RULE)
    run(scenario(), out=tmp_path / "out", replications=20)
    edit(name, text)
    more = run(scenario(), out=tmp_path / "out", replications=30)
    assert more.reused == 20
    assert same_rows(more, run(scenario(), replications=30))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2 *", "3 *"),
        ("2 *", "2.0 *"),
        ("< 0", "<= 0"),
        ("< 0", "< None"),
        ("    ret", "        ret"),
    ],
)
def test_rows_are_never_mixed_with_those_of_a_changed_rule(old, new, edit, tmp_path):
    edit("engines/plan.py", RULE)
    first = run(scenario(), out=NamedFolder(tmp_path))
    edit("engines/plan.py", RULE.replace(old, new))
    with pytest.raises(simcluster.InputError, match="but not extended"):
        run(scenario(), out=first.folder)
    again = run(scenario(), out=NamedFolder(tmp_path))
    assert (again.folder.name, again.reused) == ("small-2", 0)


def test_a_key_follows_the_values_that_decide_rows():
    key = key_of(scenario())
    alike = {"name": "other", "description": "x", "run__replications": 9, "run__traces": 3}
    assert key_of(scenario(**alike, checkpoint__interval="1200 s")) == key
    for change in ({"run__seed": 1}, {"run__horizon": "4 d"}, {"checkpoint__stall": "60.001 s"}):
        assert key_of(scenario(**change)) != key


def test_the_digest_covers_all_the_code_that_makes_plans_and_timelines():
    assert all(list(PACKAGE.glob(pattern)) for pattern in SIMULATING_CODE)
    # A seed of their own keeps these scenarios out of the caches that other tests have filled.
    names = set(builtin_names()) - {"real-trace"}  # its log is a download
    loaded = [simcluster.load(name, {"run.seed": 4711}) for name in names]
    cases = [variant.scenario for each in loaded for variant in variants(each)[:4]]
    called = set()
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_filename))
    try:
        for case in cases:
            Sampler(case, case.run.horizon)
            if case.jobs:
                make_plan(case)
    finally:
        sys.setprofile(None)
    ours = {path for path in map(Path, called) if path.is_relative_to(PACKAGE)}
    assert PACKAGE / "engines/plan.py" in ours
    assert ours - {path for pattern in SIMULATING_CODE for path in PACKAGE.glob(pattern)} == set()


def test_a_folder_of_the_first_release_is_left_whole_and_says_why(tmp_path):
    folder = shutil.copytree(ROOT / "tests/store/formats/1/plain", tmp_path / "plain")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    more = 2 * json.loads(before[folder / "summary.json"])["results"][0]["replications"]
    outcome = cli("run", folder / "scenario.yaml", "--out", folder, "--replications", more)
    assert outcome.exit_code == 2
    assert "can be read, checked and reported, but not extended" in outcome.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
