"""What a scenario leaves out is not free: published recovery and repair times, and medians."""

import math

import pytest
from pytest import approx

import simcluster
from simcluster.scenario.derived.ladder import recovery_time
from simcluster.scenario.model import Delay
from simcluster.scenario.parsing.dumping import default_notes, dump
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import from_mapping, loads, override, variants
from simcluster.study.replicate import replicate
from tests.scenario.helpers import DAY, HERE, HOUR, MINUTE, refusal

SILENT = """
cluster: {gpus: 16384, gpu_hour_cost: 2}
job: {work: 30 d, deadline: 35 d}
failures:
  gpu: {scope: gpu, mtbf: 50000 h}
checkpoint: {interval: 1 h, parameters: 405B, stall: 10 s}
storage: {bandwidth: 200 GB/s}
run: {replications: 100}
"""
SPARES = {"cluster.gpus": 4096, "job.work": "30 d", "cluster.spare_nodes": 8}
SPARES |= {"recovery": {"detection": "2 min", "restart": "8 min"}}
REPAIR = Delay(5.5 * DAY, "weibull", shape=0.43)


def phases(scenario):
    own = scenario.jobs[0].recovery
    return [
        each.mean / MINUTE for each in (own.detection, own.reschedule, own.restart, own.restore)
    ]


def goodput(scenario, runs=1000):
    (ledgers,) = replicate([scenario], range(runs))
    return ledgers["productive"].mean() / ledgers["wall"].mean()


def exact(mtbf, interval, pause, deaf, redo):
    """One interval takes (M + D) e^(R/M) (e^((τ + δ)/M) − 1) on average."""
    return interval / (
        (mtbf + deaf) * math.exp(redo / mtbf) * math.expm1((interval + pause) / mtbf)
    )


@pytest.mark.parametrize("gpus", [16384, 4096])
def test_a_file_without_recovery_gets_the_published_time(gpus):
    scenario = loads(SILENT, {"cluster.gpus": gpus})
    transfer = 405e9 * 16 / 200e9
    terms = (50_000 * HOUR / gpus, HOUR, 10 + transfer)
    assert goodput(scenario) == approx(exact(*terms, 15 * MINUTE, transfer), abs=0.003)
    free = override(scenario, {"recovery.restart": 0})
    assert goodput(free) == approx(exact(*terms, 0, transfer), abs=0.003)


@pytest.mark.parametrize(
    ("settings", "minutes"),
    [
        ({}, [0, 15, 0, 0]),
        ({"recovery": {}}, [0, 15, 0, 0]),
        ({"job.allocation": {"limit": "5 min", "queue": "1 h"}}, [0, 15, 0, 0]),
        ({"recovery.restart": "0 s"}, [0, 0, 0, 0]),
        ({"recovery.restart": "8 min"}, [0, 0, 8, 0]),
        ({"job.recovery.detection": "1 min"}, [1, 0, 0, 0]),
        ({"failures.gpu.recovery.restart": "1 min"}, [0, 0, 0, 0]),
        ({"recovery.ladder": [{"name": "launch", "restart": "1 min"}]}, [0, 0, 0, 0]),
        ({"uncertain": {"recovery.restart": "2 min to 8 min"}}, [0, 0, 4, 0]),
        ({"failures.gpu.kind": "planned"}, [0, 0, 0, 0]),
        ({"failures": None}, [0, 0, 0, 0]),
    ],
)
def test_only_silence_brings_the_default_recovery(settings, minutes):
    scenario = loads(SILENT, settings)
    assert phases(scenario) == approx(minutes)
    assert len(default_notes(scenario)) == (minutes[1] == 15)


def test_a_factor_and_a_search_start_from_the_default():
    scenario = loads(SILENT, {"uncertain": {"recovery.reschedule": {"times": {"values": [2]}}}})
    assert phases(scenario.uncertain.extremes[0]) == [0, 30, 0, 0]
    assert describe_key(loads(SILENT), "recovery.reschedule").value == 15 * MINUTE


@pytest.mark.parametrize(
    ("settings", "repair"),
    [
        ({}, REPAIR),
        ({"failures.gpu.scope": "node"}, REPAIR),
        ({"failures.gpu.outage": "0 s"}, REPAIR),
        ({"cluster.spare_nodes": None, "job.nodes_per_rack": 3}, REPAIR),
        ({"failures.gpu.repair": "0 s"}, Delay()),
        ({"cluster.replace_time": "1 h"}, Delay(HOUR)),
        ({"cluster.spare_nodes": "unlimited"}, None),
        ({"failures.gpu.scope": "rack"}, None),
        ({"failures.gpu.kind": "software"}, None),
        ({"failures.gpu.outage": "1 h"}, None),
        ({"failures.gpu.notice": "2 min"}, None),
    ],
)
def test_only_limited_spares_and_silence_bring_the_default_repair(settings, repair):
    scenario = loads(SILENT, SPARES | settings)
    assert scenario.failures[0].repair == repair
    assert any("InfiniteHBD" in note for note in default_notes(scenario)) == (repair is REPAIR)


@pytest.mark.parametrize(
    ("columns", "provider", "repair"),
    [("", None, REPAIR), ("", "1 h", Delay(HOUR)), (",end", None, None), (",end", "1 h", None)],
)
def test_a_log_keeps_its_own_repairs_if_it_has_any(tmp_path, columns, provider, repair):
    rows = [f"2027-01-0{d} 00:00,n{d}" + f",2027-01-0{d} 06:00" * bool(columns) for d in (1, 4, 9)]
    (tmp_path / "log.csv").write_text("\n".join([f"time,node{columns}", *rows]))
    settings = {"cluster": {"nodes": 8, "spare_nodes": 1, "replace_time": provider}}
    settings |= {"failures": {"log": {"log": "log.csv", "log_nodes": 9}}, "run": {"horizon": "1 d"}}
    scenario = from_mapping(settings | {"checkpoint": {"interval": "1 h"}}, folder=tmp_path)
    assert scenario.failures[0].repair == repair


@pytest.mark.parametrize(("nodes", "spares"), [(16, 0), (64, 1)])
def test_nodes_are_in_repair_as_littles_law_says(nodes, spares):
    """The number in repair is Poisson, with a mean of the fault rate times 5.5 d."""
    settings = {"cluster": {"nodes": nodes, "spare_nodes": spares}, "job": None}
    settings |= {"recovery.restart": 0, "run.horizon": "10 y", "checkpoint.interval": "1 d"}
    (ledgers,) = replicate([loads(SILENT, settings)], range(200))
    down = (nodes + spares) * 8 * 5.5 * 24 / 50_000
    enough = math.exp(-down) * (1 + down * spares)
    waiting = ledgers["waiting_for_nodes"].mean() / ledgers["wall"].mean()
    assert waiting == approx(1 - enough, abs=0.015)


def test_a_job_with_no_spares_is_not_the_cheapest():
    """10.8 nodes are in repair on average, so all are up only e^−10.8 of the time."""
    study = {"policies": {str(n): {"cluster.spare_nodes": n} for n in (0, 24)}}
    scenario = loads(SILENT, SPARES | study | {"run.horizon": "60 d"})
    none, enough = simcluster.run(scenario, replications=20, engine="kernel").data["results"]
    assert (none["deadline_met"], enough["deadline_met"]) == (0, 1)
    assert none["cost"] > enough["cost"]


SPIKE = {"failures.spike": {"scope": "cluster", "mtbf": "10 d", "recovery": {"restart": "1 min"}}}


def cases(settings):
    """Yield every variant of a study: as loaded, at a draw, as stored, and overridden again."""
    scenario = loads(SILENT, settings | {"uncertain": {"failures.gpu.mtbf": "2 y to 9 y"}})
    for variant in (*variants(scenario), *variants(loads(dump(scenario)))):
        yield from (variant.scenario, variant.scenario.uncertain.extremes[0])
        yield variants(override(variant.scenario, {"policies": {"again": {}}}))[0].scenario


@pytest.mark.parametrize(
    "study",
    [
        {"policies": {"a": {}, "b": {"failures.gpu.outage": "5 min"}}},
        {"policies": {"a": {}, "b": {"failures.gpu.notice": "5 min"}}},
        {"sweep.failures.gpu.outage": ["0 s", "1 h"]},
        {"cluster.spare_nodes": None}
        | {"policies": {"a": {"cluster.spare_nodes": 8, "failures.gpu.outage": "1 h"}}},
    ],
)
def test_no_variant_makes_repairs_free_by_an_outage_or_a_notice(study):
    assert {case.failures[0].repair for case in cases(SPARES | study)} == {REPAIR}


def test_a_policy_that_gives_one_source_a_recovery_leaves_the_others_theirs():
    times = {
        (failure.name, recovery_time(case.jobs[0], failure) / MINUTE)
        for case in cases({"policies": {"a": {}, "b": SPIKE}})
        for failure in case.failures
    }
    assert times == {("gpu", 15), ("spike", 1)}


def test_a_policy_that_gives_one_job_a_recovery_leaves_the_others_theirs():
    jobs = {name: {"gpus": 1024, "work": "1 d"} for name in "xy"}
    study = {"jobs": jobs, "policies": {"a": {}, "b": {"jobs.x.recovery.restart": "1 min"}}}
    times = {
        tuple(recovery_time(job, case.failures[0]) / MINUTE for job in case.jobs)
        for case in cases(study)
    }
    assert times == {(15, 15), (1, 15)}


STUDIES = {
    "plain": {"cluster.spare_nodes": 8},
    "a policy gives recovery": {"policies": {"a": {}, "b": {"recovery.restart": "1 min"}}},
    "a policy removes it": {
        "recovery.restart": "1 min",
        "policies": {"a": {}, "b": {"recovery": None}, "c": {"recovery.restart": None}},
    },
    "a policy limits spares": {"policies": {"a": {}, "b": {"cluster.spare_nodes": 8}}},
    "a policy removes faults": {"policies": {"a": {}, "b": {"failures.gpu": None}}},
    "a policy adds faults": {
        "failures": None,
        "policies": {"a": {}, "b": {"failures.x": {"scope": "node", "mtbf": "1 y"}}},
    },
    "a sweep limits spares": {"sweep.cluster.spare_nodes": ["unlimited", 8]},
    "a policy adds an outage": {
        "cluster.spare_nodes": 8,
        "policies": {"a": {}, "b": {"failures.gpu.outage": "5 min"}},
    },
    "a policy adds a source's recovery": {"policies": {"a": {}, "b": SPIKE}},
    "a sweep gives recovery": {"sweep.recovery.restart": ["1 min", "2 min"]},
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_stored_copy_shows_each_default_and_gives_the_same_variants(name):
    scenario = loads(SILENT, STUDIES[name])
    text, notes = dump(scenario), " ".join(default_notes(scenario))
    assert variants(loads(text)) == variants(scenario)
    assert ("15 min" in text, "mean: 5.5" in text) == ("15 min" in notes, "5.5 d" in notes)
    assert bool(notes) == (name != "a sweep gives recovery")


def test_the_answer_lists_the_defaults():
    scenario = loads(SILENT, STUDIES["a policy limits spares"])
    result = simcluster.run(scenario, replications=2, engine="kernel")
    recovery, repair = result.data["defaults"]
    assert "no repair time is given" in result._repr_html_().lower()
    assert "recovery.reschedule = 15 min is assumed" in recovery
    assert "failures.gpu.repair = 5.5 d is assumed" in repair
    assert "1 of the 2 variants" in repair


def test_a_job_with_only_local_checkpoints_still_loads():
    local = {"interval": "1 min", "stall": "1 s", "replica": "node", "survives_reschedule": False}
    scenario = loads(SILENT, {"checkpoint": None, "checkpoint.local": local})
    assert "Only local checkpoints" in default_notes(scenario)[-1]
    assert loads(dump(scenario)) == scenario


TIER = {"interval": "1 min", "stall": "1 s", "replica": "node"}
RACK = {"cluster.spare_nodes": 8, "failures.gpu.scope": "rack"}
ELASTIC = {"job.step_time": "5 s", "job.elastic.group_nodes": 128}
FREE = {"checkpoint": None, "checkpoint.interval": "1 h"}


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (FREE, "checkpoint.stall"),
        ({"checkpoint.local": TIER}, "checkpoint.local.restore"),
        ({"checkpoint.local": [TIER]}, "checkpoint.local.restore"),
        ({"checkpoint.local": {"interval": "1 min", "restore": "5 s"}}, "checkpoint.local.stall"),
        (
            {"checkpoint.local": [TIER | {"name": "a", "restore": "5 s"}, TIER | {"name": "b"}]},
            "checkpoint.local.b.restore",
        ),
        (ELASTIC, "job.elastic.resize"),
        (RACK, "failures.gpu.repair"),
        ({"job.eviction.below": "80%"}, "job.eviction.after"),
    ],
)
def test_the_answer_names_a_key_that_is_taken_as_zero(settings, key):
    scenario = loads(SILENT, {"recovery.restart": "8 min"} | settings)
    [note] = default_notes(scenario)
    assert f"no time, so goodput may be too high. Give {key}" in note
    assert default_notes(loads(dump(scenario))) == [note]
    said = override(scenario, {key: "0 s"})
    assert default_notes(said) == []


@pytest.mark.parametrize(("limit", "hours"), [("4 h", 4), ("1 d", 24)])
def test_a_job_with_a_time_limit_waits_the_published_time_in_the_queue(limit, hours):
    idle = {"failures": None, "job": None, "checkpoint": None, "checkpoint.interval": "never"}
    horizon = {"run.horizon": f"{50 * (hours + 1.46)} h"}
    scenario = loads(SILENT, idle | horizon | {"job.allocation.limit": limit})
    assert goodput(scenario, 1) == approx(hours / (hours + 1.46))
    [note] = default_notes(scenario)
    assert "job.allocation.queue = 1.46 h is assumed" in note
    assert "queue: 1.46 h" in dump(scenario)
    assert goodput(override(scenario, {"job.allocation.queue": 0}), 1) == approx(1)


REQUEUE = {"name": "again", "restart": "5 min", "requeue": True}


@pytest.mark.parametrize(
    ("settings", "wait"),
    [
        ({"recovery.ladder": [REQUEUE]}, 1.46 * HOUR),
        ({"failures.gpu.recovery.ladder": [REQUEUE]}, 1.46 * HOUR),
        ({"recovery.ladder": [REQUEUE | {"queue": "1 min"}]}, 0),
        ({"recovery.restart": "5 min"}, 0),
    ],
)
def test_without_a_time_limit_the_published_queue_is_only_for_a_rung_that_needs_it(settings, wait):
    scenario = loads(SILENT, settings | {"job.allocation.limit": "forever"})
    assert scenario.jobs[0].allocation.queue.mean == approx(wait)
    assert len(default_notes(scenario)) == bool(wait)


def test_each_policy_that_adds_a_time_limit_gets_the_published_queue_and_is_stored_with_it():
    policies = {"none": {}, "limit": {"job.allocation.limit": "1 d"}}
    policies["reserved"] = {"job.allocation": {"limit": "1 d", "queue": "1 min"}}
    scenario = loads(SILENT, {"policies": policies})
    for each in (scenario, loads(dump(scenario))):
        none, limit, reserved = (v.scenario.jobs[0].allocation for v in variants(each))
        assert (none, limit.queue.mean, reserved.queue.mean) == (None, approx(1.46 * HOUR), 60)


@pytest.mark.parametrize(
    "settings",
    [
        FREE | {"checkpoint.interval": "never"},
        FREE | {"job.checkpoint.write_time": "1 min"},
        FREE | {"checkpoint.stall": "1 min", "checkpoint.local": TIER},  # No restore takes time.
        {"checkpoint.local": {"interval": "never"}},
        RACK | {"cluster.spare_nodes": None},
        RACK | {"cluster.replace_time": "1 h"},
        RACK | {"failures.gpu.outage": "1 h"},
        RACK | {"failures.gpu.kind": "network"},
    ],
)
def test_the_answer_names_no_key_whose_zero_flatters_nothing(settings):
    assert default_notes(loads(SILENT, {"recovery.restart": "8 min"} | settings)) == []


def test_other_stops_may_be_given_as_a_count():
    """Each stop hides others for its mean length, which is 13 min × e^(0.59² / 2)."""
    count = {"faults": 10, "over": "30 d", "parts": 1}
    settings = {"failures": None, "other_stops": "automatic", "recovery.restart": "8 min"}
    [source] = loads(SILENT, settings | {"failures.other_stops.observed": count}).failures
    assert source.arrivals.mtbf == approx(3 * DAY - 13 * MINUTE * math.exp(0.59**2 / 2), abs=1)


def test_stored_scenarios_of_the_first_release_keep_their_zero_recovery():
    text = (HERE.parent / "store/formats/1/plain/scenario.yaml").read_text(encoding="utf-8")
    assert default_notes(loads(text.replace("5 min", "0 s").replace("30 s", "0 s"))) == []


LOGNORMAL = {"distribution": "lognormal", "median": "10 min", "sigma": 2}
WEIBULL = {"distribution": "weibull", "median": "10 min", "shape": 0.5}


@pytest.mark.parametrize(
    ("delay", "ratio"), [(LOGNORMAL, math.exp(2**2 / 2)), (WEIBULL, 2 / math.log(2) ** 2)]
)
def test_a_delay_may_be_given_by_its_median(delay, ratio):
    """The mean is the median times e^(σ²/2), or times Γ(1 + 1/k) / (ln 2)^(1/k)."""
    scenario = loads(SILENT, {"recovery.restart": delay})
    assert phases(scenario)[2] == approx(10 * ratio)
    assert loads(dump(scenario)) == scenario
    by_mean = override(scenario, {"recovery.restart.mean": "1 h"})
    assert phases(by_mean)[2] == 60
    assert describe_key(by_mean, "recovery.restart.median").value == approx(HOUR / ratio)
    swept = override(by_mean, {"sweep.recovery.restart.median": ["1 min", "2 min"]})
    assert [phases(each.scenario)[2] for each in variants(swept)] == approx([ratio, 2 * ratio])
    for entry in ({"values": ["20 min"]}, {"times": {"values": [2]}}):
        drawn = override(scenario, {"uncertain": {"recovery.restart.median": entry}})
        assert phases(drawn.uncertain.extremes[0])[2] == approx(20 * ratio)


@pytest.mark.parametrize(
    ("delay", "words"),
    [
        (LOGNORMAL | {"mean": "1 h"}, "cannot be given with median"),
        ({"distribution": "exponential", "median": "1 h"}, "distribution: lognormal or weibull"),
        (LOGNORMAL | {"median": "1 y", "sigma": 5}, "keep the mean under 100 y"),
        ({"distribution": "empirical", "values": ["1 s"] * 20_000}, "the limit is 10,000"),
    ],
)
def test_a_bad_delay_gets_one_true_message(delay, words):
    message = refusal(loads, SILENT, {"recovery.restart": delay})
    assert words in message
    assert "\n" not in message


def test_too_many_values_of_a_range_get_one_true_message():
    entry = {"failures.gpu.mtbf": {"values": ["1 y"] * 1001}}
    message = refusal(loads, SILENT, {"uncertain": entry})
    assert message.endswith("1,001 values, and the limit is 1,000; keep an even sample of them")
    assert "\n" not in message


def test_a_queue_that_is_set_on_the_stored_copy_reaches_the_policies_that_took_the_default():
    policies = {"short": {"job.allocation.limit": "12 h"}, "long": {"job.allocation.limit": "1 d"}}
    stored = dump(loads(SILENT, {"policies": policies}))
    assert "job.allocation.queue take the default: 1.46 h" in stored
    changed = variants(loads(stored, {"job.allocation.queue": "6 h"}))
    assert [v.scenario.jobs[0].allocation.queue.mean for v in changed] == [6 * HOUR] * 2
