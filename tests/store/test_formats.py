"""Folders that each format version wrote. They are kept as they are: a new format adds its own."""

import json
import shutil
from pathlib import Path

import pytest

import simcluster
from simcluster.store.summary import FORMAT
from tests.study.helpers import cli

FORMATS = Path(__file__).parent / "formats"
KEPT = sorted(
    file.parent.relative_to(FORMATS).as_posix() for file in FORMATS.glob("*/*/summary.json")
)
FINDINGS = {
    "compare": "compare",
    "optimize": "optimize",
    "spares": "optimize",
    "target": "optimize",
    "sensitivity": "sensitivity",
}


def copy_of(name, tmp_path):
    return shutil.copytree(FORMATS / name, tmp_path / "results")


def test_every_format_has_a_folder_of_every_kind():
    kinds = ("plain", "work", "study", "serving", *FINDINGS)
    assert set(KEPT) >= {f"{version}/{kind}" for version in range(1, FORMAT + 1) for kind in kinds}


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_folder_opens_and_checks(name):
    version, kind = name.split("/")
    result = simcluster.read(FORMATS / name)
    assert result.data["provenance"]["format"] == int(version)
    assert result.data.keys() & set(FINDINGS.values()) == {FINDINGS.get(kind)} - {None}
    sums = result.replications.groupby("variant").sum(numeric_only=True)
    top, share = (
        ("available_s", "availability") if kind == "serving" else ("productive_s", "goodput")
    )
    assert list(result.summary[share]) == pytest.approx(list(sums[top] / sums.wall_s), rel=1e-12)
    assert result.trace.empty == result.events.empty == (not result.data["traces"])
    assert simcluster.loads(result.scenario_text).name == result.data["name"]
    assert simcluster.check(result)["problems"] == []


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_folder_reports(name, tmp_path):
    folder = copy_of(name, tmp_path)
    outcome = cli("report", folder)
    assert outcome.exit_code == 0, outcome.stderr
    assert list(folder.glob("*.png"))
    table, page = simcluster.read(folder).summary, (folder / "report.html").read_text("utf-8")
    best = table["availability" if "availability" in table else "goodput"].max()
    assert any(f"{best:.{decimals}%}" in page for decimals in range(1, 5))


@pytest.mark.parametrize("name", ["scenario.yaml", "summary.csv"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_a_kept_folder_with_a_file_cut_short_fails_its_check(name, kept, tmp_path):
    path = copy_of("1/study", tmp_path) / name
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    (problem,) = simcluster.check(path.parent)["problems"]
    assert name in problem


def test_a_kept_folder_of_validate_checks_and_reports(tmp_path):
    folder = copy_of("1/validate", tmp_path)
    kept = (folder / "validation.json").read_text()
    for place in (folder, tmp_path):
        assert [cli(command, place).exit_code for command in ("check", "report")] == [0, 0]
    assert {"waterfall.png", "report.html"} < {path.name for path in folder.iterdir()}
    assert (folder / "validation.json").read_text() == kept
    data = json.loads(kept)
    data["results"][0]["waterfall"][0]["change"] += 0.01
    (folder / "validation.json").write_text(json.dumps(data))
    assert cli("check", folder).exit_code == 1
    (folder / "validation.json").write_text(kept[:200])
    for command in ("check", "report"):
        outcome = cli(command, folder)
        assert (outcome.exit_code, "validation.json is damaged" in outcome.stderr) == (2, True)


def test_a_folder_of_a_newer_format_is_refused_and_left_alone(tmp_path):
    folder = copy_of(f"{FORMAT}/plain", tmp_path)
    # Nothing else about a newer summary can be relied on.
    newer = json.dumps({"provenance": {"format": FORMAT + 1}})
    (folder / "summary.json").write_text(newer)
    message = f"it has format {FORMAT + 1}, and this simcluster reads up to {FORMAT}; upgrade"
    with pytest.raises(simcluster.InputError, match=message):
        simcluster.read(folder)
    for command in (["check"], ["report"], ["export", "--perfetto"]):
        outcome = cli(*command, folder)
        assert (outcome.exit_code, message in outcome.stderr) == (2, True)
    assert cli("run", folder / "scenario.yaml", "--out", folder).exit_code == 2
    assert (folder / "summary.json").read_text() == newer
