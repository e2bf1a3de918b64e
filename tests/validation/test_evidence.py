import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

from simcluster.cli.main import main
from simcluster.study.execution import Execution
from simcluster.validation import departures, evidence, first_order, formula_checks
from simcluster.validation.checks import Setup, compare, judge, mean, standard_errors_allowed
from tests.validation import mutants

MISTAKES = {
    "a checkpoint counts from the start of its write": (mutants.COMMITS_EARLY, "daly"),
    "no fault strikes a write": (mutants.SAFE_WRITES, "daly"),
    "no fault strikes a restart": (mutants.SAFE_RESTARTS, "daly"),
    "a restart makes every part new": (mutants.ALL_PARTS_NEW, "fault counts"),
    "lost work is half an interval": (mutants.HALF_AN_INTERVAL, "lost work"),
}
"""Each with a group of checks that must catch it."""


def validate(*arguments):
    return CliRunner().invoke(main, ["validate", *map(str, arguments)], catch_exceptions=False)


def failing_groups(*suites):
    comparisons = [each for suite in suites for each in suite(Setup(30, 0, Execution()))]
    allowed = standard_errors_allowed(comparisons, 30)
    return {each.group for each in comparisons if not judge(each, allowed).agrees}


def test_the_grid_spans_what_it_should():
    points = formula_checks.grid()
    assert len(set(points)) >= 200
    assert (min(points).mtbf, max(points).mtbf) == (15 * 60, 100 * 3600)


def test_more_checks_are_allowed_more_standard_errors():
    noisy, exact = compare("", "", 0, mean(np.array([0.0, 1.0]))), compare("", "", 0, 0)
    # The normal quantiles of 0.0005 and of 0.0000005.
    assert standard_errors_allowed([noisy, exact], 10**6) == pytest.approx(3.29, abs=0.01)
    assert standard_errors_allowed([noisy] * 1000, 10**6) == pytest.approx(4.89, abs=0.01)


@pytest.mark.slow
def test_the_mutants_engine_passes_without_a_mistake(monkeypatch):
    mutants.plant(monkeypatch, mutants.NONE)
    assert failing_groups(formula_checks.sync_checkpoints, formula_checks.fault_counts) == set()


@pytest.mark.slow
@pytest.mark.parametrize(("mistake", "group"), MISTAKES.values(), ids=MISTAKES)
def test_a_formula_catches_each_mistake(mistake, group, monkeypatch):
    mutants.plant(monkeypatch, mistake)
    suite = (
        formula_checks.fault_counts if group == "fault counts" else formula_checks.sync_checkpoints
    )
    assert group in failing_groups(suite)


def test_engines_that_differ_are_caught(monkeypatch):
    real = mutants.kernel.run
    mutants.plant(monkeypatch, mutants.COMMITS_EARLY)
    monkeypatch.setattr(mutants.kernel, "run", real)
    assert failing_groups(formula_checks.both_engines) == {"simpy"}


@pytest.mark.slow
@pytest.mark.parametrize(("mistake", "group"), MISTAKES.values(), ids=MISTAKES)
def test_the_command_fails_with_each_mistake(mistake, group, monkeypatch, tmp_path):
    mutants.plant(monkeypatch, mistake)
    monkeypatch.setattr(evidence, "EXPERIMENTS", departures.EXPERIMENTS[-1:])  # They judge nothing.
    result = validate("--replications", 30, "--out", tmp_path)
    found = json.loads((tmp_path / "validation.json").read_text())
    assert (result.exit_code, found["agrees"]) == (1, False)
    assert group in {check["group"] for check in found["checks"] if not check["agrees"]}
    assert "checks disagree" in result.stdout


@pytest.mark.slow
def test_every_check_agrees(tmp_path):
    result = validate("--json", "--out", tmp_path)
    found = json.loads(result.stdout)
    assert (result.exit_code, found["agrees"]) == (0, True)
    assert all({"name", "expected", "simulated", "agrees"} <= c.keys() for c in found["checks"])
    assert len({check["name"] for check in found["checks"]}) == len(found["checks"])
    with (tmp_path / "checks.csv").open(encoding="utf-8-sig") as table:
        assert len(list(csv.DictReader(table))) == len(found["checks"])
    assert len(list(tmp_path.glob("*.png"))) == 3
    for family in found["departures"]:
        first, *_, last = family["levels"]
        assert abs(first["error"]) < 0.001 < 0.01 < abs(last["error"]), family["name"]


def test_error_and_regret_differ_for_lumpy_faults():
    (family,) = (each for each in departures.EXPERIMENTS if each.name == "lumpy")
    lumpy = family._replace(values=(0.6,))
    (level,) = departures.departure(Setup(200, 0, Execution()), lumpy).levels
    # By the renewal formula, 86.35% at the calculator's interval and 86.41% at the best.
    assert level.error == pytest.approx(-0.0139, abs=0.001)
    assert level.regret.loss.mean == pytest.approx(0.0006, abs=0.0003)


def test_the_first_order_limits():
    # With a free checkpoint, e^−x − (1 − x) reaches 0.01 at x = 0.1448.
    assert first_order.shortfall(1e-14, 0.1448) == pytest.approx(0.01, abs=1e-5)
    for limit in first_order.limits():
        assert first_order.shortfall(**limit.model_dump()) == pytest.approx(0.01)


@pytest.mark.parametrize(
    "arguments", [("--replications", 5), ("--set", "a=1"), ("--engine", "simpy")]
)
def test_flags_that_cannot_work_are_refused_at_once(arguments):
    result = validate(*arguments)
    assert result.exit_code == 2
    assert arguments[0] in result.stderr
