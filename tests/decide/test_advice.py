"""Scenarios in which a plausible answer is wrong, each against a value derived for it."""

import math

import numpy as np
import pytest
from scipy.stats import binom

import simcluster
from simcluster.scenario.derived.local_loss import fallback_rate
from simcluster.scenario.model import Scenario
from simcluster.scenario.model.declaration import walk
from simcluster.scenario.parsing.loading import loads
from simcluster.store.check import check_results
from tests.decide.helpers import KERNEL
from tests.engines.helpers import ledgers_of, mean_and_error

HOUR, DAY = 3600, 86_400
PLAIN = """
cluster: {gpus: 16384}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: daly, stall: 15 s}
recovery: {restart: 10 min}
run: {horizon: 30 d, replications: 200}
"""
TWO_TIERS = """
cluster: {gpus: 16384}
failures: {gpu: {scope: gpu, mtbf: 50000 h}}
checkpoint: {interval: daly, stall: 60 s, local: {stall: 2 s, restore: 30 s, replica: node}}
recovery: {detection: 2 min, restart: 8 min}
run: {horizon: 54 d}
"""
BACKSTOP = {
    "cluster.gpus": 1024,
    "checkpoint.interval": "3 d",
    "checkpoint.local.interval": "15 min",
}
BACKSTOP["policies"] = {"backstop": {}, "no_backstop": {"checkpoint.interval": "never"}}


def run(text, settings=None, **arguments):
    return simcluster.run(loads(text, settings), **KERNEL, **arguments).data


def warnings(data):
    return {each["code"]: each["message"] for each in data["warnings"]}


@pytest.mark.slow
def test_spares_are_sized_for_the_steady_state_of_repairs():
    """A node is out with chance p, and the job runs while at most s of its 2048 + s are."""
    repair = {"distribution": "exponential", "mean": "21 d"}
    p, spares = -math.expm1(-21 * 24 * 8 / 50_000), np.arange(400)
    paid = 0.898 * binom.cdf(spares, 2048 + spares, p) * 2048 / (2048 + spares)
    assert paid.argmax() == 212
    scenario = loads(PLAIN, {"failures.gpu.repair": repair})
    found = simcluster.optimize(scenario, key="cluster.spare_nodes", **KERNEL).data["optimize"]
    assert paid[found["value"]] > paid.max() - 0.001
    assert found["flat_range"][0] <= 212 <= found["flat_range"][1]


def copies_lost_a_run(nodes):
    """A fault that comes in the 630 s after another is on a neighbour 2 times in `nodes`."""
    rate = nodes * 8 / (50_000 * HOUR)
    return 54 * DAY * rate * math.expm1(rate * 630) * 2 / nodes


def test_a_named_durable_interval_counts_double_faults():
    assert copies_lost_a_run(2048) == pytest.approx(0.024, abs=0.001)
    (row,) = run(TWO_TIERS)["results"]
    young = math.sqrt(2 * 60 * 54 * DAY / copies_lost_a_run(2048))
    assert row["interval_s"] == pytest.approx(young, rel=0.01)
    assert row["interval_s"] == pytest.approx(43 * HOUR, rel=0.03)


@pytest.mark.parametrize(
    "settings",
    [
        {"failures.gpu.mtbf": "5000 h"},
        {"failures.gpu.burst": {"followers": 0.5, "delay": "1 min", "within": "rack"}},
        {"failures.gpu.burst": {"followers": 3, "delay": "1 min", "within": "switch"}},
        {"failures.rack": {"scope": "rack", "mtbf": "20 y"}},
        {"cluster.spare_nodes": 0, "failures.gpu.repair": "1 h"},
    ],
)
def test_the_rate_behind_that_interval_is_the_rate_at_which_the_tier_is_lost(settings):
    """Daly's interval goes with the root of the rate, so a quarter off costs under 1% more."""
    scenario = loads(TWO_TIERS, settings)
    losses, error = mean_and_error(ledgers_of(scenario, 3000)["local_losses"][:, 0])
    expected = fallback_rate(scenario, scenario.jobs[0]) * 54 * DAY
    assert error < 0.05 * losses
    assert expected == pytest.approx(losses, rel=0.25)


@pytest.mark.parametrize(("replica", "share"), [("node", 1 / 3), ("rack", 0)])
def test_recorded_faults_lose_the_tier_where_they_hit_both_holders(replica, share):
    """Of three fault times, one hits node 6 while its neighbour 5 is still being restored."""
    events = [("1 d", 5), ("86460 s", 100), ("86460 s", 6), ("30 d", 7)]
    source = {"scope": "node", "events": [{"at": at, "part": part} for at, part in events]}
    settings = {"failures.gpu": None, "failures.node": source, "checkpoint.local.replica": replica}
    scenario = loads(TWO_TIERS, settings)
    rate = fallback_rate(scenario, scenario.jobs[0])
    assert rate * 30 * DAY / 3 == pytest.approx(share, abs=1e-5)


def test_an_elastic_job_without_checkpoints_is_not_sent_to_look_at_them():
    page = simcluster.run("torchft", replications=10, **KERNEL)._repr_html_()
    assert "Look at the length of a step first" in page


@pytest.mark.parametrize("settings", [{"failures.gpu.kind": "software"}, {"run.horizon": "1 d"}])
def test_a_named_interval_that_takes_no_checkpoint_gets_a_warning(settings):
    assert "no durable checkpoint" in warnings(run(TWO_TIERS, settings))["no_durable"]
    assert "no_durable" not in warnings(run(TWO_TIERS, settings | {"checkpoint.interval": "never"}))


def test_a_tier_that_is_lost_more_often_than_the_interval_allowed_for_gets_a_warning():
    infants = {"failures.gpu.shape": 0.5, "failures.gpu.age": "new", "run.replications": 200}
    assert "allowed for 0.024" in warnings(run(TWO_TIERS, infants))["local_losses"]
    assert "local_losses" not in warnings(run(TWO_TIERS))


@pytest.mark.parametrize("save", [True, False])
def test_tiers_that_go_with_the_allocation_are_no_surprise(save):
    settings = {"job.allocation": {"limit": "4 h", "queue": "15 min", "save": save}}
    data = run(TWO_TIERS, settings | {"run.traces": 0}, replications=10)
    assert data["results"][0]["local_losses"] > 54 * 24 / 4.25 / 2
    assert "local_losses" not in warnings(data)


RISKY_LADDER = [
    {"name": "quick", "restart": "9.5 min", "success": "99.997%"},
    {"name": "rebuild", "reschedule": "30 d"},
]
SLOW_REPAIRS = {"failures.gpu.mtbf": "500000 h", "failures.gpu.repair": "30 d"}


@pytest.mark.parametrize(
    ("settings", "risky"),
    [
        ({"cluster.gpus": 1024}, {"recovery.ladder": RISKY_LADDER}),
        (
            SLOW_REPAIRS | {"cluster.gpus": 256, "checkpoint.interval": "6 h"},
            {"cluster.spare_nodes": 4, "checkpoint.stall": "14.5 s"},
        ),
    ],
)
def test_a_rare_long_stop_does_not_pass_for_a_small_gain(settings, risky):
    """Each risky policy gains a little in nearly every run, and loses on average."""
    policies = {"policies": {"safe": {}, "risky": risky}}
    scenario = loads(PLAIN, settings | policies | {"run": None, "run.horizon": "54 d"})
    few = simcluster.compare(scenario, replications=1000, **KERNEL).data
    assert "It would take" in warnings(few)["rare_losses"]
    enough = simcluster.compare(scenario, **KERNEL).data
    assert enough["results"][1]["replications"] > 10_000
    assert enough["results"][1]["difference"]["mean"] < 0


def best_of(data):
    return data["compare"]["rankings"][0]["best"]


def test_with_too_few_replications_a_rare_total_loss_gets_no_verdict(tmp_path):
    scenario = loads(TWO_TIERS, BACKSTOP)
    result = simcluster.compare(scenario, replications=1000, seed=2, out=tmp_path, **KERNEL)
    row = result.data["results"][1]
    assert row["local_losses"] == 0
    assert row["difference"]["mean"] > 0
    assert best_of(result.data) is None
    assert row["interval_method"] == "rare_losses"
    assert row["rare_losses"][0]["chance"] == pytest.approx(copies_lost_a_run(128), rel=0.01)
    assert 33_000 < 50 / copies_lost_a_run(128) < 34_000
    assert "It would take 34,000." in warnings(result.data)["rare_losses"]
    assert check_results(result).agrees


def test_otherwise_it_runs_until_the_loss_shows():
    """A loss costs half a run, or half of 3 days with the backstop, which takes 17 pauses."""
    data = simcluster.compare(loads(TWO_TIERS, BACKSTOP), seed=1, **KERNEL).data
    gap = 17 * 58 / (54 * DAY) - copies_lost_a_run(128) * (1 - 3 / 54) / 2
    row = data["results"][1]
    assert (row["replications"], row["interval_method"]) == (34_000, "student")
    assert (
        abs(row["difference"]["mean"] - gap) < 4 * row["difference"]["standard_error"] < -1.2 * gap
    )
    assert "It ran 34,000 replications" in data["notes"][-1]


@pytest.mark.parametrize("fixed", [{"run.replications": 1000}, {"run.precision": "1%"}])
def test_a_number_or_a_precision_in_the_file_is_kept(fixed):
    data = simcluster.compare(loads(TWO_TIERS, BACKSTOP | fixed), **KERNEL).data
    assert data["results"][0]["replications"] <= 1000


@pytest.mark.slow
def test_over_100_seeds_the_wrong_winner_is_rare_and_the_right_one_usual():
    scenario = loads(TWO_TIERS, BACKSTOP)
    winners = [best_of(simcluster.compare(scenario, seed=n, **KERNEL).data) for n in range(100)]
    assert winners.count("no_backstop") <= 5
    assert winners.count("backstop") >= 80


SILENT = {
    "scope": "cluster",
    "mtbf": "10 d",
    "latent": {"distribution": "exponential", "mean": "1 h"},
}


@pytest.mark.parametrize(
    "settings",
    [
        {"checkpoint.corrupt": "2%", "checkpoint.keep": 2},
        {
            "failures.gpu": None,
            "failures.silent": SILENT,
            "checkpoint": {"interval": "1 h", "keep": 5},
        },
    ],
)
def test_the_chance_of_other_total_losses_is_about_what_many_runs_show(settings):
    """The figures are first-order: they take an interval of work to last that long."""
    scenario = loads(PLAIN, settings)
    (row,) = simcluster.run(scenario, replications=10, **KERNEL).data["results"]
    (loss,) = (loss for loss in row["rare_losses"] if loss["share"] == 1)
    assert loss["chance"] == pytest.approx(
        ledgers_of(scenario, 5000)["restarts_from_zero"].mean(), rel=0.3
    )


@pytest.mark.slow
def test_optimize_does_not_drop_a_backstop_that_its_trials_never_needed():
    """Young's interval for the loss of both copies is 7 d, and never loses 0.06 points to it."""
    settings = {key: value for key, value in BACKSTOP.items() if key != "policies"}
    young = math.sqrt(2 * 60 * 54 * DAY / copies_lost_a_run(128))
    for seed in range(3):
        found = simcluster.optimize(
            loads(TWO_TIERS, settings), seed=seed, replications=20, **KERNEL
        )
        assert young / 2 < found.data["optimize"]["interval_s"] < 2 * young


def test_a_slowdown_of_the_whole_cluster_cannot_be_evicted():
    congestion = {"scope": "cluster", "mtbf": "2 d", "speed": "70%", "lasts": "12 h"}
    policies = {"stay": {}, "evict": {"job.eviction": {"below": "95%", "after": "5 min"}}}
    data = run(PLAIN, {"stragglers.congestion": congestion, "policies": policies})
    assert (data["results"][1]["evictions"], data["results"][1]["difference"]["mean"]) == (0, 0)
    assert "congestion" in warnings(data)["no_eviction"]


def test_a_slow_gpu_of_a_job_on_one_node_can_be():
    slow = {"scope": "gpu", "events": ["1 d"], "speed": "50%"}
    settings = {"cluster.gpus": 8, "stragglers.slow": slow, "job.eviction.below": "95%"}
    (row,) = run(PLAIN, settings)["results"]
    assert (row["evictions"], row["ledger_s"]["straggler"]) == (1, 0)


def test_a_job_that_ends_tainted_resumes_and_meets_a_distant_deadline():
    """Each corruption costs about a day. A month has 3.3 of them, and it would take 23."""
    silent = {"scope": "cluster", "mtbf": "9 d", "latent": "1 d"}
    settings = {"failures.gpu": None, "failures.silent": silent, "run.horizon": None}
    settings |= {"job": {"work": "7 d", "deadline": "30 d"}}
    (row,) = run(PLAIN, settings | {"checkpoint": {"interval": "1 h", "keep": 100}})["results"]
    assert (row["deadline_met"], row["ended_tainted"]) == (1, 0)
    assert row["ledger_s"]["detection"] > 0


def test_ettr_counts_steps_that_a_write_slows():
    checkpoint = {"mode": "async", "interval": "10 min", "stall": 0, "write_time": "5 min"}
    (row,) = run(PLAIN, {"failures.gpu": None, "checkpoint": checkpoint | {"drag": "20%"}})[
        "results"
    ]
    assert row["goodput"]["mean"] == pytest.approx(10 / 11, abs=1e-4)
    assert row["ettr"] == pytest.approx(1)


QUORUM = """
cluster: {nodes: 30}
job: {step_time: 1 ms, elastic: {group_nodes: 1, min_groups: 26}}
failures:
  killed: {scope: node, mtbf: 45 min, kind: software}
  hung: {scope: node, mtbf: 90 min, kind: software}
checkpoint: {interval: never}
recovery: {restart: 1 min}
run: {horizon: 18 h, replications: 100}
"""


def test_an_elastic_job_can_wait_for_its_quorum():
    """A group is out if it was hit in the last minute, and the job trains while 4 or fewer are."""
    assert "below_min: wait" in warnings(run(QUORUM))["below_min"]
    assert "below_min" not in warnings(run(QUORUM, {"job.elastic.below_min": "restart"}))
    (row,) = run(QUORUM, {"job.elastic.below_min": "wait"})["results"]
    out = np.arange(5)
    expected = binom.pmf(out, 30, -math.expm1(-1 / 30)) @ (1 - out / 30)
    assert abs(row["goodput"]["mean"] - expected) < 4 * row["goodput"]["standard_error"] < 0.002
    assert row["ettr"] == pytest.approx(binom.cdf(4, 30, -math.expm1(-1 / 30)), abs=0.001)
    killed, hung = (row["sources"][name]["downsized_s"] for name in ("killed", "hung"))
    assert killed + hung == pytest.approx(row["ledger_s"]["downsized"])
    assert killed / hung == pytest.approx(2, rel=0.03)


def gains_of(scenario, **arguments):
    data = simcluster.sensitivity(scenario, **KERNEL, **arguments).data
    return {gain["key"]: gain for gain in data["sensitivity"]["gains"]}, data


def test_sensitivity_tries_jitter_and_overheads():
    """Each scales goodput. The slowest of 16,384 normal draws is 3.97 deviations out."""
    job = {"jitter": "3%", "overheads": {"evaluation": "8%"}}
    gains, data = gains_of(loads(PLAIN, {"job": job, "failures.gpu.mtbf": "200000 h"}))
    assert list(gains)[:3] == ["job.jitter", "job.overheads.evaluation", "failures.gpu.mtbf"]
    base = data["sensitivity"]["retuned"]["goodput"]["mean"]
    ratios = [(1 + 0.03 * 3.97) / (1 + 0.015 * 3.97), 0.96 / 0.92]
    for gain, ratio in zip(gains.values(), ratios, strict=False):
        assert gain["gain"]["mean"] == pytest.approx(base * (ratio - 1), abs=0.0005)


def test_every_numeric_key_is_a_lever_or_is_known_not_to_be():
    described = {"gpus", "nodes", "gpus_per_node", "nodes_per_rack", "racks_per_switch", "racks"}
    described |= {"switches", "parameters", "work", "start", "step_time", "communication_share"}
    described |= {"deadline", "mfu", "tokens_per_step", "gpu_hour_cost", "group_nodes"}
    described |= {"tokens", "tokens_per_gpu_second", "work_gpus"}
    nature = {"shape", "sigma", "age", "followers", "delay", "share", "factor", "at", "part"}
    nature |= {"from", "for", "log_nodes", "merge"}
    tuned = {"interval", "memory", "below", "notice_margin"}
    parts_of_levers = {"mean", "median", "min", "max", "faults", "over", "parts", "dead_time"}
    parts_of_levers |= {"age_factor"}
    numeric = {
        key.name
        for path, key in walk(Scenario)
        if key.value and key.value.kind != "other" and path[0] not in ("run", "serving")
        if not key.better
    }
    assert numeric <= described | nature | tuned | parts_of_levers


@pytest.mark.slow
def test_no_improvement_loses_once_it_is_re_tuned():
    gains, _ = gains_of("two-tier", policy="two_tiers_keep_3", replications=200)
    assert gains["checkpoint.stall"]["gain"]["mean"] > 0
    assert [key for key, gain in gains.items() if gain["gain"]["high"] < 0] == []


def test_a_kind_that_was_assumed_is_named_where_it_decides_the_answer():
    source = {"failures.gpu": None, "failures.system": {"scope": "cluster", "mtbf": "3 h"}}
    local = {"checkpoint.local": {"stall": "2 s", "replica": "none"}}
    ladder = {"recovery.ladder": [{"name": "quick", "handles": "network"}, {"name": "slow"}]}
    assert "destroys no local checkpoint" in warnings(run(PLAIN, source | local))["assumed_kind"]
    assert "rungs of the ladder" in warnings(run(PLAIN, source | ladder))["assumed_kind"]
    for settings in (source, source | local | {"failures.system.kind": "network"}):
        assert "assumed_kind" not in warnings(run(PLAIN, settings))


def test_a_setting_that_every_policy_overrides_gets_a_warning():
    text = PLAIN + "policies: {a: {checkpoint.interval: 1 h}, b: {checkpoint: {interval: 2 h}}}"
    setting = {"checkpoint.interval": "10 min"}
    assert "checkpoint.interval" in warnings(run(text, setting))["overridden"]
    assert "overridden" not in warnings(run(text, {"checkpoint.stall": "1 s"}))
    assert "overridden" not in warnings(run(text, setting | {"policies.c": {}}))
    found = simcluster.optimize(loads(text, setting | {"policies.c": {}}), policy="a", **KERNEL)
    assert any("sets checkpoint.interval" in note for note in found.data["notes"])


def test_stock_policies_that_are_left_out_are_named_with_the_reason():
    notes = simcluster.compare(loads(PLAIN), **KERNEL).data["notes"]
    assert any("async" in note and "how long that takes" in note for note in notes)
    assert any("daly" in note and "the same as “as written”" in note for note in notes)


def test_a_key_that_cannot_move_goodput_is_said_not_to():
    found = simcluster.optimize(loads(PLAIN), key="job.mfu", target="99%", **KERNEL)
    assert "job.mfu does not move goodput" in found._repr_html_()


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("checkpoint.local.bandwidth", "the keys here are name, interval, stall, restore, replica"),
        ("checkpoint.local.write_time", "the keys here are"),
        ("cluster.bandwidth", "the keys here are"),
        ("storage.size", "the keys here are"),
        ("storage.write_bandwidth", "did you mean bandwidth"),
        ("checkpoint.restore_time", "the keys here are"),
        ("job.size", "the keys here are gpus,"),
        ("run.duration", "the keys here are horizon,"),
        ("job.horizon", "it belongs under run"),
        ("checkpoint.restore", "it belongs under recovery"),
        ("storage.copy_bandwidth", "it belongs under checkpoint"),
        ("failures.gpu.restart", "it belongs under failures.gpu.recovery"),
        ("failures.gpu.lead", "it belongs under failures.gpu.notice"),
        ("cluster.step_time", "it belongs under job"),
    ],
)
def test_a_hint_never_leads_to_a_key_with_another_meaning(key, hint):
    with pytest.raises(simcluster.InputError, match=hint):
        loads(PLAIN, {key: "1"})
