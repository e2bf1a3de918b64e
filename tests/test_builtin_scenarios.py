import pytest

import simcluster
from simcluster.scenario.parsing.builtin import builtin_names

NEEDS_A_DOWNLOAD = "real-trace"
TAUGHT_WARNINGS = {
    "burn-in": ["fault_rate"],
    "new-fleet": ["fault_rate"],
    "spares": ["rare_losses"],
    "two-tier": ["restarts_from_zero"],
}
"""Those that a scenario's comments tell the reader to expect."""
FROM_FEW_REPLICATIONS = {"few_outages", "no_spread"}


def summary_of(name, settings=None):
    scenario = simcluster.load(name, settings)
    return simcluster.run(scenario, replications=40, engine="kernel").data


@pytest.mark.parametrize("name", sorted(set(builtin_names()) - {NEEDS_A_DOWNLOAD}))
def test_it_runs_with_only_the_warnings_that_it_teaches(name):
    data = summary_of(name)
    assert data["name"] == name
    assert 0 < len(data["description"]) <= 100
    warned = [
        each["code"] for each in data["warnings"] if each["code"] not in FROM_FEW_REPLICATIONS
    ]
    assert warned == TAUGHT_WARNINGS.get(name, [])


def test_llama_3_has_the_published_counts():
    sources = summary_of("llama3-405b")["results"][0]["sources"]
    counts = {name: source["expected_faults"] for name, source in sources.items()}
    assert counts.pop("planned") == pytest.approx(47)
    # Each of the 419 interruptions hides the faults of 4 minutes, and each planned stop those of 2.
    assert sum(counts.values()) == pytest.approx(419 / (1 - (419 * 4 + 47 * 2) / 77_760), rel=1e-4)


def test_the_intervals_are_those_of_dalys_paper():
    minutes = [row["interval_s"] / 60 for row in summary_of("daly-2006")["results"]]
    assert [round(minutes[0]), round(minutes[1]), round(minutes[2], 1)] == [117, 57, 9.1]


def test_the_real_trace_replays(real_trace):
    (row,) = summary_of(NEEDS_A_DOWNLOAD, {"failures.recorded.log": str(real_trace)})["results"]
    assert row["goodput"]["mean"] == pytest.approx(0.894525, abs=1e-6)
    assert row["interruptions"] == 495


def test_without_its_log_the_real_trace_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(simcluster.InputError, match=r"fault_trace\.json.*init real-trace"):
        simcluster.load(NEEDS_A_DOWNLOAD)
