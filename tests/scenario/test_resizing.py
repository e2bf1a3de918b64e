"""A job's work is an amount of training, so its time follows the job's size."""

import pytest
from pytest import approx

import simcluster
from simcluster.decide.candidates import in_the_file
from simcluster.scenario.parsing.dumping import default_notes, dump
from simcluster.scenario.parsing.key_info import describe_key
from simcluster.scenario.parsing.loading import loads, override, variants
from tests.scenario.helpers import DAY, refusal

FILE = """
cluster: {gpus: 4096, gpu_hour_cost: 2}
job: {work: 30 d, step_time: 6 s, deadline: 32 d}
failures:
  gpu: {scope: gpu, mtbf: 20000 h}
checkpoint: {interval: daly, write_time: 1 min}
recovery: {detection: 2 min, restart: 8 min}
run: {replications: 200}
"""
TWICE = {"cluster.gpus": 8192}


def times(scenario):
    job = scenario.jobs[0]
    return job.work and job.work / DAY, job.step_time


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (TWICE, (15, 3)),
        ({"cluster.nodes": 256}, (60, 12)),
        ({"job.gpus": 1024}, (120, 24)),
        ({"job.nodes_per_rack": 3}, (40, 8)),
        ({"cluster.gpus_per_node": 4}, (30, 6)),
        ({"cluster.spare_nodes": 64}, (30, 6)),
        (TWICE | {"job.gpus": 4096}, (30, 6)),
        (TWICE | {"job.work": "20 d"}, (20, 3)),
        ({"job.work": "20 d"} | TWICE, (20, 3)),
        (TWICE | {"job.step_time": "4 s"}, (15, 4)),
        (TWICE | {"job.work": "86400 steps"}, (3, 3)),
        (TWICE | {"job.work_gpus": "any"}, (30, 6)),
        (TWICE | {"job.work_gpus": 2048}, (7.5, 1.5)),
        ({"job.work_gpus": 8192}, (60, 12)),
    ],
)
def test_every_way_to_change_the_size_scales_the_work(settings, expected):
    original = loads(FILE)
    study = override(original, {"policies": {"changed": settings}})
    swept = override(original, {"sweep": {key: [value] for key, value in settings.items()}})
    ways = [loads(FILE, settings), override(original, settings), loads(dump(original), settings)]
    for scenario in (*ways, study, swept):
        for each in (scenario, loads(dump(scenario))):
            assert times(variants(each)[0].scenario) == approx(expected)


def test_a_job_without_work_keeps_its_step_time():
    endless = FILE.replace("work: 30 d, ", "").replace(", deadline: 32 d", "")
    assert times(loads(endless, TWICE | {"run.horizon": "1 d"})) == (None, 6)


def test_a_count_of_steps_stays():
    text = FILE.replace("30 d", "432000 steps").replace("daly", "100 steps")
    scenario = loads(text, TWICE)
    assert times(scenario) == (15, 3)
    assert scenario.jobs[0].checkpoint.interval == 300


def test_tokens_a_step_stay_and_so_do_tokens_a_gpu():
    text = FILE.replace("work: 30 d", "tokens: 432B, tokens_per_step: 1M")
    assert times(loads(text, TWICE)) == approx((15, 3))
    text = FILE.replace("work: 30 d", f"tokens: {4096 * 30 * DAY}, tokens_per_gpu_second: 1")
    assert times(loads(text, TWICE)) == approx((15, 3))


@pytest.mark.parametrize("work", ["tokens: 432B", "work: 30 d"])
@pytest.mark.parametrize(("batch", "step"), [("1M", 3), ("2M", 6), ("8M", 24)])
def test_twice_the_gpus_are_twice_as_fast_at_any_batch(work, batch, step):
    text = FILE.replace("work: 30 d", f"{work}, tokens_per_step: 1M")
    settings = TWICE | {"job.tokens_per_step": batch}
    study = loads(text, {"policies": {"large": settings}})
    for scenario in (loads(text, settings), study, loads(dump(study))):
        assert times(variants(scenario)[0].scenario) == approx((15, step))


def test_an_advised_size_scales_the_pace_of_a_policy_with_its_own_batch():
    text = FILE.replace("work: 30 d", "tokens: 432B, tokens_per_step: 1M")
    file = loads(text + "policies: {own: {job.tokens_per_step: 2M}}")
    advised = override(file, in_the_file(file, "own", TWICE))
    assert times(variants(advised)[0].scenario) == approx((7.5, 3))


def test_only_the_job_that_changes_size_is_scaled():
    jobs = {name: {"gpus": 1024, "work": "8 d"} for name in ("a", "b")}
    scenario = override(loads(FILE, {"jobs": jobs}), TWICE | {"jobs.b.gpus": 4096})
    assert [job.work / DAY for job in scenario.jobs] == [8, 2]


def test_work_that_is_set_with_the_size_of_a_rack_holds_at_that_size():
    racks, larger = FILE.replace("gpus: 4096", "racks: 128"), {"cluster.nodes_per_rack": 8}
    assert times(loads(racks, larger)) == (15, 3)
    assert times(loads(racks, larger | {"job.work": "20 d"})) == (20, 3)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("{}", (7.5, 1.5)),
        ("{job.work: 60 d}", (15, 1.5)),
        ("{job.step_time: 8 s}", (7.5, 2)),
        ("{cluster.gpus: 8192}", (7.5, 1.5)),
        ("{cluster.gpus: 8192, job.work: 16 d, job.step_time: 4 s}", (8, 2)),
    ],
)
def test_an_advised_size_scales_a_policys_own_work(policy, expected):
    file = loads(f"{FILE}policies: {{own: {policy}}}")
    advice = in_the_file(file, "own", {"cluster.gpus": 16384})
    assert times(variants(override(file, advice))[0].scenario) == expected


def test_overrides_chain():
    larger = loads(FILE, TWICE)
    assert times(override(larger, {"cluster.gpus": 4096})) == (30, 6)
    assert times(override(larger, {"job.work": "10 d"})) == (10, 3)
    assert times(override(loads(FILE, {"job.work": "10 d"}), TWICE)) == (5, 3)


def test_a_policys_work_holds_at_the_files_size():
    text = FILE + "policies: {short: {}, long: {job.work: 60 d}}\n"
    for scenario in (loads(text, TWICE), loads(text + "sweep: {cluster.gpus: [8192]}")):
        assert [times(each.scenario) for each in variants(scenario)] == [(15, 3), (30, 3)]


def test_a_file_without_a_size_takes_that_of_its_first_variant():
    text = FILE.replace("gpus: 4096, ", "") + "sweep: {cluster.gpus: [4096, 8192]}"
    for scenario in (loads(text), loads(dump(loads(text)))):
        assert [times(each.scenario) for each in variants(scenario)] == [(30, 6), (15, 3)]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("job.work: {values: [40 d]}", (20, 3)),
        ("job.step_time: {values: [8 s]}", (15, 4)),
        ("job.work: {times: {values: [2]}}", (30, 3)),
        ("job.step_time: {times: {values: [2]}}", (15, 6)),
    ],
)
def test_ranges_hold_at_the_files_size(entry, expected):
    text = f"{FILE}uncertain:\n  {entry}\n"
    for scenario in (loads(text, TWICE), loads(text, {"policies": {"large": TWICE}})):
        for each in (scenario, loads(dump(scenario))):
            assert times(variants(each)[0].scenario.uncertain.extremes[0]) == approx(expected)


def test_setting_a_key_to_its_described_value_changes_nothing():
    scenario = loads(FILE, {"job.work_gpus": 1024})
    for key in ("job.work", "job.step_time"):
        assert override(scenario, {key: describe_key(scenario, key).value}) == scenario


def test_the_answer_says_that_scaling_is_perfect():
    assert default_notes(loads(FILE)) == []
    for settings in (TWICE, {"policies": {"same": {}, "large": TWICE}}):
        (note,) = default_notes(loads(FILE, settings))
        assert "4,096 GPUs, and scaling is taken as perfect" in note


def test_work_beyond_the_limit_is_refused_for_its_cause():
    message = refusal(loads, FILE.replace("30 d", "300 d"), {"cluster.gpus": 8})
    assert "job.work: scaled to 8 GPUs it is 421 y" in message


@pytest.mark.parametrize(("gpus", "met"), [(8, 0), (4096, 0), (4608, 1)])
def test_a_deadline_takes_enough_gpus(gpus, met):
    """At a goodput of 0.885, 4,096 × 30 d of work in 32 d takes 4,340 GPUs."""
    scenario = loads(FILE, {"cluster.gpus": gpus, "run.traces": 0})
    (row,) = simcluster.run(scenario, replications=20, engine="kernel").data["results"]
    assert row["deadline_met"] == met
