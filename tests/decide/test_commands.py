import json
import shlex

import pytest
from click.testing import CliRunner

import simcluster
from simcluster.cli.main import main
from tests.decide.helpers import CASES, KERNEL, ONE_FAULT


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.yaml").write_text(ONE_FAULT)
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.mark.parametrize(
    ("command", "plot"),
    [("compare", "differences"), ("optimize", "optimum"), ("sensitivity", "sensitivity")],
)
def test_each_writes_a_folder_that_checks_and_runs_again(invoke, tmp_path, command, plot):
    printed = json.loads(invoke(f"{command} one.yaml --json").stdout)
    folder = tmp_path / "results/one"
    assert printed == json.loads((folder / "summary.json").read_text()) and command in printed
    assert (folder / f"{plot}.png").exists()
    assert invoke("check results/one").exit_code == 0
    again = simcluster.run(simcluster.load(folder / "scenario.yaml"), **KERNEL).data["results"]
    assert [row["ledger_s"] for row in again] == [row["ledger_s"] for row in printed["results"]]


def test_the_printed_setting_gives_the_printed_goodput(invoke):
    lines = invoke("optimize one.yaml --out best").stdout.splitlines()
    (flag,) = [line for line in lines if "--set" in line]
    rerun = json.loads(invoke(f"run one.yaml --json --engine kernel {flag}").stdout)
    assert rerun["results"][0]["goodput"] == simcluster.read("best").data["goodput"]


def test_an_unreachable_target_is_an_answer(invoke):
    result = invoke("optimize one.yaml --key recovery.restart --target 99%")
    assert result.exit_code == 0 and "unreachable" in result.stdout


def test_names_stay_text(invoke, tmp_path):
    policies = "policies: {'[bold]<i>$x$': {}, twin: {}, slow: {recovery.restart: 1 h}}"
    (tmp_path / "named.yaml").write_text(ONE_FAULT + policies)
    assert "“[bold]<i>$x$” and “twin” tie exactly" in invoke("compare named.yaml").stdout
    page = (tmp_path / "results/named/report.html").read_text()
    assert "&lt;i&gt;" in page and "<i>$x$" not in page


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compare one.yaml --vary checkpoint.interval=1h", "nothing to compare"),
        ("compare one.yaml --vary checkpoint.interval=1,2", "--vary: checkpoint.interval"),
        ("compare one.yaml --set policies={a:{}}", "policies"),
        ("optimize one.yaml --target 90%", "needs a key"),
        ("optimize one.yaml --key recovery.restart", "--target"),
        ("optimize one.yaml --key recovery.restart --target 95", "95%"),
        ("optimize one.yaml --key checkpoint.mode --target 95%", "--vary"),
        ("optimize one.yaml --key job.eviction.after --target 95%", "--key: job.eviction.below"),
        ("optimize one.yaml --key cluster.spare_nodes --set failures.node.kind=software", "repair"),
        ("optimize one.yaml --set checkpoint.stall=0", "costs nothing"),
        ("optimize nvl72-serving", "no checkpoint interval"),
        ("sensitivity one.yaml --policy x", "no policy"),
        ("sensitivity one.yaml --set checkpoint.stall=0 --set recovery.restart=0s", "no delay"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(invoke, tmp_path, line, words):
    result = invoke(line)
    assert result.exit_code == 2 and words in result.stderr
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(CASES.glob("scripted/*.yaml")), ids=lambda path: path.stem)
def test_on_any_script_the_best_is_no_worse_than_the_rules(path):
    scenario = simcluster.load(path)
    try:
        found = simcluster.optimize(scenario, **KERNEL).data["optimize"]
    except simcluster.InputError as error:
        assert "costs nothing" in str(error)
    else:
        assert min(other["loses"]["mean"] for other in found["others"]) >= -1e-9
