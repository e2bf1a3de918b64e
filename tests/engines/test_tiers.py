"""Several local tiers, from the file to the advice. `cases/worked` has their rules."""

import math

import pytest

import simcluster
from simcluster.analytic.features import stages
from simcluster.analytic.forms import closed_forms
from simcluster.decide.sensitivity import improvements
from simcluster.decide.stock_policies import stock_policies
from simcluster.scenario.derived.intervals import intervals
from simcluster.scenario.parsing.dumping import dump
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import loads, override
from tests.engines.helpers import as_lists, goodput_and_error, ledgers_of
from tests.scenario.helpers import DAY, HOUR, example, refusal

BASE = example("tiers", {"policies": None})
ONE = {"interval": "2 min", "stall": "1 s", "restore": "5 s", "replica": "node"}


def with_local(local, **more):
    return override(override(BASE, {"checkpoint.local": None}), {"checkpoint.local": local} | more)


def test_a_list_of_one_tier_gives_the_ledger_and_the_columns_of_the_section():
    section, listed = with_local(ONE), with_local([ONE | {"name": "memory"}])
    assert as_lists(ledgers_of(listed, 20)) == as_lists(ledgers_of(section, 20))
    assert listed.jobs[0].checkpoint.local[0].stall == 1
    ours, theirs = (simcluster.run(each, engine="kernel") for each in (listed, section))
    assert ours.replications.equals(theirs.replications)
    assert list(ours.summary) == list(theirs.summary)


@pytest.mark.parametrize("written", [ONE | {"name": "memory"}, [ONE | {"name": "memory"}]])
@pytest.mark.parametrize("key", ["checkpoint.local.stall", "checkpoint.local.memory.stall"])
def test_a_lone_tier_is_reached_with_or_without_its_name(written, key):
    changed = override(with_local(written), {key: "3 s"})
    assert (changed.jobs[0].checkpoint.local[0].stall, describe_key(changed, key).value) == (3, 3)
    assert loads(dump(changed)) == changed


def test_one_of_several_tiers_must_be_named():
    message = refusal(override, BASE, {"checkpoint.local.stall": "3 s"})
    assert "there are several tiers; name one, as in checkpoint.local.memory.stall" in message
    assert "did you mean peer?" in refusal(override, BASE, {"checkpoint.local.pear.stall": "3 s"})
    text = dump(override(BASE, {"checkpoint.local": None}))
    by_name = text.replace("\ncheckpoint:\n", "\ncheckpoint:\n  local: {memory: {stall: 1 s}}\n")
    assert "write several as a list" in refusal(loads, by_name)


def test_each_named_interval_is_for_the_faults_that_its_tier_serves():
    young = {f"checkpoint.{key}interval": "young" for key in ("", "local.memory.", "local.peer.")}
    scenario = override(BASE, young)
    chosen = intervals(scenario, scenario.jobs[0])
    assert chosen.tiers[0] == pytest.approx(math.sqrt(2 * 1 * 3 * HOUR), abs=2.5)
    assert chosen.tiers[1] == pytest.approx(math.sqrt(2 * 8 * 6 * HOUR), abs=chosen.tiers[0] / 2)
    assert chosen.durable == pytest.approx(math.sqrt(2 * 120 * 2 * DAY), abs=chosen.tiers[1] / 2)


def test_results_count_restores_by_tier(tmp_path):
    result = simcluster.run(example("tiers"), out=tmp_path)
    both, _, one = result.data["results"]
    restores = {name: tier["restores"] for name, tier in both["tiers"].items()}
    # 80 software faults and 40 of a node in a run, less the few that strike during a recovery.
    assert restores == pytest.approx({"memory": 80, "peer": 40}, rel=0.07)
    rows = result.replications.query("policy == 'both'")
    assert (rows["restores.memory"] + rows["restores.peer"]).equals(rows["local_restores"])
    assert one["tiers"] == {}
    assert simcluster.check(tmp_path)["agrees"]
    assert "restores from peer" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_tier_with_a_lag_follows_the_exact_formula():
    tier = {"interval": "10 min", "stall": "20 s", "lag": "8 min"}
    only_bugs = {"failures.node": None, "failures.rack": None, "recovery.restore": "0"}
    scenario = with_local(tier, **only_bugs, **{"checkpoint.interval": "never"})
    scenario = override(scenario, {"run.horizon": "1 y"})
    goodput, error = goodput_and_error(ledgers_of(scenario, 200))
    exact = 600 * math.exp(-(60 + 480) / (3 * HOUR)) / (3 * HOUR * math.expm1(620 / (3 * HOUR)))
    assert abs(goodput - exact) <= 4 * error < 0.001
    assert closed_forms(scenario, scenario.jobs[0]).exact == pytest.approx(exact)


@pytest.mark.slow
def test_optimize_tunes_every_tier():
    bad = {"checkpoint.local.memory.interval": "1 h", "checkpoint.local.peer.interval": "2 h"}
    scenario = override(BASE, bad)
    found = simcluster.optimize(scenario, engine="kernel").data["optimize"]
    youngs = {"memory": math.sqrt(2 * 1 * 3 * HOUR), "peer": math.sqrt(2 * 7 * 6 * HOUR)}
    for name, young in youngs.items():
        low, high = found["tiers"][name]["flat_range_s"]
        assert young / 4 < low < young < high < 4 * young
    tuned = override(scenario, found["settings"])
    chosen = intervals(tuned, tuned.jobs[0])
    assert chosen.tiers == tuple(tier["interval_s"] for tier in found["tiers"].values())


def test_the_stock_policies_and_the_waterfall_follow_the_tiers():
    stock, _ = stock_policies(BASE)
    assert {"one tier", "without memory", "without peer", "lazy", "adaptive"} <= stock.keys()
    flawed = {"corrupt": "5%", "survives_reschedule": "false"}
    scenario = override(BASE, {"checkpoint.local.memory": flawed})
    steps = [stage.name for stage in stages(scenario, scenario.jobs[0])]
    assert steps[-5:] == [
        *("local_tier", "slower_tiers", "local_lag", "lost_on_reschedule", "corrupt_local")
    ]


def test_sensitivity_tries_the_keys_of_each_tier():
    changes = {each.key: each.improved for each in improvements(BASE)}
    assert changes["checkpoint.local.peer.lag"] == 15
    assert changes["checkpoint.local.memory.stall"] == 0.5
