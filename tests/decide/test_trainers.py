"""Advice as a trainer's own settings: their spelling, and what following them brings."""

import re
from dataclasses import replace

import numpy as np
import pytest

import simcluster
from simcluster.decide.trainers import TRAINERS, Saving, as_settings, roundest, trainer_named
from simcluster.errors import InputError
from simcluster.measuring.readers.formats import FORMATS
from simcluster.study.replicate import replicate
from simcluster.units import DAY, HOUR
from tests.measuring import writer
from tests.measuring.jobs import Job, play

PLAN = """
cluster: {gpus: 4096}
job: {step_time: 4 s}
failures: {gpu: {scope: gpu, mtbf: 20480 h}}
checkpoint: {interval: 1 h, stall: 1 min}
recovery: {restart: 10 min}
run: {horizon: 20 d, replications: 50}
"""
# A step of 4 s, two saves of 130 s and a start of 3 min are 7.4 min: 8, and one to spare.
ASYNC_IN_4_HOURS = Saving(200, True, save_s=130, step_s=4, limit_s=4 * HOUR, start_s=180)


@pytest.mark.parametrize(
    ("name", "settings", "lacks"),
    [
        (
            "megatron",
            "--save-interval 200|--async-save --use-persistent-ckpt-worker"
            "|--exit-duration-in-mins 231",
            None,
        ),
        (
            "torchtitan",
            "--checkpoint.enable --checkpoint.interval 200|--checkpoint.async_mode async",
            "to save before a time limit",
        ),
        (
            "maxtext",
            "checkpoint_period=200|async_checkpointing=true|enable_autocheckpoint=true"
            "|#SBATCH --signal=TERM@540",
            None,
        ),
        (
            "transformers",
            "--save_strategy steps --save_steps 200|--enable_jit_checkpoint true"
            "|#SBATCH --signal=TERM@540",
            "for async saves",
        ),
    ],
)
def test_each_trainer_has_its_own_spelling_and_says_what_it_lacks(name, settings, lacks):
    advice = as_settings(trainer_named(name), ASYNC_IN_4_HOURS, [])
    assert advice.settings == settings.split("|")
    missing = [each for each in advice.notes if "has no setting" in each]
    assert [lacks in each for each in missing] == [True] * bool(lacks)


@pytest.mark.parametrize(
    ("hours", "limit", "minutes"),
    [(4, "4 h", 231), (3.961, "3 h 57 min", 228), (0.5, "30 min", 21), (50, "50 h", 2991)],
)
def test_the_limit_is_in_hours_and_minutes_that_add_up_with_the_setting(hours, limit, minutes):
    advice = as_settings(TRAINERS[0], ASYNC_IN_4_HOURS._replace(limit_s=hours * HOUR), [])
    assert advice.settings[-1] == f"--exit-duration-in-mins {minutes}"
    assert advice.notes == [f"The last save starts 9 min before the limit of {limit}."]


def test_a_limit_shorter_than_the_margin_gets_no_setting():
    advice = as_settings(TRAINERS[0], ASYNC_IN_4_HOURS._replace(limit_s=540), [])
    assert (advice.margin_s, len(advice.settings)) == (None, 2)
    assert "no room" in advice.notes[0]


@pytest.mark.parametrize(
    ("best", "low", "high", "steps"),
    [(197, 150, 260, 200), (788, 600, 1020, 1000), (788, 600, 990, 800), (243, 220, 270, 250),
     (37, 36, 39, 37), (3, 2, 4, 3), (7, 5, 9, 5), (1, 1, 1, 1), (14_100, 11_000, 18_000, 15_000)],
)  # fmt: skip
def test_the_roundest_interval_in_a_range(best, low, high, steps):
    assert roundest(best, lambda each: low <= each <= high) == steps


@pytest.mark.parametrize(
    ("settings", "question", "message"),
    [
        ({"job.step_time": None}, {}, r"how long a step takes.*job\.step_time"),
        ({"checkpoint.schedule": {"kind": "lazy", "shape": 0.7}}, {}, "no lazy schedule"),
        ({}, {"key": "cluster.spare_nodes"}, "not for another key"),
        ({}, {"trainer": "keras"}, "megatron, torchtitan, maxtext or transformers"),
    ],
)
def test_optimize_refuses_what_no_trainer_can_be_told(settings, question, message):
    with pytest.raises(InputError, match=message):
        simcluster.optimize(simcluster.loads(PLAN, settings), **{"trainer": "megatron"} | question)


def exact_goodput(steps, step, stall, mtbf, down):
    return steps * step / ((mtbf + down) * np.expm1((steps * step + stall) / mtbf))


@pytest.mark.slow
@pytest.mark.parametrize(("step", "stall"), [(4, 60), (0.37, 11), (95, 20)])
def test_the_round_interval_of_optimize_is_within_a_tenth_of_a_point(tmp_path, step, stall):
    plan = simcluster.loads(PLAN, {"job.step_time": f"{step} s", "checkpoint.stall": f"{stall} s"})
    found = simcluster.optimize(plan, trainer="Megatron", out=tmp_path).data["optimize"]
    steps, (low, high) = found["trainer"]["interval_steps"], found["flat_range_s"]
    assert found["trainer"]["settings"] == [f"--save-interval {steps}"]
    assert f"--save-interval {steps}<" in (tmp_path / "report.html").read_text()
    assert low <= steps * step <= high
    assert len(str(steps).rstrip("0")) <= 2
    every = exact_goodput(np.arange(1, 10_000), step, stall, 5 * HOUR, 600)
    assert every[steps - 1] > every.max() - 0.001


@pytest.mark.slow
def test_the_interval_is_for_saves_that_block_if_the_trainer_has_no_others():
    saves = {"mode": "async", "stall": "2 s", "write_time": "58 s"}
    found = simcluster.optimize(
        simcluster.loads(PLAN, {"checkpoint": saves}), trainer="transformers"
    )
    advice = found.data["optimize"]["trainer"]
    every = exact_goodput(np.arange(1, 10_000), 4, 60, 5 * HOUR, 600)
    assert every[advice["interval_steps"] - 1] > every.max() - 0.001
    assert every[found.data["optimize"]["interval_steps"] - 1] < every.max() - 0.01
    assert "no async saves" in advice["notes"][0]


@pytest.mark.slow
def test_the_interval_allows_for_a_time_limit_that_the_trainer_cannot_save_before():
    limit = {"failures": None, "job.allocation": {"limit": "4 h", "queue": 0}, "run.horizon": "2 d"}
    plan = simcluster.loads(PLAN, limit)
    advice = simcluster.optimize(plan, trainer="torchtitan").data["optimize"]["trainer"]
    assert "cannot save before a time limit" in advice["notes"][-1]
    assert advice["interval_steps"] % 10 == 0
    told = {"checkpoint.interval": f"{advice['interval_steps']} steps", "job.allocation.save": "no"}
    # One save that ends just before the limit is best, until a start takes 3 min longer.
    cases = [told | {"recovery.restart": each} for each in ("10 min", "13 min")]
    for ledgers in replicate([simcluster.override(plan, each) for each in cases], range(1)):
        # Young's 22 min would lose 10 min to restart, 10 to saves and at most 22 unsaved.
        assert ledgers["productive"].sum() / ledgers["wall"].sum() > 1 - 42 / 240


@pytest.mark.slow
def test_each_phase_at_another_pace_gets_its_own_count_of_steps():
    phases = [{"work": "2 d"}, {"name": "long", "work": "6 h", "step_time": "20 s"}]
    plan = simcluster.loads(PLAN, {"job.phases": phases, "run": {"horizon": None}})
    advice = simcluster.optimize(plan, trainer="megatron").data["optimize"]["trainer"]
    own = round(advice["interval_steps"] / 5)
    assert advice["notes"][-1] == f"In phase long, change the interval to {own} steps."


def goodputs(*jobs):
    scenarios = [simcluster.load(each.scenario(100_000)) for each in jobs]
    return [e["productive"].sum() / e["wall"].sum() for e in replicate(scenarios, range(400))]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dialect", "changes"),
    [
        (writer.megatron, {"save_every": 1000}),
        (writer.megatron, {"save_every": 20}),
        (writer.megatron, {"save_every": 500, "stall": 4.0, "write": 1130.0}),
        (writer.megatron, {"save_every": 500, "limit": 4 * HOUR, "saves_at_limit": False}),
        (writer.torchtitan, {"save_every": 500, "limit": 4 * HOUR, "saves_at_limit": False}),
    ],
)
def test_following_the_settings_of_measure_comes_near_the_best(tmp_path, dialect, changes):
    job = Job(steps=100_000, mtbf=6 * HOUR, **changes)
    dialect(play(job, 0), log := tmp_path / "train.log")
    advice = simcluster.measure(log).record.trainer
    assert advice.name == dialect.__name__
    assert len(str(advice.interval_steps).rstrip("0")) <= 2
    assert any("async" in each for each in advice.settings) == bool(job.write)
    told = replace(job, save_every=advice.interval_steps)
    if minutes := re.search(r"--exit-duration-in-mins (\d+)", " ".join(advice.settings)):
        # Megatron-LM ends the step, saves and exits, which must all fit within the true limit.
        ends = 60 * int(minutes[1]) + job.pace + job.stall
        assert job.limit - 600 < ends < job.limit - job.stall
        told = replace(told, limit=ends, saves_at_limit=True)
    others = (replace(told, save_every=steps) for steps in range(40, 300, 10))
    before, after, *tried = goodputs(job, told, *others)
    assert after > before + 0.01
    # The flat range is 0.1 point wide, and some 45 faults leave their rate off by about 15%.
    assert after > max(tried) - 0.002


def test_measure_advises_no_interval_from_too_few_faults(tmp_path):
    job = Job(steps=30_000, limit=DAY, saves_at_limit=False)
    writer.megatron(play(job, 0), log := tmp_path / "train.log")
    advice = simcluster.measure(log).data["trainer"]
    assert advice["interval_steps"] is None
    assert [each.split()[0] for each in advice["settings"]] == ["--exit-duration-in-mins"]
    assert "the log has 0 faults" in advice["notes"][-1]


def test_measure_knows_the_trainer_from_its_log_or_is_told(tmp_path):
    assert {each.title for each in TRAINERS} - {each.name for each in FORMATS} == {"Transformers"}
    writer.table(play(Job(steps=20_000, mtbf=3 * HOUR, stall=90.0), 0), log := tmp_path / "run.csv")
    assert simcluster.measure(log).data["trainer"] is None
    (setting,) = simcluster.measure(log, trainer="transformers").data["trainer"]["settings"]
    assert setting.startswith("--save_strategy steps --save_steps ")
